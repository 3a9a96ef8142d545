//! Prints what `learn` found: the file as TOML, or as JSON with the remarks as data.

use anyhow::Result;
use engine::report::Learned;
use model::Report;
use serde_json::json;

use super::output::{Output, complain};

pub fn print(learned: &Learned, output: &Output) -> Result<u8> {
    let (text, Report { coverage, next_steps, notes, trouble, .. }) = (learned.toml(), &learned.report);
    let data = json!({
        "schema": Report::SCHEMA,
        "interface": text.parse::<toml::Table>()?,
        "likeliest_input": learned.formats,
        "coverage": coverage,
        "next_steps": next_steps,
    });
    output.either(&text, &data)?;
    trouble.iter().chain(notes).for_each(|note| complain(note));
    Ok(0)
}

//! `rerecord`: says what was replaced, and how to get it back.

use anyhow::Result;
use engine::store::Suite;
use model::Report;
use model::shell::quote;
use model::text::count;
use serde_json::json;

use super::output::Output;
use crate::workflow::{self, Rerecorded, Settings};

pub fn run(settings: &Settings, output: &Output, undoes: bool) -> Result<()> {
    output.ensure_text_or_json()?;
    let suite = settings.suite()?;
    let undo = format!("equivfuzz rerecord --undo --suite {}", quote(suite.as_os_str().as_encoded_bytes()));
    if undoes {
        let kept = Suite::open(suite)?.put_back()?.display().to_string();
        let text = format!("The earlier suite is back. What it replaces is kept in {kept}.\n");
        return output.either(&text, &json!({"schema": Report::SCHEMA, "undone": kept}));
    }
    let Rerecorded { cases, renewed, dropped, kept } = workflow::rerecord(settings)?;
    let kept = kept.map(|place| place.display().to_string());
    let way_back = kept.iter().map(|place| format!("The suite as it was is kept in {place}.\nTo undo this: {undo}\n"));
    let cases_told = count(cases, "case");
    let text =
        format!("Of {cases_told}, {renewed} got a new outcome, and {dropped} were dropped for want of a steady one.\n")
            + &String::from_iter(way_back);
    let data =
        json!({"schema": Report::SCHEMA, "cases": cases, "renewed": renewed, "dropped": dropped, "earlier": kept});
    output.either(&text, &data)
}

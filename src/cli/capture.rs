//! `capture`: says what became of the calls. Stdout is the command's, so the text goes to stderr.

use std::ffi::OsString;
use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;

use super::output::{Output, TROUBLE, complain};
use crate::workflow::{Captured, Settings, capture};

pub fn run(settings: &Settings, output: &Output, command: &[OsString], included: &[PathBuf]) -> Result<u8> {
    output.ensure_text_or_json()?;
    let words = Vec::from_iter(command.iter().map(|word| word.as_os_str().into()));
    let captured: Captured = capture(settings, &words, included)?;
    output.either("", &captured)?;
    _ = write!(std::io::stderr(), "{}", captured.text());
    captured.notes.iter().for_each(|note| complain(note));
    Ok(if captured.trouble.is_empty() { 0 } else { TROUBLE })
}

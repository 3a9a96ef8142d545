//! What goes to stdout and to stderr.

use std::io::{ErrorKind, Write};
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use engine::fuzz::Progress;
use engine::report;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use model::text::{clip, visible};
use model::{Report, shell};
use serde::Serialize;

use super::options::Format;
use super::relay::Relay;
use crate::workflow::OnProgress;

/// The exit status of a command that could not do its job.
pub const TROUBLE: u8 = 2;
/// So that notes fit beside the report in what an agent is shown.
const MAX_NOTES: usize = 8;
const MAX_NOTE_LETTERS: usize = 400;
const BETWEEN_STATUS_LINES: Duration = Duration::from_secs(30);

pub struct Output {
    pub format: Format,
    /// The flag with which `show` finds these results.
    out_flag: String,
    /// Draws only on a terminal.
    bar: ProgressBar,
    relay: Option<Relay>,
}

/// Colour follows the terminal, `NO_COLOR` and `CLICOLOR_FORCE`. A closed pipe is no error.
pub fn print(text: &str) -> Result<()> {
    let mut stdout = anstream::stdout().lock();
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        written => written.context("cannot write to stdout"),
    }
}

/// For a command that shows findings, and does not fail by them.
pub fn apart_from_findings(report: &Report) -> u8 {
    if report.is_complete() && report.verdict.exit_status() != TROUBLE { 0 } else { TROUBLE }
}

pub fn complain(message: &str) {
    let lines: Vec<String> = message.lines().map(|line| visible(line.as_bytes())).collect();
    _ = writeln!(std::io::stderr(), "equivfuzz: {}", lines.join("\n"));
}

/// JSON leaves DEL and the C1 controls as they are, and a terminal would act on them.
fn json(value: &impl Serialize) -> Result<String> {
    let escaped = |letter: char| {
        if ('\x7f'..='\u{9f}').contains(&letter) { format!("\\u{:04x}", letter as u32) } else { letter.to_string() }
    };
    let text = serde_json::to_string_pretty(value)? + "\n";
    Ok(if text.contains(|letter| ('\x7f'..='\u{9f}').contains(&letter)) {
        text.chars().map(escaped).collect()
    } else {
        text
    })
}

impl Output {
    pub fn new(format: Format, out: Option<&Path>) -> Self {
        let style =
            ProgressStyle::with_template("{spinner} {elapsed} {wide_msg}").unwrap_or(ProgressStyle::default_spinner());
        let out_flag =
            out.map_or(String::new(), |out| format!(" --out {}", shell::quote(out.as_os_str().as_encoded_bytes())));
        Output {
            format,
            out_flag,
            bar: ProgressBar::new_spinner().with_style(style).with_finish(ProgressFinish::AndClear),
            relay: Relay::to_server(),
        }
    }

    pub fn progress(&self) -> OnProgress {
        let (bar, relay) = (self.bar.downgrade(), self.relay.clone());
        Arc::new(move |name, Progress { cases, behaviours, findings }| {
            let message = || {
                format!("{}: {cases} cases, {behaviours} behaviours, {findings} differences", visible(name.as_bytes()))
            };
            relay.iter().for_each(|relay| relay.tell_progress(&message()));
            if let Some(bar) = bar.upgrade().filter(|bar| !bar.is_hidden()) {
                bar.set_message(message());
                bar.tick();
            }
        })
    }

    /// For a command that runs long with no one watching: without a terminal, it writes a line now and then.
    pub fn status(&self) -> impl Fn(&str) + Sync {
        let last = Mutex::new(Instant::now());
        move |message| {
            if !self.bar.is_hidden() {
                self.bar.set_message(message.to_owned());
                self.bar.tick();
            } else if let Some(mut last) = last.lock().ok().filter(|last| last.elapsed() >= BETWEEN_STATUS_LINES) {
                *last = Instant::now();
                complain(message);
            }
        }
    }

    /// Prints a report, and gives the exit status that goes with it.
    pub fn report(&self, report: &Report) -> Result<u8> {
        self.report_with(report, || report::text(report, &self.out_flag))
    }

    pub fn report_with(&self, report: &Report, text: impl FnOnce() -> String) -> Result<u8> {
        self.bar.finish_and_clear();
        self.relay.iter().for_each(|relay| relay.tell_result(report));
        print(&match self.format {
            Format::Text => text(),
            Format::Json => json(report)?,
            Format::Junit => report::junit(report)?,
            Format::Markdown => report::markdown(report),
            Format::Html => report::html(report).replace('\x7f', "\\u007f"),
        })?;
        if self.format != Format::Text {
            // The other formats go to a file, and a log should still say why the status is not 0.
            report.trouble.iter().take(MAX_NOTES).for_each(|trouble| complain(&clip(trouble, MAX_NOTE_LETTERS)));
        }
        report.notes.iter().take(MAX_NOTES).for_each(|note| complain(&clip(note, MAX_NOTE_LETTERS)));
        if report.notes.len() > MAX_NOTES {
            complain(&format!("{} more notes are in the JSON report", report.notes.len() - MAX_NOTES));
        }
        Ok(report.verdict.exit_status())
    }

    /// For results that are not a report.
    pub fn either(&self, text: &str, value: &impl Serialize) -> Result<()> {
        self.bar.finish_and_clear();
        self.ensure_text_or_json()?;
        self.relay.iter().for_each(|relay| relay.tell_result(value));
        if self.format == Format::Json { print(&json(value)?) } else { print(text) }
    }

    pub fn ensure_text_or_json(&self) -> Result<()> {
        ensure!(matches!(self.format, Format::Text | Format::Json), "this command prints only --format text or json");
        Ok(())
    }
}

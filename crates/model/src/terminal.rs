//! What a person does at a terminal during a step.

use anyhow::{Result, ensure};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Bytes;

const MAX_SIDE: u16 = 1000;
const MAX_EVENTS: usize = 1000;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Terminal {
    pub rows: u16,
    pub cols: u16,
    /// Each is sent once the screen has settled.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub events: Vec<Event>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Event {
    /// The bytes that the keyboard sends. A mouse report in SGR form, or text between the marks of a bracketed paste,
    /// is sent in the form that the program has asked for.
    Keys(Bytes),
    Resize {
        rows: u16,
        cols: u16,
    },
    Signal(i32),
}

impl Event {
    pub fn keys(&self) -> Option<&Bytes> {
        if let Event::Keys(keys) = self { Some(keys) } else { None }
    }

    /// Programs wait a moment to tell the Escape key from the start of a sequence.
    pub fn is_escape(&self) -> bool {
        self.keys().is_some_and(|keys| keys.ends_with(b"\x1b"))
    }
}

impl Default for Terminal {
    fn default() -> Self {
        Terminal { rows: 24, cols: 80, events: Vec::new() }
    }
}

impl Terminal {
    /// The emulator understands what this type's terminfo entry sends. Curses would wait a second after Escape.
    pub const ENVIRONMENT: [(&str, &str); 3] =
        [("TERM", "screen-256color"), ("NCURSES_NO_UTF8_ACS", "1"), ("ESCDELAY", "10")];

    pub(super) fn size(&self) -> usize {
        let keys = |event: &Event| if let Event::Keys(keys) = event { keys.len() } else { 4 };
        let unusual = usize::from((self.rows, self.cols) != (24, 80));
        16 + unusual + self.events.iter().map(|event| 4 + keys(event)).sum::<usize>()
    }

    pub(super) fn validate(&self) -> Result<()> {
        let fits = |rows: u16, cols: u16| [rows, cols].iter().all(|side| (2..=MAX_SIDE).contains(side));
        let usable = |event: &Event| match *event {
            Event::Keys(ref keys) => keys.len() <= 4000,
            Event::Resize { rows, cols } => fits(rows, cols),
            Event::Signal(number) => (1..32).contains(&number),
        };
        ensure!(
            fits(self.rows, self.cols) && self.events.len() <= MAX_EVENTS && self.events.iter().all(usable),
            "a terminal has 2 to {MAX_SIDE} rows and columns and at most {MAX_EVENTS} events: \
             up to 4000 bytes of keys, or a signal from 1 to 31"
        );
        Ok(())
    }
}

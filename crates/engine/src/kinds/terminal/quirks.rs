//! Spots the sequences on which the emulator would make two ways of drawing one picture differ.

use alacritty_terminal::vte::{Params, Parser, Perform};

#[derive(Clone, Copy)]
pub enum Quirk {
    /// It moves what it erases into the history, where only lines that scrolled away belong.
    Erase,
    /// It spares the first row when the cursor is in the second.
    EraseAbove,
    /// It wraps when the row is full.
    Tab,
    /// The older ways to switch screens and to keep the cursor, which it lacks.
    AlternateScreen(bool),
    KeepCursor(bool),
    /// How `TERM=screen` begins a title.
    Title,
    /// It loses the history, or puts it out of reach.
    Reset,
}

#[derive(Default)]
pub struct Quirks(Parser);

struct Found(Option<Quirk>);

impl Quirks {
    /// The quirk that this byte of the output completes.
    pub fn ending_in(&mut self, byte: u8) -> Option<Quirk> {
        let mut found = Found(None);
        self.0.advance(&mut found, &[byte]);
        found.0
    }
}

impl Perform for Found {
    fn execute(&mut self, byte: u8) {
        self.0 = (byte == b'\t').then_some(Quirk::Tab);
    }

    fn csi_dispatch(&mut self, params: &Params, intermediates: &[u8], _: bool, action: char) {
        let first = params.iter().flatten().next().copied().unwrap_or(0);
        self.0 = match (intermediates, action, first) {
            ([], 'J', 1) => Some(Quirk::EraseAbove),
            ([], 'J', 2 | 3) | ([], 'M', _) => Some(Quirk::Erase),
            (b"?", 'h' | 'l', 47 | 1047) => Some(Quirk::AlternateScreen(action == 'h')),
            (b"?", 'h' | 'l', 1048) => Some(Quirk::KeepCursor(action == 'h')),
            (b"?", 'h' | 'l', _) => Some(Quirk::Reset),
            _ => None,
        };
    }

    fn esc_dispatch(&mut self, intermediates: &[u8], _: bool, byte: u8) {
        self.0 = match (intermediates, byte) {
            ([], b'k') => Some(Quirk::Title),
            ([], b'c') => Some(Quirk::Reset),
            _ => None,
        };
    }
}

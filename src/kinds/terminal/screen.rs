//! Emulates a terminal, and writes what it shows as text with the attributes spelled out.

use std::num::NonZeroU16;
use std::panic::{AssertUnwindSafe, catch_unwind};

use bstr::ByteSlice;
use vt100::{Cell, Color, Parser};

use super::escapes::Escapes;

const SCROLLBACK_LINES: usize = 2000;

pub struct Screen {
    parser: Parser,
    /// The emulator gave up on the output.
    broken: bool,
    escapes: Escapes,
}

impl Screen {
    pub fn new(rows: u16, cols: u16) -> Self {
        Screen {
            parser: Parser::new(side(rows), side(cols), SCROLLBACK_LINES),
            broken: false,
            escapes: Escapes::default(),
        }
    }

    /// Returns what a terminal would answer to the questions in `output`.
    pub fn absorb(&mut self, output: &[u8]) -> Vec<u8> {
        let output = self.escapes.rewrite(output);
        self.guarded(|parser| parser.process(&output));
        let mut answers = Vec::new();
        if output.contains_str("\x1b[6n") {
            let (row, col) = self.parser.screen().cursor_position();
            answers.extend(format!("\x1b[{};{}R", row + 1, col + 1).bytes());
        }
        if output.contains_str("\x1b[c") || output.contains_str("\x1b[0c") {
            answers.extend(b"\x1b[?1;2c");
        }
        answers
    }

    pub fn resize(&mut self, rows: u16, cols: u16) {
        self.guarded(|parser| parser.screen_mut().set_size(side(rows), side(cols)));
    }

    /// vt100 panics on some wide characters at the edge of a resized screen.
    fn guarded(&mut self, change: impl FnOnce(&mut Parser)) {
        self.broken = self.broken || catch_unwind(AssertUnwindSafe(|| change(&mut self.parser))).is_err();
    }

    /// The bytes of an arrow key depend on a mode that the program sets.
    pub fn encode(&self, keys: &[u8]) -> Vec<u8> {
        match keys {
            [0x1b, b'[', key @ (b'A'..=b'D' | b'F' | b'H')] if self.parser.screen().application_cursor() => {
                vec![0x1b, b'O', *key]
            }
            _ => keys.to_vec(),
        }
    }

    /// What scrolled off the top, then the screen. `‹bold red›` starts a style and `‹›` ends it.
    pub fn render(&mut self) -> String {
        if self.broken {
            return "(the screen could not be rendered)\n".to_owned();
        }
        let screen = self.parser.screen_mut();
        screen.set_scrollback(SCROLLBACK_LINES);
        let mut text = String::new();
        for back in (1..=screen.scrollback()).rev() {
            screen.set_scrollback(back);
            text += &render_row(screen, 0);
        }
        screen.set_scrollback(0);
        text.extend((0..screen.size().0.get()).map(|row| render_row(screen, row)));
        text.truncate(text.trim_end_matches('\n').len());
        if text.is_empty() { text } else { text + "\n" }
    }
}

fn side(cells: u16) -> NonZeroU16 {
    NonZeroU16::new(cells).unwrap_or(NonZeroU16::MIN)
}

fn render_row(screen: &vt100::Screen, row: u16) -> String {
    let (mut line, mut current, mut gap) = (String::new(), String::new(), 0);
    for cell in
        (0..screen.size().1.get()).filter_map(|col| screen.cell(row, col)).filter(|cell| !cell.is_wide_continuation())
    {
        let is_blank = cell.contents().trim_matches(' ').is_empty();
        let style = style_of(cell, is_blank);
        if is_blank && style.is_empty() {
            gap += 1;
            continue;
        }
        // A plain gap inside a style that would have shown on it ends that style.
        if !current.is_empty() && (style != current || (gap > 0 && !style_of(cell, true).is_empty())) {
            line.push_str("‹›");
            current.clear();
        }
        line.extend(std::iter::repeat_n(' ', std::mem::take(&mut gap)));
        if style != current {
            line += &format!("‹{style}›");
            current = style;
        }
        line.push_str(if is_blank { " " } else { cell.contents() });
    }
    line + if current.is_empty() { "\n" } else { "‹›\n" }
}

/// Only what can be seen counts: a blank has no visible weight or ink.
fn style_of(cell: &Cell, is_blank: bool) -> String {
    let has_ink = !is_blank || cell.inverse() || cell.underline();
    let flags = [
        (cell.bold() && !is_blank, "bold"),
        (cell.dim() && !is_blank, "dim"),
        (cell.italic() && !is_blank, "italic"),
        (cell.underline(), "underline"),
        (cell.inverse(), "inverse"),
    ];
    let mut parts: Vec<String> =
        flags.iter().filter(|(is_set, _)| *is_set).map(|(_, name)| (*name).to_owned()).collect();
    parts.extend(colour_name(cell.fgcolor()).filter(|_| has_ink));
    parts.extend(colour_name(cell.bgcolor()).map(|name| format!("on-{name}")));
    parts.join(" ")
}

fn colour_name(colour: Color) -> Option<String> {
    const NAMES: [&str; 8] = ["black", "red", "green", "yellow", "blue", "magenta", "cyan", "white"];
    match colour {
        Color::Default => None,
        Color::Idx(index @ 0..8) => Some(NAMES[usize::from(index)].to_owned()),
        Color::Idx(index @ 8..16) => Some(format!("bright-{}", NAMES[usize::from(index - 8)])),
        Color::Idx(index) => Some(format!("colour{index}")),
        Color::Rgb(red, green, blue) => Some(format!("#{red:02x}{green:02x}{blue:02x}")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(output: &str) -> String {
        let mut screen = Screen::new(2, 20);
        screen.absorb(output.as_bytes());
        screen.render()
    }

    #[test]
    fn different_escapes_for_the_same_picture_render_alike() {
        assert_eq!(shown("\x1b[1;31ma b\x1b[0m c"), "‹bold red›a b‹› c\n");
        assert_eq!(shown("xyz\r\x1b[K\x1b[31m\x1b[1ma\x1b[m \x1b[1;31mb\x1b[m\x1b[5Gc"), "‹bold red›a b‹› c\n");
    }

    #[test]
    fn lines_drawn_with_letters_are_the_lines_of_unicode_however_the_output_is_cut() {
        let mut screen = Screen::new(2, 20);
        b"\x1b)0\x0elq\x1b[mk\x0fq\x1bE\x1b(0x\x1b(Bx".chunks(1).for_each(|byte| drop(screen.absorb(byte)));
        assert_eq!(screen.render(), shown("┌─┐q\r\n│x"));
    }

    #[test]
    fn lines_that_scrolled_away_are_kept() {
        assert_eq!(shown("1\r\n2\r\n3\r\n4\r\n5"), "1\n2\n3\n4\n5\n");
    }
}

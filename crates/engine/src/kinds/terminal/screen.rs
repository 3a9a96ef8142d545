//! Emulates a terminal: what it shows, what scrolled off its top, and what it answers.

use std::collections::VecDeque;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::Duration;

use alacritty_terminal::event::{Event, EventListener, WindowSize};
use alacritty_terminal::grid::{Dimensions, Row};
use alacritty_terminal::index::{Column, Line};
use alacritty_terminal::term::cell::{Cell, Flags};
use alacritty_terminal::term::test::TermSize;
use alacritty_terminal::term::{Config, MIN_COLUMNS, Term, TermMode};
use alacritty_terminal::vte::ansi::{Color, Handler, NamedColor, Processor, Rgb, Timeout};
use model::Picture;
use model::text::{byte_pattern, visible};
use nix::sys::termios::{InputFlags, LocalFlags, OutputFlags, Termios};

use super::picture::render_row;
use super::quirks::{Quirk, Quirks};

const SCROLLBACK_LINES: usize = 2000;

struct Questions(Sender<Event>);

impl EventListener for Questions {
    fn send_event(&self, event: Event) {
        _ = self.0.send(event);
    }
}

/// A synchronized update is drawn as it comes, since the screen is only looked at once it has settled.
#[derive(Default)]
struct AtOnce;

impl Timeout for AtOnce {
    fn set_timeout(&mut self, _: Duration) {}

    fn clear_timeout(&mut self) {}

    fn pending_timeout(&self) -> bool {
        false
    }
}

/// What the kernel does between the terminal and the program.
#[derive(Clone, Copy)]
pub struct Discipline {
    pub reads_lines: bool,
    echoes: bool,
    /// Ctrl-C interrupts, and Enter ends a line.
    has_special_keys: bool,
    /// A line feed returns the cursor too.
    ends_lines: bool,
}

impl Discipline {
    pub const COOKED: Self = Discipline { reads_lines: true, echoes: true, has_special_keys: true, ends_lines: true };

    pub fn of(Termios { local_flags, input_flags, output_flags, .. }: Termios) -> Self {
        Discipline {
            reads_lines: local_flags.contains(LocalFlags::ICANON),
            echoes: local_flags.contains(LocalFlags::ECHO),
            has_special_keys: local_flags.contains(LocalFlags::ISIG) && input_flags.contains(InputFlags::ICRNL),
            ends_lines: output_flags.contains(OutputFlags::OPOST | OutputFlags::ONLCR),
        }
    }
}

pub struct Screen {
    term: Term<Questions>,
    processor: Processor<AtOnce>,
    quirks: Quirks,
    questions: Receiver<Event>,
    scrolled_away: VecDeque<String>,
    title: String,
    /// Each as it was last rendered, with its text. Most rows outlast a key.
    rendered: Vec<(Row<Cell>, String)>,
}

fn size(rows: u16, cols: u16) -> TermSize {
    TermSize::new(usize::from(cols).max(MIN_COLUMNS), usize::from(rows).max(1))
}

impl Screen {
    pub fn new(rows: u16, cols: u16) -> Self {
        let (sender, questions) = channel();
        let config = Config { scrolling_history: SCROLLBACK_LINES, ..Config::default() };
        let (processor, quirks, scrolled_away) = Default::default();
        Screen {
            term: Term::new(config, &size(rows, cols), Questions(sender)),
            processor,
            quirks,
            questions,
            scrolled_away,
            title: String::new(),
            rendered: Vec::new(),
        }
    }

    /// Returns what a terminal would answer to the questions in `output`.
    pub fn absorb(&mut self, output: &[u8]) -> Vec<u8> {
        let mut drawn = 0;
        for (at, byte) in output.iter().enumerate() {
            if let Some(quirk) = self.quirks.ending_in(*byte) {
                self.draw(&output[drawn..at]);
                self.finish(quirk, *byte);
                drawn = at + 1;
            }
        }
        self.draw(&output[drawn..]);
        self.keep_history();
        let questions = Vec::from_iter(self.questions.try_iter());
        questions.into_iter().filter_map(|question| self.answer(question)).flat_map(String::into_bytes).collect()
    }

    fn draw(&mut self, output: &[u8]) {
        self.processor.advance(&mut self.term, output);
    }

    /// Draws the last byte of a sequence.
    fn finish(&mut self, quirk: Quirk, byte: u8) {
        let cursor = &self.term.grid().cursor;
        let (row, is_full) = (cursor.point.line, cursor.input_needs_wrap);
        if let Quirk::Tab = quirk {
            return self.draw(if is_full { b"" } else { b"\t" });
        }
        self.keep_history();
        self.draw(&[byte]);
        match quirk {
            Quirk::Erase => self.term.grid_mut().clear_history(),
            Quirk::EraseAbove if row == 1 => self.term.grid_mut().reset_region(..row),
            Quirk::AlternateScreen(is_wanted) if is_wanted != self.is_alternate() => self.term.swap_alt(),
            Quirk::KeepCursor(true) => self.term.save_cursor_position(),
            Quirk::KeepCursor(false) => self.term.restore_cursor_position(),
            Quirk::Title => self.draw(b"\x1b]2;"),
            _ => {}
        }
    }

    fn keep_history(&mut self) {
        let grid = self.term.grid_mut();
        self.scrolled_away.extend((-(grid.history_size() as i32)..0).map(|row| render_row(&grid[Line(row)])));
        self.scrolled_away.drain(..self.scrolled_away.len().saturating_sub(SCROLLBACK_LINES));
        grid.clear_history();
    }

    /// The terminal is white on black, with cells of 8 by 16 pixels, and does not tell its version.
    fn answer(&mut self, question: Event) -> Option<String> {
        let (num_lines, num_cols) = (self.term.screen_lines() as u16, self.term.columns() as u16);
        match question {
            Event::PtyWrite(text) if text == "\x1b[?6c" => Some("\x1b[?1;2c".into()),
            Event::PtyWrite(text) if text.starts_with("\x1b[>") => Some("\x1b[>0;0;0c".into()),
            Event::PtyWrite(text) => Some(text),
            Event::ColorRequest(index, spell) => {
                let level = if index == 0 || index == NamedColor::Background as usize { 0 } else { 255 };
                Some(spell(Rgb { r: level, g: level, b: level }))
            }
            Event::TextAreaSizeRequest(spell) => {
                Some(spell(WindowSize { num_lines, num_cols, cell_width: 8, cell_height: 16 }))
            }
            Event::Title(title) => {
                self.title = title;
                None
            }
            Event::ResetTitle => {
                self.title.clear();
                None
            }
            _ => None,
        }
    }

    /// Rows are cut and never wrapped anew, which would tell a wrapped row from two that look the same.
    pub fn resize(&mut self, rows: u16, cols: u16) {
        let size = size(rows, cols);
        let grid = self.term.grid_mut();
        for row in (0..grid.screen_lines() as i32).map(Line) {
            for (column, cell) in (&mut grid[row]).into_iter().enumerate() {
                cell.flags.remove(Flags::WRAPLINE);
                if column + usize::from(cell.flags.contains(Flags::WIDE_CHAR)) >= size.columns {
                    *cell = Cell::default();
                }
            }
        }
        grid.cursor.point.column = grid.cursor.point.column.min(Column(size.columns - 1));
        grid.cursor.input_needs_wrap = false;
        self.term.resize(size);
        self.keep_history();
    }

    pub fn is_blank(&self) -> bool {
        self.scrolled_away.is_empty()
            && self.term.grid().display_iter().all(|cell| cell.c == ' ' && cell.bg == Cell::default().bg)
    }

    fn is_alternate(&self) -> bool {
        self.term.mode().contains(TermMode::ALT_SCREEN)
    }

    /// The bytes of an arrow key, of the mouse and of a paste depend on modes that the program sets.
    pub fn encode(&self, keys: &[u8]) -> Vec<u8> {
        let has = |modes| self.term.mode().intersects(modes);
        if let Some(report) = byte_pattern!(r"^\x1b\[<([0-9]{1,2});([0-9]{1,3});([0-9]{1,3})([Mm])$").captures(keys) {
            let number = |at: usize| report[at].iter().fold(0, |sum, digit| sum * 10 + u16::from(digit - b'0'));
            let (button, is_drag) = (if &report[4] == b"m" { 3 } else { number(1) }, number(1) & 32 != 0);
            let wanted = if is_drag { TermMode::MOUSE_DRAG | TermMode::MOUSE_MOTION } else { TermMode::MOUSE_MODE };
            let old = [button, number(2), number(3)].map(|number| (number + 32).min(255) as u8);
            return match (has(wanted), has(TermMode::SGR_MOUSE)) {
                (false, _) => Vec::new(),
                (_, true) => keys.to_vec(),
                (_, false) => [b"\x1b[M", &old[..]].concat(),
            };
        }
        match keys {
            [0x1b, b'[', key @ (b'A'..=b'D' | b'F' | b'H')] if has(TermMode::APP_CURSOR) => vec![0x1b, b'O', *key],
            _ => learn::pasted(keys).filter(|_| !has(TermMode::BRACKETED_PASTE)).unwrap_or(keys).to_vec(),
        }
    }

    /// The screen as a [`Picture`], if there is anything to say of the terminal. What scrolled off the top comes first in the last screen.
    pub fn render(&mut self, line: Discipline, has_ended: bool, is_last: bool) -> String {
        let grid = self.term.grid();
        self.rendered.resize(grid.screen_lines(), (Row::new(1), "\n".into()));
        for (at, (cells, text)) in self.rendered.iter_mut().enumerate() {
            let row = &grid[Line(at as i32)];
            if cells != row {
                (*cells, *text) = (row.clone(), render_row(row));
            }
        }
        let history = self.scrolled_away.iter().filter(|_| is_last && !self.is_alternate());
        let above = history.clone().count();
        let mut text: String = history.chain(self.rendered.iter().map(|(_, text)| text)).map(String::as_str).collect();
        let mut state = Vec::from_iter(if has_ended { self.left(line) } else { self.cursor(line, above) });
        state.extend((!self.title.is_empty()).then(|| format!("{}{}", Picture::TITLE, visible(self.title.as_bytes()))));
        if state.is_empty() || has_ended {
            text.truncate(text.trim_end_matches('\n').len());
            text += if text.is_empty() { "" } else { "\n" };
        }
        if state.is_empty() { text } else { format!("{text}{}{}›\n", Picture::STATE, state.join("; ")) }
    }

    /// Nothing while the program only reads lines, where the cursor just follows the text.
    fn cursor(&self, line: Discipline, above: usize) -> Option<String> {
        let point = self.term.grid().cursor.point;
        if !self.term.mode().contains(TermMode::SHOW_CURSOR) {
            return Some(Picture::NO_CURSOR.into());
        }
        (self.is_alternate() || !line.reads_lines)
            .then(|| format!("{}{},{}", Picture::CURSOR, above + point.line.0 as usize + 1, point.column.0 + 1))
    }

    /// What a program has left that its user's shell would suffer from.
    fn left(&self, line: Discipline) -> Option<String> {
        let (mode, cursor) = (self.term.mode(), &self.term.grid().cursor);
        let Cell { fg, bg, flags, .. } = cursor.template;
        let is_plain = (fg, bg) == (Color::Named(NamedColor::Foreground), Color::Named(NamedColor::Background));
        let below = self.rendered.iter().skip(cursor.point.line.0 as usize + 1);
        let modes = [
            (self.is_alternate(), "alternate screen"),
            (!mode.contains(TermMode::SHOW_CURSOR), "hidden cursor"),
            (below.clone().any(|(_, text)| text != "\n"), "text below the cursor"),
            (mode.intersects(TermMode::MOUSE_MODE), "mouse reports"),
            (!mode.contains(TermMode::LINE_WRAP), "no wrapping"),
            (!line.echoes, "no echo"),
            (!line.reads_lines || !line.has_special_keys, "raw input"),
            (!line.ends_lines, "raw output"),
            (!is_plain || !flags.is_empty(), "a style"),
            (mode.contains(TermMode::BRACKETED_PASTE), "bracketed paste"),
        ];
        let left = Vec::from_iter(modes.iter().filter(|(is_left, _)| *is_left).map(|(_, name)| *name));
        (!left.is_empty()).then(|| format!("{}{}", Picture::LEFT, left.join(", ")))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const COOKED: Discipline = Discipline::COOKED;

    fn after(output: &str) -> Screen {
        let mut screen = Screen::new(2, 20);
        screen.absorb(output.as_bytes());
        screen
    }

    fn shown(output: &str) -> String {
        after(output).render(COOKED, false, true)
    }

    #[test]
    fn the_last_line_has_the_cursor_and_the_title_and_at_the_end_what_was_not_put_back() {
        let mut screen = after("\x1b[?1049h\x1b[?1000h\x1b]2;a\x07\x1b[Hx");
        assert_eq!(
            screen.render(Discipline { reads_lines: false, ..COOKED }, false, false),
            "x\n\n‹terminal: cursor at 1,2; title a›\n"
        );
        let left = "x\n‹terminal: left with alternate screen, mouse reports, no echo, raw output; title a›\n";
        assert_eq!(screen.render(Discipline { echoes: false, ends_lines: false, ..COOKED }, true, true), left);
        assert_eq!(after("\x1b[?1049h\x1b[?25l\x1b[?25h\x1b[?1049lbye").render(COOKED, true, true), "bye\n");
    }

    #[test]
    fn the_mouse_and_a_paste_are_sent_as_the_program_has_asked() {
        let (click, paste) = (b"\x1b[<0;3;2M", b"\x1b[200~a\x1b[201~");
        assert_eq!((after("").encode(click), after("").encode(paste)), (b"".to_vec(), b"a".to_vec()));
        assert_eq!(after("\x1b[?1000h").encode(click), b"\x1b[M #\"");
        assert_eq!(after("\x1b[?1000h\x1b[?1006h").encode(click), click);
        assert_eq!(after("\x1b[?2004h").encode(paste), paste);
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
        assert_eq!(screen.render(COOKED, false, true), shown("┌─┐q\r\n│x"));
    }

    #[test]
    fn lines_that_scrolled_away_are_kept() {
        assert_eq!(shown("1\r\n2\r\n3\r\n4\r\n5"), "1\n2\n3\n4\n5\n");
    }

    #[test]
    fn what_was_erased_has_not_scrolled_away() {
        for erase in
            ["\x1b[H\x1b[J", "\x1b[2J\x1b[H", "\x1b[H\x1b[2J\x1b[3J", "\x1b[1J\x1b[H", "\x1b[H\x1b[2M", "\x1bc"]
        {
            assert_eq!(shown(&format!("1\r\n2\r\n3{erase}new")), "1\nnew\n", "{erase:?}");
        }
    }

    #[test]
    fn the_usual_questions_are_answered_where_they_stand_in_the_output() {
        let answers = Screen::new(2, 20).absorb(b"ab\x1b[6ncd\x1b[5n\x1b[c\x1b[>c\x1b[18t\x1b]11;?\x07\x1b[?25$p");
        let wanted = "\x1b[1;3R\x1b[0n\x1b[?1;2c\x1b[>0;0;0c\x1b[8;2;20t\x1b]11;rgb:0000/0000/0000\x07\x1b[?25;1$y";
        assert_eq!(String::from_utf8(answers).unwrap(), wanted);
    }

    #[test]
    fn a_resize_cuts_a_wrapped_row_like_any_other() {
        for output in ["abc界efgh", "abc界e\r\nfgh"] {
            let mut screen = Screen::new(3, 6);
            screen.absorb(output.as_bytes());
            screen.resize(3, 4);
            assert_eq!(screen.render(COOKED, false, true), "abc\nfgh\n");
        }
    }
}

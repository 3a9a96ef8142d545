//! Writes a row of the screen as text. `‹bold red›` starts a style and `‹›` ends it.

use alacritty_terminal::grid::Row;
use alacritty_terminal::term::cell::{Cell, Flags};
use alacritty_terminal::vte::ansi::{Color, Rgb};

pub fn render_row(row: &Row<Cell>) -> String {
    let (mut line, mut current, mut gap) = (String::new(), String::new(), 0);
    let (mut look, mut style) = (None, String::new());
    for cell in row.into_iter().filter(|cell| !cell.flags.contains(Flags::WIDE_CHAR_SPACER)) {
        let is_blank = cell.flags.contains(Flags::HIDDEN)
            || (matches!(cell.c, ' ' | '\t') && cell.zerowidth().is_none_or(<[_]>::is_empty));
        let own = (cell.fg, cell.bg, cell.flags, is_blank);
        if look.replace(own) != Some(own) {
            style = style_of(cell, is_blank);
        }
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
            current.clone_from(&style);
        }
        line.push(if is_blank { ' ' } else { cell.c });
        line.extend(cell.zerowidth().filter(|_| !is_blank).unwrap_or_default());
    }
    line + if current.is_empty() { "\n" } else { "‹›\n" }
}

/// Only what can be seen counts: a blank has no visible weight or ink.
fn style_of(cell: &Cell, is_blank: bool) -> String {
    let (ink, paper) = (colour_name(cell.fg), colour_name(cell.bg));
    if cell.flags.is_empty() && ink.is_none() && paper.is_none() {
        return String::new();
    }
    let on_letters = [(Flags::BOLD, "bold"), (Flags::DIM, "dim"), (Flags::ITALIC, "italic")];
    let on_blanks = [(Flags::ALL_UNDERLINES, "underline"), (Flags::INVERSE, "inverse"), (Flags::STRIKEOUT, "strike")];
    let visible = on_letters.iter().filter(|_| !is_blank).chain(&on_blanks);
    let mut parts: Vec<String> =
        visible.filter(|(flag, _)| cell.flags.intersects(*flag)).map(|(_, name)| (*name).to_owned()).collect();
    let has_ink = !is_blank || !parts.is_empty();
    parts.extend(ink.filter(|_| has_ink));
    parts.extend(paper.map(|name| format!("on-{name}")));
    parts.join(" ")
}

fn colour_name(colour: Color) -> Option<String> {
    const NAMES: [&str; 8] = ["black", "red", "green", "yellow", "blue", "magenta", "cyan", "white"];
    let index = match colour {
        Color::Spec(Rgb { r, g, b }) => return Some(format!("#{r:02x}{g:02x}{b:02x}")),
        Color::Indexed(index) => usize::from(index),
        Color::Named(name) => name as usize,
    };
    match index {
        0..8 => Some(NAMES[index].to_owned()),
        8..16 => Some(format!("bright-{}", NAMES[index - 8])),
        16..256 => Some(format!("colour{index}")),
        _ => None,
    }
}

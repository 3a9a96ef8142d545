//! Lays two screens side by side, cell by cell.

use model::text::{clip, pattern, visible};
use model::{Diff, Picture, shell};
use serde::Serialize;
use unicode_width::UnicodeWidthChar;

const BETWEEN: &str = " │ ";
const VARIES: &str = "varies";
/// Cells before the first that differs, where a screen must be cut.
const LEAD: usize = 20;
const LEAST_WIDTH: usize = 12;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Cell {
    /// Empty for the right half of a wide character.
    text: String,
    style: String,
    differs: bool,
    has_cursor: bool,
}

/// The original's, then the rebuild's. All rows of both are equally long.
#[derive(Serialize)]
pub struct Screens {
    rows: [Vec<Vec<Cell>>; 2],
    /// What is said of the cursor, the modes and the title, if that differs.
    states: Option<[String; 2]>,
}

fn cell(text: impl Into<String>, style: &str) -> Cell {
    Cell { text: text.into(), style: style.into(), differs: false, has_cursor: false }
}

fn cells(row: &str) -> Vec<Cell> {
    let (mut cells, mut style) = (Vec::<Cell>::new(), "");
    let mut rest = row;
    while let Some(letter) = rest.chars().next() {
        let marked = (letter == '‹')
            .then(|| Picture::styles().captures(rest))
            .flatten()
            .filter(|mark| rest.starts_with(&mark[0]));
        rest = &rest[marked.as_ref().map_or(letter.len_utf8(), |mark| mark[0].len())..];
        let letter = if shell::is_printable(letter) { letter } else { '?' };
        match (marked.map(|mark| mark.extract::<1>().1[0]), letter.width()) {
            (Some(VARIES), _) => cells.push(cell("…", style)),
            (Some(name), _) => style = name,
            (None, Some(0)) => cells.last_mut().into_iter().for_each(|last| last.text.push(letter)),
            (None, width) => cells.extend([cell(letter, style), cell("", style)].into_iter().take(width.unwrap_or(1))),
        }
    }
    // A blank shows no ink, so a style that spans it says nothing of it.
    let is_plain_blank =
        |cell: &&mut Cell| cell.text == " " && !pattern!("inverse|underline|strike|on-").is_match(&cell.style);
    cells.iter_mut().filter(is_plain_blank).for_each(|cell| cell.style.clear());
    cells
}

impl Screens {
    /// Nothing unless a full-screen program drew one of them.
    pub fn of(diff: &Diff) -> Option<Self> {
        let pictures = [&diff.original, &diff.rebuilt].map(|text| Picture::of(text));
        (diff.label == "screen" && pictures.iter().any(Option::is_some)).then_some(())?;
        let texts =
            [&diff.original, &diff.rebuilt].map(|text| Picture::split(text).map_or(&text[..], |(rows, _)| rows));
        let mut rows = texts.map(|text| Vec::from_iter(String::from_utf8_lossy(text).lines().map(cells)));
        let cursors = pictures.each_ref().map(|picture| picture.as_ref()?.cursor());
        let ends = cursors.iter().flatten().map(|(_, column)| column.saturating_add(1).min(usize::from(u16::MAX)));
        let width = rows.iter().flatten().map(Vec::len).chain(ends).max()?;
        let height = rows[0].len().max(rows[1].len());
        for (side, cursor) in rows.iter_mut().zip(cursors) {
            side.resize(height, Vec::new());
            side.iter_mut().for_each(|row| row.resize(width, cell(" ", "")));
            cursor
                .and_then(|(row, column)| side.get_mut(row)?.get_mut(column))
                .into_iter()
                .for_each(|at| at.has_cursor = true);
        }
        let [original, rebuilt] = &mut rows;
        for (one, other) in original.iter_mut().flatten().zip(rebuilt.iter_mut().flatten()) {
            one.differs = (&one.text, &one.style) != (&other.text, &other.style);
            other.differs = one.differs;
        }
        if !rows[0].iter().flatten().any(|cell| cell.differs) && cursors[0] != cursors[1] {
            rows.iter_mut().flatten().flatten().for_each(|cell| cell.differs = cell.has_cursor);
        }
        let states =
            pictures.map(|picture| picture.map_or("nothing of note".into(), |it| visible(it.state.as_bytes())));
        Some(Screens { rows, states: (states[0] != states[1]).then_some(states) })
    }

    /// Lines of at most `width` columns, with `^` under each cell that differs. Past `most` rows, only those around
    /// the first difference are shown.
    pub fn lines(&self, width: usize, most: usize) -> Vec<String> {
        let [original, rebuilt] = &self.rows;
        let pair = |at: usize| [&original[at], &rebuilt[at]];
        let first_in = |at: usize| pair(at).iter().filter_map(|row| row.iter().position(|cell| cell.differs)).min();
        let is_filled = |cell: &Cell| cell.differs || cell.text != " ";
        let is_blank = |at: usize| !pair(at).iter().any(|row| row.iter().any(is_filled));
        // One blank row stands for several.
        let all = Vec::from_iter((0..original.len()).filter(|at| !is_blank(*at) || (*at > 0 && !is_blank(at - 1))));
        let first = all.iter().position(|at| first_in(*at).is_some()).unwrap_or(0);
        let shown = &all[first.saturating_sub(most / 3).min(all.len().saturating_sub(most))..];
        let shown = &shown[..shown.len().min(most)];
        let end = shown
            .iter()
            .flat_map(|at| pair(*at))
            .filter_map(|row| row.iter().rposition(is_filled))
            .max()
            .map_or(0, |at| at + 1);
        let room = (width.saturating_sub(BETWEEN.len() + 3) / 2).min(end).max(LEAST_WIDTH);
        let column = all.get(first).and_then(|at| first_in(*at)).unwrap_or(0);
        let start =
            if column < room { 0 } else { column.saturating_sub(LEAD.min(room / 2)).min(end.saturating_sub(room)) };
        let line = |head: String, at: usize, show: fn(&Cell) -> &str| {
            let side = |row: &Vec<Cell>| {
                let (cut, blank) = (|at: usize| row.get(at).is_some_and(|cell| cell.text.is_empty()), cell(" ", ""));
                // Half of a wide character cannot be shown.
                let own = |at: usize| {
                    row.get(at).filter(|_| !(at == start && cut(at) || at + 1 == start + room && cut(at + 1)))
                };
                String::from_iter((start..start + room).map(|at| show(own(at).unwrap_or(&blank)).to_owned()))
            };
            format!("{head:>2} {}", pair(at).map(side).join(BETWEEN)).trim_end().to_owned()
        };
        let from = if start > 0 { format!(", from column {}", start + 1) } else { String::new() };
        let mut lines = vec![format!("   {:room$}{BETWEEN}rebuild{from}", "original")];
        for at in shown.iter().copied() {
            lines.push(line((at + 1).to_string(), at, |cell| &cell.text));
            // A row that is blank on both sides differs only in its paper, which the note below names.
            let has_text = pair(at).iter().any(|row| row.iter().any(|cell| cell.text != " " || cell.has_cursor));
            let marks = || line(String::new(), at, |cell| if cell.differs { "^" } else { " " });
            lines.extend((first_in(at).is_some() && (has_text || all.get(first) == Some(&at))).then(marks));
        }
        let hidden = all.iter().filter(|at| first_in(**at).is_some() && !shown.contains(at)).count();
        lines.extend((hidden > 0).then(|| format!("   … more rows that differ: {hidden}")));
        let notes = self
            .first_style()
            .into_iter()
            .chain(self.states.iter().map(|[one, other]| format!("original: {one}; rebuild: {other}")));
        lines.into_iter().chain(notes.map(|note| clip(&note, width))).collect()
    }

    /// Text cannot show that a cell differs only in its style.
    fn first_style(&self) -> Option<String> {
        self.rows[0].iter().zip(&self.rows[1]).enumerate().find_map(|(row, (one, other))| {
            let column =
                one.iter().zip(other).position(|(one, other)| one.text == other.text && one.style != other.style)?;
            let [one, other] = [one, other].map(|row| visible(row[column].style.as_bytes()));
            let [one, other] = [one, other].map(|style| if style.is_empty() { "plain".into() } else { style });
            Some(format!("at {},{} the original is {one}, and the rebuild {other}", row + 1, column + 1))
        })
    }

    /// Neighbours that look alike are joined, for the page.
    pub fn in_runs(mut self) -> Self {
        for row in self.rows.iter_mut().flatten() {
            row.dedup_by(|next, run| {
                let is_alike =
                    (&next.style, next.differs, next.has_cursor) == (&run.style, run.differs, run.has_cursor);
                run.text += if is_alike { &next.text } else { "" };
                is_alike
            });
        }
        self
    }
}

#[cfg(test)]
mod tests {
    use model::Channel;

    use super::*;

    fn shown(original: &str, rebuilt: &str) -> Vec<String> {
        let [original, rebuilt] = [original, rebuilt].map(|text| text.into());
        let diff = Diff { channel: Channel::Stdout, label: "screen".into(), original, rebuilt, parting: None };
        Screens::of(&diff).unwrap().lines(80, 8)
    }

    #[test]
    fn cells_that_differ_are_marked_below_and_a_style_is_named() {
        let lines = shown("界 a\n‹bold›b‹›\n‹terminal: cursor hidden›\n", "界 x\nb\n‹terminal: cursor hidden›\n");
        let wanted = [
            "   original     │ rebuild",
            " 1 界 a         │ 界 x",
            "      ^         │    ^",
            " 2 b            │ b",
            "   ^            │ ^",
            "at 2,1 the original is bold, and the rebuild plain",
        ];
        assert_eq!(lines, wanted);
    }

    #[test]
    fn a_cursor_that_stands_elsewhere_is_marked_on_each_side() {
        let lines = shown("ab\n‹terminal: cursor at 1,1›\n", "ab\n‹terminal: cursor at 1,3›\n");
        assert_eq!(lines[2..], ["   ^            │   ^", "original: cursor at 1,1; rebuild: cursor at 1,3"]);
    }
}

//! The edits between two screens. Data scrolls and cursors move, so each also has a general form that recurs.

use std::ops::Range;

use bstr::ByteSlice;
use model::text::pattern;
use model::{Channel, Edit, Picture, Zone};

use super::edits::{Located, in_text};
use super::screens::{are_aligned, rows};

/// One place in which two screens differ.
pub struct Change {
    pub literal: Edit,
    /// Stands for the same mistake with other numbers or names, in the same part of a row.
    pub general: Edit,
    pub places: [Range<usize>; 2],
}

/// With `0` for numbers, `A` for words in capitals and `a` for others.
fn form(text: &str) -> String {
    let each = |found: &regex::Captures| match &found[0] {
        style if style.starts_with('‹') => style.to_owned(),
        word if word.starts_with(char::is_alphabetic) => {
            if word.chars().all(char::is_uppercase) { "A" } else { "a" }.into()
        }
        other => if other.starts_with(' ') { " " } else { "0" }.into(),
    };
    pattern!(r"‹[^›]*›|\pL+|[0-9]+| +").replace_all(text, each).into_owned()
}

/// Texts that hold the same letters, or numbers that are off by the same amounts, are the same mistake.
fn related([original, rebuilt]: [&str; 2]) -> [String; 2] {
    let content = |text| Picture::plain(text).to_lowercase().replace(|letter: char| !letter.is_alphanumeric(), "");
    let numbers = |text| {
        Vec::from_iter(pattern!("[0-9]{1,18}").find_iter(text).flat_map(|number| number.as_str().parse::<i64>()))
    };
    let words = |text| pattern!("[0-9]+").replace_all(text, "0");
    if content(original) == content(rebuilt) {
        [original, rebuilt].map(form)
    } else if words(original) == words(rebuilt) {
        let offsets =
            numbers(original).into_iter().zip(numbers(rebuilt)).map(|(one, other)| format!("{:+}", other - one));
        [form(original), form(rebuilt) + &String::from_iter(offsets)]
    } else {
        [original, rebuilt].map(str::to_owned)
    }
}

/// Takes the cursor's part off the start of a last line.
fn cursor(text: &[u8], row: &mut Range<usize>) -> Range<usize> {
    let start = row.start + Picture::STATE.len();
    let rest = &text[start..row.end - "›".len()];
    row.start = start + if rest.starts_with(b"cursor") { rest.find("; ").unwrap_or(rest.len()) } else { 0 };
    start..row.start
}

/// The changes within a row, each with the whole of any style that it touches.
fn in_row(old: &str, new: &str) -> Vec<[Range<usize>; 2]> {
    let mut found: Vec<[Range<usize>; 2]> = Vec::new();
    for (_, [mut before, mut after]) in in_text(Channel::Stdout, old.as_bytes(), new.as_bytes()) {
        let around = |text: &str, at: usize| {
            let mut styles = Picture::styles().find_iter(text);
            styles
                .find(|style| style.start() < at && at < style.end())
                .map_or([0; 2], |it| [at - it.start(), it.end() - at])
        };
        let lead = around(old, before.start)[0].min(around(new, after.start)[0]);
        let tail = around(old, before.end)[1].min(around(new, after.end)[1]);
        (before, after) = (before.start - lead..before.end + tail, after.start - lead..after.end + tail);
        match found.last_mut() {
            Some([one, other]) if before.start < one.end || after.start < other.end => {
                (one.end, other.end) = (one.end.max(before.end), other.end.max(after.end));
            }
            _ => found.push([before, after]),
        }
    }
    found
}

/// In order. Nothing unless both are screens of one height.
pub fn changes(old: &[u8], new: &[u8]) -> Option<Vec<Change>> {
    let picture = Picture::of(old).filter(|_| are_aligned(&[old, new]))?;
    let change = |zone: Option<Zone>, lead: &str, places: [Range<usize>; 2]| {
        let texts = [&old[places[0].clone()], &new[places[1].clone()]].map(|text| text.trim().to_str_lossy());
        let edit = |zone, [original, rebuilt]: [String; 2]| Edit { zone, channel: Channel::Stdout, original, rebuilt };
        let literal = edit(zone.filter(|zone| *zone == Zone::Cursor), texts.clone().map(String::from));
        let general = related([&texts[0], &texts[1]]).map(|text| format!("{lead}{text}"));
        Change { general: if zone.is_some() { edit(zone, general) } else { literal.clone() }, literal, places }
    };
    let mut found = Vec::new();
    for (at, (mut before, mut after)) in rows(old).zip(rows(new)).enumerate() {
        let is_state = at == picture.rows.len();
        if is_state {
            let places = [cursor(old, &mut before), cursor(new, &mut after)];
            found.extend(
                (old[places[0].clone()] != new[places[1].clone()]).then(|| change(Some(Zone::Cursor), "", places)),
            );
        }
        let (row, other_row) = (old[before.clone()].to_str().ok()?, new[after.clone()].to_str().ok()?);
        for [one, other] in if row == other_row { Vec::new() } else { in_row(row, other_row) } {
            let lead = form(&Picture::plain(&row.as_bytes()[..one.start].to_str_lossy()));
            let lead = pattern!(r"(?i)\S*a\S*( \S*a\S*)*").replace_all(&lead, "a");
            let places =
                [before.start + one.start..before.start + one.end, after.start + other.start..after.start + other.end];
            found.push(change((!is_state).then(|| picture.zone(at)), &lead, places));
        }
    }
    Some(found)
}

impl Change {
    /// Rebuilds often leave the cursor wherever they last drew. No waiver may cover that much.
    pub fn any_cursor(&self) -> Option<Edit> {
        (self.general.zone == Some(Zone::Cursor)).then(Edit::any_cursor)
    }

    /// Each edit that may stand for it.
    pub fn forms(self) -> Vec<Located> {
        // A row may move with the window's size.
        let zones = [Zone::Top, Zone::Body, Zone::Bottom];
        let is_on_row = self.general.zone.is_some_and(|zone| zones.contains(&zone));
        let moved =
            zones.map(|zone| Edit { zone: Some(zone), ..self.general.clone() }).into_iter().filter(|_| is_on_row);
        let any = moved.chain(self.any_cursor());
        [self.literal, self.general].into_iter().chain(any).map(|edit| (edit, self.places.clone())).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn general(old: &str, new: &str) -> Vec<Edit> {
        let [old, new] = [old, new].map(|row| format!("{row}\n‹terminal: cursor hidden›\n"));
        changes(old.as_bytes(), new.as_bytes()).unwrap().into_iter().map(|change| change.general).collect()
    }

    #[test]
    fn one_mistake_has_one_general_edit_and_another_has_another() {
        assert_eq!(general("line 1 of 4", "line 1 of 5"), general("line 7 of 90", "line 7 of 91"));
        assert_ne!(general("line 1 of 4", "line 1 of 5"), general("line 1 of 4", "line 1 of 1005"));
        assert_ne!(general("line 1 of 4", "line 1 of 5"), general("line 1 of 4", "line 2 of 4"));
        assert_eq!(general("pear", "PEAR"), general("fig", "FIG"));
        assert_ne!(general("pear", "PEAR"), general("fig", "PLUM"));
        let recoloured = |word, colour| general(&format!("‹bold red›{word}‹›"), &format!("‹bold {colour}›{word}‹›"));
        assert_eq!(recoloured("pear", "blue"), recoloured("fig", "blue"));
        assert_ne!(recoloured("pear", "blue"), recoloured("pear", "green"));
    }
}

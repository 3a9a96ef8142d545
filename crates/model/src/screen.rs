//! What a terminal shows, as text: a line for each row, and for a program that has taken it over a last line on the
//! cursor, the modes and the title.

use std::borrow::Cow;
use std::collections::HashMap;
use std::hash::{Hash, Hasher};
use std::time::Duration;

use bstr::ByteSlice;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize, Serializer};

use super::Bytes;
use super::text::{byte_pattern, pattern};

const MAX_SCREENS_BYTES: usize = 256 << 20;
/// Key bars and prompts lie in so many rows at the bottom.
const BOTTOM_ROWS: usize = 3;
/// A screen with so many of the root's usual folders lists the root.
const ROOT_NAMES: usize = 4;

/// The screen before each event that was sent.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize, JsonSchema)]
#[serde(try_from = "StoredScreens")]
pub struct Screens(pub Vec<Bytes>);

/// Most rows outlast a key, so each is written once.
#[derive(Serialize, Deserialize, JsonSchema)]
struct StoredScreens {
    rows: Vec<Bytes>,
    /// For each screen, the positions of its rows.
    shown: Vec<Vec<usize>>,
}

/// How long a terminal's program took. Outcomes are equal however long that was.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Pauses {
    /// Until each screen had settled.
    pub each: Vec<Duration>,
    /// The part of them in which nothing computed.
    pub asleep: Duration,
    /// How many processes there were at each screen.
    pub processes: Vec<usize>,
    /// At the first, one of them was a pager that the program had started.
    pub has_pager: bool,
}

/// A screen with its last line.
pub struct Picture<'a> {
    pub rows: Vec<&'a str>,
    /// Such as `cursor at 2,1; title a`.
    pub state: &'a str,
}

/// A part of a screen.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Zone {
    Top,
    Body,
    Bottom,
    Cursor,
}

impl Screens {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl Serialize for Screens {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (mut rows, mut known) = (Vec::new(), HashMap::new());
        let mut position = |row| {
            *known.entry(row).or_insert_with(|| {
                rows.push(Bytes::from(row));
                rows.len() - 1
            })
        };
        let shown = self.0.iter().map(|screen| screen.lines_with_terminator().map(&mut position).collect()).collect();
        StoredScreens { rows, shown }.serialize(serializer)
    }
}

impl TryFrom<StoredScreens> for Screens {
    type Error = &'static str;

    fn try_from(StoredScreens { rows, shown }: StoredScreens) -> Result<Self, Self::Error> {
        let size: Option<usize> = shown.iter().flatten().map(|at| Some(rows.get(*at)?.len())).sum();
        if size.ok_or("a screen names a row that is not there")? > MAX_SCREENS_BYTES {
            return Err("the screens of a step are over 256 MiB");
        }
        Ok(Screens(shown.iter().map(|screen| bstr::concat(screen.iter().map(|at| &rows[*at])).into()).collect()))
    }
}

impl Pauses {
    pub fn is_empty(&self) -> bool {
        self.each.is_empty()
    }
}

impl PartialEq for Pauses {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Eq for Pauses {}

impl Hash for Pauses {
    fn hash<H: Hasher>(&self, _: &mut H) {}
}

impl<'a> Picture<'a> {
    /// Begins the last line.
    pub const STATE: &'static str = "‹terminal: ";
    pub const CURSOR: &'static str = "cursor at ";
    pub const NO_CURSOR: &'static str = "cursor hidden";
    pub const LEFT: &'static str = "left with ";
    pub const TITLE: &'static str = "title ";

    /// Nothing for the output of a program that only prints.
    pub fn of(screen: &'a [u8]) -> Option<Self> {
        let (rows, state) = Self::split(screen)?;
        Some(Picture { rows: rows.to_str().ok()?.lines().collect(), state: state.to_str().ok()? })
    }

    /// The rows, and what the last line says.
    pub fn split(screen: &[u8]) -> Option<(&[u8], &[u8])> {
        let text = screen.strip_suffix("›\n".as_bytes())?;
        let (rows, last) = text.split_at(text.rfind_byte(b'\n').map_or(0, |end| end + 1));
        Some((rows, last.strip_prefix(Self::STATE.as_bytes())?))
    }

    /// Finds `‹bold red›` and `‹›`, and no text that a program has put between those marks.
    pub fn styles() -> &'static regex::Regex {
        pattern!(concat!(
            r"‹((?:(?:bold|dim|italic|underline|inverse|strike|(?:on-)?(?:#[0-9a-f]{6}|colour[0-9]+",
            r"|(?:bright-)?(?:black|red|green|yellow|blue|magenta|cyan|white))) ?)*|varies)›",
        ))
    }

    /// Without its styles.
    pub fn plain(text: &str) -> Cow<'_, str> {
        Self::styles().replace_all(text, "")
    }

    /// What the last line says of one thing, from the words that begin it.
    pub fn part(&self, start: &str) -> Option<&'a str> {
        let end = if start == Self::TITLE { None } else { self.state.find(Self::TITLE) };
        let rest = self.state[..end.unwrap_or(self.state.len())].split_once(start)?.1;
        if start == Self::TITLE { Some(rest) } else { rest.split("; ").next() }
    }

    /// Its row and column, from 0.
    pub fn cursor(&self) -> Option<(usize, usize)> {
        let (row, column) = self.part(Self::CURSOR)?.split_once(',')?;
        let from_zero = |number: &str| number.parse::<usize>().ok()?.checked_sub(1);
        from_zero(row).filter(|row| *row < self.rows.len()).zip(from_zero(column))
    }

    pub fn zone(&self, row: usize) -> Zone {
        let is_blank = |rows: &[&str]| rows.iter().all(|row| row.is_empty());
        match row {
            0 => Zone::Top,
            _ if row + BOTTOM_ROWS >= self.rows.len() => Zone::Bottom,
            // As a status line stands in a window that has grown.
            _ if is_blank(&self.rows[row + 1..]) && is_blank(&self.rows[row - 1..row]) => Zone::Bottom,
            _ => Zone::Body,
        }
    }

    /// A line editor takes the keyboard too, but only writes on below its prompt.
    pub fn is_full_screen(&self) -> bool {
        let last = self.rows.iter().rposition(|row| !row.is_empty());
        let is_at_prompt =
            self.cursor().is_some_and(|(row, column)| Some(row) == last && row + 1 < self.rows.len() && column > 0);
        last.is_some() && !is_at_prompt
    }

    /// Whether a screen lists the folders above a run's own. They are this machine's, and each side sees others.
    pub fn shows_outside(screen: &[u8]) -> bool {
        let own = byte_pattern!(r"(?-u)[^/\w]equivfuzz/?[^/\w-]");
        let names = byte_pattern!(r"(?-u)[^/\w.]/?(bin|dev|etc|lib|opt|proc|run|sbin|srv|sys|usr|var)/?[^/\w]");
        let listed = || {
            std::collections::BTreeSet::from_iter(
                names.find_iter(screen).map(|name| name.as_bytes().trim_with(|letter| !letter.is_ascii_lowercase())),
            )
            .len()
        };
        own.is_match(screen) || (screen.contains_str("etc") && listed() >= ROOT_NAMES)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn screens_are_stored_with_each_row_once() {
        let screens = Screens(vec!["a\nb\n".into(), "b\na\n".into(), "".into()]);
        let stored = serde_json::to_string(&screens).unwrap();
        assert_eq!(stored, r#"{"rows":["a\n","b\n"],"shown":[[0,1],[1,0],[]]}"#);
        assert_eq!(serde_json::from_str::<Screens>(&stored).unwrap(), screens);
        assert!(serde_json::from_str::<Screens>(r#"{"rows":[],"shown":[[0]]}"#).is_err());
    }

    #[test]
    fn a_title_is_never_taken_for_the_rest_of_the_last_line() {
        let picture = Picture::of("a\n\n‹terminal: cursor hidden; title x; cursor at 1,1›\n".as_bytes()).unwrap();
        assert_eq!((picture.cursor(), picture.part(Picture::TITLE)), (None, Some("x; cursor at 1,1")));
    }

    #[test]
    fn only_a_listing_of_the_folders_above_is_outside() {
        for inside in [" /tmp/equivfuzz/work\n home  tmp  work\n", "see /usr/bin, /etc/a, /var/lib and /dev/null\n"] {
            assert!(!Picture::shows_outside(inside.as_bytes()), "{inside}");
        }
        for outside in ["/tmp\n ../\n equivfuzz/  \n", " bin/\n dev/\n etc/\n proc/\n"] {
            assert!(Picture::shows_outside(outside.as_bytes()), "{outside}");
        }
    }
}

//! Tells the states of a full-screen program apart by what stays the same in them: the bars, the prompt and the layout.

use foldhash::HashSet;
use model::text::pattern;
use model::{Case, Picture, StepOutcome, Zone, quick_hash};

/// Of a bar or a prompt, the first words name it, and the rest is often data.
const NAMING_WORDS: usize = 2;
const MAX_CORNERS: usize = 6;
const SCANNED_BYTES: usize = 20_000;
/// A line of text that scrolls by is told from others by so many words.
const SIGHT_WORDS: usize = 3;

/// What one screen of a session was.
pub struct Visit {
    pub place: u64,
    /// Stands for each kind of row that it has and the screen before it did not.
    pub sights: Vec<u64>,
    pub has_changed: bool,
    /// What stands before the cursor in its row.
    pub lead: Option<String>,
}

/// One visit for each screen of a step, up to the first that is no picture.
pub struct Tour(pub Vec<Visit>);

struct Reader<'a> {
    /// The words that the case supplied.
    given: HashSet<&'a [u8]>,
}

fn words(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(|byte| !byte.is_ascii_alphanumeric() && *byte != b'_').filter(|word| word.len() > 1)
}

impl Tour {
    pub fn of(case: &Case, result: &StepOutcome) -> Self {
        let names = case.files.iter().map(|file| &file.path).chain(case.steps.iter().flat_map(|step| &step.args));
        let texts = case.data().chain(names).map(|text| &text[..text.len().min(SCANNED_BYTES)]);
        let reader = Reader { given: texts.flat_map(words).collect() };
        let pictures = Vec::from_iter(result.each_screen().map_while(|screen| Picture::of(screen)));
        let visit = |(at, picture)| reader.visit(picture, usize::checked_sub(at, 1).map(|before| &pictures[before]));
        Tour(pictures.iter().enumerate().map(visit).collect())
    }
}

impl Reader<'_> {
    fn own_words(&self, text: &str, most: usize) -> u64 {
        let is_own = |word: &&[u8]| word.iter().all(u8::is_ascii_alphabetic) && !self.given.contains(word);
        quick_hash(Vec::from_iter(words(text.as_bytes()).filter(is_own).take(most)))
    }

    fn visit(&self, picture: &Picture, before: Option<&Picture>) -> Visit {
        let (rows, cursor) = (&picture.rows, picture.cursor());
        let lead = cursor.map(|(row, column)| format!("{:column$.column$}", Picture::plain(rows[row])));
        let prompt = cursor.zip(lead.as_ref()).map(|((row, _), lead)| match picture.zone(row) {
            Zone::Body => None,
            // What follows the first mark was typed.
            _ => {
                let end = pattern!(r"^ ?[[:punct:]]|[:?>]").find(lead).map(|mark| mark.end());
                let mark = end.and_then(|end| lead[..end].chars().next_back());
                Some((
                    rows.len() - row,
                    mark,
                    lead.starts_with(' '),
                    self.own_words(&lead[..end.unwrap_or(lead.len())], NAMING_WORDS),
                ))
            }
        });
        let bar = |at: usize| {
            let is_bar = at + 1 == rows.len() || pattern!("^ *‹[^›]*(inverse|on-)").is_match(rows[at]);
            (is_bar && cursor.is_none_or(|(row, _)| row != at))
                .then(|| self.own_words(&Picture::plain(rows[at]), NAMING_WORDS))
        };
        let bars = Vec::from_iter([0, rows.len().saturating_sub(1)].into_iter().filter(|at| *at < rows.len()).map(bar));
        let corners = rows.iter().filter(|row| !row.is_ascii()).map(|row| row.matches(['┌', '╭', '╔', '┏']).count());
        let is_fresh = |row: &&&str| before.is_none_or(|before| !before.rows.contains(row));
        let sight = |row: &&str| {
            let styles =
                Vec::from_iter(pattern!("‹[^›]+›").find_iter(row).map(|style| style.as_str()).take(SIGHT_WORDS));
            quick_hash((styles, self.own_words(&Picture::plain(row), SIGHT_WORDS)))
        };
        Visit {
            place: quick_hash((prompt, bars, corners.sum::<usize>().min(MAX_CORNERS))),
            sights: rows.iter().filter(is_fresh).map(sight).collect(),
            has_changed: before.is_none_or(|before| (&before.rows, before.state) != (rows, picture.state)),
            lead,
        }
    }
}

#[cfg(test)]
mod tests {
    use model::{Bytes, Screens, Step};

    use super::*;

    #[test]
    fn scrolling_and_typing_stay_in_one_place_and_a_prompt_is_another() {
        let screens =
            [("pear\nfig\n\n\n:", 2), ("fig\nplum\n\n\n:", 2), ("fig\nplum\n\n\n/", 2), ("fig\nplum\n\n\n/xy z", 6)];
        let shown = screens.map(|(rows, column)| Bytes::from(format!("{rows}\n‹terminal: cursor at 5,{column}›\n")));
        let result = StepOutcome { screens: Screens(shown.into()), ..StepOutcome::default() };
        let Tour(visits) = Tour::of(&Case::single(Step { stdin: "pear fig plum".into(), ..Step::default() }), &result);
        assert_eq!(Vec::from_iter(visits.windows(2).map(|pair| pair[0].place == pair[1].place)), [true, false, true]);
        assert_eq!(visits[3].lead.as_deref(), Some("/xy z"));
    }
}

//! Makes a case as small and as plain as it can be while a test still holds.

use std::collections::{BTreeSet, HashSet};

use bstr::ByteSlice;

use crate::learn::{Item, Line};
use crate::model::words::{is_word, tokens};
use crate::model::{Bytes, Case, Interface, Reply, Step, Terminal, Verb, quick_hash};

/// Longer text is cut only in large pieces.
const FINE_BYTES: usize = 160;

/// Says whether a candidate still shows the difference, or with nothing that shrinking must end.
pub type Test<'a> = &'a mut dyn FnMut(&Case) -> Option<bool>;

struct Shrinker<'a> {
    best: Case,
    interface: &'a Interface,
    test: Test<'a>,
    tried: HashSet<u64>,
}

/// A text in a case, by step and position.
#[derive(Clone, Copy)]
enum Place {
    Input(usize),
    File(usize),
    Value(usize, usize, usize),
}

pub fn shrink(case: Case, interface: &Interface, test: Test) -> Case {
    let mut shrinker = Shrinker { tried: [quick_hash(&case)].into(), best: case, interface, test };
    for _ in 0..4 {
        let before = shrinker.best.clone();
        if shrinker.round().is_none() || shrinker.best == before {
            break;
        }
    }
    shrinker.best
}

impl Shrinker<'_> {
    /// Cheap passes that remove much come first, since time may run out.
    fn round(&mut self) -> Option<()> {
        // A web app is opened in any case.
        let opens = |step: &Step| step.action.as_ref().is_some_and(|action| action.verb == Verb::Open);
        let kept = usize::from(self.best.steps.len() > 1 && opens(&self.best.steps[0]));
        self.attempt(|case| drop(case.steps.drain(kept..case.steps.len() - 1)))?;
        self.drop_each(|case| case.steps.len() - 1 - kept, |case, at| drop(case.steps.remove(kept + at)))?;
        for step in 0..self.best.steps.len() {
            self.trim_step(step)?;
        }
        self.attempt(|case| case.files.clear())?;
        self.drop_each(|case| case.files.len(), |case, at| drop(case.files.remove(at)))?;
        self.inline_file()?;
        self.drop_each(|case| case.files.len(), |case, at| case.files[at].mode = None)?;
        self.end_lines()?;
        for place in self.places() {
            self.cut(place, |text| text.lines_with_terminator().collect())?;
        }
        self.tame_bytes()?;
        for place in self.places().into_iter().rev() {
            self.cut_finely(place)?;
        }
        self.make_plain()
    }

    fn attempt(&mut self, change: impl FnOnce(&mut Case)) -> Option<bool> {
        let mut candidate = self.best.clone();
        change(&mut candidate);
        let is_worth_a_run = self.tried.insert(quick_hash(&candidate))
            && candidate.validate().is_ok()
            && (!super::propose::reaches_host(&candidate) || super::propose::reaches_host(&self.best));
        let holds = is_worth_a_run && (self.test)(&candidate)?;
        if holds {
            self.best = candidate;
        }
        Some(holds)
    }

    fn drop_each(&mut self, count: impl Fn(&Case) -> usize, remove: impl Fn(&mut Case, usize)) -> Option<()> {
        (0..count(&self.best)).rev().try_for_each(|at| self.attempt(|case| remove(case, at)).map(drop))
    }

    fn line(&self, step: usize) -> Line {
        // A server's arguments are the user's.
        let step = &self.best.steps[step];
        if step.is_command() { Line::parse(&step.args, self.interface) } else { Line::default() }
    }

    fn attempt_line(&mut self, step: usize, change: impl FnOnce(&mut Vec<Item>)) -> Option<bool> {
        let mut line = self.line(step);
        let before = line.clone();
        change(&mut line.items);
        if line == before { Some(false) } else { self.attempt(|case| case.steps[step].args = line.render()) }
    }

    fn trim_step(&mut self, step: usize) -> Option<()> {
        self.attempt(|case| case.steps[step].terminal = None)?;
        let events = |case: &Case| case.steps[step].terminal.as_ref().map_or(0, |terminal| terminal.events.len());
        self.drop_each(events, |case, at| {
            case.steps[step].terminal.iter_mut().for_each(|terminal| drop(terminal.events.remove(at)))
        })?;
        self.attempt(|case| {
            case.steps[step]
                .terminal
                .iter_mut()
                .for_each(|terminal| *terminal = Terminal { events: terminal.events.clone(), ..Terminal::default() })
        })?;
        self.attempt_line(step, |items| items.retain(|item| !matches!(item, Item::Flag(_))))?;
        for width in 1..=3 {
            for at in (0..self.line(step).items.len()).rev() {
                let is_operand = |item: &Item| matches!(item, Item::Operand(_));
                self.attempt_line(step, |items| {
                    if items.get(at..at + width).is_some_and(|run| {
                        width == 1 || run.iter().all(is_operand) || (width == 2 && !run.iter().any(is_operand))
                    }) {
                        items.drain(at..at + width);
                    }
                })?;
            }
        }
        for name in self.best.steps[step].env.clone().into_keys() {
            self.attempt(|case| drop(case.steps[step].env.remove(&name)))?;
        }
        for name in self.best.steps[step].request.clone().into_iter().flat_map(|request| request.headers.into_keys()) {
            self.attempt(|case| {
                case.steps[step].request.iter_mut().for_each(|request| drop(request.headers.remove(&name)))
            })?;
        }
        self.attempt(|case| {
            case.steps[step]
                .request
                .iter_mut()
                .for_each(|request| request.path.truncate(request.path.find('?').unwrap_or(usize::MAX)))
        })?;
        if !self.best.steps[step].replies.is_empty() {
            self.attempt(|case| case.steps[step].replies = vec![Reply::ok("a\n")])?;
        }
        self.attempt(|case| case.steps[step].stdin.clear()).map(drop)
    }

    /// Input on stdin is simpler than a file, and one file simpler than two.
    fn inline_file(&mut self) -> Option<()> {
        let step = self.best.steps.len() - 1;
        for file in self.best.files.clone().into_iter().filter(|file| file.kind.is_file()).take(4) {
            let mut line = self.line(step);
            let count = line.items.len();
            line.items.retain(|item| !matches!(item, Item::Operand(name) if *name == file.path || name == "-"));
            if line.items.len() < count {
                self.attempt(|case| {
                    case.files.retain(|other| other.path != file.path);
                    (case.steps[step].args, case.steps[step].stdin) = (line.render(), file.content);
                })?;
            }
        }
        Some(())
    }

    fn places(&self) -> Vec<Place> {
        let mut places: Vec<_> =
            (0..self.best.steps.len()).map(Place::Input).chain((0..self.best.files.len()).map(Place::File)).collect();
        for step in 0..self.best.steps.len() {
            for (at, item) in self.line(step).items.iter().enumerate() {
                let values = match item {
                    Item::Flag(flag) if flag.listed_feature(self.interface).is_none() => flag.values.as_slice(),
                    Item::Operand(value) => std::slice::from_ref(value),
                    _ => &[],
                };
                let is_path = |value: &Bytes| {
                    self.best
                        .files
                        .iter()
                        .any(|file| file.path == *value || file.parents().any(|parent| parent == value.as_slice()))
                };
                places.extend(
                    (0..values.len())
                        .filter(|position| !is_path(&values[*position]))
                        .map(|position| Place::Value(step, at, position)),
                );
            }
        }
        places
    }

    fn text(&self, place: Place) -> Vec<u8> {
        let text = match place {
            Place::Input(step) => Some(
                self.best.steps[step]
                    .request
                    .as_ref()
                    .map_or(&self.best.steps[step].stdin, |request| &request.body)
                    .clone(),
            ),
            Place::File(at) => Some(self.best.files[at].content.clone()),
            Place::Value(step, at, position) => value_mut(&mut self.line(step).items, at, position).cloned(),
        };
        text.unwrap_or_default().0
    }

    fn put(&mut self, place: Place, mut text: Vec<u8>) -> Option<bool> {
        let is_data = !matches!(place, Place::Value(..));
        if is_data && !text.is_empty() && !text.ends_with(b"\n") && self.text(place).ends_with(b"\n") {
            text.push(b'\n');
        }

        match place {
            Place::Input(step) => self.attempt(|case| {
                let step = &mut case.steps[step];
                step.request.as_mut().map_or(&mut step.stdin, |request| &mut request.body).0 = text;
            }),
            Place::File(at) => self.attempt(|case| case.files[at].content.0 = text),
            // An empty value is a case of its own, and seldom the same bug.
            Place::Value(..) if text.is_empty() => Some(false),
            Place::Value(..) if names_server(&self.text(place)) && !names_server(&text) => Some(false),
            Place::Value(step, at, position) => self.attempt_line(step, |items| {
                value_mut(items, at, position).into_iter().for_each(|value| value.0.clone_from(&text))
            }),
        }
    }

    /// Removes runs of pieces, halving their length.
    fn cut(&mut self, place: Place, split: fn(&[u8]) -> Vec<&[u8]>) -> Option<()> {
        let mut width = split(&self.text(place)).len();
        while width > 0 {
            let mut at = 0;
            loop {
                let text = self.text(place);
                let pieces = split(&text);
                if at >= pieces.len() || pieces.len() / width > 24 {
                    break;
                }
                if !self.put(place, [&pieces[..at], pieces.get(at + width..).unwrap_or_default()].concat().concat())? {
                    at += width;
                }
            }
            width = if width == 1 { 0 } else { width.div_ceil(2) };
        }
        Some(())
    }

    fn cut_finely(&mut self, place: Place) -> Option<()> {
        let plainest: &[&str] =
            if matches!(place, Place::Value(..)) { &["1", "a", ".", "2"] } else { &["a\n", "1\n", "b\na\n"] };
        for plain in plainest {
            let text = self.text(place);
            if text.is_empty()
                || text == plain.as_bytes()
                || (text.len() >= plain.len() && self.put(place, plain.as_bytes().to_vec())?)
            {
                return Some(());
            }
        }
        if self.text(place).len() <= FINE_BYTES * 4 {
            self.hoist(place)?;
            self.cut(place, |text| tokens(text).collect())?;
        }
        if self.text(place).len() <= FINE_BYTES {
            self.cut_windows(place)?;
        }
        if std::str::from_utf8(&self.text(place)).is_ok() {
            self.cut(place, |text| text.char_indices().map(|(start, end, _)| &text[start..end]).collect())
        } else {
            self.cut(place, |text| text.chunks(1).collect())
        }
    }

    /// Tries what stands in brackets in place of the whole, and a plain value in place of the brackets.
    fn hoist(&mut self, place: Place) -> Option<()> {
        'again: loop {
            let text = self.text(place);
            for (start, end) in bracketed(&text).into_iter().take(12) {
                let candidates = [
                    text[start..=end].to_vec(),
                    text[start + 1..end].to_vec(),
                    [&text[..start], b"1", &text[end + 1..]].concat(),
                ];
                for candidate in candidates.into_iter().filter(|candidate| candidate.len() + 1 < text.len()) {
                    if self.put(place, candidate)? {
                        continue 'again;
                    }
                }
            }
            return Some(());
        }
    }

    /// An item of a list goes only with its separator, at any offset.
    fn cut_windows(&mut self, place: Place) -> Option<()> {
        let mut at = 0;
        loop {
            let text = self.text(place);
            let pieces: Vec<&[u8]> = tokens(&text).collect();
            if at >= pieces.len() {
                return Some(());
            }
            let separates = |piece: &&[u8]| b",;| \t\n".contains(&piece[0]);
            let closes = |piece: &&[u8]| separates(piece) && piece[0] != b' ' || b")]}".contains(&piece[0]);
            let length = pieces[at + 1..].iter().position(closes).map_or(pieces.len() - at, |length| length + 1);
            let end =
                at + length + usize::from(!separates(&pieces[at]) && pieces.get(at + length).is_some_and(separates));
            let starts_item = separates(&pieces[at]) || at == 0 || b"([{".contains(&pieces[at - 1][0]);
            if !(starts_item && self.put(place, [&pieces[..at], &pieces[end..]].concat().concat())?) {
                at += 1;
            }
        }
    }

    /// What is still odd after this is needed, and so belongs to the cause.
    fn make_plain(&mut self) -> Option<()> {
        for step in 0..self.best.steps.len() {
            let interface = self.interface;
            self.attempt_line(step, |items| {
                let first = items.iter().position(|item| matches!(item, Item::Operand(_))).unwrap_or(items.len());
                items[first..].sort_by_key(|item| !matches!(item, Item::Flag(_)));
            })?;
            self.attempt_line(step, |items| {
                for item in items.iter_mut() {
                    if let Item::Flag(flag) = item {
                        flag.bundled = false;
                        if flag.is_abbreviated(interface) {
                            flag.spelled = flag.option(interface).name().to_owned();
                        }
                    }
                }
            })?;
        }
        self.end_lines()?;
        let texts: Vec<Vec<u8>> =
            self.places().into_iter().map(|place| self.text(place)).filter(|text| text.len() <= FINE_BYTES).collect();
        for text in texts.iter().filter(|text| text.len() > 1 && !text.ends_with(b"\n")) {
            if texts.iter().filter(|other| other.contains_str(text)).count() > 1 {
                self.replace_everywhere(text, b"a")?;
            }
        }
        let is_odd = |token: &&[u8]| {
            !token.is_ascii() || (!is_word(token) && !b" \n\"{}[]():,".contains(&token[0])) || token == b"0"
        };
        // Punctuation that only an argument has is the syntax of a little language.
        let data: Vec<u8> = self.best.data().flat_map(|data| data.iter().take(FINE_BYTES)).copied().collect();
        let is_syntax = |token: &&[u8]| token[0].is_ascii_punctuation() && !data.contains(&token[0]);
        let odd: BTreeSet<&[u8]> =
            texts.iter().flat_map(|text| tokens(text)).filter(|token| is_odd(token) && !is_syntax(token)).collect();
        for token in odd.into_iter().take(10) {
            for plain in if token == b"0" {
                &["1"][..]
            } else if token == b"\t" {
                &["a", " "]
            } else {
                &["a", ","]
            } {
                if self.replace_everywhere(token, plain.as_bytes())? {
                    break;
                }
            }
        }
        for place in self.places() {
            // Empty and equal lines, where any lines would do.
            let text = self.text(place);
            let numbered = text.lines().zip(b'a'..=b'z').flat_map(|(_, letter)| [letter, b'\n']);
            if !matches!(place, Place::Value(..)) && text.len() <= 26 && !self.put(place, numbered.collect())? {
                self.put(
                    place,
                    text.lines_with_terminator()
                        .flat_map(|line| if line == b"\n" { b"z\n" } else { line })
                        .copied()
                        .collect(),
                )?;
            }
        }
        Some(())
    }

    /// Long data may be needed for its length alone, and would keep whatever bytes it has.
    fn tame_bytes(&mut self) -> Option<()> {
        let sorts: [fn(&u8) -> bool; 5] = [
            |byte| !byte.is_ascii_alphanumeric() && *byte != b'\n',
            |byte| !byte.is_ascii(),
            |byte| byte.is_ascii_control() && !b"\t\n".contains(byte),
            |byte| *byte == b'\t',
            |byte| *byte == b' ',
        ];
        for place in self.places().into_iter().filter(|place| !matches!(place, Place::Value(..))) {
            for is_odd in sorts {
                let text = self.text(place);
                if text.len() > 40 {
                    self.put(place, text.iter().map(|byte| if is_odd(byte) { b'a' } else { *byte }).collect())?;
                }
            }
        }
        Some(())
    }

    /// An empty file and a last line without an end are odd, and stay only where they are needed.
    fn end_lines(&mut self) -> Option<()> {
        for place in self.places() {
            let text = self.text(place);
            let is_file = matches!(place, Place::File(at) if self.best.files[at].kind.is_file());
            if !matches!(place, Place::Value(..)) && !text.ends_with(b"\n") && (!text.is_empty() || is_file) {
                self.put(place, [if text.is_empty() { b"a" } else { text.as_slice() }, b"\n"].concat())?;
            }
        }
        Some(())
    }

    /// A delimiter must change in the arguments and in the data at once.
    fn replace_everywhere(&mut self, from: &[u8], to: &[u8]) -> Option<bool> {
        let mut changed = self.best.clone();
        let mut lines: Vec<Line> = (0..changed.steps.len()).map(|step| self.line(step)).collect();
        for place in self.places() {
            let text = self.text(place).replace(from, to);
            match place {
                Place::Input(step) if changed.steps[step].is_command() => changed.steps[step].stdin.0 = text,
                Place::Input(_) => {}
                Place::File(at) => changed.files[at].content.0 = text,
                Place::Value(step, at, position) => {
                    value_mut(&mut lines[step].items, at, position)
                        .into_iter()
                        .for_each(|value| value.0.clone_from(&text));
                    changed.steps[step].args = lines[step].render();
                }
            }
        }
        self.attempt(|case| *case = changed)
    }
}

fn names_server(text: &[u8]) -> bool {
    text.contains_str(format!("{}/", Reply::ADDRESS))
}

fn value_mut(items: &mut [Item], at: usize, position: usize) -> Option<&mut Bytes> {
    match items.get_mut(at)? {
        Item::Flag(flag) => flag.values.get_mut(position),
        Item::Operand(value) => Some(value),
        _ => None,
    }
}

/// The positions of each pair of brackets, the outer ones first.
fn bracketed(text: &[u8]) -> Vec<(usize, usize)> {
    let (mut open, mut pairs) = (Vec::new(), Vec::new());
    for (at, byte) in text.iter().enumerate() {
        match byte {
            b'(' | b'[' | b'{' => open.push(at),
            b')' | b']' | b'}' => pairs.extend(open.pop().map(|start| (start, at))),
            _ => {}
        }
    }
    pairs.sort_unstable();
    pairs
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::model::FileEntry;

    proptest! {
        #![proptest_config(crate::model::seeded())]

        #[test]
        fn shrinking_keeps_the_difference_and_nothing_else(
            before in "[a-c \n(),]{0,40}",
            after in "[a-c \n(),]{0,40}",
            args in prop::collection::vec("[a-c]{1,3}", 0..4),
        ) {
            let differs = |case: &Case| case.steps[0].args.contains(&"Z".into()) && case.steps[0].stdin.contains(&b'Q');
            let step = Step { stdin: format!("{before}Q{after}").into(), ..Step::with_args(args.into_iter().chain(["Z".to_owned()])) };
            let case = Case { files: vec![FileEntry::file("f", "x")], steps: vec![step] };
            let shrunk = shrink(case, &Interface::blank(), &mut |case| Some(differs(case)));
            prop_assert!(differs(&shrunk));
            prop_assert!(shrunk.files.is_empty() && shrunk.steps[0].args.len() == 1 && shrunk.steps[0].stdin.len() <= 2, "{shrunk:?}");
        }
    }
}

//! The moves that change the input.

use bstr::ByteSlice;
use fastrand::Rng;
use generate::{formats, paths, records};
use learn::{Item, with_escaped};
use model::words::{is_word, tokens};
use model::{Bytes, Case, FileEntry, FileKind};

use super::Editor;
use crate::kinds::command::values::DATA_SLOT;

const JOINED: std::ops::Range<usize> = 2..12;
const MAX_JOINED_BYTES: usize = 4000;
const MAX_LITERAL_BYTES: usize = 20;

/// The ways to spread one input over files. Several files show what happens where one ends and the next begins.
#[derive(Clone, Copy)]
pub enum Division {
    Whole,
    Twice,
    TwiceFirstUnended,
    BetweenLines,
    Anywhere,
    AfterAnEmptyFile,
}

impl Division {
    pub const ALL: [Division; 6] = [
        Division::Whole,
        Division::Twice,
        Division::TwiceFirstUnended,
        Division::BetweenLines,
        Division::Anywhere,
        Division::AfterAnEmptyFile,
    ];

    /// Adds the files to the case, and gives their names.
    fn files(self, case: &mut Case, data: &[u8], rng: &mut Rng) -> Vec<Bytes> {
        let cut = |at: usize| vec![&data[..at], &data[at..]];
        let parts = match self {
            Division::Whole => vec![data],
            Division::Twice => vec![data, data],
            Division::TwiceFirstUnended => vec![data.strip_suffix(b"\n").unwrap_or(data), data],
            Division::BetweenLines => cut(data.find_byte(b'\n').map_or(0, |end| end + 1)),
            Division::Anywhere => cut(rng.usize(..=data.len())),
            Division::AfterAnEmptyFile => cut(0),
        };
        parts.into_iter().map(|part| paths::plain_file(case, ".txt", part)).collect()
    }
}

/// Gives the last step files in place of its stdin.
pub fn move_to_files(case: &mut Case, division: Division, rng: &mut Rng) {
    let stdin = std::mem::take(&mut case.last_step_mut().stdin);
    let names = division.files(case, &stdin, rng);
    case.last_step_mut().args.extend(names);
}

/// The stdin of the last step, and each file with content outside hidden folders.
pub(super) fn inputs(case: &mut Case) -> Vec<&mut Bytes> {
    let Case { files, steps } = case;
    let stdin = steps.last_mut().map(|step| &mut step.stdin).filter(|stdin| !stdin.is_empty() || files.is_empty());
    stdin
        .into_iter()
        .chain(
            files
                .iter_mut()
                .filter(|file| file.kind.is_file() && !file.path.starts_with(b"."))
                .map(|file| &mut file.content),
        )
        .collect()
}

/// The position of the first file that the last step names, if it has one with content. A step with no
/// stdin may find its file by itself.
fn input_file(case: &Case) -> Option<usize> {
    let step = case.last_step();
    let is_read = |file: &FileEntry| !file.content.is_empty() && step.args.iter().any(|arg| arg.ends_with(&file.path));
    let is_operand = |file: &FileEntry| step.stdin.is_empty() || step.args.last() == Some(&file.path);
    let named = case.files.iter().position(|file| file.kind == FileKind::File && is_read(file) && is_operand(file));
    let is_own = |file: &FileEntry| file.kind.is_file() && !file.content.is_empty() && !file.path.starts_with(b".");
    named.or_else(|| case.files.iter().position(is_own).filter(|_| step.stdin.is_empty()))
}

pub fn input(case: &Case) -> &Bytes {
    input_file(case).map_or(&case.last_step().stdin, |at| &case.files[at].content)
}

pub fn input_mut(case: &mut Case) -> &mut Bytes {
    match input_file(case) {
        Some(at) => &mut case.files[at].content,
        None => &mut case.last_step_mut().stdin,
    }
}

impl Editor<'_> {
    fn any_input(&mut self) -> Option<&mut Bytes> {
        self.rng.choice(inputs(&mut self.draft.case))
    }

    pub(super) fn new_data(&mut self) -> Option<()> {
        (self.data, _) = self.generator.values.data(self.draft.line.command, &mut self.draft, self.rng);
        self.any_input()?.0 = self.data.clone();
        Some(())
    }

    pub(super) fn roughen(&mut self) -> Option<()> {
        let data = self.rng.choice(inputs(&mut self.draft.case))?;
        formats::of(data).mutate(data, &self.generator.values.grammar, self.rng);
        Some(())
    }

    pub(super) fn tweak_data(&mut self) -> Option<()> {
        let data = self.rng.choice(inputs(&mut self.draft.case))?;
        *data = self.generator.values.tweak_data(data, self.rng);
        self.draft.values.push((DATA_SLOT, data.clone()));
        Some(())
    }

    pub(super) fn enrich(&mut self) -> Option<()> {
        let values = self.draft.line.items().iter().flat_map(Item::values);
        let texts = Vec::from_iter(values.filter(|value| self.draft.case.file(value).is_none()));
        let words = texts.iter().flat_map(|text| tokens(text)).filter(|token| is_word(token));
        // A pattern may be taken as it stands.
        let whole = texts.iter().map(|text| text.as_slice()).filter(|text| text.len() < MAX_LITERAL_BYTES);
        let words = Vec::from_iter(words.chain(whole.filter(|text| !text.contains(&b'\n'))));
        let data = self.rng.choice(inputs(&mut self.draft.case)).filter(|data| formats::is_text(data))?;
        data.0 = records::enrich(data, &words, self.rng);
        self.data.clone_from(data);
        Some(())
    }

    pub(super) fn join(&mut self) -> Option<()> {
        let (values, command) = (&self.generator.values, self.draft.line.command);
        let mut data = input(&self.draft.case).to_vec();
        let own = self.draft.derived.iter().find(|tree| tree.slot == DATA_SLOT).map(|tree| tree.rule().to_owned());
        for _ in 0..self.rng.usize(JOINED) {
            // Each piece is judged only with the others, and so teaches nothing.
            let scratch = &mut generate::Draft::default();
            let piece = match &own {
                Some(rule) => values.data_in(rule, scratch, self.rng)?,
                None => values.data(command, scratch, self.rng).0,
            };
            if data.len() + piece.len() < MAX_JOINED_BYTES && formats::is_text(&piece) == formats::is_text(&data) {
                data.extend(piece);
            }
        }
        input_mut(&mut self.draft.case).0 = data;
        Some(())
    }

    pub(super) fn borrow_data(&mut self, is_whole: bool) -> Option<()> {
        let theirs = self.donor.case.steps.last().map(|_| input(&self.donor.case)).filter(|data| !data.is_empty())?;
        let own = input_mut(&mut self.draft.case);
        if is_whole {
            own.clone_from(theirs);
        } else if formats::is_text(own) && formats::is_text(theirs) && own.len() + theirs.len() < MAX_JOINED_BYTES {
            let (mut lines, borrowed) = (records::statements(own), records::statements(theirs));
            let (start, at) = (self.rng.usize(..borrowed.len()), self.rng.usize(..=lines.len()));
            lines.splice(at..at, borrowed[start..=self.rng.usize(start..borrowed.len())].iter().copied());
            own.0 = lines.concat();
        }
        Some(())
    }

    pub(super) fn show_escapes(&mut self) -> Option<()> {
        let args = bstr::join(" ", &self.draft.case.last_step().args);
        let data = self.any_input()?;
        data.0 = with_escaped(data, &args)?;
        Some(())
    }

    pub(super) fn move_to_files(&mut self) -> Option<()> {
        let stdin = std::mem::take(&mut self.draft.case.last_step_mut().stdin);
        let data = if stdin.is_empty() { &self.data } else { &stdin.0 };
        let names = self.rng.choice(Division::ALL)?.files(&mut self.draft.case, data, self.rng);
        self.draft.edit(|line| names.into_iter().for_each(|name| line.push(Item::Operand(name))));
        Some(())
    }
}

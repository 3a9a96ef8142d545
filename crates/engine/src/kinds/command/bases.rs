//! The simplest case of each sort, from which a sweep starts.

use std::rc::Rc;

use bstr::ByteSlice;
use foldhash::HashMap;
use generate::{Draft, Observation, formats};
use learn::{Line, OptionId, is_refusal};
use model::words::{Echoes, is_word, tokens};
use model::{Bytes, Case, FileKind, Interface, Kind};

const MAX_BYTES: usize = 2500;
const MAX_FLAGS: usize = 3;
/// The sorts of input and of refusal that one command is swept on.
const MAX_INPUTS: usize = 6;
const MAX_REFUSALS: usize = 4;
/// Input of about this size shows the most, and is still quick to shrink.
const TELLING_BYTES: usize = 50;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Subject {
    /// A command with this many operands.
    Operands(usize, usize),
    /// A command on input of one sort.
    Input(usize, String),
    /// A command without options that refuses its input with these words. An option may make it go on.
    Refusal(usize, String),
    /// An option on input where it has an effect.
    Effect(OptionId),
}

#[derive(Clone)]
pub struct Base {
    pub draft: Rc<Draft>,
    /// The files that it makes or changes in the work folder.
    pub written: Vec<Bytes>,
    /// Lower is better.
    rank: usize,
    /// The rebuild refuses it, and would refuse its neighbours too.
    pub is_refused: bool,
}

#[derive(Clone, Default)]
pub struct Bases {
    best: HashMap<Subject, Base>,
    /// For each command, its inputs and its refusals so far.
    counts: HashMap<(usize, bool), usize>,
    /// The subjects as they came, each with the number of runs by then.
    pub found: Vec<(Subject, u64)>,
    pub runs: u64,
}

impl Bases {
    pub fn get(&self, subject: &Subject) -> Option<&Base> {
        self.best.get(subject)
    }

    /// Takes the case for each subject that it serves better than the last.
    pub fn offer(&mut self, observed: &Observation, interface: &Interface) {
        let Draft { case, line, .. } = observed.draft;
        self.runs += 1;
        let is_simple = case.size() <= MAX_BYTES && line.flags().count() <= MAX_FLAGS;
        if !is_simple
            || observed.is_costly()
            || !case.is_on_pipes()
            || !case.last_step().env.is_empty()
            || line.informative(interface).is_some()
        {
            return;
        }
        let rank = rank(case, line, observed);
        for subject in subjects(observed, interface) {
            let limit = match &subject {
                Subject::Input(command, _) => Some(((*command, true), MAX_INPUTS)),
                Subject::Refusal(command, _) => Some(((*command, false), MAX_REFUSALS)),
                _ => None,
            };
            match (self.best.get(&subject), limit) {
                (Some(known), _) if known.rank <= rank => continue,
                (Some(_), _) => {}
                (None, Some((key, most))) if self.counts.get(&key).is_some_and(|count| *count >= most) => continue,
                (None, _) => {
                    limit.into_iter().for_each(|(key, _)| *self.counts.entry(key).or_default() += 1);
                    self.found.push((subject.clone(), self.runs));
                }
            }
            let files = observed.outcome.last().files.iter();
            let written = files.filter(|file| file.kind == FileKind::File && !b"~/".contains(&file.path[0]));
            let is_refused = matches!(observed.difference, Some(Kind::MissingOption | Kind::Rejects | Kind::Hang));
            let written = written.map(|file| file.path.clone()).collect();
            self.best.insert(subject, Base { draft: Rc::new(observed.draft.as_base()), written, rank, is_refused });
        }
    }
}

fn subjects(observed: &Observation, interface: &Interface) -> Vec<Subject> {
    let Draft { case, line, .. } = observed.draft;
    let (result, flags) = (observed.outcome.last(), line.flags().count());
    let data = case.data().find(|data| !data.is_empty());
    if !observed.accepted || is_refusal(result) {
        let names_files = line.operands().all(|operand| case.file(operand).is_some());
        let is_about_input = flags == 0 && data.is_some() && names_files && observed.outcome.breakdown().is_none();
        let refusal = || Subject::Refusal(line.command, Echoes::of(case).template(&result.stderr));
        return is_about_input.then(refusal).into_iter().collect();
    }
    let effective = line.flags().filter(|flag| observed.effects.contains(&flag.feature(interface)));
    let mut subjects = Vec::from_iter(effective.map(|flag| Subject::Effect(flag.id)));
    if flags <= 1 && !(result.stdout.is_empty() && result.files.is_empty()) {
        let operands = line.operands().count();
        subjects.extend((1..=3).contains(&operands).then_some(Subject::Operands(line.command, operands)));
        let overwrites = result.files.iter().any(|file| file.kind == FileKind::File && case.file(&file.path).is_some());
        let sort = data.map(|data| if overwrites { "over a file".into() } else { sort_of(data) });
        subjects.extend(sort.map(|sort| Subject::Input(line.command, sort)));
    }
    subjects
}

/// The format, or for plain text whether it has numbers and columns.
pub fn sort_of(data: &[u8]) -> String {
    let first = data.lines().next().unwrap_or_default();
    let is_number = |token: &[u8]| token.iter().all(u8::is_ascii_digit);
    let words: Vec<&[u8]> = tokens(first).filter(|token| is_word(token)).collect();
    match formats::of(data).name() {
        "lines" if words.iter().all(|word| is_number(word)) && words.len() < 2 => "numbers".into(),
        "lines" if words.len() < 2 => "words".into(),
        "lines" if first.starts_with(b"\"") => "quoted".into(),
        "lines" => "columns".into(),
        name => name.into(),
    }
}

pub fn is_odd(text: &[u8]) -> bool {
    !text.iter().all(|byte| byte.is_ascii_graphic() || b" \t\n".contains(byte))
}

fn rank(case: &Case, line: &Line, observed: &Observation) -> usize {
    let result = observed.outcome.last();
    let data = case.data().find(|data| !data.is_empty()).map_or(&[][..], |data| data);
    let flaws = [
        (observed.difference.is_some_and(|kind| kind != Kind::Wording), 1000),
        (result.stdout.is_empty() && result.files.is_empty(), 200),
        (!result.stderr.is_empty(), 100),
        (data.lines().nth(2).is_none(), 40),
        (is_odd(data), 60),
        (case.last_step().args.iter().any(|arg| is_odd(arg) || arg.is_empty()), 100),
    ];
    let args: usize = case.last_step().args.iter().map(|arg| 5 + arg.len()).sum();
    flaws.iter().filter(|(is_so, _)| *is_so).map(|(_, cost)| cost).sum::<usize>()
        + 80 * (line.flags().count() + case.steps.len())
        + 10 * case.files.len()
        + 2 * args
        + data.len().abs_diff(TELLING_BYTES) / 4
}

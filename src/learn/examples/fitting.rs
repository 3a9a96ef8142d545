//! Makes a case of one call in the docs. What the docs leave open is tried on the original until it works.

use std::collections::{BTreeMap, BTreeSet};

use bstr::ByteSlice;

use super::invented::{Inventor, Layout, Sample};
use super::producers::MAX_BYTES;
use super::transcript::{CommandLine, Setting};
use crate::model::text::pattern;
use crate::model::{Bytes, Case, Caveat, Exit, FileEntry, FileKind, Step, StepOutcome};

/// How often a complaint about a file is answered by making or removing it.
const MAX_REPAIRS: usize = 3;
/// Of the steps that changed files, the first and this many of the latest lead up to an example.
const LATEST_STEPS: usize = 4;

/// Gives the last step's outcome, or nothing if the original cannot be run now.
pub type Original<'a> = &'a dyn Fn(&Case) -> Option<StepOutcome>;

/// A stream or the content of a file.
#[derive(Clone)]
pub enum Data {
    Exact(Vec<u8>),
    /// Printed in the docs, where tabs have become spaces.
    Shown(Vec<u8>),
    /// `path` names the file that it came from, if any.
    Missing {
        caveat: Caveat,
        path: String,
    },
}

impl Data {
    pub fn missing(caveat: Caveat) -> Data {
        Data::Missing { caveat, path: String::new() }
    }

    pub fn followed_by(self, next: Data) -> Data {
        match (self, next) {
            (missing @ Data::Missing { .. }, _) | (_, missing @ Data::Missing { .. }) => missing,
            (Data::Exact(start), next) | (Data::Shown(start), next @ Data::Shown(_)) => {
                next.through(|rest| Some([&start, rest].concat()))
            }
            (shown, Data::Exact(rest)) => shown.through(|start| Some([start, &rest].concat())),
        }
    }

    pub fn through(self, filter: impl FnOnce(&[u8]) -> Option<Vec<u8>>) -> Data {
        let filter = |input: &[u8]| filter(input).filter(|output| output.len() <= MAX_BYTES);
        let output = match self {
            Data::Exact(input) => filter(&input).map(Data::Exact),
            Data::Shown(input) => filter(&input).map(Data::Shown),
            missing => Some(missing),
        };
        output.unwrap_or(Data::missing(Caveat::UnknownProducer))
    }
}

#[derive(Clone, Default)]
pub struct Call {
    pub args: Vec<Bytes>,
    pub env: BTreeMap<String, Bytes>,
    pub stdin: Option<Data>,
    pub files: BTreeMap<String, Data>,
    pub folders: BTreeSet<String>,
    /// A later command reads what it prints.
    pub is_read: bool,
}

pub struct Fitted {
    pub case: Case,
    pub caveat: Option<Caveat>,
    pub printed: Option<Vec<u8>>,
    pub is_refused: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Merit {
    Refused,
    Untried,
    Silent,
    /// It printed or wrote something.
    Telling,
}

struct Attempt {
    case: Case,
    outcome: Option<StepOutcome>,
    caveat: Option<Caveat>,
}

impl Attempt {
    fn merit(&self) -> Merit {
        match &self.outcome {
            None => Merit::Untried,
            Some(outcome) if !outcome.exit.is_success() => Merit::Refused,
            Some(outcome) if outcome.stdout.trim().is_empty() && outcome.files.is_empty() => Merit::Silent,
            Some(_) => Merit::Telling,
        }
    }

    /// Whether other input might do better, and can be tried.
    fn invites_another(&self) -> bool {
        self.merit() < Merit::Telling && self.outcome.as_ref().is_some_and(|ran| matches!(ran.exit, Exit::Code(_)))
    }
}

pub struct Fitter<'a> {
    original: Original<'a>,
    samples: &'a [Sample],
    /// What the program took the last time that it refused the first guess.
    favourite: Option<Layout>,
    /// The steps of this document that changed files, what they made, and the passage of the last.
    history: Case,
    made: BTreeSet<Bytes>,
    passage: usize,
}

impl<'a> Fitter<'a> {
    pub fn new(original: Original<'a>, samples: &'a [Sample]) -> Self {
        Fitter { original, samples, favourite: None, history: Case::default(), made: BTreeSet::new(), passage: 0 }
    }

    pub fn fit(&mut self, mut call: Call, line: &CommandLine) -> Option<Fitted> {
        let is_remote = call.args.iter().any(|arg| is_remote(&arg.text()));
        call.name_unshown_files();
        // A filter with all of its input leaves nothing to find out.
        let is_plain = matches!(call.stdin, Some(Data::Exact(_))) && call.files.is_empty() && !call.is_read;
        let original =
            if is_remote || (is_plain && line.setting != Setting::Mention) { &|_: &Case| None } else { self.original };
        let mut best = self.with_any_input(&call, original);
        if let Some(later) = self.after_history(&best, line.passage) {
            best = later;
        }
        for _ in 0..MAX_REPAIRS {
            match best.outcome.as_ref().filter(|_| best.merit() == Merit::Refused) {
                Some(refusal) if call.repair(&refusal.stderr.text()) => best = self.with_any_input(&call, original),
                _ => break,
            }
        }
        // Docs give one name to several files, and show only some of them.
        if best.merit() == Merit::Refused && line.answer.is_empty() && call.forget_shown() {
            let other = self.with_any_input(&call, original);
            best = if other.merit() > Merit::Untried { other } else { best };
        }
        best.case.validate().ok()?;
        self.remember(&best, line.passage);
        let is_refused = best.merit() == Merit::Refused;
        let printed = best.outcome.filter(|_| !is_refused).map(|outcome| outcome.stdout.0);
        let caveat = is_remote.then_some(Caveat::NeedsNetwork).or(best.caveat);
        Some(Fitted { case: best.case, caveat, printed, is_refused })
    }

    /// The first input with which the call does something, else the first with which it fares best.
    fn with_any_input(&mut self, call: &Call, original: Original) -> Attempt {
        let inventor = Inventor::new(&call.args, self.samples);
        let attempt = |call: &Call, layout: Layout, has_tabs: bool| {
            let case = call.case(&inventor, layout, has_tabs);
            let outcome = case.validate().ok().and_then(|()| original(&case));
            Attempt { case, outcome, caveat: call.caveat() }
        };
        let layouts = inventor.layouts(self.favourite);
        let mut best = attempt(call, layouts[0], false);
        if best.merit() == Merit::Refused && call.inputs().any(|data| matches!(data, Data::Shown(_))) {
            best = Some(attempt(call, layouts[0], true)).filter(|tabbed| tabbed.merit() > best.merit()).unwrap_or(best);
        }
        // An example without input may just not show it.
        let lacks_stdin = call.stdin.is_none() && (call.files.is_empty() || call.args.iter().any(|arg| arg == "-"));
        let fed = Call { stdin: Some(Data::missing(Caveat::InventedInput)), ..call.clone() };
        let call = if lacks_stdin { &fed } else { call };
        if lacks_stdin && best.merit() == Merit::Untried {
            return Attempt { caveat: best.caveat, ..attempt(call, layouts[0], false) };
        }
        let mut goes_on = best.invites_another() && call.caveat().is_some();
        for (at, layout) in layouts.into_iter().enumerate().skip(usize::from(!lacks_stdin)) {
            if !goes_on {
                break;
            }
            let next = attempt(call, layout, false);
            goes_on = next.invites_another();
            if next.merit() > best.merit() && next.merit() != Merit::Untried {
                self.favourite = if at > 0 && next.merit() == Merit::Telling { Some(layout) } else { self.favourite };
                best = next;
            }
        }
        best
    }

    /// The same step after those that changed files, if that makes a difference and works.
    fn after_history(&self, alone: &Attempt, passage: usize) -> Option<Attempt> {
        let outcome = alone.outcome.as_ref()?;
        let names_made = alone.case.files.iter().any(|file| self.made.contains(&file.path));
        if self.history.steps.is_empty() || !(passage == self.passage || names_made || alone.merit() < Merit::Telling) {
            return None;
        }
        let case = self.joined(&alone.case);
        case.validate().ok()?;
        let later = Attempt { outcome: Some((self.original)(&case)?), case, caveat: alone.caveat };
        let differs =
            later.outcome.as_ref().is_some_and(|later| (later.exit, &later.stdout) != (outcome.exit, &outcome.stdout));
        (differs && later.merit() >= alone.merit().max(Merit::Silent)).then_some(later)
    }

    fn joined(&self, case: &Case) -> Case {
        let mut joined = self.history.clone();
        let is_new = |file: &&FileEntry| self.history.file(&file.path).is_none() && !self.made.contains(&file.path);
        joined.files.extend(case.files.iter().filter(is_new).cloned());
        joined.steps.push(case.last_step().clone());
        joined
    }

    fn remember(&mut self, attempt: &Attempt, passage: usize) {
        let Some(outcome) = attempt.outcome.as_ref().filter(|ran| ran.exit.is_success() && !ran.files.is_empty())
        else {
            return;
        };
        // A step that needed none of the earlier ones starts afresh in a new passage, unless it set things up.
        if attempt.case.steps.len() == 1 && passage != self.passage && self.history.steps.len() > LATEST_STEPS {
            (self.history, self.made) = Default::default();
        }
        self.history = self.joined(&attempt.case);
        if self.history.steps.len() > 1 + LATEST_STEPS {
            self.history.steps.remove(1);
        }
        self.made.extend(outcome.files.iter().map(|file| file.path.clone()));
        self.passage = passage;
    }
}

fn is_remote(arg: &str) -> bool {
    let host = pattern!(r"^(?:-[\w-]+=)?(?:(?:https?|ftps?|ssh|git|wss?|s3)://([^/\s]+)|\w+@([\w.-]+):|(www\.\S+))");
    host.find(arg).is_some_and(|found| !pattern!(r"localhost|127\.0\.0\.1").is_match(found.as_str()))
}

impl Call {
    fn inputs(&self) -> impl Iterator<Item = &Data> {
        self.stdin.iter().chain(self.files.values())
    }

    /// False if none of its input was taken from what the docs print.
    fn forget_shown(&mut self) -> bool {
        let shown = self.stdin.iter_mut().chain(self.files.values_mut()).filter(|data| matches!(data, Data::Shown(_)));
        shown.map(|data| *data = Data::missing(Caveat::InventedInput)).count() > 0
    }

    fn caveat(&self) -> Option<Caveat> {
        self.inputs()
            .filter_map(|data| if let Data::Missing { caveat, .. } = data { Some(*caveat) } else { None })
            .min()
    }

    /// Each argument that could be a path in the case, with the argument before it.
    fn paths(&self) -> Vec<(String, String)> {
        let texts: Vec<String> = self.args.iter().map(|arg| arg.text().into_owned()).collect();
        let path = |(at, arg): (usize, &String)| {
            let found = pattern!(r"^(?:([\w-]+)=|@)?(?:\./)?(\w[\w-]*(?:[./][\w-]+)*/?)$").captures(arg)?;
            let before = found.get(1).map(|name| name.as_str()).or(at.checked_sub(1).map(|at| texts[at].as_str()));
            Some((found[2].to_owned(), before.unwrap_or_default().to_owned()))
        };
        texts.iter().enumerate().filter_map(path).collect()
    }

    fn add_unshown(&mut self, path: &str) {
        if path.ends_with('/') || pattern!(r"(?i)^[^.]*(dir|folder|directory)\d*$|^src$").is_match(path) {
            self.add_unshown(&format!("{}/a.txt", path.trim_end_matches('/')));
        } else if !self
            .files
            .keys()
            .any(|known| known.starts_with(&format!("{path}/")) || path.starts_with(&format!("{known}/")))
        {
            let unshown = Data::Missing { caveat: Caveat::InventedInput, path: path.to_owned() };
            self.files.entry(path.to_owned()).or_insert(unshown);
        }
    }

    fn name_unshown_files(&mut self) {
        for (path, before) in self.paths() {
            let is_file = pattern!(r"(?i)\.[a-z][a-z0-9]{0,4}$|^\w*files?\d*$|^input\d*$|/$").is_match(&path);
            let is_output = pattern!(r"(?i)^(out|result|dest|new)").is_match(&path)
                || pattern!(r"^(-o|of|--?out[\w-]*)$").is_match(&before);
            if is_file && !is_output && !self.folders.contains(path.trim_end_matches('/')) {
                self.add_unshown(&path);
            }
        }
    }

    /// Makes the file that the original misses, or removes the one that is in its way. False if it is neither.
    fn repair(&mut self, complaint: &str) -> bool {
        let count = self.files.len();
        for line in complaint.lines() {
            let words: Vec<&str> =
                line.split(|letter: char| !letter.is_alphanumeric() && !"_./-".contains(letter)).collect();
            let is_named = |path: &str| {
                words.iter().skip(1).any(|word| word.trim_start_matches("./").trim_end_matches('.') == path)
            };
            let named = self.paths().into_iter().map(|(path, _)| path).filter(|path| is_named(path));
            if pattern!(
                r"(?i)no such file|not exist|file not found|(can ?not|can't|could ?n[o']t) (open|read|stat|access)"
            )
            .is_match(line)
            {
                named.for_each(|path| self.add_unshown(&path));
            } else if pattern!(r"(?i)exists").is_match(line) {
                named.for_each(|path| {
                    self.files.retain(|known, data| *known != path || !matches!(data, Data::Missing { .. }))
                });
            }
        }
        self.files.len() != count
    }

    fn case(&self, inventor: &Inventor, layout: Layout, has_tabs: bool) -> Case {
        let content = |data: &Data, path: &str, number: usize| match data {
            Data::Shown(text) if has_tabs => {
                pattern!(r"(?m)(\S) +").replace_all(&text.to_str_lossy(), "$1\t").as_bytes().to_vec()
            }
            Data::Exact(bytes) | Data::Shown(bytes) => bytes.clone(),
            Data::Missing { path: source, .. } => {
                inventor.content(if path.is_empty() { source } else { path }, layout, number)
            }
        };
        let stdin = self.stdin.as_ref().map(|data| content(data, "", 0)).unwrap_or_default().into();
        let is_local = |path: &&String| !path.starts_with(['/', '~', '.']) || pattern!(r"^\.\w").is_match(path);
        let files = self.files.iter().filter(|(path, _)| is_local(path)).enumerate();
        let files = files.map(|(number, (path, data))| FileEntry::file(path.as_str(), content(data, path, number)));
        let folders = self.folders.iter().filter(is_local).map(|path| FileEntry::of_kind(path.as_str(), FileKind::Dir));
        // The sandbox sets these itself.
        let mut env = self.env.clone();
        env.retain(|name, _| !crate::learn::help::is_reserved_variable(name));
        Case {
            files: folders.chain(files).collect(),
            steps: vec![Step { stdin, env, ..Step::with_args(self.args.clone()) }],
        }
    }
}

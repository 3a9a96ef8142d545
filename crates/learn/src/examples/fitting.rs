//! Makes a case of one call in the docs. What the docs leave open is tried on the original until it works.

use std::collections::BTreeSet;

use bstr::ByteSlice;
use exec::reaches_host;
use model::text::pattern;
use model::{Bytes, Case, Caveat, Exit, FileEntry, Interface, StepOutcome};

use super::call::{Call, Data};
use super::invented::{Inventor, Layout, Sample};
use super::transcript::{CommandLine, Setting};

/// How often a complaint about a file is answered by making or removing it.
const MAX_REPAIRS: usize = 3;
/// Of the steps that changed files, the first and this many of the latest lead up to an example.
const LATEST_STEPS: usize = 4;

/// Gives the last step's outcome, or nothing if the original cannot be run now.
pub type Original<'a> = &'a dyn Fn(&Case) -> Option<StepOutcome>;

pub struct Fitted {
    pub case: Case,
    pub caveat: Option<Caveat>,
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
        let is_plain = matches!(call.stdin, Some(Data::Exact(_))) && call.files.is_empty();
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
        let caveat = is_remote
            .then_some(Caveat::NeedsNetwork)
            .or(reaches_host(&best.case, &Interface::blank()).then_some(Caveat::NamesHostFile))
            .or(best.caveat);
        Some(Fitted { case: best.case, caveat, is_refused })
    }

    /// The first input with which the call does something, else the first with which it fares best.
    fn with_any_input(&mut self, call: &Call, original: Original) -> Attempt {
        let inventor = Inventor::new(&call.args, self.samples);
        let attempt = |call: &Call, layout: Layout, has_tabs: bool| {
            let case = call.case(&inventor, layout, has_tabs);
            let outcome = run(original, &case);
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
        let later = Attempt { outcome: Some(run(self.original, &case)?), case, caveat: alone.caveat };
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

/// Docs are not trusted with the host's files any more than generated cases are.
fn run(original: Original, case: &Case) -> Option<StepOutcome> {
    (case.validate().is_ok() && !reaches_host(case, &Interface::blank())).then(|| original(case))?
}

fn is_remote(arg: &str) -> bool {
    let host = pattern!(r"^(?:-[\w-]+=)?(?:(?:https?|ftps?|ssh|git|wss?|s3)://([^/\s]+)|\w+@([\w.-]+):|(www\.\S+))");
    host.find(arg).is_some_and(|found| !pattern!(r"localhost|127\.0\.0\.1").is_match(found.as_str()))
}

//! Decides when a step gets a terminal, and what is done at it.

use bstr::ByteSlice;
use fastrand::Rng;
use generate::{Bandit, one_in};
use generate::{Draft, Observation, Parent, Parents, Purpose};
use learn::USUAL_KEYS;
use model::{Bytes, Case, Event, Exit, Feature, FileEntry, Step, StepKind, StepOutcome, Terminal, Vocabulary};

use super::keyboard::{SIGNALS, SIZES};

/// Of the work, sessions get these shares: where a program does its job on the screen, where it does on pipes too, and
/// while it is not known to have a screen.
const LEADS: [f64; 3] = [0.8, 0.3, 0.1];
/// Pipes are of use if more than one run in this many prints a result there.
const RUNS_A_RESULT: u32 = 2;
/// How seldom a case of such a program stays on pipes.
const STAY_PIPED: u32 = 4;
const MAX_EVENTS: usize = 12;
const EVENTS_AT_ONCE: usize = 3;
/// A terminal costs many ordinary runs. It gets this share of the cases of a program that waits for
/// keys, of one that only prints otherwise on it, and of one that has shown no interest.
const INTERACTIVE_SHARE: f64 = 0.4;
const AWARE_SHARE: f64 = 0.08;
const UNAWARE_SHARE: f64 = 0.008;
/// A program is interactive if it waits in more than one run in this many.
const RUNS_A_WAIT: u32 = 3;
/// More data only scrolls past.
const MAX_DATA_BYTES: usize = 4000;
/// More than fit a screen, so that a pager must page.
const PAGED_LINES: usize = 30;
/// How seldom, as one in so many: a case leaves its terminal, an event is repeated, the window is resized, and a
/// signal is sent.
const LEAVE: u32 = 6;
const REPEAT: u32 = 5;
const RESIZE: u32 = 20;
const SIGNAL: u32 = 40;
/// A program that documents more keys may be a pager behind a wrapper.
const FEW_KEYS: usize = 8;
/// How seldom a case keeps the pager that the program would start.
const STAY_PAGED: u32 = 8;
const TYPED: [&str; 10] = ["q", "j", "k", "y\r", "n\r", "a", "1\r", "/a\r", "\x04", "\x03"];

#[derive(Clone)]
pub struct TerminalGenerator {
    pub is_possible: bool,
    keys: Vec<Bytes>,
    /// It has drawn a full screen of its own.
    pub has_screen: bool,
    /// It hands its output to a pager.
    pages: bool,
    documents_keys: bool,
    /// Runs on pipes with no option, and those of them that printed a result.
    piped: [u32; 2],
    /// The original acts differently on a terminal.
    matters: bool,
    reads_keyboard: bool,
    runs: u32,
    /// Runs that ended with something on the screen and the program waiting.
    waits: u32,
}

impl TerminalGenerator {
    pub fn new(vocabulary: &Vocabulary, is_possible: bool) -> Self {
        let usual = USUAL_KEYS.iter().map(|(_, keys)| *keys).chain(TYPED);
        let keys = vocabulary
            .keys
            .iter()
            .map(String::as_str)
            .filter(|keys| keys.len() == 1)
            .chain(usual)
            .map(Bytes::from)
            .collect();
        TerminalGenerator {
            is_possible,
            keys,
            has_screen: false,
            pages: false,
            documents_keys: vocabulary.keys.len() > FEW_KEYS,
            piped: [0; 2],
            matters: false,
            reads_keyboard: false,
            runs: 0,
            waits: 0,
        }
    }

    /// The first looks at the program on a terminal: bare, with input, with a file, its help, and in a repository.
    pub fn openers(&self, fixtures: &[Vec<FileEntry>]) -> Vec<Case> {
        let text: String = (1..=PAGED_LINES).map(|number| format!("line {number}\n")).collect();
        let bare = Step { kind: StepKind::Terminal(Terminal::default()), ..Step::default() };
        let with_file = Case {
            files: vec![FileEntry::file("a.txt", text)],
            steps: vec![Step { args: vec!["a.txt".into()], ..bare.clone() }],
        };
        let in_fixtures =
            Vec::from_iter(fixtures.iter().map(|files| Case { files: files.clone(), steps: vec![bare.clone()] }));
        let cases = [
            Case::single(Step { stdin: "b 1\na 2\n".into(), ..bare.clone() }),
            Case::single(bare.clone()),
            with_file,
            Case::single(Step { args: vec!["--help".into()], ..bare }),
        ];
        cases.into_iter().chain(in_fixtures).filter(|_| self.is_possible).collect()
    }

    /// Keys would explore the pager in the program's place.
    pub fn is_pagers(&self, result: &StepOutcome) -> bool {
        result.pauses.has_pager && !self.documents_keys
    }

    fn lives_on_screen(&self) -> bool {
        self.has_screen && self.piped[1] * RUNS_A_RESULT <= self.piped[0]
    }

    pub fn lead(&self) -> f64 {
        LEADS[usize::from(!self.lives_on_screen()) + usize::from(!self.has_screen)]
    }

    /// Whatever a case was made to show, such a program shows it on a terminal.
    pub fn move_to_screen(&self, draft: &mut Draft, rng: &mut Rng) {
        let is_free = draft.about.is_none() && !matches!(draft.purpose, Purpose::Question);
        let step = draft.case.last_step_mut();
        if self.lives_on_screen() && is_free && step.kind == StepKind::Pipes && !one_in(STAY_PIPED, rng) {
            step.kind = StepKind::Terminal(Terminal::default());
        }
        if self.pages && is_free && step.terminal().is_some() && !one_in(STAY_PAGED, rng) {
            step.env.entry("PAGER".into()).or_insert("cat".into());
        }
    }

    fn is_interactive(&self) -> bool {
        self.matters && self.waits * RUNS_A_WAIT > self.runs
    }

    /// A filter without input would only wait for the keyboard.
    fn share(&self, case: &Case) -> f64 {
        let (step, files) = (case.last_step(), &case.files);
        match (self.is_possible, self.is_interactive(), self.matters) {
            (false, ..) => 0.0,
            _ if files
                .iter()
                .map(|file| &file.content)
                .chain([&step.stdin])
                .any(|data| data.len() > MAX_DATA_BYTES) =>
            {
                0.0
            }
            (_, true, _) => INTERACTIVE_SHARE,
            _ if self.reads_keyboard
                && step.stdin.is_empty()
                && (files.is_empty() || step.args.contains(&"-".into())) =>
            {
                0.0
            }
            (_, _, true) => AWARE_SHARE,
            _ => UNAWARE_SHARE,
        }
    }

    /// Gives a new last step a terminal, now and then.
    pub fn offer(&self, bandit: &Bandit, draft: &mut Draft, rng: &mut Rng) {
        let share = self.share(&draft.case);
        if bandit.decide("terminal", [(true, share), (false, 1.0 - share)], draft, rng) == Some(true) {
            let step = draft.case.last_step_mut();
            step.kind = StepKind::Terminal(any_terminal(rng));
            if self.is_interactive() && rng.bool() {
                step.stdin.clear();
            }
        }
    }

    /// A case that is changed in another way keeps its terminal only where that matters.
    pub fn thin_out(&self, case: &mut Case, rng: &mut Rng) {
        if !self.lives_on_screen() && (!self.matters || self.share(case) == 0.0 || one_in(LEAVE, rng)) {
            case.last_step_mut().drop_terminal();
        }
    }

    /// Moves a kept case to a terminal, or does more at the one that it has.
    pub fn next(&self, parents: &dyn Parents, rng: &mut Rng) -> Option<Draft> {
        let Parent { mut draft, outcome, .. } = self.matters.then(|| parents.pick(rng))??;
        let (result, share) = (outcome.last(), self.share(&draft.case));
        let step = draft.case.last_step_mut();
        let Some(terminal) = step.terminal_mut() else {
            step.kind = StepKind::Terminal(any_terminal(rng));
            return (rng.f64() < share * 2.0).then_some(draft);
        };
        if result.exit != Exit::Running || result.stdout.is_empty() || self.has_screen {
            return None;
        }
        if terminal.events.len() >= MAX_EVENTS {
            terminal.events.truncate(rng.usize(..MAX_EVENTS / 2));
        }
        for _ in 0..rng.usize(1..=EVENTS_AT_ONCE) {
            let (rows, cols) = SIZES[rng.usize(..SIZES.len())];
            let again = rng.choice(&terminal.events).filter(|_| one_in(REPEAT, rng)).cloned();
            terminal.events.push(if let Some(again) = again {
                again
            } else if one_in(RESIZE, rng) {
                Event::Resize { rows, cols }
            } else if one_in(SIGNAL, rng) {
                Event::Signal(SIGNALS[rng.usize(..SIGNALS.len())])
            } else {
                Event::Keys(self.keys[rng.usize(..self.keys.len())].clone())
            });
        }
        Some(draft)
    }

    pub fn learn(&mut self, observed: &Observation) {
        let step = observed.draft.case.last_step();
        self.matters |= observed.accepted && observed.effects.contains(&Feature::Terminal);
        let result = observed.outcome.last();
        if observed.draft.case.is_on_pipes() && observed.draft.line.flags().next().is_none() {
            let last = result.stdout.trim_end().lines().next_back().unwrap_or_default();
            let is_copy = observed.draft.case.data().any(|data| data.contains_str(last));
            let is_result = observed.accepted && !last.is_empty() && !is_copy && !result.stdout.starts_with(b"\x1b");
            self.piped = [self.piped[0] + 1, self.piped[1] + u32::from(is_result)];
        }
        self.reads_keyboard |= result.exit == Exit::Running;
        self.pages |= self.is_pagers(result);
        if observed.accepted
            && !self.is_pagers(result)
            && step.terminal().is_some_and(|terminal| terminal.events.is_empty())
            && !result.stdout.is_empty()
        {
            self.runs += 1;
            self.waits += u32::from(result.exit == Exit::Running);
        }
    }
}

pub fn any_terminal(rng: &mut Rng) -> Terminal {
    let (rows, cols) = SIZES[rng.usize(..SIZES.len())];
    if rng.bool() { Terminal::default() } else { Terminal { rows, cols, events: Vec::new() } }
}

//! What a run of the original shows, as signals whose novelty guides the search.

use std::collections::BTreeSet;
use std::hash::Hash;

use bstr::ByteSlice;
use learn::{Line, is_refusal};
use model::text::pattern;
use model::words::{Echoes, is_word, opens_with_usage, tokens};
use model::{Case, Caveat, ExampleSource, Exit, Feature, Features, Interface, Outcome, StepOutcome, quick_hash};
use serde::{Deserialize, Serialize};

use super::masks::sorted_lines;
use super::places::Tour;
use super::profile::feature_of;
use super::profile::{Profile, verb_of};

/// A case under this size reads at a glance.
const SMALL: usize = 50;
/// Among more options, it cannot be told which one meets a trait.
const FEW_FEATURES: usize = 3;
/// One case of an option with a trait seldom shows a bug in how the two meet, so this many are kept.
const VARIETY: usize = 3;
/// Longer histories are not told apart by their length, and only their last steps count.
const MAX_HISTORY: usize = 8;
const RECENT_STEPS: usize = 3;
/// How much of an output is looked at: for its words, its colours, its order and its kinds of line.
const WORDS_BYTES: usize = 300;
const COLOUR_BYTES: usize = 500;
const SORTED_BYTES: usize = 4000;
const STATE_LINES: usize = 60;
const STATE_LINE_BYTES: usize = 200;
const REQUEST_LINES: usize = 30;

/// How stdout relates to the input.
#[derive(Hash)]
enum Relation {
    Empty,
    Same,
    Part,
    Reordered,
    Shorter,
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Family {
    Effect,
    Error,
    Keyword,
    Block,
    State,
    Files,
    Use,
    Output,
    Combination,
    Word,
    /// A choice of a grammar, or two nested ones.
    Rule,
    /// The result of a sweep's case.
    Edge,
    /// What tells the cases of the user's generator apart.
    Detail,
    /// A kind of row on a screen, or a key that changes the screen in one state.
    Screen,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Signal(pub Family, pub u64);

pub struct Behaviour {
    /// Equal for cases that are alike.
    pub key: u64,
    pub depth: usize,
    pub accepted: bool,
    /// It only asks for help or the version, or draws nothing but a complaint.
    is_idle: bool,
    pub signals: Vec<Signal>,
    /// What the case exercises.
    pub features: Vec<Feature>,
}

impl Family {
    /// Output that is a hash or a dump would be new for ever.
    pub fn capacity(self) -> usize {
        match self {
            Family::Word => 150,
            Family::Error | Family::Files | Family::Edge => 1500,
            Family::Output | Family::State | Family::Rule | Family::Detail | Family::Screen => 4000,
            _ => 200_000,
        }
    }

    /// How much a new signal of this family recommends a case.
    pub const fn worth(self) -> f64 {
        match self {
            Family::Effect | Family::Block | Family::Keyword => 3.0,
            Family::State | Family::Files | Family::Use => 1.5,
            Family::Output | Family::Error => 0.7,
            Family::Combination | Family::Word | Family::Detail | Family::Screen => 0.3,
            Family::Rule | Family::Edge => 0.1,
        }
    }
}

impl Signal {
    pub fn new(family: Family, what: impl Hash) -> Self {
        Signal(family, quick_hash((family, what)))
    }
}

impl Behaviour {
    /// Describes the last step; the earlier ones are its setting.
    pub fn of(case: &Case, outcome: &Outcome, effects: &Features, interface: &Interface) -> Self {
        let (step, result) = (case.last_step(), outcome.last());
        let depth = case.steps.len();
        let verb = verb_of(step, interface);
        let profile = Profile::of_steps(case, &case.steps[depth - 1..], interface);
        let echoes = Echoes::of(case);
        let complaint = if step.is_command() && !(result.stderr.is_empty() && step.terminal().is_some()) {
            &result.stderr
        } else {
            &result.stdout
        };
        // A search that finds nothing, or a comparison that finds a difference, fails in silence.
        let accepted = result.exit.is_success() || (complaint.is_empty() && outcome.breakdown().is_none());
        // A screen wraps and styles messages, and the same errors show on pipes.
        let message = if (accepted && !step.is_command()) || step.terminal().is_some() {
            String::new()
        } else {
            // A reply's headers come before its message.
            let body = complaint
                .split_once_str("\n\n")
                .filter(|_| step.request().is_some())
                .map_or(&complaint[..], |(_, body)| body);
            echoes.template(if accepted { &result.stderr } else { body })
        };
        let mut behaviour = Behaviour {
            key: 0,
            depth: case.depth(),
            accepted,
            is_idle: false,
            signals: Vec::new(),
            features: Vec::new(),
        };
        behaviour.signal(Family::Error, (result.exit, &message, verb.as_ref().filter(|_| !step.is_command())));
        let is_as_shown = |source: &&ExampleSource| accepted || source.caveat == Some(Caveat::ShowsFailure);
        if let Some(example) = interface.example(case).filter(is_as_shown).map(ExampleSource::feature) {
            behaviour.signal(Family::Effect, &example);
            behaviour.features.push(example);
        }
        behaviour.add_screens(case, result);
        let history: Vec<_> = case.steps.iter().map(|step| verb_of(step, interface)).collect();
        if !accepted {
            behaviour.key = quick_hash((result.exit, &message, &verb));
            if step.terminal().is_none() {
                behaviour.features.push(Feature::Error(result.exit, message.clone()));
                behaviour.signal(Family::Error, (&message, case.size() < SMALL));
            }
            for keyword in profile
                .keywords
                .iter()
                .filter(|keyword| matches!(keyword, Feature::Keyword(word) if complaint.contains_str(word)))
            {
                behaviour.signal(Family::Combination, (keyword, "is refused"));
            }
            return behaviour;
        }
        let asked = help_asked(&Line::parse(&step.args, interface), result, interface);
        // Odd arguments that bring up the help would pass for endless new ways to use the program.
        let is_unasked = || opens_with_usage(&result.stdout) && !case.data().any(|data| opens_with_usage(data));
        if asked.is_some() || is_unasked() {
            (behaviour.key, behaviour.is_idle) = (quick_hash((&asked, &verb)), true);
            behaviour.signal(Family::Use, (&asked, &verb));
            if asked.is_some() && asked == verb {
                // Such as the completions for each shell.
                behaviour.signal(Family::Word, result.stdout.lines().next());
                behaviour.features.extend(verb);
            }
            behaviour.add_effects(effects.iter().filter(|effect| Some(*effect) == asked.as_ref()));
            return behaviour;
        }
        if step.is_command() && result.stdout.is_empty() && result.files.is_empty() && is_refusal(result) {
            (behaviour.key, behaviour.is_idle) = (quick_hash((result.exit, &message, &verb)), true);
            behaviour.features.extend(verb);
            behaviour.add_effects(effects.iter());
            return behaviour;
        }
        let shape = output_shape(case, result);
        behaviour.key =
            quick_hash((&profile.features, &profile.keywords, &profile.traits, result.exit, &message, shape, &history));
        behaviour.features.extend(verb.clone());
        behaviour.add_effects(effects.iter());
        behaviour.add_use(&profile, &verb, shape, result.stdout.len() % VARIETY);
        behaviour.add_output(result, &echoes, &verb);
        // With no original nothing can be shrunk, so a suite needs small cases of its own.
        if let Some(feature) = profile.features.first().filter(|_| case.size() < SMALL && !result.stdout.is_empty()) {
            behaviour.signal(Family::Use, (feature, SMALL));
        }
        if depth > 1 || result.exit == Exit::Running {
            behaviour.add_state(&history, outcome, &echoes, &profile);
        }
        behaviour
    }

    /// Whether the original did its job, and neither refused the case nor printed its help.
    pub fn does_work(&self) -> bool {
        self.accepted && !self.is_idle
    }

    /// A finer sieve, for cases whose structure only their author knows: each kind of line that was printed, and each
    /// two features of any steps.
    pub fn add_details(&mut self, case: &Case, outcome: &Outcome, profile: &Profile) {
        let echoes = Echoes::of(case);
        let texts = outcome.steps.iter().flat_map(|step| [&step.stdout, &step.stderr]);
        for line in texts.filter(|text| !text.contains(&0)).flat_map(|text| text.lines().take(STATE_LINES)) {
            let mut words = echoes.wording(&line[..line.len().min(STATE_LINE_BYTES)]);
            words.retain(|word| word.len() > 2 && word.bytes().all(|byte| byte.is_ascii_alphabetic()));
            self.signal(Family::Detail, words);
        }
        for feature in &profile.features {
            profile
                .features
                .range(..feature)
                .for_each(|other| self.signal(Family::Detail, (other, feature, self.accepted)));
        }
    }

    fn signal(&mut self, family: Family, what: impl Hash) {
        self.signals.push(Signal::new(family, what));
    }

    fn add_screens(&mut self, case: &Case, result: &StepOutcome) {
        let Some(terminal) = case.last_step().terminal().filter(|_| !result.screens.is_empty()) else { return };
        let Tour(visits) = Tour::of(case, result);
        for (pair, event) in visits.windows(2).zip(&terminal.events).filter(|(pair, _)| pair[1].has_changed) {
            let is_typed = event.keys().is_some_and(|keys| learn::is_letter(keys)) && pair[0].place == pair[1].place;
            self.signal(Family::Screen, (pair[0].place, (!is_typed).then(|| feature_of(event))));
        }
    }

    fn add_effects<'a>(&mut self, effects: impl Iterator<Item = &'a Feature> + Clone) {
        for effect in effects.clone() {
            self.features.push(effect.clone());
            self.signal(Family::Effect, effect);
            effects.clone().filter(|other| *other < effect).for_each(|other| self.signal(Family::Use, (other, effect)));
        }
    }

    fn add_use(&mut self, profile: &Profile, verb: &Option<Feature>, shape: u64, variety: usize) {
        self.signal(Family::Output, (verb, shape));
        profile.traits.iter().for_each(|name| self.signal(Family::Use, (verb, name)));
        for keyword in &profile.keywords {
            self.signal(Family::Keyword, keyword);
            self.signal(Family::Combination, (keyword, shape));
        }
        if let Some(term) = profile.terms.first().filter(|_| profile.terms.len() == 1) {
            profile.traits.iter().for_each(|name| self.signal(Family::Combination, (term, name)));
        }
        for feature in &profile.features {
            self.signal(Family::Use, feature);
            self.signal(Family::Combination, (feature, shape));
            if profile.features.len() <= FEW_FEATURES {
                profile.traits.iter().for_each(|name| self.signal(Family::Combination, (feature, name, variety)));
            }
        }
    }

    fn add_output(&mut self, result: &StepOutcome, echoes: &Echoes, verb: &Option<Feature>) {
        let head = &result.stdout[..result.stdout.len().min(WORDS_BYTES)];
        let is_prose = |word: &&str| {
            word.len() > 2
                && word[1..].bytes().all(|byte| byte.is_ascii_lowercase())
                && word.contains(|letter| letter > 'f')
        };
        echoes.wording(head).into_iter().filter(is_prose).for_each(|word| self.signal(Family::Word, word));
        let changes: BTreeSet<_> = result
            .files
            .iter()
            .map(|file| (file.kind as u8, file.mode.is_some(), file.content.is_empty(), file.path.starts_with(b"~")))
            .collect();
        self.signal(Family::Files, (verb, changes));
        if let Some(requests) = result.files.first().filter(|file| file.path == *StepOutcome::REQUESTS) {
            let starts = requests.content.lines().take(REQUEST_LINES).filter_map(|line| line.fields().next());
            starts
                .filter(|word| word.ends_with(b":") || word.iter().all(u8::is_ascii_uppercase))
                .for_each(|word| self.signal(Family::Files, word));
        }
    }

    /// Workflows and screens are told apart by how they came about and by the kinds of line they show.
    fn add_state(&mut self, history: &[Option<Feature>], outcome: &Outcome, echoes: &Echoes, profile: &Profile) {
        let result = outcome.last();
        let before = outcome.steps.len().checked_sub(2).map(|at| &outcome.steps[at]);
        let changes_state = before.is_some_and(|before| before.files != result.files);
        self.signal(Family::State, (history.len().min(MAX_HISTORY), history.last()));
        if history.iter().all(Option::is_none) && !profile.has(&Feature::Terminal) {
            self.signal(Family::State, (changes_state, result.stdout.is_empty(), profile.features.first()));
            return;
        }
        let texts = [&result.stdout]
            .into_iter()
            .chain(result.files.iter().map(|file| &file.content).filter(|content| !content.contains(&0)));
        let kinds: BTreeSet<u64> =
            texts.flat_map(|text| text.lines().take(STATE_LINES)).map(|line| skeleton(line, echoes)).collect();
        self.signal(Family::State, (history.last(), &kinds));
        self.signal(Family::State, (&history[history.len().saturating_sub(RECENT_STEPS)..], changes_state));
    }
}

/// The option or subcommand by which a step asked for help or the version.
pub fn help_asked(line: &Line, result: &StepOutcome, interface: &Interface) -> Option<Feature> {
    // Some parsers obey `--help` even where a value is due.
    let as_value = || line.flags().find_map(|flag| Line::parse(&flag.values, interface).informative(interface));
    let shows_usage =
        || [&result.stdout, &result.stderr].iter().any(|text| pattern!("(?i)usage:").is_match(&text.text()));
    line.informative(interface).or_else(|| as_value().filter(|_| shows_usage()))
}

/// A line with what the case supplied, and every large number, made alike.
fn skeleton(line: &[u8], echoes: &Echoes) -> u64 {
    let mut parts: Vec<&[u8]> = tokens(&line[..line.len().min(STATE_LINE_BYTES)])
        .filter(|token| token[0] != b' ')
        .map(|token| match token {
            [b'0'..=b'3'] => token,
            _ if is_word(token) && (echoes.contains(token) || !token.iter().all(u8::is_ascii_alphabetic)) => b"w",
            _ => token,
        })
        .collect();
    parts.dedup();
    quick_hash(parts)
}

/// How stdout relates to the input, and what sorts of byte it holds.
fn output_shape(case: &Case, result: &StepOutcome) -> u64 {
    let output = result.stdout.as_slice();
    let input = case.data().find(|data| !data.is_empty()).map_or(&[][..], |data| data);
    let relation = if output.is_empty() {
        Relation::Empty
    } else if output == input {
        Relation::Same
    } else if input.contains_str(output) {
        Relation::Part
    } else if output.len().abs_diff(input.len()) <= 1
        && input.len() < SORTED_BYTES
        && sorted_lines(output) == sorted_lines(input)
    {
        Relation::Reordered
    } else if output.len() < input.len() {
        Relation::Shorter
    } else {
        Relation::Other
    };
    let head = &output[..output.len().min(COLOUR_BYTES)];
    quick_hash((
        result.exit,
        relation,
        output.ends_with(b"\n"),
        head.contains(&0x1b),
        result.stderr.is_empty(),
        result.files.is_empty(),
    ))
}

//! What a run of the original shows, as signals whose novelty guides the search.

use std::collections::BTreeSet;
use std::hash::Hash;

use bstr::ByteSlice;
use serde::{Deserialize, Serialize};

use super::masks::sorted_lines;
use super::profile::{Profile, TERMINAL, step_label};
use crate::learn::Line;
use crate::model::text::pattern;
use crate::model::words::{Echoes, is_usage, is_word, tokens};
use crate::model::{Case, Exit, FeatureKind, Interface, Outcome, StepOutcome, quick_hash};

const SMALL: usize = 50;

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
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Signal(pub Family, pub u64);

pub struct Behaviour {
    /// Equal for cases that are alike.
    pub key: u64,
    pub depth: usize,
    pub accepted: bool,
    /// It only asks for help or the version.
    is_informative: bool,
    pub signals: Vec<Signal>,
    /// What the case exercises.
    pub features: Vec<(FeatureKind, String)>,
}

impl Family {
    /// Output that is a hash or a dump would be new for ever.
    pub fn capacity(self) -> usize {
        match self {
            Family::Word => 150,
            Family::Error | Family::Files => 1500,
            Family::Output | Family::State => 4000,
            _ => 200_000,
        }
    }

    /// How much a new signal of this family recommends a case.
    pub fn worth(self) -> f64 {
        match self {
            Family::Effect | Family::Block | Family::Keyword => 3.0,
            Family::State | Family::Files | Family::Use => 1.5,
            Family::Output | Family::Error => 0.7,
            Family::Combination | Family::Word => 0.3,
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
    pub fn of(case: &Case, outcome: &Outcome, effects: &BTreeSet<String>, interface: &Interface) -> Self {
        let (step, result) = (case.last_step(), outcome.last());
        let depth = case.steps.len();
        let label = step_label(step, interface);
        let profile = Profile::of_steps(case, &case.steps[depth - 1..], interface);
        let echoes = Echoes::of(case);
        let complaint = if step.is_command() && !(result.stderr.is_empty() && step.terminal.is_some()) {
            &result.stderr
        } else {
            &result.stdout
        };
        // A search that finds nothing, or a comparison that finds a difference, fails in silence.
        let accepted = result.exit.is_success() || (complaint.is_empty() && outcome.breakdown().is_none());
        // A screen wraps and styles messages, and the same errors show on pipes.
        let message = if (accepted && !step.is_command()) || step.terminal.is_some() {
            String::new()
        } else {
            // A reply's headers come before its message.
            let body = complaint
                .split_once_str("\n\n")
                .filter(|_| step.request.is_some())
                .map_or(&complaint[..], |(_, body)| body);
            echoes.template(if accepted { &result.stderr } else { body })
        };
        let mut behaviour = Behaviour {
            key: 0,
            depth: case.depth(),
            accepted,
            is_informative: false,
            signals: Vec::new(),
            features: Vec::new(),
        };
        behaviour.signal(Family::Error, (result.exit, &message, if step.is_command() { "" } else { &label }));
        let history: Vec<String> = case.steps.iter().map(|step| step_label(step, interface)).collect();
        if !accepted {
            behaviour.key = quick_hash((result.exit, &message, &label));
            if step.terminal.is_none() {
                behaviour.features.push((FeatureKind::Error, format!("{}: {message}", result.exit)));
                behaviour.signal(Family::Error, (&message, case.size() < SMALL));
            }
            for keyword in profile.keywords.iter().filter(|keyword| complaint.contains_str(keyword.trim_matches('`'))) {
                behaviour.signal(Family::Combination, (keyword, "is refused"));
            }
            return behaviour;
        }
        let asked = help_asked(&Line::parse(&step.args, interface), result, interface);
        // Odd arguments that bring up the help would pass for endless new ways to use the program.
        let is_unasked = || is_usage(&result.stdout) && !case.data().any(|data| is_usage(data));
        if let Some(option) = asked.or_else(|| is_unasked().then(|| "usage".to_owned())) {
            (behaviour.key, behaviour.is_informative) = (quick_hash((&option, &label)), true);
            behaviour.signal(Family::Use, (&option, &label));
            if option == label {
                // Such as the completions for each shell.
                behaviour.signal(Family::Word, result.stdout.lines().next());
                behaviour.features.push((FeatureKind::Subcommand, label));
            }
            behaviour.add_effects(effects.iter().filter(|effect| **effect == option));
            return behaviour;
        }
        let shape = output_shape(case, result);
        behaviour.key =
            quick_hash((&profile.features, &profile.keywords, &profile.traits, result.exit, &message, shape, &history));
        if !label.is_empty() {
            let kind = match (&step.request, &step.action) {
                (Some(_), _) => FeatureKind::Route,
                (_, Some(_)) => FeatureKind::Action,
                _ => FeatureKind::Subcommand,
            };
            behaviour.features.push((kind, label.clone()));
        }
        behaviour.add_effects(effects.iter());
        // One case of an option with a trait seldom shows a bug in how the two meet.
        behaviour.add_use(&profile, &label, shape, result.stdout.len() % 3);
        behaviour.add_output(result, &echoes, &label);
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
        self.accepted && !self.is_informative
    }

    fn signal(&mut self, family: Family, what: impl Hash) {
        self.signals.push(Signal::new(family, what));
    }

    fn add_effects<'a>(&mut self, effects: impl Iterator<Item = &'a String> + Clone) {
        for effect in effects.clone() {
            let kind = match effect.as_str() {
                TERMINAL => FeatureKind::Terminal,
                name if name.starts_with('$') => FeatureKind::Variable,
                name if name.contains('=') => FeatureKind::Value,
                _ => FeatureKind::Option,
            };
            self.features.push((kind, effect.clone()));
            self.signal(Family::Effect, effect);
            effects.clone().filter(|other| *other < effect).for_each(|other| self.signal(Family::Use, (other, effect)));
        }
    }

    fn add_use(&mut self, profile: &Profile, label: &str, shape: u64, variety: usize) {
        self.signal(Family::Output, (label, shape));
        profile.traits.iter().for_each(|name| self.signal(Family::Use, (label, name)));
        for keyword in &profile.keywords {
            self.signal(Family::Keyword, keyword);
            self.signal(Family::Combination, (keyword, shape));
        }
        for feature in &profile.features {
            self.signal(Family::Use, feature);
            self.signal(Family::Combination, (feature, shape));
            // Among many options, it cannot be told which one meets a trait.
            if profile.features.len() <= 3 {
                profile.traits.iter().for_each(|name| self.signal(Family::Combination, (feature, name, variety)));
            }
        }
    }

    fn add_output(&mut self, result: &StepOutcome, echoes: &Echoes, label: &str) {
        let head = &result.stdout[..result.stdout.len().min(300)];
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
        self.signal(Family::Files, (label, changes));
        if let Some(requests) = result.files.first().filter(|file| file.path == *StepOutcome::REQUESTS) {
            let starts = requests.content.lines().take(30).filter_map(|line| line.fields().next());
            starts
                .filter(|word| word.ends_with(b":") || word.iter().all(u8::is_ascii_uppercase))
                .for_each(|word| self.signal(Family::Files, word));
        }
    }

    /// Workflows and screens are told apart by how they came about and by the kinds of line they show.
    fn add_state(&mut self, history: &[String], outcome: &Outcome, echoes: &Echoes, profile: &Profile) {
        let result = outcome.last();
        let before = outcome.steps.len().checked_sub(2).map(|at| &outcome.steps[at]);
        let changes_state = before.is_some_and(|before| before.files != result.files);
        self.signal(Family::State, (history.len().min(8), history.last()));
        if history.iter().all(String::is_empty) && !profile.has(TERMINAL) {
            self.signal(Family::State, (changes_state, result.stdout.is_empty(), profile.features.first()));
            return;
        }
        let texts = [&result.stdout]
            .into_iter()
            .chain(result.files.iter().map(|file| &file.content).filter(|content| !content.contains(&0)));
        let kinds: BTreeSet<u64> =
            texts.flat_map(|text| text.lines().take(60)).map(|line| skeleton(line, echoes)).collect();
        self.signal(Family::State, (history.last(), &kinds));
        self.signal(Family::State, (&history[history.len().saturating_sub(3)..], changes_state));
    }
}

/// The option or subcommand by which a step asked for help or the version.
pub fn help_asked(line: &Line, result: &StepOutcome, interface: &Interface) -> Option<String> {
    // Some parsers obey `--help` even where a value is due.
    let as_value = || line.flags().find_map(|flag| Line::parse(&flag.values, interface).informative(interface));
    let shows_usage =
        || [&result.stdout, &result.stderr].iter().any(|text| pattern!("(?i)usage:").is_match(&text.text()));
    line.informative(interface).or_else(|| as_value().filter(|_| shows_usage()))
}

/// A line with what the case supplied, and every large number, made alike.
fn skeleton(line: &[u8], echoes: &Echoes) -> u64 {
    let mut parts: Vec<&[u8]> = tokens(&line[..line.len().min(200)])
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
        0
    } else if output == input {
        1
    } else if input.contains_str(output) {
        2
    } else if output.len().abs_diff(input.len()) <= 1
        && input.len() < 4000
        && sorted_lines(output) == sorted_lines(input)
    {
        3
    } else if output.len() < input.len() {
        4
    } else {
        5
    };
    let head = &output[..output.len().min(500)];
    quick_hash((
        result.exit,
        relation,
        output.ends_with(b"\n"),
        head.contains(&0x1b),
        result.stderr.is_empty(),
        result.files.is_empty(),
    ))
}

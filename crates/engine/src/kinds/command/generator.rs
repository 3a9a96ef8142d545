//! Proposes command lines with their input.

use std::collections::VecDeque;
use std::rc::Rc;

use bstr::ByteSlice;
use fastrand::Rng;
use foldhash::{HashMap, HashSet};
use generate::{Draft, Generator, GeneratorConfig, Grammar, Observation, Parent, Purpose, one_in, trees, weighted};
use learn::{Line, OptionId, options_named_in};
use model::words::before_usage;
use model::{Bytes, Case, ExampleSource, Feature, FileEntry, Interface, Opt, Reply, Step, Swept, quick_hash};

use super::composer::{self, Form};
use super::config::Configs;
use super::frontier::Frontier;
use super::plan::Planner;
use super::sweep::Sweep;
use super::values::Values;
use super::{mutator, priors, workflows};
use crate::kinds::terminal::TerminalGenerator;

/// The sources of pressing cases. One that has nothing leaves its share to the others.
#[derive(Clone, Copy, PartialEq)]
enum Source {
    Configs,
    Sweep,
    Planner,
    Frontier,
}

/// Each feature's first use comes before its edges, and a program with terms has many features.
const SHARES_FOR_TERMS: [(Source, f64); 4] =
    [(Source::Configs, 0.15), (Source::Sweep, 0.2), (Source::Planner, 0.5), (Source::Frontier, 0.15)];
const SHARES_FOR_OPTIONS: [(Source, f64); 4] =
    [(Source::Configs, 0.15), (Source::Sweep, 0.2), (Source::Planner, 0.3), (Source::Frontier, 0.35)];
/// The frontier opens states and modes that a sweep can only start from, so it keeps a large share.
const LATER_SHARES: [(Source, f64); 4] =
    [(Source::Configs, 0.15), (Source::Sweep, 0.4), (Source::Planner, 0.1), (Source::Frontier, 0.35)];
/// Hundreds of examples for a slow program must not use up a short run.
const OPENERS_YIELD_ONE_IN: u32 = 4;
/// Beside so many terms and examples, options get this share of the pressing cases until each has had its first tries.
const CROWD: usize = 100;
const EARLY_OPTION_SHARE: f64 = 0.35;
/// Of the fresh cases, where terms are known to work.
const TERM_SHARE: f64 = 0.6;
/// So that a long dictionary does not delay all else.
const OPENING_WORDS: usize = 20;
/// The options that one effect or one complaint may add to the frontier.
const MAX_FOLLOW_UPS: usize = 8;
/// Cases made from the priors alone, so that a choice which failed early gets another chance.
const BY_THE_BOOK_ONE_IN: u32 = 12;
/// The formats of input that `learn` names.
const NAMED_FORMATS: usize = 3;

#[derive(Clone)]
pub struct CommandGenerator {
    pub(super) interface: Rc<Interface>,
    pub(super) values: Values,
    pub(super) screens: TerminalGenerator,
    pub(super) fixtures: Rc<Vec<Vec<FileEntry>>>,
    has_loopback: bool,
    pub(super) shard: Option<(usize, usize)>,
    pub(super) forms: Rc<Vec<Vec<(Form, f64)>>>,
    with_effect: HashSet<Feature>,
    /// The options that have shown an effect with each of their listed values.
    pub(super) settled: HashSet<OptionId>,
    /// For options that never were accepted together, how often they were tried.
    pub(super) clashes: HashMap<(OptionId, OptionId), i32>,
    /// How often stdin was taken away, and how often that mattered.
    stdin_tests: (u32, u32),
    /// What runs first, the docs' examples among them.
    openers: VecDeque<Case>,
    /// The cases that only ask for help or the version.
    helps: VecDeque<Draft>,
    frontier: Frontier,
    sweep: Sweep,
    pub(super) configs: Configs,
    pub(super) planner: Planner,
}

fn bare() -> [Case; 2] {
    [Case::single(Step::default()), Case::single(Step::with_args(["--no-such-option"]))]
}

impl CommandGenerator {
    pub fn new(interface: Interface, config: GeneratorConfig) -> Self {
        let mut grammar = Grammar::new(&interface.vocabulary, &config.dictionary);
        grammar.learn("constant", config.constants);
        grammar.learn(
            "option-name",
            interface
                .commands
                .iter()
                .flat_map(|command| &command.options)
                .map(|option| option.name().trim_start_matches('-').to_owned()),
        );
        let forms = Rc::new(composer::forms(&interface));
        let screens = TerminalGenerator::new(&interface.vocabulary, config.has_terminal);
        let informative = interface.commands.iter().flat_map(|command| {
            let options = command.options.iter().filter(|option| option.is_informative());
            options.flat_map(|option| option.names.iter().map(move |name| (option, name))).map(|(option, name)| {
                let case = Case::single(Step::with_args(command.path.iter().chain([name]).map(String::as_str)));
                Draft { about: Some(command.feature(option)), ..Draft::of(case) }
            })
        });
        let openers = bare()
            .into_iter()
            .chain(trees::openers())
            .chain(screens.openers())
            .chain(
                config.dictionary.iter().take(OPENING_WORDS).map(|word| Case::single(Step::with_args([word.clone()]))),
            )
            .chain(interface.examples.iter().cloned())
            .collect();
        let helps = informative.collect();
        let interface = Rc::new(interface);
        let values = Values::new(interface.clone(), grammar, config.samples, config.has_loopback);
        let sweep = Sweep::new(config.swept, values.suggested_formats());
        let (with_effect, settled, clashes, stdin_tests) = Default::default();
        let (frontier, planner) = (Frontier::opening(&interface), Planner::new(&interface));
        let (fixtures, has_loopback, shard) = (Rc::new(config.fixtures), config.has_loopback, config.shard);
        CommandGenerator {
            configs: Configs::new(&interface),
            interface,
            values,
            screens,
            fixtures,
            has_loopback,
            shard,
            forms,
            with_effect,
            settled,
            clashes,
            stdin_tests,
            openers,
            helps,
            frontier,
            sweep,
            planner,
        }
    }

    pub(super) fn reads_stdin(&self) -> bool {
        self.stdin_tests.1 > 0 || self.stdin_tests.0 < priors::stdin::TESTS
    }

    /// A step that names the scripted server needs it to answer, and no other step does.
    fn arrange_replies(&self, case: &mut Case, rng: &mut Rng) {
        for step in &mut case.steps {
            if !self.has_loopback || !step.args.iter().any(|arg| arg.contains_str(Reply::ADDRESS)) {
                step.replies.clear();
            } else if step.replies.is_empty() {
                step.replies = crate::kinds::service::replies(&self.values.grammar, rng);
            }
        }
    }

    fn note_effects(&mut self, case: &Case, line: &Line, observed: &Observation) {
        for flag in line.flags() {
            let feature = flag.feature(&self.interface);
            let option = flag.option(&self.interface);
            let mut is_first =
                |feature: &Feature| observed.effects.contains(feature) && self.with_effect.insert(feature.clone());
            let is_new_option = is_first(&feature);
            let new_value = flag.listed_feature(&self.interface).filter(is_first).map(|_| flag.values[0].text());
            // An option that restores a default, or refines this one or its value, shows only beside it.
            let refines = |other: &Opt| {
                let is_for_value = |value: &str| value.len() > 2 && other.name().split('-').any(|word| word == value);
                (is_new_option && other.is_related_to(option)) || new_value.as_deref().is_some_and(is_for_value)
            };
            let options = self.interface.commands[flag.id.0].options.iter().enumerate();
            let waiting = options.filter(|(at, _)| !self.settled.contains(&(flag.id.0, *at)));
            for (at, _) in waiting.filter(|(_, other)| refines(other)).take(MAX_FOLLOW_UPS) {
                self.frontier.add_option(case, (flag.id.0, at));
            }
            let listed =
                option.value.listed.iter().map(|value| self.interface.commands[flag.id.0].value_feature(option, value));
            if listed.chain([feature.clone()]).all(|feature| self.with_effect.contains(&feature)) {
                self.settled.insert(flag.id);
            }
        }
    }

    /// "--x requires --y" is worth one more try, with `--y`.
    fn plan_repair(&mut self, case: &Case, line: &Line, complaint: &[u8]) {
        let said = before_usage(complaint);
        let interface = &self.interface;
        let find = |name: &str| {
            interface.lineage(line.command).find_map(|at| {
                Some((
                    at,
                    interface.commands[at]
                        .options
                        .iter()
                        .position(|option| option.is_spelled(name) && !option.is_informative())?,
                ))
            })
        };
        // "One of -cxt" names three.
        let each = |name: &str| match find(name) {
            None if !name.starts_with("--") => {
                name[1..].chars().filter_map(|letter| find(&format!("-{letter}"))).collect()
            }
            found => Vec::from_iter(found),
        };
        let wanted = options_named_in(&said).flat_map(each).filter(|id| line.flags().all(|flag| flag.id != *id));
        wanted.take(MAX_FOLLOW_UPS).for_each(|id| self.frontier.add_option(case, id));
    }
}

impl Generator for CommandGenerator {
    fn pressing(&mut self, rng: &mut Rng) -> Option<Draft> {
        let (mut frontier, mut planner) = (std::mem::take(&mut self.frontier), std::mem::take(&mut self.planner));
        let (mut sweep, has_options) = (std::mem::take(&mut self.sweep), !planner.is_urgent());
        let mut sources = Vec::from(match (has_options, self.interface.terms.is_empty()) {
            (true, _) => LATER_SHARES,
            (false, true) => SHARES_FOR_OPTIONS,
            (false, false) => SHARES_FOR_TERMS,
        });
        // An example is kept even if an earlier one showed the same behaviour.
        let opening = |case: Case| match self.interface.examples.contains(&case) {
            true => {
                let about = self.interface.example(&case).map(ExampleSource::feature);
                Draft { purpose: Purpose::Illustrate, about, ..Draft::of(case) }
            }
            false => Draft { about: bare().contains(&case).then(|| Feature::Verb(String::new())), ..Draft::of(case) },
        };
        let is_crowded = self.interface.terms.len() + self.interface.examples.len() > CROWD;
        let mut draft = (is_crowded && rng.f64() < EARLY_OPTION_SHARE)
            .then(|| planner.next_early_option(self, rng))
            .flatten()
            .or_else(|| self.openers.pop_front_if(|_| !one_in(OPENERS_YIELD_ONE_IN, rng)).map(opening));
        while draft.is_none()
            && let Some(source) = weighted(sources.iter().copied(), rng)
        {
            sources.retain(|(other, _)| *other != source);
            draft = match source {
                Source::Configs => self.configs.next(&self.interface, &self.values.grammar, rng),
                Source::Sweep => sweep.next(self, has_options, rng),
                Source::Planner => planner.next(self, rng),
                Source::Frontier => (self.values.samples.next())
                    .or_else(|| self.helps.pop_front_if(|_| rng.bool()))
                    .or_else(|| frontier.next(self, rng)),
            };
        }
        (self.frontier, self.planner, self.sweep) = (frontier, planner, sweep);
        let mut draft = draft?;
        let planned = quick_hash(&draft.case);
        self.arrange_replies(&mut draft.case, rng);
        self.planner.follow(planned, &draft.case);
        Some(draft)
    }

    fn is_urgent(&self) -> bool {
        !self.openers.is_empty() || self.planner.is_urgent()
    }

    fn fresh(&mut self, rng: &mut Rng) -> Draft {
        if let Some(mut case) = (rng.f64() < TERM_SHARE).then(|| self.planner.roam(self, rng)).flatten() {
            self.arrange_replies(&mut case, rng);
            return Draft::of(case);
        }
        let mut draft = Draft { by_the_book: one_in(BY_THE_BOOK_ONE_IN, rng), ..Draft::default() };
        if !self.fixtures.is_empty()
            && self.values.bandit.decide("fixture", [(true, 1.0), (false, 2.0)], &mut draft, rng) == Some(true)
        {
            draft.case.files = self.fixtures[rng.usize(..self.fixtures.len())].clone();
        }
        let step = self.step(&[], &mut draft, rng);
        draft.case.steps.push(step);
        self.arrange_replies(&mut draft.case, rng);
        draft
    }

    fn vary(&mut self, draft: &mut Draft, parent: &Parent, rng: &mut Rng) -> bool {
        let changed = self.screens.vary(draft, parent, rng)
            || workflows::go_on(self, draft, parent, rng)
            || mutator::edit(self, draft, parent, rng);
        self.arrange_replies(&mut draft.case, rng);
        changed
    }

    fn learn(&mut self, draft: &Draft, observed: &Observation) {
        self.values.learn(draft, observed);
        self.screens.learn(draft.case.last_step(), observed);
        if observed.tested.contains(&Feature::Stdin) {
            self.stdin_tests =
                (self.stdin_tests.0 + 1, self.stdin_tests.1 + u32::from(observed.effects.contains(&Feature::Stdin)));
        }
        let line = Line::parse(&draft.case.last_step().args, &self.interface);
        self.planner.learn(&draft.case, &line, observed, &self.interface);
        self.sweep.learn(draft, &line, observed, &self.interface);
        self.configs.learn(&draft.case, &line, observed, &self.interface);
        if !observed.effects.is_empty() {
            self.note_effects(&draft.case, &line, observed);
        }
        for pair in
            line.flags().flat_map(|one| line.flags().filter(|other| one.id < other.id).map(|other| (one.id, other.id)))
        {
            let tries = self.clashes.entry(pair).or_default();
            *tries = if observed.accepted { i32::MIN } else { tries.saturating_add(1) };
        }
        if observed.accepted {
            let mut frontier = std::mem::take(&mut self.frontier);
            frontier.extend(self, &draft.case, observed);
            self.frontier = frontier;
        } else if observed.novelty > 0.0 {
            self.plan_repair(&draft.case, &line, &observed.outcome.last().stderr);
        }
    }

    fn add(&self, draft: &mut Draft, step: usize, feature: &Feature, rng: &mut Rng) {
        self.add_feature(draft, step, feature, rng);
    }

    fn ordinary(&self, is_wanted: &dyn Fn(&Feature) -> bool, rng: &mut Rng) -> Option<Draft> {
        let mut draft = self.planner.ordinary(self, is_wanted, rng)?;
        self.arrange_replies(&mut draft.case, rng);
        Some(draft)
    }

    fn formats(&self) -> Vec<&'static str> {
        self.values.likeliest_formats(NAMED_FORMATS)
    }

    fn swept(&self) -> Swept {
        self.sweep.swept.clone()
    }

    fn add_compared(&mut self, values: Vec<Bytes>) {
        self.values.compared.extend(values);
    }

    fn frozen(&self) -> Option<Box<dyn Generator>> {
        Some(Box::new(self.clone()))
    }
}

//! All that has been learned of a command-line program, which its sources share.

use std::rc::Rc;

use bstr::ByteSlice;
use fastrand::Rng;
use foldhash::{HashMap, HashSet};
use generate::{Draft, Generator, GeneratorConfig, Grammar, Observation, Parent, Policy, Purpose, one_in};
use learn::{Line, OptionId};
use model::{Bytes, Case, Feature, FileEntry, Interface, Reply, Surroundings, Swept};

use super::bases::Bases;
use super::composer::{self, Form};
use super::languages::Stage;
use super::order::Order;
use super::plan::{self, Experience};
use super::values::Values;
use super::{priors, sources};
use crate::kinds::terminal::TerminalGenerator;

/// Cases made from the priors alone, so that a choice which failed early gets another chance.
const AS_DOCUMENTED_ONE_IN: u32 = 12;
/// The formats of input that `learn` names.
const NAMED_FORMATS: usize = 3;
const OWNER_READS_AND_WRITES: u32 = 0o600;

#[derive(Clone)]
pub struct CommandGenerator {
    pub(super) interface: Rc<Interface>,
    pub(super) values: Values,
    pub(super) screens: TerminalGenerator,
    pub(super) fixtures: Rc<Vec<Vec<FileEntry>>>,
    has_loopback: bool,
    pub(super) confines_files: bool,
    pub(super) may_be_privileged: bool,
    pub(super) shard: Option<(usize, usize)>,
    pub(super) forms: Rc<Vec<Vec<(Form, f64)>>>,
    with_effect: HashSet<Feature>,
    /// The options that have shown an effect with each of their listed values.
    pub(super) settled: HashSet<OptionId>,
    /// For options that never were accepted together, how often they were tried.
    pub(super) clashes: HashMap<(OptionId, OptionId), i32>,
    pub(super) order: Order,
    /// How often stdin was taken away, and how often that mattered.
    stdin_tests: (u32, u32),
    pub(super) writes_files: bool,
    pub(super) experience: Experience,
    pub(super) bases: Bases,
    /// Where the original has run a program.
    pub(super) stages: Vec<Stage>,
    /// The moves that each walk of a sweep has made, in earlier runs too.
    pub(super) swept: Swept,
}

impl CommandGenerator {
    pub fn new(interface: Interface, config: GeneratorConfig) -> Self {
        let mut grammar = Grammar::new(&interface.vocabulary, &config.dictionary);
        grammar.learn("constant", config.constants);
        let options = interface.commands.iter().flat_map(|command| &command.options);
        grammar.learn("option-name", options.map(|option| option.name().trim_start_matches('-').to_owned()));
        let interface = Rc::new(interface);
        let values = Values::new(interface.clone(), grammar, config.samples, config.has_loopback);
        CommandGenerator {
            screens: TerminalGenerator::new(&interface.vocabulary, config.has_terminal),
            fixtures: Rc::new(config.fixtures),
            has_loopback: config.has_loopback,
            confines_files: config.confines_files,
            may_be_privileged: config.may_be_privileged,
            shard: config.shard,
            forms: Rc::new(composer::forms(&interface)),
            with_effect: HashSet::default(),
            settled: HashSet::default(),
            clashes: HashMap::default(),
            order: Order::default(),
            stdin_tests: (0, 0),
            writes_files: false,
            experience: Experience::new(&interface, &values.grammar),
            bases: Bases::default(),
            stages: Vec::new(),
            swept: config.swept,
            interface,
            values,
        }
    }

    pub(super) fn reads_stdin(&self) -> bool {
        self.stdin_tests.1 > 0 || self.stdin_tests.0 < priors::stdin::TESTS
    }

    pub(super) fn compose(&self, policy: Policy, rng: &mut Rng) -> Draft {
        let mut draft = Draft::default().under(policy);
        let odds = [(true, if self.values.walks.fixtures { 4.0 } else { 0.1 }), (false, 2.0)];
        if !self.fixtures.is_empty() && self.values.bandit.decide("fixture", odds, &mut draft, rng) == Some(true) {
            draft.case.files = self.fixtures[rng.usize(..self.fixtures.len())].clone();
        }
        self.add_step(&[], &mut draft, rng);
        draft
    }

    fn note_options(&mut self, Observation { draft, effects, accepted, .. }: &Observation) {
        self.with_effect.extend(effects.iter().cloned());
        for flag in draft.line.flags().filter(|_| !effects.is_empty()) {
            let (command, option) = (&self.interface.commands[flag.id.0], flag.option(&self.interface));
            let listed = option.value.listed.iter().map(|value| command.value_feature(option, value));
            if listed.chain([command.feature(option)]).all(|feature| self.with_effect.contains(&feature)) {
                self.settled.insert(flag.id);
            }
        }
        for one in draft.line.flags() {
            for other in draft.line.flags().filter(|other| one.id < other.id) {
                let tries = self.clashes.entry((one.id, other.id)).or_default();
                *tries = if *accepted { i32::MIN } else { tries.saturating_add(1) };
            }
        }
    }
}

impl Generator for CommandGenerator {
    fn fresh(&self, rng: &mut Rng) -> Draft {
        self.compose(if one_in(AS_DOCUMENTED_ONE_IN, rng) { Policy::Documented } else { Policy::Learned }, rng)
    }

    fn mutate(&mut self, parent: Parent, rng: &mut Rng) -> Option<Draft> {
        sources::any_mutation(self, parent, rng)
    }

    fn learn(&mut self, observed: &Observation) {
        self.values.learn(observed);
        self.screens.learn(observed);
        if observed.tested.contains(&Feature::Stdin) {
            self.stdin_tests =
                (self.stdin_tests.0 + 1, self.stdin_tests.1 + u32::from(observed.effects.contains(&Feature::Stdin)));
        }
        self.writes_files |= observed.accepted && !observed.outcome.last().files.is_empty();
        self.experience.learn(observed, &self.interface);
        self.bases.offer(observed, &self.interface);
        self.order.learn(observed);
        self.note_options(observed);
    }

    fn parse(&self, case: &Case) -> Line {
        Line::parse(&case.last_step().args, &self.interface)
    }

    fn complete(&self, draft: &mut Draft, rng: &mut Rng) {
        for file in draft.case.files.iter_mut().filter(|_| self.may_be_privileged) {
            file.mode.take_if(|mode| mode.0 & OWNER_READS_AND_WRITES != OWNER_READS_AND_WRITES);
        }
        self.screens.move_to_screen(draft, rng);
        // A run that is made to fail shows nothing else, so only the source that asks for one gets it.
        let may_fail = matches!(draft.purpose, Purpose::Question);
        for step in &mut draft.case.steps {
            let Surroundings { stdin, umask, .. } = step.surroundings;
            let stdin = stdin.filter(|_| step.terminal().is_none());
            step.surroundings =
                if may_fail { step.surroundings } else { Surroundings { stdin, umask, ..Surroundings::default() } };
        }
        // A step that names the scripted server needs it to answer, and no other step does.
        for step in &mut draft.case.steps {
            if !self.has_loopback || !step.args.iter().any(|arg| arg.contains_str(Reply::ADDRESS)) {
                step.replies.clear();
            } else if step.replies.is_empty() {
                step.replies = crate::kinds::service::replies(&self.values.grammar, rng);
            }
        }
    }

    fn add(&self, draft: &mut Draft, step: usize, feature: &Feature, rng: &mut Rng) {
        self.add_feature(draft, step, feature, rng);
    }

    fn ordinary(&self, is_wanted: &dyn Fn(&Feature) -> bool, rng: &mut Rng) -> Option<Draft> {
        plan::ordinary(self, is_wanted, rng)
    }

    fn lead(&self) -> f64 {
        self.screens.lead()
    }

    fn formats(&self) -> Vec<&'static str> {
        self.values.likeliest_formats(NAMED_FORMATS)
    }

    fn swept(&self) -> Swept {
        self.swept.clone()
    }

    fn add_compared(&mut self, values: Vec<Bytes>) {
        self.values.compared.extend(values);
    }

    fn frozen(&self) -> Option<Box<dyn Generator>> {
        Some(Box::new(self.clone()))
    }
}

#[cfg(test)]
mod tests {
    use model::{Mode, Step};

    use super::*;

    #[test]
    fn no_file_is_locked_where_only_the_rebuild_would_be_stopped() {
        let modes = |may_be_privileged| {
            let file = |mode| FileEntry { mode: Some(Mode(mode)), ..FileEntry::file(format!("f{mode}"), "a") };
            let mut draft = Draft::of(Case { files: [0, 0o444, 0o755].map(file).into(), steps: vec![Step::default()] });
            let config = GeneratorConfig { may_be_privileged, ..GeneratorConfig::default() };
            CommandGenerator::new(Interface::blank(), config).complete(&mut draft, &mut Rng::with_seed(1));
            Vec::from_iter(draft.case.files.iter().filter_map(|file| Some(file.mode?.0)))
        };
        assert_eq!([false, true].map(modes), [vec![0, 0o444, 0o755], vec![0o755]]);
    }
}

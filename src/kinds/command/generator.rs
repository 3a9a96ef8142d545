//! Proposes command lines with their input.

use std::collections::VecDeque;
use std::rc::Rc;

use bstr::ByteSlice;
use fastrand::Rng;
use foldhash::{HashMap, HashSet};

use super::frontier::Frontier;
use super::plan::{Planner, illustration};
use super::values::{Setting, Values, option_slot};
use super::{mutator, priors, workflows};
use crate::generate::Grammar;
use crate::generate::{FuzzInput, Generator, GeneratorConfig, Observation, Parent, trees};
use crate::generate::{one_in, weighted};
use crate::kinds::terminal::TerminalGenerator;
use crate::learn::{Flag, Item, Line, OptionId, kinds_for, options_named_in};
use crate::model::{Bytes, Case, Feature, FileEntry, Interface, Operand, Opt, Reply, Step, Takes, Value, quick_hash};

/// Of the pressing cases, while the plan for a program's terms is urgent. The rest are the frontier's.
const URGENT_PLAN_SHARE: f64 = 0.75;
/// Hundreds of examples for a slow program must not use up a short run.
const OPENERS_YIELD_ONE_IN: u32 = 4;
/// The odds of a spelling or an order that the docs do not show.
const OTHER_SPELLING: f64 = 0.07;
/// Of the fresh cases, where terms are known to work.
const TERM_SHARE: f64 = 0.6;
/// So that a long dictionary does not delay all else.
const OPENING_WORDS: usize = 20;
/// The options that one effect or one complaint may add to the frontier.
const MAX_FOLLOW_UPS: usize = 8;
/// Cases made from the priors alone, so that a choice which failed early gets another chance.
const BY_THE_BOOK_ONE_IN: u32 = 12;

#[derive(Clone)]
pub struct CommandGenerator {
    pub(super) interface: Rc<Interface>,
    pub(super) values: Values,
    pub(super) screens: TerminalGenerator,
    pub(super) fixtures: Rc<Vec<Vec<FileEntry>>>,
    has_loopback: bool,
    shard: Option<(usize, usize)>,
    /// For each command, the forms from the docs and then the usual ones, with their priors.
    forms: Rc<Vec<Vec<(Form, f64)>>>,
    with_effect: HashSet<Feature>,
    /// The options that have shown an effect with each of their listed values.
    pub(super) settled: HashSet<OptionId>,
    /// For options that never were accepted together, how often they were tried.
    clashes: HashMap<(OptionId, OptionId), i32>,
    /// How often stdin was taken away, and how often that mattered.
    stdin_tests: (u32, u32),
    /// What runs first, the docs' examples among them.
    openers: VecDeque<Case>,
    /// The cases that only ask for help or the version.
    helps: VecDeque<Case>,
    frontier: Frontier,
    pub(super) planner: Planner,
}

type Form = Vec<Operand>;

fn usual_forms() -> Vec<Form> {
    let operand = |name: &&str| Operand {
        value: Value { name: (*name).into(), kinds: kinds_for(name, ""), ..Value::default() },
        ..Operand::default()
    };
    let forms: [&[&str]; 6] = [&[], &["file"], &["?"], &["?", "file"], &["?", "??"], &["path", "dest"]];
    forms.iter().map(|names| names.iter().map(operand).collect()).collect()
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
        let forms = interface.commands.iter().map(|command| {
            let prior = match command.forms.as_slice() {
                [] => 1.0,
                [only] if only.is_empty() => priors::form::BESIDE_FLAGS_ONLY,
                _ => priors::form::BESIDE_DOCUMENTED,
            };
            let documented = command.forms.iter().map(|form| {
                (form.clone(), if form.is_empty() && command.forms.len() > 1 { priors::form::BARE } else { 1.0 })
            });
            documented.chain(usual_forms().into_iter().map(|form| (form, prior))).collect()
        });
        let forms = Rc::new(forms.collect());
        let screens = TerminalGenerator::new(&interface.vocabulary, config.has_terminal);
        let informative = interface.commands.iter().flat_map(|command| {
            let names =
                command.options.iter().filter(|option| option.is_informative()).flat_map(|option| &option.names);
            names.map(|name| Case::single(Step::with_args(command.path.iter().chain([name]).map(String::as_str))))
        });
        let bare = [Case::single(Step::default()), Case::single(Step::with_args(["--no-such-option"]))];
        let openers = bare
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
        let (with_effect, settled, clashes, stdin_tests) = Default::default();
        let (frontier, planner) = (Frontier::opening(&interface), Planner::new(&interface));
        let (fixtures, has_loopback, shard) = (Rc::new(config.fixtures), config.has_loopback, config.shard);
        CommandGenerator {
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
            planner,
        }
    }

    pub(super) fn reads_stdin(&self) -> bool {
        self.stdin_tests.1 > 0 || self.stdin_tests.0 < priors::stdin::TESTS
    }

    /// Favours options that have shown no effect yet, and those that the line's own options mention.
    pub(super) fn pick_option(&self, line: &Line, rng: &mut Rng) -> Option<OptionId> {
        use priors::option::*;
        let interface = &self.interface;
        let present: Vec<&Flag> = line.flags().collect();
        let candidates = interface
            .lineage(line.command)
            .flat_map(|at| (0..interface.commands[at].options.len()).map(move |index| (at, index)));
        let weight = |id: OptionId| {
            let option = &interface.commands[id.0].options[id.1];
            let eagerness = if self.settled.contains(&id) {
                1.0
            } else {
                1.0 + EAGERNESS / (1.0 + self.values.bandit.tries(id) / PATIENCE)
            };
            let is_related = present.iter().any(|flag| flag.option(interface).is_related_to(option));
            let clashes = present.iter().any(|flag| {
                flag.id == id
                    || self.clashes.get(&(flag.id.min(id), flag.id.max(id))).is_some_and(|tries| *tries > CLASH_TRIES)
            });
            let is_ours = self.shard.is_some_and(|(number, count)| id.1 % count == number);
            let factors = [
                (option.is_informative(), INFORMATIVE),
                (option.hidden, HIDDEN),
                (is_related, RELATED),
                (clashes, CLASHING),
                (is_ours, OF_THIS_SHARD),
                (option.takes != Takes::Nothing, WITH_VALUE),
            ];
            let share = if id.0 == line.command {
                1.0
            } else {
                (INHERITED / interface.commands[id.0].options.len() as f64).min(1.0)
            };
            factors.iter().filter(|(applies, _)| *applies).map(|(_, factor)| factor).product::<f64>()
                * share
                * eagerness
                * self.values.bandit.weight(id)
        };
        weighted(candidates.map(|id| (id, weight(id))), rng)
    }

    pub(super) fn add_option(
        &self,
        line: &mut Line,
        id: OptionId,
        setting: &Setting,
        draft: &mut FuzzInput,
        rng: &mut Rng,
    ) -> Flag {
        let option = &self.interface.commands[id.0].options[id.1];
        draft.chose(id);
        let name = &option.names[rng.usize(..option.names.len())];
        let is_long = name.starts_with("--");
        let count = match option.takes {
            Takes::Nothing => 0,
            Takes::Optional => {
                // A short name beside a long one seldom takes the long one's optional value.
                let is_usual = is_long || option.names.len() == 1;
                usize::from(name == "-#" || one_in(priors::option::UNUSUAL_ONE_IN, rng) != is_usual)
            }
            Takes::One => 1,
            Takes::Two => 2,
        };
        let mut values = Vec::new();
        for position in 0..count {
            values.extend(
                self.values.make(option_slot(option, position), &option.value, setting, draft, rng).into_iter().take(1),
            );
        }
        // Of two values the first is often a name, which a program among the operands can use.
        if let Some(Item::Operand(code)) = line.items.iter_mut().find(|item| matches!(item, Item::Operand(_)))
            && values.len() == 2
            && self.values.bandit.decide((id, "binds"), [(true, 1.0), (false, 1.0)], draft, rng) == Some(true)
        {
            (values[0], *code) = ("x".into(), "$x".into());
        }
        // Mostly as the docs have it, so that a rebuild that lacks another spelling can still show its other bugs.
        let styles = [true, false]
            .map(|attached| (attached, if attached == (is_long && option.is_joined) { 1.0 } else { OTHER_SPELLING }));
        let attached = option.takes == Takes::Optional
            || (count == 1 && self.values.bandit.decide(("attach", is_long), styles, draft, rng) == Some(true));
        let flag = Flag {
            id,
            spelled: if name == "-#" { "-".into() } else { name.clone() },
            values,
            attached,
            bundled: rng.f64() < OTHER_SPELLING,
        };
        // An option stands after the word of its own command, and before that of the next.
        let words = line.items.iter().enumerate().filter(|(_, item)| matches!(item, Item::Word(_))).map(|(at, _)| at);
        let depth = self.interface.commands[id.0].path.len();
        let start = depth.checked_sub(1).and_then(|own| words.clone().nth(own)).map_or(0, |at| at + 1);
        let run = line.items[start..].iter().take_while(|item| matches!(item, Item::Flag(_))).count();
        // Predicates follow the paths that they test, and all of them then stand there.
        let orders = [(true, OTHER_SPELLING / 2.0), (false, 1.0)];
        let has_operands = matches!(line.items.get(start + run), Some(Item::Operand(_)));
        let at = match has_operands && self.values.bandit.decide("options last", orders, draft, rng) == Some(true) {
            true => line.items.len(),
            false => start + if one_in(priors::option::UNUSUAL_ONE_IN, rng) { rng.usize(..=run) } else { run },
        };
        line.items.insert(at, Item::Flag(flag.clone()));
        flag
    }

    /// The slot of the operand at `index` among `count`.
    pub(super) fn operand_slot(&self, command: usize, index: usize, count: usize) -> (u64, &Value) {
        let forms = self.forms[command].iter().map(|(form, _)| form);
        let fits = |form: &&Vec<Operand>| {
            form.iter().filter(|operand| !operand.optional).count() <= count
                && !form.is_empty()
                && (count <= form.len() || form.iter().any(|operand| operand.repeats))
        };
        let form = forms.clone().find(fits).unwrap_or(&self.forms[command][self.forms[command].len() - 2].0);
        let repeating = form.iter().position(|operand| operand.repeats).unwrap_or(form.len() - 1);
        let surplus = count.saturating_sub(form.len());
        let operand = &form
            [if index <= repeating { index } else { index.saturating_sub(surplus).max(repeating) }.min(form.len() - 1)];
        (quick_hash((command, &operand.value.name)), &operand.value)
    }

    /// A new step for the draft's case. `seen` holds what earlier steps used and printed.
    pub(super) fn step(&self, seen: &[Bytes], draft: &mut FuzzInput, rng: &mut Rng) -> Step {
        let interface = &self.interface;
        let bandit = &self.values.bandit;
        let commands = interface.commands.iter().enumerate().map(|(at, command)| {
            use priors::command::*;
            let usual = if at == 0 && command.options.len() < FEW_OPTIONS { DISPATCHER } else { 1.0 };
            (
                at,
                if command.is_informative() {
                    INFORMATIVE
                } else {
                    usual + (command.options.len() as f64).sqrt().min(MOST_FOR_OPTIONS)
                },
            )
        });
        let command = bandit.decide(("command", seen.is_empty()), commands, draft, rng).unwrap_or(0);
        self.step_of(command, seen, draft, rng)
    }

    pub(super) fn step_of(&self, command: usize, seen: &[Bytes], draft: &mut FuzzInput, rng: &mut Rng) -> Step {
        let (interface, bandit) = (&self.interface, &self.values.bandit);
        let mut line = Line { command, items: Vec::new() };
        for at in interface.lineage(command).collect::<Vec<_>>().into_iter().rev() {
            let named = &interface.commands[at];
            let word =
                rng.choice(&named.aliases).filter(|_| one_in(priors::command::ALIAS_ONE_IN, rng)).or(named.path.last());
            line.items.extend(word.map(|word| Item::Word(word.as_str().into())));
        }
        let (data, ending) = self.values.data(command, draft, rng);
        let files_before = draft.case.files.len();
        let forms = self.forms[command].iter().enumerate().map(|(at, (_, prior))| (at, *prior));
        let form = &self.forms[command][bandit.decide(("form", command), forms, draft, rng).unwrap_or(0)].0;
        for operand in form {
            use priors::operand::*;
            let slot = quick_hash((command, &operand.value.name));
            let (none, more) =
                (if operand.optional { 1.0 } else { MISSING }, if operand.repeats { 1.0 } else { SURPLUS });
            let count = bandit
                .decide((slot, "count"), [(0, none), (1, 1.0), (2, TWICE * more), (3, THRICE * more)], draft, rng)
                .unwrap_or(1);
            for _ in 0..count {
                let other = (draft.case.files.len() > files_before).then(|| self.values.data(command, draft, rng));
                let (data, ending) = other.as_ref().map_or((&data, ending), |(data, ending)| (data, *ending));
                line.items.extend(
                    self.values
                        .make(slot, &operand.value, &Setting { data, ending, seen }, draft, rng)
                        .into_iter()
                        .map(Item::Operand),
                );
            }
        }
        if self.values.walks.work_folder
            && draft.case.files.is_empty()
            && bandit.decide(("tree", command), [(true, 2.0), (false, 1.0)], draft, rng) == Some(true)
        {
            trees::plant(&mut draft.case, "", &data, rng);
        }
        let has_file = draft.case.files.len() > files_before;
        for _ in 0..bandit.decide(("options", command), priors::option::COUNTS, draft, rng).unwrap_or(1) {
            if let Some(id) = self.pick_option(&line, rng) {
                self.add_option(&mut line, id, &Setting { data: &data, ending, seen }, draft, rng);
            }
        }
        let wants_stdin = line.operands().any(|operand| operand == "-")
            || if has_file || !self.reads_stdin() {
                one_in(priors::stdin::NEEDLESS_ONE_IN, rng)
            } else {
                !one_in(priors::stdin::MISSING_ONE_IN, rng)
            };
        let mut step = Step {
            args: line.render(),
            stdin: if wants_stdin { data.into() } else { Bytes::default() },
            ..Step::default()
        };
        self.screens.dress(&mut step, bandit, draft, rng);
        step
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
        let said = complaint.split_str("sage:").next().unwrap_or_default().to_str_lossy();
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
    fn pressing(&mut self, rng: &mut Rng) -> Option<FuzzInput> {
        let (mut frontier, mut planner) = (std::mem::take(&mut self.frontier), std::mem::take(&mut self.planner));
        let plan_share = if planner.is_urgent() && !self.interface.terms.is_empty() { URGENT_PLAN_SHARE } else { 0.5 };
        let draft = (self.openers.pop_front_if(|_| !one_in(OPENERS_YIELD_ONE_IN, rng)).map(illustration))
            .or_else(|| (rng.f64() < plan_share).then(|| planner.next(self, rng)).flatten())
            .or_else(|| self.helps.pop_front_if(|_| rng.bool()).map(FuzzInput::of))
            .or_else(|| frontier.next(self, rng))
            .or_else(|| planner.next(self, rng));
        (self.frontier, self.planner) = (frontier, planner);
        let mut draft = draft?;
        let planned = quick_hash(&draft.case);
        self.arrange_replies(&mut draft.case, rng);
        self.planner.follow(planned, &draft.case);
        Some(draft)
    }

    fn is_urgent(&self) -> bool {
        !self.openers.is_empty() || self.planner.is_urgent()
    }

    fn fresh(&mut self, rng: &mut Rng) -> FuzzInput {
        if let Some(mut case) = (rng.f64() < TERM_SHARE).then(|| self.planner.roam(self, rng)).flatten() {
            self.arrange_replies(&mut case, rng);
            return FuzzInput::of(case);
        }
        let mut draft = FuzzInput { by_the_book: one_in(BY_THE_BOOK_ONE_IN, rng), ..FuzzInput::default() };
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

    fn vary(&mut self, draft: &mut FuzzInput, parent: &Parent, rng: &mut Rng) -> bool {
        let changed = self.screens.vary(draft, parent, rng)
            || workflows::go_on(self, draft, parent, rng)
            || mutator::edit(self, draft, parent, rng);
        self.arrange_replies(&mut draft.case, rng);
        changed
    }

    fn learn(&mut self, draft: &FuzzInput, observed: &Observation) {
        self.values.learn(draft, observed);
        self.screens.learn(draft.case.last_step(), observed);
        if observed.tested.contains(&Feature::Stdin) {
            self.stdin_tests =
                (self.stdin_tests.0 + 1, self.stdin_tests.1 + u32::from(observed.effects.contains(&Feature::Stdin)));
        }
        let line = Line::parse(&draft.case.last_step().args, &self.interface);
        self.planner.learn(&draft.case, &line, observed, &self.interface);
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

    fn frozen(&self) -> Option<Box<dyn Generator>> {
        Some(Box::new(self.clone()))
    }
}

//! Makes the most of a good case: the user's, or one in which the original does much. It gets each option, each
//! listed value, each word and each trait of the data. An option that changes its result then gets each other option.

use std::sync::Arc;

use bstr::ByteSlice;
use fastrand::Rng;
use foldhash::{HashMap, HashSet};
use generate::{Draft, Observation, Parents, Policy, Purpose, Source, formats};
use learn::{OptionId, is_refusal};
use model::{Kind, StepOutcome, quick_hash};

use crate::kinds::command::CommandGenerator;
use crate::kinds::command::bases::{is_odd, sort_of};
use crate::kinds::command::moves::{Editor, Move, input};
use crate::kinds::command::sweep::{interleave, traits_of_data};

/// Of a case that the search itself found.
const MAX_FLAGS: usize = 2;
const MAX_BYTES: usize = 20_000;
const MAX_OUTPUT_BYTES: usize = 40_000;
const TREE_FILES: usize = 5;
/// More lines show no more.
const ENOUGH_LINES: usize = 60;
const LEAST_RICHNESS: usize = 3;
/// A case is amplified if it is this many times as rich as the last of its sort.
const RICHER: usize = 2;
/// How often a case gets each of the moves that chance fills in.
const DRAWS: usize = 12;
/// Against 1 for a good case without options or oddities.
const PAIRS: f64 = 0.1;
const FOR_EACH_ODDITY: f64 = 0.3;
const MAX_RESULTS: usize = 20_000;
const MAX_WALKS: usize = 400;

pub struct Base {
    draft: Draft,
    result: StepOutcome,
    prior: f64,
    /// The option that was added to a good case to make this one.
    first: Option<OptionId>,
}

struct Walk {
    base: Arc<Base>,
    /// The last is made next. They are listed when the walk has its first turn.
    moves: Option<Vec<Move>>,
    tries: f64,
    /// The tries that worked, with another result than the base's.
    changes: f64,
}

#[derive(Default)]
pub struct Amplifier {
    /// Its cases are the user's, and not those that the search finds.
    is_users: bool,
    walks: Vec<Walk>,
    /// The results so far, each with its input. One that comes from two inputs comes from neither.
    results: HashMap<u64, u64>,
    richest: HashMap<u64, usize>,
    /// The options that have been the first of pairs, in order.
    paired: Vec<OptionId>,
}

/// The different lines that it printed and wrote, and the files.
fn richness(result: &StepOutcome) -> usize {
    let texts = [&result.stdout].into_iter().chain(result.files.iter().map(|file| &file.content));
    let lines: HashSet<&[u8]> = texts.flat_map(|text| text.lines()).take(4 * ENOUGH_LINES).collect();
    (lines.len() + result.files.len()).min(ENOUGH_LINES)
}

/// What makes it less than the plainest use: options, odd arguments and odd text.
fn oddities(Draft { case, line, .. }: &Draft) -> i32 {
    let has_odd_value = case.last_step().args.iter().any(|arg| arg.is_empty() || is_odd(arg));
    let has_odd_text = formats::is_text(input(case)) && is_odd(input(case));
    line.flags().count() as i32 + i32::from(has_odd_value) + i32::from(has_odd_text)
}

fn works(observed: &Observation) -> bool {
    let is_refused = matches!(observed.difference, Some(Kind::MissingOption | Kind::Rejects | Kind::Hang));
    observed.accepted && !is_refusal(observed.outcome.last()) && !observed.is_costly() && !is_refused
}

impl Walk {
    /// A case whose result no option changes, or that most of them spoil, soon gives way.
    fn promise(&self) -> f64 {
        self.base.prior * ((self.changes + 2.0) / (self.tries + 3.0)).powi(2)
    }
}

impl Amplifier {
    pub fn of_users() -> Self {
        Amplifier { is_users: true, ..Amplifier::default() }
    }

    fn begin(&mut self, observed: &Observation, prior: f64, first: Option<OptionId>) {
        let result = observed.outcome.last().clone();
        let prior = prior * (richness(&result) as f64).sqrt().max(1.0);
        let base = Arc::new(Base { draft: observed.draft.as_base(), result, prior, first });
        self.walks.push(Walk { base, moves: None, tries: 0.0, changes: 0.0 });
        if self.walks.len() > MAX_WALKS {
            let least =
                (0..self.walks.len()).min_by(|a, b| self.walks[*a].promise().total_cmp(&self.walks[*b].promise()));
            least.into_iter().for_each(|at| _ = self.walks.swap_remove(at));
        }
    }

    /// In the order in which they are popped.
    fn moves(&self, Base { draft, first, .. }: &Base, generator: &CommandGenerator, rng: &mut Rng) -> Vec<Move> {
        let interface = &generator.interface;
        let own = |at: usize| (0..interface.commands[at].options.len()).map(move |index| (at, index));
        let option = |id: OptionId| &interface.commands[id.0].options[id.1];
        // An earlier first has met this one already.
        let met = first.and_then(|id| self.paired.iter().position(|other| *other == id)).unwrap_or(0);
        let is_open = |id: &OptionId| !option(*id).is_informative() && !self.paired[..met].contains(id);
        let mut ids = Vec::from_iter(interface.lineage(draft.line.command).flat_map(own).filter(is_open));
        rng.shuffle(&mut ids);
        ids.sort_by_key(|id| (option(*id).hidden, generator.settled.contains(id)));
        let mut lists = vec![Vec::from_iter(ids.iter().copied().map(Move::Add))];
        if first.is_none() {
            let listed =
                |id: &OptionId| (0..option(*id).value.listed.len()).map(|at| Move::AddListed(*id, at)).collect();
            lists[0].extend(interleave(ids.iter().map(listed).collect()));
            let drawn = [Move::Fit, Move::Relate, Move::Enrich, Move::Fit, Move::NewValue];
            lists.push((0..DRAWS).flat_map(|_| drawn.clone()).collect());
        }
        if first.is_none() && self.is_users {
            let mut terms = Vec::from_iter((0..interface.terms.len()).map(Move::PutTerm));
            rng.shuffle(&mut terms);
            lists.extend([terms, traits_of_data(draft, &[], &generator.values.grammar, rng)]);
        }
        interleave(lists).into_iter().rev().collect()
    }

    /// Whether it is plain, and much richer than any case of its sort so far.
    fn is_good(&mut self, Observation { draft: draft @ Draft { case, line, .. }, outcome, .. }: &Observation) -> bool {
        let (result, flags) = (outcome.last(), line.flags().count());
        let is_plain = flags <= MAX_FLAGS && case.last_step().env.is_empty() && result.exit.is_success();
        if !is_plain
            || self.richest.len() >= MAX_RESULTS
            || case.size() > MAX_BYTES
            || outcome.size() > MAX_OUTPUT_BYTES
        {
            return false;
        }
        let given = quick_hash(Vec::from_iter(case.data()));
        if self.results.len() < MAX_RESULTS && *self.results.entry(quick_hash(result)).or_insert(given) != given {
            return false;
        }
        let data = (case.files.len() < TREE_FILES).then(|| sort_of(input(case)));
        let picks = result.stdout.lines().count() < case.data().map(|data| data.lines().count()).sum::<usize>() / 2;
        let output = (picks, result.files.is_empty(), result.stderr.is_empty());
        let sort = quick_hash((line.command, oddities(draft), line.operands().count().min(2), data, output));
        let (richness, known) = (richness(result), self.richest.entry(sort).or_default());
        (richness >= LEAST_RICHNESS.max(*known * RICHER)).then(|| *known = richness).is_some()
    }
}

impl Source<CommandGenerator> for Amplifier {
    /// The base, and the option that it was given.
    type Ticket = (Arc<Base>, Option<OptionId>);

    fn next(
        &mut self,
        generator: &mut CommandGenerator,
        _: &dyn Parents,
        rng: &mut Rng,
    ) -> Option<(Draft, Self::Ticket)> {
        loop {
            let at = generate::weighted(self.walks.iter().map(Walk::promise).enumerate(), rng)?;
            let base = self.walks[at].base.clone();
            let moves = self.walks[at].moves.take().unwrap_or_else(|| self.moves(&base, generator, rng));
            let Some(next) = self.walks[at].moves.insert(moves).pop() else {
                self.walks.swap_remove(at);
                continue;
            };
            let id = if let Move::Add(id) | Move::AddListed(id, _) = next { Some(id) } else { None };
            let editor = Editor::after(generator, base.draft.clone().under(Policy::Safe), &base.result, rng);
            let Some(mut draft) = editor.once(next) else { continue };
            if let Some((command, at)) = id.filter(|id| !generator.settled.contains(id)) {
                let command = &generator.interface.commands[command];
                draft.purpose = Purpose::Prove(command.feature(&command.options[at]));
            }
            return Some((draft, (base, id)));
        }
    }

    fn redeem(&mut self, _: &mut CommandGenerator, (base, id): Self::Ticket, observed: Option<&Observation>) {
        let Some(observed) = observed else { return };
        let (result, before) = (observed.outcome.last(), &base.result);
        let is_changed = works(observed) && (&result.stdout, &result.files) != (&before.stdout, &before.files);
        if let Some(walk) = self.walks.iter_mut().find(|walk| Arc::ptr_eq(&walk.base, &base)) {
            (walk.tries, walk.changes) = (walk.tries + 1.0, walk.changes + f64::from(is_changed));
        }
        let is_telling = is_changed && richness(result) > 0 && observed.outcome.size() < MAX_OUTPUT_BYTES;
        if let Some(id) = id.filter(|id| is_telling && base.first.is_none() && !self.paired.contains(id)) {
            self.paired.push(id);
            self.begin(observed, PAIRS, Some(id));
        }
    }

    fn observe(&mut self, generator: &mut CommandGenerator, observed: &Observation) {
        let Draft { case, line, purpose, .. } = observed.draft;
        if !works(observed) || !case.is_on_pipes() || line.informative(&generator.interface).is_some() {
            return;
        }
        match matches!(purpose, Purpose::Seed) {
            true if self.is_users => self.begin(observed, 1.0, None),
            false if !self.is_users && self.is_good(observed) => {
                self.begin(observed, FOR_EACH_ODDITY.powi(oddities(observed.draft)), None);
            }
            _ => {}
        }
    }
}

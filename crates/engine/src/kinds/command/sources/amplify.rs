//! Makes the most of a good case: the user's, or one in which the original does much. It gets each option, each
//! listed value, each word and each trait of the data. An option that changes its result then gets each other option.

use std::sync::Arc;

use bstr::ByteSlice;
use fastrand::Rng;
use foldhash::{HashMap, HashSet};
use generate::{Draft, Observation, Parents, Policy, Purpose, Source};
use learn::{OptionId, is_refusal};
use model::{Kind, StepOutcome, quick_hash};

use crate::kinds::command::CommandGenerator;
use crate::kinds::command::bases::sort_of;
use crate::kinds::command::moves::{Editor, Move, input};
use crate::kinds::command::sweep::{interleave, traits_of_data};

/// Of a case that the search itself found.
const MAX_FLAGS: usize = 2;
const MAX_BYTES: usize = 20_000;
const MAX_OUTPUT_BYTES: usize = 40_000;
/// More lines show no more.
const ENOUGH_LINES: usize = 60;
const LEAST_RICHNESS: usize = 3;
/// A case is amplified if it is this many times as rich as the last of its sort.
const RICHER: usize = 2;
/// How often a case gets each of the moves that chance fills in.
const DRAWS: usize = 8;
/// Beside 1 for a case without options that the search found.
const USERS: f64 = 3.0;
const PAIRS: f64 = 0.03;
const FOR_EACH_FLAG: f64 = 0.3;
const MAX_RESULTS: usize = 20_000;
const MAX_WALKS: usize = 400;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Lane {
    Users,
    Found,
    Pairs,
}

pub struct Base {
    draft: Draft,
    result: StepOutcome,
    richness: usize,
    lane: Lane,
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

impl Walk {
    /// A case whose result no option changes, or that most of them spoil, soon gives way.
    fn promise(&self) -> f64 {
        let Base { draft, richness, lane, .. } = &*self.base;
        let prior = match lane {
            Lane::Users => USERS,
            Lane::Found => FOR_EACH_FLAG.powi(draft.line.flags().count() as i32),
            Lane::Pairs => PAIRS,
        };
        prior * (*richness as f64).sqrt().max(1.0) * ((self.changes + 2.0) / (self.tries + 3.0)).powi(2)
    }
}

#[derive(Default)]
pub struct Amplifier {
    walks: Vec<Walk>,
    /// The results of the cases so far, each with its input. One that comes from two inputs comes from neither.
    results: HashMap<u64, u64>,
    richest: HashMap<u64, usize>,
    /// The options that have been the first of pairs.
    paired: HashSet<(OptionId, Lane)>,
}

/// The different lines that it printed and wrote, and the files.
fn richness(result: &StepOutcome) -> usize {
    let texts = [&result.stdout].into_iter().chain(result.files.iter().map(|file| &file.content));
    let lines: HashSet<&[u8]> = texts.flat_map(|text| text.lines()).take(4 * ENOUGH_LINES).collect();
    (lines.len() + result.files.len()).min(ENOUGH_LINES)
}

fn works(observed: &Observation) -> bool {
    let is_refused = matches!(observed.difference, Some(Kind::MissingOption | Kind::Rejects | Kind::Hang));
    observed.accepted && !is_refusal(observed.outcome.last()) && !observed.is_costly() && !is_refused
}

fn moves(Base { draft, lane, first, .. }: &Base, generator: &CommandGenerator, rng: &mut Rng) -> Vec<Move> {
    let interface = &generator.interface;
    let ids = interface
        .lineage(draft.line.command)
        .flat_map(|at| (0..interface.commands[at].options.len()).map(move |index| (at, index)));
    let option = |id: OptionId| &interface.commands[id.0].options[id.1];
    let mut ids = Vec::from_iter(ids.filter(|id| !option(*id).is_informative()));
    rng.shuffle(&mut ids);
    ids.sort_by_key(|id| (option(*id).hidden, generator.settled.contains(id)));
    let mut lists = vec![Vec::from_iter(ids.iter().copied().map(Move::Add))];
    if first.is_none() {
        let listed = |id: &OptionId| (0..option(*id).value.listed.len()).map(|at| Move::AddListed(*id, at)).collect();
        lists[0].extend(interleave(ids.iter().map(listed).collect()));
        let drawn = [Move::Fit, Move::Relate, Move::Enrich, Move::Fit, Move::NewValue];
        lists.push((0..DRAWS).flat_map(|_| drawn.clone()).collect());
    }
    if *lane == Lane::Users {
        let mut terms = Vec::from_iter((0..interface.terms.len()).map(Move::PutTerm));
        rng.shuffle(&mut terms);
        lists.extend([terms, traits_of_data(draft, &[], &generator.values.grammar, rng)]);
    }
    interleave(lists).into_iter().rev().collect()
}

impl Amplifier {
    fn begin(&mut self, observed: &Observation, lane: Lane, first: Option<OptionId>) {
        let result = observed.outcome.last().clone();
        let base = Base { draft: observed.draft.as_base(), richness: richness(&result), result, lane, first };
        if lane == Lane::Users || self.walks.len() < MAX_WALKS {
            self.walks.push(Walk { base: base.into(), moves: None, tries: 0.0, changes: 0.0 });
        }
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
            let walk = &mut self.walks[at];
            let Some(next) = walk.moves.get_or_insert_with(|| moves(&walk.base, generator, rng)).pop() else {
                self.walks.swap_remove(at);
                continue;
            };
            let base = walk.base.clone();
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
        if let Some(id) = id.filter(|id| is_telling && base.first.is_none() && self.paired.insert((*id, base.lane))) {
            self.begin(observed, Lane::Pairs, Some(id));
        }
    }

    fn observe(&mut self, generator: &mut CommandGenerator, observed: &Observation) {
        let Draft { case, line, purpose, .. } = observed.draft;
        if !works(observed) || !case.is_on_pipes() {
            return;
        } else if matches!(purpose, Purpose::Seed) {
            return self.begin(observed, Lane::Users, None);
        }
        let (result, flags) = (observed.outcome.last(), line.flags().count());
        let is_plain = flags <= MAX_FLAGS && case.last_step().env.is_empty();
        if !is_plain
            || case.size() > MAX_BYTES
            || observed.outcome.size() > MAX_OUTPUT_BYTES
            || !result.exit.is_success()
        {
            return;
        }
        let given = quick_hash(Vec::from_iter(case.data()));
        if self.results.len() < MAX_RESULTS && *self.results.entry(quick_hash(result)).or_insert(given) != given {
            return;
        }
        let is_tree = case.files.len() > 4;
        let sort = (!is_tree).then(|| sort_of(input(case)));
        let picks = result.stdout.lines().count() < case.data().map(|data| data.lines().count()).sum::<usize>() / 2;
        let key = quick_hash((
            line.command,
            flags,
            sort,
            picks,
            result.files.is_empty(),
            result.stderr.is_empty(),
            line.operands().count().min(2),
        ));
        let (richness, known) = (richness(result), self.richest.entry(key).or_default());
        if richness >= LEAST_RICHNESS.max(*known * RICHER) && line.informative(&generator.interface).is_none() {
            *known = richness;
            self.begin(observed, Lane::Found, None);
        }
    }
}

//! Makes the most of a good case: the user's, or one in which the original does much. It gets each option, each
//! listed value, each word and each trait of the data. An option that changes its result then gets each other option.

use std::collections::VecDeque;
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

#[derive(Clone, Copy, PartialEq)]
pub enum Lane {
    Users,
    Found,
    Pairs,
}

pub struct Base {
    draft: Draft,
    result: StepOutcome,
    lane: Lane,
    /// The option that was added to a good case to make this one.
    first: Option<OptionId>,
}

struct Walk {
    base: Arc<Base>,
    /// The last is made next. They are listed when the walk has its first turn.
    moves: Option<Vec<Move>>,
}

#[derive(Default)]
pub struct Amplifier {
    lanes: [VecDeque<Walk>; 3],
    richest: HashMap<u64, usize>,
    /// The options that have been the first of pairs, each with its lane's case if that is the user's.
    paired: HashSet<(OptionId, u64)>,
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
    let ids = interface.lineage(draft.line.command).flat_map(|at| (0..interface.commands[at].options.len()).map(move |index| (at, index)));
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
        let base = Base { draft: observed.draft.as_base(), result: observed.outcome.last().clone(), lane, first };
        self.lanes[lane as usize].push_front(Walk { base: base.into(), moves: None });
    }
}

impl Source<CommandGenerator> for Amplifier {
    /// The base, and the option that it was given.
    type Ticket = (Arc<Base>, Option<OptionId>);

    fn next(&mut self, generator: &mut CommandGenerator, _: &dyn Parents, rng: &mut Rng) -> Option<(Draft, Self::Ticket)> {
        loop {
            let shares = self.lanes.iter_mut().zip([3.0, 1.0, 1.0]).filter(|(walks, _)| !walks.is_empty());
            let walks = generate::weighted(shares, rng)?;
            let mut walk = walks.pop_front()?;
            let Some(next) = walk.moves.get_or_insert_with(|| moves(&walk.base, generator, rng)).pop() else { continue };
            let base = walk.base.clone();
            walks.push_back(walk);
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
        let (Some(observed), Some(id), None) = (observed.filter(|observed| works(observed)), id, base.first) else {
            return;
        };
        let (result, before) = (observed.outcome.last(), &base.result);
        let has_effect = (&result.stdout, &result.files) != (&before.stdout, &before.files) && richness(result) > 0;
        let setting = if base.lane == Lane::Users { quick_hash(&base.draft.case) } else { quick_hash(&base.draft.case) % 2 };
        if has_effect && observed.outcome.size() < MAX_OUTPUT_BYTES && self.paired.insert((id, setting)) {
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
        if !is_plain || case.size() > MAX_BYTES || observed.outcome.size() > MAX_OUTPUT_BYTES || case.size() == 0 {
            return;
        }
        // What has no input is rich only in what the program says of itself.
        let is_tree = case.files.len() > 4;
        let sort = (!is_tree).then(|| sort_of(input(case)));
        let picks = result.stdout.lines().count() < case.data().map(|data| data.lines().count()).sum::<usize>() / 2;
        let key = quick_hash((line.command, flags.min(1), sort, picks, result.files.is_empty(), result.stderr.is_empty(), line.operands().count().min(2)));
        let (richness, known) = (richness(result), self.richest.entry(key).or_default());
        if richness >= LEAST_RICHNESS.max(*known * RICHER) && line.informative(&generator.interface).is_none() {
            *known = richness;
            self.begin(observed, Lane::Found, None);
        }
    }
}

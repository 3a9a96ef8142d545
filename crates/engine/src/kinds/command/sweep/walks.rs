//! Takes the walks in turn, so that every subject has its first moves before any has many.

use std::collections::VecDeque;
use std::rc::Rc;

use fastrand::Rng;
use foldhash::HashMap;
use generate::{Draft, Observation, Purpose, weighted};
use learn::{Item, Line, OptionId};
use model::{Case, Feature, Interface, Place, Swept, quick_hash};

use super::bases::{Base, Bases, Subject};
use super::data::{self, Thoroughness};
use super::histories::Histories;
use super::moves::{Move, input};
use super::pairs::{self, Pairs};
use super::values::{self, Classes};
use crate::kinds::command::CommandGenerator;

/// A walk waits so many runs after its first base, for a simpler one to turn up.
const RIPENING_RUNS: u64 = 20;
/// Moves that turn out to have nothing to do, in a row, before random search gets its turn.
const MAX_IDLE_MOVES: usize = 50;
/// Rows whose results have not come back. The others had been tried before.
const MAX_PENDING: usize = 200;

/// The walks of one lane share its part of the runs.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Lane {
    Operands,
    Input,
    Values,
    OptionInput,
    Options,
    Terms,
    Pairs,
    Histories,
    Language,
}

impl Lane {
    fn varies_input(self) -> bool {
        matches!(self, Lane::Input | Lane::OptionInput | Lane::Language)
    }
}

/// The program's main job has few walks, and each is long.
const LANES: [(Lane, f64); 9] = [
    (Lane::Operands, 2.0),
    (Lane::Input, 1.5),
    (Lane::Values, 1.5),
    (Lane::OptionInput, 1.5),
    (Lane::Options, 1.0),
    (Lane::Terms, 2.0),
    (Lane::Pairs, 1.0),
    (Lane::Histories, 2.0),
    (Lane::Language, 2.0),
];

#[derive(Clone)]
enum Route {
    /// Its moves are listed at its first turn.
    From(Subject),
    History(usize, usize),
    Listed(Rc<Case>, VecDeque<Move>),
    /// The rows of this command's covering array, of which so many are left.
    Rows(usize, usize),
}

#[derive(Clone)]
struct Walk {
    name: String,
    route: Route,
    ripe_at: u64,
}

#[derive(Clone, Default)]
pub struct Sweep {
    bases: Bases,
    /// The formats that the docs or the samples speak for.
    languages: Vec<&'static str>,
    histories: Histories,
    pairs: HashMap<usize, Pairs>,
    lanes: [VecDeque<Walk>; LANES.len()],
    /// The moves that each walk has made, in earlier runs too. It goes on from there, and round again.
    pub swept: Swept,
    /// Rows under way by their case, each with its command and whether its operands were mended.
    pending: HashMap<u64, (usize, Vec<OptionId>, bool)>,
    mended: Vec<Case>,
    clock: u64,
}

/// The first of each list, then the second of each, and so on.
pub fn interleave<T>(lists: Vec<Vec<T>>) -> Vec<T> {
    let mut ranked: Vec<(usize, T)> = lists.into_iter().flat_map(|list| list.into_iter().enumerate()).collect();
    ranked.sort_by_key(|(rank, _)| *rank);
    ranked.into_iter().map(|(_, item)| item).collect()
}

impl Sweep {
    pub fn new(swept: Swept, languages: Vec<&'static str>) -> Self {
        Sweep { swept, languages, ..Sweep::default() }
    }

    fn begin(&mut self, lane: Lane, about: &str, route: Route) {
        let name = format!("{lane:?} {about}").trim_end().to_owned();
        self.lanes[lane as usize].push_back(Walk { name, route, ripe_at: self.clock + RIPENING_RUNS });
    }

    pub fn learn(&mut self, draft: &Draft, line: &Line, observed: &Observation, interface: &Interface) {
        self.clock += 1;
        let case = &draft.case;
        let path = |command: usize| interface.commands[command].path.join(" ");
        for subject in self.bases.offer(draft, line, observed, interface, &self.languages) {
            let (lanes, about): (&[Lane], String) = match &subject {
                Subject::Operands(command, count) => (&[Lane::Operands], format!("{count} {}", path(*command))),
                Subject::Input(command, sort) => (&[Lane::Input, Lane::Options], format!("{sort} {}", path(*command))),
                Subject::Language(command, rule) => (&[Lane::Language], format!("{rule} {}", path(*command))),
                Subject::Refusal(command, words) => (&[Lane::Options], format!("{words} {}", path(*command))),
                Subject::Effect(_, feature @ Feature::Option(_)) => {
                    (&[Lane::Values, Lane::OptionInput], feature.to_string())
                }
                Subject::Effect(_, feature) => (&[Lane::OptionInput], feature.to_string()),
                Subject::Term(term) => (&[Lane::Terms], interface.terms[*term].word.clone()),
                Subject::Accepted(_) if self.pairs.contains_key(&line.command) => continue,
                Subject::Accepted(_) => {
                    let pairs = Pairs::new(line.command, interface);
                    self.begin(Lane::Pairs, &path(line.command), Route::Rows(line.command, pairs.rows()));
                    self.pairs.insert(line.command, pairs);
                    continue;
                }
            };
            lanes.iter().for_each(|lane| self.begin(*lane, &about, Route::From(subject.clone())));
        }
        for (creator, referrer) in self.histories.offer(case, line, observed) {
            self.begin(
                Lane::Histories,
                &format!("{}, {}", path(creator), path(referrer)),
                Route::History(creator, referrer),
            );
        }
        if let Some((command, row, is_mended)) = self.pending.remove(&quick_hash(case)) {
            match pairs::with_operands_mended(case, &observed.outcome.last().stderr, interface).filter(|_| !is_mended) {
                Some(mended) => {
                    self.pending.insert(quick_hash(&mended), (command, row, true));
                    self.mended.push(mended);
                }
                None => self.pairs.get_mut(&command).into_iter().for_each(|pairs| pairs.note(&row, observed)),
            }
        }
    }

    /// Pairs are left until `has_options`, when each option has had its own first tries.
    pub fn next(&mut self, generator: &CommandGenerator, has_options: bool, rng: &mut Rng) -> Option<Draft> {
        let swept = |case| Draft { purpose: Purpose::Sweep, ..Draft::of(case) };
        if let Some(case) = self.mended.pop() {
            return Some(swept(case));
        }
        for _ in 0..MAX_IDLE_MOVES {
            let is_ready = |lane: Lane| {
                (has_options || lane != Lane::Pairs)
                    && self.lanes[lane as usize].front().is_some_and(|walk| walk.ripe_at <= self.clock)
            };
            let lane = weighted(LANES.into_iter().filter(|(lane, _)| is_ready(*lane)), rng)?;
            let mut walk = self.lanes[lane as usize].pop_front()?;
            self.list(lane, &mut walk, generator, rng);
            let done = self.swept.entry(walk.name.clone()).or_default();
            let draft = match &mut walk.route {
                Route::Listed(base, _) if lane.varies_input() && base.files.is_empty() && !generator.reads_stdin() => {
                    continue;
                }
                Route::Listed(base, moves) => {
                    let Some(next) = moves.pop_front() else { continue };
                    *done = done.wrapping_add(1);
                    next.apply(base, generator, rng)
                }
                Route::Rows(command, left) => {
                    let pairs = self.pairs.get_mut(command)?;
                    let mut row = match pairs.next_singly() {
                        Some(pair) => pair,
                        None if *left == 0 => continue,
                        None => {
                            (*left, *done) = (*left - 1, done.wrapping_add(1));
                            pairs.row(*done % pairs.rows())
                        }
                    };
                    let case = pairs::case_of(&mut row, *command, &self.bases, &generator.interface, rng);
                    if self.pending.len() > MAX_PENDING {
                        self.pending.clear();
                    }
                    self.pending.extend(case.as_ref().map(|case| (quick_hash(case), (*command, row, false))));
                    case.map(swept)
                }
                Route::From(_) | Route::History(..) => continue,
            };
            self.lanes[lane as usize].push_back(walk);
            if draft.is_some() {
                return draft;
            }
        }
        None
    }

    fn list(&self, lane: Lane, walk: &mut Walk, generator: &CommandGenerator, rng: &mut Rng) {
        let (base, moves) = match &walk.route {
            Route::From(subject) => {
                let Some(base) = self.bases.get(subject).filter(|base| !base.is_refused) else { return };
                (base.case.clone(), moves_of(lane, subject, base, generator, rng))
            }
            Route::History(creator, referrer) => {
                let cases = self.histories.of(*creator, *referrer, &generator.interface);
                let Some(first) = cases.first().cloned() else { return };
                (Rc::new(first), cases.into_iter().map(Box::new).map(Move::Ready).collect())
            }
            Route::Listed(..) | Route::Rows(..) => return,
        };
        let mut moves = VecDeque::from(moves);
        moves.rotate_left(self.swept.get(&walk.name).and_then(|done| done.checked_rem(moves.len())).unwrap_or(0));
        walk.route = Route::Listed(base, moves);
    }
}

fn moves_of(lane: Lane, subject: &Subject, base: &Base, generator: &CommandGenerator, rng: &mut Rng) -> Vec<Move> {
    let (case, interface, grammar) = (&*base.case, &generator.interface, &*generator.values.grammar);
    match (lane, subject) {
        (Lane::Values, Subject::Effect(id, _)) => {
            let mut moves =
                values::moves(generator, case, |item| matches!(item, Item::Flag(flag) if flag.id == *id), rng);
            moves.insert(0, Move::Repeat(*id));
            moves
        }
        (Lane::Options, Subject::Input(command, _) | Subject::Refusal(command, _)) => {
            let own = |command: usize| {
                let options = interface.commands[command].options.iter().enumerate();
                options.filter(|(_, option)| !option.is_informative()).map(move |(at, _)| Move::Try((command, at)))
            };
            interface.lineage(*command).flat_map(own).collect()
        }
        (_, Subject::Language(_, rule)) => {
            grammar.routes(rule).into_iter().map(|route| Move::DeriveInput(rule.clone(), route)).collect()
        }
        (Lane::Input, _) => data::moves(base, Thoroughness::EachAlone, grammar, rng),
        (Lane::Terms, Subject::Term(term)) => {
            let mut classes = Classes { grammar, data: input(case), rng };
            if interface.terms[*term].place == Place::Input {
                return classes
                    .inside(input(case))
                    .into_iter()
                    .map(|(range, text)| Move::Splice(range, text))
                    .collect();
            }
            let mut lists = Vec::new();
            for (at, item) in Line::parse(&case.last_step().args, interface).items.iter().enumerate() {
                let (position, old) = match item {
                    Item::Operand(old) if case.file(old).is_none() => (0, old),
                    Item::Flag(flag) if !flag.values.is_empty() => {
                        (flag.values.len() - 1, &flag.values[flag.values.len() - 1])
                    }
                    _ => continue,
                };
                let put = |(range, text): (std::ops::Range<usize>, model::Bytes)| {
                    Move::Put((at, position), [&old[..range.start], &text, &old[range.end..]].concat().into())
                };
                lists.push(classes.inside(old).into_iter().map(put).collect());
            }
            lists.extend((!base.ignores_data).then(|| data::moves(base, Thoroughness::Batched, grammar, rng)));
            interleave(lists)
        }
        (Lane::Operands, _) => values::moves(generator, case, |item| matches!(item, Item::Operand(_)), rng),
        _ => data::moves(base, Thoroughness::Batched, grammar, rng),
    }
}

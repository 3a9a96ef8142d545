//! Chooses the next case to try, and learns from what the original did with the last.

use std::collections::VecDeque;
use std::time::Duration;

use anyhow::Result;
use exec::Clock;
use fastrand::Rng;
use foldhash::HashSet;
use generate::{Derived, Draft, Generator, Observation, Purpose, one_in, reaches_host};
use learn::{Line, is_refusal};
use model::{Case, Entry, Feature, Features, Interface, Judgement, Kind, Outcome, Reason, Sign, Unjudged, quick_hash};
use rayon::prelude::*;

use super::ablation::Ablation;
use super::aiming::{Aiming, Dressed};
use super::engine::Engine;
use super::guide::Guide;
use super::own_cases::OwnCases;
use super::panel::Panel;
use super::recorder::SuiteRecorder;
use super::trial::{Origin, Trial, Tried};
use super::waste::Waste;
use super::{FuzzConfig, FuzzResult, Supply};
use crate::oracle::{Behaviour, Family, Oracle, Profile, Scoreboard, Signal, without};
use crate::triage::Triage;

/// The sample is drawn once this many cases, or this share of the time, have taught the generator what the program accepts.
const WARM_UP: u64 = 300;
const WARM_UP_SHARE: f64 = 0.4;
/// One case in twelve is for the sample until it gives a bound of 1%, and one in forty after that.
const SAMPLE_SPACING: u64 = 12;
const ENOUGH_SAMPLE: u64 = 300;
const LATE_SAMPLE_SPACING: u64 = 40;
const MAX_SAMPLE: u64 = 3000;
/// One case in so many is drawn for the panel until that is full, with a few attempts at a new one.
const PANEL_SPACING: u64 = 4;
const PANEL_ATTEMPTS: usize = 4;
const MAX_REMEMBERED: usize = 1 << 20;
/// After this share of a budget, stored cases get only one turn in so many.
const REPLAY_SHARE: f64 = 0.5;
const LATE_REPLAY_SPACING: u64 = 4;
/// Stored cases are described in batches, which bounds the memory that it takes.
const BATCH: usize = 1000;
/// After this many cases in a row that were tried before, the generator has nothing new.
const MAX_ATTEMPTS: usize = 2000;
/// Cases that a known cause or a limit would spoil are drawn again, but not for ever and not always: it may hide another.
const AVOIDING_ATTEMPTS: usize = 30;
const MOST_AVOIDED: f64 = 0.93;
/// A rebuild that takes this many times as long as the original gets at most half of the time.
const SLOW_REBUILD: f64 = 5.0;
/// The usual time of a run moves by this much towards each new one, and so follows the median.
const DRIFT: f64 = 0.02;
/// Costs, in ordinary runs. A run may take this many times the usual for free.
const FREE_DELAY: f64 = 2.0;
const LIMIT_COST: f64 = 100.0;
/// A case that the rebuild refuses can show no other bug, and no profile tells which value it minds.
const REFUSAL_COST: f64 = 3.0;
/// The cost that halves a case's appeal as a parent.
const HALVING_COST: f64 = 4.0;
/// The appeal of a refused case and of a user's own, beside 1 for any that does the program's job.
const REFUSED_APPEAL: f64 = 0.08;
const SEED_APPEAL: f64 = 8.0;
/// One turn in this many is the search's own, however well the user's generator does. For the others the generator
/// starts with this prior, beside 1.
const OWN_ONE_IN: u32 = 3;
const SUPPLY_PRIOR: f64 = 3.0;
/// Its seeds are small enough for any language's generator of random numbers.
const MAX_SUPPLY_SEED: u64 = 1 << 31;

pub struct Explorer {
    engine: Engine,
    ablation: Ablation,
    waste: Waste,
    pub guide: Guide,
    pub panel: Panel,
    pub own: OwnCases,
    rng: Rng,
    pub proposed: u64,
    sampler: Option<(Box<dyn Generator>, Rng)>,
    sampled: u64,
    has_rebuild: bool,
    /// Speed may steer the search, since the budget is in time.
    is_timed: bool,
    aiming: Aiming,
    seeds: VecDeque<Case>,
    seeds_outside: usize,
    supply: Option<Supply>,
    stored: VecDeque<Entry>,
    deferred: VecDeque<(Case, Features)>,
    /// New cases again, without the option for which the rebuild refused them, and with another spelling of it.
    eased: Vec<Case>,
    tried: HashSet<u64>,
    /// Seconds: a usual run of the original and of the rebuild, then all runs of each.
    usual: [f64; 2],
    total: [f64; 2],
}

impl Explorer {
    pub fn new(
        config: FuzzConfig,
        oracle: &Oracle,
        scoreboard: &mut Scoreboard,
        recorder: &mut SuiteRecorder,
    ) -> Result<Self> {
        let mut explorer = Explorer {
            engine: Engine::new(config.generator, config.seed, &config.tokens)?,
            ablation: Ablation::new(config.has_rebuild),
            waste: Waste::default(),
            guide: Guide::default(),
            panel: Panel::new(&config.suite, config.has_rebuild, oracle),
            own: OwnCases::new(config.has_timeout),
            rng: Rng::with_seed(config.seed),
            proposed: 0,
            sampler: None,
            sampled: 0,
            has_rebuild: config.has_rebuild,
            is_timed: config.cases.is_none(),
            aiming: Aiming::default(),
            seeds: oracle.scope.starts.iter().cloned().collect(),
            seeds_outside: 0,
            supply: config.supply,
            stored: VecDeque::new(),
            deferred: VecDeque::new(),
            eased: Vec::new(),
            tried: HashSet::default(),
            usual: [oracle.timeouts.usual_original, oracle.timeouts.usual_rebuilt].map(|usual| usual.as_secs_f64()),
            total: [0.0; 2],
        };
        oracle.scope.starts.iter().for_each(|case| explorer.own.add_seed(vec![case.clone()]));
        for uses in config.seeds {
            let given = uses.len();
            let dressed = uses.into_iter().filter_map(|case| explorer.dress(Draft::of(case), oracle));
            let uses = Vec::from_iter(dressed.map(|dressed| dressed.input.case));
            explorer.seeds_outside += given - uses.len();
            explorer.seeds.extend(uses.iter().cloned());
            explorer.own.add_seed(uses);
        }
        let mut suite = config.suite;
        suite.retain(|entry| oracle.scope.covers(&entry.case, &oracle.interface));
        for entries in suite.chunks(BATCH) {
            let describe =
                |entry: &Entry| Behaviour::of(&entry.case, &entry.expected.outcome, &entry.effects, &oracle.interface);
            for (entry, behaviour) in entries.iter().zip(entries.par_iter().map(describe).collect::<Vec<_>>()) {
                scoreboard.note(&entry.case, &behaviour, Judgement::Unjudged(Unjudged::NotRun), true);
                recorder.illustrate(&entry.case, &entry.expected.outcome, &behaviour.features);
                explorer.recall(entry, behaviour)?;
            }
        }
        let (number, count) = config.shard.unwrap_or((0, 1));
        let is_ours = |entry: &Entry| quick_hash(&entry.case) as usize % count == number;
        suite.iter().for_each(|entry| explorer.own.add_stored(entry, is_ours(entry)));
        explorer.stored = suite.into_iter().filter(is_ours).collect();
        // If time does not allow them all, another run replays others.
        explorer.rng.shuffle(explorer.stored.make_contiguous());
        explorer
            .stored
            .make_contiguous()
            .sort_by_key(|entry| (entry.source != Reason::User, entry.stands_for.is_none()));
        Ok(explorer)
    }

    /// Goes on from what another shard has found.
    pub fn adopt(&mut self, entry: &Entry, oracle: &Oracle) -> Result<()> {
        self.own.note_kept(&entry.case);
        let behaviour = || Behaviour::of(&entry.case, &entry.expected.outcome, &entry.effects, &oracle.interface);
        if oracle.scope.covers(&entry.case, &oracle.interface) { self.recall(entry, behaviour()) } else { Ok(()) }
    }

    /// Learns from a stored case as if it had just been run.
    fn recall(&mut self, entry: &Entry, mut behaviour: Behaviour) -> Result<()> {
        let (input, outcome) = (Draft::of(entry.case.clone()), &entry.expected.outcome);
        if matches!(entry.source, Reason::User | Reason::Blocks) {
            behaviour.signals.push(own_signal(&entry.case));
        }
        let novelty =
            self.engine.evaluate(&input, outcome, &behaviour, appeal(&behaviour, entry.source == Reason::User))?;
        let novelty = if behaviour.accepted { novelty } else { 0.0 };
        let (accepted, effects) = (behaviour.does_work(), &entry.effects);
        let observed = Observation { outcome, accepted, novelty, cost: 0.0, tested: &[], effects, difference: None };
        self.engine.learn(&input, &observed);
        self.ablation.note_effects(effects);
        self.tried.insert(quick_hash(&entry.case));
        Ok(())
    }

    /// Of one case on both sides.
    pub fn usual_time(&self) -> Duration {
        Duration::from_secs_f64(self.usual[0] + self.usual[1])
    }

    /// Adds its own part to the result of a search.
    pub fn finish(self, result: FuzzResult) -> FuzzResult {
        let generator = self.engine.generator();
        FuzzResult {
            swept: generator.swept(),
            formats: generator.formats(),
            not_replayed: self.stored.len() as u64,
            seeds_outside: self.seeds_outside,
            own_unjudged: self.own.unjudged(&result.triage.watched),
            seeds_not_kept: self.own.not_kept(),
            supplied: self.supply.map(|supply| (supply.taken, supply.passed_over)),
            lines: self.guide.tally,
            ..result
        }
    }

    fn dress(&mut self, input: Draft, oracle: &Oracle) -> Option<Dressed> {
        self.aiming.dress(input, &self.engine, oracle, &mut self.rng)
    }

    /// With no effect to test.
    fn trial(&self, Dressed { input, planned }: Dressed, origin: Origin, oracle: &Oracle) -> Trial {
        let (profile, known) = (Profile::of(&input.case, &oracle.interface), self.guide.known.clone());
        let is_affordable =
            !self.is_timed || self.usual[1] < SLOW_REBUILD * self.usual[0] || self.total[1] < self.total[0];
        let with_rebuild = match origin {
            Origin::Scout => false,
            Origin::Planned | Origin::Stage(_) if input.about.is_none() => self.has_rebuild && is_affordable,
            _ => self.has_rebuild,
        };
        let planned = planned.filter(|_| matches!(origin, Origin::Planned | Origin::Scout));
        Trial { input, planned, profile, origin, tested: Vec::new(), with_rebuild, known }
    }

    pub fn next_deferred(&mut self, oracle: &Oracle) -> Option<Trial> {
        let (case, effects) = self.deferred.pop_front()?;
        Some(self.trial(case.into(), Origin::Deferred(effects), oracle))
    }

    /// Fails if the user's generator does.
    pub fn next(&mut self, oracle: &Oracle, triage: &Triage, clock: &Clock) -> Result<Option<Trial>> {
        if let Some(trial) = self.next_deferred(oracle) {
            return Ok(Some(trial));
        }
        while let Some(scout) = self.aiming.next_scout(self.proposed) {
            if is_fresh(&mut self.tried, &scout.input.case, oracle) {
                return Ok(Some(self.trial(scout, Origin::Scout, oracle)));
            }
        }
        let replays =
            clock.spent().is_none_or(|spent| spent < REPLAY_SHARE) || self.proposed.is_multiple_of(LATE_REPLAY_SPACING);
        let (dressed, origin) = if let Some(case) = self.seeds.pop_front() {
            (case.into(), Origin::Seed)
        } else if let Some(entry) = self.stored.pop_front_if(|_| replays) {
            (entry.case.clone().into(), Origin::Stored(Box::new(entry)))
        } else if let Some(dressed) = self.next_sample(oracle, clock) {
            (dressed, Origin::Sample)
        } else if let Some(dressed) = self.next_for_panel(oracle, clock) {
            (dressed, Origin::Panel)
        } else {
            let Some(next) = self.supplied_or_own(oracle, triage, clock)? else { return Ok(None) };
            next
        };
        self.proposed += 1;
        let mut trial = self.trial(dressed, origin, oracle);
        let Trial { input, profile, origin, tested, .. } = &mut trial;
        if !matches!(origin, Origin::Stored(_)) {
            *tested = self.ablation.wanted(&input.case, profile, self.proposed, &triage.scoreboard, &mut self.rng);
        }
        if let Purpose::Prove(feature) = &input.purpose {
            tested.extend(Some(feature.without_value()).filter(|feature| !tested.contains(feature)));
        }
        Ok(Some(trial))
    }

    /// The user's generator and the search's own share the turns by how well their cases do.
    fn supplied_or_own(
        &mut self,
        oracle: &Oracle,
        triage: &Triage,
        clock: &Clock,
    ) -> Result<Option<(Dressed, Origin)>> {
        let Some(supply) = &mut self.supply else { return Ok(self.propose(oracle, triage)) };
        let mut decision = Draft::default();
        let mut next = None;
        if !one_in(OWN_ONE_IN, &mut self.rng)
            && self.engine.prefers("supply", SUPPLY_PRIOR, &mut decision, &mut self.rng)
        {
            let (seed, clock) = (self.rng.u64(..MAX_SUPPLY_SEED), self.is_timed.then_some(clock));
            let fit = |case: Case| {
                let dressed = self.aiming.dress(Draft::of(case), &self.engine, oracle, &mut self.rng)?;
                is_fresh(&mut self.tried, &dressed.input.case, oracle).then_some((dressed, Origin::Supplied))
            };
            next = supply.next(seed, clock, fit)?;
            decision.choices.retain(|_| next.is_some());
        }
        let mut next = next.or_else(|| self.propose(oracle, triage));
        next.iter_mut().for_each(|(dressed, _)| dressed.input.choices.append(&mut decision.choices));
        Ok(next)
    }

    fn is_warm(&self, clock: &Clock) -> bool {
        self.proposed > WARM_UP || clock.spent() > Some(WARM_UP_SHARE)
    }

    fn next_for_panel(&mut self, oracle: &Oracle, clock: &Clock) -> Option<Dressed> {
        (self.panel.is_open() && self.is_warm(clock) && self.proposed % PANEL_SPACING == 1).then_some(())?;
        for _ in 0..PANEL_ATTEMPTS {
            let input = self.engine.generator().ordinary(&|feature| self.panel.wants(feature), &mut self.rng)?;
            input.about.iter().for_each(|feature| self.panel.note_draw(feature));
            if let Some(dressed) =
                self.dress(input, oracle).filter(|it| is_fresh(&mut self.tried, &it.input.case, oracle))
            {
                return Some(dressed);
            }
        }
        None
    }

    fn next_sample(&mut self, oracle: &Oracle, clock: &Clock) -> Option<Dressed> {
        let spacing = if self.sampled < ENOUGH_SAMPLE { SAMPLE_SPACING } else { LATE_SAMPLE_SPACING };
        // A suite's sample must not be one of a part.
        let is_wanted = self.sampled < MAX_SAMPLE && !oracle.scope.narrowing.is_partial();
        if !self.is_warm(clock) || !is_wanted || !self.proposed.is_multiple_of(spacing) {
            return None;
        }
        if self.sampler.is_none() {
            self.sampler = Some((self.engine.generator().frozen()?, self.rng.fork()));
        }
        let (sampler, rng) = self.sampler.as_mut()?;
        self.sampled += 1;
        let input = sampler.fresh(rng);
        self.dress(input, oracle).filter(|dressed| is_runnable(&dressed.input.case, &oracle.interface))
    }

    /// Nothing if every case that comes up has been tried, for now.
    fn propose(&mut self, oracle: &Oracle, triage: &Triage) -> Option<(Dressed, Origin)> {
        if self.tried.len() > MAX_REMEMBERED {
            self.tried.clear();
        }
        for attempt in 0..MAX_ATTEMPTS {
            let hint = self.guide.next(&mut self.rng).and_then(|case| self.dress(Draft::of(case), oracle));
            if let Some(hint) = hint.filter(|hint| is_fresh(&mut self.tried, &hint.input.case, oracle)) {
                return Some((hint, Origin::Hint));
            }
            let planned = self.eased.pop().map(Draft::of).or_else(|| self.engine.planned(&mut self.rng));
            let drawn = match planned {
                Some(input) => Some((input, Origin::Planned)),
                None => self.engine.draw(&mut self.rng).map(|(input, stage)| (input, Origin::Stage(stage))),
            };
            let Some((mut input, origin)) = drawn else { continue };
            // The plan waits for the answer to a case with a purpose, which must therefore run as it is.
            let is_free = matches!(input.purpose, Purpose::Explore | Purpose::Sweep) && input.about.is_none();
            let lacks = |spelling: &str| triage.buckets.lacking().any(|lacking| lacking == spelling);
            if is_free && triage.buckets.lacking().next().is_some() {
                input.case = respelled(input.case, lacks, &oracle.interface);
            }
            let Some(Dressed { input, planned }) = self.dress(input, oracle) else { continue };
            if self.tried.contains(&quick_hash(&input.case)) || !is_runnable(&input.case, &oracle.interface) {
                continue;
            }
            let may_avoid =
                is_free && attempt < AVOIDING_ATTEMPTS && (!triage.buckets.all.is_empty() || self.waste.is_known());
            let risk = || {
                let profile = Profile::of(&input.case, &oracle.interface);
                // Planned cases also give each option its chance to show an effect.
                let is_needed = matches!(origin, Origin::Planned)
                    && !profile.features.iter().all(|one| self.ablation.has_settled(one))
                    && !profile.spellings.iter().any(|spelling| lacks(spelling));
                let spoiling = if is_needed { 0.0 } else { triage.buckets.risk(&profile) };
                spoiling.max(self.waste.risk(&profile)).min(MOST_AVOIDED)
            };
            if !(may_avoid && self.rng.f64() < risk()) {
                self.tried.insert(quick_hash(&input.case));
                return Some((Dressed { input, planned }, origin));
            }
        }
        None
    }

    /// Says whether the case is a behaviour of its own.
    pub fn learn(&mut self, trial: &Trial, tried: &mut Tried, oracle: &Oracle) -> Result<bool> {
        let Trial { input, origin, .. } = trial;
        let cost = self.cost(&input.case, tried);
        self.engine.add_compared(self.guide.learn(&input.case, tried, &mut self.rng));
        tried.stands_for = self.panel.offer(trial, tried, oracle);
        if matches!(origin, Origin::Stored(_) | Origin::Deferred(_)) {
            return Ok(true);
        }
        let is_seed = matches!(origin, Origin::Seed);
        let has_ended = tried.outcome.breakdown().is_none();
        self.waste.note(&trial.profile, !has_ended || tried.meets_limit() || cost >= LIMIT_COST);
        if matches!(origin, Origin::Supplied) {
            tried.behaviour.add_details(&input.case, &tried.outcome, &trial.profile);
        }
        let is_scout = matches!(origin, Origin::Scout);
        let may_be_kept = has_ended && (!is_scout || self.aiming.leaves_state(&input.case, &tried.outcome));
        tried.behaviour.signals.retain(|_| may_be_kept);
        tried.behaviour.signals.extend(is_seed.then(|| own_signal(&input.case)));
        if may_be_kept && tried.behaviour.does_work() && !is_refusal(tried.outcome.last()) {
            tried.behaviour.signals.extend(signals_of_making(input, &tried.outcome));
        }
        let Tried { outcome, behaviour, effects, .. } = &*tried;
        let appeal = appeal(behaviour, is_seed) / (1.0 + cost / HALVING_COST);
        let novelty = self.engine.evaluate(input, outcome, behaviour, appeal)?;
        let accepted = behaviour.accepted && has_ended;
        let tested = if accepted { trial.tested.as_slice() } else { &[] };
        let does_work = behaviour.does_work() && has_ended;
        let difference = tried.mismatch().map(|mismatch| mismatch.symptom.kind);
        let observed = Observation { outcome, accepted: does_work, novelty, cost, tested, effects, difference };
        match &trial.planned {
            None => self.engine.learn(input, &observed),
            Some(case) => {
                let steps = outcome.steps[outcome.steps.len().saturating_sub(case.steps.len())..].to_vec();
                let planned = Draft { case: case.clone(), ..input.clone() };
                self.engine.learn(&planned, &Observation { outcome: &Outcome { steps }, ..observed });
            }
        }
        self.ablation.note_tests(&input.case, &trial.profile, tested, effects);
        self.ablation.note_effects(effects);
        tried.effects.remove(&Feature::Stdin);
        if let Some(mismatch) = tried.mismatch()
            && mismatch.symptom.kind == Kind::MissingOption
            && accepted
            && novelty > 0.0
        {
            let lacking = mismatch.symptom.needs.iter().flatten();
            self.eased.extend(lacking.filter_map(|option| without(&input.case, option, &oracle.interface)));
            let is_refused = |spelling: &str| mismatch.symptom.sign == Sign::Spelling(spelling.into());
            self.eased.push(respelled(input.case.clone(), is_refused, &oracle.interface));
        }
        if novelty > 0.0 && self.has_rebuild && !trial.with_rebuild && !is_scout {
            self.deferred.push_back((input.case.clone(), tried.effects.clone()));
        }
        Ok(novelty > 0.0)
    }

    /// What a case cost beyond an ordinary one. Also notes how long it took.
    fn cost(&mut self, case: &Case, tried: &Tried) -> f64 {
        let times = [Some(tried.took), tried.rebuilt.as_ref().map(|glance| glance.took)];
        let (mut spent, mut usual) = (0.0, 0.0);
        for (side, took) in times.into_iter().flatten().map(|took| took.as_secs_f64()).enumerate() {
            self.usual[side] *= if took > self.usual[side] { 1.0 + DRIFT } else { 1.0 - DRIFT };
            self.total[side] += took;
            (spent, usual) = (spent + took / case.steps.len() as f64, usual + self.usual[side]);
        }
        let delay = match self.is_timed {
            true => (spent / usual - FREE_DELAY).max(0.0),
            false => LIMIT_COST * f64::from(tried.meets_limit()),
        };
        let is_refused = tried.mismatch().is_some_and(|mismatch| mismatch.symptom.kind == Kind::Rejects);
        delay + if is_refused { REFUSAL_COST } else { 0.0 }
    }
}

/// What a case that works is new in, by the way in which it was made.
fn signals_of_making(input: &Draft, outcome: &Outcome) -> impl Iterator<Item = Signal> {
    let purpose = match input.purpose {
        Purpose::Illustrate => Some(Signal::new(Family::Combination, &input.case)),
        Purpose::Sweep => Some(Signal::new(Family::Edge, (&outcome.last().stdout, &outcome.last().files))),
        Purpose::Explore | Purpose::Prove(_) => None,
    };
    input.new_trees().flat_map(Derived::coverage).map(|key| Signal(Family::Rule, key)).chain(purpose)
}

fn respelled(mut case: Case, is_unwanted: impl Fn(&str) -> bool, interface: &Interface) -> Case {
    for step in case.steps.iter_mut().filter(|step| step.is_command()) {
        let mut line = Line::parse(&step.args, interface);
        line.respell(interface, &is_unwanted);
        step.args = line.render();
    }
    case
}

fn is_runnable(case: &Case, interface: &Interface) -> bool {
    case.validate().is_ok() && !reaches_host(case, interface)
}

/// Whether a case can run and has not. It then counts as tried.
fn is_fresh(tried: &mut HashSet<u64>, case: &Case, oracle: &Oracle) -> bool {
    is_runnable(case, &oracle.interface) && tried.insert(quick_hash(case))
}

fn appeal(behaviour: &Behaviour, is_seed: bool) -> f64 {
    let standing = if behaviour.does_work() { 1.0 } else { REFUSED_APPEAL };
    standing * if is_seed { SEED_APPEAL } else { 1.0 }
}

/// Makes a case new whatever it does, so that it is kept and mutated.
fn own_signal(case: &Case) -> Signal {
    Signal::new(Family::Effect, case)
}

//! Chooses the next case to try, and learns from what the original did with the last.

use std::collections::{BTreeSet, VecDeque};
use std::time::Duration;

use anyhow::Result;
use fastrand::Rng;
use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

use super::Mission;
use super::engine::Engine;
use super::findings::Findings;
use super::keeper::Keeper;
use super::propose::{Draft, Lesson, Proposer, STDIN, reaches_host};
use super::trial::{Tried, without};
use crate::judge::{Behaviour, Family, Judgement, Ledger, Profile, Referee, Ruling, Signal, TERMINAL};
use crate::model::{Case, Entry, Exit, Kind, Limit, Source, quick_hash};
use crate::run::Clock;

/// The sample is drawn once this many cases have taught the generator what the program accepts.
const WARM_UP: u64 = 300;
const MAX_SAMPLE: u64 = 3000;
const MAX_REMEMBERED: usize = 1 << 20;
/// The share of a budget after which stored cases no longer go first.
const REPLAY_SHARE: f64 = 0.5;

/// In ordinary runs.
const REFUSAL_COST: f64 = 3.0;

pub enum Origin {
    Search,
    Sample,
    User,
    Stored(Box<Entry>),
    /// It was new on the original, with these effects, and now goes to a slow rebuild.
    Unjudged(BTreeSet<String>),
}

pub struct Trial {
    pub draft: Draft,
    pub profile: Profile,
    pub origin: Origin,
    /// The features whose effect is wanted.
    pub tested: Vec<String>,
    pub with_rebuild: bool,
}

pub struct Explorer {
    engine: Engine,
    pub proposed: u64,
    sampler: Option<(Box<dyn Proposer>, Rng)>,
    sampled: u64,
    has_rebuild: bool,
    /// Speed may steer the search, since the budget is in time.
    is_timed: bool,
    seeds: VecDeque<Case>,
    stored: VecDeque<Entry>,
    unjudged: VecDeque<(Case, BTreeSet<String>)>,
    /// New cases again, without the option for which the rebuild refused them.
    eased: Vec<Case>,
    tried: HashSet<u64>,
    /// How often the effect of a feature or of a pair was looked for; the most once it was seen.
    tests: HashMap<u64, u32>,
    ablations: usize,
    /// Seconds: a usual run of the original and of the rebuild, then all runs of each.
    usual: [f64; 2],
    total: [f64; 2],
}

impl Explorer {
    pub fn new(mission: Mission, referee: &Referee, ledger: &mut Ledger, keeper: &mut Keeper) -> Result<Self> {
        let mut engine = Engine::new(mission.proposer, mission.seed, &mission.tokens)?;
        let mut tests = HashMap::default();
        let mut tried = HashSet::default();
        for entries in mission.suite.chunks(1000) {
            let behaviours: Vec<_> = entries
                .par_iter()
                .map(|entry| Behaviour::of(&entry.case, &entry.expected.outcome, &entry.effects, &referee.interface))
                .collect();
            for (entry, behaviour) in entries.iter().zip(behaviours) {
                let outcome = &entry.expected.outcome;
                let mut signals = behaviour.signals.clone();
                if matches!(entry.source, Source::User | Source::Blocks) {
                    signals.push(own_signal(&entry.case));
                }
                let novelty =
                    engine.evaluate(&entry.case, outcome, signals, appeal(&behaviour, entry.source == Source::User))?;
                let lesson = Lesson {
                    outcome,
                    accepted: behaviour.does_work(),
                    novelty: if behaviour.accepted { novelty } else { 0.0 },
                    cost: 0.0,
                    tested: &[],
                    effects: &entry.effects,
                };
                engine.proposer.learn(&Draft::of(entry.case.clone()), &lesson);
                ledger.note(&entry.case, &behaviour, Judgement::Unjudged, true);
                keeper.illustrate(&entry.case, outcome, &behaviour.features);
                tests.extend(combinations(&entry.effects).map(|key| (key, u32::MAX)));
                tried.insert(quick_hash(&entry.case));
            }
        }
        let (number, count) = mission.shard.unwrap_or((0, 1));
        let mut stored: Vec<Entry> =
            mission.suite.into_iter().filter(|entry| quick_hash(&entry.case) as usize % count == number).collect();
        // If time does not allow them all, another run replays others.
        engine.rng.shuffle(&mut stored);
        Ok(Explorer {
            engine,
            proposed: 0,
            sampler: None,
            sampled: 0,
            has_rebuild: mission.has_rebuild,
            is_timed: mission.cases.is_none(),
            seeds: mission.seeds.into(),
            stored: stored.into(),
            unjudged: VecDeque::new(),
            eased: Vec::new(),
            tried,
            tests,
            usual: [referee.patience.usual_original, referee.patience.usual_rebuilt].map(|usual| usual.as_secs_f64()),
            total: [0.0; 2],
            ablations: 0,
        })
    }

    /// Of one case on both sides.
    pub fn usual_time(&self) -> Duration {
        Duration::from_secs_f64(self.usual[0] + self.usual[1])
    }

    /// Quick jobs need a queue, or a worker would wait for the coordinator between them.
    pub fn jobs_a_worker(&self) -> usize {
        if self.usual_time() < Duration::from_millis(10) { 6 } else { 2 }
    }

    pub fn not_replayed(&self) -> u64 {
        self.stored.len() as u64
    }

    pub fn next_unjudged(&mut self) -> Option<Trial> {
        let (case, effects) = self.unjudged.pop_front()?;
        Some(Trial {
            draft: Draft::of(case),
            profile: Profile::default(),
            origin: Origin::Unjudged(effects),
            tested: Vec::new(),
            with_rebuild: true,
        })
    }

    pub fn next(&mut self, referee: &Referee, findings: &Findings, clock: &Clock) -> Option<Trial> {
        if let Some(trial) = self.next_unjudged() {
            return Some(trial);
        }
        let replays = clock.spent().is_none_or(|spent| spent < REPLAY_SHARE) || self.proposed.is_multiple_of(4);
        let (draft, origin) = if let Some(case) = self.seeds.pop_front() {
            (Draft::of(case), Origin::User)
        } else if let Some(entry) = self.stored.pop_front_if(|_| replays) {
            (Draft::of(entry.case.clone()), Origin::Stored(Box::new(entry)))
        } else if let Some(draft) = self.next_sample(clock) {
            (draft, Origin::Sample)
        } else {
            (self.propose(referee, findings)?, Origin::Search)
        };
        self.proposed += 1;
        let profile = Profile::of(&draft.case, &referee.interface);
        let tested = if matches!(origin, Origin::Stored(_)) {
            Vec::new()
        } else {
            self.wanted_effects(&draft.case, &profile, &findings.ledger)
        };
        // A slow rebuild gets the new cases, and others only as long as it has at most half of the time.
        let is_affordable = !self.is_timed || self.usual[1] < 5.0 * self.usual[0] || self.total[1] < self.total[0];
        let with_rebuild = self.has_rebuild && (is_affordable || !matches!(origin, Origin::Search));
        Some(Trial { draft, profile, origin, tested, with_rebuild })
    }

    fn next_sample(&mut self, clock: &Clock) -> Option<Draft> {
        let is_warm = self.proposed > WARM_UP || clock.spent() > Some(0.4);
        let spacing = if self.sampled < 300 { 12 } else { 40 };
        if !is_warm || self.sampled >= MAX_SAMPLE || !self.proposed.is_multiple_of(spacing) {
            return None;
        }
        if self.sampler.is_none() {
            self.sampler = Some((self.engine.proposer.frozen()?, self.engine.rng.fork()));
        }
        let (sampler, rng) = self.sampler.as_mut()?;
        self.sampled += 1;
        Some(sampler.fresh(rng)).filter(|draft| is_runnable(&draft.case))
    }

    /// Nothing if every case that comes up has been tried, for now.
    fn propose(&mut self, referee: &Referee, findings: &Findings) -> Option<Draft> {
        if self.tried.len() > MAX_REMEMBERED {
            self.tried.clear();
        }
        for attempt in 0..2000 {
            let engine = &mut self.engine;
            let pressing = if let Some(case) = self.eased.pop() {
                Some(Draft::of(case))
            } else if engine.kept() < 8 || engine.rng.bool() {
                engine.proposer.pressing(&mut engine.rng)
            } else {
                None
            };
            let is_pressing = pressing.is_some();
            let draft = pressing.or_else(|| {
                if engine.kept() < 8 && engine.rng.bool() || engine.rng.u8(..10) < 3 {
                    Some(engine.proposer.fresh(&mut engine.rng))
                } else {
                    engine.mutate()
                }
            });
            let Some(draft) =
                draft.filter(|draft| !self.tried.contains(&quick_hash(&draft.case)) && is_runnable(&draft.case))
            else {
                continue;
            };
            let may_avoid = !is_pressing && attempt < 30 && !findings.casebook.known.is_empty();
            if may_avoid
                && engine.rng.f64() < findings.casebook.risk(&Profile::of(&draft.case, &referee.interface)).min(0.93)
            {
                continue;
            }
            self.tried.insert(quick_hash(&draft.case));
            return Some(draft);
        }
        None
    }

    /// Each test costs a run, so features and pairs are tested until they have shown an effect.
    fn wanted_effects(&mut self, case: &Case, profile: &Profile, ledger: &Ledger) -> Vec<String> {
        let step = case.last_step();
        let is_removable =
            |feature: &&String| step.is_command() && (feature.contains(['-', '+', '$']) || *feature == TERMINAL);
        let mut features: BTreeSet<String> = profile.features.iter().filter(is_removable).cloned().collect();
        let count = |key: u64| self.tests.get(&key).copied().unwrap_or(0);
        let has_credit = (self.ablations as f64) < self.proposed as f64 * if self.has_rebuild { 0.5 } else { 0.8 };
        let mut wanted = BTreeSet::new();
        for feature in &features {
            let tests = count(quick_hash((feature, feature)));
            // One that has shown an effect only where the rebuild differs needs another chance to agree.
            let is_unproven =
                tests == u32::MAX && self.has_rebuild && !ledger.has_agreed(feature) && self.engine.rng.u8(..3) == 0;
            let is_example = !self.has_rebuild && features.len() <= 2 && case.size() < 70 && has_credit;
            if tests < 12
                || is_example
                || (tests < u32::MAX && (has_credit || self.engine.rng.u8(..4) == 0))
                || is_unproven
            {
                wanted.insert(feature);
            }
            let partners = features.iter().filter(|other| {
                has_credit && features.len() <= 3 && *other < feature && count(quick_hash((other, feature))) < 2
            });
            partners.for_each(|other| wanted.extend([feature, other]));
        }
        features = wanted.into_iter().cloned().collect();
        if !step.stdin.is_empty() && count(quick_hash((STDIN, STDIN))) < if has_credit { 100 } else { 30 } {
            features.insert(STDIN.to_owned());
        }
        features
            .into_iter()
            .map(|feature| feature.split_once('=').map_or(feature.clone(), |(option, _)| option.to_owned()))
            .collect::<BTreeSet<_>>()
            .into_iter()
            .collect()
    }

    /// Says whether the case is a behaviour of its own.
    pub fn learn(&mut self, trial: &mut Trial, tried: &mut Tried, referee: &Referee) -> Result<bool> {
        let case = &trial.draft.case;
        let times = [Some(tried.took), tried.ruling.as_ref().map(|(_, took)| *took)];
        for (side, took) in
            times.iter().enumerate().filter_map(|(side, took)| Some((side, took.as_ref()?.as_secs_f64())))
        {
            self.usual[side] *= if took > self.usual[side] { 1.02 } else { 0.98 };
            self.total[side] += took;
        }
        if let Origin::Stored(entry) = &trial.origin {
            tried.effects.clone_from(&entry.effects);
        } else if let Origin::Unjudged(effects) = &trial.origin {
            tried.effects.clone_from(effects);
            trial.profile = Profile::of(case, &referee.interface);
        }
        if matches!(trial.origin, Origin::Stored(_) | Origin::Unjudged(_)) {
            tried.behaviour = Behaviour::of(case, &tried.outcome, &tried.effects, &referee.interface);
            return Ok(true);
        }
        let is_broken = tried.outcome.breakdown().is_some();
        let is_own = matches!(trial.origin, Origin::User);
        let waited = tried.outcome.last().exit == Exit::Limit(Limit::Time);
        let spent = times.iter().flatten().sum::<Duration>().as_secs_f64() / case.steps.len() as f64;
        let usual = self.usual[0] + if times[1].is_some() { self.usual[1] } else { 0.0 };
        let delay = if self.is_timed { (spent / usual - 2.0).max(0.0) } else { 100.0 * f64::from(waited) };
        // A case that the rebuild refuses can show no other bug, and no profile tells which value it minds.
        let is_refused =
            matches!(&tried.ruling, Some((Ruling::Differs(dispute), _)) if dispute.symptom.kind == Kind::Rejects);
        let cost = delay + if is_refused { REFUSAL_COST } else { 0.0 };
        let mut signals = if is_broken { Vec::new() } else { std::mem::take(&mut tried.behaviour.signals) };
        signals.extend(is_own.then(|| own_signal(case)));
        let novelty = self.engine.evaluate(
            case,
            &tried.outcome,
            signals,
            appeal(&tried.behaviour, is_own) / (1.0 + cost / 4.0),
        )?;
        let accepted = tried.behaviour.accepted && !is_broken;
        let tested = if accepted { trial.tested.as_slice() } else { &[] };
        let does_work = tried.behaviour.does_work() && !is_broken;
        self.engine.proposer.learn(
            &trial.draft,
            &Lesson { outcome: &tried.outcome, accepted: does_work, novelty, cost, tested, effects: &tried.effects },
        );
        self.ablations += tested.len();
        let with_values = trial.profile.features.iter().filter(|feature| {
            feature.split_once('=').is_some_and(|(option, _)| tested.iter().any(|name| name == option))
        });
        for key in combinations(&tested.iter().chain(with_values).cloned().collect()) {
            let tests = self.tests.entry(key).or_default();
            *tests = tests.saturating_add(1);
        }
        self.tests.extend(combinations(&tried.effects).map(|key| (key, u32::MAX)));
        tried.effects.remove(STDIN);
        if let Some((Ruling::Differs(dispute), _)) = &tried.ruling
            && dispute.symptom.kind == Kind::MissingOption
            && accepted
            && novelty > 0.0
        {
            let lacking = dispute.symptom.needs.iter().flatten();
            self.eased.extend(lacking.filter_map(|option| without(case, option, &referee.interface)));
        }
        if novelty > 0.0 && self.has_rebuild && !trial.with_rebuild {
            self.unjudged.push_back((case.clone(), tried.effects.clone()));
        }
        Ok(novelty > 0.0)
    }
}

/// The keys of each feature and of each pair.
fn combinations(features: &BTreeSet<String>) -> impl Iterator<Item = u64> {
    features.iter().flat_map(|one| features.range(one.clone()..).map(move |other| quick_hash((one, other))))
}

fn is_runnable(case: &Case) -> bool {
    case.validate().is_ok() && !reaches_host(case)
}

fn appeal(behaviour: &Behaviour, is_own: bool) -> f64 {
    let standing = if behaviour.does_work() { 1.0 } else { 0.08 };
    standing * if is_own { 8.0 } else { 1.0 }
}

/// Makes a case new whatever it does, so that it is kept and mutated.
fn own_signal(case: &Case) -> Signal {
    Signal::new(Family::Effect, case)
}

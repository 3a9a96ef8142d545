//! Takes the next case from the source that the scheduler picks, and tells all sources what became of it.

mod recall;

use std::cell::{RefCell, RefMut};
use std::collections::VecDeque;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use exec::Clock;
use fastrand::Rng;
use foldhash::HashSet;
use generate::{Derived, Draft, Generator, Listed, Observation, Policy, Producers, Purpose, Ticket, reaches_host};
use learn::is_refusal;
use model::{Case, Feature, Features, Kind, Outcome, Sign, quick_hash};

use super::ablation::Ablation;
use super::corpus::{Corpus, Novelty, Run};
use super::guide::Guide;
use super::own_cases::OwnCases;
use super::pace::{LIMIT_COST, Pace};
use super::panel::Panel;
use super::recorder::SuiteRecorder;
use super::scheduler::{Reward, Scheduler};
use super::scouting::Scouting;
use super::sieve::Sieve;
use super::sources::{self, Stock};
use super::trial::{Leg, Trial, Tried};
use super::waste::Waste;
use super::{FuzzConfig, FuzzResult, Stored};
use crate::oracle::{Behaviour, Family, Oracle, Profile, Scoreboard, Signal, without};
use crate::triage::Triage;

/// Measuring begins once this many cases, or this share of the time, have taught the generator what the program accepts.
const WARM_UP: u64 = 300;
const WARM_UP_SHARE: f64 = 0.4;
const MAX_REMEMBERED: usize = 1 << 18;
/// After this many cases in a row that were tried before, the sources have nothing new.
const MAX_ATTEMPTS: usize = 2000;
/// Cases that a known cause or a limit would spoil are drawn again, but not for ever and not always: it may hide another.
const AVOIDING_ATTEMPTS: usize = 30;
const MOST_AVOIDED: f64 = 0.93;
const MOST_SLEEP: f64 = 0.8;
/// The cost that halves a case's appeal as a parent.
const HALVING_COST: f64 = 4.0;
/// The appeal of a refused case and of a user's own, beside 1 for any that does the program's job.
const REFUSED_APPEAL: f64 = 0.08;
const SEED_APPEAL: f64 = 8.0;

pub struct Explorer<'a> {
    oracle: &'a Oracle,
    sources: Vec<Listed>,
    scheduler: Scheduler,
    stock: Rc<RefCell<Stock>>,
    generator: Rc<RefCell<dyn Generator>>,
    corpus: Rc<Corpus>,
    ablation: Ablation,
    waste: Waste,
    scouting: Scouting,
    sieve: Arc<Sieve>,
    pub pace: Pace,
    pub own: OwnCases,
    rng: Rng,
    pub proposed: u64,
    has_rebuild: bool,
    seeds_outside: usize,
    /// Each with its source.
    deferred: VecDeque<(Case, Features, usize)>,
    tried: HashSet<u64>,
}

impl<'a> Explorer<'a> {
    pub fn new(
        mut config: FuzzConfig,
        oracle: &'a Oracle,
        clock: &Arc<Clock>,
        scoreboard: &mut Scoreboard,
        recorder: &mut SuiteRecorder,
    ) -> Result<Self> {
        let Producers { generator, sources: of_its_kind } = config.producers;
        let words = oracle.interface.words.iter().chain(&oracle.interface.vocabulary.keywords);
        let corpus =
            Rc::new(Corpus::new(config.seed, config.tokens.into_iter().chain(words.map(|word| word.as_str().into())))?);
        config.supply.iter_mut().for_each(|supply| supply.is_timed = config.cases.is_none());
        let stock = Rc::new(RefCell::new(Stock {
            generator: generator.clone(),
            corpus: corpus.clone(),
            clock: clock.clone(),
            seeds: oracle.scope.starts.iter().cloned().collect(),
            stored: Stored::default(),
            workarounds: Vec::new(),
            guide: Guide::default(),
            panel: Panel::new(oracle),
            supply: config.supply,
        }));
        let mut sources = sources::all(&stock, !oracle.scope.narrowing.is_partial());
        sources.extend(of_its_kind);
        let mut explorer = Explorer {
            oracle,
            scheduler: Scheduler::new(sources.iter().map(|source| (source.name, source.claim))),
            sources,
            stock,
            generator,
            corpus,
            ablation: Ablation::new(config.has_rebuild),
            waste: Waste::default(),
            scouting: Scouting::default(),
            sieve: Arc::default(),
            pace: Pace::new(&oracle.timeouts, config.cases.is_none()),
            own: OwnCases::new(config.has_timeout),
            rng: Rng::with_seed(config.seed),
            proposed: 0,
            has_rebuild: config.has_rebuild,
            seeds_outside: 0,
            deferred: VecDeque::new(),
            tried: HashSet::default(),
        };
        oracle.scope.starts.iter().for_each(|case| explorer.own.add_seed(vec![case.clone()]));
        config.seeds.into_iter().for_each(|uses| explorer.add_seed(uses));
        explorer.add_suite(config.suite, config.shard.unwrap_or((0, 1)), scoreboard, recorder)?;
        Ok(explorer)
    }

    fn add_seed(&mut self, uses: Vec<Case>) {
        let (given, oracle) = (uses.len(), self.oracle);
        let conformed = uses.into_iter().filter_map(|case| Some(self.conform(Draft::of(case))?.case));
        let uses = Vec::from_iter(conformed.filter(|case| oracle.scope.is_in_focus(case, &oracle.interface)));
        self.seeds_outside += given - uses.len();
        self.stock().seeds.extend(uses.iter().cloned());
        self.own.add_seed(uses);
    }

    pub fn stock(&self) -> RefMut<'_, Stock> {
        self.stock.borrow_mut()
    }

    pub fn source_name(&self, source: usize) -> &'static str {
        self.sources[source].name
    }

    fn tell(&mut self, observed: &Observation, ticket: Option<(usize, Ticket)>) {
        self.generator.borrow_mut().learn(observed);
        ticket.into_iter().for_each(|(source, ticket)| self.sources[source].redeem(ticket, Some(observed)));
        self.sources.iter_mut().for_each(|source| source.observe(observed));
    }

    /// Adds its own part to the result of a search.
    pub fn finish(self, result: FuzzResult) -> FuzzResult {
        let (generator, mut stock) = (self.generator.borrow(), self.stock());
        self.scheduler.log();
        FuzzResult {
            swept: generator.swept(),
            formats: generator.formats(),
            not_replayed: stock.stored.not_replayed() as u64,
            seeds_outside: self.seeds_outside,
            own: self.own.tally(&result.triage.watched).filter(|_| self.has_rebuild),
            own_cases: self.own.given().cloned().collect(),
            own_unjudged: self.own.unjudged(&result.triage.watched),
            seeds_not_kept: self.own.not_kept(),
            seeds_masked: self.own.masked.clone(),
            supplied: stock.supply.as_ref().map(|supply| (supply.taken, supply.offered - supply.taken)),
            lines: std::mem::take(&mut stock.guide.tally),
            ..result
        }
    }

    fn parsed(&self, draft: Draft) -> Draft {
        Draft { line: self.generator.borrow().parse(&draft.case), ..draft }
    }

    /// Nothing if the case cannot be given what the user demands. It may still lie outside the focus.
    fn conform(&mut self, mut draft: Draft) -> Option<Draft> {
        let Oracle { scope, interface, .. } = self.oracle;
        if !scope.is_open() {
            draft.case.validate().ok()?;
            scope.conform(&mut draft, &*self.generator.borrow(), interface, &mut self.rng);
        }
        (scope.is_open() || scope.allows(&draft.case, interface)).then_some(draft)
    }

    /// With no ticket, and no effect to test.
    fn trial(&self, draft: Draft, source: usize, leg: Leg) -> Trial {
        let may_skip_rebuild = draft.about.is_none()
            && matches!(
                draft.purpose,
                Purpose::Explore | Purpose::Guess | Purpose::Prove(_) | Purpose::Illustrate | Purpose::Sweep
            );
        let with_rebuild = match leg {
            Leg::Scout => false,
            Leg::Whole if may_skip_rebuild => self.has_rebuild && self.pace.can_afford_rebuild(),
            Leg::Whole | Leg::Deferred(_) => self.has_rebuild,
        };
        let (profile, known) = (Profile::of(&draft.case, &self.oracle.interface), self.stock().guide.known.clone());
        let (is_traced, overdue) = match self.oracle.has_copy && with_rebuild {
            true => self.stock().guide.ration(&draft.purpose, &profile),
            false => (true, None),
        };
        let is_own = matches!(draft.purpose, Purpose::Explore | Purpose::Guess | Purpose::Question);
        Trial {
            may_cut: is_own && self.pace.is_timed && draft.case.is_long_session() && !matches!(leg, Leg::Deferred(_)),
            draft,
            planned: None,
            source,
            ticket: None,
            leg,
            profile,
            tested: Vec::new(),
            with_rebuild,
            known,
            is_traced,
            overdue,
            is_hurried: false,
            sieve: None,
        }
    }

    pub fn next_deferred(&mut self) -> Option<Trial> {
        let (case, effects, source) = self.deferred.pop_front()?;
        Some(self.trial(Draft::of(case), source, Leg::Deferred(effects)))
    }

    /// Nothing if every case that comes up has been tried, for now. Fails if the user's generator does.
    pub fn next(&mut self, triage: &Triage) -> Result<Option<Trial>> {
        if let Some(trial) = self.next_deferred().or_else(|| self.scouting.next(self.proposed)) {
            return Ok(Some(trial));
        } else if self.tried.len() > MAX_REMEMBERED {
            self.tried.clear();
        }
        let is_warm = self.proposed > WARM_UP || self.stock().clock.spent() > Some(WARM_UP_SHARE);
        self.scheduler.lead = self.generator.borrow().lead();
        for attempt in 0..MAX_ATTEMPTS {
            let ask = |source: usize, rng: &mut Rng| Some((source, self.sources[source].next(&*self.corpus, rng)?));
            let given = self.scheduler.next(is_warm, &mut self.rng, ask);
            if let Some(error) = self.stock().supply.as_mut().and_then(|supply| supply.failure.take()) {
                return Err(error);
            }
            let Some((source, (draft, ticket))) = given else { continue };
            match self.admit(draft, source, triage, attempt < AVOIDING_ATTEMPTS) {
                Some(scout @ Trial { leg: Leg::Scout, .. }) => {
                    self.scouting.add(Trial { ticket: Some(ticket), ..scout })
                }
                Some(trial) => return Ok(Some(self.with_tests(Trial { ticket: Some(ticket), ..trial }, triage))),
                None => self.sources[source].redeem(ticket, None),
            }
        }
        Ok(None)
    }

    /// Nothing for a case that cannot run, has run, or would be spoiled.
    fn admit(&mut self, mut draft: Draft, source: usize, triage: &Triage, may_avoid: bool) -> Option<Trial> {
        let Oracle { scope, interface, .. } = self.oracle;
        if matches!(draft.purpose, Purpose::Seed | Purpose::Replay(_)) {
            self.tried.insert(quick_hash(&draft.case));
            return Some(self.trial(self.parsed(draft), source, Leg::Whole));
        } else if !matches!(draft.purpose, Purpose::Supplied) {
            self.generator.borrow().complete(&mut draft, &mut self.rng);
        }
        // The source of any other case wants the answer to that very case.
        let is_free =
            matches!(draft.purpose, Purpose::Explore | Purpose::Guess | Purpose::Sweep) && draft.about.is_none();
        let lacks = |spelling: &str| triage.buckets.lacking().any(|lacking| lacking == spelling);
        if is_free && triage.buckets.lacking().next().is_some() {
            draft.case = self.respelled(draft.case, lacks);
        }
        let draft = self.parsed(draft);
        let planned = (!scope.is_open()).then(|| draft.clone());
        let draft = self.conform(draft)?;
        let (case, is_sample) = (&draft.case, matches!(draft.purpose, Purpose::Sample));
        let (key, is_scout) = (quick_hash(case), !scope.is_open() && !scope.is_in_focus(case, interface));
        let is_useless =
            is_scout && !(scope.wants_state(interface) && self.scouting.has_room(self.sources[source].claim));
        if is_useless
            || (self.tried.contains(&key) && !is_sample)
            || case.validate().is_err()
            || reaches_host(case, interface)
        {
            return None;
        }
        let planned = planned.filter(|planned| planned.case != *case);
        let trial = Trial { planned, ..self.trial(draft, source, if is_scout { Leg::Scout } else { Leg::Whole }) };
        if is_free && may_avoid && (!triage.buckets.all.is_empty() || self.waste.is_known()) {
            let profile = &trial.profile;
            // Planned cases also give each option its chance to show an effect.
            let is_needed = trial.draft.policy == Policy::Documented
                && !profile.features.iter().all(|one| self.ablation.has_settled(one))
                && !profile.spellings.iter().any(|spelling| lacks(spelling));
            let spoiling = if is_needed { 0.0 } else { triage.buckets.risk(profile) };
            (self.rng.f64() >= spoiling.max(self.waste.risk(profile)).min(MOST_AVOIDED)).then_some(())?;
        }
        self.tried.insert(key);
        // While differences wait, more of them are of no use.
        let may_sift = is_free
            && triage.waiting() == 0
            && trial.with_rebuild
            && trial.overdue.is_none()
            && trial.draft.case.is_on_pipes();
        Some(Trial { sieve: (may_sift && self.pace.can_afford_sieve()).then(|| self.sieve.clone()), ..trial })
    }

    /// Counts a trial that goes out, and says which effects it is to test.
    fn with_tests(&mut self, mut trial: Trial, triage: &Triage) -> Trial {
        let Trial { draft, profile, tested, is_hurried, .. } = &mut trial;
        let is_made_up = !matches!(draft.purpose, Purpose::Seed | Purpose::Replay(_) | Purpose::Supplied);
        *is_hurried = self.pace.is_timed && is_made_up && triage.buckets.expects_hang(profile, &self.oracle.rules);
        if matches!(draft.purpose, Purpose::Supplied) {
            self.stock().supply.iter_mut().for_each(|supply| supply.note_taken());
        }
        self.proposed += 1;
        if !matches!(draft.purpose, Purpose::Replay(_)) {
            *tested = self.ablation.wanted(&draft.case, profile, self.proposed, &triage.scoreboard, &mut self.rng);
        }
        if let Purpose::Prove(feature) = &draft.purpose {
            tested.extend(Some(feature.without_value()).filter(|feature| !tested.contains(feature)));
        }
        trial
    }

    /// For a trial that gave no result.
    pub fn abandon(&mut self, trial: &mut Trial) {
        trial.ticket.take().into_iter().for_each(|ticket| self.sources[trial.source].redeem(ticket, None));
    }

    /// For a trial that the sieve held back.
    pub fn note_sifted(&mut self, trial: &mut Trial, took: Duration) {
        self.abandon(trial);
        self.pace.note_sifted(took);
        self.scheduler.charge_more(trial.source, took, self.pace.work(took).unwrap_or(0.0));
    }

    /// Storing a case takes many runs, which its source pays for.
    pub fn note_verified(&mut self, source: usize, took: Duration) {
        self.scheduler.charge_more(source, took, self.pace.work(took).unwrap_or(0.0));
    }

    pub fn note_finding(&mut self, source: usize) {
        self.scheduler.pay(source, Reward::Finding);
    }

    /// Says whether the case is a behaviour of its own. Its job `took` so long.
    pub fn learn(&mut self, trial: &mut Trial, tried: &mut Tried, took: Duration) -> Result<bool> {
        let ticket = trial.ticket.take().map(|ticket| (trial.source, ticket));
        let Trial { draft, leg, profile, source, .. } = &*trial;
        let cost = self.pace.cost(&draft.case, tried);
        let compared = self.stock.borrow_mut().guide.learn(trial, tried, &mut self.rng);
        self.generator.borrow_mut().add_compared(compared);
        tried.stands_for = self.stock().panel.offer(trial, tried);
        // Other jobs have had the core while a session slept.
        let asleep = tried.outcome.last().pauses.asleep.div_duration_f64(tried.took.max(Duration::from_micros(1)));
        let took = if draft.case.events() > 0 { took.mul_f64(1.0 - asleep.min(MOST_SLEEP)) } else { took };
        self.scheduler.charge(*source, took, self.pace.work(took).unwrap_or(1.0 + cost));
        if tried.tests_new_code {
            self.scheduler.pay(*source, Reward::RebuildsCode);
        }
        if matches!(draft.purpose, Purpose::Replay(_)) || matches!(leg, Leg::Deferred(_)) {
            return Ok(true);
        }
        let has_ended = tried.outcome.breakdown().is_none();
        self.waste.note(profile, !has_ended || tried.meets_limit() || cost >= LIMIT_COST);
        self.add_signals(trial, tried);
        let Tried { outcome, behaviour, effects, .. } = &*tried;
        let appeal = appeal(behaviour, matches!(draft.purpose, Purpose::Seed)) / (1.0 + cost / HALVING_COST);
        let appeal = appeal * generate::productivity(&draft.case, outcome);
        let difference = tried.mismatch().map(|mismatch| &mismatch.symptom);
        let Novelty { worth: novelty, breadth } =
            self.corpus.evaluate(Run { draft, outcome, behaviour, difference, appeal })?;
        self.scheduler.pay(*source, Reward::Behaviour(breadth));
        let accepted = behaviour.accepted && has_ended;
        let tested = if accepted { trial.tested.as_slice() } else { &[] };
        // Sources build on what they planned, and the scope's own first steps are no part of that.
        let planned = trial.planned.as_ref().map(|planned| {
            let steps = outcome.steps[outcome.steps.len().saturating_sub(planned.case.steps.len())..].to_vec();
            (planned, Outcome { steps })
        });
        let (seen, result) = planned.as_ref().map_or((draft, outcome), |(draft, outcome)| (*draft, outcome));
        let observed = Observation::of(seen, result, behaviour.does_work() && has_ended, effects);
        let (kind, is_timed) = (difference.map(|it| it.kind), self.pace.is_timed);
        let differs_after = tried.mismatch().and_then(|mismatch| mismatch.difference.screen);
        self.tell(
            &Observation { novelty, cost, tested, difference: kind, differs_after, is_timed, ..observed },
            ticket,
        );
        self.ablation.note_tests(&draft.case, profile, tested, effects);
        self.ablation.note_effects(effects);
        if let Some(symptom) = difference.filter(|it| it.kind == Kind::MissingOption && accepted && novelty > 0.0) {
            let lacking = symptom.needs.iter().flatten();
            let without = lacking.filter_map(|option| without(&draft.case, option, &self.oracle.interface));
            let respelled = self.respelled(draft.case.clone(), |name| symptom.sign == Sign::Spelling(name.into()));
            self.stock().workarounds.extend(without.chain([respelled]));
        }
        tried.effects.remove(&Feature::Stdin);
        if novelty > 0.0 && !trial.is_traced {
            self.stock().guide.trace_later(&draft.case, tried);
        }
        if novelty > 0.0 && self.has_rebuild && !trial.with_rebuild && matches!(leg, Leg::Whole) {
            self.deferred.push_back((draft.case.clone(), tried.effects.clone(), *source));
        }
        Ok(novelty > 0.0)
    }

    /// What a case is new in, by the way in which it was made.
    fn add_signals(&mut self, Trial { draft, leg, profile, .. }: &Trial, Tried { outcome, behaviour, .. }: &mut Tried) {
        let (case, result) = (&draft.case, outcome.last());
        if outcome.breakdown().is_some() || (matches!(leg, Leg::Scout) && !self.scouting.leaves_state(case, outcome)) {
            behaviour.signals.clear();
        } else if matches!(draft.purpose, Purpose::Supplied) {
            behaviour.add_details(case, outcome, profile);
        } else if behaviour.does_work() && !is_refusal(result) {
            behaviour
                .signals
                .extend(draft.new_trees().flat_map(Derived::coverage).map(|key| Signal(Family::Rule, key)));
            behaviour.signals.extend(match draft.purpose {
                Purpose::Illustrate => Some(Signal::new(Family::Combination, case)),
                Purpose::Sweep => Some(Signal::new(Family::Edge, (&result.stdout, &result.files))),
                _ => None,
            });
        }
        behaviour.signals.extend(matches!(draft.purpose, Purpose::Seed).then(|| own_signal(case)));
    }

    fn respelled(&self, mut case: Case, is_unwanted: impl Fn(&str) -> bool) -> Case {
        for step in case.steps.iter_mut().filter(|step| step.is_command()) {
            let mut line = learn::Line::parse(&step.args, &self.oracle.interface);
            line.respell(&self.oracle.interface, &is_unwanted);
            step.args = line.render();
        }
        case
    }
}

fn appeal(behaviour: &Behaviour, is_seed: bool) -> f64 {
    let standing = if behaviour.does_work() { 1.0 } else { REFUSED_APPEAL };
    standing * if is_seed { SEED_APPEAL } else { 1.0 }
}

/// Makes a case new whatever it does, so that it is kept and mutated.
fn own_signal(case: &Case) -> Signal {
    Signal::new(Family::Effect, case)
}

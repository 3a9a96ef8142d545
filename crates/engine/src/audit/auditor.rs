//! Shares the time between planting more mutants and hunting those that survived.

use std::collections::VecDeque;
use std::time::Duration;

use anyhow::{Result, ensure};
use exec::{Executor, Halt, Patience, Pool, RunMode, Runner, Side, Trace};
use fastrand::Rng;
use foldhash::HashSet;
use model::text::count;
use model::{Audit, AuditedCases, Entry, Survival, Survivor};

use super::hunt::{Attempt, Find, Hunt};
use super::witnesses::{Witness, Witnesses};
use crate::fuzz::{Progress, RIPENING};
use crate::oracle::Oracle;
use crate::rebuild::Outline;
use crate::store::Suite;

/// Finding out which case runs which line may take this share of the budget.
const REPLAY_SHARE: f64 = 0.6;
/// Most mutants fall to the first few cases, so a survivor's others wait for its later turns.
const FIRST_CASES: usize = 24;
const LATER_CASES: usize = 24;
/// While new cases are made too.
const LATER_CASES_IN_A_HUNT: usize = 6;
/// The share of the runs that goes to planting: when survivors can only be run on more stored cases, and in a hunt.
const PLANTING_SHARE: f64 = 0.7;
const PLANTING_SHARE_IN_A_HUNT: f64 = 0.35;
/// A mutant that outlasts this many turns of a hunt most likely changes nothing.
const HUNTING_TURNS: usize = 12;
/// Mutants that each worker gets at once.
const MUTANTS_A_WORKER: usize = 4;

pub struct Auditor<'a> {
    pub pool: &'a Pool,
    pub oracle: &'a Oracle,
    pub outline: &'a Outline,
    pub suite: &'a Suite,
    pub on_progress: &'a dyn Fn(Progress),
}

struct Planted {
    mutant: u32,
    probe: usize,
    /// The witnesses that were run with it.
    heard: HashSet<usize>,
    caught_by: Option<usize>,
    turns: usize,
    /// A find that tells it apart is ripening.
    is_awaited: bool,
    failing_case: Option<String>,
}

struct Run<'a> {
    auditor: &'a Auditor<'a>,
    hunt: Option<Hunt>,
    witnesses: Witnesses,
    planted: Vec<Planted>,
    ripening: VecDeque<Find>,
    /// The probes at which a stored or a ripening case agrees, and those at which one differs.
    passed: Trace,
    failed: Trace,
    cases: AuditedCases,
}

/// Nothing if time cut the job off.
fn finished<T>(result: Result<T, Halt>) -> Result<Option<T>> {
    match result {
        Ok(value) => Ok(Some(value)),
        Err(Halt::Stopped(_)) => Ok(None),
        Err(Halt::Trouble(error)) => Err(error),
    }
}

impl Auditor<'_> {
    /// Plants up to `most` mutants, in an order that `seed` gives. With a hunt, cases are added to the suite.
    pub fn run(&self, entries: &[Entry], hunt: Option<Hunt>, most: usize, seed: u64) -> Result<Audit> {
        let (witnesses, cases) = self.replay(entries)?;
        let mut mutants = Vec::from_iter(0..self.outline.mutants.len() as u32);
        Rng::with_seed(seed).shuffle(&mut mutants);
        mutants.truncate(most);
        let share = if hunt.is_some() { PLANTING_SHARE_IN_A_HUNT } else { PLANTING_SHARE };
        let (passed, failed) = (witnesses.passed.clone(), witnesses.failed.clone());
        let (planted, ripening) = Default::default();
        let mut run = Run { auditor: self, hunt, witnesses, planted, ripening, passed, failed, cases };
        let mut batches = mutants.chunks(self.batch()).peekable();
        let (start, mut planting) = (self.pool.executions(), 0);
        while !run.is_late() {
            run.store_finds(false)?;
            let (before, due) = (self.pool.executions(), run.due());
            if let Some(mutants) =
                batches.next_if(|_| due.is_empty() || planting as f64 <= (before - start) as f64 * share)
            {
                run.plant(mutants)?;
                planting += self.pool.executions() - before;
            } else if !due.is_empty() {
                run.press(&due)?;
            } else if run.ripening.is_empty() {
                break;
            } else {
                run.store_finds(true)?;
            }
            let findings = run.planted.iter().filter(|planted| planted.caught_by.is_none()).count();
            (self.on_progress)(Progress { cases: self.pool.executions(), behaviours: run.planted.len(), findings });
        }
        run.store_finds(true)?;
        ensure!(!run.planted.is_empty(), self.pool.clock.stop().before("any mutant was planted"));
        let audit = run.result();
        // A case that did not run may fail.
        let not_run = count(audit.cases.not_run, "stored case");
        ensure!(
            !audit.is_clean() || audit.cases.not_run == 0,
            self.pool.clock.stop().before(&format!("{not_run} had run"))
        );
        Ok(audit)
    }

    fn batch(&self) -> usize {
        self.pool.jobs() * MUTANTS_A_WORKER
    }

    fn replay(&self, entries: &[Entry]) -> Result<(Witnesses, AuditedCases)> {
        let clock = &self.pool.clock;
        let replay = |runner: &mut Runner, entry: &Entry| match clock.is_over() || clock.spent() > Some(REPLAY_SHARE) {
            true => Ok(None),
            false => {
                let mut patience =
                    if entry.seconds > 0 { Patience::new(clock, 0).recorded(entry) } else { Patience::default() };
                finished(Witness::of(self.oracle, &mut patience.over(runner), entry))
            }
        };
        let (mut witnesses, mut cases) = (Witnesses::default(), AuditedCases::default());
        for replayed in self.pool.map(entries, replay) {
            let replayed = replayed?;
            *match &replayed {
                None => &mut cases.not_run,
                Some(None) => &mut cases.unusable,
                Some(Some(Witness { passes: true, .. })) => &mut cases.passed,
                Some(Some(_)) => &mut cases.failed,
            } += 1;
            replayed.flatten().into_iter().for_each(|witness| witnesses.add(witness));
        }
        ensure!(cases.not_run == 0 || cases.passed > 0, clock.stop().before("any case had passed"));
        ensure!(
            (self.oracle.has_copy || !self.oracle.warm_start_failed()) && !witnesses.all.is_empty(),
            "cannot plant mutants: that needs warm starts or a copy, and on these cases the rebuild works only as it is"
        );
        ensure!(cases.passed > 0, "the rebuild passes no case of the suite, so none could catch a mutant; run `check`");
        Ok((witnesses, cases))
    }
}

impl Run<'_> {
    /// What was found last needs time to ripen.
    fn is_late(&self) -> bool {
        let clock = &self.auditor.pool.clock;
        let reserve = |budget: Duration| if self.hunt.is_some() { RIPENING.min(budget / 4) } else { Duration::ZERO };
        clock.is_over() || clock.budget().is_some_and(|budget| clock.elapsed() + reserve(budget) >= budget)
    }

    fn is_hunted(&self, planted: &Planted) -> bool {
        self.hunt.is_some() && planted.turns < HUNTING_TURNS
    }

    /// The survivors that have had the fewest turns, of those for which something is left to try.
    fn due(&self) -> Vec<usize> {
        let mut open = Vec::from_iter(self.planted.iter().enumerate().filter(|(_, one)| one.caught_by.is_none()));
        open.sort_by_key(|(_, planted)| planted.turns);
        let has_hope = |planted: &Planted| {
            self.is_hunted(planted) || self.witnesses.reaching(planted.probe, true).count() > planted.heard.len()
        };
        let hopeful = open.into_iter().filter(|(_, planted)| !planted.is_awaited && has_hope(planted));
        hopeful.map(|(at, _)| at).take(self.auditor.batch()).collect()
    }

    fn plant(&mut self, mutants: &[u32]) -> Result<()> {
        let first = self.planted.len();
        self.planted.extend(mutants.iter().map(|mutant| Planted {
            mutant: *mutant,
            probe: self.auditor.outline.mutants[*mutant as usize].probe,
            heard: HashSet::default(),
            caught_by: None,
            turns: 0,
            is_awaited: false,
            failing_case: None,
        }));
        let cut_off = self.hear(&Vec::from_iter(first..self.planted.len()), FIRST_CASES)?;
        // Keeping the later ones would favour those that are quickly settled.
        self.planted.truncate(cut_off.unwrap_or(usize::MAX));
        Ok(())
    }

    /// Runs each of these mutants on its next stored cases. Returns the first that time cut off.
    fn hear(&mut self, chosen: &[usize], most: usize) -> Result<Option<usize>> {
        let (Auditor { pool, oracle, outline, .. }, witnesses, planted) =
            (self.auditor, &self.witnesses, &self.planted);
        let hearings = pool.map(chosen, |runner, at| {
            let Planted { mutant, heard, .. } = &planted[*at];
            witnesses.hear(oracle, runner, *mutant, witnesses.to_hear(outline, *mutant, heard, most))
        });
        let mut cut_off = None;
        for (at, hearing) in chosen.iter().zip(hearings) {
            match finished(hearing)? {
                Some(hearing) => {
                    self.planted[*at].heard.extend(hearing.heard);
                    self.planted[*at].caught_by = hearing.caught_by;
                }
                None => cut_off = cut_off.or(Some(*at)),
            }
        }
        Ok(cut_off)
    }

    /// Gives each of these survivors a turn.
    fn press(&mut self, due: &[usize]) -> Result<()> {
        let is_hunted = |run: &Self, at: &usize| run.is_hunted(&run.planted[*at]);
        let most = if due.iter().any(|at| is_hunted(self, at)) { LATER_CASES_IN_A_HUNT } else { LATER_CASES };
        self.hear(due, most)?;
        let hunted = due.iter().filter(|at| is_hunted(self, at) && self.planted[**at].caught_by.is_none());
        for find in self.hunt_for(&Vec::from_iter(hunted.copied()))? {
            self.take(find);
        }
        due.iter().for_each(|at| self.planted[*at].turns += 1);
        Ok(())
    }

    fn hunt_for(&mut self, hunted: &[usize]) -> Result<Vec<Find>> {
        let (Auditor { pool, oracle, outline, .. }, Some(hunt)) = (self.auditor, &mut self.hunt) else {
            return Ok(Vec::new());
        };
        let leads = Vec::from_iter(hunted.iter().map(|at| &self.planted[*at]).filter_map(|planted| {
            let parents = Hunt::parents(&self.witnesses, outline, planted.probe);
            Some((planted, &hunt.pick(&parents)?.entry.case, parents))
        }));
        let logs = pool.map(&leads, |runner, (_, case, _)| {
            runner.run(Side::Rebuilt, case, RunMode::Logged, oracle.timeouts.rebuilt)
        });
        let mut attempts = Vec::new();
        for ((Planted { mutant, probe, .. }, case, parents), logged) in leads.into_iter().zip(logs) {
            hunt.learn(outline, *mutant, case, finished(logged)?.map(|ran| ran.compared).unwrap_or_default());
            let cases = hunt.cases(*mutant, &parents, &self.witnesses.all, oracle);
            let wants_failure = !self.failed.has(*probe);
            attempts.push(Attempt { mutant: *mutant, probe: *probe, cases, passed: &self.passed, wants_failure });
        }
        let finds = pool.map(&attempts, |runner, attempt| finished(attempt.run(oracle, runner)));
        Ok(finds.into_iter().collect::<Result<Vec<_>>>()?.into_iter().flatten().flatten().collect())
    }

    /// Another find of the same turn may have done this one's job.
    fn take(&mut self, find: Find) {
        let target = self.planted.iter_mut().find(|planted| Some(planted.mutant) == find.mutant);
        let is_wanted = match target {
            Some(planted) if find.agrees => !std::mem::replace(&mut planted.is_awaited, true),
            Some(planted) => !self.failed.has(planted.probe),
            None => find.trace.exceeds(&self.passed),
        };
        if is_wanted {
            if find.agrees { &mut self.passed } else { &mut self.failed }.add(&find.trace);
            self.ripening.push_back(find);
        }
    }

    /// Stores the ripe finds, or waits and stores all. Each is then run with the mutants that it may catch.
    fn store_finds(&mut self, waits: bool) -> Result<()> {
        let Auditor { pool, oracle, suite, .. } = self.auditor;
        if let Some(last) = self.ripening.back().filter(|_| waits && !pool.clock.is_interrupted()) {
            std::thread::sleep(RIPENING.saturating_sub(last.since.elapsed()));
        }
        let ripe = self.ripening.iter().take_while(|find| find.since.elapsed() >= RIPENING).count();
        let finds = Vec::from_iter(self.ripening.drain(..ripe));
        let mut summons = Vec::new();
        for (find, verified) in finds.iter().zip(pool.map(&finds, |runner, find| find.verify(oracle, runner))) {
            let target = self.planted.iter().position(|planted| Some(planted.mutant) == find.mutant);
            target.into_iter().for_each(|at| self.planted[at].is_awaited &= !find.agrees);
            let Some(witness) = finished(verified)?.flatten() else { continue };
            if suite.add_entry(&witness.entry)? {
                self.cases.added += 1;
                self.cases.added_failing += usize::from(!witness.passes);
            }
            for (at, planted) in self.planted.iter_mut().enumerate().filter(|(_, one)| one.caught_by.is_none()) {
                let is_first_there = witness.trace.has(planted.probe) && planted.heard.is_empty();
                if witness.passes && (target == Some(at) || is_first_there) {
                    summons.push((at, planted.mutant, self.witnesses.all.len()));
                } else if target == Some(at) {
                    planted.failing_case = Some(witness.entry.case.id());
                }
            }
            self.witnesses.add(witness);
        }
        let witnesses = &self.witnesses;
        let hearings =
            pool.map(&summons, |runner, (_, mutant, case)| witnesses.hear(oracle, runner, *mutant, vec![*case]));
        for ((at, ..), hearing) in summons.into_iter().zip(hearings) {
            let (planted, hearing) = (&mut self.planted[at], finished(hearing)?.unwrap_or_default());
            planted.heard.extend(hearing.heard);
            planted.caught_by = planted.caught_by.or(hearing.caught_by);
        }
        Ok(())
    }

    fn survivor(&self, planted: &Planted) -> Survivor {
        let outline = self.auditor.outline;
        let mutant = &outline.mutants[planted.mutant as usize];
        let cases_reaching = self.witnesses.reaching(planted.probe, true).count();
        Survivor {
            place: outline.place_of_mutant(mutant),
            change: mutant.change.clone(),
            reason: match cases_reaching {
                1.. => Survival::Unnoticed,
                0 if self.witnesses.failed.has(planted.probe) => Survival::OnlyFailing,
                0 => Survival::Unreached,
            },
            cases_reaching,
            cases_run: planted.heard.len(),
            failing_case: planted.failing_case.clone(),
        }
    }

    fn result(&self) -> Audit {
        let catchers = || self.planted.iter().filter_map(|planted| Some(&self.witnesses.all[planted.caught_by?]));
        let survivors = self.planted.iter().filter(|planted| planted.caught_by.is_none());
        let mut survivors = Vec::from_iter(survivors.map(|planted| self.survivor(planted)));
        survivors.sort_by_cached_key(|survivor| (survivor.reason, survivor.place.clone(), survivor.change.clone()));
        Audit {
            cases: self.cases,
            possible: self.auditor.outline.mutants.len(),
            planted: self.planted.len(),
            caught: catchers().filter(|witness| !witness.is_added).count(),
            caught_by_added: catchers().filter(|witness| witness.is_added).count(),
            survivors,
            searched: self.hunt.is_some(),
            ..Audit::default()
        }
    }
}

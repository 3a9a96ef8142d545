//! From one behaviour to its tasks: finds the longest chain that begins with it, and verifies each beginning of that.

use std::sync::{Arc, Mutex, PoisonError};

use fixedbitset::FixedBitSet;
use foldhash::HashSet;

use super::checkout::judge;
use super::masker::{Masker, Request, Shown, Wanted};
use super::run::Bench;
use crate::craft::{Behaviour, Behaviours, Lesson, Removal, Samples, Source, Unseen};
use crate::exec::{Executor, Halt, RunMode, Side};
use crate::model::{
    ControlName, CraftedTask, Dropped, Drops, Entry, Link, Outcome, ProgramKind, ShownTarget, Size, TaskKind,
    TaskManifest, Tree,
};
use crate::oracle::Comparison;
use crate::report::statement;
use crate::store::{patch_between, patched};
use crate::workflow::session::Session;

const MAX_DEPTH: usize = 8;
/// Lines of code.
const LEAST_FOR_LINK: usize = 2;
const LEAST_FOR_TASK: usize = 5;
const MOST_FOR_TASK: usize = 400;
/// How many dependants are tried for the next link.
const TRIES: usize = 6;
/// A removal that makes the program hang so often would be slow to score.
const MOST_HANGS: usize = 2;
const SHOWN_TO_MASKER: usize = 4;

/// How many cases go into each part of the work. A page costs as much as fifty commands.
pub struct Quota {
    pub samples: usize,
    pub least_targets: usize,
    candidates: usize,
    targets: usize,
    guards: usize,
}

impl Quota {
    pub fn of(kind: ProgramKind) -> Quota {
        match kind {
            ProgramKind::Cli => Quota { samples: 4000, least_targets: 3, candidates: 32, targets: 10, guards: 24 },
            _ => Quota { samples: 400, least_targets: 2, candidates: 8, targets: 4, guards: 6 },
        }
    }
}

pub enum Remover {
    Syntax(Source),
    Masker(Masker),
}

/// Why there is no task.
pub enum Setback {
    Dropped(Dropped),
    Stopped,
    Trouble(anyhow::Error),
}

impl From<Dropped> for Setback {
    fn from(reason: Dropped) -> Self {
        Setback::Dropped(reason)
    }
}

impl From<anyhow::Error> for Setback {
    fn from(error: anyhow::Error) -> Self {
        Setback::Trouble(error)
    }
}

impl From<std::io::Error> for Setback {
    fn from(error: std::io::Error) -> Self {
        Setback::Trouble(error.into())
    }
}

/// Keeps a reason for dropping apart from what ends the work.
fn verdict<T>(result: Result<T, Setback>) -> Result<Result<T, Dropped>, Setback> {
    match result {
        Err(Setback::Dropped(reason)) => Ok(Err(reason)),
        other => other.map(Ok),
    }
}

fn require(holds: bool, otherwise: Dropped) -> Result<(), Setback> {
    if holds { Ok(()) } else { Err(otherwise.into()) }
}

/// A behaviour that was removed alone, and the samples that then fail at their last step.
struct Proven {
    at: usize,
    removal: Arc<Removal>,
    failing: Vec<usize>,
}

type Proof = Result<Arc<Proven>, Dropped>;

pub struct Forge<'a> {
    bench: &'a Bench<'a>,
    whole: &'a Tree,
    remover: &'a Remover,
    samples: &'a Samples,
    pub behaviours: Behaviours,
    quota: Quota,
    proofs: Vec<Mutex<Option<Proof>>>,
    /// The cases that the whole source has passed again, with no probes.
    vouched: Mutex<HashSet<String>>,
}

impl<'a> Forge<'a> {
    pub fn new(
        bench: &'a Bench<'a>,
        whole: &'a Tree,
        remover: &'a Remover,
        samples: &'a Samples,
        quota: Quota,
    ) -> Self {
        let behaviours = Behaviours::mine(samples, quota.least_targets);
        let proofs = behaviours.all.iter().map(|_| Mutex::default()).collect();
        Forge { bench, whole, remover, samples, behaviours, quota, proofs, vouched: Mutex::default() }
    }

    /// Stores the tasks that begin with a behaviour, the deepest first, so that a removal gets its longest chain.
    pub fn tasks_from(&self, first: usize) -> Result<Drops, Setback> {
        let chain = match self.proof(first)? {
            Ok(first) => self.chain_from(first)?,
            Err(reason) => return Ok([(reason, 1)].into()),
        };
        let kinds: &[TaskKind] = match (self.remover, self.bench.workshop.suite.manifest.mode) {
            (Remover::Masker(_), _) => &[TaskKind::Masker],
            (_, ProgramKind::Web) => &[TaskKind::Logic, TaskKind::Controls],
            _ => &[TaskKind::Logic],
        };
        let mut drops = Drops::new();
        for (depth, kind) in (1..=chain.len()).rev().flat_map(|depth| kinds.iter().map(move |kind| (depth, *kind))) {
            if let Err(reason) = verdict(self.make(&chain[..depth], kind))? {
                tracing::debug!(behaviour = self.behaviours.all[first].id, depth, ?kind, ?reason, "dropped");
                *drops.entry(reason).or_default() += 1;
            }
        }
        Ok(drops)
    }

    fn chain_from(&self, first: Arc<Proven>) -> Result<Vec<Arc<Proven>>, Setback> {
        let mut chain = vec![first];
        while let Some(last) = chain.last().cloned().filter(|_| chain.len() < MAX_DEPTH) {
            let leaves_targets =
                |next: &&usize| self.own_targets(&last, Some(**next)).len() >= self.quota.least_targets;
            let proofs = self.behaviours.dependants[last.at]
                .iter()
                .filter(leaves_targets)
                .take(TRIES)
                .map(|next| self.proof(*next));
            let Some(next) = proofs.filter_map(|proof| proof.map(Result::ok).transpose()).next() else { break };
            chain.push(next?);
        }
        Ok(chain)
    }

    /// Those that do not need the next link too.
    fn own_targets(&self, link: &Proven, next: Option<usize>) -> Vec<usize> {
        let is_own = |at: &usize| next.is_none_or(|next| !self.behaviours.all[next].users[*at]);
        link.failing.iter().copied().filter(is_own).collect()
    }

    fn proof(&self, at: usize) -> Result<Proof, Setback> {
        let mut known = self.proofs[at].lock().unwrap_or_else(PoisonError::into_inner);
        let proof = known.take().map_or_else(|| verdict(self.prove(at).map(Arc::new)), Ok)?;
        Ok(known.insert(proof).clone())
    }

    fn prove(&self, at: usize) -> Result<Proven, Setback> {
        let behaviour = &self.behaviours.all[at];
        let removal = Arc::new(self.remove(&[behaviour], vec![None])?);
        self.size_of(&removal, LEAST_FOR_LINK)?;
        let (mut failing, mut hangs) = (Vec::new(), 0);
        self.started(&removal.tree, |session| {
            for at in self.samples.candidates(behaviour, &removal.parts, self.quota.candidates) {
                let entry @ Entry { case, expected, .. } = &self.samples.all[at].entry;
                let actual = self.run(session, entry, RunMode::Plain)?;
                hangs += usize::from(actual.timed_out());
                require(hangs < MOST_HANGS, Dropped::FewTargets)?;
                let slip =
                    self.bench.oracle.compare(case, expected, &actual).mismatch().filter(|_| !actual.timed_out());
                failing.extend(slip.filter(|slip| slip.difference.step + 1 == case.steps.len()).map(|_| at));
            }
            require(failing.len() >= self.quota.least_targets, Dropped::FewTargets)
        })?;
        Ok(Proven { at, removal, failing })
    }

    fn remove(&self, chain: &[&Behaviour], controls: Vec<Option<ControlName>>) -> Result<Removal, Setback> {
        self.go_on()?;
        let masker = match self.remover {
            Remover::Syntax(source) => {
                return Ok(source.without(chain, controls, self.samples).ok_or(Dropped::DoesNotStart)?);
            }
            Remover::Masker(masker) => masker,
        };
        let entry = |at: usize| &self.samples.all[at].entry;
        let wanted = |behaviour: &&Behaviour| {
            let users: Vec<usize> = behaviour.users.ones().collect();
            let shown = users
                .iter()
                .take(SHOWN_TO_MASKER)
                .map(|at| Shown { case: &entry(*at).case, outcome: &entry(*at).expected.outcome });
            Wanted { features: self.samples.features(behaviour, &users), examples: shown.collect() }
        };
        let keep = chain[0].users.zeroes().take(SHOWN_TO_MASKER).map(|at| &entry(at).case).collect();
        let tree =
            masker.mask(self.whole, &Request::new(chain.iter().map(wanted).collect(), keep), &self.bench.clock)?;
        let mut parts = FixedBitSet::with_capacity(self.samples.parts);
        parts.extend(chain.iter().flat_map(|behaviour| behaviour.parts.clone()));
        Ok(Removal { tree, parts, controls })
    }

    fn size_of(&self, removal: &Removal, least: usize) -> Result<Size, Setback> {
        let (size, leaks) = removal.measure(self.whole);
        require(size.lines >= least, Dropped::TooSmall)?;
        require(size.lines <= MOST_FOR_TASK, Dropped::TooLarge)?;
        require(!leaks, Dropped::Leaks)?;
        Ok(size)
    }

    fn make(&self, chain: &[Arc<Proven>], kind: TaskKind) -> Result<(), Setback> {
        let behaviours: Vec<&Behaviour> = chain.iter().map(|link| &self.behaviours.all[link.at]).collect();
        let removal = match (chain, kind) {
            ([only], TaskKind::Logic | TaskKind::Masker) => only.removal.clone(),
            _ => {
                let control = |(link, behaviour): (&Arc<Proven>, &&Behaviour)| {
                    self.samples.control(behaviour, &link.failing).filter(|_| kind == TaskKind::Controls)
                };
                self.remove(&behaviours, chain.iter().zip(&behaviours).map(control).collect())?.into()
            }
        };
        require(kind != TaskKind::Controls || removal.controls.iter().any(Option::is_some), Dropped::NoControl)?;
        let (id, size) = (removal.tree.id(), self.size_of(&removal, LEAST_FOR_TASK)?);
        require(!self.bench.tasks.has(&id), Dropped::Duplicate)?;

        let lessons = self.lessons(chain, &removal)?;
        let entry = |at: &usize| self.samples.all[*at].entry.clone();
        let link = |((behaviour, lesson), control): ((&&Behaviour, &Lesson), &Option<_>)| Link {
            features: self.samples.features(behaviour, &lesson.targets),
            targets: lesson.targets.iter().map(|at| entry(at).case.id()).collect(),
            control: control.clone(),
        };
        let shown =
            lessons.iter().enumerate().flat_map(|(link, lesson)| lesson.examples.iter().map(move |at| (link, at)));
        let near = match self.remover {
            Remover::Syntax(source) => source.statements_changed_in(&removal.tree),
            Remover::Masker(_) => FixedBitSet::new(),
        };
        let guards = self.samples.guards(behaviours[0], near, self.quota.guards);
        let task = CraftedTask {
            manifest: TaskManifest {
                format: TaskManifest::FORMAT,
                id,
                kind,
                depth: chain.len(),
                size,
                recipe: self.bench.workshop.recipe.clone(),
                chain: behaviours.iter().zip(&lessons).zip(&removal.controls).map(link).collect(),
            },
            source: removal.tree.clone(),
            examples: shown
                .map(|(link, at)| ShownTarget {
                    link,
                    entry: entry(at),
                    first_step: self.samples.first_step(behaviours[0], *at),
                })
                .collect(),
            hidden: guards.iter().chain(lessons.iter().flat_map(|lesson| &lesson.targets)).map(entry).collect(),
            gold_patch: patch_between(&removal.tree, self.whole)?,
        };
        self.verify_masked(&task)?;
        self.verify_gold(&task)?;
        require(
            self.bench.store(&task, &statement(&task, &self.bench.workshop.suite.manifest.name))?,
            Dropped::Duplicate,
        )
    }

    fn lessons(&self, chain: &[Arc<Proven>], removal: &Removal) -> Result<Vec<Lesson>, Setback> {
        let mut unseen = Unseen { parts: removal.parts.clone(), words: removal.secrets(self.whole) };
        let lesson = |(at, link): (usize, &Arc<Proven>)| {
            let failing = self.own_targets(link, chain.get(at + 1).map(|next| next.at));
            self.samples.lesson(&failing, &mut unseen, self.quota.targets)
        };
        let lessons: Vec<Lesson> =
            chain.iter().enumerate().map(lesson).collect::<Option<_>>().ok_or(Dropped::Unexplained)?;
        require(unseen.parts.count_ones(..) * 2 <= removal.parts.count_ones(..), Dropped::Untested)?;
        // Otherwise printing what the statement shows would solve it.
        let outcome = |at: &usize| self.samples.all[*at].entry.expected.outcome.last();
        let shown: Vec<_> = lessons.iter().flat_map(|lesson| &lesson.examples).map(outcome).collect();
        require(
            lessons.iter().flat_map(|lesson| &lesson.targets).any(|at| !shown.contains(&outcome(at))),
            Dropped::Trivial,
        )?;
        Ok(lessons)
    }

    /// The guards pass and the targets fail, twice. The second round starts cold, as `score` does.
    fn verify_masked(&self, task: &CraftedTask) -> Result<(), Setback> {
        self.started(&task.source, |session| {
            for (mode, entry) in [RunMode::Plain, RunMode::Exact]
                .into_iter()
                .flat_map(|mode| task.hidden.iter().map(move |entry| (mode, entry)))
            {
                let comparison = judge(&self.bench.oracle, &task.manifest, entry, &self.run(session, entry, mode)?);
                let (holds, otherwise) = match task.manifest.link_of(entry) {
                    None => (matches!(comparison, Comparison::Agrees(_)), Dropped::BreaksOthers),
                    Some(_) => (matches!(comparison, Comparison::Differs(_)), Dropped::TargetPasses),
                };
                require(holds, if mode == RunMode::Exact { Dropped::NotRepeated } else { otherwise })?;
            }
            Ok(())
        })
    }

    /// The patch gives the whole source, byte for byte. So a case that this has passed twice need not run again.
    fn verify_gold(&self, task: &CraftedTask) -> Result<(), Setback> {
        let restored = patched(&task.source, &task.gold_patch)?
            .ok()
            .filter(|tree| tree == self.whole)
            .ok_or(Dropped::GoldFails)?;
        let vouched = || self.vouched.lock().unwrap_or_else(PoisonError::into_inner);
        let new: Vec<&Entry> = task.hidden.iter().filter(|entry| !vouched().contains(&entry.case.id())).collect();
        if new.is_empty() {
            return Ok(());
        }
        self.started(&restored, |session| {
            for entry in new {
                let comparison =
                    self.bench.oracle.compare(&entry.case, &entry.expected, &self.run(session, entry, RunMode::Exact)?);
                require(matches!(comparison, Comparison::Agrees(_)), Dropped::NotRepeated)?;
                vouched().insert(entry.case.id());
            }
            Ok(())
        })
    }

    fn started(&self, tree: &Tree, work: impl FnOnce(&Session) -> Result<(), Setback>) -> Result<(), Setback> {
        let checkout = self.bench.workshop.checkout(1)?;
        checkout.fill(tree)?.or(Err(Dropped::DoesNotStart))?;
        work(&checkout.start().or(Err(Dropped::DoesNotStart))?)
    }

    /// A page is always given its full time to settle.
    fn run(&self, session: &Session, entry: &Entry, mode: RunMode) -> Result<Outcome, Setback> {
        self.go_on()?;
        let mode = if entry.case.is_on_pipes() { mode } else { RunMode::Exact };
        match session
            .pool
            .with_runner(|runner| runner.run(Side::Rebuilt, &entry.case, mode, self.bench.oracle.timeouts.rebuilt))
        {
            Ok(ran) => Ok(ran.outcome),
            Err(Halt::Stopped(_)) => Err(Setback::Stopped),
            Err(Halt::Trouble(_)) => Err(Dropped::DoesNotStart.into()),
        }
    }

    fn go_on(&self) -> Result<(), Setback> {
        if self.bench.is_over() { Err(Setback::Stopped) } else { Ok(()) }
    }
}

//! From one behaviour to its tasks: finds the longest chain that begins with it, and verifies each beginning of that.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use engine::craft::{Behaviour, Behaviours, Lesson, Project, Removal, Samples, Unseen};
use engine::report::statement;
use engine::store::patch_between;
use exec::RunMode;
use fixedbitset::FixedBitSet;
use model::{
    ControlName, CraftedTask, Dropped, Drops, Entry, Link, ProgramKind, ShownTarget, Size, StepOutcome, TaskKind,
    TaskManifest, Tree,
};

use super::bench::Bench;
use super::masker::{Masker, Request};
use super::setback::{Setback, require, verdict};

const MAX_DEPTH: usize = 8;
/// Lines of code.
const LEAST_FOR_LINK: usize = 2;
const LEAST_FOR_TASK: usize = 5;
const MOST_FOR_TASK: usize = 400;
/// How many dependants are tried for the next link.
const TRIES: usize = 6;
/// A removal that makes the program hang so often would be slow to score.
const MOST_HANGS: usize = 2;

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
    Syntax(Project),
    Masker(Masker),
}

/// A behaviour that was removed alone, and the samples that then fail at their last step, with what that step then does.
struct Proven {
    at: usize,
    removal: Arc<Removal>,
    failing: BTreeMap<usize, StepOutcome>,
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
        Forge { bench, whole, remover, samples, behaviours, quota, proofs }
    }

    /// Stores the tasks that begin with a behaviour, the deepest first, so that a removal gets its longest chain.
    pub fn tasks_from(&self, first: usize) -> Result<Drops, Setback> {
        let mut drops = Drops::new();
        let chain = match self.proof(first)? {
            Ok(first) => self.chain_from(first, &mut drops)?,
            Err(reason) => return Ok([(reason, 1)].into()),
        };
        let kinds: &[TaskKind] = match (self.remover, self.bench.workshop.suite.manifest.mode) {
            (Remover::Masker(_), _) => &[TaskKind::Masker],
            (_, ProgramKind::Web) => &[TaskKind::Logic, TaskKind::Controls],
            _ => &[TaskKind::Logic],
        };
        for (depth, kind) in (1..=chain.len()).rev().flat_map(|depth| kinds.iter().map(move |kind| (depth, *kind))) {
            if let Err(reason) = verdict(self.make(&chain[..depth], kind))? {
                tracing::debug!(behaviour = self.behaviours.all[first].id, depth, ?kind, ?reason, "dropped");
                *drops.entry(reason).or_default() += 1;
            }
        }
        Ok(drops)
    }

    /// `drops` gets a link that the masker failed to make, so that the chain is tried again.
    fn chain_from(&self, first: Arc<Proven>, drops: &mut Drops) -> Result<Vec<Arc<Proven>>, Setback> {
        let mut chain = vec![first];
        while let Some(last) = chain.last().cloned().filter(|_| chain.len() < MAX_DEPTH) {
            let leaves_targets =
                |next: &&usize| self.own_targets(&last, Some(**next)).len() >= self.quota.least_targets;
            let proofs = self.behaviours.dependants[last.at]
                .iter()
                .filter(leaves_targets)
                .take(TRIES)
                .map(|next| self.proof(*next))
                .inspect(|proof| {
                    drops.extend(matches!(proof, Ok(Err(Dropped::MaskerFailed))).then_some((Dropped::MaskerFailed, 1)));
                });
            let Some(next) = proofs.filter_map(|proof| proof.map(Result::ok).transpose()).next() else { break };
            chain.push(next?);
        }
        Ok(chain)
    }

    /// Those that do not need the next link too.
    fn own_targets(&self, link: &Proven, next: Option<usize>) -> Vec<usize> {
        let is_own = |at: &usize| next.is_none_or(|next| !self.behaviours.all[next].users[*at]);
        link.failing.keys().copied().filter(is_own).collect()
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
        let (mut failing, mut hangs) = (BTreeMap::new(), 0);
        self.bench.started(&removal.tree, |session| {
            for at in self.samples.candidates(behaviour, &removal.parts, self.quota.candidates) {
                let entry @ Entry { case, expected, .. } = &self.samples.all[at].entry;
                let actual = self.bench.run(session, entry, RunMode::Plain)?;
                hangs += usize::from(actual.timed_out());
                require(hangs < MOST_HANGS, Dropped::FewTargets)?;
                let failure =
                    self.bench.oracle.compare(case, expected, &actual).mismatch().filter(|_| !actual.timed_out());
                failing.extend(
                    failure
                        .filter(|failure| failure.difference.step + 1 == case.steps.len())
                        .map(|_| (at, actual.last().clone())),
                );
            }
            require(failing.len() >= self.quota.least_targets, Dropped::FewTargets)
        })?;
        Ok(Proven { at, removal, failing })
    }

    fn remove(&self, chain: &[&Behaviour], controls: Vec<Option<ControlName>>) -> Result<Removal, Setback> {
        self.bench.go_on()?;
        let masker = match self.remover {
            Remover::Syntax(source) => {
                return Ok(source.without(chain, controls, self.samples).ok_or(Dropped::DoesNotStart)?);
            }
            Remover::Masker(masker) => masker,
        };
        let tree = masker.mask(self.whole, &Request::new(chain, self.samples), &self.bench.clock)?;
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
                    self.samples
                        .control(behaviour, &self.own_targets(link, None))
                        .filter(|_| kind == TaskKind::Controls)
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
                    first_step: entry(&self.samples.first_user(behaviours[0], *at)).case.steps.len() - 1,
                    without: chain[link].failing[at].clone(),
                })
                .collect(),
            hidden: guards.iter().chain(lessons.iter().flat_map(|lesson| &lesson.targets)).map(entry).collect(),
            gold_patch: patch_between(&removal.tree, self.whole)?,
        };
        self.bench.verify_masked(&task)?;
        self.bench.verify_gold(&task, self.whole)?;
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
        let outcome = |at: &usize| self.samples.outcome(*at);
        let shown: Vec<_> = lessons.iter().flat_map(|lesson| &lesson.examples).map(outcome).collect();
        require(
            lessons.iter().flat_map(|lesson| &lesson.targets).any(|at| !shown.contains(&outcome(at))),
            Dropped::Trivial,
        )?;
        Ok(lessons)
    }
}

//! Runs a suite on the whole source, to learn which cases it passes and which of its parts each one uses.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use anyhow::{Result, anyhow};
use engine::craft::{NODE_HOOK, Project, Samples, with_probes};
use engine::oracle::{Comparison, Profile};
use engine::store::Measured;
use exec::{Executor, Halt, RunMode, Side};
use fixedbitset::FixedBitSet;
use model::words::opens_with_usage;
use model::{Entry, Feature, Features, ProgramKind, Tree};

use super::bench::Bench;

/// Cases are stored this many at a time.
const BATCH: usize = 50;
/// Of a budget, the share that may go on this.
const SHARE: f64 = 0.4;

/// Each beginning of each case, since a behaviour shows at one step. In no telling order, but a trace's parts together.
pub fn beginnings(entries: &[Entry], most: usize) -> Vec<Entry> {
    let mut whole: Vec<&Entry> =
        entries.iter().filter(|entry| entry.case.is_on_pipes() || entry.case.kind() != ProgramKind::Cli).collect();
    whole.sort_by_cached_key(|entry| entry.case.id());
    let mut seen = foldhash::HashSet::default();
    let all = whole.into_iter().flat_map(|entry| (0..entry.case.steps.len()).map(|last| entry.up_to(last)));
    all.filter(|entry| seen.insert(entry.case.key())).take(most).collect()
}

impl Bench<'_> {
    /// With a `source`, the parts are its statements; without, they are features. Also says whether every case was run.
    pub fn survey(&self, whole: &Tree, source: Option<&Project>, entries: Vec<Entry>) -> Result<(Samples, bool)> {
        let known = self.tasks.measured()?;
        let wanted: Vec<&Entry> = entries.iter().filter(|entry| !known.contains_key(&entry.case.id())).collect();
        let (total, next) = (entries.len(), AtomicUsize::new(0));
        let take = || {
            let at = next.fetch_add(1, Relaxed);
            (self.tell)(&format!("running the suite: {} of {total} cases", total.min(total - wanted.len() + at)));
            wanted.get(at).copied().filter(|_| !self.clock.is_over() && self.clock.spent() < Some(SHARE))
        };
        if !wanted.is_empty() {
            self.in_lanes(|| self.measure(whole, source, &take))?;
        }
        let mut measured = self.tasks.measured()?;
        let is_complete = entries.iter().all(|entry| measured.contains_key(&entry.case.id()));
        let passed = entries.into_iter().filter_map(|entry| Some((measured.remove(&entry.case.id())??, entry)));
        let (parts, passed) = match source {
            Some(source) => (source.statement_count(), passed.collect()),
            None => self.by_features(passed.map(|(_, entry)| entry)),
        };
        let as_set = |(used, entry): (Vec<usize>, Entry)| {
            let mut set = FixedBitSet::with_capacity(parts);
            set.extend(used.into_iter().filter(|part| *part < parts));
            (entry, set)
        };
        Ok((Samples::new(passed.into_iter().map(as_set).collect(), parts, &self.oracle.interface), is_complete))
    }

    /// A masker may well take a feature out of the help too, so cases that print it are left out.
    fn by_features(&self, entries: impl Iterator<Item = Entry>) -> (usize, Vec<(Vec<usize>, Entry)>) {
        let prints_help = |entry: &Entry| {
            entry
                .expected
                .outcome
                .steps
                .iter()
                .any(|step| opens_with_usage(&step.stdout) || opens_with_usage(&step.stderr))
        };
        let mut numbers: BTreeMap<Feature, usize> = BTreeMap::new();
        let numbered = |entry: Entry| {
            let Profile { features, terms, .. } = Profile::of(&entry.case, &self.oracle.interface);
            let used: Features = features.into_iter().chain(terms).collect();
            let number = |feature| {
                let next = numbers.len();
                *numbers.entry(feature).or_insert(next)
            };
            (used.into_iter().map(number).collect(), entry)
        };
        let used = entries.filter(|entry| !prints_help(entry)).map(numbered).collect();
        (numbers.len(), used)
    }

    /// Each lane has its own copy, since the copy names its file of hits.
    fn measure<'e>(&self, whole: &Tree, source: Option<&Project>, take: &dyn Fn() -> Option<&'e Entry>) -> Result<()> {
        let checkout = self.workshop.checkout(1)?;
        let [hits, hook] = ["hits", "hook.cjs"].map(|name| checkout.scratch.join(name));
        let blank = vec![0; source.map_or(0, Project::statement_count)];
        fs::write(&hits, &blank)?;
        fs::write(&hook, NODE_HOOK)?;
        checkout
            .fill(&source.map_or_else(|| whole.clone(), |source| with_probes(source, &hits)))?
            .map_err(|said| anyhow!(said))?;
        let (session, shared) = (checkout.start()?, File::options().write(true).open(&hits)?);
        let mut batch = Measured::new();
        while let Some(entry) = take() {
            let mut case = entry.case.clone();
            for step in case.steps.iter_mut().filter(|_| source.is_some_and(Project::has_javascript)) {
                step.env.insert("NODE_OPTIONS".into(), format!("--require={hook:?}").into());
            }
            shared.write_all_at(&blank, 0)?;
            let mode = if case.is_on_pipes() { RunMode::Plain } else { RunMode::Exact };
            let ran = match session
                .pool
                .with_runner(|runner| runner.run(Side::Rebuilt, &case, mode, self.oracle.timeouts.rebuilt))
            {
                Err(Halt::Stopped(_)) => break,
                ran => ran.map_err(Halt::into_error)?,
            };
            let in_file = fs::read(&hits)?.into_iter().enumerate().filter(|(_, hit)| *hit != 0).map(|(at, _)| at);
            let reached = in_file.chain(ran.blocks.iter().map(|probe| *probe as usize)).collect();
            let passes =
                matches!(self.oracle.compare(&entry.case, &entry.expected, &ran.outcome), Comparison::Agrees(_));
            batch.insert(entry.case.id(), passes.then_some(reached));
            if batch.len() == BATCH {
                self.tasks.add_measured(&std::mem::take(&mut batch))?;
            }
        }
        self.tasks.add_measured(&batch)
    }
}

//! Runs a masked or a restored source, and says whether it is what a task promises.

use std::sync::PoisonError;

use engine::oracle::Comparison;
use engine::store::patched;
use exec::{Executor, Halt, RunMode, Side};
use model::{CraftedTask, Dropped, Entry, Outcome, Tree};

use super::bench::Bench;
use super::checkout::judge;
use super::setback::{Setback, require};
use crate::workflow::session::Session;

impl Bench<'_> {
    /// The guards pass and the targets fail, twice. The second round starts cold, as `score` does.
    pub fn verify_masked(&self, task: &CraftedTask) -> Result<(), Setback> {
        self.started(&task.source, |session| {
            for (mode, entry) in [RunMode::Plain, RunMode::Exact]
                .into_iter()
                .flat_map(|mode| task.hidden.iter().map(move |entry| (mode, entry)))
            {
                let comparison = judge(&self.oracle, &task.manifest, entry, &self.run(session, entry, mode)?);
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
    pub fn verify_gold(&self, task: &CraftedTask, whole: &Tree) -> Result<(), Setback> {
        let restored =
            patched(&task.source, &task.gold_patch)?.ok().filter(|tree| tree == whole).ok_or(Dropped::GoldFails)?;
        let vouched = || self.vouched.lock().unwrap_or_else(PoisonError::into_inner);
        let new: Vec<&Entry> = task.hidden.iter().filter(|entry| !vouched().contains(&entry.case.id())).collect();
        if new.is_empty() {
            return Ok(());
        }
        self.started(&restored, |session| {
            for entry in new {
                let comparison =
                    self.oracle.compare(&entry.case, &entry.expected, &self.run(session, entry, RunMode::Exact)?);
                require(matches!(comparison, Comparison::Agrees(_)), Dropped::NotRepeated)?;
                vouched().insert(entry.case.id());
            }
            Ok(())
        })
    }

    pub fn started(&self, tree: &Tree, work: impl FnOnce(&Session) -> Result<(), Setback>) -> Result<(), Setback> {
        let checkout = self.workshop.checkout(1)?;
        checkout.fill(tree)?.or(Err(Dropped::DoesNotStart))?;
        work(&checkout.start().or(Err(Dropped::DoesNotStart))?)
    }

    /// A page is always given its full time to settle.
    pub fn run(&self, session: &Session, entry: &Entry, mode: RunMode) -> Result<Outcome, Setback> {
        self.go_on()?;
        let mode = if entry.case.is_on_pipes() { mode } else { RunMode::Exact };
        match session
            .pool
            .with_runner(|runner| runner.run(Side::Rebuilt, &entry.case, mode, self.oracle.timeouts.rebuilt))
        {
            Ok(ran) => Ok(ran.outcome),
            Err(Halt::Stopped(_)) => Err(Setback::Stopped),
            Err(Halt::Trouble(_)) => Err(Dropped::DoesNotStart.into()),
        }
    }

    pub fn go_on(&self) -> Result<(), Setback> {
        if self.is_over() { Err(Setback::Stopped) } else { Ok(()) }
    }
}

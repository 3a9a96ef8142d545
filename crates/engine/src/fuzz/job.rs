//! What the coordinator hands to a worker, and what comes back.

use exec::{Executor, Halt, Hurried};
use model::{Case, Entry};

use super::lanes::Sleep;
use super::recorder::Pending;
use super::trial::{Trial, Tried};
use crate::oracle::Oracle;
use crate::triage::{Reproducer, TriageJob, Triaged};

pub enum Job {
    Try(Box<Trial>),
    Triage(Box<TriageJob>),
    Verify(Box<Pending>),
}

pub enum Done {
    Tried(Box<Tried>),
    /// The sieve held the trial back.
    Sifted,
    Triaged(Box<Triaged>),
    Verified(Option<Box<Entry>>),
}

impl Job {
    pub fn perform(
        &mut self,
        oracle: &Oracle,
        reproducer: &Reproducer,
        executor: &mut dyn Executor,
    ) -> Result<Done, Halt> {
        Ok(match self {
            Job::Try(trial) => match &trial.sieve {
                Some(sieve) if !sieve.passes(oracle, executor, &trial.draft.case)? => Done::Sifted,
                _ if trial.is_hurried => Done::Tried(Box::new(trial.run(oracle, &mut Hurried(executor))?)),
                _ => Done::Tried(Box::new(trial.run(oracle, executor)?)),
            },
            Job::Triage(job) => Done::Triaged(Box::new(job.run(oracle, reproducer, executor)?)),
            Job::Verify(pending) => Done::Verified(pending.verify(oracle, executor)?.map(Box::new)),
        })
    }

    pub fn sleep(&self) -> Option<Sleep> {
        let sleep = if matches!(self, Job::Verify(_)) { Sleep::Mostly } else { Sleep::AsUsual };
        (self.case().events() > 0).then_some(sleep)
    }

    pub fn case(&self) -> &Case {
        match self {
            Job::Try(trial) => &trial.draft.case,
            Job::Triage(job) => &job.case,
            Job::Verify(pending) => &pending.case,
        }
    }
}

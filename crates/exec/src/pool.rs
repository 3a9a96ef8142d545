//! Rayon threads, each with a runner of its own.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use anyhow::{Context, Result};
use rayon::prelude::*;
use sandbox::{Plan, View};

use super::protocol::Setup;
use super::{Clock, Program, Runner, Side, Subjects};

/// Beside each job's worker, so many more may take jobs that mostly wait.
pub const SPARE_WORKERS: usize = 5;

pub struct Pool {
    threads: rayon::ThreadPool,
    /// Their runners follow those of the others. They start when they are first needed.
    spare_threads: OnceLock<Option<rayon::ThreadPool>>,
    runners: Arc<Vec<Mutex<Runner>>>,
    executions: Arc<AtomicU64>,
    pub clock: Arc<Clock>,
}

fn own_runner(runners: &[Mutex<Runner>]) -> MutexGuard<'_, Runner> {
    runners[rayon::current_thread_index().unwrap_or(0) % runners.len()].lock().unwrap_or_else(PoisonError::into_inner)
}

impl Pool {
    /// Workers start when they are first needed.
    pub fn new(plan: Plan, subjects: Subjects, jobs: usize, clock: Arc<Clock>) -> Result<Pool> {
        let threads = rayon::ThreadPoolBuilder::new().num_threads(jobs).build().context("start worker threads")?;
        let executions = Arc::new(AtomicU64::new(0));
        let setup = Setup { plan, subjects };
        let runners = (0..jobs * (1 + SPARE_WORKERS))
            .map(|_| Mutex::new(Runner::new(setup.clone(), clock.clone(), executions.clone())));
        Ok(Pool { threads, spare_threads: OnceLock::new(), runners: Arc::new(runners.collect()), executions, clock })
    }

    /// The original, and a sandbox that shows what it may read.
    pub(super) fn original(&self) -> Option<(Program, Plan)> {
        self.with_runner(|runner| {
            let Setup { plan, subjects } = runner.setup();
            let view = runner.view_of(Side::Original).clone();
            Some((subjects.original.clone()?, Plan::new(plan.tier, plan.limits, view)))
        })
    }

    pub fn jobs(&self) -> usize {
        self.threads.current_num_threads()
    }

    pub fn executions(&self) -> u64 {
        self.executions.load(Ordering::Relaxed)
    }

    /// A folder can be hidden from a worker only if it is there when the worker starts.
    pub fn restart_workers(&self) {
        self.runners.iter().for_each(|runner| runner.lock().unwrap_or_else(PoisonError::into_inner).restart());
    }

    /// A runner widens its view when a program asks for an environment.
    pub fn views_of(&self, side: Side) -> Vec<View> {
        self.runners
            .iter()
            .map(|runner| runner.lock().unwrap_or_else(PoisonError::into_inner).view_of(side).clone())
            .collect()
    }

    /// Queues `job` for the next free worker.
    pub fn spawn(&self, job: impl FnOnce(&mut Runner) + Send + 'static) {
        let runners = self.runners.clone();
        self.threads.spawn_fifo(move || job(&mut own_runner(&runners)));
    }

    /// The same for a job that mostly waits, and so need not have a core of its own.
    pub fn spawn_beside(&self, job: impl FnOnce(&mut Runner) + Send + 'static) {
        let (runners, jobs) = (self.runners.clone(), self.jobs());
        let start = || rayon::ThreadPoolBuilder::new().num_threads(jobs * SPARE_WORKERS).build().ok();
        match self.spare_threads.get_or_init(start) {
            Some(threads) => threads.spawn_fifo(move || job(&mut own_runner(&runners[jobs..]))),
            None => self.spawn(job),
        }
    }

    /// Does `job` for every item, starting them in order, and returns the results in order.
    pub fn map<T: Sync, R: Send>(&self, items: &[T], job: impl Fn(&mut Runner, &T) -> R + Sync) -> Vec<R> {
        let numbered =
            items.iter().enumerate().par_bridge().map(|(at, item)| (at, job(&mut own_runner(&self.runners), item)));
        let mut results: Vec<_> = self.threads.install(|| numbered.collect());
        results.sort_by_key(|(at, _)| *at);
        results.into_iter().map(|(_, result)| result).collect()
    }

    /// Does one job on the calling thread.
    pub fn with_runner<R>(&self, job: impl FnOnce(&mut Runner) -> R) -> R {
        job(&mut own_runner(&self.runners))
    }
}

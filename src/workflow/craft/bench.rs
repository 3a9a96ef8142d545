//! What the lanes of one `craft` share, and when they stop. Each lane has one worker at a time.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::Result;
use engine::oracle::Oracle;
use engine::store::TaskSet;
use exec::Clock;
use foldhash::HashSet;
use model::CraftedTask;

use super::checkout::Workshop;
use super::setback::Setback;

pub struct Bench<'a> {
    pub workshop: Workshop<'a>,
    pub oracle: Arc<Oracle>,
    pub tasks: TaskSet,
    pub clock: Arc<Clock>,
    pub tell: &'a (dyn Fn(&str) + Sync),
    /// The cases that the whole source has passed again, with no probes.
    pub vouched: Mutex<HashSet<String>>,
    pub made: Mutex<usize>,
    pub most_tasks: usize,
    pub has_failed: AtomicBool,
}

impl Bench<'_> {
    pub fn made(&self) -> usize {
        *self.made.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn is_over(&self) -> bool {
        self.clock.is_over() || self.made() >= self.most_tasks || self.has_failed.load(Relaxed)
    }

    /// Says whether the task is new.
    pub fn store(&self, task: &CraftedTask, statement: &str) -> Result<bool, Setback> {
        let mut made = self.made.lock().unwrap_or_else(PoisonError::into_inner);
        if *made >= self.most_tasks {
            return Err(Setback::Stopped);
        }
        let is_new = self.tasks.add(task, statement, self.workshop.suite)?;
        *made += usize::from(is_new);
        Ok(is_new)
    }

    pub fn in_lanes(&self, lane: impl Fn() -> Result<()> + Sync) -> Result<()> {
        let lane = || lane().inspect_err(|_| self.has_failed.store(true, Relaxed));
        std::thread::scope(|scope| {
            let lanes: Vec<_> = (0..self.workshop.settings.jobs).map(|_| scope.spawn(lane)).collect();
            lanes.into_iter().try_for_each(|lane| lane.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
        })
    }
}

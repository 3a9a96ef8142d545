//! What the loop asks of whatever does its jobs.

use std::sync::Arc;

use exec::{Clock, Executor, Pool};

pub type Task = Box<dyn FnOnce(&mut dyn Executor) + Send>;

/// A [`Pool`] runs real programs in the sandbox. In tests of the loop, functions stand in.
pub trait Workers {
    fn jobs(&self) -> usize;

    fn clock(&self) -> &Arc<Clock>;

    /// Queues a task for the next free worker.
    fn spawn(&self, task: Task);

    /// The same for a task that mostly waits, and may share a core.
    fn spawn_beside(&self, task: Task) {
        self.spawn(task);
    }
}

impl Workers for Pool {
    fn jobs(&self) -> usize {
        Pool::jobs(self)
    }

    fn clock(&self) -> &Arc<Clock> {
        &self.clock
    }

    fn spawn(&self, task: Task) {
        Pool::spawn(self, |runner| task(runner));
    }

    fn spawn_beside(&self, task: Task) {
        Pool::spawn_beside(self, |runner| task(runner));
    }
}

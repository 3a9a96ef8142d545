//! When runs must stop: at the end of the budget, or soon after a signal.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

/// After Ctrl-C, what is being confirmed gets this long to finish.
const GRACE: Duration = Duration::from_secs(1);
const FOREVER: Duration = Duration::from_secs(10 * 365 * 86_400);

/// Why there is no outcome.
#[derive(Debug)]
pub enum Halt {
    Stopped(Stop),
    Trouble(anyhow::Error),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    OutOfTime,
    Interrupted,
}

impl Stop {
    /// Tells the user what came too late.
    pub fn before(self, what: &str) -> String {
        match self {
            Stop::OutOfTime => format!("time ran out before {what}; allow more with --time"),
            Stop::Interrupted => format!("interrupted before {what}"),
        }
    }
}

impl From<anyhow::Error> for Halt {
    fn from(error: anyhow::Error) -> Self {
        Halt::Trouble(error)
    }
}

impl Halt {
    /// For work that has nothing to show unless it ends.
    pub fn into_error(self) -> anyhow::Error {
        match self {
            Halt::Stopped(stop) => anyhow::anyhow!(stop.before("anything was tested")),
            Halt::Trouble(error) => error,
        }
    }
}

pub struct Clock {
    started: Instant,
    budget: Option<Duration>,
    interrupt: Arc<AtomicBool>,
    interrupted_at: OnceLock<Instant>,
}

impl Clock {
    pub fn start(budget: Option<Duration>, interrupt: Arc<AtomicBool>) -> Arc<Clock> {
        Arc::new(Clock { started: Instant::now(), budget, interrupt, interrupted_at: OnceLock::new() })
    }

    pub fn elapsed(&self) -> Duration {
        self.started.elapsed()
    }

    pub fn budget(&self) -> Option<Duration> {
        self.budget
    }

    /// The share of the budget that is spent, if there is one.
    pub fn spent(&self) -> Option<f64> {
        self.budget.map(|budget| self.elapsed().as_secs_f64() / budget.as_secs_f64())
    }

    pub fn is_interrupted(&self) -> bool {
        self.interrupt.load(Ordering::Relaxed)
    }

    /// Why the run is over, once it is.
    pub fn stop(&self) -> Stop {
        if self.is_interrupted() { Stop::Interrupted } else { Stop::OutOfTime }
    }

    /// Whether no new work should begin.
    pub fn is_over(&self) -> bool {
        self.is_interrupted() || self.spent() >= Some(1.0)
    }

    /// No run goes on past this. It lies a little past the budget, within the promised
    /// 10% + 2 s, so that work begun in time can end.
    pub fn deadline(&self) -> Instant {
        let allowed = self.budget.map_or(FOREVER, |budget| budget.min(FOREVER).mul_f64(1.03) + GRACE);
        let planned = self.started + allowed;
        if self.is_interrupted() {
            planned.min(*self.interrupted_at.get_or_init(Instant::now) + GRACE)
        } else {
            planned
        }
    }
}

//! Waits on a run's descriptors while holding it to its limits.

use std::os::fd::{AsFd, BorrowedFd};
use std::time::{Duration, Instant};

use model::Limit;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll, ppoll};

use super::stall::Stall;
use super::{Jail, census};

/// Most runs end before the first check and never pay for one.
const CHECK_EVERY: Duration = Duration::from_millis(10);
/// On a loaded machine a run gets back the time it was kept from a core, up to this many limits.
const MOST_CREDIT: u32 = 4;

pub struct Watch<'a> {
    jail: &'a Jail,
    started: Instant,
    allowed: Duration,
    /// The end of the command's own budget, which no credit extends.
    deadline: Instant,
    next_check: Instant,
    /// How long the run had been kept from a core at the first check and at the last.
    starved: Option<(Duration, Duration)>,
    /// From when on a run that is blocked for good is ended.
    ends_stalls: Option<Duration>,
    stall: Option<Stall>,
}

impl<'a> Watch<'a> {
    pub fn start(jail: &'a Jail, allowed: Duration, deadline: Instant) -> Self {
        let started = Instant::now();
        Watch {
            jail,
            started,
            allowed,
            deadline,
            next_check: started + CHECK_EVERY,
            starved: None,
            ends_stalls: None,
            stall: None,
        }
    }

    /// Does not wait for the time limit once the run is blocked for good. That looks at its system calls,
    /// so it is not for the original.
    pub fn ending_stalls(self, ends_stalls: Option<Duration>) -> Self {
        Watch { ends_stalls, ..self }
    }

    /// Waits at most `patience`, and says for each descriptor whether it is ready.
    pub fn wait<const N: usize>(
        &mut self,
        wanted: [Option<(BorrowedFd, PollFlags)>; N],
        patience: Duration,
    ) -> Result<[bool; N], Limit> {
        let mut polled: Vec<PollFd> = wanted.iter().flatten().map(|(fd, flags)| PollFd::new(*fd, *flags)).collect();
        let pause = patience.min(self.next_check.saturating_duration_since(Instant::now()));
        // With every signal blocked, a failure can only be a passing lack of memory.
        let _ = ppoll(&mut polled, Some(pause.into()), None);
        let mut states = polled.iter().map(|fd| fd.any().unwrap_or(true));
        let ready = wanted.map(|entry| entry.is_some() && states.next() == Some(true));
        if Instant::now() >= self.next_check {
            self.check()?;
        }
        Ok(ready)
    }

    /// Whether every thread in the sandbox is asleep.
    pub fn is_idle(&self) -> bool {
        self.sleepers().is_some()
    }

    /// How many processes there are, if all are asleep.
    pub fn sleepers(&self) -> Option<usize> {
        census::at_rest(self.jail.limits.processes)
    }

    fn check(&mut self) -> Result<(), Limit> {
        let began = Instant::now();
        let limits = &self.jail.limits;
        let usage = census::usage(limits.processes);
        let first = self.starved.map_or(usage.starved, |(first, _)| first);
        let last = self.starved.map_or(usage.starved, |(_, last)| last.max(usage.starved));
        self.starved = Some((first, last));
        let ends_stalls = self.ends_stalls.is_some_and(|grace| self.started.elapsed() >= grace);
        let stall = (ends_stalls && !usage.busy).then(|| Stall::now(&self.jail.residents.borrow())).flatten();
        let is_stalled = std::mem::replace(&mut self.stall, stall).is_some_and(|then| Some(then) == self.stall);
        if usage.threads > limits.processes {
            Err(Limit::Processes)
        } else if usage.memory > limits.memory {
            Err(Limit::Memory)
        } else if self.jail.folders.are_over(limits) {
            Err(Limit::Disk)
        } else if is_stalled
            || began > self.deadline
            || is_abandoned()
            || self.started.elapsed() > self.allowed + (last - first).min(self.allowed * MOST_CREDIT)
        {
            Err(Limit::Time)
        } else {
            // Counting a browser's many threads must not take the core from it.
            self.next_check = Instant::now() + (began.elapsed() * 20).clamp(CHECK_EVERY, CHECK_EVERY * 10);
            Ok(())
        }
    }
}

/// A worker's stdin hangs up when its command is killed. A build would else go on for minutes.
fn is_abandoned() -> bool {
    let orders = std::io::stdin();
    poll(&mut [PollFd::new(orders.as_fd(), PollFlags::empty())], PollTimeout::ZERO) == Ok(1)
}

//! Runs cases through one worker, and replaces the worker if it dies.

use std::borrow::Cow;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};
use nix::errno::Errno;

use super::protocol::{Answer, Failure, Order, Setup};
use super::worker::Worker;
use super::{Clock, Executor, Halt, Program, Ran, RunMode, Side};
use crate::model::{Case, Exit, Limit};
use crate::sandbox::Tier;

/// A worker may be killed from outside, so one that dies is replaced and asked again.
const ATTEMPTS: usize = 3;
/// Where the C library looks up users and groups.
const USER_TABLES: [&str; 3] = ["/etc/passwd", "/etc/group", "/etc/nsswitch.conf"];

pub struct Runner {
    setup: Setup,
    sandboxed: Option<Worker>,
    /// Has another file system, with another device number, for shaken runs of commands.
    stranger: Option<Worker>,
    /// Cannot read the tables of users.
    anonymous: Option<Worker>,
    /// For a program behind a command prefix.
    unconfined: Option<Worker>,
    clock: Arc<Clock>,
    executions: Arc<AtomicU64>,
}

impl Runner {
    pub(super) fn new(setup: Setup, clock: Arc<Clock>, executions: Arc<AtomicU64>) -> Self {
        Runner { setup, sandboxed: None, stranger: None, anonymous: None, unconfined: None, clock, executions }
    }

    fn program(&self, side: Side) -> Result<&Program> {
        self.setup.subjects.program(side).with_context(|| format!("there is no {} to run", side.noun()))
    }

    fn ask(&mut self, order: &Order) -> Result<Answer> {
        let is_direct = self.program(order.side)?.prefix.is_empty();
        let slot = match is_direct {
            true if order.mode == RunMode::Shaken && order.case.last_step().is_command() => &mut self.stranger,
            true if order.mode == RunMode::Anonymous => &mut self.anonymous,
            true => &mut self.sandboxed,
            false => &mut self.unconfined,
        };
        for _ in 0..ATTEMPTS {
            let mut worker = match slot.take() {
                Some(worker) => worker,
                None => {
                    let mut setup = self.setup.clone();
                    if !is_direct {
                        setup.plan.tier = Tier::Prefix;
                    } else if order.mode == RunMode::Anonymous {
                        setup.plan.hidden.extend(USER_TABLES.iter().flat_map(std::fs::canonicalize));
                    }
                    Worker::start(&setup)?
                }
            };
            if let Ok(answer) = worker.ask(order) {
                *slot = Some(worker);
                return Ok(answer);
            }
        }
        Err(anyhow!("a worker died {ATTEMPTS} times on one case"))
    }
}

impl Executor for Runner {
    fn run(&mut self, side: Side, case: &Case, mode: RunMode, timeout: Duration) -> Result<Ran, Halt> {
        let deadline = self.clock.deadline();
        let time_left =
            deadline.checked_duration_since(Instant::now()).ok_or_else(|| Halt::Stopped(self.clock.stop()))?;
        let order = Order { side, case: Cow::Borrowed(case), mode, timeout, time_left };
        let ran = match self.ask(&order)? {
            Ok(ran) => ran,
            Err(Failure::Exec(number)) => {
                return Err(cannot_start(side, self.program(side)?, Errno::from_raw(number)).into());
            }
            Err(Failure::Other(_)) if Instant::now() >= deadline => return Err(Halt::Stopped(self.clock.stop())),
            Err(Failure::Other(reason)) => return Err(anyhow!("running the {}: {reason}", side.noun()).into()),
        };
        let starts = if case.last_step().is_command() { ran.outcome.steps.len() } else { 1 };
        self.executions.fetch_add((starts + ran.false_starts) as u64, Ordering::Relaxed);
        if ran.outcome.last().exit == Exit::Limit(Limit::Time) && Instant::now() >= deadline {
            return Err(Halt::Stopped(self.clock.stop()));
        }
        Ok(ran)
    }

    fn is_over(&self) -> bool {
        self.clock.is_over()
    }
}

fn cannot_start(side: Side, program: &Program, error: Errno) -> anyhow::Error {
    let reason = match (error, program.interpreter_line()) {
        (Errno::ENOENT, _) if !program.path.exists() => "it is no longer there".to_owned(),
        (Errno::ENOENT, Some(line)) if line.ends_with('\r') => {
            format!("its first line ends in CRLF, so no interpreter {line:?} exists")
        }
        (Errno::ENOENT, Some(line)) => format!("its interpreter {line:?} does not exist"),
        (Errno::ENOENT, None) => "its interpreter or dynamic loader does not exist, or the sandbox hides it".to_owned(),
        (Errno::ENOEXEC, _) => "it is neither a binary for this machine nor a script with a #! line".to_owned(),
        (Errno::EACCES, _) => "permission denied on it, its interpreter or a folder above it \
            (the sandbox has no capabilities, even for root)"
            .to_owned(),
        _ => error.desc().to_owned(),
    };
    anyhow!("the {} `{}` cannot start: {reason}", side.noun(), program.path.display())
}

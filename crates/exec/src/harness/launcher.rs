//! Starts the program for a step: as a fork of its zygote where the order allows that, and else cold.

use std::os::fd::{AsFd, BorrowedFd};

use model::{Exit, Step, StepOutcome, Terminal};
use nix::unistd::Pid;
use sandbox::{Child, Jail};

use super::warm::Warm;
use super::{RunContext, piped};
use crate::{Failure, RunMode};

pub struct Launcher<'a> {
    pub(super) warm: &'a mut Warm,
    pub(super) may_start_warm: bool,
    pub(super) was_warm: bool,
}

/// A program on a terminal.
pub struct Process<'a> {
    jail: &'a Jail,
    start: Start<'a>,
    exit: Option<Exit>,
}

enum Start<'a> {
    Cold(Child),
    Forked(&'a mut Warm, Pid, RunMode),
}

impl Launcher<'_> {
    fn note(&mut self, is_forked: bool) {
        self.was_warm |= is_forked;
        self.warm.has_escaped |= !is_forked;
    }

    /// Runs a step to its end.
    pub fn on_pipes(&mut self, context: &RunContext, step: &Step) -> Result<StepOutcome, Failure> {
        let forked = if self.may_start_warm { self.warm.run(context, step)? } else { None };
        self.note(forked.is_some());
        forked.map_or_else(|| piped::run(context, &context.invocation(step, &[]), &step.stdin), Ok)
    }

    /// Its stdout becomes its controlling terminal.
    pub fn on_terminal<'a>(
        &'a mut self,
        context: &'a RunContext,
        step: &Step,
        stdio: [BorrowedFd; 3],
    ) -> Result<Process<'a>, Failure> {
        let forked = self.may_start_warm.then(|| self.warm.fork_on_terminal(context, step, stdio)).flatten();
        self.note(forked.is_some());
        let start = match forked {
            Some((pid, mode)) => Start::Forked(self.warm, pid, mode),
            None => {
                let mut invocation = context.invocation(step, &Terminal::ENVIRONMENT);
                invocation.terminal = true;
                Start::Cold(context.spawn(&invocation, stdio)?)
            }
        };
        Ok(Process { jail: context.jail, start, exit: None })
    }
}

impl Process<'_> {
    pub fn exit(&self) -> Option<Exit> {
        self.exit
    }

    /// Becomes readable when it has ended. Nothing once it was reaped.
    pub fn ended(&self) -> Option<BorrowedFd<'_>> {
        match &self.start {
            _ if self.exit.is_some() => None,
            Start::Cold(child) => Some(child.ended.as_fd()),
            Start::Forked(warm, ..) => warm.socket(),
        }
    }

    pub fn reap(&mut self) {
        self.exit = Some(match &mut self.start {
            Start::Cold(child) => self.jail.reap(child),
            Start::Forked(warm, _, mode) => warm.reap(*mode),
        });
    }

    pub fn signal(&self, number: i32) {
        let (Start::Cold(Child { pid, .. }) | Start::Forked(_, pid, _)) = &self.start;
        self.jail.signal(pid.as_raw(), number);
    }

    /// Leaves no process of the step behind. The zygote stays, unless the step met a limit.
    pub fn finish(mut self, has_met_limit: bool) {
        if self.exit.is_none() && !has_met_limit && matches!(self.start, Start::Forked(..)) {
            self.signal(libc::SIGKILL);
            self.reap();
        }
        if self.exit.is_some() { self.jail.sweep() } else { self.jail.end_all() }
    }
}

//! Runs a program to its end on three pipes.

use std::os::fd::{AsFd, BorrowedFd};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use model::{Exit, Limit, StepOutcome};
use nix::poll::PollFlags;
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;

use super::context::{Invocation, RunContext};
use super::pipes::{Pipes, borrowed};
use crate::{Failure, RunMode, Side};

/// How long what a program left behind may keep its output open while asleep.
const LINGER: Duration = Duration::from_secs(1);
const LOOK_EVERY: Duration = Duration::from_millis(5);
/// An alarm with no handler cannot be seen, so a blocked run on which a verdict rests gets as long as any hang.
const STALL_GRACE: Duration = Duration::from_secs(2);
const BRIEF: Duration = Duration::from_millis(3);
/// Shorter turns would be all overhead.
const SHORTEST_STALL: Duration = Duration::from_micros(400);

pub fn run(context: &RunContext, invocation: &Invocation, stdin: &[u8]) -> Result<StepOutcome, Failure> {
    let (pipes, theirs) = Pipes::new(stdin, context.jail.limits.output)?;
    let child = context.spawn(invocation, borrowed(&theirs))?;
    drop(theirs);
    let RunMode::Stalled(time) = context.order.mode else {
        return Ok(collect(context, pipes, child.ended.as_fd(), || Some(context.jail.reap(&child))));
    };
    let (running, ended) = mpsc::channel::<()>();
    let group = child.pid;
    let mut staller = Some((running, std::thread::Builder::new().spawn(move || stall(group, time, &ended))?));
    // Once the child is reaped, its id may be another's.
    let mut finish = || staller.take().map(|(running, thread)| (drop(running), thread.join()));
    let outcome = collect(context, pipes, child.ended.as_fd(), || {
        finish();
        Some(context.jail.reap(&child))
    });
    finish();
    Ok(outcome)
}

/// Lets a group of processes run for half of `time` and stops it for twice that, by turns.
fn stall(group: Pid, time: Duration, ended: &Receiver<()>) {
    let time = time.max(SHORTEST_STALL);
    let lasts = |time| ended.recv_timeout(time) == Err(RecvTimeoutError::Timeout);
    while lasts(time / 2) && killpg(group, Signal::SIGSTOP).is_ok() {
        lasts(time * 2);
        _ = killpg(group, Signal::SIGCONT);
    }
}

/// Moves data until `ask_exit`, which is called whenever `event` is readable, has an answer.
/// Leaves no process behind.
pub fn collect(
    context: &RunContext,
    mut pipes: Pipes,
    event: BorrowedFd,
    mut ask_exit: impl FnMut() -> Option<Exit>,
) -> StepOutcome {
    let grace = if context.order.mode.is_hasty() { Duration::ZERO } else { STALL_GRACE };
    let mut watch = context.watch().ending_stalls((context.order.side == Side::Rebuilt).then_some(grace));
    let mut follow = || -> Result<Exit, Limit> {
        // Most runs end before they fill a pipe, and being woken for each write costs more than the write.
        if pipes.is_fed() {
            watch.wait([Some((event, PollFlags::POLLIN))], BRIEF)?;
        }
        let exit = loop {
            if pipes.pump(&mut watch, Some(event), Duration::MAX)?
                && let Some(exit) = ask_exit()
            {
                break exit;
            }
        };
        let ended = Instant::now();
        let mut is_abandoned = false;
        while pipes.are_open() {
            let had = pipes.stdout.bytes.len() + pipes.stderr.bytes.len();
            match pipes.pump(&mut watch, None, LOOK_EVERY) {
                Err(Limit::Time) => break,
                other => other?,
            };
            if pipes.stdout.bytes.len() + pipes.stderr.bytes.len() > had {
                continue;
            } else if is_abandoned {
                break;
            }
            is_abandoned = ended.elapsed() > LINGER && watch.is_idle();
        }
        Ok(exit)
    };
    let exit = follow().unwrap_or_else(Exit::Limit);
    if let Exit::Limit(_) = exit {
        context.jail.end_all();
    } else {
        context.jail.sweep();
    }
    let exit = if exit == Exit::Signal(libc::SIGXFSZ) { Exit::Limit(Limit::Disk) } else { exit };
    StepOutcome { exit, stdout: pipes.stdout.bytes, stderr: pipes.stderr.bytes, ..StepOutcome::default() }
}

//! Runs a program to its end on three pipes.

use std::os::fd::{AsFd, BorrowedFd};
use std::time::{Duration, Instant};

use nix::poll::PollFlags;

use super::context::{Invocation, RunContext};
use super::pipes::{Pipes, borrowed};
use crate::exec::{Failure, Side};
use crate::model::{Exit, Limit, StepOutcome};

/// How long what a program left behind may keep its output open while asleep.
const LINGER: Duration = Duration::from_millis(20);
const BRIEF: Duration = Duration::from_millis(3);

pub fn run(context: &RunContext, invocation: &Invocation, stdin: &[u8]) -> Result<StepOutcome, Failure> {
    let (pipes, theirs) = Pipes::new(stdin, context.jail.limits.output)?;
    let child = context.spawn(invocation, borrowed(&theirs))?;
    drop(theirs);
    Ok(collect(context, pipes, child.ended.as_fd(), || Some(context.jail.reap(&child))))
}

/// Moves data until `ask_exit`, which is called whenever `event` is readable, has an answer.
/// Leaves no process behind.
pub fn collect(
    context: &RunContext,
    mut pipes: Pipes,
    event: BorrowedFd,
    mut ask_exit: impl FnMut() -> Option<Exit>,
) -> StepOutcome {
    let mut watch = context.watch().ending_stalls(context.order.side == Side::Rebuilt);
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
            match pipes.pump(&mut watch, None, LINGER / 4) {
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

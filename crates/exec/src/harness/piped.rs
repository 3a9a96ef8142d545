//! Runs a program to its end on three pipes.

use std::fs::File;
use std::io::{self, Seek, Write};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};
use std::os::unix::fs::PermissionsExt;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use model::{Exit, FileTime, Limit, StdinKind, StdoutKind, StepOutcome};
use nix::poll::PollFlags;
use nix::sys::memfd::{MFdFlags, memfd_create};
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use sandbox::Child;

use super::context::{Invocation, RunContext};
use super::pipes::{Pipes, borrowed};
use crate::{Failure, RunMode, Side};

/// How long what a program left behind may keep its output open while asleep.
const LINGER: Duration = Duration::from_secs(1);
const LOOK_EVERY: Duration = Duration::from_millis(5);
/// An alarm with no handler cannot be seen, so a blocked run on which a verdict rests gets as long as any hang.
const STALL_GRACE: Duration = Duration::from_secs(2);
const BRIEF: Duration = Duration::from_millis(3);
/// A program that is asleep at so many looks in a row waits for more input.
const RESTS: usize = 3;
/// Shorter turns would be all overhead.
const SHORTEST_STALL: Duration = Duration::from_micros(400);

pub fn run(context: &RunContext, invocation: &Invocation, stdin: &[u8]) -> Result<StepOutcome, Failure> {
    let around = invocation.surroundings;
    let mut file = (around.stdin == Some(StdinKind::File)).then(|| file_with(stdin)).transpose()?;
    let piped = if around.stdin.is_none() { stdin } else { &[] };
    let (mut pipes, mut theirs) = Pipes::holding(piped, context.jail.limits.output, around.signal.is_some())?;
    if let Some(file) = &file {
        theirs[0] = file.try_clone()?.into();
    }
    if around.stdout == Some(StdoutKind::Full) {
        theirs[1] = File::options().write(true).open("/dev/full")?.into();
    }
    let child = context.spawn(invocation, borrowed(&theirs))?;
    drop(theirs);
    if let Some(signal) = around.signal {
        if comes_to_rest(context, &mut pipes, &child) {
            context.jail.signal(-child.pid.as_raw(), signal);
            comes_to_rest(context, &mut pipes, &child);
        }
        pipes.end_stdin();
    }
    let mut outcome = follow(context, pipes, &child)?;
    // How much a program had read when it failed is no one's concern.
    if let Some(file) = file.as_mut().filter(|_| outcome.exit.is_success()) {
        outcome.facts = format!("stdin is left at byte {}\n", file.stream_position()?).into();
    }
    Ok(outcome)
}

/// Open only for reading, and in no folder.
fn file_with(content: &[u8]) -> io::Result<File> {
    let mut file = File::from(memfd_create("stdin", MFdFlags::MFD_CLOEXEC)?);
    file.write_all(content)?;
    file.set_permissions(PermissionsExt::from_mode(0o644))?;
    file.set_modified(FileTime::USUAL.0.try_into().map_err(io::Error::other)?)?;
    File::open(format!("/proc/self/fd/{}", file.as_raw_fd()))
}

/// False if it ends first, or meets a limit.
fn comes_to_rest(context: &RunContext, pipes: &mut Pipes, child: &Child) -> bool {
    let (mut watch, mut rests) = (context.watch(), 0);
    while rests < RESTS && pipes.pump(&mut watch, Some(child.ended.as_fd()), LOOK_EVERY) == Ok(false) {
        rests = if pipes.is_fed() && watch.is_idle() { rests + 1 } else { 0 };
    }
    rests == RESTS
}

fn follow(context: &RunContext, pipes: Pipes, child: &Child) -> Result<StepOutcome, Failure> {
    let RunMode::Stalled(time) = context.order.mode else {
        return Ok(collect(context, pipes, child.ended.as_fd(), || Some(context.jail.reap(child))));
    };
    let (running, ended) = mpsc::channel::<()>();
    let group = child.pid;
    let mut staller = Some((running, std::thread::Builder::new().spawn(move || stall(group, time, &ended))?));
    // Once the child is reaped, its id may be another's.
    let mut finish = || staller.take().map(|(running, thread)| (drop(running), thread.join()));
    let outcome = collect(context, pipes, child.ended.as_fd(), || {
        finish();
        Some(context.jail.reap(child))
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

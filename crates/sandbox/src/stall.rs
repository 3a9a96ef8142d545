//! Notices a run that is blocked for good: each of its threads waits, with no time limit, for another of them.

use std::fs;
use std::os::unix::fs::FileTypeExt;

use nix::unistd::Pid;
use syscalls::Sysno;

use super::census;

/// How often each thread has been on a core. If that is the same twice, no thread was about to wake another.
#[derive(PartialEq)]
pub struct Stall(Vec<(Pid, String)>);

impl Stall {
    /// Nothing if anything may still happen, or if /proc does not say. `residents` only wait for their forks.
    pub fn now(residents: &[Pid]) -> Option<Stall> {
        let turn = |(process, thread)| {
            let task = format!("/proc/{process}/task/{thread}");
            let is_timed = || Some(process == thread && has_timer(process)?);
            (residents.contains(&process) || (!is_timed()? && waits_for_ever(&task)?)).then_some(())?;
            Some((thread, fs::read_to_string(format!("{task}/schedstat")).ok()?))
        };
        census::tasks().into_iter().map(turn).collect::<Option<_>>().map(Stall)
    }
}

/// Whether a thread of the run sleeps for a set time.
pub fn is_napping() -> bool {
    let call = |(process, thread)| fs::read_to_string(format!("/proc/{process}/task/{thread}/syscall")).ok();
    census::tasks().into_iter().filter_map(call).any(|call| name_of(&call).is_some_and(|it| it.ends_with("nanosleep")))
}

fn name_of(call: &str) -> Option<&'static str> {
    Some(Sysno::new(call.split_whitespace().next()?.parse().ok()?)?.name())
}

/// An alarm cannot be seen, but a handler for one can.
fn has_timer(process: Pid) -> Option<bool> {
    let status = fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    let caught = status.lines().find_map(|line| line.strip_prefix("SigCgt:"))?;
    let catches_alarm = u64::from_str_radix(caught.trim(), 16).ok()? & 1 << (libc::SIGALRM - 1) != 0;
    Some(catches_alarm || !fs::read(format!("/proc/{process}/timers")).ok()?.is_empty())
}

fn waits_for_ever(task: &str) -> Option<bool> {
    let call = fs::read_to_string(format!("{task}/syscall")).ok()?;
    let (name, mut words) = (name_of(&call)?, call.split_whitespace().skip(1));
    let mut argument = |at| u64::from_str_radix(words.nth(at)?.strip_prefix("0x")?, 16).ok();
    Some(match name {
        "wait4" | "waitid" | "pause" | "rt_sigsuspend" => true,
        // Arm has no `pause`, so libc polls nothing. The time limit is the word after the count.
        "ppoll" => argument(1)? == 0 && argument(0)? == 0,
        "futex" => argument(3)? == 0,
        // The worker keeps its own ends moving, so this is a pipe within the run.
        "read" | "readv" | "write" | "writev" => {
            fs::metadata(format!("{task}/fd/{}", argument(0)?)).ok()?.file_type().is_fifo()
        }
        _ => false,
    })
}

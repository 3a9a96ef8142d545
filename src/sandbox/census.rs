//! Reads from /proc which processes the worker has below it, and what they use.

use std::fs;
use std::time::Duration;

use nix::unistd::{Pid, SysconfVar, getpid, sysconf};

#[derive(Default)]
pub struct Usage {
    pub threads: usize,
    pub memory: u64,
    /// Whether any thread is computing or waiting for the disk.
    pub busy: bool,
    /// The longest that a thread has been kept from a core.
    pub starved: Duration,
}

fn numbered(folder: &str) -> Vec<Pid> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).map(Pid::from_raw).collect()
}

/// A field of a `stat` file, counted from the state, which follows the command's name.
fn stat_field(path: &str, field: usize) -> Option<String> {
    let stat = fs::read(path).ok()?;
    let after_name = &stat[stat.iter().rposition(|byte| *byte == b')')? + 1..];
    Some(std::str::from_utf8(after_name).ok()?.split_whitespace().nth(field)?.to_owned())
}

fn children_of_thread(process: Pid, thread: Pid) -> Vec<Pid> {
    static LISTED: std::sync::OnceLock<bool> = std::sync::OnceLock::new();
    if *LISTED.get_or_init(|| fs::exists("/proc/thread-self/children").unwrap_or(false)) {
        let listed = fs::read_to_string(format!("/proc/{process}/task/{thread}/children")).unwrap_or_default();
        return listed.split_whitespace().filter_map(|pid| pid.parse().ok()).map(Pid::from_raw).collect();
    }
    // A kernel without CONFIG_PROC_CHILDREN names only the parent process.
    let is_child = |pid: &Pid| stat_field(&format!("/proc/{pid}/stat"), 1) == Some(thread.to_string());
    numbered("/proc").into_iter().filter(is_child).collect()
}

pub fn children() -> Vec<Pid> {
    children_of_thread(getpid(), getpid())
}

/// Stops counting past `most_threads`, so that a fork bomb cannot keep it busy.
pub fn usage(most_threads: usize) -> Usage {
    let page = sysconf(SysconfVar::PAGE_SIZE).ok().flatten().unwrap_or(4096) as u64;
    let second_number = |path: String| fs::read_to_string(path).ok()?.split(' ').nth(1)?.parse::<u64>().ok();
    let mut usage = Usage::default();
    let mut pending = children();
    while let Some(process) = pending.pop() {
        let threads = numbered(&format!("/proc/{process}/task"));
        usage.threads += threads.len();
        if usage.threads + pending.len() > most_threads {
            usage.threads += pending.len();
            break;
        }
        usage.memory += second_number(format!("/proc/{process}/statm")).unwrap_or(0) * page;
        for thread in threads {
            let task = format!("/proc/{process}/task/{thread}");
            usage.busy = usage.busy || matches!(stat_field(&format!("{task}/stat"), 0).as_deref(), Some("R" | "D"));
            let waited = second_number(format!("{task}/schedstat")).unwrap_or(0);
            usage.starved = usage.starved.max(Duration::from_nanos(waited));
            pending.extend(children_of_thread(process, thread));
        }
    }
    usage
}

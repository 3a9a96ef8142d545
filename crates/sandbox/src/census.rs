//! Reads from /proc which processes the worker has below it, and what they use.

use std::fs;
use std::os::unix::fs::FileExt;
use std::sync::OnceLock;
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

pub fn threads(process: Pid) -> Vec<Pid> {
    numbered(&format!("/proc/{process}/task"))
}

pub fn children_of_thread(process: Pid, thread: Pid) -> Vec<Pid> {
    static LISTED: OnceLock<bool> = OnceLock::new();
    if *LISTED.get_or_init(|| fs::exists("/proc/thread-self/children").unwrap_or(false)) {
        let listed = fs::read_to_string(format!("/proc/{process}/task/{thread}/children")).unwrap_or_default();
        return pids(&listed);
    }
    // A kernel without CONFIG_PROC_CHILDREN names only the parent process.
    let is_child = |pid: &Pid| stat_field(&format!("/proc/{pid}/stat"), 1) == Some(thread.to_string());
    numbered("/proc").into_iter().filter(is_child).collect()
}

pub fn children() -> Vec<Pid> {
    children_of_thread(getpid(), getpid())
}

/// Every thread below the worker, with its process.
pub fn tasks() -> Vec<(Pid, Pid)> {
    let (mut found, mut pending) = (Vec::new(), children());
    while let Some(process) = pending.pop() {
        for thread in threads(process) {
            found.push((process, thread));
            pending.extend(children_of_thread(process, thread));
        }
    }
    found
}

/// As `ps` lists them.
pub fn process_names() -> impl Iterator<Item = String> {
    let names = tasks().into_iter().filter_map(|(process, _)| fs::read_to_string(format!("/proc/{process}/comm")).ok());
    names.map(|name| name.trim_end().to_owned())
}

/// The same as comparing with [`children`], and quick enough for after every run.
pub fn has_only(known: &[Pid]) -> bool {
    static LIST: OnceLock<Option<fs::File>> = OnceLock::new();
    let mut text = [0; 256];
    let list = LIST.get_or_init(|| fs::File::open(format!("/proc/self/task/{}/children", getpid())).ok());
    match list.as_ref().and_then(|list| list.read_at(&mut text, 0).ok()) {
        Some(length) => pids(&String::from_utf8_lossy(&text[..length])).iter().all(|child| known.contains(child)),
        None => children().iter().all(|child| known.contains(child)),
    }
}

fn pids(list: &str) -> Vec<Pid> {
    list.split_whitespace().filter_map(|pid| pid.parse().ok()).map(Pid::from_raw).collect()
}

/// The number of processes, if every thread is asleep and none was about to wake another.
pub fn at_rest(most_threads: usize) -> Option<usize> {
    let sleepers = || {
        let (mut turns, mut pending, mut processes) = (Vec::new(), children(), 0);
        while let Some(process) = pending.pop().filter(|_| turns.len() <= most_threads) {
            processes += 1;
            for thread in threads(process) {
                let task = format!("/proc/{process}/task/{thread}");
                (!is_busy(&task)).then_some(())?;
                turns.push((thread, fs::read(format!("{task}/schedstat")).ok()));
                pending.extend(children_of_thread(process, thread));
            }
        }
        Some((processes, turns))
    };
    sleepers().filter(|first| Some(first) == sleepers().as_ref()).map(|(processes, _)| processes)
}

/// Whether a thread is computing or waiting for the disk.
fn is_busy(task: &str) -> bool {
    matches!(stat_field(&format!("{task}/stat"), 0).as_deref(), Some("R" | "D"))
}

/// Stops counting past `most_threads`, so that a fork bomb cannot keep it busy.
pub fn usage(most_threads: usize) -> Usage {
    let page = sysconf(SysconfVar::PAGE_SIZE).ok().flatten().unwrap_or(4096) as u64;
    let second_number = |path: String| fs::read_to_string(path).ok()?.split(' ').nth(1)?.parse::<u64>().ok();
    let mut usage = Usage::default();
    let mut pending = children();
    while let Some(process) = pending.pop() {
        let threads = threads(process);
        usage.threads += threads.len();
        if usage.threads + pending.len() > most_threads {
            usage.threads += pending.len();
            break;
        }
        usage.memory += second_number(format!("/proc/{process}/statm")).unwrap_or(0) * page;
        for thread in threads {
            let task = format!("/proc/{process}/task/{thread}");
            usage.busy = usage.busy || is_busy(&task);
            let waited = second_number(format!("{task}/schedstat")).unwrap_or(0);
            usage.starved = usage.starved.max(Duration::from_nanos(waited));
            pending.extend(children_of_thread(process, thread));
        }
    }
    usage
}

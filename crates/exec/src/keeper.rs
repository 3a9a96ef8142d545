//! Folders and commands that end with this process, however it ends. Each has a keeper: this executable started
//! again, which waits for a pipe from here to close.

use std::fs::File;
use std::io::{self, PipeReader, Write};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdin, Command, ExitStatus, Stdio};
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use anyhow::{Context, Result};
use model::Bytes;
use nix::sys::signal::{Signal, kill};
use nix::sys::wait::waitpid;
use sandbox::{WORKER_VARIABLE, children, remove_tree, worker_command};
use serde::{Deserialize, Serialize};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use wait_timeout::ChildExt;

const DUTY_VARIABLE: &str = "EQUIVFUZZ_KEEPS";
const PAUSE: Duration = Duration::from_millis(20);
/// Programs that are being ended may still write for a moment.
const REMOVAL_TRIES: usize = 100;

#[derive(Serialize, Deserialize)]
enum Duty {
    Remove(Bytes),
    Run { words: Vec<Bytes>, input: Bytes },
}

impl Duty {
    /// In a group of its own, which a signal to ours does not reach.
    fn keeper(&self) -> Result<Command> {
        let mut keeper = worker_command();
        keeper.env(DUTY_VARIABLE, serde_json::to_string(self)?).process_group(0).stdin(Stdio::piped());
        Ok(keeper)
    }
}

/// A temporary folder.
pub struct Scratch {
    path: PathBuf,
    keeper: Child,
}

impl Scratch {
    pub fn new() -> Result<Scratch> {
        let folder = std::env::temp_dir().canonicalize().and_then(tempfile::tempdir_in);
        let folder = folder.context("make a temporary folder")?;
        let mut keeper = Duty::Remove(folder.path().as_os_str().into()).keeper()?;
        let keeper = keeper.stdout(Stdio::null()).stderr(Stdio::null()).spawn().context("start a keeper")?;
        Ok(Scratch { path: folder.keep(), keeper })
    }

    /// It has no link in it.
    pub fn path(&self) -> &Path {
        &self.path
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        if remove_tree(&self.path).is_ok() {
            _ = self.keeper.kill();
        }
        _ = self.keeper.wait();
    }
}

/// A command of the user's that runs outside the sandbox. All that it starts ends with it, or when this is dropped.
pub struct Kept {
    keeper: Child,
    /// Held apart, since waiting for a child closes its stdin.
    lifeline: Option<ChildStdin>,
}

impl Kept {
    /// Also gives its stdout and stderr, as one. A death by signal comes back as a shell tells it.
    pub fn start(words: Vec<Bytes>, folder: &Path, input: &Path) -> Result<(Kept, PipeReader)> {
        let (said, output) = io::pipe()?;
        let mut keeper = Duty::Run { words, input: input.as_os_str().into() }.keeper()?;
        keeper.current_dir(folder).env("PWD", folder).stdout(output.try_clone()?).stderr(output);
        let mut keeper = keeper.spawn()?;
        Ok((Kept { lifeline: keeper.stdin.take(), keeper }, said))
    }

    pub fn wait_timeout(&mut self, patience: Duration) -> io::Result<Option<ExitStatus>> {
        self.keeper.wait_timeout(patience)
    }
}

impl Drop for Kept {
    fn drop(&mut self) {
        self.lifeline = None;
        _ = self.keeper.wait();
    }
}

/// In a keeper, does its duty and gives the exit status.
pub(super) fn keep() -> Option<i32> {
    let duty = serde_json::from_str(&std::env::var(DUTY_VARIABLE).ok()?).ok()?;
    // A batch system signals every process of a job at once.
    for signal in [SIGHUP, SIGINT, SIGTERM] {
        _ = signal_hook::flag::register(signal, Arc::<AtomicBool>::default());
    }
    let (closes, closed) = mpsc::channel::<()>();
    std::thread::spawn(move || (io::copy(&mut io::stdin(), &mut io::sink()), drop(closes)));
    Some(match duty {
        Duty::Remove(folder) => {
            _ = closed.recv();
            let is_gone = |_| remove_tree(folder.as_path()).inspect_err(|_| std::thread::sleep(PAUSE)).is_ok();
            i32::from(!(0..REMOVAL_TRIES).any(is_gone))
        }
        Duty::Run { words, input } => {
            let status = run(&words, input.as_path(), &closed);
            end_descendants();
            // Only now, since writing ends this process if the reader is gone.
            status.inspect_err(|error| _ = writeln!(io::stderr(), "{error}")).unwrap_or(127)
        }
    })
}

fn run(words: &[Bytes], input: &Path, closed: &mpsc::Receiver<()>) -> io::Result<i32> {
    // Whatever leaves its parent or its session then still lies below this process.
    nix::sys::prctl::set_child_subreaper(true)?;
    let mut command = Command::new(words[0].as_path());
    command.args(words[1..].iter().map(Bytes::as_path)).env_remove(WORKER_VARIABLE).env_remove(DUTY_VARIABLE);
    let mut child = command.process_group(0).stdin(File::open(input)?).spawn()?;
    loop {
        if let Some(status) = child.try_wait()? {
            return Ok(status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or_default()));
        }
        if closed.recv_timeout(PAUSE) == Err(mpsc::RecvTimeoutError::Disconnected) {
            return Err(io::ErrorKind::Interrupted.into());
        }
    }
}

pub(super) fn end_descendants() {
    loop {
        let ended: Vec<_> = children().into_iter().filter(|child| kill(*child, Signal::SIGKILL).is_ok()).collect();
        if ended.is_empty() {
            return;
        }
        ended.into_iter().for_each(|child| _ = waitpid(child, None));
    }
}

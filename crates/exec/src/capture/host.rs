//! Runs the user's own command as it is, outside the sandbox, with a stand-in for the original.
//!
//! A supervisor starts it and answers its calls of `execve`. That lives as long as anything that the command has left
//! running, such as a tmux server, which could else start no more programs.

use std::io;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use model::{Bytes, Exit};
use nix::sys::signal::{Signal, kill};
use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};
use nix::unistd::{Pid, dup2_stderr, dup2_stdin, dup2_stdout};
use sandbox::{Redirect, STAND_IN, WORKER_VARIABLE, worker_command};
use serde::{Deserialize, Serialize};
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1};

use super::Station;
use super::station::{Orders, hash_of_variable, load, save};
use crate::keeper::end_descendants;
use crate::{Program, search_path};

const STATION_VARIABLE: &str = "EQUIVFUZZ_CAPTURES";
const LOOK_EVERY: u8 = 10;
/// A command that is asked to end gets this long.
const GRACE: Duration = Duration::from_secs(1);

#[derive(Serialize, Deserialize)]
pub struct Ended {
    pub exit: Exit,
    /// It did not end by itself.
    pub was_stopped: bool,
    /// Why calls by a path were not seen, if so.
    pub unseen: Option<String>,
}

/// Once it is `overdue`, the command is ended with all that it has started. Nothing in `hidden` is ever taken.
pub fn run_command(
    words: &[Bytes],
    original: &Program,
    name: &str,
    hidden: &[&Path],
    is_overdue: impl Fn() -> bool,
) -> Result<(Station, Ended)> {
    let real = |path: &Path| Some(Bytes::from(path.canonicalize().ok()?.as_os_str()));
    let shared = ["/tmp", "/var/tmp", "/dev/shm", "/home"].map(PathBuf::from).into_iter();
    let station = Station::new(Orders {
        original: Some(original.path.as_os_str().into()),
        names: vec![name.to_owned(), original.file_name()],
        inherited: std::env::vars_os().map(|(name, value)| hash_of_variable(&name, &value)).chain([0]).collect(),
        hidden: hidden.iter().copied().filter_map(real).collect(),
        shared: shared.chain([std::env::temp_dir()]).chain(std::env::home_dir()).filter_map(|it| real(&it)).collect(),
        group: Some(nix::unistd::getpgrp().as_raw()),
        ..Orders::default()
    })?;
    let path = std::env::join_paths([station.programs()].into_iter().chain(search_path()))?;
    let mut supervisor = worker_command();
    supervisor.args(words.iter().map(Bytes::as_path)).env(STATION_VARIABLE, station.path()).env("PATH", path);
    let (mut supervisor, mut is_stopped) = (supervisor.spawn().context("start the command")?, false);
    loop {
        let is_gone = supervisor.try_wait()?.is_some();
        match load::<Result<Ended, String>>(&station.path().join("ended")) {
            Ok(Ok(ended)) => return Ok((station, ended)),
            Ok(Err(reason)) => bail!("cannot run `{}`: {reason}", words[0].text()),
            Err(_) if is_gone => {
                return Ok((station, Ended { exit: Exit::Signal(libc::SIGKILL), was_stopped: true, unseen: None }));
            }
            Err(_) => std::thread::sleep(Duration::from_millis(LOOK_EVERY.into())),
        }
        if !is_gone && is_overdue() && !std::mem::replace(&mut is_stopped, true) {
            _ = kill(Pid::from_raw(supervisor.id() as i32), Signal::SIGUSR1);
        }
    }
}

/// In a supervisor, does its work and gives the exit status.
pub(super) fn supervise() -> Option<i32> {
    let station = PathBuf::from(std::env::var_os(STATION_VARIABLE)?);
    let failed = |error: io::Error| save(&station.join("ended"), &Err::<Ended, _>(error.to_string()));
    Some(i32::from(follow(&station).map_err(failed).is_err()))
}

fn follow(station: &Path) -> io::Result<()> {
    let orders: Orders = load(&station.join("orders"))?;
    let names = Vec::from_iter(orders.names.iter().map(PathBuf::from));
    let (original, stand_in) = (orders.original.unwrap_or_default(), station.join(STAND_IN));
    let must_stop = Arc::<AtomicBool>::default();
    signal_hook::flag::register(SIGUSR1, must_stop.clone())?;
    // The command answers these itself.
    [SIGHUP, SIGINT, SIGQUIT, SIGTERM]
        .into_iter()
        .try_for_each(|it| signal_hook::flag::register(it, Arc::default()).map(drop))?;
    // A daemon stays below this process, which may stop only its own descendants.
    nix::sys::prctl::set_child_subreaper(true)?;
    let ((installs, installed), (starts, started)) = (mpsc::channel(), mpsc::channel());
    std::thread::spawn(move || {
        let mut words = std::env::args_os().skip(1);
        let first = words.next().unwrap_or_default();
        let mut command = Command::new(&first);
        command.arg0(first).args(words).env_remove(WORKER_VARIABLE).env_remove(STATION_VARIABLE);
        _ = installs.send(Redirect::install());
        _ = starts.send(command.spawn().map(|child| Pid::from_raw(child.id() as i32)));
    });
    let redirect = installed.recv().map_err(io::Error::other)?;
    let mut unseen = redirect.as_ref().err().map(|error| format!("{error:#}"));
    let serve = |milliseconds| redirect.as_ref().ok()?.serve(milliseconds, original.as_path(), &names, &stand_in);
    let mut pause = || match serve(LOOK_EVERY) {
        Some(served) => unseen = unseen.take().or(served.err().map(|error| error.to_string())),
        None => std::thread::sleep(Duration::from_millis(LOOK_EVERY.into())),
    };
    let command = loop {
        match started.try_recv() {
            Ok(command) => break command?,
            Err(_) => pause(),
        }
    };
    // Whoever reads the command's output must not wait for this process too.
    let nothing = std::fs::File::options().read(true).write(true).open("/dev/null")?;
    dup2_stdin(&nothing).and(dup2_stdout(&nothing)).and(dup2_stderr(&nothing))?;
    let mut stopped: Option<Instant> = None;
    let exit = loop {
        if let Some(exit) = reap(command) {
            break exit;
        } else if must_stop.load(Relaxed) && stopped.is_none() {
            stopped = Some(Instant::now());
            signal_descendants(Pid::this(), Signal::SIGTERM);
        } else if stopped.is_some_and(|since| since.elapsed() > GRACE) {
            break Exit::Signal(libc::SIGKILL);
        }
        pause();
    };
    if stopped.is_some() {
        // Stand-ins finish their notes.
        std::thread::sleep(GRACE / 10);
        end_descendants();
    }
    save(&station.join("ended"), &Ok::<_, String>(Ended { exit, was_stopped: stopped.is_some(), unseen }))?;
    while serve(u8::MAX).is_some() {
        reap(command);
    }
    Ok(())
}

/// Reaps all that have ended, and says how `command` did if it is among them.
fn reap(command: Pid) -> Option<Exit> {
    let ended = std::iter::from_fn(|| {
        waitpid(None, Some(WaitPidFlag::WNOHANG)).ok().filter(|it| *it != WaitStatus::StillAlive)
    });
    ended.fold(None, |exit, status| match status {
        WaitStatus::Exited(pid, code) if pid == command => Some(Exit::Code(code)),
        WaitStatus::Signaled(pid, signal, _) if pid == command => Some(Exit::Signal(signal as i32)),
        _ => exit,
    })
}

fn signal_descendants(parent: Pid, signal: Signal) {
    let threads = std::fs::read_dir(format!("/proc/{parent}/task")).into_iter().flatten().flatten();
    let lists = String::from_iter(threads.flat_map(|thread| std::fs::read_to_string(thread.path().join("children"))));
    for child in lists.split_whitespace().flat_map(str::parse).map(Pid::from_raw) {
        signal_descendants(child, signal);
        _ = kill(child, signal);
    }
}

//! The sandbox as its worker holds it: set up once, then used for run after run.

use std::cell::RefCell;
use std::io;
use std::os::fd::{OwnedFd, RawFd};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::{Context, Result};
use model::Exit;
use nix::errno::Errno;
use nix::sys::prctl;
use nix::sys::wait::{WaitPidFlag, waitpid};
use nix::unistd::Pid;

use super::gate::Gate;
use super::landlock::{Landlock, Tcp};
use super::loopback::{Claim, Lease, Ports};
use super::seccomp::{self, Covered, Pass};
use super::{
    Child, Folders, Launch, Limits, Plan, Tier, View, census, mounts, namespaces, privileges, rulesets, spawn,
};

pub struct Jail {
    pub folders: Folders,
    pub limits: Limits,
    pub tier: Tier,
    /// By view.
    rulesets: Vec<OwnedFd>,
    /// What further ones are made of, where runs share the machine's loopback.
    shared: Option<(Landlock, Vec<PathBuf>, Vec<View>)>,
    /// Why runs can have no port, if so.
    no_ports: Option<String>,
    ports: Ports,
    lease: Arc<Lease>,
    claim: Option<Claim>,
    trusts_opaque: Arc<AtomicBool>,
    /// What the worker's own filter leaves open for the browser, and every other program must lose.
    unix_filter: Option<seccompiler::BpfProgram>,
    pub scratch: Option<PathBuf>,
    /// The process groups that were started and not yet ended.
    groups: RefCell<Vec<Pid>>,
    /// The leaders of those among them that outlive a run, such as a warm interpreter.
    pub(super) residents: RefCell<Vec<Pid>>,
}

impl Jail {
    /// Confines the calling process, which must be a fresh worker. Of its descriptors above 2, only `kept` stay open.
    pub fn enter(plan: &Plan, kept: &[RawFd]) -> Result<Jail> {
        let tier = plan.tier;
        privileges::forget_the_caller(kept)?;
        privileges::set_limits(&plan.limits)?;
        let by_namespaces = tier == Tier::Namespaces;
        let mut folders = if by_namespaces {
            namespaces::enter()?;
            Folders::in_private_tmp(mounts::arrange(plan)?)
        } else {
            prctl::set_child_subreaper(true).context("adopt orphans")?;
            Folders::on_host(plan)?
        };
        folders.reset(false).context("make the run's folders")?;
        let landlock = Landlock::probe().ok();
        let own: Vec<_> = plan.writable.iter().flat_map(|folder| folder.canonicalize()).collect();
        let own = [own, vec![folders.root.path.clone()]].concat();
        let rulesets = rulesets::for_runs(plan, &own, landlock)?;
        let (trusts_opaque, lease) = <(Arc<AtomicBool>, Arc<Lease>)>::default();
        let no_ports = tier.offers_ports().err().map(|why| why.to_string());
        let shared = landlock.filter(|_| tier == Tier::Landlock && no_ports.is_none());
        let shared = shared.map(|landlock| (landlock, own.clone(), plan.views.clone()));
        if tier != Tier::Prefix {
            privileges::drop_all()?;
            rulesets::back_up_mounts(plan, &own, landlock)?;
            let wall = landlock.filter(|_| tier == Tier::Landlock);
            let covered = Covered {
                by_namespaces,
                by_landlock: wall.is_some(),
                signals: by_namespaces || wall.is_some_and(Landlock::confines_signals),
                truncation: wall.is_none_or(Landlock::confines_truncation),
                unix_sockets: plan.for_browser,
                ports: shared.is_some(),
                shared_memory: wall.is_none() || !plan.is_roomy,
            };
            let gate = Gate {
                own,
                tmp: folders.tmp.path.clone(),
                trusts_opaque: trusts_opaque.clone(),
                lease: lease.clone(),
                has_browser: plan.for_browser,
            };
            let gate = (!by_namespaces).then(|| gate.open()).transpose().context("start the gate")?;
            if let Some((gate, listener)) = gate.zip(seccomp::install(&covered)?) {
                gate.send(listener).context("start the gate")?;
            }
        }
        let (groups, residents) = Default::default();
        let unix_filter = plan.for_browser.then(seccomp::refuse_unix_sockets).transpose()?;
        Ok(Jail {
            folders,
            limits: plan.limits,
            tier,
            rulesets,
            ports: Ports::new(shared.is_some()),
            shared,
            no_ports,
            lease,
            claim: None,
            trusts_opaque,
            unix_filter,
            scratch: plan.writable.clone(),
            groups,
            residents,
        })
    }

    pub fn spawn(&self, launch: &Launch) -> io::Result<Child> {
        let tcp = if launch.is_browser { Tcp::Anything } else { Tcp::Port(self.lease.port.load(Ordering::Relaxed)) };
        let with_port = self.shared.as_ref().filter(|_| self.claim.is_some()).map(|(landlock, own, views)| {
            landlock.ruleset(own, views.get(launch.view).or(views.last()), tcp).map_err(io::Error::other)
        });
        let with_port = with_port.transpose()?;
        let ruleset = with_port.as_ref().or(self.rulesets.get(launch.view)).or(self.rulesets.last());
        let child = spawn::spawn(launch, ruleset, self.unix_filter.as_deref().filter(|_| !launch.is_browser))?;
        self.groups.borrow_mut().push(child.pid);
        Ok(child)
    }

    /// Gives a port to what is spawned from here on: the `wanted` one if it can be had within `patience`, or else one that fits.
    pub fn open_port(
        &mut self,
        wanted: Option<u16>,
        fits: impl Fn(&u16) -> bool,
        patience: Duration,
    ) -> io::Result<u16> {
        if let Some(why) = &self.no_ports {
            return Err(io::Error::other(format!("this needs a port, but {why}")));
        } else if self.shared.is_none() {
            return wanted.or_else(|| self.ports.round().find(fits)).ok_or(io::Error::other("no port is free"));
        }
        let claim = match wanted {
            Some(wanted) => Claim::in_turn(wanted, fits, patience)?,
            None => Claim::any(self.ports.round().filter(fits))?,
        };
        self.lease.port.store(claim.port, Ordering::Relaxed);
        self.lease.wanted.store(wanted.unwrap_or(0), Ordering::Relaxed);
        Ok(self.claim.insert(claim).port)
    }

    /// What had the port must have been ended. Says whether it asked for the wanted one in vain.
    pub fn close_port(&mut self) -> bool {
        [&self.lease.port, &self.lease.wanted].into_iter().for_each(|port| port.store(0, Ordering::Relaxed));
        self.claim = None;
        self.lease.was_missed.swap(false, Ordering::Relaxed)
    }

    /// A resident, which was started earlier, cannot use it.
    pub fn has_shared_port(&self) -> bool {
        self.claim.is_some()
    }

    /// The gate cannot tell which file a program means if that program can only be run, not read. Its changes of
    /// modes and times are refused, unless they are trusted from here on.
    pub fn trust_opaque(&self, is_trusted: impl FnOnce() -> bool) {
        self.trusts_opaque.store(self.tier == Tier::Landlock && is_trusted(), Ordering::Relaxed);
    }

    /// Lets what is running now live through [`Jail::sweep`].
    pub fn keep_all(&self) {
        *self.residents.borrow_mut() = census::children();
    }

    /// Whether a kept process has not been ended since.
    pub fn still_keeps(&self, child: &Child) -> bool {
        self.residents.borrow().contains(&child.pid)
    }

    /// Signals a process of the sandbox, or with a negative id a group.
    pub fn signal(&self, target: i32, signal: i32) {
        // SAFETY: `kill` takes no pointer.
        let _ = unsafe { Pass::own().call(libc::SYS_kill, [target.into(), signal.into(), 0, 0]) };
    }

    /// Waits for `child` to end.
    pub fn reap(&self, child: &Child) -> Exit {
        let mut status = 0;
        // SAFETY: `status` outlives the call. nix cannot report real-time signals.
        unsafe { libc::waitpid(child.pid.as_raw(), &mut status, libc::__WALL) };
        exit_of(status)
    }

    /// Ends whatever a run left behind. Residents stay, unless there was something to end.
    pub fn sweep(&self) {
        let residents = self.residents.borrow().clone();
        let is_clean = if residents.is_empty() {
            waitpid(None, Some(WaitPidFlag::WNOHANG | WaitPidFlag::__WALL)) == Err(Errno::ECHILD)
        } else {
            census::has_only(&residents)
        };
        if is_clean {
            *self.groups.borrow_mut() = residents;
        } else {
            self.end_all();
        }
    }

    /// Ends one child with its process group.
    pub fn end(&self, child: &Child) {
        self.signal(-child.pid.as_raw(), libc::SIGKILL);
        while waitpid(Pid::from_raw(-child.pid.as_raw()), Some(WaitPidFlag::__WALL)) != Err(Errno::ECHILD) {}
        self.groups.borrow_mut().retain(|group| *group != child.pid);
    }

    /// Ends every process in the sandbox, and waits until they are gone.
    pub fn end_all(&self) {
        if self.tier == Tier::Namespaces {
            // This is process 1 of a namespace of its own, so "all" is just what it started.
            self.signal(-1, libc::SIGKILL);
        }
        for group in self.groups.take() {
            self.signal(-group.as_raw(), libc::SIGKILL);
        }
        self.residents.take();
        loop {
            if self.tier == Tier::Prefix {
                // With no filter, a process may have left its group.
                census::children().iter().for_each(|child| self.signal(child.as_raw(), libc::SIGKILL));
            }
            if waitpid(None, Some(WaitPidFlag::__WALL)) == Err(Errno::ECHILD) {
                break;
            }
        }
    }
}

impl Drop for Jail {
    fn drop(&mut self) {
        self.end_all();
    }
}

pub fn exit_of(wait_status: i32) -> Exit {
    if libc::WIFEXITED(wait_status) {
        Exit::Code(libc::WEXITSTATUS(wait_status))
    } else {
        Exit::Signal(libc::WTERMSIG(wait_status))
    }
}

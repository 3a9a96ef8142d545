//! The sandbox as its worker holds it: set up once, then used for run after run.

use std::cell::RefCell;
use std::io;
use std::os::fd::OwnedFd;

use anyhow::{Context, Result};
use nix::errno::Errno;
use nix::sys::prctl;
use nix::sys::wait::{WaitPidFlag, waitpid};
use nix::unistd::Pid;

use super::landlock::Landlock;
use super::rulesets::Rulesets;
use super::seccomp::{self, Covered, Pass};
use super::shared_memory::Loan;
use super::{Child, Folders, Launch, Limits, Plan, Tier, census, landlock, mounts, namespaces, privileges, spawn};
use crate::model::Exit;

pub struct Jail {
    pub folders: Folders,
    pub limits: Limits,
    pub tier: Tier,
    pub(super) pass: Pass,
    /// Where calls wait for the worker's answer.
    pub(super) gate: Option<OwnedFd>,
    rulesets: Rulesets,
    may_borrow: bool,
    loan: Option<Loan>,
    /// What the worker's own filter leaves open for the browser, and every other program must lose.
    unix_filter: Option<seccompiler::BpfProgram>,
    pub scratch: Option<std::path::PathBuf>,
    /// The process groups that were started and not yet ended.
    groups: RefCell<Vec<Pid>>,
    /// The leaders of those among them that outlive a run, such as a warm interpreter.
    pub(super) residents: RefCell<Vec<Pid>>,
}

impl Jail {
    /// Confines the calling process, which must be a fresh worker.
    pub fn enter(plan: &Plan) -> Result<Jail> {
        let tier = plan.tier;
        privileges::forget_the_caller()?;
        privileges::set_limits(&plan.limits)?;
        let by_namespaces = tier == Tier::Namespaces;
        let mut folders = if by_namespaces {
            namespaces::enter()?;
            Folders::in_private_tmp(mounts::arrange(plan)?, plan)
        } else {
            prctl::set_child_subreaper(true).context("adopt orphans")?;
            Folders::on_host(plan)?
        };
        folders.reset(false).context("make the run's folders")?;
        let landlock = Landlock::probe().ok();
        let mut rulesets = Rulesets::build(plan, &folders, landlock)?;
        let pass = Pass::new();
        let mut gate = None;
        if tier != Tier::Prefix {
            privileges::drop_all()?;
            // Process 1 needs no wall between itself and a run, so it takes the ruleset on once for all.
            rulesets.inherited.take().as_ref().map(landlock::restrict).transpose()?;
            let wall = landlock.filter(|_| tier == Tier::Landlock);
            let covered = Covered {
                by_namespaces,
                by_landlock: wall.is_some(),
                signals: by_namespaces || wall.is_some_and(Landlock::confines_signals),
                truncation: wall.is_none_or(Landlock::confines_truncation),
                unix_sockets: plan.for_browser,
            };
            gate = seccomp::install(&covered, pass)?;
        }
        let (groups, residents) = Default::default();
        let unix_filter = plan.for_browser.then(seccomp::refuse_unix_sockets).transpose()?;
        Ok(Jail {
            folders,
            limits: plan.limits,
            tier,
            pass,
            gate,
            rulesets,
            may_borrow: plan.is_roomy && tier == Tier::Landlock,
            loan: None,
            unix_filter,
            scratch: plan.writable.clone(),
            groups,
            residents,
        })
    }

    pub fn spawn(&self, launch: &Launch) -> io::Result<Child> {
        let child = spawn::spawn(
            launch,
            self.rulesets.for_run(launch.is_rebuilt, self.loan.is_some()),
            self.unix_filter.as_deref().filter(|_| !launch.is_browser),
            self.pass,
        )?;
        self.groups.borrow_mut().push(child.pid);
        Ok(child)
    }

    /// Lets runs use /dev/shm until it is given back, where that is needed and safe.
    pub fn borrow_shared_memory(&mut self) {
        self.loan = self.may_borrow.then(Loan::take).flatten();
    }

    pub fn give_back_shared_memory(&mut self) {
        self.loan = None;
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
        let _ = unsafe { self.pass.call(libc::SYS_kill, [target.into(), signal.into(), 0, 0]) };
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

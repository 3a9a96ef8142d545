//! What a driver is, and what it is given.

use std::collections::BTreeMap;
use std::ffi::CString;
use std::io;
use std::os::fd::{BorrowedFd, RawFd};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::time::Instant;

use model::{Bytes, ProgramKind, StdinKind, StdoutKind, Step, StepOutcome, Surroundings};
use sandbox::{Child, Jail, Launch, Watch};

use super::Launcher;
use super::laying::ZONE_FILE;
use super::replica::Loaded;
use crate::Program;
use crate::protocol::{Failure, Order, RunMode};

/// A stalled run is stopped for four fifths of its time.
const STALLED_SLACK: u32 = 5;

/// Does the steps of a case in a folder that holds its files. It lives as long as its worker.
pub trait Driver {
    fn drive(&mut self, context: &RunContext, launcher: &mut Launcher) -> Result<Driven, Failure>;
}

/// Makes the driver for a kind of program.
pub type Drivers = fn(ProgramKind) -> Box<dyn Driver>;

#[derive(Default)]
pub struct Driven {
    pub steps: Vec<StepOutcome>,
    /// PNG.
    pub screenshot: Option<Bytes>,
    /// The probes that a page's scripts met.
    pub probes: Vec<u32>,
}

impl From<Vec<StepOutcome>> for Driven {
    fn from(steps: Vec<StepOutcome>) -> Self {
        Driven { steps, ..Driven::default() }
    }
}

/// What a driver needs for one order.
pub struct RunContext<'a> {
    pub jail: &'a Jail,
    pub order: &'a Order<'a>,
    pub program: &'a Program,
    /// Runs in the program's place.
    pub(super) replica: Option<&'a Loaded>,
    pub name: &'a str,
    pub environment: &'a BTreeMap<String, Bytes>,
    pub browser: Option<&'a Path>,
    /// Of the server, be it the program or the script. It is 0 if the case has neither.
    pub port: u16,
    pub deadline: Instant,
}

/// A program's path, arguments and environment, ready for `exec`.
pub struct Invocation {
    pub program: CString,
    pub args: Vec<CString>,
    pub env: Vec<CString>,
    pub folder: CString,
    pub surroundings: Surroundings,
    pub terminal: bool,
    pub handed: Vec<(RawFd, RawFd)>,
    pub is_browser: bool,
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => Failure::DiskFull,
            _ => Failure::Other(error.to_string()),
        }
    }
}

impl From<nix::Error> for Failure {
    fn from(error: nix::Error) -> Self {
        io::Error::from(error).into()
    }
}

/// Cases are validated, so they hold no NUL.
pub fn c_string(bytes: impl AsRef<[u8]>) -> CString {
    CString::new(bytes.as_ref()).unwrap_or_default()
}

pub fn c_path(path: &Path) -> CString {
    c_string(path.as_os_str().as_bytes())
}

impl RunContext<'_> {
    pub fn watch(&self) -> Watch<'_> {
        let slack = if let RunMode::Stalled(_) = self.order.mode { STALLED_SLACK } else { 1 };
        Watch::start(self.jail, self.order.timeout * slack, self.deadline)
    }

    pub fn scratch(&self) -> Result<&Path, Failure> {
        self.jail.scratch.as_deref().ok_or(Failure::Other("the sandbox has no scratch folder".into()))
    }

    /// The step's own variables win over `extra`, and those over the usual ones.
    pub fn invocation(&self, step: &Step, extra: &[(&str, &str)]) -> Invocation {
        let zone = self.jail.folders.tmp.path.join(ZONE_FILE);
        let mut env: BTreeMap<&str, &[u8]> =
            self.environment.iter().map(|(name, value)| (name.as_str(), value.as_slice())).collect();
        env.extend(extra.iter().map(|(name, value)| (*name, value.as_bytes())));
        env.extend(step.env.iter().map(|(name, value)| (name.as_str(), value.as_slice())));
        env.extend(matches!(self.order.mode, RunMode::Postdated(_)).then(|| ("TZ", zone.as_os_str().as_bytes())));
        Invocation {
            program: self.replica.map_or_else(|| c_path(&self.program.path), Loaded::path),
            args: [c_string(self.name)].into_iter().chain(step.args.iter().map(c_string)).collect(),
            env: env.into_iter().map(|(name, value)| c_string([name.as_bytes(), b"=", value].concat())).collect(),
            folder: c_path(&self.jail.folders.work.path),
            surroundings: step.surroundings,
            terminal: false,
            handed: self.replica.map(Loaded::descriptors).unwrap_or_default(),
            is_browser: false,
        }
    }

    pub fn spawn(&self, invocation: &Invocation, stdio: [BorrowedFd; 3]) -> Result<Child, Failure> {
        let Invocation { program, args, env, folder, surroundings, terminal, handed, is_browser } = invocation;
        let closed =
            [surroundings.stdin == Some(StdinKind::Closed), surroundings.stdout == Some(StdoutKind::Closed), false];
        let umask = surroundings.umask.map(|mask| mask.0);
        let (terminal, is_browser) = (*terminal, *is_browser);
        let view = self.order.side as usize;
        let launch = Launch { program, args, env, folder, stdio, closed, umask, terminal, handed, is_browser, view };
        self.jail.spawn(&launch).map_err(|error| Failure::Exec(error.raw_os_error().unwrap_or(0)))
    }
}

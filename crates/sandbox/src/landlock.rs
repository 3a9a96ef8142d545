//! The Landlock ruleset that each run takes on just before `exec`. Without namespaces the worker
//! stays outside it, so that a run can neither signal nor inspect the worker.

use std::collections::BTreeSet;
use std::os::fd::{AsRawFd, OwnedFd};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use landlock::{
    ABI, Access, AccessFs, AccessNet, CompatLevel, Compatible, NetPort, Ruleset, RulesetAttr, RulesetCreated,
    RulesetCreatedAttr, RulesetError, Scope, path_beneath_rules,
};

use super::View;
use super::mounts::DEVICES;

/// The version of Landlock that works here.
#[derive(Clone, Copy)]
pub struct Landlock(ABI);

/// What a run may listen on and connect to.
#[derive(Clone, Copy, PartialEq)]
pub enum Tcp {
    Nothing,
    Port(u16),
    /// Something else governs it.
    Anything,
}

impl Landlock {
    /// Some kernels report a version whose features they then refuse, so each is tried.
    pub fn probe() -> Result<Landlock> {
        let versions = [ABI::V6, ABI::V5, ABI::V4, ABI::V3, ABI::V2, ABI::V1].map(Landlock);
        let works = |version: &Landlock| version.create(Default::default(), Tcp::Nothing).is_ok();
        versions.into_iter().find(works).context("this kernel does not offer Landlock")
    }

    /// Since Linux 5.19. Before, no file can be moved or linked to another folder.
    pub fn allows_moves(self) -> bool {
        self.0 >= ABI::V2
    }

    /// Since Linux 6.2.
    pub fn confines_truncation(self) -> bool {
        self.0 >= ABI::V3
    }

    /// Since Linux 6.7.
    pub fn confines_ports(self) -> bool {
        self.0 >= ABI::V4
    }

    /// Since Linux 6.12.
    pub fn confines_signals(self) -> bool {
        self.0 >= ABI::V6
    }

    fn create(self, reads: landlock::BitFlags<AccessFs>, tcp: Tcp) -> Result<RulesetCreated, RulesetError> {
        let required = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
        let mut handled = required.handle_access(AccessFs::from_write(self.0) | reads)?;
        if self.confines_ports() && tcp != Tcp::Anything {
            handled = handled.handle_access(AccessNet::from_all(self.0))?;
        }
        let mut created = if self.confines_signals() { handled.scope(Scope::Signal)? } else { handled }.create()?;
        if let Tcp::Port(port) = tcp {
            created = created.add_rule(NetPort::new(port, AccessNet::from_all(self.0)))?;
        }
        // A rule for a file can hold only some of the rights.
        Ok(created.set_compatibility(CompatLevel::BestEffort))
    }

    /// Harmless devices are added to `writable`. With no view, everything can be read.
    pub fn ruleset(self, writable: &[PathBuf], view: Option<&View>, tcp: Tcp) -> Result<OwnedFd> {
        let devices = DEVICES.iter().chain(&["ptmx"]).map(|name| Path::new("/dev").join(name));
        let contents = AccessFs::ReadFile | AccessFs::Execute;
        let reads = view.map(|_| contents | AccessFs::ReadDir).unwrap_or_default();
        let own = path_beneath_rules(writable.iter().cloned().chain(devices), AccessFs::from_write(self.0) | reads);
        let mut created = self.create(reads, tcp)?.add_rules(own)?;
        if let Some(view) = view {
            let [shown, hidden] =
                [true, false].map(|wanted| view.changes().filter(move |(_, is_shown)| *is_shown == wanted));
            let hidden: BTreeSet<&Path> = hidden.map(|(path, _)| path).collect();
            let readable = shown.clone().flat_map(|(path, _)| around(path.to_owned(), &hidden));
            created = created.add_rules(path_beneath_rules(readable, contents))?;
            let listable = shown.map(|(path, _)| path).chain(view.listed()).filter(|path| path.is_dir());
            created = created.add_rules(path_beneath_rules(listable, AccessFs::ReadDir))?;
        }
        Option::from(created).context("this kernel does not offer Landlock")
    }
}

/// Landlock can only allow, so everything beside the way to a hidden path is allowed.
fn around(path: PathBuf, hidden: &BTreeSet<&Path>) -> Vec<PathBuf> {
    let first = hidden.range(path.as_path()..).next().filter(|first| first.starts_with(&path));
    if first.is_some_and(|first| *first == path) {
        Vec::new()
    } else if first.is_some() {
        let entries = std::fs::read_dir(path).into_iter().flatten().flatten();
        let real = entries.filter(|entry| entry.file_type().is_ok_and(|kind| !kind.is_symlink()));
        real.flat_map(|entry| around(entry.path(), hidden)).collect()
    } else {
        vec![path]
    }
}

pub fn restrict(ruleset: &OwnedFd) -> Result<()> {
    // SAFETY: the call takes a descriptor that outlives it, and no pointer.
    let result = unsafe { libc::syscall(libc::SYS_landlock_restrict_self, ruleset.as_raw_fd(), 0) };
    nix::errno::Errno::result(result).map(drop).context("take on the Landlock ruleset")
}

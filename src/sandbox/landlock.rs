//! The Landlock ruleset that each run takes on just before `exec`. Without namespaces the worker
//! stays outside it, so that a run can neither signal nor inspect the worker.

use std::os::fd::{AsRawFd, OwnedFd};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use landlock::{
    ABI, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreatedAttr, Scope, path_beneath_rules,
};

use super::mounts::DEVICES;

/// Allows writes only beneath `writable` and to harmless devices, and reading all but `hidden`.
pub fn ruleset(writable: &[PathBuf], hidden: &[PathBuf]) -> Result<OwnedFd> {
    let writes = AccessFs::from_write(ABI::V5);
    let devices = DEVICES.map(|name| Path::new("/dev").join(name));
    let reads = AccessFs::ReadFile | AccessFs::Execute;
    // Landlock can only allow, so everything beside the way to a hidden file is allowed.
    let on_the_way = hidden
        .iter()
        .flat_map(|path| path.ancestors().skip(1))
        .flat_map(|folder| std::fs::read_dir(folder).into_iter().flatten().flatten());
    let readable = on_the_way
        .map(|entry| entry.path())
        .filter(|path| !path.is_symlink() && !hidden.iter().any(|file| file.starts_with(path)));
    let created = Ruleset::default()
        .handle_access(if hidden.is_empty() { writes } else { writes | reads })?
        .scope(Scope::Signal)?
        .create()?
        .add_rules(path_beneath_rules(writable.iter().chain(&devices), writes))?
        .add_rules(path_beneath_rules(readable, reads))?;
    Option::from(created).context("this kernel does not offer Landlock")
}

pub fn restrict(ruleset: &OwnedFd) -> Result<()> {
    // SAFETY: the call takes a descriptor that outlives it, and no pointer.
    let result = unsafe { libc::syscall(libc::SYS_landlock_restrict_self, ruleset.as_raw_fd(), 0) };
    nix::errno::Errno::result(result).map(drop).context("take on the Landlock ruleset")
}

fn required() -> Ruleset {
    Ruleset::default().set_compatibility(CompatLevel::HardRequirement)
}

/// Since Linux 6.12.
pub fn confines_signals() -> bool {
    required().scope(Scope::Signal).is_ok()
}

/// Since Linux 6.2.
pub fn confines_truncation() -> bool {
    required().handle_access(AccessFs::Truncate).is_ok()
}

//! The Landlock ruleset that each run takes on just before `exec`. The worker stays outside
//! it, so that a run can neither signal nor inspect the worker.

use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use landlock::{
    ABI, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreatedAttr, Scope, path_beneath_rules,
};

use super::mounts::DEVICES;

/// Allows writes only beneath `writable` and to harmless devices.
pub fn ruleset(writable: &[PathBuf]) -> Result<OwnedFd> {
    let writes = AccessFs::from_write(ABI::V5);
    let devices = DEVICES.map(|name| Path::new("/dev").join(name));
    let created = Ruleset::default()
        .handle_access(writes)?
        .scope(Scope::Signal)?
        .create()?
        .add_rules(path_beneath_rules(writable.iter().chain(&devices), writes))?;
    Option::from(created).context("this kernel does not offer Landlock")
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

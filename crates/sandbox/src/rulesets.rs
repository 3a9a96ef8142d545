//! Which Landlock ruleset a run gets, by its tier and its view.

use std::os::fd::OwnedFd;
use std::path::PathBuf;

use anyhow::{Context, Result};

use super::landlock::{self, Landlock, Tcp};
use super::{Container, Plan, Tier};

/// One for each of the plan's views, or none where mounts make the view. `own` is what runs may write.
pub fn for_runs(plan: &Plan, own: &[PathBuf], landlock: Option<Landlock>) -> Result<Vec<OwnedFd>> {
    if plan.tier != Tier::Landlock {
        return Ok(Vec::new());
    }
    let landlock = landlock.context("this kernel does not offer Landlock")?;
    plan.views.iter().map(|view| landlock.ruleset(own, Some(view), Tcp::Nothing)).collect()
}

/// A second wall where it costs nothing, since a read-only mount leaves FIFOs writable. Process 1 needs no wall between
/// itself and a run, so it takes this one on once for all.
pub fn back_up_mounts(plan: &Plan, own: &[PathBuf], landlock: Option<Landlock>) -> Result<()> {
    let Some(landlock) = landlock.filter(|landlock| plan.tier == Tier::Namespaces && landlock.allows_moves()) else {
        return Ok(());
    };
    let private = ["/tmp", "/dev/pts"].into_iter().chain(plan.container.as_ref().map(|_| Container::WORKSPACE));
    let writable: Vec<PathBuf> = own.iter().cloned().chain(private.map(PathBuf::from)).collect();
    landlock::restrict(&landlock.ruleset(&writable, None, Tcp::Anything)?)
}

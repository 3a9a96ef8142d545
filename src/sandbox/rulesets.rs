//! Which Landlock ruleset a run gets, by its tier, its side and what it has borrowed.

use std::os::fd::OwnedFd;
use std::path::PathBuf;

use anyhow::{Context, Result};

use super::landlock::{Access, Landlock};
use super::shared_memory::SHARED_MEMORY;
use super::{Container, Folders, Plan, Tier};

#[derive(Default)]
pub struct Rulesets {
    /// For the worker itself, and so for every run.
    pub inherited: Option<OwnedFd>,
    /// By whether reads are confined, then by whether shared memory is lent.
    each: [[Option<OwnedFd>; 2]; 2],
}

impl Rulesets {
    pub fn build(plan: &Plan, folders: &Folders, landlock: Option<Landlock>) -> Result<Rulesets> {
        let mut rulesets = Rulesets::default();
        let own: Vec<PathBuf> = plan.writable.iter().chain([&folders.root.path]).cloned().collect();
        let mut open = Access { writable: own.clone(), hidden: plan.hidden.clone(), ..Access::default() };
        let mut readable = own;
        if plan.tier == Tier::Namespaces {
            // What is hidden has been mounted over.
            open.hidden.clear();
            open.writable.extend(["/tmp".into(), "/dev/pts".into()]);
            open.writable.extend(plan.container.as_ref().map(|_| Container::WORKSPACE.into()));
            readable.extend(["/dev/pts".into()].into_iter().chain(folders.has_tmp_alone().then(|| "/tmp".into())));
            // A second wall where it costs nothing: a read-only mount leaves FIFOs writable.
            let harmless = landlock.filter(|landlock| landlock.allows_moves());
            rulesets.inherited = harmless.map(|landlock| landlock.ruleset(&open)).transpose()?;
        }
        let confined = plan.rebuilt_reads.as_ref().map(|reads| Access {
            readable: Some([readable, reads.allowed.clone()].concat()),
            hidden: [open.hidden.clone(), reads.hidden.clone()].concat(),
            ..open.clone()
        });
        let accesses = [(plan.tier == Tier::Landlock).then_some(open), confined];
        for (pair, access) in rulesets.each.iter_mut().zip(accesses) {
            let Some(mut access) = access else { continue };
            let landlock = landlock.context("this kernel does not offer Landlock")?;
            pair[0] = Some(landlock.ruleset(&access)?);
            if plan.is_roomy && plan.tier == Tier::Landlock {
                access.readable.iter_mut().for_each(|readable| readable.push(SHARED_MEMORY.into()));
                access.shared = Some(SHARED_MEMORY.into());
                pair[1] = Some(landlock.ruleset(&access)?);
            }
        }
        Ok(rulesets)
    }

    pub fn for_run(&self, is_rebuilt: bool, has_loan: bool) -> Option<&OwnedFd> {
        let pair = &self.each[usize::from(is_rebuilt && self.each[1][0].is_some())];
        pair[usize::from(has_loan)].as_ref().or(pair[0].as_ref())
    }
}

//! What `check` has found out about one build, so that a later `check` need not run those cases again.

use std::os::unix::fs::MetadataExt;

use anyhow::Result;
use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::fingerprint::Build;
use super::gaps::is_owed;
use super::replay::Replayed;
use super::session::Session;
use crate::model::{Entry, Outcome, Unjudged, content_id};
use crate::oracle::{Oracle, Tolerated};
use crate::rebuild::{Footprint, Sources};
use crate::store::{Card, Suite};

/// A failure with more output is run again.
const MAX_OUTCOME_BYTES: usize = 64 << 10;

#[derive(Default, Serialize, Deserialize)]
pub struct Ledger {
    /// All but the build's files on which a result depends.
    conditions: String,
    pub build: Build,
    /// Of a Python rebuild. The footprints are in terms of these.
    pub sources: Option<Sources>,
    /// Warm starts were turned off.
    pub is_cold: bool,
    /// By the version of the case's file.
    pub cases: HashMap<u64, Known>,
}

#[derive(Clone, Serialize, Deserialize)]
pub enum Known {
    Passed(Tolerated, Option<Footprint>),
    Failed(Outcome),
    /// It ran, and showed only noise.
    Noisy(Unjudged),
}

impl Ledger {
    pub fn new(session: &Session, suite: &Suite) -> Result<Self> {
        let Session { settings, subjects, .. } = session;
        let tool =
            std::env::current_exe()?.metadata().ok().map(|found| (found.len(), found.ctime(), found.ctime_nsec()));
        let judging = (&settings.rules.channels, &settings.rules.masks, session.tolerances(), &session.channels);
        let running = (&subjects.rebuilt, subjects.warm_script(), &subjects.name, &subjects.browser, session.mode);
        let sandbox = (session.tier, settings.limits, settings.timeout, &settings.readable, std::env::var_os("PATH"));
        let conditions = format!("{:?}", (tool, &suite.manifest.name, judging, running, sandbox, settings.warm_start));
        let sources = session.outline.as_ref().map(Sources::of);
        Ok(Ledger { conditions: content_id(conditions.as_bytes(), 20), sources, ..Ledger::default() })
    }

    pub fn has_conditions_of(&self, other: &Ledger) -> bool {
        self.conditions == other.conditions
    }

    /// Takes over what an unfinished `check` found, if that was about this build. Otherwise says why not.
    pub fn go_on_from(&mut self, earlier: Ledger, session: &Session) -> Result<(), String> {
        match session.fingerprint.changes_since(&earlier.build).as_deref() {
            None => return Err("the rebuild's project has too many files to tell whether one has changed".into()),
            Some([path, ..]) => return Err(format!("`{}` has changed", path.display())),
            Some([]) if !self.has_conditions_of(&earlier) => return Err("the program or a setting is another".into()),
            Some([]) => {}
        }
        session.fingerprint.go_on_from(&earlier.build);
        (self.cases, self.is_cold) = (earlier.cases, earlier.is_cold);
        Ok(())
    }

    pub fn of(&self, card: &Card) -> Option<&Known> {
        self.cases.get(&card.version())
    }

    pub fn enter(&mut self, card: &Card, entry: &Entry, replayed: &Replayed, footprint: Option<Footprint>) {
        let known = match replayed {
            Replayed::Passed(tolerated) => Some(Known::Passed(tolerated.clone(), footprint)),
            Replayed::Failed(mismatch) => {
                Some(&mismatch.actual).filter(|actual| actual.size() <= MAX_OUTCOME_BYTES).cloned().map(Known::Failed)
            }
            Replayed::Unjudged(reason) => (!is_owed(entry, *reason)).then_some(Known::Noisy(*reason)),
        };
        match known {
            Some(known) => self.cases.insert(card.version(), known),
            None => self.cases.remove(&card.version()),
        };
    }
}

impl Known {
    /// A failure is run again if there is time, since its cause may have lain outside the build.
    pub fn is_final(&self) -> bool {
        !matches!(self, Known::Failed(_))
    }

    pub fn replayed(&self, oracle: &Oracle, Entry { case, expected, .. }: &Entry) -> Option<Replayed> {
        match self {
            Known::Passed(tolerated, _) => Some(Replayed::Passed(tolerated.clone())),
            Known::Failed(actual) => oracle.compare(case, expected, actual).mismatch().map(Replayed::Failed),
            Known::Noisy(reason) => Some(Replayed::Unjudged(*reason)),
        }
    }
}

//! What `check` has found out about one build, so that a later `check` need not run those cases again.

use std::os::unix::fs::MetadataExt;

use anyhow::Result;
use engine::oracle::{Oracle, Tolerated};
use engine::rebuild::{Footprint, Sources};
use engine::store::{Card, Suite};
use foldhash::HashMap;
use model::{Entry, General, Outcome, Unjudged, content_id};
use serde::{Deserialize, Serialize};

use super::fingerprint::Build;
use super::gaps::is_owed;
use super::replay::Replayed;
use super::session::Session;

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
    /// It failed in only some runs, so no later run can clear this build.
    #[serde(rename = "Slipped")]
    Flaky(Outcome),
    /// It has failed, and is yet to be judged again.
    Suspect,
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
        let sources = session.outline.as_ref().filter(|outline| outline.is_script()).map(Sources::of);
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

    /// Whether it holds more than the failures that outlast a round.
    pub fn is_mid_round(&self) -> bool {
        self.cases.values().any(|known| !matches!(known, Known::Flaky(_) | Known::Suspect))
    }

    /// Has the cases asked again. That one has failed is not forgotten.
    pub fn reopen(&mut self, versions: &[u64]) {
        for version in versions {
            match self.cases.get_mut(version) {
                Some(known @ Known::Failed(_)) => *known = Known::Suspect,
                Some(Known::Passed(..) | Known::Noisy(_)) => _ = self.cases.remove(version),
                _ => {}
            }
        }
    }

    pub fn of(&self, card: &Card) -> Option<&Known> {
        self.cases.get(&card.version())
    }

    pub fn enter(&mut self, card: &Card, entry: &Entry, replayed: &Replayed, footprint: Option<Footprint>) {
        let known = match replayed {
            Replayed::Passed(tolerated) => Some(Known::Passed(tolerated.clone(), footprint)),
            Replayed::Failed(failure) if failure.symptom.sign.is(General::Flaky) => {
                Some(Known::Flaky(failure.actual.clone()))
            }
            Replayed::Failed(mismatch) if mismatch.actual.size() > MAX_OUTCOME_BYTES => Some(Known::Suspect),
            Replayed::Failed(mismatch) => Some(Known::Failed(mismatch.actual.clone())),
            Replayed::Unjudged(reason) if !is_owed(entry, *reason) => Some(Known::Noisy(*reason)),
            Replayed::Unjudged(_) => self.of(card).filter(|known| !known.is_final()).map(|_| Known::Suspect),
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
        !matches!(self, Known::Failed(_) | Known::Suspect)
    }

    pub fn replayed(&self, oracle: &Oracle, Entry { case, expected, .. }: &Entry) -> Option<Replayed> {
        match self {
            Known::Passed(tolerated, _) => Some(Replayed::Passed(tolerated.clone())),
            Known::Failed(actual) => oracle.compare(case, expected, actual).mismatch().map(Replayed::Failed),
            Known::Flaky(actual) => oracle.compare(case, expected, actual).mismatch().map(|mut failure| {
                failure.symptom.mark_flaky();
                Replayed::Failed(failure)
            }),
            Known::Suspect => None,
            Known::Noisy(reason) => Some(Replayed::Unjudged(*reason)),
        }
    }
}

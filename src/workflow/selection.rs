//! Chooses the cases of a `check`.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};

use super::Settings;
use super::assessment::Failures;
use crate::exec::Program;
use crate::model::text::count;
use crate::model::{Entry, Feature, Interface, Report};
use crate::oracle::{Behaviour, Profile};
use crate::rebuild::{Footprints, Reach};
use crate::store::{Cache, Card, Results};

#[derive(Default)]
pub struct Focus {
    pub findings: Vec<String>,
    pub features: Vec<String>,
    /// Only the cases that ran the lines which have changed since the last full check.
    pub changed: bool,
    /// The user named the original, and wants every finding shrunk.
    pub shrinks: bool,
}

/// What `--changed` made of the cases.
pub struct Changed {
    pub note: String,
    pub skips: bool,
}

impl Focus {
    pub(super) fn keep_findings(
        &self,
        cards: &mut Vec<&Card>,
        earlier: &Failures,
        last: Option<&Report>,
    ) -> Result<()> {
        if self.findings.is_empty() {
            return Ok(());
        }
        let is_wanted = |id: &str| self.findings.iter().any(|wanted| id.starts_with(&wanted.to_lowercase()));
        let findings = last.into_iter().flat_map(Report::every_finding).filter(|finding| is_wanted(&finding.id));
        let failed = earlier.iter().filter(|(_, finding)| is_wanted(finding)).map(|(case, _)| case.clone());
        let cases: BTreeSet<String> = failed.chain(findings.map(|finding| finding.case.id())).collect();
        cards.retain(|card| Some(card.key.to_string()).is_some_and(|id| cases.contains(&id) || is_wanted(&id)));
        let ids = self.findings.join(", ");
        ensure!(!cards.is_empty(), "the suite has no case of finding {ids}; take an id from the last `check`");
        Ok(())
    }

    /// Says of a case whether it uses one of the features, if any was named.
    pub(super) fn feature_test<'a>(&self, interface: &'a Interface) -> impl Fn(&Entry) -> bool + use<'a> {
        let spelled = interface.commands.iter().flat_map(|command| {
            let named =
                command.options.iter().filter(|option| self.features.iter().any(|name| option.is_spelled(name)));
            named.map(|option| command.feature(option).to_string())
        });
        let names: Vec<String> = spelled.chain(self.features.iter().cloned()).collect();
        move |entry| {
            names.is_empty() || {
                let features = Behaviour::of(&entry.case, &entry.expected.outcome, &entry.effects, interface).features;
                let profile = Profile::of(&entry.case, interface);
                profile.all().chain(&features).map(Feature::to_string).any(|label| names.contains(&label))
            }
        }
    }
}

/// Keeps every case where it cannot tell which ones an edit reaches.
pub fn keep_changed(settings: &Settings, cards: &mut Vec<&Card>, earlier: &Failures) -> Result<Changed> {
    let all = |why: &str| Ok(Changed { note: format!("--changed skipped no case, since {why}"), skips: false });
    let rebuilt = settings.rebuilt.as_deref().map(Program::find).transpose()?.map(|program| program.path);
    let stored = Results::at(&settings.out).cached::<Footprints>(Cache::Footprints, settings.suite()?);
    let Some(footprints) = stored.filter(|stored| Some(&stored.rebuilt) == rebuilt.as_ref()) else {
        return all("no earlier `check` has measured the lines of this rebuild, which must be Python");
    };
    let Some(edited) = footprints.edited() else { return all("no Python file has changed since the last full check") };
    let with = |reach: Reach| cards.iter().filter(|card| footprints.reach(card.key, &edited) == reach).count();
    let (untouched, unknown) = (with(Reach::Untouched), with(Reach::Unknown));
    if untouched == 0 {
        return all("all of them run the changed lines");
    }
    let skipped = cards.extract_if(.., |card| footprints.reach(card.key, &edited) != Reach::Touched);
    let failing = skipped.filter(|card| earlier.contains_key(&card.key.to_string())).count();
    ensure!(
        !cards.is_empty(),
        "no case of the suite runs the changed lines, so nothing was checked; `compare --suite` searches for some"
    );
    let note = format!(
        "--changed skipped {} that did not run the changed lines, and {unknown} whose lines are unknown; \
         {failing} of them failed last time. Only a `check` without it can pass the whole suite",
        count(untouched, "case")
    );
    Ok(Changed { note, skips: true })
}

//! Chooses the cases of a `check`.

use std::collections::BTreeSet;

use anyhow::{Context, Result, bail, ensure};
use engine::oracle::{Behaviour, Profile};
use engine::store::{Cache, Card, Results, Suite};
use model::{Entry, Feature, Interface, Report};

use super::assessment::Failures;
use super::ledger::{Known, Ledger};
use super::session::Session;

#[derive(Default)]
pub struct Focus {
    pub findings: Vec<String>,
    pub features: Vec<String>,
    /// Only the cases that ran the lines which have changed since the last full check, or did not pass it.
    pub changed: bool,
    /// The user named the original, and wants every finding shrunk.
    pub shrinks: bool,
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

/// The cases that are not known to agree with the edited rebuild. Fails where it cannot tell which those are.
pub fn changed<'c>(session: &Session, suite: &Suite, cards: &[&'c Card], earlier: &Failures) -> Result<Vec<&'c Card>> {
    let unmeasured = "no full `check` has measured the lines of this rebuild, which must be Python";
    let full: Ledger =
        Results::at(&session.settings.out).cached(Cache::FullCheck, &suite.folder.path).context(unmeasured)?;
    let (sources, script) = full.sources.as_ref().zip(session.subjects.warm_script()).context(unmeasured)?;
    ensure!(
        Ledger::new(session, suite)?.has_conditions_of(&full),
        "the last full check had another program or setting"
    );
    let changes = session.fingerprint.changes_since(&full.build).context("the rebuild's project has too many files")?;
    // All that a wrapper says is among the conditions, and a build may write it anew.
    let wrapper =
        session.subjects.rebuilt.as_ref().filter(|_| script.is_wrapped).and_then(|own| own.path.canonicalize().ok());
    if let Some(other) = changes.iter().find(|file| !sources.has(file) && Some(*file) != wrapper.as_ref()) {
        bail!("`{}` has changed, and any case may depend on it", other.display());
    }
    let edited = sources.edited(|code, args, input| session.python(&script).run(code, args, input))?;
    ensure!(!edited.is_empty(), "no statement has changed since the last full check");
    let reaches = |card: &Card| match full.of(card) {
        Some(Known::Passed(_, Some(ran))) if !earlier.contains_key(&card.key.to_string()) => ran.has_any(&edited),
        _ => true,
    };
    let kept = Vec::from_iter(cards.iter().copied().filter(|card| reaches(card)));
    ensure!(kept.len() < cards.len(), "all of them run the changed lines, or did not pass");
    ensure!(!kept.is_empty(), "no case of the suite runs the changed lines; `compare --suite` searches for some");
    session.fingerprint.go_on_from(&full.build);
    Ok(kept)
}

//! Follows each differing case until it is put down to a cause, and keeps the score meanwhile.

use std::collections::BTreeSet;

use super::Harvest;
use super::docket::{Docket, Suspect};
use super::inquiry::Verdict;
use crate::judge::{Casebook, Judgement, Ledger, Profile, Referee, regroup, sample_bound};
use crate::model::{Case, Example, Finding};

const MAX_UNSTABLE: usize = 20;

#[derive(Default)]
pub struct Findings {
    pub casebook: Casebook,
    pub docket: Docket,
    pub ledger: Ledger,
    /// The ids that earlier runs gave out.
    pub established: BTreeSet<String>,
    /// The sample's judged cases, and how many of them differ.
    pub sample: (u64, u64),
    unstable: Vec<Example>,
    /// Suspects for which there was no room or time.
    unexamined: u64,
}

impl Findings {
    /// Takes a case that seems to differ.
    pub fn suspect(&mut self, suspect: Suspect, referee: &Referee) {
        match self.casebook.note(&suspect.profile, suspect.behaviour.accepted, Some(&suspect.symptom)) {
            Some(cause) => {
                self.convict(&suspect, Some(cause), referee);
                self.docket.doubt(cause, suspect);
            }
            None => self.docket.add(suspect).into_iter().for_each(|crowded_out| self.give_up(&crowded_out, referee)),
        }
    }

    fn convict(&mut self, suspect: &Suspect, cause: Option<usize>, referee: &Referee) {
        let is_ignored =
            cause.is_some_and(|at| referee.rules.reason_to_ignore(&self.casebook.known[at].finding).is_some());
        self.score(suspect, if is_ignored { Judgement::Passed } else { suspect.judgement });
    }

    fn score(&mut self, suspect: &Suspect, judgement: Judgement) {
        self.ledger.note(&suspect.case, &suspect.behaviour, judgement, suspect.is_distinct);
        if suspect.is_sample {
            self.sample = (self.sample.0 + 1, self.sample.1 + u64::from(judgement != Judgement::Passed));
        }
    }

    /// Unconfirmed, it counts against the rebuild only beside a confirmed finding.
    pub fn give_up(&mut self, suspect: &Suspect, referee: &Referee) {
        self.unexamined += 1;
        if self.casebook.known.iter().any(|known| referee.rules.reason_to_ignore(&known.finding).is_none()) {
            self.convict(suspect, None, referee);
        }
    }

    /// Takes the verdict on a case. Returns its finding if the cause is new.
    pub fn conclude(
        &mut self,
        case: &Case,
        suspect: Option<&Suspect>,
        verdict: Verdict,
        referee: &Referee,
    ) -> Option<Finding> {
        let (at, new) = match verdict {
            Verdict::Confirmed(confirmed) => {
                let [first, last] = &confirmed.symptoms;
                let (at, is_new) = self.casebook.file(
                    confirmed.finding.clone(),
                    &Profile::of(&confirmed.finding.case, &referee.interface),
                    first,
                    last,
                );
                (at, is_new.then_some(Finding { ignores: None, ..confirmed.finding }))
            }
            Verdict::Known(at, sign) => {
                self.casebook.known[at].recognise(sign);
                (at, None)
            }
            Verdict::Void(reason) => {
                self.set_apart(case, &reason);
                return None;
            }
            Verdict::Refuted => {
                suspect.into_iter().for_each(|suspect| self.score(suspect, Judgement::Passed));
                return None;
            }
        };
        if let Some(suspect) = suspect {
            // So that the score is below 1 whenever there is a finding.
            self.ledger.note(case, &suspect.behaviour, Judgement::Unjudged, new.is_some());
            self.convict(suspect, Some(at), referee);
        }
        for (cause, explained) in self.docket.explained(&self.casebook) {
            self.casebook.known[cause].finding.cases += 1;
            self.convict(&explained, Some(cause), referee);
            self.docket.doubt(cause, explained);
        }
        new
    }

    /// Keeps the smallest cases in which the original gives nothing to judge by, a few for each reason.
    pub fn set_apart(&mut self, case: &Case, reason: &str) {
        let title = format!(
            "the original {}",
            if reason.starts_with("ends") { reason.to_owned() } else { format!("ends badly ({reason})") }
        );
        if self.unstable.iter().all(|known| known.case != *case) {
            self.unstable.push(Example {
                id: case.id(),
                title: title.clone(),
                case: case.clone(),
                output: String::new(),
            });
            self.unstable.sort_by_cached_key(|example| example.case.size());
        }
        if self.unstable.iter().filter(|example| example.title == title).count() > MAX_UNSTABLE / 4 {
            self.unstable.iter().rposition(|example| example.title == title).map(|at| self.unstable.remove(at));
        }
    }

    pub fn close(mut self, referee: &Referee, harvest: &mut Harvest) {
        self.docket.leftovers().iter().for_each(|suspect| self.give_up(suspect, referee));
        self.casebook.settle_ignored(&self.ledger);
        let known =
            self.casebook.known.extract_if(.., |known| referee.rules.reason_to_ignore(&known.finding).is_some());
        let ignored = known.map(|known| Finding {
            reason: referee.rules.reason_to_ignore(&known.finding).map(str::to_owned),
            ..known.finding
        });
        harvest.ignored = regroup(ignored.collect(), &self.established, &[]);
        harvest.findings = self.casebook.findings(&self.established);
        harvest.folded = self
            .casebook
            .known
            .iter()
            .map(|known| known.finding.id.clone())
            .filter(|id| harvest.findings.iter().all(|finding| finding.id != *id))
            .collect();
        harvest.coverage = self.ledger.coverage(&referee.interface, &harvest.findings);
        harvest.coverage.sample = sample_bound(self.sample.0, self.sample.1);
        (harvest.unstable, harvest.unexamined) = (self.unstable, self.unexamined);
    }
}

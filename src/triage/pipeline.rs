//! Follows each case to its one judgement, and each difference to its finding. The steps are in order.

use std::collections::{BTreeSet, VecDeque};
use std::time::Duration;

use super::buckets::Buckets;
use super::job::Subject;
use super::queue::TriageQueue;
use super::{Candidate, TriageJob, Triaged, Waivers, regroup};
use crate::model::{Case, Counts, Coverage, Example, Finding, Judgement, Tally, Unjudged};
use crate::oracle::{Behaviour, Inconclusive, Oracle, Profile, Scoreboard, sample_bound};
use crate::report;

/// For each way in which the original fails, the smallest cases are kept.
const UNSTABLE_EXAMPLES: usize = 5;

pub struct Triage<'a> {
    oracle: &'a Oracle,
    pub buckets: Buckets,
    pub scoreboard: Scoreboard,
    queue: TriageQueue,
    /// Findings of earlier runs that are yet to be replayed.
    earlier: VecDeque<Finding>,
    /// The ids that earlier runs gave out.
    established: BTreeSet<String>,
    sample: Tally,
    result: TriageResult,
}

#[derive(Default)]
pub struct TriageResult {
    pub counts: Counts,
    pub findings: Vec<Finding>,
    pub ignored: Vec<Finding>,
    /// The ids of findings that turned out to have the cause of another.
    pub folded: BTreeSet<String>,
    /// The ids of earlier findings on whose cases the programs now agree.
    pub fixed: BTreeSet<String>,
    /// How many earlier findings were replayed to a verdict.
    pub replayed: u64,
    pub unstable: Vec<Example>,
    pub coverage: Coverage,
}

impl<'a> Triage<'a> {
    pub fn new(oracle: &'a Oracle, earlier: Vec<Finding>, established: BTreeSet<String>, waivers: Waivers) -> Self {
        let (mut buckets, scoreboard, queue, sample, result): (Buckets, _, _, _, _) = Default::default();
        buckets.waivers = waivers;
        Triage { oracle, buckets, scoreboard, queue, earlier: earlier.into(), established, sample, result }
    }

    // 1. Observed: one run of each side.

    pub fn agreed(
        &mut self,
        case: &Case,
        profile: &Profile,
        behaviour: &Behaviour,
        is_distinct: bool,
        is_sample: bool,
    ) {
        if behaviour.accepted {
            self.buckets.note(profile, None);
        }
        self.result.counts.count(Judgement::Agreed, 1);
        self.scoreboard.note(case, behaviour, Judgement::Agreed, is_distinct);
        self.sample.passed += u64::from(is_sample);
    }

    pub fn tolerated(&mut self, rules: &[String]) {
        rules.iter().for_each(|rule| self.result.counts.tolerate(rule, 1));
    }

    pub fn not_judged(&mut self, case: &Case, inconclusive: Inconclusive) {
        tracing::debug!(?inconclusive, case = %case.brief(), "not judged");
        self.result.counts.count(Judgement::Unjudged(inconclusive.reason), 1);
        self.set_apart(case, inconclusive);
    }

    /// A candidate that a bucket explains is counted at once. The others wait for a job.
    pub fn observed(&mut self, candidate: Candidate) {
        let explanation = self.buckets.explanation(&candidate);
        if candidate.behaviour.accepted {
            self.buckets.note(&candidate.profile, Some(candidate.symptom.kind));
        }
        match explanation {
            Some(bucket) => self.explain(bucket, candidate),
            None => self.queue.add(candidate).into_iter().for_each(|crowded_out| self.give_up(&crowded_out)),
        }
    }

    // 2. Confirmed and shrunk: by a job, on a worker.

    pub fn waiting(&self) -> usize {
        self.queue.waiting()
    }

    pub fn next_earlier(&mut self) -> Option<TriageJob> {
        let finding = self.earlier.pop_front()?;
        Some(self.job(finding.case, Subject::Earlier(finding.cause), None))
    }

    pub fn next_waiting(
        &mut self,
        allowance: Option<Duration>,
        allows: impl Fn(&Candidate) -> bool,
    ) -> Option<TriageJob> {
        let candidate = self.queue.next_waiting(allows)?;
        self.buckets.note_examined(&candidate.profile);
        let (case, derived) = (candidate.case.clone(), candidate.derived.clone());
        Some(TriageJob { derived, ..self.job(case, Subject::Candidate(Box::new(candidate)), allowance) })
    }

    pub fn next_doubted(&mut self, allowance: Option<Duration>) -> Option<TriageJob> {
        let candidate = self.queue.next_doubted(&self.buckets)?;
        self.buckets.note_examined(&candidate.profile);
        Some(TriageJob { derived: candidate.derived, ..self.job(candidate.case, Subject::Doubted, allowance) })
    }

    fn job(&self, case: Case, subject: Subject, allowance: Option<Duration>) -> TriageJob {
        let known = self.buckets.all.iter().map(|bucket| bucket.finding.cause.clone()).collect();
        TriageJob { case, derived: Vec::new(), subject, known, waivers: self.buckets.waivers.clone(), allowance }
    }

    // 3. Bucketed.

    /// Takes the result of a job. Returns its finding if the bucket is new.
    pub fn conclude(&mut self, job: TriageJob, triaged: Triaged) -> Option<Finding> {
        self.note_replay(&job, &triaged);
        let candidate = if let Subject::Candidate(candidate) = &job.subject { Some(&**candidate) } else { None };
        candidate.into_iter().for_each(|candidate| self.queue.close(candidate));
        let (bucket, is_new) = match triaged {
            Triaged::Confirmed(finding, first, last) => {
                let profile = Profile::of(&finding.case, &self.oracle.interface);
                self.buckets.file(*finding, profile, first, &last, &self.oracle.rules)
            }
            Triaged::Known(bucket, sign) => {
                self.buckets.add_case(bucket, sign);
                (bucket, false)
            }
            Triaged::Agrees => {
                tracing::debug!(case = %job.case.brief(), "the difference did not come again");
                self.judge(candidate?, Judgement::Agreed);
                return None;
            }
            Triaged::Inconclusive(inconclusive) => {
                match candidate {
                    Some(candidate) if inconclusive.reason == Unjudged::Unconfirmed => self.give_up(candidate),
                    Some(_) => self.not_judged(&job.case, inconclusive),
                    None => self.set_apart(&job.case, inconclusive),
                }
                return None;
            }
        };
        let finding = &self.buckets.all[bucket].finding;
        tracing::debug!(bucket = finding.id, is_new, cause = ?finding.cause, case = %job.case.brief(), "bucketed");
        let new = is_new.then(|| Finding { ignores: None, ..finding.clone() });
        if let Some(candidate) = candidate {
            // So that the score is below 1 whenever there is a finding.
            self.scoreboard.note(&job.case, &candidate.behaviour, Judgement::Unjudged(Unjudged::Unconfirmed), is_new);
            self.judge(candidate, self.judgement_in(bucket, candidate));
        }
        self.queue.explained(&self.buckets).into_iter().for_each(|(bucket, candidate)| self.explain(bucket, candidate));
        new
    }

    /// An earlier finding is fixed only if the programs agree on its case.
    fn note_replay(&mut self, job: &TriageJob, triaged: &Triaged) {
        let Some(cause) = job.earlier() else { return };
        match triaged {
            Triaged::Inconclusive(_) => return,
            Triaged::Agrees => _ = self.result.fixed.insert(cause.id()),
            // Its case shows a bug beyond the waived one, which stays as it is.
            Triaged::Confirmed(finding, ..) if finding.cause == *cause || finding.cause.variant.is_some() => {}
            Triaged::Confirmed(..) | Triaged::Known(..) => _ = self.result.folded.insert(cause.id()),
        }
        self.result.replayed += 1;
    }

    fn explain(&mut self, bucket: usize, candidate: Candidate) {
        tracing::debug!(bucket = self.buckets.all[bucket].finding.id, case = %candidate.case.brief(), "explained");
        self.buckets.add_case(bucket, None);
        self.judge(&candidate, self.judgement_in(bucket, &candidate));
        self.queue.doubt(bucket, candidate);
    }

    fn is_ignored(&self, bucket: usize) -> bool {
        self.oracle.rules.reason_to_ignore(&self.buckets.all[bucket].finding).is_some()
    }

    fn judgement_in(&self, bucket: usize, candidate: &Candidate) -> Judgement {
        if self.is_ignored(bucket) { Judgement::Ignored } else { candidate.judgement }
    }

    fn judge(&mut self, candidate: &Candidate, judgement: Judgement) {
        self.result.counts.count(judgement, 1);
        self.score(candidate, judgement);
    }

    fn score(&mut self, candidate: &Candidate, judgement: Judgement) {
        self.scoreboard.note(&candidate.case, &candidate.behaviour, judgement, candidate.is_distinct);
        if candidate.is_sample {
            self.sample.count(judgement);
        }
    }

    /// It is not judged. Beside a confirmed finding it most likely differs, and so still lowers the score.
    fn give_up(&mut self, candidate: &Candidate) {
        self.result.counts.count(Judgement::Unjudged(Unjudged::Unconfirmed), 1);
        if (0..self.buckets.all.len()).any(|bucket| !self.is_ignored(bucket)) {
            self.score(candidate, candidate.judgement);
        }
    }

    /// Keeps examples of the cases in which the original gives nothing to judge by.
    fn set_apart(&mut self, case: &Case, inconclusive: Inconclusive) {
        let Some(title) = report::unstable_title(inconclusive) else { return };
        let unstable = &mut self.result.unstable;
        if unstable.iter().all(|known| known.case != *case) {
            unstable.push(Example { id: case.id(), title: title.clone(), case: case.clone(), output: String::new() });
            unstable.sort_by_cached_key(|example| example.case.size());
        }
        if unstable.iter().filter(|example| example.title == title).count() > UNSTABLE_EXAMPLES {
            unstable.iter().rposition(|example| example.title == title).map(|at| unstable.remove(at));
        }
    }

    // 4. Reported: buckets of one cause merge.

    pub fn finish(mut self) -> TriageResult {
        self.queue.leftovers().iter().for_each(|candidate| self.give_up(candidate));
        let Triage { oracle, mut buckets, scoreboard, established, sample, mut result, .. } = self;
        buckets.settle_ignored(&scoreboard);
        let reason = |finding: &Finding| oracle.rules.reason_to_ignore(finding).map(str::to_owned);
        let ignored = buckets.all.extract_if(.., |bucket| reason(&bucket.finding).is_some());
        let ignored = ignored.map(|bucket| Finding { reason: reason(&bucket.finding), ..bucket.finding }).collect();
        result.ignored = regroup(ignored, &established, &[], &buckets.waivers);
        result.findings = buckets.findings(&established);
        result.folded.extend(buckets.all.iter().map(|bucket| bucket.finding.id.clone()));
        result.folded.retain(|id| result.findings.iter().chain(&result.ignored).all(|finding| finding.id != *id));
        result.coverage = scoreboard.coverage(&oracle.interface, &result.findings);
        result.coverage.sample = sample_bound(sample.total(), sample.total() - sample.passed);
        result
    }
}

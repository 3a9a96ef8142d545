//! Follows each case to its one judgement, and each difference to its finding. The steps are in order.

use std::collections::{BTreeSet, VecDeque};
use std::time::Duration;

use model::{Case, Counts, Coverage, Edits, Example, Finding, Judgement, Tally, Unjudged, Watched};

use super::buckets::Buckets;
use super::job::Subject;
use super::queue::TriageQueue;
use super::{Candidate, Doubt, TriageJob, Triaged, Waivers, regroup};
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
    /// The ids of the cases that agreed when they last ran, and differ now.
    pub broken: BTreeSet<String>,
    /// How many earlier findings were replayed to a verdict.
    pub replayed: u64,
    /// The ids of the others.
    pub unreplayed: BTreeSet<String>,
    pub watched: Watched,
    pub unstable: Vec<Example>,
    pub coverage: Coverage,
}

impl<'a> Triage<'a> {
    pub fn new(oracle: &'a Oracle, earlier: Vec<Finding>, established: BTreeSet<String>, waivers: Waivers) -> Self {
        let (mut buckets, scoreboard, queue, sample): (Buckets, _, _, _) = Default::default();
        let unreplayed = earlier.iter().map(|finding| finding.id.clone()).collect();
        let result = TriageResult { unreplayed, ..TriageResult::default() };
        buckets.waivers = waivers;
        Triage { oracle, buckets, scoreboard, queue, earlier: earlier.into(), established, sample, result }
    }

    pub fn watch<'c>(&mut self, cases: impl Iterator<Item = &'c Case>) {
        self.result.watched = Watched::of(cases);
    }

    fn count(&mut self, case: &Case, judgement: Judgement) {
        self.result.counts.count(judgement, 1);
        self.result.watched.note(case, judgement);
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
        self.count(case, Judgement::Agreed);
        self.scoreboard.note(case, behaviour, Judgement::Agreed, is_distinct);
        self.sample.passed += u64::from(is_sample);
    }

    pub fn tolerated(&mut self, rules: &[String]) {
        rules.iter().for_each(|rule| self.result.counts.tolerate(rule, 1));
    }

    pub fn not_judged(&mut self, case: &Case, inconclusive: Inconclusive) {
        tracing::debug!(?inconclusive, case = %case.json(), "not judged");
        self.count(case, Judgement::Unjudged(inconclusive.reason));
        self.set_apart(case, inconclusive);
    }

    pub fn observed(&mut self, candidate: Candidate) {
        if candidate.behaviour.accepted {
            self.buckets.note(&candidate.profile, Some(candidate.mismatch.symptom.kind));
        }
        self.place(candidate);
    }

    /// A candidate counts under each bucket whose edit it shows. If buckets explain all of it, it is judged at once.
    /// The others wait for a job.
    fn place(&mut self, mut candidate: Candidate) {
        if !self.buckets.owners(&candidate.edits).is_empty() {
            let (beyond, shown) =
                self.oracle.beyond(&candidate.case, candidate.mismatch.clone(), &self.buckets.known_edits());
            self.count_under_owners(&shown, &mut candidate);
            let Some(beyond) = beyond else { return self.judge(&candidate, candidate.judgement) };
            (candidate.edits, candidate.mismatch) = (beyond.edits().unwrap_or_default(), beyond);
        }
        if candidate.case.events() > 0 {
            candidate.profile =
                Profile::of(&candidate.mismatch.difference.cut(&candidate.case), &self.oracle.interface);
        }
        match self.buckets.explanation(&candidate) {
            // The first screen in another world, or under other options. The screens after it are yet to be compared.
            Some(bucket) if self.adopt_first_screen(bucket, &candidate) => self.place(candidate),
            Some(bucket) => self.explain(bucket, candidate),
            None => {
                let is_decided = self.buckets.all.iter().any(|bucket| self.buckets.fails(bucket, &self.oracle.rules));
                self.queue.add(candidate, is_decided).iter().for_each(|crowded_out| self.give_up(crowded_out));
            }
        }
    }

    /// Says whether the bucket has gained an edit. An ignored one takes none, since its rule may cover only some arguments.
    fn adopt_first_screen(&mut self, bucket: usize, candidate: &Candidate) -> bool {
        candidate.mismatch.difference.screen == Some(0)
            && !self.is_ignored(bucket)
            && self.buckets.adopt(bucket, candidate.mismatch.standing_edits(&candidate.case))
    }

    /// Judges a candidate that is counted under the bucket, unless a later screen differs in more than its first.
    fn judge_or_go_on(&mut self, bucket: usize, mut candidate: Candidate) {
        if candidate.mismatch.difference.screen == Some(0) {
            self.adopt_first_screen(bucket, &candidate);
            let known = self.buckets.known_edits();
            let (later, _) = self.oracle.beyond(&candidate.case, candidate.mismatch.clone(), &known);
            if let Some(later) = later.filter(|later| later.difference.screen != Some(0)) {
                candidate.under.push(bucket);
                (candidate.edits, candidate.mismatch) = (later.edits().unwrap_or_default(), later);
                return self.place(candidate);
            }
        }
        self.judge(&candidate, self.judgement_in(bucket, &candidate));
    }

    fn count_under_owners(&mut self, edits: &Edits, candidate: &mut Candidate) {
        for owner in self.buckets.owners(edits) {
            if !candidate.under.contains(&owner) {
                self.buckets.add_case(owner, None);
                self.buckets.count(owner, candidate);
                candidate.under.push(owner);
            }
        }
    }

    // 2. Confirmed and shrunk: by a job, on a worker.

    pub fn waiting(&self) -> usize {
        self.queue.waiting()
    }

    pub fn next_earlier(&mut self) -> Option<TriageJob> {
        let finding = self.earlier.pop_front()?;
        // It is fixed once nothing but the edits that it was found beside are left.
        let (case, mended) = (finding.case.clone(), finding.beside.clone());
        Some(TriageJob { mended, ..self.job(case, Subject::Earlier(Box::new(finding)), None) })
    }

    pub fn next_waiting(
        &mut self,
        allowance: Option<Duration>,
        allows: impl Fn(&Candidate) -> bool,
    ) -> Option<TriageJob> {
        let candidate = self.queue.next_waiting(allows)?;
        self.buckets.note_examined(&candidate);
        let (case, derived) = (candidate.case.clone(), candidate.derived.clone());
        let suspects = self.buckets.suspects(&candidate, &self.scoreboard);
        Some(TriageJob { derived, suspects, ..self.job(case, Subject::Candidate(Box::new(candidate)), allowance) })
    }

    pub fn next_doubted(&mut self, doubt: Doubt, allowance: Option<Duration>) -> Option<TriageJob> {
        let candidate = self.queue.next_doubted(doubt, &self.buckets, &self.scoreboard)?;
        self.buckets.note_examined(&candidate);
        let suspects = self.buckets.suspects(&candidate, &self.scoreboard);
        Some(TriageJob {
            derived: candidate.derived,
            suspects,
            ..self.job(candidate.case, Subject::Doubted, allowance)
        })
    }

    fn job(&self, case: Case, subject: Subject, allowance: Option<Duration>) -> TriageJob {
        let known = self.buckets.all.iter().map(|bucket| bucket.finding.cause.clone()).collect();
        let (mended, waivers) = (self.buckets.known_edits(), self.buckets.waivers.clone());
        TriageJob { known, mended, waivers, allowance, ..TriageJob::of(case, subject) }
    }

    // 3. Bucketed.

    /// Takes the result of a job. Returns its finding if the bucket is new.
    pub fn conclude(&mut self, job: TriageJob, triaged: Triaged) -> Option<Finding> {
        self.note_replay(&job, &triaged);
        let candidate = if let Subject::Candidate(candidate) = &job.subject { Some(&**candidate) } else { None };
        candidate.into_iter().for_each(|candidate| self.queue.close(candidate));
        let (bucket, is_new) = match triaged {
            Triaged::Confirmed(mut finding, first, last) => {
                // The case of the earlier finding with this id agrees now, so this is another bug.
                while self.result.fixed.contains(&finding.id)
                    && !(finding.cause.kind.is_told_by_message() || self.buckets.waivers.waives(&finding.id))
                {
                    finding.cause.recurrence += 1;
                    finding.id = finding.cause.id();
                }
                let profile = Profile::of(&finding.case, &self.oracle.interface);
                self.buckets.file(*finding, profile, first, &last, &self.oracle.rules)
            }
            Triaged::Known(bucket, sign) => {
                self.buckets.add_case(bucket, sign);
                (bucket, false)
            }
            Triaged::Explained(edits) => {
                let Subject::Candidate(mut candidate) = job.subject else { return None };
                self.count_under_owners(&edits, &mut candidate);
                self.judge(&candidate, candidate.judgement);
                return None;
            }
            Triaged::Agrees => {
                tracing::debug!(case = %job.case.json(), "the difference did not come again");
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
        self.buckets.all[bucket].is_old |= job.earlier().is_some();
        candidate.into_iter().for_each(|candidate| self.buckets.count(bucket, candidate));
        let finding = &self.buckets.all[bucket].finding;
        tracing::debug!(bucket = finding.id, is_new, cause = ?finding.cause, case = %job.case.json(), "bucketed");
        let new = is_new.then(|| Finding { ignores: None, ..finding.clone() });
        if let Subject::Candidate(candidate) = job.subject {
            // So that the score is below 1 whenever there is a finding.
            self.scoreboard.note(&job.case, &candidate.behaviour, Judgement::Unjudged(Unjudged::Unconfirmed), is_new);
            self.judge_or_go_on(bucket, *candidate);
        }
        self.queue.leftovers().into_iter().for_each(|candidate| self.place(candidate));
        new
    }

    /// An earlier finding is fixed only if the programs agree on its case.
    fn note_replay(&mut self, job: &TriageJob, triaged: &Triaged) {
        let Some(cause) = job.earlier() else { return };
        match triaged {
            Triaged::Inconclusive(_) => return,
            Triaged::Agrees | Triaged::Explained(_) => _ = self.result.fixed.insert(cause.id()),
            // Its case shows a bug beyond the waived one, which stays as it is.
            Triaged::Confirmed(finding, ..) if finding.cause == *cause || finding.cause.variant.is_some() => {}
            Triaged::Confirmed(..) | Triaged::Known(..) => _ = self.result.folded.insert(cause.id()),
        }
        self.result.replayed += 1;
        if let Subject::Earlier(finding) = &job.subject {
            self.result.unreplayed.remove(&finding.id);
        }
    }

    fn explain(&mut self, bucket: usize, candidate: Candidate) {
        tracing::debug!(bucket = self.buckets.all[bucket].finding.id, case = %candidate.case.json(), "explained");
        if !candidate.under.contains(&bucket) {
            self.buckets.add_case(bucket, None);
            self.buckets.count(bucket, &candidate);
        }
        self.buckets.note_edits(&candidate);
        self.judge(&candidate, self.judgement_in(bucket, &candidate));
        self.queue.doubt(bucket, candidate);
    }

    fn is_ignored(&self, bucket: usize) -> bool {
        self.oracle.rules.reason_to_ignore(&self.buckets.all[bucket].finding).is_some()
    }

    fn judgement_in(&self, bucket: usize, candidate: &Candidate) -> Judgement {
        if self.is_ignored(bucket) && candidate.under.is_empty() { Judgement::Ignored } else { candidate.judgement }
    }

    fn judge(&mut self, candidate: &Candidate, judgement: Judgement) {
        self.count(&candidate.case, judgement);
        self.result.broken.extend((candidate.broke && judgement != Judgement::Agreed).then(|| candidate.case.id()));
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
        if !candidate.under.is_empty() {
            return self.judge(candidate, candidate.judgement);
        }
        self.count(&candidate.case, Judgement::Unjudged(Unjudged::Unconfirmed));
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
        buckets.settle_claims(&scoreboard);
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

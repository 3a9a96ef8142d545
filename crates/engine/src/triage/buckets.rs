//! The causes found so far, each with the cases that are put down to it.

use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};

use model::{Cause, Edit, Edits, Feature, Features, Finding, General, Kind, Marks, Sign};

use super::{Candidate, Waivers, Wrong, cover, note_option_elsewhere, regroup, sameness};
use crate::oracle::{Profile, Rules, Scoreboard, Symptom};
use crate::report;

const REMEMBERED_CASES: usize = 4000;
/// A young bucket is not trusted: it counts as if this many more cases had not shown it.
const PRIOR_CASES: u64 = 3;
/// Even a cause that always shows may hide another.
const LEAST_SUSPICION: f64 = 0.05;
/// Above this, a case shows something that no finding accounts for.
pub const STRONG_SUSPICION: f64 = 1.0 + LEAST_SUSPICION;
/// A feature that has never agreed is a suspect until so many cases with it have been shrunk.
const SUSPECT_TRIES: u32 = 3;
/// A case with nothing but the cause's own needs counts as examined this often.
const NOTHING_ELSE: u32 = 9;
/// An edit that so many cases show is no accident of their data.
const RECURRING: i32 = 2;
const MAX_EDITS_SEEN: usize = 20_000;
/// An option counts as ignored once it fails on plain data in this many settings.
const IGNORED_IN_SETTINGS: usize = 3;

pub struct Bucket {
    pub finding: Finding,
    /// The signs with which its cases came before they were shrunk.
    pub(super) signs: BTreeSet<Sign>,
    /// The wording of the rebuild's message, which may answer several of the original's.
    pub(super) rebuild_says: String,
    profile: Profile,
    /// The punctuation that its example needs.
    pub(super) marks_needed: Marks,
    /// It was found in an earlier run, and so was there when a case last agreed.
    pub(super) is_old: bool,
    /// Cases that meet its needs, and those of them in which it shows.
    met: u64,
    spoiled: u64,
}

#[derive(Default)]
pub struct Buckets {
    pub all: Vec<Bucket>,
    pub waivers: Waivers,
    /// Recent cases that the original accepted, and whether their results were wrong.
    history: VecDeque<(Profile, bool)>,
    /// How often a case with each feature has been shrunk.
    examined: HashMap<Feature, u32>,
    /// How many doubted cases have shown each fixed edit. Shrinking one of them sets the count back for good.
    edits_seen: HashMap<Edit, i32>,
    /// The edits of the findings, each with its bucket.
    habits: BTreeMap<Edit, usize>,
}

impl Bucket {
    /// The share of the cases that meet its needs in which it shows.
    fn precision(&self) -> f64 {
        match self.finding.cause.kind {
            Kind::MissingOption => 1.0,
            _ => self.spoiled as f64 / (self.met + PRIOR_CASES) as f64,
        }
    }

    /// What a case is steered away from: its needs, or for a refusal what its example uses.
    fn avoided(&self) -> impl Iterator<Item = &Feature> {
        let Cause { kind, needs, .. } = &self.finding.cause;
        let example = (*kind == Kind::Rejects && needs.is_empty()).then(|| self.profile.all());
        needs.iter().chain(example.into_iter().flatten())
    }

    /// A rebuild may lack one spelling of an option and have the other.
    fn concerns(&self, profile: &Profile) -> bool {
        let is_spelled = match &self.finding.cause.sign {
            Sign::Spelling(spelling) => profile.spellings.contains(spelling),
            _ => true,
        };
        is_spelled && self.marks_needed.is_within(profile.marks) && self.avoided().all(|feature| profile.has(feature))
    }

    /// A lacking option is best shown where the original makes use of it.
    pub(super) fn wants_better_example(&self, symptom: &Symptom) -> bool {
        self.finding.cause.kind == Kind::MissingOption
            && symptom.original_succeeds
            && !self.finding.exits[0].is_success()
    }
}

impl Buckets {
    /// The most particular bucket that accounts for a case.
    pub fn explanation(&self, candidate: &Candidate) -> Option<usize> {
        let Candidate { case, profile, mismatch, .. } = candidate;
        let is_beyond_waivers = |cause: &Cause| {
            self.waivers.uncovered(Some(cause), &|need| profile.has(need), Wrong::of(case, mismatch)).is_some()
        };
        // An option that is ignored on two sorts of data is ignored on any.
        let is_ignored = |bucket: &Bucket| {
            let Some(option) = bucket.finding.ignores.as_ref().filter(|option| profile.has(option)) else {
                return false;
            };
            mismatch.symptom.kind.is_result()
                && bucket.finding.cause.kind.is_result()
                && self.all.iter().filter(|other| other.finding.ignores.as_ref() == Some(option)).count() > 1
        };
        // That the original refuses for a waived reason says nothing of how the rebuild fails.
        let leaves_rebuild_unchecked = |finding: &Finding| {
            finding.cause.kind == Kind::Accepts
                && mismatch.symptom.kind != Kind::Accepts
                && self.waivers.waives(&finding.id)
        };
        // A long session has most keys somewhere, so only the last one before the difference tells its cause.
        let trigger = mismatch.trigger(case).filter(|_| mismatch.symptom.kind.is_result());
        let has_trigger = |cause: &Cause| trigger.as_ref().is_none_or(|key| cause.needs.contains(key));
        let fits = |(_, bucket): &(usize, &Bucket)| {
            has_trigger(&bucket.finding.cause)
                && (sameness::explains(bucket, &mismatch.symptom, profile) || is_ignored(bucket))
                && self.waivers.unmet_need(&bucket.finding.cause, profile).is_none()
                && !leaves_rebuild_unchecked(&bucket.finding)
                && !(candidate.broke && bucket.is_old && !bucket.finding.broke)
                && !(self.waivers.has_pinned(&bucket.finding.cause) && is_beyond_waivers(&bucket.finding.cause))
        };
        let rank = |(at, bucket): &(usize, &Bucket)| (bucket.finding.cause.needs.len(), std::cmp::Reverse(*at));
        self.all.iter().enumerate().filter(fits).max_by_key(rank).map(|(at, _)| at)
    }

    pub fn known_edits(&self) -> Edits {
        self.habits.keys().cloned().collect()
    }

    /// The buckets to which these edits belong.
    pub fn owners(&self, edits: &Edits) -> BTreeSet<usize> {
        edits.iter().filter_map(|edit| self.habits.get(edit).copied()).collect()
    }

    /// Takes these as further edits of the bucket at this position. Says whether any is new.
    pub fn adopt(&mut self, at: usize, edits: Edits) -> bool {
        let known = self.habits.len();
        edits.into_iter().filter(|_| known < MAX_EDITS_SEEN).for_each(|edit| _ = self.habits.entry(edit).or_insert(at));
        self.habits.len() > known
    }

    /// Counts a case under a bucket, with what makes it worth fixing.
    pub fn count(&mut self, at: usize, candidate: &Candidate) {
        let finding = &mut self.all[at].finding;
        finding.ordinary += u64::from(candidate.is_ordinary);
        finding.own += u64::from(candidate.is_own);
        finding.broke |= candidate.broke;
        cover(finding, &candidate.profile);
        candidate.example.iter().for_each(|line| finding.add_example(line.clone()));
    }

    pub fn note_edits(&mut self, candidate: &Candidate) {
        let fixed = candidate.edits.iter().filter(|edit| edit.is_fixed(&candidate.case));
        if self.edits_seen.len() < MAX_EDITS_SEEN {
            fixed.for_each(|edit| *self.edits_seen.entry(edit.clone()).or_default() += 1);
        }
    }

    /// Notes a case that the original accepted, with the kind of its difference if it has one.
    pub fn note(&mut self, profile: &Profile, kind: Option<Kind>) {
        for bucket in self.all.iter_mut().filter(|bucket| bucket.concerns(profile)) {
            bucket.met += 1;
            bucket.spoiled += u64::from(kind == Some(bucket.finding.cause.kind));
        }
        if kind.is_none_or(Kind::is_result) {
            if self.history.len() == REMEMBERED_CASES {
                self.history.pop_front();
            }
            self.history.push_back((profile.clone(), kind.is_some()));
        }
    }

    /// The spellings of options that the rebuild is known to lack.
    pub fn lacking(&self) -> impl Iterator<Item = &str> {
        self.all.iter().filter_map(|bucket| match &bucket.finding.cause.sign {
            Sign::Spelling(spelling) => Some(spelling.as_str()),
            _ => None,
        })
    }

    /// How likely a known cause is to spoil a case. Nothing can avoid one that has no needs.
    pub fn risk(&self, profile: &Profile) -> f64 {
        let avoidable = self.all.iter().filter(|bucket| bucket.avoided().next().is_some());
        avoidable.filter(|bucket| bucket.concerns(profile)).map(Bucket::precision).fold(0.0, f64::max)
    }

    pub fn fails(&self, Bucket { finding, .. }: &Bucket, rules: &Rules) -> bool {
        !self.waivers.waives(&finding.id) && rules.reason_to_ignore(finding).is_none()
    }

    /// Whether the case has all that a known hang needs, and most such cases have hung. One that is waived does
    /// not count, since a run that is only slow would then pass with it.
    pub fn expects_hang(&self, profile: &Profile, rules: &Rules) -> bool {
        let mut hangs = self.all.iter().filter(|it| it.finding.cause.kind == Kind::Hang && self.fails(it, rules));
        hangs.any(|bucket| {
            bucket.avoided().next().is_some() && bucket.concerns(profile) && bucket.spoiled * 2 >= bucket.met
        })
    }

    /// How well a case might hide another bug behind the bucket that seems to explain it.
    pub fn suspicion(&self, explanation: usize, candidate: &Candidate, scoreboard: &Scoreboard) -> f64 {
        let (bucket, Candidate { profile, edits, .. }) = (&self.all[explanation], candidate);
        let recurs = |edit: &Edit| self.edits_seen.get(edit) >= Some(&RECURRING) && !self.habits.contains_key(edit);
        if !bucket.finding.edits.is_empty() && edits.iter().any(recurs) {
            return STRONG_SUSPICION + 1.0 / edits.len() as f64;
        }
        let is_fresh = |suspect: &Feature| self.examined.get(suspect).is_none_or(|tries| *tries < SUSPECT_TRIES);
        if self.suspects(candidate, scoreboard).iter().any(is_fresh) {
            return STRONG_SUSPICION + 1.0 / profile.all().count() as f64;
        }
        let others = profile.all().filter(|feature| !bucket.finding.cause.needs.contains(*feature));
        let least = others.map(|feature| self.examined.get(feature).copied().unwrap_or(0)).min();
        (1.0 + LEAST_SUSPICION - bucket.precision()) / (1.0 + f64::from(least.unwrap_or(NOTHING_ELSE)))
    }

    /// What has an effect in the case, has never agreed where it had one, and is needed by no finding.
    pub fn suspects(&self, Candidate { behaviour, profile, .. }: &Candidate, scoreboard: &Scoreboard) -> Features {
        let is_blamed = |feature: &Feature| self.all.iter().any(|bucket| bucket.finding.cause.needs.contains(feature));
        let is_suspect = |it: &&Feature| !scoreboard.has_agreed(it) && profile.has(it) && !is_blamed(it);
        behaviour.features.iter().filter(is_suspect).cloned().collect()
    }

    pub fn note_examined(&mut self, Candidate { profile, edits, .. }: &Candidate) {
        edits.iter().for_each(|edit| _ = self.edits_seen.insert(edit.clone(), i32::MIN));
        profile.all().for_each(|feature| *self.examined.entry(feature.clone()).or_default() += 1);
    }

    /// A case has shrunk to the bucket at this position. It came with `sign`, if that tells its like.
    pub fn add_case(&mut self, at: usize, sign: Option<Sign>) {
        self.all[at].signs.extend(sign);
        self.all[at].finding.cases += 1;
    }

    /// `first` is the sign before shrinking, and `last` the symptom after. Gives the bucket's position, and whether it is new.
    pub fn file(
        &mut self,
        finding: Finding,
        profile: Profile,
        first: Sign,
        last: &Symptom,
        rules: &Rules,
    ) -> (usize, bool) {
        let is_ignored = rules.reason_to_ignore(&finding).is_some();
        // A rule that ignores some arguments must not cover the same edit under others.
        let position = self.all.iter().position(|bucket| bucket.finding.id == finding.id).unwrap_or(self.all.len());
        for edit in finding
            .edits
            .iter()
            .filter(|edit| !is_ignored && (**edit != Edit::any_cursor() || !self.waivers.waives(&finding.id)))
        {
            self.habits.entry(edit.clone()).or_insert(position);
        }
        // A flaky rebuild may show any sign, and must not pass for the cause of all that do.
        let signs = [first, last.sign.clone()].into_iter().filter(|_| !last.sign.is(General::Flaky));
        if let Some(bucket) = self.all.get_mut(position) {
            bucket.signs.extend(signs);
            let is_smaller =
                finding.case.size() < bucket.finding.case.size() && !self.waivers.has_pinned(&finding.cause);
            if bucket.wants_better_example(last) || is_smaller {
                let former = std::mem::replace(&mut bucket.finding, finding);
                bucket.finding.take_in(former);
            } else {
                bucket.finding.cases += 1;
            }
            return (position, false);
        }
        if !self.waivers.has_pinned(&finding.cause) {
            self.waivers.pin(&finding, is_ignored);
        }
        let [original_says, rebuild_says] = &last.messages;
        let rebuild_says =
            if last.sign.message() == Some(original_says) { rebuild_says.clone() } else { String::new() };
        let (signs, marks_needed) = (signs.collect(), sameness::marks_needed(&finding));
        self.all.push(Bucket {
            finding,
            signs,
            rebuild_says,
            profile,
            marks_needed,
            is_old: false,
            met: 0,
            spoiled: 0,
        });
        (position, true)
    }

    /// In a small case a wrong result may equal that without an option by chance. So an option counts
    /// as ignored only if it fails in most cases where it matters, or on plain data in several settings.
    pub fn settle_claims(&mut self, scoreboard: &Scoreboard) {
        let on_plain_data = self.all.iter().filter(|bucket| bucket.profile.traits.is_empty());
        let plainly: Vec<Feature> = on_plain_data.filter_map(|bucket| bucket.finding.ignores.clone()).collect();
        let is_ignored = |feature: &Feature| {
            scoreboard.mostly_differs(feature)
                || plainly.iter().filter(|other| *other == feature).count() >= IGNORED_IN_SETTINGS
        };
        for Bucket { finding, .. } in &mut self.all {
            note_option_elsewhere(
                finding,
                self.history.iter().filter(|(_, is_wrong)| !is_wrong).map(|(profile, _)| profile),
            );
            finding.ignores.take_if(|feature| !is_ignored(feature));
            if let Some(feature) = finding.ignores.as_ref().filter(|_| finding.cause.kind.is_result()) {
                finding.title = report::title_of_ignored(feature, finding, scoreboard.has_agreed(feature));
            }
        }
    }

    /// Each cause told once. Those in `established` keep their ids.
    pub fn findings(&self, established: &BTreeSet<String>) -> Vec<Finding> {
        let is_told_better = |bucket: &Bucket| {
            bucket.finding.cause.sign.is(General::BesideAnError)
                && !established.contains(&bucket.finding.id)
                && self.all.iter().any(|other| sameness::spoils_result(other, &bucket.profile))
        };
        let findings = self.all.iter().filter(|bucket| !is_told_better(bucket)).map(|bucket| bucket.finding.clone());
        let judged: Vec<_> = self.history.iter().map(|(profile, wrong)| (profile, *wrong)).collect();
        regroup(findings.collect(), established, &judged, &self.waivers)
    }
}

//! Groups the failures of a replay into findings.

use std::collections::BTreeSet;

use engine::oracle::{Mismatch, Oracle, Profile};
use engine::triage::{self, Failure, Reproducer, Waivers, Wrong, blame, describes, habits};

use model::{Cause, Edits, Entry, Finding};

use super::assessment::Before;

/// In choosing the simplest failure, this many bytes of output weigh as much as one of the case.
const OUTPUT_BYTES: usize = 20;

#[derive(Clone)]
pub struct Failed<'a> {
    /// Its position among the replayed cases.
    pub at: usize,
    pub entry: &'a Entry,
    pub profile: &'a Profile,
    pub mismatch: Box<Mismatch>,
}

pub struct Group {
    pub finding: Finding,
    /// The positions of its cases. A case with two causes is in both groups.
    pub members: Vec<usize>,
}

pub struct Grouper<'a> {
    pub oracle: &'a Oracle,
    pub reproducer: Reproducer,
    pub waivers: Waivers,
    /// The cases that pass and do the program's job.
    pub passing: Vec<&'a Profile>,
    pub before: Option<&'a Before<'a>>,
}

impl Grouper<'_> {
    /// What the user has waived is set aside first, so that it keeps its id.
    pub fn groups(&mut self, mut failed: Vec<Failed>) -> Vec<Group> {
        let (mut groups, mut open) = (Vec::new(), Vec::new());
        while !failed.is_empty() {
            let mut found = self.by_needs(&failed, &Edits::new());
            found.retain(|Group { finding, .. }| {
                self.waivers.accepts(&finding.id) || self.oracle.rules.reason_to_ignore(finding).is_some()
            });
            let waived: BTreeSet<usize> = found.iter().flat_map(|group| group.members.clone()).collect();
            found.into_iter().for_each(|group| add(&mut groups, group));
            open.extend(failed.extract_if(.., |failure| !waived.contains(&failure.at)));
            failed = failed.into_iter().filter_map(|failure| self.later_screens(failure)).collect();
        }
        let failed = open;
        let first = groups.len();
        let cases: Vec<_> = failed.iter().map(|failure| (&failure.entry.case, &*failure.mismatch)).collect();
        let (mut known, mut explained) = (Edits::new(), BTreeSet::new());
        for habit in habits(&cases) {
            let own = habit.members.iter().filter_map(|member| self.beyond(failed[*member].clone(), &known).0);
            let mut parts = self.by_needs(&own.collect::<Vec<_>>(), &habit.edits);
            parts.sort_by_key(|part| (part.finding.cause.needs.len(), std::cmp::Reverse(part.members.len())));
            let Some(mut group) = parts.into_iter().reduce(Group::with) else { continue };
            explained.extend(group.members.iter().copied());
            known.extend(habit.edits.iter().cloned());
            group.finding.edits = habit.edits;
            add(&mut groups, group);
        }
        let mut rest = Vec::new();
        for failure in failed {
            let at = failure.at;
            let (beyond, shown) = self.beyond(failure, &known);
            for group in groups[first..].iter_mut().filter(|group| !group.finding.edits.is_disjoint(&shown)) {
                group.members.extend((!group.members.contains(&at)).then_some(at));
            }
            rest.extend(beyond.filter(|_| !explained.contains(&at)));
        }
        self.by_needs(&rest, &Edits::new()).into_iter().for_each(|group| add(&mut groups, group));
        groups
    }

    fn beyond<'a>(&self, failure: Failed<'a>, known: &Edits) -> (Option<Failed<'a>>, Edits) {
        let (beyond, shown) = self.oracle.beyond(&failure.entry.case, failure.mismatch, known);
        (beyond.map(|mismatch| Failed { mismatch, ..failure }), shown)
    }

    /// What differs after a waived screen, if the session can be compared any further.
    fn later_screens<'a>(&self, failure: Failed<'a>) -> Option<Failed<'a>> {
        let (edits, screen) =
            (failure.mismatch.standing_edits(&failure.entry.case), failure.mismatch.difference.screen);
        let later = self.beyond(failure, &edits).0?;
        (screen.is_some() && later.mismatch.difference.screen.is_none_or(|next| Some(next) > screen)).then_some(later)
    }

    /// The most particular cause that the user has seen, and that fits the failure.
    fn recognise(&self, blamed: &Cause, failure: &Failed, edits: &Edits, is_waived: bool) -> Option<Cause> {
        let Before { failures, causes, .. } = self.before?;
        let was_under = failures.get(&failure.entry.case.id());
        // A habit is known by its edit.
        let has_edit = |known: &Cause| {
            !known.kind.is_result()
                || edits.is_empty()
                || edits.iter().any(|edit| known.detail == Some(edit.to_string()))
        };
        let fitting = causes.iter().filter(|known| known.kind == blamed.kind && has_edit(known)).filter_map(|known| {
            let id = known.id();
            let was_under = was_under == Some(&id);
            let fits = describes(known, blamed, failure.profile, &failure.mismatch, was_under && !is_waived);
            (fits && self.waivers.waives(&id) == is_waived)
                .then_some(((was_under, known.needs.len(), known.recurrence), known))
        });
        fitting.max_by_key(|(rank, _)| *rank).map(|(_, known)| known.clone())
    }

    /// `edits` are what all of these failures show.
    fn by_needs(&mut self, failed: &[Failed], edits: &Edits) -> Vec<Group> {
        let failures = failed.iter().map(|one| Failure {
            profile: one.profile,
            symptom: &one.mismatch.symptom,
            size: one.entry.case.size() + one.entry.expected.outcome.size() / OUTPUT_BYTES,
        });
        let mut groups: Vec<Group> = Vec::new();
        for (cause, members) in blame(&failures.collect::<Vec<_>>(), &self.passing) {
            let seen = self.recognise(&cause, &failed[members[0]], edits, false);
            for failure @ Failed { at, entry, profile, mismatch } in members.into_iter().map(|member| &failed[member]) {
                // A waived id covers the bug that it was given for, and the rest of its failures are a cause of their own.
                let wrong = Wrong::of(&entry.case, mismatch);
                // A long session has most keys somewhere, so the last before the difference tells its cause.
                let trigger = mismatch.trigger(&entry.case).filter(|_| cause.kind.is_result());
                let mut cause = cause.clone();
                cause.needs.extend(trigger.clone());
                let seen = if trigger.is_some() { self.recognise(&cause, failure, edits, false) } else { seen.clone() };
                let cause = match self.recognise(&cause, failure, edits, true).or(seen) {
                    Some(known) => self.waivers.distinguish(known, profile, wrong),
                    None => self.waivers.identify(cause.clone(), [edits, &Edits::new()], profile, wrong),
                };
                if let Some(group) = groups.iter_mut().find(|group| group.finding.cause == cause) {
                    group.members.push(*at);
                    continue;
                }
                let finding = triage::finding(&entry.case, profile, mismatch, cause, &self.reproducer);
                if !self.waivers.has_pinned(&finding.cause) {
                    self.waivers.pin(&finding, self.oracle.rules.reason_to_ignore(&finding).is_some());
                }
                groups.push(Group { finding, members: vec![*at] });
            }
        }
        groups
    }
}

impl Group {
    fn with(mut self, other: Group) -> Group {
        self.finding.take_in(other.finding);
        self.members.extend(other.members);
        self
    }
}

fn add(groups: &mut Vec<Group>, group: Group) {
    match groups.iter_mut().find(|known| known.finding.id == group.finding.id) {
        Some(known) => {
            let new = Vec::from_iter(group.members.into_iter().filter(|member| !known.members.contains(member)));
            known.members.extend(new);
        }
        None => groups.push(group),
    }
}

//! Which lines of a rebuild the compared cases ran, and which of them a finding points to.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use exec::{Probe, Trace};
use model::{Lines, SourceLine, Stretch};

use super::Outline;

const MAX_STRETCHES: usize = 1000;
const MAX_SUSPECTS: usize = 5;
/// Functions whose lines are equally rare take turns.
const SUSPECTS_A_TURN: usize = 2;
/// A line that more than one agreeing case in this many runs is not suspect.
const AGREEING_CASES_A_RUN: u32 = 4;
const LEAST_AGREEING: u32 = 50;

#[derive(Default)]
pub struct LineTally {
    /// By any compared case.
    pub reached: Trace,
    /// For each probe, how many agreeing cases met it.
    agreeing: Vec<u32>,
    agreeing_cases: u32,
    untraced_cases: u64,
}

impl LineTally {
    /// Says whether the case is the first that agrees at some probe.
    pub fn note(&mut self, trace: Option<&Trace>, agrees: bool) -> bool {
        let Some(trace) = trace else {
            self.untraced_cases += 1;
            return false;
        };
        self.reached.add(trace);
        self.agreeing_cases += u32::from(agrees);
        let mut is_first = false;
        for probe in trace.probes().filter(|_| agrees) {
            self.agreeing.resize(self.agreeing.len().max(probe + 1), 0);
            is_first |= self.agreeing[probe] == 0;
            self.agreeing[probe] += 1;
        }
        is_first
    }

    /// For a case that was noted with no trace.
    pub fn note_late(&mut self, trace: &Trace, agrees: bool) {
        self.untraced_cases = self.untraced_cases.saturating_sub(1);
        self.note(Some(trace), agrees);
    }

    /// A line counts if a statement begins on it. Nothing if no case had probes, or those have no lines.
    pub fn lines(&self, outline: &Outline) -> Option<Lines> {
        self.reached.probes().next().zip(outline.probes.iter().find(|probe| probe.is_statement))?;
        let mut lines: BTreeMap<(usize, usize), (bool, Probe)> = BTreeMap::new();
        for (at, probe) in outline.probes.iter().enumerate().filter(|(_, probe)| probe.is_statement) {
            lines.entry((probe.file, probe.line)).or_insert((false, *probe)).0 |= self.reached.has(at);
        }
        let lines: Vec<(bool, Probe)> = lines.into_values().collect();
        let runs = lines.chunk_by(|(was, one), (is, next)| was == is && one.file == next.file);
        let stretch = |run: &[(bool, Probe)]| {
            let (first, last) = (run[0].1, run[run.len() - 1].1);
            let is_within = first.function == last.function && !first.is_inlined;
            let function =
                Some(&outline.functions[first.function]).filter(|name| is_within && !name.is_empty()).cloned();
            let start = SourceLine { file: outline.files[first.file].clone(), line: first.line };
            Stretch { start, last_line: last.line, lines: run.len(), function }
        };
        let mut unreached: Vec<Stretch> = runs.filter(|run| !run[0].0).map(stretch).collect();
        unreached.sort_by_key(|stretch| Reverse(stretch.lines));
        unreached.truncate(MAX_STRETCHES);
        let reached = lines.iter().filter(|(is_reached, _)| *is_reached).count();
        Some(Lines { reached, total: lines.len(), unreached, untraced_cases: self.untraced_cases })
    }

    /// The probes of a trace that no agreeing case has met. None while too few agree for that to mean something.
    pub fn untrusted(&self, trace: &Trace) -> impl Iterator<Item = usize> {
        let is_known = self.agreeing_cases >= LEAST_AGREEING;
        trace.probes().filter(move |probe| is_known && self.agreeing.get(*probe).is_none_or(|cases| *cases == 0))
    }

    /// For the case of each finding, the lines that agreeing cases run least. Those that its nearest agreeing case
    /// runs come last. Of equals, those that few other
    /// findings share come first, and then statements before the conditions that lead to them.
    pub fn suspects(
        &self,
        outline: &Outline,
        findings: &[Option<Trace>],
        neighbours: &[Option<Trace>],
    ) -> Vec<Vec<SourceLine>> {
        let agreeing = |probe: usize| self.agreeing.get(probe).copied().unwrap_or(0);
        let of_one = |trace: &Trace, neighbour: Option<&Trace>| {
            let rarity = |probe: usize| (neighbour.is_some_and(|own| own.has(probe)), agreeing(probe));
            let is_rare = |probe: &usize| agreeing(*probe) * AGREEING_CASES_A_RUN < self.agreeing_cases;
            let mut rare: Vec<usize> = trace.probes().filter(is_rare).collect();
            rare.sort_by_cached_key(|probe| {
                let sharing = findings.iter().flatten().filter(|other| other.has(*probe)).count();
                (rarity(*probe), sharing, !outline.probes[*probe].is_statement)
            });
            // A helper that only this case enters must not crowd out the place that calls it.
            let mut seen: BTreeMap<_, BTreeSet<usize>> = BTreeMap::new();
            rare.sort_by_cached_key(|probe| {
                let Probe { function, line, .. } = outline.probes[*probe];
                let lines = seen.entry((rarity(*probe), function)).or_default();
                lines.insert(line);
                (rarity(*probe), (lines.len() - 1) / SUSPECTS_A_TURN)
            });
            let mut lines = Vec::new();
            for line in rare.into_iter().filter_map(|probe| outline.place_of(probe)) {
                if lines.len() < MAX_SUSPECTS && !lines.contains(&line) {
                    lines.push(line);
                }
            }
            lines
        };
        let pairs = findings.iter().zip(neighbours);
        pairs
            .map(|(trace, neighbour)| trace.iter().flat_map(|trace| of_one(trace, neighbour.as_ref())).collect())
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// One statement on each of these lines.
    fn outline(lines: &[usize]) -> Outline {
        let probes =
            lines.iter().map(|line| Probe { line: *line, function: 1, is_statement: true, ..Probe::default() });
        let (files, functions) = (vec!["a.py".into()], vec![String::new(), "main".into()]);
        Outline { files, functions, probes: probes.collect(), ..Outline::default() }
    }

    #[test]
    fn the_largest_stretch_comes_first_and_a_line_counts_once() {
        let mut tally = LineTally::default();
        tally.note(Some(&Trace::of(&[1, 0, 0, 1, 0, 0, 0])), false);
        let lines = tally.lines(&outline(&[1, 1, 2, 3, 5, 8, 9])).unwrap();
        let stretches = Vec::from_iter(lines.unreached.iter().map(|one| (one.start.line, one.last_line, one.lines)));
        assert_eq!((lines.reached, lines.total, stretches), (2, 6, vec![(5, 9, 3), (2, 2, 1)]));
    }

    #[test]
    fn a_finding_points_to_what_agreeing_cases_run_least() {
        let mut tally = LineTally::default();
        let firsts = [1, 0, 0, 0, 0].map(|rare| tally.note(Some(&Trace::of(&[1, rare, 0, 0])), true));
        assert_eq!(firsts, [true, false, false, false, false]);
        let suspects = tally.suspects(&outline(&[1, 2, 3, 4]), &[Some(Trace::of(&[1, 1, 1, 0])), None], &[None, None]);
        assert_eq!(Vec::from_iter(suspects[0].iter().map(ToString::to_string)), ["a.py:3", "a.py:2"]);
        assert!(suspects[1].is_empty());
    }

    #[test]
    fn a_long_helper_leaves_room_for_its_caller() {
        let (mut outline, mut tally) = (outline(&[1, 2, 3, 4, 5, 6, 20]), LineTally::default());
        outline.probes[6].function = 0;
        tally.note(Some(&Trace::default()), true);
        let suspects = tally.suspects(&outline, &[Some(Trace::of(&[1; 7]))], &[None]);
        assert_eq!(Vec::from_iter(suspects[0].iter().map(|place| place.line)), [1, 2, 20, 3, 4]);
        let apart = tally.suspects(&outline, &[Some(Trace::of(&[1; 7]))], &[Some(Trace::of(&[1; 5]))]);
        assert_eq!(Vec::from_iter(apart[0].iter().map(|place| place.line)), [6, 20, 1, 2, 3]);
    }
}

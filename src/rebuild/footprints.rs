//! Which statements each case ran in the last full check, and so which cases an edit since then can have changed.

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::PathBuf;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use similar::{Algorithm, DiffTag, capture_diff_slices};

use super::Outline;
use super::outline::source_text;
use crate::exec::Trace;
use crate::model::text::pattern;
use crate::model::{Bytes, CaseKey};

#[derive(Serialize, Deserialize)]
pub struct Footprints {
    pub rebuilt: PathBuf,
    sources: Vec<(PathBuf, String)>,
    /// The file and the line of each, counted from 0.
    statements: Vec<(usize, usize)>,
    cases: HashMap<CaseKey, Footprint>,
}

/// A bit for each statement. It is empty for a case that ran without probes.
#[derive(Default, Serialize, Deserialize)]
pub struct Footprint(Bytes);

/// What an edit means to a case.
#[derive(Clone, Copy, PartialEq)]
pub enum Reach {
    /// It ran a changed statement, or is new.
    Touched,
    Untouched,
    Unknown,
}

impl Footprint {
    pub fn of(trace: &Trace, outline: &Outline) -> Self {
        let statements = outline.probes.iter().enumerate().filter(|(_, probe)| probe.is_statement);
        let ran: Vec<bool> = statements.map(|(at, _)| trace.has(at)).collect();
        let byte = |bits: &[bool]| bits.iter().rev().fold(0, |byte, bit| byte << 1 | u8::from(*bit));
        Footprint(Bytes(ran.chunks(8).map(byte).collect()))
    }

    fn has(&self, statement: usize) -> bool {
        self.0.get(statement / 8).is_some_and(|byte| byte >> (statement % 8) & 1 == 1)
    }
}

impl Footprints {
    pub fn new(rebuilt: PathBuf, outline: &Outline, cases: HashMap<CaseKey, Footprint>) -> Self {
        let statements = outline.probes.iter().filter(|probe| probe.is_statement);
        let statements = statements.map(|probe| (probe.file, probe.line - 1)).collect();
        Footprints { rebuilt, sources: outline.sources.clone(), statements, cases }
    }

    /// The statements that the files' edits lie in, or nothing if no file has changed.
    pub fn edited(&self) -> Option<BTreeSet<usize>> {
        let mut edited = None::<BTreeSet<usize>>;
        for (file, (path, then)) in self.sources.iter().enumerate() {
            let now = source_text(path);
            if now != *then {
                let own = self.statements.iter().enumerate().filter(|(_, (own, _))| *own == file);
                let (numbers, lines): (Vec<usize>, Vec<usize>) = own.map(|(at, (_, line))| (at, *line)).unzip();
                edited.get_or_insert_default().extend(edited_in(then, &now, &lines).into_iter().map(|at| numbers[at]));
            }
        }
        edited
    }

    pub fn reach(&self, case: CaseKey, edited: &BTreeSet<usize>) -> Reach {
        match self.cases.get(&case) {
            Some(ran) if ran.0.is_empty() => Reach::Unknown,
            Some(ran) if !edited.iter().any(|statement| ran.has(*statement)) => Reach::Untouched,
            _ => Reach::Touched,
        }
    }
}

fn depth(line: &str) -> Option<usize> {
    let code = line.trim_start();
    (!code.is_empty()).then_some(line.len() - code.len())
}

/// Positions in `starts`, which has the lines on which the old text's statements begin. Whatever runs the new
/// lines ran one of these before.
fn edited_in(then: &str, now: &str, starts: &[usize]) -> Vec<usize> {
    let (old, new): (Vec<&str>, Vec<&str>) = (then.lines().collect(), now.lines().collect());
    let depth_of = |at: &usize| old.get(starts[*at]).and_then(|line| depth(line));
    let within = |lines: Range<usize>| (0..starts.len()).filter(move |at| lines.contains(&starts[*at]));
    let mut edited = Vec::new();
    for hunk in capture_diff_slices(Algorithm::Patience, &old, &new).iter().filter(|op| op.tag() != DiffTag::Equal) {
        let (gone, added) = (hunk.old_range(), &new[hunk.new_range()]);
        if gone.is_empty() && only_defines(added, then) {
            continue;
        }
        edited.extend(within(gone.clone()));
        let least = old[gone.clone()].iter().chain(added).filter_map(|line| depth(line)).min();
        let first = (gone.start..old.len()).find(|line| depth(old[*line]).is_some()).unwrap_or(old.len());
        // An edit that begins where a statement does is reached just as that was. Any other belongs to one before it.
        let next = within(first..first + 1).next().filter(|at| depth_of(at) == least);
        let may_continue = added.iter().any(|line| pattern!(r"^\s*(else|except|finally|@)").is_match(line));
        edited.extend(next);
        if next.is_none() || may_continue {
            let holder = within(0..gone.start).rfind(|at| least.is_none() || depth_of(at) <= least);
            edited.extend(holder.or((!starts.is_empty()).then_some(0)));
        }
    }
    edited
}

/// New functions do nothing until another edit calls them.
fn only_defines(added: &[&str], then: &str) -> bool {
    let is_new = |line: &&str| pattern!(r"^def (\w+)").captures(line).is_some_and(|name| !then.contains(&name[1]));
    let code = || added.iter().filter(|line| depth(line).is_some());
    code().next().is_some_and(is_new) && code().filter(|line| depth(line) == Some(0)).all(is_new)
}

#[cfg(test)]
mod tests {
    use super::*;

    const OLD: &str = "LIMIT = 3\ndef pick(x):\n    if x:\n        a = [\n            1,\n        ]\n    else:\n        a = 2\n    return a\n";

    #[test]
    fn an_edit_is_put_down_to_the_statements_that_lead_to_it() {
        let starts = [0, 1, 2, 3, 7, 8];
        for (from, to, lines) in [
            ("a = 2", "a = 5", "a = 2"),
            ("   1,", "   4,", "a = ["),
            ("else:\n", "else:\n        log()\n", "a = 2"),
            ("a = 2\n", "a = 2\n        log()\n", "a = 2"),
            ("    else:", "    elif x is None:", "if x:"),
            ("    return", "    log()\n    return", "return a"),
            ("LIMIT = 3", "LIMIT = 4", "LIMIT = 3"),
            ("def pick", "def fresh():\n    pass\n\ndef pick", ""),
            ("return a\n", "return a\ndef pick(y):\n    pass\n", "def pick(x):"),
        ] {
            let edited = BTreeSet::from_iter(edited_in(OLD, &OLD.replace(from, to), &starts));
            let shown = Vec::from_iter(edited.into_iter().map(|at| OLD.lines().nth(starts[at]).unwrap().trim()));
            assert_eq!(shown.join("|"), lines, "{to}");
        }
    }
}

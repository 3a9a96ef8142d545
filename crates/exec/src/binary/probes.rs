//! Decides where a function gets probes, and numbers them through all images.

use foldhash::HashMap;

use super::comparisons::Site;
use super::flow::{Body, Targets, is_branch};
use super::functions::Functions;
use super::lines::{Place, Row};
use crate::trace::Probe;

#[derive(Default)]
pub struct Probes {
    pub all: Vec<Probe>,
    /// For each probe, how often its comparison is logged in a run.
    pub budgets: Vec<u8>,
    /// The probes of each function's blocks, where blocks are counted.
    pub blocks: Vec<(usize, u32)>,
    /// All copies of a line share a probe.
    lines: HashMap<(usize, u32), u32>,
}

/// What goes with one instruction.
#[derive(Default)]
pub struct Probed {
    /// The probes that are met before it.
    pub marks: Vec<u32>,
    /// A branch meets this probe if it is taken, and the next one if not.
    pub ways: Option<u32>,
    /// With its place in the log, which is the first probe of its branch.
    pub site: Option<(Site, u32)>,
    /// The user's line that it is made from, and the probe of that.
    pub source: Option<(Place, u32)>,
}

/// A function that is to get probes.
pub struct Subject<'a> {
    pub body: &'a Body<'a>,
    pub functions: &'a Functions<'a>,
    pub targets: &'a Targets,
    pub rows: &'a [Row],
    /// Its number, and that of its image's first file.
    pub number: usize,
    pub first_file: usize,
    pub counts_blocks: bool,
}

impl Probes {
    pub fn plan(&mut self, subject: &Subject) -> Vec<Probed> {
        let Subject { body, functions, targets, counts_blocks, .. } = *subject;
        let mut plan = Vec::from_iter(body.code.iter().map(|_| Probed::default()));
        let (mut rows, first) = (
            subject.rows.iter().peekable(),
            subject.rows.iter().find_map(|row| row.place.filter(|_| !row.is_borrowed)),
        );
        // The instruction's own place, the last one that was the user's, and the probe that has just been met.
        let (mut place, mut last, mut met) = (None, None, None);
        let (mut statement, mut is_borrowed) = (None, false);
        for (at, one) in body.code.iter().enumerate() {
            let probe = |place: Option<Place>, is_statement: bool| Probe {
                file: place.map_or(0, |place| subject.first_file + place.file as usize),
                line: place.map_or(0, |place| place.line as usize),
                function: subject.number,
                is_statement,
                is_inlined: place
                    .zip(first)
                    .is_some_and(|(own, first)| own.file != first.file || own.line < first.line),
            };
            let is_entered = targets.has(one.ip()) || body.follows_a_stop(at);
            met = met.filter(|_| !is_entered);
            while let Some(row) = rows.next_if(|row| row.address <= one.ip()) {
                (place, last, is_borrowed) = (row.place, row.place.or(last), row.is_borrowed);
                if row.is_statement && place.is_some() {
                    statement = Some(self.of_line(probe(place, true)));
                    plan[at].marks.extend(statement.filter(|_| met != statement));
                    met = statement;
                }
            }
            let line = place.and_then(|place| self.lines.get(&(subject.first_file + place.file as usize, place.line)));
            plan[at].source = place.filter(|_| !is_borrowed).zip(line.copied());
            // A line's later blocks need not have a row of their own.
            if met.is_none() && line.copied() == statement {
                plan[at].marks.extend(statement);
                met = statement;
            }
            if counts_blocks && (is_entered || at == 0 || is_branch(&body.code[at - 1])) {
                let block = self.add(probe(place, false));
                self.blocks.push((subject.number, block));
                plan[at].marks.push(block);
            }
            if let Some(site) = Site::at(body, functions, at) {
                // What a library compares inline is put down to the line that uses it.
                let ways = self.add_ways(probe(last, false));
                self.budgets[ways as usize] = site.budget();
                site.branch.into_iter().for_each(|branch| plan[branch].ways = Some(ways));
                plan[at].site = Some((site, ways));
            }
            if is_branch(one)
                && plan[at].ways.is_none()
                && place.is_some()
                && !is_borrowed
                && !body.is_guard(functions, at)
            {
                plan[at].ways = Some(self.add_ways(probe(place, false)));
            }
        }
        plan
    }

    fn add(&mut self, probe: Probe) -> u32 {
        self.all.push(probe);
        self.budgets.push(0);
        self.all.len() as u32 - 1
    }

    fn add_ways(&mut self, probe: Probe) -> u32 {
        [(); 2].map(|()| self.add(probe))[0]
    }

    fn of_line(&mut self, probe: Probe) -> u32 {
        let line = (probe.file, probe.line as u32);
        self.lines.get(&line).copied().unwrap_or_else(|| {
            let number = self.add(probe);
            *self.lines.entry(line).or_insert(number)
        })
    }
}

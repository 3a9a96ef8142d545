//! Tries every pair of a command's options in both orders, several pairs to a case.

use std::collections::VecDeque;

use bstr::ByteSlice;
use fastrand::Rng;
use foldhash::HashSet;
use generate::{Observation, paths};
use learn::{Item, Line, OptionId};
use model::text::pattern;
use model::{Case, Interface, Kind};

use super::bases::{Base, Bases, Subject};

/// With more options than this, a case takes four of them and not three.
const MANY_OPTIONS: usize = 24;

/// A cyclic covering array. Each row is a block of offsets, turned round the options.
#[derive(Clone)]
pub struct Pairs {
    options: Vec<OptionId>,
    blocks: Vec<Vec<usize>>,
    /// The pairs of rows that failed, since one clash must not hide the others.
    singly: VecDeque<Vec<OptionId>>,
    tried_singly: HashSet<Vec<OptionId>>,
}

/// Blocks whose offsets have between them every distance that two of `count` places on a circle can have.
fn blocks(count: usize) -> Vec<Vec<usize>> {
    let width = if count > MANY_OPTIONS { 4 } else { 3 }.min(count);
    let distance = |one: usize, other: usize| one.abs_diff(other).min(count - one.abs_diff(other));
    let mut is_open: Vec<bool> = (0..=count / 2).map(|distance| distance > 0).collect();
    let mut blocks = Vec::new();
    while is_open.contains(&true) {
        let mut block = vec![0];
        while block.len() < width {
            let gain = |next: &usize| block.iter().filter(|own| is_open[distance(**own, *next)]).count();
            let Some(next) = (1..count).rev().filter(|next| !block.contains(next)).max_by_key(gain) else { break };
            block.iter().for_each(|own| is_open[distance(*own, next)] = false);
            block.push(next);
        }
        blocks.push(block);
    }
    blocks
}

impl Pairs {
    pub fn new(command: usize, interface: &Interface) -> Self {
        let options = interface.lineage(command).flat_map(|at| {
            let options = interface.commands[at].options.iter().enumerate();
            // A long list that many subcommands inherit is paired where it is the program's own.
            let is_near = at == command || interface.commands[at].options.len() <= MANY_OPTIONS;
            options.filter(move |(_, option)| is_near && !option.is_informative()).map(move |(index, _)| (at, index))
        });
        let options: Vec<OptionId> = options.collect();
        Pairs { blocks: blocks(options.len()), options, singly: VecDeque::new(), tried_singly: HashSet::default() }
    }

    /// All rows come in one order before any comes in the other.
    pub fn rows(&self) -> usize {
        2 * self.blocks.len() * self.options.len()
    }

    pub fn row(&self, number: usize) -> Vec<OptionId> {
        let (count, block) = (self.options.len(), number / self.options.len());
        let offsets = self.blocks[block % self.blocks.len()].iter();
        let mut row: Vec<OptionId> = offsets.map(|offset| self.options[(number + offset) % count]).collect();
        if block >= self.blocks.len() {
            row.reverse();
        }
        row
    }

    pub fn next_singly(&mut self) -> Option<Vec<OptionId>> {
        self.singly.pop_front()
    }

    pub fn note(&mut self, row: &[OptionId], observed: &Observation) {
        let has_failed = !observed.accepted || observed.difference.is_some_and(|kind| kind != Kind::Wording);
        let pairs = (0..row.len()).flat_map(|one| (one + 1..row.len()).map(move |other| vec![row[one], row[other]]));
        self.singly.extend(pairs.filter(|pair| self.tried_singly.insert(pair.clone()) && has_failed && row.len() > 2));
    }
}

/// The options of a row that are known to work, each with the value that it worked with, on input where one of them has
/// an effect. Nothing if fewer than two are left.
pub fn case_of(
    row: &mut Vec<OptionId>,
    command: usize,
    bases: &Bases,
    interface: &Interface,
    rng: &mut Rng,
) -> Option<Case> {
    let effective = |id: &OptionId| {
        let command = &interface.commands[id.0];
        bases.get(&Subject::Effect(*id, command.feature(&command.options[id.1])))
    };
    let base =
        |id: &OptionId| effective(id).or_else(|| bases.get(&Subject::Accepted(*id))).filter(|base| !base.is_refused);
    row.retain(|id| base(id).is_some());
    let line_of = |base: &Base| Line::parse(&base.case.last_step().args, interface);
    let settings: Vec<&Base> = row.iter().filter_map(base).filter(|base| line_of(base).command == command).collect();
    let setting = rng.choice(settings).filter(|_| row.len() > 1)?;
    let (mut case, mut line) = ((*setting.case).clone(), line_of(setting));
    line.items.retain(|item| !matches!(item, Item::Flag(flag) if row.contains(&flag.id)));
    for id in row.iter().rev() {
        let own = base(id)?;
        let mut flag = line_of(own).flags().find(|flag| flag.id == *id)?.clone();
        flag.bundled = false;
        flag.values
            .iter()
            .filter_map(|value| own.case.file(value))
            .for_each(|file| _ = paths::put(&mut case, file.clone()));
        let words = line.items.iter().enumerate().filter(|(_, item)| matches!(item, Item::Word(_)));
        let own_word = words.take(interface.commands[id.0].path.len()).last();
        line.items.insert(own_word.map_or(0, |(at, _)| at + 1), Item::Flag(flag));
    }
    case.last_step_mut().args = line.render();
    Some(case)
}

/// Options together may want another number of operands than each wants alone.
pub fn with_operands_mended(case: &Case, complaint: &[u8], interface: &Interface) -> Option<Case> {
    let mut line = Line::parse(&case.last_step().args, interface);
    let last = line.items.iter().rposition(|item| matches!(item, Item::Operand(_)))?;
    let found =
        pattern!("(?i)(missing|too few|extra|too many) (file )?(operand|arg)").captures(complaint.to_str().ok()?)?;
    match found[1].to_lowercase().as_str() {
        "missing" | "too few" => line.items.insert(last, line.items[last].clone()),
        _ => drop(line.items.remove(last)),
    }
    let mut mended = case.clone();
    mended.last_step_mut().args = line.render();
    Some(mended)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_pair_comes_in_both_orders_in_few_rows() {
        for count in [0, 1, 2, 3, 4, 9, 30, 101] {
            let options = (0..count).map(|index| (0, index)).collect();
            let pairs =
                Pairs { options, blocks: blocks(count), singly: VecDeque::new(), tried_singly: HashSet::default() };
            let ordered = |row: Vec<OptionId>| {
                (0..row.len())
                    .flat_map(|one| (one + 1..row.len()).map(move |other| (one, other)))
                    .map(|(one, other)| (row[one], row[other]))
                    .collect::<Vec<_>>()
            };
            let covered: HashSet<_> = (0..pairs.rows()).flat_map(|number| ordered(pairs.row(number))).collect();
            assert_eq!(covered.len(), count * count.saturating_sub(1));
            assert!(count < 9 || pairs.rows() * 2 <= covered.len(), "{count}: {}", pairs.rows());
        }
    }
}

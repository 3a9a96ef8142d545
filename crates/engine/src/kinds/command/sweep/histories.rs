//! For a program that keeps state: create several things, change the first, a middle or the last, and read back.

use std::collections::VecDeque;

use bstr::ByteSlice;
use fastrand::Rng;
use foldhash::HashMap;
use generate::{Draft, Observation, Parents, Source};
use learn::Item;
use model::{Bytes, Case, Step};

use super::walks::Walks;
use crate::kinds::command::CommandGenerator;
use crate::kinds::command::moves::Move;

/// Out of order, so that sorting shows.
const NAMES: [&str; 3] = ["pear", "fig", "plum"];
const MAX_STEPS: usize = 6;
/// Of each role, the subcommands that are combined.
const MAX_COMMANDS: usize = 12;
/// After so many runs, histories no longer wait for a subcommand that reads.
const BLIND_RUNS: u64 = 300;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Role {
    /// It changes the state, and its first operand is a new name.
    Creates,
    /// Its first operand is a name or a number from before.
    Refers,
    /// It prints, and changes nothing.
    Reads,
}

#[derive(Default)]
pub struct Histories {
    /// The simplest case that ends with a subcommand in a role.
    cases: HashMap<(Role, usize), Draft>,
    order: Vec<(Role, usize)>,
    /// Each a creating and a referring subcommand, whose walk has yet to begin.
    waiting: VecDeque<(usize, usize)>,
    walks: Walks,
}

impl Histories {
    /// Gives the pairs of a creating and a referring subcommand that this case completes.
    fn offer(&mut self, observed: &Observation) -> Vec<(usize, usize)> {
        let Draft { case, line, .. } = observed.draft;
        let (result, depth) = (observed.outcome.last(), case.steps.len());
        let before = depth.checked_sub(2).and_then(|at| observed.outcome.steps.get(at));
        let changes = before.map_or(!result.files.is_empty(), |before| before.files != result.files);
        let is_known = |name: &Bytes| {
            name.iter().all(u8::is_ascii_digit) || case.steps[..depth - 1].iter().any(|step| step.args.contains(name))
        };
        let role = match line.operands().next() {
            _ if line.command == 0 || !observed.accepted || !case.is_on_pipes() => return Vec::new(),
            Some(name) if depth > 1 && is_known(name) && (changes || !result.stdout.is_empty()) => Role::Refers,
            Some(name) if changes && depth <= 2 && case.file(name).is_none() => Role::Creates,
            None if !changes && depth > 1 && !result.stdout.is_empty() => Role::Reads,
            _ => return Vec::new(),
        };
        let key = (role, line.command);
        if let Some(known) = self.cases.get_mut(&key) {
            if case.size() < known.case.size() {
                *known = observed.draft.as_base();
            }
            return Vec::new();
        }
        if self.with_role(role).count() == MAX_COMMANDS {
            return Vec::new();
        }
        self.cases.insert(key, observed.draft.as_base());
        self.order.push(key);
        match role {
            Role::Creates => self.with_role(Role::Refers).map(|other| (line.command, other)).collect(),
            Role::Refers => self.with_role(Role::Creates).map(|other| (other, line.command)).collect(),
            Role::Reads => Vec::new(),
        }
    }

    fn with_role(&self, role: Role) -> impl Iterator<Item = usize> {
        self.order.iter().filter(move |(own, _)| *own == role).map(|(_, command)| *command)
    }

    fn of(&self, creator: usize, referrer: usize) -> Vec<Case> {
        let (creates, refers) = (&self.cases[&(Role::Creates, creator)], &self.cases[&(Role::Refers, referrer)]);
        let naming = |base: &Draft, position: usize| {
            let mut line = base.line.clone();
            let spot = (line.items().iter().position(Item::is_operand).unwrap_or_default(), 0);
            let is_number = |name: &Bytes| name.to_str().is_ok_and(|name| name.parse::<u64>().is_ok());
            let counts = !std::ptr::eq(base, creates) && line.value(spot).is_some_and(is_number);
            line.put(spot, if counts { (position + 1).to_string().into() } else { NAMES[position].into() });
            Step { args: line.render(), ..base.case.last_step().clone() }
        };
        let mut start = creates.case.clone();
        start.steps.pop();
        start.steps.extend((0..NAMES.len()).map(|position| naming(creates, position)));
        let readers =
            self.with_role(Role::Reads).map(|command| self.cases[&(Role::Reads, command)].case.last_step().clone());
        let readers: Vec<Step> = readers.collect();
        let mut cases = Vec::new();
        for position in [0, 2, 1] {
            // After a removal, ids are given out again or not, and the others move up or not.
            let again =
                [naming(creates, position), naming(refers, position), naming(refers, (position + 1) % NAMES.len())];
            let then_read = again.map(|step| [step].into_iter().chain(readers.first().cloned()).collect::<Vec<_>>());
            for ending in readers.iter().map(|reader| vec![reader.clone()]).chain(then_read) {
                let mut case = start.clone();
                case.steps.extend([naming(refers, position)].into_iter().chain(ending));
                case.steps.truncate(MAX_STEPS);
                cases.push(case);
            }
        }
        cases
    }
}

impl Source<CommandGenerator> for Histories {
    type Ticket = ();

    fn next(&mut self, generator: &mut CommandGenerator, _: &dyn Parents, rng: &mut Rng) -> Option<(Draft, ())> {
        // A history ends with a step that reads.
        let can_read = self.with_role(Role::Reads).next().is_some();
        if let Some((creator, referrer)) = self.waiting.pop_front_if(|_| can_read || generator.bases.runs > BLIND_RUNS)
        {
            let [one, other] = [creator, referrer].map(|at| generator.interface.commands[at].path.join(" "));
            let moves = self.of(creator, referrer).into_iter().map(Box::new).map(Move::Become).collect();
            self.walks.begin(&format!("Histories {one}, {other}"), Default::default(), moves, generator);
        }
        Some((self.walks.next(generator, |_, _, _| false, rng)?, ()))
    }

    fn observe(&mut self, _: &mut CommandGenerator, observed: &Observation) {
        let pairs = self.offer(observed);
        self.waiting.extend(pairs);
    }
}

//! For a program that keeps state: create several things, change the first, a middle or the last, and read back.

use bstr::ByteSlice;
use foldhash::HashMap;
use generate::Observation;
use learn::{Item, Line};
use model::{Bytes, Case, Interface, Step};

/// Out of order, so that sorting shows.
const NAMES: [&str; 3] = ["pear", "fig", "plum"];
const MAX_STEPS: usize = 6;
/// Of each role, the subcommands that are combined.
const MAX_COMMANDS: usize = 12;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Role {
    /// It changes the state, and its first operand is a new name.
    Creates,
    /// Its first operand is a name or a number from before.
    Refers,
    /// It prints, and changes nothing.
    Reads,
}

#[derive(Clone, Default)]
pub struct Histories {
    /// The simplest case that ends with a subcommand in a role.
    cases: HashMap<(Role, usize), Case>,
    order: Vec<(Role, usize)>,
}

impl Histories {
    /// Gives the pairs of a creating and a referring subcommand that this case completes.
    pub fn offer(&mut self, case: &Case, line: &Line, observed: &Observation) -> Vec<(usize, usize)> {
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
            if case.size() < known.size() {
                known.clone_from(case);
            }
            return Vec::new();
        }
        if self.with_role(role).count() == MAX_COMMANDS {
            return Vec::new();
        }
        self.cases.insert(key, case.clone());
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

    pub fn of(&self, creator: usize, referrer: usize, interface: &Interface) -> Vec<Case> {
        let (creates, refers) = (&self.cases[&(Role::Creates, creator)], &self.cases[&(Role::Refers, referrer)]);
        let naming = |case: &Case, position: usize| {
            let mut line = Line::parse(&case.last_step().args, interface);
            let is_creating = std::ptr::eq(case, creates);
            if let Some(Item::Operand(name)) = line.items.iter_mut().find(|item| matches!(item, Item::Operand(_))) {
                let is_number = !is_creating && name.to_str().is_ok_and(|name| name.parse::<u64>().is_ok());
                *name = if is_number { (position + 1).to_string().into() } else { NAMES[position].into() };
            }
            Step { args: line.render(), ..case.last_step().clone() }
        };
        let mut start = creates.parent().unwrap_or_else(|| Case { files: creates.files.clone(), steps: Vec::new() });
        start.steps.extend((0..NAMES.len()).map(|position| naming(creates, position)));
        let readers =
            self.with_role(Role::Reads).map(|command| self.cases[&(Role::Reads, command)].last_step().clone());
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

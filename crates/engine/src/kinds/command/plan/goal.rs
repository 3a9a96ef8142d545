//! The features that the plan wants to see at work, and how far it has come with each.

use foldhash::HashSet;
use learn::OptionId;
use model::{Feature, Interface, Syntax};

use super::attempt::Attempt;

const MAX_LEADS: usize = 6;
/// About so many cases are spent on showing all terms on telling data, within these bounds for each.
const TERM_CASES: usize = 800;
const CASES_A_TERM: (usize, usize) = (4, 12);
const CASES_AN_OPTION: usize = 3;
const CASES_A_COMMAND: usize = 6;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Target {
    Command(usize),
    Option(OptionId),
    /// An option with the listed value at this position.
    Value(OptionId, usize),
    Term(usize),
}

/// An attempt that failed in a new way, from which to go on.
#[derive(Clone)]
pub struct Lead {
    pub attempt: Attempt,
    /// Empty if the case was accepted.
    pub complaint: String,
    /// It was accepted, and gave no output.
    pub is_silent: bool,
    /// The usage that the complaint gave for the term.
    pub form: Option<Syntax>,
}

#[derive(Clone)]
pub struct Goal {
    pub target: Target,
    pub feature: Feature,
    /// Attempts at a first working use, and then at further ones.
    pub tries: usize,
    pub later_tries: usize,
    pub working: Option<Attempt>,
    /// A working use that the plan did not make, for when its own fail.
    pub fallback: Option<Attempt>,
    pub shown: usize,
    pub wanted: usize,
    /// An attempt is under way.
    pub is_busy: bool,
    pub leads: Vec<Lead>,
    /// The recipes that were carried over to it.
    pub carried: HashSet<usize>,
    replies: HashSet<u64>,
    /// What one more try costs in the order of turns.
    step: usize,
    max_tries: usize,
}

impl Goal {
    pub fn all(interface: &Interface) -> Vec<Goal> {
        let goal = |target, feature, step, max_tries, wanted| Goal {
            target,
            feature,
            tries: 0,
            later_tries: 0,
            working: None,
            fallback: None,
            shown: 0,
            wanted,
            is_busy: false,
            leads: Vec::new(),
            carried: HashSet::default(),
            replies: HashSet::default(),
            step,
            max_tries,
        };
        let commands = || {
            interface.commands.iter().enumerate().filter(|(_, command)| !command.is_informative() && !command.is_aside)
        };
        let mut goals: Vec<Goal> = commands()
            .map(|(at, command)| {
                goal(Target::Command(at), Feature::Verb(command.path.join(" ")), 2, 30, CASES_A_COMMAND)
            })
            .collect();
        let wanted = (TERM_CASES / interface.terms.len().max(1)).clamp(CASES_A_TERM.0, CASES_A_TERM.1);
        let terms = interface.terms.iter().enumerate();
        goals.extend(terms.map(|(at, term)| goal(Target::Term(at), term.feature(), 2, 40, wanted)));
        let step = 3;
        for (at, command) in commands() {
            for (index, option) in command.options.iter().enumerate().filter(|(_, option)| !option.is_informative()) {
                let id = (at, index);
                let (step, tries) = if option.hidden { (3 * step, 3) } else { (step, 16) };
                goals.push(goal(Target::Option(id), command.feature(option), step, tries, CASES_AN_OPTION));
                goals.extend(option.value.listed.iter().enumerate().map(|(position, value)| {
                    let feature = command.value_feature(option, value);
                    goal(Target::Value(id, position), feature, step + 1, tries / 2, CASES_AN_OPTION - 1)
                }));
            }
        }
        goals
    }

    /// The lowest goes next, so that every feature has its first tries before any has many. Nothing once it is done.
    pub fn turn(&self) -> Option<usize> {
        match self.working {
            None => (self.tries < self.max_tries).then_some(self.step * (1 + self.tries)),
            Some(_) => (self.shown < self.wanted && self.later_tries < 2 * self.wanted)
                .then_some(self.step * (3 + self.later_tries)),
        }
    }

    /// `reply` tells the ways of failing apart.
    pub fn note_failure(&mut self, reply: u64, lead: Lead) {
        if self.replies.insert(reply) {
            self.leads.push(lead);
            self.leads.drain(..self.leads.len().saturating_sub(MAX_LEADS));
        }
    }
}

//! Proposes what to do next in a web app, from the controls on pages that were reached.

use std::collections::VecDeque;

use fastrand::Rng;
use foldhash::HashMap;

use crate::generate::{FuzzInput, Generator, Observation, Parent};
use crate::generate::{one_in, weighted};
use crate::model::{Action, Case, Control, Outcome, Step, StepKind, Verb};

/// Behaviours in a trace; filling a form's fields does not count.
const MAX_DEPTH: usize = 8;
/// How seldom, as one in so many, a field gets an odd text, and the page is reloaded to see what was kept.
const ODD_TEXT: u32 = 4;
const RELOAD: u32 = 12;
const EDGE_TEXTS: [&str; 6] =
    ["", "  ", "<b>é & x</b>", "-1", "Pear", "a very long line of text that goes on and on and on and on and on"];

pub struct PageGenerator {
    launch: Step,
    /// Opening the app, and signing in if the user gave the steps for that.
    prefix: Vec<Action>,
    pending: VecDeque<Case>,
    /// How often each control was used.
    uses: HashMap<(String, String), u32>,
}

fn fitting_text(control: &Control, variant: usize) -> &'static str {
    let name = control.name.to_lowercase();
    let hints = [
        ("mail", "ann@example.org"),
        ("password", "secret-12"),
        ("date", "2021-03-04"),
        ("url", "http://example.org/"),
        ("time", "05:06"),
    ];
    match hints.iter().find(|(hint, _)| name.contains(hint) || control.role == *hint) {
        Some((_, text)) => text,
        None if control.role == "spinbutton" => ["2", "3", "10"][variant % 3],
        None => ["pear", "apple", "fig"][variant % 3],
    }
}

impl PageGenerator {
    pub fn new(launch: Step, sign_in: Vec<Action>) -> Self {
        let prefix: Vec<_> = [Action::on_page(Verb::Open)].into_iter().chain(sign_in).collect();
        let mut pages = PageGenerator { launch, prefix, pending: VecDeque::new(), uses: HashMap::default() };
        pages.pending.push_back(pages.start());
        pages
    }

    fn start(&self) -> Case {
        self.with(&Case::default(), self.prefix.clone())
    }

    fn with(&self, case: &Case, actions: Vec<Action>) -> Case {
        let steps = actions.into_iter().map(|action| Step { kind: StepKind::Action(action), ..self.launch.clone() });
        Case { files: Vec::new(), steps: case.steps.iter().cloned().chain(steps).collect() }
    }

    /// The actions that use one control. A button first gets the empty fields above it filled.
    fn actions(controls: &[Control], at: usize, is_plain: bool, rng: &mut Rng) -> Vec<Action> {
        let control = &controls[at];
        let mut text = |field: &Control| {
            if !is_plain && one_in(ODD_TEXT, rng) {
                EDGE_TEXTS[rng.usize(..EDGE_TEXTS.len())]
            } else {
                fitting_text(field, rng.usize(..3))
            }
        };
        if control.takes_text() {
            return vec![control.action(Verb::Enter, text(control))];
        }
        let form = controls[..at]
            .iter()
            .rev()
            .take_while(|field| control.role == "button" && field.role != "button" && field.role != "link");
        let fields: Vec<&Control> =
            form.filter(|field| field.takes_text() && (field.value.is_empty() || !is_plain)).collect();
        let mut actions: Vec<Action> =
            fields.into_iter().rev().map(|field| field.action(Verb::Fill, text(field))).collect();
        let others: Vec<&String> = control.options.iter().filter(|option| **option != control.value).collect();
        actions.push(
            rng.choice(others)
                .map_or_else(|| control.action(Verb::Click, ""), |option| control.action(Verb::Select, option)),
        );
        actions
    }
}

fn controls(outcome: &Outcome) -> Vec<Control> {
    Control::all_on(&outcome.last().stdout.text()).into_iter().filter(|control| !control.disabled).collect()
}

fn key(control: &Control) -> (String, String) {
    (control.role.clone(), control.name.replace(|letter: char| letter.is_ascii_digit(), ""))
}

impl Generator for PageGenerator {
    fn pressing(&mut self, _: &mut Rng) -> Option<FuzzInput> {
        self.pending.pop_front().map(FuzzInput::of)
    }

    fn fresh(&mut self, _: &mut Rng) -> FuzzInput {
        FuzzInput::of(self.start())
    }

    fn vary(&mut self, draft: &mut FuzzInput, parent: &Parent, rng: &mut Rng) -> bool {
        if draft.case.depth() > MAX_DEPTH + self.prefix.len() - 1 {
            return false;
        }
        let controls = controls(parent.outcome);
        let weights = controls
            .iter()
            .enumerate()
            .map(|(at, control)| (at, 1.0 / f64::from(2 + self.uses.get(&key(control)).unwrap_or(&0))));
        let actions = match weighted(weights, rng).filter(|_| !one_in(RELOAD, rng)) {
            Some(at) => {
                *self.uses.entry(key(&controls[at])).or_default() += 1;
                Self::actions(&controls, at, false, rng)
            }
            // A second reload shows nothing new, and a page without controls would get no end of them.
            None if draft.case.last_step().action().is_some_and(|last| last.verb == Verb::Reload) => return false,
            None => vec![Action::on_page(Verb::Reload)],
        };
        draft.case = self.with(&draft.case, actions);
        true
    }

    /// A control that no page had before is tried at once.
    fn learn(&mut self, draft: &FuzzInput, observed: &Observation) {
        let controls = controls(observed.outcome);
        for (at, control) in controls.iter().enumerate() {
            if observed.accepted
                && !self.uses.contains_key(&key(control))
                && draft.case.depth() < MAX_DEPTH + self.prefix.len()
            {
                self.uses.insert(key(control), 1);
                self.pending.push_back(
                    self.with(&draft.case, Self::actions(&controls, at, true, &mut Rng::with_seed(at as u64))),
                );
            }
        }
    }

    /// Every trace but the first depends on what the search reached.
    fn frozen(&self) -> Option<Box<dyn Generator>> {
        None
    }
}

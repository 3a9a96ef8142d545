//! Proposes what to do next in a web app, from the controls on pages that were reached.

use std::cell::RefCell;
use std::collections::{BTreeSet, VecDeque};
use std::rc::Rc;

use fastrand::Rng;
use foldhash::HashSet;
use generate::{Arrival, Atlas, Claim, Listed, one_in, weighted};
use generate::{Draft, Generator, Observation, Parent};
use model::{Action, Case, Control, FileEntry, Outcome, Step, StepKind, StepOutcome, Verb, quick_hash};

/// Behaviours in a trace; filling a form's fields does not count.
const MAX_DEPTH: usize = 8;
/// How seldom, as one in so many, a field gets an odd text, and the page is reloaded to see what was kept.
const ODD_TEXT: u32 = 4;
const RELOAD: u32 = 12;
/// How seldom a trace goes on from an action that changed nothing in view.
const AFTER_NOTHING: u32 = 8;
const EDGE_TEXTS: [&str; 6] =
    ["", "  ", "<b>é & x</b>", "-1", "Pear", "a very long line of text that goes on and on and on and on and on"];

const UPLOADS: [&str; 4] = ["data.csv", "data.json", "notes.txt", "dot.svg"];

/// A verb, a role, and a name without its digits.
type Use = (Verb, String, String);

pub struct PageGenerator {
    launch: Step,
    /// Opening the app, and signing in if the user gave the steps for that.
    prefix: Vec<Action>,
    pending: VecDeque<Case>,
    /// Those that were ever planned.
    uses: HashSet<Use>,
    atlas: Atlas,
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
        let mut pages = PageGenerator {
            launch,
            prefix,
            pending: VecDeque::new(),
            uses: HashSet::default(),
            atlas: Atlas::default(),
        };
        pages.pending.push_back(pages.start());
        pages
    }

    fn start(&self) -> Case {
        self.with(&Case::default(), self.prefix.clone())
    }

    fn with(&self, case: &Case, actions: Vec<Action>) -> Case {
        let mut case = case.clone();
        for action in actions {
            if action.verb == Verb::Upload && case.file(action.text.as_bytes()).is_none() {
                case.files.push(upload(&action.text));
            }
            case.steps.push(Step { kind: StepKind::Action(action), ..self.launch.clone() });
        }
        case
    }

    /// The actions that use one control. A button first gets the empty fields above it filled.
    fn actions(controls: &[Control], at: usize, is_plain: bool, rng: &mut Rng) -> Vec<Action> {
        let control = &controls[at];
        let mut fill = |field: &Control, verb: Verb| {
            if field.takes_file() {
                field.action(Verb::Upload, UPLOADS[if is_plain { 0 } else { rng.usize(..UPLOADS.len()) }])
            } else if !is_plain && one_in(ODD_TEXT, rng) {
                field.action(verb, EDGE_TEXTS[rng.usize(..EDGE_TEXTS.len())])
            } else {
                field.action(verb, fitting_text(field, rng.usize(..3)))
            }
        };
        let is_field = |field: &Control| field.takes_text() || field.takes_file();
        if is_field(control) {
            return vec![fill(control, Verb::Enter)];
        }
        let form = controls[..at]
            .iter()
            .rev()
            .take_while(|field| control.role == "button" && field.role != "button" && field.role != "link");
        let fields: Vec<&Control> =
            form.filter(|field| is_field(field) && (field.value.is_empty() || !is_plain)).collect();
        let mut actions: Vec<Action> = fields.into_iter().rev().map(|field| fill(field, Verb::Fill)).collect();
        let others: Vec<&String> = control.options.iter().filter(|option| **option != control.value).collect();
        actions.push(
            rng.choice(others)
                .map_or_else(|| control.action(Verb::Click, ""), |option| control.action(Verb::Select, option)),
        );
        actions
    }

    /// One way to use each control of the last page, and each of its gestures.
    fn moves(case: &Case, outcome: &Outcome, is_plain: bool, rng: &mut Rng) -> Vec<(Use, Vec<Action>)> {
        let mut controls = Control::all_on(&outcome.last().stdout.text());
        controls.retain(|control| !control.disabled);
        // A hover that follows another would make a trace endless, since neither counts towards its depth.
        let is_repeated = |gesture: &&Action| {
            gesture.prepares() && case.last_step().action().is_some_and(|last| last.verb == gesture.verb)
        };
        let gestures = outcome.last().gestures.iter().filter(|gesture| !is_repeated(gesture));
        let moves = (0..controls.len()).map(|at| Self::actions(&controls, at, is_plain, rng));
        let moves = moves.chain(gestures.map(|gesture| vec![gesture.clone()]));
        moves.filter_map(|actions| Some((use_of(actions.last()?), actions))).collect()
    }
}

fn use_of(action: &Action) -> Use {
    (action.verb, action.role.clone(), action.lasting_name().replace(|letter: char| letter.is_ascii_digit(), ""))
}

/// Pages with the same sorts of control are one state.
fn place_of(page: &StepOutcome) -> u64 {
    let controls = Control::all_on(&page.stdout.text());
    quick_hash(BTreeSet::from_iter(controls.iter().map(|control| quick_hash(use_of(&control.action(Verb::Click, ""))))))
}

fn upload(name: &str) -> FileEntry {
    let content: &[u8] = match name.rsplit('.').next() {
        Some("csv") => b"name,count\npear,2\nfig,10\n",
        Some("json") => br#"[{"name": "pear", "count": 2}, {"name": "fig", "count": 10}]"#,
        Some("svg") => br#"<svg xmlns="http://www.w3.org/2000/svg" width="8" height="8"/>"#,
        _ => b"pear\nfig\n",
    };
    FileEntry::file(name, content)
}

pub fn sources(shared: &Rc<RefCell<PageGenerator>>) -> Vec<Listed> {
    vec![
        Listed::function("controls", Claim::First, shared, |generator, _, _| {
            generator.pending.pop_front().map(Draft::of)
        }),
        Listed::function("workflows", Claim::Earned, shared, |generator, parents, rng| {
            generator.mutate(parents.pick(rng)?, rng)
        }),
    ]
}

impl Generator for PageGenerator {
    fn fresh(&self, _: &mut Rng) -> Draft {
        Draft::of(self.start())
    }

    fn mutate(&mut self, Parent { draft, outcome, .. }: Parent, rng: &mut Rng) -> Option<Draft> {
        let was_idle = matches!(&outcome.steps[..], [.., before, last] if before.stdout == last.stdout);
        if draft.case.depth() > MAX_DEPTH + self.prefix.len() - 1 || (was_idle && !one_in(AFTER_NOTHING, rng)) {
            return None;
        }
        let moves = Self::moves(&draft.case, &outcome, false, rng);
        let place = place_of(outcome.last());
        let weights = moves.iter().map(|(used, actions)| (actions, self.atlas.appeal(place, quick_hash(used), 1.0)));
        let actions = match weighted(weights, rng).filter(|_| !one_in(RELOAD, rng)) {
            Some(actions) => actions.clone(),
            // A second reload shows nothing new, and a page without controls would get no end of them.
            None if draft.case.last_step().action().is_some_and(|last| last.verb == Verb::Reload) => return None,
            None => vec![Action::on_page(Verb::Reload)],
        };
        Some(Draft::of(self.with(&draft.case, actions)))
    }

    /// What no page had before is tried at once.
    fn learn(&mut self, observed: &Observation) {
        let draft = observed.draft;
        if let ([.., before, last], Some(action)) = (&observed.outcome.steps[..], draft.case.last_step().action()) {
            let (place, has_changed) = (observed.accepted.then(|| place_of(last)), before.stdout != last.stdout);
            let arrival = Arrival { place, has_changed, is_news: observed.novelty > 0.0, cost: 0.0 };
            self.atlas.note(place_of(before), quick_hash(use_of(action)), arrival);
        }
        if !observed.accepted || draft.case.depth() >= MAX_DEPTH + self.prefix.len() {
            return;
        }
        for (used, actions) in Self::moves(&draft.case, observed.outcome, true, &mut Rng::with_seed(0)) {
            if self.uses.insert(used) {
                self.pending.push_back(self.with(&draft.case, actions));
            }
        }
    }

    /// Every trace but the first depends on what the search reached.
    fn frozen(&self) -> Option<Box<dyn Generator>> {
        None
    }
}

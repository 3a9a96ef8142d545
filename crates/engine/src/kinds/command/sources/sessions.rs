//! Long sessions with a full-screen program: finds the worlds in which it has something to show, and starts each
//! session in one of them with a few options, or takes the known way to a state that is still to be explored.

use std::collections::{BTreeMap, VecDeque};
use std::hash::Hash;
use std::rc::Rc;

use bstr::ByteSlice;
use fastrand::Rng;
use foldhash::HashSet;
use generate::{Draft, Observation, Parents, Policy, Purpose, Source, one_in, weighted};
use model::text::byte_pattern;
use model::{Bytes, Case, Event, Exit, Picture, Step, StepKind, Terminal, quick_hash};

use crate::kinds::command::CommandGenerator;
use crate::kinds::command::moves::{Editor, Move};
use crate::kinds::terminal::{Plan, Walker, any_terminal, worlds};
use crate::oracle::Tour;

const MAX_BASES: usize = 80;
const MAX_COMMANDS: usize = 30;
/// For a program that fails on the usual type, which it may take for a sign of a multiplexer.
const OTHER_TYPE: &str = "xterm-256color";
/// Of cases that seemed to want a terminal, and of those that left data for a later start.
const MAX_ASKED: usize = 12;
const MAX_SAVED: usize = 10;
/// So many starts of a pager get these keys.
const MAX_PAGED: usize = 2;
const PAGING_KEYS: [&str; 4] = [" ", "G", "j", "q"];
/// The share of sessions that go on from a known way to a state, and the longest such way, in gestures.
const ROUTED: f64 = 0.4;
const MAX_ROUTE: usize = 25;
const HANDED_OVER: f64 = 0.01;
/// Many at once, since the keys of a session cost the same under any, and two may matter only together.
const OPTION_COUNTS: [(usize, f64); 5] = [(0, 1.5), (1, 2.0), (3, 2.0), (6, 2.0), (12, 2.0)];
/// With more options than this, one that is refused would waste the others.
const FEW_OPTIONS: usize = 3;
/// How seldom, as one in so many, a session has a variable or a file of settings, and another size.
const SETTING: u32 = 8;
const OTHER_SIZE: u32 = 5;

/// A start that shows a full screen.
struct Base {
    draft: Draft,
    place: u64,
    /// The share of its rows that show something of their own.
    fill: f64,
    processes: usize,
    sessions: f64,
    news: f64,
}

/// The shortest known way to a state.
struct Route {
    start: Rc<Draft>,
    /// The place of its first screen.
    home: u64,
    plan: Plan,
}

pub enum Ticket {
    /// One of the worlds, which is a base if it shows a screen.
    World,
    Session {
        base: Option<usize>,
        plan: Plan,
    },
}

#[derive(Default)]
pub struct Sessions {
    /// Most programs never need one.
    walker: Option<Walker>,
    waiting: VecDeque<Draft>,
    bases: Vec<Base>,
    routes: BTreeMap<u64, Route>,
    seen: HashSet<u64>,
    asked: usize,
    saved: usize,
    paged: usize,
}

/// The last step gets a terminal, with no events.
fn on_terminal(mut case: Case, generator: &CommandGenerator) -> Draft {
    let step = case.last_step_mut();
    (step.kind, step.surroundings) = (StepKind::Terminal(Terminal::default()), Default::default());
    Draft::parsed(case, &generator.interface).with(Purpose::Question)
}

/// The first screen, if it is a full one.
fn first_screen<'a>(observed: &Observation<'a>) -> Option<Picture<'a>> {
    let result = observed.outcome.steps.get(observed.draft.case.steps.len() - 1)?;
    (result.exit == Exit::Running || !result.screens.is_empty()).then_some(())?;
    Picture::of(result.screen(0))
        .filter(|picture| picture.is_full_screen() && !Picture::shows_outside(result.screen(0)))
}

impl Sessions {
    fn is_new(&mut self, what: impl Hash) -> bool {
        self.seen.insert(quick_hash(what))
    }

    /// For each command, with the variables of the `first` step that showed a screen.
    fn add_worlds(&mut self, generator: &CommandGenerator, first: &Step) {
        let commands = generator.interface.commands.iter().filter(|command| !command.is_informative());
        for command in commands.take(MAX_COMMANDS) {
            for mut case in worlds(&generator.fixtures) {
                let step = case.last_step_mut();
                step.args.splice(0..0, command.path.iter().map(|word| Bytes::from(word.as_str())));
                step.env.clone_from(&first.env);
                self.waiting.push_back(on_terminal(case, generator));
            }
        }
    }

    fn add_base(&mut self, generator: &CommandGenerator, observed: &Observation, picture: &Picture) {
        let case = &observed.draft.case;
        let Some(first) = Tour::of(case, observed.outcome.last()).0.into_iter().next() else { return };
        if self.bases.len() < MAX_BASES && self.is_new((&picture.rows, case.steps.len())) {
            let fill = HashSet::from_iter(&picture.rows).len() as f64 / picture.rows.len() as f64;
            let processes = observed.outcome.last().pauses.processes.first().copied().unwrap_or(1);
            let mut draft = on_terminal(case.clone(), generator);
            // A real editor would be explored in the program's place.
            draft.case.last_step_mut().env.entry("EDITOR".into()).or_insert("echo".into());
            self.bases.push(Base { draft, place: first.place, fill, processes, sessions: 0.0, news: 0.0 });
        }
    }

    /// A few keys show with which options the program has started its pager.
    fn try_pager(&mut self, generator: &CommandGenerator, draft: &Draft) {
        if draft.case.events() == 0 && self.paged < MAX_PAGED && self.is_new(("pager", draft.case.last_step())) {
            self.paged += 1;
            let mut session = on_terminal(draft.case.clone(), generator);
            let events = PAGING_KEYS.map(|keys| Event::Keys(keys.into())).into();
            session.case.last_step_mut().kind = StepKind::Terminal(Terminal { events, ..Terminal::default() });
            self.waiting.push_back(session);
        }
    }

    /// A start after a run that left files shows what the program saved.
    fn add_saved(&mut self, generator: &CommandGenerator, Observation { draft, outcome, .. }: &Observation) {
        let (result, mut case) = (outcome.last(), draft.case.clone());
        let is_own = |file: &&model::FileEntry| case.file(&file.path).is_none() && !file.content.is_empty();
        let made = Vec::from_iter(result.files.iter().filter(is_own).map(|file| &file.path));
        let Some(base) = self.bases.first().filter(|_| !made.is_empty() && result.exit == Exit::Code(0)) else {
            return;
        };
        let again = match case.last_step_mut().terminal_mut() {
            Some(terminal) => {
                terminal.events.truncate(result.screens.0.len());
                case.last_step().clone()
            }
            None => {
                Step::with_args(generator.interface.commands[base.draft.line.command].path.iter().map(String::as_str))
            }
        };
        let is_home = made.iter().any(|path| path.starts_with(b"~") || path.starts_with(b"."));
        let may_keep = (is_home || draft.line.command != 0) && case.steps.len() < 3 && self.saved < MAX_SAVED;
        if may_keep && self.is_new((made, draft.line.command, case.steps.len())) {
            self.saved += 1;
            case.steps.push(again);
            self.waiting.push_back(on_terminal(case, generator));
        }
    }

    fn start(&self, generator: &CommandGenerator, rng: &mut Rng) -> Option<(Draft, Option<usize>, Plan, [u64; 2])> {
        let walker = self.walker.as_ref()?;
        let routes =
            self.routes.iter().map(|route| (route, walker.promise(*route.0).powi(2) / (4 + route.1.plan.len()) as f64));
        if let Some((place, route)) = (rng.f64() < ROUTED).then(|| weighted(routes, rng)).flatten() {
            return Some((route.start.as_base(), None, route.plan.clone(), [route.home, *place]));
        }
        // With more processes, the program has handed its file to another, or is still reading.
        let fewest = self.bases.iter().map(|base| base.processes).min()?;
        let appeal = |base: &Base| {
            let own = if base.processes > fewest { HANDED_OVER } else { 1.0 };
            own * base.fill.powi(2) * (4.0 + base.news)
                / (2.0 + base.sessions)
                / base.draft.case.steps.len().pow(2) as f64
        };
        let at = weighted(self.bases.iter().map(appeal).enumerate(), rng)?;
        let count = weighted(OPTION_COUNTS, rng)?.min(generator.interface.option_count().div_ceil(3));
        let policy = if count > FEW_OPTIONS { Policy::Safe } else { Policy::Learned };
        let mut editor = Editor::new(generator, self.bases[at].draft.as_base().under(policy), rng);
        for _ in 0..count {
            let id = generator
                .pick_option(&editor.draft, editor.rng)
                .filter(|id| editor.draft.line.flags().all(|flag| flag.id != *id));
            id.and_then(|id| editor.apply(Move::Add(id)));
        }
        for setting in [Move::SetVariable, Move::ConfigFile] {
            one_in(SETTING, editor.rng).then(|| editor.apply(setting));
        }
        let mut draft = editor.draft;
        draft.edit(|line| line.remove_flags(|flag| flag.option(&generator.interface).is_informative()));
        if one_in(OTHER_SIZE, rng) {
            draft.case.last_step_mut().kind = StepKind::Terminal(any_terminal(rng));
        }
        Some((draft, Some(at), Plan::new(), [self.bases[at].place; 2]))
    }
}

impl Source<CommandGenerator> for Sessions {
    type Ticket = Ticket;

    fn next(&mut self, generator: &mut CommandGenerator, _: &dyn Parents, rng: &mut Rng) -> Option<(Draft, Ticket)> {
        if let Some(draft) = self.waiting.pop_front_if(|_| self.bases.len() < 2 || rng.bool()) {
            return Some((draft, Ticket::World));
        }
        let (mut draft, base, route, places) = self.start(generator, rng)?;
        let plan = self.walker.as_ref()?.walk(&draft.case, route, places, rng);
        draft.case.last_step_mut().terminal_mut()?.events =
            plan.iter().flat_map(|(_, events)| events).cloned().collect();
        Some((draft.with(Purpose::Question), Ticket::Session { base, plan }))
    }

    fn redeem(&mut self, generator: &mut CommandGenerator, ticket: Ticket, observed: Option<&Observation>) {
        let Some(observed) = observed.filter(|it| !generator.screens.is_pagers(it.outcome.last())) else { return };
        let (picture, case) = (first_screen(observed), &observed.draft.case);
        let (base, plan) = match ticket {
            Ticket::World => return picture.iter().for_each(|picture| self.add_base(generator, observed, picture)),
            Ticket::Session { base, plan } => (base, plan),
        };
        // The scope may have given the case other steps or none of its keys.
        let is_as_planned = case.last_step().terminal().is_some() && observed.outcome.steps.len() == case.steps.len();
        let Some(walker) = self.walker.as_mut().filter(|_| is_as_planned) else { return };
        let (lesson, start) = (walker.learn(&plan, observed), Rc::new(observed.draft.as_base()));
        if let Some(base) = base.map(|at| &mut self.bases[at]) {
            (base.sessions, base.news) = (base.sessions + 1.0, base.news + lesson.news as f64);
        }
        if observed.outcome.last().pauses.processes.first() > self.bases.iter().map(|base| &base.processes).min() {
            return;
        }
        let home = lesson.reached.first().map_or(0, |(place, _)| *place);
        for (place, length) in lesson.reached.into_iter().filter(|(_, length)| *length <= MAX_ROUTE) {
            if self.routes.get(&place).is_none_or(|known| length <= known.plan.len()) {
                self.routes.insert(place, Route { start: start.clone(), home, plan: plan[..length].to_vec() });
            }
        }
    }

    fn observe(&mut self, generator: &mut CommandGenerator, observed: &Observation) {
        let (draft, result) = (observed.draft, observed.outcome.last());
        if !generator.screens.is_possible || !generator.confines_files {
            return;
        } else if generator.screens.is_pagers(result) {
            return self.try_pager(generator, draft);
        } else if let Some(picture) = first_screen(observed) {
            generator.screens.has_screen = true;
            if self.walker.is_none() {
                self.walker = Some(Walker::new(&generator.interface));
                self.add_worlds(generator, draft.case.last_step());
            }
            // What the user gave, or data in a format that the program asks for, may be the only thing that it shows.
            let formats =
                Vec::from_iter(draft.case.data().filter_map(|data| Some(generate::formats::recognised(data)?.name())));
            let is_seed = matches!(draft.purpose, Purpose::Seed);
            let is_plain = draft.line.flags().count() <= usize::from(self.bases.len() < 2) && draft.case.events() == 0;
            if is_seed
                || (is_plain && self.is_new((draft.line.command, formats.first(), draft.line.operands().count())))
            {
                self.add_base(generator, observed, &picture);
            }
        } else if draft.case.last_step().terminal().is_some() {
            let has_crashed = result.exit != Exit::Running && result.stdout.contains_str("Traceback");
            let blames_type =
                !observed.accepted && byte_pattern!(r"(?-u)\bTERM\b|screen-256color").is_match(&result.stdout);
            if (has_crashed || blames_type) && !generator.screens.has_screen && self.is_new(OTHER_TYPE) {
                let mut case = draft.case.clone();
                case.last_step_mut().env.insert("TERM".into(), OTHER_TYPE.into());
                self.waiting.push_back(on_terminal(case, generator));
            }
        } else if draft.case.is_on_pipes() && draft.line.informative(&generator.interface).is_none() {
            let is_wanting = (!observed.accepted && learn::wants_terminal(&result.stderr))
                || result.stdout.starts_with(b"\x1b[?1049h")
                || observed.outcome.timed_out();
            if is_wanting && !generator.screens.has_screen && self.asked < MAX_ASKED {
                self.asked += 1;
                self.waiting.push_back(on_terminal(draft.case.clone(), generator));
            }
        }
        if !result.files.is_empty() && !self.bases.is_empty() {
            self.add_saved(generator, observed);
        }
    }
}

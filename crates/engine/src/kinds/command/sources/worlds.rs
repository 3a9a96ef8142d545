//! Finds the worlds in which the original does more. A plain call is run again among a project's files, in a
//! repository, with a folder as its operand, and with sources in many languages.

use std::collections::VecDeque;

use fastrand::Rng;
use foldhash::{HashMap, HashSet};
use generate::{Draft, Observation, Parents, Purpose, Source, paths, project};
use learn::Item;
use model::StepOutcome;
use model::text::pattern;

use crate::kinds::command::CommandGenerator;
use crate::kinds::command::moves::{Editor, Move};

/// So many calls of each command that work are tried in each world.
const CALLS: usize = 2;
const MAX_CALL_BYTES: usize = 300;
/// A program may repeat the name of its operand, and do no more.
const ECHO_BYTES: usize = 4;

#[derive(Clone, Copy)]
pub enum World {
    WorkFolder,
    /// The ready-made folder with this number.
    Fixture(usize),
    Folder,
    /// Any program does more with more files, so sources are first given with endings that mean nothing.
    Disguised,
    Sources,
}

#[derive(Default)]
pub struct Worlds {
    /// Each with how much the call did outside the world.
    waiting: VecDeque<(Draft, World, usize)>,
    /// By command: the calls that were tried, and whether the bare one was.
    calls: HashMap<usize, usize>,
    bare: HashSet<usize>,
}

fn amount(result: &StepOutcome) -> usize {
    result.stdout.len() + result.files.iter().map(|file| file.path.len() + file.content.len()).sum::<usize>()
}

fn place(call: &Draft, world: World, generator: &CommandGenerator) -> Draft {
    let mut draft = call.as_base().with(Purpose::Question);
    if matches!(world, World::Folder | World::Disguised | World::Sources) {
        let files = std::mem::take(&mut draft.case.files);
        draft.case.last_step_mut().stdin.clear();
        draft.edit(|line| line.remove_operands(|name| files.iter().any(|file| file.path == *name)));
    }
    let case = &mut draft.case;
    match world {
        World::WorkFolder => project::plant(case, ""),
        World::Fixture(at) => generator.fixtures[at].iter().for_each(|file| _ = paths::put(case, file.clone())),
        World::Folder => project::plant(case, "d/"),
        World::Disguised | World::Sources => _ = project::plant_sources(case, "", &[], &mut Rng::with_seed(0)),
    }
    if matches!(world, World::Disguised) {
        case.files.iter_mut().for_each(|file| file.path.0.reverse());
    }
    let operands = match world {
        World::Folder => vec!["d".into()],
        World::Disguised | World::Sources => case.files.iter().map(|file| file.path.clone()).collect(),
        World::WorkFolder | World::Fixture(_) => Vec::new(),
    };
    draft.edit(|line| operands.into_iter().for_each(|name| line.push(Item::Operand(name))));
    draft
}

impl Worlds {
    fn plan(&mut self, generator: &CommandGenerator, call: &Draft, amount: usize) {
        let fixtures = (0..generator.fixtures.len()).map(World::Fixture);
        let worlds = fixtures.chain([World::WorkFolder, World::Folder, World::Disguised]);
        self.waiting.extend(worlds.map(|world| (place(call, world, generator), world, amount)));
        // Many programs enter a folder only when they are told to.
        let options = generator.interface.commands[call.line.command].options.iter().enumerate();
        for (at, _) in options.filter(|(_, option)| pattern!("^-[rR]$|^--?recurs").is_match(option.name())) {
            let rng = &mut Rng::with_seed(0);
            let told = Editor::new(generator, place(call, World::Folder, generator), rng);
            self.waiting
                .extend(told.once(Move::Add((call.line.command, at))).map(|told| (told, World::Folder, amount)));
        }
    }
}

impl Source<CommandGenerator> for Worlds {
    type Ticket = (World, usize);

    fn next(&mut self, _: &mut CommandGenerator, _: &dyn Parents, _: &mut Rng) -> Option<(Draft, Self::Ticket)> {
        self.waiting.pop_front().map(|(draft, world, amount)| (draft, (world, amount)))
    }

    fn redeem(&mut self, generator: &mut CommandGenerator, (world, before): Self::Ticket, seen: Option<&Observation>) {
        let Some(Observation { draft, outcome, accepted, .. }) = seen else { return };
        let (now, count) = (if *accepted { amount(outcome.last()) } else { 0 }, draft.line.operands().count());
        let (slot, _) = generator.operand_slot(draft.line.command, count.saturating_sub(1), count);
        match world {
            World::Disguised => self.waiting.push_front((place(draft, World::Sources, generator), World::Sources, now)),
            _ if now <= before => {}
            World::Folder if now <= before + ECHO_BYTES => {}
            World::WorkFolder => generator.values.walks.work_folder = true,
            World::Fixture(_) => generator.values.walks.fixtures = true,
            World::Folder => {
                generator.values.walks.operands = true;
                generator.values.places.note_taken(slot, "project");
            }
            World::Sources => generator.values.places.note_taken(slot, "sources"),
        }
    }

    fn observe(&mut self, generator: &mut CommandGenerator, observed: &Observation) {
        let (draft @ Draft { case, line, .. }, result) = (observed.draft, observed.outcome.last());
        let is_plain = case.size() < MAX_CALL_BYTES && case.steps.len() == 1 && case.is_on_pipes();
        if !is_plain || observed.is_costly() || generator.interface.commands[line.command].is_stated {
            return;
        }
        let has_only_words = line.items().iter().all(|item| matches!(item, Item::Word(_)));
        let is_bare = has_only_words && case.files.is_empty() && self.bare.insert(line.command);
        let reads_data = case.data().any(|data| !data.is_empty()) && case.files.len() < 2;
        let works = observed.accepted && amount(result) > 0 && line.flags().count() < 2 && reads_data;
        let calls = self.calls.entry(line.command).or_default();
        if is_bare || (works && *calls < CALLS) {
            *calls += usize::from(!is_bare);
            self.plan(generator, draft, if observed.accepted { amount(result) } else { 0 });
        }
    }
}

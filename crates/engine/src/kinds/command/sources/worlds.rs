//! Finds the worlds in which the original does more: a call that works is run again among a project's files, in a
//! repository, and with a folder as its operand.

use fastrand::Rng;
use foldhash::{HashMap, HashSet};
use generate::{Draft, Observation, Parents, Purpose, Source, paths, project};
use learn::Item;
use model::StepOutcome;

use crate::kinds::command::CommandGenerator;

/// So many calls of each command are tried in each world.
const CALLS: usize = 3;
const MAX_CALL_BYTES: usize = 300;

#[derive(Clone, Copy)]
pub enum World {
    WorkFolder,
    Operand,
    /// The ready-made folder with this number.
    Fixture(usize),
}

#[derive(Default)]
pub struct Worlds {
    /// Each with how much the call did outside the world. The last is taken next.
    waiting: Vec<(Draft, World, usize)>,
    /// By command: the calls that were tried, and whether the bare one was.
    calls: HashMap<usize, usize>,
    bare: HashSet<usize>,
}

fn amount(result: &StepOutcome) -> usize {
    result.stdout.len() + result.files.iter().map(|file| file.path.len() + file.content.len()).sum::<usize>()
}

impl Worlds {
    fn plan(&mut self, generator: &CommandGenerator, call: &Draft, amount: usize) {
        let fixtures = (0..generator.fixtures.len()).map(World::Fixture);
        for world in fixtures.chain([World::Operand, World::WorkFolder]) {
            let mut draft = call.as_base().with(Purpose::Question);
            match world {
                World::WorkFolder => project::plant(&mut draft.case, ""),
                World::Fixture(at) => {
                    generator.fixtures[at].iter().for_each(|file| _ = paths::put(&mut draft.case, file.clone()))
                }
                World::Operand => {
                    let files = std::mem::take(&mut draft.case.files);
                    draft.case.last_step_mut().stdin.clear();
                    draft.edit(|line| line.remove_operands(|name| files.iter().any(|file| file.path == *name)));
                    draft.edit(|line| line.push(Item::Operand("d".into())));
                    project::plant(&mut draft.case, "d/");
                }
            }
            self.waiting.push((draft, world, amount));
        }
    }
}

impl Source<CommandGenerator> for Worlds {
    type Ticket = (World, usize);

    fn next(&mut self, _: &mut CommandGenerator, _: &dyn Parents, _: &mut Rng) -> Option<(Draft, Self::Ticket)> {
        self.waiting.pop().map(|(draft, world, amount)| (draft, (world, amount)))
    }

    fn redeem(&mut self, generator: &mut CommandGenerator, (world, before): Self::Ticket, seen: Option<&Observation>) {
        let Some(seen) = seen.filter(|seen| seen.accepted && amount(seen.outcome.last()) > before + "d/\n".len())
        else {
            return;
        };
        match world {
            World::WorkFolder => generator.values.walks.work_folder = true,
            World::Fixture(_) => generator.values.walks.fixtures = true,
            World::Operand => {
                let count = seen.draft.line.operands().count();
                let (slot, _) = generator.operand_slot(seen.draft.line.command, count - 1, count);
                generator.values.walks.operands = true;
                generator.values.note_taken(slot, "project");
            }
        }
    }

    fn observe(&mut self, generator: &mut CommandGenerator, observed: &Observation) {
        let (draft @ Draft { case, line, .. }, result) = (observed.draft, observed.outcome.last());
        let has_only_words = line.items().iter().all(|item| matches!(item, Item::Word(_)));
        let is_bare = has_only_words && case.files.is_empty() && !self.bare.contains(&line.command);
        let works = observed.accepted && amount(result) > 0 && line.flags().count() < 2 && case.files.len() < 2;
        let calls = self.calls.entry(line.command).or_default();
        if (is_bare || (works && *calls < CALLS))
            && case.size() < MAX_CALL_BYTES
            && case.steps.len() == 1
            && case.is_on_pipes()
            && !observed.is_costly()
            && !generator.interface.commands[line.command].is_stated
        {
            *calls += usize::from(!is_bare);
            self.bare.extend(is_bare.then_some(line.command));
            self.plan(generator, draft, if observed.accepted { amount(result) } else { 0 });
        }
    }
}

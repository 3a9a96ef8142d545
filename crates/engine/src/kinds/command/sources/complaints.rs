//! Makes what the original says is missing, and learns from the answer where it wants files.

use bstr::ByteSlice;
use fastrand::Rng;
use foldhash::HashMap;
use generate::{Draft, Observation, Parents, Purpose, Source, fitting, formats, paths, trees};
use learn::{Item, missing_in};
use model::words::{Echoes, whole_words};
use model::{Bytes, Case, FileEntry, FileKind, quick_hash};

use crate::kinds::command::CommandGenerator;
use crate::kinds::command::moves::input;

/// One complaint is followed this often, and then only while following it works.
const TRIES: i32 = 3;
const MAX_WAITING: usize = 60;
const MAX_COMPLAINTS: usize = 20_000;
const MAX_FILES: usize = 60;

/// Where a missing name came from.
#[derive(Clone, Copy, PartialEq, Hash)]
enum Origin {
    Argument,
    Input,
    /// The program looks for it by itself.
    Program,
}

#[derive(Clone, Copy, PartialEq)]
enum Remedy {
    File,
    Folder,
    Parent,
}

pub struct Answer {
    complaint: u64,
    said: Bytes,
    /// A file that it can do without is not its input.
    was_refused: bool,
    origin: Origin,
    remedy: Remedy,
    names: Vec<Bytes>,
}

#[derive(Default)]
pub struct Complaints {
    /// It follows those about arguments, of which guessed values bring no end, and not the others.
    is_about_arguments: bool,
    /// The last is taken next, since it has come furthest.
    waiting: Vec<(Draft, Answer)>,
    /// A file that the program looks for by itself, with each sample in it.
    filled: Vec<Draft>,
    /// For each complaint, how often it was followed in vain.
    failures: HashMap<u64, i32>,
}

impl Complaints {
    pub fn about_arguments() -> Self {
        Complaints { is_about_arguments: true, ..Complaints::default() }
    }
}

fn origin_of(name: &[u8], case: &Case) -> Origin {
    let holds = |text: &Bytes| whole_words(text, name).next().is_some();
    match (case.last_step().args.iter().any(holds), case.data().any(holds)) {
        (true, _) => Origin::Argument,
        (_, true) => Origin::Input,
        _ => Origin::Program,
    }
}

fn message<'a>(observed: &Observation<'a>) -> &'a Bytes {
    let result = observed.outcome.last();
    if result.stderr.is_empty() && !result.exit.is_success() { &result.stdout } else { &result.stderr }
}

fn missing(observed @ Observation { draft, .. }: &Observation) -> Vec<Bytes> {
    let can_be_made = |name: &Bytes| {
        FileEntry::file(name.clone(), "").validate().is_ok()
            && name != "missing"
            && !fitting::is_path(name, &draft.case)
    };
    missing_in(message(observed)).into_iter().filter(can_be_made).collect()
}

impl Source<CommandGenerator> for Complaints {
    type Ticket = Option<Answer>;

    fn next(
        &mut self,
        generator: &mut CommandGenerator,
        _: &dyn Parents,
        rng: &mut Rng,
    ) -> Option<(Draft, Self::Ticket)> {
        if let Some(draft) = self.filled.pop_if(|_| self.waiting.is_empty() || rng.bool()) {
            return Some((draft, None));
        }
        let (mut draft, answer) = self.waiting.pop()?;
        if answer.origin == Origin::Program && answer.was_refused {
            draft.case.last_step_mut().stdin.clear();
        }
        for name in &answer.names {
            let data = match answer.origin {
                Origin::Argument if !input(&draft.case).is_empty() => input(&draft.case).to_vec(),
                _ => generator.values.data(draft.line.command, &mut Draft::default(), rng).0,
            };
            match (answer.remedy, name.rsplit_once_str("/")) {
                (Remedy::File, _) => _ = paths::put(&mut draft.case, FileEntry::file(name.clone(), data)),
                (Remedy::Folder, _) => trees::plant(&mut draft.case, &format!("{}/", name.text()), &data, rng),
                (Remedy::Parent, Some((parent, _))) => {
                    _ = paths::put(&mut draft.case, FileEntry::of_kind(parent, FileKind::Dir))
                }
                (Remedy::Parent, None) => {}
            }
        }
        Some((draft.with(Purpose::Question), Some(answer)))
    }

    fn redeem(&mut self, generator: &mut CommandGenerator, answer: Self::Ticket, observed: Option<&Observation>) {
        let (Some(answer), Some(observed @ Observation { draft, .. })) = (answer, observed) else { return };
        let (result, name) = (observed.outcome.last(), &answer.names[0]);
        if observed.accepted && (observed.novelty > 0.0 || answer.origin == Origin::Input) {
            self.failures.remove(&answer.complaint);
        }
        let is_content = observed.accepted && result.stderr.is_empty();
        match (answer.origin, answer.remedy) {
            (Origin::Program, Remedy::File)
                if answer.said != *message(observed) && !missing(observed).contains(name) =>
            {
                if !answer.was_refused || !generator.values.places.note_own_file(name) {
                    return;
                }
                let texts = generator.values.samples.contents().filter(|text| formats::is_text(text));
                for text in Rng::with_seed(0).choose_multiple(texts, MAX_WAITING) {
                    let mut filled = draft.as_base();
                    filled.case.files.retain(|file| file.path != *name);
                    filled.case.files.insert(0, FileEntry::file(name.clone(), text.clone()));
                    self.filled.push(filled);
                }
            }
            (Origin::Input, Remedy::File)
                if is_content && draft.case.last_step().stdin.lines().any(|line| **name == *line) =>
            {
                generator.values.note_listing();
            }
            (Origin::Argument, Remedy::File | Remedy::Folder) if is_content => {
                let at = draft.line.positions(|item: &Item| item.values().first() == Some(name));
                if let Some((slot, _)) = at.first().and_then(|at| generator.slot_at(&draft.line, (*at, 0))) {
                    generator
                        .values
                        .places
                        .note_taken(slot, if answer.remedy == Remedy::File { "file" } else { "folder" });
                }
            }
            _ => {}
        }
    }

    fn observe(&mut self, _: &mut CommandGenerator, observed: &Observation) {
        let case = &observed.draft.case;
        if !case.is_on_pipes() || case.files.len() > MAX_FILES || observed.is_costly() {
            return;
        }
        if self.failures.len() > MAX_COMPLAINTS {
            self.failures.clear();
        }
        let names = Vec::from_iter(missing(observed).into_iter().map(|name| (origin_of(&name, case), name)));
        let of = |origin| Vec::from_iter(names.iter().filter(|(own, _)| *own == origin).map(|(_, name)| name.clone()));
        // A program that lacks one of the files that its input lists mostly lacks them all.
        let mut listed = of(Origin::Input);
        if listed.first().is_some_and(|name| input(case).lines().any(|line| **name == *line)) {
            listed.extend(
                input(case)
                    .lines()
                    .take(MAX_FILES)
                    .map(Bytes::from)
                    .filter(|line| FileEntry::file(line.clone(), "").validate().is_ok()),
            );
        }
        // An odd value may break a message up, and its words would pass for names.
        let is_plain = case.last_step().args.iter().all(|arg| !arg.is_empty() && arg.iter().all(u8::is_ascii_graphic));
        let own = of(Origin::Program).into_iter().filter(|_| is_plain).rev().map(|name| (Origin::Program, vec![name]));
        for (origin, names) in own.chain([(Origin::Argument, of(Origin::Argument)), (Origin::Input, listed)]) {
            let Some(complaint) = names
                .first()
                .filter(|_| self.is_about_arguments == (origin == Origin::Argument))
                .map(|name| key(observed, origin, name))
            else {
                continue;
            };
            let failures = self.failures.entry(complaint).or_default();
            *failures += 1;
            // Later, each further try waits twice as long.
            let is_due = if origin == Origin::Program {
                *failures == 1
            } else {
                *failures <= TRIES || failures.count_ones() == 1
            };
            let remedies = [Remedy::Parent, Remedy::Folder, Remedy::File].into_iter().filter(|remedy| match remedy {
                Remedy::Parent => names[0].contains(&b'/'),
                Remedy::Folder => names.len() == 1,
                Remedy::File => true,
            });
            let answer = |remedy| {
                (
                    observed.draft.as_base(),
                    Answer {
                        complaint,
                        said: message(observed).clone(),
                        was_refused: !observed.outcome.last().exit.is_success(),
                        origin,
                        remedy,
                        names: names.clone(),
                    },
                )
            };
            self.waiting.extend(remedies.filter(|_| is_due).map(answer));
        }
        self.waiting.drain(..self.waiting.len().saturating_sub(MAX_WAITING));
    }
}

/// Tells complaints apart by their wording, and by the name where that is the program's own.
fn key(observed @ Observation { draft, .. }: &Observation, origin: Origin, name: &Bytes) -> u64 {
    match origin {
        Origin::Program => quick_hash(name),
        _ => quick_hash((Echoes::of(&draft.case).template(message(observed)), origin, draft.line.command)),
    }
}

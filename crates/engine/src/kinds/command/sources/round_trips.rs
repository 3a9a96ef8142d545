//! Plans cases in which one mode of the program reads what another wrote.

use bstr::ByteSlice;
use fastrand::Rng;
use generate::samples::{ending_of, signature};
use generate::{Draft, Observation, formats, paths};
use learn::OptionId;
use model::text::pattern;
use model::{Bytes, Case, FileEntry, Interface, Opt, Step, StepOutcome, Takes};

use super::agenda::{Agenda, MAX_BASE_BYTES, MAX_MOVES};
use crate::kinds::command::CommandGenerator;
use crate::kinds::command::moves::Move;

/// What a program writes may be larger than a case that is built on.
const MAX_WRITTEN_BYTES: usize = 16 * MAX_BASE_BYTES;
/// The kinds of output that every mode is given. Others go only to the modes that are named like readers.
const MAX_KINDS: usize = 4;

pub fn watch(agenda: &mut Agenda, generator: &CommandGenerator, observed: &Observation) {
    let (draft, result, interface) = (observed.draft, observed.outcome.last(), &generator.interface);
    let step = draft.case.last_step();
    if !observed.accepted {
        return;
    } else if is_plain_filtering(&draft.case, result) {
        if result.stdout != step.stdin && agenda.is_new(("output", step.args.len())) {
            agenda.feed_back(interface, step, &result.stdout);
        }
    } else if is_archive_of_files(&draft.case, &result.stdout) && agenda.is_new("archive") {
        agenda.feed_back(interface, &Step::default(), &result.stdout);
    }
    if lists_its_files(&draft.case, &result.stdout) && (0..MAX_KINDS).any(|turn| agenda.is_new(("listing", turn))) {
        // The program may check the files against what it said of them.
        let steps = vec![Step { stdin: result.stdout.clone(), ..Step::default() }];
        agenda.add(Draft::of(Case { files: draft.case.files.clone(), steps }));
    }
    if observed.novelty > 0.0 && draft.case.is_on_pipes() && !(result.stdout.is_empty() && result.files.is_empty()) {
        agenda.try_to_undo(interface, draft, &result.stdout);
        agenda.hand_on(generator, draft, result);
    }
}

/// Stdin in and stdout out, with next to no arguments.
pub fn is_plain_filtering(case: &Case, result: &StepOutcome) -> bool {
    let step = case.last_step();
    let has_few_args = step.args.len() < 3 && step.args.iter().all(|arg| arg.len() < 4);
    let filters = !step.stdin.is_empty() && !result.stdout.is_empty();
    let is_bare = case.files.is_empty() && step.terminal().is_none();
    has_few_args && filters && is_bare
}

fn lists_its_files(case: &Case, output: &[u8]) -> bool {
    let is_named = |file: &&FileEntry| file.path.len() > 3 && output.contains_str(&file.path);
    output.len() < MAX_WRITTEN_BYTES
        && case.last_step().args.len() < 3
        && case.files.iter().filter(is_named).count() > 2
}

fn is_archive_of_files(case: &Case, output: &[u8]) -> bool {
    let is_held = |file: &FileEntry| {
        file.content.len() > 2 && output.contains_str(&file.path) && output.contains_str(&file.content)
    };
    output.contains(&0) && case.files.iter().any(is_held)
}

impl Agenda {
    /// What the program printed, it may also read: from stdin or from a file.
    fn feed_back(&mut self, interface: &Interface, step: &Step, output: &Bytes) {
        let piped = Case::single(Step { stdin: output.clone(), ..step.clone() });
        let mut filed = Case::single(Step { stdin: Bytes::default(), ..step.clone() });
        let name = paths::plain_file(&mut filed, formats::of(output).endings()[0], output);
        filed.last_step_mut().args.push(name);
        for fed in [piped, filed] {
            let undoing = interface.commands[0].options.iter().enumerate().filter(|(_, option)| may_undo(option));
            self.plan(&Draft::parsed(fed, interface), undoing.take(MAX_MOVES).map(|(at, _)| Move::Add((0, at))));
        }
    }

    /// What was encoded or summed under some options is decoded or checked only under the same ones.
    fn try_to_undo(&mut self, interface: &Interface, draft: &Draft, output: &Bytes) {
        let Draft { case, line, .. } = draft;
        let options = interface.commands[line.command].options.iter().enumerate();
        let undoing: Vec<OptionId> =
            options.filter(|(_, option)| surely_undoes(option)).map(|(at, _)| (line.command, at)).collect();
        let used: Vec<OptionId> = line.flags().map(|flag| flag.id).collect();
        if used.iter().any(|id| undoing.contains(id)) {
            // Many options are for this direction alone.
            if !output.is_empty() && self.is_new(("undone", line.command)) {
                let options = 0..interface.commands[line.command].options.len().min(4 * MAX_MOVES);
                self.plan_first(draft, options.map(|at| Move::Add((line.command, at))));
            }
            return;
        }
        let is_fit = used.len() < 3 && (2..MAX_BASE_BYTES).contains(&output.len());
        let reads_file = line.operands().next().is_some_and(|name| case.file(name).is_some());
        let has_data = reads_file || !case.last_step().stdin.is_empty();
        if !undoing.is_empty() && is_fit && has_data && self.is_new(("undo", used, reads_file)) {
            let mut fed = draft.as_base();
            fed.edit(|line| line.remove_operands(|_| true));
            fed.case.last_step_mut().stdin = output.clone();
            self.plan_first(&fed, undoing.iter().copied().map(Move::Add));
            // An option for writing may be refused when reading.
            fed.edit(|line| line.remove_flags(|_| true));
            if self.is_new(("undo plainly", line.command, reads_file)) {
                self.plan(&fed, undoing.into_iter().map(Move::Add));
            }
        }
    }

    /// Gives what an accepted case wrote to the other modes, under the name that the program gave it.
    fn hand_on(&mut self, generator: &CommandGenerator, Draft { case, line, .. }: &Draft, result: &StepOutcome) {
        let interface = &generator.interface;
        let is_product = |file: &&FileEntry| {
            file.kind.is_file() && !file.path.starts_with(b"~") && file.path != *StepOutcome::REQUESTS
        };
        let (file, is_printed) = match result.files.iter().filter(is_product).find(|file| is_handed_over(file)) {
            Some(file) => (FileEntry::file(file.path.clone(), file.content.clone()), false),
            None => {
                let ending = generator.values.ending(&result.stdout, &mut Rng::with_seed(0));
                (FileEntry::file(format!("a{ending}"), result.stdout.clone()), true)
            }
        };
        let content = &file.content;
        if !(2..MAX_WRITTEN_BYTES).contains(&content.len()) || case.data().any(|data| data == content) {
            return;
        }
        let is_text = formats::is_text(content);
        let kind = (formats::of(content).name(), signature(content).filter(|_| !is_text).map(|start| &start[..2]));
        let writers: Vec<OptionId> = line
            .flags()
            .filter(|flag| is_named_like_a_writer(flag.option(interface).name()))
            .map(|flag| flag.id)
            .collect();
        // A name that the program chose tells its readers something. One that it was given does not.
        let is_given = is_printed || case.last_step().args.iter().any(|arg| arg.ends_with(&file.path));
        let ending = (!is_given).then(|| ending_of(&file.path.text()).to_owned());
        let is_for_all = (!is_text || !is_printed)
            && self.is_new(("kind of output", kind, &ending))
            && (0..MAX_KINDS).any(|turn| self.is_new(("turn of all modes", turn, ending.is_some())));
        let is_writer = !writers.is_empty()
            || interface.commands[line.command].path.iter().any(|word| is_named_like_a_writer(word));
        if !(is_for_all || (is_writer && self.is_new(("writer", line.command, writers, kind.0, is_printed)))) {
            return;
        }
        // The option that named the file for writing may name it for reading too.
        let naming = line.flags().find(|flag| flag.values.contains(&file.path));
        let naming = naming.map(|flag| flag.render());
        for mode in modes(interface, is_for_all) {
            let call = |args: &[Bytes]| Step::with_args([&mode.args, args].concat());
            let filed = |args: &[Bytes]| Case { files: vec![file.clone()], steps: vec![call(args)] };
            let piped = (!mode.takes_file).then(|| Case::single(Step { stdin: content.clone(), ..call(&[]) }));
            let named = naming.as_ref().filter(|_| !mode.takes_file).map(|args| filed(args));
            for fed in [Some(filed(std::slice::from_ref(&file.path))), piped, named].into_iter().flatten() {
                self.add(Draft::of(fed));
            }
        }
    }
}

/// The start of a command line that may read a file.
struct Mode {
    args: Vec<Bytes>,
    /// It ends with an option whose value is that file.
    takes_file: bool,
}

/// Those that are named like readers, and after them the others if `with_all`.
fn modes(interface: &Interface, with_all: bool) -> Vec<Mode> {
    let mut modes = Vec::new();
    for command in interface.commands.iter().filter(|command| !command.is_informative()) {
        let path = || command.path.iter().map(|word| Bytes::from(word.as_str()));
        let is_reader = command.path.iter().any(|word| is_named_like_a_reader(word));
        modes.push((is_reader, Mode { args: path().collect(), takes_file: false }));
        for option in command.options.iter().filter(|option| !option.is_informative()) {
            let takes_file = option.takes == Takes::One && option.value.kinds.iter().any(|kind| kind == "file");
            let is_reader = (takes_file && is_reader) || may_undo(option) || is_named_like_a_reader(option.name());
            if takes_file || (is_reader && option.takes <= Takes::Optional) {
                modes.push((is_reader, Mode { args: path().chain([option.name().into()]).collect(), takes_file }));
            }
        }
    }
    modes.retain(|(is_reader, _)| *is_reader || with_all);
    modes.sort_by_key(|(is_reader, _)| !is_reader);
    modes.into_iter().map(|(_, mode)| mode).take(MAX_MOVES).collect()
}

/// Hidden files are state, which the program finds by itself.
fn is_handed_over(file: &FileEntry) -> bool {
    !file.content.is_empty()
        && !file.path.starts_with(b".")
        && !file.path.starts_with(b"-")
        && !file.path.contains_str("/.")
}

fn is_named_like_a_writer(name: &str) -> bool {
    pattern!("^-*(export|dump|save|backup|en(code|crypt)|compress|pack|create|compile|serialize|write|to-)")
        .is_match(name)
}

fn is_named_like_a_reader(name: &str) -> bool {
    pattern!("^-*(import|load|restore|read|de(code|crypt|compress|serialize)|unpack|extract|verify|inspect|from-)")
        .is_match(name)
}

fn may_undo(option: &Opt) -> bool {
    option.names.iter().any(|name| pattern!("^-[dlrtx]$|^--?(de[cs]|un|from|list|test|extract|revers)").is_match(name))
}

fn surely_undoes(option: &Opt) -> bool {
    pattern!("^--?(de(code|compress|crypt)|un(compress|pack)|inflate|revert|check|verify)$").is_match(option.name())
}

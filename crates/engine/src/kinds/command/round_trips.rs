//! Plans cases in which one mode of the program reads what another wrote.

use bstr::ByteSlice;
use fastrand::Rng;
use generate::samples::{ending_of, signature};
use generate::{formats, paths};
use learn::{Item, Line, OptionId};
use model::text::pattern;
use model::{Bytes, Case, FileEntry, Interface, Opt, Step, StepOutcome, Takes};

use super::CommandGenerator;
use super::frontier::{Frontier, MAX_BASE_BYTES, MAX_MOVES, Move};
use super::mutator::Addition;

/// What a program writes may be larger than a case that is built on.
const MAX_WRITTEN_BYTES: usize = 16 * MAX_BASE_BYTES;
/// The kinds of output that every mode is given. Others go only to the modes that are named like readers.
const MAX_KINDS: usize = 4;

impl Frontier {
    /// What the program printed, it may also read: from stdin or from a file.
    pub(super) fn feed_back(&mut self, interface: &Interface, step: &Step, output: &Bytes) {
        let piped = Case::single(Step { stdin: output.clone(), ..step.clone() });
        let mut filed = Case::single(Step { stdin: Bytes::default(), ..step.clone() });
        let name = paths::plain_file(&mut filed, formats::of(output).endings()[0], output);
        filed.last_step_mut().args.push(name);
        for fed in [piped, filed] {
            let undoing = interface.commands[0].options.iter().enumerate().filter(|(_, option)| may_undo(option));
            self.plan(&fed, undoing.take(MAX_MOVES).map(|(at, _)| Move::Add(Addition::Option((0, at)))));
        }
    }

    /// What was encoded or summed under some options is decoded or checked only under the same ones.
    pub(super) fn try_to_undo(&mut self, interface: &Interface, case: &Case, output: &Bytes) {
        let mut line = Line::parse(&case.last_step().args, interface);
        let options = interface.commands[line.command].options.iter().enumerate();
        let undoing: Vec<OptionId> =
            options.filter(|(_, option)| surely_undoes(option)).map(|(at, _)| (line.command, at)).collect();
        let used: Vec<OptionId> = line.flags().map(|flag| flag.id).collect();
        if used.iter().any(|id| undoing.contains(id)) {
            // Many options are for this direction alone.
            if !output.is_empty() && self.is_new(("undone", line.command)) {
                let options = 0..interface.commands[line.command].options.len().min(4 * MAX_MOVES);
                options.rev().for_each(|at| self.plan_first(case, Move::Add(Addition::Option((line.command, at)))));
            }
            return;
        }
        let is_fit = used.len() < 3 && (2..MAX_BASE_BYTES).contains(&output.len());
        let reads_file = line.operands().next().is_some_and(|name| case.file(name).is_some());
        let has_data = reads_file || !case.last_step().stdin.is_empty();
        if !undoing.is_empty() && is_fit && has_data && self.is_new(("undo", used, reads_file)) {
            line.items.retain(|item| !matches!(item, Item::Operand(_)));
            let mut fed = case.clone();
            (fed.last_step_mut().args, fed.last_step_mut().stdin) = (line.render(), output.clone());
            undoing.iter().for_each(|option| self.add_option(&fed, *option));
            // An option for writing may be refused when reading.
            line.items.retain(|item| !matches!(item, Item::Flag(_)));
            fed.last_step_mut().args = line.render();
            if self.is_new(("undo plainly", line.command, reads_file)) {
                self.plan(&fed, undoing.into_iter().map(Addition::Option).map(Move::Add));
            }
        }
    }

    /// Gives what an accepted case wrote to the other modes, under the name that the program gave it.
    pub(super) fn hand_on(&mut self, generator: &CommandGenerator, case: &Case, result: &StepOutcome) {
        let interface = &generator.interface;
        let line = Line::parse(&case.last_step().args, interface);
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
        let naming = naming.map(|flag| Line { command: 0, items: vec![Item::Flag(flag.clone())] }.render());
        for mode in modes(interface, is_for_all) {
            let call = |args: &[Bytes]| Step::with_args([&mode.args, args].concat());
            let filed = |args: &[Bytes]| Case { files: vec![file.clone()], steps: vec![call(args)] };
            let piped = (!mode.takes_file).then(|| Case::single(Step { stdin: content.clone(), ..call(&[]) }));
            let named = naming.as_ref().filter(|_| !mode.takes_file).map(|args| filed(args));
            for fed in [Some(filed(std::slice::from_ref(&file.path))), piped, named].into_iter().flatten() {
                self.plan(&fed, [Move::AsItIs]);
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

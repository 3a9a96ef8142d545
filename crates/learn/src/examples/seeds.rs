//! Reads the user's own command lines: a plain list of them, or a test file of cram or trycmd.

use std::collections::BTreeMap;
use std::path::Path;

use model::text::pattern;
use model::{Case, Caveat};

use super::call::Data;
use super::fitting::{Fitter, Original};
use super::shell::Shell;
use super::syntax::{self, Part, Script, Word};
use super::transcript::{CommandLine, Setting};

const TEST_ENDINGS: [&str; 2] = ["t", "trycmd"];
/// In other text, at least one line in this many must run the program.
const LINES_A_CALL: usize = 3;
/// Words with which a test file sets things up or looks at the result.
const USUAL_TOOLS: &str = "cat cd cp diff echo export grep head ls mkdir mv printf rm sed set sort tail test touch wc";

/// Gives the content of a file that a line names.
pub type Neighbours<'a> = &'a dyn Fn(&str) -> Option<Vec<u8>>;

pub struct SeedScript {
    /// What its lines call the program.
    pub program: String,
    /// Each with its number. One that is no shell has no command.
    lines: Vec<(usize, Option<CommandLine>)>,
}

/// Why a line gave no case, or not quite the one that it means.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Flaw {
    NotShell,
    NoCall,
    NamesHostFile,
    Unrunnable,
    MadeUpInput,
}

impl SeedScript {
    /// Nothing for text that is not about the program, which goes by one of `names`.
    pub fn read(path: &Path, text: &str, names: &[String]) -> Option<Self> {
        let has_prompts = pattern!(r"(?m)^ *\$ \S").is_match(text);
        let is_test =
            has_prompts && path.extension().is_some_and(|ending| TEST_ENDINGS.iter().any(|own| ending == *own));
        if !is_test && !names.iter().any(|name| text.contains(name)) {
            return None;
        }
        let lines = if has_prompts { prompted(text) } else { plain(text) };
        let mut calls: BTreeMap<&str, usize> = BTreeMap::new();
        for line in lines.iter().filter_map(|(_, line)| line.as_ref()) {
            programs_in(&line.script).into_iter().for_each(|name| *calls.entry(name).or_default() += 1);
        }
        // Tests call the program by its real name, whatever its file is called here.
        let is_ours = |name: &str| names.iter().any(|own| own == name);
        calls.retain(|name, _| is_ours(name) || (is_test && !USUAL_TOOLS.split(' ').any(|tool| tool == *name)));
        let best = calls.into_iter().max_by_key(|(name, count)| (is_ours(name), *count));
        let (program, count) = best.map_or((names.first()?.clone(), 0), |(name, count)| (name.to_owned(), count));
        let is_script = count > 0 && (has_prompts || count * LINES_A_CALL >= lines.len());
        (is_test || is_script).then_some(SeedScript { program, lines })
    }

    /// The cases, and the numbers of the lines that have each flaw.
    pub fn follow(&self, neighbours: Neighbours, original: Original) -> (Vec<Case>, BTreeMap<Flaw, Vec<usize>>) {
        let mut fitter = Fitter::new(original, &[]);
        let mut shell = Shell::new(&self.program, &mut fitter);
        shell.variables.insert("TESTDIR".into(), ".".into());
        let (mut cases, mut flaws) = (Vec::new(), BTreeMap::<Flaw, Vec<usize>>::new());
        for (number, line) in &self.lines {
            let Some(line) = line else {
                flaws.entry(Flaw::NotShell).or_default().push(*number);
                continue;
            };
            for word in pattern!(r"[\w.][\w./+-]*").find_iter(&line.source.replace("$TESTDIR", ".")) {
                let path = word.as_str().trim_start_matches("./");
                if let Some(content) = (!shell.files.contains_key(path)).then(|| neighbours(path)).flatten() {
                    shell.files.insert(path.to_owned(), Data::Exact(content));
                }
            }
            shell.follow(line);
            let names = programs_in(&line.script);
            let prepares = names.is_empty()
                || names.iter().any(|name| ["mkdir", "touch", "export", "set"].contains(name))
                || line.script.iter().flatten().any(|command| command.output.is_some());
            let mut flaw = match (shell.found.is_empty(), names.contains(&self.program.as_str())) {
                (true, true) => Some(Flaw::Unrunnable),
                (true, false) if !prepares => Some(Flaw::NoCall),
                _ => None,
            };
            for (case, source) in shell.found.drain(..) {
                flaw = flaw.or(match source.caveat {
                    Some(Caveat::NamesHostFile) => Some(Flaw::NamesHostFile),
                    Some(Caveat::NeedsNetwork | Caveat::UnknownProducer) => Some(Flaw::MadeUpInput),
                    Some(Caveat::InventedInput) if !case.files.is_empty() => Some(Flaw::MadeUpInput),
                    _ => None,
                });
                cases.extend((source.caveat != Some(Caveat::NamesHostFile)).then_some(case));
            }
            flaw.into_iter().for_each(|flaw| flaws.entry(flaw).or_default().push(*number));
        }
        (cases, flaws)
    }
}

/// The first command of `text`, and how many lines it takes.
fn command(text: &str) -> (Option<CommandLine>, usize) {
    let Some((script, length)) = syntax::parse(text) else { return (None, 1) };
    let (source, (input, answer)) = (text[..length].trim_end().to_owned(), Default::default());
    let count = source.lines().count().max(1);
    (Some(CommandLine { source, script, setting: Setting::Seed, passage: 0, input, answer }), count)
}

fn plain(text: &str) -> Vec<(usize, Option<CommandLine>)> {
    let (mut commands, mut start, mut goes_on) = (Vec::new(), 0, 0);
    for (at, line) in text.split_inclusive('\n').enumerate() {
        if at >= goes_on && !line.trim().is_empty() && !line.trim_start().starts_with('#') {
            let (command, count) = command(&text[start..]);
            commands.push((at + 1, command));
            goes_on = at + count;
        }
        start += line.len();
    }
    commands
}

/// The lines after a `$`, each with those after a `>` below it. The rest is prose and expected output.
fn prompted(text: &str) -> Vec<(usize, Option<CommandLine>)> {
    let lines: Vec<&str> = text.lines().map(str::trim_start).collect();
    let at_prompt = |(at, line): (usize, &&str)| {
        let more = lines[at + 1..].iter().map_while(|line| line.strip_prefix("> ").or((*line == ">").then_some("")));
        let whole: Vec<&str> = [line.strip_prefix("$ ")?].into_iter().chain(more).collect();
        // trycmd goes on to the next line without a backslash.
        let is_shell = whole.len() == 1 || pattern!(r#"<<|[\\|&{]$|['"]|\b(do|then)\b"#).is_match(whole[0]);
        Some((at + 1, command(&(whole.join(if is_shell { "\n" } else { " " }) + "\n")).0))
    };
    lines.iter().enumerate().filter_map(at_prompt).collect()
}

/// The file names of the commands on a line.
fn programs_in(script: &Script) -> Vec<&str> {
    fn name(word: &Word) -> Option<&str> {
        let is_assignment = matches!(word.first(), Some(Part::Bare(text)) if text.contains('='));
        match word.last().filter(|_| !is_assignment)? {
            Part::Bare(text) => text.rsplit('/').next().filter(|name| !["env", "time"].contains(name)),
            _ => None,
        }
    }
    let commands = script.iter().flatten();
    commands.flat_map(|one| programs_in(&one.group).into_iter().chain(one.words.iter().find_map(name))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    type Flaws = Vec<(Flaw, Vec<usize>)>;

    fn followed(file: &str, text: &str) -> Option<(Vec<String>, Flaws)> {
        let script = SeedScript::read(Path::new(file), text, &["tool".into()])?;
        let (cases, flaws) = script.follow(&|path| (path == "near.csv").then(|| b"n\n".into()), &|_| None);
        let shown = |case: &Case| {
            let data = case.data().filter(|data| data.len() < 9).map(|data| data.text().trim().to_owned());
            let args = case.last_step().args.iter().map(|arg| arg.text().into_owned());
            Vec::from_iter(args.chain(data).filter(|word| !word.is_empty())).join(" ")
        };
        Some((cases.iter().map(shown).collect(), flaws.into_iter().collect()))
    }

    #[test]
    fn a_list_of_lines_gives_cases_and_names_the_rest() {
        let text = "# mine\necho a | ./tool -x\n\ncat > f <<E\nb\nE\ntool f \\\n near.csv\ntool 'open\nls\ntool /etc/passwd\n\
            date | tool -d\n";
        let (cases, flaws) = followed("seeds.txt", text).unwrap();
        assert_eq!(cases, ["-x a", "f near.csv b n", "-d"]);
        let named = [(Flaw::NotShell, 9), (Flaw::NoCall, 10), (Flaw::NamesHostFile, 11), (Flaw::MadeUpInput, 12)];
        assert_eq!(flaws, named.map(|(flaw, line)| (flaw, vec![line])));
    }

    #[test]
    fn cram_and_trycmd_files_are_read_under_the_name_that_they_use() {
        let cram = "Set up:\n\n  $ cat > f <<E\n  > b\n  > E\n  $ real f $TESTDIR/near.csv\n  out\n  [1]\n";
        assert_eq!(followed("a.t", cram).unwrap(), (vec!["f ./near.csv b n".into()], Vec::new()));
        let trycmd = "```console\n$ real --a\n> --b\n? 2\nerror\n\n```\n";
        assert_eq!(followed("a.trycmd", trycmd).unwrap().0, ["--a --b"]);
    }

    #[test]
    fn text_that_only_mentions_the_program_stays_a_sample() {
        assert!(followed("a.txt", "name,size\nthe tool,2\n").is_none());
        assert!(followed("a.txt", "pear\nfig\ntool\nplum\n").is_none());
    }
}

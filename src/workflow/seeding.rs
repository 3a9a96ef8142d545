//! Turns the user's files of command lines into cases, and names the lines that gave none.

use std::path::{Path, PathBuf};
use std::time::Duration;

use exec::Program;
use exec::{Privacy, Reach};
use learn::{Flaw, SeedScript, seed_cases};
use model::text::{abridged, count, decode, read_bytes};
use model::{Case, shell};

use super::session::Session;

const MAX_SCRIPT_BYTES: usize = 1 << 20;
const MAX_NAMED_FILE_BYTES: u64 = 1 << 20;
const MAX_NAMED_LINES: usize = 200;

/// Nothing for a file that is not about the program.
pub fn script_in(session: &Session, path: &Path, content: &[u8]) -> Option<SeedScript> {
    let mut names = vec![session.subjects.name.clone()];
    names.extend(session.subjects.programs().map(Program::file_name));
    let text = (content.len() <= MAX_SCRIPT_BYTES).then(|| decode(content))?;
    SeedScript::read(path, &trycmd_line(session, path, &text, &names[0]).unwrap_or(text), &names)
}

/// A file that a seed names in `folder`. The user has named it too only if they named that very seed.
fn neighbour(session: &Session, seed: &Path, folder: &Path, name: &Path) -> Option<Vec<u8>> {
    let file = folder.join(name);
    let content = read_bytes(&file, MAX_NAMED_FILE_BYTES).ok()?;
    if session.settings.seeds.iter().any(|given| given == seed) {
        return Some(content);
    }
    let mut privacy = Privacy::under(&Path::new(".").join(folder)).ok()?;
    let is_admitted = privacy.admits_followed(&file, Reach::Anywhere);
    privacy.note().into_iter().for_each(|note| session.note(note));
    is_admitted.then_some(content)
}

/// trycmd's other form is one TOML file a call, with its input in a file beside it.
fn trycmd_line(session: &Session, path: &Path, text: &str, name: &str) -> Option<String> {
    let table: toml::Table = path.extension().filter(|ending| *ending == "toml").and_then(|_| text.parse().ok())?;
    table.get("bin").filter(|bin| bin.get("name").or(bin.get("path")).is_some())?;
    let args = match table.get("args") {
        Some(toml::Value::Array(args)) => Vec::from_iter(args.iter().flat_map(|arg| arg.as_str().map(shell::quote))),
        line => line.and_then(toml::Value::as_str).map(str::to_owned).into_iter().collect(),
    };
    let variables = table.get("env").and_then(|env| env.get("add")?.as_table()).into_iter().flatten();
    let variables = variables.flat_map(|(name, value)| Some(format!("{name}={} ", shell::quote(value.as_str()?))));
    let stated = table.get("stdin").and_then(toml::Value::as_str).map(Vec::from);
    let beside = || neighbour(session, path, path.parent()?, &Path::new(path.file_name()?).with_extension("stdin"));
    let stdin = stated.or_else(beside).unwrap_or_default();
    Some(format!("{} | {}{name} {}\n", shell::printf(&stdin), String::from_iter(variables), args.join(" ")))
}

pub fn cases_of(session: &Session, scripts: &[(PathBuf, SeedScript)], patience: Duration) -> Vec<Case> {
    let mut all = Vec::new();
    for (path, script) in scripts {
        let folders = [path.with_extension("in"), path.with_file_name(""), PathBuf::new()];
        let neighbours = |name: &str| {
            // A program is left out, since it may be the original.
            let has_data = |folder: &&PathBuf| !name.contains("..") && !Program::is_executable(&folder.join(name));
            folders.iter().filter(has_data).find_map(|folder| neighbour(session, path, folder, Path::new(name)))
        };
        let (cases, flaws) = seed_cases(&session.pool, script, &neighbours, patience);
        let named = |(flaw, lines): (Flaw, Vec<usize>)| {
            let noun = if lines.len() == 1 { "line" } else { "lines" };
            format!("{noun} {} ({})", abridged(&lines, MAX_NAMED_LINES), reason(flaw, &script.program))
        };
        let flaws: Vec<String> = flaws.into_iter().map(named).collect();
        if !flaws.is_empty() {
            session.note(format!("{} gave {}; see {}", path.display(), count(cases.len(), "case"), flaws.join(", ")));
        }
        all.extend(cases);
    }
    all
}

fn reason(flaw: Flaw, program: &str) -> String {
    match flaw {
        Flaw::NotShell => "not used: cannot be read as shell".into(),
        Flaw::NoCall => format!("not used: does not run `{program}`"),
        Flaw::NamesHostFile => "not used: names a file outside the case's folder".into(),
        Flaw::Unrunnable => "not used: passes a limit on cases".into(),
        Flaw::MadeUpInput => "used with made-up input, for lack of a file, a variable or a command's output".into(),
    }
}

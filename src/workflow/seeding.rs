//! Runs the user's scripts in the sandbox, takes each call of the original as a case, and names what gave none.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use bstr::ByteSlice;
use exec::Program;
use exec::capture::{Call, Script, Shell};
use model::text::{abridged, clip, count, decode, pattern, visible};
use model::{Case, Exit, Interface, Limit, StepOutcome, shell};

use super::calls::{self, Caller};
use super::confinement;
use super::seed_files::{self, neighbour};
use super::seed_script::{LINE_VARIABLE, MARK, SeedScript};
use super::session::Session;

const MAX_SCRIPT_BYTES: usize = 1 << 20;
const MAX_NAMED_LINES: usize = 200;
/// For a script where the run has no budget. Else it gets a part of what is left, and one call a part of that.
const SCRIPT_TIME: Duration = Duration::from_secs(60);
const SCRIPT_PART: u32 = 2;
const CALL_PART: u32 = 6;

/// All that the program goes by. The first is `argv[0]`.
pub fn names(session: &Session, interface: &Interface) -> Vec<String> {
    let files = session.subjects.programs().map(Program::file_name);
    let (mut names, mut seen) = (vec![session.subjects.name.clone()], HashSet::new());
    names.extend(files.chain(interface.names.clone()));
    names.retain(|name| seen.insert(name.clone()));
    names
}

/// Nothing for a file that is not about the program.
pub fn script_in(session: &Session, names: &[String], path: &Path, content: &[u8]) -> Option<SeedScript> {
    let text = (content.len() <= MAX_SCRIPT_BYTES).then(|| decode(content)).filter(|text| !text.contains('\0'))?;
    SeedScript::read(path, &trycmd_line(session, path, &text, &names[0]).unwrap_or(text), names)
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

pub fn cases_of(
    session: &Session,
    names: &[String],
    scripts: Vec<(PathBuf, SeedScript)>,
    patience: Duration,
) -> Result<Vec<Case>> {
    let (mut all, mut seen, clock) = (Vec::new(), HashSet::new(), &session.pool.clock);
    for (path, mut script) in scripts {
        let names = Vec::from_iter(names.iter().chain(&script.other_name).cloned());
        let (links, interpreter) = (script.take_paths(&names), script.interpreter());
        let limit = clock.budget().map_or(SCRIPT_TIME, |budget| budget.saturating_sub(clock.elapsed()) / SCRIPT_PART);
        let call_limit = session.settings.timeout.unwrap_or(patience.max(limit / CALL_PART));
        let programs = Vec::from_iter(interpreter.iter().filter_map(Program::on_path));
        let show = |view: &mut _| programs.iter().for_each(|program| confinement::show_installation(view, program));
        let files = seed_files::named_in(session, &path, &script.text, &links);
        let taken = HashSet::from_iter(files.iter().map(|file| file.path.clone()));
        let last_use =
            Vec::from_iter(script.text.lines()).iter().rposition(|line| names.iter().any(|name| line.contains(name)));
        let script = Script { interpreter, text: script.source().into(), files, links, call_limit, limit };
        let ran = Shell { pool: &session.pool, names: &names, show: &show }.run(script);
        let (station, outcome) = ran.with_context(|| format!("cannot run the seeds in {}", path.display()))?;
        let (made, mut remarks) = (station.calls(), remarks_on(&outcome, &names, last_use.unwrap_or(0) + 1));
        let (converted, before) = (calls::cases_of(session, &station, &made, &Caller::Script, patience)?, all.len());
        // The calls of one pipeline begin in any order, and a seed must give the same run.
        let mut in_order = Vec::from_iter(made.iter().zip(converted));
        in_order.sort_by_cached_key(|(call, cases)| (line_of(call), cases.iter().flatten().next().map(Case::id)));
        for (call, cases) in in_order {
            let is_cut_off = call.exit.is_none() && !call.took.is_zero();
            let remark = cases.as_ref().err().map(|flaw| format!("not used: {}", calls::reason(flaw)));
            let remark = remark
                .or(is_cut_off.then(|| "the original was cut off, so later lines lack what it would have made".into()));
            let missed = cases.iter().flatten().find_map(|case| seed_files::missed_by(case, &path, &taken));
            let remark = remark.or(missed.map(|name| format!("{} was not taken into its folder", visible(name))));
            remark.into_iter().for_each(|remark| _ = remarks.entry(remark).or_default().insert(line_of(call)));
            all.extend(cases.into_iter().flatten().filter(|case| seen.insert(case.key())));
        }
        let named = remarks.into_iter().map(|(remark, lines)| match Vec::from_iter(lines.into_iter().flatten()) {
            lines if lines.is_empty() => remark,
            lines => format!(
                "line{} {} ({remark})",
                if lines.len() > 1 { "s" } else { "" },
                abridged(&lines, MAX_NAMED_LINES)
            ),
        });
        let (named, gave) = (Vec::from_iter(named).join(", "), count(all.len() - before, "case"));
        if !named.is_empty() || made.is_empty() {
            let why = if named.is_empty() {
                format!(", since it never ran `{}`", names[0])
            } else {
                format!("; see {named}")
            };
            session.note(format!("{} gave {gave}{why}", path.display()));
        }
        // What follows was never seen, so no verdict can rest on it.
        if let Exit::Limit(limit) = outcome.exit {
            let remedy = if limit == Limit::Time { "; mend it, or allow more with --time" } else { "" };
            session.trouble(format!(
                "{} did not run to its end ({}), and only its calls until then count{remedy}",
                path.display(),
                outcome.exit
            ));
        }
    }
    Ok(all)
}

fn line_of(call: &Call) -> Option<usize> {
    call.step.env.get(LINE_VARIABLE)?.text().parse().ok()
}

/// What went wrong in a script apart from the program, each with its lines.
fn remarks_on(outcome: &StepOutcome, names: &[String], last_use: usize) -> BTreeMap<String, BTreeSet<Option<usize>>> {
    let (mut remarks, stderr) = (BTreeMap::<String, BTreeSet<_>>::new(), outcome.stderr.to_str_lossy());
    let mut last = None;
    for part in stderr.split(MARK).skip(1) {
        let (head, said) = part.split_once('\n').unwrap_or((part, ""));
        let (line, state) = head.split_once(' ').map_or((None, ""), |(line, state)| (line.parse().ok(), state));
        last = (state != "ends").then_some(line);
        let complaints =
            pattern!(r"(?m)^(\S+): (?:(?:line )?\d+: )?(?:eval: )?(.*(?:not found|[Cc]an(?:no|')t |No such file).*)$")
                .captures_iter(said);
        let by_another =
            complaints.filter(|found| !names.iter().any(|name| Path::new(&found[1]).ends_with(name))).take(1);
        let complaint = by_another
            .map(|found| if found[1].ends_with(Shell::SCRIPT) { found[2].to_owned() } else { found[0].to_owned() });
        for remark in complaint.chain((state == "unread").then(|| "not used: cannot be read as shell".into())) {
            remarks.entry(clip(&visible(remark.as_bytes()), 100)).or_default().insert(line);
        }
    }
    let is_early = |line: &Option<usize>| !outcome.exit.is_success() || line.is_some_and(|line| line < last_use);
    if let Some(line) = last.or((!stderr.contains(MARK)).then_some(None)).filter(is_early) {
        remarks.entry(format!("the script stopped there: {}", outcome.exit)).or_default().insert(line);
    }
    remarks
}

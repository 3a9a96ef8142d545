//! Runs the user's generator in a sandbox of its own, and reads the cases that it prints.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use bstr::ByteSlice;
use engine::fuzz::Supply;
use engine::store::read_case_line;
use exec::{Executor, Halt, Pool, Program, RunMode, Side, Subjects, needs};
use model::text::{clip, count, visible};
use model::{Case, Exit, Limit, ProgramKind, Step, StepOutcome, shell};
use sandbox::{Limits, Plan};

use super::confinement;
use super::session::Session;

/// For one call. A short search allows it half of its budget.
const PATIENCE: Duration = Duration::from_secs(10);
const MAX_OUTPUT_BYTES: usize = 8 << 20;
/// An endless generator is cut off here, and called again with another seed.
const MAX_CASES_A_CALL: usize = 5000;
const MAX_QUOTED: usize = 160;
const STDERR_LINES: usize = 6;

#[derive(Clone, Debug)]
pub struct GeneratorCommand {
    /// A shell command, which gets the seed as one more argument.
    pub line: String,
    /// Where it runs.
    pub folder: PathBuf,
}

struct Caller {
    pool: Pool,
    line: String,
    script: String,
    patience: Duration,
    mode: ProgramKind,
}

/// Calls it once, so that a faulty one is refused before the search.
pub fn start(session: &Session, command: &GeneratorCommand) -> Result<Supply> {
    ensure!(!command.line.trim().is_empty(), "--generator is empty");
    let folder = Path::new(".").join(&command.folder).canonicalize().context("the generator's folder")?;
    let subjects = Subjects::only(Program::find(Path::new("/bin/sh"))?);
    let words = shlex::split(&command.line).context("--generator has an open quote")?;
    let named: Vec<_> = words.iter().map(|word| folder.join(word)).filter(|path| path.is_file()).collect();
    let mut view = confinement::helper(session.settings, Some(&folder), &named, &[])?;
    // The user has named these.
    words
        .iter()
        .map(|word| folder.join(word))
        .filter(|path| !needs::is_shared(path))
        .for_each(|path| view.grant(&path));
    view.reach(&folder);
    let limits = Limits { output: MAX_OUTPUT_BYTES, ..session.settings.limits };
    let clock = session.pool.clock.clone();
    // As with any program that is named here, a bare name may be a file in the folder.
    let place = shell::quote(folder.as_os_str().as_encoded_bytes());
    let caller = Caller {
        script: format!("cd {place} && PATH=$PATH:. && {} \"$EQUIVFUZZ_SEED\"", command.line.trim()),
        line: command.line.clone(),
        patience: clock.budget().map_or(PATIENCE, |budget| PATIENCE.min(budget / 2)),
        pool: Pool::new(Plan::new(session.tier, limits, view), subjects, 1, clock)?,
        mode: session.mode,
    };
    let first = caller.call(session.settings.seed)?;
    ensure!(
        !first.is_empty(),
        "the generator `{}` printed no case; it must print one JSON object a line",
        command.line
    );
    Ok(Supply::new(Box::new(move |seed| caller.call(seed)), first))
}

impl Caller {
    fn call(&self, seed: u64) -> Result<Vec<Case>> {
        let mut step = Step::with_args(["-c", &self.script]);
        step.env.insert("EQUIVFUZZ_SEED".into(), seed.to_string().into());
        let case = Case::single(step);
        let cases =
            match self.pool.with_runner(|runner| runner.run(Side::Rebuilt, &case, RunMode::Exact, self.patience)) {
                Ok(ran) => self.cases_in(ran.outcome.last()),
                Err(Halt::Stopped(_)) => Ok(Vec::new()),
                Err(Halt::Trouble(error)) => Err(error),
            };
        cases.with_context(|| format!("the generator `{}`, with seed {seed}", self.line))
    }

    fn cases_in(&self, result: &StepOutcome) -> Result<Vec<Case>> {
        let mut lines: Vec<&[u8]> = result.stdout.lines().collect();
        let said = || {
            let last = result.stderr.trim_end().lines().rev().take(STDERR_LINES).collect::<Vec<_>>();
            String::from_iter(last.into_iter().rev().map(|line| format!("\n  {}", clip(&visible(line), MAX_QUOTED))))
        };
        let after = format!("after {} of output", count(lines.len(), "line"));
        match result.exit {
            Exit::Limit(Limit::Output) if lines.len() > 1 => drop(lines.pop()),
            Exit::Limit(Limit::Time) => {
                bail!("it had not ended in {:.1} s, {after}{}", self.patience.as_secs_f64(), said())
            }
            exit if !exit.is_success() => bail!("it failed ({exit}) {after}{}", said()),
            _ => {}
        }
        let read = |(at, line): (usize, &[u8])| {
            let case = read_case_line(line).and_then(|case| {
                ensure!(case.kind() == self.mode, "it is a case for --mode {}", case.kind());
                Ok(case)
            });
            case.map_err(|why| anyhow!("line {} is not a case: {why}\n  {}", at + 1, clip(&visible(line), MAX_QUOTED)))
        };
        lines
            .into_iter()
            .enumerate()
            .filter(|(_, line)| !line.trim().is_empty())
            .take(MAX_CASES_A_CALL)
            .map(read)
            .collect()
    }
}

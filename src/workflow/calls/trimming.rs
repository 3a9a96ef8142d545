//! Checks that a call ends in the sandbox as it did where it was made, and drops what it only happened to meet.

use std::collections::BTreeSet;
use std::time::Duration;

use bstr::ByteSlice;
use exec::capture::{Call, Flaw};
use exec::{Clock, Executor, Halt, RunMode, Side};
use model::text::byte_pattern;
use model::{Bytes, Case, Exit, FileEntry, FileKind, Outcome, StdinKind, quick_hash};

use super::Caller;
use super::placing::{LEAST_SECRET_BYTES, Placed, is_secret, secret_in};

/// A run may take this many times as long as the call did, and this much for each key.
const SLACK: u32 = 5;
const FOR_A_KEY: Duration = Duration::from_millis(150);
/// For one case on pipes, and for one on a terminal.
const MOST_RUNS: [usize; 2] = [60, 8];
/// Past this share of a budget, cases keep what they have.
const TIME_SHARE: f64 = 0.5;

struct Trimmer<'a> {
    executor: &'a mut dyn Executor,
    limit: Duration,
    case: Case,
    outcome: Outcome,
    /// Two runs are alike if they have one [`likeness`] at this level. It is found out at the first doubt.
    level: Option<usize>,
    runs_left: usize,
}

/// What is left of an outcome: all of it, all but its numbers, or only how it ended.
fn likeness(outcome: &Outcome, level: usize) -> u64 {
    let step = outcome.last();
    let texts = step.streams().filter(|stream| *stream != model::Stream::Facts).map(|stream| match level {
        0 => step.stream(stream).into_owned(),
        1 => byte_pattern!("[0-9a-f]*[0-9][0-9a-f]*").replace_all(&step.stream(stream), &b""[..]).into_owned(),
        _ => step.stream(stream).lines().count().to_string().into(),
    });
    quick_hash((step.exit, Vec::from_iter(texts)))
}

impl Trimmer<'_> {
    fn run(&mut self, case: &Case) -> Result<Outcome, Halt> {
        self.runs_left = self.runs_left.saturating_sub(1);
        Ok(self.executor.run(Side::Original, case, RunMode::Exact, self.limit)?.outcome)
    }

    /// Nothing if it cannot be tried.
    fn has_effect(&mut self, changed: &Case) -> Result<Option<bool>, Halt> {
        if self.runs_left == 0 || changed.validate().is_err() {
            return Ok(None);
        }
        let outcome = self.run(changed)?;
        if self.level.is_none() && likeness(&outcome, 0) != likeness(&self.outcome, 0) {
            let again = self.run(&self.case.clone())?;
            self.level =
                Some((0..2).find(|level| likeness(&again, *level) == likeness(&self.outcome, *level)).unwrap_or(2));
        }
        let level = self.level.unwrap_or(0);
        Ok(Some(likeness(&outcome, level) != likeness(&self.outcome, level)))
    }

    /// Keeps the change if it has no effect, and says whether it has none.
    fn attempt(&mut self, change: impl FnOnce(&mut Case)) -> Result<bool, Halt> {
        let mut changed = self.case.clone();
        change(&mut changed);
        let is_idle = changed == self.case || self.has_effect(&changed)? == Some(false);
        if is_idle {
            self.case = changed;
        }
        Ok(is_idle)
    }

    /// Makes the change to as many of `items` as it has no effect on, by halves.
    fn attempt_on<T>(&mut self, items: &[T], change: &dyn Fn(&mut Case, &[T])) -> Result<(), Halt> {
        if !self.attempt(|case| change(case, items))? && items.len() > 1 && self.runs_left > 0 {
            items.chunks(items.len().div_ceil(2)).try_for_each(|half| self.attempt_on(half, change))?;
        }
        Ok(())
    }

    /// Takes the private files out. Gives one that the call depends on, if there is any.
    fn withhold(&mut self, placed: &mut Placed) -> Result<Option<Bytes>, Halt> {
        let (private, step) = (Vec::from_iter(placed.private.keys()), placed.case.last_step());
        let is_private = |file: &&FileEntry| placed.private.contains_key(&file.path);
        // It may have come through a pipe, or as a copy.
        let is_passed_on = |file: &&FileEntry| {
            let others = || placed.case.files.iter().filter(|other| !is_private(other));
            let (content, is_new) = (file.content.trim(), |file: &&FileEntry| placed.new.contains(&file.path));
            let mut given = others().filter(is_new).map(|other| &other.content).chain(&step.args).chain([&step.stdin]);
            content.len() >= LEAST_SECRET_BYTES
                && !is_new(file)
                && given.any(|text| text.contains_str(content))
                && !others().any(|other| !is_new(&other) && other.content == file.content)
        };
        self.outcome = self.run(&placed.case)?;
        self.attempt_on(&private, &empty_files)?;
        let read = self.case.files.iter().filter(is_private).find(|file| !file.content.is_empty());
        let needed = read.or(placed.case.files.iter().filter(is_private).find(is_passed_on));
        let needed = needed.map(|file| placed.private[&file.path].clone());
        drop_files(&mut placed.case, &private);
        self.case = placed.case.clone();
        Ok(needed)
    }

    fn drop_files(&mut self, Placed { case: whole, named, new, .. }: &Placed) -> Result<(), Halt> {
        let others = Vec::from_iter(whole.files.iter().map(|file| &file.path).filter(|path| !named.contains(*path)));
        self.attempt_on(&others, &|case, paths| drop_files(case, paths))?;
        let is_read = |file: &&FileEntry| file.kind.is_file() && !named.contains(&file.path);
        let Some(FileEntry { path, content, .. }) = self.case.files.iter().find(is_read).cloned() else {
            return Ok(());
        };
        let (mut with_twin, name) = (self.case.clone(), path.rfind_byte(b'/').map_or(0, |slash| slash + 1));
        with_twin.files.push(FileEntry::file([&path[..name], b"z", &path[name..]].concat(), content));
        // A program that walks the folder passes over some files on purpose, and a rebuild must too.
        if self.has_effect(&with_twin)? == Some(true) {
            let passed_over =
                whole.files.iter().filter(|file| new.contains(&file.path) && self.case.file(&file.path).is_none());
            let passed_over = Vec::from_iter(passed_over.cloned());
            self.attempt(|case| case.files.extend(passed_over))?;
        }
        // What was only listed need not show what it holds.
        let old = Vec::from_iter(others.into_iter().filter(|path| !new.contains(*path)));
        self.attempt_on(&old, &empty_files)
    }

    /// A path may be only a word to the program. Then the user's folders, and their files elsewhere, stay out.
    fn drop_unopened(&mut self, Placed { named, new, .. }: &Placed) -> Result<(), Halt> {
        let step = self.case.last_step().clone();
        let is_spelled = |path: &Bytes| step.args.iter().any(|arg| arg.ends_with(path));
        let (spelled, inner): (Vec<_>, Vec<_>) = named.difference(new).partition(|path| is_spelled(path));
        let elsewhere = Vec::from_iter(spelled.into_iter().filter(|path| path.starts_with(b"_")));
        self.attempt(|case| drop_files(case, &inner))?;
        self.attempt(|case| empty_files(case, &elsewhere)).map(drop)
    }
}

fn empty_files(case: &mut Case, paths: &[&Bytes]) {
    case.files.iter_mut().filter(|file| paths.contains(&&file.path)).for_each(|file| file.content.clear());
}

/// A hard link outlives the name that it was made from.
fn drop_files(case: &mut Case, paths: &[&Bytes]) {
    let dropped = Vec::from_iter(case.files.extract_if(.., |file| paths.contains(&&file.path)));
    for link in case.files.iter_mut().filter(|file| file.kind == FileKind::Hardlink) {
        if let Some(target) = dropped.iter().find(|file| file.path == link.target) {
            *link = FileEntry { path: link.path.clone(), ..target.clone() };
        }
    }
}

/// `ambient` are the variables that stay only if they have an effect.
pub fn trim(
    executor: &mut dyn Executor,
    mut placed: Placed,
    call: &Call,
    ambient: &BTreeSet<&str>,
    caller: &Caller,
    patience: Duration,
    clock: &Clock,
) -> Result<Result<Vec<Case>, Flaw>, Halt> {
    let keys = call.step.terminal().map_or(0, |terminal| terminal.events.len());
    let limit =
        patience.max(Duration::from_secs(1)) + if keys > 0 { FOR_A_KEY * keys as u32 } else { call.took * SLACK };
    let runs = MOST_RUNS[usize::from(keys > 0)];
    let mut trimmer = Trimmer {
        executor,
        limit,
        case: placed.case.clone(),
        outcome: Outcome::default(),
        level: None,
        runs_left: runs,
    };
    if !placed.private.is_empty()
        && let Some(path) = trimmer.withhold(&mut placed)?
    {
        return Ok(Err(Flaw::Private(path)));
    }
    let Placed { case, named, dated, .. } = &placed;
    let step = case.last_step();
    let looks_secret = |name: &&String| matches!(caller, Caller::Command(_)) && is_secret(name, &step.env[*name]);
    let is_ambient = |name: &&String| ambient.contains(name.as_str()) || *name == "HOME" || looks_secret(name);
    let variables = Vec::from_iter(step.env.keys().filter(is_ambient));
    let drop_variables =
        |case: &mut Case, names: &[&String]| case.steps[0].env.retain(|name, _| !names.contains(&name));
    let chance: [&dyn Fn(&mut Case); 3] = [
        &|case| case.files.iter_mut().filter(|file| !dated.contains(&file.path)).for_each(|file| file.time = None),
        &|case| {
            let is_by_umask = |file: &&mut FileEntry| {
                file.permissions() & !0o077 == if file.kind == FileKind::Dir { 0o700 } else { 0o600 }
            };
            case.files.iter_mut().filter(is_by_umask).for_each(|file| file.mode = None)
        },
        &|case| {
            _ = case.steps[0].surroundings.stdin.take_if(|kind| *kind == StdinKind::File && !call.leaves_stdin_midway)
        },
    ];
    let mut plainest = case.clone();
    drop_files(
        &mut plainest,
        &Vec::from_iter(case.files.iter().map(|file| &file.path).filter(|it| !named.contains(*it))),
    );
    drop_variables(&mut plainest, &variables);
    chance.iter().for_each(|change| change(&mut plainest));
    if matches!(caller, Caller::Script) && (plainest == *case || clock.spent() > Some(TIME_SHARE)) {
        return Ok(Ok(vec![case.clone()]));
    }
    (trimmer.outcome, trimmer.runs_left) = (trimmer.run(case)?, runs);
    let result = trimmer.outcome.last().clone();
    // A signal came from outside, as when its reader or its terminal went away.
    if let Some(exit @ Exit::Code(_)) = call.exit.filter(|exit| *exit != result.exit && result.exit != Exit::Running) {
        let said = if result.stderr.is_empty() && step.terminal().is_some() { result.stdout } else { result.stderr };
        return Ok(Err(Flaw::EndsOtherwise(exit, result.exit, said)));
    }
    if matches!(result.exit, Exit::Limit(_)) && matches!(caller, Caller::Command(_)) {
        return Ok(Err(Flaw::Unsteady));
    } else if !matches!(result.exit, Exit::Limit(_)) && !trimmer.attempt(|case| *case = plainest)? {
        trimmer.attempt_on(&variables, &drop_variables)?;
        chance.iter().try_for_each(|change| trimmer.attempt(change).map(drop))?;
        trimmer.drop_files(&placed)?;
    }
    if let Caller::Command(secrets) = caller {
        trimmer.runs_left = runs;
        trimmer.drop_unopened(&placed)?;
        let needed = trimmer.case.last_step().env.keys().find(looks_secret).cloned().map(Flaw::NeedsSecret);
        if let Some(flaw) = secret_in(&trimmer.case, secrets).cloned().map(Flaw::Secret).or(needed) {
            return Ok(Err(flaw));
        }
    }
    Ok(Ok(with_other_ends(trimmer.case, result.exit)))
}

/// A screen shows only its last lines, and none once the program has left it.
fn with_other_ends(case: Case, exit: Exit) -> Vec<Case> {
    let mut other = case.clone();
    let Some(terminal) = other.last_step_mut().terminal_mut().filter(|_| exit != Exit::Running) else {
        return vec![case];
    };
    if terminal.events.pop().is_none() {
        other.last_step_mut().drop_terminal();
    }
    vec![case, other]
}

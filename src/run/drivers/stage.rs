//! Performs one order: fresh folders, the right driver for each step, and tidy outputs.

use std::collections::BTreeMap;
use std::ffi::CString;
use std::io;
use std::os::fd::BorrowedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::time::Instant;

use bstr::ByteSlice;

use super::browser::{self, Browser};
use super::trapped::Trapped;
use super::warm::Warm;
use super::{command, files, prefix, scripted, service, terminal};
use crate::model::{Bytes, Exit, FileEntry, Limit, Outcome, ProgramKind, Step, StepOutcome};
use crate::run::protocol::{Answer, Failure, Order};
use crate::run::{Manner, Program, Ran, Side, Subjects};
use crate::sandbox::{CANONICAL_ROOT, Child, Jail, Launch, Watch};

pub struct Stage {
    pub jail: Jail,
    subjects: Subjects,
    environment: BTreeMap<String, Bytes>,
    /// Paths that differ between sides or workers, and what outcomes call them.
    renames: Vec<(Bytes, Bytes)>,
    ports: service::Ports,
    warm: Warm,
    browser: Option<Browser>,
    trapped: Vec<(Side, Trapped)>,
}

/// What a driver needs for one order.
pub struct Scene<'a> {
    pub jail: &'a Jail,
    pub order: &'a Order<'a>,
    pub program: &'a Program,
    pub name: &'a str,
    pub environment: &'a BTreeMap<String, Bytes>,
    pub deadline: Instant,
}

/// A program's path, arguments and environment, ready for `exec`.
pub struct Invocation {
    pub program: CString,
    pub args: Vec<CString>,
    pub env: Vec<CString>,
    pub folder: CString,
    pub terminal: bool,
    pub traced: bool,
    pub is_browser: bool,
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Failure::Other(error.to_string())
    }
}

impl From<nix::Error> for Failure {
    fn from(error: nix::Error) -> Self {
        io::Error::from(error).into()
    }
}

/// Cases are validated, so they hold no NUL.
pub fn c_string(bytes: impl AsRef<[u8]>) -> CString {
    CString::new(bytes.as_ref()).unwrap_or_default()
}

pub fn c_path(path: &Path) -> CString {
    c_string(path.as_os_str().as_bytes())
}

impl Scene<'_> {
    pub fn watch(&self) -> Watch<'_> {
        Watch::start(self.jail, self.order.timeout, self.deadline)
    }

    pub fn scratch(&self) -> Result<&Path, Failure> {
        self.jail.scratch.as_deref().ok_or(Failure::Other("the sandbox has no scratch folder".into()))
    }

    /// The step's own variables win over `extra`, and those over the usual ones.
    pub fn invocation(&self, step: &Step, extra: &[(&str, &str)]) -> Invocation {
        let mut env: BTreeMap<&str, &[u8]> =
            self.environment.iter().map(|(name, value)| (name.as_str(), value.as_slice())).collect();
        env.extend(extra.iter().map(|(name, value)| (*name, value.as_bytes())));
        env.extend(step.env.iter().map(|(name, value)| (name.as_str(), value.as_slice())));
        Invocation {
            program: c_path(&self.program.path),
            args: [c_string(self.name)].into_iter().chain(step.args.iter().map(c_string)).collect(),
            env: env.into_iter().map(|(name, value)| c_string([name.as_bytes(), b"=", value].concat())).collect(),
            folder: c_path(&self.jail.folders.work.path),
            terminal: false,
            traced: false,
            is_browser: false,
        }
    }

    pub fn spawn(&self, invocation: &Invocation, stdio: [BorrowedFd; 3]) -> Result<Child, Failure> {
        let Invocation { program, args, env, folder, terminal, traced, is_browser } = invocation;
        let launch =
            Launch { program, args, env, folder, stdio, terminal: *terminal, traced: *traced, is_browser: *is_browser };
        self.jail.spawn(&launch).map_err(|error| Failure::Exec(error.raw_os_error().unwrap_or(0)))
    }
}

impl Stage {
    pub fn new(jail: Jail, subjects: Subjects) -> Self {
        let folders = &jail.folders;
        let environment = BTreeMap::from([
            ("PATH".to_owned(), std::env::var_os("PATH").unwrap_or_default().as_os_str().into()),
            ("LC_ALL".to_owned(), "C.UTF-8".into()),
            ("TZ".to_owned(), "UTC".into()),
            ("HOME".to_owned(), folders.home.path.as_os_str().into()),
            ("TMPDIR".to_owned(), folders.tmp.path.as_os_str().into()),
        ]);
        // Both programs' paths are renamed on both sides, so that equal outputs stay equal.
        let spellings = subjects.programs().flat_map(Program::spellings).filter(|path| path.is_absolute());
        let mut renames: Vec<(Bytes, Bytes)> =
            spellings.map(|path| (path.as_os_str().into(), subjects.name.as_str().into())).collect();
        renames.sort_by_key(|(path, _)| std::cmp::Reverse(path.len()));
        if folders.root.path != Path::new(CANONICAL_ROOT) {
            renames.push((folders.root.path.as_os_str().into(), CANONICAL_ROOT.into()));
        }
        let warm = Warm::new(subjects.warm_script());
        Stage {
            jail,
            subjects,
            environment,
            renames,
            ports: service::Ports::default(),
            warm,
            browser: None,
            trapped: Vec::new(),
        }
    }

    pub fn perform(&mut self, order: &Order) -> Answer {
        let may_trap = order.manner == Manner::Quick && order.case.is_on_pipes();
        let copy = if may_trap { self.trapped_copy(order.side)? } else { None };
        let Some(copy) = copy else { return self.attempt_warm(order) };
        let is_traced = self.trapped[copy].1.forks;
        let mut ran = self.attempt(order, Some((copy, is_traced)))?;
        if !is_traced && ran.outcome.steps.iter().any(Trapped::was_met) {
            ran = Ran {
                false_starts: ran.outcome.steps.len(),
                took: ran.took,
                ..self.attempt(order, Some((copy, true)))?
            };
        }
        Ok(Ran { blocks: self.trapped[copy].1.remove_met()?, ..ran })
    }

    /// Runs the case again cold if a warm start gives up on it.
    fn attempt_warm(&mut self, order: &Order) -> Answer {
        let answer = self.attempt(order, None);
        let (true, Ok(warm)) = (self.warm.take_given_up(), &answer) else { return answer };
        let time_left = order.time_left.saturating_sub(warm.took);
        let cold = Order { manner: Manner::Exact, case: order.case.clone(), time_left, ..*order };
        Ok(Ran { false_starts: warm.outcome.steps.len(), ..self.attempt(&cold, None)? })
    }

    /// The position of this side's copy with traps, which is made when it is first needed.
    fn trapped_copy(&mut self, side: Side) -> io::Result<Option<usize>> {
        let position = |trapped: &[(Side, Trapped)]| trapped.iter().position(|(own, _)| *own == side);
        if position(&self.trapped).is_none()
            && let Some(((_, traps), scratch)) =
                self.subjects.traps.iter().find(|(own, _)| *own == side).zip(self.jail.scratch.as_ref())
        {
            let copy = Trapped::prepare(traps, scratch)?;
            self.renames.insert(0, (copy.program().as_os_str().into(), self.subjects.name.as_str().into()));
            self.trapped.push((side, copy));
        }
        Ok(position(&self.trapped))
    }

    /// `copy` names a copy with traps, and whether to trace it.
    fn attempt(&mut self, order: &Order, copy: Option<(usize, bool)>) -> Answer {
        let started = Instant::now();
        self.jail.folders.reset(order.manner == Manner::Shaken)?;
        let Some(program) = self.subjects.program(order.side) else {
            return Err(Failure::Other("no such program".into()));
        };
        let scene = Scene {
            jail: &self.jail,
            order,
            program,
            name: &self.subjects.name,
            environment: &self.environment,
            deadline: started + order.time_left,
        };
        let mut ran = Ran::default();
        let may_start_warm = order.side == Side::Rebuilt && order.manner.is_hasty();
        let on_pipes = |step: &Step| {
            if let Some((copy, is_traced)) = copy {
                return self.trapped[copy].1.run(&scene, step, is_traced);
            }
            let warm = if may_start_warm { self.warm.run(&scene, step)? } else { None };
            ran.was_warm |= warm.is_some();
            warm.map_or_else(|| command::run(&scene, &scene.invocation(step, &[]), &step.stdin), Ok)
        };
        let driven = match (order.case.kind(), &self.subjects.browser) {
            _ if !program.prefix.is_empty() => prefix::drive(&scene),
            _ if files::lay(&self.jail.folders, order).is_err() => {
                Ok(vec![StepOutcome::ended(Exit::Limit(Limit::Disk))])
            }
            (ProgramKind::Cli, _) => run_steps(&scene, on_pipes),
            (ProgramKind::Service, _) => service::drive(&scene, &mut self.ports),
            (ProgramKind::Web, None) => Err(Failure::Other("a case with actions needs --mode web".into())),
            (ProgramKind::Web, Some(chromium)) => browser::drive(&scene, &mut self.browser, chromium, &mut self.ports)
                .map(|(steps, picture)| {
                    ran.screenshot = picture;
                    steps
                }),
        };
        if driven.is_err() {
            self.jail.end_all();
        }
        ran.outcome = Outcome { steps: driven? };
        ran.outcome.steps.iter_mut().for_each(|step| self.rename_paths(step));
        ran.took = started.elapsed();
        Ok(ran)
    }

    fn rename_paths(&self, step: &mut StepOutcome) {
        let in_files = step.files.iter_mut().flat_map(|file| [&mut file.content, &mut file.target]);
        for text in [&mut step.stdout, &mut step.stderr].into_iter().chain(in_files) {
            for (from, to) in &self.renames {
                if text.len() >= from.len() && text.contains_str(from) {
                    text.0 = text.replace(from, to);
                }
            }
        }
    }
}

/// `on_pipes` runs a step that needs no terminal.
fn run_steps(
    scene: &Scene,
    mut on_pipes: impl FnMut(&Step) -> Result<StepOutcome, Failure>,
) -> Result<Vec<StepOutcome>, Failure> {
    let case = &scene.order.case;
    let mut outcomes = Vec::new();
    for step in &case.steps {
        if !outcomes.is_empty() {
            files::reopen(&scene.jail.folders)?;
        }
        let (outcome, requests) = scripted::serve_during(scene, &step.replies, || match &step.terminal {
            Some(settings) => terminal::run(scene, step, settings),
            None => on_pipes(step),
        })?;
        let mut outcome = outcome?;
        if !matches!(outcome.exit, Exit::Limit(_)) {
            match files::changes(scene.jail, case) {
                Some(changes) => outcome.files = changes,
                None => outcome.exit = Exit::Limit(Limit::Disk),
            }
        }
        if !requests.is_empty() {
            outcome.files.insert(0, FileEntry::file(StepOutcome::REQUESTS, requests));
        }
        let is_cut_short = matches!(outcome.exit, Exit::Limit(_));
        outcomes.push(outcome);
        if is_cut_short {
            break;
        }
    }
    Ok(outcomes)
}

//! Runs cases through one worker, and replaces the worker if it dies.

use std::borrow::Cow;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};
use model::{Case, Exit, Limit};
use nix::errno::Errno;
use sandbox::{self, Plan, Tier, View};

use super::protocol::{Answer, Failure, Order, Setup};
use super::showing::show_environments;
use super::worker::Worker;
use super::{Clock, Executor, Halt, Program, Ran, RunMode, Side, needs, refusal};

/// A worker may be killed from outside, so one that dies is replaced and asked again.
const ATTEMPTS: usize = 3;
/// Where the C library looks up users and groups.
const USER_TABLES: [&str; 3] = ["/etc/passwd", "/etc/group", "/etc/nsswitch.conf"];

/// Which of a runner's workers takes an order.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Role {
    Usual,
    /// Has another file system, with another device number, for shaken runs of commands.
    Stranger,
    /// Cannot read the tables of users.
    Anonymous,
    /// For a program behind a command prefix.
    Unconfined,
}

/// What sets a worker apart from the runner's others.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Post {
    role: Role,
    is_roomy: bool,
    /// Where mounts make the view, the only one that it has.
    view: Option<usize>,
}

pub struct Runner {
    setup: Setup,
    workers: HashMap<Post, Worker>,
    memory_is_noexec: bool,
    clock: Arc<Clock>,
    executions: Arc<AtomicU64>,
}

impl Runner {
    pub(super) fn new(setup: Setup, clock: Arc<Clock>, executions: Arc<AtomicU64>) -> Self {
        Runner { setup, workers: Default::default(), memory_is_noexec: sandbox::memory_is_noexec(), clock, executions }
    }

    pub(super) fn setup(&self) -> &Setup {
        &self.setup
    }

    fn program(&self, side: Side) -> Result<&Program> {
        self.setup.subjects.program(side).with_context(|| format!("there is no {} to run", side.noun()))
    }

    /// Workers start anew, and hide what has been made since they started.
    pub(super) fn restart(&mut self) {
        self.workers.clear();
    }

    fn view(&self, side: Side) -> usize {
        (side as usize).min(self.setup.plan.views.len() - 1)
    }

    pub(super) fn view_of(&self, side: Side) -> &View {
        &self.setup.plan.views[self.view(side)]
    }

    /// A wrapper may start an interpreter from any environment. One that it asks for holds only packages, and is shown.
    fn perform_with_environment(&mut self, order: &Order) -> Result<Answer> {
        loop {
            let answer = self.perform(order)?;
            let at = self.view(order.side);
            let view = &self.setup.plan.views[at];
            let wanted = match &answer {
                Ok(ran) => refusal::hidden_file(view, &order.case, &ran.outcome)
                    .filter(|(_, path)| !refusal::is_named(&order.case, path))
                    .map(|(_, path)| needs::environments_of(path.as_ref())),
                Err(Failure::Exec(_)) => Some(needs::environments_near(&self.program(order.side)?.path)),
                Err(_) => None,
            };
            let Some(wanted) = wanted else { return Ok(answer) };
            // One that holds the original has its modules too.
            let is_sealed = |path: &PathBuf| wanted.iter().any(|top| path.starts_with(top) && view.seals_in(top));
            let mut wider = view.clone();
            show_environments(&mut wider, &Vec::from_iter(wanted.iter().filter(|path| !is_sealed(path)).cloned()));
            if wider == *view {
                return Ok(answer);
            }
            self.setup.plan.views[at] = wider;
            self.workers.retain(|post, _| post.view.is_some_and(|own| own != at));
        }
    }

    /// Without namespaces, the usual folders are in a /dev/shm that may be small or `noexec`, and that
    /// programs cannot use. A case to which that may have mattered is run again.
    fn perform(&mut self, order: &Order) -> Result<Answer> {
        let role = match order.mode {
            _ if !self.program(order.side)?.prefix.is_empty() => Role::Unconfined,
            RunMode::Shaken if order.case.last_step().is_command() => Role::Stranger,
            RunMode::Anonymous => Role::Anonymous,
            _ => Role::Usual,
        };
        let view = (self.setup.plan.tier == Tier::Namespaces).then(|| self.view(order.side));
        let first = self.ask(Post { role, is_roomy: false, view }, order)?;
        let is_final = self.setup.plan.tier == Tier::Namespaces
            || self.setup.plan.is_roomy
            || matches!(role, Role::Unconfined)
            || order.mode.runs_altered_code();
        let may_do_better = |Ran { outcome, .. }: &Ran| {
            refusal::denial(&order.case, outcome).is_some()
                || (self.memory_is_noexec && refusal::has_program(&order.case, outcome))
        };
        let first = match first {
            Ok(ran) if !is_final && may_do_better(&ran) => ran,
            Err(Failure::DiskFull) if !is_final => Ran::default(),
            answer => return Ok(answer),
        };
        let false_starts = first.false_starts + first.outcome.steps.len();
        let second = self.ask(Post { role, is_roomy: true, view }, order)?;
        Ok(second.map(|Ran { outcome, took, .. }| Ran { outcome, took, was_warm: false, false_starts, ..first }))
    }

    fn start(&self, Post { role, is_roomy, view }: Post) -> Result<Worker> {
        let mut setup = self.setup.clone();
        if let Some(view) = view {
            setup.plan.views = vec![setup.plan.views.swap_remove(view)];
        }
        match role {
            Role::Unconfined => setup.plan = Plan::new(Tier::Prefix, setup.plan.limits, View::default()),
            Role::Anonymous => {
                setup
                    .plan
                    .views
                    .iter_mut()
                    .for_each(|view| USER_TABLES.iter().for_each(|table| view.seal(table.as_ref())));
            }
            Role::Usual | Role::Stranger => {}
        }
        if is_roomy {
            (setup.plan.is_roomy, setup.subjects.warm_start) = (true, false);
        }
        let is_served = |side: Side| role == Role::Usual && !is_roomy && view.is_none_or(|own| own == self.view(side));
        setup.subjects.replicas.retain(|replica| is_served(replica.side));
        Worker::start(&setup)
    }

    fn ask(&mut self, post: Post, order: &Order) -> Result<Answer> {
        for _ in 0..ATTEMPTS {
            let mut worker = self.workers.remove(&post).map_or_else(|| self.start(post), Ok)?;
            if let Ok(answer) = worker.ask(order) {
                self.workers.insert(post, worker);
                return Ok(answer);
            }
        }
        Err(anyhow!("a worker died {ATTEMPTS} times on one case"))
    }
}

impl Executor for Runner {
    fn run(&mut self, side: Side, case: &Case, mode: RunMode, timeout: Duration) -> Result<Ran, Halt> {
        let deadline = self.clock.deadline();
        let time_left =
            deadline.checked_duration_since(Instant::now()).ok_or_else(|| Halt::Stopped(self.clock.stop()))?;
        let order = Order { side, case: Cow::Borrowed(case), mode, timeout, time_left };
        let ran = match self.perform_with_environment(&order)? {
            Ok(ran) => ran,
            Err(Failure::Exec(number)) => {
                return Err(cannot_start(side, self.program(side)?, Errno::from_raw(number)).into());
            }
            Err(Failure::DiskFull) => {
                return Err(anyhow!("the disk for temporary folders is full; make room, or set TMPDIR").into());
            }
            Err(Failure::Other(_)) if Instant::now() >= deadline => return Err(Halt::Stopped(self.clock.stop())),
            Err(Failure::Other(reason)) => return Err(anyhow!("running the {}: {reason}", side.noun()).into()),
        };
        let starts = if case.last_step().is_command() { ran.outcome.steps.len() } else { 1 };
        self.executions.fetch_add((starts + ran.false_starts) as u64, Ordering::Relaxed);
        if ran.outcome.last().exit == Exit::Limit(Limit::Time) && Instant::now() >= deadline {
            return Err(Halt::Stopped(self.clock.stop()));
        }
        Ok(ran)
    }

    fn is_over(&self) -> bool {
        self.clock.is_over()
    }
}

fn cannot_start(side: Side, program: &Program, error: Errno) -> anyhow::Error {
    let is_installed = |line: &str| {
        let interpreter = Path::new(line.split(' ').next().unwrap_or_default());
        Program::is_executable(interpreter) && !needs::machine().shows(interpreter)
    };
    let reason = match (error, program.interpreter_line()) {
        (Errno::ENOENT, _) if !program.path.exists() => "it is no longer there".to_owned(),
        (Errno::ENOENT, Some(line)) if line.ends_with('\r') => {
            format!("its first line ends in CRLF, so no interpreter {line:?} exists")
        }
        (Errno::ENOENT | Errno::EACCES, Some(line)) if is_installed(&line) => {
            format!(
                "the sandbox hides its interpreter {line:?}; add --allow-read with the folder that it is installed in"
            )
        }
        (Errno::ENOENT, Some(line)) => format!("its interpreter {line:?} does not exist"),
        (Errno::ENOENT, None) => "its interpreter or dynamic loader does not exist, or needs --allow-read".to_owned(),
        (Errno::ENOEXEC, _) => "it is neither a binary for this machine nor a script with a #! line".to_owned(),
        (Errno::EACCES, _) => "permission denied on it, its interpreter or a folder above it \
            (the sandbox has no capabilities, even for root)"
            .to_owned(),
        _ => error.desc().to_owned(),
    };
    anyhow!("the {} `{}` cannot start: {reason}", side.noun(), program.path.display())
}

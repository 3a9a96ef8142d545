//! Performs one order: fresh folders, the right driver for each step, and tidy outputs.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::Path;
use std::time::{Duration, Instant};

use bstr::ByteSlice;
use jiff::Timestamp;
use model::words::replace_word;
use model::{Bytes, Exit, FileEntry, Interface, Limit, Outcome, Period, ProgramKind, Reply, Step, StepOutcome};
use sandbox::{CANONICAL_ROOT, Jail, Tier};

use super::own_name::{self, FixedLines};
use super::replica::Loaded;
use super::starter::Starter;
use super::warm::Warm;
use super::{Driver, Drivers, Launcher, RunContext, laying, port, prefix};
use crate::protocol::{Answer, Failure, Order};
use crate::{Program, Ran, RunMode, Side, Subjects, Trace, reaches_host, refusal};

/// For a port that runs take turns at. A worker that is silent for a minute is taken for dead.
const TURN_PATIENCE: Duration = Duration::from_secs(45);
const LEAK_CHECK: &str = "LSAN_OPTIONS";

/// What is started for an order.
#[derive(Clone, Copy)]
enum Start {
    Itself {
        may_fork: bool,
    },
    /// The replica at this position.
    Replica {
        at: usize,
        may_fork: bool,
    },
    /// A link to the program that is named like `argv[0]`.
    Link,
}

pub struct Harness {
    pub jail: Jail,
    subjects: Subjects,
    environment: BTreeMap<String, Bytes>,
    /// Paths that differ between sides or workers, and what outcomes call them.
    renames: Vec<(Bytes, Bytes)>,
    drivers: Drivers,
    driver: Option<(ProgramKind, Box<dyn Driver>)>,
    warm: Warm,
    fixed_lines: FixedLines,
    /// Each has a fork server of its own.
    replicas: Vec<(Loaded, Warm)>,
    /// The original's probes that were met before.
    known: Trace,
    /// That of the present order.
    port: u16,
    /// What the work folder holds, if the last run left a tree as it found it, and that tree's identity.
    laid: Option<(Vec<FileEntry>, u64)>,
}

/// Each new worker counts process ids from the same start, so that a program's own would seem fixed.
fn skip_process_ids() {
    const SKIPPED: usize = 100;
    static ONCE: std::sync::Once = std::sync::Once::new();
    ONCE.call_once(|| {
        (0..SKIPPED).for_each(|_| _ = std::thread::Builder::new().spawn(|| ()).map(|thread| thread.join()))
    });
}

impl Harness {
    pub(crate) fn new(jail: Jail, subjects: Subjects, replicas: Vec<Loaded>, drivers: Drivers) -> Self {
        let folders = &jail.folders;
        let environment = BTreeMap::from([
            ("PATH".to_owned(), std::env::var_os("PATH").unwrap_or_default().as_os_str().into()),
            ("LC_ALL".to_owned(), "C.UTF-8".into()),
            ("TZ".to_owned(), "UTC".into()),
            ("HOME".to_owned(), folders.home.path.as_os_str().into()),
            ("TMPDIR".to_owned(), folders.tmp.path.as_os_str().into()),
        ]);
        // Both programs' paths are renamed on both sides, so that equal outputs stay equal.
        let link = own_name::link_in(&folders.tmp.path, &subjects.name);
        let spellings =
            subjects.programs().flat_map(Program::spellings).filter(|path| path.is_absolute()).chain([link]);
        let mut renames: Vec<(Bytes, Bytes)> =
            spellings.map(|path| (path.as_os_str().into(), subjects.name.as_str().into())).collect();
        renames.sort_by_key(|(path, _)| std::cmp::Reverse(path.len()));
        if folders.root.path != Path::new(CANONICAL_ROOT) {
            renames.push((folders.root.path.as_os_str().into(), CANONICAL_ROOT.into()));
        }
        let warm = Warm::new(Starter::of(&subjects));
        let with_server = |loaded: Loaded| {
            let starter = Starter::of(&subjects).filter(|_| loaded.side == Side::Rebuilt);
            (loaded, Warm::new(starter))
        };
        let replicas = replicas.into_iter().map(with_server).collect();
        Harness {
            jail,
            subjects,
            environment,
            renames,
            drivers,
            driver: None,
            warm,
            fixed_lines: FixedLines::default(),
            replicas,
            known: Trace::default(),
            port: 0,
            laid: None,
        }
    }

    /// A sanitizer's check for leaks is turned off for good, once that has been seen to help.
    pub fn perform(&mut self, order: &Order) -> Answer {
        let first = self.perform_once(order)?;
        if !refusal::stops_leak_check(&first.outcome) || self.environment.contains_key(LEAK_CHECK) {
            return Ok(first);
        }
        self.environment.insert(LEAK_CHECK.into(), "detect_leaks=0".into());
        let second = self.perform_once(order);
        if second.as_ref().is_ok_and(|ran| !refusal::stops_leak_check(&ran.outcome)) {
            return second;
        }
        self.environment.remove(LEAK_CHECK);
        Ok(first)
    }

    fn perform_once(&mut self, order: &Order) -> Answer {
        if order.mode == RunMode::Shaken {
            skip_process_ids();
        }
        // Generated cases name no file of the host, and the original has no other reason to change one.
        self.jail.trust_opaque(|| order.side == Side::Original && !reaches_host(&order.case, &Interface::blank()));
        let needs_port = order.case.steps.iter().any(|step| !step.is_command() || !step.replies.is_empty());
        let answer = if needs_port { self.run_with_port(order) } else { self.run_as_named(order) };
        self.port = 0;
        if self.jail.close_port() {
            // The program has the port built in, and both sides would fail alike.
            return Err(Failure::Other(format!(
                "this case needs port {}, on which another program listens",
                Reply::PORT
            )));
        }
        if matches!(answer, Err(Failure::DiskFull)) {
            // Other workers may be waiting for the room.
            _ = self.jail.folders.reset(true);
        }
        answer
    }

    fn run_with_port(&mut self, order: &Order) -> Answer {
        let (is_client, began) = (order.case.kind() == ProgramKind::Cli, Instant::now());
        // In the outcome, its number must mean nothing else.
        let is_unused =
            |port: &u16| *port != Reply::PORT && !(is_client && order.case.json().contains(&port.to_string()));
        self.port =
            self.jail.open_port(is_client.then_some(Reply::PORT), is_unused, order.time_left.min(TURN_PATIENCE))?;
        let time_left = order.time_left.saturating_sub(began.elapsed());
        if !is_client || self.port == Reply::PORT {
            return self.run_as_named(&Order { case: Cow::Borrowed(&order.case), time_left, ..*order });
        }
        let case = Cow::Owned(port::move_case(&order.case, self.port));
        let mut ran = self.run_as_named(&Order { case, time_left, ..*order })?;
        port::move_back(&mut ran.outcome, self.port);
        Ok(ran)
    }

    fn run_as_named(&mut self, order: &Order) -> Answer {
        let answer = self.run(order);
        let (mut trace, compared) = (self.warm.trace.take(), std::mem::take(&mut self.warm.compared));
        let is_partial = std::mem::take(&mut self.warm.has_escaped);
        trace.iter_mut().for_each(|trace| trace.is_partial = is_partial);
        let mut ran = answer?;
        ran.trace = ran.trace.or(trace);
        ran.compared.extend(compared);
        let is_misnamed = |program: &&Program| {
            program.prefix.is_empty()
                && !program.path.ends_with(&self.subjects.name)
                && order.case.kind() == ProgramKind::Cli
                && ran.outcome.breakdown().is_none()
                && self.fixed_lines.doubts(program, &ran.outcome)
        };
        match self.subjects.program(order.side).filter(is_misnamed).cloned() {
            Some(program) => self.under_its_name(order, &program, ran),
            None => Ok(ran),
        }
    }

    /// What the program would have done if its file were named like `argv[0]`.
    fn under_its_name(&mut self, order: &Order, program: &Program, mut ran: Ran) -> Answer {
        ran.false_starts += ran.outcome.steps.len();
        // A link leads to the program as it is, with no mutant.
        let may_link = !order.mode.runs_altered_code();
        let linked = may_link.then(|| self.attempt(order, Start::Link).ok()).flatten();
        match linked.filter(|linked| linked.outcome.ends_like(&ran.outcome)) {
            Some(linked) => {
                self.fixed_lines.learn(program, &linked.outcome);
                (ran.outcome, ran.was_warm) = (linked.outcome, false);
            }
            // It does not work from elsewhere, so it does look at its own path.
            None => {
                for text in ran.outcome.steps.iter_mut().flat_map(|step| [&mut step.stdout, &mut step.stderr]) {
                    text.0 = replace_word(text, &program.file_name(), &self.subjects.name);
                }
            }
        }
        Ok(ran)
    }

    fn run(&mut self, order: &Order) -> Answer {
        let is_command = order.case.steps.iter().all(Step::is_command);
        match self.replicas.iter().position(|(loaded, _)| is_command && loaded.serves(order.side, order.mode)) {
            Some(at) => self.attempt_replica(order, at),
            None => self.attempt_warm(order, |may_fork| Start::Itself { may_fork }),
        }
    }

    fn attempt_replica(&mut self, order: &Order, at: usize) -> Answer {
        self.replicas[at].0.prepare(order.mode)?;
        let mut ran = self.attempt_warm(order, |may_fork| Start::Replica { at, may_fork })?;
        ran.was_warm = true;
        self.replicas[at].0.collect(order.mode, &mut ran)?;
        if let Some(trace) = ran.trace.take_if(|_| order.side == Side::Original) {
            ran.blocks = trace.beyond(&self.known).map(|probe| probe as u32).collect();
            self.known.add(&trace);
        }
        Ok(ran)
    }

    /// Runs the case again cold if a warm start gives up on it.
    fn attempt_warm(&mut self, order: &Order, start: impl Fn(bool) -> Start) -> Answer {
        let answer = self.attempt(order, start(true));
        let warm = if let Start::Replica { at, .. } = start(true) { &mut self.replicas[at].1 } else { &mut self.warm };
        let (true, Ok(first)) = (warm.take_given_up(), &answer) else { return answer };
        let rest = Order { case: order.case.clone(), time_left: order.time_left.saturating_sub(first.took), ..*order };
        Ok(Ran { false_starts: first.outcome.steps.len(), ..self.attempt(&rest, start(false))? })
    }

    fn attempt(&mut self, order: &Order, start: Start) -> Answer {
        let started = Instant::now();
        let laid = self.laid.take().filter(|(files, _)| order.mode.is_hasty() && *files == order.case.files);
        let is_laid = self.jail.folders.reset_around(order.mode == RunMode::Shaken, laid.is_some())?;
        let Some(program) = self.subjects.program(order.side) else {
            return Err(Failure::Other("no such program".into()));
        };
        let link = matches!(start, Start::Link).then(|| Program {
            path: own_name::link_in(&self.jail.folders.tmp.path, &self.subjects.name),
            prefix: Vec::new(),
        });
        link.iter().try_for_each(|link| own_name::make_link(program, &link.path))?;
        let (replica, warm, may_fork) = match start {
            Start::Replica { at, may_fork } => {
                let (loaded, warm) = &mut self.replicas[at];
                (Some(&*loaded), warm, may_fork)
            }
            Start::Itself { may_fork } => (None, &mut self.warm, may_fork),
            Start::Link => (None, &mut self.warm, false),
        };
        let context = RunContext {
            replica,
            jail: &self.jail,
            order,
            program: link.as_ref().unwrap_or(program),
            browser: self.subjects.browser.as_deref(),
            name: &self.subjects.name,
            environment: &self.environment,
            port: self.port,
            deadline: started + order.time_left,
        };
        let mut ran = Ran::default();
        let may_start_warm =
            order.side == Side::Rebuilt && order.mode.is_hasty() && may_fork && !self.jail.has_shared_port();
        let mut launcher = Launcher { warm, may_start_warm, was_warm: false };
        let kind = order.case.kind();
        self.driver.take_if(|(own, _)| *own != kind);
        let (_, driver) = self.driver.get_or_insert_with(|| (kind, (self.drivers)(kind)));
        let (began, mut laid) = (Timestamp::now(), laid.filter(|_| is_laid));
        let driven = if !program.prefix.is_empty() {
            prefix::drive(&context).map(Into::into)
        } else if let Err(error) = laying::lay(&self.jail.folders, order, is_laid) {
            match Failure::from(error) {
                Failure::DiskFull if !self.jail.folders.are_over(&self.jail.limits) => Err(Failure::DiskFull),
                _ => Ok(vec![StepOutcome::ended(Exit::Limit(Limit::Disk))].into()),
            }
        } else {
            if laid.is_none() && laying::is_worth_keeping(&order.case) {
                laid = Some((order.case.files.clone(), self.jail.folders.identity_of_work()));
            }
            driver.drive(&context, &mut launcher)
        };
        ran.was_warm = launcher.was_warm;
        let driven = driven.inspect_err(|_| self.jail.end_all())?;
        (ran.outcome, ran.screenshot, ran.blocks) = (Outcome { steps: driven.steps }, driven.screenshot, driven.probes);
        let period = Period::since(began);
        ran.outcome.steps.iter_mut().for_each(|step| step.period = period);
        self.account_for_room(order, &mut ran.outcome)?;
        ran.outcome.steps.iter_mut().for_each(|step| self.rename_paths(order.side, step));
        let is_as_laid = |(_, identity): &(_, u64)| *identity == self.jail.folders.identity_of_work();
        self.laid = laid.filter(|laid| laying::changes_nothing(&ran.outcome) && is_as_laid(laid));
        ran.took = started.elapsed();
        Ok(ran)
    }

    /// A full disk is never behaviour: either the run is over its limit, or it has to be made again.
    fn account_for_room(&self, order: &Order, outcome: &mut Outcome) -> Result<(), Failure> {
        let Jail { folders, limits, .. } = &self.jail;
        let room = folders.room();
        // A program may have cleaned up after it failed.
        let was_full = room == 0 || (room <= limits.disk * 2 && refusal::lacks_room(&order.case, outcome));
        match outcome.steps.last_mut().filter(|_| was_full) {
            Some(last) if self.jail.tier == Tier::Namespaces || folders.are_over(limits) => {
                last.exit = Exit::Limit(Limit::Disk);
            }
            Some(_) => return Err(Failure::DiskFull),
            None => {}
        }
        Ok(())
    }

    fn rename_paths(&self, side: Side, step: &mut StepOutcome) {
        // A rebuild that was refused the original must be seen to name it.
        let is_refused = side == Side::Rebuilt && refusal::complains_of_file(&step.stderr);
        let own = self.subjects.rebuilt.iter().filter(|_| is_refused).flat_map(Program::spellings).collect::<Vec<_>>();
        let others = self.subjects.original.iter().filter(|_| is_refused).flat_map(Program::spellings);
        let kept: Vec<Bytes> = others.filter(|path| !own.contains(path)).map(|path| path.as_os_str().into()).collect();
        let in_files = step.files.iter_mut().flat_map(|file| [&mut file.content, &mut file.target]);
        for text in [&mut step.stdout, &mut step.stderr].into_iter().chain(&mut step.screens.0).chain(in_files) {
            for (from, to) in self.renames.iter().filter(|(from, _)| !kept.contains(from)) {
                if text.len() >= from.len() && text.contains_str(from) {
                    text.0 = text.replace(from, to);
                }
            }
        }
    }
}

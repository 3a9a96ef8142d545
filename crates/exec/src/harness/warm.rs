//! Starts a rebuild or its interpreter once, and has it fork for each case.
//!
//! What passes warm must pass cold, so a fork gives up wherever it could differ, and the case is run again cold.

use std::io::{IoSlice, Read, Write};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::rc::Rc;
use std::time::Duration;

use model::{Exit, Limit, Step, StepOutcome};
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::socket::{ControlMessage, MsgFlags, sendmsg};
use nix::unistd::Pid;
use sandbox::{Child, Tier, exit_of};

use super::context::RunContext;
use super::piped;
use super::pipes::{Pipes, borrowed};
use super::starter::Starter;
use crate::protocol::{Failure, RunMode};
use crate::trace::{Compared, Trace};

const STARTING: Duration = Duration::from_secs(10);
/// Forks share their addresses and Python's hash seed, and each zygote draws new ones.
/// Starting one of Python costs about as much as twenty forks.
const RUNS_PER_ZYGOTE: u32 = 250;
/// The zygote answers each order with a wait status, or with this.
const NEEDS_COLD_START: i32 = -1;

pub struct Warm {
    /// None once it has failed to start.
    starter: Option<Starter>,
    zygote: Option<Zygote>,
    has_given_up: bool,
    /// What the runs since these were last taken have noted.
    pub trace: Option<Trace>,
    pub compared: Vec<Compared>,
    /// Those runs may have used code that the trace does not show.
    pub has_escaped: bool,
}

struct Zygote {
    child: Child,
    socket: Rc<UnixStream>,
    /// Python sets up its streams by what they are at its start, so these are pipes too.
    _output: OwnedFd,
    runs: u32,
}

impl Warm {
    pub fn new(starter: Option<Starter>) -> Self {
        Warm { starter, zygote: None, has_given_up: false, trace: None, compared: Vec::new(), has_escaped: false }
    }

    /// Whether a run has given up since this was last asked. Its case must then be run again from its start, cold.
    pub fn take_given_up(&mut self) -> bool {
        std::mem::take(&mut self.has_given_up)
    }

    /// Nothing if the step needs a cold start.
    pub fn run(&mut self, context: &RunContext, step: &Step) -> Result<Option<StepOutcome>, Failure> {
        let Some((order, mode)) = self.order(context, step) else { return Ok(None) };
        // A limit ends the case, whose later steps would be run in vain.
        let cut_short = StepOutcome::ended(Exit::Limit(Limit::Time));
        let Some(zygote) = self.ready(context, mode) else { return Ok(Some(cut_short)) };
        let (pipes, theirs) = Pipes::new(&step.stdin, context.jail.limits.output)?;
        if zygote.send(&order, borrowed(&theirs)).is_err() {
            context.jail.end_all();
            return Ok(None);
        }
        drop(theirs);
        let socket = zygote.socket.clone();
        let outcome = piped::collect(context, pipes, socket.as_fd(), || Some(self.reap(mode)));
        // Steps with probes go on, since the cold run will not say which lines they reach.
        Ok(Some(if self.has_given_up && mode != RunMode::Quick { cut_short } else { outcome }))
    }

    /// Only Python starts slowly enough to matter beside the keys, and only namespaces let a fork lead a session.
    /// Steps with no keys give no trace, so that a program that takes none is searched alike in each tier.
    pub fn fork_on_terminal(
        &mut self,
        context: &RunContext,
        step: &Step,
        stdio: [BorrowedFd; 3],
    ) -> Option<(Pid, RunMode)> {
        (matches!(self.starter, Some(Starter::Python(..))) && context.jail.tier == Tier::Namespaces).then_some(())?;
        step.terminal().filter(|terminal| !terminal.events.is_empty() || context.order.mode == RunMode::Plain)?;
        let (order, mode) = self.order(context, step)?;
        let (zygote, mut pid) = (self.ready(context, mode)?, [0; 4]);
        let sent = zygote.send(&order, stdio).and_then(|()| (&*zygote.socket).read_exact(&mut pid));
        sent.inspect_err(|_| context.jail.end_all()).ok()?;
        Some((Pid::from_raw(i32::from_le_bytes(pid)), mode))
    }

    fn order(&self, context: &RunContext, step: &Step) -> Option<(Vec<u8>, RunMode)> {
        let starter = self.starter.as_ref()?;
        Some((starter.order(context, step)?, starter.mode_for(context.order.mode)))
    }

    fn ready(&mut self, context: &RunContext, mode: RunMode) -> Option<&Zygote> {
        if self.zygote.as_ref().is_some_and(|zygote| zygote.runs == RUNS_PER_ZYGOTE) {
            context.jail.end_all();
        }
        if self.zygote.as_ref().is_none_or(|zygote| !context.jail.still_keeps(&zygote.child)) {
            self.zygote = Zygote::start(context, self.starter.as_ref()?);
        }
        let Some(zygote) = &mut self.zygote else {
            // A program that did not stop at the fork server has run in the case's folder.
            (self.starter, self.has_given_up) = (None, true);
            context.jail.end_all();
            return None;
        };
        zygote.runs += u32::from(matches!(mode, RunMode::Quick | RunMode::Plain));
        Some(zygote)
    }

    /// Becomes readable when the fork has ended.
    pub fn socket(&self) -> Option<BorrowedFd<'_>> {
        self.zygote.as_ref().map(|zygote| zygote.socket.as_fd())
    }

    /// Waits for the fork to end, and takes its notes.
    pub fn reap(&mut self, mode: RunMode) -> Exit {
        let answer = self.zygote.as_ref().and_then(|zygote| zygote.answer().ok());
        let (status, mut notes) = answer.unwrap_or((NEEDS_COLD_START, Vec::new()));
        match mode {
            RunMode::Quick if !notes.is_empty() => {
                self.has_escaped |= notes.pop() != Some(0);
                self.trace.get_or_insert_default().add(&Trace::of(&notes));
            }
            RunMode::Logged => self.compared.extend(Compared::read_all(&notes)),
            _ => {}
        }
        self.has_given_up |= status == NEEDS_COLD_START;
        exit_of(status)
    }
}

impl Zygote {
    fn start(context: &RunContext, starter: &Starter) -> Option<Zygote> {
        let (mut socket, theirs) = UnixStream::pair().ok()?;
        let (output, sink) = std::io::pipe().ok()?;
        socket.set_read_timeout(Some(STARTING)).ok()?;
        socket.set_write_timeout(Some(STARTING)).ok()?;
        let child = starter.spawn(context, &socket, theirs, sink.as_fd()).ok()?;
        let mut signs = [socket.as_fd(), output.as_fd()].map(|end| PollFd::new(end, PollFlags::POLLIN));
        poll(&mut signs, PollTimeout::try_from(STARTING).ok()?).ok()?;
        // A cold start prints this every time, like a warning from Python's compiler; or the loader refused the server.
        if signs.map(|sign| sign.any()) != [Some(true), Some(false)] {
            return None;
        }
        socket.read_exact(&mut [0]).ok()?;
        context.jail.keep_all();
        Some(Zygote { child, socket: socket.into(), _output: output.into(), runs: 0 })
    }

    /// The wait status, then the length of the run's notes, and those.
    fn answer(&self) -> std::io::Result<(i32, Vec<u8>)> {
        let mut head = [[0; 4]; 2];
        (&*self.socket).read_exact(head.as_flattened_mut())?;
        let mut notes = Vec::new();
        (&*self.socket).take(u32::from_le_bytes(head[1]).into()).read_to_end(&mut notes)?;
        Ok((i32::from_le_bytes(head[0]), notes))
    }

    /// The order's length goes first, and with it the run's ends of its pipes. On a terminal, the fork's id comes back.
    fn send(&self, order: &[u8], stdio: [BorrowedFd; 3]) -> std::io::Result<()> {
        let message = [&(order.len() as u32).to_le_bytes(), order].concat();
        let sent = sendmsg::<()>(
            self.socket.as_raw_fd(),
            &[IoSlice::new(&message)],
            &[ControlMessage::ScmRights(&stdio.each_ref().map(AsRawFd::as_raw_fd))],
            MsgFlags::MSG_NOSIGNAL,
            None,
        )?;
        (&*self.socket).write_all(&message[sent..])
    }
}

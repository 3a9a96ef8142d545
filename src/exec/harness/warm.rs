//! Starts a Python rebuild's interpreter once, and has it fork for each case.
//!
//! What passes warm must pass cold, so a fork gives up wherever it could differ, and the case is run again cold.

use std::io::{IoSlice, Read, Write};
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::time::Duration;

use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::socket::{ControlMessage, MsgFlags, sendmsg};

use super::context::{RunContext, c_path, c_string};
use super::piped;
use super::pipes::Pipes;
use crate::exec::protocol::{Failure, RunMode};
use crate::exec::python::Script;
use crate::exec::trace::{Compared, Trace};
use crate::model::{Bytes, Exit, Limit, Step, StepOutcome};
use crate::sandbox::{Child, exit_of};

const STARTING: Duration = Duration::from_secs(10);
/// A fork notices only the sets that the rebuild's own code makes. For those of libraries, each zygote draws
/// another hash seed. Starting one costs about as much as twenty forks.
const RUNS_PER_ZYGOTE: u32 = 250;
/// The beginnings of the variables that a shell, the loader, the interpreter or a library reads only as it starts.
const READ_AT_START: [&str; 12] =
    ["PYTHON", "PYENV", "LC_", "LANG", "TZ", "HOME", "PATH", "PWD", "LD_", "BASH", "SHELLOPTS", "OPENSSL"];
/// The zygote answers each order with a wait status, or with this.
const NEEDS_COLD_START: i32 = -1;
/// A slip gets this part of the time limit as processor time, so that an endless loop ends before the zygote is ended.
const SLIP_TIME_PART: u32 = 4;
pub const HASH_ORDER: &str = include_str!("hash_order.py");

pub struct Warm {
    /// None once it has failed to start.
    script: Option<Script>,
    /// The script's files as they were rewritten for tracer.py, or nothing.
    bundle: Bytes,
    zygote: Option<Zygote>,
    has_given_up: bool,
    /// What the runs since these were last taken have noted.
    pub trace: Option<Trace>,
    pub compared: Vec<Compared>,
}

struct Zygote {
    child: Child,
    socket: UnixStream,
    /// Python sets up its streams by what they are at its start, so these are pipes too.
    _output: OwnedFd,
    runs: u32,
}

impl Warm {
    pub fn new(script: Option<Script>, bundle: Bytes) -> Self {
        Warm { script, bundle, zygote: None, has_given_up: false, trace: None, compared: Vec::new() }
    }

    /// Whether a run has given up since this was last asked. Its case must then be run again from its start, cold.
    pub fn take_given_up(&mut self) -> bool {
        std::mem::take(&mut self.has_given_up)
    }

    /// Nothing if the step needs a cold start.
    pub fn run(&mut self, context: &RunContext, step: &Step) -> Result<Option<StepOutcome>, Failure> {
        let is_read_at_start = |name: &String| READ_AT_START.iter().any(|start| name.starts_with(start));
        if self.script.is_none() || step.env.keys().any(is_read_at_start) {
            return Ok(None);
        }
        if self.zygote.as_ref().is_some_and(|zygote| zygote.runs == RUNS_PER_ZYGOTE) {
            context.jail.end_all();
        }
        if self.zygote.as_ref().is_none_or(|zygote| !context.jail.still_keeps(&zygote.child)) {
            self.zygote = self.script.as_ref().and_then(|script| Zygote::start(context, script, &self.bundle));
        }
        let Some(zygote) = &mut self.zygote else {
            self.script = None;
            context.jail.end_all();
            return Ok(None);
        };
        let mode = if self.bundle.is_empty() { RunMode::Plain } else { context.order.mode };
        zygote.runs += u32::from(matches!(mode, RunMode::Quick | RunMode::Plain));
        let (pipes, theirs) = Pipes::new(&step.stdin, context.jail.limits.output)?;
        if zygote.order(context, mode, step, theirs).is_err() {
            context.jail.end_all();
            return Ok(None);
        }
        let read_exit = || {
            let (status, notes) = zygote.answer().unwrap_or((NEEDS_COLD_START, Vec::new()));
            match mode {
                RunMode::Quick if !notes.is_empty() => self.trace.get_or_insert_default().add(&Trace::of(notes)),
                RunMode::Logged => self.compared.extend(Compared::read_all(&notes)),
                _ => {}
            }
            self.has_given_up |= status == NEEDS_COLD_START;
            Some(exit_of(status))
        };
        let outcome = piped::collect(context, pipes, zygote.socket.as_fd(), read_exit);
        // A limit ends the case, whose later steps would be run in vain unless they have probes.
        let is_in_vain = self.has_given_up && mode != RunMode::Quick;
        Ok(Some(if is_in_vain { StepOutcome::ended(Exit::Limit(Limit::Time)) } else { outcome }))
    }
}

impl Zygote {
    fn start(context: &RunContext, script: &Script, bundle: &[u8]) -> Option<Zygote> {
        let (mut socket, theirs) = UnixStream::pair().ok()?;
        let (output, sink) = std::io::pipe().ok()?;
        let mut invocation = context.invocation(&Step::default(), &[]);
        let words = script.interpreter.iter().map(String::as_str).chain(["-c", include_str!("zygote.py")]);
        let modules = [include_str!("preload.py"), HASH_ORDER, include_str!("tracer.py")].map(c_string);
        invocation.args = words.map(c_string).chain([c_path(&script.path)]).chain(modules).collect();
        invocation.program = invocation.args[0].clone();
        let child = context.spawn(&invocation, [theirs.as_fd(), sink.as_fd(), sink.as_fd()]).ok()?;
        drop(theirs);
        socket.set_read_timeout(Some(STARTING)).ok()?;
        socket.set_write_timeout(Some(STARTING)).ok()?;
        socket.write_all(&[&(bundle.len() as u32).to_le_bytes(), bundle].concat()).ok()?;
        socket.read_exact(&mut [0]).ok()?;
        // A cold start prints this every time: a warning from the compiler, for instance.
        if poll(&mut [PollFd::new(output.as_fd(), PollFlags::POLLIN)], PollTimeout::ZERO) != Ok(0) {
            return None;
        }
        context.jail.keep_all();
        Some(Zygote { child, socket, _output: output.into(), runs: 0 })
    }

    /// The wait status, then the length of the run's notes, and those.
    fn answer(&self) -> std::io::Result<(i32, Vec<u8>)> {
        let mut head = [[0; 4]; 2];
        (&self.socket).read_exact(head.as_flattened_mut())?;
        let mut notes = Vec::new();
        (&self.socket).take(u32::from_le_bytes(head[1]).into()).read_to_end(&mut notes)?;
        Ok((i32::from_le_bytes(head[0]), notes))
    }

    /// The message is its length, then the variant of the code, its slip and the slip's seconds,
    /// the folder, the number of variables, those, and the arguments.
    fn order(&self, context: &RunContext, mode: RunMode, step: &Step, stdio: [OwnedFd; 3]) -> std::io::Result<()> {
        let (variant, slip) = match mode {
            RunMode::Quick => ("p", None),
            RunMode::Logged => ("l", None),
            RunMode::Slipped(slip) => ("s", slip),
            _ => ("-", None),
        };
        let seconds = (context.order.timeout / SLIP_TIME_PART).as_secs_f64();
        let variables = step.env.iter().map(|(name, value)| [name.as_bytes(), b"=", value].concat());
        let head = [
            variant.into(),
            slip.map_or(-1, i64::from).to_string().into(),
            seconds.to_string().into(),
            c_path(&context.jail.folders.work.path).into_bytes(),
            step.env.len().to_string().into(),
        ];
        let message =
            bstr::join([0], head.into_iter().chain(variables).chain(step.args.iter().map(|arg| arg.to_vec())));
        let descriptors = stdio.each_ref().map(AsRawFd::as_raw_fd);
        let length = (message.len() as u32).to_le_bytes();
        sendmsg::<()>(
            self.socket.as_raw_fd(),
            &[IoSlice::new(&length)],
            &[ControlMessage::ScmRights(&descriptors)],
            MsgFlags::MSG_NOSIGNAL,
            None,
        )?;
        (&self.socket).write_all(&message)
    }
}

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
use crate::exec::protocol::Failure;
use crate::exec::python::Script;
use crate::model::{Exit, Limit, Step, StepOutcome};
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

pub struct Warm {
    /// None once it has failed to start.
    script: Option<Script>,
    zygote: Option<Zygote>,
    has_given_up: bool,
}

struct Zygote {
    child: Child,
    socket: UnixStream,
    /// Python sets up its streams by what they are at its start, so these are pipes too.
    _output: OwnedFd,
    runs: u32,
}

impl Warm {
    pub fn new(script: Option<Script>) -> Self {
        Warm { script, zygote: None, has_given_up: false }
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
            self.zygote = self.script.as_ref().and_then(|script| Zygote::start(context, script));
        }
        let Some(zygote) = &mut self.zygote else {
            self.script = None;
            context.jail.end_all();
            return Ok(None);
        };
        zygote.runs += 1;
        let (pipes, theirs) = Pipes::new(&step.stdin, context.jail.limits.output)?;
        if zygote.order(context, step, theirs).is_err() {
            context.jail.end_all();
            return Ok(None);
        }
        let read_exit = || {
            let mut bytes = [0; 4];
            let status =
                (&zygote.socket).read_exact(&mut bytes).map_or(NEEDS_COLD_START, |()| i32::from_le_bytes(bytes));
            self.has_given_up |= status == NEEDS_COLD_START;
            Some(exit_of(status))
        };
        let outcome = piped::collect(context, pipes, zygote.socket.as_fd(), read_exit);
        // A limit ends the case, whose later steps would be run in vain.
        Ok(Some(if self.has_given_up { StepOutcome::ended(Exit::Limit(Limit::Time)) } else { outcome }))
    }
}

impl Zygote {
    fn start(context: &RunContext, script: &Script) -> Option<Zygote> {
        let (mut socket, theirs) = UnixStream::pair().ok()?;
        let (output, sink) = std::io::pipe().ok()?;
        let mut invocation = context.invocation(&Step::default(), &[]);
        let words = script.interpreter.iter().map(String::as_str).chain(["-c", include_str!("zygote.py")]);
        let modules = [include_str!("preload.py"), include_str!("hash_order.py")].map(c_string);
        invocation.args = words.map(c_string).chain([c_path(&script.path)]).chain(modules).collect();
        invocation.program = invocation.args[0].clone();
        let child = context.spawn(&invocation, [theirs.as_fd(), sink.as_fd(), sink.as_fd()]).ok()?;
        drop(theirs);
        socket.set_read_timeout(Some(STARTING)).ok()?;
        socket.read_exact(&mut [0]).ok()?;
        // A cold start prints this every time: a warning from the compiler, for instance.
        if poll(&mut [PollFd::new(output.as_fd(), PollFlags::POLLIN)], PollTimeout::ZERO) != Ok(0) {
            return None;
        }
        context.jail.keep_all();
        Some(Zygote { child, socket, _output: output.into(), runs: 0 })
    }

    /// The message is its length, then the folder, the number of variables, those, and the arguments.
    fn order(&self, context: &RunContext, step: &Step, stdio: [OwnedFd; 3]) -> std::io::Result<()> {
        let variables = step.env.iter().map(|(name, value)| [name.as_bytes(), b"=", value].concat());
        let head = [c_path(&context.jail.folders.work.path).into_bytes(), step.env.len().to_string().into()];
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

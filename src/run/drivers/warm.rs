//! Starts a Python rebuild's interpreter once, and has it fork for each case.

use std::io::{IoSlice, Read, Write};
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::time::Duration;

use nix::sys::socket::{ControlMessage, MsgFlags, sendmsg};

use super::command;
use super::pipes::Pipes;
use super::stage::{Scene, c_path, c_string};
use crate::model::{Exit, Step, StepOutcome};
use crate::run::protocol::Failure;
use crate::run::python::Script;
use crate::sandbox::{Child, exit_of};

const STARTING: Duration = Duration::from_secs(10);

pub struct Warm {
    /// None once it has failed to start.
    script: Option<Script>,
    zygote: Option<Zygote>,
}

struct Zygote {
    child: Child,
    socket: UnixStream,
    /// Python sets up its streams by what they are at its start, so these are pipes too.
    _output: OwnedFd,
}

impl Warm {
    pub fn new(script: Option<Script>) -> Self {
        Warm { script, zygote: None }
    }

    /// Nothing if the step needs a cold start. The interpreter reads some variables only as it starts.
    pub fn run(&mut self, scene: &Scene, step: &Step) -> Result<Option<StepOutcome>, Failure> {
        if self.script.is_none()
            || step
                .env
                .keys()
                .any(|name| ["PYTHON", "LC_", "LANG", "TZ", "HOME", "PATH"].iter().any(|start| name.starts_with(start)))
        {
            return Ok(None);
        }
        if self.zygote.as_ref().is_none_or(|zygote| !scene.jail.still_keeps(&zygote.child)) {
            self.zygote = self.script.as_ref().and_then(|script| Zygote::start(scene, script));
        }
        let Some(zygote) = &self.zygote else {
            self.script = None;
            scene.jail.end_all();
            return Ok(None);
        };
        let (pipes, theirs) = Pipes::new(&step.stdin, scene.jail.limits.output)?;
        if zygote.order(scene, step, theirs).is_err() {
            scene.jail.end_all();
            return Ok(None);
        }
        let mut status = [0; 4];
        let read_exit = || {
            Some(
                (&zygote.socket)
                    .read_exact(&mut status)
                    .map_or(Exit::Signal(libc::SIGKILL), |()| exit_of(i32::from_le_bytes(status))),
            )
        };
        Ok(Some(command::collect(scene, pipes, zygote.socket.as_fd(), read_exit)))
    }
}

impl Zygote {
    fn start(scene: &Scene, script: &Script) -> Option<Zygote> {
        let (mut socket, theirs) = UnixStream::pair().ok()?;
        let (output, sink) = std::io::pipe().ok()?;
        let mut invocation = scene.invocation(&Step::default(), &[]);
        let words = script.interpreter.iter().map(String::as_str).chain(["-c", include_str!("zygote.py")]);
        invocation.args = words.map(c_string).chain([c_path(&script.path)]).collect();
        (invocation.program, invocation.folder) = (invocation.args[0].clone(), c_string("/"));
        let child = scene.spawn(&invocation, [theirs.as_fd(), sink.as_fd(), sink.as_fd()]).ok()?;
        drop(theirs);
        socket.set_read_timeout(Some(STARTING)).ok()?;
        socket.read_exact(&mut [0]).ok()?;
        scene.jail.keep_all();
        Some(Zygote { child, socket, _output: output.into() })
    }

    /// The message is its length, then the folder, the number of variables, those, and the arguments.
    fn order(&self, scene: &Scene, step: &Step, stdio: [OwnedFd; 3]) -> std::io::Result<()> {
        let variables = step.env.iter().map(|(name, value)| [name.as_bytes(), b"=", value].concat());
        let head = [c_path(&scene.jail.folders.work.path).into_bytes(), step.env.len().to_string().into()];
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

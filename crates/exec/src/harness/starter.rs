//! The two sorts of rebuild that start warm: how the zygote of each is started, and what it is told for a run.

use std::io::{self, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;

use model::{Bytes, Step, Terminal};
use sandbox::{Child, fork_server};

use super::context::{RunContext, c_path, c_string};
use crate::Subjects;
use crate::protocol::RunMode;
use crate::python::Script;

/// The beginnings of the variables that a shell, the loader, the interpreter or a library reads only as it starts.
const READ_BY_PYTHON: [&str; 14] = [
    "PYTHON",
    "PYENV",
    "LC_",
    "LANG",
    "LOCPATH",
    "TZ",
    "HOME",
    "PATH",
    "PWD",
    "LD_",
    "MALLOC_",
    "BASH",
    "SHELLOPTS",
    "OPENSSL",
];
const READ_BY_GLIBC: [&str; 3] = ["LD_", "MALLOC_", "GLIBC"];
/// The room that the fork server has for an order.
const ORDER_BYTES: usize = 64 << 10;
/// A mutant gets this part of the time limit as processor time, so that an endless loop ends before the zygote is ended.
const MUTANT_TIME_PART: u32 = 4;
pub const HASH_ORDER: &str = include_str!("hash_order.py");
const MODULES: [&str; 4] = [include_str!("preload.py"), HASH_ORDER, include_str!("tracer.py"), include_str!("memo.py")];

pub enum Starter {
    /// With the script's files as they were rewritten for tracer.py, or with nothing.
    Python(Script, Bytes),
    Compiled,
}

impl Starter {
    pub fn of(subjects: &Subjects) -> Option<Starter> {
        let python = subjects.warm_script().map(|script| Starter::Python(script, subjects.bundle.clone()));
        python.or((subjects.warm_start && subjects.can_fork).then_some(Starter::Compiled))
    }

    /// Only a rebuild with probes can do more than run.
    pub fn mode_for(&self, wanted: RunMode) -> RunMode {
        if matches!(self, Starter::Python(_, bundle) if !bundle.is_empty()) { wanted } else { RunMode::Plain }
    }

    /// `theirs` is the zygote's end of `socket`. What it prints goes to `sink`.
    pub fn spawn(
        &self,
        context: &RunContext,
        mut socket: &UnixStream,
        theirs: UnixStream,
        sink: BorrowedFd,
    ) -> io::Result<Child> {
        let refused = |_| io::Error::from(io::ErrorKind::Other);
        let Starter::Python(script, bundle) = self else {
            let preload = [("LD_PRELOAD", "/proc/self/fd/1"), ("LD_BIND_NOW", "1")];
            let invocation = context.invocation(&Step::default(), &preload);
            return context.spawn(&invocation, [theirs.as_fd(), fork_server()?.as_fd(), sink]).map_err(refused);
        };
        let mut invocation = context.invocation(&Step::default(), &[]);
        let words = script.interpreter.iter().map(String::as_str).chain(["-c", include_str!("zygote.py")]);
        invocation.args = words.map(c_string).chain([c_path(&script.path)]).chain(MODULES.map(c_string)).collect();
        invocation.program = invocation.args[0].clone();
        let child = context.spawn(&invocation, [theirs.as_fd(), sink, sink]).map_err(refused)?;
        drop(theirs);
        socket.write_all(&[&(bundle.len() as u32).to_le_bytes(), bundle.as_slice()].concat())?;
        Ok(child)
    }

    /// Words with a NUL between them, or nothing if the step needs a cold start.
    pub fn order(&self, context: &RunContext, step: &Step) -> Option<Vec<u8>> {
        let sets = |starts: &[&str]| step.env.keys().any(|name| starts.iter().any(|start| name.starts_with(start)));
        match self {
            _ if !step.surroundings.is_usual() => None,
            Starter::Python(script, _) if script.is_wrapped && !step.env.is_empty() => None,
            Starter::Python(..) if !sets(&READ_BY_PYTHON) => Some(self.python_order(context, step)),
            Starter::Compiled if !sets(&READ_BY_GLIBC) => {
                let start = context.invocation(step, &[]);
                let words = [start.folder].into_iter().chain(start.env).chain([c_string("")]).chain(start.args);
                let order: Vec<u8> = words.flat_map(|word| word.into_bytes_with_nul()).collect();
                (order.len() <= ORDER_BYTES).then_some(order)
            }
            _ => None,
        }
    }

    /// The variant of the code, its mutant and the mutant's seconds, the folder, the number of variables, those, and the arguments.
    fn python_order(&self, context: &RunContext, step: &Step) -> Vec<u8> {
        let (variant, mutant) = match self.mode_for(context.order.mode) {
            RunMode::Quick => ("p", None),
            RunMode::Logged => ("l", None),
            RunMode::Mutated(mutant) => ("s", mutant),
            _ => ("-", None),
        };
        let seconds = (context.order.timeout / MUTANT_TIME_PART).as_secs_f64();
        let usual = Terminal::ENVIRONMENT.iter().filter(|_| step.terminal().is_some());
        let own = step.env.iter().map(|(name, value)| [name.as_bytes(), b"=", value].concat());
        let variables = Vec::from_iter(usual.map(|(name, value)| format!("{name}={value}").into_bytes()).chain(own));
        let head = [
            variant.into(),
            mutant.map_or(-1, i64::from).to_string().into(),
            seconds.to_string().into(),
            c_path(&context.jail.folders.work.path).into_bytes(),
            variables.len().to_string().into(),
        ];
        bstr::join([0], head.into_iter().chain(variables).chain(step.args.iter().map(|arg| arg.to_vec())))
    }
}

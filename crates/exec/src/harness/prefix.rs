//! Runs a case at the far end of a command prefix, by sending a script to `sh` there.

use std::os::unix::ffi::OsStrExt;

use bstr::ByteSlice;
use model::{Bytes, Exit, Limit, StepOutcome, shell};
use sandbox::{CANONICAL_ROOT, WORKER_VARIABLE};

use super::context::{Invocation, RunContext, c_path, c_string};
use super::piped;
use crate::protocol::Failure;

/// The script's first words, which show that the prefix worked and where the run took place.
const ARRIVED: &str = "equivfuzz arrived in ";

pub fn drive(context: &RunContext) -> Result<Vec<StepOutcome>, Failure> {
    // The far end keeps nothing between calls, so each step is reached by replaying the earlier ones.
    (0..context.order.case.steps.len()).map(|last| run_step(context, last)).collect()
}

fn run_step(context: &RunContext, last: usize) -> Result<StepOutcome, Failure> {
    let prefix = &context.program.prefix;
    let inherited = std::env::vars_os().filter(|(name, _)| name != WORKER_VARIABLE);
    let invocation = Invocation {
        program: c_string(&prefix[0]),
        args: prefix.iter().map(String::as_str).chain(["sh"]).map(c_string).collect(),
        env: inherited.map(|(name, value)| c_string([name.as_bytes(), b"=", value.as_bytes()].concat())).collect(),
        folder: c_path(&std::env::current_dir()?),
        surroundings: Default::default(),
        terminal: false,
        handed: Vec::new(),
        is_browser: false,
    };
    let mut outcome = piped::run(context, &invocation, script(context, last).as_bytes())?;
    let greeting = outcome.stdout.strip_prefix(ARRIVED.as_bytes()).and_then(|rest| rest.split_once_str("\n"));
    let Some((folder, stdout)) = greeting else {
        let said = outcome.stderr.text();
        return Err(Failure::Other(format!(
            "the prefix did not run a script given to `sh` on stdin ({}): {}",
            outcome.exit,
            said.trim()
        )));
    };
    let tidy = |text: &[u8]| Bytes(text.replace(folder, CANONICAL_ROOT));
    (outcome.stdout, outcome.stderr) = (tidy(stdout), tidy(&outcome.stderr));
    let sent = context.order.case.steps[last].surroundings.signal;
    // A shell reports a signal as 128 plus its number, and `timeout` ends a run with SIGKILL.
    outcome.exit = match outcome.exit {
        Exit::Code(137) => Exit::Limit(Limit::Time),
        Exit::Code(code @ 129..160) if Exit::Signal(code - 128).is_crash() || sent == Some(code - 128) => {
            Exit::Signal(code - 128)
        }
        other => other,
    };
    Ok(outcome)
}

fn script(context: &RunContext, last: usize) -> String {
    let case = &context.order.case;
    let (path, name) = (shell::quote(context.program.path.as_os_str().as_bytes()), shell::quote(context.name));
    let mut lines = vec![
        format!("p=$(command -v {path}) || {{ echo 'program not found:' {path} >&2; exit 127; }}"),
        "case $p in /*) ;; *) p=$PWD/$p ;; esac; umask 022".to_owned(),
        // The same kind of file system as the sandbox has, where there is one.
        "d=$(mktemp -d /dev/shm/eXXXX 2>/dev/null || mktemp -d /tmp/efXXXXXXX)".to_owned(),
        "[ -d \"$d\" ] && mkdir $d/work $d/home $d/tmp $d/bin && cd $d/work || exit 125".to_owned(),
        "trap 'cd /; chmod -R u+rwx $d; rm -rf $d' EXIT".to_owned(),
        format!("ln -s \"$p\" $d/bin/{name}; echo \"{ARRIVED}$d\"; {{ :"),
    ];
    lines.extend(shell::make_files(case));
    lines.extend([shell::BACKDATE.into()].into_iter().chain(shell::set_times(case)).chain(["} 2>/dev/null".into()]));
    let seconds = context.order.timeout.as_secs() + 1;
    let environment = format!(
        "timeout -s KILL {seconds} env -i PATH=\"$d/bin:$PATH\" LC_ALL=C.UTF-8 TZ=UTC HOME=$d/home TMPDIR=$d/tmp"
    );
    // `env` would take such a name for a variable.
    let start = if name.contains('=') { format!(r#"sh -c 'exec "$0" "$@"' {name}"#) } else { name };
    for (at, step) in case.steps[..=last].iter().enumerate() {
        let silence = if at < last { " >/dev/null 2>&1" } else { "" };
        lines.push(shell::pipeline(step, Some(&environment), &start) + silence);
    }
    lines.join("\n") + "\n"
}

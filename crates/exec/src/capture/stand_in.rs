//! Takes one call: notes it, runs the original, and ends as that did. If noting fails, the original still runs.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, IsTerminal};
use std::os::fd::{AsFd, BorrowedFd, RawFd};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Child, Command, ExitStatus};
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use bstr::ByteSlice;
use model::{Bytes, Event, Exit, Mode, StdinKind, StdoutKind, Step, StepKind, Surroundings};
use nix::poll::{PollFd, PollFlags, ppoll};
use nix::sys::signal::{SigSet, SigmaskHow, Signal, kill};
use nix::sys::signalfd::{SfdFlags, SignalFd};
use nix::sys::stat::{self, fstat, makedev};
use nix::unistd::{Pid, dup2_stderr, dup2_stdout, getpgrp};
use sandbox::descriptors::{die_by, hand_down, inherited};

use super::input::Input;
use super::snapshot::Snapshot;
use super::station::{NUMBER_VARIABLE, Orders, RUNS_VARIABLE, hash_of_variable, load, save};
use super::terminal::{Nested, size_of};
use super::{Call, Flaw};

const PASSED_ON: [Signal; 7] = [
    Signal::SIGHUP,
    Signal::SIGINT,
    Signal::SIGQUIT,
    Signal::SIGTERM,
    Signal::SIGUSR1,
    Signal::SIGUSR2,
    Signal::SIGALRM,
];
/// The pause between two looks at a pipe or at a terminal's modes doubles from the first to the second.
const PAUSES: [Duration; 2] = [Duration::from_micros(50), Duration::from_millis(4)];
/// The status with which a shell says that it could not run a program.
const CANNOT_RUN: i32 = 126;

pub fn serve(link: &Path) -> i32 {
    let station = link.parent().unwrap_or(link);
    let ran = load(&station.join("orders")).and_then(|orders| take_call(station, &orders));
    let status = ran.inspect_err(|error| eprintln!("equivfuzz: the stand-in cannot run the original: {error}"));
    status.map_or(CANNOT_RUN, |status| {
        status.signal().into_iter().for_each(die_by);
        status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or_default())
    })
}

fn take_call(station: &Path, orders: &Orders) -> io::Result<ExitStatus> {
    let mut call = describe(orders);
    let streams = call.step.args.iter().filter_map(|arg| Some((arg.clone(), descriptor_named(arg)?)));
    let (paths, streams): (Vec<Bytes>, Vec<BorrowedFd>) = streams.unzip();
    let mut inputs = Vec::from_iter(streams.into_iter().chain(inherited(0)).flat_map(Input::of));
    Snapshot::take(&mut call, orders, &station.join("copies"));
    inputs.iter_mut().filter(|_| call.flaw.is_none()).for_each(|input| _ = input.look_ahead());
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
    let record = station.join(format!("calls/{:024}-{}", now.as_nanos(), std::process::id()));
    _ = save(&record, &Call { step: call.step.clone(), flaw: Some(Flaw::Unfinished), ..Call::default() });
    let is_run = !call.step.env.contains_key(NUMBER_VARIABLE) || call.step.env.contains_key(RUNS_VARIABLE);
    let status = match orders.original.as_ref().filter(|_| is_run) {
        Some(original) => run(command(original.as_path(), station, orders), &mut call, &mut inputs, orders),
        None => {
            inputs.iter_mut().for_each(Input::drain);
            Ok(ExitStatus::default())
        }
    };
    for (input, path) in inputs.into_iter().zip(paths.into_iter().map(Some).chain([None])) {
        let given = input.finish(orders.limit.is_some());
        call.flaw = call.flaw.or(given.bytes.is_none().then_some(Flaw::TooMuchInput));
        let bytes = Bytes(given.bytes.unwrap_or_default());
        call.flaw = call.flaw.or(may_be_original(&bytes, orders).then_some(Flaw::NamesOriginal));
        match path {
            Some(path) => call.streams.push((path, bytes)),
            None => {
                // A multiple of a block is only where its buffer ended.
                call.leaves_stdin_midway = given.offset.is_some_and(|at| at < bytes.len() as u64 && at % 512 != 0);
                call.step.surroundings.stdin = call.step.surroundings.stdin.or(given.offset.map(|_| StdinKind::File));
                call.step.stdin = bytes;
            }
        }
    }
    if call.step.terminal().is_some() {
        call.step.surroundings = Surroundings { umask: call.step.surroundings.umask, ..Surroundings::default() };
    }
    _ = save(&record, &call);
    status
}

/// As `cat` would pipe it.
fn may_be_original(input: &[u8], orders: &Orders) -> bool {
    let has_size = |path: &Bytes| path.as_path().metadata().is_ok_and(|stat| stat.len() == input.len() as u64);
    (input.starts_with(b"\x7fELF") || input.starts_with(b"#!")) && orders.original.as_ref().is_some_and(has_size)
}

/// An open one other than the first three, as `<(…)` makes.
fn descriptor_named(arg: &[u8]) -> Option<BorrowedFd<'static>> {
    let number = arg.rsplit_once_str("/dev/fd/").or(arg.rsplit_once_str("/proc/self/fd/"))?.1;
    let fd = inherited(number.to_str().ok()?.parse::<RawFd>().ok().filter(|number| *number > 2)?)?;
    let mode = nix::fcntl::fcntl(fd, nix::fcntl::FcntlArg::F_GETFL).ok()? & libc::O_ACCMODE;
    (mode == libc::O_RDONLY).then_some(fd)
}

/// All that is known before the original starts, but for files.
fn describe(orders: &Orders) -> Call {
    let mut step = Step::with_args(std::env::args_os().skip(1).map(|arg| Bytes::from(arg.as_os_str())));
    let own = std::env::vars_os().filter(|(name, value)| !orders.inherited.contains(&hash_of_variable(name, value)));
    step.env.extend(own.filter_map(|(name, value)| Some((name.into_string().ok()?, value.as_os_str().into()))));
    let mask = stat::umask(stat::Mode::empty());
    stat::umask(mask);
    step.surroundings.umask = Some(Mode(mask.bits())).filter(|mask| mask.0 != 0o022);
    step.surroundings.stdin = inherited(0).is_none().then_some(StdinKind::Closed);
    match inherited(1) {
        None => step.surroundings.stdout = Some(StdoutKind::Closed),
        Some(fd) if fd.is_terminal() => step.kind = StepKind::Terminal(size_of(fd)),
        Some(fd) if fstat(fd).is_ok_and(|stat| stat.st_rdev == makedev(1, 7)) => {
            step.surroundings.stdout = Some(StdoutKind::Full)
        }
        Some(_) => {}
    }
    let home = step.env.get("HOME").and_then(|home| home.as_path().canonicalize().ok());
    let folder = std::env::current_dir().unwrap_or("/".into()).as_os_str().into();
    Call { step, folder, home: home.map(|home| home.as_os_str().into()), ..Call::default() }
}

/// The original gets the path and the name that its caller used, and never finds the stand-in on its `PATH`.
fn command(original: &Path, station: &Path, orders: &Orders) -> Command {
    let called = std::env::args_os().next().unwrap_or_default();
    let is_same =
        |path: &Path| path.canonicalize().is_ok_and(|real| original.canonicalize().is_ok_and(|own| own == real));
    let is_path = called.as_encoded_bytes().contains(&b'/') && is_same(Path::new(&called));
    let mut command = Command::new(if is_path { Path::new(&called) } else { original });
    let by_wrapper = orders.names.first().filter(|_| Path::new(&called).starts_with(station));
    command.arg0(by_wrapper.map_or(called.clone(), OsString::from)).args(std::env::args_os().skip(1));
    if let Some(path) = std::env::var_os("PATH") {
        let others = std::env::split_paths(&path).filter(|folder| !folder.starts_with(station));
        command.env("PATH", std::env::join_paths(others).unwrap_or(path));
    }
    command
}

fn run(mut command: Command, call: &mut Call, inputs: &mut [Input], orders: &Orders) -> io::Result<ExitStatus> {
    let limit = orders.limit;
    let watched = SigSet::from_iter(PASSED_ON.into_iter().chain([Signal::SIGCHLD, Signal::SIGWINCH]));
    let mask = watched.thread_swap_mask(SigmaskHow::SIG_BLOCK)?;
    let signals = SignalFd::with_flags(&watched, SfdFlags::SFD_NONBLOCK | SfdFlags::SFD_CLOEXEC)?;
    // A chooser draws on the terminal though its stdout goes elsewhere.
    let is_job = orders.group.is_some_and(|group| group != getpgrp().as_raw());
    let screen = if call.step.terminal().is_some() { inherited(1) } else { inherited(2).filter(|_| is_job) };
    let mut nested = screen.filter(IsTerminal::is_terminal).and_then(|screen| Nested::within(screen).ok().flatten());
    let piped = inputs.iter().filter_map(|input| Some((input.replacement()?, input.number)));
    hand_down(
        &mut command,
        piped.chain(nested.iter().flat_map(Nested::replacements)).collect(),
        mask,
        nested.as_ref().map(Nested::descriptor),
    );
    inputs.iter_mut().for_each(|input| _ = input.relay());
    let (mut child, began, mut pause) = (command.spawn()?, Instant::now(), PAUSES[0]);
    // A reader must see the end of a stream as soon as the original closes it.
    _ = File::options()
        .write(true)
        .open("/dev/null")
        .map(|nothing| [inherited(1).map(|_| dup2_stdout(&nothing)), inherited(2).map(|_| dup2_stderr(&nothing))]);
    let status = loop {
        let [output, keyboard] = nested.as_ref().map_or([None; 2], Nested::interests);
        let waited = keyboard.into_iter().chain(output).chain(inputs.iter().flat_map(Input::interest));
        let mut waited = Vec::from_iter(waited.chain([signals.as_fd()]).map(|fd| PollFd::new(fd, PollFlags::POLLIN)));
        let must_look = limit.is_some() || nested.is_some() || inputs.iter().any(Input::is_offering);
        _ = ppoll(&mut waited, must_look.then(|| pause.into()), None);
        let has_keys = keyboard.is_some() && waited[0].revents() == Some(PollFlags::POLLIN);
        let has_read = inputs.iter_mut().map(Input::relay).filter(|has_read| *has_read).count() > 0;
        pause = if has_read { PAUSES[0] } else { (pause * 2).min(PAUSES[1]) };
        pass_on(&signals, &child, call, nested.as_mut());
        let ended = child.try_wait()?;
        if let Some(nested) = &mut nested {
            nested.show();
            _ = (has_keys && ended.is_none()).then(|| nested.press());
        }
        if let Some(status) = ended {
            call.exit = Some(status.signal().map_or(Exit::Code(status.code().unwrap_or_default()), Exit::Signal));
            break status;
        } else if limit.is_some_and(|limit| began.elapsed() > limit) {
            break child.kill().and_then(|()| child.wait())?;
        }
    };
    call.took = began.elapsed();
    if let Some(nested) = &mut nested {
        (0..8).for_each(|_| nested.show());
        call.flaw = call.flaw.take().or(nested.took_password.then_some(Flaw::Password));
        if nested.was_used() {
            call.step.kind = StepKind::Terminal(std::mem::take(&mut nested.noted));
        }
    }
    Ok(status)
}

fn pass_on(signals: &SignalFd, child: &Child, call: &mut Call, mut nested: Option<&mut Nested>) {
    while let Ok(Some(arrived)) = signals.read_signal() {
        match (Signal::try_from(arrived.ssi_signo as i32), nested.as_mut()) {
            (Ok(Signal::SIGWINCH), Some(nested)) => nested.follow_size(),
            (Ok(signal), nested) if PASSED_ON.contains(&signal) => {
                // What a terminal sends has reached the original too, unless that has a terminal of its own.
                if nested.is_some() || arrived.ssi_code != libc::SI_KERNEL {
                    _ = kill(Pid::from_raw(child.id() as i32), signal);
                }
                match nested {
                    // A terminal that is closed ends the session, and is no part of it.
                    Some(_) if signal == Signal::SIGHUP => {}
                    Some(nested) if nested.was_used() => nested.noted.events.push(Event::Signal(signal as i32)),
                    _ => _ = call.step.surroundings.signal.get_or_insert(signal as i32),
                }
            }
            _ => {}
        }
    }
}

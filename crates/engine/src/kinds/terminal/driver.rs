//! Runs a program on a pseudo-terminal, and notes its screen before each event. An event is sent once the program
//! has read the last one and is asleep.

use std::os::fd::{AsFd, OwnedFd};
use std::time::{Duration, Instant};

use exec::harness::pipes::{Drain, Feed};
use exec::harness::{Launcher, Process, RunContext};
use exec::{Failure, RunMode, Side};
use model::{Bytes, Event, Exit, Limit, Step, StepOutcome, Terminal};
use nix::fcntl::OFlag;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::termios::tcgetattr;
use sandbox::{self, Watch};

use super::screen::{Discipline, Screen};
use super::tempo::{Cue, Tempo, Wait};

/// A screen that is redrawn for this long is an animation, and is taken as it is: between keys, and at the ends.
const ANIMATION: [Duration; 2] = [Duration::from_millis(80), Duration::from_millis(250)];
/// A program may show a message for a while before it reads on.
const DEAF: Duration = Duration::from_millis(1200);
/// An impatient run ends once it has slept for the first, and for the second with each key.
const DAWDLING: [Duration; 2] = [Duration::from_millis(250), Duration::from_millis(22)];
/// A busy program is looked at after the first, and then ever less often.
const LOOKS: [Duration; 2] = [Duration::from_micros(60), Duration::from_millis(2)];
/// An awaited original that ends within the first was woken by its input. It may sleep for the second.
const AWAITED: [Duration; 2] = [Duration::from_millis(20), Duration::from_secs(2)];
/// What programs hand long output to, where `PAGER` names nothing else.
const PAGERS: [&str; 3] = ["less", "more", "pager"];
const END_OF_INPUT: &[u8] = b"\x04";
const MAX_SHOWN_BYTES: usize = 64 << 20;

struct Session<'a> {
    context: &'a RunContext<'a>,
    process: Process<'a>,
    tempo: &'a mut Tempo,
    master: OwnedFd,
    /// Shows whether keys are unread. It is closed once the program has ended, so that the output ends too.
    slave: Option<OwnedFd>,
    /// The program has stopped reading, and is not waited for.
    is_deaf: bool,
    /// When they were last seen asleep.
    processes: usize,
    feed: Feed<'a>,
    /// Since the last event.
    output: Drain,
    screen: Screen,
    outcome: StepOutcome,
}

pub fn run(
    context: &RunContext,
    launcher: &mut Launcher,
    tempo: &mut Tempo,
    step: &Step,
    terminal: &Terminal,
) -> Result<StepOutcome, Failure> {
    let (master, slave) = sandbox::open_terminal(OFlag::O_NONBLOCK)?;
    sandbox::set_terminal_size(master.as_fd(), terminal.rows, terminal.cols)?;
    let (feed, piped) = Feed::new(&step.stdin)?;
    let output = Drain::over(master.try_clone()?, context.jail.limits.output);
    let stdin = if step.stdin.is_empty() { slave.as_fd() } else { piped.as_fd() };
    let process = launcher.on_terminal(context, step, [stdin, slave.as_fd(), slave.as_fd()])?;
    drop(piped);
    let (screen, outcome, slave) = (Screen::new(terminal.rows, terminal.cols), StepOutcome::default(), Some(slave));
    let mut session =
        Session { context, process, tempo, master, slave, is_deaf: false, processes: 0, feed, output, screen, outcome };
    let played = session.play(
        &terminal.events,
        context.order.mode == RunMode::Impatient && std::ptr::eq(step, context.order.case.last_step()),
    );
    let stdout = session.shown(true);
    session.process.finish(played.is_err());
    // The beginning of endless output has long scrolled away, so there is nothing to compare.
    let exit = played.unwrap_or_else(|limit| Exit::Limit(if limit == Limit::Output { Limit::Time } else { limit }));
    Ok(StepOutcome { exit, stdout, ..session.outcome })
}

/// Polling also makes the kernel hand over the keys that are still on their way.
fn is_readable(slave: &Option<OwnedFd>) -> bool {
    slave.iter().any(|slave| poll(&mut [PollFd::new(slave.as_fd(), PollFlags::POLLIN)], PollTimeout::ZERO) == Ok(1))
}

impl Session<'_> {
    fn play(&mut self, events: &[Event], may_stop: bool) -> Result<Exit, Limit> {
        let mut shown = 0;
        self.settle(Cue::Start, events.is_empty())?;
        self.outcome.pauses.has_pager = self.process.exit().is_none() && self.has_pager();
        for (at, event) in events.iter().enumerate() {
            let asleep = self.outcome.pauses.asleep;
            if self.process.exit().is_some() || (may_stop && asleep > DAWDLING[0] + DAWDLING[1] * at as u32) {
                break;
            }
            let screen = self.shown(false);
            shown += screen.len();
            if shown > MAX_SHOWN_BYTES {
                return Err(Limit::Output);
            }
            self.outcome.screens.0.push(screen);
            self.output.bytes.clear();
            self.send(event);
            self.settle(if event.is_escape() { Cue::Escape } else { Cue::Key }, at + 1 == events.len())?;
        }
        if self.process.exit().is_none() && self.awaits(Side::Original) && self.modes().reads_lines {
            return self.wait_for_sleeper();
        }
        Ok(self.process.exit().unwrap_or(Exit::Running))
    }

    fn has_pager(&self) -> bool {
        let is_own = |name: &str| name == self.context.name || self.context.program.path.ends_with(name);
        sandbox::process_names().any(|name| PAGERS.contains(&name.as_str()) && !is_own(&name))
    }

    fn awaits(&self, side: Side) -> bool {
        self.context.order.mode == RunMode::Awaited && self.context.order.side == side
    }

    /// A program that answers the end of its input was waiting for the keyboard, and counts as still running.
    fn wait_for_sleeper(&mut self) -> Result<Exit, Limit> {
        let keyboard = self.slave.take();
        _ = nix::unistd::write(&self.master, END_OF_INPUT);
        let (mut watch, began) = (self.context.watch(), Instant::now());
        while self.process.exit().is_none() && is_readable(&keyboard) && began.elapsed() < AWAITED[1] {
            self.pump(&mut watch, AWAITED[0])?;
        }
        let has_slept = is_readable(&keyboard) && began.elapsed() > AWAITED[0];
        drop(keyboard);
        let Some(exit) = self.process.exit().filter(|_| has_slept) else { return Ok(Exit::Running) };
        while self.output.is_open() && self.pump(&mut watch, AWAITED[0])? {}
        Ok(exit)
    }

    fn modes(&self) -> Discipline {
        tcgetattr(&self.master).map_or(Discipline::COOKED, Discipline::of)
    }

    fn shown(&mut self, is_last: bool) -> Bytes {
        self.screen.render(self.modes(), self.process.exit().is_some(), is_last).into()
    }

    fn send(&mut self, event: &Event) {
        match *event {
            Event::Keys(ref keys) => _ = nix::unistd::write(&self.master, &self.screen.encode(keys)),
            Event::Resize { rows, cols } => {
                self.screen.resize(rows, cols);
                _ = sandbox::set_terminal_size(self.master.as_fd(), rows, cols);
            }
            Event::Signal(number) => self.process.signal(number),
        }
    }

    /// A start that has only set modes has not.
    fn has_drawn(&self, cue: Cue) -> bool {
        !self.output.bytes.is_empty() && (cue.sort() > 0 || !self.screen.is_blank())
    }

    fn settle(&mut self, cue: Cue, is_last: bool) -> Result<(), Limit> {
        let (began, wait) = (Instant::now(), self.tempo.wait(cue, self.context.order.mode.is_hasty(), is_last));
        let settled = self.come_to_rest(wait);
        self.outcome.pauses.each.push(began.elapsed());
        self.outcome.pauses.processes.push(self.processes);
        settled
    }

    /// Returns once the program has ended, or has been asleep and silent for as long as its tempo asks.
    fn come_to_rest(&mut self, mut wait: Wait) -> Result<(), Limit> {
        let (mut watch, began) = (self.context.watch(), Instant::now());
        let animation = ANIMATION[usize::from(wait.cue == Cue::Start || (wait.is_last && !wait.is_hasty))];
        let (mut first_rest, mut rest) = (None, None::<Instant>);
        let (mut patience, mut look, mut is_asleep) = (LOOKS[0], LOOKS[0], false);
        while self.process.exit().is_none() || self.output.is_open() {
            let (has_drawn, before) = (self.has_drawn(wait.cue), Instant::now());
            let has_happened = self.pump(&mut watch, patience)?;
            self.outcome.pauses.asleep += if is_asleep { before.elapsed() } else { Duration::ZERO };
            if has_happened {
                rest.take().into_iter().for_each(|rest| self.tempo.note(wait, has_drawn, rest.elapsed()));
                (patience, look, is_asleep) = (Duration::ZERO, LOOKS[0], false);
                continue;
            }
            let is_unread = is_readable(&self.slave) && !self.modes().reads_lines;
            self.is_deaf = is_unread && (self.is_deaf || began.elapsed() > DEAF);
            is_asleep = watch.sleepers().inspect(|count| self.processes = *count).is_some();
            is_asleep &= !(wait.is_last && self.awaits(Side::Rebuilt) && sandbox::is_napping());
            if !is_asleep || (is_unread && !self.is_deaf) {
                if is_asleep {
                    watch = self.context.watch();
                }
                (patience, look) = (look, (look * 2).min(LOOKS[1]));
            } else if self.pump(&mut watch, Duration::ZERO)? {
                // It wrote or ended just before it was seen asleep.
                rest.take().into_iter().for_each(|rest| self.tempo.note(wait, has_drawn, rest.elapsed()));
                (patience, is_asleep) = (Duration::ZERO, false);
            } else if first_rest.get_or_insert_with(Instant::now).elapsed() > if has_drawn { animation } else { DEAF } {
                break;
            } else {
                if wait.cue == Cue::Start && !self.modes().reads_lines && !self.output.bytes.is_empty() {
                    wait.cue = Cue::Prepared;
                }
                let rested = rest.get_or_insert_with(Instant::now).elapsed();
                patience = self.tempo.quiet(wait, has_drawn).saturating_sub(rested);
                if patience.is_zero() {
                    self.tempo.note(wait, has_drawn, Duration::ZERO);
                    break;
                }
            }
        }
        Ok(())
    }

    /// Says whether anything happened.
    fn pump(&mut self, watch: &mut Watch, patience: Duration) -> Result<bool, Limit> {
        let alive = self.process.ended().map(|ended| (ended, PollFlags::POLLIN));
        let [hungry, wrote, ended] = watch.wait([self.feed.interest(), self.output.interest(), alive], patience)?;
        if hungry {
            self.feed.push();
        }
        if wrote {
            let absorbed = self.output.bytes.len();
            self.output.pull()?;
            let answers = self.screen.absorb(&self.output.bytes[absorbed..]);
            if !answers.is_empty() {
                _ = nix::unistd::write(&self.master, &answers);
            }
        }
        if ended {
            self.process.reap();
            self.slave = None;
        }
        Ok(hungry || wrote || ended)
    }
}

//! Runs a program on a pseudo-terminal, sending each event once the screen has settled.

use std::os::fd::{AsFd, OwnedFd};
use std::time::{Duration, Instant};

use exec::Failure;
use exec::harness::RunContext;
use exec::harness::pipes::{Drain, Feed};
use model::{Event, Exit, Limit, Step, StepOutcome, Terminal};
use nix::fcntl::OFlag;
use nix::poll::PollFlags;
use sandbox::{self, Child, Watch};

use super::screen::Screen;

/// The emulator understands what this type's terminfo entry sends.
const ENVIRONMENT: [(&str, &str); 2] = [("TERM", "screen-256color"), ("NCURSES_NO_UTF8_ACS", "1")];
/// A screen that is redrawn for this long is an animation, and is taken as it is.
const ANIMATION: Duration = Duration::from_millis(250);

struct Session<'a> {
    context: &'a RunContext<'a>,
    child: Child,
    master: OwnedFd,
    feed: Feed<'a>,
    output: Drain,
    absorbed: usize,
    screen: Screen,
    exit: Option<Exit>,
}

pub fn run(context: &RunContext, step: &Step, terminal: &Terminal) -> Result<StepOutcome, Failure> {
    let (master, slave) = sandbox::open_terminal(OFlag::O_NONBLOCK)?;
    sandbox::set_terminal_size(master.as_fd(), terminal.rows, terminal.cols)?;
    let (feed, piped) = Feed::new(&step.stdin)?;
    let stdin = if step.stdin.is_empty() { slave.as_fd() } else { piped.as_fd() };
    let mut invocation = context.invocation(step, &ENVIRONMENT);
    invocation.terminal = true;
    let child = context.spawn(&invocation, [stdin, slave.as_fd(), slave.as_fd()])?;
    drop((slave, piped));
    let output = Drain::over(master.try_clone()?, context.jail.limits.output);
    let screen = Screen::new(terminal.rows, terminal.cols);
    let mut session = Session { context, child, master, feed, output, absorbed: 0, screen, exit: None };
    let exit = session.play(&terminal.events).unwrap_or_else(Exit::Limit);
    if session.exit.is_some() {
        context.jail.sweep();
    } else {
        context.jail.end_all();
    }
    // The beginning of endless output has long scrolled away, so there is nothing to compare.
    let exit = if exit == Exit::Limit(Limit::Output) { Exit::Limit(Limit::Time) } else { exit };
    Ok(StepOutcome { stdout: session.screen.render().into(), ..StepOutcome::ended(exit) })
}

impl Session<'_> {
    fn play(&mut self, events: &[Event]) -> Result<Exit, Limit> {
        let quiet = Duration::from_millis(if self.context.order.mode.is_hasty() { 2 } else { 12 });
        self.settle(quiet)?;
        if self.absorbed == 0 {
            // Asleep before its first word: waiting for input, or on a timer.
            self.settle(quiet * 8)?;
        }
        for event in events {
            if self.exit.is_some() {
                break;
            }
            self.send(event);
            // Programs wait a moment to tell the Escape key from the start of a sequence.
            let is_escape = matches!(event, Event::Keys(keys) if keys.ends_with(b"\x1b"));
            self.settle(if is_escape { quiet * 10 } else { quiet })?;
        }
        Ok(self.exit.unwrap_or(Exit::Running))
    }

    fn send(&mut self, event: &Event) {
        match *event {
            Event::Keys(ref keys) => _ = nix::unistd::write(&self.master, &self.screen.encode(keys)),
            Event::Resize { rows, cols } => {
                self.screen.resize(rows, cols);
                _ = sandbox::set_terminal_size(self.master.as_fd(), rows, cols);
            }
            Event::Signal(number) => self.context.jail.signal(self.child.pid.as_raw(), number),
        }
    }

    /// Returns once the program has ended, or was seen asleep at both ends of a silent `quiet`.
    fn settle(&mut self, quiet: Duration) -> Result<(), Limit> {
        let mut watch = self.context.watch();
        let mut first_rest: Option<Instant> = None;
        let mut resting_since: Option<Instant> = None;
        while self.exit.is_none() || self.output.is_open() {
            if self.pump(&mut watch, quiet / 4)? || !watch.is_idle() {
                resting_since = None;
                continue;
            }
            let rested = resting_since.get_or_insert_with(Instant::now).elapsed() >= quiet;
            if rested || first_rest.get_or_insert_with(Instant::now).elapsed() > ANIMATION {
                // It may have written or ended just before it was seen asleep.
                if !self.pump(&mut watch, Duration::ZERO)? {
                    break;
                }
                resting_since = None;
            }
        }
        Ok(())
    }

    /// Says whether anything happened.
    fn pump(&mut self, watch: &mut Watch, patience: Duration) -> Result<bool, Limit> {
        let alive = self.exit.is_none().then(|| (self.child.ended.as_fd(), PollFlags::POLLIN));
        let [hungry, wrote, ended] = watch.wait([self.feed.interest(), self.output.interest(), alive], patience)?;
        if hungry {
            self.feed.push();
        }
        if wrote {
            self.output.pull()?;
            let answers = self.screen.absorb(&self.output.bytes[self.absorbed..]);
            self.absorbed = self.output.bytes.len();
            if !answers.is_empty() {
                _ = nix::unistd::write(&self.master, &answers);
            }
        }
        if ended {
            self.exit = Some(self.context.jail.reap(&self.child));
        }
        Ok(hungry || wrote || ended)
    }
}

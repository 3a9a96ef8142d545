//! Gives a program a terminal of its own inside its caller's, and notes the keys that pass between the two.

use std::fs::File;
use std::io::{self, IsTerminal, Read, Write};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd, RawFd};
use std::time::{Duration, Instant};

use bstr::ByteSlice;
use model::text::byte_pattern;
use model::{Event, Terminal};
use nix::fcntl::OFlag;
use nix::sys::termios::{LocalFlags, OutputFlags, SetArg, Termios, cfmakeraw, tcgetattr, tcsetattr};
use nix::unistd::{getpgrp, tcgetpgrp};
use sandbox::descriptors::{inherited, terminal_size};

/// What is typed during a shorter call is meant for the next command.
const TYPE_AHEAD: Duration = Duration::from_millis(250);
const LAST_BYTES: usize = 200;

pub struct Nested {
    outer: File,
    keyboard: File,
    /// As the caller has set its terminal. It is left so until the program wants keys.
    settings: Termios,
    is_raw: bool,
    master: File,
    slave: OwnedFd,
    began: Instant,
    /// Its stdout goes elsewhere, so the keys may be meant for another program. It gets them only if it asks.
    is_aside: bool,
    last_shown: Vec<u8>,
    pub noted: Terminal,
    pub took_password: bool,
}

/// A terminal that nobody has given a size has the usual one.
pub fn size_of(fd: BorrowedFd) -> Terminal {
    match terminal_size(fd) {
        (0..2, _) | (_, 0..2) => Terminal::default(),
        (rows, cols) => Terminal { rows, cols, events: Vec::new() },
    }
}

impl Nested {
    /// Nothing for a job in the background, which gets no keys.
    pub fn within(screen: BorrowedFd) -> io::Result<Option<Nested>> {
        if tcgetpgrp(screen).is_ok_and(|group| group != getpgrp()) {
            return Ok(None);
        }
        let (settings, (master, slave)) = (tcgetattr(screen)?, sandbox::open_terminal(OFlag::O_NONBLOCK)?);
        tcsetattr(&slave, SetArg::TCSANOW, &settings)?;
        let (rows, cols) = terminal_size(screen);
        sandbox::set_terminal_size(master.as_fd(), rows, cols)?;
        let keyboard = inherited(0).filter(IsTerminal::is_terminal).unwrap_or(screen);
        Ok(Some(Nested {
            outer: screen.try_clone_to_owned()?.into(),
            keyboard: keyboard.try_clone_to_owned()?.into(),
            settings,
            is_raw: false,
            master: master.into(),
            slave,
            began: Instant::now(),
            is_aside: screen.as_raw_fd() != 1,
            last_shown: Vec::new(),
            noted: size_of(screen),
            took_password: false,
        }))
    }

    pub fn descriptor(&self) -> RawFd {
        self.slave.as_raw_fd()
    }

    pub fn was_used(&self) -> bool {
        !self.is_aside || self.is_raw
    }

    pub fn replacements(&self) -> impl Iterator<Item = (RawFd, RawFd)> {
        let first = if self.is_aside { 2 } else { 0 };
        let on_terminal = (first..3).filter(|number| inherited(*number).is_some_and(|fd| fd.is_terminal()));
        on_terminal.map(|number| (self.slave.as_raw_fd(), number))
    }

    fn shows_prompt(&self) -> bool {
        self.last_shown.iter().rfind(|byte| **byte != b' ').is_some_and(|last| b":?>]".contains(last))
    }

    fn own_modes(&self) -> LocalFlags {
        tcgetattr(&self.slave).map_or(self.settings.local_flags, |own| own.local_flags)
    }

    /// The program's output, and the keyboard once the program may want it.
    pub fn interests(&self) -> [Option<BorrowedFd<'_>>; 2] {
        let waits = self.began.elapsed() > TYPE_AHEAD && (!self.is_aside || self.shows_prompt());
        let may_read = self.keyboard.is_terminal() && (self.is_raw || waits);
        [Some(self.master.as_fd()), may_read.then(|| self.keyboard.as_fd())]
    }

    pub fn show(&mut self) {
        if self.own_modes() != self.settings.local_flags {
            self.pass_keys_through();
        }
        let mut output = [0; 16 << 10];
        while let Ok(count @ 1..) = self.master.read(&mut output) {
            self.last_shown = output[count.saturating_sub(LAST_BYTES)..count].into();
            // Both terminals would add a carriage return.
            let adds = !self.is_raw && self.settings.output_flags.contains(OutputFlags::OPOST | OutputFlags::ONLCR);
            _ = self.outer.write_all(&output[..count].replace("\r\n", if adds { "\n" } else { "\r\n" }));
            if count == output.len() {
                break;
            }
        }
    }

    fn pass_keys_through(&mut self) {
        if !std::mem::replace(&mut self.is_raw, true) {
            let mut raw = self.settings.clone();
            cfmakeraw(&mut raw);
            _ = tcsetattr(&self.outer, SetArg::TCSADRAIN, &raw);
        }
    }

    /// Call it only when the keyboard is ready.
    pub fn press(&mut self) {
        let mut keys = [0; 4000];
        let keys = match self.keyboard.read(&mut keys) {
            Ok(0) if !self.is_raw => b"\x04",
            read => &keys[..read.unwrap_or(0)],
        };
        let modes = self.own_modes();
        let asks_password =
            || byte_pattern!(r"(?i-u)pass(word|phrase|code)[^\n]*:( |\x1b\[[\d;?]*\w)*$").is_match(&self.last_shown);
        self.took_password |=
            !modes.contains(LocalFlags::ECHO) && (modes.contains(LocalFlags::ICANON) || asks_password());
        self.pass_keys_through();
        _ = self.master.write_all(keys);
        self.noted.events.extend((!keys.is_empty() && !self.took_password).then(|| Event::Keys(keys.into())));
    }

    pub fn follow_size(&mut self) {
        let Terminal { rows, cols, .. } = size_of(self.outer.as_fd());
        _ = sandbox::set_terminal_size(self.master.as_fd(), rows, cols);
        self.noted.events.push(Event::Resize { rows, cols });
    }
}

impl Drop for Nested {
    fn drop(&mut self) {
        if self.is_raw {
            _ = tcsetattr(&self.outer, SetArg::TCSADRAIN, &self.settings);
        }
    }
}

//! What a command meets besides its arguments, variables and input.

use anyhow::{Result, ensure};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Form, Mode};

/// The default is three pipes and umask 022.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Surroundings {
    pub stdin: Option<StdinKind>,
    pub stdout: Option<StdoutKind>,
    pub umask: Option<Mode>,
    /// It is sent once the program has read its input and waits for more.
    pub signal: Option<i32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum StdinKind {
    File,
    Closed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum StdoutKind {
    Full,
    Closed,
}

impl Surroundings {
    pub fn is_usual(&self) -> bool {
        *self == Surroundings::default()
    }

    pub fn forms(&self) -> impl Iterator<Item = Form> + use<> {
        let stdin = self.stdin.map(|kind| if kind == StdinKind::File { Form::StdinFile } else { Form::StdinClosed });
        let stdout =
            self.stdout.map(|kind| if kind == StdoutKind::Full { Form::StdoutFull } else { Form::StdoutClosed });
        [stdin, stdout, self.umask.map(|_| Form::Umask)].into_iter().flatten()
    }

    pub(super) fn validate(&self, is_on_pipes: bool) -> Result<()> {
        ensure!(
            is_on_pipes || Surroundings { umask: None, ..*self }.is_usual(),
            "stdin_is, stdout_is and signal are only for a command without a terminal"
        );
        ensure!(self.umask.is_none_or(|mask| mask.0 <= 0o777), "a umask is at most \"0777\"");
        let stops = [libc::SIGSTOP, libc::SIGTSTP, libc::SIGTTIN, libc::SIGTTOU];
        ensure!(
            self.signal.is_none_or(|number| (1..32).contains(&number) && !stops.contains(&number)),
            "a signal is one from 1 to 31 that does not stop the program"
        );
        Ok(())
    }
}

//! How a command that runs for the MCP server hands it progress and its result as data, beside the text.

use std::path::{Path, PathBuf};

use nix::sys::prctl::set_pdeathsig;
use nix::sys::signal::{Signal, raise};
use nix::unistd::getppid;
use serde::Serialize;
use serde_json::Value;

/// Names a folder of the server's.
pub const VARIABLE: &str = "EQUIVFUZZ_RELAY";

/// Holds the server's process id.
pub const SERVER_VARIABLE: &str = "EQUIVFUZZ_SERVER";

/// In a command that a server has started, makes it end as on SIGTERM once the server is gone, however that goes.
pub fn end_with_server() -> nix::Result<()> {
    let Ok(server) = std::env::var(SERVER_VARIABLE) else { return Ok(()) };
    set_pdeathsig(Signal::SIGTERM)?;
    if getppid().to_string() == server { Ok(()) } else { raise(Signal::SIGTERM) }
}

#[derive(Clone)]
pub struct Relay(PathBuf);

impl Relay {
    pub fn at(folder: &Path) -> Relay {
        Relay(folder.to_owned())
    }

    pub fn to_server() -> Option<Relay> {
        std::env::var_os(VARIABLE).map(|folder| Relay(folder.into()))
    }

    // The text is the answer, so nothing fails for want of these.
    pub fn tell_progress(&self, message: &str) {
        _ = std::fs::write(self.0.join("progress"), message);
    }

    pub fn tell_result(&self, result: &impl Serialize) {
        _ = serde_json::to_vec(result).map(|json| std::fs::write(self.0.join("result"), json));
    }

    pub fn progress(&self) -> Option<String> {
        std::fs::read_to_string(self.0.join("progress")).ok().filter(|message| !message.is_empty())
    }

    pub fn result(&self) -> Option<Value> {
        serde_json::from_slice(&std::fs::read(self.0.join("result")).ok()?).ok()
    }
}

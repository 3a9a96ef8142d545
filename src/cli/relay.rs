//! How a command that runs for the MCP server hands it progress and its result as data, beside the text.

use std::path::{Path, PathBuf};

use serde::Serialize;
use serde_json::Value;

/// Names a folder of the server's.
pub const VARIABLE: &str = "EQUIVFUZZ_RELAY";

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

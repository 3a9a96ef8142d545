//! Recognises a rebuild that is a Python script, or a plain shell wrapper around one.

use std::path::{Path, PathBuf};

use super::Program;
use crate::model::text::{pattern, read_bytes};

pub struct Script {
    /// The words that start Python, the first of them a path.
    pub interpreter: Vec<String>,
    pub path: PathBuf,
}

impl Script {
    /// Opens the file, so it is never for the original.
    pub fn of(rebuilt: &Program) -> Option<Script> {
        let line = rebuilt.interpreter_line()?;
        let mut words: Vec<String> = line.split_whitespace().map(str::to_owned).collect();
        // The kernel passes all that follows the first word as one argument.
        if pattern!(r"^/\S*(/env +python3?[\d.]*|/python3?[\d.]*( +-[BESsuO]+)?)$").is_match(&line) {
            return Some(Script { interpreter: words, path: rebuilt.path.clone() });
        }
        if !pattern!(r"^/\S*(/env +(ba|da)?sh|/(ba|da)?sh( +-[eu]+)?)$").is_match(&line) {
            return None;
        }
        let source = String::from_utf8(read_bytes(&rebuilt.path, 1 << 20).ok()?).ok()?;
        let is_idle =
            |line: &&str| pattern!(r"^\s*(#.*|set -[eu]+|set -[eu]*o pipefail|\w+=.*dirname.*)?$").is_match(line);
        let commands: Vec<&str> = source.lines().filter(|line| !is_idle(line)).collect();
        let call = pattern!(
            r#"^\s*(?:exec )?((?:/\S*/)?python3[\d.]*) "?(\$\(dirname .*\)"?/|\$\{?\w+\}?"?/|/)([\w./-]+\.py)"? "\$@"\s*$"#
        );
        let found = call.captures(commands.first().filter(|_| commands.len() == 1)?)?;
        let path = if &found[2] == "/" { Path::new("/") } else { rebuilt.path.parent()? }.join(&found[3]);
        // Through the wrapper's own shell, which adds variables such as `PWD`.
        words.extend(["-c", r#"exec "$@""#, "sh", &found[1]].map(str::to_owned));
        path.is_file().then_some(Script { interpreter: words, path })
    }
}

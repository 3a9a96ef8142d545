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
        if pattern!(r"^/\S*(/env +|/)python3?[\d.]*( +-[BESsuO]+)?$").is_match(&line) {
            return Some(Script {
                interpreter: line.split_whitespace().map(str::to_owned).collect(),
                path: rebuilt.path.clone(),
            });
        }
        let source = String::from_utf8(read_bytes(&rebuilt.path, 1 << 20).ok()?).ok()?;
        let is_idle = |line: &&str| pattern!(r"^\s*(#.*|set -\w+( pipefail)?|\w+=.*dirname.*)?$").is_match(line);
        let commands: Vec<&str> = source.lines().filter(|line| !is_idle(line)).collect();
        let call = pattern!(
            r#"^\s*(?:exec )?(/\S*/)?(python3[\d.]*) "?(\$\(dirname .*\)"?/|\$\{?\w+\}?"?/|/)([\w./-]+\.py)"? "\$@"\s*$"#
        );
        let found = call.captures(commands.first().filter(|_| commands.len() == 1)?)?;
        let python = found
            .get(1)
            .map_or_else(|| Program::on_path(&found[2]), |folder| Some(Path::new(folder.as_str()).join(&found[2])))?;
        let path = if &found[3] == "/" { Path::new("/") } else { rebuilt.path.parent()? }.join(&found[4]);
        path.is_file().then(|| Script { interpreter: vec![python.to_string_lossy().into_owned()], path })
    }
}

//! Which statements each case ran, and so which cases an edit since then can have changed.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use exec::Trace;
use model::Bytes;
use model::text::pattern;
use serde::{Deserialize, Serialize};

use super::Outline;
use super::outline::source_bytes;

/// A Python rebuild as its lines were measured.
#[derive(Serialize, Deserialize)]
pub struct Sources {
    files: Vec<(PathBuf, Bytes)>,
    /// The file and the line of each.
    statements: Vec<(usize, usize)>,
}

/// A bit for each statement.
#[derive(Clone, Serialize, Deserialize)]
pub struct Footprint(Bytes);

impl Footprint {
    pub fn of(trace: &Trace, outline: &Outline) -> Self {
        let statements = outline.probes.iter().enumerate().filter(|(_, probe)| probe.is_statement);
        let ran: Vec<bool> = statements.map(|(at, _)| trace.has(at)).collect();
        let byte = |bits: &[bool]| bits.iter().rev().fold(0, |byte, bit| byte << 1 | u8::from(*bit));
        Footprint(Bytes(ran.chunks(8).map(byte).collect()))
    }

    pub fn has_any(&self, statements: &[usize]) -> bool {
        statements.iter().any(|at| self.0.get(at / 8).is_none_or(|byte| byte >> (at % 8) & 1 == 1))
    }
}

impl Sources {
    pub fn of(outline: &Outline) -> Self {
        let statements = outline.probes.iter().filter(|probe| probe.is_statement);
        Sources {
            files: outline.sources.clone(),
            statements: statements.map(|probe| (probe.file, probe.line)).collect(),
        }
    }

    /// `file` is spelled without links.
    pub fn has(&self, file: &Path) -> bool {
        self.files.iter().any(|(path, _)| path.canonicalize().is_ok_and(|path| path == file))
    }

    /// The statements that a run must have reached if the edits since then change it. `python` runs a script on an input.
    pub fn edited(&self, python: impl FnOnce(&str, Vec<Bytes>, Bytes) -> Result<Bytes>) -> Result<Vec<usize>> {
        // Such code can tell where a statement stands without running it.
        let introspects =
            pattern!(r"\b(f_lineno|tb_lineno|co_[a-z]+|_getframe|import inspect|from inspect)\b|[({]lineno");
        let (mut edited, mut versions) = (Vec::new(), Vec::new());
        for (file, (path, then)) in self.files.iter().enumerate() {
            ensure!(!introspects.is_match(&then.text()), "`{}` looks at its own code", path.display());
            let now = source_bytes(path);
            if now != *then {
                edited.push(file);
                versions.push([then, &now].map(|source| String::from_iter(source.iter().copied().map(char::from))));
            }
        }
        if edited.is_empty() {
            return Ok(Vec::new());
        }
        let answer = python(
            include_str!("edits.py"),
            vec![include_str!("probes.py").into()],
            serde_json::to_vec(&versions)?.into(),
        )?;
        let mut statements = Vec::new();
        for (file, lines) in edited.into_iter().zip(serde_json::from_slice::<Vec<Option<Vec<usize>>>>(&answer)?) {
            let lines =
                lines.with_context(|| format!("the edit of `{}` may reach any", self.files[file].0.display()))?;
            let is_edited = |at: &usize| self.statements[*at].0 == file && lines.contains(&self.statements[*at].1);
            statements.extend((0..self.statements.len()).filter(is_edited));
        }
        Ok(statements)
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;
    use std::process::{Command, Stdio};

    use super::*;

    const OLD: &str = "import os\nLIMIT = 3\ndef pick(x):\n    'Picks.'\n    start()\n    if x:\n        a = [\n            1,\n        ]\n    else:\n        a = 2\n    return a, os\n";

    /// The first words of the statements that stand for an edit, or "all".
    fn reach(from: &str, to: &str) -> String {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, OLD.replace(from, to)).unwrap();
        let statements = [1, 2, 3, 5, 6, 7, 11, 12].map(|line| (0, line)).to_vec();
        let sources = Sources { files: vec![(file.path().to_owned(), OLD.into())], statements };
        let python = |script: &str, args: Vec<Bytes>, input: Bytes| {
            let mut command = Command::new("python3");
            let mut child = command
                .args(["-c", script])
                .args(args.iter().map(|arg| arg.text().to_string()))
                .stdin(Stdio::piped())
                .stdout(Stdio::piped())
                .spawn()?;
            child.stdin.take().unwrap().write_all(&input)?;
            Ok(child.wait_with_output()?.stdout.into())
        };
        let line = |at: usize| OLD.lines().nth(sources.statements[at].1 - 1).unwrap().trim();
        match sources.edited(python) {
            Ok(edited) => Vec::from_iter(edited.into_iter().map(line)).join("|"),
            Err(error) if error.to_string().contains("may reach any") => "all".into(),
            Err(error) => panic!("{error}"),
        }
    }

    #[test]
    fn an_edit_is_put_down_to_the_statements_that_lead_to_it() {
        if Command::new("python3").arg("-V").output().is_err() {
            return assert!(std::env::var_os("CI").is_none(), "python3 is not installed");
        }
        for (from, to, lines) in [
            ("a = 2", "a = 2.0", "a = 2"),
            ("a = 2", "a  =  2  # two\n", ""),
            ("   1,", "   4,", "a = ["),
            ("else:\n", "else:\n        log()\n", "a = 2"),
            ("a = 2\n", "a = 2\n        log()\n", "a = 2"),
            ("    return", "        return", "a = 2|return a, os"),
            ("LIMIT = 3", "LIMIT = 4", "LIMIT = 3"),
            ("def pick", "def len():\n    pass\ndef pick", "def pick(x):"),
            ("a = 2", "a = os = 2", "start()|a = 2"),
            ("a = 2", "a = 2; global b", "start()|if x:"),
            ("a = 2", "a = yield", "def pick(x):"),
            ("Picks", "Takes", "def pick(x):"),
            ("a = 2", "a = x is 2", "all"),
            ("a = 2", "break", "all"),
            ("import os", "'Help.'\nimport os", "all"),
        ] {
            assert_eq!(reach(from, to), lines, "{to}");
        }
    }
}

//! Lets the user's own command make a removal. It is their tool and may need the network, so no sandbox holds it.

use std::fs::{self, File};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;
use std::time::Duration;

use anyhow::{Context, Result};
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use serde::Serialize;
use wait_timeout::ChildExt;

use super::setback::Setback;
use crate::craft::{Behaviour, Samples};
use crate::exec::{Clock, Program};
use crate::model::{Case, Dropped, Feature, Outcome, Tree};
use crate::store::{read_tree, write_tree};
use crate::workflow::building::last_words;

/// Cases of each sort.
const SHOWN: usize = 4;
const INSTRUCTION: &str = "Edit the source in the current folder so that it lacks each behaviour in `remove`. \
    Delete the code that only they need, with its comments, helpers and strings. \
    The program must still build and start, and must do exactly as before on every other input, such as those in `keep`.";

/// What the command reads on stdin.
#[derive(Serialize)]
pub struct Request<'a> {
    instruction: &'static str,
    remove: Vec<Wanted<'a>>,
    keep: Vec<&'a Case>,
}

#[derive(Serialize)]
struct Wanted<'a> {
    features: Vec<Feature>,
    examples: Vec<Shown<'a>>,
}

#[derive(Serialize)]
struct Shown<'a> {
    case: &'a Case,
    outcome: &'a Outcome,
}

impl<'a> Request<'a> {
    pub fn new(chain: &[&Behaviour], samples: &'a Samples) -> Self {
        let entry = |at: usize| &samples.all[at].entry;
        let wanted = |behaviour: &&Behaviour| {
            let users: Vec<usize> = behaviour.users.ones().collect();
            let shown = |at: &usize| Shown { case: &entry(*at).case, outcome: &entry(*at).expected.outcome };
            Wanted {
                features: samples.features(behaviour, &users),
                examples: users.iter().take(SHOWN).map(shown).collect(),
            }
        };
        let keep = chain[0].users.zeroes().take(SHOWN).map(|at| &entry(at).case).collect();
        Request { instruction: INSTRUCTION, remove: chain.iter().map(wanted).collect(), keep }
    }
}

pub struct Masker {
    program: PathBuf,
    args: Vec<PathBuf>,
    /// What the build writes, which is no part of a removal.
    built: Vec<PathBuf>,
    pub first_failure: OnceLock<String>,
}

impl Masker {
    /// It runs in a copy of `whole`, so a file that it names is the copy's if that has one, and else the user's.
    pub fn new(command: &str, whole: &Tree, built: Vec<PathBuf>) -> Result<Masker> {
        let words = shlex::split(command)
            .filter(|words| !words.is_empty())
            .context("--masker is empty or has an open quote")?;
        let found = |word: &String| {
            let path = Path::new(word.trim_start_matches("./"));
            let is_users = path.is_file() && !whole.0.contains_key(path);
            std::path::absolute(path).ok().filter(|_| is_users).unwrap_or(word.into())
        };
        let program = Program::find(Path::new(&words[0])).context("--masker")?.path;
        Ok(Masker { program, args: words[1..].iter().map(found).collect(), built, first_failure: OnceLock::new() })
    }

    pub fn mask(&self, whole: &Tree, request: &Request, clock: &Clock) -> Result<Tree, Setback> {
        let top = tempfile::tempdir()?;
        let [folder, input, log] = ["source", "request", "log"].map(|name| top.path().join(name));
        write_tree(whole, &folder)?;
        fs::write(&input, serde_json::to_vec_pretty(request).context("write the masker's request")?)?;
        let output = File::create(&log)?;
        let mut command = Command::new(&self.program);
        command.args(&self.args).current_dir(&folder).process_group(0);
        let mut child = command
            .stdin(File::open(input)?)
            .stdout(output.try_clone()?)
            .stderr(output)
            .spawn()
            .context("start --masker")?;
        let status = loop {
            match child.wait_timeout(Duration::from_millis(100))? {
                Some(status) => break status,
                None if clock.is_over() => {
                    _ = killpg(Pid::from_raw(child.id() as i32), Signal::SIGKILL);
                    child.wait()?;
                    return Err(Setback::Stopped);
                }
                None => {}
            }
        };
        if !status.success() {
            let said = last_words(&String::from_utf8_lossy(&fs::read(log)?));
            _ = self.first_failure.set(format!("the masker failed ({status}): {said}"));
            return Err(Dropped::MaskerFailed.into());
        }
        let mut masked = read_tree(&folder, &[])?;
        masked.0.retain(|path, _| !self.built.iter().any(|built| path.starts_with(built)));
        Ok(masked)
    }
}

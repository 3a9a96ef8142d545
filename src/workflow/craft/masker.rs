//! Lets the user's own command make a removal. It is their tool and may need the network, so no sandbox holds it.

use std::collections::VecDeque;
use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::Duration;

use anyhow::{Context, Result};
use engine::craft::{Behaviour, Samples};
use engine::store::{read_source, write_tree};
use exec::{Clock, Kept, Program, Scratch};
use model::{Bytes, Case, Dropped, Feature, Outcome, Tree};
use serde::Serialize;

use super::setback::Setback;
use crate::workflow::building::last_words;

/// Of all that it prints, only the end is kept.
const KEPT_BYTES: usize = 16 << 10;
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
    words: Vec<Bytes>,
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
        let words = [program].into_iter().chain(words[1..].iter().map(found)).map(|word| word.as_os_str().into());
        Ok(Masker { words: words.collect(), built, first_failure: OnceLock::new() })
    }

    pub fn mask(&self, whole: &Tree, request: &Request, clock: &Clock) -> Result<Tree, Setback> {
        let top = Scratch::new()?;
        let [folder, input] = ["source", "request"].map(|name| top.path().join(name));
        write_tree(whole, &folder)?;
        fs::write(&input, serde_json::to_vec_pretty(request).context("write the masker's request")?)?;
        let (mut masker, output) = Kept::start(self.words.clone(), &folder, &input).context("start --masker")?;
        let said = std::thread::spawn(|| end_of(output));
        let status = loop {
            match masker.wait_timeout(Duration::from_millis(100))? {
                Some(status) => break status,
                None if clock.is_over() => return Err(Setback::Stopped),
                None => {}
            }
        };
        if !status.success() {
            let said = last_words(&String::from_utf8_lossy(&said.join().unwrap_or_default()));
            _ = self.first_failure.set(format!("the masker failed ({status}): {said}"));
            return Err(Dropped::MaskerFailed.into());
        }
        // An agent may leave its keys or its transcript behind.
        let was_there =
            |path: &Path| whole.0.range(path.to_owned()..).next().is_some_and(|(first, _)| first.starts_with(path));
        let (mut masked, _) = read_source(&folder, &[], was_there)?;
        masked.0.retain(|path, _| !self.built.iter().any(|built| path.starts_with(built)));
        Ok(masked)
    }
}

fn end_of(mut output: impl Read) -> Vec<u8> {
    let (mut end, mut piece) = (VecDeque::new(), [0; KEPT_BYTES]);
    while let Ok(length @ 1..) = output.read(&mut piece) {
        end.extend(&piece[..length]);
        end.drain(..end.len().saturating_sub(KEPT_BYTES));
    }
    end.into()
}

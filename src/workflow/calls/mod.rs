//! Turns the calls that a stand-in has noted into cases.

mod placing;
mod trimming;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use exec::capture::{Call, Flaw, Station};
use exec::{Halt, Runner};
use model::text::{clip, visible};
use model::words::headline;
use model::{Bytes, Case, Step, shell};
pub use placing::Secrets;

use super::session::Session;

const MAX_SHOWN_LETTERS: usize = 100;

/// Who made the calls.
pub enum Caller<'a> {
    /// In the sandbox, with nothing of the user's but what it names.
    Script,
    /// On the user's machine, among their files.
    Command(&'a Secrets),
}

/// For each call, its cases or why it has none. `patience` is the least that a run of the original gets.
pub fn cases_of(
    session: &Session,
    station: &Station,
    calls: &[Call],
    caller: &Caller,
    patience: Duration,
) -> anyhow::Result<Vec<Result<Vec<Case>, Flaw>>> {
    let mut counts: BTreeMap<&String, usize> = BTreeMap::new();
    calls.iter().flat_map(|call| call.step.env.keys()).for_each(|name| *counts.entry(name).or_default() += 1);
    // A test runner sets its own for every call.
    let is_runners = |(_, count): &(&String, usize)| matches!(caller, Caller::Command(_)) && count * 2 > calls.len();
    let ambient = BTreeSet::from_iter(counts.into_iter().filter(is_runners).map(|(name, _)| name.as_str()));
    let convert = |runner: &mut Runner, call: &Call| match placing::place(call, station, caller) {
        Ok(placed) => trimming::trim(runner, placed, call, &ambient, caller, patience, &session.pool.clock),
        Err(flaw) => Ok(Err(flaw)),
    };
    session.pool.map(calls, convert).into_iter().map(|converted| converted.map_err(Halt::into_error)).collect()
}

/// The call as it was typed, cut short.
pub fn shown(call: &Call, name: &str) -> String {
    let line = shell::pipeline(&Step::with_args(call.step.args.clone()), None, &shell::quote(name));
    clip(&visible(line.as_bytes()), MAX_SHOWN_LETTERS)
}

pub fn reason(flaw: &Flaw) -> String {
    let path = |path: &Bytes| clip(&visible(path), MAX_SHOWN_LETTERS);
    match flaw {
        Flaw::Unfinished => "it was killed, or had not ended".into(),
        Flaw::TooMuchInput => "it read over 8 MiB of input".into(),
        Flaw::TooLarge(name) => format!("{} is past the limits of 4,000 files and 24 MiB", path(name)),
        Flaw::Unreadable(name) => format!("{} cannot be read", path(name)),
        Flaw::ReadsFifo(name) => format!("what came through the FIFO {} is not known", path(name)),
        Flaw::NamesHostFile(name) => format!("it names {}, a file of this machine", path(name)),
        Flaw::NamesOriginal => "it names the original or a copy of it, which is never read".into(),
        Flaw::Password => "a password was typed".into(),
        Flaw::Private(name) => {
            format!("{} is private: Git ignores it, or only its owner may read it; --include takes it in", path(name))
        }
        Flaw::Secret(name) => format!("it holds the value of ${}", visible(name.as_bytes())),
        Flaw::NeedsSecret(name) => format!("it depends on ${}, which looks like a secret", visible(name.as_bytes())),
        Flaw::Invalid(why) => why.clone(),
        Flaw::EndsOtherwise(there, here, said) if said.is_empty() => {
            format!("it ended with {there}, and in the sandbox with {here}")
        }
        Flaw::EndsOtherwise(there, here, said) => {
            format!("it ended with {there}, and in the sandbox with {here}: {}", path(&headline(said).into()))
        }
        Flaw::Unsteady => "in the sandbox the original crashes, hangs or varies more than masks can describe".into(),
    }
}

//! When each campaign or shard began and how it ended, and which of them a merge has taken in.
//! From these alone, a merge tells which shards of the last night are absent.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use model::text::timestamp;
use serde::{Deserialize, Serialize};

use super::{Folder, Run, Suite};

const EVENTS: &str = "journal/events";
const MERGES: &str = "journal/merges";
/// Bounds the work that a damaged count can cause. `--slurm` and `--shards` take no more.
const MAX_SHARDS: usize = u16::MAX as usize;

/// Times are RFC 3339 in UTC, and so compare as text. The empty one is before all.
type Time = String;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Event {
    at: Time,
    state: State,
    /// Its number and how many there are.
    shard: Option<(usize, usize)>,
    /// Its suite had been merged up to this time, so whatever came before is of an earlier night.
    since: Time,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum State {
    Began,
    Finished,
    Failed(String),
}

/// The night that a merge took in. It depends only on the events, so that merging stays idempotent.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Merge {
    since: Time,
    through: Time,
    events: usize,
    is_whole: bool,
}

/// A campaign on one suite that has begun.
pub struct Attempt {
    folder: Folder,
    began: Event,
}

#[derive(Default)]
pub struct Journal {
    /// Oldest first.
    events: Vec<Event>,
    merges: Vec<Merge>,
    /// On files that could not be read.
    pub notes: Vec<String>,
}

/// Why a shard has no result for the night.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Absence {
    Failed(String),
    Unfinished,
    /// It last ran in an earlier night.
    Stale,
    Missing,
}

#[derive(Default)]
pub struct RollCall {
    /// None if the last campaign was not sharded. It then counts as shard 0.
    pub shards: Option<usize>,
    pub absent: BTreeMap<usize, Absence>,
    /// Whether a shard has run that no merge has taken in yet.
    pub is_new: bool,
    merge: Option<Merge>,
}

impl Attempt {
    /// Works before the suite exists, since a campaign that cannot start must leave word too.
    pub fn begin(suite: &Path, shard: Option<(usize, usize)>) -> Result<Attempt> {
        Suite::claim(suite)?;
        let folder = Folder::at(suite);
        let merges: Vec<Merge> = folder.read_all(MERGES)?;
        let since = merges.into_iter().map(|merge| merge.through).max().unwrap_or_default();
        let began = Event { at: timestamp(), state: State::Began, shard, since };
        folder.add(EVENTS, &began)?;
        Ok(Attempt { folder, began })
    }

    pub fn end(self, failure: Option<String>) -> Result<()> {
        let state = failure.map_or(State::Finished, State::Failed);
        self.folder.add(EVENTS, &Event { at: timestamp(), state, ..self.began }).map(drop)
    }
}

impl Journal {
    pub fn exists(suite: &Path) -> bool {
        suite.join(EVENTS).is_dir()
    }

    pub fn read(suite: &Path) -> Result<Journal> {
        let folder = Folder::at(suite);
        let mut events: Vec<Event> = folder.read_all(EVENTS)?;
        events.sort();
        Ok(Journal { events, merges: folder.read_all(MERGES)?, notes: folder.take_notes() })
    }

    /// A suite from before there were journals has only the records of runs that finished.
    pub fn or_from(mut self, runs: &[Run]) -> Journal {
        let event = |run: &Run| {
            let numbers = run.shard.as_ref().and_then(|shard| shard.split_once('/'));
            let shard = numbers.and_then(|(number, count)| Some((number.parse().ok()?, count.parse().ok()?)));
            Event { at: run.night.ended.clone(), state: State::Finished, shard, since: Time::new() }
        };
        if self.events.is_empty() {
            self.events = runs.iter().map(event).collect();
        }
        self
    }

    pub fn copy_to(&self, suite: &Path) -> Result<()> {
        Suite::claim(suite)?;
        let folder = Folder::at(suite);
        self.events.iter().try_for_each(|event| folder.add(EVENTS, event).map(drop))?;
        self.merges.iter().try_for_each(|merge| folder.add(MERGES, merge).map(drop))
    }

    pub fn is_empty(&self) -> bool {
        self.events.is_empty()
    }

    pub fn has_all_of(&self, other: &Journal) -> bool {
        other.events.iter().all(|event| self.events.binary_search(event).is_ok())
    }

    /// The end of the last night, if that was merged and nothing has happened since.
    pub fn merged_through(&self) -> Option<&str> {
        let last = self.events.last()?;
        self.merges.iter().any(|merge| merge.through == last.at).then_some(&last.at)
    }

    /// Who is absent from the last night. With `expected`, a night that was merged before does not count.
    pub fn roll_call(&self, expected: Option<usize>) -> RollCall {
        let last = self.events.last();
        let Some(count) = expected.or(last.and_then(|last| Some(last.shard?.1))) else {
            let absent = last.and_then(Event::absence).map(|absence| (0, absence));
            return RollCall { absent: absent.into_iter().collect(), ..RollCall::default() };
        };
        let (since, through) = (self.night_begins(), last.map_or("", |last| &last.at));
        let absent = self.absent(count, since);
        let events = self.events.iter().filter(|event| *event.at > *since).count();
        let merge = Merge { since: since.into(), through: through.into(), events, is_whole: absent.is_empty() };
        let is_new = last.is_some_and(|last| last.shard.is_some()) && !self.merges.contains(&merge);
        let absent = if expected.is_some() && !is_new { self.absent(count, through) } else { absent };
        RollCall { shards: Some(count), absent, is_new, merge: is_new.then_some(merge) }
    }

    /// The time up to which events belong to earlier nights.
    fn night_begins(&self) -> &str {
        let is_over = |merge: &&Merge| {
            let (within, later): (Vec<&Event>, Vec<&Event>) =
                self.events.iter().filter(|event| event.at > merge.since).partition(|event| event.at <= merge.through);
            let had_finished = |again: &&Event| {
                within.iter().any(|event| event.shard == again.shard && event.state == State::Finished)
            };
            // The absent shards of a night may still be made up for, until one that had finished runs again.
            !later.is_empty() && (merge.is_whole || later.iter().any(had_finished))
        };
        let stated = self.events.iter().map(|event| &event.since).chain(self.merges.iter().map(|merge| &merge.since));
        let stated = stated.max().map_or("", String::as_str);
        let unsettled = self.merges.iter().filter(|merge| *merge.through > *stated);
        unsettled.filter(is_over).map(|merge| merge.through.as_str()).max().unwrap_or(stated)
    }

    fn absent(&self, count: usize, since: &str) -> BTreeMap<usize, Absence> {
        let last: BTreeMap<_, _> = self.events.iter().map(|event| (event.shard, event)).collect();
        let absence = |number: usize| match last.get(&Some((number, count))) {
            None => Some(Absence::Missing),
            Some(event) if *event.at <= *since => Some(Absence::Stale),
            Some(event) => event.absence(),
        };
        (0..count.min(MAX_SHARDS)).filter_map(|number| Some((number, absence(number)?))).collect()
    }
}

impl Event {
    fn absence(&self) -> Option<Absence> {
        match &self.state {
            State::Began => Some(Absence::Unfinished),
            State::Finished => None,
            State::Failed(reason) => Some(Absence::Failed(reason.clone())),
        }
    }
}

impl RollCall {
    /// Enters the night as merged, so that its shards cannot stand in for the next night's.
    pub fn enter(&self, suite: &Path) -> Result<()> {
        self.merge.iter().try_for_each(|merge| Folder::at(suite).add(MERGES, merge).map(drop))
    }
}

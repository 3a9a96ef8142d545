//! A temporary folder with the stand-in under each of the original's names, and with the calls that it has noted.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, symlink};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use model::{Bytes, quick_hash, shell};
use sandbox::STAND_IN;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{Call, Found};
use crate::Scratch;

/// A script that equivfuzz has written numbers its calls by this variable.
pub const NUMBER_VARIABLE: &str = "EQUIVFUZZ_CALL";
/// There the original is run only where this is set.
pub const RUNS_VARIABLE: &str = "EQUIVFUZZ_RUNS";
const MAX_RECORD_BYTES: u64 = 64 << 20;
/// A file's time may lag behind the clock by this much.
const TICK: Duration = Duration::from_millis(12);

/// What a stand-in is told.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Orders {
    /// Nothing if it cannot be run from here. Calls then take their input, and print nothing.
    pub original: Option<Bytes>,
    pub names: Vec<String>,
    /// Hashes of the variables that the command began with. Their values may be secrets.
    pub inherited: HashSet<u64>,
    /// Nothing in these is taken.
    pub hidden: Vec<Bytes>,
    /// Of these, only what a call names is taken.
    pub shared: Vec<Bytes>,
    /// The process group of the command. A call in another is a job of a shell, or has another terminal.
    pub group: Option<i32>,
    /// A call is cut off after this long.
    pub limit: Option<Duration>,
    /// In seconds and nanoseconds, by the clock of the file system.
    pub began: (i64, i64),
}

pub struct Station {
    scratch: Scratch,
}

/// Programs may have put a link or a FIFO in a file's place.
fn read_plain(path: &Path) -> io::Result<Vec<u8>> {
    let (file, mut bytes) =
        (File::options().read(true).custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK).open(path)?, Vec::new());
    file.take(MAX_RECORD_BYTES).read_to_end(&mut bytes).map(|_| bytes)
}

pub(super) fn load<T: DeserializeOwned>(path: &Path) -> io::Result<T> {
    rmp_serde::from_slice(&read_plain(path)?).map_err(io::Error::other)
}

/// A reader sees all of it or none.
pub(super) fn save(path: &Path, value: &impl Serialize) -> io::Result<()> {
    let unfinished = path.with_extension("part");
    fs::write(&unfinished, rmp_serde::to_vec_named(value).map_err(io::Error::other)?)?;
    fs::rename(unfinished, path)
}

pub(super) fn hash_of_variable(name: &std::ffi::OsStr, value: &std::ffi::OsStr) -> u64 {
    quick_hash((name.as_bytes(), value.as_bytes()))
}

impl Station {
    pub(super) fn new(orders: Orders) -> Result<Station> {
        let station = Station { scratch: Scratch::new()? };
        ensure!(!station.path().as_os_str().as_bytes().contains(&b':'), "TMPDIR has a colon, so it cannot be on PATH");
        station.furnish(orders).context("make a stand-in for the original").map(|()| station)
    }

    fn furnish(&self, mut orders: Orders) -> io::Result<()> {
        ["bin", "calls", "copies"].iter().try_for_each(|part| fs::create_dir(self.path().join(part)))?;
        let link = self.path().join(STAND_IN);
        symlink(std::env::current_exe()?, &link)?;
        // A script, and not a link, so that it may be copied or resolved.
        let wrapper = format!("#!/bin/sh\nexec {} \"$@\"\n", shell::quote(link.as_os_str().as_bytes()));
        for name in orders.names.iter().flat_map(|name| Path::new(name).file_name()).collect::<HashSet<_>>() {
            let mut file = File::options().write(true).create_new(true).mode(0o755).open(self.programs().join(name))?;
            file.write_all(wrapper.as_bytes())?;
        }
        // What the user made a moment ago must not pass for the command's.
        std::thread::sleep(if orders.inherited.is_empty() { Duration::ZERO } else { TICK });
        let now = File::create(self.path().join("began"))?.metadata()?;
        orders.began = (now.ctime(), now.ctime_nsec());
        orders.hidden.push(self.path().as_os_str().into());
        save(&self.path().join("orders"), &orders)
    }

    pub(super) fn path(&self) -> &Path {
        self.scratch.path()
    }

    /// For `PATH`.
    pub(super) fn programs(&self) -> PathBuf {
        self.path().join("bin")
    }

    /// In the order in which they began.
    pub fn calls(&self) -> Vec<Call> {
        let listed = fs::read_dir(self.path().join("calls")).into_iter().flatten().flatten();
        let mut paths = Vec::from_iter(listed.map(|entry| entry.path()).filter(|path| path.extension().is_none()));
        paths.sort();
        paths.iter().flat_map(|path| load(path)).collect()
    }

    /// Gives a file the content that it had at its call.
    pub fn fill(&self, found: &mut Found) -> io::Result<()> {
        if let Some(name) = found.copy.as_deref().and_then(|name| Path::new(name).file_name()) {
            let mut content = read_plain(&self.path().join("copies").join(name))?;
            let zeros = content.iter().take(found.entry.hole as usize).take_while(|byte| **byte == 0).count();
            (found.entry.hole, found.entry.content) = (zeros as u32, content.split_off(zeros).into());
        }
        Ok(())
    }
}

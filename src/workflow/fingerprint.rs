//! The programs' files at one moment.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::Settings;
use crate::exec::{Side, Subjects};

/// Device, inode, size and time of the last write. The file is not opened.
type Stamp = (u64, u64, u64, Option<SystemTime>);

pub struct Fingerprint(Vec<(Side, PathBuf, Option<Stamp>)>);

impl Fingerprint {
    pub fn take(_: &Settings, subjects: &Subjects) -> Self {
        let files = [Side::Original, Side::Rebuilt].into_iter().filter_map(|side| {
            let program = subjects.program(side).filter(|program| program.prefix.is_empty())?;
            Some((side, program.path.clone()))
        });
        let script = subjects.warm_script().map(|script| (Side::Rebuilt, script.path));
        Fingerprint(files.chain(script).map(|(side, path)| (side, path.clone(), stamp(&path))).collect())
    }

    /// A verdict that is partly on another build is one on neither.
    pub fn trouble(&self) -> Vec<String> {
        let replaced = self.0.iter().find(|(_, path, then)| stamp(path) != *then);
        let say = |(side, path, _): &(Side, PathBuf, _)| {
            format!("the {} `{}` was replaced or changed during the run; run again", side.noun(), path.display())
        };
        replaced.into_iter().map(say).collect()
    }
}

fn stamp(path: &Path) -> Option<Stamp> {
    path.metadata().ok().map(|found| (found.dev(), found.ino(), found.len(), found.modified().ok()))
}

//! Makefiles, whose recipes only print and copy.

use fastrand::Rng;
use model::FileEntry;

use super::{Format, SPECIAL};

pub struct Makefile;

impl Format for Makefile {
    fn name(&self) -> &'static str {
        "makefile"
    }

    fn endings(&self) -> &'static [&'static str] {
        &[".mk"]
    }

    fn prior(&self) -> f64 {
        SPECIAL
    }

    fn words(&self) -> Option<&'static str> {
        Some(r"(?:gnu)?makefiles?")
    }

    /// Its readers look for it by name, and its rules need sources.
    fn companions(&self, data: &[u8], _: &mut Rng) -> Vec<FileEntry> {
        vec![FileEntry::file("Makefile", data), FileEntry::file("x.in", "pear\n"), FileEntry::file("y.in", "fig\n")]
    }
}

//! INI files.

use super::{Format, SPECIAL, has_word_of};

pub struct Ini;

impl Format for Ini {
    fn name(&self) -> &'static str {
        "ini"
    }

    fn endings(&self) -> &'static [&'static str] {
        &[".ini", ".cfg"]
    }

    fn prior(&self) -> f64 {
        SPECIAL
    }

    fn words(&self) -> Option<&'static str> {
        Some(r"ini")
    }

    fn is_named_by(&self, word: &str) -> bool {
        has_word_of(self, word)
    }
}

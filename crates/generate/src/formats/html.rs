//! HTML pages and fragments.

use fastrand::Rng;

use super::{Format, SPECIAL};
use crate::{Context, Grammar};

pub struct Html;

impl Format for Html {
    fn name(&self) -> &'static str {
        "html"
    }

    fn endings(&self) -> &'static [&'static str] {
        &[".html", ".htm"]
    }

    fn prior(&self) -> f64 {
        SPECIAL
    }

    fn words(&self) -> Option<&'static str> {
        Some(r"x?html5?|css selectors?")
    }

    fn recognises(&self, data: &[u8]) -> bool {
        data.get(..14).is_some_and(|start| start.eq_ignore_ascii_case(b"<!doctype html"))
    }

    /// A rule named `html` would replace the tag.
    fn make(&self, grammar: &Grammar, rng: &mut Rng) -> Vec<u8> {
        grammar.fill("<html-page>\n", "html", Context::default(), rng)
    }
}

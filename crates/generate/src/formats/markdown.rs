//! Markdown.

use super::Format;

pub struct Markdown;

impl Format for Markdown {
    fn name(&self) -> &'static str {
        "markdown"
    }

    fn endings(&self) -> &'static [&'static str] {
        &[".md", ".markdown"]
    }

    fn words(&self) -> Option<&'static str> {
        Some("markdown|commonmark")
    }
}

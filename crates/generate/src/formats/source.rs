//! SourceCode code in a few common languages, and patches.

use super::Format;

pub struct SourceCode;

impl Format for SourceCode {
    fn name(&self) -> &'static str {
        "source"
    }

    fn endings(&self) -> &'static [&'static str] {
        &[".c", ".h"]
    }

    fn words(&self) -> Option<&'static str> {
        Some("source code")
    }

    /// The word alone mostly means something else.
    fn is_named_by(&self, _word: &str) -> bool {
        false
    }
}

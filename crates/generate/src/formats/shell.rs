//! Shell scripts.

use super::{Format, RARE};

pub struct Shell;

impl Format for Shell {
    fn name(&self) -> &'static str {
        "shell"
    }

    fn endings(&self) -> &'static [&'static str] {
        &[".sh", ".bash"]
    }

    fn prior(&self) -> f64 {
        RARE
    }

    fn words(&self) -> Option<&'static str> {
        Some("shell (?:program|script|code)s?")
    }

    /// The word alone mostly means something else.
    fn is_named_by(&self, _word: &str) -> bool {
        false
    }
}

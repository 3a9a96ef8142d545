//! TOML files.

use super::Format;

pub struct Toml;

impl Format for Toml {
    fn name(&self) -> &'static str {
        "toml"
    }

    fn endings(&self) -> &'static [&'static str] {
        &[".toml"]
    }

    fn words(&self) -> Option<&'static str> {
        Some("toml")
    }
}

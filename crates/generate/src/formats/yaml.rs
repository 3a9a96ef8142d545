//! YAML documents.

use super::Format;

pub struct Yaml;

impl Format for Yaml {
    fn name(&self) -> &'static str {
        "yaml"
    }

    fn endings(&self) -> &'static [&'static str] {
        &[".yaml", ".yml"]
    }

    fn words(&self) -> Option<&'static str> {
        Some("ya?ml")
    }
}

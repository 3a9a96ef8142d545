//! JSON values.

use super::Format;

pub struct Json;

impl Format for Json {
    fn name(&self) -> &'static str {
        "json"
    }

    fn endings(&self) -> &'static [&'static str] {
        &[".json"]
    }

    fn prior(&self) -> f64 {
        0.8
    }

    fn words(&self) -> Option<&'static str> {
        Some("json")
    }

    /// A bare number or string could be anything.
    fn recognises(&self, data: &[u8]) -> bool {
        matches!(data.trim_ascii_start(), [b'{' | b'[', ..])
            && serde_json::from_slice::<serde::de::IgnoredAny>(data).is_ok()
    }
}

//! XML documents.

use super::Format;

pub struct Xml;

impl Format for Xml {
    fn name(&self) -> &'static str {
        "xml"
    }

    fn endings(&self) -> &'static [&'static str] {
        &[".xml"]
    }

    fn words(&self) -> Option<&'static str> {
        Some("xml")
    }

    fn recognises(&self, data: &[u8]) -> bool {
        data.starts_with(b"<?xml")
    }
}

//! XML and HTML.

use super::{Format};

pub struct Xml;

impl Format for Xml {
fn name(&self) -> &'static str { "xml" }

fn endings(&self) -> &'static [&'static str] { &[".xml", ".html"] }

fn words(&self) -> Option<&'static str> { Some("xml|html") }

fn recognises(&self, data: &[u8]) -> bool { data.starts_with(b"<?xml") }
}

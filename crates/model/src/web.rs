//! Steps that cross the sandbox's loopback: HTTP messages and actions in a browser.

use std::collections::BTreeMap;
use std::fmt;

use anyhow::{Result, ensure};
use percent_encoding::{AsciiSet, utf8_percent_encode};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Bytes;

type Headers = BTreeMap<String, String>;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Request {
    pub method: String,
    /// With the query. `{{1}}` stands for the first id that the server generated in this case.
    pub path: String,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub headers: Headers,
    #[serde(default, skip_serializing_if = "Bytes::is_empty")]
    pub body: Bytes,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Reply {
    pub status: u16,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub headers: Headers,
    #[serde(default, skip_serializing_if = "Bytes::is_empty")]
    pub body: Bytes,
}

/// Something done to a control, which is addressed as a person would see it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Action {
    #[serde(rename = "do")]
    pub verb: Verb,
    /// `text` stands for a piece of plain text.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub role: String,
    /// The accessible name.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub name: String,
    /// The position among controls of the same role and name, from 0.
    #[serde(default)]
    pub nth: usize,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Verb {
    /// Load the app's start page.
    Open,
    Reload,
    Click,
    Fill,
    /// Fill, then press Enter.
    Enter,
    Select,
    DoubleClick,
    /// Rest the mouse on it until the next action that counts towards depth is done.
    Hover,
    /// Drag it onto the text.
    Drag,
    /// Choose the case's file whose path is the text.
    Upload,
    /// Fill, if a field is named, then press Escape.
    Escape,
}

fn headers_size(headers: &Headers) -> usize {
    headers.iter().map(|(name, value)| 4 + name.len() + value.len()).sum()
}

fn validate_headers(headers: &Headers) -> Result<()> {
    for (name, value) in headers {
        let token = !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
        ensure!(token && !value.contains(char::is_control), "{name:?}: {value:?} is not an HTTP header");
    }
    Ok(())
}

impl Request {
    /// What stands for the reply when none came.
    pub const SILENCE: &str = "(no reply)\n";

    /// Percent-encodes the letters that no request line may hold, as a browser does.
    pub fn sendable(path: &str) -> String {
        let (path, query) = path.split_at(path.find('?').unwrap_or(path.len()));
        const ANYWHERE: &AsciiSet = &AsciiSet::EMPTY.add(b'<').add(b'>');
        const IN_PATH: &AsciiSet = &ANYWHERE.add(b'`');
        const IN_QUERY: &AsciiSet = &ANYWHERE.add(b'"');
        utf8_percent_encode(path, IN_PATH).chain(utf8_percent_encode(query, IN_QUERY)).collect()
    }

    pub fn new(method: &str, path: &str) -> Self {
        Request { method: method.into(), path: path.into(), headers: Headers::new(), body: Bytes::default() }
    }

    pub(super) fn size(&self) -> usize {
        self.method.len() + self.path.len() + headers_size(&self.headers) + self.body.len()
    }

    pub(super) fn validate(&self) -> Result<()> {
        let Request { method, path, .. } = self;
        ensure!(
            !method.is_empty() && method.bytes().all(|byte| byte.is_ascii_uppercase()),
            "{method:?} is not an HTTP method"
        );
        ensure!(
            path.starts_with('/') && path.bytes().all(|byte| byte.is_ascii_graphic()),
            "request path {path:?} must start with / and be percent-encoded"
        );
        validate_headers(&self.headers)
    }
}

impl Reply {
    /// Where the scripted server listens, on the sandbox's own loopback.
    pub const ADDRESS: &str = "127.0.0.1:8080";
    pub const PORT: u16 = 8080;

    pub fn ok(body: impl Into<Bytes>) -> Self {
        Reply { status: 200, headers: Headers::new(), body: body.into() }
    }

    pub(super) fn size(&self) -> usize {
        8 + usize::from(self.status != 200) + headers_size(&self.headers) + self.body.len()
    }

    pub(super) fn validate(&self) -> Result<()> {
        ensure!((200..600).contains(&self.status), "a reply's status must be from 200 to 599");
        validate_headers(&self.headers)
    }
}

impl Action {
    /// Whether it only readies a later action.
    pub fn prepares(&self) -> bool {
        matches!(self.verb, Verb::Open | Verb::Fill | Verb::Hover | Verb::Upload)
    }

    /// The name of what is used, unless that is only the app's data, such as an item that is dragged.
    pub fn lasting_name(&self) -> &str {
        if self.role == "text" && self.verb != Verb::Click { "" } else { &self.name }
    }

    pub fn on_page(verb: Verb) -> Self {
        Action { verb, role: String::new(), name: String::new(), nth: 0, text: String::new() }
    }
}

impl fmt::Display for Action {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Action { role, name, nth, text, .. } = self;
        let position = if *nth == 0 { String::new() } else { format!(" (number {})", nth + 1) };
        let control = format!("the {role} {name:?}{position}");
        match self.verb {
            Verb::Open => write!(f, "open the app"),
            Verb::Reload => write!(f, "reload the page"),
            Verb::Click => write!(f, "click {control}"),
            Verb::Fill => write!(f, "type {text:?} into {control}"),
            Verb::Enter => write!(f, "type {text:?} into {control} and press Enter"),
            Verb::Select => write!(f, "choose {text:?} in {control}"),
            Verb::DoubleClick => write!(f, "double-click {control}"),
            Verb::Hover => write!(f, "hover over {control}"),
            Verb::Drag => write!(f, "drag {control} onto the text {text:?}"),
            Verb::Upload => write!(f, "choose the file {text:?} for {control}"),
            Verb::Escape if role.is_empty() => write!(f, "press Escape"),
            Verb::Escape => write!(f, "type {text:?} into {control} and press Escape"),
        }
    }
}

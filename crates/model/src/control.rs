//! A control of a web page, as the text of a page shows it: `[button "Add" disabled]`.

use serde::{Deserialize, Serialize};

use super::text::pattern;
use super::{Action, Verb};

#[derive(Clone, Debug, PartialEq)]
pub struct Control {
    pub role: String,
    pub name: String,
    /// The position among controls of the same role and name.
    pub nth: usize,
    pub value: String,
    pub options: Vec<String>,
    pub disabled: bool,
}

/// What stays the same of a control as the page changes: its role, and the letters of its name.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ControlName {
    pub role: String,
    pub name: String,
}

impl ControlName {
    pub fn new(role: &str, name: &str) -> Self {
        ControlName { role: role.to_owned(), name: name.replace(|letter: char| !letter.is_alphabetic(), "") }
    }

    pub fn has_name(&self, name: &str) -> bool {
        *self == ControlName::new(&self.role, name)
    }
}

impl Control {
    pub fn all_on(page: &str) -> Vec<Control> {
        let line =
            pattern!(r#"(?m)^\[([a-z]+) ("(?:[^"\\]|\\.)*")(?: = ("(?:[^"\\]|\\.)*"))?(?: of (\[.*\]))?([a-z ]*)\]$"#);
        let mut controls: Vec<Control> = Vec::new();
        for found in line.captures_iter(page) {
            let json = |at: usize| found.get(at).map_or("", |part| part.as_str());
            let (role, name): (_, String) = (found[1].to_owned(), serde_json::from_str(json(2)).unwrap_or_default());
            controls.push(Control {
                nth: controls.iter().filter(|other| other.role == role && other.name == name).count(),
                value: serde_json::from_str(json(3)).unwrap_or_default(),
                options: serde_json::from_str(json(4)).unwrap_or_default(),
                disabled: found[5].contains("disabled"),
                role,
                name,
            });
        }
        controls
    }

    pub fn takes_text(&self) -> bool {
        matches!(self.role.as_str(), "textbox" | "spinbutton" | "date" | "time" | "password")
    }

    pub fn takes_file(&self) -> bool {
        self.role == "file"
    }

    pub fn action(&self, verb: Verb, text: &str) -> Action {
        Action { verb, role: self.role.clone(), name: self.name.clone(), nth: self.nth, text: text.to_owned() }
    }
}

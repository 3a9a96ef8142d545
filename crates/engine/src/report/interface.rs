//! The learned interface as a file that `--interface` reads back. Remarks are comments.

use std::collections::BTreeMap;

use model::text::{count, pattern};
use model::{
    Command, Feature, FeatureKind, FeatureStatus, Given, Interface, Opt, Overlay, Report, Slot, Subcommand, Takes,
    Value, Words, shell,
};
use serde::Serialize;
use serde_json::Value as Json;

use super::names::plural;
use super::phrases::{listing, safe};

/// The guesses after these count for little.
const MAX_GUESSES: usize = 2;
const TERMS_BYTES: usize = 400;

pub struct Learned {
    /// With the overlay laid over it.
    pub interface: Interface,
    pub overlay: Overlay,
    /// Of input, the likeliest first.
    pub formats: Vec<&'static str>,
    pub report: Report,
}

fn key(name: &str) -> String {
    if pattern!(r"^[A-Za-z0-9_][A-Za-z0-9_-]*$").is_match(name) { name.to_owned() } else { inline(&name) }
}

/// One line of TOML in which nothing acts on a terminal. What is absent is left out.
fn inline(value: &impl Serialize) -> String {
    let escaped = |letter: char| match letter {
        '"' | '\\' => format!("\\{letter}"),
        '\n' => "\\n".into(),
        '\t' => "\\t".into(),
        _ if shell::is_printable(letter) => letter.into(),
        _ => format!("\\U{:08x}", letter as u32),
    };
    match serde_json::to_value(value).unwrap_or_default() {
        Json::String(text) => format!("\"{}\"", String::from_iter(text.chars().map(escaped))),
        Json::Array(items) => format!("[{}]", Vec::from_iter(items.iter().map(inline)).join(", ")),
        Json::Object(fields) => {
            let fields = fields.iter().filter(|(_, field)| !field.is_null());
            let fields = Vec::from_iter(fields.map(|(name, field)| format!("{} = {}", key(name), inline(field))));
            if fields.is_empty() { "{}".into() } else { format!("{{ {} }}", fields.join(", ")) }
        }
        other => other.to_string(),
    }
}

fn line(text: String, remarks: impl IntoIterator<Item = String>) -> String {
    let remarks = Vec::from_iter(remarks.into_iter().map(|remark| safe(&remark))).join("; ");
    if remarks.is_empty() { text + "\n" } else { format!("{text}  # {remarks}\n") }
}

fn table(title: &str, lines: impl Iterator<Item = String>) -> String {
    let lines = String::from_iter(lines);
    if lines.is_empty() { lines } else { format!("\n[{title}]\n{lines}") }
}

/// What the user stated stays as it was written.
fn slot(value: &Value, stated: Option<&Slot>) -> Slot {
    let mut slot = stated.cloned().unwrap_or_default();
    if !value.is_stated {
        let some = |words: &[String]| (!words.is_empty()).then(|| Words(words.to_vec()));
        let guesses = if value.listed.is_empty() { &value.kinds[..value.kinds.len().min(MAX_GUESSES)] } else { &[] };
        (slot.values, slot.guess) = (some(&value.listed), slot.guess.or(some(guesses)));
    }
    slot
}

fn about(value: &Value) -> Option<String> {
    let is_unknown = value.kinds.is_empty() && value.listed.is_empty();
    let shapes = (!value.shapes.is_empty()).then(|| format!("shaped like {}", value.shapes.join(" or ")));
    shapes.or(is_unknown.then(|| "kind of value unknown".into())).filter(|_| !value.is_stated)
}

impl Learned {
    pub fn toml(&self) -> String {
        let Learned { interface, overlay, formats, report } = self;
        let mut text = format!(
            "# The interface of {}. Correct it, delete what is right, and give the rest with --interface.\n\
             # `guess` is a guess. State the truth with `kind`, `values`, `range`, `pattern` or `grammar`.\n",
            safe(&report.name)
        );
        if let Some(acceptance) = &report.coverage.acceptance {
            text += &format!(
                "# The original did its job in {} of {}.\n",
                acceptance.worked,
                count(acceptance.cases, "case")
            );
            if acceptance.complaints > 0 {
                text += &format!("# It said {} times: {}\n", acceptance.complaints, safe(&acceptance.complaint));
            }
        }
        text += &match overlay.input.0.is_empty() {
            true => format!("\n# input = {}  # a guess; remove the first # to state it\n", inline(formats)),
            false => format!("\ninput = {}\n", inline(&overlay.input)),
        };
        text.extend(overlay.ending.iter().map(|ending| format!("ending = {}\n", inline(ending))));
        for (name, list) in [("variables", &interface.variables), ("config-files", &interface.config_files)] {
            text.extend((!list.is_empty()).then(|| format!("{name} = {}\n", inline(list))));
        }
        text.extend((!overlay.setup.is_empty()).then(|| format!("setup = {}\n", inline(&overlay.setup))));
        let sections = overlay.sections();
        for (at, command) in interface.commands.iter().enumerate() {
            let is_own =
                |words: &str| words.split_whitespace().try_fold(0, |at, word| interface.child(at, word)) == Some(at);
            let stated = sections.iter().find(|(words, _)| is_own(words)).map(|(_, section)| section.clone());
            text += &self.command(command, &stated.unwrap_or_default());
        }
        text += &table("files", overlay.files.iter().map(|(path, file)| format!("{} = {}\n", key(path), inline(file))));
        let rules = overlay.grammar.iter().map(|(name, choices)| format!("{} = {}\n", key(name), inline(choices)));
        text + &table("grammar", rules)
    }

    fn command(&self, command: &Command, stated: &Subcommand) -> String {
        let (mut text, mut prefix) = (String::new(), String::new());
        if let Some(verb) = command.verb() {
            prefix = format!("commands.{}.", key(&verb.to_string()));
            text += &line(format!("\n[{}]", prefix.trim_end_matches('.')), self.fate(&verb));
        }
        text.extend((!command.aliases.is_empty()).then(|| format!("aliases = {}\n", inline(&command.aliases))));
        text.extend((stated.given == Some(Given::Never)).then_some("given = \"never\"\n"));
        text += &match command.forms.is_empty() {
            true => "# usage = [\"[FILE]...\"]  # not documented, so the usual forms are tried\n".into(),
            false => format!("usage = {}\n", inline(&command.usage())),
        };
        let operands = command.forms.iter().flatten().rev().map(|operand| (operand.name(), &operand.value));
        let mut operands: Vec<_> =
            BTreeMap::from_iter(operands.map(|one| (one.0.to_lowercase(), one))).into_values().collect();
        for (name, value) in operands.drain(..) {
            let own = stated.operands.iter().find(|(other, _)| other.eq_ignore_ascii_case(&name)).map(|(_, own)| own);
            text += &line(format!("operands.{} = {}", key(&name), inline(&slot(value, own))), about(value));
        }
        let mut terms: BTreeMap<FeatureKind, Vec<String>> = BTreeMap::new();
        for term in self.interface.terms.iter().filter(|term| term.command == command.path) {
            terms.entry(term.kind.into()).or_default().push(safe(&term.word));
        }
        text.extend(
            terms.iter().map(|(kind, words)| format!("# {}: {}\n", plural(*kind), listing(words, TERMS_BYTES))),
        );
        let options = command.options.iter().map(|option| self.option(command, option, stated));
        text + &table(&format!("{prefix}options"), options)
    }

    fn option(&self, command: &Command, option: &Opt, stated: &Subcommand) -> String {
        let own = stated.options.iter().find(|(key, _)| Overlay::spellings(key).any(|name| option.is_spelled(name)));
        let own = own.map(|(_, own)| own);
        let has_value = option.takes != Takes::Nothing;
        let slot = match has_value {
            true => Slot { takes: Some(option.takes), ..slot(&option.value, own) },
            false => own.cloned().unwrap_or_default(),
        };
        let guessed = option.hidden.then(|| "a guess: not in the docs".into());
        let remarks = [guessed, about(&option.value).filter(|_| has_value), self.fate(&command.feature(option))];
        line(format!("{} = {}", inline(&option.names.join(", ")), inline(&slot)), remarks.into_iter().flatten())
    }

    /// How the search fared with a feature, if badly.
    fn fate(&self, feature: &Feature) -> Option<String> {
        let (name, coverage) = (feature.to_string(), &self.report.coverage);
        let refused = coverage.refused.iter().find(|refused| refused.feature == name);
        let is_unreached =
            coverage.features.iter().any(|one| one.name == name && one.status == FeatureStatus::NotReached);
        let refused = refused.map(|one| format!("refused in {} of {} cases: {}", one.refused, one.cases, one.message));
        refused.or(is_unreached.then(|| "no effect seen".into()))
    }
}

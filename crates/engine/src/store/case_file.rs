//! Reads a case that a person wrote, and tells one from JSON that is input for the program.

use anyhow::{Result, anyhow, ensure};
use model::Case;
use model::text::{decode, pattern};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::syntax::{exact_text, unknown_name};

const CASE_KEYS: [&str; 3] = ["steps", "files", "trees"];
const STEP_KEYS: [&str; 11] =
    ["args", "stdin", "env", "terminal", "replies", "request", "action", "stdin_is", "stdout_is", "umask", "signal"];

pub enum Reading {
    Case(Case),
    /// With the reason, if it resembles a case.
    Sample {
        why_no_case: Option<String>,
    },
}

#[derive(PartialEq)]
enum Likeness {
    None,
    /// It has a case's keys beside others, as a pipeline's configuration does.
    Partial,
    /// Every key is a case's, a typo of one, or a remark.
    Whole,
}

/// A case by itself, or in the field `case` of a finding or of a suite's file. It may have comments.
pub fn read_case(bytes: &[u8]) -> Result<Case> {
    #[derive(Deserialize)]
    struct Holder {
        case: Case,
    }
    let text = without_comments(exact_text(bytes)?);
    let is_held = serde_json::from_str::<Value>(&text).map_err(explain)?.get("case").is_some();
    let case =
        if is_held { serde_json::from_str(&text).map(|Holder { case }| case) } else { serde_json::from_str(&text) };
    let case: Case = case.map_err(explain)?;
    case.validate().map(|()| case)
}

/// One line of a generator's output: a case, or one step with perhaps its `files`, which may be contents by path.
pub fn read_case_line(line: &[u8]) -> Result<Case> {
    let read = || {
        let mut case: Map<String, Value> = serde_json::from_str(&decode(line))?;
        if let Some(Value::Object(contents)) = case.get("files") {
            let files = contents.iter().map(|(path, content)| json!({"path": path, "content": content})).collect();
            case.insert("files".into(), files);
        }
        if !case.contains_key("steps") {
            let files = case.remove_entry("files");
            case = files.into_iter().chain([("steps".into(), json!([case]))]).collect();
        }
        serde_json::from_value::<Case>(case.into())
    };
    ensure!(std::str::from_utf8(line).is_ok(), "it is not UTF-8; write other bytes as {{\"base64\": \"…\"}}");
    ensure!(
        decode(line).trim_start().starts_with('{'),
        "it is not a JSON object such as {{\"args\": [\"-x\"], \"stdin\": \"a\"}}"
    );
    let case = read().map_err(|error| anyhow!(reworded(&error)))?;
    case.validate().map(|()| case)
}

/// Fails for a file that can only have been meant as a case, and is not one.
pub fn read_seed(bytes: &[u8]) -> Result<Reading> {
    let likeness = likeness(&without_comments(decode(bytes)));
    if likeness == Likeness::None {
        return Ok(Reading::Sample { why_no_case: None });
    }
    match read_case(bytes) {
        Err(error) if likeness == Likeness::Partial => Ok(Reading::Sample { why_no_case: Some(format!("{error:#}")) }),
        read => read.map(Reading::Case),
    }
}

/// Comments and trailing commas become spaces, so that lines keep their numbers.
fn without_comments(text: String) -> String {
    let mut stripped = text.clone();
    // What it cannot strip is no JSON, and the parser says where.
    _ = json_strip_comments::strip(&mut stripped);
    let bytes = text.bytes().zip(stripped.bytes()).map(|(was, is)| if was == b'\n' { was } else { is });
    String::from_utf8(bytes.collect()).unwrap_or(text)
}

fn explain(error: serde_json::Error) -> anyhow::Error {
    anyhow!("line {}: {}", error.line(), reworded(&error))
}

fn reworded(error: &serde_json::Error) -> String {
    let whole = error.to_string();
    let message = whole.rsplit_once(" at line ").map_or(whole.as_str(), |(message, _)| message);
    match unknown_name(message) {
        Some(advice) => advice,
        None if message == "trailing characters" => "text follows the case; a file holds just one".to_owned(),
        None => message.to_owned(),
    }
}

fn likeness(text: &str) -> Likeness {
    match serde_json::from_str::<Value>(text) {
        Ok(Value::Object(top)) => likeness_of(top.get("case").and_then(Value::as_object).unwrap_or(&top)),
        // Where the JSON is broken, only its opening can tell.
        Err(_)
            if pattern!(
                r#"(?s)\A\s*\{\s*(?:["']?files["']?\s*:.*)?["']?steps["']?\s*:\s*\[\s*\{\s*["']?(?:args?|stdin|env)\b"#
            )
            .is_match(text) =>
        {
            Likeness::Whole
        }
        _ if pattern!(r#"(?s)\A\s*[\[{].*"steps"\s*:.*"(?:args|stdin|request|action)"\s*:"#).is_match(text) => {
            Likeness::Partial
        }
        _ => Likeness::None,
    }
}

fn likeness_of(top: &Map<String, Value>) -> Likeness {
    let steps: Vec<&Map<String, Value>> = match top.iter().find(|(key, _)| spells(key, "steps")) {
        Some((_, Value::Array(steps))) => steps.iter().filter_map(Value::as_object).collect(),
        Some((_, Value::Object(step))) => vec![step],
        // A step without the case around it.
        None if top.contains_key("args") && top.iter().all(is_step_field) => return Likeness::Partial,
        _ => return Likeness::None,
    };
    let fields = || steps.iter().flat_map(|step| step.iter()).filter(|(key, _)| !is_remark(key));
    let fits_top = top.keys().all(|key| is_remark(key) || CASE_KEYS.iter().any(|known| spells(key, known)));
    if fits_top && !steps.is_empty() && fields().all(is_step_field) {
        // Steps that say nothing are a case only if they are a valid one.
        if fields().next().is_some() { Likeness::Whole } else { Likeness::Partial }
    } else if fields().any(is_step_field) {
        Likeness::Partial
    } else {
        Likeness::None
    }
}

/// `action` and `request` are common words, so their values must fit too.
fn is_step_field((key, value): (&String, &Value)) -> bool {
    match STEP_KEYS.into_iter().find(|known| spells(key, known)) {
        Some("action") => value.get("do").is_some(),
        Some("request") => value.get("path").is_some(),
        known => known.is_some(),
    }
}

/// The key itself, or one typo from it.
fn spells(key: &str, known: &str) -> bool {
    key.len() <= known.len() + 1 && strsim::osa_distance(&key.to_lowercase(), known) <= 1
}

/// How people comment JSON where comments are not allowed.
fn is_remark(key: &str) -> bool {
    pattern!(r"(?i)\A(?:[_$]*comments?|//|#)\z").is_match(key)
}

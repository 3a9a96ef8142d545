//! What the user says may differ, in one notation for flags, settings, suites and reports.

use std::str::FromStr;

use regex::bytes::Regex;
use serde::{Deserialize, Serialize};

use super::Step;
use super::text::{advice, compile};

const NAMES: [&str; 7] = ["line-order", "json", "json-field", "numbers", "trailing-space", "wording", "nothing"];

/// `RULE`, or `RULE if PATTERN`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Tolerance {
    pub leeway: Leeway,
    /// It applies to a step whose arguments, with spaces between them, match this.
    args: Option<Regex>,
    pub written: String,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Leeway {
    LineOrder,
    Json,
    /// The keys that lead to the field, from any depth.
    JsonField(Vec<String>),
    Numbers {
        absolute: f64,
        relative: f64,
    },
    TrailingSpace,
    /// A refusal may be in other words.
    Wording,
    /// Takes the place of the tolerances that a suite remembers.
    Nothing,
}

impl Tolerance {
    pub fn applies_to(&self, step: &Step) -> bool {
        self.args.as_ref().is_none_or(|pattern| pattern.is_match(&bstr::join(" ", &step.args)))
    }
}

impl FromStr for Tolerance {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let written = text.trim_start();
        let (rule, pattern) = written.split_once(" if ").map_or((written, None), |(rule, args)| (rule, Some(args)));
        let (name, value) = rule.split_once('=').map_or((rule, ""), |(name, value)| (name, value.trim()));
        let leeway = match (name.trim().to_lowercase().replace('_', "-").as_str(), value) {
            ("line-order", "") => Leeway::LineOrder,
            ("json", "") => Leeway::Json,
            ("trailing-space", "") => Leeway::TrailingSpace,
            ("wording", "") => Leeway::Wording,
            ("nothing", "") => Leeway::Nothing,
            ("json-field", "") => return Err("`json-field` needs a name, as in json-field=stats.elapsed".into()),
            ("json-field", path) => {
                Leeway::JsonField(path.trim_start_matches('.').split('.').map(Into::into).collect())
            }
            ("numbers", margin) => {
                numbers(margin).ok_or("`numbers` needs a margin, as in numbers=0.001 or numbers=1%")?
            }
            (name, _) if NAMES.contains(&name) => return Err(format!("`{name}` takes no value")),
            (name, _) => return Err(format!("unknown tolerance `{name}`; {}", advice(name, "tolerance", &NAMES))),
        };
        Ok(Tolerance { leeway, args: pattern.map(compile).transpose()?, written: written.to_owned() })
    }
}

fn numbers(margin: &str) -> Option<Leeway> {
    let size =
        margin.trim_end_matches('%').trim().parse().ok().filter(|size: &f64| size.is_finite() && *size >= 0.0)?;
    let (absolute, relative) = if margin.ends_with('%') { (0.0, size / 100.0) } else { (size, 0.0) };
    Some(Leeway::Numbers { absolute, relative })
}

impl TryFrom<String> for Tolerance {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Tolerance> for String {
    fn from(tolerance: Tolerance) -> String {
        tolerance.written
    }
}

impl PartialEq for Tolerance {
    fn eq(&self, other: &Self) -> bool {
        self.written == other.written
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rule_applies_only_where_its_pattern_matches() {
        let tolerance: Tolerance = "numbers=1% if ^stats -m".parse().unwrap();
        assert_eq!(tolerance.leeway, Leeway::Numbers { absolute: 0.0, relative: 0.01 });
        let applies = |args: [&str; 2]| tolerance.applies_to(&Step::with_args(args));
        assert_eq!([["stats", "-m"], ["sort", "-m"]].map(applies), [true, false]);
    }

    #[test]
    fn a_wrong_rule_is_refused_with_advice() {
        for (written, advice) in [
            ("line-ordr", "did you mean `line-order`?"),
            ("numbers=-1", "needs a margin"),
            ("numbers=nan", "needs a margin"),
            ("json=1", "takes no value"),
            ("json if (", "is invalid"),
        ] {
            assert!(written.parse::<Tolerance>().unwrap_err().contains(advice), "{written}");
        }
    }
}

//! Turns a regular expression into rules, so that its values are mutated and shrunk as trees.

use regex_syntax::hir::{Class, Hir, HirKind};

use super::rules::{LESS_THAN, Rules};

/// A longer value would not fit into a generated text.
const MAX_LEAST_BYTES: usize = 2000;
/// The repeats that are tried beyond the least, where the pattern allows them.
const FURTHER_REPEATS: [u32; 5] = [0, 1, 1, 2, 4];
const MAX_REPEATS: u32 = 300;
/// A class of thousands of characters is stood for by its ASCII part and a few of the others.
const OTHER_CHARACTERS: usize = 2;

/// A template whose texts match the pattern.
pub fn template(pattern: &str, rules: &mut Rules) -> Result<String, String> {
    let tree = regex_syntax::parse(pattern).map_err(|error| model::text::invalid_pattern(pattern, &error))?;
    match tree.properties().minimum_len() {
        None => Err("this pattern matches nothing".into()),
        Some(least) if least > MAX_LEAST_BYTES => {
            Err(format!("this pattern matches nothing under {MAX_LEAST_BYTES} bytes"))
        }
        Some(_) => Ok(part(&tree, rules)),
    }
}

fn part(tree: &Hir, rules: &mut Rules) -> String {
    let literal = |text: &str| text.replace('<', &format!("<{LESS_THAN}>"));
    let choices: Vec<String> = match tree.kind() {
        HirKind::Empty | HirKind::Look(_) => return String::new(),
        HirKind::Literal(text) => return literal(&String::from_utf8_lossy(&text.0)),
        HirKind::Capture(group) => return part(&group.sub, rules),
        HirKind::Concat(parts) => return parts.iter().map(|inner| part(inner, rules)).collect(),
        HirKind::Alternation(choices) => choices.iter().map(|inner| part(inner, rules)).collect(),
        HirKind::Class(class) => characters(class).into_iter().map(|letter| literal(&letter.to_string())).collect(),
        HirKind::Repetition(repetition) => {
            let inner = part(&repetition.sub, rules);
            let once = format!("<{}>", rules.add(vec![inner]));
            let most = repetition.max.unwrap_or(u32::MAX);
            let counts = FURTHER_REPEATS.iter().map(|more| repetition.min.saturating_add(*more).min(most));
            let counts = counts.chain(repetition.max.filter(|most| *most <= MAX_REPEATS));
            counts.map(|count| once.repeat((count as usize).min(MAX_LEAST_BYTES))).collect()
        }
    };
    if choices.is_empty() { String::new() } else { format!("<{}>", rules.add(choices)) }
}

fn characters(class: &Class) -> Vec<char> {
    let ranges: Vec<_> = match class {
        Class::Unicode(class) => class.iter().map(|range| range.start()..=range.end()).collect(),
        Class::Bytes(class) => class.iter().map(|range| range.start().into()..=range.end().into()).collect(),
    };
    let has = |letter: &char| ranges.iter().any(|range| range.contains(letter));
    let mut found: Vec<char> = ('a'..='~').chain(' '..'a').chain(['\t', 'é', '語']).filter(has).collect();
    if found.is_empty() {
        found.extend(ranges.iter().flat_map(|range| [*range.start(), *range.end()]).take(OTHER_CHARACTERS));
    }
    found
}

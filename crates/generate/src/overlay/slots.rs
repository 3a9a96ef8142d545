//! Lays what the user says of one value over what was guessed of it.

use model::{Mistake, Slot, Value, Words};

use super::patterns;
use super::rules::Rules;

/// Kinds of value that are no rule of the grammar, since they also lay files.
const PATHS: [&str; 3] = ["file", "output", "folder"];
/// A guess that stands for the phrases in the docs.
const PHRASES: &str = "phrase-args";
/// Bounds the arithmetic on the ends of a range.
const MAX_BOUND: u64 = 1 << 62;
const STEPS_IN_A_RANGE: i64 = 16;

/// Says whether the slot speaks of a value at all.
pub fn lay(slot: &Slot, value: &mut Value, rules: &mut Rules) -> Result<bool, Mistake> {
    let within = |key: &'static str| move |message: String| Mistake::at(&[key], message);
    if let Some(Words(guesses)) = &slot.guess {
        let kinds = kinds(guesses, rules).map_err(within("guess"))?;
        // `learn` prints only the first few.
        if !value.kinds.starts_with(&kinds) {
            value.kinds = kinds;
        }
    }
    let mut stated = Vec::new();
    if let Some(Words(names)) = &slot.kind {
        stated.extend(kinds(names, rules).map_err(within("kind"))?);
    }
    if let Some(Words(choices)) = &slot.grammar {
        let choices = rules.templates(choices).map_err(within("grammar"))?;
        stated.push(rules.add(choices));
    }
    if let Some(pattern) = &slot.pattern {
        let template = patterns::template(pattern, rules).map_err(within("pattern"))?;
        stated.push(rules.add(vec![template]));
    }
    if let Some([low, high]) = slot.range {
        stated.push(rules.add(range(low, high).map_err(within("range"))?));
    }
    let listed = slot.values.as_ref().map(|values| &values.0);
    if listed.is_some_and(|listed| listed.iter().any(|word| word.contains('\0'))) {
        return Err(Mistake::at(&["values"], "an argument cannot hold a NUL byte"));
    }
    if !stated.is_empty() || listed.is_some_and(|listed| !listed.is_empty() && *listed != value.listed) {
        let shapes = slot.range.iter().map(|[low, high]| format!("<{low}..{high}>")).collect();
        let (name, listed) = (std::mem::take(&mut value.name), listed.cloned().unwrap_or_default());
        *value = Value { name, kinds: stated, listed, shapes, hints: Vec::new(), is_stated: true };
    } else if listed.is_some_and(Vec::is_empty) {
        value.listed.clear();
    }
    Ok(value.is_stated || slot.guess.is_some() || listed.is_some_and(|listed| !listed.is_empty()))
}

fn kinds(names: &[String], rules: &Rules) -> Result<Vec<String>, String> {
    let kind = |name: &String| {
        let special = (PATHS.contains(&name.as_str()) || name == PHRASES).then(|| name.clone());
        rules.find(name).or(special).ok_or_else(|| rules.unknown("kind", name, &PATHS))
    };
    names.iter().map(kind).collect()
}

/// Both ends, their neighbours, and even steps between them.
fn range(low: i64, high: i64) -> Result<Vec<String>, String> {
    if low > high {
        return Err(format!("a range rises; did you mean [{high}, {low}]?"));
    } else if low.unsigned_abs().max(high.unsigned_abs()) >= MAX_BOUND {
        return Err(format!("the ends of a range lie within ±{MAX_BOUND}; list greater numbers in `values`"));
    }
    let steps = (low..=high).step_by(((high - low) / STEPS_IN_A_RANGE).max(1) as usize);
    let numbers = [low, high, low + 1, high - 1, low + 2].into_iter().chain(steps);
    Ok(numbers.filter(|number| (low..=high).contains(number)).map(|number| number.to_string()).collect())
}

//! Changes to the terms of a kept case.

use bstr::ByteSlice;
use fastrand::Rng;
use generate::{Context, weighted};
use learn::TermUses;
use model::text::pattern;
use model::{Bytes, Case, Frame, Place, Term};

use crate::kinds::command::CommandGenerator;

/// More terms in one case have so many ways to fail that it teaches little.
const MAX_TERMS: usize = 4;

/// Puts another term in the place of one, mostly a sibling that takes the same arguments.
pub fn swap(generator: &CommandGenerator, case: &Case, rng: &mut Rng) -> Option<Case> {
    let terms = &generator.interface.terms;
    let uses = TermUses::of(case, &generator.interface);
    let chosen = rng.choice(&uses.occurrences)?;
    let term = &terms[chosen.term];
    let others = terms.iter().filter(|other| other.place == term.place && other.word != term.word);
    let nearness = |is_near: bool| if is_near { 1.0 } else { 0.1 };
    let other = weighted(
        others.map(|other| (other, nearness(other.is_sibling_of(term)) * nearness(other.is_written_like(term)))),
        rng,
    )?;
    Some(uses.replaced(|one| one == chosen, &other.word))
}

pub fn put(term: usize, generator: &CommandGenerator, case: &Case, rng: &mut Rng) -> Option<Case> {
    let (terms, uses) = (&generator.interface.terms, TermUses::of(case, &generator.interface));
    let is_alike = |other: &Term| other.place == terms[term].place && other.kind == terms[term].kind;
    let chosen = rng.choice(Vec::from_iter(uses.occurrences.iter().filter(|one| is_alike(&terms[one.term]))))?;
    Some(uses.replaced(|one| one == chosen, &terms[term].word))
}

/// Puts a working use of another term before one, or at the end of the line.
pub fn add(generator: &CommandGenerator, case: &Case, rng: &mut Rng) -> Option<Case> {
    let uses = TermUses::of(case, &generator.interface);
    let chosen = rng.choice(&uses.occurrences).filter(|_| uses.occurrences.len() < MAX_TERMS)?;
    let term = &generator.interface.terms[chosen.term];
    let words = generator.experience.any_phrase(&term.place, &generator.interface, rng)?;
    if term.place == Place::Argument {
        let mut case = case.clone();
        case.last_step_mut().args.extend(words.iter().map(|word| word.as_str().into()));
        return Some(case);
    }
    let joined = [words.join(" "), term.word.clone()].join(rng.choice(term.joints())?);
    Some(uses.replaced(|one| one == chosen, &joined))
}

/// Puts brackets, a negation or an alternative into an expression that is written as arguments.
pub fn combine(case: &Case, rng: &mut Rng) -> Option<Case> {
    let mut case = case.clone();
    let args = &mut case.last_step_mut().args;
    // A test begins with a dash. Without any, the expression is operands with an operator between each two.
    let mut starts = Vec::from_iter((1..args.len()).filter(|at| args[*at].len() > 2 && args[*at].starts_with(b"-")));
    let ends = match starts.is_empty() {
        true => {
            starts.extend((0..args.len()).step_by(2));
            Vec::from_iter(starts.iter().map(|at| at + 1))
        }
        false => Vec::from_iter(starts[1..].iter().copied().chain([args.len()])),
    };
    let first = rng.choice(0..starts.len())?;
    let last = rng.usize(first..starts.len());
    let mut added = Vec::new();
    if first < last && args[starts[last]].starts_with(b"-") && rng.bool() {
        added.push((starts[rng.usize(first + 1..=last)], rng.choice(["-o", "-o", "-a"])?));
    }
    if added.is_empty() || rng.bool() {
        added.extend([(starts[first], "("), (ends[last], ")")]);
    }
    added.extend(generate::one_in(3, rng).then_some((starts[first], "!")));
    added.sort_by_key(|(at, _)| std::cmp::Reverse(*at));
    added.into_iter().for_each(|(at, word)| args.insert(at, word.into()));
    Some(case)
}

/// Gives the first number or string after a term another value.
pub fn change_argument(generator: &CommandGenerator, case: &Case, rng: &mut Rng) -> Option<Case> {
    let uses = TermUses::of(case, &generator.interface);
    let chosen = rng.choice(&uses.occurrences)?;
    let term = &generator.interface.terms[chosen.term];
    let mut marked = uses.replaced(|one| one == chosen, Frame::HOLE);
    let data = case.data().next().map_or(&[][..], |data| data);
    let step = marked.last_step_mut();
    let literal = |text: &Bytes| {
        let (start, text) = (text.find(Frame::HOLE).unwrap_or(0), text.to_str().ok()?);
        pattern!(r#""[^"]*"|\d+(\.\d+)?"#).find_at(text, start).map(|found| found.range())
    };
    let (range, text) = step
        .args
        .iter_mut()
        .chain([&mut step.stdin])
        .skip_while(|text| !text.contains_str(Frame::HOLE))
        .find_map(|text| Some((literal(text)?, text)))?;
    let rule = if text[range.start] == b'"' {
        "string-literal"
    } else {
        rng.choice(["small", "small", "number", "any-number"])?
    };
    text.0.splice(range, generator.values.grammar.expand(rule, Context { data, seen: &[] }, rng).replace("\0", ""));
    Frame::fill(&mut marked, std::slice::from_ref(&term.word), &term.place);
    // A script in a file keeps its hole, and is left alone.
    marked.files.clone_from(&case.files);
    Some(marked)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::oracle::fakes::case;

    #[test]
    fn brackets_and_alternatives_fall_between_whole_tests() {
        let made = |line: &str| {
            let given = case(&Vec::from_iter(line.split(' ')), "");
            let args =
                |seed| combine(&given, &mut Rng::with_seed(seed)).map(|case| bstr::join(" ", &case.last_step().args));
            BTreeSet::from_iter((0..500).filter_map(args).map(|line| String::from_utf8(line).unwrap()))
        };
        let tests = made("d -size 1 -name x");
        assert!(["d -size 1 ( -name x )", "d ! ( -size 1 -o -name x )"].iter().all(|line| tests.contains(*line)));
        assert!(
            tests.iter().all(|line| line.starts_with("d ") && line.contains("-size 1") && line.contains("-name x"))
        );
        assert!(made("1 + 2 * 3").contains("( 1 + 2 ) * 3"));
    }
}

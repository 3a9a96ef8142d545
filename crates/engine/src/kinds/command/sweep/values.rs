//! Gives a value each class that its type has.

use std::ops::Range;
use std::rc::Rc;

use bstr::ByteSlice;
use fastrand::Rng;
use foldhash::HashSet;
use generate::shapes::{Fit, shaped};
use generate::{Context, Draft, Grammar, formats};
use learn::{Item, Spot};
use model::text::pattern;
use model::{Bytes, Case, FileEntry, FileKind, Mode, Value};

use super::walks::interleave;
use crate::kinds::command::CommandGenerator;
use crate::kinds::command::moves::{Move, input};

/// The best guesses at a value's kind that are swept.
const KINDS: usize = 2;
/// Values are drawn from a documented shape this often, and one of each make is kept.
const SHAPE_DRAWS: usize = 80;
const MAX_LITERALS: usize = 4;
/// A number inside a longer value gets this many of the classes. A whole value gets all.
const INNER_CLASSES: usize = 9;
const FORMATS: usize = 2;
/// These rules only list classes that the edges have too, or stand for paths.
const UNWALKED: [&str; 9] = ["number", "any-number", "size", "text", "delimiter", "file", "folder", "output", "url"];

pub struct Classes<'a> {
    pub grammar: &'a Grammar,
    pub data: &'a [u8],
    pub rng: &'a mut Rng,
}

impl Classes<'_> {
    /// One value of each class in the rule `edge.KIND`.
    pub fn of(&mut self, kind: &str) -> Vec<Bytes> {
        let context = Context { data: self.data, seen: &[] };
        let templates = self.grammar.choices(&format!("edge.{kind}"));
        templates.iter().map(|template| self.grammar.fill(template, "", context, self.rng).into()).collect()
    }

    /// A value of each kind, as the program's language spells it if that is known.
    fn arguments(&mut self) -> Vec<Bytes> {
        match self.grammar.choices("edge.own-argument") {
            [] => self.of("argument"),
            own => own.iter().map(|literal| literal.as_str().into()).collect(),
        }
    }

    fn numbers(&mut self) -> Vec<Bytes> {
        interleave(vec![self.of("number"), measures(self.data)])
    }

    /// Each number and each string of a text, and the number of its arguments, changed alone.
    pub fn inside(&mut self, text: &[u8]) -> Vec<(Range<usize>, Bytes)> {
        let Ok(text) = text.to_str() else { return Vec::new() };
        let literals = pattern!(r#""[^"\n]*"|[0-9]+(\.[0-9]+)?"#).find_iter(text);
        // The digit of a name such as `sha1` is no number.
        let is_in_name = |at: usize| pattern!("[A-Za-z_]{2}$").is_match(&text[..at]);
        let mut lists = Vec::new();
        for literal in literals.filter(|literal| !is_in_name(literal.start())).take(MAX_LITERALS) {
            let own = match literal.as_str().starts_with('"') {
                true => self.of("string-literal"),
                false => self.numbers().into_iter().take(2 * INNER_CLASSES).collect(),
            };
            let is_argument = text[..literal.start()].contains('(');
            let classes = interleave(vec![own, if is_argument { self.arguments() } else { Vec::new() }]);
            lists.push(classes.into_iter().map(|class| (literal.range(), class)).collect());
        }
        if let Some(call) = pattern!(r"[A-Za-z0-9_]\((?:[^()]*?([,;] *[^(),;]*))?[^(),;]*\)").captures(text) {
            let (start, end) = call.get(0).map_or((0, 0), |whole| (whole.start() + 2, whole.end() - 1));
            let joint = if start == end {
                ""
            } else if text[start..end].contains(';') {
                "; "
            } else {
                ", "
            };
            let fewer = [start..end, call.get(1).map_or(start, |last| last.start())..end];
            let more = self.arguments().into_iter().map(|class| (end..end, [joint.as_bytes(), &class].concat().into()));
            lists.push(fewer.into_iter().map(|range| (range, Bytes::default())).chain(more).collect());
        }
        interleave(lists)
    }
}

/// The lengths and counts of the data, each with the numbers on both sides of it.
fn measures(data: &[u8]) -> Vec<Bytes> {
    let first = data.lines().next().unwrap_or_default();
    let fields = first.split(|byte| b" \t,;:|".contains(byte)).count();
    let longest = data.lines().map(<[u8]>::len).max().unwrap_or(0);
    let measures = [data.lines().count(), first.len(), fields, data.len(), longest];
    let mut seen = HashSet::default();
    let near = measures.into_iter().flat_map(|measure| [measure, measure + 1, measure.saturating_sub(1)]);
    near.filter(|number| *number > 1 && seen.insert(*number)).map(|number| number.to_string().into()).collect()
}

/// The moves for each value that `wanted` picks from the line.
pub fn moves(
    generator: &CommandGenerator,
    Draft { case, line, .. }: &Draft,
    wanted: impl Fn(&Item) -> bool,
    rng: &mut Rng,
) -> Vec<Move> {
    let mut lists = Vec::new();
    for at in line.positions(wanted) {
        for (position, old) in line.items()[at].values().iter().enumerate() {
            let Some((slot, value)) = generator.slot_at(line, (at, position)) else { continue };
            let is_path = case.file(old).is_some() || value.kinds.first().is_some_and(|kind| kind == "output");
            lists.push(match is_path {
                true => paths(generator, case, (at, position), old),
                false => texts(generator, case, (at, position), (slot, value), old, rng),
            });
        }
    }
    interleave(lists)
}

fn texts(
    generator: &CommandGenerator,
    case: &Case,
    spot: Spot,
    (slot, value): (u64, &Value),
    old: &Bytes,
    rng: &mut Rng,
) -> Vec<Move> {
    let (grammar, data) = (&*generator.values.grammar, input(case));
    let kinds = generator.values.likeliest_kinds(slot, value, KINDS);
    let mut makes = HashSet::default();
    let draws = (0..SHAPE_DRAWS).filter_map(|draw| {
        let fit = if draw % 4 == 3 { Fit::OnePartWrong } else { Fit::Valid };
        shaped(value, fit, grammar, Context { data, seen: &[] }, rng)
    });
    // Two values are of one make if only their digits differ. A plain number may be an end of its range.
    let make = |text: &Bytes| pattern!("[0-9]+([^0-9])|([^0-9])[0-9]+").replace_all(&text.text(), "$1$2").into_owned();
    let mut lists = vec![draws.filter(|text| makes.insert(make(text))).collect::<Vec<Bytes>>()];
    let mut classes = Classes { grammar, data, rng };
    if pattern!(r"^[-+]?[0-9.]+$").is_match(&old.text()) {
        lists.push(classes.numbers());
    } else {
        let inner = classes.inside(old).into_iter();
        lists
            .push(inner.map(|(range, text)| [&old[..range.start], &text, &old[range.end..]].concat().into()).collect());
    }
    // A listed value may be cut short, or have another case.
    let listed =
        value.listed.first().into_iter().flat_map(|word| [word.to_uppercase(), word.chars().take(2).collect()]);
    lists.push(listed.map(Bytes::from).chain(classes.of("any")).collect());
    let is_open = value.listed.is_empty();
    lists.extend(kinds.iter().filter(|kind| is_open && **kind != "number").map(|kind| classes.of(kind)));
    let mut seen: HashSet<Bytes> = [old.clone()].into_iter().collect();
    let edges =
        interleave(lists).into_iter().filter(|text| seen.insert(text.clone())).map(|text| Move::Put(spot, text));
    let mut lists = vec![edges.collect()];
    // A later guess is walked only if the docs state no shape.
    let walked = kinds.iter().take(if value.shapes.is_empty() { KINDS } else { 1 });
    for kind in walked.filter(|kind| is_open && !UNWALKED.contains(kind)) {
        let rule: Rc<str> = (*kind).into();
        lists.push(
            grammar.routes(kind).into_iter().map(|route| Move::Derive(spot, slot, rule.clone(), route)).collect(),
        );
    }
    interleave(lists)
}

/// What a path may lead to, and the formats and endings that the program is likeliest to care about.
fn paths(generator: &CommandGenerator, case: &Case, spot: Spot, old: &Bytes) -> Vec<Move> {
    let content = case.file(old).map_or_else(|| "older and longer\ncontent\n".into(), |file| file.content.clone());
    let with_mode = |mode| FileEntry { mode: Some(Mode(mode)), ..FileEntry::file("p", content.clone()) };
    let other = case.files.iter().map(|file| file.path.clone()).find(|path| path != old);
    let files = [
        FileEntry::file("p", content.clone()),
        FileEntry::file("p", ""),
        FileEntry::of_kind("p", FileKind::Dir),
        FileEntry::symlink("p", other.clone().unwrap_or_else(|| "missing".into())),
        FileEntry::file("d/p q", content.clone()),
        FileEntry::file(".p", content.clone()),
        with_mode(0o444),
        with_mode(0o755),
    ];
    let names = ["missing", "-", "missing/p"].map(Bytes::from).into_iter().chain(other);
    let formats = generator.values.likeliest_formats(FORMATS).into_iter().chain([formats::of(&content).name()]);
    let endings = |name| {
        formats::by_name(name)
            .into_iter()
            .flat_map(move |format| format.endings().iter().map(move |ending| (name, *ending)))
    };
    interleave(vec![
        files.into_iter().map(|file| Move::PutFile(spot, file)).collect(),
        names.map(|name| Move::Put(spot, name)).collect(),
        formats.flat_map(endings).map(|(format, ending)| Move::PutFormat(spot, format, ending)).collect(),
    ])
}

//! The plain inputs of corpora/ordinary.toml, and the hints that lead to them.

use std::sync::LazyLock;

use bstr::ByteSlice;
use fastrand::Rng;
use generate::{paths, trees, weighted};
use model::text::pattern;
use model::{Bytes, Case, FileEntry, Frame, Vocabulary};
use regex::Regex;
use serde::{Deserialize, Deserializer};

/// How much likelier a choice is when a description or a complaint hints at it.
const HINTED: f64 = 10.0;
const USUAL: usize = 4;
const FILES: [&str; 2] = [Frame::FILE, "b.txt"];

#[derive(Deserialize)]
pub struct Ordinary {
    pub statements: Vec<String>,
    input: Vec<Input>,
}

/// One shape of input.
#[derive(Deserialize)]
pub struct Input {
    pub name: String,
    #[serde(deserialize_with = "anywhere")]
    hint: Regex,
    /// Only for programs whose docs or complaints name this format.
    format: Option<String>,
    pub texts: Vec<String>,
}

pub static ORDINARY: LazyLock<Ordinary> =
    LazyLock::new(|| toml::from_str(include_str!("../../../../../../corpora/ordinary.toml")).expect("a valid table"));

fn anywhere<'de, D: Deserializer<'de>>(source: D) -> Result<Regex, D::Error> {
    Regex::new(&format!("(?-u){}", String::deserialize(source)?.replace('.', "[ -~]")))
        .map_err(serde::de::Error::custom)
}

/// The first few inputs are the usual ones, and their hints are common words that tell less.
fn hinted(position: usize) -> f64 {
    if position < USUAL { HINTED } else { 3.0 * HINTED }
}

impl Input {
    /// Favours what `hints` speak of, the formats that the docs name, and the usual shapes, which come first.
    pub fn pick(hints: &str, vocabulary: &Vocabulary, rng: &mut Rng) -> &'static Input {
        let mentions: u32 = vocabulary.formats.values().sum();
        let share =
            |format: &str| f64::from(vocabulary.formats.get(format).copied().unwrap_or(0)) / f64::from(mentions + 3);
        let weight = |at: usize, input: &Input| {
            let usual = match &input.format {
                Some(format) if hints.contains(format.as_str()) => 3.0,
                Some(format) => 0.02 + HINTED * share(format).powi(2),
                None => 3.0 / (2.0 + at as f64) + HINTED * share(&input.name),
            };
            match input.hint.is_match(hints) {
                true if input.format.is_some() => usual * HINTED,
                true => usual + hinted(at),
                false => usual,
            }
        };
        let inputs = ORDINARY.input.iter().enumerate().map(|(at, input)| (input, weight(at, input)));
        weighted(inputs, rng).unwrap_or(&ORDINARY.input[0])
    }

    /// The rarer shapes that a complaint names. The commonest follows, unless the case has a shape that it names.
    pub fn asked_for(complaint: &str, case: &Case, vocabulary: &Vocabulary) -> Vec<&'static Input> {
        let is_asked = |input: &&Input| input.suits(vocabulary) && input.hint.is_match(complaint);
        let usual = ORDINARY.input.iter().take(if Input::of(case).filter(is_asked).is_some() { 0 } else { 1 });
        ORDINARY.input.iter().skip(USUAL).chain(usual).filter(is_asked).take(2).collect()
    }

    pub fn covers(format: &str) -> bool {
        ORDINARY.input.iter().any(|input| input.name == format || input.format.as_deref() == Some(format))
    }

    fn suits(&self, vocabulary: &Vocabulary) -> bool {
        self.format.as_ref().is_none_or(|format| vocabulary.formats.contains_key(format))
    }

    /// The best first: those that the first word, a feature's name, speaks of.
    pub fn named_in(hints: &str, vocabulary: &Vocabulary) -> Vec<&'static Input> {
        let name = hints.split(' ').next().unwrap_or_default();
        let is_named = |input: &&Input| input.hint.is_match(hints) && input.suits(vocabulary);
        let mut inputs: Vec<&Input> = ORDINARY.input.iter().rev().filter(is_named).collect();
        inputs.sort_by_key(|input| std::cmp::Reverse(input.hint.find(name).map_or(0, |found| found.len())));
        inputs
    }

    /// The shape of a case's input, if it is one of these.
    pub fn of(case: &Case) -> Option<&'static Input> {
        let is_used = |text: &String| case.data().any(|data| data == text.as_str());
        ORDINARY.input.iter().find(|input| input.texts.iter().any(is_used))
    }

    pub fn any_text(&self, rng: &mut Rng) -> &[u8] {
        self.texts[rng.usize(..self.texts.len())].as_bytes()
    }
}

/// Puts `text` wherever the last step reads data. A script in its input stays.
pub fn give_input(case: &mut Case, text: &[u8]) {
    let Case { files, steps } = case;
    let Some(step) = steps.last_mut() else { return };
    let is_named = |file: &&mut FileEntry| file.kind.is_file() && step.args.iter().any(|arg| arg.ends_with(&file.path));
    let file = files.iter_mut().find(is_named).map(|file| &mut file.content);
    let stdin = Some(&mut step.stdin).filter(|stdin| !stdin.is_empty() || file.is_none());
    for data in file.into_iter().chain(stdin).filter(|data| !data.contains_str(Frame::HOLE)) {
        *data = text.into();
    }
}

/// Adds the files that ordinary arguments name.
pub fn furnish(case: &mut Case) {
    let step = case.last_step();
    let args: Vec<String> = step.args.iter().map(|arg| arg.text().into_owned()).collect();
    let names =
        |path: &str| args.iter().any(|arg| pattern!(r#"[= "]"#).split(arg).any(|word| word == path) || arg == path);
    let data = Some(&step.stdin).filter(|data| !data.is_empty()).cloned().unwrap_or_else(|| Frame::DATA.into());
    // Two files have some lines in common, and differ in others.
    let other: Bytes = data
        .lines_with_terminator()
        .enumerate()
        .filter(|(at, _)| *at != 1)
        .flat_map(|(_, line)| line)
        .copied()
        .collect::<Vec<u8>>()
        .into();
    for (name, content) in FILES.into_iter().zip([data, other]).filter(|(name, _)| names(name)) {
        paths::put(case, FileEntry::file(name, content));
    }
    let [tree, _] = trees::openers();
    for file in tree.files {
        let top = file.path.split_str("/").next().unwrap_or_default().to_str_lossy().into_owned();
        if names(&top) || (file.path == *Frame::FILE && names("link")) {
            paths::put(case, file);
        }
    }
}

/// Makes the work folder a whole tree.
pub fn plant_tree(case: &mut Case) {
    let [tree, _] = trees::openers();
    tree.files.into_iter().for_each(|file| drop(paths::put(case, file)));
}

#[cfg(test)]
mod tests {
    use model::Step;

    use super::*;

    #[test]
    fn files_that_arguments_name_are_made_and_differ() {
        let mut case = Case::single(Step { stdin: "1\n2\n3\n".into(), ..Step::with_args(["if=a.txt", "b.txt"]) });
        furnish(&mut case);
        assert_eq!(case.files, [FileEntry::file("a.txt", "1\n2\n3\n"), FileEntry::file("b.txt", "1\n3\n")]);
    }
}

//! Describes a case by what it uses: options, values, words and traits of its data.

use std::collections::BTreeSet;

use bstr::ByteSlice;

use crate::learn::{Item, Line, key_name, keywords_in};
use crate::model::text::pattern;
use crate::model::{Case, Event, FileEntry, FileKind, Interface, Reply, Step, Verb};

pub const TERMINAL: &str = "a terminal";
/// Traits of longer data are looked for in its beginning.
const SCANNED_BYTES: usize = 1500;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Profile {
    /// Subcommands, options, listed values, variables, routes and actions.
    pub features: BTreeSet<String>,
    /// Words of the program's own languages, in backticks.
    pub keywords: BTreeSet<String>,
    pub traits: BTreeSet<String>,
    /// How its options are written, which is no part of a cause.
    pub spellings: BTreeSet<String>,
}

impl Profile {
    pub fn of(case: &Case, interface: &Interface) -> Self {
        Self::of_steps(case, &case.steps, interface)
    }

    pub fn of_steps(case: &Case, steps: &[Step], interface: &Interface) -> Self {
        let mut profile = Profile::default();
        for step in steps {
            profile.add_step(step, interface);
        }
        let inputs = steps.iter().map(Step::input);
        let mut filled = 0;
        for data in inputs.chain(case.files.iter().map(|file| &file.content)).filter(|data| !data.is_empty()) {
            filled += 1;
            let head = data[..data.len().min(SCANNED_BYTES)].to_str_lossy();
            profile.add_traits(data_traits(data, &head).chain(number_traits(&head)), " in the input");
            profile.keywords.extend(keywords_in(&head, &interface.vocabulary, false).map(|word| format!("`{word}`")));
        }
        let has = |kind: FileKind| case.files.iter().any(|file| file.kind == kind);
        let is_read_twice = |file: &FileEntry| {
            file.kind.is_file()
                && steps.iter().any(|step| step.args.iter().filter(|arg| **arg == file.path).count() > 1)
        };
        let traits = [
            (filled > steps.len() || case.files.iter().any(is_read_twice), "several inputs"),
            (has(FileKind::Symlink), "a symlink"),
            (has(FileKind::Dir) || case.files.iter().any(|file| file.path.contains(&b'/')), "a folder"),
            (case.files.iter().any(|file| file.mode.is_some()), "a file's mode"),
            (case.files.iter().any(|file| file.kind.is_file() && file.content.is_empty()), "an empty file"),
        ];
        profile.add_traits(present(traits), "");
        profile
    }

    pub fn all(&self) -> impl Iterator<Item = &String> {
        self.features.iter().chain(&self.keywords).chain(&self.traits)
    }

    pub fn has(&self, element: &str) -> bool {
        self.features.contains(element) || self.traits.contains(element) || self.keywords.contains(element)
    }

    pub fn meets(&self, needs: &BTreeSet<String>) -> bool {
        needs.iter().all(|need| self.has(need))
    }

    fn add_traits(&mut self, traits: impl Iterator<Item = &'static str>, place: &str) {
        self.traits.extend(traits.map(|name| [name, place].concat()));
    }

    fn add_step(&mut self, step: &Step, interface: &Interface) {
        if !step.is_command() {
            self.features.insert(step_label(step, interface));
            self.traits.extend(
                step.request.iter().flat_map(|request| request.headers.keys()).map(|name| format!("a {name} header")),
            );
            let query =
                step.request.as_ref().and_then(|request| request.path.split_once('?')).map_or("", |(_, query)| query);
            self.keywords.extend(query.split('&').filter_map(|pair| Some(format!("`{}=`", pair.split_once('=')?.0))));
            step.action
                .iter()
                .filter(|action| matches!(action.verb, Verb::Fill | Verb::Enter))
                .for_each(|action| self.add_value(action.text.as_bytes(), interface));
            return;
        }
        self.features.extend(step.env.keys().map(|name| format!("${name}")));
        if let Some(terminal) = &step.terminal {
            self.features.insert(TERMINAL.into());
            self.keywords.extend(terminal.events.iter().map(|event| match event {
                Event::Keys(keys) => format!("key {}", key_name(keys)),
                Event::Resize { .. } => "a resize".to_owned(),
                Event::Signal(number) => format!("signal {number}"),
            }));
        }
        self.traits.extend(
            step.replies
                .iter()
                .filter(|reply| reply.status != 200)
                .map(|reply| format!("an HTTP {} reply", reply.status)),
        );
        let line = Line::parse(&step.args, interface);
        if line.command != 0 {
            self.features.insert(interface.commands[line.command].path.join(" "));
        }
        let (mut seen, mut has_operand) = (BTreeSet::new(), false);
        for item in &line.items {
            has_operand |= matches!(item, Item::Operand(_));
            match item {
                Item::Flag(flag) => {
                    let traits = [
                        (!seen.insert(flag.id), "a repeated option"),
                        (flag.is_abbreviated(interface), "an abbreviated option"),
                        (has_operand, "an option after an operand"),
                    ];
                    self.add_traits(present(traits), "");
                    self.features.insert(flag.feature(interface));
                    self.spellings.insert(flag.spelled.clone());
                    match flag.listed_feature(interface) {
                        Some(feature) => _ = self.features.insert(feature),
                        None => flag.values.iter().for_each(|value| self.add_value(value, interface)),
                    }
                }
                Item::Operand(value) => self.add_value(value, interface),
                Item::EndOfOptions => self.add_traits(["a `--` argument"].into_iter(), ""),
                Item::Word(_) => {}
            }
        }
    }

    fn add_value(&mut self, value: &[u8], interface: &Interface) {
        let value = value
            .rsplit_once_str(Reply::ADDRESS)
            .map_or(value, |(_, path)| if path.len() > 1 { &path[1..] } else { b"a" });
        let text = value[..value.len().min(SCANNED_BYTES)].to_str_lossy();
        let traits = [
            (value.is_empty(), "nothing"),
            (value == b"-", "a lone dash"),
            (value == b"0", "zero"),
            (value.contains(&b'\n'), "a newline"),
            (!value.is_ascii(), "non-ASCII text"),
            (pattern!(r"^[0-9]+[a-zA-Z]{1,3}$").is_match(&text), "a unit"),
            (pattern!(r"^\+[0-9]").is_match(&text), "a plus sign"),
        ];
        self.add_traits(present(traits).chain(number_traits(&text)), " in an argument");
        self.keywords.extend(
            keywords_in(&text, &interface.vocabulary, true).filter(|word| *word != "-").map(|word| format!("`{word}`")),
        );
    }
}

/// What a step does, without its particulars: a subcommand, a route or a control.
pub fn step_label(step: &Step, interface: &Interface) -> String {
    if let Some(request) = &step.request {
        request_label(&request.method, &request.path)
    } else if let Some(action) = &step.action {
        let verb = format!("{:?}", action.verb).to_lowercase();
        let choice = if action.verb == Verb::Select { action.text.as_str() } else { "" };
        let label = [&verb, &action.role, &action.name, choice]
            .into_iter()
            .filter(|part| !part.is_empty())
            .collect::<Vec<_>>()
            .join(" ");
        pattern!("[0-9]+").replace_all(&label, "N").into_owned()
    } else {
        interface.commands[Line::parse(&step.args, interface).command].path.join(" ")
    }
}

pub fn request_label(method: &str, path: &str) -> String {
    let path = path.split('?').next().unwrap_or_default();
    format!("{method} {}", pattern!(r"/(-?[0-9][^/]*|\{\{[0-9]\}\})").replace_all(path, "/{id}"))
}

fn present<const N: usize>(traits: [(bool, &'static str); N]) -> impl Iterator<Item = &'static str> {
    traits.into_iter().filter(|(is_present, _)| *is_present).map(|(_, name)| name)
}

fn data_traits(data: &[u8], head: &str) -> impl Iterator<Item = &'static str> + use<> {
    let is_text = std::str::from_utf8(data).is_ok();
    let lines: Vec<&str> = head.lines().take(40).collect();
    present([
        (is_text && !data.ends_with(b"\n") && !data.contains(&0), "no final newline"),
        (!is_text, "invalid UTF-8"),
        (head.contains('\0'), "a NUL"),
        (is_text && head.contains('\r'), "a carriage return"),
        (is_text && head.contains('\t'), "a tab"),
        (head.starts_with('\u{feff}'), "a BOM"),
        (is_text && !data.strip_prefix("\u{feff}".as_bytes()).unwrap_or(data).is_ascii(), "non-ASCII text"),
        (
            is_text && head.contains(|letter: char| letter.is_control() && !"\0\t\r\n".contains(letter)),
            "a control character",
        ),
        (is_text && lines.iter().any(|line| line.is_empty()), "an empty line"),
        (is_text && lines.iter().any(|line| line.starts_with(' ') || line.ends_with(' ')), "outer spaces"),
        (
            is_text && lines.iter().enumerate().any(|(at, line)| !line.is_empty() && lines[..at].contains(line)),
            "equal lines",
        ),
        (data.len() > 4000, "many bytes"),
    ])
}

fn number_traits(text: &str) -> impl Iterator<Item = &'static str> + use<> {
    static NUMBERS: std::sync::LazyLock<regex::RegexSet> = std::sync::LazyLock::new(|| {
        let sources = [
            r"(^|[^0-9A-Za-z])-[0-9]",
            r"[0-9]{10}",
            r"[0-9]\.[0-9]",
            r"(?-u:\b)0[xX][0-9a-fA-F]",
            r"[0-9][eE][-+]?[0-9]",
            r"(^|[^0-9A-Za-z.:\\%-])0[0-9]",
        ];
        regex::RegexSet::new(sources).expect("valid patterns")
    });
    const NAMES: [&str; 6] =
        ["a negative number", "a huge number", "a fraction", "a hexadecimal number", "an exponent", "a leading zero"];
    NUMBERS.matches(text).into_iter().map(|at| NAMES[at])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_that_is_named_twice_is_several_inputs() {
        for (args, is_several) in [(["a", "a"], true), (["a", "b"], false)] {
            let case = Case { files: vec![FileEntry::file("a", "x\n")], steps: vec![Step::with_args(args)] };
            assert_eq!(Profile::of(&case, &Interface::blank()).has("several inputs"), is_several);
        }
    }
}

//! Describes a case by what it uses: options, values, words and traits of its data.

use std::collections::BTreeSet;

use bstr::ByteSlice;
use learn::{Item, Line, TermUses, key_sort, keywords_in};
use model::text::pattern;
use model::{
    Case, ConfigKey, Event, Feature, Features, FileEntry, FileKind, Form, Interface, Marks, Quality, Reply, Step,
    StepKind, Term, Trait, Verb,
};

/// Traits of longer data are looked for in its beginning.
const SCANNED_BYTES: usize = 1500;
const SCANNED_LINES: usize = 40;
/// About where the smallest usual buffer ends.
const MANY_BYTES: usize = 4000;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Profile {
    /// Subcommands, options, listed values, variables, routes and actions.
    pub features: Features,
    /// Words of the program's own languages, and what is done at a terminal.
    pub keywords: Features,
    /// The keywords that are documented terms, each in its place.
    pub terms: Features,
    pub traits: Features,
    /// How its options are written, which is no part of a cause.
    pub spellings: BTreeSet<String>,
    /// The punctuation of its data, which tells wrong results apart and is no feature.
    pub marks: Marks,
}

impl Profile {
    pub fn of(case: &Case, interface: &Interface) -> Self {
        Self::of_steps(case, &case.steps, interface)
    }

    pub fn of_steps(case: &Case, steps: &[Step], interface: &Interface) -> Self {
        let mut profile = Profile { marks: Marks::in_data(case), ..Profile::default() };
        for step in steps {
            profile.add_step(step, interface);
            profile.terms.extend(TermUses::of_step(case, step, interface).terms().map(Term::feature));
        }
        profile.keywords.extend(profile.terms.iter().cloned());
        let inputs = steps.iter().map(Step::input);
        let mut filled = 0;
        let (configs, files): (Vec<_>, Vec<_>) = case.files.iter().partition(|file| interface.is_config(file));
        profile.features.extend(configs.iter().flat_map(|file| ConfigKey::all_in(&file.content)).take(SCANNED_LINES));
        for data in inputs.chain(files.iter().map(|file| &file.content)).filter(|data| !data.is_empty()) {
            filled += 1;
            let head = data[..data.len().min(SCANNED_BYTES)].to_str_lossy();
            profile.add_traits(data_qualities(data, &head).chain(number_qualities(&head)).map(Trait::Input));
            profile.add_keywords(keywords_in(&head, &interface.vocabulary, false));
        }
        let has = |kind: FileKind| case.files.iter().any(|file| file.kind == kind);
        let is_read_twice = |file: &FileEntry| {
            file.kind.is_file()
                && steps.iter().any(|step| step.args.iter().filter(|arg| **arg == file.path).count() > 1)
        };
        let forms = [
            (filled > steps.len() || case.files.iter().any(is_read_twice), Form::SeveralInputs),
            (has(FileKind::Symlink), Form::Symlink),
            (has(FileKind::Hardlink), Form::Hardlink),
            (has(FileKind::Fifo), Form::Fifo),
            (case.files.iter().any(|file| file.time.is_some()), Form::FileTime),
            (case.files.iter().any(|file| file.hole > 0), Form::Hole),
            (has(FileKind::Dir) || files.iter().any(|file| file.path.contains(&b'/')), Form::Folder),
            (case.files.iter().any(|file| file.mode.is_some()), Form::FileMode),
            (
                case.files.iter().any(|file| file.kind.is_file() && file.content.is_empty() && file.hole == 0),
                Form::EmptyFile,
            ),
        ];
        profile.add_traits(present(forms).map(Trait::Form));
        profile
    }

    pub fn all(&self) -> impl Iterator<Item = &Feature> {
        self.features.iter().chain(&self.keywords).chain(&self.traits)
    }

    pub fn verbs_and_options(&self) -> impl Iterator<Item = &Feature> {
        self.features.iter().filter(|feature| matches!(feature, Feature::Verb(_) | Feature::Option(_)))
    }

    pub fn has(&self, feature: &Feature) -> bool {
        self.features.contains(feature) || self.traits.contains(feature) || self.keywords.contains(feature)
    }

    pub fn meets(&self, needs: &Features) -> bool {
        needs.iter().all(|need| self.has(need))
    }

    fn add_traits(&mut self, traits: impl IntoIterator<Item = Trait>) {
        self.traits.extend(traits.into_iter().map(Feature::Trait));
    }

    fn add_keywords(&mut self, words: impl Iterator<Item = impl Into<String>>) {
        self.keywords.extend(words.map(|word| Feature::Keyword(word.into())));
    }

    fn add_step(&mut self, step: &Step, interface: &Interface) {
        match &step.kind {
            StepKind::Pipes => self.add_command(step, interface),
            StepKind::Terminal(terminal) => {
                self.features.insert(Feature::Terminal);
                self.keywords.extend(terminal.events.iter().map(feature_of));
                self.add_command(step, interface);
            }
            StepKind::Request(request) => {
                self.features.extend(verb_of(step, interface));
                self.add_traits(request.headers.keys().cloned().map(Trait::Header));
                let query = request.path.split_once('?').map_or("", |(_, query)| query);
                self.add_keywords(query.split('&').filter_map(|pair| Some(&pair[..=pair.find('=')?])));
            }
            StepKind::Action(action) => {
                self.features.extend(verb_of(step, interface));
                if matches!(action.verb, Verb::Fill | Verb::Enter) {
                    self.add_value(action.text.as_bytes(), interface);
                }
            }
        }
    }

    fn add_command(&mut self, step: &Step, interface: &Interface) {
        self.add_traits(step.surroundings.forms().map(Trait::Form));
        self.keywords.extend(step.surroundings.signal.map(Feature::Signal));
        self.features.extend(step.env.keys().cloned().map(Feature::Variable));
        self.add_traits(
            step.replies.iter().map(|reply| reply.status).filter(|status| *status != 200).map(Trait::Reply),
        );
        let line = Line::parse(&step.args, interface);
        self.features.extend(interface.commands[line.command].verb());
        let (mut seen, mut has_operand) = (BTreeSet::new(), false);
        for item in line.items() {
            has_operand |= matches!(item, Item::Operand(_));
            match item {
                Item::Flag(flag) => {
                    let forms = [
                        (!seen.insert(flag.id), Form::RepeatedOption),
                        (flag.is_abbreviated(interface), Form::AbbreviatedOption),
                        (has_operand, Form::OptionAfterOperand),
                    ];
                    self.add_traits(present(forms).map(Trait::Form));
                    self.features.insert(flag.feature(interface));
                    self.spellings.insert(flag.spelled.clone());
                    match flag.listed_feature(interface) {
                        Some(feature) => _ = self.features.insert(feature),
                        None => flag.values.iter().for_each(|value| self.add_value(value, interface)),
                    }
                }
                Item::Operand(value) => self.add_value(value, interface),
                Item::EndOfOptions => self.add_traits([Trait::Form(Form::EndOfOptions)]),
                Item::Word(_) => {}
            }
        }
    }

    fn add_value(&mut self, value: &[u8], interface: &Interface) {
        let value = value
            .rsplit_once_str(Reply::ADDRESS)
            .map_or(value, |(_, path)| if path.len() > 1 { &path[1..] } else { b"a" });
        let text = value[..value.len().min(SCANNED_BYTES)].to_str_lossy();
        let qualities = [
            (value.is_empty(), Quality::Empty),
            (value == b"-", Quality::LoneDash),
            (value == b"0", Quality::Zero),
            (value.contains(&b'\n'), Quality::Newline),
            (!value.is_ascii(), Quality::NonAscii),
            (pattern!(r"^[0-9]+[a-zA-Z]{1,3}$").is_match(&text), Quality::Unit),
            (pattern!(r"^\+[0-9]").is_match(&text), Quality::PlusSign),
        ];
        self.add_traits(present(qualities).chain(number_qualities(&text)).map(Trait::Argument));
        self.add_keywords(keywords_in(&text, &interface.vocabulary, true).filter(|word| *word != "-"));
    }
}

pub fn feature_of(event: &Event) -> Feature {
    match event {
        Event::Keys(keys) => Feature::Key(key_sort(keys)),
        Event::Resize { .. } => Feature::Resize,
        Event::Signal(number) => Feature::Signal(*number),
    }
}

/// What a step does, without its particulars: a subcommand, a route or a control.
pub fn verb_of(step: &Step, interface: &Interface) -> Option<Feature> {
    match &step.kind {
        StepKind::Pipes | StepKind::Terminal(_) => {
            interface.commands[Line::parse(&step.args, interface).command].verb()
        }
        StepKind::Request(request) => Some(route(&request.method, &request.path)),
        StepKind::Action(action) => {
            let verb = format!("{:?}", action.verb).to_lowercase();
            let choice = if action.verb == Verb::Select { action.text.as_str() } else { "" };
            let parts =
                [&verb, &action.role, action.lasting_name(), choice].into_iter().filter(|part| !part.is_empty());
            Some(Feature::Verb(pattern!("[0-9]+").replace_all(&parts.collect::<Vec<_>>().join(" "), "N").into_owned()))
        }
    }
}

pub fn route(method: &str, path: &str) -> Feature {
    let path = path.split('?').next().unwrap_or_default();
    Feature::Verb(format!("{method} {}", pattern!(r"/(-?[0-9][^/]*|\{\{[0-9]\}\})").replace_all(path, "/{id}")))
}

fn present<T, const N: usize>(traits: [(bool, T); N]) -> impl Iterator<Item = T> {
    traits.into_iter().filter(|(is_present, _)| *is_present).map(|(_, present)| present)
}

fn data_qualities(data: &[u8], head: &str) -> impl Iterator<Item = Quality> + use<> {
    let is_text = std::str::from_utf8(data).is_ok();
    let lines: Vec<&str> = head.lines().take(SCANNED_LINES).collect();
    let is_odd_control = |letter: char| letter.is_control() && !"\0\t\r\n".contains(letter);
    let is_repeated = |(at, line): (usize, &&str)| !line.is_empty() && lines[..at].contains(line);
    present([
        (is_text && !data.ends_with(b"\n") && !data.contains(&0), Quality::NoFinalNewline),
        (!is_text, Quality::InvalidUtf8),
        (head.contains('\0'), Quality::Nul),
        (is_text && head.contains('\r'), Quality::CarriageReturn),
        (is_text && head.contains('\t'), Quality::Tab),
        (head.starts_with('\u{feff}'), Quality::Bom),
        (is_text && !data.strip_prefix("\u{feff}".as_bytes()).unwrap_or(data).is_ascii(), Quality::NonAscii),
        (is_text && head.contains(is_odd_control), Quality::ControlCharacter),
        (is_text && lines.iter().any(|line| line.is_empty()), Quality::EmptyLine),
        (is_text && lines.iter().any(|line| line.starts_with(' ') || line.ends_with(' ')), Quality::OuterSpaces),
        (is_text && lines.iter().enumerate().any(is_repeated), Quality::EqualLines),
        (data.len() > MANY_BYTES, Quality::ManyBytes),
    ])
}

fn number_qualities(text: &str) -> impl Iterator<Item = Quality> + use<> {
    const NUMBERS: [(Quality, &str); 6] = [
        (Quality::NegativeNumber, r"(^|[^0-9A-Za-z])-[0-9]"),
        (Quality::HugeNumber, r"[0-9]{10}"),
        (Quality::Fraction, r"[0-9]\.[0-9]"),
        (Quality::Hexadecimal, r"(?-u:\b)0[xX][0-9a-fA-F]"),
        (Quality::Exponent, r"[0-9][eE][-+]?[0-9]"),
        (Quality::LeadingZero, r"(^|[^0-9A-Za-z.:\\%-])0[0-9]"),
    ];
    static PATTERNS: std::sync::LazyLock<regex::RegexSet> =
        std::sync::LazyLock::new(|| regex::RegexSet::new(NUMBERS.map(|(_, source)| source)).expect("valid patterns"));
    PATTERNS.matches(text).into_iter().map(|at| NUMBERS[at].0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_that_is_named_twice_is_several_inputs() {
        for (args, is_several) in [(["a", "a"], true), (["a", "b"], false)] {
            let case = Case { files: vec![FileEntry::file("a", "x\n")], steps: vec![Step::with_args(args)] };
            assert_eq!(Profile::of(&case, &Interface::blank()).has(&Form::SeveralInputs.into()), is_several);
        }
    }
}

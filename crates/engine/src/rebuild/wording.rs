//! The strings and numbers in a rebuild, from Python's outline, from source in any language, or from a binary.

use std::collections::HashSet;

use bstr::ByteSlice;
use model::text::{decode, pattern};
use model::{Feature, FeatureScore, FeatureStatus, Interface};
use object::{Object, ObjectSection};

use super::Outline;

const MAX_CONSTANTS: usize = 3000;
/// Anything longer, or of more words, is a message.
const MAX_CONSTANT_BYTES: usize = 40;
const MAX_CONSTANT_WORDS: usize = 2;
/// The generator makes smaller numbers often enough.
const LEAST_NUMBER: u128 = 3;
/// If more than one working word in this many seems absent, then the program's words are made or kept elsewhere.
const WORKING_WORDS_AN_ABSENT: usize = 4;

#[derive(Default)]
pub struct Wording {
    constants: Vec<String>,
    /// Source without its help text, since a rebuild that copies the help names every option.
    code: String,
    /// A binary's strings, in lower case. They may run into each other.
    data: Vec<u8>,
}

impl Wording {
    pub fn add_outline(&mut self, outline: &Outline) {
        for string in &outline.strings {
            self.add_string(string);
            let is_help = string.lines().nth(2).is_some()
                && (string.lines().any(is_help_line) || pattern!(r"(?i)\busage\b").is_match(string));
            if !is_help {
                self.code += &format!("\"{string}\"\n");
            }
        }
        outline.numbers.iter().for_each(|number| self.add_number(number));
        self.code += &outline.names.join("\n");
    }

    /// Takes an ELF binary or text, and says whether it was one of them.
    pub fn add_file(&mut self, bytes: &[u8]) -> bool {
        if let Ok(binary) = object::File::parse(bytes) {
            let data = binary.section_by_name(".rodata").and_then(|section| section.data().ok()).unwrap_or_default();
            let is_string = |string: &&[u8]| string.len() > 1 && string.iter().all(u8::is_ascii_graphic);
            data.split_str("\0").filter(is_string).for_each(|string| self.add_string(&string.to_str_lossy()));
            self.data.extend(data.to_ascii_lowercase());
            return true;
        }
        let text = decode(bytes);
        if text.contains('\0') {
            return false;
        }
        // An apostrophe within a word, as in a comment, opens no string.
        let literal = pattern!(
            r#""((?:[^"\\\n]|\\.)*)"|\B'((?:[^'\\\n]|\\.)*)'|`([^`\n]*)`|\b(0[xX][[:xdigit:]_]+|[0-9][0-9_]*(?:\.[0-9]+)?)"#
        );
        for found in literal.captures_iter(&text) {
            match found.extract() {
                (_, [number]) if found.get(4).is_some() => self.add_number(&number.replace('_', "")),
                (_, [string]) => self.add_string(&unescaped(string)),
            }
        }
        self.code.extend(text.split_inclusive('\n').filter(|line| !is_help_line(line)));
        true
    }

    fn add_string(&mut self, string: &str) {
        let is_value = string.split_whitespace().count() <= MAX_CONSTANT_WORDS && !string.contains('\0');
        if is_value && (1..=MAX_CONSTANT_BYTES).contains(&string.len()) {
            self.constants.push(string.to_owned());
        }
    }

    /// With its neighbours, so that a limit is met from both sides.
    fn add_number(&mut self, text: &str) {
        let hexadecimal = text.strip_prefix("0x").or(text.strip_prefix("0X"));
        match hexadecimal.map_or(text.parse(), |digits| u128::from_str_radix(digits, 16)) {
            Ok(..LEAST_NUMBER) => {}
            Ok(number) => self.constants.extend([number, number - 1, number.saturating_add(1)].map(|n| n.to_string())),
            Err(_) => self.add_string(text),
        }
    }

    /// For the dictionary: each once, and evenly from all over if there are too many.
    pub fn constants(&self) -> Vec<String> {
        let mut seen = HashSet::new();
        let distinct: Vec<&String> = self.constants.iter().filter(|constant| seen.insert(*constant)).collect();
        distinct.iter().copied().step_by(distinct.len().div_ceil(MAX_CONSTANTS).max(1)).cloned().collect()
    }

    /// The documented subcommands, options and terms that the rebuild does not name, and was not seen to get right.
    pub fn absent(&self, interface: &Interface, scores: &[FeatureScore]) -> Vec<String> {
        if self.code.is_empty() && self.data.is_empty() {
            return Vec::new();
        }
        let plain = |word: &str| word.trim_matches(['-', '_']).replace('_', "-").to_lowercase();
        let mut words: HashSet<String> =
            pattern!(r"[\w-]+").find_iter(&self.code).map(|word| plain(word.as_str())).collect();
        // A function such as `cmd_sort` may be looked up by name.
        words.extend(words.iter().filter_map(|word| Some(word.split_once('-')?.1.to_owned())).collect::<Vec<_>>());
        let has = |word: &str| words.contains(word) || self.data.contains_str(word);
        let has_word = |word: &str| has(&plain(word)) || word.strip_prefix("--no-").is_some_and(has);
        let has_letter = |option: &str| {
            let spellings = [option.to_owned(), format!("'{}'", &option[1..]), format!("\"{}\"", &option[1..])];
            !self.data.is_empty() || spellings.iter().any(|spelling| self.code.contains(spelling))
        };
        let is_word = |word: &str| pattern!(r"^-{0,2}\w[\w-]+=?$").is_match(word);
        let options = || interface.commands.iter().flat_map(|own| own.options.iter().map(move |option| (own, option)));
        let verbs =
            interface.commands.iter().filter_map(|command| Some((command.verb()?, has_word(command.path.last()?))));
        let long = options().filter(|(_, option)| !option.hidden && is_word(option.name())).map(|(command, option)| {
            (command.feature(option), option.names.iter().any(|name| is_word(name) && has_word(name)))
        });
        let short = options()
            .filter(|(_, option)| !option.hidden && pattern!("^-[a-zA-Z]$").is_match(option.name()))
            .map(|(command, option)| (command.feature(option), has_letter(option.name())));
        let terms = interface.terms.iter().filter(|term| is_word(&term.word));
        let terms = terms.map(|term| (term.feature(), has_word(term.word.trim_end_matches('='))));
        let agreeing = scores.iter().filter(|score| score.status == FeatureStatus::Agrees);
        let working: HashSet<&str> = agreeing.map(|score| score.name.as_str()).collect();
        let groups: [Vec<(Feature, bool)>; 3] = [verbs.chain(long).collect(), short.collect(), terms.collect()];
        let mut listed = HashSet::new();
        groups
            .into_iter()
            .flat_map(|group| absent_of(group, &working))
            .filter(|name| listed.insert(name.clone()))
            .collect()
    }
}

/// Each feature comes with whether the rebuild names it.
fn absent_of(features: Vec<(Feature, bool)>, working: &HashSet<&str>) -> Vec<String> {
    let named = features.into_iter().map(|(feature, is_named)| (feature.to_string(), is_named));
    let (works, others): (Vec<_>, Vec<_>) = named.partition(|(name, _)| working.contains(name.as_str()));
    let is_elsewhere = works.iter().filter(|(_, is_named)| !is_named).count() * WORKING_WORDS_AN_ABSENT > works.len();
    others.into_iter().filter(|(_, is_named)| !is_named && !is_elsewhere).map(|(name, _)| name).collect()
}

/// Such as `  -w, --width N   wrap lines`, perhaps inside quotes.
fn is_help_line(line: &str) -> bool {
    pattern!(r#"(^|["'])\s*--?\w[^\s"'()]*( [^\s"'()]+)*( {2,}|\t)\w+ \w"#).is_match(line)
}

/// The escapes that most languages share.
fn unescaped(literal: &str) -> String {
    let letter = |found: &regex::Captures| match &found[1] {
        "n" => "\n".to_owned(),
        "t" => "\t".to_owned(),
        "r" => "\r".to_owned(),
        other => u8::from_str_radix(&other[1..], 16).map_or(other.to_owned(), |code| char::from(code).into()),
    };
    pattern!(r#"\\(x[[:xdigit:]]{2}|[ntr\\"'])"#).replace_all(literal, letter).into_owned()
}

#[cfg(test)]
mod tests {
    use model::{Command, FeatureKind, Opt};

    use super::*;

    fn wording(source: &str) -> Wording {
        let mut wording = Wording::default();
        assert!(wording.add_file(source.as_bytes()));
        wording
    }

    #[test]
    fn strings_and_numbers_are_taken_from_any_language() {
        let source =
            "// don't\r\nif (m == \"a\\tb\" || c == '\\x1b' || n > 0x10 + 1) die(\"cannot open the file\", x2, 1.5);";
        assert_eq!(wording(source).constants(), ["a\tb", "\x1b", "16", "15", "17", "1.5"]);
        assert!(!Wording::default().add_file(b"\x89PNG\0\0"));
    }

    #[test]
    fn an_option_that_only_the_help_names_is_absent_unless_working_ones_seem_so_too() {
        let option = |name: &str| Opt { names: vec![name.into()], ..Opt::default() };
        let options = ["--dry-run", "--width", "--no-color", "-x", "-z"].map(option).into();
        let interface = Interface { commands: vec![Command { options, ..Command::default() }], ..Interface::blank() };
        let source = wording("puts(\"  --width N   wrap lines\");\nif (dry_run || color || c == 'x') go();");
        assert_eq!(source.absent(&interface, &[]), ["--width", "-z"]);
        let works = FeatureScore { name: "--dry-run".into(), kind: FeatureKind::Option, status: FeatureStatus::Agrees };
        assert_eq!(wording("exec other -x -z").absent(&interface, &[works]), [""; 0]);
    }
}

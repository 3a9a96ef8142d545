//! What is known about how a program is called.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::text::pattern;
use super::{Case, ConfigKey, Feature, FeatureKind, Term, Unconfirmed};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Interface {
    /// The program itself comes first, and each subcommand after its parent.
    pub commands: Vec<Command>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub terms: Vec<Term>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unconfirmed: Vec<Unconfirmed>,
    /// One value of each kind that the program's language has, as it spells them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub literals: Vec<String>,
    pub variables: Vec<String>,
    /// Names of configuration files, relative to the work or home folder.
    pub config_files: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub config_keys: Vec<ConfigKey>,
    /// Cases made from the examples in the docs.
    pub examples: Vec<Case>,
    /// Where each of `examples` comes from, in the same order. Older suites have none.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub example_sources: Vec<ExampleSource>,
    pub vocabulary: Vocabulary,
    /// The words of its help, and those of its docs that look like options, for a search that trusts no parsing.
    #[serde(skip)]
    pub words: Vec<String>,
    /// What the help and the docs call the program.
    #[serde(skip)]
    pub names: Vec<String>,
    /// From an interface file, which a suite keeps apart from what was learned.
    #[serde(skip)]
    pub input: StatedInput,
    /// What was left out for lying past a limit, for the run that learned it to tell.
    #[serde(skip)]
    pub notes: BTreeSet<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Command {
    /// The words that select it; none for the program itself.
    pub path: Vec<String>,
    pub aliases: Vec<String>,
    pub options: Vec<Opt>,
    /// The operands of each usage line.
    pub forms: Vec<Vec<Operand>>,
    /// The user gave its forms, so no others are guessed.
    #[serde(skip)]
    pub is_stated: bool,
    /// It lies outside the focus, and matters only for the state that it may leave.
    #[serde(skip)]
    pub is_aside: bool,
}

/// What the user says that the program reads.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct StatedInput {
    pub formats: Vec<&'static str>,
    /// With its dot.
    pub ending: Option<String>,
}

impl StatedInput {
    /// The rule, and the format, that stands for the user's own grammar of the input.
    pub const RULE: &str = "own-input";
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Opt {
    /// Every spelling, with its dashes.
    pub names: Vec<String>,
    pub takes: Takes,
    pub value: Value,
    /// The docs write `--name=VALUE`, and not `--name VALUE`.
    pub is_joined: bool,
    /// Found by probing, not in the docs.
    pub hidden: bool,
    /// It prints something and ends the run before the rest of the line is read.
    pub informs: bool,
    /// Other options that its description or its errors name.
    pub related: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Takes {
    #[default]
    Nothing,
    /// A value only if it is attached.
    Optional,
    One,
    Two,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Operand {
    pub value: Value,
    pub optional: bool,
    pub repeats: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Value {
    /// What the docs call it, such as `FILE`.
    pub name: String,
    /// The grammar rules that are likely to fit, best first.
    pub kinds: Vec<String>,
    /// The choices that the docs or an error message list.
    pub listed: Vec<String>,
    /// Defaults, and whatever its description quotes.
    pub hints: Vec<String>,
    /// How the docs say that it is built, such as `WxH` or `<1..9>`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub shapes: Vec<String>,
    /// The user gave its values, so no others are guessed.
    #[serde(skip)]
    pub is_stated: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ExampleSource {
    /// The whole command line as the docs write it, without the prompt.
    pub line: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub caveat: Option<Caveat>,
}

impl ExampleSource {
    pub fn feature(&self) -> Feature {
        Feature::Example(self.line.clone())
    }
}

/// Why an example may not do what the docs show. The gravest comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Caveat {
    NeedsNetwork,
    /// It names a file of the machine, and so is never run.
    NamesHostFile,
    /// The docs show that it fails.
    ShowsFailure,
    /// Its input or an argument comes from a command or a variable that is not known, and was made up.
    UnknownProducer,
    /// The docs do not show its input, which was made up.
    InventedInput,
}

/// Pieces of the program's own languages, mined from its docs.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Vocabulary {
    /// Names, operators, escapes and directives.
    pub keywords: BTreeSet<String>,
    /// Code as the docs show it.
    pub fragments: BTreeSet<String>,
    /// Grammar rules that the docs state, in the notation of `corpora/`.
    pub rules: BTreeMap<String, Vec<String>>,
    /// Argument lists such as `ARG1 + ARG2`, whose capitals stand for values.
    pub phrases: BTreeSet<Vec<String>>,
    /// What to press, as the bytes that a keyboard sends.
    pub keys: BTreeSet<String>,
    /// A server's documented requests, as method and path, where `{id}` stands for a value.
    pub routes: BTreeSet<(String, String)>,
    /// How often the docs name each shape of data.
    pub formats: BTreeMap<String, u32>,
    /// The program may care whether it runs in a Git repository.
    pub speaks_of_git: bool,
}

impl Opt {
    /// The first long name, else the first.
    pub fn name(&self) -> &str {
        self.names.iter().find(|name| name.len() > 2).or(self.names.first()).map_or("", String::as_str)
    }

    pub fn is_spelled(&self, spelling: &str) -> bool {
        self.names.iter().any(|name| name == spelling)
    }

    /// One names the other in its description, or is its negation.
    pub fn is_related_to(&self, other: &Opt) -> bool {
        let leads_to = |one: &Opt, other: &Opt| {
            one.related.iter().any(|name| other.is_spelled(name))
                || one.name().strip_prefix("--no-").is_some_and(|stem| other.name().strip_prefix("--") == Some(stem))
        };
        leads_to(self, other) || leads_to(other, self)
    }

    /// Help and version text ends a run whatever else it is given.
    pub fn is_informative(&self) -> bool {
        self.informs
            || self
                .names
                .iter()
                .any(|name| matches!(name.trim_start_matches('-'), "help" | "version" | "usage" | "license"))
    }
}

impl Operand {
    /// One word, by which an interface file speaks of it.
    pub fn name(&self) -> String {
        let name = pattern!(r"[\s\[\]<>]+|\.\.+").replace_all(&self.value.name, "_");
        let name = name.trim_matches(['_', '.']).trim_start_matches('-');
        if name.is_empty() || name.eq_ignore_ascii_case("options") { "ARG".into() } else { name.to_owned() }
    }
}

impl Command {
    /// Its forms as an interface file writes them, such as `PATTERN [FILE]...`.
    pub fn usage(&self) -> Vec<String> {
        let word = |operand: &Operand| {
            let name = if operand.optional { format!("[{}]", operand.name()) } else { operand.name() };
            name + if operand.repeats { "..." } else { "" }
        };
        self.forms.iter().map(|form| Vec::from_iter(form.iter().map(word)).join(" ")).collect()
    }

    /// It prints a fixed text, whatever else it is given.
    pub fn is_informative(&self) -> bool {
        self.path
            .first()
            .is_some_and(|word| pattern!("^(help|(gen(erate)?-)?(auto)?completions?|manpage)$").is_match(word))
    }

    /// Nothing for the program itself.
    pub fn verb(&self) -> Option<Feature> {
        (!self.path.is_empty()).then(|| Feature::Verb(self.path.join(" ")))
    }

    pub fn feature(&self, option: &Opt) -> Feature {
        Feature::Option(self.name_of(option))
    }

    pub fn value_feature(&self, option: &Opt, value: &str) -> Feature {
        Feature::Value { option: self.name_of(option), value: value.to_owned() }
    }

    fn name_of(&self, option: &Opt) -> String {
        self.path.iter().map(String::as_str).chain([option.name()]).collect::<Vec<_>>().join(" ")
    }
}

impl Interface {
    /// The documented example that this case is, if it is one.
    pub fn example(&self, case: &Case) -> Option<&ExampleSource> {
        self.example_sources.get(self.examples.iter().position(|example| example == case)?)
    }

    /// Nothing if a part of the case was made up, since the example itself may then agree.
    pub fn example_as_shown(&self, case: &Case) -> Option<&str> {
        let example = self.example(case).filter(|it| it.caveat.is_none_or(|caveat| caveat == Caveat::ShowsFailure));
        example.map(|example| example.line.as_str())
    }

    /// Knows nothing but that the program exists.
    pub fn blank() -> Self {
        Interface { commands: vec![Command::default()], ..Interface::default() }
    }

    /// The user says how a server is started, so its options are not explored.
    pub fn for_server(self) -> Self {
        Interface { vocabulary: self.vocabulary, notes: self.notes, ..Interface::blank() }
    }

    /// The commands whose options apply to the one at `index`: itself, then those above it.
    pub fn lineage(&self, index: usize) -> impl Iterator<Item = usize> {
        let path = &self.commands[index].path;
        (0..=index).rev().filter(move |at| path.starts_with(&self.commands[*at].path))
    }

    pub fn child(&self, parent: usize, word: &str) -> Option<usize> {
        self.commands.iter().position(|command| {
            command.path.split_last().is_some_and(|(name, above)| {
                (name == word || command.aliases.iter().any(|alias| alias == word))
                    && above == self.commands[parent].path
            })
        })
    }

    pub fn term(&self, word: &str) -> Option<&Term> {
        self.terms.iter().find(|term| term.word == word)
    }

    /// The list in which reports show a documented word.
    pub fn kind_of(&self, word: &str) -> Option<FeatureKind> {
        let unconfirmed = || self.unconfirmed.iter().find(|one| one.word == word).map(|one| one.kind);
        self.term(word).map(|term| term.kind.into()).or_else(unconfirmed)
    }

    /// Whether nothing is known of how the program is called.
    pub fn is_bare(&self) -> bool {
        self.option_count() == 0 && self.commands.len() == 1
    }

    pub fn option_count(&self) -> usize {
        self.commands.iter().map(|command| command.options.len()).sum()
    }

    /// Whether the search can rely on it; a suite's copy may have been tampered with.
    pub fn is_sound(&self) -> bool {
        let named = |option: &Opt| {
            !option.names.is_empty() && option.names.iter().all(|name| name.is_ascii() && !name.is_empty())
        };
        self.commands.first().is_some_and(|root| root.path.is_empty())
            && self.commands.iter().flat_map(|command| &command.options).all(named)
            && self.terms.iter().all(Term::is_sound)
            && self.examples.iter().all(|example| example.validate().is_ok())
    }
}

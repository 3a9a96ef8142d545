//! The formats of input. A new format is one file here and one line in the list below, or one entry in `written.rs`.

mod contents;
mod diff_styles;
mod lengths;
mod opaque;
mod png_chunks;
#[cfg(test)]
mod readers;
mod structured;
mod writer;
mod written;

use std::sync::LazyLock;

use fastrand::Rng;
use regex::Regex;

use super::{Context, Grammar, edges};
use learn::{DataFormats, Sample};
use model::{Bytes, FileEntry, Vocabulary};

/// Declares the module of each format, and lists the formats in `CODED`.
macro_rules! register {
    ($($module:ident::$format:ident,)+) => {
        $(mod $module;)+
        const CODED: &[&dyn Format] = &[$(&$module::$format),+];
    };
}

register! {
    lines::Lines,
    columns::Columns,
    numbers::Numbers,
    prose::Prose,
    binary::Binary,
    bulk::Bulk,
    csv::Csv,
    json::Json,
    records::Records,
    xml::Xml,
    paths::Paths,
    png::Png,
    gif::Gif,
    jpeg::Jpeg,
    bmp::Bmp,
    netpbm::Netpbm,
    wav::Wav,
    gzip::Gzip,
    bzip2::Bzip2,
    xz::Xz,
    zstd::Zstd,
    tar::Tar,
    zip::Zip,
    ar::Ar,
    cpio::Cpio,
    elf::Elf,
    sqlite::Sqlite,
    msgpack::Msgpack,
    diff::Diff,
    makefile::Makefile,
    ini::Ini,
    html::Html,
    log::Log,
    fasta::Fasta,
    fastq::Fastq,
}

/// Priors: how likely a format is to suit a program of which nothing is known. Each format gives its
/// own on this scale, on which plain lines have 3.
const UNCOMMON: f64 = 0.3;
const RARE: f64 = 0.1;
/// For a format that suits only the programs made for it. There are many, and text tools must not lose cases to them.
const SPECIAL: f64 = 0.05;
/// Docs of all kinds name such a format in passing. One mention counts for nothing, and this many more count half.
const PASSING_MENTIONS: f64 = 4.0;
/// For data that is itself a program, once the docs have shown a language.
const DOCUMENTED_CODE: f64 = 1.0;
/// What the formats that the docs name share between them: more than all the others have together.
const NAMED: f64 = 25.0;
/// Counted beside the real mentions, so that one passing mention does not take that whole share.
const IDLE_MENTIONS: f64 = 3.0;
/// The user's samples show what the program reads, so beside them the docs count for this much.
const BESIDE_SAMPLES: f64 = 0.1;
/// A format with this share of the mentions is what the program is for.
const MAIN_SHARE: f64 = 0.3;

/// The start of the data tells whether it is text, which has at most so many sorts of odd byte.
const SNIFFED_BYTES: usize = 512;
const ODD_SORTS: usize = 3;

pub trait Format: Sync {
    /// Stored interfaces count its mentions under this name.
    fn name(&self) -> &'static str;

    /// With their dots. The first is the usual one.
    fn endings(&self) -> &'static [&'static str] {
        &[".txt"]
    }

    /// The endings that suit this very data, such as `.tgz` for a compressed archive.
    fn endings_of(&self, _data: &[u8]) -> &'static [&'static str] {
        self.endings()
    }

    fn prior(&self) -> f64 {
        UNCOMMON
    }

    /// Whether odd bytes belong to it, even in data that reads like text.
    fn is_binary(&self) -> bool {
        false
    }

    /// Whether data in it is itself a program.
    fn is_code(&self) -> bool {
        false
    }

    /// A pattern, without capturing groups, for the words with which docs speak of it.
    fn words(&self) -> Option<&'static str> {
        None
    }

    /// Whether an option such as `--icsv`, or a value such as `json`, is about it.
    fn is_named_by(&self, word: &str) -> bool {
        self.words().is_some() && word.contains(self.name())
    }

    /// Whether this data is surely in it.
    fn recognises(&self, _data: &[u8]) -> bool {
        false
    }

    /// By default, the rule of its name in `corpora/`.
    fn make(&self, grammar: &Grammar, rng: &mut Rng) -> Vec<u8> {
        [grammar.expand(self.name(), Context::default(), rng), b"\n".to_vec()].concat()
    }

    /// Changes data that it recognises. By default, as any text is changed.
    fn mutate(&self, data: &mut Vec<u8>, grammar: &Grammar, rng: &mut Rng) {
        edges::roughen(data, grammar, rng);
    }

    /// Files that its reader expects to find beside data that `make` gave.
    fn companions(&self, _data: &[u8], _rng: &mut Rng) -> Vec<FileEntry> {
        Vec::new()
    }

    /// Simpler forms of data that it recognises, the boldest first. Cuts of bytes are tried anyway.
    fn shrink(&self, _data: &[u8]) -> Vec<Vec<u8>> {
        Vec::new()
    }
}

/// Whether a whole part of `word` is the format's name or an ending: `--to-gz`, but not `--target`.
fn has_word_of(format: &dyn Format, word: &str) -> bool {
    let is_ending = |part: &str| part.len() > 1 && format.endings().iter().any(|ending| ending[1..] == *part);
    word.split(|letter: char| !letter.is_alphanumeric()).any(|part| part == format.name() || is_ending(part))
}

fn all() -> impl Iterator<Item = &'static dyn Format> {
    CODED.iter().copied().chain(written::ALL.iter().map(|format| format as &dyn Format))
}

pub fn by_name(name: &str) -> Option<&'static dyn Format> {
    all().find(|format| format.name() == name)
}

pub fn names<'a>() -> impl Iterator<Item = &'a str> {
    all().map(|format| format.name())
}

pub fn named_by(word: &str) -> Option<&'static dyn Format> {
    all().find(|format| format.is_named_by(word))
}

/// The format that recognises the data, or else bytes of an unknown format, or plain lines.
pub fn of(data: &[u8]) -> &'static dyn Format {
    let unknown = || if is_text(data) { &lines::Lines as &dyn Format } else { &opaque::Opaque };
    recognised(data).unwrap_or_else(unknown)
}

pub fn recognised(data: &[u8]) -> Option<&'static dyn Format> {
    all().find(|format| format.recognises(data))
}

/// Text may have a few sorts of odd byte, such as NUL between its records.
pub fn is_text(data: &[u8]) -> bool {
    let mut odd: Vec<u8> = Vec::new();
    for chunk in data[..data.len().min(SNIFFED_BYTES)].utf8_chunks() {
        let controls = chunk.valid().bytes().filter(|byte| byte.is_ascii_control() && !b"\t\n\r\x1b".contains(byte));
        odd.extend(controls.chain(chunk.invalid().iter().copied()));
    }
    let is_padded = odd.len() > data.len().min(SNIFFED_BYTES) / 8 && odd.iter().any(|byte| *byte != odd[0]);
    odd.sort_unstable();
    odd.dedup();
    odd.len() <= ODD_SORTS && !is_padded
}

/// Mostly the usual ending for this data, often another that its format goes by, and now and then one that misleads.
pub fn any_ending(format: &dyn Format, data: &[u8], rng: &mut Rng) -> &'static str {
    let any = |endings: &[&'static str], rng: &mut Rng| endings[rng.usize(..endings.len())];
    match rng.u8(..20) {
        0 => "",
        1 => any(rng.choice(Vec::from_iter(all())).unwrap_or(format).endings(), rng),
        2..=4 => any(format.endings(), rng),
        5..=10 => any(format.endings_of(data), rng),
        _ => format.endings_of(data)[0],
    }
}

/// Each format's share of the mentions in the docs.
fn shares(vocabulary: &Vocabulary) -> impl Iterator<Item = (&'static dyn Format, f64)> {
    let mentions = |format: &dyn Format| {
        let named = f64::from(vocabulary.formats.get(format.name()).copied().unwrap_or(0));
        let again = (named - 1.0).max(0.0);
        if format.prior() <= SPECIAL { again * again / (again + PASSING_MENTIONS) } else { named }
    };
    let total = all().map(mentions).sum::<f64>() + IDLE_MENTIONS;
    all().map(move |format| (format, mentions(format) / total))
}

/// Each format's name, with its prior for this program. Most programs accept any text, so acceptance
/// cannot tell which format they are made for; the docs and the samples can.
pub fn priors(vocabulary: &Vocabulary, grammar: &Grammar, samples: &[Bytes]) -> Vec<(&'static str, f64)> {
    let has_language = grammar.has_learned("documented-call") || grammar.has_learned("bnf.statement");
    let prior = |(format, share): (&dyn Format, f64)| {
        let usual = if has_language && format.is_code() { DOCUMENTED_CODE } else { format.prior() };
        let share = match samples.iter().any(|sample| format.recognises(sample)) {
            true => MAIN_SHARE,
            false => share * if samples.is_empty() { 1.0 } else { BESIDE_SAMPLES },
        };
        (format.name(), usual + NAMED * share)
    };
    shares(vocabulary).map(prior).collect()
}

/// The formats that the docs name, the most named first.
pub fn named(vocabulary: &Vocabulary) -> Vec<&'static dyn Format> {
    let mut formats = Vec::from_iter(all().filter(|format| vocabulary.formats.contains_key(format.name())));
    formats.sort_by_key(|format| std::cmp::Reverse(vocabulary.formats[format.name()]));
    formats
}

/// All the formats, as the reader of docs sees them.
pub struct Formats;

impl DataFormats for Formats {
    fn named_in(&self, text: &str) -> Vec<&'static str> {
        static NAMES: LazyLock<Vec<(&str, Regex)>> = LazyLock::new(|| {
            let pattern = |words| Regex::new(&format!(r"(?i-u)\b(?:{words})\b")).expect("a valid pattern");
            all().filter_map(|format| Some((format.name(), pattern(format.words()?)))).collect()
        });
        NAMES.iter().flat_map(|(name, words)| words.find_iter(text).map(|_| *name)).collect()
    }

    fn samples(&self, vocabulary: &Vocabulary) -> Vec<Sample> {
        let grammar = Grammar::new(vocabulary, &[]);
        let sample = |(format, share): (&dyn Format, f64)| Sample {
            endings: format.endings(),
            content: format.make(&grammar, &mut Rng::with_seed(0)),
            is_suggested: share >= MAIN_SHARE,
        };
        shares(vocabulary).filter(|(format, _)| format.words().is_some()).map(sample).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_format_makes_data_that_no_other_claims() {
        let (grammar, rng) = (Grammar::new(&Vocabulary::default(), &[]), &mut Rng::with_seed(1));
        for format in all() {
            assert_eq!(all().filter(|other| other.name() == format.name()).count(), 1);
            let data = format.make(&grammar, rng);
            assert_ne!(data, format!("<{}>\n", format.name()).as_bytes(), "corpora/ has no such rule");
            assert!(["lines", "opaque", format.name()].contains(&of(&data).name()), "{}", format.name());
        }
    }

    #[test]
    fn special_formats_take_little_until_the_docs_dwell_on_them() {
        let special = |docs: &str| {
            let mut vocabulary = Vocabulary::default();
            for name in Formats.named_in(docs) {
                *vocabulary.formats.entry(name.into()).or_default() += 1;
            }
            let priors = priors(&vocabulary, &Grammar::new(&vocabulary, &[]), &[]);
            priors.iter().filter(|(name, _)| by_name(name).unwrap().prior() <= SPECIAL).map(|pair| pair.1).sum::<f64>()
        };
        assert!(special("Make a log of each object. Log it, make an archive, or pipe it to gzip or tar.") < 1.5);
        assert!(special(&"Reads a.gz, as gzip wrote it. ".repeat(4)) > 12.0);
        let named = ["--to-gz", "--target", "--self", "--init", "-a"].map(|word| named_by(word).map(Format::name));
        assert_eq!(named, [Some("gzip"), None, None, None, None]);
    }

    #[test]
    fn docs_options_and_samples_suggest_formats() {
        assert_eq!(Formats.named_in("TSV, or yml as a shell script; no shell"), ["csv", "yaml", "shell"]);
        assert_eq!(["--icsv", "--source"].map(|word| named_by(word).map(Format::name)), [Some("csv"), None]);
        let vocabulary = Vocabulary::default();
        let priors = priors(&vocabulary, &Grammar::new(&vocabulary, &[]), &["{\"a\": 1}".into()]);
        assert_eq!(priors.iter().max_by(|one, other| one.1.total_cmp(&other.1)).map(|best| best.0), Some("json"));
    }
}

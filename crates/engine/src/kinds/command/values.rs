//! Fills the slots of a command line and its input, and learns what each one accepts.

use std::rc::Rc;

use bstr::ByteSlice;
use fastrand::Rng;
use foldhash::HashMap;
use generate::samples::{Provenance, SampleFile};
use generate::shapes::{Fit, shaped};
use generate::{Bandit, one_in, remember};
use generate::{Batch, Context, Derived, Deriver, Grammar, Site, TreeEdit, Turn, formats};
use generate::{Draft, Observation, Policy, Purpose, learn_language, paths, trees};
use learn::{ValueKind, choices_in, is_refusal, kinds_for};
use model::words::{before_usage, is_word, tokens};
use model::{Bytes, Frame, Interface, Opt, Value, quick_hash};

use super::languages::{self, Language};
use super::lists::{self, List};
use super::places::{Places, plant_project, plant_sources};
use super::priors;
use super::samples::Samples;

const POOL: usize = 60;
const MAX_POOLED_BYTES: usize = 4000;
/// What a program writes may be larger than what it is given.
const MAX_OUTPUT_BYTES: usize = 8 * MAX_POOLED_BYTES;
const DATA_POOL: usize = 4 * POOL;
/// A pool takes this many values even if they showed nothing new.
const FIRST_POOLED: usize = 4;
const NESTED_PHRASE_ONE_IN: u32 = 6;
/// A tweak mostly changes a word, since punctuation holds the value together.
const PUNCTUATION_ONE_IN: u32 = 5;
/// Tried for every slot, however seldom, since the docs may say nothing or mislead.
const ANY_KINDS: [&str; 18] = [
    "letter",
    "number",
    "text",
    "file",
    "output",
    "folder",
    "delimiter",
    "list",
    "size",
    "regex",
    "printf",
    "names",
    "switch",
    "filter",
    "edit-script",
    "script",
    "sql",
    "fragment",
];
/// Beside its own kinds, a stated value comes only from these. Errors are behaviour too.
const AROUND_STATED: [&str; 5] = ["listed", "shaped", "misshapen", "compared", "unfit"];
/// Data that names the files of its own case.
const LISTING: &str = "listing";
const SAMPLE: &str = "sample";
/// Data of this size is rich.
pub const RICH_BYTES: usize = 400;
pub const DATA_SLOT: u64 = 0;

#[derive(Clone)]
pub struct Values {
    pub grammar: Rc<Grammar>,
    pub bandit: Bandit,
    deriver: Deriver,
    interface: Rc<Interface>,
    data_kinds: Vec<(&'static str, f64)>,
    /// The formats and languages that the original has shown to read as its input.
    read: Vec<&'static str>,
    /// The languages that it runs, by slot.
    pub spoken: Vec<(u64, &'static Language)>,
    /// What each slot has accepted.
    accepted: HashMap<u64, Vec<Bytes>>,
    /// What error messages have offered for each slot.
    offered: HashMap<u64, Vec<Bytes>>,
    /// What the program printed or wrote, which it may also read.
    outputs: Vec<Bytes>,
    pub samples: Samples,
    /// What the rebuild compared with parts of its cases.
    pub compared: Vec<Bytes>,
    has_loopback: bool,
    pub walks: trees::Walks,
    pub places: Places,
    pub lists: Vec<List>,
}

/// What a value is made for.
pub struct Setting<'a> {
    pub data: &'a [u8],
    pub ending: &'a str,
    pub seen: &'a [Bytes],
}

/// Subcommands that spell an option alike mostly want the same values for it.
pub fn option_slot(option: &Opt, position: usize) -> u64 {
    quick_hash((&option.names, &option.value.name, position))
}

fn guess_prior(rank: usize) -> f64 {
    priors::value::BEST_GUESS / (1.0 + rank as f64).powf(priors::value::FALL_OFF)
}

/// Nothing leaves the choice to the grammars. A plan lays the files that these name.
fn plain_value(value: &Value, draft: &Draft, rng: &mut Rng) -> Option<&'static str> {
    let named = ValueKind::of_parameter(&value.name);
    let has_file = draft.case.last_step().args.iter().any(|arg| arg == Frame::FILE);
    let kind = match value.kinds.first().map(String::as_str) {
        _ if !value.listed.is_empty() || !value.shapes.is_empty() || value.is_stated => None,
        _ if named.is_some_and(|kind| kind.is("command")) => named,
        Some("file") if !one_in(4, rng) => return Some(if has_file { "b.txt" } else { Frame::FILE }),
        Some(path @ ("folder" | "output")) if !one_in(4, rng) => {
            return Some(&ValueKind::of_rule(path)?.values(false)[0]);
        }
        _ if rng.bool() => None,
        _ => named.filter(|_| !one_in(3, rng)).or_else(|| ValueKind::of_rule(rng.choice(&value.kinds)?)),
    };
    rng.choice(kind?.values(false)).map(String::as_str)
}

fn with_stated(mut priors: Vec<(&'static str, f64)>, stated: &[&'static str]) -> Vec<(&'static str, f64)> {
    priors.retain(|(name, _)| !stated.contains(name));
    priors.iter_mut().filter(|_| !stated.is_empty()).for_each(|(_, prior)| *prior *= priors::data::BESIDE_STATED);
    priors.extend(stated.iter().map(|name| (*name, priors::data::STATED / stated.len() as f64)));
    priors
}

impl Values {
    pub fn new(interface: Rc<Interface>, mut grammar: Grammar, samples: Vec<SampleFile>, has_loopback: bool) -> Self {
        let contents: Vec<&[u8]> = samples.iter().map(|sample| sample.content.as_slice()).collect();
        learn_language(&mut grammar, &interface, &contents);
        let seeds = samples.iter().filter(|sample| sample.provenance == Provenance::Seed);
        let seeds: Vec<Bytes> = seeds.map(|seed| seed.content.clone()).collect();
        let (bandit, accepted, offered, outputs) = Default::default();
        Values {
            data_kinds: with_stated(formats::priors(&interface.vocabulary, &grammar, &seeds), &interface.input.formats),
            samples: Samples::new(&interface, samples),
            grammar: Rc::new(grammar),
            bandit,
            deriver: Deriver::default(),
            interface,
            accepted,
            offered,
            outputs,
            has_loopback,
            read: Vec::new(),
            spoken: Vec::new(),
            compared: Vec::new(),
            walks: Default::default(),
            places: Places::default(),
            lists: Vec::new(),
        }
    }

    /// Input, and the ending for a file that holds it.
    pub fn data(&self, command: usize, draft: &mut Draft, rng: &mut Rng) -> (Vec<u8>, &str) {
        // What one subcommand reads, the others mostly read too.
        let is_shared = self.interface.commands.len() > 1 && draft.policy == Policy::Learned;
        let shared = |kind: &str| if is_shared { self.bandit.weight(("data", kind)) } else { 1.0 };
        let samples = self.samples.priors.iter().copied();
        let usual = self
            .data_kinds
            .iter()
            .copied()
            .chain(self.read.iter().map(|name| (*name, priors::data::READ / self.read.len() as f64)))
            .chain([(LISTING, priors::data::LISTING), (SAMPLE, samples.clone().map(|(_, prior)| prior).sum())])
            .map(|(kind, prior)| (kind, prior * shared(kind)));
        let pools = [("own output", &self.outputs, 1.0), ("accepted", self.pool(DATA_SLOT), 1.0)];
        let stocked = pools.iter().filter(|(_, pool, _)| !pool.is_empty()).map(|(kind, _, prior)| (*kind, *prior));
        let kind = self.bandit.decide(("data", command), usual.chain(stocked), draft, rng).unwrap_or("lines");
        draft.chose(("data", kind));
        let collection = (kind == SAMPLE).then(|| self.bandit.decide(SAMPLE, samples, draft, rng)).flatten();
        let sample = collection.map(|collection| self.samples.any(collection, rng));
        let mut data = match pools.iter().find(|(name, ..)| *name == kind) {
            Some((_, pool, _)) => pool[rng.usize(..pool.len())].to_vec(),
            None if kind == SAMPLE => sample.map(|sample| sample.content.to_vec()).unwrap_or_default(),
            None if kind == LISTING => trees::listing(&mut draft.case, rng),
            None => self.data_in(kind, draft, rng).unwrap_or_default(),
        };
        let format = formats::by_name(kind).unwrap_or_else(|| formats::of(&data));
        let stated = self.interface.input.ending.as_deref();
        let known = sample.map(SampleFile::ending).or(stated).or_else(|| self.samples.ending(&data, rng));
        let ending = known.unwrap_or_else(|| formats::any_ending(format, &data, rng));
        for file in format.companions(&data, rng) {
            draft.case.files.retain(|known| known.path != file.path);
            paths::put(&mut draft.case, file);
        }
        if matches!(draft.purpose, Purpose::Explore)
            && draft.policy != Policy::Plain
            && self.bandit.decide(("rough", command), [(true, 1.0), (false, priors::data::CLEAN)], draft, rng)
                == Some(true)
        {
            format.mutate(&mut data, &self.grammar, rng);
        }
        self.places.fill_own_files(&data, &self.bandit, draft, rng);
        draft.values.push((DATA_SLOT, data.clone().into()));
        (data, ending)
    }

    /// A value from a rule, along `route` if that is not empty. The draft keeps its tree.
    pub fn derive(
        &self,
        slot: u64,
        rule: &str,
        route: &[Turn],
        context: Context,
        draft: &mut Draft,
        rng: &mut Rng,
    ) -> Option<Bytes> {
        let derived = self.deriver.derive(rule, route, Site { grammar: &self.grammar, slot, context }, rng)?;
        draft.derived.push(derived);
        draft.derived.last().map(Derived::value)
    }

    /// Many texts of a rule as one, each along `route` if that is not empty.
    pub fn derive_batch(
        &self,
        slot: u64,
        rule: &str,
        route: &[Turn],
        batch: Batch,
        context: Context,
        rng: &mut Rng,
    ) -> Option<Derived> {
        self.deriver.derive_batch(rule, route, batch, Site { grammar: &self.grammar, slot, context }, rng)
    }

    /// Nothing if there is no such format, and no such rule. A rich case gets many pieces, or the largest of them.
    pub fn data_in(&self, format: &str, draft: &mut Draft, rng: &mut Rng) -> Option<Vec<u8>> {
        let counts = Vec::from_iter(priors::data::PIECES.into_iter().filter(|_| draft.policy == Policy::Safe));
        let count = self.bandit.decide(("pieces", format), counts, draft, rng).unwrap_or(1);
        if self.grammar.choices(format).is_empty() {
            let (format, mut largest) = (formats::by_name(format)?, Vec::new());
            for _ in 0..count {
                if largest.len() < RICH_BYTES && formats::is_text(&largest) {
                    largest = std::cmp::max_by_key(largest, format.make(&self.grammar, rng), Vec::len);
                }
            }
            return Some(largest);
        }
        draft.derived.push(self.derive_batch(
            DATA_SLOT,
            format,
            &[],
            Batch::of_lines(count),
            Context::default(),
            rng,
        )?);
        draft.derived.last().map(Derived::data)
    }

    pub fn edit_tree(&self, derived: &Derived, edit: TreeEdit, context: Context, rng: &mut Rng) -> Option<Derived> {
        let context = if derived.slot == DATA_SLOT { Context::default() } else { context };
        self.deriver.mutate(derived, edit, Site { grammar: &self.grammar, slot: derived.slot, context }, rng)
    }

    /// The kinds that the docs suggest for a slot, by how well they have done in it.
    pub fn likeliest_kinds<'a>(&self, slot: u64, value: &'a Value, count: usize) -> Vec<&'a str> {
        let guessed = value.kinds.iter().enumerate().map(|(rank, kind)| (kind.as_str(), guess_prior(rank)));
        let blind = ANY_KINDS
            .iter()
            .filter(|_| value.kinds.is_empty() && !value.is_stated)
            .map(|kind| (*kind, priors::value::BLIND));
        self.bandit.best(slot, guessed.chain(blind), count)
    }

    pub fn likeliest_formats(&self, count: usize) -> Vec<&'static str> {
        self.bandit.best(("data", 0usize), self.data_kinds.iter().copied(), count)
    }

    pub fn note_read(&mut self, format: &'static str) {
        self.read.extend((!self.read.contains(&format)).then_some(format));
    }

    pub fn note_listing(&mut self) {
        self.note_read(LISTING);
    }

    /// For a file that holds this data.
    pub fn ending(&self, data: &[u8], rng: &mut Rng) -> &str {
        let known = self.interface.input.ending.as_deref().or_else(|| self.samples.ending(data, rng));
        known.unwrap_or_else(|| formats::any_ending(formats::of(data), data, rng))
    }

    pub fn has_samples(&self) -> bool {
        self.samples.has_seeds()
    }

    fn pool(&self, slot: u64) -> &Vec<Bytes> {
        static EMPTY: Vec<Bytes> = Vec::new();
        self.accepted.get(&slot).unwrap_or(&EMPTY)
    }

    /// One argument, or several for a phrase such as `1 + 2`.
    pub fn make<'a>(
        &'a self,
        slot: u64,
        value: &'a Value,
        setting: &Setting,
        draft: &mut Draft,
        rng: &mut Rng,
    ) -> Vec<Bytes> {
        use priors::value::*;
        let offers = self.samples.offers(slot, value);
        let is_plain = draft.policy == Policy::Plain && offers.iter().all(|(_, prior)| *prior < BEST_GUESS);
        if let Some(plain) = is_plain.then(|| plain_value(value, draft, rng)).flatten() {
            return vec![plain.into()];
        }
        let offered = self.offered.get(&slot).map_or(&[][..], Vec::as_slice);
        let is_open =
            if value.is_stated || (value.listed.is_empty() && value.shapes.is_empty()) { 1.0 } else { UNLISTED };
        let stock = |is_stocked: bool, prior: f64| if is_stocked { prior } else { 0.0 };
        let phrases = self.interface.vocabulary.phrases.len();
        let guessed = value.kinds.iter().enumerate().map(|(rank, kind)| {
            let prior = match kind.as_str() {
                "url" if !self.has_loopback => 0.0,
                // The more of them the docs show, the likelier they are the program's own language.
                "phrase-args" => (phrases as f64 / 2.0).min(MOST_FOR_PHRASES),
                _ => guess_prior(if value.is_stated { 0 } else { rank }),
            };
            (kind.as_str(), is_open * prior)
        });
        let takes_path = value.kinds.iter().any(|kind| kind == "file");
        let takes_text = value.kinds.iter().any(|kind| ["regex", "text", "glob", "set"].contains(&kind.as_str()));
        let blind = is_open * if value.kinds.is_empty() { BLIND } else { BESIDE_A_GUESS };
        let special = [
            ("folder", stock(takes_path, is_open * if self.walks.operands { WALKED_FOLDER } else { ODD_FOLDER })),
            ("listed", stock(!value.listed.is_empty(), LISTED)),
            ("shaped", stock(!value.shapes.is_empty(), SHAPED)),
            ("misshapen", stock(!value.shapes.is_empty(), MISSHAPEN)),
            ("offered", stock(!offered.is_empty(), OFFERED)),
            ("printed", stock(!self.lists.is_empty(), is_open * PRINTED)),
            ("hint", stock(!value.hints.is_empty(), is_open * HINT)),
            ("accepted", stock(!self.pool(slot).is_empty(), is_open * ACCEPTED)),
            ("tweaked", stock(!self.pool(slot).is_empty(), is_open * ACCEPTED)),
            ("seen", stock(!setting.seen.is_empty(), is_open * SEEN)),
            ("dictionary", stock(self.grammar.has_learned("dictionary"), DICTIONARY)),
            ("constant", stock(self.grammar.has_learned("constant"), CONSTANT)),
            ("compared", stock(!self.compared.is_empty(), CONSTANT)),
            ("data-piece", stock(!setting.data.is_empty(), if takes_text { is_open * FROM_DATA } else { blind })),
            ("anything", blind * ANYTHING),
            ("unfit", UNFIT),
        ];
        let kinds = guessed.chain(ANY_KINDS.map(|kind| (kind, blind))).chain(special);
        let kinds = kinds.chain(self.places.taken_by(slot).map(|kind| (kind, TAKEN)));
        let is_allowed = |(kind, _): &(&str, f64)| {
            !value.is_stated || AROUND_STATED.contains(kind) || value.kinds.iter().any(|own| own == kind)
        };
        let spoken =
            Vec::from_iter(self.spoken.iter().filter(|(own, _)| *own == slot).map(|(_, it)| (it.rule, SPOKEN)));
        let beside_spoken = |(kind, prior): (&'a str, f64)| {
            (kind, if !spoken.is_empty() && languages::is_language(kind) { prior * BESIDE_SPOKEN } else { prior })
        };
        let kinds = kinds.map(beside_spoken).chain(spoken.iter().copied()).filter(is_allowed).chain(offers);
        let kind = self.bandit.decide(slot, kinds, draft, rng).unwrap_or("text");
        if let Some(argument) = self.samples.argument(kind, slot, value, &mut draft.case, rng) {
            return vec![argument];
        }
        let context = Context { data: setting.data, seen: setting.seen };
        let mut any_of = |texts: &[String]| Bytes::from(texts[rng.usize(..texts.len())].as_str());
        let made = match kind {
            "file" => return vec![paths::input(&mut draft.case, setting.ending, setting.data, rng)],
            "output" => return vec![paths::output(&mut draft.case, rng)],
            "folder" => return vec![trees::folder(&mut draft.case, setting.data, rng)],
            "project" => {
                plant_project("d/", &self.lists, &self.bandit, draft, rng);
                return vec!["d".into()];
            }
            "sources" => return plant_sources("", &self.lists, &self.bandit, draft, rng),
            "printed" => {
                let lists = (0..self.lists.len()).map(|at| (at, 1.0));
                let list = &self.lists[self.bandit.decide((slot, "list"), lists, draft, rng).unwrap_or(0)];
                list.names[rng.usize(..list.names.len())].clone()
            }
            "phrase-args" => return self.phrase(context, 0, rng),
            "seen" => {
                let wants_number = value.kinds.first().is_some_and(|kind| kind == "number");
                let fitting =
                    setting.seen.iter().filter(|word| !wants_number || word.first().is_some_and(u8::is_ascii_digit));
                return rng.choice(fitting.collect::<Vec<_>>()).into_iter().cloned().collect();
            }
            "listed" => return vec![any_of(&value.listed)],
            "shaped" => shaped(value, Fit::Valid, &self.grammar, context, rng).unwrap_or_default(),
            "misshapen" => shaped(value, Fit::OnePartWrong, &self.grammar, context, rng).unwrap_or_default(),
            "hint" => any_of(&value.hints),
            "compared" => self.compared[rng.usize(..self.compared.len())].clone(),
            "offered" => offered[rng.usize(..offered.len())].clone(),
            "accepted" | "tweaked" => {
                let known = &self.pool(slot)[rng.usize(..self.pool(slot).len())];
                if kind == "tweaked" { self.tweak(known, slot, context, rng) } else { known.clone() }
            }
            rule => self.derive(slot, rule, &[], context, draft, rng).unwrap_or_default(),
        };
        let made = Bytes(made.replace("\0", ""));
        draft.values.push((slot, made.clone()));
        vec![made]
    }

    pub fn variable(&self, name: &str, setting: &Setting, draft: &mut Draft, rng: &mut Rng) -> Bytes {
        let kinds = [kinds_for(name, ""), vec!["switch".into(), "small".into()]].concat();
        let made = self.make(quick_hash(name), &Value { kinds, ..Value::default() }, setting, draft, rng);
        made.into_iter().next_back().unwrap_or_default()
    }

    fn phrase(&self, context: Context, depth: usize, rng: &mut Rng) -> Vec<Bytes> {
        let Some(words) = rng.choice(&self.interface.vocabulary.phrases) else { return Vec::new() };
        let args = words.iter().flat_map(|word| {
            match word.starts_with('<') && word.len() > 2 && depth < 2 && one_in(NESTED_PHRASE_ONE_IN, rng) {
                true => self.phrase(context, depth + 1, rng),
                false => {
                    let template =
                        if word == "<text>" || word == "<set>" || word == "<phrase-args>" || word == "<filter>" {
                            "<operand>"
                        } else {
                            word
                        };
                    vec![self.grammar.fill(template, "", context, rng).replace("\0", "").into()]
                }
            }
        });
        args.collect()
    }

    /// Changes one token of a value or of data for another of its sort, or joins two values.
    pub fn tweak(&self, value: &[u8], slot: u64, context: Context, rng: &mut Rng) -> Bytes {
        let mut parts: Vec<Vec<u8>> = tokens(value).map(<[u8]>::to_vec).collect();
        let other = rng.choice(self.pool(slot)).map_or(value, |other| other.as_slice());
        let words: Vec<usize> = (0..parts.len()).filter(|at| is_word(&parts[*at])).collect();
        let Some(at) = rng.choice(words).filter(|_| !one_in(PUNCTUATION_ONE_IN, rng)).or(rng.choice(0..parts.len()))
        else {
            return other.into();
        };
        let number = parts[at].to_str().ok().and_then(|digits| digits.parse::<u64>().ok());
        let is_keyword = parts[at].to_str().is_ok_and(|word| self.interface.vocabulary.keywords.contains(word));
        let roll = rng.u8(..12);
        let mut expand = |rule: &str| self.grammar.expand(rule, context, rng);
        parts[at] = match (number, roll) {
            (_, 0) => return [value, &expand("joint"), other].concat().into(),
            (_, 1) => Vec::new(),
            (_, 2) => [parts[at].clone(), expand("documented-keyword")].concat(),
            (_, 3) => other.to_vec(),
            (Some(number), 4..=6) => [number.saturating_add(1), number.saturating_sub(1), number.saturating_mul(2)]
                [usize::from(roll - 4)]
            .to_string()
            .into(),
            (Some(_), 7..=9) => expand("number"),
            (Some(_), _) => expand("any-number"),
            (None, 4..=9) if is_keyword && is_word(&parts[at]) => expand("documented-name"),
            (None, 4..=9) if !is_word(&parts[at]) => expand("documented-operator"),
            (None, 4..=6) => expand("data-word"),
            (None, 7) => expand("data-key"),
            (None, 8 | 9) if self.grammar.has_learned("constant") => expand("constant"),
            (None, _) => expand("text"),
        };
        parts.concat().into()
    }

    pub fn tweak_data(&self, data: &[u8], rng: &mut Rng) -> Bytes {
        self.tweak(data, DATA_SLOT, Context { data, seen: &[] }, rng)
    }

    pub fn learn(&mut self, observed: &Observation) {
        let draft = observed.draft;
        self.bandit.learn(observed);
        self.samples.learn(observed);
        lists::learn(&mut self.lists, observed);
        let result = observed.outcome.last();
        let complaint = (!observed.accepted || is_refusal(result)).then_some(result.stderr.as_slice());
        // Code that printed something before it failed may only have met the wrong data.
        for derived in draft.new_trees().filter(|_| complaint.is_none() || result.stdout.is_empty()) {
            self.deriver.learn(derived, complaint, observed.novelty > 0.0);
        }
        if observed.accepted {
            self.walks.learn(&draft.case, &result.stdout);
        }
        let rng = &mut Rng::with_seed(quick_hash(&draft.choices));
        for (slot, value) in draft.values.iter().filter(|(_, value)| value.len() <= MAX_POOLED_BYTES) {
            if observed.accepted && (observed.novelty > 0.0 || self.pool(*slot).len() < FIRST_POOLED) {
                remember(
                    self.accepted.entry(*slot).or_default(),
                    value.clone(),
                    if *slot == DATA_SLOT { DATA_POOL } else { POOL },
                    rng,
                );
            } else if !observed.accepted
                && observed.novelty > 0.0
                && *slot != DATA_SLOT
                && !value.is_empty()
                && result.stderr.contains_str(value)
            {
                choices_in(&before_usage(&result.stderr))
                    .into_iter()
                    .for_each(|choice| remember(self.offered.entry(*slot).or_default(), choice.into(), POOL, rng));
            }
        }
        if observed.accepted && observed.novelty > 0.0 {
            let written = [&result.stdout].into_iter().chain(result.files.iter().map(|file| &file.content));
            written
                .filter(|output| (1..=MAX_OUTPUT_BYTES).contains(&output.len()))
                .for_each(|output| remember(&mut self.outputs, output.clone(), POOL, rng));
        }
    }
}

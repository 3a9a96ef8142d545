//! Weighs the samples, offers them as input and to options, and finds out which of them the original reads.

use std::collections::VecDeque;
use std::rc::Rc;

use fastrand::Rng;
use foldhash::{HashMap, HashSet};
use generate::samples::{Collection, Provenance, SampleFile, ending_of, signature};
use generate::{Draft, Observation, Parents, Source, formats, one_in, paths, weighted};
use model::{Bytes, Case, Interface, Opt, Step, Value, quick_hash};

use super::values::option_slot;
use super::{CommandGenerator, priors};

/// On the scale of the formats, where plain lines have 3. All the collections of a sort share its prior.
const SPOKEN_OF: f64 = 6.0;
const UNMENTIONED: f64 = 1.0;
const DECORATION: f64 = 0.05;
const BLOCKS: f64 = 1.0;
/// Docs of all kinds name an ending or a format in passing. This many mentions count half.
const PASSING_MENTIONS: f64 = 6.0;
/// On the scale of the values, where the best guess has 8: for a slot whose name fits the collection, and for any
/// other that takes such a value.
const NAMED_SLOT: f64 = 12.0;
const OTHER_SLOT: f64 = 0.7;
/// How many samples of a collection, and of all, are tried before chance gets to them.
const FIRST_OF_EACH: usize = 2;
const FIRST_OF_ALL: usize = 30;
const MAX_WRITTEN_KINDS: usize = 64;
/// A file with an ending of its own is mostly given that.
const OTHER_ENDING_ONE_IN: u32 = 12;

/// The ways in which an argument can name a sample.
const FOLDER: &str = "sample folder";
const FILE: &str = "sample file";
const STEM: &str = "sample stem";

#[derive(Clone, Default)]
pub struct Samples {
    collections: Rc<Vec<Collection>>,
    /// How much the docs speak for each collection, from 0 to 1.
    support: Vec<f64>,
    /// Each collection's number, with its prior as input.
    pub priors: Vec<(usize, f64)>,
    /// What each slot is called: its option and its placeholder, or its variable.
    slot_names: Rc<HashMap<u64, String>>,
    /// The collections of which the original took a sample and refused the same bytes backwards.
    proven: HashSet<usize>,
    /// The endings that the original gave its files, by their signatures.
    written: Vec<(Vec<u8>, String)>,
}

/// The source of the cases that find out which samples the original reads.
#[derive(Default)]
pub struct SampleChecks {
    waiting: VecDeque<(Case, Check)>,
    has_setting: bool,
}

/// What a planned case finds out about a collection.
#[derive(Clone, Copy)]
pub enum Check {
    /// Whether this sample of it is accepted.
    Accepts(usize, usize),
    /// Whether anything else would have been.
    Minds(usize),
    /// Whether one option finds a sample in the folder that another names.
    Finds,
}

impl Samples {
    pub fn new(interface: &Interface, samples: Vec<SampleFile>) -> Self {
        let collections = Collection::all_of(samples);
        let support = collections.iter().map(|collection| {
            let mentions = (collection.mentions(&interface.vocabulary.formats) as f64).powi(2);
            mentions / (mentions + PASSING_MENTIONS.powi(2))
        });
        let options = interface.commands.iter().flat_map(|command| &command.options);
        let slot_names = options
            .map(|option| (option_slot(option, 0), format!("{} {}", option.name(), option.value.name)))
            .chain(interface.variables.iter().map(|name| (quick_hash(name), name.clone())));
        let (support, slot_names) = (support.collect(), Rc::new(slot_names.collect()));
        let mut samples = Samples { collections: Rc::new(collections), support, slot_names, ..Samples::default() };
        samples.weigh();
        samples
    }

    pub fn has_seeds(&self) -> bool {
        self.collections.iter().any(|collection| collection.first().provenance == Provenance::Seed)
    }

    /// A text tool accepts a logo as readily as anything, so acceptance alone earns a collection nothing.
    fn weigh(&mut self) {
        let sort = |at: usize| match &self.collections[at] {
            collection if collection.first().provenance == Provenance::Seed || self.proven.contains(&at) => {
                priors::data::SAMPLE
            }
            collection if collection.first().provenance == Provenance::Block => BLOCKS,
            collection if collection.may_be_decoration() => DECORATION,
            _ => UNMENTIONED,
        };
        let sorts: Vec<f64> = (0..self.collections.len()).map(sort).collect();
        let support = self.support.iter().sum::<f64>().max(1.0);
        let prior = |(at, sort): (usize, &f64)| {
            let alike = sorts.iter().filter(|other| *other == sort).count();
            (at, sort / alike as f64 + SPOKEN_OF * self.support[at] / support)
        };
        self.priors = sorts.iter().enumerate().map(prior).collect();
    }

    pub fn contents(&self) -> impl Iterator<Item = &Bytes> {
        self.collections.iter().flat_map(|collection| &collection.0).map(|sample| &sample.content)
    }

    pub fn any(&self, collection: usize, rng: &mut Rng) -> &SampleFile {
        self.collections[collection].any(rng)
    }

    /// The ending for a file that holds this data, if it is like a sample or like a file that the original wrote.
    pub fn ending(&self, data: &[u8], rng: &mut Rng) -> Option<&str> {
        let (start, is_text) = (signature(data)?, formats::is_text(data));
        let files = self.collections.iter().flat_map(|collection| &collection.0);
        let is_alike = |sample: &&SampleFile| match sample.provenance {
            Provenance::Block => false,
            _ if is_text => *sample.content == data,
            _ => signature(&sample.content) == Some(start),
        };
        let written = self.written.iter().filter(|(known, _)| known == start).map(|(_, ending)| ending.as_str());
        let endings: Vec<&str> = files.filter(is_alike).take(1).map(SampleFile::ending).chain(written).collect();
        let ending = rng.choice(endings)?;
        // A format that is known has more endings than the one that was seen.
        let is_known = formats::of(data).endings().len() > 1;
        (!one_in(if is_known { 2 } else { OTHER_ENDING_ONE_IN }, rng)).then_some(ending)
    }

    /// How well each collection beside the docs suits a slot, if an argument names it in this way.
    fn fits(&self, way: &str, slot: u64, value: &Value) -> impl Iterator<Item = (&Collection, f64)> {
        let name = self.slot_names.get(&slot).unwrap_or(&value.name).to_lowercase();
        let takes = |kind: &str| value.kinds.iter().any(|known| known == kind);
        let wants_folder = name.contains("dir") || value.kinds.first().is_some_and(|kind| kind == "folder");
        let (is_fit, is_possible) = match way {
            FOLDER => (wants_folder, takes("folder")),
            FILE => (!wants_folder, takes("file") && self.slot_names.contains_key(&slot)),
            _ => (!wants_folder, name.contains("name") && value.listed.is_empty()),
        };
        let files = self.collections.iter().filter(|files| files.first().provenance == Provenance::BesideDocs);
        files.map(move |files| match is_fit && files.is_named_in(&name) {
            true => (files, NAMED_SLOT),
            _ if is_possible && !files.may_be_decoration() => (files, OTHER_SLOT),
            _ => (files, 0.0),
        })
    }

    /// The kinds of value that name a sample, with their priors for this slot.
    pub fn offers(&self, slot: u64, value: &Value) -> Vec<(&'static str, f64)> {
        let best = |way| (way, self.fits(way, slot, value).map(|(_, prior)| prior).fold(0.0, f64::max));
        if self.collections.is_empty() { Vec::new() } else { [FOLDER, FILE, STEM].map(best).into() }
    }

    /// Lays what the argument names, if `kind` is one of the offers.
    pub fn argument(&self, kind: &str, slot: u64, value: &Value, case: &mut Case, rng: &mut Rng) -> Option<Bytes> {
        let way = [FOLDER, FILE, STEM].into_iter().find(|way| *way == kind)?;
        let files = weighted(self.fits(way, slot, value), rng)?;
        Some(match way {
            FOLDER => files.lay_folder(case, rng),
            FILE => files.lay_one(case, rng).name.as_str().into(),
            _ => files.lay_one(case, rng).stem().into(),
        })
    }

    /// Cases in which one option names a folder of samples, and another one of them.
    fn in_their_folders(&self, interface: &Interface) -> Vec<Case> {
        let (options, rng) = (&interface.commands[0].options, &mut Rng::with_seed(0));
        let taking = |way: &'static str| {
            let is_for_it = move |option: &&Opt| {
                self.fits(way, option_slot(option, 0), &option.value).any(|(_, prior)| prior == NAMED_SLOT)
            };
            options.iter().filter(is_for_it).map(move |option| (option, way))
        };
        let pairs = taking(FOLDER).flat_map(|folder| taking(STEM).chain(taking(FILE)).map(move |name| [folder, name]));
        let case_of = |pair: [(&Opt, &str); 2]| {
            let (mut case, mut args) = (Case::default(), Vec::new());
            for (option, way) in pair {
                args.extend([
                    option.name().into(),
                    self.argument(way, option_slot(option, 0), &option.value, &mut case, rng)?,
                ]);
            }
            Some(Case { steps: vec![Step { stdin: "pear\n".into(), ..Step::with_args(args) }], ..case })
        };
        pairs.take(FIRST_OF_ALL).filter_map(case_of).collect()
    }

    pub fn learn(&mut self, observed: &Observation) {
        let case = &observed.draft.case;
        for file in observed.outcome.last().files.iter().filter(|_| observed.accepted) {
            let kind = signature(&file.content).filter(|_| !formats::is_text(&file.content));
            let Some(kind) = kind.map(|start| (start.to_vec(), ending_of(&file.path.text()).to_owned())) else {
                continue;
            };
            let is_given = case.steps.iter().flat_map(|step| &step.args).any(|arg| arg.ends_with(&file.path));
            if !is_given
                && !kind.1.is_empty()
                && !self.written.contains(&kind)
                && self.written.len() < MAX_WRITTEN_KINDS
            {
                self.written.push(kind);
            }
        }
    }
}

impl SampleChecks {
    pub fn new(samples: &Samples, interface: &Interface) -> Self {
        let mut checks = SampleChecks::default();
        checks.waiting.extend(samples.in_their_folders(interface).into_iter().map(|case| (case, Check::Finds)));
        checks.plan(samples, |sample| Case::single(Step { stdin: sample.content.clone(), ..Step::default() }));
        checks.plan(samples, |sample| {
            let mut case = Case::default();
            let name = paths::plain_file(&mut case, sample.ending(), &sample.content);
            Case { steps: vec![Step::with_args([name])], ..case }
        });
        checks
    }

    /// Plans a case for the smallest samples of each collection that has yet to prove itself.
    fn plan(&mut self, samples: &Samples, case_of: impl Fn(&SampleFile) -> Case) {
        let mut planned = Vec::new();
        for (at, Collection(files)) in samples.collections.iter().enumerate() {
            let mut order: Vec<usize> = (0..files.len()).collect();
            order.sort_by_key(|file| files[*file].content.len());
            let is_open = files[0].provenance != Provenance::Seed && !samples.proven.contains(&at);
            let first = order.into_iter().take(if is_open { FIRST_OF_EACH } else { 0 });
            planned.extend(first.enumerate().map(|(rank, file)| (rank, at, file)));
        }
        planned.sort_unstable();
        for (_, at, file) in planned.into_iter().take(FIRST_OF_ALL) {
            self.waiting.push_back((case_of(&samples.collections[at].0[file]), Check::Accepts(at, file)));
        }
    }
}

impl Source<CommandGenerator> for SampleChecks {
    type Ticket = Check;

    fn next(&mut self, _: &mut CommandGenerator, _: &dyn Parents, _: &mut Rng) -> Option<(Draft, Check)> {
        self.waiting.pop_front().map(|(case, check)| (Draft::of(case), check))
    }

    fn redeem(&mut self, generator: &mut CommandGenerator, check: Check, observed: Option<&Observation>) {
        let samples = &mut generator.values.samples;
        match (check, observed) {
            (Check::Accepts(at, file), Some(Observation { draft, accepted: true, .. })) => {
                let content = &samples.collections[at].0[file].content;
                let backwards: Vec<u8> = content.iter().rev().copied().collect();
                self.waiting.push_front((with_data(&draft.case, content, &backwards), Check::Minds(at)));
            }
            (Check::Minds(at), Some(Observation { accepted: false, .. })) => {
                samples.proven.insert(at);
                samples.weigh();
            }
            _ => {}
        }
    }

    /// Many programs read nothing until they have an argument, so the first case that has both lends its arguments.
    fn observe(&mut self, generator: &mut CommandGenerator, observed: &Observation) {
        let (case, step) = (&observed.draft.case, observed.draft.case.last_step());
        let prints = observed.accepted && !observed.outcome.last().stdout.is_empty();
        if !self.has_setting && prints && case.files.is_empty() && !step.args.is_empty() && !step.stdin.is_empty() {
            self.has_setting = true;
            self.plan(&generator.values.samples, |sample| with_data(case, &step.stdin, &sample.content));
        }
    }
}

fn with_data(case: &Case, old: &[u8], new: &[u8]) -> Case {
    let mut case = case.clone();
    let inputs = case.steps.iter_mut().map(|step| &mut step.stdin);
    let data = inputs.chain(case.files.iter_mut().map(|file| &mut file.content));
    data.filter(|data| data.as_slice() == old).for_each(|data| *data = new.into());
    case
}

#[cfg(test)]
mod tests {
    use generate::GeneratorConfig;
    use model::{Features, Outcome, StepOutcome};

    use super::*;

    /// The priors of a logo and a map, once an original that takes what `accepts` does has run every planned case.
    fn priors_after(accepts: impl Fn(&[u8]) -> bool) -> Vec<f64> {
        let files = [("logo.png", "PNG logo"), ("world.tmx", "MAP world")];
        let files = files.map(|(name, content)| SampleFile::new(Provenance::BesideDocs, name, content.into()));
        let config = GeneratorConfig { samples: files.into(), ..GeneratorConfig::default() };
        let mut generator = CommandGenerator::new(Interface::blank(), config);
        let mut checks = SampleChecks::new(&generator.values.samples, &generator.interface);
        let (outcome, effects) = (&Outcome { steps: vec![StepOutcome::default()] }, &Features::new());
        while let Some((draft, check)) = checks.next(&mut generator, &(), &mut Rng::with_seed(1)) {
            let accepted = draft.case.data().any(|data| accepts(data));
            checks.redeem(&mut generator, check, Some(&Observation::of(&draft, outcome, accepted, effects)));
        }
        generator.values.samples.priors.into_iter().map(|(_, prior)| prior).collect()
    }

    #[test]
    fn a_sample_gains_only_where_the_original_tells_it_from_other_bytes() {
        assert_eq!(priors_after(|_| true), [DECORATION, UNMENTIONED]);
        assert_eq!(priors_after(|data| data.starts_with(b"PNG")), [priors::data::SAMPLE, UNMENTIONED]);
        assert_eq!(priors_after(|data| data.starts_with(b"MAP")), [DECORATION, priors::data::SAMPLE]);
    }
}

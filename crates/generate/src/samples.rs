//! Inputs that were there before the run: the user's seeds, the files beside the docs, and the docs' blocks of code.

use std::collections::BTreeMap;

use bstr::ByteSlice;
use fastrand::Rng;
use model::text::pattern;
use model::{Bytes, Case, FileEntry};

use super::{formats, paths, weighted};

/// A folder that an option names gets this many of its files, so that the case stays readable.
const FOLDER_FILES: usize = 3;
/// Data that begins with the same bytes as a sample is taken to be of its kind.
const SIGNATURE_BYTES: usize = 4;
/// A sample of this size is picked half as often as a tiny one, since it slows each run and swells the suite.
const HALVING_BYTES: f64 = 8000.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Provenance {
    Seed,
    BesideDocs,
    Block,
}

#[derive(Clone, Debug)]
pub struct SampleFile {
    pub provenance: Provenance,
    /// The name of the folder that holds it. Empty for one that lies in no folder of its own.
    pub folder: String,
    pub name: String,
    stem_bytes: usize,
    pub content: Bytes,
    /// How often the docs name this file, and how often its kind.
    pub mentions: (usize, usize),
}

impl SampleFile {
    pub fn new(provenance: Provenance, name: &str, content: Bytes) -> Self {
        let stem_bytes = name.len() - ending_of(name).len();
        SampleFile { provenance, folder: String::new(), name: name.into(), stem_bytes, content, mentions: (0, 0) }
    }

    pub fn beside_docs(folder: String, name: &str, content: Bytes) -> Self {
        SampleFile { folder, ..SampleFile::new(Provenance::BesideDocs, name, content) }
    }

    pub fn ending(&self) -> &str {
        &self.name[self.stem_bytes..]
    }

    pub fn stem(&self) -> &str {
        &self.name[..self.stem_bytes]
    }
}

/// With its dot. That of a compressed file includes the one before it, as in `.tar.gz`.
pub fn ending_of(name: &str) -> &str {
    let ending = pattern!(r"[^./]((?:\.[A-Za-z]\w{0,4})?\.(?:gz|bz2|xz|zst|lz4?|br|Z)|\.[\w+-]{1,24})$");
    ending.captures(name).and_then(|found| found.get(1)).map_or("", |ending| ending.as_str())
}

pub fn signature(data: &[u8]) -> Option<&[u8]> {
    data.get(..SIGNATURE_BYTES)
}

/// Samples of one kind from one place, such as the fonts in a folder. There is at least one.
pub struct Collection(pub Vec<SampleFile>);

impl Collection {
    pub fn all_of(samples: Vec<SampleFile>) -> Vec<Collection> {
        let mut collections: BTreeMap<_, Vec<SampleFile>> = BTreeMap::new();
        for sample in samples {
            let kind = (sample.provenance, sample.folder.clone(), sample.ending().to_owned());
            collections.entry(kind).or_default().push(sample);
        }
        collections.into_values().map(Collection).collect()
    }

    /// It stands for all in what they share.
    pub fn first(&self) -> &SampleFile {
        &self.0[0]
    }

    /// Favours the small ones, and those that the docs name.
    pub fn any(&self, rng: &mut Rng) -> &SampleFile {
        let weight = |sample: &SampleFile| {
            (1.0 + sample.mentions.0 as f64).sqrt() / (1.0 + sample.content.len() as f64 / HALVING_BYTES)
        };
        weighted(self.0.iter().map(|sample| (sample, weight(sample))), rng).unwrap_or(self.first())
    }

    /// The docs speak of such files, by their ending or by their format.
    pub fn mentions(&self, of_formats: &BTreeMap<String, u32>) -> usize {
        let format = formats::of(&self.first().content).name();
        self.first().mentions.1 + of_formats.get(format).map_or(0, |mentions| *mentions as usize)
    }

    /// What pages of docs are themselves made of: logos, screenshots, recordings and styles.
    pub fn may_be_decoration(&self) -> bool {
        pattern!(r"(?i)^\.(a?png|jpe?g|gif|svg|webp|ico|avif|mp4|webm|mov|cast|tape|s?css|js|map|woff2?|ttf|eot|pdf)$")
            .is_match(self.first().ending())
    }

    /// Whether words such as `--theme` or `FONTDIR` speak of its folder or its ending.
    pub fn is_named_in(&self, words: &str) -> bool {
        let names = [self.first().folder.trim_end_matches('s'), self.first().ending().trim_start_matches('.')];
        names.iter().any(|name| name.len() > 2 && words.to_lowercase().contains(&name.to_lowercase()))
    }

    fn folder(&self) -> &str {
        Some(self.first().folder.as_str()).filter(|folder| !folder.is_empty()).unwrap_or("samples")
    }

    /// Lays a few of the files in a folder, and gives its name. Those that the case names already are among them,
    /// and so is the one that the docs name most, which may be the default.
    pub fn lay_folder(&self, case: &mut Case, rng: &mut Rng) -> Bytes {
        let named = self.0.iter().filter(|sample| case.file(sample.name.as_bytes()).is_some());
        let usual = self.0.iter().max_by_key(|sample| sample.mentions.0);
        let chosen: Vec<_> = named.chain(usual).chain([self.any(rng)]).take(FOLDER_FILES).collect();
        chosen.into_iter().for_each(|sample| self.put_in_folder(case, sample));
        self.folder().into()
    }

    /// Lays one file where a program may look for it: in the work folder, and in its own folder if the case has that.
    pub fn lay_one(&self, case: &mut Case, rng: &mut Rng) -> &SampleFile {
        let sample = self.any(rng);
        if case.files.iter().any(|file| file.path.starts_with_str(format!("{}/", self.folder()))) {
            self.put_in_folder(case, sample);
        }
        paths::put(case, FileEntry::file(sample.name.as_str(), sample.content.clone()));
        sample
    }

    fn put_in_folder(&self, case: &mut Case, sample: &SampleFile) {
        paths::put(case, FileEntry::file(format!("{}/{}", self.folder(), sample.name), sample.content.clone()));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_ending_is_what_tells_the_kind_of_file() {
        let names = ["a.flf", "x-1.2.tar.gz", "v1.2.gz", "Makefile", ".profile", "d.e/f", "a.b.tmTheme"];
        assert_eq!(names.map(ending_of), [".flf", ".tar.gz", ".gz", "", "", "", ".tmTheme"]);
    }

    #[test]
    fn a_folder_holds_the_named_file_whichever_is_laid_first() {
        let font = |number| SampleFile::beside_docs("fonts".into(), &format!("{number}.flf"), "x".into());
        let (fonts, rng) = (Collection((0..50).map(font).collect()), &mut Rng::with_seed(1));
        for is_folder_first in [true, false] {
            let mut case = Case::default();
            _ = is_folder_first.then(|| fonts.lay_folder(&mut case, rng));
            let name = &fonts.lay_one(&mut case, rng).name;
            _ = (!is_folder_first).then(|| fonts.lay_folder(&mut case, rng));
            assert!(case.file(format!("fonts/{name}").as_bytes()).is_some());
        }
    }
}

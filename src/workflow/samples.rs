//! Finds sample inputs in the docs and beside them.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use exec::Program;
use generate::formats;
use generate::samples::{Provenance, SampleFile, ending_of};
use learn::Document;
use model::text::{abridged, count, pattern};
use model::{Bytes, Caveat, Interface};

use super::session::Session;

/// A larger file would slow each run and swell the suite. Of a larger text, the first lines are taken.
const MAX_FILE_BYTES: usize = 128 << 10;
const HEAD_BYTES: usize = 8 << 10;
const MAX_FILES: usize = 400;
const MAX_BLOCKS: usize = 400;
const MAX_NAMED: usize = 4;

/// A file in a folder that `--docs` names.
pub struct Found {
    pub path: PathBuf,
    /// Its path from that folder.
    pub below: PathBuf,
}

impl Found {
    /// Even text is input there, and no documentation.
    pub fn is_among_samples(&self) -> bool {
        let place = pattern!(r"(?i)(^|/)(examples?|samples?|tests?|test-?data|fixtures?|data|inputs?|templates?)/");
        let path = self.below.to_string_lossy();
        place.is_match(&path) && !path.to_lowercase().contains("readme")
    }
}

/// The files that are no program, and none that a run has stored. Each kind gets its turn under the limit.
pub fn from_files(session: &Session, found: Vec<Found>) -> Vec<SampleFile> {
    let settings = session.settings;
    let ours = [settings.original.as_ref(), settings.rebuilt.as_ref(), settings.suite.as_ref(), Some(&settings.out)];
    let ours: Vec<PathBuf> = ours.into_iter().flatten().filter_map(|path| path.canonicalize().ok()).collect();
    let is_foreign = |found: &Found| {
        let is_ours = |path: PathBuf| ours.contains(&path) || ours.iter().any(|own| is_stored_in(&path, own));
        !Program::is_executable(&found.path) && !found.path.canonicalize().is_ok_and(is_ours)
    };
    let mut turns: BTreeMap<_, usize> = BTreeMap::new();
    let mut order: Vec<(usize, Found)> = Vec::new();
    for file in found.into_iter().filter(is_foreign) {
        let turn = turns.entry((file.path.parent().map(Path::to_owned), file.path.extension().map(ToOwned::to_owned)));
        order.push((*turn.and_modify(|turn| *turn += 1).or_default(), file));
    }
    order.sort_by_key(|(turn, _)| *turn);
    let (mut samples, mut taken, mut left) = (Vec::new(), Vec::new(), Vec::new());
    for (_, Found { path, below }) in order {
        let Some(content) = (samples.len() < MAX_FILES).then(|| read(&path)).flatten() else {
            left.push(below.display().to_string());
            continue;
        };
        // A leading dash would make a name an option.
        let name = |path: &Path| Some(path.file_name()?.to_str()?.trim_start_matches('-').to_owned());
        let Some(own) = name(&path).filter(|name| !name.is_empty() && !content.is_empty()) else { continue };
        let folder = path.parent().and_then(name).unwrap_or_default();
        samples.push(SampleFile::beside_docs(folder, &own, content));
        taken.push(below.display().to_string());
    }
    let listed = |files: &[String]| format!("{} ({})", count(files.len(), "file"), abridged(files, MAX_NAMED));
    if !taken.is_empty() {
        session.note(format!("taken as samples from --docs: {}", listed(&taken)));
    }
    if !left.is_empty() {
        let why = format!("unreadable, binary and over {} KiB, or past the first {MAX_FILES}", MAX_FILE_BYTES >> 10);
        session.note(format!("not taken as samples from --docs, being {why}: {}", listed(&left)));
    }
    samples
}

/// The results may go to the current folder, which then holds more than they.
fn is_stored_in(path: &Path, folder: &Path) -> bool {
    path.starts_with(folder) && !Path::new(".").canonicalize().is_ok_and(|here| here.starts_with(folder))
}

fn read(path: &Path) -> Option<Bytes> {
    let mut content = Vec::new();
    File::open(path).ok()?.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut content).ok()?;
    if content.len() > MAX_FILE_BYTES {
        let end = content[..HEAD_BYTES].rfind_byte(b'\n').filter(|end| formats::is_text(&content[..*end]))?;
        content.truncate(end + 1);
    }
    Some(content.into())
}

/// The blocks of code that are neither command lines nor help.
pub fn from_blocks(name: &str, documents: &[Document]) -> Vec<SampleFile> {
    let shell = pattern!(concat!(
        r"(?im)^\s*(?:[$%❯] \S|usage:|--?[a-z][\w-]*[ ,=].*  |(?:sudo|git|curl|wget|cd|make|cmake|docker) |\./",
        r"|[\w-]+ (?:install|add|get|build|-S) )"
    ));
    let calls = |line: &str| line.split('|').any(|command| command.split_whitespace().next() == Some(name));
    let is_data = |block: &&String| {
        (2..=HEAD_BYTES).contains(&block.trim().len()) && !shell.is_match(block) && !block.lines().any(calls)
    };
    let mut seen = HashSet::new();
    let blocks = documents.iter().flat_map(|document| &document.blocks).filter(is_data);
    let sample = |block: &String| {
        let content = format!("{}\n", block.trim_matches('\n'));
        let name = format!("block{}", formats::of(content.as_bytes()).endings()[0]);
        SampleFile::new(Provenance::Block, &name, content.into())
    };
    blocks.filter(|block| seen.insert(*block)).take(MAX_BLOCKS).map(sample).collect()
}

/// Counts how often the docs name each file and its ending.
pub fn count_mentions(samples: &mut [SampleFile], documents: &[Document]) {
    if samples.is_empty() {
        return;
    }
    let mut counts: HashMap<&str, usize> = HashMap::new();
    for document in documents {
        for word in pattern!(r"(?-u)[\w.+-]*\w").find_iter(&document.text).map(|word| word.as_str()) {
            let ending = if word.starts_with('.') { "" } else { ending_of(word) };
            let parts = [&word[..word.len() - ending.len()], ending];
            parts.into_iter().filter(|part| !part.is_empty()).for_each(|part| *counts.entry(part).or_default() += 1);
        }
    }
    let mentions = |word: &str| counts.get(word).copied().unwrap_or(0);
    samples.iter_mut().for_each(|sample| sample.mentions = (mentions(sample.stem()), mentions(sample.ending())));
}

/// An example that names a file beside the docs gets that file, in place of a made-up one.
pub fn furnish_examples(interface: &mut Interface, samples: &[SampleFile]) {
    for (case, source) in interface.examples.iter_mut().zip(&mut interface.example_sources) {
        let is_invented = source.caveat == Some(Caveat::InventedInput);
        for file in case.files.iter_mut().filter(|file| is_invented && file.kind.is_file()) {
            let name = file.path.rsplit_str("/").next().unwrap_or_default();
            if let Some(sample) = samples.iter().find(|sample| sample.name.as_bytes() == name) {
                file.content.clone_from(&sample.content);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blocks_of_data_are_samples_and_command_lines_are_not() {
        let blocks = ["$ tool a\nb", "cat a | tool -x", "cargo install tool", "Usage: x", "{\"a\": 1}", "let x = 1"];
        let docs = blocks.map(|block| format!("```\n{block}\n```\n")).concat();
        let samples = from_blocks("tool", &[Document::parse(&docs)]);
        let found: Vec<_> = samples.iter().map(|sample| (sample.ending(), sample.content.text())).collect();
        assert_eq!(found, [(".json", "{\"a\": 1}\n".into()), (".txt", "let x = 1\n".into())]);
    }
}

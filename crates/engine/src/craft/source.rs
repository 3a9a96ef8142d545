//! A program's own scripts, and their statements by number.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, anyhow, ensure};
use bstr::ByteSlice;
use fixedbitset::FixedBitSet;
use foldhash::{HashMap, HashSet};
use model::Tree;

use super::definitions::{Definition, definitions};
use super::script::{Language, Script, Span, above, is_function, words};

const LIBRARY_FOLDERS: [&str; 9] = [
    "node_modules",
    "bower_components",
    "site-packages",
    "third_party",
    "vendor",
    "vendors",
    "_vendor",
    "venv",
    ".venv",
];
const MAX_TEXT_BYTES: usize = 2 << 20;
/// Lines that are longer on average were not written by hand.
const MINIFIED_LINE_BYTES: usize = 300;

pub struct Project {
    pub tree: Tree,
    pub(super) files: BTreeMap<PathBuf, File>,
    pub(super) statements: Vec<Statement>,
    /// The words of templates and settings, which may call a function by its name.
    pub(super) named_elsewhere: HashSet<Vec<u8>>,
}

pub(super) struct File {
    pub script: Arc<Script>,
    /// The numbers of its statements.
    pub statements: Range<usize>,
    pub definitions: Vec<Definition>,
}

pub(super) struct Statement {
    pub span: Span,
    /// The one before it in its block.
    pub previous: Option<usize>,
    pub is_in_function: bool,
}

/// Whether a file is text that the program's authors wrote.
pub(super) fn is_own(path: &Path, text: &[u8]) -> bool {
    let is_library = path.iter().any(|name| LIBRARY_FOLDERS.iter().any(|folder| name == *folder))
        || path.to_string_lossy().ends_with(".min.js")
        // The licence banner that a minifier keeps.
        || text.starts_with(b"/*!");
    !is_library
        && text.len() <= MAX_TEXT_BYTES.min(text.lines().count().max(4) * MINIFIED_LINE_BYTES)
        && !text.contains(&0)
}

impl Project {
    pub fn parse(tree: Tree) -> Result<Project> {
        let (mut files, mut statements, mut named_elsewhere) = (BTreeMap::new(), Vec::new(), HashSet::default());
        for (path, text) in tree.files().filter(|(path, text)| is_own(path, text)) {
            let Some(language) = Language::of(path, text) else {
                if path.extension().is_some_and(|ending| ending != "md" && ending != "rst") {
                    named_elsewhere.extend(words(text).map(|word| text[word].to_vec()));
                }
                continue;
            };
            let script = Script::parse(language, text.to_vec()).map_err(|line| {
                let name = if language == Language::Python { "Python" } else { "JavaScript" };
                anyhow!("{}:{line} cannot be parsed as {name}; mend it, or move it out of the source", path.display())
            })?;
            let (first, mut last_in) = (statements.len(), HashMap::default());
            for node in script.statements() {
                // Both branches of an `if` without braces have it as their parent, but the second through `else`.
                let previous = last_in.insert(node.parent().map(|block| block.id()), statements.len());
                statements.push(Statement {
                    span: node.byte_range(),
                    previous,
                    is_in_function: above(node).any(is_function),
                });
            }
            let file =
                File { definitions: definitions(&script), script: script.into(), statements: first..statements.len() };
            files.insert(path.to_owned(), file);
        }
        ensure!(
            !statements.is_empty(),
            "it has no Python or JavaScript of its own; for other languages, give --masker"
        );
        Ok(Project { tree, files, statements, named_elsewhere })
    }

    pub fn statement_count(&self) -> usize {
        self.statements.len()
    }

    pub fn has_javascript(&self) -> bool {
        self.files.values().any(|file| file.script.language == Language::JavaScript)
    }

    /// Those of every file that `masked` has in another form.
    pub fn statements_changed_in(&self, masked: &Tree) -> FixedBitSet {
        let changed = self.tree.unlike(masked);
        changed.0.keys().filter_map(|path| self.files.get(path)).flat_map(|file| file.statements.clone()).collect()
    }

    /// The numbers of the statements that begin in a span of a file.
    pub(super) fn within(&self, file: &File, span: &Span) -> Range<usize> {
        let own = &self.statements[file.statements.clone()];
        let [start, end] = [span.start, span.end].map(|at| own.partition_point(|statement| statement.span.start < at));
        file.statements.start + start..file.statements.start + end
    }
}

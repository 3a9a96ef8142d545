//! The source while a behaviour is cut out of it: its statements, then all that only they needed.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use bstr::ByteSlice;
use fixedbitset::FixedBitSet;
use foldhash::HashSet;
use model::Tree;

use super::definitions::{Definition, Form, definitions};
use super::hollows::{closings, mark};
use super::script::{Edit, Language, Script, Span, edited, with_lines, words};
use super::source::{File, Project};

/// Each round closes a level of holes, so real code needs far fewer.
const MOST_ROUNDS: usize = 200;

pub struct Draft<'a> {
    source: &'a Project,
    /// The statements that the other cases run.
    needed: &'a FixedBitSet,
    pub(super) scripts: BTreeMap<&'a Path, Arc<Script>>,
    pub(super) tree: Tree,
    /// The functions that have lost their whole body.
    emptied: HashSet<&'a [u8]>,
    deleted: HashSet<Vec<u8>>,
}

impl Project {
    /// `seeds` with all that lies in them, and with the functions that they name and no other case runs.
    pub(super) fn spread(
        &self,
        seeds: impl Iterator<Item = usize>,
        needed: &FixedBitSet,
        reached: &FixedBitSet,
    ) -> FixedBitSet {
        let mut gone = FixedBitSet::with_capacity(self.statements.len());
        gone.extend(seeds);
        loop {
            let before = gone.count_ones(..);
            let mut named: HashSet<&[u8]> = HashSet::default();
            for file in self.files.values() {
                for number in file.statements.clone() {
                    let statement = &self.statements[number];
                    if gone[number] || (!needed[number] && statement.previous.is_some_and(|previous| gone[previous])) {
                        gone.insert_range(self.within(file, &statement.span));
                        let text = &file.script.text[statement.span.clone()];
                        named.extend(words(text).map(|word| &text[word]));
                    }
                }
            }
            for (_, body) in self.bodies().filter(|(definition, _)| named.contains(definition.name.as_slice())) {
                if reached.contains_any_in_range(body.clone()) && !needed.contains_any_in_range(body.clone()) {
                    gone.insert_range(body);
                }
            }
            if gone.count_ones(..) == before {
                return gone;
            }
        }
    }

    /// Each function, with the numbers of its statements.
    fn bodies(&self) -> impl Iterator<Item = (&Definition, Span)> {
        self.files.values().flat_map(move |file| {
            file.definitions.iter().filter_map(move |definition| match &definition.form {
                Form::Function { body, .. } => {
                    Some((definition, self.within(file, body))).filter(|(_, body)| !body.is_empty())
                }
                _ => None,
            })
        })
    }

    /// A run of statements is one hole, unless a page's markup lies between them.
    fn holes(&self, file: &File, gone: &FixedBitSet) -> Vec<Edit> {
        let mut runs: Vec<(usize, Span)> = Vec::new();
        for number in file.statements.clone().filter(|number| gone[*number]) {
            let statement = &self.statements[number];
            let is_next = |run: &Span| !file.script.text[run.end..statement.span.start].contains_str("</script");
            match runs.last_mut() {
                Some((_, run)) if statement.span.start < run.end => {}
                Some((last, run)) if statement.previous == Some(*last) && is_next(run) => {
                    (*last, run.end) = (number, statement.span.end)
                }
                _ => runs.push((number, statement.span.clone())),
            }
        }
        runs.into_iter().map(|(_, run)| mark(&file.script, run)).collect()
    }
}

impl<'a> Draft<'a> {
    /// Like every edit, this gives nothing if the result does not parse.
    pub fn without(source: &'a Project, gone: &FixedBitSet, needed: &'a FixedBitSet) -> Option<Self> {
        let emptied = source.bodies().filter(|(_, body)| gone.contains_all_in_range(body.clone()));
        let mut draft = Draft {
            source,
            needed,
            scripts: source.files.iter().map(|(path, file)| (path.as_path(), file.script.clone())).collect(),
            tree: source.tree.clone(),
            emptied: emptied.map(|(definition, _)| definition.name.as_slice()).collect(),
            deleted: HashSet::default(),
        };
        for (path, file) in &source.files {
            let is_emptied = |one: &&Definition| {
                matches!(&one.form, Form::Function { body, .. } if gone.contains(source.within(file, body).start))
                    && draft.emptied.contains(one.name.as_slice())
            };
            let told = file
                .definitions
                .iter()
                .filter(is_emptied)
                .map(|one| (file.script.lead(one.span.start)..one.span.start, Vec::new()));
            let edits = source.holes(file, gone).into_iter().chain(told.filter(|(span, _)| !span.is_empty())).collect();
            draft.edit(path, edits)?;
        }
        Some(draft)
    }

    /// Also closes the holes that this leaves.
    pub(super) fn edit(&mut self, path: &Path, mut edits: Vec<Edit>) -> Option<()> {
        let Some(script) = self.scripts.get_mut(path) else {
            let text = edited(self.tree.0.get(path)?.content()?, edits);
            self.tree.write(path, &text);
            return Some(());
        };
        for _ in 0..MOST_ROUNDS {
            if edits.is_empty() {
                return Some(());
            }
            *script = Script::parse(script.language, edited(&script.text, edits)).ok()?.into();
            self.tree.write(path, &script.text);
            edits = closings(script);
        }
        None
    }

    pub fn finish(mut self) -> Option<Tree> {
        while self.sweep()? {}
        for (path, script) in self.scripts.clone() {
            // A comment with such a name in it is about what was removed. Plain words may mean anything.
            let is_telling =
                |word: &[u8]| word[1..].iter().any(|letter| *letter == b'_' || letter.is_ascii_uppercase());
            let tells = |comment: &&Span| {
                let text = &script.text[(*comment).clone()];
                words(text).any(|word| is_telling(&text[word.clone()]) && self.deleted.contains(&text[word]))
            };
            self.edit(
                path,
                script.comments.iter().filter(tells).map(|comment| script.deletion(comment.clone())).collect(),
            )?;
            let is_emptied = script.mentions.is_empty() && !self.source.files[path].statements.is_empty();
            if is_emptied && script.language == Language::Python && !path.ends_with("__init__.py") {
                self.tree.0.remove(path);
            }
        }
        Some(self.tree)
    }

    /// Deletes what nothing names any more, and says whether there was some.
    fn sweep(&mut self) -> Option<bool> {
        let mut orphans: HashSet<&[u8]> = HashSet::default();
        for (path, file) in
            self.source.files.iter().filter(|(path, file)| !Arc::ptr_eq(&file.script, &self.scripts[path.as_path()]))
        {
            let now = &self.scripts[path.as_path()];
            let rarer = file.script.mentions.iter().filter(|(word, places)| now.mentions_of(word).len() < places.len());
            orphans.extend(rarer.map(|(word, _)| word.as_slice()));
        }
        let mut has_swept = false;
        for (path, script) in self.scripts.clone() {
            let file = &self.source.files[path];
            let is_doubted = |one: &Definition| {
                let is_called_unnamed = matches!(one.form, Form::Function { is_decorated: true, .. });
                orphans.contains(one.name.as_slice())
                    || (self.emptied.contains(one.name.as_slice()) && !is_called_unnamed)
            };
            let fresh = (!Arc::ptr_eq(&file.script, &script)).then(|| definitions(&script));
            let all = fresh.as_ref().unwrap_or(&file.definitions);
            let dead: Vec<&Definition> =
                all.iter().filter(|one| is_doubted(one) && self.is_dead(file, &script, one)).collect();
            has_swept |= !dead.is_empty();
            self.deleted.extend(dead.iter().filter(|one| one.form != Form::Import).map(|one| one.name.clone()));
            let deletion = |one: &&Definition| {
                if one.is_statement { mark(&script, one.span.clone()) } else { item_deletion(&script, &one.span) }
            };
            self.edit(path, dead.iter().map(deletion).collect())?;
        }
        Some(has_swept)
    }

    fn is_dead(&self, file: &File, script: &Script, definition: &Definition) -> bool {
        let name = &definition.name;
        if !script.mentions_of(name).iter().all(|at| definition.span.contains(at)) {
            return false;
        } else if definition.form == Form::Import {
            return file.script.mentions_of(name).len() > script.mentions_of(name).len();
        }
        let is_run = |number: usize| self.needed[number] && self.source.statements[number].is_in_function;
        let as_written = file.definitions.iter().filter(|one| one.name == *name);
        let inside = |one: &Definition| match &one.form {
            Form::Function { body, .. } => self.source.within(file, body),
            _ => self.source.within(file, &(one.span.start + 1..one.span.end)),
        };
        !self.source.named_elsewhere.contains(name)
            && self.scripts.values().filter(|other| other.mentions.contains_key(name)).count() == 1
            && !as_written.flat_map(inside).any(is_run)
    }
}

/// With the comma after it, or else with the one before.
pub(super) fn item_deletion(script: &Script, item: &Span) -> Edit {
    let (before, after) = (&script.text[..script.lead(item.start)], &script.text[item.end..]);
    match (before.trim_ascii_end().strip_suffix(b","), after.trim_ascii_start().strip_prefix(b",")) {
        (_, Some(rest)) => {
            let end = script.text.len() - rest.trim_start_with(|letter| letter == ' ').len();
            (with_lines(&script.text, before.len()..script.trail(end)), Vec::new())
        }
        (Some(earlier), None) => (earlier.len()..item.end, Vec::new()),
        (None, None) => script.deletion(item.clone()),
    }
}

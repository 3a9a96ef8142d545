//! One call of the program in the docs, with what is known of its input.

use std::collections::{BTreeMap, BTreeSet};

use bstr::ByteSlice;
use exec::capture::{self, Station};
use exec::reaches_host;
use model::text::pattern;
use model::{Bytes, Case, Caveat, FileEntry, FileKind, Interface, Step};

use super::invented::{Inventor, Layout};
use crate::help::is_reserved_variable;

/// An example with more input than this shows something else than a use.
const MAX_BYTES: usize = 64 << 10;

/// A stream or the content of a file.
#[derive(Clone)]
pub enum Data {
    Exact(Vec<u8>),
    /// Printed in the docs, where tabs have become spaces.
    Shown(Vec<u8>),
    /// The document's script makes it.
    Made,
    /// `path` names the file that it came from, if any.
    Missing {
        caveat: Caveat,
        path: String,
    },
}

impl Data {
    pub fn missing(caveat: Caveat) -> Data {
        Data::Missing { caveat, path: String::new() }
    }

    pub fn caveat(&self) -> Option<Caveat> {
        if let Data::Missing { caveat, .. } = self { Some(*caveat) } else { None }
    }

    /// A command that printed nothing has most likely failed.
    fn settle(&mut self, made: Option<Vec<u8>>) {
        if matches!(self, Data::Made) {
            let made = made.filter(|made| (1..=MAX_BYTES).contains(&made.len()));
            *self = made.map_or(Data::missing(Caveat::UnknownProducer), Data::Exact);
        }
    }
}

#[derive(Clone, Default)]
pub struct Call {
    pub args: Vec<Bytes>,
    pub env: BTreeMap<String, Bytes>,
    pub stdin: Option<Data>,
    pub files: BTreeMap<String, Data>,
    pub folders: BTreeSet<String>,
    /// A later command reads what it prints, so it is one even with no argument.
    pub is_read: bool,
}

impl Call {
    pub fn inputs(&self) -> impl Iterator<Item = &Data> {
        self.stdin.iter().chain(self.files.values())
    }

    /// False if none of its input was taken from what the docs print.
    pub fn forget_shown(&mut self) -> bool {
        let shown = self.stdin.iter_mut().chain(self.files.values_mut()).filter(|data| matches!(data, Data::Shown(_)));
        shown.map(|data| *data = Data::missing(Caveat::InventedInput)).count() > 0
    }

    pub fn caveat(&self) -> Option<Caveat> {
        self.inputs().filter_map(Data::caveat).min()
    }

    pub fn keep_what_is_named(&mut self) {
        let texts = Vec::from_iter(self.args.iter().map(|arg| arg.text().into_owned()));
        let is_named = |path: &String| {
            let is_inside =
                |arg: &str| path.strip_prefix(arg.trim_end_matches('/')).is_some_and(|rest| rest.starts_with('/'));
            texts.iter().any(|arg| arg == path || is_inside(arg) || (path.contains('.') && arg.contains(path)))
        };
        self.files.retain(|path, _| is_named(path));
        self.folders.retain(is_named);
    }

    /// It lacks no input, and names nothing outside its folder.
    pub fn is_whole(&self) -> bool {
        let mut named = self.clone();
        named.name_unshown_files();
        let case = Case::single(Step::with_args(self.args.clone()));
        named.caveat().is_none() && !reaches_host(&case, &Interface::blank())
    }

    /// Takes its words and its input from what the stand-in saw.
    pub fn settle(&mut self, seen: capture::Call, station: &Station) {
        (self.args, self.env) = (seen.step.args, seen.step.env);
        self.env.retain(|name, value| {
            !matches!(
                (name.as_str(), &*value.text()),
                ("LC_ALL", "C.UTF-8") | ("TZ", "UTC") | ("_" | "SHLVL" | "OLDPWD", _)
            )
        });
        self.keep_what_is_named();
        self.stdin.iter_mut().for_each(|stdin| stdin.settle(Some(seen.step.stdin.to_vec())));
        for (path, data) in &mut self.files {
            let place = seen.folder.as_path().join(path);
            let found = seen.files.iter().find(|found| found.entry.path.as_path() == place).cloned();
            data.settle(found.and_then(|mut found| station.fill(&mut found).ok().map(|()| found.entry.content.0)));
        }
    }

    /// Each argument that could be a path in the case, with the argument before it.
    fn paths(&self) -> Vec<(String, String)> {
        let texts: Vec<String> = self.args.iter().map(|arg| arg.text().into_owned()).collect();
        let path = |(at, arg): (usize, &String)| {
            let found = pattern!(r"^(?:([\w-]+)=|@)?(?:\./)?(\w[\w-]*(?:[./][\w-]+)*/?)$").captures(arg)?;
            let before = found.get(1).map(|name| name.as_str()).or(at.checked_sub(1).map(|at| texts[at].as_str()));
            Some((found[2].to_owned(), before.unwrap_or_default().to_owned()))
        };
        texts.iter().enumerate().filter_map(path).collect()
    }

    fn add_unshown(&mut self, path: &str) {
        if path.ends_with('/') || pattern!(r"(?i)^[^.]*(dir|folder|directory)\d*$|^src$").is_match(path) {
            self.add_unshown(&format!("{}/a.txt", path.trim_end_matches('/')));
        } else if !self
            .files
            .keys()
            .any(|known| known.starts_with(&format!("{path}/")) || path.starts_with(&format!("{known}/")))
        {
            let unshown = Data::Missing { caveat: Caveat::InventedInput, path: path.to_owned() };
            self.files.entry(path.to_owned()).or_insert(unshown);
        }
    }

    pub fn name_unshown_files(&mut self) {
        for (path, before) in self.paths() {
            let is_file = pattern!(r"(?i)\.[a-z][a-z0-9]{0,4}$|^\w*files?\d*$|^input\d*$|/$").is_match(&path);
            let is_output = pattern!(r"(?i)^(out|result|dest|new)").is_match(&path)
                || pattern!(r"^(-o|of|--?out[\w-]*)$").is_match(&before);
            if is_file && !is_output && !self.folders.contains(path.trim_end_matches('/')) {
                self.add_unshown(&path);
            }
        }
    }

    /// Makes the file that the original misses, or removes the one that is in its way. False if it is neither.
    pub fn repair(&mut self, complaint: &str) -> bool {
        let count = self.files.len();
        let mut moved = Vec::new();
        for line in complaint.lines() {
            let is_missing = pattern!(
                r"(?i)no such file|not exist|file not found|(can ?not|can't|could ?n[o']t) (open|read|stat|access)"
            )
            .is_match(line);
            let words: Vec<&str> =
                line.split(|letter: char| !letter.is_alphanumeric() && !"_./-".contains(letter)).collect();
            let is_named = |path: &str| {
                words.iter().skip(1).any(|word| word.trim_start_matches("./").trim_end_matches('.') == path)
            };
            // A file that this machine lacks, or a file in the user's home, is put in the case's own folder.
            for arg in &mut self.args {
                let text = arg.text().into_owned();
                let path = text.trim_start_matches(['~', '/']);
                if path != text
                    && path.contains(|letter: char| letter.is_alphanumeric())
                    && is_missing
                    && is_named(text.trim_start_matches('~'))
                {
                    *arg = path.into();
                    moved.push(path.to_owned());
                }
            }
            let named = self.paths().into_iter().map(|(path, _)| path).filter(|path| is_named(path));
            if is_missing {
                named.for_each(|path| self.add_unshown(&path));
            } else if pattern!(r"(?i)exists").is_match(line) {
                named.for_each(|path| {
                    self.files.retain(|known, data| *known != path || !matches!(data, Data::Missing { .. }))
                });
            }
        }
        moved.iter().for_each(|path| self.add_unshown(path));
        self.files.len() != count
    }

    pub fn case(&self, inventor: &Inventor, layout: Layout, has_tabs: bool) -> Case {
        let content = |data: &Data, path: &str, number: usize| match data {
            Data::Shown(text) if has_tabs => {
                pattern!(r"(?m)(\S) +").replace_all(&text.to_str_lossy(), "$1\t").as_bytes().to_vec()
            }
            Data::Exact(bytes) | Data::Shown(bytes) => bytes.clone(),
            Data::Made => Vec::new(),
            Data::Missing { path: source, .. } => {
                inventor.content(if path.is_empty() { source } else { path }, layout, number)
            }
        };
        let stdin = self.stdin.as_ref().map(|data| content(data, "", 0)).unwrap_or_default().into();
        let is_local = |path: &&String| !path.starts_with(['/', '~', '.']) || pattern!(r"^\.\w").is_match(path);
        let files = self.files.iter().filter(|(path, _)| is_local(path)).enumerate();
        let files = files.map(|(number, (path, data))| FileEntry::file(path.as_str(), content(data, path, number)));
        let folders = self.folders.iter().filter(is_local).map(|path| FileEntry::of_kind(path.as_str(), FileKind::Dir));
        // The sandbox sets these itself.
        let mut env = self.env.clone();
        env.retain(|name, _| !is_reserved_variable(name));
        Case {
            files: folders.chain(files).collect(),
            steps: vec![Step { stdin, env, ..Step::with_args(self.args.clone()) }],
        }
    }
}

//! Moves a call into a case's own folder, and leaves the user's secrets behind.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use anyhow::Result;
use bstr::ByteSlice;
use exec::Privacy;
use exec::capture::{Call, Flaw, Found, Named, Station};
use generate::paths;
use learn::is_reserved_variable;
use model::text::{byte_pattern, pattern};
use model::{Bytes, Case, Event, FileEntry, FileKind, FileTime, MAX_FIFO_BYTES, Mode};

use super::Caller;

/// A shorter value may stand in a case by chance, and a test's made-up token is seldom longer.
pub const LEAST_SECRET_BYTES: usize = 12;
const LISTED_LEVELS: usize = 4;
const MOST_LISTED: usize = 200_000;
const HOME: &str = ".home";

/// What of the user's stays out of cases.
pub struct Secrets {
    privacy: Mutex<(Privacy, HashMap<Bytes, bool>)>,
    included: Vec<PathBuf>,
    /// A file that the command has replaced is still the user's.
    there_before: HashSet<PathBuf>,
    variables: Vec<(String, Bytes)>,
    umask: Mode,
}

pub struct Placed {
    pub case: Case,
    /// Its paths that an argument names, or that lie in such a folder.
    pub named: BTreeSet<Bytes>,
    /// Those that the caller made, and those to which it gave a time.
    pub new: BTreeSet<Bytes>,
    pub dated: BTreeSet<Bytes>,
    /// Its private paths, each with its place on the machine. They are there only to see whether they are read.
    pub private: BTreeMap<Bytes, Bytes>,
}

pub fn is_secret(name: &str, value: &[u8]) -> bool {
    let pattern = pattern!(r"(?i)token|secret|passw|credential|api_?key|(^|_)(key|auth|pass|pat|cookie|session)($|_)");
    pattern.is_match(name) && value.len() >= LEAST_SECRET_BYTES && !value.starts_with(b"/")
}

impl Secrets {
    /// For a command that runs in the current folder. `included` is what the user has named.
    pub fn here<'a>(included: impl Iterator<Item = &'a Path>) -> Result<Secrets> {
        let own =
            std::env::vars_os().filter_map(|(name, value)| Some((name.into_string().ok()?, Bytes::from(&*value))));
        let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
        let umask =
            pattern!(r"(?m)^Umask:\s*(\d+)").captures(&status).and_then(|found| found[1].to_owned().try_into().ok());
        let listed = walkdir::WalkDir::new(Path::new(".").canonicalize()?).max_depth(LISTED_LEVELS).into_iter();
        Ok(Secrets {
            privacy: Mutex::new((Privacy::under(Path::new("."))?, HashMap::new())),
            included: included.flat_map(Path::canonicalize).collect(),
            there_before: listed.flatten().take(MOST_LISTED).map(walkdir::DirEntry::into_path).collect(),
            variables: own.filter(|(name, value)| is_secret(name, value)).collect(),
            umask: umask.unwrap_or(Mode(0o022)),
        })
    }

    /// The user's variable whose value stands in one of the texts.
    pub fn in_any<'a>(&self, texts: impl Iterator<Item = &'a Bytes> + Clone) -> Option<&String> {
        self.variables
            .iter()
            .find(|(_, value)| texts.clone().any(|text| text.contains_str(value)))
            .map(|(name, _)| name)
    }

    /// What the command has made is its own, if a call names it or it lies in a folder that the command made.
    fn admits(&self, Found { entry, is_new, .. }: &Found, is_vouched_for: bool) -> bool {
        let is_commands = *is_new && is_vouched_for && !self.there_before.contains(entry.path.as_path());
        if is_commands || self.included.iter().any(|top| entry.path.as_path().starts_with(top)) {
            return true;
        }
        let (privacy, known) = &mut *self.privacy.lock().unwrap_or_else(PoisonError::into_inner);
        (entry.kind == FileKind::Dir || entry.permissions() & 0o044 != 0)
            && *known.entry(entry.path.clone()).or_insert_with(|| privacy.admits(entry.path.as_path()))
    }
}

/// The folders of the machine that a case has its own of, each with its path there.
struct Roots(Vec<(PathBuf, PathBuf)>);

impl Roots {
    fn of(call: &Call) -> Roots {
        let mut roots = Roots(vec![(call.folder.as_path().into(), PathBuf::new())]);
        let home = call.home.iter().map(Bytes::as_path).filter(|home| !home.starts_with(call.folder.as_path()));
        roots.0.extend(home.map(|home| (home.into(), HOME.into())));
        let named = call
            .named
            .iter()
            .filter_map(|named| named.path.as_path().parent().filter(|_| roots.place(named.path.as_path()).is_none()));
        let holders = call.files.iter().filter_map(|Found { entry, .. }| {
            if entry.kind == FileKind::Dir { Some(entry.path.as_path()) } else { entry.path.as_path().parent() }
        });
        for folder in BTreeSet::from_iter(named.chain(holders)) {
            if roots.place(folder).is_none() {
                let name = format!(
                    "_{}",
                    roots.0.iter().filter(|(_, own)| own.to_string_lossy().starts_with('_')).count() + 1
                );
                roots.0.push((folder.into(), name.into()));
            }
        }
        roots
    }

    fn place(&self, path: &Path) -> Option<PathBuf> {
        let places = self.0.iter().filter_map(|(root, own)| Some((root, own, path.strip_prefix(root).ok()?)));
        places.max_by_key(|(root, ..)| root.as_os_str().len()).map(|(_, own, rest)| own.iter().chain(rest).collect())
    }

    /// Each text that leads out of the case's folder with the one that takes its place, the longest first.
    fn renames(&self, call: &Call) -> Vec<(Bytes, Bytes)> {
        // Inside an argument, `../x` may be no path at all.
        let is_path = |Named { word, path }: &Named| {
            call.step.args.iter().any(|arg| arg.ends_with(word)) || call.files.iter().any(|it| it.entry.path == *path)
        };
        let leads_out =
            |named: &&Named| named.word.starts_with(b"/") || named.word.contains_str("../") && is_path(named);
        let named = call.named.iter().filter(leads_out).map(|it| (it.word.clone(), it.path.as_path()));
        let is_own = |root: &&PathBuf| root.parent().is_some() && **root != Path::new("/tmp");
        let roots =
            self.0.iter().map(|(root, _)| root).filter(is_own).map(|root| (root.as_os_str().into(), root.as_path()));
        let mut renames = Vec::from_iter(named.chain(roots).filter_map(|(word, path): (Bytes, &Path)| {
            let place: PathBuf = Path::new(".").iter().chain(&self.place(path)?).collect();
            let slash: &[u8] = if word.ends_with(b"/") { b"/" } else { b"" };
            Some((word, [place.as_os_str().as_encoded_bytes(), slash].concat().into()))
        }));
        renames.sort_by_key(|(word, _)| std::cmp::Reverse(word.len()));
        renames
    }
}

/// Only whole names are replaced.
fn rename(text: &mut Bytes, renames: &[(Bytes, Bytes)]) {
    let is_in_name = |byte: Option<&u8>| byte.is_some_and(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(byte));
    for (from, to) in renames {
        let is_whole = |at: &usize| {
            let is_glued = *at == 2 && text[0] == b'-';
            (is_glued || !is_in_name(text[..*at].last()))
                && (from.ends_with(b"/") || !is_in_name(text.get(at + from.len())))
        };
        for at in Vec::from_iter(text.find_iter(from).filter(is_whole)).into_iter().rev() {
            text.0.splice(at..at + from.len(), to.iter().copied());
        }
    }
}

pub fn place(call: &Call, station: &Station, caller: &Caller) -> Result<Placed, Flaw> {
    call.flaw.clone().map_or(Ok(()), Err)?;
    if let (Caller::Command(secrets), Some(found)) = (caller, &call.stdin_file)
        && !call.step.stdin.is_empty()
        && !secrets.admits(found, true)
    {
        return Err(Flaw::Private(found.entry.path.clone()));
    }
    let roots = Roots::of(call);
    let (named, new, dated, private) = Default::default();
    let mut placed = Placed { case: Case::single(call.step.clone()), named, new, dated, private };
    placed.take_files(call, station, caller, &roots)?;
    let (Case { files, steps }, mut renames) = (&mut placed.case, roots.renames(call));
    let step = &mut steps[0];
    for (number, (arg, content)) in call.streams.iter().enumerate() {
        let (path, start) = (format!("piped{number}"), arg.find("/dev/fd/").or(arg.find("/proc/")).unwrap_or(0));
        let kind = if content.len() <= MAX_FIFO_BYTES { FileKind::Fifo } else { FileKind::File };
        files.push(FileEntry { kind, ..FileEntry::file(path.as_str(), content.clone()) });
        placed.named.insert(path.as_str().into());
        renames.insert(0, (arg[start..].into(), path.into()));
    }
    let has_home = call.home.as_ref().is_some_and(|home| {
        call.files.iter().any(|found| found.entry.path.len() > home.len() && found.entry.path.starts_with(home))
    });
    let has_terminal = step.terminal().is_some();
    step.env.retain(|name, value| match (name.as_str(), &*value.text()) {
        ("HOME", _) => has_home,
        ("TERM", _) => !has_terminal,
        ("LC_ALL", "C.UTF-8") | ("TZ", "UTC") | ("_" | "SHLVL" | "OLDPWD", _) => false,
        _ => !is_reserved_variable(name),
    });
    step.args.iter_mut().chain(step.env.values_mut()).for_each(|text| rename(text, &renames));
    renames.retain(|(from, _)| from.starts_with(b"/"));
    let contents = files.iter_mut().map(|file| &mut file.content).chain([&mut step.stdin]);
    contents.filter(|content| !content.contains(&0)).for_each(|text| rename(text, &renames));
    for event in step.terminal_mut().into_iter().flat_map(|terminal| &mut terminal.events) {
        // What a terminal answers by itself, the one in the sandbox does too.
        let answers =
            byte_pattern!(r"(?-u)\x1b(?:\[\d+;\d+R|\[[?>][\d;]*(?:c|u|\$y)|\[[IO]|[\]P][^\x07\x1b]*(?:\x07|\x1b\\))");
        if let Event::Keys(keys) = event {
            keys.0 = answers.replace_all(keys, &b""[..]).into_owned();
        }
    }
    step.terminal_mut().into_iter().for_each(|it| it.events.retain(|event| *event != Event::Keys(Bytes::default())));
    if let Caller::Command(secrets) = caller {
        step.surroundings.umask.take_if(|mask| *mask == secrets.umask);
    }
    placed.case.validate().map_err(|error| Flaw::Invalid(error.to_string()))?;
    Ok(placed)
}

/// The user's variable whose secret value stands somewhere in the case.
pub fn secret_in<'a>(case: &Case, secrets: &'a Secrets) -> Option<&'a String> {
    let step = case.last_step();
    let keys = step.terminal().into_iter().flat_map(|terminal| &terminal.events);
    let typed: Bytes =
        Vec::from_iter(keys.flat_map(|event| if let Event::Keys(keys) = event { keys.to_vec() } else { Vec::new() }))
            .into();
    let names = case.files.iter().flat_map(|file| [&file.path, &file.target]);
    let texts = case.data().chain(names).chain(&step.args).chain(step.env.values()).chain([&typed]);
    secrets.in_any(Vec::from_iter(texts).into_iter())
}

impl Placed {
    fn take_files(&mut self, call: &Call, station: &Station, caller: &Caller, roots: &Roots) -> Result<(), Flaw> {
        let ends_an_argument = |word: &Bytes| call.step.args.iter().any(|arg| arg.ends_with(word));
        let named =
            Vec::from_iter(call.named.iter().filter(|it| ends_an_argument(&it.word)).map(|it| it.path.as_path()));
        let new_folders =
            BTreeSet::from_iter(call.files.iter().filter(|it| it.is_new).map(|it| it.entry.path.as_path()));
        // Of times that the clock gave, only the order can be kept.
        let by_clock =
            BTreeSet::from_iter(call.files.iter().filter(|it| !it.is_dated).filter_map(|it| Some(it.entry.time?.0)));
        let (mut first_names, mut left_out) = (HashMap::new(), Vec::<&Path>::new());
        for found in &call.files {
            let path = found.entry.path.as_path();
            let Some(place) = roots.place(path).filter(|place| *place != Path::new("")) else { continue };
            let is_vouched_for = named.contains(&path) || path.parent().is_some_and(|it| new_folders.contains(it));
            let is_private = left_out.last().is_some_and(|folder| path.starts_with(folder) && !found.is_new)
                || matches!(caller, Caller::Command(secrets) if !secrets.admits(found, is_vouched_for));
            if is_private && named.contains(&path) {
                return Err(Flaw::Private(found.entry.path.clone()));
            } else if is_private {
                left_out.push(path);
                self.private.insert(place.as_os_str().into(), found.entry.path.clone());
            }
            let mut found = found.clone();
            station.fill(&mut found).map_err(|_| Flaw::Unreadable(found.entry.path.clone()))?;
            let Found { mut entry, inode, is_new, is_dated, .. } = found;
            entry.path = place.as_os_str().into();
            let rank = |time: FileTime| {
                FileTime::at(FileTime::USUAL.0.as_second() + 1 + by_clock.range(..time.0).count() as i64, 0)
            };
            entry.time = entry
                .time
                .and_then(|time| if is_dated { Some(time) } else { rank(time) })
                .filter(|time| *time != FileTime::USUAL);
            if let Some(target) = roots.place(entry.target.as_path()).filter(|_| entry.target.starts_with(b"/")) {
                let up: PathBuf = place.iter().skip(1).map(|_| "..").collect();
                entry.target = up.join(Path::new(".").join(target)).as_os_str().into();
            } else if entry.kind.is_file() && !is_private {
                let first: &Bytes = first_names.entry(inode).or_insert(entry.path.clone());
                entry = if *first == entry.path { entry } else { FileEntry::hardlink(entry.path, first.clone()) };
            }
            let is_named = named.iter().any(|top| {
                path.starts_with(top)
                    || (top.parent() == Some(path) && !call.files.iter().any(|it| it.entry.path.as_path() == *top))
            });
            for (set, is_in) in
                [(&mut self.named, is_named), (&mut self.new, is_new), (&mut self.dated, is_new && is_dated)]
            {
                set.extend(is_in.then(|| entry.path.clone()));
            }
            self.case.files.push(entry);
        }
        // What a call is to make needs its folder.
        for folder in named.iter().filter_map(|path| roots.place(path.parent()?)).filter(|it| *it != Path::new("")) {
            if !self.case.files.iter().any(|file| file.path.as_path().starts_with(&folder)) {
                self.named.insert(paths::put(&mut self.case, FileEntry::of_kind(folder.as_os_str(), FileKind::Dir)));
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_whole_paths_are_renamed() {
        let renames = [("/tmp/a/b".into(), "./_1".into()), ("/tmp/a".into(), ".".into())];
        let mut text = Bytes::from("-o/tmp/a/x /tmp/a /tmp/ab x/tmp/a if=/tmp/a/b/c '/tmp/a/bc'");
        rename(&mut text, &renames);
        assert_eq!(text.text(), "-o./x . /tmp/ab x/tmp/a if=./_1/c './bc'");
    }
}

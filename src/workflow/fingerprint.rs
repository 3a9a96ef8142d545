//! What "this build" means: the programs' files, and those of the rebuild's project that it may have used.
//!
//! It decides whether a run was about one build, and whether what an earlier `check` found still holds.

use std::ffi::OsString;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use walkdir::{DirEntry, WalkDir};

use super::Settings;
use super::opened::{Paths, Reads, logs};
use crate::exec::{Program, Side, Subjects, needs};
use crate::model::text::pattern;
use crate::sandbox::View;
use crate::store::{Results, Suite};

/// Listing more would take seconds. No result is then carried from one `check` to the next.
const MAX_FILES: usize = 500_000;
const CACHE_MARK: &str = "CACHEDIR.TAG";

/// The file is not opened for it.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
struct Stamp {
    inode: u64,
    size: u64,
    mode: u32,
    /// When the inode last changed, which no tool can set back.
    changed: (i64, i64),
}

/// The files at the start of a run.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Build {
    files: HashMap<OsString, Stamp>,
    /// Those that were read, or may have been.
    used: Paths,
    logs: Paths,
    is_too_large: bool,
}

#[derive(Default)]
pub struct Fingerprint {
    programs: Vec<(Side, PathBuf, Option<Stamp>)>,
    build: Mutex<Build>,
    reads: Option<Reads>,
    /// What the rebuild can read, where the sandbox confines that.
    view: Option<View>,
    is_compiled: bool,
}

impl Fingerprint {
    /// Of the programs' own files alone.
    pub fn of_programs(subjects: &Subjects) -> Self {
        let files = [Side::Original, Side::Rebuilt].into_iter().filter_map(|side| {
            let program = subjects.program(side).filter(|program| program.prefix.is_empty())?;
            Some((side, program.path.clone()))
        });
        let script = subjects.warm_script().map(|script| (Side::Rebuilt, script.path));
        let programs = files.chain(script).map(|(side, path)| (side, path.clone(), stamp(&path))).collect();
        Fingerprint { programs, ..Fingerprint::default() }
    }

    /// Also lists the rebuild's project, and from now on notes which of its files are read.
    pub fn with_project(self, settings: &Settings, view: Option<View>, is_compiled: bool) -> Self {
        let own = self.programs.iter().filter(|(side, ..)| *side == Side::Rebuilt).map(|(_, path, _)| path);
        let own = Vec::from_iter(own.flat_map(|path| Program { path: path.clone(), prefix: Vec::new() }.spellings()));
        let roots = own.iter().flat_map(|file| surroundings(file)).chain(settings.readable.iter().cloned());
        let mut roots = Vec::from_iter(roots.flat_map(|root| root.canonicalize()));
        roots.sort();
        roots.dedup_by(|inner, outer| inner.starts_with(outer));
        let stores = settings.suite.iter().chain(&settings.share).chain([&settings.out]);
        let stores = Vec::from_iter(stores.flat_map(|folder| folder.canonicalize()));
        let is_wanted = |entry: &DirEntry| {
            let path = entry.path();
            !entry.file_type().is_dir()
                || own.iter().any(|file| file.starts_with(path))
                || !(stores.iter().any(|store| store == path) || is_bookkeeping(path))
        };
        let (reads, mut build, mut unwatched) = (Reads::start(), Build::default(), Paths::default());
        for entry in roots.iter().flat_map(|root| WalkDir::new(root).into_iter().filter_entry(is_wanted)).flatten() {
            let (path, is_folder) = (entry.path(), entry.file_type().is_dir());
            if (is_folder || entry.depth() == 0) && !reads.watch(path) {
                unwatched.insert(path.into());
            }
            if is_folder || path.parent().is_some_and(|folder| folder.ends_with("__pycache__")) {
                continue;
            }
            // A read through a link shows where the link leads, if at all.
            if entry.path_is_symlink() || path.ancestors().take(2).any(|path| unwatched.contains(path.as_os_str())) {
                build.used.insert(path.into());
            }
            build.files.extend(stamp(path).map(|stamp| (path.into(), stamp)));
            build.is_too_large = build.files.len() > MAX_FILES;
            if build.is_too_large {
                break;
            }
        }
        for file in own.iter().flat_map(|file| file.canonicalize()) {
            build.files.extend(stamp(&file).map(|stamp| (file.clone().into(), stamp)));
            build.used.insert(file.into());
        }
        build.logs = logs();
        Fingerprint { build: Mutex::new(build), reads: Some(reads), view, is_compiled, ..self }
    }

    /// With what has been read so far.
    pub fn build(&self) -> Build {
        let mut build = self.build.lock().unwrap_or_else(PoisonError::into_inner).clone();
        let Some(reads) = &self.reads else { return build };
        build.used.extend(reads.so_far().unwrap_or_else(|| build.files.keys().cloned().collect()));
        build.logs.extend(logs());
        build
    }

    /// The files in which this build may differ from an earlier one. Nothing if that cannot be told.
    ///
    /// No one sees a program look for a file in vain, so every file that came or went counts, but for a log.
    pub fn changes_since(&self, then: &Build) -> Option<Vec<PathBuf>> {
        let now = self.build.lock().unwrap_or_else(PoisonError::into_inner);
        let counts = |path: &&OsString| match (then.files.get(*path), now.files.get(*path)) {
            (Some(old), Some(new)) if old == new => false,
            _ if then.logs.contains(*path) || now.logs.contains(*path) => false,
            _ if then.used.contains(*path) => true,
            (Some(old), Some(new)) => old.mode != new.mode,
            _ => !is_about_testing(path.as_ref()) && self.can_read(path.as_ref()),
        };
        let paths = then.files.keys().chain(now.files.keys().filter(|path| !then.files.contains_key(*path)));
        let mut changes = Vec::from_iter(paths.filter(counts).map(PathBuf::from));
        changes.sort();
        (!then.is_too_large && !now.is_too_large).then_some(changes)
    }

    /// For a run that relies on results from an earlier one, and so on the files that those needed.
    pub fn go_on_from(&self, then: &Build) {
        let mut now = self.build.lock().unwrap_or_else(PoisonError::into_inner);
        now.used.extend(then.used.iter().cloned());
        now.logs.extend(then.logs.iter().cloned());
    }

    /// A verdict that is partly on another build is one on neither.
    pub fn trouble(&self) -> Option<String> {
        if let Some((side, path, _)) = self.programs.iter().find(|(_, path, then)| stamp(path) != *then) {
            let (side, path) = (side.noun(), path.display());
            return Some(format!("the {side} `{path}` was replaced or changed during the run; run again"));
        }
        let Build { files, used, logs, is_too_large } = self.build();
        let is_known = |path: &&OsString| !logs.contains(*path) && (!is_too_large || files.contains_key(*path));
        let is_changed = |path: &&OsString| stamp(path.as_ref()).as_ref() != files.get(*path);
        let changed = used.iter().filter(is_known).filter(is_changed).map(Path::new);
        let path = changed.filter(|path| self.can_read(path) && !(self.is_compiled && is_compilers(path))).min()?;
        Some(format!("`{}`, which the rebuild may have read, was changed during the run; run again", path.display()))
    }

    fn can_read(&self, path: &Path) -> bool {
        self.view.as_ref().is_none_or(|view| view.shows(path))
    }
}

/// Of what a link leads to. Devices, pipes and folders change by themselves, and have none.
fn stamp(path: &Path) -> Option<Stamp> {
    let found = path.metadata().ok().filter(|found| found.is_file())?;
    Some(Stamp {
        inode: found.ino(),
        size: found.len(),
        mode: found.mode(),
        changed: (found.ctime(), found.ctime_nsec()),
    })
}

/// Where a program's own modules and data may lie.
fn surroundings(file: &Path) -> Vec<PathBuf> {
    let is_own = |folder: &&Path| !needs::is_shared(folder) && !folder.ends_with("bin") && !folder.ends_with("sbin");
    let environments =
        Vec::from_iter(needs::environments_of(file).into_iter().filter(|top| top.join("pyvenv.cfg").exists()));
    let editable = Vec::from_iter(environments.iter().flat_map(|environment| needs::editable_in(environment)));
    let folder = file.parent().filter(is_own).map(Path::to_owned);
    [needs::project_of(file).into_iter().chain(folder).collect(), needs::modules_near(file), environments, editable]
        .concat()
}

/// A folder that version control, a tool's cache or equivfuzz keeps.
fn is_bookkeeping(folder: &Path) -> bool {
    let is_hidden = folder.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
    let has = |name: &str| folder.join(name).exists();
    [".git", ".hg", ".equivfuzz"].iter().any(|name| folder.ends_with(name))
        || (is_hidden && has(CACHE_MARK) && !has("pyvenv.cfg"))
        || (Suite::exists(folder) && has("interfaces") && has("cases"))
        || Results::exist(folder)
}

/// A log, or the file that `accept` makes.
fn is_about_testing(file: &Path) -> bool {
    pattern!(r"(\.log|/equivfuzz[\w-]*\.toml)$").is_match(&file.to_string_lossy())
}

/// An editor or a compiler reads these while a binary runs, and the binary does not.
fn is_compilers(file: &Path) -> bool {
    pattern!(r"(\.([cdho]|cc|[ch]pp|cxx|go|hs|mli?|nim|rs|swift|zig)|/Cargo\.(toml|lock)|/go\.(mod|sum))$")
        .is_match(&file.to_string_lossy())
        || file.ancestors().any(|folder| folder.join(CACHE_MARK).exists())
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    struct Project(tempfile::TempDir);

    impl Project {
        fn new() -> Self {
            let project = Project(tempfile::tempdir().unwrap());
            fs::create_dir_all(project.at("lib/__pycache__")).unwrap();
            for name in ["run", "table", "notes", "lib/core.py", "lib/__pycache__/core.cpython-311.pyc"] {
                project.append(name);
            }
            project
        }

        fn at(&self, name: &str) -> PathBuf {
            self.0.path().canonicalize().unwrap().join(name)
        }

        fn append(&self, name: &str) {
            let mut file = fs::File::options().create(true).append(true).open(self.at(name)).unwrap();
            std::io::Write::write_all(&mut file, b"more\n").unwrap();
        }

        /// Of a run that reads these files.
        fn fingerprint(&self, reads: &[&str]) -> Fingerprint {
            let subjects = Subjects::only(Program { path: self.at("run"), prefix: Vec::new() });
            let fingerprint = Fingerprint::of_programs(&subjects).with_project(&Settings::default(), None, false);
            reads.iter().for_each(|name| drop(fs::read(self.at(name)).unwrap()));
            fingerprint
        }
    }

    const READS: [&str; 2] = ["table", "lib/__pycache__/core.cpython-311.pyc"];

    #[test]
    fn an_edit_during_a_run_counts_just_if_the_file_was_read() {
        for (name, counts) in [("run", true), ("table", true), ("lib/core.py", true), ("notes", false), ("new", false)]
        {
            let project = Project::new();
            let fingerprint = project.fingerprint(&READS);
            project.append(name);
            assert_eq!(fingerprint.trouble().is_some_and(|trouble| trouble.contains(name)), counts, "{name}");
        }
    }

    #[test]
    fn between_runs_a_new_file_counts_too_unless_it_is_a_log() {
        let project = Project::new();
        let then = project.fingerprint(&READS).build();
        ["table", "notes", "lib/extra.py", "build.log"].into_iter().for_each(|name| project.append(name));
        let mut writer = std::process::Command::new("cat");
        let output = fs::File::create(project.at("output")).unwrap();
        let mut writer = writer.stdin(std::process::Stdio::piped()).stdout(output).spawn().unwrap();
        let changes = project.fingerprint(&[]).changes_since(&then);
        writer.wait().unwrap();
        assert_eq!(changes, Some(vec![project.at("lib/extra.py"), project.at("table")]));
    }
}

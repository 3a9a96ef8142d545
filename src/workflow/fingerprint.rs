//! What "this build" means: the programs' files, and all outside the system that the rebuild may have used.
//!
//! It decides whether a run was about one build, and whether what an earlier `check` found still holds.

use std::ffi::OsString;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use engine::store::{Results, Suite};
use exec::{Program, Side, Subjects, needs, search_path};
use foldhash::HashMap;
use model::quick_hash;
use model::text::pattern;
use sandbox::View;
use serde::{Deserialize, Serialize};
use walkdir::{DirEntry, WalkDir};

use super::Settings;
use super::installations::Installations;
use super::opened::{Paths, Reads, logs};

/// Listing more would take seconds. No result is then carried from one `check` to the next.
const MAX_FILES: usize = 500_000;
const CACHE_MARK: &str = "CACHEDIR.TAG";

/// The file is not opened for it.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
struct Stamp {
    inode: u64,
    size: u64,
    mode: u32,
    /// When the inode last changed, which no tool can set back.
    changed: (i64, i64),
    /// A hash of where a link leads.
    link: Option<u64>,
}

/// The files, links and folders at the start of a run.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Build {
    files: HashMap<OsString, Stamp>,
    /// Those that were read, or may have been.
    used: Paths,
    logs: Paths,
    installations: Installations,
    is_too_large: bool,
}

#[derive(Default)]
pub struct Fingerprint {
    programs: Vec<(Side, PathBuf, Option<Stamp>)>,
    build: Mutex<Build>,
    reads: Option<Reads>,
    /// Links to watched files, with those. A read through one shows only there.
    links: Vec<(PathBuf, PathBuf)>,
    /// The rebuild's project, and the folders of equivfuzz.
    project: Vec<PathBuf>,
    stores: Vec<PathBuf>,
    /// What the rebuild is shown at the start, and whether the sandbox holds it to that.
    view: View,
    is_confined: bool,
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

    /// Also lists the rebuild's project and what else it is shown, and from now on notes which of those files are read.
    pub fn with_files(self, settings: &Settings, view: &View, is_confined: bool, is_compiled: bool) -> Self {
        let own = self.programs.iter().filter(|(side, ..)| *side == Side::Rebuilt).map(|(_, path, _)| path);
        let own = Vec::from_iter(own.flat_map(|path| Program { path: path.clone(), prefix: Vec::new() }.spellings()));
        let project = outermost(own.iter().flat_map(|file| surroundings(file)).chain(settings.readable.clone()));
        let shown = view.shown_roots().filter(|root| !needs::is_systems(root)).map(Path::to_owned);
        let stores = settings.suite.iter().chain(&settings.share).chain([&settings.out]);
        let stores = Vec::from_iter(stores.flat_map(|folder| folder.canonicalize().or(std::path::absolute(folder))));
        let is_wanted = |entry: &DirEntry| {
            let path = entry.path();
            !entry.file_type().is_dir()
                || own.iter().any(|file| file.starts_with(path))
                || !(stores.iter().any(|store| store == path) || is_bookkeeping(path))
        };
        let (reads, mut links) = (Reads::start(), Vec::new());
        let mut build = Build { installations: Installations::from_now(), ..Build::default() };
        let mut walks = Vec::from_iter(outermost(shown.chain(project.clone())).into_iter().map(WalkDir::new));
        walks.reverse();
        let on_path = Vec::from_iter(search_path().into_iter().flat_map(|folder| folder.canonicalize()));
        // The project may lie in an installation, and is listed all the same.
        let within = |top: &Path, folders: &[PathBuf]| {
            Vec::from_iter(folders.iter().filter(|folder| folder.starts_with(top) && *folder != top).map(WalkDir::new))
        };
        while let Some(walk) = walks.pop() {
            let mut entries = walk.into_iter().filter_entry(is_wanted);
            while let Some(entry) = entries.next().filter(|_| !build.is_too_large) {
                let Ok(entry) = entry else { continue };
                let (path, is_folder) = (entry.path(), entry.file_type().is_dir());
                let is_outside = !project.iter().any(|root| path.starts_with(root));
                if is_folder && is_outside && needs::is_environment(path) {
                    entries.skip_current_dir();
                    build.installations.watch(path, &reads);
                    walks.extend(within(path, &project));
                    // A new program there may take the place of one of the system.
                    walks.extend(within(path, &on_path).into_iter().map(|walk| walk.max_depth(1)));
                } else if is_folder || entry.depth() == 0 {
                    reads.watch(path);
                }
                let is_bytecode = path.ancestors().take(2).any(|path| path.ends_with("__pycache__"));
                if is_bytecode || (is_folder && stores.iter().any(|store| store.starts_with(path))) {
                    continue;
                }
                links.extend(
                    entry.path_is_symlink().then(|| (path.to_owned(), path.canonicalize().unwrap_or_default())),
                );
                build.files.extend(stamp(path).map(|stamp| (path.into(), stamp)));
                build.is_too_large = build.files.len() > MAX_FILES;
            }
        }
        let watched = reads.watched();
        let is_watched = |file: &Path| file.ancestors().take(2).any(|path| watched.contains(path.as_os_str()));
        let unseen = links.extract_if(.., |(_, target)| !target.is_file() || !is_watched(target));
        build.used.extend(unseen.map(|(link, _)| link.into()));
        build.used.extend(build.files.keys().filter(|file| !is_watched(file.as_ref())).cloned());
        for file in own.iter().flat_map(|file| file.canonicalize()) {
            build.files.extend(stamp(&file).map(|stamp| (file.clone().into(), stamp)));
            build.used.insert(file.into());
        }
        build.logs = logs();
        let (build, reads, view) = (Mutex::new(build), Some(reads), view.clone());
        Fingerprint { build, reads, links, project, stores, view, is_confined, is_compiled, ..self }
    }

    /// Takes a view that has grown during the run.
    pub fn note_view(&self, view: &View) {
        let mut build = self.build.lock().unwrap_or_else(PoisonError::into_inner);
        let added = view.shown_roots().filter(|root| self.reads.is_some() && !self.view.shows(root));
        added.for_each(|root| build.installations.add_used(root));
    }

    /// With what has been read so far.
    pub fn build(&self) -> Build {
        let mut build = self.build.lock().unwrap_or_else(PoisonError::into_inner).clone();
        let Some(reads) = &self.reads else { return build };
        let read = reads.so_far();
        build.installations.note_reads(read.as_ref());
        let read = read.unwrap_or_else(|| build.files.keys().cloned().collect());
        let followed = self.links.iter().filter(|(_, target)| read.contains(target.as_os_str()));
        build.used.extend(followed.map(|(link, _)| link.into()));
        // What is read in an installation was not listed, and counts with that.
        let is_listed = |file: &OsString| build.files.contains_key(file) || !build.installations.hold(file.as_ref());
        build.used.extend(read.into_iter().filter(is_listed));
        build.logs.extend(logs());
        build
    }

    /// The files in which this build may differ from an earlier one. Nothing if that cannot be told.
    ///
    /// No one sees a program look for a file in vain, so every file or folder that came or went counts, but for a log.
    pub fn changes_since(&self, then: &Build) -> Option<Vec<PathBuf>> {
        let now = self.build.lock().unwrap_or_else(PoisonError::into_inner);
        let counts = |path: &&OsString| match (then.files.get(*path), now.files.get(*path)) {
            (Some(old), Some(new)) if old == new => false,
            _ if then.logs.contains(*path) || now.logs.contains(*path) => false,
            _ if then.used.contains(*path) => true,
            (Some(old), Some(new)) => (old.mode, old.link) != (new.mode, new.link),
            _ => !is_about_testing(path.as_ref()) && self.can_read(path.as_ref()),
        };
        let paths = then.files.keys().chain(now.files.keys().filter(|path| !then.files.contains_key(*path)));
        let mut changes = Vec::from_iter(paths.filter(counts).map(PathBuf::from));
        changes.extend(self.changed_installations(then));
        changes.sort();
        (!then.is_too_large && !now.is_too_large).then_some(changes)
    }

    /// For a run that relies on results from an earlier one, and so on the files that those needed.
    pub fn go_on_from(&self, then: &Build) {
        let mut now = self.build.lock().unwrap_or_else(PoisonError::into_inner);
        now.used.extend(then.used.iter().cloned());
        now.logs.extend(then.logs.iter().cloned());
        now.installations.go_on_from(&then.installations);
    }

    /// A verdict that is partly on another build is one on neither.
    pub fn trouble(&self) -> Option<String> {
        self.trouble_with_files()
            .or_else(|| self.changed_installations(&self.build()).iter().min().map(|path| changed(path)))
    }

    /// Quick, since it leaves out installations. A later run still sees that one of those has changed since this began.
    pub fn trouble_with_files(&self) -> Option<String> {
        if let Some((side, path, _)) = self.programs.iter().find(|(_, path, then)| stamp(path) != *then) {
            let (side, path) = (side.noun(), path.display());
            return Some(format!("the {side} `{path}` was replaced or changed during the run; run again"));
        }
        let Build { files, used, logs, is_too_large, .. } = self.build();
        let is_known = |path: &&OsString| !logs.contains(*path) && (!is_too_large || files.contains_key(*path));
        let is_changed = |path: &&OsString| stamp(path.as_ref()).as_ref() != files.get(*path);
        let paths = used.iter().filter(is_known).filter(is_changed).map(Path::new);
        paths.filter(|path| self.can_read(path) && !(self.is_compiled && is_compilers(path))).min().map(changed)
    }

    fn changed_installations(&self, build: &Build) -> Vec<PathBuf> {
        build.installations.changes(&|path, is_folder| match is_folder {
            true => self.project.iter().chain(&self.stores).any(|root| root == path) || path.ends_with(".equivfuzz"),
            false => build.logs.contains(path.as_os_str()),
        })
    }

    fn can_read(&self, path: &Path) -> bool {
        !self.is_confined || self.view.shows(path)
    }
}

fn changed(path: &Path) -> String {
    format!("`{}`, which the rebuild may have read, was changed during the run; run again", path.display())
}

/// Of a link, and of what it leads to. A folder has only its mode, and devices and pipes, which change by themselves, nothing.
fn stamp(path: &Path) -> Option<Stamp> {
    let own = path.symlink_metadata().ok()?;
    let link = own.is_symlink().then(|| quick_hash((path.read_link().ok(), path.canonicalize().ok())));
    match if link.is_some() { path.metadata() } else { Ok(own) } {
        Ok(found) if found.is_file() => {
            let changed = (found.ctime(), found.ctime_nsec());
            Some(Stamp { inode: found.ino(), size: found.len(), mode: found.mode(), changed, link })
        }
        Ok(found) if found.is_dir() => Some(Stamp { mode: found.mode(), link, ..Stamp::default() }),
        _ => link.map(|_| Stamp { link, ..Stamp::default() }),
    }
}

fn outermost(roots: impl Iterator<Item = PathBuf>) -> Vec<PathBuf> {
    let mut roots = Vec::from_iter(roots.flat_map(|root| root.canonicalize()));
    roots.sort();
    roots.dedup_by(|inner, outer| inner.starts_with(outer));
    roots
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
        || ((folder.ends_with("incremental") || folder.ends_with(".fingerprint")) && has("../.cargo-lock"))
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
            let fingerprint =
                Fingerprint::of_programs(&subjects).with_files(&Settings::default(), &View::default(), false, false);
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
    fn links_and_empty_folders_are_part_of_the_build() {
        let project = Project::new();
        let link = |target| {
            _ = fs::remove_file(project.at("data"));
            std::os::unix::fs::symlink(target, project.at("data")).unwrap();
        };
        ["v1", "v2"].into_iter().for_each(|name| fs::create_dir(project.at(name)).unwrap());
        link("v1");
        let first = project.fingerprint(&[]);
        let then = first.build();
        assert_eq!(project.fingerprint(&[]).changes_since(&then), Some(Vec::new()));
        link("v2");
        fs::rename(project.at("v1"), project.at("v3")).unwrap();
        assert!(first.trouble().is_some_and(|trouble| trouble.contains("data")));
        assert_eq!(
            project.fingerprint(&[]).changes_since(&then).unwrap(),
            ["data", "v1", "v3"].map(|name| project.at(name))
        );
    }

    #[test]
    fn what_is_shown_outside_the_project_counts_once_it_is_read() {
        const DEEP: &str = "env/lib/python3/site-packages/pack/age/module.py";
        for (read, edited, counts) in [
            ("tools/used", "tools/used", true),
            ("tools/used", "tools/other", false),
            ("env/pyvenv.cfg", DEEP, true),
            ("env/pyvenv.cfg", "tools/other", false),
            ("tools/used", DEEP, false),
        ] {
            let (project, outside, mut view) = (Project::new(), Project::new(), View::default());
            for name in ["tools/used", "tools/other", "env/pyvenv.cfg", DEEP] {
                fs::create_dir_all(outside.at(name).parent().unwrap()).unwrap();
                outside.append(name);
            }
            ["tools", "env"].into_iter().for_each(|name| view.show(&outside.at(name)));
            let subjects = Subjects::only(Program { path: project.at("run"), prefix: Vec::new() });
            let start = || Fingerprint::of_programs(&subjects).with_files(&Settings::default(), &view, true, false);
            let first = start();
            fs::read(outside.at(read)).unwrap();
            assert_eq!(first.trouble(), None);
            // The times of files move in ticks.
            std::thread::sleep(std::time::Duration::from_millis(20));
            outside.append(edited);
            assert_eq!(first.trouble().is_some(), counts, "{read}, {edited}");
            assert_eq!(
                start().changes_since(&first.build()).unwrap(),
                Vec::from_iter(counts.then(|| outside.at(edited)))
            );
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

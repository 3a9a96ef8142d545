//! What programs need to read in order to run, by the conventions of systems, environments and projects.
//! No program is opened to find that out.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use model::text::pattern;
use nix::unistd::{AccessFlags, User, access, geteuid};
use sandbox::View;

use super::showing::show_installed;
use super::{Program, search_path};

const SYSTEM: &str = "/bin /etc /gnu /lib /lib32 /lib64 /nix /opt /proc /sbin /snap /sys /usr \
    /var/cache/fontconfig /var/lib/aspell /var/lib/dictionaries-common /var/lib/snapd /var/lib/texmf";
/// Folders that hold unrelated things, besides a home and the folders above it.
const SHARED: &str = "/dev/shm /home /media /mnt /run /srv /tmp /var /var/tmp";
const SHARED_IN_HOME: &str = "Desktop Documents Downloads .cache .config .local";
/// What an installation keeps beside its `bin`.
const BESIDE_PROGRAMS: &str = "lib lib32 lib64 libexec";
/// In a home these are the user's own, and `share` has every program's saved state.
const BESIDE_INSTALLED: &str = "conf include release share";
/// Each marks a folder of installed packages: a virtual environment, conda, Homebrew or Go.
const ENVIRONMENT_MARKS: &str = "pyvenv.cfg conda-meta Cellar pkg/tool";
/// Where tools keep environments in a home.
const ENVIRONMENT_STORES: &str = ".cache/pypoetry/virtualenvs .conda/envs .local/pipx/venvs .local/share/mamba/envs \
    .local/share/pipx/venvs .local/share/uv/python .local/share/uv/tools .local/share/virtualenvs .venvs .virtualenvs \
    envs micromamba/envs venvs";
const MAX_LOOKED_AT: usize = 200;
const PROJECT_MARKS: &str = "Cargo.toml CMakeLists.txt Gemfile Makefile build.gradle compile.sh go.mod \
    meson.build package.json pom.xml pyproject.toml setup.py";

/// The user's homes: the one that `HOME` names, and the one that the system knows.
static HOMES: LazyLock<Vec<PathBuf>> = LazyLock::new(|| {
    let known = User::from_uid(geteuid()).ok().flatten().map(|user| user.dir);
    let homes = std::env::home_dir().into_iter().chain(known).flat_map(fs::canonicalize);
    // Accounts with no home of their own are given a folder of the system, or in a container one such as /workspace.
    let is_lent =
        |home: &Path| home.components().count() <= 2 && home != Path::new("/root") && !home.join(".ssh").exists();
    homes.filter(|home| home.parent().is_some() && !is_lent(home) && !home.ends_with("sbin")).collect()
});

/// The system, and the programs on `PATH` with what they are installed with.
static MACHINE: LazyLock<View> = LazyLock::new(|| {
    let mut view = View::default();
    HOMES.iter().cloned().chain(secrets_in_etc()).for_each(|path| view.hide(&path));
    SYSTEM.split_whitespace().for_each(|folder| view.show(Path::new(folder)));
    for folder in search_path().into_iter().filter(|folder| folder.is_absolute() && !is_shared(folder)) {
        // The system's own links stay in the system, and there are many.
        let is_systems = folder.ancestors().nth(2).is_none_or(|top| top == Path::new("/")) && is_systems(&folder);
        let links = entries(&folder).filter(|entry| !is_systems && entry.is_symlink() && Program::is_executable(entry));
        let wanted: BTreeSet<_> = links.flat_map(|link| installed(&link)).chain(installed(&folder.join("_"))).collect();
        wanted.iter().chain([&folder]).for_each(|path| show_installed(&mut view, path));
    }
    view
});

/// What every program may read.
pub fn machine() -> View {
    MACHINE.clone()
}

/// Root can read them even with no capability.
fn secrets_in_etc() -> impl Iterator<Item = PathBuf> {
    let entries = walkdir::WalkDir::new("/etc").into_iter().flatten().filter(|entry| !entry.path_is_symlink());
    let closed = entries.filter(|entry| entry.metadata().is_ok_and(|found| found.mode() & 0o004 == 0));
    closed.map(walkdir::DirEntry::into_path).filter(|path| access(path, AccessFlags::R_OK).is_ok())
}

pub fn is_systems(path: &Path) -> bool {
    SYSTEM.split_whitespace().any(|system| path.starts_with(system)) && !is_in_home(path)
}

fn is_among(path: &Path, list: &str) -> bool {
    list.split_whitespace().any(|listed| path == Path::new(listed))
}

fn has_any(folder: &Path, names: &str) -> bool {
    names.split_whitespace().any(|name| folder.join(name).exists())
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

/// Whether a folder holds more than a program that lies in it may need.
pub fn is_shared(folder: &Path) -> bool {
    let folder = folder.canonicalize().unwrap_or(folder.to_owned());
    let is_in_home = |home: &PathBuf| folder.strip_prefix(home).is_ok_and(|below| is_among(below, SHARED_IN_HOME));
    folder.parent().is_none()
        || is_among(&folder, SHARED)
        || HOMES.iter().any(|home| home.starts_with(&folder) || is_in_home(home))
}

pub fn is_environment(folder: &Path) -> bool {
    let has_python = || entries(&folder.join("lib")).any(|library| library.join("os.py").exists());
    let manages_versions = || folder.join("shims").is_dir() && has_any(folder, "versions installs");
    (has_any(folder, ENVIRONMENT_MARKS) || manages_versions() || (folder.join("bin").is_dir() && has_python()))
        && !is_shared(folder)
}

/// A virtual environment that was made in a project's own folder holds only what is installed in it.
fn is_installed_in(folder: &Path, file: &Path) -> bool {
    let is_part =
        || file == folder || ["bin", "lib", "pyvenv.cfg"].iter().any(|part| file.starts_with(folder.join(part)));
    is_environment(folder) && (!folder.join("pyvenv.cfg").exists() || is_part())
}

/// The environment that a file lies in, as it is spelled and as it really is, and those that they were made from.
pub fn environments_of(file: &Path) -> Vec<PathBuf> {
    let python = |top: &PathBuf| top.join("bin/python").canonicalize().ok();
    let base = |top: &PathBuf| {
        let settings = fs::read_to_string(top.join("pyvenv.cfg")).ok()?;
        Some(Path::new(&pattern!(r"(?m)^home *= *(/.*?)\s*$").captures(&settings)?[1]).join("python"))
    };
    let top = |file: PathBuf| file.ancestors().find(|folder| is_installed_in(folder, &file)).map(Path::to_owned);
    let mut tops: Vec<PathBuf> = [file.to_owned()].into_iter().chain(file.canonicalize()).flat_map(top).collect();
    let made_from: Vec<PathBuf> =
        tops.iter().flat_map(|top| [python(top), base(top)]).flatten().flat_map(top).collect();
    // Shown by this name, the links on the way to it are shown too.
    let starters: Vec<PathBuf> = tops.iter().map(|top| top.join("bin/python")).collect();
    tops.extend(made_from.into_iter().chain(starters));
    tops
}

/// The environments in their usual places. One may hold the interpreter of a script whose first line is not to be read.
pub fn environments_near(program: &Path) -> Vec<PathBuf> {
    let stores = HOMES.iter().flat_map(|home| ENVIRONMENT_STORES.split_whitespace().map(|store| home.join(store)));
    let above = program.ancestors().skip(1).take_while(|folder| !is_shared(folder)).map(Path::to_owned);
    let near = Vec::from_iter(HOMES.iter().cloned().chain(above).flat_map(|folder| entries(&folder)));
    let deeper = near.iter().cloned().chain(stores).flat_map(|folder| entries(&folder).take(MAX_LOOKED_AT));
    // conda lists those that it has made elsewhere.
    let lists = HOMES.iter().flat_map(|home| fs::read_to_string(home.join(".conda/environments.txt")));
    let listed = lists.flat_map(|list| Vec::from_iter(list.lines().map(PathBuf::from)));
    let found = near.iter().cloned().chain(deeper).chain(listed);
    found.filter(|folder| is_environment(folder)).flat_map(|folder| environments_of(&folder)).collect()
}

/// An installed program, and what it was installed with.
pub fn installed(file: &Path) -> Vec<PathBuf> {
    let mut paths = [vec![file.to_owned()], environments_of(file)].concat();
    for file in [file.to_owned()].into_iter().chain(file.canonicalize()) {
        let Some(prefix) = prefix_of(&file) else { continue };
        let more = BESIDE_INSTALLED.split_whitespace().filter(|_| !is_shared(prefix));
        paths.extend(BESIDE_PROGRAMS.split_whitespace().chain(more).map(|name| prefix.join(name)));
        paths.extend(file.file_name().map(|name| prefix.join("share").join(name)));
    }
    paths
}

fn prefix_of(file: &Path) -> Option<&Path> {
    file.parent().filter(|folder| ["bin", "sbin", "libexec"].iter().any(|name| folder.ends_with(name)))?.parent()
}

/// The folder of the user's that a program belongs to: its repository, or the outermost that a project marks, or its own.
pub fn project_of(file: &Path) -> Option<PathBuf> {
    let folders: Vec<&Path> = file.ancestors().skip(1).take_while(|folder| !is_shared(folder)).collect();
    let environment = folders.iter().rposition(|folder| is_installed_in(folder, file));
    let outside = &folders[environment.map_or(0, |at| at + 1)..];
    let repository = outside.iter().find(|folder| has_any(folder, ".git .hg"));
    let marked = repository.or_else(|| outside.iter().rfind(|folder| has_any(folder, PROJECT_MARKS)));
    // A tool's own folder in a home, such as Cargo's, holds its credentials.
    let is_tools = |prefix: &Path| prefix.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
    let prefix = prefix_of(file)
        .filter(|prefix| folders.contains(prefix) && !(is_tools(prefix) && folders.len() == 2 && is_in_home(prefix)));
    let is_installed = || environment.is_some() || is_systems(file);
    marked.copied().or_else(|| prefix.or(folders.first().copied()).filter(|_| !is_installed())).map(Path::to_owned)
}

fn is_in_home(path: &Path) -> bool {
    HOMES.iter().any(|home| path.starts_with(home))
}

/// What a script may import from outside its project: Node's packages above it, and in a shared folder the code beside it.
pub fn modules_near(file: &Path) -> Vec<PathBuf> {
    let beside = file.parent().filter(|folder| is_shared(folder)).into_iter().flat_map(entries);
    let is_sourced = |path: &Path| path.extension().is_some_and(|ending| ending == "sh" || ending == "bash");
    let modules = beside.filter(|path| {
        ((is_code(path) || is_sourced(path)) && !path.is_symlink()) || path.join("__init__.py").exists()
    });
    modules.chain(file.ancestors().skip(1).map(|folder| folder.join("node_modules"))).collect()
}

/// Whether a file is named like one that a program loads or a build makes.
pub fn is_code(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    pattern!(r"^[^.].*\.(py[cz]?|[cm]?js|ts|node|wasm|rb|p[lm]|lua|php|awk|jar|class|dll|[ao]|so(\.\d+)*)$")
        .is_match(&name)
}

/// The folders from which `pip install --editable` has an environment take its code.
pub fn editable_in(environment: &Path) -> Vec<PathBuf> {
    let packages = entries(&environment.join("lib")).flat_map(|python| entries(&python.join("site-packages")));
    let sources = packages.flat_map(|package| match package.extension().and_then(|ending| ending.to_str()) {
        Some("pth") => {
            let lines = fs::read_to_string(&package).unwrap_or_default();
            lines.lines().map(PathBuf::from).filter(|path| path.is_absolute()).collect()
        }
        Some("dist-info") => Vec::from_iter(editable_source(&package.join("direct_url.json"))),
        _ => Vec::new(),
    });
    sources.filter(|folder| folder.is_dir() && !is_shared(folder)).collect()
}

fn editable_source(record: &Path) -> Option<PathBuf> {
    let record: serde_json::Value = serde_json::from_slice(&fs::read(record).ok()?).ok()?;
    let path = record["url"].as_str().filter(|_| record["dir_info"]["editable"] == true)?.strip_prefix("file://")?;
    Some(percent_encoding::percent_decode_str(path).decode_utf8_lossy().into_owned().into())
}

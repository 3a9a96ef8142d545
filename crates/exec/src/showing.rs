//! Adds to a view what a program needs, less the user's private files in it.

use std::collections::VecDeque;
use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use model::text::pattern;
use sandbox::View;

use super::needs::{self, is_code, is_environment, is_shared};
use super::{Privacy, Reach};

/// So many entries of a project are looked at, the shallowest first, and so many of an installed folder.
const IN_PROJECT: usize = 20_000;
const IN_INSTALLED: usize = 1000;
/// A larger folder is hidden whole for one private file, since Landlock would need a rule for each of the others.
const LARGE_FOLDER: usize = 1000;
/// A virtual environment may have been made in a folder that holds other things too.
const IN_VIRTUAL_ENVIRONMENT: [&str; 6] = ["bin", "include", "lib", "lib64", "pyvenv.cfg", "share"];

/// Under such a umask every file is its owner's alone, which then says nothing.
static HAS_STRICT_UMASK: LazyLock<bool> = LazyLock::new(|| {
    fs::read_to_string("/proc/self/status").is_ok_and(|status| pattern!(r"(?m)^Umask:\s*\d\d77$").is_match(&status))
});

/// A file or folder that a program was installed with, or that lies beside it.
pub fn show_installed(view: &mut View, path: &Path) {
    let Ok(real) = path.canonicalize() else { return };
    if real.join("pyvenv.cfg").exists() {
        IN_VIRTUAL_ENVIRONMENT.iter().for_each(|part| view.show(&path.join(part)));
    } else if needs::is_systems(&real) || !needs::environments_of(&real).is_empty() {
        view.show(path);
    } else if real.is_dir() {
        show_folder(view, path, None, IN_INSTALLED);
    } else if real.metadata().is_ok_and(|found| is_program(&found) || !is_owners_alone(&found)) {
        view.show(path);
    }
}

/// The environments that a file lies in, with the projects that they take code from.
pub fn show_environments(view: &mut View, environments: &[PathBuf]) {
    environments.iter().for_each(|path| show_installed(view, path));
    for source in environments.iter().flat_map(|environment| needs::editable_in(environment)) {
        if !view.shows(&source) {
            show_project(view, &source, None);
        }
    }
}

pub fn show_project(view: &mut View, project: &Path, program: Option<&Path>) {
    show_folder(view, project, program, IN_PROJECT);
}

fn show_folder(view: &mut View, folder: &Path, program: Option<&Path>, mut left: usize) {
    view.show(folder);
    let (Ok(top), Ok(mut privacy)) = (folder.canonicalize(), Privacy::under(folder)) else { return };
    let is_needed = |path: &Path| program.is_some_and(|program| program.starts_with(path));
    let (mut folders, mut links) = (VecDeque::from([top.clone()]), Vec::new());
    while let Some(folder) = folders.pop_front().filter(|_| left > 0) {
        let entries = Vec::from_iter(fs::read_dir(&folder).into_iter().flatten().flatten().take(left));
        left -= entries.len();
        let is_large = entries.len() > LARGE_FOLDER && folder != top && !is_needed(&folder);
        for (path, found) in entries.iter().filter_map(|entry| Some((entry.path(), entry.metadata().ok()?))) {
            if found.is_symlink() {
                links.push(path);
            } else if found.is_dir() && (is_made(&path) || is_environment(&path)) {
                continue;
            } else if is_needed(&path) || !is_private(&path, &found, &mut privacy) {
                folders.extend(found.is_dir().then_some(path));
            } else if is_large {
                view.hide(&folder);
                break;
            } else {
                view.hide(&path);
            }
        }
    }
    // Whoever links a module or its data into a project means it to be used.
    for link in links.into_iter().filter(|_| program.is_some()) {
        let leads_out = link.canonicalize().is_ok_and(|target| !target.starts_with(&top) && !is_shared(&target));
        if leads_out && !view.shows(&link) && privacy.admits_followed(&link, Reach::Anywhere) {
            show_installed(view, &link);
        }
    }
}

fn is_private(path: &Path, found: &Metadata, privacy: &mut Privacy) -> bool {
    // They hold other versions of the source, or what an original printed.
    let has_answers = || {
        [".git", ".hg", ".equivfuzz"].iter().any(|name| path.ends_with(name))
            || ["manifest.json", "cases", "interfaces"].iter().all(|part| path.join(part).exists())
    };
    // Git also ignores what a build makes.
    !is_program(found)
        && (is_owners_alone(found)
            || (found.is_dir() && has_answers())
            || (!is_code(path) && privacy.ignores(path, found.is_dir())))
}

/// Whether a folder is named like one that a build or a package manager fills.
fn is_made(folder: &Path) -> bool {
    let usual = pattern!(concat!(
        r"^(_?build.*|cmake-build.*|dist|out|obj|target|vendor|node_modules|site-packages|__pycache__|\.libs",
        r"|.*\.(egg|dist)-info)$"
    ));
    let name = folder.file_name().unwrap_or_default().to_string_lossy();
    usual.is_match(&name) || folder.join("CACHEDIR.TAG").exists()
}

fn is_program(found: &Metadata) -> bool {
    found.is_file() && found.mode() & 0o100 != 0
}

fn is_owners_alone(found: &Metadata) -> bool {
    found.mode() & 0o055 == 0 && !*HAS_STRICT_UMASK
}

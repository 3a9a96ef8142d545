//! What each sandboxed program may read: what it needs, but for the user's private files and the answers.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use walkdir::WalkDir;

use super::Settings;
use crate::exec::{Program, Subjects, needs};
use crate::sandbox::View;
use crate::store::Privacy;

/// How deep private files are looked for in a project. Every command waits for that.
const PRIVATE_DEPTH: usize = 4;
/// They hold other versions of the source, or what the original printed.
const NEVER_NEEDED: [&str; 3] = [".git", ".hg", ".equivfuzz"];

/// The original's view and the rebuild's. `recorded` are the originals that the suite names.
pub fn views(settings: &Settings, subjects: &Subjects, recorded: &[PathBuf]) -> Result<Vec<View>> {
    let mut common = needs::machine();
    subjects.browser.iter().for_each(|browser| show_program(&mut common, browser));
    let local = subjects.original.as_ref().filter(|original| original.prefix.is_empty());
    let (mut original, mut rebuilt) = (common.clone(), common);
    local.iter().for_each(|program| show_program(&mut original, &program.path));
    let mut starters = Vec::new();
    if let Some(program) = &subjects.rebuilt {
        show_program(&mut rebuilt, &program.path);
        // A rebuild that is the original's own file is not opened either.
        let interpreter =
            Some(program).filter(|own| local.is_none_or(|other| !other.is_same_file(own))).and_then(interpreter);
        if let Some(interpreter) = &interpreter {
            show_installed(&mut rebuilt, interpreter);
            needs::installed(interpreter).iter().for_each(|path| original.show(path));
        }
        // The system's shell may be the very file whose other name is the original, as with BusyBox.
        let systems = interpreter.iter().filter(|path| needs::machine().shows(path));
        starters.extend(systems.chain([&program.path]).flat_map(|path| path.canonicalize()));
    }
    let originals = local.map(|program| &program.path).into_iter().chain(recorded).flat_map(|path| path.canonicalize());
    originals.filter(|path| !starters.contains(path)).for_each(|path| rebuilt.seal(&path));
    let programs: Vec<PathBuf> = subjects.programs().flat_map(|program| program.path.canonicalize()).collect();
    Ok(vec![finish(original, settings, &programs)?, finish(rebuilt, settings, &programs)?])
}

/// For a build or a generator, which works in `folder` and starts `programs`.
pub fn helper(settings: &Settings, folder: Option<&Path>, programs: &[PathBuf], answers: &[PathBuf]) -> Result<View> {
    let mut view = needs::machine();
    folder
        .into_iter()
        .filter(|folder| !needs::is_shared(folder))
        .for_each(|folder| show_project(&mut view, folder, None));
    programs.iter().for_each(|program| show_program(&mut view, program));
    answers.iter().for_each(|answer| view.seal(answer));
    finish(view, settings, &Vec::from_iter(folder.map(Path::to_owned)))
}

/// Hides what equivfuzz stores, and shows what the user names. `needed` must not vanish with a folder that holds it.
fn finish(mut view: View, settings: &Settings, needed: &[PathBuf]) -> Result<View> {
    for folder in settings.suite.iter().chain(&settings.share).chain([&settings.out]) {
        if folder.canonicalize().is_ok_and(|folder| needed.iter().any(|path| path.starts_with(&folder))) {
            ["cases", "findings", "report.json"].into_iter().for_each(|part| view.seal(&folder.join(part)));
        } else {
            view.seal(folder);
        }
    }
    for path in &settings.readable {
        path.metadata().with_context(|| format!("--allow-read {}", path.display()))?;
        view.grant(path);
    }
    Ok(view)
}

fn show_program(view: &mut View, program: &Path) {
    show_installed(view, program);
    let real = program.canonicalize().unwrap_or(program.to_owned());
    let linked = program.parent().and_then(|folder| folder.canonicalize().ok()).zip(program.file_name());
    let linked = linked.map(|(folder, name)| folder.join(name)).filter(|path| *path != real);
    for file in linked.iter().chain([&real]) {
        needs::project_of(file).iter().for_each(|project| show_project(view, project, Some(file)));
        for module in needs::modules_near(file) {
            view.show(&module);
            // Python finds its modules by listing their folder.
            let is_pythons =
                module.extension().is_some_and(|ending| ending == "py") && !Program::is_executable(&module);
            if is_pythons || module.join("__init__.py").exists() {
                view.list(&module.with_file_name(""));
            }
        }
    }
}

fn show_installed(view: &mut View, program: &Path) {
    needs::installed(program).iter().for_each(|path| view.show(path));
    for source in needs::environments_of(program).iter().flat_map(|environment| needs::editable_in(environment)) {
        show_project(view, &source, None);
    }
}

/// Git also ignores what a build makes and installs, so ignored folders, programs and code stay in view.
fn show_project(view: &mut View, project: &Path, program: Option<&Path>) {
    view.show(project);
    let Ok(mut privacy) = Privacy::under(project) else { return };
    // Under a strict umask every file is its owner's alone, which then says nothing.
    let is_all_private = program.is_some_and(is_owners_alone);
    let mut entries = WalkDir::new(project).min_depth(1).max_depth(PRIVATE_DEPTH).into_iter();
    while let Some(entry) = entries.next() {
        let Some(entry) = entry.ok().filter(|entry| !entry.path_is_symlink()) else { continue };
        let (path, is_folder) = (entry.path(), entry.file_type().is_dir());
        let is_left_out = !privacy.admits(path);
        let is_private = match is_left_out {
            _ if NEVER_NEEDED.iter().any(|name| path.ends_with(name)) => true,
            _ if program.is_some_and(|program| program.starts_with(path)) || Program::is_executable(path) => false,
            true if is_owners_alone(path) => {
                !is_all_private || entry.file_name().as_encoded_bytes().starts_with(b".env")
            }
            true => !is_folder && !needs::is_code(path),
            false => false,
        };
        if is_private {
            view.hide(path);
        }
        if is_folder && (is_private || is_left_out || path.ends_with("node_modules") || needs::is_environment(path)) {
            entries.skip_current_dir();
        }
    }
}

fn is_owners_alone(path: &Path) -> bool {
    path.metadata().is_ok_and(|found| found.mode() & 0o055 == 0)
}

fn interpreter(script: &Program) -> Option<PathBuf> {
    let line = script.interpreter_line()?;
    let named = line.split_whitespace().find(|word| !word.ends_with("/env") && !word.starts_with('-'))?;
    if named.contains('/') { Some(named.into()) } else { Program::on_path(named) }
        .filter(|path| Program::is_executable(path))
}

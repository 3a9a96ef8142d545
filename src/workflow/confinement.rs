//! What each sandboxed program may read: what it needs, but for the user's private files and the answers.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use exec::showing::{show_environments, show_installed, show_project};
use exec::{Program, Subjects, needs};
use sandbox::View;

use super::Settings;

/// The original's view and the rebuild's. `recorded` are the originals that the suite names.
pub fn views(settings: &Settings, subjects: &Subjects, recorded: &[PathBuf]) -> Result<Vec<View>> {
    let mut common = needs::machine();
    // A wrapper that only says `python3` gets the environment that is active.
    let active = Program::on_path("python3").map(|python| needs::environments_of(&python));
    show_environments(&mut common, &active.unwrap_or_default());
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
            [&mut original, &mut rebuilt].into_iter().for_each(|view| show_installation(view, interpreter));
        }
        // The system's shell may be the very file whose other name is the original, as with BusyBox.
        let systems = interpreter.iter().filter(|path| needs::machine().shows(path));
        starters.extend(systems.chain([&program.path]).flat_map(|path| path.canonicalize()));
    }
    let originals = local.map(|program| &program.path).into_iter().chain(recorded).flat_map(|path| path.canonicalize());
    for path in originals.filter(|path| !starters.contains(path)) {
        rebuilt.seal(&path);
        // Its modules lie beside it, in a folder that is its own unless the rebuild or the system has a part in it.
        let is_own = |folder: &&Path| !starters.iter().any(|own| own.starts_with(folder)) && !needs::is_systems(folder);
        path.parent().filter(is_own).into_iter().for_each(|folder| rebuilt.hide(folder));
    }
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
    show_installation(view, program);
    let real = program.canonicalize().unwrap_or(program.to_owned());
    let linked = program.parent().and_then(|folder| folder.canonicalize().ok()).zip(program.file_name());
    let linked = linked.map(|(folder, name)| folder.join(name)).filter(|path| *path != real);
    for file in linked.iter().chain([&real]) {
        needs::project_of(file).iter().for_each(|project| show_project(view, project, Some(file)));
        for module in needs::modules_near(file) {
            show_installed(view, &module);
            // Python finds its modules by listing their folder.
            let is_pythons =
                module.extension().is_some_and(|ending| ending == "py") && !Program::is_executable(&module);
            if is_pythons || module.join("__init__.py").exists() {
                view.list(&module.with_file_name(""));
            }
        }
    }
}

pub fn show_installation(view: &mut View, program: &Path) {
    view.show(program);
    needs::installed(program).iter().for_each(|path| show_installed(view, path));
    show_environments(view, &needs::environments_of(program));
}

fn interpreter(script: &Program) -> Option<PathBuf> {
    let line = script.interpreter_line()?;
    let named = line.split_whitespace().find(|word| !word.ends_with("/env") && !word.starts_with('-'))?;
    if named.contains('/') { Some(named.into()) } else { Program::on_path(named) }
        .filter(|path| Program::is_executable(path))
}

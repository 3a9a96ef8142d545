//! What a rebuild may read under `--confine-reads`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::Settings;
use crate::exec::{Program, Subjects, search_path};
use crate::sandbox::Reads;

const SYSTEM: [&str; 13] =
    ["/bin", "/etc", "/gnu", "/lib", "/lib32", "/lib64", "/nix", "/opt", "/proc", "/sbin", "/snap", "/sys", "/usr"];
/// What an interpreter keeps beside its `bin`, in a prefix, a virtual environment or a version manager.
const BESIDE_PROGRAMS: [&str; 8] =
    ["lib", "lib64", "libexec", "pyvenv.cfg", "version", "versions", "plugins", "pyenv.d"];

/// `originals` are those that the suite names.
pub fn rebuilt_reads(settings: &Settings, subjects: &Subjects, originals: &[PathBuf]) -> Result<Option<Reads>> {
    let (Some(given), Some(rebuilt)) = (&settings.readable, &subjects.rebuilt) else { return Ok(None) };
    let given =
        given.iter().map(|path| path.canonicalize().with_context(|| format!("--allow-read {}", path.display())));
    let given = given.collect::<Result<Vec<_>>>()?;
    let folders_of = |program: Program| program.spellings().into_iter().map(|path| path.with_file_name(""));
    let tools = search_path().into_iter().chain(interpreter(rebuilt).into_iter().flat_map(folders_of));
    let with_libraries = tools
        .filter(|folder| folder.is_absolute())
        .flat_map(|folder| BESIDE_PROGRAMS.map(|name| folder.with_file_name(name)).into_iter().chain([folder]));
    let home = std::env::home_dir().and_then(|home| home.canonicalize().ok());
    let spares_home = |folder: &PathBuf| !home.as_ref().is_some_and(|home| home.starts_with(folder));
    let found = with_libraries.chain(folders_of(rebuilt.clone())).flat_map(|path| path.canonicalize());
    let allowed = found.filter(spares_home).chain(SYSTEM.map(PathBuf::from)).chain([rebuilt.path.clone()]);
    // The results must be there to be hidden.
    std::fs::create_dir_all(&settings.out).with_context(|| format!("make {}", settings.out.display()))?;
    let original = subjects.original.iter().filter(|original| original.prefix.is_empty());
    let answers =
        original.map(|original| &original.path).chain(originals).chain(&settings.suite).chain([&settings.out]);
    let own = rebuilt.path.canonicalize()?;
    let is_needed = |path: &PathBuf| own.starts_with(path) || given.contains(path);
    let hidden = answers.flat_map(|path| path.canonicalize()).filter(|path| !is_needed(path)).collect();
    Ok(Some(Reads { allowed: allowed.chain(given.clone()).collect(), hidden }))
}

fn interpreter(script: &Program) -> Option<Program> {
    let line = script.interpreter_line()?;
    let named = line.split_whitespace().find(|word| !word.ends_with("/env") && !word.starts_with('-'))?;
    Program::find(Path::new(named)).ok()
}

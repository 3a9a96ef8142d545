//! The programs under test. Finding one takes its metadata only: it is never opened.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use model::Bytes;
use nix::unistd::{AccessFlags, access};
use serde::{Deserialize, Serialize};

use super::binary::Replica;
use super::python::Script;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Side {
    Original,
    Rebuilt,
}

impl Side {
    pub fn noun(self) -> &'static str {
        match self {
            Side::Original => "original",
            Side::Rebuilt => "rebuild",
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Program {
    /// Absolute, with links left as they are, since a link's name may select an applet.
    /// Behind a prefix, as it was given.
    pub path: PathBuf,
    /// The command through which the program is reached, if any.
    pub prefix: Vec<String>,
}

/// What a worker runs.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Subjects {
    pub original: Option<Program>,
    pub rebuilt: Option<Program>,
    /// `argv[0]`.
    pub name: String,
    /// The browser for web apps.
    pub browser: Option<PathBuf>,
    pub warm_start: bool,
    /// The rebuild is compiled, and can take the fork server.
    pub can_fork: bool,
    /// A Python rebuild's code with probes and mutants, as only its interpreter can read it.
    pub bundle: Bytes,
    /// Copies of compiled programs, with probes or for mutants.
    pub replicas: Vec<Arc<Replica>>,
}

impl Subjects {
    /// For running a helper, such as a build. It stands in the rebuild's place.
    pub fn only(program: Program) -> Self {
        Subjects { name: program.file_name(), rebuilt: Some(program), ..Subjects::default() }
    }

    /// A rebuild that is the original's own file is not opened either.
    pub fn warm_script(&self) -> Option<Script> {
        let is_original =
            |rebuilt: &Program| self.original.as_ref().is_some_and(|original| original.is_same_file(rebuilt));
        let script = Script::of(self.rebuilt.as_ref().filter(|rebuilt| self.warm_start && !is_original(rebuilt))?)?;
        (!is_original(&Program { path: script.path.clone(), prefix: Vec::new() })).then_some(script)
    }

    pub fn program(&self, side: Side) -> Option<&Program> {
        match side {
            Side::Original => self.original.as_ref(),
            Side::Rebuilt => self.rebuilt.as_ref(),
        }
    }

    pub fn programs(&self) -> impl Iterator<Item = &Program> {
        self.original.iter().chain(&self.rebuilt)
    }
}

pub fn search_path() -> Vec<PathBuf> {
    std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()).collect()
}

impl Program {
    pub fn is_executable(path: &Path) -> bool {
        path.is_file() && access(path, AccessFlags::X_OK).is_ok()
    }

    /// A bare name is looked for in the current folder, then on `PATH`.
    pub fn find(given: &Path) -> Result<Program> {
        let shown = given.display();
        ensure!(!given.as_os_str().is_empty(), "the name of a program is empty");
        let is_bare = !given.as_os_str().as_encoded_bytes().contains(&b'/');
        let elsewhere = (is_bare && !given.is_file()).then(|| Self::on_path(given)).flatten();
        let path = elsewhere.as_deref().unwrap_or(given);
        match path.metadata() {
            Err(_) if is_bare => bail!("program `{shown}` not found in the current folder or on PATH"),
            Err(error) => bail!("program `{shown}`: {error}"),
            Ok(found) => ensure!(found.is_file(), "`{shown}` is not a program but a folder or a device"),
        }
        ensure!(Self::is_executable(path), "program `{shown}` is not executable; try `chmod +x {shown}`");
        Ok(Program { path: std::path::absolute(path)?, prefix: Vec::new() })
    }

    pub fn on_path(name: impl AsRef<Path>) -> Option<PathBuf> {
        search_path().into_iter().map(|folder| folder.join(&name)).find(|path| Self::is_executable(path))
    }

    /// A program that lives where `prefix` leads, such as `docker exec -i box`.
    pub fn behind(prefix: &str, path: &Path) -> Result<Program> {
        let mut words = shlex::split(prefix)
            .filter(|words| !words.is_empty())
            .context("the command prefix is empty or has an open quote")?;
        words[0] = Self::find(Path::new(&words[0])).context("the command prefix")?.path.to_string_lossy().into_owned();
        Ok(Program { path: path.to_owned(), prefix: words })
    }

    pub fn file_name(&self) -> String {
        self.path.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    pub fn is_same_file(&self, other: &Program) -> bool {
        let identity = |program: &Program| {
            let found = program.path.metadata().ok().filter(|_| program.prefix.is_empty())?;
            Some((found.dev(), found.ino()))
        };
        identity(self).is_some() && identity(self) == identity(other)
    }

    /// The ways in which the program may spell its own path, longest first.
    pub fn spellings(&self) -> Vec<PathBuf> {
        let mut paths: Vec<_> = [self.path.clone()].into_iter().chain(self.path.canonicalize()).collect();
        paths.sort_by_key(|path| std::cmp::Reverse(path.as_os_str().len()));
        paths.dedup();
        paths
    }

    /// The `#!` line, if the file is a readable script. This opens the file, so it is for
    /// rebuilds and for programs that could not be started.
    pub fn interpreter_line(&self) -> Option<String> {
        use std::io::Read;
        let mut head = Vec::new();
        std::fs::File::open(&self.path).ok()?.take(256).read_to_end(&mut head).ok()?;
        let line = head.strip_prefix(b"#!")?.split(|byte| *byte == b'\n').next()?;
        Some(String::from_utf8_lossy(line).trim_matches(' ').to_owned())
    }
}

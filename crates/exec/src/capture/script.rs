//! Runs a script in the sandbox and an empty folder, with a stand-in for the original.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use model::{Bytes, Case, FileEntry, Step, StepOutcome};
use sandbox::View;

use super::Station;
use super::station::Orders;
use crate::{Executor, Halt, Pool, Program, RunMode, Side, Subjects, search_path};

/// What runs a script.
pub struct Shell<'a> {
    /// That of the original.
    pub pool: &'a Pool,
    /// The first is `argv[0]`.
    pub names: &'a [String],
    /// Adds what the interpreter must be able to read.
    pub show: &'a dyn Fn(&mut View),
}

pub struct Script {
    /// The interpreter, and its arguments before the script's path.
    pub interpreter: Vec<String>,
    pub text: Vec<u8>,
    /// What its folder holds at first.
    pub files: Vec<FileEntry>,
    /// Paths in its folder at which it finds the stand-in, besides `PATH`.
    pub links: Vec<String>,
    pub call_limit: Duration,
    pub limit: Duration,
}

impl Shell<'_> {
    /// The name of the script's file, by which its interpreter speaks of it.
    pub const SCRIPT: &'static str = "script";

    /// Also gives what the script itself did. Running out of time is no error.
    pub fn run(&self, script: Script) -> Result<(Station, StepOutcome)> {
        let (original, mut plan) = self.pool.original().context("there is no original")?;
        let station = Station::new(Orders {
            original: original.prefix.is_empty().then(|| original.path.as_os_str().into()),
            names: self.names.to_vec(),
            shared: vec!["/tmp".into()],
            limit: Some(script.call_limit),
            ..Orders::default()
        })?;
        let file = station.path().join(Self::SCRIPT);
        std::fs::write(&file, &script.text)?;
        plan.writable = Some(station.path().to_owned());
        // Scripts make programs of their own, and run them.
        plan.is_roomy = true;
        plan.views[0].grant(&std::env::current_exe()?);
        plan.views[0].grant(station.path());
        (self.show)(&mut plan.views[0]);
        let wrapper = station.programs().join(Path::new(&self.names[0]).file_name().unwrap_or_default());
        let links = script.links.iter().map(|path| FileEntry::symlink(path.as_str(), wrapper.as_os_str()));
        let args =
            script.interpreter[1..].iter().map(|word| Bytes::from(word.as_str())).chain([file.as_os_str().into()]);
        let path = std::env::join_paths([station.programs()].into_iter().chain(search_path()))?;
        let step = Step { env: [("PATH".into(), path.as_bytes().into())].into(), ..Step::with_args(args) };
        let case = Case { files: links.chain(script.files).collect(), steps: vec![step] };
        case.validate()?;
        let interpreter = Path::new(&script.interpreter[0]);
        let path = if interpreter.is_absolute() { Some(interpreter.to_owned()) } else { Program::on_path(interpreter) };
        let program = Program::find(&path.with_context(|| format!("`{}` is not installed", interpreter.display()))?)?;
        // As the original, it is given its time even while it only waits.
        let subjects = Subjects { name: program.file_name(), original: Some(program), ..Subjects::default() };
        let pool = Pool::new(plan, subjects, 1, self.pool.clock.clone())?;
        let outcome = match pool.with_runner(|runner| runner.run(Side::Original, &case, RunMode::Exact, script.limit)) {
            Ok(ran) => ran.outcome,
            Err(Halt::Stopped(_)) => Default::default(),
            Err(Halt::Trouble(error)) => return Err(error),
        };
        Ok((station, outcome.last().clone()))
    }
}

//! `try`: makes a case of the arguments, stdin and the files that they name.

use std::ffi::OsString;
use std::io::{IsTerminal, Read};
use std::os::fd::AsFd;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use engine::store::{files_named_in, read_case, read_whole};
use model::{Case, Step};
use nix::poll::{PollFd, PollFlags, poll};

use super::output::{Output, complain};
use crate::workflow::{Settings, try_one};

const MAX_BYTES: u64 = 64 << 20;
/// A caller may hand down a pipe that it never writes to or closes.
const STDIN_PATIENCE_MS: u16 = 1500;

pub fn run(settings: &Settings, output: &Output, file: Option<&Path>, env: &[String], args: &[OsString]) -> Result<u8> {
    let case = match file {
        Some(path) => {
            let bytes = if path == Path::new("-") { stdin()? } else { read_whole(path, MAX_BYTES)? };
            read_case(&bytes).with_context(|| format!("{} is not a valid case", path.display()))?
        }
        None => from_arguments(env, args)?,
    };
    let (report, outcome) = try_one(settings, &case)?;
    output.report_with(&report, || engine::report::tried(&report, &case, &outcome))
}

fn stdin() -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    std::io::stdin().take(MAX_BYTES + 1).read_to_end(&mut bytes).context("cannot read stdin")?;
    ensure!(bytes.len() as u64 <= MAX_BYTES, "stdin is over the limit of {} MiB", MAX_BYTES >> 20);
    Ok(bytes)
}

fn from_arguments(env: &[String], args: &[OsString]) -> Result<Case> {
    let mut step = Step::with_args(args.iter().map(OsString::as_os_str));
    for setting in env {
        let (name, value) = setting.split_once('=').with_context(|| format!("--env {setting} is not NAME=VALUE"))?;
        step.env.insert(name.to_owned(), value.into());
    }
    let handle = std::io::stdin();
    if !handle.is_terminal() {
        match poll(&mut [PollFd::new(handle.as_fd(), PollFlags::POLLIN)], STDIN_PATIENCE_MS)? {
            0 => complain("nothing came on stdin, so the case has no input"),
            _ => step.stdin = stdin()?.into(),
        }
    }
    let mut notes = Vec::new();
    let files = files_named_in(&step.args, &mut notes)?;
    notes.iter().for_each(|note| complain(note));
    Ok(Case { files, steps: vec![step] })
}

//! `--log`: each case with its source, why it was kept, each shrink step and merge, and what each source earned.

use std::fs::File;
use std::path::Path;

use anyhow::{Context, Result};
use engine::store::Folder;
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::fmt::time::uptime;
use tracing_subscriber::prelude::*;

const FILE: &str = "debug.log";

pub fn start(out: &Path) -> Result<()> {
    let path = out.join(FILE);
    Folder::at(out).write(FILE, b"")?;
    let file = File::options().append(true).open(&path).with_context(|| format!("cannot write {}", path.display()))?;
    let lines =
        tracing_subscriber::fmt::layer().with_writer(file).with_timer(uptime()).with_level(false).with_target(false);
    let ours = Targets::new().with_target("equivfuzz", LevelFilter::DEBUG);
    Ok(tracing_subscriber::registry().with(lines).with(ours).try_init()?)
}

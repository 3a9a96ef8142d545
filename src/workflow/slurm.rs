//! Submits a campaign to Slurm: a job array of shards, and a merge that waits for them.

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use engine::store::Folder;
use model::shell::quote;

use super::Settings;
use super::campaign::USUAL_BUDGET;

/// For copying the suite before the search and storing it after, besides a tenth of the budget.
const SPARE_TIME: Duration = Duration::from_secs(600);

/// `args` are the campaign's own, without `--slurm`. `cores` are those that `--jobs` asks for: without it a shard
/// uses what it is given. Returns what to tell the user.
pub fn submit(settings: &Settings, shards: usize, cores: Option<usize>, args: &[OsString]) -> Result<String> {
    // In the script, so that `SBATCH_TIMELIMIT` still wins.
    let minutes = |time: Duration| (time + time / 10 + SPARE_TIME).as_secs().div_ceil(60);
    let budget = settings.or_for(USUAL_BUDGET).time;
    let time = budget.map_or(String::new(), |time| format!("#SBATCH --time={}\n", minutes(time)));
    let cores = cores.map_or(String::new(), |cores| format!("#SBATCH --cpus-per-task={cores}\n"));
    let word = |path: &Path| quote(path.as_os_str().as_bytes());
    let suite = word(&std::path::absolute(settings.suite()?)?);
    let out = std::path::absolute(&settings.out)?;
    let night = Folder::at(&out.join(format!(
        "slurm/{}-{}",
        jiff::Timestamp::now().strftime("%Y%m%dT%H%M%S"),
        std::process::id()
    )));
    let (program, home) = (word(&std::env::current_exe()?), word(&night.path));
    let (flags, server_args) = args.split_at(args.iter().position(|arg| arg == "--").unwrap_or(args.len()));
    let words = |args: &[OsString]| args.iter().map(|arg| quote(arg.as_bytes())).collect::<Vec<_>>().join(" ");
    let settings_files: Vec<OsString> =
        flags
            .windows(2)
            .filter(|pair| pair[0] == "--config" || pair[0] == "--accepted")
            .flatten()
            .chain(flags.iter().filter(|flag| {
                flag.as_bytes().starts_with(b"--config=") || flag.as_bytes().starts_with(b"--accepted=")
            }))
            .cloned()
            .collect();
    // A requeued shard finds its own suite again and goes on. Exit status 1 only means findings.
    // The copy of a suite whose last night was trouble ends with status 2, and has a report all the same.
    let shard = format!(
        r#"#!/bin/sh
{time}{cores}own={home}/shard-$SLURM_ARRAY_TASK_ID
if [ -n "$(ls {suite} 2>/dev/null)" ] && [ ! -f "$own/copy/report.json" ]; then
  said=$({program} merge {suite} --suite "$own/suite" --out "$own/copy" 2>&1 >/dev/null)
  [ -f "$own/copy/report.json" ] || {{ printf '%s\n' "$said" >&2; exit 2; }}
fi
{program} {flags} --shard "$SLURM_ARRAY_TASK_ID/{shards}" --share {home}/shared --suite "$own/suite" --out "$own" {server_args}
[ $? -le 1 ]
"#,
        flags = words(flags),
        server_args = words(server_args)
    );
    let merge = format!(
        r#"#!/bin/sh
{time}set --
for k in $(seq 0 {last}); do set -- "$@" {home}/shard-$k/suite; done
exec {program} merge "$@" --shards {shards} --suite {suite} --out {out} {settings_files}
"#,
        last = shards - 1,
        out = word(&out),
        settings_files = words(&settings_files)
    );
    night.write("shard.sh", shard.as_bytes())?;
    night.write("merge.sh", merge.as_bytes())?;
    let array = sbatch(&night, "shard", &[format!("--array=0-{}", shards - 1), "--requeue".into()])?;
    let merging = sbatch(&night, "merge", &[format!("--dependency=afterany:{array}")])?;
    Ok(format!(
        "Submitted {shards} shards as job {array}, and their merge as job {merging}.\nLogs: {}\nAfter the merge: equivfuzz report --out {}\n",
        night.path.display(),
        word(&settings.out)
    ))
}

fn sbatch(night: &Folder, name: &str, flags: &[String]) -> Result<String> {
    let log = format!("--output={}/{name}-%j.log", night.path.display().to_string().replace('%', "%%"));
    let mut command = Command::new("sbatch");
    command.args(["--parsable", "--open-mode=append", &format!("--job-name=equivfuzz-{name}"), &log]).args(flags);
    let output =
        command.arg(night.path.join(format!("{name}.sh"))).output().context("--slurm needs `sbatch` on PATH")?;
    ensure!(
        output.status.success(),
        "sbatch refused the {name} job: {}",
        String::from_utf8_lossy(&output.stderr).trim()
    );
    Ok(String::from_utf8_lossy(&output.stdout).trim().split(';').next().unwrap_or_default().to_owned())
}

//! Runs the command that was asked for.

use std::ffi::OsString;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use clap_complete::Shell;
use engine::report;
use engine::store::{Results, Unfinished, read_accepted};
use model::text::count;
use model::{Overlay, Report};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

use super::arguments::{Arguments, Command, Generated, Runner};
use super::options::Options;
use super::output::{Output, TROUBLE, apart_from_findings, complain, print};
use super::{accept, capture, config, doctor, grading, help, learn, log, mcp, relay, rerecord, show, trying};
use crate::workflow::{self, CraftOrder, Focus, Settings};

pub fn main() -> ExitCode {
    let arguments = help::parse();
    let ran = std::panic::catch_unwind(|| run(arguments))
        .unwrap_or_else(|_| Err(anyhow::anyhow!("this is a bug in equivfuzz")));
    ExitCode::from(ran.unwrap_or_else(|error| {
        complain(&format!("{error:#}"));
        TROUBLE
    }))
}

/// The name of a command that leaves a report under `--out`.
fn keeps_results(command: &Command) -> Option<&'static str> {
    match command {
        Command::Compare { .. } => Some("compare"),
        Command::Record { .. } => Some("record"),
        Command::Check { .. } => Some("check"),
        Command::Campaign { .. } => Some("campaign"),
        Command::Merge { .. } => Some("merge"),
        Command::Grade { .. } => Some("grade"),
        _ => None,
    }
}

/// However a command ends, the results of the one before cannot pass for its own.
fn run(Arguments { command, options: flags, config }: Arguments) -> Result<u8> {
    relay::end_with_server()?;
    let file = if matches!(command, Command::Doctor | Command::Mcp | Command::Generate { .. }) {
        Ok(Options::default())
    } else if config.is_none() && grading::is_judged_here(&command) {
        config::pass_over_usual();
        Ok(Options::default())
    } else {
        config::read(config.as_deref())
    };
    let name = keeps_results(&command);
    let this = Unfinished::now(name.unwrap_or_default());
    let out = flags.out.clone().or_else(|| file.as_ref().ok()?.out.clone()).unwrap_or(Settings::default().out);
    let ran = file.and_then(|file| dispatch(command, flags, &file, &this));
    if let Err(error) = &ran
        && name.is_some()
        && out.is_dir()
    {
        // The error itself matters more than a failure to record it.
        _ = Results::at(&out).mark(&Unfinished { failure: Some(format!("{error:#}")), ..this });
    }
    ran
}

fn dispatch(command: Command, mut flags: Options, file: &Options, this: &Unfinished) -> Result<u8> {
    let given = std::env::args_os().skip(1).map(|arg| arg.as_os_str().into());
    let mut base =
        Settings { invocation: ["equivfuzz".into()].into_iter().chain(given).collect(), ..Settings::default() };
    take_programs(&command, &mut flags, &mut base);
    let options = flags.clone().over(file);
    let output = Output::new(options.format.unwrap_or_default(), flags.out.as_deref());
    base.on_progress = output.progress();
    let settings = options.settings(&base)?;
    if !matches!(command, Command::Accept { .. }) {
        // A settings file may name it before anything is accepted, and a flag may not.
        flags.accepted.as_deref().map(read_accepted).transpose()?;
    }
    let results = Results::at(&settings.out);
    if keeps_results(&command).is_some() {
        results.mark(this)?;
    }
    if keeps_results(&command).is_some()
        || matches!(
            command,
            Command::Audit { .. }
                | Command::Learn { .. }
                | Command::Craft { .. }
                | Command::Score { .. }
                | Command::Task { .. }
                | Command::Rerecord { .. }
                | Command::Capture { .. }
        )
    {
        for signal in [SIGINT, SIGTERM, SIGHUP] {
            // The first signal ends the search with a report; a second Ctrl-C ends everything.
            if signal == SIGINT {
                signal_hook::flag::register_conditional_shutdown(signal, TROUBLE.into(), settings.interrupt.clone())?;
            }
            signal_hook::flag::register(signal, settings.interrupt.clone())?;
        }
    }
    if settings.log {
        log::start(&settings.out)?;
    }
    let publish = |report: Report| {
        let report = Report { ended: Some(model::text::timestamp()), ..report };
        // Each is tried, so that a full disk or a broken stdout loses only one copy.
        let saved = results.save(this, &report);
        output.report(&report).and_then(|status| saved.map(|()| status))
    };
    match command {
        Command::Compare { .. } => publish(workflow::compare(&settings)?),
        Command::Record { .. } => publish(workflow::record(&settings)?),
        Command::Rerecord { undo, .. } => rerecord::run(&settings, &output, undo).map(|()| 0),
        Command::Capture { include, command, .. } => capture::run(&settings, &output, &command, &include),
        Command::Learn { .. } => {
            output.ensure_text_or_json()?;
            learn::print(&workflow::learn(&settings)?, &output)
        }
        Command::Check { finding, feature, changed, original, .. } => publish(workflow::check(
            &settings,
            &Focus { findings: finding, features: feature, changed, shrinks: original.is_some() },
        )?),
        Command::Audit { mutants, .. } => {
            output.ensure_text_or_json()?;
            let audit = workflow::audit(&settings, mutants.map(usize::from))?;
            output.either(&report::audit_text(&audit), &audit)?;
            audit.notes.iter().for_each(|note| complain(note));
            Ok(u8::from(!audit.is_clean()))
        }
        Command::Campaign { slurm, original, .. } => {
            let pairs = if original.is_some() || file.pair.is_empty() {
                vec![settings.clone()]
            } else {
                config::pairs(&flags, file, &settings)?
            };
            ensure!(
                pairs.iter().all(|pair| pair.original.is_some() && pair.rebuilt.is_some()),
                "a campaign needs ORIGINAL and REBUILT, or --config with a [[pair]] for each"
            );
            match slurm {
                Some(shards) => {
                    let cores = flags.jobs.or(file.pair.iter().map(|pair| pair.jobs).fold(file.jobs, Ord::max));
                    print(&workflow::submit(&settings, shards.into(), cores, &without_slurm_flag())?).map(|()| 0)
                }
                None => publish(workflow::campaign(&settings, &pairs)?),
            }
        }
        Command::Merge { sources, shards } => {
            let pairs = config::pairs(&flags, file, &settings)?;
            let report = workflow::merge(&settings, &pairs, &sources, shards.map(usize::from))?;
            let status = apart_from_findings(&report);
            publish(report).map(|_| status)
        }
        Command::Report => {
            let report = last_report(&results)?;
            output.report(&report).map(|_| apart_from_findings(&report))
        }
        Command::Try { case, env, args, .. } => trying::run(&settings, &output, case.as_deref(), &env, &args),
        Command::Show { ids } => show::run(&settings, &output, &ids),
        Command::Accept { ids, reason } => {
            accept::run(&settings, &output, options.accepted_file(), &ids, &reason).map(|()| 0)
        }
        Command::Prune => {
            let (kept, removed, notes) = workflow::prune(settings.suite()?)?;
            notes.iter().for_each(|note| complain(note));
            output
                .either(
                    &format!("Kept {}, removed {removed}.\n", count(kept, "case")),
                    &serde_json::json!({"schema": Report::SCHEMA, "kept": kept, "removed": removed}),
                )
                .map(|()| 0)
        }
        Command::Export { runner: Runner::Programbench, reference } => grading::export(&settings, &output, &reference),
        Command::Grade { submission, reference } => grading::grade(&settings, &output, this, &submission, &reference),
        Command::Task { removed, whole } => {
            let task = workflow::verify_task(&settings, &removed, &whole)?;
            output.either(&report::task_text(&task), &task).map(|()| u8::from(!task.valid))
        }
        Command::Craft { source, program, include, build, masker, tasks } => {
            output.ensure_text_or_json()?;
            let order =
                CraftOrder { source, program, included: include, build, masker, most_tasks: tasks.map(usize::from) };
            let crafted = workflow::craft(&settings, &order, &output.status())?;
            output.either(&report::crafted_text(&crafted, &settings.out), &crafted)?;
            crafted.notes.iter().for_each(|note| complain(note));
            Ok(u8::from(crafted.tasks.is_empty()))
        }
        Command::Score { task, attempt } => {
            output.ensure_text_or_json()?;
            let score = workflow::score(&settings, &task, attempt.as_deref())?;
            output.either(&report::score_text(&score), &score).map(|()| u8::from(!score.resolved))
        }
        Command::Doctor => doctor::run(&settings, &output),
        Command::Mcp => mcp::serve().map(|()| 0),
        Command::Generate { what } => print(&generate(what)?).map(|()| 0),
    }
}

/// After a command that left no report, one that says so.
fn last_report(results: &Results) -> Result<Report> {
    let Some(unfinished) = results.unfinished()? else { return results.report() };
    let name = format!("unfinished {}", unfinished.command);
    let report = Report::of_trouble(&unfinished.command, name, unfinished.to_string());
    Ok(Report { notes: vec![results.way_to_older()], ..report })
}

fn take_programs(command: &Command, flags: &mut Options, base: &mut Settings) {
    let (original, rebuilt, args) = match command {
        Command::Compare { original, rebuilt, args } => (Some(original), Some(rebuilt), args.as_slice()),
        Command::Campaign { original, rebuilt, args, .. } => (original.as_ref(), rebuilt.as_ref(), args.as_slice()),
        Command::Try { original, rebuilt, .. } => (Some(original), Some(rebuilt), &[][..]),
        Command::Record { original, args } => (Some(original), None, args.as_slice()),
        Command::Audit { rebuilt, original, .. } => (original.as_ref(), Some(rebuilt), &[][..]),
        Command::Rerecord { original, .. } => (original.as_ref(), None, &[][..]),
        Command::Learn { original } | Command::Capture { original, .. } => (Some(original), None, &[][..]),
        Command::Check { rebuilt, original, .. } => (original.as_ref(), Some(rebuilt), &[][..]),
        _ => return,
    };
    (flags.original, flags.rebuilt) = (original.cloned(), rebuilt.cloned());
    flags.args = args.iter().map(|arg| arg.to_string_lossy().into_owned()).collect();
    flags.template.clone_from(&flags.args);
    base.args = args.iter().map(|arg| arg.as_os_str().into()).collect();
}

fn without_slurm_flag() -> Vec<OsString> {
    let mut args: Vec<OsString> = std::env::args_os().skip(1).collect();
    while let Some(at) = args
        .iter()
        .take_while(|arg| *arg != "--")
        .position(|arg| arg == "--slurm" || arg.as_encoded_bytes().starts_with(b"--slurm="))
    {
        args.drain(at..at + 1 + usize::from(args[at] == "--slurm"));
    }
    args
}

fn generate(what: Generated) -> Result<String> {
    let mut text = Vec::new();
    let mut command = help::definition();
    let mut complete = |shell: Shell| clap_complete::generate(shell, &mut command, "equivfuzz", &mut text);
    match what {
        Generated::Bash => complete(Shell::Bash),
        Generated::Zsh => complete(Shell::Zsh),
        Generated::Fish => complete(Shell::Fish),
        Generated::Skill => return Ok(include_str!("../../skills/equivfuzz/SKILL.md").to_owned()),
        Generated::Man => return help::manual_page(),
        Generated::InterfaceSchema => return Ok(serde_json::to_string_pretty(&schemars::schema_for!(Overlay))? + "\n"),
        Generated::Schema => return Ok(serde_json::to_string_pretty(&schemars::schema_for!(Report))? + "\n"),
    }
    Ok(String::from_utf8(text)?)
}

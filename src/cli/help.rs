//! Which settings each command takes. `--help`, completions and the manual page all show just those.

use anyhow::Result;
use clap::{Arg, Args, Command, CommandFactory, FromArgMatches};
use clap_mangen::Man;
use model::text::pattern;

use super::arguments::{self, Arguments, Flags};

/// For the commands that generate cases.
const SEARCH: &str = "time cases seed docs seeds dictionary source coverage mode original-prefix generator shard share";
const AIM: &str = "interface focus skip";
/// For the commands that run programs.
const RUN: &str = "timeout sandbox browser confine-reads allow-read jobs log out format config";
const JUDGE: &str = "compare tolerate accepted";
const RESULTS: &str = "suite out format config";

fn applies(command: &str, setting: &str) -> bool {
    let groups: &[&str] = match command {
        "compare" | "campaign" => &[SEARCH, AIM, RUN, JUDGE, "name suite no-warm-start"],
        "record" => &[SEARCH, AIM, RUN, "name suite tolerate"],
        "capture" => &["name suite docs time timeout sandbox confine-reads allow-read jobs log out format config"],
        "rerecord" => &[RUN, "suite original-prefix"],
        "learn" => &[RUN, "name time cases seed docs seeds interface original-prefix"],
        "check" => &[AIM, RUN, JUDGE, "name suite time cases no-warm-start source coverage original-prefix"],
        "audit" => &[RUN, "name suite interface tolerate time seed compare original-prefix"],
        "try" => &[RUN, JUDGE, "name suite mode interface original-prefix"],
        "grade" => &[RUN, "name suite time compare tolerate"],
        "task" => &[RUN, "name suite compare no-warm-start"],
        "craft" => &[RUN, "name suite time no-warm-start"],
        "score" => &["timeout sandbox browser jobs allow-read format config"],
        "export" => &[RESULTS, "compare tolerate"],
        "merge" | "accept" => &[RESULTS, "accepted"],
        "show" => &[RESULTS],
        "prune" => &["suite format config"],
        "report" => &["out format config"],
        "doctor" => &["sandbox format"],
        _ => &[],
    };
    groups.iter().flat_map(|group| group.split(' ')).any(|known| known == setting)
}

/// What a setting means to one command, where that is not what it usually means.
fn meaning(command: &str, setting: &str) -> Option<&'static str> {
    Some(match (command, setting) {
        ("campaign", "time") => "Stop after this long, such as 30s or 5m [default: 10m, unless --cases is given]",
        ("check", "time") => {
            "Stop after this long, such as 30s or 5m; the next check goes on with the rest [default: run every case]"
        }
        ("grade", "time") => "Stop after this long, such as 30s or 5m [default: run every case]",
        ("grade", "timeout") => "Time limit for one run [default: 20s, as in the exported tests]",
        ("record", "source") => "Source code in any language, file or folder, to take constants from; repeatable",
        ("record", "coverage") => {
            "What guides the search: behaviour, or blocks, which reads the original [default: behaviour]"
        }
        ("learn", "time") => "How long to learn and try things, such as 30s or 5m [default: 10s]",
        ("audit", "time") => "Stop after this long, such as 30s or 5m [default: 60s]",
        ("audit", "suite") => "The suite to audit, and with --original to extend (required)",
        ("check", "cases") => {
            "Stop after this many cases, last time's failures first; the next check goes on with the rest"
        }
        ("craft", "time") => "Stop after this long, such as 30s or 5m [default: try every behaviour]",
        ("craft", "out") => "Where the tasks are written [default: .equivfuzz]",
        ("score", "allow-read") => {
            "A file or folder that the attempt may read, besides the system and itself; repeatable"
        }
        ("check" | "audit" | "grade" | "task" | "craft", "name") => {
            "argv[0] for the program [default: as the suite was recorded]"
        }
        ("check", "source") => "The rebuild's source in any language, to list the documented words that it lacks",
        ("capture", "time") => "Stop the command after this long, such as 30s or 5m [default: wait for it]",
        ("record" | "capture", "suite") => "The suite to write or extend (required)",
        ("rerecord", "suite") => "The suite to record anew (required)",
        ("try" | "learn" | "audit" | "task" | "rerecord" | "capture", "out") => {
            "Where the debug log goes [default: .equivfuzz]"
        }
        ("campaign", "suite") => "The suite to replay and extend (required)",
        ("try", "suite") => "Add the case to this suite",
        ("merge", "suite") => "The suite to write or extend (required)",
        ("prune", "suite") => "The suite to shrink (required)",
        ("show" | "accept", "suite") => "Look in this suite too",
        ("check" | "export" | "grade" | "task" | "craft", "suite") => "The suite to read (required)",
        ("show", "format") => "text, json, or markdown for a bug report [default: text]",
        ("export", "out") => "Where the tests are written [default: .equivfuzz]",
        (
            "learn" | "accept" | "audit" | "export" | "grade" | "task" | "craft" | "score" | "prune" | "doctor"
            | "rerecord" | "capture",
            "format",
        ) => "text or json [default: text]",
        _ => return None,
    })
}

fn with_settings(takes: impl Fn(&str, &str) -> bool) -> Command {
    let flags = Flags::augment_args(Command::new(""));
    arguments::Command::command().mut_subcommands(|command| {
        let name = command.get_name().to_owned();
        let own = flags.get_arguments().filter(|setting| takes(&name, setting.get_long().unwrap_or_default()));
        command.args(own.map(|setting| worded_for(&name, setting.clone().display_order(None))))
    })
}

fn worded_for(command: &str, setting: Arg) -> Arg {
    match meaning(command, setting.get_long().unwrap_or_default()) {
        Some(meaning) => setting.help(meaning).hide_possible_values(true),
        None => setting,
    }
}

pub fn definition() -> Command {
    with_settings(applies)
}

pub fn takes(command: &str, flag: &str) -> bool {
    let root = definition();
    root.find_subcommand(command).into_iter().flat_map(Command::get_arguments).any(|own| own.get_long() == Some(flag))
}

/// Exits for `--help`, or with a message for what cannot be parsed.
pub fn parse() -> Arguments {
    definition().get_matches();
    // `Flags` can be filled only from a command that defines them all.
    let matches = with_settings(|_, _| true).get_matches();
    let parsed = || -> Result<Arguments, clap::Error> {
        let Flags { options, config } = Flags::from_arg_matches(matches.subcommand().map_or(&matches, |(_, own)| own))?;
        Ok(Arguments { command: arguments::Command::from_arg_matches(&matches)?, options, config })
    };
    parsed().unwrap_or_else(|error| error.exit())
}

/// One page, with a section for each command.
pub fn manual_page() -> Result<String> {
    let mut root = definition().disable_help_subcommand(true);
    root.build();
    let (mut text, man) = (Vec::new(), Man::new(root.clone()));
    man.render_title(&mut text)?;
    man.render_name_section(&mut text)?;
    man.render_synopsis_section(&mut text)?;
    let mut page = String::from_utf8(text)?;
    for (at, command) in [&root].into_iter().chain(root.get_subcommands()).enumerate() {
        let (mut text, man) = (Vec::new(), Man::new(command.clone()));
        man.render_description_section(&mut text)?;
        if at > 0 {
            man.render_synopsis_section(&mut text)?;
            man.render_options_section(&mut text)?;
        }
        man.render_extra_section(&mut text)?;
        let text = String::from_utf8(text)?.replace(".SH EXTRA", ".PP").replace(".SH DESCRIPTION\n", "");
        let title =
            if at > 0 { format!("EQUIVFUZZ {}", command.get_name().to_uppercase()) } else { "DESCRIPTION".into() };
        page += &format!(".SH \"{title}\"\n{}", pattern!(r"(?m)^\.SH").replace_all(&text, ".SS"));
    }
    Ok(page)
}

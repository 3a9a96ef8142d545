//! What `--help`, completions and the manual page show. Every command accepts every setting, and lists those that apply.

use anyhow::Result;
use clap::{Arg, Command, CommandFactory, FromArgMatches};
use clap_mangen::Man;

use super::arguments::Arguments;
use crate::model::text::pattern;

/// For the commands that generate cases.
const SEARCH: &[&str] = &[
    "time",
    "cases",
    "seed",
    "docs",
    "seeds",
    "dictionary",
    "source",
    "coverage",
    "mode",
    "original-prefix",
    "generator",
];
const AIM: &[&str] = &["interface", "focus", "skip"];
/// For the commands that run programs.
const RUN: &[&str] = &["name", "timeout", "sandbox", "browser"];
const READS: &[&str] = &["confine-reads", "allow-read"];
/// For the commands that run many cases.
const MANY: &[&str] = &["jobs", "log"];
const JUDGE: &[&str] = &["compare", "tolerate", "accepted"];
const RESULTS: &[&str] = &["suite", "out", "format", "config"];

fn applies(command: &str, setting: &str) -> bool {
    let groups: &[&[&str]] = match command {
        "compare" => &[SEARCH, AIM, RUN, MANY, JUDGE, RESULTS, &["no-warm-start"]],
        "campaign" => &[SEARCH, AIM, RUN, MANY, JUDGE, RESULTS, &["no-warm-start", "shard", "share"]],
        "record" => &[SEARCH, AIM, RUN, MANY, RESULTS, &["shard", "share", "tolerate"]],
        "learn" => &[
            RUN,
            &["time", "cases", "seed", "jobs", "docs", "seeds", "interface", "original-prefix", "format", "config"],
        ],
        "check" => &[AIM, RUN, MANY, JUDGE, RESULTS, &["time", "cases", "no-warm-start", "source"]],
        "audit" => &[
            RUN,
            &[
                "interface",
                "tolerate",
                "time",
                "jobs",
                "seed",
                "compare",
                "original-prefix",
                "suite",
                "format",
                "config",
            ],
        ],
        "try" => &[RUN, JUDGE, &["original-prefix", "suite", "format", "config"]],
        "grade" => &[RUN, RESULTS, &["time", "jobs", "compare", "tolerate"]],
        "task" => &[RUN, &["jobs", "compare", "no-warm-start", "suite", "format", "config"]],
        "craft" => &[RUN, MANY, RESULTS, &["time", "no-warm-start"]],
        "score" => &[&["timeout", "sandbox", "browser", "jobs", "allow-read", "format", "config"]],
        "export" => &[RESULTS, &["compare", "tolerate"]],
        "merge" => &[RESULTS, &["accepted"]],
        "accept" => &[RESULTS, &["accepted"]],
        "show" => &[RESULTS],
        "prune" => &[&["suite", "format", "config"]],
        "report" => &[&["out", "format", "config"]],
        "doctor" => &[&["sandbox", "format"]],
        _ => &[],
    };
    let runs_rebuild = matches!(command, "compare" | "campaign" | "check" | "audit" | "try" | "grade" | "task");
    groups.iter().any(|group| group.contains(&setting)) || (runs_rebuild && READS.contains(&setting))
}

/// What a setting means to one command, where that is not what it usually means.
fn meaning(command: &str, setting: &str) -> Option<&'static str> {
    Some(match (command, setting) {
        ("campaign", "time") => "Stop after this long, such as 30s or 5m [default: 10m, unless --cases is given]",
        ("check" | "grade", "time") => "Stop after this long, such as 30s or 5m [default: run every case]",
        ("learn", "time") => "How long to learn and try things, such as 30s or 5m [default: 10s]",
        ("audit", "time") => "Stop after this long, such as 30s or 5m [default: 60s]",
        ("audit", "suite") => "The suite to audit, and with --original to extend (required)",
        ("check", "cases") => "Run only this many cases, last time's failures first",
        ("craft", "time") => "Stop after this long, such as 30s or 5m [default: try every behaviour]",
        ("craft", "out") => "Where the tasks are written [default: .equivfuzz]",
        ("score", "allow-read") => {
            "A file or folder that the attempt may read, besides the system and itself; repeatable"
        }
        ("check" | "audit" | "grade" | "task" | "craft", "name") => {
            "argv[0] for the program [default: as the suite was recorded]"
        }
        ("check", "source") => "The rebuild's source in any language, to list the documented words that it lacks",
        ("record", "suite") => "The suite to write or extend (required)",
        ("campaign", "suite") => "The suite to replay and extend (required)",
        ("try", "suite") => "Add the case to this suite",
        ("merge", "suite") => "The suite to write or extend (required)",
        ("prune", "suite") => "The suite to shrink (required)",
        ("show" | "accept", "suite") => "Look in this suite too",
        ("check" | "export" | "grade" | "task" | "craft", "suite") => "The suite to read (required)",
        ("export", "out") => "Where the tests are written [default: .equivfuzz]",
        (
            "learn" | "accept" | "audit" | "show" | "export" | "grade" | "task" | "craft" | "score" | "prune"
            | "doctor",
            "format",
        ) => "text or json [default: text]",
        _ => return None,
    })
}

fn shown_to(command: &str, setting: &Arg) -> Arg {
    let name = setting.get_long().unwrap_or_default();
    let shown = setting.clone().hide(!applies(command, name));
    match meaning(command, name) {
        Some(meaning) => shown.help(meaning).hide_possible_values(true),
        None => shown,
    }
}

/// A command's own copy of a global flag takes the place of the one that it would inherit.
pub fn definition() -> Command {
    let root = Arguments::command();
    let settings: Vec<Arg> = root.get_arguments().filter(|arg| arg.is_global_set()).cloned().collect();
    root.mut_args(|arg| arg.hide(true)).mut_subcommands(|command| {
        let name = command.get_name().to_owned();
        command.args(settings.iter().map(|setting| shown_to(&name, setting)))
    })
}

/// Exits for `--help`, or with a message for what cannot be parsed.
pub fn parse() -> Arguments {
    Arguments::from_arg_matches(&definition().get_matches()).unwrap_or_else(|error| error.exit())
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

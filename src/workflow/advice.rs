//! Spells the commands that a report's next steps recommend.

use engine::report::{Situation, next_steps};
use learn::Section;
use model::text::pattern;
use model::{Case, Interface, ProgramKind, Report, shell};

use super::Settings;
use super::session::Session;

/// A search is still rising if its last third brought one behaviour in this many.
const BEHAVIOURS_A_LATE_ONE: u64 = 5;

pub fn advise(session: &Session, interface: &Interface, mut sections: Vec<Section>, own: &[Case], report: &mut Report) {
    let settings = session.settings;
    // A caller from Rust has no command line to repeat.
    if session.mode != ProgramKind::Cli || settings.invocation.is_empty() {
        return;
    }
    let again = |more: &str| {
        let mut words: Vec<String> = settings.invocation.iter().map(shell::quote).collect();
        let template = words.split_off(words.iter().position(|word| word == "--").unwrap_or(words.len()));
        let is_budget = |word: &String| more.starts_with("--time") && pattern!("^--(time|cases)(=|$)").is_match(word);
        while let Some(at) = words.iter().position(is_budget) {
            words.drain(at..words.len().min(at + 1 + usize::from(!words[at].contains('='))));
        }
        [words, vec![more.to_owned()], template].concat().join(" ")
    };
    let is_rising = report.curve.last().is_some_and(|last| {
        let earlier = report.curve.iter().rfind(|point| point.cases * 3 <= last.cases * 2).unwrap_or(last);
        (last.behaviours - earlier.behaviours) * BEHAVIOURS_A_LATE_ONE > last.behaviours
    });
    Section::keep_unused(&mut sections, own, interface);
    let situation = Situation {
        has_uses: !own.is_empty(),
        unused: sections,
        again: &again,
        learn: learn_command(settings, &session.subjects.name),
        has_samples: !settings.seeds.is_empty(),
        knows_nothing: interface.is_bare() && settings.docs.is_empty() && settings.aim.template.is_empty(),
        is_rising,
        seconds: settings.whole_time.map_or(report.seconds, |time| time.as_secs_f64()),
    };
    report.next_steps = next_steps(report, &situation);
}

fn learn_command(settings: &Settings, name: &str) -> String {
    let word = |path: &std::path::PathBuf| shell::quote(path.as_os_str().as_encoded_bytes());
    let mut words = vec!["equivfuzz learn".to_owned()];
    words.extend(settings.original.iter().map(word));
    let is_renamed = settings.original.as_ref().is_some_and(|path| !path.ends_with(name));
    words.extend(is_renamed.then(|| format!("--name {}", shell::quote(name))));
    words.extend(settings.original_prefix.iter().map(|prefix| format!("--original-prefix {}", shell::quote(prefix))));
    for (flag, paths) in [("docs", &settings.docs), ("seeds", &settings.seeds)] {
        words.extend(paths.iter().map(|path| format!("--{flag} {}", word(path))));
    }
    words.join(" ")
}

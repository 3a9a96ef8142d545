//! Asks for the options that the docs leave out. Complaints, hints and completion scripts all name some.

use std::collections::BTreeSet;

use exec::Halt;
use model::text::pattern;
use model::words::before_usage;
use model::{Command, Opt};

use super::messages::options_named_in;
use super::probe::{NONSENSE, Prober};

/// Parsers that take a prefix list all that it fits, and the empty one fits every option.
const EVERY_PREFIX: &str = "--=";
/// The usual ways to ask for a completion script.
const COMPLETIONS: [&str; 4] = ["--completions", "--generate-completion", "completions", "completion"];
/// A shorter answer is no script.
const LEAST_SCRIPT_BYTES: usize = 300;
const MAX_HEARD: usize = 60;

/// Each is only a guess, until the original has been asked about it.
pub fn options(prober: &Prober, command: &Command) -> Result<Vec<Opt>, Halt> {
    let spellings = || command.options.iter().flat_map(|option| &option.names);
    let mut heard = BTreeSet::new();
    let ask = |args: &[&str]| prober.pool.with_runner(|runner| prober.ask(runner, &command.path, args));
    let mut requests = Vec::from_iter(spellings().filter(|name| name.contains("complet")).cloned());
    let questions = [EVERY_PREFIX].into_iter().chain(COMPLETIONS.into_iter().filter(|word| word.starts_with('-')));
    for question in questions.filter(|_| prober.has_time()) {
        let reply = ask(&[question])?;
        let said = before_usage(reply.message());
        let named = options_named_in(&said).filter(|name| name.starts_with("--") && *name != question);
        heard.extend(named.map(str::to_owned));
    }
    requests.extend(heard.iter().filter(|name| name.contains("complet")).cloned().chain(COMPLETIONS.map(String::from)));
    for request in requests.iter().filter(|_| command.path.is_empty() && prober.has_time()) {
        // To a program that takes the word for an operand, the name of a shell would be one too.
        if !request.starts_with('-')
            && ask(&[request])?.printed().replace(request, NONSENSE) == ask(&[NONSENSE])?.printed()
        {
            continue;
        }
        let script = ask(&[request, "bash"])?.outcome.stdout;
        if script.len() > LEAST_SCRIPT_BYTES && script.text().contains("COMPREPLY") {
            heard.extend(
                pattern!("--[a-z][a-z0-9-]*[a-z0-9]").find_iter(&script.text()).map(|name| name.as_str().into()),
            );
            heard.extend(request.starts_with('-').then(|| request.clone()));
            break;
        }
    }
    // A prefix of a known option would pass for another.
    heard.retain(|name| !spellings().any(|known| known.starts_with(name.as_str())));
    Ok(heard
        .into_iter()
        .take(MAX_HEARD)
        .map(|name| Opt { names: vec![name], hidden: true, ..Opt::default() })
        .collect())
}

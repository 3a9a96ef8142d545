//! Builds the model of an interface from the docs and from what the original says about itself.

use std::collections::HashSet;
use std::time::Duration;

use super::help::{self, extend_once};
use super::probe::{NONSENSE, Prober, Reply};
use super::{Document, Line, examples, usage, vocabulary};
use crate::exec::{Halt, Pool, Runner};
use crate::model::text::pattern;
use crate::model::{Command, Interface, Opt};

const MAX_COMMANDS: usize = 250;
const MAX_DEPTH: usize = 3;
const MAX_FORMS: usize = 12;

/// For a program that cannot be asked, such as a server.
pub fn interface_from_docs(name: &str, documents: &[Document]) -> Interface {
    let mut interface = Interface::blank();
    documents.iter().for_each(|document| read_options(&mut interface.commands[0], &document.text));
    finish(name, &mut interface, documents);
    interface
}

pub fn survey(pool: &Pool, name: &str, given: &[Document], patience: Duration) -> Result<Interface, Halt> {
    let prober = Prober { pool, patience, share: 0.25 };
    let mut documents = own_help(&prober)?;
    let root_help = documents.first().map(|document| document.text.clone()).unwrap_or_default();
    documents.extend_from_slice(given);
    let mut interface = Interface::blank();
    documents.iter().for_each(|document| read_options(&mut interface.commands[0], &document.text));
    let mut helps = vec![root_help];
    let mut parent = 0;
    while parent < interface.commands.len() && interface.commands.len() < MAX_COMMANDS {
        let texts: Vec<&str> = if parent == 0 {
            documents.iter().map(|document| document.text.as_str()).collect()
        } else {
            vec![&helps[parent]]
        };
        for (command, text) in subcommands(&prober, &interface.commands[parent].path, &texts)? {
            interface.commands.push(command);
            helps.push(text);
        }
        parent += 1;
    }
    documents.extend(helps[1..].iter().map(|text| Document::plain(text)));
    finish(name, &mut interface, &documents);
    for at in 0..interface.commands.len() {
        // An option that a subcommand repeats from above is the same option.
        let (above, rest) = interface.commands.split_at_mut(at);
        let command = &mut rest[0];
        let inherited = |option: &Opt| {
            above.iter().filter(|other| command.path.starts_with(&other.path)).flat_map(|other| &other.options).any(
                |known| {
                    known.names == option.names
                        && (known.takes, &known.value.name) == (option.takes, &option.value.name)
                },
            )
        };
        command.options = command.options.iter().filter(|option| !inherited(option)).cloned().collect();
        if !command.options.is_empty() && prober.has_time() || at == 0 {
            prober.check_options(command)?;
        }
    }
    // A command-line program is sent no requests, whatever its docs mention.
    interface.vocabulary.routes.clear();
    mine_examples(&mut interface);
    Ok(interface)
}

fn read_options(command: &mut Command, text: &str) {
    help::options(text).into_iter().for_each(|option| help::merge(command, option));
}

fn looks_like_help(text: &str) -> bool {
    pattern!(r"(?im)usage|^\s+--?[a-z]\w*\b.*(\s\s|\t)|^\w*\s*commands(:|$)").is_match(text)
}

/// Also follows a help text that points to a longer one.
fn own_help(prober: &Prober) -> Result<Vec<Document>, Halt> {
    let mut documents: Vec<Document> = Vec::new();
    let mut requests: Vec<String> = vec!["--help".into(), "-h".into()];
    let mut at = 0;
    while let Some(request) = requests.get(at).cloned().filter(|_| at < 8) {
        let args: Vec<&str> = request.split_whitespace().collect();
        let document = Document::plain(&prober.pool.with_runner(|runner| prober.ask(runner, &[], &args))?.printed());
        if looks_like_help(&document.text) && !documents.iter().any(|known| known.text == document.text) {
            let pointer =
                pattern!(r"(?im)(--help[ =-](?:all|full|long)|--(?:long|full|all)-help)\b|^\s*(?:-h/)?(-H)\b.*help");
            extend_once(
                &mut requests,
                pointer.captures_iter(&document.text).map(|found| found.extract::<1>().1[0].to_owned()),
            );
            documents.push(document);
        }
        if at == 1 && documents.iter().all(|document| document.text.len() < 300) {
            extend_once(&mut requests, ["help", "-help", ""].map(String::from));
        }
        at += 1;
    }
    Ok(documents)
}

/// The candidates to which the program answers otherwise than to a made-up word, each with its help.
fn subcommands(prober: &Prober, path: &[String], texts: &[&str]) -> Result<Vec<(Command, String)>, Halt> {
    let in_usage = texts
        .iter()
        .flat_map(|text| usage::read_all(text))
        .filter_map(|usage| Some(vec![usage.words.strip_prefix(path)?.first()?.clone()]));
    let mut candidates: Vec<Vec<String>> =
        texts.iter().flat_map(|text| help::subcommands(text)).chain(in_usage).collect();
    let mut seen: HashSet<String> = path.iter().cloned().collect();
    candidates.retain(|names| names.first().is_some_and(|name| seen.insert(name.clone())));
    candidates.truncate(MAX_COMMANDS);
    if candidates.is_empty() || path.len() >= MAX_DEPTH {
        return Ok(Vec::new());
    }
    let ways = |word: &str| {
        [vec![word.to_owned(), "--help".into()], vec!["help".into(), word.to_owned()], vec![word.to_owned()]]
    };
    let ask = |runner: &mut Runner, args: &[String]| {
        prober.ask(runner, path, &args.iter().map(String::as_str).collect::<Vec<_>>())
    };
    let made_up: Vec<Reply> =
        prober.pool.map(&ways(NONSENSE), |runner, args| ask(runner, args)).into_iter().collect::<Result<_, _>>()?;
    let found = prober.pool.map(&candidates, |runner, names| -> Result<_, Halt> {
        let word = &names[0];
        for (way, (args, other)) in ways(word).iter().zip(&made_up).enumerate() {
            let reply = ask(runner, args)?;
            let text = Document::plain(&reply.printed()).text;
            let is_own = reply.printed() != other.printed().replace(NONSENSE, word)
                && (reply.complaint.is_none() || reply.complaint != other.complaint);
            let has_help = looks_like_help(&text) && !texts.contains(&text.as_str());
            if is_own && (has_help || (way == 2 && other.complaint.is_some())) {
                let mut command =
                    Command { path: [path, &names[..1]].concat(), aliases: names[1..].to_vec(), ..Command::default() };
                let text = if has_help && word != "help" { text } else { String::new() };
                read_options(&mut command, &text);
                return Ok(Some((command, text)));
            }
        }
        Ok(None)
    });
    found.into_iter().filter_map(Result::transpose).collect()
}

/// Adds all that needs no run: operands, variables, files, examples and vocabulary.
fn finish(name: &str, interface: &mut Interface, documents: &[Document]) {
    for document in documents {
        let text = &document.text;
        for mut usage in usage::read_all(text) {
            let mut at = 0;
            for word in &usage.words {
                let Some(child) = interface.child(at, word) else { break };
                at = child;
                usage.operands.remove(0);
            }
            let command = &mut interface.commands[at];
            let is_new = |option: &Opt| {
                !option.names.iter().any(|name| command.options.iter().any(|known| known.is_spelled(name)))
            };
            usage.options.retain(is_new);
            for mut option in usage.options {
                help::describe_value(&mut option.value, "", text);
                help::merge(command, option);
            }
            for operand in &mut usage.operands {
                let description = help::operand_description(text, &operand.value.name);
                help::describe_value(&mut operand.value, &description, text);
            }
            if command.forms.len() < MAX_FORMS && !command.forms.contains(&usage.operands) {
                command.forms.push(usage.operands);
            }
        }
        extend_once(&mut interface.variables, help::variables(text).into_iter().take(60));
        extend_once(&mut interface.config_files, help::config_files(text).into_iter().take(12));
        interface.examples.extend(examples::examples(name, document));
        vocabulary::mine(document, &mut interface.vocabulary);
    }
    interface.vocabulary.keywords.remove(name);
    let mut seen = HashSet::new();
    interface.examples.retain(|example| seen.insert(example.clone()));
}

/// The values in the examples are code and hints too.
fn mine_examples(interface: &mut Interface) {
    for example in interface.examples.clone() {
        let line = Line::parse(&example.steps[0].args, interface);
        line.operands()
            .filter(|operand| example.file(operand).is_none())
            .for_each(|operand| vocabulary::add_code(&operand.text(), &mut interface.vocabulary));
        for flag in line.flags() {
            let value = &mut interface.commands[flag.id.0].options[flag.id.1].value;
            extend_once(&mut value.hints, flag.values.first().map(|given| given.text().into_owned()));
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const PIECES: &str = r"(\n|\n  |  | |-|--|=|\[|\]|<|>|\||,|:|\.\.\.|'|`|é|語|a|x|N|FILE|1|Usage: x |Commands:|::=|\.SH |\.TP\n|\\f|\()";

    proptest! {
        #![proptest_config(crate::model::seeded())]
        #[test]
        fn any_text_gives_a_sound_interface(pieces in prop::collection::vec(PIECES, 0..60)) {
            let text = pieces.concat();
            prop_assert!(interface_from_docs("x", &[Document::plain(&text), Document::parse(&text)]).is_sound());
        }
    }
}

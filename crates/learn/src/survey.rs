//! Builds the model of an interface from the docs and from what the original says about itself.

use std::collections::HashSet;
use std::time::Duration;

use exec::{Halt, Pool, Runner};
use model::text::pattern;
use model::{Command, FeatureKind, Interface, Opt, Unconfirmed, Vocabulary};

use super::examples::Bench;
use super::help::{self, extend_once};
use super::limits::{self, Notes};
use super::messages::wants_terminal;
use super::probe::{NONSENSE, Prober, Reply};
use super::{Document, Line, Sample, config, dialects, examples, terms, vocabulary};

/// The share of the time after which options are taken as documented, without probing.
const PROBING_SHARE: f64 = 0.25;
/// The share of the time for asking the original which listed words it knows.
const TERMS_SHARE: f64 = 0.25;
/// The share of the time for finding input with which the examples work.
const EXAMPLES_SHARE: f64 = 0.1;
/// Subcommands matter more than options, and may take so many times their share.
const SUBCOMMANDS_SLACK: f64 = 2.0;
/// For a full-screen program, of the time for probing.
const SCREEN_PART: f64 = 0.2;
/// Help may point to more help, which may point to more.
const MAX_HELP_REQUESTS: usize = 8;
/// A shorter answer to `--help` is only a reminder, so other ways to ask are tried.
const MIN_HELP_BYTES: usize = 300;

/// What the generator knows of formats of data.
pub trait DataFormats {
    /// A format's name, for each time that the text speaks of it.
    fn named_in(&self, text: &str) -> Vec<&'static str>;

    fn samples(&self, vocabulary: &Vocabulary) -> Vec<Sample>;
}

/// For a program that cannot be asked, such as a server.
pub fn interface_from_docs(name: &str, documents: &[Document]) -> Interface {
    let mut interface = Interface::blank();
    documents
        .iter()
        .for_each(|document| read_options(&mut interface.commands[0], &document.text, &mut interface.notes));
    finish(name, &mut interface, documents);
    examples::add(name, documents, Bench { pool: None, original: &|_| None, samples: &[] }, &mut interface);
    interface
}

pub fn survey(
    pool: &Pool,
    name: &str,
    given: &[Document],
    formats: &dyn DataFormats,
    patience: Duration,
) -> Result<Interface, Halt> {
    let prober = Prober { pool, patience, share: PROBING_SHARE };
    let mut documents = own_help(&prober)?;
    // On pipes, such a program says little of its options and nothing of its words, and often waits.
    let has_screen = prober.has_screen();
    let part = if has_screen { SCREEN_PART } else { 1.0 };
    let prober = Prober { share: PROBING_SHARE * part, ..prober };
    let root_help = documents.first().map(|document| document.text.clone()).unwrap_or_default();
    let own = documents.len();
    documents.extend_from_slice(given);
    let mut interface = Interface::blank();
    documents
        .iter()
        .for_each(|document| read_options(&mut interface.commands[0], &document.text, &mut interface.notes));
    let mut helps = vec![root_help];
    let mut parent = 0;
    while parent < interface.commands.len() {
        if interface.commands.len() > limits::SUBCOMMANDS.most {
            limits::SUBCOMMANDS.note(&mut interface.notes);
            break;
        }
        let texts: Vec<&str> = if parent == 0 {
            documents.iter().map(|document| document.text.as_str()).collect()
        } else {
            vec![&helps[parent]]
        };
        let found = subcommands(&prober, &interface.commands[parent].path, &texts, &mut interface.notes)?;
        interface.unconfirmed.extend(unconfirmed(&interface.commands[parent].path, &texts, &found));
        for (mut command, text) in found {
            if command.path.len() > limits::LEVELS.most {
                limits::LEVELS.note(&mut interface.notes);
                break;
            }
            let text = if text.is_empty() { prober.help_on_terminal(&command.path).unwrap_or(text) } else { text };
            read_options(&mut command, &text, &mut interface.notes);
            interface.commands.push(command);
            helps.push(text);
        }
        parent += 1;
    }
    if has_screen {
        // The commands that its docs list are typed at its own prompt.
        let listed = documents.iter().flat_map(|document| dialects::subcommands(&document.text)).flatten();
        interface.vocabulary.keys.extend(listed.map(|name| format!(":{name}")));
    }
    let about_root = documents.len();
    documents.extend(helps[1..].iter().map(|text| Document::plain(text)));
    finish(name, &mut interface, &documents);
    let (helped, manuals) = (documents[..own].iter().chain(&documents[about_root..]), &documents[own..about_root]);
    let words = |document: &Document| Vec::from_iter(vocabulary::words_in(&document.text));
    let dashed = manuals.iter().flat_map(words).filter(|word| word.starts_with('-') || own == 0);
    let mut seen = HashSet::new();
    let all = helped.flat_map(words).chain(dashed).filter(|word| seen.insert(word.clone()));
    interface.words = all.take(limits::PIECES.most).collect();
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
    for format in documents.iter().flat_map(|document| formats.named_in(&document.text)) {
        *interface.vocabulary.formats.entry(format.to_owned()).or_default() += 1;
    }
    let samples = formats.samples(&interface.vocabulary);
    let examiner = Prober { share: pool.clock.spent().unwrap_or(0.0) + TERMS_SHARE * part * part, ..prober };
    terms::read_terms(&mut interface, &documents[..about_root], &helps, &samples, &|case| examiner.outcome_of(case));
    let fitter = Prober { share: pool.clock.spent().unwrap_or(0.0) + EXAMPLES_SHARE * part * part, ..prober };
    let bench = Bench { pool: Some(pool), original: &|case| fitter.outcome_of(case), samples: &samples };
    examples::add(name, &documents, bench, &mut interface);
    mine_examples(&mut interface);
    limits::enforce(&mut interface);
    Ok(interface)
}

fn read_options(command: &mut Command, text: &str, notes: &mut Notes) {
    help::options(text, notes).into_iter().for_each(|option| help::merge(command, option));
}

/// Also follows a help text that points to a longer one.
fn own_help(prober: &Prober) -> Result<Vec<Document>, Halt> {
    let mut documents: Vec<Document> = Vec::new();
    let mut requests: Vec<String> = vec!["--help".into(), "-h".into()];
    let mut at = 0;
    while let Some(request) = requests.get(at).cloned().filter(|_| at < MAX_HELP_REQUESTS) {
        let args: Vec<&str> = request.split_whitespace().collect();
        let document = Document::plain(&prober.pool.with_runner(|runner| prober.ask(runner, &[], &args))?.printed());
        if dialects::is_help(&document.text) && !documents.iter().any(|known| known.text == document.text) {
            let pointer =
                pattern!(r"(?im)(--help[ =-](?:all|full|long)|--(?:long|full|all)-help)\b|^\s*(?:-h/)?(-H)\b.*help");
            extend_once(
                &mut requests,
                pointer.captures_iter(&document.text).map(|found| found.extract::<1>().1[0].to_owned()),
            );
            documents.push(document);
        }
        if at == 1 && documents.iter().all(|document| document.text.len() < MIN_HELP_BYTES) {
            extend_once(&mut requests, ["help", "-help", ""].map(String::from));
        }
        at += 1;
    }
    if documents.is_empty() {
        documents.extend(prober.help_on_terminal(&[]).map(|text| Document::plain(&text)));
    }
    Ok(documents)
}

/// The candidates to which the program answers otherwise than to a made-up word, each with its help.
fn subcommands(
    prober: &Prober,
    path: &[String],
    texts: &[&str],
    notes: &mut Notes,
) -> Result<Vec<(Command, String)>, Halt> {
    let in_usage = texts
        .iter()
        .flat_map(|text| dialects::usages(text))
        .filter_map(|usage| Some(vec![usage.words.strip_prefix(path)?.first()?.clone()]));
    let mut candidates: Vec<Vec<String>> =
        texts.iter().flat_map(|text| dialects::subcommands(text)).chain(in_usage).collect();
    let mut seen: HashSet<String> = path.iter().cloned().collect();
    candidates.retain(|names| names.first().is_some_and(|name| seen.insert(name.clone())));
    let candidates: Vec<_> = limits::SUBCOMMANDS.take(candidates, notes);
    if candidates.is_empty() {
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
    // One that needs a terminal says the same to every word, so its own usage is believed.
    let needs_terminal = made_up[2].complaint.is_some() && wants_terminal(made_up[2].message());
    let believed =
        Vec::from_iter(texts.iter().take(usize::from(needs_terminal)).flat_map(|text| dialects::usages(text)));
    let patient = Prober { share: prober.share * SUBCOMMANDS_SLACK, ..*prober };
    let found = prober.pool.map(&candidates, |runner, names| -> Result<_, Halt> {
        let word = &names[0];
        let command =
            || Command { path: [path, &names[..1]].concat(), aliases: names[1..].to_vec(), ..Command::default() };
        if believed.iter().any(|usage| usage.words == command().path) {
            return Ok(Some((command(), String::new())));
        } else if !patient.has_time() {
            return Ok(None);
        }
        for (way, (args, other)) in ways(word).iter().zip(&made_up).enumerate() {
            let reply = ask(runner, args)?;
            let text = Document::plain(&reply.printed()).text;
            let is_own = reply.printed() != other.printed().replace(NONSENSE, word)
                && (reply.complaint.is_none() || reply.complaint != other.complaint);
            let has_help = dialects::is_help(&text) && !texts.contains(&text.as_str());
            if is_own && (has_help || (way == 2 && other.complaint.is_some())) {
                let text = if has_help && word != "help" { text } else { String::new() };
                return Ok(Some((command(), text)));
            }
        }
        Ok(None)
    });
    found.into_iter().filter_map(Result::transpose).collect()
}

/// The rest of each list of which the original knows some subcommands.
fn unconfirmed(path: &[String], texts: &[&str], found: &[(Command, String)]) -> Vec<Unconfirmed> {
    let is_found = |name: &String| {
        path.contains(name) || found.iter().any(|(one, _)| one.path.last() == Some(name) || one.aliases.contains(name))
    };
    let mut words = Vec::new();
    for listed in texts.iter().filter(|_| !found.is_empty()).map(|text| dialects::subcommands(text)) {
        let (known, rest): (Vec<_>, Vec<_>) =
            listed.iter().filter_map(|names| names.first()).partition(|name| is_found(name));
        let rest = rest.into_iter().filter(|_| !known.is_empty()).take(limits::SUBCOMMANDS.most);
        extend_once(&mut words, rest.map(|name| [path, std::slice::from_ref(name)].concat().join(" ")));
    }
    words.into_iter().map(|word| Unconfirmed { word, kind: FeatureKind::Subcommand }).collect()
}

/// Adds all that needs no run: operands, variables, files and vocabulary.
fn finish(name: &str, interface: &mut Interface, documents: &[Document]) {
    for document in documents {
        let text = &document.text;
        for mut usage in limits::USAGE_LINES.take::<_, Vec<_>>(dialects::usages(text), &mut interface.notes) {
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
            if !command.forms.contains(&usage.operands) {
                command.forms.push(usage.operands);
            }
        }
        interface.variables.extend(help::variables(text));
        interface.config_files.extend(config::files(name, text));
        config::read_keys(document, &mut interface.config_keys);
        vocabulary::mine(document, &mut interface.vocabulary);
    }
    let takes_file = |option: &Opt| pattern!("conf|cfg|settings").is_match(option.name());
    if interface.config_files.is_empty()
        && !interface.commands.iter().flat_map(|command| &command.options).any(takes_file)
    {
        interface.config_keys.retain(|_| interface.variables.iter().any(|name| pattern!("CONF|RC$").is_match(name)));
    }
    interface.vocabulary.keywords.remove(name);
    limits::enforce(interface);
}

/// The values in the examples are code and hints too.
fn mine_examples(interface: &mut Interface) {
    for example in interface.examples.clone() {
        let line = Line::parse(&example.last_step().args, interface);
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
        #[test]
        fn any_text_gives_a_sound_interface(pieces in prop::collection::vec(PIECES, 0..60)) {
            let text = pieces.concat();
            prop_assert!(interface_from_docs("x", &[Document::plain(&text), Document::parse(&text)]).is_sound());
        }
    }
}

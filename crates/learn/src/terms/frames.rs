//! The places where the terms of a list may go, the likeliest first.

use model::text::pattern;
use model::{Command, FileEntry, Frame, Interface, Operand, Opt, Place, Takes, Value};

use super::lists::List;
use crate::{Sample, options_named_in, with_escaped};

const HOLE: &str = Frame::HOLE;
const MAX_OWNERS: usize = 3;
/// Languages in which a call is no statement by itself.
const STATEMENTS: [&str; 2] = ["SELECT <term>;", "print(<term>)"];

#[derive(Clone, Debug, PartialEq)]
pub struct Site {
    pub command: Vec<String>,
    pub place: Place,
    pub frame: Frame,
}

impl Site {
    fn new(command: &Command, place: Place, args: &[&str]) -> Site {
        let args = command.path.iter().cloned().chain(args.iter().map(|arg| arg.to_string())).collect();
        let stdin = if place == Place::Input { format!("{HOLE}\n") } else { Frame::DATA.to_owned() };
        Site { command: command.path.clone(), place, frame: Frame { args, stdin, files: Vec::new() } }
    }

    pub fn with_option(&self, name: &str) -> Site {
        let mut site = self.clone();
        site.frame.args.insert(self.command.len(), name.to_owned());
        site
    }

    /// With input that holds the character for which the word stands, if it is an escape.
    pub fn showing(&self, word: &str) -> Option<Site> {
        let stdin =
            with_escaped(self.frame.stdin.as_bytes(), word.as_bytes()).filter(|_| self.place != Place::Input)?;
        Some(Site { frame: Frame { stdin: String::from_utf8(stdin).ok()?, ..self.frame.clone() }, ..self.clone() })
    }

    pub fn inside(&self, statement: &str) -> Site {
        Site { frame: self.frame.inside(statement), ..self.clone() }
    }
}

pub fn is_script(value: &Value) -> bool {
    pattern!(r"(?i)(^|[^a-z])(filter|script|prog(ram)?|expr(ession)?|statements?|code|query|sql)($|[^a-z])")
        .is_match(&value.name)
        && !value.name.to_lowercase().contains("file")
}

fn is_format(value: &Value) -> bool {
    pattern!("(?i)format|fmt|template").is_match(&value.name)
}

fn has_directives(list: &List) -> bool {
    list.entries.iter().filter(|entry| pattern!(r"^[%\\{].").is_match(&entry.word)).count() * 2 > list.entries.len()
}

/// Inside the values of the options and keys that the list stands under, or whose placeholder it explains.
pub fn owned(list: &List, command: &Command, interface: &Interface) -> Vec<Site> {
    let text = format!("{} {}", list.heading, list.introduction);
    let rank = |name: &str, value: &str| {
        let stem = value.trim_end_matches(['s', 'S']);
        let mentions = || pattern!(r"[\w-]+").find_iter(&text).map(|word| word.as_str().trim_end_matches(['s', 'S']));
        match &list.owner {
            Some(owner) => (owner == name).then_some(0),
            None if stem.len() > 2 && !stem.contains(char::is_lowercase) && mentions().any(|word| word == stem) => {
                Some(1)
            }
            None if options_named_in(&text).any(|named| named == name) => Some(2),
            None => (stem.len() > 3 && mentions().any(|word| word.eq_ignore_ascii_case(stem))).then_some(3),
        }
    };
    let mut owners: Vec<(u8, Vec<Site>)> = Vec::new();
    for option in command.options.iter().filter(|option| option.takes != Takes::Nothing) {
        let named = option.names.iter().filter_map(|name| rank(name, &option.value.name)).min();
        let fits = (list.owner.is_none() && has_directives(list) && is_format(&option.value)).then_some(2);
        owners.extend(named.into_iter().chain(fits).min().map(|rank| (rank, in_option(command, option, None))));
    }
    for key in interface.terms.iter().filter(|term| term.word.len() > 1 && term.word.ends_with('=')) {
        let site = || Site::new(command, Place::Value(key.word.clone()), &[&format!("{}{HOLE}", key.word)]);
        owners
            .extend(key.forms[0].parameters().find_map(|name| rank(&key.word, name)).map(|rank| (rank, vec![site()])));
    }
    for operand in command.forms.iter().flatten().filter(|operand| is_format(&operand.value) && has_directives(list)) {
        let lead = operand.value.name.trim_end_matches(|letter: char| letter.is_alphanumeric());
        let format = format!("{}{HOLE}", if lead.len() == 1 { lead } else { "" });
        let sites = [&[format.as_str()][..], &[&format, "1"]].map(|args| Site::new(command, Place::Script, args));
        owners.push((u8::from(list.owner.is_some()), sites.into()));
    }
    owners.sort_by_key(|(rank, _)| *rank);
    owners.dedup();
    owners.into_iter().take(MAX_OWNERS).flat_map(|(_, sites)| sites).collect()
}

fn in_option(command: &Command, option: &Opt, place: Option<Place>) -> Vec<Site> {
    let (name, place) = (option.name(), place.unwrap_or_else(|| Place::Value(option.name().to_owned())));
    let attached = format!("{name}{}{HOLE}", if name.len() > 2 { "=" } else { "" });
    let args = match option.takes {
        Takes::Optional => vec![attached.as_str()],
        Takes::Two => vec![name, "out", HOLE],
        _ => vec![name, HOLE],
    };
    vec![Site::new(command, place.clone(), &args), Site::new(command, place, &[&args[..], &[Frame::FILE]].concat())]
}

/// Beside a file in the program's own format, which it may read before it looks at any word.
pub fn with_own_input(command: &Command, input: &Sample) -> Vec<Site> {
    let ending = input.endings.first().copied().unwrap_or_default();
    let (file, out) = (format!("a{ending}"), format!("out{ending}"));
    let lines = [&[HOLE, &file][..], &[&file, HOLE], &[&file, &out, HOLE], &[&file, HOLE, &out], &[HOLE, &file, &out]];
    let site = |args: &[&str]| {
        let mut site = Site::new(command, Place::Argument, args);
        site.frame.stdin.clear();
        site.frame.files.push(FileEntry::file(file.as_str(), input.content.clone()));
        site
    };
    lines.map(site).into()
}

/// As operands, in a script, or in the input.
pub fn free(list: &List, command: &Command, interface: &Interface) -> Vec<Site> {
    let takes_script = |command: &Command| command.forms.iter().flatten().any(|operand| is_script(&operand.value));
    let has_calls = list.entries.iter().any(|entry| entry.forms[0].is_call());
    let is_terse = |word: &str| pattern!(r"^([A-Za-z]|[@$%\\\[].+)$").is_match(word);
    let is_code = has_calls || list.entries.iter().any(|entry| is_terse(&entry.word));
    let names_language =
        |operand: &Operand| is_script(&operand.value) && !operand.value.name.to_lowercase().contains("expr");
    let places: &[Place] = match (has_calls || command.forms.iter().flatten().any(names_language), is_code) {
        (true, _) => &[Place::Script],
        (_, true) => &[Place::Script, Place::Argument],
        _ => &[Place::Argument, Place::Script],
    };
    let mut sites: Vec<Site> = places.iter().map(|place| Site::new(command, place.clone(), &[HOLE])).collect();
    sites.push(Site::new(command, Place::Input, &[]));
    let file = Frame::FILE;
    sites.extend(
        [&[HOLE, file][..], &[file, HOLE], &[file, "out", HOLE]]
            .map(|args| Site::new(command, places[0].clone(), args)),
    );
    let options = command.options.iter().filter(|option| option.takes == Takes::One && is_script(&option.value));
    sites.extend(options.take(1).flat_map(|option| in_option(command, option, Some(Place::Script))));
    let below = interface.commands.iter().filter(|other| other.path.len() > command.path.len() && takes_script(other));
    // A heading such as "Functions for put" tells which.
    let is_named =
        |other: &Command| other.path.last().is_some_and(|name| list.heading.to_lowercase().contains(name.as_str()));
    let mut below: Vec<&Command> = below.collect();
    below.sort_by_key(|other| !is_named(other));
    let is_sure = below.first().is_some_and(|other| is_named(other)) || (!below.is_empty() && !takes_script(command));
    let below: Vec<Site> =
        below.into_iter().take(MAX_OWNERS).map(|other| Site::new(other, Place::Script, &[HOLE])).collect();
    if has_calls {
        let in_code: Vec<Site> =
            sites.iter().take(2).flat_map(|site| STATEMENTS.map(|statement| site.inside(statement))).collect();
        sites.extend(in_code);
    }
    if is_sure { [below, sites] } else { [sites, below] }.concat()
}

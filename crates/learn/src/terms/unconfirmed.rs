//! Names the listed words that the original never showed to know, so that a report cannot pass over them.

use foldhash::HashSet;
use model::text::pattern;
use model::{FeatureKind, Interface, Place, Unconfirmed};

use super::catalogue::kind_of;
use super::lists::List;
use crate::limits;

/// A shorter run of entries under a fitting heading is as likely to be prose.
const MIN_ENTRIES: usize = 3;
/// If the original knows one word in so many, the list is one of its own words.
const ENTRIES_A_KNOWN: usize = 2;

pub fn note(interface: &mut Interface, lists: &[(usize, List)]) {
    let terms: HashSet<&str> = interface.terms.iter().map(|term| term.word.as_str()).collect();
    let options = interface.commands.iter().flat_map(|command| &command.options);
    let others = options.flat_map(|option| option.names.iter().chain(&option.value.listed));
    let commands = interface.commands.iter().flat_map(|command| command.path.iter().chain(&command.aliases));
    let mut seen: HashSet<&str> = others.chain(commands).map(String::as_str).chain(terms.iter().copied()).collect();
    // What was listed as a subcommand may have turned out to be a term.
    let mut found = std::mem::take(&mut interface.unconfirmed);
    found.retain(|one| !terms.contains(one.word.as_str()));
    let subcommands = found.clone();
    seen.extend(subcommands.iter().filter_map(|one| one.word.rsplit(' ').next()));
    for (_, list) in lists.iter().filter(|(_, list)| !list.is_example()) {
        let known = list.subcommands + list.entries.iter().filter(|entry| terms.contains(entry.word.as_str())).count();
        let size = list.subcommands + list.entries.len();
        let is_own = known > 1 && known * ENTRIES_A_KNOWN >= size;
        if !(is_own || (list.is_said_to_hold_terms() && size >= MIN_ENTRIES)) {
            continue;
        }
        let place = list.owner.clone().map_or(Place::Argument, Place::Value);
        // Beside words that are known, a stray symbol is one too. Elsewhere it is a bullet or a drawing.
        let words = list.entries.iter().filter(|entry| is_own || pattern!(r"\w").is_match(&entry.word));
        for entry in words.filter(|entry| seen.insert(&entry.word)) {
            let kind: FeatureKind = kind_of(&entry.word, &entry.forms[0], &place, &list.heading).into();
            found.push(Unconfirmed { word: entry.word.clone(), kind });
        }
    }
    interface.unconfirmed = limits::TERMS.take(found, &mut interface.notes);
}

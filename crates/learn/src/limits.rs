//! How much of the docs is taken in. Whatever lies past a limit is named in a note.

use std::collections::{BTreeSet, HashSet};
use std::mem::take;

use model::Interface;

/// What the user is told about docs that were not read in full.
pub type Notes = BTreeSet<String>;

#[derive(Clone, Copy)]
pub struct Limit {
    pub most: usize,
    what: &'static str,
}

/// Each is probed with several runs.
pub const OPTIONS: Limit = Limit { most: 2000, what: "options on one page" };
pub const SUBCOMMANDS: Limit = Limit { most: 250, what: "subcommands" };
pub const LEVELS: Limit = Limit { most: 3, what: "levels of subcommands" };
/// The description of each operand is searched for in the whole page.
pub const USAGE_LINES: Limit = Limit { most: 300, what: "usage lines on one page" };
/// Each of the rest takes a share of the search.
pub const FORMS: Limit = Limit { most: 40, what: "forms of one command" };
pub const CHOICES: Limit = Limit { most: 300, what: "choices for one value" };
pub const VARIABLES: Limit = Limit { most: 200, what: "environment variables" };
pub const CONFIG_FILES: Limit = Limit { most: 40, what: "configuration files" };
pub const CONFIG_KEYS: Limit = Limit { most: 300, what: "settings" };
pub const EXAMPLES: Limit = Limit { most: 2000, what: "examples" };
pub const TERMS: Limit = Limit { most: 1500, what: "operations, functions or directives" };
pub const PIECES: Limit = Limit { most: 3000, what: "keywords or pieces of code" };

impl Limit {
    pub fn note(self, notes: &mut Notes) {
        notes.insert(format!("the docs have more than {} {}; the rest were not learned", self.most, self.what));
    }

    /// The items up to the limit. It draws only one more.
    pub fn take<T, C: FromIterator<T>>(self, items: impl IntoIterator<Item = T>, notes: &mut Notes) -> C {
        let mut items = items.into_iter();
        let taken = items.by_ref().take(self.most).collect();
        if items.next().is_some() {
            self.note(notes);
        }
        taken
    }
}

/// Holds the lists that several sources add to within their limits.
pub fn enforce(interface: &mut Interface) {
    let Interface { commands, variables, config_files, config_keys, vocabulary, notes, .. } = interface;
    *config_keys = CONFIG_KEYS.take(take(config_keys), notes);
    for (names, limit) in [(variables, VARIABLES), (config_files, CONFIG_FILES)] {
        let mut seen = HashSet::new();
        *names = limit.take(take(names).into_iter().filter(|name| seen.insert(name.clone())), notes);
    }
    for command in commands {
        command.forms = FORMS.take(take(&mut command.forms), notes);
        let operands = command.forms.iter_mut().flatten().map(|operand| &mut operand.value);
        for value in operands.chain(command.options.iter_mut().map(|option| &mut option.value)) {
            value.listed = CHOICES.take(take(&mut value.listed), notes);
        }
    }
    // From the end, where names are; punctuation sorts first.
    for pieces in [&mut vocabulary.keywords, &mut vocabulary.fragments, &mut vocabulary.keys] {
        *pieces = PIECES.take(take(pieces).into_iter().rev(), notes);
    }
    for choices in vocabulary.rules.values_mut() {
        *choices = PIECES.take(take(choices), notes);
    }
}

//! Where the odds of each choice in a command line start. The bandit moves them by what the original accepts.
//! A prior counts only against the others of its choice, and the ordinary alternative has 1.

/// The usual forms of operands, beside docs that show none, only `[flags]`, or real forms.
/// Some parsers write `[flags]` alone, whatever operands the program takes.
pub mod form {
    pub const BESIDE_FLAGS_ONLY: f64 = 0.15;
    pub const BESIDE_DOCUMENTED: f64 = 0.02;
    /// A form with no operands, among others, mostly asks for help.
    pub const BARE: f64 = 0.2;
}

pub mod command {
    /// A program with fewer options than this does its work in subcommands.
    pub const FEW_OPTIONS: usize = 3;
    pub const DISPATCHER: f64 = 0.2;
    pub const INFORMATIVE: f64 = 0.1;
    /// All the commands outside the focus together.
    pub const ASIDE: f64 = 0.5;
    /// A command gains the square root of its number of options, up to this.
    pub const MOST_FOR_OPTIONS: f64 = 4.0;
    pub const ALIAS_ONE_IN: u32 = 6;
}

pub mod option {
    /// By number. One or two show an effect clearly, and more mostly clash.
    pub const COUNTS: [(usize, f64); 5] = [(0, 1.3), (1, 4.0), (2, 3.0), (3, 1.2), (4, 0.4)];
    /// Added for an option with no effect yet. It halves after `PATIENCE` tries, since some never have one.
    pub const EAGERNESS: f64 = 8.0;
    pub const PATIENCE: f64 = 25.0;
    /// It would hide the rest of the line.
    pub const INFORMATIVE_ONE_IN: u32 = 100;
    pub const HIDDEN: f64 = 0.5;
    /// The docs of an option on the line name it.
    pub const RELATED: f64 = 5.0;
    /// It is on the line already, or was refused more than `CLASH_TRIES` times beside one that is.
    pub const CLASHING: f64 = 0.08;
    pub const CLASH_TRIES: i32 = 3;
    pub const OF_THIS_SHARD: f64 = 3.0;
    /// Values give it more behaviours to find.
    pub const WITH_VALUE: f64 = 1.6;
    /// All that a subcommand inherits weigh as this many, or its own would be lost among hundreds.
    pub const INHERITED: f64 = 8.0;
    /// An optional value where none is usual or the other way round, and a place before earlier options.
    pub const UNUSUAL_ONE_IN: u32 = 4;
}

pub mod operand {
    /// Leaving out one that is required, or repeating one that is single, only shows an error.
    pub const MISSING: f64 = 0.02;
    pub const SURPLUS: f64 = 0.01;
    pub const TWICE: f64 = 0.4;
    pub const THRICE: f64 = 0.1;
}

pub mod stdin {
    /// After so many runs in which taking it away changed nothing, the program is taken not to read it.
    pub const TESTS: u32 = 30;
    pub const NEEDLESS_ONE_IN: u32 = 15;
    pub const MISSING_ONE_IN: u32 = 25;
}

/// On the scale of the formats, where plain lines have 3.
pub mod data {
    /// The user knows the input better than any guess.
    pub const SAMPLE: f64 = 8.0;
    pub const LISTING: f64 = 0.5;
    /// The formats that an interface file states share this, and all the others keep this part of their priors.
    pub const STATED: f64 = 25.0;
    pub const BESIDE_STATED: f64 = 0.01;
    /// What the formats share that the original is known to read.
    pub const READ: f64 = 60.0;
    /// The number of pieces in a rich input. Only the refusal of a single one shows which rule is at fault.
    pub const PIECES: [(usize, f64); 4] = [(1, 0.6), (3, 1.0), (8, 2.0), (25, 2.0)];
    /// Against 1 for data with an edge in it.
    pub const CLEAN: f64 = 2.5;
}

/// Where a value comes from. The best guess from its name has `BEST_GUESS`, and later guesses fall off.
pub mod value {
    pub const BEST_GUESS: f64 = 8.0;
    pub const FALL_OFF: f64 = 1.2;
    /// Scales all but the listed values, where the docs list some.
    pub const UNLISTED: f64 = 0.1;
    /// What the docs state, or an earlier step used, outweighs every guess.
    pub const LISTED: f64 = 12.0;
    pub const SEEN: f64 = 14.0;
    /// A language that the original runs in this slot. Other languages then keep a part of their priors.
    pub const SPOKEN: f64 = 25.0;
    pub const BESIDE_SPOKEN: f64 = 0.02;
    /// A kind of path that the original asked for in this slot, or did more with.
    pub const TAKEN: f64 = 5.0;
    /// An entry of a list that the original printed.
    pub const PRINTED: f64 = 1.0;
    pub const SHAPED: f64 = 12.0;
    /// One shaped value in nine has a part wrong.
    pub const MISSHAPEN: f64 = 1.5;
    pub const MOST_FOR_PHRASES: f64 = 12.0;
    /// An error message offered it.
    pub const OFFERED: f64 = 6.0;
    /// A word or a line of the case's own input, for a pattern or a text.
    pub const FROM_DATA: f64 = 4.0;
    pub const HINT: f64 = 1.5;
    pub const ACCEPTED: f64 = 2.0;
    pub const DICTIONARY: f64 = 2.5;
    pub const CONSTANT: f64 = 0.7;
    /// A folder in place of a file, for a program that walks folders and for one that does not.
    pub const WALKED_FOLDER: f64 = 4.0;
    pub const ODD_FOLDER: f64 = 0.2;
    /// Each kind that nothing speaks for, where there is no guess and where there is one.
    pub const BLIND: f64 = 0.5;
    pub const BESIDE_A_GUESS: f64 = 0.03;
    /// Any text counts as this many of those kinds.
    pub const ANYTHING: f64 = 3.0;
    /// A wrong value on purpose, so that errors are covered too.
    pub const UNFIT: f64 = 0.8;
}

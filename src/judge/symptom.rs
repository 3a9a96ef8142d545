//! Sorts a difference into a kind, with a sign by which others of its sort are recognised.

use std::collections::BTreeSet;

use bstr::ByteSlice;

use super::Profile;
use super::behaviour::help_asked;
use super::difference::Difference;
use super::shape::{is_vague, shape};
use crate::learn::{Flag, Line, says_unknown_option};
use crate::model::text::pattern;
use crate::model::words::{Echoes, headline, is_word, tokens};
use crate::model::{Case, Cause, Channel, Exit, Interface, Kind, StepOutcome};

pub const HELP_TEXT: &str = "help or version text";
pub const PUNCTUATION: &str = "quoting or punctuation";
pub const BESIDE_AN_ERROR: &str = "differs beside an error";
pub const LATER_LINES: &str = "the lines after the first";

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Symptom {
    pub kind: Kind,
    pub sign: String,
    /// What a message or a lacking option already tells; else the whole shrunk case is the cause.
    pub needs: Option<BTreeSet<String>>,
    /// The wording of each side's message.
    pub messages: [String; 2],
    /// The words that those lack because the case has them too.
    repeated: Vec<String>,
    pub original_succeeds: bool,
}

impl Symptom {
    pub fn of(
        case: &Case,
        interface: &Interface,
        difference: &Difference,
        wanted: &StepOutcome,
        got: &StepOutcome,
    ) -> Self {
        let echoes = Echoes::of(case);
        let step = &case.steps[difference.step];
        let line = Line::parse(&step.args, interface);
        // On a terminal, messages are on the screen.
        let said = |outcome: &StepOutcome| match &step.terminal {
            Some(terminal) if terminal.events.is_empty() && matches!(outcome.exit, Exit::Code(1..)) => {
                unwrapped(&outcome.stdout, terminal.cols)
            }
            _ => outcome.stderr.to_vec(),
        };
        let (original_said, rebuild_said) = (said(wanted), said(got));
        let messages = [&original_said, &rebuild_said].map(|message| echoes.template(message));
        let repeated = [&original_said, &rebuild_said].map(|message| echoes.repeated_in(message)).concat();
        let original_succeeds = wanted.exit.is_success();
        let symptom = |kind, sign: &str, needs| Symptom {
            kind,
            sign: sign.to_owned(),
            needs,
            messages: messages.clone(),
            repeated: repeated.clone(),
            original_succeeds,
        };
        let just = |need: Option<String>| Some(need.into_iter().collect());
        let original_refuses = !original_succeeds && !original_said.is_empty();
        let rebuild_refuses = !got.exit.is_success() && !rebuild_said.is_empty();
        if matches!(got.exit, Exit::Limit(_)) && got.exit != wanted.exit {
            return symptom(Kind::Hang, &got.exit.to_string(), None);
        }
        if let Some(place) =
            crash_site(&rebuild_said, &echoes).filter(|_| crash_site(&original_said, &echoes).is_none())
        {
            return symptom(Kind::Crash, &place, just(None));
        }
        if got.exit.is_crash() {
            return symptom(Kind::Crash, &got.exit.to_string(), None);
        }
        if rebuild_refuses
            && !says_unknown_option(&original_said)
            && let Some(flag) = lacking_option(&line, &rebuild_said)
                .filter(|flag| original_succeeds || !original_said.contains_str(&flag.spelled))
        {
            return match flag.is_abbreviated(interface) {
                true => symptom(Kind::MissingOption, "abbreviations", just(Some("an abbreviated option".into()))),
                false => symptom(Kind::MissingOption, &flag.spelled, just(Some(flag.feature(interface)))),
            };
        }
        if let Some(option) = help_asked(&line, wanted, interface).filter(|_| original_succeeds) {
            return symptom(Kind::Wording, HELP_TEXT, just(Some(option)));
        }
        if rebuild_refuses && !original_refuses {
            // One message may refuse many functions or values, and names the one it means.
            let named = headline(&rebuild_said);
            let mut needs = Profile::of(case, interface).keywords;
            needs.retain(|keyword| keyword.len() > 4 && named.contains_str(keyword.trim_matches('`')));
            return symptom(Kind::Rejects, &messages[1], (!is_only_usage(&rebuild_said)).then_some(needs));
        }
        if original_refuses && !rebuild_refuses {
            return symptom(Kind::Accepts, &messages[0], just(None));
        }
        if original_refuses && difference.channels.contains(&Channel::Exit) {
            return symptom(Kind::ExitCode, &format!("{} for {}", got.exit, wanted.exit), just(None));
        }
        for (channel, kind) in [(Channel::Stdout, Kind::WrongOutput), (Channel::Files, Kind::WrongFiles)] {
            match difference.diff(channel) {
                Some(_) if original_refuses && step.terminal.is_some() => {}
                Some(_) if original_refuses => return symptom(kind, BESIDE_AN_ERROR, just(None)),
                Some(_) if !step.is_command() && wanted.exit != got.exit => {}
                Some(diff) => return symptom(kind, shape(&diff.original, &diff.rebuilt), None),
                None => {}
            }
        }
        if difference.channels.contains(&Channel::Exit) {
            return symptom(Kind::ExitCode, &format!("{} for {}", got.exit, wanted.exit), None);
        }
        symptom(Kind::Wording, wording_sign(&original_said, &rebuild_said, &messages), just(None))
    }

    /// The cause of a case that is as small as it gets.
    pub fn cause(&self, profile: &Profile) -> Cause {
        let needs = self.needs.clone().unwrap_or_else(|| profile.all().cloned().collect());
        let sign = if self.needs.is_none() && is_vague(&self.sign) { super::shape::OTHER } else { &self.sign };
        Cause { kind: self.kind, sign: sign.to_owned(), needs }
    }

    /// Whether a smaller case with `next` can still be the same bug.
    pub fn may_become(&self, next: &Symptom) -> bool {
        let is_open =
            next.needs.is_none() && (self.sign == BESIDE_AN_ERROR || (self.needs.is_none() && is_vague(&self.sign)));
        // The same slip is told more simply on stdout than in an output file.
        let is_printed = (self.kind, next.kind) == (Kind::WrongFiles, Kind::WrongOutput) && !is_vague(&self.sign);
        (self.kind == next.kind || (is_printed && !is_open))
            && (self.is_signed_like(next) || is_open)
            && (next.original_succeeds || !self.original_succeeds)
    }

    /// A word comes back into a message's wording when the case no longer has it.
    pub fn is_signed_like(&self, next: &Symptom) -> bool {
        let is_own = |word: &&str| !self.repeated.iter().chain(&next.repeated).any(|repeated| repeated == word);
        let [words, others] = [self, next].map(|symptom| symptom.sign.split_whitespace().filter(is_own));
        self.sign == next.sign || (self.messages.contains(&self.sign) && words.eq(others))
    }
}

/// Joins the lines that a narrow screen broke.
fn unwrapped(screen: &[u8], cols: u16) -> Vec<u8> {
    let screen = pattern!("‹[^›]*›").replace_all(&screen.to_str_lossy(), "").into_owned().into_bytes();
    screen
        .lines()
        .flat_map(|line| [line, if line.chars().count() == usize::from(cols) { b"" } else { b"\n" }])
        .collect::<Vec<_>>()
        .concat()
}

/// Usage text, perhaps under a banner, does not say what was wrong.
fn is_only_usage(message: &[u8]) -> bool {
    let text = message[..message.len().min(400)].to_str_lossy();
    pattern!(r"(?i)\A([^:\n]*(:\d[^:\n]*)*\n+)?usage:").is_match(&text) && !message.contains_str("error:")
}

fn wording_sign<'a>(original: &[u8], rebuilt: &[u8], messages: &'a [String; 2]) -> &'a str {
    let (first, other) = (headline(original), headline(rebuilt));
    let words = |line: &[u8]| {
        tokens(&line.replace("‘", "'").replace("’", "'"))
            .filter(|token| is_word(token))
            .map(<[u8]>::to_vec)
            .collect::<Vec<_>>()
    };
    if first == other && !first.is_empty() {
        LATER_LINES
    } else if words(&first) == words(&other)
        || (messages[0] == messages[1] && first.contains_str("'") != other.contains_str("'"))
    {
        PUNCTUATION
    } else {
        &messages[usize::from(original.is_empty())]
    }
}

/// The option that the rebuild says it does not know.
fn lacking_option<'a>(line: &'a Line, message: &[u8]) -> Option<&'a Flag> {
    if !says_unknown_option(message) {
        return None;
    }
    let said = headline(message);
    let words: Vec<&[u8]> = said.split(|byte| !byte.is_ascii_alphanumeric() && !b"-_".contains(byte)).collect();
    let is_named = |flag: &&Flag| {
        let bare = flag.spelled.trim_start_matches('-').as_bytes();
        words
            .iter()
            .any(|word| *word == flag.spelled.as_bytes() || word.trim_start_with(|letter| letter == '-') == bare)
    };
    // Some parsers name a whole bundle, or take a long option for one.
    let refuses_dash = pattern!(r"option:? (--|-- ['‘]?-['’]?|['‘]?-['’]?)$").is_match(&said.to_str_lossy());
    let by_start = || {
        line.flags().find(|flag| {
            (flag.spelled.len() > 1 && said.contains_str(&flag.spelled))
                || (refuses_dash && flag.spelled.starts_with("--"))
        })
    };
    line.flags()
        .filter(is_named)
        .max_by_key(|flag| flag.spelled.len())
        .or_else(by_start)
        .or_else(|| line.flags().next().filter(|_| line.items.len() == 1))
}

/// Where a language's runtime says that the program broke down.
fn crash_site(stderr: &[u8], echoes: &Echoes) -> Option<String> {
    let text = stderr[..stderr.len().min(8000)].to_str_lossy();
    if text.contains("Traceback (most recent call last):") {
        let function = pattern!(r#"(?m)^  File ".*", line \d+, in (.*)$"#).captures_iter(&text).last();
        let error = headline(&stderr[stderr.find("Traceback (most")?..]);
        let name = error.split_str(":").next().unwrap_or_default().to_str_lossy().into_owned();
        return Some(format!("{name} in {}", function.map_or("?".to_owned(), |found| found[1].to_owned())));
    }
    let panic =
        pattern!(r"(?s)panicked at (?:'(.*)', \S+|\S+\n([^\n]*))|(?m:^panic: ([^\n]*).*goroutine )").captures(&text)?;
    let message = panic.iter().skip(1).flatten().next()?.as_str();
    // What follows the first words is often the data.
    let message = message.replace('`', " ");
    Some(format!("panic: {}", echoes.wording(message.as_bytes()).into_iter().take(6).collect::<Vec<_>>().join(" ")))
}

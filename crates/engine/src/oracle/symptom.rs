//! Sorts a difference into a kind, with a sign by which others of its sort are recognised.

use bstr::ByteSlice;
use learn::{Flag, Line, says_unknown_option};
use model::text::pattern;
use model::words::{Echoes, headline, is_word, tokens};
use model::{
    Case, Cause, Channel, Exit, Feature, Features, Form, General, Interface, Kind, Marks, Picture, Shape, Sign,
    StepOutcome,
};

use super::Profile;
use super::behaviour::help_asked;
use super::difference::{Difference, FACTS, TIMES};
use super::shape::shape;

/// A shorter word may stand in a message by chance.
const LEAST_NAMED_BYTES: usize = 3;
/// How much of a message is searched: for usage text, and for a stack trace.
const USAGE_BYTES: usize = 400;
const TRACE_BYTES: usize = 8000;
/// What follows the first words of a panic is often the data.
const PANIC_WORDS: usize = 6;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Symptom {
    pub kind: Kind,
    pub sign: Sign,
    /// What a message or a lacking option already tells; else the whole shrunk case is the cause.
    pub needs: Option<Features>,
    /// The wording of each side's message.
    pub messages: [String; 2],
    /// The words that those lack because the case has them too.
    pub repeated: Vec<String>,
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
        let said = |outcome: &StepOutcome| match step.terminal() {
            Some(terminal) if terminal.events.is_empty() && matches!(outcome.exit, Exit::Code(1..)) => {
                unwrapped(&outcome.stdout, terminal.cols)
            }
            _ => outcome.stderr.to_vec(),
        };
        let (original_said, rebuild_said) = (said(wanted), said(got));
        let messages = [&original_said, &rebuild_said].map(|message| echoes.template(message));
        let repeated = [&original_said, &rebuild_said].map(|message| echoes.repeated_in(message)).concat();
        let original_succeeds = wanted.exit.is_success();
        let symptom = |kind, sign, needs| Symptom {
            kind,
            sign,
            needs,
            messages: messages.clone(),
            repeated: repeated.clone(),
            original_succeeds,
        };
        let just = |need: Option<Feature>| Some(need.into_iter().collect());
        let says = |side: usize| Sign::Message(messages[side].clone());
        let exits = Sign::Exits { rebuilt: got.exit, original: wanted.exit };
        let original_refuses = !original_succeeds && !original_said.is_empty();
        let rebuild_refuses = !got.exit.is_success() && !rebuild_said.is_empty();
        if matches!(got.exit, Exit::Limit(_)) && got.exit != wanted.exit {
            return symptom(Kind::Hang, Sign::Ends(got.exit), None);
        }
        let crash = |outcome: &StepOutcome| match step.terminal() {
            Some(terminal) if matches!(outcome.exit, Exit::Code(1..)) => {
                crash_site(&unwrapped(&outcome.stdout, terminal.cols), &echoes)
            }
            _ => crash_site(&outcome.stderr, &echoes),
        };
        if let Some(place) = crash(got).filter(|_| crash(wanted).is_none()) {
            return symptom(Kind::Crash, Sign::Message(place), just(None));
        }
        if got.exit.is_crash() {
            return symptom(Kind::Crash, Sign::Ends(got.exit), None);
        }
        if rebuild_refuses
            && !says_unknown_option(&original_said)
            && let Some(flag) = lacking_option(&line, &rebuild_said)
                .filter(|flag| original_succeeds || !original_said.contains_str(&flag.spelled))
        {
            return match flag.is_abbreviated(interface) {
                true => symptom(
                    Kind::MissingOption,
                    Sign::General(General::Abbreviations),
                    just(Some(Form::AbbreviatedOption.into())),
                ),
                false => symptom(
                    Kind::MissingOption,
                    Sign::Spelling(flag.spelled.clone()),
                    just(Some(flag.feature(interface))),
                ),
            };
        }
        if let Some(option) = help_asked(&line, wanted, interface).filter(|_| original_succeeds) {
            return symptom(Kind::Wording, Sign::General(General::HelpText), just(Some(option)));
        }
        if difference.diffs.iter().any(|diff| diff.label == TIMES) {
            return symptom(Kind::WrongFiles, Sign::General(General::FileTimes), None);
        }
        if difference.diffs.iter().any(|diff| diff.label == FACTS) {
            return symptom(Kind::WrongFiles, Sign::General(General::FileFacts), None);
        }
        if rebuild_refuses && !original_refuses {
            // One message may refuse many functions or values, and names the one it means.
            let named = headline(&rebuild_said);
            let mut needs = Profile::of(case, interface).keywords;
            needs.retain(|keyword| matches!(keyword, Feature::Keyword(word) if word.len() >= LEAST_NAMED_BYTES && named.contains_str(word)));
            return symptom(Kind::Rejects, says(1), (!is_only_usage(&rebuild_said)).then_some(needs));
        }
        if original_refuses && !rebuild_refuses {
            // Usage text does not say what was wrong, so the options must.
            let profile = is_only_usage(&original_said).then(|| Profile::of(case, interface));
            let needs = profile.iter().flat_map(Profile::verbs_and_options).cloned().collect();
            return symptom(Kind::Accepts, says(0), Some(needs));
        }
        if original_refuses && difference.channels.contains(&Channel::Exit) {
            return symptom(Kind::ExitCode, exits, just(None));
        }
        for (channel, kind) in [(Channel::Stdout, Kind::WrongOutput), (Channel::Files, Kind::WrongFiles)] {
            match difference.diff(channel) {
                Some(_) if original_refuses && step.terminal().is_some() => {}
                Some(_) if original_refuses => return symptom(kind, Sign::General(General::BesideAnError), just(None)),
                Some(_) if !step.is_command() && wanted.exit != got.exit => {}
                Some(diff) => return symptom(kind, Sign::Shape(shape(&diff.original, &diff.rebuilt)), None),
                None => {}
            }
        }
        if difference.channels.contains(&Channel::Exit) {
            return symptom(Kind::ExitCode, exits, None);
        }
        symptom(Kind::Wording, wording_sign(&original_said, &rebuild_said, &messages), just(None))
    }

    /// The cause of a case that was shrunk, and so needs the punctuation that is left in it too.
    pub fn cause_of_shrunk(&self, case: &Case, interface: &Interface) -> Cause {
        let detail = (self.needs.is_none() && self.kind.is_result()).then(|| Marks::needed_by(case).label()).flatten();
        Cause { detail, ..self.cause(&Profile::of(case, interface)) }
    }

    pub fn cause(&self, profile: &Profile) -> Cause {
        let needs = self.needs.clone().unwrap_or_else(|| profile.all().cloned().collect());
        Cause::new(self.kind, if self.sign.is_vague() { Sign::Shape(Shape::Other) } else { self.sign.clone() }, needs)
    }

    /// The rebuild is right in other runs of the same case, so nothing in the case is to blame.
    pub fn mark_flaky(&mut self) {
        (self.sign, self.needs) = (Sign::General(General::Flaky), Some(Features::new()));
    }
}

/// Joins the lines that a narrow screen broke.
fn unwrapped(screen: &[u8], cols: u16) -> Vec<u8> {
    let screen = Picture::plain(&screen.to_str_lossy()).into_owned().into_bytes();
    screen
        .lines()
        .flat_map(|line| [line, if line.chars().count() == usize::from(cols) { b"" } else { b"\n" }])
        .collect::<Vec<_>>()
        .concat()
}

/// Usage text, perhaps under a banner, does not say what was wrong.
fn is_only_usage(message: &[u8]) -> bool {
    let text = message[..message.len().min(USAGE_BYTES)].to_str_lossy();
    pattern!(r"(?i)\A([^:\n]*(:\d[^:\n]*)*\n+)?usage:").is_match(&text) && !message.contains_str("error:")
}

fn wording_sign(original: &[u8], rebuilt: &[u8], messages: &[String; 2]) -> Sign {
    let (first, other) = (headline(original), headline(rebuilt));
    let words = |line: &[u8]| {
        tokens(&line.replace("‘", "'").replace("’", "'"))
            .filter(|token| is_word(token))
            .map(<[u8]>::to_vec)
            .collect::<Vec<_>>()
    };
    if first == other && !first.is_empty() {
        Sign::General(General::LaterLines)
    } else if words(&first) == words(&other)
        || (messages[0] == messages[1] && first.contains_str("'") != other.contains_str("'"))
    {
        Sign::General(General::Punctuation)
    } else {
        Sign::Message(messages[usize::from(original.is_empty())].clone())
    }
}

/// The option that the rebuild says it does not know.
fn lacking_option<'a>(line: &'a Line, message: &[u8]) -> Option<&'a Flag> {
    if !says_unknown_option(message) {
        return None;
    }
    let said = headline(message);
    // The `t` of "wasn't" is no word.
    let text = said.to_str_lossy();
    let words = pattern!(r"[A-Za-z0-9_-]+(['’][a-z]+)?").find_iter(&text);
    let words: Vec<&[u8]> = words.map(|word| word.as_str().as_bytes()).collect();
    let is_named = |flag: &&Flag| {
        let bare = flag.spelled.trim_start_matches('-').as_bytes();
        words
            .iter()
            .any(|word| *word == flag.spelled.as_bytes() || word.trim_start_with(|letter| letter == '-') == bare)
    };
    // Some parsers name a whole bundle, or take a long option for one.
    let refuses_dash = pattern!(r"option:? (--|-- ['‘]?-['’]?|['‘]?-['’]?)$").is_match(&text);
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
        .or_else(|| line.flags().next().filter(|_| line.items().len() == 1))
}

/// Where a language's runtime says that the program broke down.
fn crash_site(stderr: &[u8], echoes: &Echoes) -> Option<String> {
    let text = stderr[..stderr.len().min(TRACE_BYTES)].to_str_lossy();
    if text.contains("Traceback (most recent call last):") {
        let function = pattern!(r#"(?m)^  File ".*", line \d+, in (.*)$"#).captures_iter(&text).last();
        let error = headline(&stderr[stderr.find("Traceback (most")?..]);
        let name = error.split_str(":").next().unwrap_or_default().to_str_lossy().into_owned();
        return Some(format!("{name} in {}", function.map_or("?".to_owned(), |found| found[1].to_owned())));
    }
    let panic =
        pattern!(r"(?s)panicked at (?:'(.*)', \S+|\S+\n([^\n]*))|(?m:^panic: ([^\n]*).*goroutine )").captures(&text)?;
    let message = panic.iter().skip(1).flatten().next()?.as_str();
    let message = message.replace('`', " ");
    Some(format!(
        "panic: {}",
        echoes.wording(message.as_bytes()).into_iter().take(PANIC_WORDS).collect::<Vec<_>>().join(" ")
    ))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::oracle::fakes::{case, oracle};

    #[test]
    fn the_lacking_option_is_the_one_that_the_message_names() {
        let interface = oracle("Usage: tool [OPTION]\n  -t  truncate\n  -s  squeeze\n").interface;
        let line = Line::parse(&case(&["-t", "-s", "1"], "").last_step().args, &interface);
        let lacking = |message: &str| lacking_option(&line, message.as_bytes()).map(|flag| flag.spelled.as_str());
        assert_eq!(lacking("tool: invalid option -- 's'"), Some("-s"));
        assert_eq!(lacking("error: Found argument '-s' which wasn't expected"), Some("-s"));
        assert_eq!(lacking("error: Found argument '-2' which wasn't expected"), None);
    }
}

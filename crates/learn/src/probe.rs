//! Checks what the docs say about options against the original itself.

use std::time::Duration;

use bstr::ByteSlice;
use exec::{Executor, Halt, Pool, RunMode, Runner, Side};
use model::text::pattern;
use model::words::{Echoes, headline};
use model::{Case, Command, Exit, Limit, Opt, Picture, Step, StepKind, StepOutcome, Takes, Terminal};

use super::help::extend_once;
use super::messages::{choices_in, says_unknown_option, says_value_is_missing, wants_terminal};
use super::{Document, dialects, hearsay, kinds_for};

/// A word that no program knows.
pub const NONSENSE: &str = "zzqx";
/// Of the 52 letters, no program has more than this many as options that its docs leave out.
const MAX_HIDDEN: usize = 36;
/// Of the time for probing, those letters get only this part, since most are no option.
const GUESSING_PART: f64 = 0.3;
/// At most one option in this many only prints something and ends the run.
const OPTIONS_PER_INFORMING: usize = 12;
const HELP_ROWS: u16 = 200;
const HELP_COLUMNS: u16 = 160;

pub struct Prober<'a> {
    pub pool: &'a Pool,
    pub patience: Duration,
    /// Probing is skipped once this share of the budget is spent.
    pub share: f64,
}

pub struct Reply {
    pub outcome: StepOutcome,
    /// The wording of its complaint, if it failed.
    pub complaint: Option<String>,
}

impl Reply {
    pub fn message(&self) -> &[u8] {
        if self.outcome.stderr.is_empty() { &self.outcome.stdout } else { &self.outcome.stderr }
    }

    pub fn printed(&self) -> String {
        format!("{}\n{}", self.outcome.stdout.text(), self.outcome.stderr.text())
    }

    fn says(&self, what: fn(&[u8]) -> bool) -> bool {
        self.complaint.is_some() && what(self.message())
    }
}

impl Prober<'_> {
    pub fn has_time(&self) -> bool {
        self.pool.clock.spent().is_none_or(|spent| spent < self.share) && !self.pool.clock.is_interrupted()
    }

    pub fn ask(&self, runner: &mut Runner, path: &[String], args: &[&str]) -> Result<Reply, Halt> {
        let case = Case::single(Step::with_args(path.iter().map(String::as_str).chain(args.iter().copied())));
        let outcome = runner.run(Side::Original, &case, RunMode::Exact, self.patience)?.outcome.last().clone();
        let mut reply = Reply { outcome, complaint: None };
        reply.complaint = (!reply.outcome.exit.is_success()).then(|| Echoes::of(&case).template(reply.message()));
        Ok(reply)
    }

    /// Some programs give their help only where a person would read it.
    pub fn help_on_terminal(&self, path: &[String]) -> Option<String> {
        let kind = StepKind::Terminal(Terminal { rows: HELP_ROWS, cols: HELP_COLUMNS, events: Vec::new() });
        let shown =
            self.outcome_of(&Case::single(Step { kind, ..Step::with_args(path.iter().map(String::as_str)) }))?;
        Some(Document::plain(&shown.stdout.text()).text)
            .filter(|text| shown.exit != Exit::Running && dialects::is_help(text))
    }

    /// Whether the bare program takes over a terminal, or fails on one and asks for one on pipes.
    pub fn has_screen(&self) -> bool {
        let run = |kind: StepKind| {
            let case = Case::single(Step { kind, ..Step::default() });
            let ran = self.pool.with_runner(|runner| runner.run(Side::Original, &case, RunMode::Plain, self.patience));
            ran.map(|ran| ran.outcome.last().clone()).unwrap_or_default()
        };
        let shown = run(StepKind::Terminal(Terminal::default()));
        match shown.exit {
            Exit::Running => Picture::of(&shown.stdout).is_some_and(|picture| picture.is_full_screen()),
            Exit::Code(1..) => !dialects::is_help(&shown.stdout.text()) && wants_terminal(&run(StepKind::Pipes).stderr),
            _ => false,
        }
    }

    /// What the last step did. Nothing if time is up or the run broke, which the search will find out too.
    pub fn outcome_of(&self, case: &Case) -> Option<StepOutcome> {
        let run = |runner: &mut Runner| runner.run(Side::Original, case, RunMode::Exact, self.patience).ok();
        Some(self.has_time().then(|| self.pool.with_runner(run))??.outcome.last().clone())
    }

    /// Drops the options that the program does not know, mends the rest, and finds hidden ones.
    pub fn check_options(&self, command: &mut Command) -> Result<(), Halt> {
        let path = &command.path;
        let nonsense = format!("--{NONSENSE}");
        let usual =
            self.pool.map(&[&[][..], &[nonsense.as_str()], &["-%"]], |runner, args| self.ask(runner, path, args));
        let usual = usual.into_iter().collect::<Result<Vec<_>, _>>()?;
        // What it says to an unknown option, unless it says the same to no option at all.
        let refusals: Vec<&String> = usual[1..]
            .iter()
            .filter_map(|reply| reply.complaint.as_ref())
            .filter(|said| usual[0].complaint.as_ref() != Some(said))
            .collect();
        let is_unknown = |reply: &Reply| {
            reply.says(says_unknown_option) || reply.complaint.as_ref().is_some_and(|said| refusals.contains(&said))
        };
        let guesser = Prober { share: self.share * GUESSING_PART, ..*self };
        let heard = if is_unknown(&usual[1]) { hearsay::options(self, command)? } else { Vec::new() };
        let mut options = [std::mem::take(&mut command.options), heard].concat();
        if path.is_empty() && is_unknown(&usual[2]) && usual[2].outcome.exit != Exit::Limit(Limit::Time) {
            let letters = ('a'..='z').chain('A'..='Z').map(|letter| format!("-{letter}"));
            let unlisted: Vec<String> =
                letters.filter(|name| !options.iter().any(|option| option.is_spelled(name))).collect();
            options.extend(unlisted.into_iter().map(|name| Opt { names: vec![name], hidden: true, ..Opt::default() }));
        }
        let is_letter = |option: &Opt| option.hidden && option.name().len() == 2;
        let checked = self.pool.map(&options, |runner, option| {
            match if is_letter(option) { &guesser } else { self }.has_time() {
                true => self.check_spellings(runner, path, option.clone(), &is_unknown),
                false => Ok([option.clone()].into_iter().filter(|option| !option.hidden).collect()),
            }
        });
        command.options = checked.into_iter().collect::<Result<Vec<_>, _>>()?.concat();
        // A program that takes most letters takes them for operands.
        if command.options.iter().filter(|option| is_letter(option)).count() > MAX_HIDDEN {
            command.options.retain(|option| !is_letter(option));
        }
        // If many seem only to inform, or nonsense passes anyway, the program just ignores some arguments.
        let informing = command.options.iter().filter(|option| option.informs).count();
        if informing * OPTIONS_PER_INFORMING > command.options.len() || usual[1].complaint.is_none() {
            command.options.iter_mut().for_each(|option| option.informs = false);
        }
        Ok(())
    }

    /// Each spelling stands until the original refuses it. The docs may be another version's, or another maker's.
    fn check_spellings(
        &self,
        runner: &mut Runner,
        path: &[String],
        mut option: Opt,
        is_unknown: &(dyn Fn(&Reply) -> bool + Sync),
    ) -> Result<Vec<Opt>, Halt> {
        let mut checked = self.check_option(runner, path, option.clone(), is_unknown)?;
        while checked.is_empty() && option.names.len() > 1 {
            let refused = option.name().to_owned();
            option.names.retain(|name| *name != refused);
            checked = self.check_option(runner, path, option.clone(), is_unknown)?;
        }
        let Some(option) = checked.first_mut().filter(|option| !option.is_spelled("-#")) else { return Ok(checked) };
        let main = option.name().to_owned();
        for name in option.names.clone().into_iter().filter(|name| *name != main) {
            let attached = format!("{name}{}4", if name.len() > 2 { "=" } else { "" });
            let mut refuses = |word: &str| self.ask(runner, path, &[word]).map(|reply| reply.says(says_unknown_option));
            if refuses(&name)? && (option.takes == Takes::Nothing || refuses(&attached)?) {
                option.names.retain(|own| *own != name);
            }
        }
        Ok(checked)
    }

    /// Gives two options where a short name stands for one value of a long one.
    fn check_option(
        &self,
        runner: &mut Runner,
        path: &[String],
        mut option: Opt,
        is_unknown: &(dyn Fn(&Reply) -> bool + Sync),
    ) -> Result<Vec<Opt>, Halt> {
        if option.is_spelled("-#") {
            return Ok(vec![option]);
        }
        let name = option.name().to_owned();
        let mut ask = |args: &[&str]| self.ask(runner, path, args);
        let alone = ask(&[&name])?;
        let wants_value = |reply: &Reply| {
            reply.says(says_value_is_missing)
                && pattern!(r#"-\w|['‘]\w['’]|(?i)option|flag"#).is_match(&headline(reply.message()).to_str_lossy())
        };
        if wants_value(&alone) {
            let wants_two = pattern!(r"\b(two|2) ").is_match(&headline(alone.message()).to_str_lossy());
            option.takes = if wants_two { Takes::Two } else { Takes::One };
        } else if is_unknown(&alone) {
            let attached = format!("{name}{}4", if name.len() > 2 { "=" } else { "" });
            if option.takes == Takes::Nothing {
                // Usage text alone may only mean that an operand is missing, or a value too.
                if option.hidden || alone.says(says_unknown_option) {
                    return Ok(Vec::new());
                } else if is_unknown(&ask(&[&name, NONSENSE])?) {
                    option.takes = Takes::One;
                    return Ok(Vec::from_iter((!is_unknown(&ask(&[&name, "4", NONSENSE])?)).then_some(option)));
                }
            } else if !is_unknown(&ask(&[&name, "4", "4"][..2 + usize::from(option.takes == Takes::Two)])?) {
                option.takes = option.takes.max(Takes::One);
            } else if !is_unknown(&ask(&[&attached])?) {
                option.takes = Takes::Optional;
            } else if alone.says(says_unknown_option) {
                return Ok(Vec::new());
            }
        } else if option.takes >= Takes::One && is_unknown(&ask(&[&name, &format!("--{NONSENSE}")])?) {
            option.takes = Takes::Optional;
        }
        if option.takes == Takes::Nothing {
            let prints = alone.complaint.is_none()
                && alone.outcome.files.is_empty()
                && !alone.outcome.stdout.is_empty()
                && !option.is_informative();
            option.informs = prints && ask(&[&name, &format!("--{NONSENSE}")])?.outcome == alone.outcome;
            return Ok(vec![option]);
        }
        let attached = format!("{name}{}{NONSENSE}", if name.len() > 2 { "=" } else { "" });
        let refusal = if option.takes == Takes::Optional { ask(&[&attached])? } else { ask(&[&name, NONSENSE])? };
        if refusal.complaint.is_some() && refusal.complaint != alone.complaint {
            learn_from_refusal(&mut option, &refusal.message().to_str_lossy());
        }
        let short = option
            .names
            .iter()
            .position(|other| other.len() == 2 && *other != name)
            .filter(|_| option.takes == Takes::One && wants_value(&alone));
        match short {
            Some(at) if !wants_value(&ask(&[&option.names[at]])?) => {
                let bare = Opt { names: vec![option.names.remove(at)], ..Opt::default() };
                Ok(vec![option, bare])
            }
            _ => Ok(vec![option]),
        }
    }
}

fn learn_from_refusal(option: &mut Opt, message: &str) {
    let first = headline(message.as_bytes()).to_str_lossy().into_owned();
    if pattern!(r"(?i)doesn't allow an argument|does not take|takes no|unexpected value|ignored explicit")
        .is_match(&first)
    {
        option.takes = Takes::Nothing;
        option.value = Default::default();
        return;
    }
    // Usage text after the complaint lists the choices of other options.
    let choices = choices_in(
        pattern!(r"(?i)\n\s*usage").split(&message[message.find(&first).unwrap_or(0)..]).next().unwrap_or_default(),
    );
    if !choices.is_empty() && first.contains(NONSENSE) {
        let guessed = std::mem::replace(&mut option.value.listed, choices);
        extend_once(&mut option.value.hints, guessed);
    }
    let kind = if pattern!(r"(?i)no such file|cannot open|could not open").is_match(&first) {
        vec!["file".to_owned()]
    } else {
        kinds_for("", &first)
    };
    extend_once(&mut option.value.kinds, kind);
}

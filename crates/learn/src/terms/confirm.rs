//! Asks the original which of a list's words it knows, and where.

use exec::reaches_host;
use foldhash::{HashMap, HashSet};
use model::text::pattern;
use model::{Case, Frame, Interface, Place, StepOutcome, Syntax};

use super::frames::Site;
use super::lists::Entry;
use super::stand_in::{are_alike, is_refusal, made_up};

/// So many of a list's words decide where it goes.
const SAMPLE: usize = 4;
const MAX_RUNS: usize = 1200;
const MAX_GUESSED_ARGUMENTS: usize = 3;

/// Runs a case on the original. Gives nothing once time is up.
pub type Ask<'a> = dyn Fn(&Case) -> Option<StepOutcome> + 'a;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Answer {
    /// As to a made-up word.
    Unknown,
    Unasked,
    /// With another complaint, but a symbol upsets a parser in other ways than a word does.
    Doubtful,
    /// With another complaint.
    Known,
    Accepted,
    /// Accepted, with output.
    Printed,
}

#[derive(Clone)]
pub struct Verdict {
    pub answer: Answer,
    /// The form that got this answer.
    pub form: Syntax,
    /// The made-up word was refused.
    pub is_checked: bool,
}

pub struct Examiner<'a> {
    ask: &'a Ask<'a>,
    /// Every word that may be a term, and so cannot stand for a made-up one.
    candidates: HashSet<String>,
    replies: HashMap<Case, Option<StepOutcome>>,
    /// What stands between the arguments of a call.
    pub separator: char,
    /// Time or the allowance of runs was used up.
    pub was_cut_short: bool,
}

/// Spread over the list, since its first entries are often the odd ones.
pub fn sample<'e>(entries: &[&'e Entry]) -> Vec<&'e Entry> {
    let count = entries.len().min(SAMPLE);
    (0..count)
        .step_by(2)
        .rev()
        .chain((1..count).step_by(2))
        .map(|at| entries[(2 * at + 1) * entries.len() / (2 * count)])
        .collect()
}

impl<'a> Examiner<'a> {
    pub fn new(ask: &'a Ask<'a>, candidates: HashSet<String>, separator: char) -> Self {
        Examiner { ask, candidates, replies: HashMap::default(), separator, was_cut_short: false }
    }

    pub fn reply(&mut self, site: &Site, form: &Syntax) -> Option<(Case, StepOutcome)> {
        let plain = |name: &str| match name.to_lowercase() {
            name if pattern!("^var").is_match(&name) => "x".to_owned(),
            name if name == "string" && site.place != Place::Argument => "\"a\"".to_owned(),
            _ => "1".to_owned(),
        };
        let mut case = site.frame.case();
        let words = if form.0.is_empty() { Vec::new() } else { form.words(plain) };
        Frame::fill(&mut case, &words, &site.place);
        let is_safe = case.validate().is_ok() && !reaches_host(&case, &Interface::blank());
        if !self.replies.contains_key(&case) && is_safe {
            let reply = (self.replies.len() < MAX_RUNS).then(|| (self.ask)(&case)).flatten();
            self.was_cut_short |= reply.is_none();
            self.replies.insert(case.clone(), reply);
        }
        self.replies.get(&case).cloned().flatten().map(|result| (case, result))
    }

    pub fn accepts_without_term(&mut self, site: &Site) -> bool {
        self.reply(site, &Syntax::default()).is_some_and(|(_, result)| result.exit.is_success() && !is_refusal(&result))
    }

    fn judge_form(&mut self, site: &Site, word: &str, form: &Syntax) -> Verdict {
        let mut verdict = Verdict { answer: Answer::Unknown, form: form.clone(), is_checked: false };
        // Where made-up words are refused, one of them serves for words of every length.
        let short = match word.contains(char::is_alphanumeric) || word.starts_with(['%', '\\']) {
            true => pattern!(r"(^|[^%\\])\b\w[\w-]+").replace(word, "${1}abc"),
            false => "a".into(),
        };
        let mut stand_ins = None;
        for model in [&*short, word] {
            let words = [0, 1].map(|number| made_up(model, number, |other| self.candidates.contains(other)));
            let Some(reply) = self.reply(site, &form.respelled(word, &words[0])) else { return verdict };
            verdict.is_checked = is_refusal(&reply.1);
            stand_ins = Some((words, reply));
            if verdict.is_checked {
                break;
            }
        }
        let Some(([first, second], (other_case, other))) = stand_ins else { return verdict };
        let Some((case, result)) = self.reply(site, form) else {
            // Such as `/`, which is not asked since it may be taken for a path. Its siblings decide.
            let is_unasked = form.0.split(' ').any(|part| part == "/");
            return Verdict { answer: if is_unasked { Answer::Unasked } else { Answer::Unknown }, ..verdict };
        };
        if are_alike([word, &first], [&case, &other_case], [&result, &other]) {
            return verdict;
        }
        // A hash, a dump or the time differs for every word.
        let Some((third_case, third)) = self.reply(site, &form.respelled(word, &second)) else { return verdict };
        if are_alike([&first, &second], [&other_case, &third_case], [&other, &third]) {
            verdict.answer = match (is_refusal(&result), word.contains(char::is_alphanumeric)) {
                // To the usual tool `-` and `.` are files.
                (false, _) if form.0 == "-" || form.0 == "." => Answer::Doubtful,
                (false, is_word) if (verdict.is_checked || is_word) && result.stdout.is_empty() => Answer::Accepted,
                (false, is_word) if verdict.is_checked || is_word => Answer::Printed,
                // In a script, `if-then` is two words.
                (true, true) if site.place != Place::Argument && word[1..].contains('-') => Answer::Unknown,
                (true, true) => Answer::Known,
                (true, false) if !verdict.is_checked => Answer::Unknown,
                _ => Answer::Doubtful,
            };
        }
        verdict
    }

    /// Tries the documented forms, and then others that its kind of word often has.
    pub fn judge(&mut self, site: &Site, entry: &Entry, may_be_call: bool) -> Verdict {
        let (word, is_bare) = (&entry.word, entry.forms[0].0 == entry.word);
        let mut forms: Vec<Syntax> = entry.forms.iter().take(2).cloned().collect();
        let is_code = matches!(site.place, Place::Script | Place::Input);
        if is_bare && is_code && may_be_call && pattern!(r"^[a-z_]\w+$").is_match(word) {
            forms.extend((1..=MAX_GUESSED_ARGUMENTS).map(|count| Syntax::call(word, count, self.separator)));
        } else if is_bare && !word.contains(|letter: char| letter.is_alphanumeric() || "{}()[]\\".contains(letter)) {
            forms.insert(
                usize::from(!is_code || word.contains('.') || word.len() == 1 && !"+-*/%<>".contains(word)),
                Syntax(format!("<x> {word} <y>")),
            );
        }
        let mut best = self.judge_form(site, word, &forms[0]);
        for form in &forms[1..] {
            if best.answer < Answer::Known {
                let verdict = self.judge_form(site, word, form);
                best = if verdict.answer > best.answer { verdict } else { best };
            }
        }
        match site.showing(word).filter(|_| best.answer == Answer::Unknown) {
            Some(site) => self.judge_form(&site, word, &forms[0]),
            None => best,
        }
    }

    /// Gives up on a site where the first half of the sample is unknown.
    pub fn judge_sample(&mut self, site: &Site, sample: &[&Entry], may_be_call: bool) -> Vec<Verdict> {
        let mut verdicts: Vec<Verdict> = Vec::new();
        for entry in sample {
            if verdicts.len() == SAMPLE / 2 && verdicts.iter().all(|verdict| verdict.answer == Answer::Unknown) {
                break;
            }
            verdicts.push(self.judge(site, entry, may_be_call));
        }
        verdicts
    }
}

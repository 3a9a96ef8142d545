//! Changes one part of an attempt that failed. Which change answers which complaint is learned from the original.

use bstr::ByteSlice;
use generate::Policy;
use learn::{Item, OptionId, options_named_in, with_escaped};
use model::words::Echoes;
use model::{Case, Frame, Place, Syntax, Term, TermKind};

use super::attempt::{Attempt, Filling};
use super::goal::Target;
use super::mover::Mover;
use super::ordinary::{Input, give_input};
use super::phrase::Phrase;
use crate::kinds::command::moves::{Editor, Move};

const MAX_NUMBERS_BEFORE: usize = 3;

/// Those of the command line are ordinary moves.
#[derive(Clone, Copy, Hash)]
enum Repair {
    Input,
    Argument,
    Syntax,
    Statement,
    Companion,
    NamedOption,
    AnyOption,
    Value,
    AddOperand,
    Remove,
    OptionsLast,
    Rebase,
}

fn has_hole(case: &Case) -> bool {
    let step = case.last_step();
    step.args.iter().chain([&step.stdin]).any(|text| text.contains_str(Frame::HOLE))
}

impl Mover<'_> {
    /// The options that a complaint or the target's description names, and that the line lacks.
    fn named_options(&self, attempt: &Attempt, complaint: &str) -> Vec<OptionId> {
        let (interface, line) = (self.interface(), &attempt.setting.line);
        let related = match self.target {
            Target::Term(at) => interface.terms[at].related.as_slice(),
            Target::Option((at, index)) | Target::Value((at, index), _) => {
                &interface.commands[at].options[index].related
            }
            Target::Command(_) => &[],
        };
        let names = options_named_in(complaint).chain(related.iter().map(String::as_str));
        let named = names.filter_map(|name| line.option_spelled(name, interface));
        named.filter(|id| line.flags().all(|flag| flag.id != *id)).collect()
    }

    pub fn in_form(&mut self, attempt: &Attempt, form: &Syntax) -> Option<Attempt> {
        let (filling, about) = (attempt.filling.as_ref().filter(|filling| !filling.is_borrowed)?, self.about.clone());
        let phrase = Phrase::plain(form.clone(), &self.supply(filling.term, &about), self.rng);
        Some(Attempt { filling: Some(Filling { phrase, ..filling.clone() }), ..attempt.clone() })
    }

    /// What a complaint asks for in so many words: an argument of some sort, or input of some shape.
    pub fn obey(&self, attempt: &Attempt, complaint: &str) -> Vec<Attempt> {
        let said = complaint.to_lowercase();
        let mut attempts = Vec::new();
        if let Some(filling) = attempt.filling.as_ref().filter(|filling| !filling.is_borrowed) {
            for phrase in filling.phrase.obeying(&self.supply(filling.term, &said)) {
                attempts.push(Attempt { filling: Some(Filling { phrase, ..filling.clone() }), ..attempt.clone() });
            }
        }
        for input in Input::asked_for(&said, &attempt.setting.case, &self.interface().vocabulary)
            .into_iter()
            .filter(|_| !self.has_own_input())
        {
            let mut attempt = attempt.clone();
            give_input(&mut attempt.setting.case, input.texts[0].as_bytes());
            attempts.push(attempt);
        }
        if complaint.is_empty() {
            attempts.extend(self.showing_escapes(attempt));
        }
        attempts
    }

    /// An escape that had no effect may only have lacked its character in the input.
    fn showing_escapes(&self, attempt: &Attempt) -> Option<Attempt> {
        let term = &self.interface().terms[attempt.filling.as_ref()?.term];
        let data = with_escaped(attempt.setting.case.data().find(|data| !data.is_empty())?, term.word.as_bytes())?;
        let mut attempt = attempt.clone();
        give_input(&mut attempt.setting.case, &data);
        Some(attempt)
    }

    /// No complaint means that the target had no effect.
    pub fn repair(&mut self, attempt: &mut Attempt, complaint: &str, is_silent: bool) -> Option<()> {
        let (named, said) = (self.named_options(attempt, complaint), complaint.to_lowercase());
        let question =
            ("repair", Echoes::of(&attempt.case(self.interface())).template(complaint.as_bytes()), is_silent);
        let repairs = self.repairs(attempt, !named.is_empty(), said.is_empty(), is_silent);
        attempt.setting.policy = Policy::Learned;
        let repair = self.generator.values.bandit.decide(question, repairs, &mut attempt.setting, self.rng);
        attempt.setting.policy = Policy::Plain;
        let hints = if said.is_empty() { self.about.clone() } else { said.clone() };
        let next = match repair? {
            Repair::Input => {
                self.new_input(&mut attempt.setting, &said);
                return Some(());
            }
            Repair::Argument => {
                let filling = attempt.filling.as_mut()?;
                return filling.phrase.change_argument(&self.supply(filling.term, &hints), self.rng);
            }
            Repair::Syntax => {
                let filling = attempt.filling.as_mut()?;
                let supply = self.supply(filling.term, &hints);
                filling.phrase = Phrase::plain(supply.any_syntax(self.rng), &supply, self.rng);
                return Some(());
            }
            Repair::Statement => {
                let filling = attempt.filling.as_mut()?;
                filling.statement = Some(self.any_statement(&self.interface().terms[filling.term]));
                return Some(());
            }
            Repair::Companion => return self.add_companion(attempt),
            Repair::NamedOption => Move::Add(self.rng.choice(named)?),
            Repair::AnyOption => Move::AddOption,
            Repair::Value => Move::NewValue,
            Repair::AddOperand => Move::AddOperand,
            Repair::Remove => Move::Remove,
            Repair::OptionsLast => Move::OptionsLast,
            Repair::Rebase => {
                let base = self.experience().base(attempt.setting.line.command, self.interface(), self.rng)?;
                attempt.setting = base.clone().under(Policy::Plain);
                attempt.setting.edit(|line| line.push(Item::Operand(Frame::HOLE.into())));
                return Some(());
            }
        };
        self.apply(attempt, next)
    }

    /// Nothing if the move would lose the target.
    pub(super) fn apply(&mut self, attempt: &mut Attempt, next: Move) -> Option<()> {
        let changed = Editor::new(self.generator, attempt.setting.clone(), self.rng).once(next)?;
        let keeps_target = match self.target {
            Target::Term(_) => has_hole(&changed.case),
            Target::Option(id) => changed.line.flags().any(|flag| flag.id == id),
            Target::Value(id, at) => {
                let value = &self.interface().commands[id.0].options[id.1].value.listed[at];
                changed.line.flags().any(|flag| flag.id == id && flag.values.iter().any(|own| own == value.as_str()))
            }
            Target::Command(_) => true,
        };
        keeps_target.then(|| attempt.setting = changed)
    }

    /// The priors, by what the attempt has that could be changed.
    fn repairs(&self, attempt: &Attempt, has_named: bool, is_idle: bool, is_silent: bool) -> [(Repair, f64); 12] {
        let only = |is_so: bool, weight: f64| if is_so { weight } else { 0.0 };
        let term = attempt.filling.as_ref().map(|filling| &self.interface().terms[filling.term]);
        let filling = attempt.filling.as_ref().filter(|filling| !filling.is_borrowed);
        let is_bare_code = |term: &Term| {
            matches!(term.place, Place::Script | Place::Input)
                && term.kind != TermKind::Directive
                && !term.frame.is_statement()
        };
        let (case, line) = (&attempt.setting.case, &attempt.setting.line);
        let has_input = self.generator.reads_stdin()
            || line.operands().any(|name| case.file(name).is_some() || name == Frame::FILE);
        let has_arguments = filling.is_some_and(|filling| !filling.phrase.arguments.is_empty());
        let has_value = line.items().iter().flat_map(Item::values).any(|value| !value.contains_str(Frame::HOLE));
        let is_unwrapped = filling.is_some_and(|filling| filling.statement.is_none());
        let for_line = if term.is_some() { 0.3 } else { 1.5 };
        [
            (Repair::Input, only(has_input && term.is_none_or(|term| term.place != Place::Input), 2.5)),
            (Repair::Argument, only(has_arguments, 5.0)),
            (Repair::Syntax, only(filling.is_some(), if has_arguments || is_idle { 1.5 } else { 6.0 })),
            (
                Repair::Statement,
                only(term.is_some_and(is_bare_code), if is_silent || (is_idle && is_unwrapped) { 20.0 } else { 3.0 }),
            ),
            (Repair::Companion, only(filling.is_some(), if is_idle { 2.0 } else { 0.7 })),
            (Repair::NamedOption, only(has_named, if is_idle { 3.0 } else { 12.0 })),
            (Repair::AnyOption, for_line),
            (Repair::Value, only(has_value, 3.0 * for_line)),
            (Repair::AddOperand, if is_silent { 4.0 } else { for_line }),
            (Repair::Remove, only(has_value && !is_idle, for_line / 3.0)),
            (
                Repair::OptionsLast,
                only(!is_idle && line.flags().next().is_some() && line.operands().next().is_some(), 0.3),
            ),
            (Repair::Rebase, only(term.is_some_and(|term| term.place == Place::Argument), 0.7)),
        ]
    }

    /// A language of words without brackets may want numbers before a word, and another word to show the result.
    fn any_statement(&mut self, term: &Term) -> String {
        let experience = self.experience();
        let others = Vec::from_iter(self.interface().terms.iter().filter(|other| other.place == term.place));
        match self.rng.choice(others).filter(|other| other.word.len() == 1 && !other.forms[0].is_call()) {
            Some(other) => {
                let numbers = Vec::from_iter(["9", "7", "2"].into_iter().skip(self.rng.usize(..=MAX_NUMBERS_BEFORE)));
                let joint = self.rng.choice([" "].iter().chain(term.joints()).collect::<Vec<_>>()).unwrap_or(&" ");
                format!("{} {}{joint}{}", numbers.join(" "), Frame::HOLE, other.word).trim_start().to_owned()
            }
            None => experience.pick_piece(&experience.idioms.statements, self.rng).to_owned(),
        }
    }

    /// Puts another term beside the hole: one that the description names, or one that has worked.
    pub(super) fn add_companion(&mut self, attempt: &mut Attempt) -> Option<()> {
        let terms = &self.interface().terms;
        let (term, setting) = (&terms[attempt.filling.as_ref()?.term], &mut attempt.setting.case);
        let related = (0..terms.len()).filter(|at| term.related.contains(&terms[*at].word));
        let (other, words) =
            match self.rng.choice(related.collect::<Vec<_>>()).filter(|_| !generate::one_in(4, self.rng)) {
                Some(at) => {
                    (&terms[at], Phrase::plain(terms[at].forms[0].clone(), &self.supply(at, ""), self.rng).words())
                }
                None => {
                    let recipe = self.rng.choice(&self.experience().recipes)?;
                    (&terms[recipe.term], recipe.attempt.filling.as_ref()?.phrase.words())
                }
            };
        let hole = vec![Frame::HOLE.to_owned()];
        let pair = if self.rng.bool() { [hole, words.clone()] } else { [words.clone(), hole] };
        match (&term.place, &other.place) {
            (Place::Argument, Place::Argument) => Frame::fill(setting, &pair.concat(), &term.place),
            (_, Place::Argument) => setting.last_step_mut().args.extend(words.iter().map(|word| word.as_str().into())),
            (own, theirs) if own == theirs => {
                Frame::fill(setting, &[pair.map(|words| words.join(" ")).join(self.rng.choice(term.joints())?)], own);
            }
            _ => return None,
        }
        attempt.setting.parse_again(self.interface());
        Some(())
    }
}

//! Changes one part of an attempt that failed.

use bstr::ByteSlice;
use generate::{one_in, weighted};
use learn::{Flag, Item, Line, OptionId, options_named_in, with_escaped};
use model::text::pattern;
use model::{Case, Frame, Place, Syntax, Term, TermKind};

use super::attempt::{Attempt, Filling};
use super::goal::Target;
use super::mover::Mover;
use super::ordinary::{Input, ORDINARY, Sort, give_input};
use super::phrase::Phrase;

#[derive(Clone, Copy)]
enum Move {
    Input,
    Argument,
    Syntax,
    Statement,
    Companion,
    NamedOption,
    AnyOption,
    OptionValue,
    AddOperand,
    ChangeOperand,
    OptionsLast,
    Rebase,
}

impl Mover<'_> {
    /// The options that a complaint or the target's description names, and that the line lacks.
    fn named_options(&self, line: &Line, complaint: &str) -> Vec<OptionId> {
        let interface = self.interface();
        let related = match self.target {
            Target::Term(at) => interface.terms[at].related.as_slice(),
            Target::Option((at, index)) | Target::Value((at, index), _) => {
                &interface.commands[at].options[index].related
            }
            Target::Command(_) => &[],
        };
        let find = |name: &str| {
            let position = |at: usize| {
                interface.commands[at]
                    .options
                    .iter()
                    .position(|option| option.is_spelled(name) && !option.is_informative())
            };
            interface.lineage(line.command).find_map(|at| Some((at, position(at)?)))
        };
        let named = options_named_in(complaint).chain(related.iter().map(String::as_str)).filter_map(find);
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
        for input in Input::asked_for(&said, &self.interface().vocabulary).into_iter().filter(|_| !self.has_own_input())
        {
            let mut attempt = attempt.clone();
            give_input(&mut attempt.setting, input.texts[0].as_bytes());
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
        let data = with_escaped(attempt.setting.data().find(|data| !data.is_empty())?, term.word.as_bytes())?;
        let mut attempt = attempt.clone();
        give_input(&mut attempt.setting, &data);
        Some(attempt)
    }

    /// Changes the part that the complaint points to, or any. No complaint means that the target had no effect.
    pub fn repair(&mut self, attempt: &mut Attempt, complaint: &str, is_silent: bool) -> Option<()> {
        let line = Line::parse(&attempt.setting.last_step().args, self.interface());
        let named = self.named_options(&line, complaint);
        let said = complaint.to_lowercase();
        let says = |words: &regex::Regex| if words.is_match(&said) { 4.0 } else { 1.0 };
        let only = |is_so: bool, weight: f64| if is_so { weight } else { 0.0 };
        let term = attempt.filling.as_ref().map(|filling| &self.interface().terms[filling.term]);
        let filling = attempt.filling.as_ref().filter(|filling| !filling.is_borrowed);
        let is_code = term
            .is_some_and(|term| matches!(term.place, Place::Script | Place::Input) && term.kind != TermKind::Directive);
        let has_input = self.generator.reads_stdin()
            || line.operands().any(|operand| attempt.setting.file(operand).is_some() || operand == Frame::FILE);
        let is_unwrapped = filling.is_some_and(|filling| filling.statement.is_none());
        let is_idle = said.is_empty();
        let of_count = says(pattern!(
            "missing|too (few|many)|requires?|expect|arguments?|arity|syntax|pars(e|ing)|not defined|pair"
        ));
        let of_value = says(pattern!("invalid|bad |must|cannot be|not a|range|illegal|unknown|unrecogni"));
        let moves = [
            (
                Move::Input,
                only(term.is_none_or(|term| term.place != Place::Input) && has_input, 2.0)
                    * says(pattern!("line|input|stdin|data|header|record|sorted|numeric"))
                    * says(pattern!(r"\b(in|at|on) (line|row|record)|\bline \d+ has")),
            ),
            (
                Move::Argument,
                only(
                    filling.is_some_and(|filling| !filling.phrase.arguments.is_empty()),
                    if Sort::asked_for(&said, false).next().is_some() { 9.0 } else { 3.0 },
                ) * of_value,
            ),
            (
                Move::Syntax,
                filling.map_or(0.0, |filling| if filling.phrase.arguments.is_empty() && !is_idle { 3.0 } else { 1.0 })
                    * of_count,
            ),
            (
                Move::Statement,
                only(
                    is_code && term.is_some_and(|term| !term.frame.is_statement()),
                    if is_silent || (is_idle && is_unwrapped) {
                        20.0
                    } else if is_unwrapped {
                        4.0
                    } else {
                        1.5
                    },
                ) * says(pattern!("stack|syntax|pars(e|ing)|outside")),
            ),
            (Move::Companion, only(filling.is_some(), if is_idle { 2.0 } else { 0.7 })),
            (Move::NamedOption, only(!named.is_empty(), if is_idle { 3.0 } else { 12.0 })),
            (
                Move::AnyOption,
                if term.is_some() { 0.4 } else { 1.5 } * says(pattern!("option|required|specif|no \\w+ given")),
            ),
            (
                Move::OptionValue,
                only(line.flags().any(|flag| !flag.values.is_empty()), if term.is_some() { 0.7 } else { 3.0 })
                    * of_value,
            ),
            (
                Move::AddOperand,
                if is_silent {
                    4.0
                } else if term.is_some() {
                    0.3
                } else {
                    0.8
                } * says(pattern!("missing|operand|too few|required|no (input|files?)|usage")),
            ),
            (
                Move::ChangeOperand,
                only(line.operands().any(|operand| !operand.contains_str(Frame::HOLE)), 1.0) * of_value,
            ),
            (
                Move::OptionsLast,
                only(!is_idle && line.flags().next().is_some() && line.operands().next().is_some(), 0.3)
                    * says(pattern!("precede|before|after|order")),
            ),
            (Move::Rebase, only(term.is_some_and(|term| term.place == Place::Argument), 0.7)),
        ];
        let hints = if is_idle { self.about.clone() } else { said.clone() };
        let setting = &mut attempt.setting;
        match weighted(moves, self.rng)? {
            Move::Input => self.new_input(setting, &said),
            Move::Argument => {
                let filling = attempt.filling.as_mut()?;
                filling.phrase.change_argument(&self.supply(filling.term, &hints), self.rng)?;
            }
            Move::Syntax => {
                let filling = attempt.filling.as_mut()?;
                let supply = self.supply(filling.term, &hints);
                filling.phrase = Phrase::plain(supply.any_syntax(self.rng), &supply, self.rng);
            }
            Move::Statement => {
                attempt.filling.as_mut()?.statement = Some(self.experience.pick_piece(&ORDINARY.statements, self.rng))
            }
            Move::Companion => self.add_companion(setting, term?)?,
            Move::NamedOption => {
                let id = self.rng.choice(named)?;
                self.set_option(setting, id, "");
            }
            Move::AnyOption => {
                let id = self.generator.pick_option(&line, self.rng)?;
                self.set_option(setting, id, "");
            }
            Move::OptionValue => {
                let has_value = |flag: &&Flag| flag.values.iter().any(|value| !value.contains_str(Frame::HOLE));
                let id = self.rng.choice(line.flags().filter(has_value).collect::<Vec<_>>())?.id;
                self.set_option(setting, id, &hints);
            }
            Move::AddOperand => self.edit_line(setting, |mover, line| mover.add_operand(line, &hints))?,
            Move::ChangeOperand => self.edit_line(setting, |mover, line| mover.change_operand(line, &hints))?,
            Move::OptionsLast => self.edit_line(setting, |_, line| {
                let own = line.items.iter().rposition(|item| matches!(item, Item::Word(_))).map_or(0, |at| at + 1);
                line.items[own..].sort_by_key(|item| matches!(item, Item::Flag(_)));
                Some(())
            })?,
            Move::Rebase => {
                *setting = self.experience.base(line.command, self.interface(), self.rng)?.clone();
                setting.last_step_mut().args.push(Frame::HOLE.into());
            }
        }
        Some(())
    }

    fn add_operand(&mut self, line: &mut Line, hints: &str) -> Option<()> {
        let runs_command = line
            .flags()
            .any(|flag| Sort::named(&flag.option(self.interface()).value.name).is_some_and(Sort::is_command));
        let has = |name: &str| line.operands().any(|operand| operand == name);
        let words = match self.rng.u8(..6) {
            _ if runs_command && !has(";") => vec!["{}", ";"],
            0..=2 => vec![if has(Frame::FILE) { "b.txt" } else { Frame::FILE }],
            3 => vec![if has(Frame::FILE) { "out" } else { "sub" }],
            _ => vec![Sort::pick(hints, self.rng).any_value(false, self.rng)],
        };
        let first = line.items.iter().position(|item| matches!(item, Item::Operand(_))).filter(|_| one_in(4, self.rng));
        let at = first.unwrap_or(line.items.len());
        line.items.splice(at..at, words.into_iter().map(|word| Item::Operand(word.into())));
        Some(())
    }

    pub(super) fn change_operand(&mut self, line: &mut Line, hints: &str) -> Option<()> {
        let is_free =
            |at: &usize| matches!(&line.items[*at], Item::Operand(operand) if !operand.contains_str(Frame::HOLE));
        let at = self.rng.choice((0..line.items.len()).filter(is_free).collect::<Vec<_>>())?;
        let sort = match &line.items[at] {
            Item::Operand(operand) if operand == Frame::FILE && !one_in(4, self.rng) => Sort::named("file")?,
            _ => Sort::pick(hints, self.rng),
        };
        match one_in(4, self.rng) {
            true => drop(line.items.remove(at)),
            false => line.items[at] = Item::Operand(sort.any_value(false, self.rng).into()),
        }
        Some(())
    }

    /// Puts another term beside the hole: one that the description names, or one that has worked.
    pub(super) fn add_companion(&mut self, setting: &mut Case, term: &Term) -> Option<()> {
        let terms = &self.interface().terms;
        let related = (0..terms.len()).filter(|at| term.related.contains(&terms[*at].word));
        let (other, words) = match self.rng.choice(related.collect::<Vec<_>>()).filter(|_| !one_in(4, self.rng)) {
            Some(at) => (&terms[at], Phrase::plain(terms[at].forms[0].clone(), &self.supply(at, ""), self.rng).words()),
            None => {
                let recipe = self.rng.choice(&self.experience.recipes)?;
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
        Some(())
    }
}

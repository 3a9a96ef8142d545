//! Makes the first attempts at a feature.

use fastrand::Rng;
use generate::{Draft, Policy, Purpose, formats, one_in};
use learn::{OptionId, ValueKind};
use model::{Bytes, Case, Frame, Interface, Operand, Place, Step, Takes, Term, quick_hash};

use super::attempt::{Attempt, Filling};
use super::experience::Experience;
use super::goal::Target;
use super::ordinary::{Input, give_input, plant_tree};
use super::phrase::{Phrase, Supply};
use crate::kinds::command::generator::CommandGenerator;
use crate::kinds::command::values::Setting;

const SAMPLE_SHARE: f64 = 0.7;

pub struct Mover<'a> {
    pub generator: &'a CommandGenerator,
    pub target: Target,
    /// The feature's name and description, in lower case.
    pub about: String,
    pub rng: &'a mut Rng,
}

impl<'a> Mover<'a> {
    pub fn new(generator: &'a CommandGenerator, target: Target, rng: &'a mut Rng) -> Self {
        let interface = &generator.interface;
        let about = match target {
            Target::Command(at) => interface.commands[at].path.join(" "),
            Target::Option((at, index)) => interface.commands[at].options[index].name().to_owned(),
            Target::Value((at, index), position) => {
                interface.commands[at].options[index].value.listed[position].clone()
            }
            Target::Term(at) => format!("{} {}", interface.terms[at].word, interface.terms[at].description),
        };
        Mover { generator, target, about: about.to_lowercase(), rng }
    }

    pub(super) fn interface(&self) -> &'a Interface {
        &self.generator.interface
    }

    pub(super) fn experience(&self) -> &'a Experience {
        &self.generator.experience
    }

    pub(super) fn supply<'s>(&self, term: usize, hints: &'s str) -> Supply<'s>
    where
        'a: 's,
    {
        let term = &self.interface().terms[term];
        let experience = self.experience();
        Supply { term, hints, experience, nested: if term.place == Place::Argument { &experience.nested } else { &[] } }
    }

    /// The target as the docs have it. `is_first` asks for the very plainest.
    pub fn start(&mut self, is_first: bool) -> Attempt {
        match self.target {
            Target::Term(term) => self.start_term(term, is_first),
            Target::Command(command) => Attempt::of(self.plain_case(command, is_first)),
            Target::Option(id) | Target::Value(id, _) => {
                let interface = self.interface();
                let base = self.experience().base(id.0, interface, self.rng).cloned();
                // Where nothing prints, an option and its value may be the whole line.
                let path = interface.commands[id.0].path.iter().map(String::as_str);
                let bare = self.rng.bool().then(|| Draft::parsed(Case::single(Step::with_args(path)), interface));
                let mut attempt = Attempt::of(base.or(bare).unwrap_or_else(|| self.plain_case(id.0, is_first)));
                if !Input::named_in(&self.about, &interface.vocabulary).is_empty() && one_in(3, self.rng) {
                    self.new_input(&mut attempt.setting, "");
                }
                self.set_option(&mut attempt.setting, id);
                attempt
            }
        }
    }

    fn start_term(&mut self, at: usize, is_first: bool) -> Attempt {
        let about = self.about.clone();
        let supply = self.supply(at, &about);
        let mut setting = supply.term.frame.case();
        if supply.term.place != Place::Input && supply.term.frame.files.is_empty() {
            let input = Input::pick(&about, &self.interface().vocabulary, self.rng);
            give_input(&mut setting, input.texts[0].as_bytes());
        }
        if self.generator.values.walks.work_folder {
            plant_tree(&mut setting);
        }
        let phrase = match self.rng.choice(&supply.term.samples) {
            Some(sample) if is_first => Phrase::fixed(sample),
            _ if is_first => Phrase::plain(supply.term.forms[0].clone(), &supply, self.rng),
            _ => Phrase::plain(supply.any_syntax(self.rng), &supply, self.rng),
        };
        let filling = Some(Filling { term: at, phrase, statement: None, is_borrowed: false });
        Attempt { filling, ..Attempt::of(Draft::parsed(setting, self.interface())) }
    }

    /// What worked for another term, for this one. The docs' own sample goes first.
    pub fn carry(&mut self, recipe: &Attempt, term: usize, is_first: bool) -> Attempt {
        let (mut attempt, about) = (recipe.clone(), self.about.clone());
        let supply = self.supply(term, &about);
        if let Some(filling) = &mut attempt.filling {
            filling.phrase = match supply.term.samples.first().filter(|_| is_first) {
                _ if filling.is_borrowed => Phrase::fixed(&supply.term.word),
                Some(sample) => Phrase::fixed(sample),
                None => filling.phrase.carried(&self.interface().terms[filling.term], &supply, self.rng),
            };
            filling.term = term;
        }
        attempt
    }

    /// A command with the operands of one of its usage lines, and ordinary input.
    fn plain_case(&mut self, command: usize, is_first: bool) -> Draft {
        let (generator, interface) = (self.generator, self.interface());
        let mut draft = Draft::default().with(Purpose::Illustrate).under(Policy::Documented);
        if let Some(files) = self
            .rng
            .choice(generator.fixtures.iter())
            .filter(|_| self.rng.f64() < if generator.values.walks.fixtures { 0.8 } else { 0.1 })
        {
            draft.case.files.clone_from(files);
        }
        if (!is_first && one_in(3, self.rng)) || self.wants_own_format() {
            generator.add_step_of(command, &[], &mut draft, self.rng);
            return draft;
        }
        let text = Input::pick(&self.about, &interface.vocabulary, self.rng).any_text(self.rng);
        let path = interface.commands[command].path.iter().map(String::as_str);
        draft.case.steps.push(Step { stdin: text.into(), ..Step::with_args(path) });
        draft.policy = Policy::Plain;
        let (forms, setting) = (&interface.commands[command].forms, Setting { data: text, ending: ".txt", seen: &[] });
        let form = if is_first { forms.first() } else { self.rng.choice(forms) };
        for Operand { value, optional, .. } in form.into_iter().flatten() {
            if !optional || (!is_first && one_in(3, self.rng)) {
                let words =
                    generator.values.make(quick_hash((command, &value.name)), value, &setting, &mut draft, self.rng);
                draft.case.last_step_mut().args.extend(words);
            }
        }
        let args = &mut draft.case.last_step_mut().args;
        if self.experience().takes_files() && !args.iter().any(|arg| arg == Frame::FILE) && !one_in(4, self.rng) {
            args.push(Frame::FILE.into());
        }
        if generator.values.walks.work_folder {
            plant_tree(&mut draft.case);
        }
        draft.parse_again(interface);
        draft
    }

    /// Adds an option in place of any that the line has of it.
    pub(super) fn set_option(&mut self, draft: &mut Draft, id: OptionId) {
        let data = draft.case.data().find(|data| !data.is_empty()).map_or_else(|| Frame::DATA.into(), Bytes::clone);
        draft.edit(|line| line.remove_flags(|flag| flag.id == id));
        self.generator.add_option(id, &Setting { data: &data, ending: ".txt", seen: &[] }, draft, self.rng);
        if let Some(value) = self.known_value(id) {
            draft.edit(|line| line.flags_mut().filter(|flag| flag.id == id).for_each(|flag| flag.set_value(value)));
        }
    }

    /// The listed value that is the target, a term that belongs in the option, or a date in place of the clock's.
    fn known_value(&mut self, id: OptionId) -> Option<&'a str> {
        let (interface, command) = (self.interface(), &self.interface().commands[id.0]);
        let option = &command.options[id.1];
        let is_own = |term: &&Term| {
            term.command == command.path
                && matches!(&term.place, Place::Value(owner) if option.is_spelled(owner))
                && term.forms[0].0 == term.word
        };
        let value = match self.target {
            Target::Value(own, position) if own == id => Some(&option.value.listed[position]),
            _ if option.takes != Takes::One => None,
            _ if self.experience().clock_option() == Some(id) => {
                self.rng.choice(ValueKind::of_rule("date")?.values(false))
            }
            _ => self.rng.choice(Vec::from_iter(interface.terms.iter().filter(is_own).map(|term| &term.word))),
        };
        value.map(String::as_str)
    }

    /// The user's samples and formats such as PNG or XML, which no ordinary input can stand for.
    fn wants_own_format(&mut self) -> bool {
        if !self.interface().input.formats.is_empty() {
            return true;
        }
        let formats = &self.interface().vocabulary.formats;
        let foreign: u32 = formats.iter().filter(|(name, _)| !Input::covers(name)).map(|(_, mentions)| mentions).sum();
        let share = f64::from(foreign) / f64::from(formats.values().sum::<u32>() + 1);
        let share = if self.generator.values.has_samples() { SAMPLE_SHARE } else { share };
        self.rng.f64() < if self.experience().takes_ordinary_input { share / 4.0 } else { share }
    }

    /// The term was confirmed on a file in a format of the program's own.
    pub(super) fn has_own_input(&self) -> bool {
        matches!(self.target, Target::Term(at) if !self.interface().terms[at].frame.files.is_empty())
    }

    pub(super) fn new_input(&mut self, Draft { case, line, .. }: &mut Draft, complaint: &str) {
        let hints = if complaint.is_empty() { self.about.clone() } else { complaint.to_owned() };
        if self.has_own_input() {
            let format = case.data().find(|data| !data.is_empty()).map(|data| formats::of(data));
            let data = format.map(|format| format.make(&self.generator.values.grammar, self.rng));
            return data.into_iter().for_each(|data| give_input(case, &data));
        }
        if one_in(8, self.rng) || self.wants_own_format() {
            let whole = &mut Draft::default().under(Policy::Plain);
            let (data, _) = self.generator.values.data(line.command, whole, self.rng);
            return give_input(case, &data);
        }
        // A complaint is mostly about the shape, so the same one is drawn again once.
        let own = Input::of(case).filter(|_| !complaint.is_empty());
        let mut pick = || Input::pick(&hints, &self.generator.interface.vocabulary, self.rng);
        let input = Some(pick()).filter(|input| own.is_none_or(|own| own.name != input.name)).unwrap_or_else(pick);
        give_input(case, input.any_text(self.rng));
    }
}

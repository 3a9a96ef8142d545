//! Makes the first attempts at a feature.

use fastrand::Rng;
use generate::{Draft, Purpose, formats, one_in};
use learn::{Item, Line, OptionId};
use model::{Bytes, Case, Frame, Interface, Operand, Place, Step, Takes, Term, Value, quick_hash};

use super::attempt::{Attempt, Filling};
use super::experience::Experience;
use super::goal::Target;
use super::ordinary::{Input, Sort, give_input, plant_tree};
use super::phrase::{Phrase, Supply};
use crate::kinds::command::generator::CommandGenerator;
use crate::kinds::command::values::Setting;

const SAMPLE_SHARE: f64 = 0.7;

pub struct Mover<'a> {
    pub generator: &'a CommandGenerator,
    pub experience: &'a Experience,
    pub target: Target,
    /// The feature's name and description, in lower case.
    pub about: String,
    pub rng: &'a mut Rng,
}

/// Has the generator decide as the docs suggest, and leave its data whole.
fn ordinary(case: Case) -> Draft {
    Draft { by_the_book: true, purpose: Purpose::Illustrate, ..Draft::of(case) }
}

impl<'a> Mover<'a> {
    pub fn new(generator: &'a CommandGenerator, experience: &'a Experience, target: Target, rng: &'a mut Rng) -> Self {
        let interface = &generator.interface;
        let about = match target {
            Target::Command(at) => interface.commands[at].path.join(" "),
            Target::Option((at, index)) => interface.commands[at].options[index].name().to_owned(),
            Target::Value((at, index), position) => {
                interface.commands[at].options[index].value.listed[position].clone()
            }
            Target::Term(at) => format!("{} {}", interface.terms[at].word, interface.terms[at].description),
        };
        Mover { generator, experience, target, about: about.to_lowercase(), rng }
    }

    pub(super) fn interface(&self) -> &'a Interface {
        &self.generator.interface
    }

    pub(super) fn supply<'s>(&self, term: usize, hints: &'s str) -> Supply<'s>
    where
        'a: 's,
    {
        let term = &self.interface().terms[term];
        let experience = self.experience;
        Supply { term, hints, experience, nested: if term.place == Place::Argument { &experience.nested } else { &[] } }
    }

    pub(super) fn edit_line(
        &mut self,
        case: &mut Case,
        edit: impl FnOnce(&mut Self, &mut Line) -> Option<()>,
    ) -> Option<()> {
        let mut line = Line::parse(&case.last_step().args, self.interface());
        edit(self, &mut line)?;
        case.last_step_mut().args = line.render();
        Some(())
    }

    /// The target as the docs have it. `is_first` asks for the very plainest.
    pub fn start(&mut self, is_first: bool) -> Attempt {
        match self.target {
            Target::Term(term) => self.start_term(term, is_first),
            Target::Command(command) => Attempt::of(self.plain_case(command, is_first)),
            Target::Option(id) | Target::Value(id, _) => {
                let base = self.experience.base(id.0, self.interface(), self.rng).cloned();
                // Where nothing prints, an option and its value may be the whole line.
                let path = self.interface().commands[id.0].path.iter().map(String::as_str);
                let bare = self.rng.bool().then(|| Case::single(Step::with_args(path)));
                let mut case = base.or(bare).unwrap_or_else(|| self.plain_case(id.0, is_first));
                if !Input::named_in(&self.about, &self.interface().vocabulary).is_empty() && one_in(3, self.rng) {
                    self.new_input(&mut case, "");
                }
                self.set_option(&mut case, id, "");
                Attempt::of(case)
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
        Attempt { setting, filling: Some(Filling { term: at, phrase, statement: None, is_borrowed: false }) }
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
    fn plain_case(&mut self, command: usize, is_first: bool) -> Case {
        let (generator, interface) = (self.generator, self.interface());
        let mut input = ordinary(Case::default());
        if let Some(files) = self.rng.choice(generator.fixtures.iter()).filter(|_| self.rng.bool()) {
            input.case.files.clone_from(files);
        }
        if (!is_first && one_in(3, self.rng)) || self.wants_own_format() {
            let step = generator.step_of(command, &[], &mut input, self.rng);
            input.case.steps.push(step);
            return input.case;
        }
        let text = Input::pick(&self.about, &interface.vocabulary, self.rng).any_text(self.rng);
        let mut step =
            Step { stdin: text.into(), ..Step::with_args(interface.commands[command].path.iter().map(String::as_str)) };
        let forms = &interface.commands[command].forms;
        let form = if is_first { forms.first() } else { self.rng.choice(forms) };
        for operand in form.into_iter().flatten() {
            if !operand.optional || (!is_first && one_in(3, self.rng)) {
                let words = self.plain_operand(command, operand, &step, &mut input);
                step.args.extend(words);
            }
        }
        if self.experience.takes_files() && !step.args.iter().any(|arg| arg == Frame::FILE) && !one_in(4, self.rng) {
            step.args.push(Frame::FILE.into());
        }
        input.case.steps.push(step);
        if generator.values.walks.work_folder {
            plant_tree(&mut input.case);
        }
        input.case
    }

    fn plain_operand(&mut self, command: usize, operand: &Operand, step: &Step, input: &mut Draft) -> Vec<Bytes> {
        let value = &operand.value;
        let has_file = step.args.iter().any(|arg| arg == Frame::FILE);
        let word = match value.kinds.first().map(String::as_str) {
            _ if !value.listed.is_empty() || value.is_stated => None,
            Some("file") => Some(if has_file { "b.txt" } else { Frame::FILE }),
            Some("folder") => Some("sub"),
            Some("output") => Some("out"),
            _ => Sort::named(&value.name).filter(|_| self.rng.bool()).map(|sort| sort.any_value(false, self.rng)),
        };
        let setting = Setting { data: &step.stdin, ending: ".txt", seen: &[] };
        match word {
            Some(word) => vec![word.into()],
            None => self.generator.values.make(quick_hash((command, &value.name)), value, &setting, input, self.rng),
        }
    }

    /// Adds an option in place of any that the line has of it.
    pub(super) fn set_option(&mut self, case: &mut Case, id: OptionId, hints: &str) {
        let (generator, interface) = (self.generator, self.interface());
        let option = &interface.commands[id.0].options[id.1];
        let data = case.data().find(|data| !data.is_empty()).map_or_else(|| Frame::DATA.into(), Bytes::clone);
        let mut line = Line::parse(&case.last_step().args, interface);
        line.items.retain(|item| !matches!(item, Item::Flag(flag) if flag.id == id));
        let mut input = ordinary(std::mem::take(case));
        generator.add_option(&mut line, id, &Setting { data: &data, ending: ".txt", seen: &[] }, &mut input, self.rng);
        *case = input.case;
        let value = match self.target {
            Target::Value(own, position) if own == id => Some(option.value.listed[position].clone()),
            _ if option.takes == Takes::One => self.ordinary_value(id, &option.value, hints),
            _ => None,
        };
        for item in &mut line.items {
            if let (Item::Flag(flag), Some(value)) = (item, &value)
                && flag.id == id
            {
                flag.values = vec![value.as_str().into()];
            }
        }
        case.last_step_mut().args = line.render();
    }

    /// Nothing leaves the choice to the grammars.
    fn ordinary_value(&mut self, id: OptionId, value: &Value, hints: &str) -> Option<String> {
        let interface = self.interface();
        let command = &interface.commands[id.0];
        let is_own = |term: &&Term| {
            term.command == command.path
                && matches!(&term.place, Place::Value(owner) if command.options[id.1].is_spelled(owner))
        };
        let is_plain = |term: &&Term| term.forms[0].0 == term.word;
        if let Some(term) = self.rng.choice(interface.terms.iter().filter(is_own).filter(is_plain).collect::<Vec<_>>())
        {
            return Some(term.word.clone());
        }
        let sort = match Sort::named(&value.name) {
            _ if !value.listed.is_empty() || !value.shapes.is_empty() || value.is_stated => None,
            _ if self.experience.clock_option() == Some(id) => Sort::named("date"),
            Some(sort) if sort.is_command() => Some(sort),
            _ if self.rng.bool() => None,
            Some(sort) if !one_in(3, self.rng) => Some(sort),
            _ if !hints.is_empty() && self.rng.bool() => Some(Sort::pick(hints, self.rng)),
            _ => self.rng.choice(value.kinds.iter().filter_map(|kind| Sort::named(kind)).collect::<Vec<_>>()),
        };
        sort.map(|sort| sort.any_value(false, self.rng).to_owned())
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
        self.rng.f64() < if self.experience.takes_ordinary_input { share / 4.0 } else { share }
    }

    /// The term was confirmed on a file in a format of the program's own.
    pub(super) fn has_own_input(&self) -> bool {
        matches!(self.target, Target::Term(at) if !self.interface().terms[at].frame.files.is_empty())
    }

    pub(super) fn new_input(&mut self, case: &mut Case, complaint: &str) {
        let hints = if complaint.is_empty() { self.about.clone() } else { complaint.to_owned() };
        if self.has_own_input() {
            let format = case.data().find(|data| !data.is_empty()).map(|data| formats::of(data));
            let data = format.map(|format| format.make(&self.generator.values.grammar, self.rng));
            return data.into_iter().for_each(|data| give_input(case, &data));
        }
        if one_in(8, self.rng) || self.wants_own_format() {
            let command = Line::parse(&case.last_step().args, self.interface()).command;
            let (data, _) = self.generator.values.data(command, &mut ordinary(Case::default()), self.rng);
            return give_input(case, &data);
        }
        // A complaint is mostly about the shape, so the same one is drawn again once.
        let own = Input::of(case).filter(|_| !complaint.is_empty());
        let mut pick = || Input::pick(&hints, &self.generator.interface.vocabulary, self.rng);
        let input = Some(pick()).filter(|input| own.is_none_or(|own| own.name != input.name)).unwrap_or_else(pick);
        give_input(case, input.any_text(self.rng));
    }
}

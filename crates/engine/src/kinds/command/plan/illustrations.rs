//! Varies a use that works, so that its result tells a right program from a wrong one.

use fastrand::Rng;
use generate::Draft;
use learn::Item;
use model::{Feature, Frame, Place, Syntax, TermKind};

use super::attempt::Attempt;
use super::experience::{Recipe, Tried};
use super::goal::Target;
use super::mover::Mover;
use super::ordinary::{Input, give_input};
use super::phrase::Phrase;
use crate::kinds::command::CommandGenerator;
use crate::kinds::command::moves::Move;

const MAX_SHAPES: usize = 3;
/// The ways in which a working use is varied.
const ILLUSTRATIONS: usize = 12;

impl Mover<'_> {
    /// Another ordinary use of what works, the `number`th: first on the other versions of its input.
    pub fn illustrate(&mut self, working: &Attempt, number: usize) -> Attempt {
        let about = self.about.clone();
        let mut attempt = working.clone();
        let own = Input::of(&working.setting.case);
        let named = Input::named_in(&about, &self.interface().vocabulary);
        // Turn by turn: the shapes that its name and description speak of, its own, and those of its siblings.
        let is_sibling = |recipe: &&Recipe| matches!(self.target, Target::Term(at) if self.interface().terms[at].list == self.interface().terms[recipe.term].list);
        let theirs = self
            .experience()
            .recipes
            .iter()
            .filter(is_sibling)
            .filter_map(|recipe| Input::of(&recipe.attempt.setting.case));
        let mut shapes: Vec<&Input> = Vec::new();
        for input in named.iter().copied().take(1).chain(own).chain(named.iter().copied().skip(1).take(1)).chain(theirs)
        {
            if shapes.len() < MAX_SHAPES && shapes.iter().all(|known| known.name != input.name) {
                shapes.push(input);
            }
        }
        let versions = (0..6).flat_map(|at| shapes.iter().filter_map(move |input| input.texts.get(at)));
        let text = versions.filter(|text| working.setting.case.data().all(|data| data != text.as_str())).nth(number);
        let text = text.filter(|_| !self.has_own_input());
        match (text, self.target) {
            // Input from one file, and from two.
            (_, Target::Command(_)) if number == 0 || number == 3 => {
                let names = [Frame::FILE, "b.txt"]
                    .into_iter()
                    .filter(|name| attempt.setting.line.operands().all(|own| own != *name));
                for name in Vec::from_iter(names.take(1 + number / 3)) {
                    attempt.setting.edit(|line| line.push(Item::Operand(name.into())));
                }
            }
            (Some(text), Target::Term(_)) => give_input(&mut attempt.setting.case, text.as_bytes()),
            (Some(text), _) if number == 0 => give_input(&mut attempt.setting.case, text.as_bytes()),
            (_, Target::Option(_) | Target::Value(..)) if self.rng.bool() => return self.start(false),
            _ => self.new_input(&mut attempt.setting, ""),
        }
        if let Target::Option(id) = self.target {
            self.set_option(&mut attempt.setting, id);
        }
        if let Some(id) = self.experience().clock_option().filter(|_| attempt.filling.is_some()) {
            self.set_option(&mut attempt.setting, id);
        }
        let Some(filling) = attempt.filling.as_mut().filter(|filling| !filling.is_borrowed) else { return attempt };
        let supply = self.supply(filling.term, &about);
        let is_fixed = filling.phrase.arguments.is_empty();
        let longer: Vec<&Syntax> = supply
            .term
            .forms
            .iter()
            .filter(|form| **form != filling.phrase.syntax && form.0 != supply.term.word)
            .collect();
        if let Some(sample) = supply.term.samples.get(number) {
            filling.phrase = Phrase::fixed(sample);
        } else if let Some(form) = self.rng.choice(longer).filter(|_| is_fixed || number % 3 == 2) {
            filling.phrase = filling.phrase.extended(form, &supply, self.rng);
            filling.phrase.vary_values(&supply, self.rng);
        } else if text.is_none() || supply.term.place != Place::Argument || !filling.phrase.has_only_fields() {
            filling.phrase.vary_values(&supply, self.rng);
        }
        if text.is_none() && number.is_multiple_of(2) && supply.term.kind != TermKind::Function {
            self.add_companion(&mut attempt);
        }
        if number % 2 == 1 && attempt.setting.line.operands().any(|operand| operand == Frame::FILE) {
            self.apply(&mut attempt, Move::NewValue);
        }
        attempt
    }
}

/// One more ordinary use of a feature that is wanted. An option that shows no effect is tested all the same.
pub fn ordinary(generator: &CommandGenerator, is_wanted: &dyn Fn(&Feature) -> bool, rng: &mut Rng) -> Option<Draft> {
    let can_start = |tried: &&Tried| tried.working.is_some() || !matches!(tried.target, Target::Term(_));
    let wanted = generator.experience.tried.iter().filter(can_start).filter(|tried| is_wanted(&tried.feature));
    let (tried, number) = (rng.choice(Vec::from_iter(wanted))?, rng.usize(..ILLUSTRATIONS));
    let mut mover = Mover::new(generator, tried.target, rng);
    let attempt = match &tried.working {
        Some(working) => mover.illustrate(working, number),
        None => mover.start(false),
    };
    Some(Draft { about: Some(tried.feature.clone()), ..Draft::of(attempt.case(&generator.interface)) })
}

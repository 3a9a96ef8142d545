//! Varies a use that works, so that its result tells a right program from a wrong one.

use model::{Bytes, Frame, Place, Syntax, TermKind};

use super::attempt::Attempt;
use super::experience::Recipe;
use super::goal::Target;
use super::mover::Mover;
use super::ordinary::{Input, give_input};
use super::phrase::Phrase;

const MAX_SHAPES: usize = 3;

impl Mover<'_> {
    /// Another ordinary use of what works, the `number`th: first on the other versions of its input.
    pub fn illustrate(&mut self, working: &Attempt, number: usize) -> Attempt {
        let about = self.about.clone();
        let mut attempt = working.clone();
        let own = Input::of(&working.setting);
        let named = Input::named_in(&about, &self.interface().vocabulary);
        // Turn by turn: the shapes that its name and description speak of, its own, and those of its siblings.
        let is_sibling = |recipe: &&Recipe| matches!(self.target, Target::Term(at) if self.interface().terms[at].list == self.interface().terms[recipe.term].list);
        let theirs =
            self.experience.recipes.iter().filter(is_sibling).filter_map(|recipe| Input::of(&recipe.attempt.setting));
        let mut shapes: Vec<&Input> = Vec::new();
        for input in named.iter().copied().take(1).chain(own).chain(named.iter().copied().skip(1).take(1)).chain(theirs)
        {
            if shapes.len() < MAX_SHAPES && shapes.iter().all(|known| known.name != input.name) {
                shapes.push(input);
            }
        }
        let versions = (0..6).flat_map(|at| shapes.iter().filter_map(move |input| input.texts.get(at)));
        let text = versions.filter(|text| working.setting.data().all(|data| data != text.as_str())).nth(number);
        let text = text.filter(|_| !self.has_own_input());
        match (text, self.target) {
            // Input from one file, and from two.
            (_, Target::Command(_)) if number == 0 || number == 3 => {
                let args = &mut attempt.setting.last_step_mut().args;
                let names = [Frame::FILE, "b.txt"].into_iter().filter(|name| !args.iter().any(|arg| arg == *name));
                args.extend(names.take(1 + number / 3).map(Bytes::from).collect::<Vec<_>>());
            }
            (Some(text), Target::Term(_)) => give_input(&mut attempt.setting, text.as_bytes()),
            (Some(text), _) if number == 0 => give_input(&mut attempt.setting, text.as_bytes()),
            (_, Target::Option(_) | Target::Value(..)) if self.rng.bool() => return self.start(false),
            _ => self.new_input(&mut attempt.setting, ""),
        }
        if let Target::Option(id) = self.target {
            self.set_option(&mut attempt.setting, id, "");
        }
        if let Some(id) = self.experience.clock_option().filter(|_| attempt.filling.is_some()) {
            self.set_option(&mut attempt.setting, id, "");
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
            self.add_companion(&mut attempt.setting, supply.term);
        }
        if number % 2 == 1 && attempt.setting.last_step().args.iter().any(|arg| arg == Frame::FILE) {
            self.edit_line(&mut attempt.setting, |mover, line| mover.change_operand(line, ""));
        }
        attempt
    }

    /// A use of a term that works, as random search wants it: with any data, and perhaps with company.
    pub fn roam(&mut self, working: &Attempt) -> Attempt {
        let number = self.rng.usize(..12);
        let mut attempt = self.illustrate(working, number);
        for _ in 0..self.rng.usize(..3) {
            self.repair(&mut attempt, "", false);
        }
        attempt
    }
}

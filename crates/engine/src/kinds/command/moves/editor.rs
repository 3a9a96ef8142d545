//! Applies moves to a draft.

use fastrand::Rng;
use generate::{Context, Draft, Parent, paths};
use learn::Item;
use model::{Bytes, Case, FileEntry, StepKind, StepOutcome, Terminal};

use super::{Move, data, input_mut, terms};
use crate::kinds::command::CommandGenerator;
use crate::kinds::command::sources::seen_before_last;

pub struct Editor<'a> {
    pub(super) generator: &'a CommandGenerator,
    pub draft: Draft,
    pub(super) donor: Draft,
    /// The input, to which new values are tied.
    pub(super) data: Vec<u8>,
    pub(super) seen: Vec<Bytes>,
    /// Of the case as it was, where that is known.
    pub(super) result: StepOutcome,
    pub rng: &'a mut Rng,
}

impl<'a> Editor<'a> {
    pub fn new(generator: &'a CommandGenerator, mut draft: Draft, rng: &'a mut Rng) -> Self {
        let first = data::inputs(&mut draft.case).into_iter().find(|data| !data.is_empty());
        let data = first.map_or_else(|| b"a b\n".to_vec(), |data| data.to_vec());
        Editor {
            generator,
            draft,
            donor: Draft::default(),
            data,
            seen: Vec::new(),
            result: StepOutcome::default(),
            rng,
        }
    }

    pub fn on(generator: &'a CommandGenerator, parent: Parent, rng: &'a mut Rng) -> Self {
        let seen = seen_before_last(&parent.draft.case, &parent.outcome);
        Editor { seen, donor: parent.donor, ..Editor::after(generator, parent.draft, parent.outcome.last(), rng) }
    }

    pub fn after(generator: &'a CommandGenerator, draft: Draft, result: &StepOutcome, rng: &'a mut Rng) -> Self {
        Editor { result: result.clone(), ..Editor::new(generator, draft, rng) }
    }

    pub fn once(mut self, next: Move) -> Option<Draft> {
        self.apply(next)?;
        Some(self.draft)
    }

    /// The bandit chooses among moves with their priors.
    pub fn apply_one_of(&mut self, moves: &[(Move, f64)]) -> Option<()> {
        let sorts = moves.iter().map(|(next, prior)| (std::mem::discriminant(next), *prior));
        let sort = self.generator.values.bandit.decide("move", sorts, &mut self.draft, self.rng)?;
        let alike = moves.iter().filter(|(next, _)| std::mem::discriminant(next) == sort);
        let next = generate::weighted(alike.map(|(next, prior)| (next, *prior)), self.rng)?;
        self.apply(next.clone())
    }

    /// Nothing if the move found nothing to change.
    pub fn apply(&mut self, next: Move) -> Option<()> {
        let before = self.draft.case.steps.last().map(|step| step.args.clone()).unwrap_or_default();
        let keeps_files = matches!(next, Move::Relate);
        self.change(next)?;
        // Files that no argument names any more would only pile up.
        let Case { files, steps } = &mut self.draft.case;
        let names = |args: &[Bytes], file: &FileEntry| args.iter().any(|arg| arg.ends_with(&file.path));
        files.retain(|file| keeps_files || !names(&before, file) || steps.iter().any(|step| names(&step.args, file)));
        Some(())
    }

    pub(super) fn position(&mut self, is_wanted: impl Fn(&Item) -> bool) -> Option<usize> {
        self.rng.choice(self.draft.line.positions(is_wanted))
    }

    fn change(&mut self, next: Move) -> Option<()> {
        let (generator, values) = (self.generator, &self.generator.values);
        match next {
            Move::Add(id) => self.add(id),
            Move::AddListed(id, at) => self.add_listed(id, at)?,
            Move::AddOption => self.add_any(false)?,
            Move::SwapOption => self.add_any(true)?,
            Move::BorrowOption => self.borrow()?,
            Move::Remove => self.remove(|item| !matches!(item, Item::Word(_)))?,
            Move::Respell => self.respell()?,
            Move::OptionsLast => self.draft.edit(|line| line.options_last()),

            Move::Put(spot, text) => self.put(spot, &text)?,
            Move::Derive(spot, slot, rule, route) => {
                let context = Context { data: &self.data, seen: &self.seen };
                let text = values.derive(slot, &rule, &route, context, &mut self.draft, self.rng)?;
                self.put(spot, &text)?;
            }
            Move::PutFile(spot, file) => self.put_file(spot, file)?,
            Move::PutFormat(spot, format, ending) => {
                let content = generate::formats::by_name(format)?.make(&values.grammar, self.rng);
                self.put_file(spot, FileEntry::file(format!("p{ending}"), content))?;
            }
            Move::NewValue => self.change_any_value(false)?,
            Move::TweakValue => self.change_any_value(true)?,
            Move::Fit => self.fit_any()?,
            Move::Relate => self.relate()?,
            Move::AddOperand => self.add_operand(),
            Move::Vary(position) => self.vary(position)?,

            Move::Splice(range, text) => drop(input_mut(&mut self.draft.case).0.splice(range, text.0)),
            Move::NewData => self.new_data()?,
            Move::Roughen => self.roughen()?,
            Move::TweakData => self.tweak_data()?,
            Move::Enrich => self.enrich()?,
            Move::Join => self.join()?,
            Move::ShowEscapes => self.show_escapes()?,
            Move::IntoFiles => self.move_to_files()?,
            Move::BorrowData => self.borrow_data(true)?,
            Move::BorrowLines => self.borrow_data(false)?,

            Move::PutTerm(term) => self.rewrite(|generator, case, rng| terms::put(term, generator, case, rng))?,
            Move::SwapTerm => self.rewrite(terms::swap)?,
            Move::AddTerm => self.rewrite(terms::add)?,
            Move::TermArgument => self.rewrite(terms::change_argument)?,
            Move::Combine => self.rewrite(|_, case, rng| terms::combine(case, rng))?,
            Move::Tree(edit) => self.edit_tree(edit)?,

            Move::Set(name) => self.set_variable(&name),
            Move::SetVariable => {
                let names = generator.interface.variables.iter().map(|name| (name, 1.0));
                let name = values.bandit.decide("variable", names, &mut self.draft, self.rng)?;
                self.set_variable(name);
            }
            Move::ConfigFile => {
                let path = self.rng.choice(&generator.interface.config_files)?;
                let content = [values.grammar.expand("config", Context::default(), self.rng), b"\n".to_vec()].concat();
                paths::put(&mut self.draft.case, FileEntry::file(path.as_str(), content));
                // A case has files only in the work folder, so that becomes the home folder.
                self.draft.case.last_step_mut().env.insert("HOME".into(), ".".into());
            }
            Move::NewReplies => self.draft.case.last_step_mut().replies.clear(),
            Move::Terminal => self.draft.case.last_step_mut().kind = StepKind::Terminal(Terminal::default()),
            Move::Step(command, seen) => generator.add_step_of(command, &seen, &mut self.draft, self.rng),
            Move::Become(case) => self.rewrite(|_, _, _| Some(*case))?,
        }
        Some(())
    }

    /// For a change to the text of a case, wherever that stands.
    pub(super) fn rewrite(
        &mut self,
        edit: impl FnOnce(&CommandGenerator, &Case, &mut Rng) -> Option<Case>,
    ) -> Option<()> {
        self.draft.case = edit(self.generator, &self.draft.case, self.rng)?;
        self.draft.parse_again(&self.generator.interface);
        Some(())
    }
}

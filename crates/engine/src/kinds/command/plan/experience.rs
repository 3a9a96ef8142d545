//! What has worked so far, for other features to start from.

use bstr::ByteSlice;
use fastrand::Rng;
use foldhash::HashMap;
use generate::{Draft, Grammar, Observation, weighted};
use learn::{Flag, OptionId, is_refusal};
use model::{Case, Feature, Interface, Place, StepOutcome, quick_hash};

use super::attempt::{Attempt, Filling};
use super::goal::{Goal, Target};
use super::idioms::Idioms;
use super::ordinary::Input;
use crate::oracle::Moment;

const MAX_BASES: usize = 10;
const MAX_BASE_BYTES: usize = 2500;
const MAX_NESTED: usize = 40;

/// An accepted case with output, to which an option can be added.
#[derive(Clone)]
struct Base {
    draft: Draft,
    /// Lower is plainer.
    rank: usize,
    input: u64,
}

/// How a term was made to work.
#[derive(Clone)]
pub struct Recipe {
    pub attempt: Attempt,
    pub term: usize,
    /// How often it was carried over to another term, and how often that worked.
    pub tries: u32,
    pub successes: u32,
}

/// A feature that the plan has tried.
#[derive(Clone)]
pub struct Tried {
    pub target: Target,
    pub feature: Feature,
    pub working: Option<Attempt>,
}

#[derive(Clone, Default)]
pub struct Experience {
    pub tried: Vec<Tried>,
    pub idioms: Idioms,
    /// For each command, the plainest first.
    bases: Vec<Vec<Base>>,
    pub recipes: Vec<Recipe>,
    /// Operands and options that can stand inside another's phrase.
    pub nested: Vec<Vec<String>>,
    /// For each argument and statement, how often it was tried and accepted. Languages differ in what they allow.
    pieces: HashMap<String, (u32, u32)>,
    pub takes_ordinary_input: bool,
    reads_clock: bool,
    /// An option that gives a program that reads the clock another time.
    clock_option: Option<OptionId>,
}

/// Output that says only that there is no result.
pub fn is_dull(result: &StepOutcome) -> bool {
    model::text::pattern!(r"(?i)\A\s*(null|nil|-?nan|-?inf)\s*\z")
        .is_match(&result.stdout[..result.stdout.len().min(500)].to_str_lossy())
}

/// Whether other cases can be made from it.
pub fn is_telling(observed: &Observation) -> bool {
    let result = observed.outcome.last();
    observed.accepted && !is_refusal(result) && !is_dull(result) && !observed.is_costly()
}

impl Experience {
    pub fn new(interface: &Interface, grammar: &Grammar) -> Self {
        let idioms = Idioms::new(interface, grammar.choices("documented-code"));
        Experience { bases: vec![Vec::new(); interface.commands.len()], idioms, ..Experience::default() }
    }

    /// Takes up what any case has shown to work.
    pub fn learn(&mut self, observed: &Observation, interface: &Interface) {
        let (draft, result) = (observed.draft, observed.outcome.last());
        if !is_telling(observed) {
            return;
        }
        if !result.stdout.is_empty() || !result.files.is_empty() {
            self.note_base(draft, result);
        }
        for flag in draft.line.flags().filter(|flag| observed.effects.contains(&flag.feature(interface))) {
            self.note_option(flag, interface, result);
            // Where options are a program's predicates, its operators join them.
            let is_predicate = flag.spelled.len() > 2 && !flag.spelled.starts_with("--");
            if is_predicate && draft.line.items().len() == 1 && !result.stdout.is_empty() {
                self.note_nested(flag.render().iter().map(|word| word.text().into_owned()).collect());
            }
        }
    }

    pub(super) fn note_tried(&mut self, Goal { target, feature, working, .. }: &Goal) {
        self.tried.retain(|known| known.target != *target);
        self.tried.push(Tried { target: *target, feature: feature.clone(), working: working.clone() });
    }

    /// The words of a working use of some term in this place.
    pub fn any_phrase(&self, place: &Place, interface: &Interface, rng: &mut Rng) -> Option<Vec<String>> {
        let fillings = self.tried.iter().filter_map(|tried| tried.working.as_ref()?.filling.as_ref());
        let fitting: Vec<&Filling> = fillings.filter(|filling| interface.terms[filling.term].place == *place).collect();
        rng.choice(fitting).map(|filling| filling.phrase.words())
    }

    fn note_base(&mut self, draft @ Draft { case, line, .. }: &Draft, result: &StepOutcome) {
        let is_ordinary = draft.about.is_some() || Input::of(case).is_some();
        let (step, flags) = (case.last_step(), line.flags().count());
        if flags > 3 || case.size() > MAX_BASE_BYTES || !case.is_on_pipes() || !step.env.is_empty() {
            return;
        }
        if flags == 0 && !self.reads_clock {
            self.reads_clock = step.args.is_empty() && Moment::now().shows_in(&result.stdout);
        }
        self.takes_ordinary_input |= Input::of(case).is_some();
        let is_poor = result.stdout.lines().nth(1).is_none() && result.files.is_empty();
        let rank = 2 * flags
            + 3 * usize::from(!is_ordinary)
            + usize::from(is_poor)
            + 3 * usize::from(!result.stderr.is_empty())
            + case.steps.len()
            + line.operands().count() / 3;
        let input = match Input::of(case) {
            Some(input) => quick_hash((&input.name, case.files.len().min(3))),
            None => quick_hash(case.data().collect::<Vec<_>>()),
        };
        let bases = &mut self.bases[line.command];
        match bases.iter_mut().find(|base| base.input == input) {
            Some(base) if base.rank <= rank => return,
            Some(base) => *base = Base { draft: draft.as_base(), rank, input },
            None => bases.push(Base { draft: draft.as_base(), rank, input }),
        }
        bases.sort_by_key(|base| base.rank);
        bases.truncate(MAX_BASES);
    }

    /// Those of the command, and of the ones below it.
    fn bases_of<'a>(&'a self, command: usize, interface: &Interface) -> impl Iterator<Item = &'a Base> + Clone {
        let path = &interface.commands[command].path;
        let below = self.bases.iter().zip(&interface.commands).filter(move |(_, other)| other.path.starts_with(path));
        below.flat_map(|(bases, _)| bases)
    }

    pub fn base(&self, command: usize, interface: &Interface, rng: &mut Rng) -> Option<&Draft> {
        weighted(self.bases_of(command, interface).map(|base| (&base.draft, 0.6f64.powi(base.rank as i32))), rng)
    }

    /// The commands that work so far mostly end with the name of a file.
    pub fn takes_files(&self) -> bool {
        let plainest = || self.bases.iter().filter_map(|bases| Some(&bases.first()?.draft.case));
        let ends_with_file = |case: &&Case| case.last_step().args.last().is_some_and(|arg| case.file(arg).is_some());
        plainest().filter(ends_with_file).count() * 2 > plainest().count()
    }

    pub fn note_pieces(&mut self, filling: &Filling, is_accepted: bool, shows_result: bool) {
        let values = filling.phrase.values().map(|value| (value, is_accepted));
        for (piece, is_accepted) in
            values.chain(filling.statement.as_deref().map(|statement| (statement, shows_result)))
        {
            let (tries, accepted) = self.pieces.entry(piece.to_owned()).or_default();
            (*tries, *accepted) = (*tries + 1, *accepted + u32::from(is_accepted));
        }
    }

    /// Seldom one that has been tried and never accepted.
    pub fn pick_piece<'p>(&self, pieces: &'p [String], rng: &mut Rng) -> &'p str {
        let weight = |piece: &String| match self.pieces.get(piece) {
            Some((tries, 0)) => 1.0 / f64::from(1 + 3 * tries),
            _ => 1.0,
        };
        weighted(pieces.iter().map(|piece| (piece.as_str(), weight(piece))), rng).unwrap_or_default()
    }

    /// It was tried a few times, and never accepted.
    pub fn doubts(&self, piece: &str) -> bool {
        self.pieces.get(piece).is_some_and(|(tries, accepted)| *accepted == 0 && *tries > 2)
    }

    pub fn note_nested(&mut self, words: Vec<String>) {
        if self.nested.len() < MAX_NESTED && !self.nested.contains(&words) {
            self.nested.push(words);
        }
    }

    fn note_option(&mut self, flag: &Flag, interface: &Interface, result: &StepOutcome) {
        let takes_date = flag.option(interface).value.kinds.iter().any(|kind| kind == "date");
        let shows_its_year = |value: &[u8]| {
            value.get(..4).is_some_and(|year| year.iter().all(u8::is_ascii_digit) && result.stdout.contains_str(year))
        };
        if self.reads_clock && takes_date && flag.values.iter().any(|value| shows_its_year(value)) {
            self.clock_option.get_or_insert(flag.id);
        }
    }

    /// What depends on today is masked in a suite, and so tells nothing.
    pub fn clock_option(&self) -> Option<OptionId> {
        self.clock_option
    }

    /// The recipe that has served the term's siblings best, or else terms in the same place, and its chance to work.
    pub fn recipe_for(
        &self,
        term: usize,
        interface: &Interface,
        is_open: impl Fn(usize) -> bool,
    ) -> Option<(usize, f64)> {
        let term = &interface.terms[term];
        let promise = |recipe: &Recipe| {
            let other = &interface.terms[recipe.term];
            let has_same_form = other.is_written_like(term);
            let nearness = if other.list == term.list { 1.0 } else { 0.8 } * if has_same_form { 1.0 } else { 0.5 };
            let is_borrowed = recipe.attempt.filling.as_ref().is_some_and(|filling| filling.is_borrowed);
            nearness * if is_borrowed { 0.6 } else { 1.0 } * f64::from(recipe.successes + 2)
                / f64::from(recipe.tries + 3)
        };
        let fits = |recipe: &Recipe| {
            let other = &interface.terms[recipe.term];
            other.place == term.place && other.frame == term.frame
        };
        let open = self.recipes.iter().enumerate().filter(|(at, recipe)| fits(recipe) && is_open(*at));
        open.map(|(at, recipe)| (at, promise(recipe))).max_by(|a, b| a.1.total_cmp(&b.1))
    }
}

//! Takes the features in turn, and learns from each reply what to try next.

use bstr::ByteSlice;
use fastrand::Rng;
use foldhash::{HashMap, HashSet};
use generate::{Draft, Observation, Parents, Purpose, Source, one_in, weighted};
use learn::{TermUses, form_asked_for, is_refusal};
use model::text::{clip, pattern};
use model::words::Echoes;
use model::{Feature, Frame, Interface, Place, StepOutcome, quick_hash};

use super::attempt::{Attempt, Filling};
use super::experience::{Recipe, is_dull, is_telling};
use super::goal::{Goal, Lead, Target};
use super::mover::Mover;
use super::phrase::Phrase;
use crate::kinds::command::CommandGenerator;

/// A term that only ever gives `null` or `nan` is left at that after so many tries.
const TRIES_FOR_BETTER: usize = 8;
/// A recipe this likely to work is tried before any repair.
const GOOD_RECIPE: f64 = 0.55;
/// A recipe that fails has often come close, so its complaint is followed before the next is tried.
const REPAIRS_A_RECIPE: usize = 2;
/// A loop that never ends costs as much as hundreds of runs.
const TRIES_A_COSTLY_RUN: usize = 10;
const TRIES_BEFORE_FALLBACK: usize = 6;
const MAX_COMPLAINT: usize = 300;

/// An attempt's ticket.
pub struct Pending {
    goal: usize,
    attempt: Attempt,
    recipe: Option<usize>,
}

#[derive(Default)]
pub struct Planner {
    goals: Vec<Goal>,
    by_feature: HashMap<Feature, Vec<usize>>,
    proposed: HashSet<u64>,
    /// For each list of terms, the last failure that was new to it, and the ways in which it has failed.
    list_leads: HashMap<String, Lead>,
    list_replies: HashSet<u64>,
}

impl Source<CommandGenerator> for Planner {
    type Ticket = Pending;

    fn next(&mut self, generator: &mut CommandGenerator, _: &dyn Parents, rng: &mut Rng) -> Option<(Draft, Pending)> {
        loop {
            let free = self.goals.iter().enumerate().filter(|(_, goal)| !goal.is_busy);
            let (_, at) = free.filter_map(|(at, goal)| Some((goal.turn()?, at))).min()?;
            if let Some(proposal) = self.propose(at, generator, rng) {
                return Some(proposal);
            }
        }
    }

    fn redeem(&mut self, generator: &mut CommandGenerator, pending: Pending, observed: Option<&Observation>) {
        self.goals[pending.goal].is_busy = false;
        observed.into_iter().zip([pending]).for_each(|(observed, pending)| self.judge(pending, observed, generator));
    }

    /// Takes up what an example, a stored case or any other source has shown to work.
    fn observe(&mut self, generator: &mut CommandGenerator, observed: &Observation) {
        let (interface, case) = (&generator.interface.clone(), &observed.draft.case);
        let goals = observed.effects.iter().filter_map(|feature| self.by_feature.get(feature)).flatten();
        let open = goals.copied().filter(|at| self.goals[*at].working.is_none() && is_telling(observed));
        for at in Vec::from_iter(open) {
            let Target::Term(term) = self.goals[at].target else {
                self.succeed(at, Attempt::of(observed.draft.as_base()), None, generator);
                continue;
            };
            // A use of its own is easier to vary, so this is the last resort, or a start for its siblings.
            let uses = TermUses::of(case, interface);
            let Some(own) = uses.occurrences.iter().find(|one| one.term == term) else { continue };
            let phrase = Phrase::fixed(&interface.terms[term].word);
            let filling = Some(Filling { term, phrase, statement: None, is_borrowed: true });
            let setting = Draft::parsed(uses.replaced(|one| one == own, Frame::HOLE), interface);
            let attempt = Attempt { filling, ..Attempt::of(setting) };
            if attempt.case(interface).steps == case.steps {
                self.goals[at].fallback.get_or_insert(attempt);
            }
        }
    }
}

impl Planner {
    /// With the subcommands.
    pub fn of_options(interface: &Interface) -> Self {
        Planner::new(Goal::all(interface).into_iter().filter(|goal| !matches!(goal.target, Target::Term(_))).collect())
    }

    pub fn of_terms(interface: &Interface) -> Self {
        Planner::new(Goal::all(interface).into_iter().filter(|goal| matches!(goal.target, Target::Term(_))).collect())
    }

    fn new(goals: Vec<Goal>) -> Self {
        let mut by_feature: HashMap<Feature, Vec<usize>> = HashMap::default();
        goals.iter().enumerate().for_each(|(at, goal)| by_feature.entry(goal.feature.clone()).or_default().push(at));
        Planner { goals, by_feature, ..Planner::default() }
    }

    /// Nothing if the goal's next attempt was made before.
    fn propose(&mut self, at: usize, generator: &mut CommandGenerator, rng: &mut Rng) -> Option<(Draft, Pending)> {
        let goal = &mut self.goals[at];
        if let Some(attempt) = goal.fallback.take_if(|_| goal.working.is_none() && goal.tries >= TRIES_BEFORE_FALLBACK)
        {
            self.succeed(at, attempt, None, generator);
        }
        let (mut attempt, recipe) = self.attempt(at, generator, rng);
        recipe.into_iter().for_each(|recipe| generator.experience.recipes[recipe].tries += 1);
        let goal = &mut self.goals[at];
        if goal.tries == 0 && goal.working.is_none() {
            generator.experience.note_tried(goal);
        }
        *if goal.working.is_some() { &mut goal.later_tries } else { &mut goal.tries } += 1;
        let mut draft = attempt.take_draft(&generator.interface);
        self.proposed.insert(quick_hash(&draft.case)).then_some(())?;
        if !generator.reads_stdin() && !draft.case.last_step().args.iter().any(|arg| arg == "-") && !one_in(8, rng) {
            draft.case.last_step_mut().stdin.clear();
        }
        (goal.is_busy, draft.about) = (true, Some(goal.feature.clone()));
        let purpose = if goal.working.is_some() { Purpose::Illustrate } else { Purpose::Prove(goal.feature.clone()) };
        Some((draft.with(purpose), Pending { goal: at, attempt, recipe }))
    }

    fn attempt(&mut self, at: usize, generator: &CommandGenerator, rng: &mut Rng) -> (Attempt, Option<usize>) {
        let (goal, interface) = (&self.goals[at], &generator.interface);
        let mut mover = Mover::new(generator, goal.target, rng);
        if let Some(working) = &goal.working {
            return (mover.illustrate(working, goal.later_tries), None);
        }
        let mut asked = goal.leads.iter().rev().take(2).flat_map(|lead| {
            let formed = lead.form.as_ref().and_then(|form| mover.in_form(&lead.attempt, form));
            formed.into_iter().chain(mover.obey(&lead.attempt, &lead.complaint))
        });
        if let Some(attempt) = asked.find(|attempt| !self.proposed.contains(&quick_hash(attempt.case(interface)))) {
            return (attempt, None);
        }
        if let Target::Term(term) = goal.target
            && let Some((recipe, promise)) =
                generator.experience.recipe_for(term, interface, |recipe| !goal.carried.contains(&recipe))
            && (goal.tries == 0
                || (promise >= GOOD_RECIPE && goal.tries > goal.carried.len() * REPAIRS_A_RECIPE)
                || one_in(6, mover.rng))
        {
            let attempt = mover.carry(&generator.experience.recipes[recipe].attempt, term, goal.carried.is_empty());
            self.goals[at].carried.insert(recipe);
            return (attempt, Some(recipe));
        }
        // Until one term of a list works, each goes on from where the one before it failed.
        if let Target::Term(term) = goal.target
            && let Some(Lead { attempt, complaint, is_silent, .. }) = self.list_leads.get(&interface.terms[term].list)
            && goal.tries == 0
        {
            let mut attempt = mover.carry(attempt, term, true);
            match mover.obey(&attempt, complaint).into_iter().next().filter(|_| mover.rng.bool()) {
                Some(asked) => attempt = asked,
                None => _ = mover.repair(&mut attempt, complaint, *is_silent),
            }
            return (attempt, None);
        }
        // A later failure has mostly come further than an earlier one, and an accepted case furthest.
        let promise = |(rank, lead): (usize, &Lead)| {
            ((1 + rank) as f64).powi(2) * if lead.complaint.is_empty() { 2.0 } else { 1.0 }
        };
        let restarts = if matches!(goal.target, Target::Term(_)) { 8 } else { 3 };
        for _ in 0..8 {
            let lead = weighted(goal.leads.iter().enumerate().map(|lead| (lead.1, promise(lead))), mover.rng);
            let attempt = match lead.filter(|_| !one_in(restarts, mover.rng)) {
                Some(Lead { attempt, complaint, is_silent, .. }) => {
                    let mut attempt = attempt.clone();
                    for _ in 0..1 + usize::from(goal.tries > 6 && one_in(3, mover.rng)) {
                        mover.repair(&mut attempt, complaint, *is_silent);
                    }
                    attempt
                }
                None => mover.start(goal.tries == 0),
            };
            if !self.proposed.contains(&quick_hash(attempt.case(interface))) {
                return (attempt, None);
            }
        }
        (mover.start(false), None)
    }

    fn judge(&mut self, pending: Pending, observed: &Observation, generator: &mut CommandGenerator) {
        let (Pending { goal: at, attempt, recipe }, interface) = (pending, &generator.interface.clone());
        let (case, result) = (&observed.draft.case, observed.outcome.last());
        let is_clean = observed.accepted && !is_refusal(result);
        let has_output = !result.stdout.is_empty() || !result.files.is_empty();
        let goal = &mut self.goals[at];
        if observed.is_costly() {
            *if goal.working.is_some() { &mut goal.later_tries } else { &mut goal.tries } += TRIES_A_COSTLY_RUN;
        }
        // Code may be run for its truth alone, and its value not be shown.
        let is_call = attempt.filling.as_ref().is_some_and(|filling| filling.phrase.syntax.is_call());
        let input = &case.last_step().stdin;
        let is_copy = is_call
            && input.lines().nth(1).is_some()
            && result.stdout.lines().all(|line| input.lines().any(|own| own == line));
        if let Some(filling) = &attempt.filling {
            generator.experience.note_pieces(filling, is_clean, is_clean && has_output && !is_copy);
        }
        let has_effect = match goal.target {
            Target::Command(_) => has_output,
            _ => observed.effects.contains(&goal.feature),
        };
        if goal.working.is_some() {
            goal.shown += usize::from(is_clean && !is_dull(result));
        } else if is_clean && has_effect && (!(is_dull(result) || is_copy) || goal.tries >= TRIES_FOR_BETTER) {
            self.succeed(at, attempt, recipe, generator);
        } else if !observed.is_costly() {
            let complaint = if is_clean { String::new() } else { complaint_in(result) };
            let word = attempt.filling.as_ref().map(|filling| &interface.terms[filling.term].word);
            let form = word.and_then(|word| form_asked_for(word, &result.stderr.text()));
            let is_silent = is_clean && (!has_output || is_copy);
            let reply = quick_hash((is_clean, has_output, Echoes::of(case).template(complaint.as_bytes())));
            let lead = Lead { attempt, complaint, is_silent, form };
            if let Target::Term(term) = goal.target
                && (is_clean
                    || self.list_leads.get(&interface.terms[term].list).is_none_or(|last| !last.complaint.is_empty()))
                && self.list_replies.insert(quick_hash((&interface.terms[term].list, reply)))
            {
                self.list_leads.insert(interface.terms[term].list.clone(), lead.clone());
            }
            goal.note_failure(reply, lead);
        }
    }

    fn succeed(&mut self, at: usize, attempt: Attempt, recipe: Option<usize>, generator: &mut CommandGenerator) {
        if let Some(Filling { term, phrase, .. }) = &attempt.filling {
            match recipe {
                Some(recipe) => generator.experience.recipes[recipe].successes += 1,
                None => generator.experience.recipes.push(Recipe {
                    attempt: attempt.clone(),
                    term: *term,
                    tries: 0,
                    successes: 0,
                }),
            }
            if generator.interface.terms[*term].place == Place::Argument
                && phrase.has_only_fields()
                && !phrase.arguments.is_empty()
            {
                generator.experience.note_nested(phrase.words());
            }
        }
        let goal = &mut self.goals[at];
        (goal.working, goal.shown, goal.leads) = (Some(attempt), 1, Vec::new());
        generator.experience.note_tried(goal);
    }
}

/// Without any usage text, which names every option.
fn complaint_in(result: &StepOutcome) -> String {
    let message = if result.stderr.is_empty() { &result.stdout } else { &result.stderr }.text();
    let said = pattern!("(?i)usage:|try .*help").split(&message).next().filter(|said| !said.trim().is_empty());
    clip(said.unwrap_or("usage"), MAX_COMPLAINT)
}

#[cfg(test)]
mod tests {
    use generate::{Generator, GeneratorConfig};
    use model::{Case, Exit, Features, Outcome, Step, Syntax, Term};

    use super::*;

    /// Takes one field, or a pair for `cov`, and says what it lacks.
    fn program(case: &Case) -> Result<(), &'static str> {
        let step = case.last_step();
        let args: Vec<String> = step.args.iter().map(|arg| arg.text().into_owned()).collect();
        match args.as_slice() {
            [_] => Err("missing field"),
            [word, field] if word == "cov" && field != "1:2" && field != "2:3" => Err("requires a pair of fields"),
            [word, field] if word != "cov" && field != "1" => Err("invalid field"),
            [_, _] if step.stdin.first().is_some_and(u8::is_ascii_digit) => Ok(()),
            [_, _] => Err("invalid numeric value in line 1"),
            _ => Err("extra operand"),
        }
    }

    /// The cases of a whole plan, each with whether it worked.
    fn plan_for(words: &[&str], seed: u64) -> Vec<(Case, bool)> {
        let frame = Frame { args: vec![Frame::HOLE.into()], stdin: Frame::DATA.into(), files: Vec::new() };
        let term = |word: &&str| Term {
            word: word.to_string(),
            forms: vec![Syntax(word.to_string())],
            frame: frame.clone(),
            ..Term::default()
        };
        let interface = Interface { terms: words.iter().map(term).collect(), ..Interface::blank() };
        let mut generator = CommandGenerator::new(interface.clone(), GeneratorConfig::default());
        let (mut planner, mut rng, mut cases) = (Planner::of_terms(&interface), Rng::with_seed(seed), Vec::new());
        while let Some((Draft { case, choices, .. }, ticket)) = planner.next(&mut generator, &(), &mut rng) {
            let result = match program(&case) {
                Ok(()) => StepOutcome { stdout: "7\n".into(), ..StepOutcome::default() },
                Err(said) => StepOutcome { exit: Exit::Code(1), stderr: said.into(), ..StepOutcome::default() },
            };
            let accepted = result.exit.is_success();
            let effects: Features =
                TermUses::of(&case, &interface).terms().filter(|_| accepted).map(Term::feature).collect();
            let outcome = Outcome { steps: vec![result] };
            let draft = Draft { choices, ..Draft::parsed(case.clone(), &interface) };
            let observed = Observation::of(&draft, &outcome, accepted, &effects);
            generator.learn(&observed);
            planner.redeem(&mut generator, ticket, Some(&observed));
            cases.push((case, accepted));
        }
        cases
    }

    #[test]
    fn a_costly_case_is_no_base_for_other_features() {
        let (interface, case) = (Interface::blank(), Case::single(Step::with_args(["16777215"])));
        let outcome = Outcome { steps: vec![StepOutcome { stdout: "1\n2\n".into(), ..StepOutcome::default() }] };
        let becomes_base = |cost| {
            let mut generator = CommandGenerator::new(interface.clone(), GeneratorConfig::default());
            let draft = Draft::parsed(case.clone(), &interface);
            generator.learn(&Observation { cost, ..Observation::of(&draft, &outcome, true, &Features::new()) });
            generator.experience.base(0, &interface, &mut Rng::with_seed(1)).is_some()
        };
        assert_eq!([0.0, 200.0].map(becomes_base), [true, false]);
    }

    #[test]
    fn complaints_lead_to_a_working_use_which_is_carried_to_the_siblings() {
        let words = ["sum", "min", "max", "mean", "median", "mode", "first", "last", "cov"];
        let goes_well = |seed: &u64| {
            let cases = plan_for(&words, *seed);
            let uses_of = |word: &'static str| {
                let is_own = move |case: &Case| case.last_step().args.first().is_some_and(|arg| arg == word);
                cases.iter().filter(move |(case, _)| is_own(case)).map(|(_, works)| *works)
            };
            let failures: usize = words[..8].iter().map(|word| uses_of(word).take_while(|works| !works).count()).sum();
            failures <= 16 && words.iter().all(|word| uses_of(word).filter(|works| *works).count() >= 3)
        };
        let good = (0..40).filter(goes_well).count();
        assert!(good >= 30, "{good} of 40 seeds");
    }
}

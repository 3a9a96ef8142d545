//! Takes the features in turn, and learns from each reply what to try next.

use bstr::ByteSlice;
use fastrand::Rng;
use foldhash::{HashMap, HashSet};
use generate::{Draft, Observation, Purpose, one_in, weighted};
use learn::{Item, Line, TermUses, form_asked_for, is_refusal};
use model::text::{clip, pattern};
use model::words::Echoes;
use model::{Case, Feature, Frame, Interface, Place, StepOutcome, quick_hash};

use super::attempt::{Attempt, Filling};
use super::experience::{Experience, Recipe};
use super::goal::{Goal, Lead, Target};
use super::mover::Mover;
use super::ordinary::Input;
use super::phrase::Phrase;
use crate::kinds::command::generator::CommandGenerator;

/// Up to this turn the plan goes before random search. It gives each term about five tries.
const URGENT_TURNS: usize = 12;
/// Past this turn only the features that may never work are left, and they get fewer of the runs.
const LATE_TURNS: usize = 30;
/// An attempt that has not come back after so many other runs never will: it had been run before.
const PATIENCE: u64 = 40;
/// A term that only ever gives `null` or `nan` is left at that after so many tries.
const TRIES_FOR_BETTER: usize = 8;
/// A recipe this likely to work is tried before any repair.
const GOOD_RECIPE: f64 = 0.55;
/// A recipe that fails has often come close, so its complaint is followed before the next is tried.
const REPAIRS_A_RECIPE: usize = 2;
/// A loop that never ends costs as much as hundreds of runs.
const TRIES_A_COSTLY_RUN: usize = 10;
/// If nothing has worked after so many runs, random search is likelier to find the input that the program wants.
const BLIND_RUNS: u64 = 40;
const TRIES_BEFORE_FALLBACK: usize = 6;
/// The ways in which a working use is varied.
const ILLUSTRATIONS: usize = 12;
const EARLY_TRIES: usize = 2;
const MAX_COMPLAINT: usize = 300;

#[derive(Clone)]
struct Pending {
    goal: usize,
    attempt: Attempt,
    recipe: Option<usize>,
}

#[derive(Clone, Default)]
pub struct Planner {
    goals: Vec<Goal>,
    by_feature: HashMap<Feature, Vec<usize>>,
    experience: Experience,
    pending: HashMap<u64, Pending>,
    proposed: HashSet<u64>,
    /// For each list of terms, the last failure that was new to it, and the ways in which it has failed.
    list_leads: HashMap<String, Lead>,
    list_replies: HashSet<u64>,
    /// The runs seen so far.
    clock: u64,
    turn: usize,
    has_seen_work: bool,
}

impl Planner {
    pub fn new(interface: &Interface) -> Self {
        let goals = Goal::all(interface);
        let mut by_feature: HashMap<Feature, Vec<usize>> = HashMap::default();
        goals.iter().enumerate().for_each(|(at, goal)| by_feature.entry(goal.feature.clone()).or_default().push(at));
        Planner { goals, by_feature, experience: Experience::new(interface), ..Planner::default() }
    }

    pub fn is_urgent(&self) -> bool {
        self.turn <= URGENT_TURNS && (self.has_seen_work || self.clock < BLIND_RUNS)
    }

    pub fn next(&mut self, generator: &CommandGenerator, rng: &mut Rng) -> Option<Draft> {
        loop {
            let free = self.goals.iter().enumerate().filter(|(_, goal)| goal.busy_until <= self.clock);
            let next = free.filter_map(|(at, goal)| Some((goal.turn()?, at))).min();
            self.turn = next.map_or(usize::MAX, |(turn, _)| turn);
            let (_, at) = next.filter(|(turn, _)| *turn <= LATE_TURNS || one_in(2, rng))?;
            if let Some(input) = self.propose(at, generator, rng) {
                return Some(input);
            }
        }
    }

    /// One of the first tries of an option, out of turn. On a slow program, terms and examples would leave it none.
    pub fn next_early_option(&mut self, generator: &CommandGenerator, rng: &mut Rng) -> Option<Draft> {
        let interface = &generator.interface;
        let is_due = |goal: &Goal| match goal.target {
            Target::Option((at, index))
                if goal.tries < EARLY_TRIES && goal.working.is_none() && goal.busy_until <= self.clock =>
            {
                !interface.commands[at].options[index].hidden && self.experience.has_base(at, interface)
            }
            _ => false,
        };
        let (at, _) =
            self.goals.iter().enumerate().filter(|(_, goal)| is_due(goal)).min_by_key(|(_, goal)| goal.tries)?;
        self.propose(at, generator, rng)
    }

    /// Nothing if the goal's next attempt was made before.
    fn propose(&mut self, at: usize, generator: &CommandGenerator, rng: &mut Rng) -> Option<Draft> {
        let goal = &mut self.goals[at];
        if let Some(attempt) = goal.fallback.take_if(|_| goal.working.is_none() && goal.tries >= TRIES_BEFORE_FALLBACK)
        {
            self.succeed(at, attempt, None, &generator.interface);
        }
        let (attempt, recipe) = self.attempt(at, generator, rng);
        let goal = &mut self.goals[at];
        *if goal.working.is_some() { &mut goal.later_tries } else { &mut goal.tries } += 1;
        let mut case = attempt.case(&generator.interface);
        if !self.proposed.insert(quick_hash(&case)) {
            return None;
        }
        if !generator.reads_stdin() && !case.last_step().args.iter().any(|arg| arg == "-") && !one_in(8, rng) {
            case.last_step_mut().stdin.clear();
        }
        goal.busy_until = self.clock + PATIENCE;
        let purpose = match goal.working {
            Some(_) => Purpose::Illustrate,
            None => Purpose::Prove(goal.feature.clone()),
        };
        self.pending.insert(quick_hash(&case), Pending { goal: at, attempt, recipe });
        Some(Draft { purpose, about: Some(goal.feature.clone()), ..Draft::of(case) })
    }

    /// The case that had the hash `planned` was changed before it ran.
    pub fn follow(&mut self, planned: u64, case: &Case) {
        if let Some(pending) = self.pending.remove(&planned) {
            self.pending.insert(quick_hash(case), pending);
        }
    }

    fn attempt(&mut self, at: usize, generator: &CommandGenerator, rng: &mut Rng) -> (Attempt, Option<usize>) {
        let (goal, interface) = (&self.goals[at], &generator.interface);
        let mut mover = Mover::new(generator, &self.experience, goal.target, rng);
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
                self.experience.recipe_for(term, interface, |recipe| !goal.carried.contains(&recipe))
            && (goal.tries == 0
                || (promise >= GOOD_RECIPE && goal.tries > goal.carried.len() * REPAIRS_A_RECIPE)
                || one_in(6, mover.rng))
        {
            let attempt = mover.carry(&self.experience.recipes[recipe].attempt, term, goal.carried.is_empty());
            self.goals[at].carried.insert(recipe);
            self.experience.recipes[recipe].tries += 1;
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

    /// A case for random search around a term that works. Each term is as likely as any other.
    pub fn roam(&self, generator: &CommandGenerator, rng: &mut Rng) -> Option<Case> {
        let working = self.goals.iter().filter(|goal| matches!(goal.target, Target::Term(_)) && goal.working.is_some());
        let goal = rng.choice(working.collect::<Vec<_>>())?;
        let attempt = Mover::new(generator, &self.experience, goal.target, rng).roam(goal.working.as_ref()?);
        Some(attempt.case(&generator.interface))
    }

    pub fn ordinary(
        &self,
        generator: &CommandGenerator,
        is_wanted: &dyn Fn(&Feature) -> bool,
        rng: &mut Rng,
    ) -> Option<Draft> {
        // An option that shows no effect is tested all the same.
        let can_start =
            |goal: &Goal| goal.working.is_some() || (goal.tries > 0 && !matches!(goal.target, Target::Term(_)));
        let goal =
            rng.choice(Vec::from_iter(self.goals.iter().filter(|goal| can_start(goal) && is_wanted(&goal.feature))))?;
        let number = rng.usize(..ILLUSTRATIONS);
        let mut mover = Mover::new(generator, &self.experience, goal.target, rng);
        let attempt = match &goal.working {
            Some(working) => mover.illustrate(working, number),
            None => mover.start(false),
        };
        Some(Draft { about: Some(goal.feature.clone()), ..Draft::of(attempt.case(&generator.interface)) })
    }

    /// The words of a working use of some term in this place.
    pub fn any_phrase(&self, place: &Place, interface: &Interface, rng: &mut Rng) -> Option<Vec<String>> {
        let fillings = self.goals.iter().filter_map(|goal| goal.working.as_ref()?.filling.as_ref());
        let fitting: Vec<&Filling> = fillings.filter(|filling| interface.terms[filling.term].place == *place).collect();
        rng.choice(fitting).map(|filling| filling.phrase.words())
    }

    pub fn learn(&mut self, case: &Case, line: &Line, observed: &Observation, interface: &Interface) {
        self.clock += 1;
        let result = observed.outcome.last();
        let is_clean = observed.accepted && !is_refusal(result);
        let has_output = !result.stdout.is_empty() || !result.files.is_empty();
        let pending = self.pending.remove(&quick_hash(case));
        if is_clean && has_output && !is_dull(result) && !observed.is_costly() {
            let is_ordinary = pending.is_some() || Input::of(case).is_some() || interface.examples.contains(case);
            self.experience.note_base(case, line, result, is_ordinary);
        }
        if let Some(Pending { goal: at, attempt, recipe }) = pending {
            let goal = &mut self.goals[at];
            goal.busy_until = 0;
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
                self.experience.note_pieces(filling, is_clean, is_clean && has_output && !is_copy);
            }
            let has_effect = match goal.target {
                Target::Command(_) => has_output,
                _ => observed.effects.contains(&goal.feature),
            };
            if goal.working.is_some() {
                goal.shown += usize::from(is_clean && !is_dull(result));
            } else if is_clean && has_effect && (!(is_dull(result) || is_copy) || goal.tries >= TRIES_FOR_BETTER) {
                self.succeed(at, attempt, recipe, interface);
            } else if !observed.is_costly() {
                let complaint = if is_clean { String::new() } else { complaint_in(result) };
                let word = attempt.filling.as_ref().map(|filling| &interface.terms[filling.term].word);
                let form = word.and_then(|word| form_asked_for(word, &result.stderr.text()));
                let is_silent = is_clean && (!has_output || is_copy);
                let reply = quick_hash((is_clean, has_output, Echoes::of(case).template(complaint.as_bytes())));
                let lead = Lead { attempt, complaint, is_silent, form };
                if let Target::Term(term) = goal.target
                    && (is_clean
                        || self
                            .list_leads
                            .get(&interface.terms[term].list)
                            .is_none_or(|last| !last.complaint.is_empty()))
                    && self.list_replies.insert(quick_hash((&interface.terms[term].list, reply)))
                {
                    self.list_leads.insert(interface.terms[term].list.clone(), lead.clone());
                }
                goal.note_failure(reply, lead);
            }
        }
        if is_clean && !is_dull(result) && !observed.is_costly() {
            self.adopt(case, line, observed, interface);
        }
    }

    fn succeed(&mut self, at: usize, attempt: Attempt, recipe: Option<usize>, interface: &Interface) {
        if let Some(Filling { term, phrase, .. }) = &attempt.filling {
            match recipe {
                Some(recipe) => self.experience.recipes[recipe].successes += 1,
                None => self.experience.recipes.push(Recipe {
                    attempt: attempt.clone(),
                    term: *term,
                    tries: 0,
                    successes: 0,
                }),
            }
            if interface.terms[*term].place == Place::Argument
                && phrase.has_only_fields()
                && !phrase.arguments.is_empty()
            {
                self.experience.note_nested(phrase.words());
            }
        }
        self.has_seen_work = true;
        let goal = &mut self.goals[at];
        (goal.working, goal.shown, goal.leads) = (Some(attempt), 1, Vec::new());
    }

    /// Takes up what an example, a stored case or random search has shown to work.
    fn adopt(&mut self, case: &Case, line: &Line, observed: &Observation, interface: &Interface) {
        let result = observed.outcome.last();
        for flag in line.flags().filter(|flag| observed.effects.contains(&flag.feature(interface))) {
            self.experience.note_option(flag, interface, result);
            // Where options are a program's predicates, its operators join them.
            if flag.spelled.len() > 2
                && !flag.spelled.starts_with("--")
                && line.items.len() == 1
                && !result.stdout.is_empty()
            {
                let words = Line { command: 0, items: vec![Item::Flag(flag.clone())] }.render();
                self.experience.note_nested(words.iter().map(|word| word.text().into_owned()).collect());
            }
        }
        let goals = observed.effects.iter().filter_map(|feature| self.by_feature.get(feature)).flatten();
        for at in goals.copied().filter(|at| self.goals[*at].working.is_none()).collect::<Vec<_>>() {
            let Target::Term(term) = self.goals[at].target else {
                self.succeed(at, Attempt::of(case.clone()), None, interface);
                continue;
            };
            // A use of its own is easier to vary, so this is the last resort, or a start for its siblings.
            let uses = TermUses::of(case, interface);
            let Some(own) = uses.occurrences.iter().find(|one| one.term == term) else { continue };
            let filling = Filling {
                term,
                phrase: Phrase::fixed(&interface.terms[term].word),
                statement: None,
                is_borrowed: true,
            };
            let attempt = Attempt { setting: uses.replaced(|one| one == own, Frame::HOLE), filling: Some(filling) };
            if attempt.case(interface).steps == case.steps {
                self.goals[at].fallback.get_or_insert(attempt);
            }
        }
    }
}

/// Output that says only that there is no result.
fn is_dull(result: &StepOutcome) -> bool {
    pattern!(r"(?i)\A\s*(null|nil|-?nan|-?inf)\s*\z|\(error\)")
        .is_match(&result.stdout[..result.stdout.len().min(500)].to_str_lossy())
}

/// Without any usage text, which names every option.
fn complaint_in(result: &StepOutcome) -> String {
    let message = if result.stderr.is_empty() { &result.stdout } else { &result.stderr }.text();
    let said = pattern!("(?i)usage:|try .*help").split(&message).next().filter(|said| !said.trim().is_empty());
    clip(said.unwrap_or("usage"), MAX_COMPLAINT)
}

#[cfg(test)]
mod tests {
    use generate::GeneratorConfig;
    use learn::{Document, interface_from_docs};
    use model::{Exit, Features, Outcome, Step, Syntax, Term};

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
    fn plan_for(words: &[&str]) -> Vec<(Case, bool)> {
        let frame = Frame { args: vec![Frame::HOLE.into()], stdin: Frame::DATA.into(), files: Vec::new() };
        let term = |word: &&str| Term {
            word: word.to_string(),
            forms: vec![Syntax(word.to_string())],
            frame: frame.clone(),
            ..Term::default()
        };
        let interface = Interface { terms: words.iter().map(term).collect(), ..Interface::blank() };
        let generator = CommandGenerator::new(interface.clone(), GeneratorConfig::default());
        let (mut planner, mut rng, mut cases) = (Planner::new(&interface), Rng::with_seed(1), Vec::new());
        for _ in 0..2000 {
            let Some(Draft { case, .. }) = planner.next(&generator, &mut rng) else { continue };
            let result = match program(&case) {
                Ok(()) => StepOutcome { stdout: "7\n".into(), ..StepOutcome::default() },
                Err(said) => StepOutcome { exit: Exit::Code(1), stderr: said.into(), ..StepOutcome::default() },
            };
            let accepted = result.exit.is_success();
            let effects: Features =
                TermUses::of(&case, &interface).terms().filter(|_| accepted).map(Term::feature).collect();
            let outcome = Outcome { steps: vec![result] };
            let observed = Observation {
                outcome: &outcome,
                accepted,
                novelty: 0.0,
                cost: 0.0,
                tested: &[],
                effects: &effects,
                difference: None,
            };
            planner.learn(&case, &Line::parse(&case.last_step().args, &interface), &observed, &interface);
            cases.push((case, accepted));
        }
        cases
    }

    #[test]
    fn a_costly_case_is_no_base_for_other_features() {
        let (interface, case) = (Interface::blank(), Case::single(Step::with_args(["16777215"])));
        let outcome = Outcome { steps: vec![StepOutcome { stdout: "1\n2\n".into(), ..StepOutcome::default() }] };
        let becomes_base = |cost| {
            let (mut planner, effects) = (Planner::new(&interface), &Features::new());
            let observed = Observation {
                outcome: &outcome,
                accepted: true,
                novelty: 1.0,
                cost,
                tested: &[],
                effects,
                difference: None,
            };
            planner.learn(&case, &Line::parse(&case.last_step().args, &interface), &observed, &interface);
            planner.experience.base(0, &interface, &mut Rng::with_seed(1)).is_some()
        };
        assert_eq!([0.0, 200.0].map(becomes_base), [true, false]);
    }

    #[test]
    fn options_are_tried_out_of_turn_once_there_is_a_case_to_add_them_to() {
        let help = Document::plain("Usage: tool [OPTION]\n  -a  one\n  -b  two\n");
        let (interface, rng) = (interface_from_docs("tool", &[help]), &mut Rng::with_seed(1));
        let generator = CommandGenerator::new(interface.clone(), GeneratorConfig::default());
        let mut planner = Planner::new(&interface);
        assert!(planner.next_early_option(&generator, rng).is_none());
        let (case, result) =
            (Case::single(Step::default()), StepOutcome { stdout: "1\n".into(), ..Default::default() });
        planner.experience.note_base(&case, &Line::parse(&[], &interface), &result, true);
        let tried: Vec<Draft> = std::iter::from_fn(|| planner.next_early_option(&generator, rng)).collect();
        let lines: Vec<_> = tried.iter().map(|input| bstr::join(" ", &input.case.last_step().args)).collect();
        assert_eq!(lines, [b"-a", b"-b"]);
    }

    #[test]
    fn complaints_lead_to_a_working_use_which_is_carried_to_the_siblings() {
        let words = ["sum", "min", "max", "mean", "median", "mode", "first", "last", "cov"];
        let cases = plan_for(&words);
        let uses_of = |word: &'static str| {
            cases.iter().filter(move |(case, _)| case.last_step().args.first().is_some_and(|arg| arg == word))
        };
        let failures =
            |word| uses_of(word).position(|(_, works)| *works).unwrap_or_else(|| panic!("{word} never works"));
        let failures = words.map(failures);
        assert!(failures[..8].iter().sum::<usize>() <= 16, "{failures:?}");
        for word in words {
            assert!(uses_of(word).filter(|(_, works)| *works).count() >= 3, "{word} has too few cases");
        }
    }
}

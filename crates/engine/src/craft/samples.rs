//! The cases that a source passes, and which of them a task shows, hides and guards with.

use std::cmp::Reverse;

use bstr::ByteSlice;
use fixedbitset::FixedBitSet;
use foldhash::{HashMap, HashSet};
use model::words::{is_word, tokens};
use model::{ControlName, Entry, Feature, Features, Interface, ProgramKind, StepOutcome, Verb};

use super::Behaviour;
use super::script::words;
use crate::oracle::Profile;

/// What an example may take to be read at a glance.
const SHOWN_CASE_BYTES: usize = 600;
const SHOWN_OUTPUT_BYTES: usize = 1500;
const SHOWN_PAGE_BYTES: usize = 5000;
const MOST_EXAMPLES: usize = 5;
const MOST_FEATURES: usize = 3;
const LEAST_FOR_DATA: usize = 8;

pub struct Sample {
    pub entry: Entry,
    /// The statements that it runs, or the features that it uses.
    pub parts: FixedBitSet,
    /// The sample that lacks only its last step.
    pub parent: Option<usize>,
    /// Of its last step, with the words of its arguments and data.
    features: Features,
}

pub struct Samples {
    /// The smallest first.
    pub all: Vec<Sample>,
    /// How many parts the program has.
    pub parts: usize,
}

/// Targets of one behaviour. The examples are among them, and run all the removed code that the others do.
pub struct Lesson {
    pub examples: Vec<usize>,
    pub targets: Vec<usize>,
}

/// What a solver cannot know, since no example has shown it so far.
pub struct Unseen {
    pub parts: FixedBitSet,
    /// From the strings of the removed code, in lower case.
    pub words: HashSet<Vec<u8>>,
}

impl Unseen {
    fn see(&mut self, example: &Sample) {
        self.parts.difference_with(&example.parts);
        example.words().for_each(|word| _ = self.words.remove(&word));
    }

    fn is_needed_for(&self, target: &Sample) -> bool {
        !target.parts.is_disjoint(&self.parts) || target.words().any(|word| self.words.contains(&word))
    }
}

impl Sample {
    /// Of all that goes in and comes out.
    fn words(&self) -> impl Iterator<Item = Vec<u8>> {
        let Entry { case, expected, .. } = &self.entry;
        let given = case.data().chain(case.steps.iter().flat_map(|step| &step.args));
        let results = expected.outcome.steps.iter().flat_map(|step| {
            [&step.stdout, &step.stderr].into_iter().chain(step.files.iter().map(|file| &file.content))
        });
        given.chain(results).flat_map(|text| words(text).map(|word| text[word].to_ascii_lowercase()))
    }

    pub fn does_work(&self) -> bool {
        self.entry.expected.outcome.last().exit.is_success()
    }

    fn can_be_shown(&self) -> bool {
        let Entry { case, expected, .. } = &self.entry;
        if case.kind() == ProgramKind::Web {
            return expected.outcome.last().stdout.len() <= SHOWN_PAGE_BYTES;
        }
        let printed = expected.outcome.steps.iter().flat_map(|step| [&step.stdout, &step.stderr]);
        case.size() <= SHOWN_CASE_BYTES
            && expected.outcome.size() <= SHOWN_OUTPUT_BYTES
            && expected.masks.is_empty()
            && case.data().chain(printed).all(|text| text.is_utf8() && !text.contains(&0))
    }
}

impl Samples {
    pub fn new(mut measured: Vec<(Entry, FixedBitSet)>, parts: usize, interface: &Interface) -> Samples {
        measured.sort_by_cached_key(|(entry, _)| (entry.case.steps.len(), entry.case.size(), entry.case.id()));
        let places: HashMap<String, usize> = measured.iter().map(|(entry, _)| entry.case.id()).zip(0..).collect();
        let sample = |(entry, parts): (Entry, FixedBitSet)| {
            let mut features: Features =
                Profile::of_steps(&entry.case, std::slice::from_ref(entry.case.last_step()), interface)
                    .all()
                    .cloned()
                    .collect();
            let texts =
                entry.case.data().chain(&entry.case.last_step().args).filter(|text| text.len() <= SHOWN_OUTPUT_BYTES);
            let words = texts.flat_map(|text| tokens(text)).filter(|token| token.len() > 1 || !is_word(token));
            let words = words.filter(|word| word.iter().all(u8::is_ascii_graphic));
            features.extend(words.map(|word| Feature::Keyword(word.to_str_lossy().into())));
            Sample { parent: entry.parent.as_ref().and_then(|id| places.get(id).copied()), entry, parts, features }
        };
        Samples { all: measured.into_iter().map(sample).collect(), parts }
    }

    /// Of its last step.
    pub fn outcome(&self, at: usize) -> &StepOutcome {
        self.all[at].entry.expected.outcome.last()
    }

    pub fn parts_of(&self, samples: impl IntoIterator<Item = usize>) -> FixedBitSet {
        let mut parts = FixedBitSet::with_capacity(self.parts);
        samples.into_iter().for_each(|at| parts.union_with(&self.all[at].parts));
        parts
    }

    /// Moves up to `most` of `candidates` to the result, each the one that uses most of what `unseen` still has.
    fn cover(&self, candidates: &mut Vec<usize>, unseen: &mut FixedBitSet, most: usize) -> Vec<usize> {
        let next = || {
            let gains = candidates.iter().map(|at| self.all[*at].parts.intersection_count(unseen)).enumerate();
            let (place, _) = gains.min_by_key(|(_, gain)| Reverse(*gain)).filter(|(_, gain)| *gain > 0)?;
            unseen.difference_with(&self.all[candidates[place]].parts);
            Some(candidates.remove(place))
        };
        std::iter::from_fn(next).take(most).collect()
    }

    /// The users that are worth a run without the behaviour: some that reach all of `removed`, and the plainest.
    /// One that reaches it in its last step and has an outcome of its own comes first.
    pub fn candidates(&self, behaviour: &Behaviour, removed: &FixedBitSet, most: usize) -> Vec<usize> {
        let (firsts, later): (Vec<usize>, Vec<usize>) =
            behaviour.users.ones().partition(|at| self.first_user(behaviour, *at) == *at);
        let mut seen = HashSet::default();
        let (distinct, alike): (Vec<usize>, Vec<usize>) =
            firsts.into_iter().partition(|at| seen.insert(self.outcome(*at)));
        let (mut shown, others): (Vec<usize>, Vec<usize>) =
            distinct.into_iter().partition(|at| self.all[*at].can_be_shown());
        let mut chosen = self.cover(&mut shown, &mut removed.clone(), most / 4);
        chosen.extend(shown.drain(..shown.len().min(most / 2)));
        for rest in [[shown, others].concat(), alike, later] {
            chosen.extend(evenly(rest, most - chosen.len()));
        }
        chosen.sort_unstable();
        chosen
    }

    pub fn lesson(&self, failing: &[usize], unseen: &mut Unseen, most: usize) -> Option<Lesson> {
        let mut showable: Vec<usize> = failing.iter().copied().filter(|at| self.all[*at].can_be_shown()).collect();
        let plainest = showable.iter().position(|at| self.all[*at].does_work()).unwrap_or(0);
        let mut examples = vec![(plainest < showable.len()).then(|| showable.remove(plainest))?];
        unseen.see(&self.all[examples[0]]);
        // One outcome is kept from the solver.
        let outcomes = HashSet::from_iter(failing.iter().map(|at| self.outcome(*at))).len();
        let room = (MOST_EXAMPLES - 1).min(outcomes.saturating_sub(2));
        examples.extend(self.cover(&mut showable, &mut unseen.parts, room));
        // One example seldom tells the rule from the instance.
        let second = showable.iter().find(|at| self.outcome(**at) != self.outcome(examples[0]));
        examples.extend(second.filter(|_| examples.len() == 1 && room > 0));
        examples.iter().for_each(|at| unseen.see(&self.all[*at]));
        let is_fair = |at: &usize| !examples.contains(at) && !unseen.is_needed_for(&self.all[*at]);
        let is_shown = |at: &usize| examples.iter().any(|example| self.outcome(*example) == self.outcome(*at));
        let (repeats, news): (Vec<usize>, Vec<usize>) = failing.iter().copied().filter(is_fair).partition(is_shown);
        examples.sort_unstable();
        let wanted = most.saturating_sub(examples.len()).max(1);
        let targets = examples.iter().copied().chain(evenly(news, wanted).chain(repeats).take(wanted)).collect();
        Some(Lesson { examples, targets })
    }

    /// Cases of other behaviours, which between them run all that they can, the `near` code first.
    pub fn guards(&self, behaviour: &Behaviour, mut near: FixedBitSet, most: usize) -> Vec<usize> {
        let mut others: Vec<usize> = behaviour.users.zeroes().collect();
        let mut guards = self.cover(&mut others, &mut near, most / 2);
        let mut unseen = self.parts_of(guards.iter().copied());
        unseen.toggle_range(..);
        guards.extend(self.cover(&mut others, &mut unseen, most - guards.len()));
        guards.extend(evenly(others, most - guards.len()));
        guards
    }

    /// What all the targets have in the step that reaches the behaviour, and what best tells that from other steps.
    pub fn features(&self, behaviour: &Behaviour, targets: &[usize]) -> Vec<Feature> {
        let has = |at: usize, feature: &Feature| self.all[at].features.contains(feature);
        let targets: Vec<usize> = targets.iter().map(|at| self.first_user(behaviour, *at)).collect();
        let firsts: Vec<usize> = behaviour.users.ones().filter(|at| self.first_user(behaviour, *at) == *at).collect();
        let users = firsts.len();
        let is_common = |feature: &&Feature| {
            targets.iter().all(|at| has(*at, feature))
                && firsts.iter().filter(|at| has(**at, feature)).count() * 2 >= users
        };
        let common: Vec<&Feature> =
            targets.first().iter().flat_map(|first| &self.all[**first].features).filter(is_common).collect();
        let (mut chosen, mut alike): (Vec<Feature>, Vec<usize>) = (Vec::new(), behaviour.users.zeroes().collect());
        while chosen.len() < MOST_FEATURES && (chosen.is_empty() || alike.len() * 2 > users) {
            // A bare word says less than the option that it is a part of.
            let left = |feature: &Feature| {
                let count = alike.iter().filter(|at| has(**at, feature)).count();
                if is_of_data(feature) { count * 2 + 1 } else { count }
            };
            let Some(best) =
                common.iter().min_by_key(|feature| left(feature)).filter(|best| left(best) * 3 < alike.len() * 2)
            else {
                break;
            };
            alike.retain(|at| has(*at, best));
            chosen.push((*best).clone());
        }
        // Cases share their data, so a few of them have much in common by chance.
        chosen.retain(|feature| !is_of_data(feature) || (alike.len() <= users && users >= LEAST_FOR_DATA));
        chosen
    }

    /// The control with which every target first reaches the behaviour.
    pub fn control(&self, behaviour: &Behaviour, targets: &[usize]) -> Option<ControlName> {
        let mut used = targets.iter().map(|at| {
            let action = self.all[self.first_user(behaviour, *at)].entry.case.last_step().action()?;
            matches!(action.verb, Verb::Click | Verb::Enter | Verb::Select)
                .then(|| ControlName::new(&action.role, action.lasting_name()))
        });
        let first = used.next()?.filter(|control| control.role != "text" && !control.name.is_empty());
        first.clone().filter(|_| used.all(|other| other == first))
    }

    /// The shortest beginning of a user that is known to reach the behaviour.
    pub fn first_user(&self, behaviour: &Behaviour, user: usize) -> usize {
        let beginnings = std::iter::successors(Some(user), |at| self.all[*at].parent);
        beginnings.take_while(|at| behaviour.users[*at]).last().unwrap_or(user)
    }
}

fn is_of_data(feature: &Feature) -> bool {
    matches!(feature, Feature::Keyword(_) | Feature::Trait(_))
}

fn evenly(items: Vec<usize>, most: usize) -> impl Iterator<Item = usize> {
    let stride = (items.len() / most.max(1)).max(1);
    items.into_iter().step_by(stride).take(most)
}

//! The sources of cases for a command-line program. A new one is a file here, and a line in the list below.

mod agenda;
mod amplify;
mod complaints;
mod examples;
mod follow_ups;
mod mutation;
mod programs;
mod questions;
mod rich;
mod round_trips;
mod sessions;
mod states;
mod surroundings;
mod tasting;
mod words;
mod workflows;
mod worlds;

use std::cell::RefCell;
use std::rc::Rc;

use agenda::Agenda;
use generate::Claim::{Earned, First, Leading, Promised, Steady};
use generate::{Generator, Listed};
pub use mutation::any_mutation;
pub use workflows::seen_before_last;

use super::CommandGenerator;
use super::config::Configs;
use super::plan::Planner;
use super::samples::SampleChecks;
use super::sweep::{Histories, Lane, Sweep};

pub fn all(shared: &Rc<RefCell<CommandGenerator>>) -> Vec<Listed> {
    let generator = shared.borrow();
    let interface = &generator.interface;
    vec![
        Listed::new("openers", First, shared, examples::openers(&generator)),
        Listed::new("languages", Promised, shared, questions::Questions::new(&generator)),
        Listed::new("formats", First, shared, tasting::Tasting::new(interface)),
        Listed::new("worlds", Promised, shared, worlds::Worlds::default()),
        Listed::new("complaints", Promised, shared, complaints::Complaints::default()),
        Listed::new("examples", Promised, shared, examples::agenda(&generator)),
        Listed::new("plan-options", Promised, shared, Planner::of_options(interface)),
        Listed::new("plan-terms", Promised, shared, Planner::of_terms(interface)),
        Listed::new("config", Promised, shared, Configs::new(interface)),
        Listed::new("states", Promised, shared, states::agenda(interface)),
        Listed::new("follow-ups", Promised, shared, Agenda::new(follow_ups::watch)),
        Listed::new("round-trips", Promised, shared, Agenda::new(round_trips::watch)),
        Listed::new("sample-files", Promised, shared, SampleChecks::new(&generator.values.samples, interface)),
        Listed::function("rich", Steady, shared, rich::next),
        Listed::new("programs", Steady, shared, programs::Programs::default()),
        Listed::new("amplify", Steady, shared, amplify::Amplifier::default()),
        Listed::new("amplify-yours", Steady, shared, amplify::Amplifier::of_users()),
        Listed::new("sweep-operands", Earned, shared, Sweep::new(Lane::Operands)),
        Listed::new("sweep-input", Earned, shared, Sweep::new(Lane::Input)),
        Listed::new("sweep-values", Earned, shared, Sweep::new(Lane::Values)),
        Listed::new("sweep-options", Earned, shared, Sweep::new(Lane::Options)),
        Listed::new("missing-paths", Earned, shared, complaints::Complaints::about_arguments()),
        Listed::new("histories", Earned, shared, Histories::default()),
        Listed::function("generation", Earned, shared, |generator, _, rng| Some(generator.fresh(rng))),
        Listed::function("words", Earned, shared, words::source(&generator)),
        Listed::function("mutate-options", Earned, shared, mutation::by(mutation::options)),
        Listed::function("mutate-values", Earned, shared, mutation::by(mutation::values)),
        Listed::function("fitting", Earned, shared, mutation::by(mutation::fitting)),
        Listed::function("mutate-data", Earned, shared, mutation::by(mutation::data)),
        Listed::function("mutate-code", Earned, shared, mutation::by(mutation::code)),
        Listed::function("mutate-setting", Earned, shared, mutation::by(mutation::setting)),
        Listed::function("surroundings", Earned, shared, surroundings::source()),
        Listed::function("workflows", Earned, shared, workflows::next),
        Listed::function("terminal", Earned, shared, |generator, parents, rng| generator.screens.next(parents, rng)),
        Listed::new("sessions", Leading, shared, sessions::Sessions::default()),
    ]
}

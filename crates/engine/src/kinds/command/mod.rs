//! Command-line programs: each step starts one, on pipes or on a terminal.

mod composer;
mod config;
mod driver;
mod frontier;
mod generator;
mod mutator;
mod passes;
mod plan;
mod priors;
mod round_trips;
mod samples;
mod scripted;
mod sweep;
mod terms;
mod values;
mod workflows;

use generator::CommandGenerator;

use super::TargetKind;
use crate::shrink::Pass;
use exec::harness::Driver;
use generate::{Generator, GeneratorConfig};
use model::{Interface, Step};

pub struct Command;

impl TargetKind for Command {
    fn probes(&self, _: &Step) -> Vec<Step> {
        vec![
            Step::with_args(["--help"]),
            Step::with_args(["--version"]),
            Step { stdin: "1\n".into(), ..Step::default() },
        ]
    }

    fn generator(&self, interface: &Interface, config: GeneratorConfig) -> Box<dyn Generator> {
        Box::new(CommandGenerator::new(interface.clone(), config))
    }

    fn driver(&self) -> Box<dyn Driver> {
        Box::new(driver::CommandDriver)
    }

    fn passes(&self) -> &'static [Pass] {
        &passes::PASSES
    }
}

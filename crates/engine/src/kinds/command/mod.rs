//! Command-line programs: each step starts one, on pipes or on a terminal.

mod bases;
mod composer;
mod config;
mod driver;
mod generator;
mod languages;
mod lists;
mod moves;
mod order;
mod passes;
mod places;
mod plan;
mod priors;
mod samples;
mod scripted;
mod sources;
mod sweep;
mod values;

use generator::CommandGenerator;

use std::cell::RefCell;
use std::rc::Rc;

use super::TargetKind;
use crate::shrink::Pass;
use exec::harness::Driver;
use generate::{GeneratorConfig, Producers};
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

    fn producers(&self, interface: &Interface, config: GeneratorConfig) -> Producers {
        let generator = Rc::new(RefCell::new(CommandGenerator::new(interface.clone(), config)));
        Producers { sources: sources::all(&generator), generator }
    }

    fn driver(&self) -> Box<dyn Driver> {
        Box::<driver::CommandDriver>::default()
    }

    fn passes(&self) -> &'static [Pass] {
        &passes::PASSES
    }
}

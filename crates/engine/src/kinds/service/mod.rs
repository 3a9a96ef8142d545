//! HTTP servers: each case starts one, and each step is a request.

mod client;
mod cookies;
mod driver;
mod generator;
mod passes;
mod server;

pub use generator::replies;
pub use server::{Ports, Server};

use super::TargetKind;
use crate::shrink::Pass;
use exec::harness::Driver;
use generate::{Generator, GeneratorConfig};
use model::{Interface, Request, Step, StepKind};

pub struct Service;

impl TargetKind for Service {
    fn probes(&self, launch: &Step) -> Vec<Step> {
        vec![Step { kind: StepKind::Request(Request::new("GET", "/")), ..launch.clone() }]
    }

    fn generator(&self, interface: &Interface, config: GeneratorConfig) -> Box<dyn Generator> {
        Box::new(generator::RequestGenerator::new(interface, config.launch, &config.dictionary))
    }

    fn driver(&self) -> Box<dyn Driver> {
        Box::<driver::ServiceDriver>::default()
    }

    fn passes(&self) -> &'static [Pass] {
        &passes::PASSES
    }
}

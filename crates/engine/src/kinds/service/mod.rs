//! HTTP servers: each case starts one, and each step is a request.

mod client;
mod cookies;
mod driver;
mod generator;
mod passes;
mod server;

pub use generator::replies;
pub use server::Server;

use std::cell::RefCell;
use std::rc::Rc;

use super::TargetKind;
use crate::shrink::Pass;
use exec::harness::Driver;
use generate::{GeneratorConfig, Producers};
use model::{Interface, Request, Step, StepKind};

pub struct Service;

impl TargetKind for Service {
    fn probes(&self, launch: &Step) -> Vec<Step> {
        vec![Step { kind: StepKind::Request(Request::new("GET", "/")), ..launch.clone() }]
    }

    fn producers(&self, interface: &Interface, config: GeneratorConfig) -> Producers {
        let generator =
            Rc::new(RefCell::new(generator::RequestGenerator::new(interface, config.launch, &config.dictionary)));
        Producers { sources: generator::sources(&generator), generator }
    }

    fn driver(&self) -> Box<dyn Driver> {
        Box::new(driver::ServiceDriver)
    }

    fn passes(&self) -> &'static [Pass] {
        &passes::PASSES
    }
}

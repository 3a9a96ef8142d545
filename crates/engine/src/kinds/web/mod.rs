//! Web apps: each case starts a server, and each step is an action in a browser.

mod browser;
mod devtools;
mod driver;
mod generator;

use std::cell::RefCell;
use std::rc::Rc;

use super::TargetKind;
use crate::shrink::Pass;
use exec::harness::Driver;
use generate::{GeneratorConfig, Producers};
use model::{Action, Interface, Step, StepKind, Verb};

pub struct Web;

impl TargetKind for Web {
    /// The first also starts the browser, so only the second shows the usual time.
    fn probes(&self, launch: &Step) -> Vec<Step> {
        vec![Step { kind: StepKind::Action(Action::on_page(Verb::Open)), ..launch.clone() }; 2]
    }

    fn producers(&self, _: &Interface, config: GeneratorConfig) -> Producers {
        let generator = Rc::new(RefCell::new(generator::PageGenerator::new(config.launch, config.sign_in)));
        Producers { sources: generator::sources(&generator), generator }
    }

    fn driver(&self) -> Box<dyn Driver> {
        Box::<driver::WebDriver>::default()
    }

    /// An action has no part that could go.
    fn passes(&self) -> &'static [Pass] {
        &[]
    }
}

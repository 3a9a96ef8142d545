//! What a kind of program must supply, and the list of kinds.

use exec::harness::Driver;
use generate::{GeneratorConfig, Producers};
use model::{Interface, ProgramKind, Step};

use super::{command, service, web};
use crate::shrink::Pass;

pub trait TargetKind {
    /// Steps that any program of the kind should answer, to see that it starts and how long it takes.
    /// `launch` starts a server.
    fn probes(&self, launch: &Step) -> Vec<Step>;

    fn producers(&self, interface: &Interface, config: GeneratorConfig) -> Producers;

    /// Is called inside a worker.
    fn driver(&self) -> Box<dyn Driver>;

    /// Beside those that all kinds share.
    fn passes(&self) -> &'static [Pass];
}

pub fn target(kind: ProgramKind) -> &'static dyn TargetKind {
    match kind {
        ProgramKind::Cli => &command::Command,
        ProgramKind::Service => &service::Service,
        ProgramKind::Web => &web::Web,
    }
}

sandbox::worker_entry!(serve);

fn serve() -> i32 {
    exec::serve(|kind| target(kind).driver())
}

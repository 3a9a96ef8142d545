//! Parts for tests in which a function stands for both programs.

use learn::{Document, interface_from_docs};
use model::{Bytes, Case, Exit, Step, StepOutcome};
use sandbox::Tier;

use super::{Oracle, Rules, Timeouts};

pub fn oracle(help: &str) -> Oracle {
    let interface = interface_from_docs("tool", &[Document::plain(help)]);
    Oracle::new(Rules::default(), interface, Timeouts::default(), Tier::Namespaces)
}

pub fn case(args: &[&str], stdin: &str) -> Case {
    Case::single(Step { stdin: stdin.into(), ..Step::with_args(args.iter().copied()) })
}

pub fn prints(stdout: impl Into<Bytes>) -> StepOutcome {
    StepOutcome { stdout: stdout.into(), ..StepOutcome::default() }
}

pub fn refuses(stderr: impl Into<Bytes>) -> StepOutcome {
    StepOutcome { stderr: stderr.into(), ..StepOutcome::ended(Exit::Code(1)) }
}

//! Where the original is the slow side, a case runs on the rebuild first, and goes on only if it shows something new there.

use std::sync::{Mutex, PoisonError};

use exec::{Executor, Halt, RunMode};
use foldhash::HashSet;
use model::{Case, Features};

use crate::oracle::{Behaviour, Family, Oracle, Signal};

/// Lesser signals are new in nearly every case.
const LEAST_WORTH: f64 = Family::Error.worth();

#[derive(Default)]
pub struct Sieve(Mutex<HashSet<u64>>);

impl Sieve {
    pub fn passes(&self, oracle: &Oracle, executor: &mut dyn Executor, case: &Case) -> Result<bool, Halt> {
        let outcome = oracle.rebuilt(executor, case, RunMode::Plain)?.outcome;
        let signals = Behaviour::of(case, &outcome, &Features::new(), &oracle.interface).signals;
        let mut seen = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let is_new = |Signal(family, key): &&Signal| family.worth() >= LEAST_WORTH && seen.insert(*key);
        Ok(signals.iter().filter(is_new).count() > 0 || outcome.breakdown().is_some())
    }
}

#[cfg(test)]
mod tests {
    use exec::Side;
    use model::{Exit, StepOutcome};

    use super::*;
    use crate::oracle::fakes::{case, oracle, prints};

    #[test]
    fn a_case_passes_if_the_rebuild_does_something_new_or_crashes() {
        let (sieve, oracle) = (Sieve::default(), oracle(""));
        let passes = |result: StepOutcome| {
            let mut rebuild = |side: Side, _: &Case| if side == Side::Rebuilt { result.clone() } else { panic!() };
            sieve.passes(&oracle, &mut rebuild, &case(&[], "")).unwrap()
        };
        let crash = || StepOutcome::ended(Exit::Signal(libc::SIGSEGV));
        let results = [prints("a\n"), prints("a\n"), StepOutcome::ended(Exit::Code(3)), crash(), crash()];
        assert_eq!(results.map(passes), [true, false, true, true, true]);
    }
}

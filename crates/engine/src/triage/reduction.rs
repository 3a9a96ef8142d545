//! Shrinks a case for as long as it shows the same bug.

use std::time::Instant;

use exec::{Executor, Halt, Hurried, RunMode};
use model::{Case, Cause, Exit, Kind, Outcome};

use super::boundary::{Neighbours, has_data};
use super::sameness::{have_one_sign, may_shrink_to};
use super::{Subject, TriageJob, Wrong};
use crate::kinds::target;
use crate::oracle::{Comparison, Mismatch, Oracle, Profile, without};
use crate::shrink::shrink;

const MAX_ESCAPES: usize = 8;
const MAX_TRIES: usize = 600;
/// For a case that is only an example of a message, and for one that needs a server each time.
const FEW_TRIES: usize = 40;
/// Such a case also gets only this part of the time.
const EXAMPLE_SHARE: u32 = 4;
/// Each try that hangs waits for the whole time limit.
const MAX_WAITS: usize = 8;
/// A case of this size is no use to a reader and its cause cannot be told, so it gets more time.
pub const UNWIELDY: usize = 400;
const UNWIELDY_EXTENSION: u32 = 3;
/// A rebuild that is this many times quicker goes first, since how it ends may settle a try.
const QUICKER: u32 = 3;

/// What is left of a case after shrinking.
pub struct Shrunk {
    pub case: Case,
    pub mismatch: Box<Mismatch>,
    pub agreeing: Neighbours,
}

impl TriageJob {
    /// With a budget in time, a hang is shrunk first, so that only one long wait confirms it. Nothing if that wait does not.
    pub(super) fn confirmed_hang(&self, oracle: &Oracle, executor: &mut dyn Executor) -> Result<Option<Shrunk>, Halt> {
        let Subject::Candidate(candidate) = &self.subject else { return Ok(None) };
        if !self.hangs() || self.allowance.is_none() || !self.case.is_on_pipes() || executor.is_over() {
            return Ok(None);
        }
        let start = candidate.mismatch.difference.cut(&self.case);
        let shrunk = self.shrink(oracle, &mut Hurried(executor), &start, &candidate.mismatch)?;
        let mismatch = oracle.confirm(executor, &shrunk.case)?.mismatch().filter(|it| it.actual.timed_out());
        Ok(mismatch.map(|mismatch| Shrunk { mismatch, ..shrunk }))
    }

    /// Takes away an option that a known bug needs, for as long as the case still differs. What is left is another bug.
    pub(super) fn past_known(
        &self,
        oracle: &Oracle,
        executor: &mut dyn Executor,
        mut case: Case,
        mut mismatch: Box<Mismatch>,
    ) -> Result<(Case, Box<Mismatch>), Halt> {
        let (mut profile, mut tries) = (Profile::of(&case, &oracle.interface), 0..MAX_ESCAPES);
        let is_open = mismatch.symptom.needs.is_none() && mismatch.symptom.kind.is_result();
        for cause in self.known.iter().filter(|cause| is_open && cause.kind.is_result()) {
            for need in &cause.needs {
                let smaller = profile.meets(&cause.needs).then(|| without(&case, need, &oracle.interface)).flatten();
                let Some(smaller) =
                    smaller.filter(|it| oracle.scope.allows(it, &oracle.interface) && tries.next().is_some())
                else {
                    continue;
                };
                let next = try_smaller(oracle, executor, &smaller, &mismatch, &mut 0, &mut Neighbours::default())?;
                let next = next.and_then(|next| oracle.beyond(&smaller, next, &self.mended).0);
                if let Some(next) = next.filter(|next| next.symptom.needs.is_none() && next.symptom.kind.is_result()) {
                    (profile, case, mismatch) = (Profile::of(&smaller, &oracle.interface), smaller, next);
                }
            }
        }
        Ok((mismatch.difference.cut(&case), mismatch))
    }

    pub(super) fn shrink(
        &self,
        oracle: &Oracle,
        executor: &mut dyn Executor,
        start: &Case,
        first: &Mismatch,
    ) -> Result<Shrunk, Halt> {
        let began = Instant::now();
        let is_example = first.symptom.needs.is_some() && first.symptom.kind.is_told_by_message();
        let mut tries = match first.symptom.kind {
            Kind::MissingOption => FEW_TRIES / 2,
            _ if is_example || !start.last_step().is_command() => FEW_TRIES,
            _ => MAX_TRIES,
        };
        let allowance = self.allowance.map(|allowance| if is_example { allowance / EXAMPLE_SHARE } else { allowance });
        let is_beyond_waivers = |case: &Case, mismatch: &Mismatch| {
            let profile = std::cell::LazyCell::new(|| Profile::of(case, &oracle.interface));
            self.waivers.uncovered(None, &|need| profile.has(need), Wrong::of(case, mismatch)).is_some()
        };
        let needs_key = first.trigger(start).is_some() && !first.as_written.is_empty();
        let must_stay_beyond = is_beyond_waivers(start, first);
        let allows = |case: &Case| oracle.scope.allows(case, &oracle.interface);
        let must_stay_allowed = allows(start);
        let (mut last, mut waits, mut trouble) = (Box::new(first.clone()), 0, None);
        let (mut case, mut agreeing) = (start.clone(), Neighbours::default());
        let mut had_data = has_data(start);
        // A case may hold a known bug and a new one. The first pass makes for the new one; if
        // what is left has no mark of its own, it may be two known ones, and the second lets it slide.
        for avoids_known in [true, false] {
            let (mut turned_away, mut slid) = (false, false);
            let mut test = |smaller: &Case| {
                if must_stay_allowed && !allows(smaller) {
                    return Some(false);
                }
                let extension = if smaller.size() > UNWIELDY { UNWIELDY_EXTENSION } else { 1 };
                let is_late =
                    allowance.is_some_and(|allowed| began.elapsed() > allowed * extension) || executor.is_over();
                tries = tries.checked_sub(1).filter(|_| !is_late && waits < MAX_WAITS)?;
                let next = try_smaller(oracle, executor, smaller, &last, &mut waits, &mut agreeing)
                    .map_err(|halt| trouble = Some(halt))
                    .ok()?;
                let next = next.and_then(|next| oracle.beyond(smaller, next, &self.mended).0);
                let is_same = |next: &Mismatch| {
                    // With other data, a first screen that is known to be wrong is no longer mended.
                    let is_unmended =
                        needs_key && next.trigger(smaller).is_none() && next.steps()[0].exit == Exit::Running;
                    !is_unmended
                        && may_shrink_to(&last.symptom, &next.symptom)
                        && (!must_stay_beyond || is_beyond_waivers(smaller, next))
                };
                let Some(next) = next.filter(|next| is_same(next)) else { return Some(false) };
                let is_known = |cause: &Cause| {
                    (cause.kind, &cause.sign) == (next.symptom.kind, &next.symptom.sign)
                        && Profile::of(smaller, &oracle.interface).meets(&cause.needs)
                };
                let slides = !have_one_sign(&last.symptom, &next.symptom) && !next.symptom.sign.is_vague();
                // A bug with no input at all would otherwise swallow every other bug under the same options.
                let empties = had_data && !has_data(smaller) && next.symptom.needs.is_none();
                let is_that = || {
                    let own = next.symptom.cause_of_shrunk(smaller, &oracle.interface);
                    self.known
                        .iter()
                        .any(|known| (known.kind, &known.sign, &known.needs) == (own.kind, &own.sign, &own.needs))
                };
                if avoids_known && ((slides && self.known.iter().any(is_known)) || (empties && is_that())) {
                    (turned_away, slid) = (true, slid || slides);
                    return Some(false);
                }
                (last, had_data) = (next, has_data(smaller));
                Some(true)
            };
            case = shrink(case, &self.derived, &oracle.interface, target(start.kind()).passes(), &mut test);
            let may_be_known = if slid { last.symptom.sign.is_vague() } else { !agreeing.has_one_with_data() };
            let has_suspect = slid && Profile::of(&case, &oracle.interface).all().any(|it| self.suspects.contains(it));
            if !turned_away || !may_be_known || has_suspect {
                break;
            }
        }
        match trouble {
            Some(halt @ Halt::Trouble(_)) => Err(halt),
            _ => Ok(Shrunk { case, mismatch: last, agreeing }),
        }
    }
}

/// One try of shrinking, with as few runs as will do.
fn try_smaller(
    oracle: &Oracle,
    executor: &mut dyn Executor,
    case: &Case,
    last: &Mismatch,
    waits: &mut usize,
    agreeing: &mut Neighbours,
) -> Result<Option<Box<Mismatch>>, Halt> {
    let succeeds = |outcome: &Outcome| outcome.steps.iter().any(|step| step.exit.is_success());
    let mut rebuilt = |executor: &mut dyn Executor| -> Result<Outcome, Halt> {
        let outcome = oracle.rebuilt(executor, case, RunMode::Plain)?.outcome;
        *waits += usize::from(outcome.timed_out());
        Ok(outcome)
    };
    let is_quicker = oracle.timeouts.usual_rebuilt * QUICKER < oracle.timeouts.usual_original && case.steps.len() == 1;
    let early = is_quicker.then(|| rebuilt(executor)).transpose()?;
    if early.as_ref().is_some_and(|actual| succeeds(actual) != last.steps()[1].exit.is_success()) {
        return Ok(None);
    }
    let original = oracle.cached_original(executor, case)?;
    if original.breakdown().is_some() || (last.symptom.original_succeeds && !succeeds(&original)) {
        *waits += usize::from(original.timed_out());
        return Ok(None);
    }
    let actual = early.map_or_else(|| rebuilt(executor), Ok)?;
    let comparison = oracle.compare_quickly(executor, case, &original, &actual)?;
    if let Comparison::Agrees(_) = comparison {
        agreeing.note(case, &original);
    }
    Ok(comparison.mismatch())
}

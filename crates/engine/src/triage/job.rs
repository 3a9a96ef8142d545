//! The part of triage that runs programs: confirms a difference, shrinks it and names its cause.

use std::time::Duration;

use exec::{Executor, Halt, RunMode, Side};
use generate::Derived;
use model::{Boundary, Case, Cause, Edits, Feature, Features, Finding, General, Kind, Sign, Step, Unjudged};

use super::boundary::Neighbours;
use super::naming::still_holds;
use super::reduction::{Shrunk, UNWIELDY};
use super::{Candidate, Reproducer, Waivers, Wrong, finding};
use crate::oracle::{Comparison, Inconclusive, Mismatch, Oracle, Profile, Symptom, without};

/// A screenshot takes longer than a run.
const PHOTOGRAPH_SLACK: u32 = 4;

pub struct TriageJob {
    pub case: Case,
    /// The trees of its texts, along which it is shrunk first.
    pub derived: Vec<Derived>,
    pub subject: Subject,
    /// The cause of each bucket. Shrinking must not end in one of these if it can help it.
    pub known: Vec<Cause>,
    /// The edits of other findings. The job looks only at what differs beyond them.
    pub mended: Edits,
    pub waivers: Waivers,
    /// What the case uses that has never agreed, and that no finding needs.
    pub suspects: Features,
    /// For shrinking; none where results must not depend on speed.
    pub allowance: Option<Duration>,
}

/// Why a case is looked into.
pub enum Subject {
    /// No bucket explains it, and its judgement waits for this job.
    Candidate(Box<Candidate>),
    /// It is counted under a bucket already, and may hide another bug.
    Doubted,
    /// It is the case of this earlier finding.
    Earlier(Box<Finding>),
}

pub enum Triaged {
    /// With the sign before shrinking, and the symptom after.
    Confirmed(Box<Finding>, Sign, Symptom),
    /// It belongs to the bucket at this position. It came with this sign, if that tells its like.
    Known(usize, Option<Sign>),
    /// It differs only by these edits of other findings.
    Explained(Edits),
    Agrees,
    Inconclusive(Inconclusive),
}

impl TriageJob {
    pub fn of(case: Case, subject: Subject) -> Self {
        let (derived, known, mended, waivers, suspects, allowance) = Default::default();
        TriageJob { case, derived, subject, known, mended, waivers, suspects, allowance }
    }

    pub fn run(&self, oracle: &Oracle, reproducer: &Reproducer, executor: &mut dyn Executor) -> Result<Triaged, Halt> {
        let hang = self.confirmed_hang(oracle, executor)?;
        let (case, comparison) = match &hang {
            Some(Shrunk { case, mismatch, .. }) => (case.clone(), Comparison::Differs(mismatch.clone())),
            None => self.screen(oracle, executor)?,
        };
        let first = match comparison {
            Comparison::Differs(mismatch) => match oracle.beyond(&case, mismatch, &self.mended) {
                (Some(beyond), _) => beyond,
                (None, shown) => return Ok(Triaged::Explained(shown)),
            },
            Comparison::Inconclusive(inconclusive) => return Ok(Triaged::Inconclusive(inconclusive)),
            Comparison::Agrees(_) => return self.unrepeated(oracle, reproducer, executor),
        };
        let start = first.difference.cut(&case);
        let is_confirmed = hang.is_some();
        let (start, first) = if self.earlier().is_none() && !is_confirmed {
            self.past_known(oracle, executor, start, first)?
        } else {
            (start, first)
        };
        let earlier = self.earlier_if_it_holds(&first);
        let Shrunk { case: small, mismatch: last, agreeing } = match (hang, earlier) {
            (Some(shrunk), _) => shrunk,
            (_, Some(_)) => Shrunk {
                case: start.clone(),
                mismatch: first.clone(),
                agreeing: self.still_agreeing(oracle, executor)?,
            },
            _ => self.shrink(oracle, executor, &start, &first)?,
        };
        let small = last.difference.cut(&small);
        let cause = self.cause(oracle, &small, &last, [&self.habits(&small, &first, &last), &Edits::new()]);
        if earlier.is_none() {
            let has_kind = self.known.iter().any(|known| known.kind == cause.kind);
            if small.size() > UNWIELDY && executor.is_over() && has_kind {
                return Ok(Triaged::Inconclusive(Unjudged::Unconfirmed.into()));
            }
            // A lacking option may have found a better example, and a new edit may be another bug.
            let may_be_more =
                cause.kind == Kind::MissingOption || (cause.kind.is_result() && self.is_news(&small, &first, &last));
            if let Some(at) = self.known.iter().position(|known| *known == cause && !may_be_more) {
                return Ok(Triaged::Known(at, Some(first.symptom.sign)));
            }
        }
        let confirmed = if is_confirmed { Ok(Comparison::Differs(last)) } else { oracle.confirm(executor, &small) };
        let (case, comparison) = match confirmed {
            Ok(comparison @ Comparison::Differs(_)) => (small, comparison),
            Err(Halt::Stopped(_)) if self.hangs() && first.actual.timed_out() => {
                (start, Comparison::Differs(first.clone()))
            }
            Err(halt) => return Err(halt),
            // Shrinking may have slid into noise.
            Ok(_) => (start.clone(), oracle.confirm(executor, &start)?),
        };
        let mismatch = match comparison {
            Comparison::Differs(mismatch) => mismatch,
            Comparison::Inconclusive(inconclusive) => return Ok(Triaged::Inconclusive(inconclusive)),
            // Only haste made these screens differ, and those after them are yet to be compared.
            Comparison::Agrees(_) if self.case.events() > case.events() && self.earlier().is_none() => {
                return Ok(match oracle.screen(executor, &self.case)? {
                    Comparison::Agrees(_) => Triaged::Agrees,
                    _ => Triaged::Inconclusive(Unjudged::NotRepeated.into()),
                });
            }
            Comparison::Agrees(_) => return self.unrepeated(oracle, reproducer, executor),
        };
        let (mismatch, beside) = match oracle.beyond(&case, mismatch, &self.mended) {
            (Some(beyond), shown) => (beyond, shown),
            (None, shown) => return Ok(Triaged::Explained(shown)),
        };
        let case = mismatch.difference.cut(&case);
        let edits = self.habits(&case, &first, &mismatch);
        let profile = Profile::of(&case, &oracle.interface);
        let mut finding =
            finding(&case, &profile, &mismatch, self.cause(oracle, &case, &mismatch, [&edits, &beside]), reproducer);
        (finding.edits, finding.beside) = (edits, beside);
        finding.cover(&profile.features);
        finding.boundary = agreeing.nearest_to(&case);
        finding.ignores = ignored_feature(oracle, executor, &case, &mismatch).unwrap_or_default();
        if case.last_step().action().is_some() {
            let timeout = oracle.timeouts.rebuilt * PHOTOGRAPH_SLACK;
            let runs =
                [Side::Original, Side::Rebuilt].map(|side| executor.run(side, &case, RunMode::Photographed, timeout));
            finding.screenshots = runs.into_iter().filter_map(|ran| ran.ok()?.screenshot).collect();
        }
        Ok(Triaged::Confirmed(Box::new(finding), first.symptom.sign, mismatch.symptom))
    }

    pub(super) fn hangs(&self) -> bool {
        matches!(&self.subject, Subject::Candidate(candidate) if candidate.mismatch.actual.timed_out())
    }

    pub fn earlier(&self) -> Option<&Cause> {
        if let Subject::Earlier(finding) = &self.subject { Some(&finding.cause) } else { None }
    }

    fn earlier_if_it_holds(&self, mismatch: &Mismatch) -> Option<&Cause> {
        self.earlier().filter(|_| matches!(&self.subject, Subject::Earlier(finding) if still_holds(finding, mismatch)))
    }

    /// The edits of a shrunk case that hold the program's own text, and that showed before shrinking too.
    fn habits(&self, case: &Case, first: &Mismatch, last: &Mismatch) -> Edits {
        let before = match &self.subject {
            Subject::Earlier(finding) if still_holds(finding, last) => finding.edits.clone(),
            // A first screen has no keys to lose, and its other rows may have gone with the data.
            _ if case.last_step().terminal().is_some() && first.difference.screen == Some(0) => last.fixed_edits(case),
            _ => first.edits().unwrap_or_default(),
        };
        &last.fixed_edits(case) & &before
    }

    /// Whether a shrunk case may differ in another place than any finding does.
    fn is_news(&self, case: &Case, first: &Mismatch, last: &Mismatch) -> bool {
        let is_beside_known = matches!(&self.subject, Subject::Candidate(candidate) if !candidate.under.is_empty());
        !self.mended.is_empty() && (is_beside_known || !self.habits(case, first, last).is_empty())
    }

    /// The boundary of an earlier finding, if it still holds.
    fn still_agreeing(&self, oracle: &Oracle, executor: &mut dyn Executor) -> Result<Neighbours, Halt> {
        let mut agreeing = Neighbours::default();
        if let Subject::Earlier(finding) = &self.subject
            && let Some(Boundary { case, .. }) = finding.boundary.as_ref().filter(|near| near.case.validate().is_ok())
        {
            let (original, actual) =
                (oracle.cached_original(executor, case)?, oracle.rebuilt(executor, case, RunMode::Plain)?);
            if let Comparison::Agrees(_) = oracle.compare_quickly(executor, case, &original, &actual.outcome)? {
                agreeing.note(case, &original);
            }
        }
        Ok(agreeing)
    }

    /// An earlier finding keeps its cause, and so its id, as long as its case differs in the same way.
    fn cause(&self, oracle: &Oracle, case: &Case, mismatch: &Mismatch, edits: [&Edits; 2]) -> Cause {
        let (profile, wrong) = (&Profile::of(case, &oracle.interface), Wrong::of(case, mismatch));
        match self.earlier_if_it_holds(mismatch) {
            Some(earlier) => self.waivers.distinguish(earlier.clone(), profile, wrong),
            None => {
                let cause = mismatch.symptom.cause_of_shrunk(case, &oracle.interface);
                self.waivers.identify(cause, edits, profile, wrong)
            }
        }
    }

    /// A full-screen program's case, up to the screen that seemed to differ.
    fn session(&self) -> Option<Case> {
        match &self.subject {
            Subject::Candidate(one) if !one.mismatch.steps()[0].screens.is_empty() && !self.hangs() => {
                Some(one.mismatch.difference.cut(&self.case))
            }
            Subject::Doubted => self.case.is_long_session().then(|| self.case.clone()),
            _ => None,
        }
    }

    /// A screen mixes the streams and wraps them, so a difference is better told without one.
    fn screen(&self, oracle: &Oracle, executor: &mut dyn Executor) -> Result<(Case, Comparison), Halt> {
        // One round confirms a hang, and there may be no time for another.
        let round = if self.hangs() { Oracle::confirm } else { Oracle::screen };
        if let Some(case) = self.session() {
            if let Comparison::Differs(mismatch) = oracle.screen_hastily(executor, &case)?
                && oracle.beyond(&case, mismatch.clone(), &self.mended).0.is_some()
            {
                let comparison = Comparison::Differs(mismatch);
                return Ok((case, comparison));
            }
            // The screens after that one have not been compared yet.
            let round = if self.case.is_long_session() { Oracle::screen_hastily } else { round };
            return Ok((self.case.clone(), round(oracle, executor, &self.case)?));
        }
        let mut piped = self.case.clone();
        piped.steps.iter_mut().for_each(Step::drop_terminal);
        if piped != self.case
            && self.earlier().is_none()
            && let comparison @ Comparison::Differs(_) = round(oracle, executor, &piped)?
        {
            return Ok((piped, comparison));
        }
        Ok((self.case.clone(), round(oracle, executor, &self.case)?))
    }

    /// The difference did not come again: a warm start or noise may have caused it, or the rebuild is flaky.
    fn unrepeated(
        &self,
        oracle: &Oracle,
        reproducer: &Reproducer,
        executor: &mut dyn Executor,
    ) -> Result<Triaged, Halt> {
        // A screen may be caught between two drawings, so no number of runs would show a flaky rebuild.
        if self.case.is_long_session() && self.earlier().is_none() {
            let has_differed = matches!(self.subject, Subject::Candidate(_));
            return Ok(if has_differed {
                Triaged::Inconclusive(Unjudged::NotRepeated.into())
            } else {
                Triaged::Agrees
            });
        }
        oracle.distrust_warm_start(executor, &self.case)?;
        let is_flaky = |cause: &Cause| cause.sign.is(General::Flaky);
        let is_real = matches!(&self.subject, Subject::Candidate(candidate) if candidate.is_real);
        if let Subject::Candidate(candidate) = &self.subject
            && let Some(at) =
                self.known.iter().position(|known| is_flaky(known) && known.kind == candidate.mismatch.symptom.kind)
        {
            return Ok(Triaged::Known(at, None));
        }
        Ok(match oracle.confirm_flaky(executor, &self.case, self.earlier().is_some_and(is_flaky))? {
            Comparison::Differs(mismatch) => {
                let cause = self.cause(oracle, &self.case, &mismatch, [&Edits::new(); 2]);
                let finding =
                    finding(&self.case, &Profile::of(&self.case, &oracle.interface), &mismatch, cause, reproducer);
                Triaged::Confirmed(Box::new(finding), mismatch.symptom.sign.clone(), mismatch.symptom)
            }
            Comparison::Agrees(_) if is_real && !oracle.is_noisy() => {
                Triaged::Inconclusive(Unjudged::NotRepeated.into())
            }
            Comparison::Agrees(_) => Triaged::Agrees,
            Comparison::Inconclusive(inconclusive) => Triaged::Inconclusive(inconclusive),
        })
    }
}

/// The option or variable without which the original does just what the rebuild does with it.
fn ignored_feature(
    oracle: &Oracle,
    executor: &mut dyn Executor,
    case: &Case,
    mismatch: &Mismatch,
) -> Result<Option<Feature>, Halt> {
    let features = Profile::of(case, &oracle.interface).features;
    let is_optional =
        |feature: &Feature| matches!(feature, Feature::Option(_) | Feature::Variable(_) | Feature::ConfigKey(_));
    for feature in features.into_iter().filter(is_optional) {
        let Some(smaller) = without(case, &feature, &oracle.interface) else { continue };
        let outcome = oracle.cached_original(executor, &smaller)?;
        if matches!(oracle.compare_quickly(executor, &smaller, &outcome, &mismatch.actual)?, Comparison::Agrees(_)) {
            return Ok(Some(feature));
        }
    }
    Ok(None)
}

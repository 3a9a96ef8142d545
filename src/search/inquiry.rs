//! Runs a suspected difference to ground: confirms it, shrinks it and names its cause.

use std::time::{Duration, Instant};

use super::shrink::shrink;
use super::trial::without;
use crate::judge::{Dispute, Profile, Referee, Ruling, Symptom, TERMINAL, is_vague};
use crate::model::{Case, Cause, Exit, Finding, Kind, Limit, Outcome};
use crate::run::{Halt, Manner, Runner, Side};

const MAX_TRIES: usize = 600;
/// For a case that is only an example of a message, and for one that needs a server each time.
const FEW_TRIES: usize = 40;
const MAX_WAITS: usize = 8;
/// A case of this size is no use to a reader, and its cause cannot be told.
const UNWIELDY: usize = 400;

pub enum Verdict {
    Confirmed(Box<Confirmed>),
    /// It shrank to the known cause at this position, having come with this sign.
    Known(usize, String),
    Refuted,
    Void(String),
}

pub struct Confirmed {
    pub finding: Finding,
    /// Before shrinking, and after.
    pub symptoms: [Symptom; 2],
}

pub struct Inquiry {
    pub case: Case,
    /// Shrinking must not end in one of these if it can help it.
    pub known: Vec<Cause>,
    /// For shrinking; none where results must not depend on speed.
    pub allowance: Option<Duration>,
    /// The cause of an earlier finding with this very case.
    pub earlier: Option<Cause>,
}

impl Inquiry {
    pub fn conduct(&self, referee: &Referee, runner: &mut Runner) -> Result<Verdict, Halt> {
        let (case, ruling) = self.first_look(referee, runner)?;
        let first = match ruling {
            Ruling::Differs(dispute) => dispute,
            Ruling::Void(reason) => return Ok(Verdict::Void(reason)),
            Ruling::Same => return self.second_thoughts(referee, runner),
        };
        let start = case.up_to(first.difference.step);
        let earlier = self.earlier.clone().filter(|cause| cause.kind == first.symptom.kind);
        let (small, last) = if earlier.is_some() {
            (start.clone(), first.clone())
        } else {
            self.shrunk(referee, runner, &start, &first)?
        };
        let cause = last.symptom.cause(&Profile::of(&small, &referee.interface));
        let is_unwieldy = earlier.is_none() && small.size() > UNWIELDY && runner.clock().is_over();
        if is_unwieldy && self.known.iter().any(|known| known.kind == cause.kind) {
            return Err(Halt::OutOfTime);
        }
        let is_settled = earlier.is_none() && cause.kind != Kind::MissingOption;
        if let Some(at) = self.known.iter().position(|known| is_settled && *known == cause) {
            return Ok(Verdict::Known(at, first.symptom.sign));
        }
        let (case, dispute) = match referee.confirm(runner, &small)? {
            Ruling::Differs(dispute) => (small, dispute),
            // Shrinking may have slid into noise.
            _ => match referee.confirm(runner, &start)? {
                Ruling::Differs(dispute) => (start, dispute),
                Ruling::Void(reason) => return Ok(Verdict::Void(reason)),
                Ruling::Same => return self.second_thoughts(referee, runner),
            },
        };

        let first = first.symptom;
        let mut finding = referee.finding(&case, &dispute, earlier);
        finding.ignores = ignored_feature(referee, runner, &case, &dispute).unwrap_or_default();
        if case.last_step().action.is_some() {
            let photographs = [Side::Original, Side::Rebuilt]
                .map(|side| runner.run(side, &finding.case, Manner::Photographed, referee.patience.rebuilt * 4));
            finding.screenshots = photographs.into_iter().filter_map(|ran| ran.ok()?.screenshot).collect();
        }
        Ok(Verdict::Confirmed(Box::new(Confirmed { finding, symptoms: [first, dispute.symptom] })))
    }

    /// A screen mixes the streams and wraps them, so a difference is better told without one.
    fn first_look(&self, referee: &Referee, runner: &mut Runner) -> Result<(Case, Ruling), Halt> {
        let mut piped = self.case.clone();
        piped.steps.iter_mut().for_each(|step| step.terminal = None);
        if piped != self.case
            && self.earlier.is_none()
            && let ruling @ Ruling::Differs(_) = referee.screen(runner, &piped)?
        {
            return Ok((piped, ruling));
        }
        Ok((self.case.clone(), referee.screen(runner, &self.case)?))
    }

    /// The difference did not come again: a warm start may have caused it, or the rebuild is flaky.
    fn second_thoughts(&self, referee: &Referee, runner: &mut Runner) -> Result<Verdict, Halt> {
        referee.distrust_warm_start(runner, &self.case)?;
        let Ruling::Differs(dispute) = referee.confirm_intermittent(runner, &self.case)? else {
            return Ok(Verdict::Refuted);
        };
        let cause = self.earlier.clone().unwrap_or(Cause {
            kind: dispute.symptom.kind,
            sign: "varies from run to run".into(),
            needs: Default::default(),
        });
        let finding = referee.finding(&self.case, &dispute, Some(cause));
        Ok(Verdict::Confirmed(Box::new(Confirmed { finding, symptoms: [dispute.symptom.clone(), dispute.symptom] })))
    }

    fn shrunk(
        &self,
        referee: &Referee,
        runner: &mut Runner,
        start: &Case,
        first: &Dispute,
    ) -> Result<(Case, Box<Dispute>), Halt> {
        let began = Instant::now();
        let is_example = first.symptom.needs.is_some() && first.symptom.kind.is_told_by_message();
        let mut tries = match first.symptom.kind {
            Kind::MissingOption => FEW_TRIES / 2,
            _ if is_example || !start.last_step().is_command() => FEW_TRIES,
            _ => MAX_TRIES,
        };
        let allowance = self.allowance.map(|allowance| if is_example { allowance / 4 } else { allowance });
        let (mut last, mut waits, mut trouble) = (Box::new(first.clone()), 0, None);
        let mut case = start.clone();
        // A case may hold a known bug and a new one. The first pass makes for the new one; if
        // what is left has no mark of its own, it may be two known ones, and the second lets it slide.
        for avoids_known in [true, false] {
            let mut turned_away = false;
            let mut test = |candidate: &Case| {
                let extension = if candidate.size() > UNWIELDY { 3 } else { 1 };
                let is_late =
                    allowance.is_some_and(|allowed| began.elapsed() > allowed * extension) || runner.clock().is_over();
                tries = tries.checked_sub(1).filter(|_| !is_late && waits < MAX_WAITS)?;
                let dispute = match glance(referee, runner, candidate, &last, &mut waits) {
                    Ok(dispute) => dispute.filter(|dispute| last.symptom.may_become(&dispute.symptom)),
                    Err(halt) => {
                        trouble = Some(halt);
                        return None;
                    }
                };
                let Some(dispute) = dispute else { return Some(false) };
                let is_known = |cause: &Cause| {
                    cause.kind == dispute.symptom.kind
                        && cause.sign == dispute.symptom.sign
                        && Profile::of(candidate, &referee.interface).meets(&cause.needs)
                };
                if avoids_known
                    && !last.symptom.is_signed_like(&dispute.symptom)
                    && !is_vague(&dispute.symptom.sign)
                    && self.known.iter().any(is_known)
                {
                    turned_away = true;
                    return Some(false);
                }
                last = dispute;
                Some(true)
            };
            case = shrink(case, &referee.interface, &mut test);
            if !turned_away || !is_vague(&last.symptom.sign) {
                break;
            }
        }
        match trouble {
            Some(Halt::Trouble(error)) => Err(error.into()),
            _ => Ok((case, last)),
        }
    }
}

/// The option or variable without which the original does just what the rebuild does with it.
fn ignored_feature(
    referee: &Referee,
    runner: &mut Runner,
    case: &Case,
    dispute: &Dispute,
) -> Result<Option<String>, Halt> {
    let features = Profile::of(case, &referee.interface).features;
    for feature in features.into_iter().filter(|feature| feature != TERMINAL && case.last_step().is_command()) {
        let Some(smaller) = without(case, &feature, &referee.interface) else { continue };
        let outcome = referee.remembered(runner, &smaller)?;
        if matches!(referee.glance(runner, &smaller, &outcome, &dispute.actual)?, Ruling::Same) {
            return Ok(Some(feature));
        }
    }
    Ok(None)
}

/// The quicker side goes first, since how it ends may settle the matter.
fn glance(
    referee: &Referee,
    runner: &mut Runner,
    case: &Case,
    last: &Dispute,
    waits: &mut usize,
) -> Result<Option<Box<Dispute>>, Halt> {
    let succeeds = |outcome: &Outcome| outcome.steps.iter().any(|step| step.exit.is_success());
    let mut rebuilt = |runner: &mut Runner| -> Result<Outcome, Halt> {
        let outcome = referee.rebuilt(runner, case, Manner::Plain)?.outcome;
        *waits += usize::from(outcome.last().exit == Exit::Limit(Limit::Time));
        Ok(outcome)
    };
    let is_quicker = referee.patience.usual_rebuilt * 3 < referee.patience.usual_original && case.steps.len() == 1;
    let early = is_quicker.then(|| rebuilt(runner)).transpose()?;
    if early.as_ref().is_some_and(|actual| succeeds(actual) != last.steps()[1].exit.is_success()) {
        return Ok(None);
    }
    let original = referee.remembered(runner, case)?;
    if original.breakdown().is_some() || (last.symptom.original_succeeds && !succeeds(&original)) {
        *waits += usize::from(original.last().exit == Exit::Limit(Limit::Time));
        return Ok(None);
    }
    let actual = early.map_or_else(|| rebuilt(runner), Ok)?;
    Ok(match referee.glance(runner, case, &original, &actual)? {
        Ruling::Differs(dispute) => Some(dispute),
        _ => None,
    })
}

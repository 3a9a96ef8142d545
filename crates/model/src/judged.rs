//! How the cases of a run ended. Each agreed, differed, or was not judged for a reason.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The three add up to the report's `cases`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Judged {
    pub agreed: u64,
    pub differed: u64,
    pub unjudged: u64,
}

/// Why a case was not judged.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Unjudged {
    /// The original crashed, hung or met a limit.
    OriginalBroke,
    /// The original ends differently from run to run, or varies more than masks can describe.
    OriginalVaries,
    /// Both outputs were cut off by the limit, and agree so far.
    OutputLimit,
    /// All of a stream varies, so it could not be compared. The rest agrees.
    StreamVaries,
    /// Under `--tolerate wording`, a screen differs that opens with a refusal, and may hold results too.
    MixedScreen,
    /// Keys led the original to list this machine's own folders, of which each side sees others.
    LeftItsFolder,
    /// A screen was taken before it was drawn: the rebuild's, or the original's by an earlier release.
    TakenEarly,
    /// The sandbox refused a program something that it would be allowed outside.
    SandboxRefused,
    /// A program tried to read a file that the sandbox keeps from it.
    ReadRefused,
    /// The rebuild was wrong too seldom to tell that from rare noise in the original.
    NotRepeated,
    /// A worker died, or a program could not be started.
    HarnessFailed,
    /// It seemed to differ, and the run ended before that was confirmed.
    Unconfirmed,
    /// The run ended before its turn.
    NotRun,
    /// It ran only on the original: there is no rebuild, or it is slow and the case showed nothing new.
    OriginalOnly,
    /// Its file in the suite cannot be read.
    Damaged,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct NotJudged {
    pub reason: Unjudged,
    pub cases: u64,
}

/// One of the user's tolerances, and the cases that agreed only because of it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Tolerated {
    pub rule: String,
    pub cases: u64,
}

/// How one case ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Judgement {
    Agreed,
    /// An ignore rule covers the difference, so it does not lower the score.
    Ignored,
    /// A step before the last differs.
    Blocked,
    Differed,
    Unjudged(Unjudged),
}

impl Judgement {
    /// `step` is the first that differs.
    pub fn differing_at(step: usize, steps: usize) -> Self {
        if step + 1 < steps { Judgement::Blocked } else { Judgement::Differed }
    }

    pub fn passes(self) -> bool {
        matches!(self, Judgement::Agreed | Judgement::Ignored)
    }
}

/// The report's fields that count cases, kept in step.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Counts {
    pub judged: Judged,
    /// The reasons for `judged.unjudged`, the commonest first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub not_judged: Vec<NotJudged>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tolerated: Vec<Tolerated>,
}

impl Counts {
    pub fn count(&mut self, judgement: Judgement, cases: u64) {
        match judgement {
            _ if cases == 0 => {}
            Judgement::Agreed => self.judged.agreed += cases,
            Judgement::Ignored | Judgement::Blocked | Judgement::Differed => self.judged.differed += cases,
            Judgement::Unjudged(reason) => {
                self.judged.unjudged += cases;
                match self.not_judged.iter_mut().find(|known| known.reason == reason) {
                    Some(known) => known.cases += cases,
                    None => self.not_judged.push(NotJudged { reason, cases }),
                }
                self.not_judged.sort_by_key(|known| (std::cmp::Reverse(known.cases), known.reason));
            }
        }
    }

    pub fn tolerate(&mut self, rule: &str, cases: u64) {
        match self.tolerated.iter_mut().find(|known| known.rule == rule) {
            Some(known) => known.cases += cases,
            None => self.tolerated.push(Tolerated { rule: rule.to_owned(), cases }),
        }
        self.tolerated.sort_by(|one, other| one.rule.cmp(&other.rule));
    }

    pub fn add(&mut self, other: &Counts) {
        other.tolerated.iter().for_each(|known| self.tolerate(&known.rule, known.cases));
        self.count(Judgement::Agreed, other.judged.agreed);
        self.count(Judgement::Differed, other.judged.differed);
        other.not_judged.iter().for_each(|known| self.count(Judgement::Unjudged(known.reason), known.cases));
    }

    pub fn because(&self, reason: Unjudged) -> u64 {
        self.not_judged.iter().find(|known| known.reason == reason).map_or(0, |known| known.cases)
    }

    pub fn compared(&self) -> u64 {
        self.judged.agreed + self.judged.differed
    }

    pub fn total(&self) -> u64 {
        self.compared() + self.judged.unjudged
    }
}

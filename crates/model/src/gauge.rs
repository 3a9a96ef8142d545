//! A masked part of an output whose value still follows from when the program ran.

use std::hash::{Hash, Hasher};

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Stream;

/// When a case began and ended, in seconds since 1970. Outcomes are equal whenever they came about.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Period(pub Option<[f64; 2]>);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Scale {
    Date,
    TimeOfDay,
    /// A time of day that may count its hours only to twelve.
    TimeOfHalfDay,
    /// A count since 1970.
    Epoch,
    /// A running time, which is no longer than the run.
    Elapsed,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Gauge {
    pub step: usize,
    pub stream: Stream,
    pub scale: Scale,
    /// Finds what is written in this way. Its named groups are the fields.
    pub pattern: String,
    /// Which match it is, and of how many.
    pub place: [usize; 2],
    /// The least and the most seconds by which it lies after the present.
    pub offset: [i64; 2],
    /// It may be in a zone that the program chose, and so move by an hour with the season.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_seasonal: bool,
    /// It may not follow the clock, like the date of a build. Then it may be as old as this second since 1970.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub since: Option<i64>,
}

impl Period {
    pub fn since(began: Timestamp) -> Self {
        Period(Some([began, Timestamp::now()].map(|time| time.as_duration().as_secs_f64())))
    }

    pub fn is_unknown(&self) -> bool {
        self.0.is_none()
    }
}

impl PartialEq for Period {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Eq for Period {}

impl Hash for Period {
    fn hash<H: Hasher>(&self, _: &mut H) {}
}

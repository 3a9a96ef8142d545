//! What a suite remembers of the user's steering. The latest word on each part counts.

use anyhow::Result;
use model::Tolerance;
use model::text::timestamp;
use serde::{Deserialize, Serialize};

use super::{InterfaceFile, Suite};

pub(super) const PART: &str = "steering";

/// A part that is absent was not spoken of.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Steering {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub interface: Option<InterfaceFile>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tolerances: Option<Vec<Tolerance>>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Dated {
    /// RFC 3339, in UTC.
    given: String,
    #[serde(flatten)]
    steering: Steering,
}

impl Steering {
    pub fn over(self, older: Steering) -> Steering {
        Steering { interface: self.interface.or(older.interface), tolerances: self.tolerances.or(older.tolerances) }
    }
}

impl Suite {
    pub fn steering(&self) -> Result<Steering> {
        let mut all: Vec<Dated> = self.folder.read_all(PART)?;
        all.sort_by(|one, other| one.given.cmp(&other.given));
        Ok(all.into_iter().fold(Steering::default(), |older, newer| newer.steering.over(older)))
    }

    /// Writes nothing if that would change nothing.
    pub fn remember(&self, steering: &Steering) -> Result<()> {
        let known = self.steering()?;
        if serde_json::to_value(&known)? != serde_json::to_value(steering.clone().over(known))? {
            self.folder.add(PART, &Dated { given: timestamp(), steering: steering.clone() })?;
        }
        Ok(())
    }
}

//! Why there is no task.

use model::Dropped;

pub enum Setback {
    Dropped(Dropped),
    Stopped,
    Trouble(anyhow::Error),
}

impl From<Dropped> for Setback {
    fn from(reason: Dropped) -> Self {
        Setback::Dropped(reason)
    }
}

impl From<anyhow::Error> for Setback {
    fn from(error: anyhow::Error) -> Self {
        Setback::Trouble(error)
    }
}

impl From<std::io::Error> for Setback {
    fn from(error: std::io::Error) -> Self {
        Setback::Trouble(error.into())
    }
}

/// Keeps a reason for dropping apart from what ends the work.
pub fn verdict<T>(result: Result<T, Setback>) -> Result<Result<T, Dropped>, Setback> {
    match result {
        Err(Setback::Dropped(reason)) => Ok(Err(reason)),
        other => other.map(Ok),
    }
}

pub fn require(holds: bool, otherwise: Dropped) -> Result<(), Setback> {
    if holds { Ok(()) } else { Err(otherwise.into()) }
}

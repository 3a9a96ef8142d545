//! Statements in the language that the docs describe.

use super::{Format, RARE};

pub struct Script;

impl Format for Script {
    fn name(&self) -> &'static str {
        "script"
    }

    fn prior(&self) -> f64 {
        RARE
    }

    fn is_code(&self) -> bool {
        true
    }
}

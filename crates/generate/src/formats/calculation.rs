//! Arithmetic, one sum a line.

use super::{Format, RARE};

pub struct Calculation;

impl Format for Calculation {
    fn name(&self) -> &'static str {
        "calculation"
    }

    fn prior(&self) -> f64 {
        RARE
    }

    fn is_code(&self) -> bool {
        true
    }
}

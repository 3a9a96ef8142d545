//! Pieces of code as the docs show them.

use super::{Format, RARE};

pub struct Fragment;

impl Format for Fragment {
    fn name(&self) -> &'static str {
        "fragment"
    }

    fn prior(&self) -> f64 {
        RARE
    }

    fn is_code(&self) -> bool {
        true
    }
}

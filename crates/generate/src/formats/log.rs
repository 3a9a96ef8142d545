//! Logs: lines in one of the usual styles.

use fastrand::Rng;

use super::{Format, SPECIAL};
use crate::Grammar;
use crate::table::{pick, table};

pub struct Log;

impl Format for Log {
    fn name(&self) -> &'static str {
        "log"
    }

    fn endings(&self) -> &'static [&'static str] {
        &[".log"]
    }

    fn prior(&self) -> f64 {
        SPECIAL
    }

    fn words(&self) -> Option<&'static str> {
        Some(r"log ?files|(?:access|server) logs?|logfmt|log (?:lines?|entries|viewer|analy[sz]\w+)")
    }

    /// An option with the word mostly says where the program writes its own.
    fn is_named_by(&self, _word: &str) -> bool {
        false
    }

    fn make(&self, grammar: &Grammar, rng: &mut Rng) -> Vec<u8> {
        let style = pick(&["log-plain", "log-access", "log-system", "log-pairs", "log-json"], rng);
        table(&[style], "", grammar, rng)
    }
}

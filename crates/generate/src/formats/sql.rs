//! SQL statements on a small table.

use super::{Format, RARE};

pub struct Sql;

impl Format for Sql {
    fn name(&self) -> &'static str {
        "sql"
    }

    fn endings(&self) -> &'static [&'static str] {
        &[".sql"]
    }

    fn prior(&self) -> f64 {
        RARE
    }

    fn is_code(&self) -> bool {
        true
    }

    fn words(&self) -> Option<&'static str> {
        Some("sql")
    }
}

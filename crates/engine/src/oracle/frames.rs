//! A Python traceback lists where a program lies and how its source is laid out. Only its error is behaviour.

use std::borrow::Cow;

use model::Outcome;
use model::text::byte_pattern;

fn without_frames(stderr: &[u8]) -> Cow<'_, [u8]> {
    byte_pattern!(r"(?m-u)^(Traceback \(most recent call last\):\n)(?:  .*\n)+").replace_all(stderr, &b"$1"[..])
}

/// The rebuild's outcome, with the original's frames wherever only those differ.
pub fn aligned<'a>(original: &Outcome, mut actual: Cow<'a, Outcome>) -> Cow<'a, Outcome> {
    for (at, wanted) in original.steps.iter().enumerate().take(actual.steps.len()) {
        let got = &actual.steps[at].stderr;
        if *got != wanted.stderr && without_frames(got) == without_frames(&wanted.stderr) {
            actual.to_mut().steps[at].stderr.clone_from(&wanted.stderr);
        }
    }
    actual
}

#[cfg(test)]
mod tests {
    use model::Expectation;

    use super::*;
    use crate::oracle::Comparison;
    use crate::oracle::fakes::{case, oracle, refuses};

    #[test]
    fn a_traceback_is_compared_by_its_error_and_by_what_stands_around_it() {
        let dies = |before: &str, place: &str, error: &str| {
            let frames = format!("  File \"{place}\", in main\n    run()\n");
            Outcome { steps: vec![refuses(format!("{before}Traceback (most recent call last):\n{frames}{error}\n"))] }
        };
        let expected = Expectation::exactly(dies("", "/old/cli.py", "KeyError: 'a'"));
        let agrees = |actual| matches!(oracle("").compare(&case(&[], ""), &expected, &actual), Comparison::Agrees(_));
        assert!(agrees(dies("", "/new/main.py", "KeyError: 'a'")));
        assert!(!agrees(dies("", "/old/cli.py", "KeyError: 'b'")));
        assert!(!agrees(dies("warning\n", "/new/main.py", "KeyError: 'a'")));
    }
}

//! Under `--tolerate wording`, a refusal may be in any words. `report/pytest/leeway.py` does the same for exported tests.

use bstr::ByteSlice;
use model::text::byte_pattern;
use model::words::{headline, is_usage};
use model::{Exit, Step, StepOutcome, Stream};

/// Both programs refuse with the same status, and say something on this stream.
pub fn are_refusals(wanted: &StepOutcome, got: &StepOutcome, stream: Stream) -> bool {
    let [said, answered] = [wanted, got].map(|outcome| outcome.stream(stream));
    // A stack trace ends with a status that a refusal may have too.
    let trace = byte_pattern!(concat!(
        r"(?m)Traceback \(most recent call last\)|panicked at|Sanitizer|stack traceback:|:\d+:in .\S",
        r"|^panic: |^goroutine \d+ \[|^Exception in thread |^\s+at .*:\d+\)?$",
    ));
    let is_refusal = matches!(wanted.exit, Exit::Code(1..)) && got.exit == wanted.exit;
    let are_messages = !said.trim().is_empty() && !answered.trim().is_empty();
    is_refusal && are_messages && (trace.is_match(&said) || !trace.is_match(&answered))
}

/// A screen mixes results with messages. Where it opens as a complaint does, nothing says which of them differs.
pub fn is_mixed_screen(step: &Step, wanted: &StepOutcome, got: &StepOutcome) -> bool {
    let first = headline(&wanted.stdout);
    step.terminal().is_some_and(|terminal| terminal.events.is_empty())
        && (is_usage(&first) || (first.contains(&b':') && learn::is_complaint(&first)))
        && are_refusals(wanted, got, Stream::Stdout)
}

#[cfg(test)]
mod tests {
    use model::{Expectation, Outcome};

    use super::*;
    use crate::oracle::Rules;
    use crate::oracle::fakes::case;

    #[test]
    fn a_refusal_must_still_be_one_with_the_same_status_and_output() {
        let ends = |status, stdout: &str, stderr: &str| Outcome {
            steps: vec![StepOutcome {
                stdout: stdout.into(),
                stderr: stderr.into(),
                ..StepOutcome::ended(Exit::Code(status))
            }],
        };
        let rules = Rules { tolerances: vec!["wording".parse().unwrap()], ..Rules::default() };
        let passes = |wanted, got| rules.judge(&case(&[], ""), &Expectation::exactly(wanted), &got).is_ok();
        assert!(passes(ends(1, "a\n", "no good\n"), ends(1, "a\n", "bad\nTry again\n")));
        for got in [
            ends(2, "a\n", "bad\n"),
            ends(0, "a\n", "bad\n"),
            ends(1, "a", "bad\n"),
            ends(1, "a\n", "\n"),
            ends(1, "a\n", "fatal error: deadlock\n\ngoroutine 1 [running]:\n"),
            ends(1, "a\n", "t.rb:3:in `main': undefined method\n"),
            ends(1, "a\n", "Traceback (most recent call last):\nKeyError: 1\n"),
        ] {
            assert!(!passes(ends(1, "a\n", "no good\n"), got.clone()), "{got:?}");
        }
        assert!(!passes(ends(0, "", "3 copied\n"), ends(0, "", "2 copied\n")));
        assert!(!passes(ends(1, "", ""), ends(1, "", "bad\n")));
    }
}

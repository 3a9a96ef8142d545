//! Under `--tolerate wording`, a refusal may be in any words. `report/pytest/leeway.py` does the same for exported tests.

use bstr::ByteSlice;
use model::text::byte_pattern;
use model::{Exit, Step, StepOutcome, Stream};

/// The stream that holds only the words of a refusal, if both programs refuse with the same status.
pub fn free_stream(step: &Step, wanted: &StepOutcome, got: &StepOutcome) -> Option<Stream> {
    let stream = match step.terminal() {
        None => Stream::Stderr,
        // A screen mixes results with messages, so it must open as a complaint does.
        Some(terminal) if terminal.events.is_empty() && opens_with_complaint(&wanted.stdout) => Stream::Stdout,
        Some(_) => return None,
    };
    let [said, answered] = [wanted, got].map(|outcome| outcome.stream(stream));
    // A stack trace ends with a status that a refusal may have too.
    let is_trace = byte_pattern!(
        r"Traceback \(most recent call last\)|panicked at|(?m:^panic: |^Exception in thread |^\s+at .*:\d+\)?$)"
    );
    let is_refusal = matches!(wanted.exit, Exit::Code(1..)) && got.exit == wanted.exit;
    let are_messages = !said.trim().is_empty() && !answered.trim().is_empty();
    (is_refusal && are_messages && (is_trace.is_match(&said) || !is_trace.is_match(&answered))).then_some(stream)
}

fn opens_with_complaint(screen: &[u8]) -> bool {
    let first = model::words::headline(screen);
    model::words::is_usage(&first) || (first.contains(&b':') && learn::is_complaint(&first))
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
            ends(1, "a\n", "Traceback (most recent call last):\nKeyError: 1\n"),
        ] {
            assert!(!passes(ends(1, "a\n", "no good\n"), got.clone()), "{got:?}");
        }
        assert!(!passes(ends(0, "", "3 copied\n"), ends(0, "", "2 copied\n")));
        assert!(!passes(ends(1, "", ""), ends(1, "", "bad\n")));
    }
}

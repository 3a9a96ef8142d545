//! Learns whether a program goes on drawing after it was seen asleep, as one does that redraws on a timer.
//! Most never do, and get their next key at once.

use std::collections::VecDeque;
use std::time::Duration;

/// What a patient wait lasts at least: after a key, and for a first screen or a last one.
const PATIENT: Duration = Duration::from_millis(20);
const PATIENT_AT_ENDS: Duration = Duration::from_millis(40);
/// For a last key that seems to have done nothing.
const UNANSWERED: Duration = Duration::from_millis(300);
/// Asleep before its first word, a program waits for input or on a timer.
const BLANK_START: [Duration; 2] = [Duration::from_millis(16), Duration::from_millis(100)];
/// One that has taken over the terminal will draw, though it may first sleep between two measurements.
const PREPARED_START: Duration = Duration::from_millis(400);
/// For a program to see that no sequence follows Escape: in haste, and patiently.
const ESCAPE: [Duration; 2] = [Duration::from_millis(60), Duration::from_millis(150)];
/// No lateness makes a wait longer.
const LONGEST: Duration = Duration::from_millis(60);
/// In haste, the first waits of each cue are patient, and then one in so many.
const FIRST_LESSONS: [u32; 2] = [3, 8];
const LESSON_EVERY: [u32; 2] = [50, 300];
const REMEMBERED: usize = 40;
/// A program that is late less often than once in so many waits is not waited for. Triage runs such a case again.
const SELDOM: usize = 8;

/// What a screen answers.
#[derive(Clone, Copy, PartialEq)]
pub enum Cue {
    Start,
    /// A start after which the program has taken over the terminal.
    Prepared,
    Key,
    Escape,
}

#[derive(Clone, Copy)]
pub struct Wait {
    pub cue: Cue,
    pub is_hasty: bool,
    pub is_last: bool,
    /// It is long enough to learn from.
    is_lesson: bool,
}

#[derive(Default)]
pub struct Tempo {
    /// For starts and for keys.
    waits: [u32; 2],
    /// How late the next output came after a rest, in the last lessons: before the cue had drawn anything, and after.
    lateness: [[VecDeque<Duration>; 2]; 2],
}

impl Cue {
    /// Starts and keys are learned apart.
    pub fn sort(self) -> usize {
        usize::from(matches!(self, Cue::Key | Cue::Escape))
    }
}

impl Tempo {
    pub fn wait(&mut self, cue: Cue, is_hasty: bool, is_last: bool) -> Wait {
        let sort = cue.sort();
        self.waits[sort] += 1;
        let is_due = self.waits[sort] <= FIRST_LESSONS[sort] || self.waits[sort].is_multiple_of(LESSON_EVERY[sort]);
        Wait { cue, is_hasty, is_last, is_lesson: is_due || !is_hasty }
    }

    /// How long a program must rest in silence.
    pub fn quiet(&self, wait: Wait, has_drawn: bool) -> Duration {
        let seen = &self.lateness[wait.cue.sort()][usize::from(has_drawn)];
        let mut late = Vec::from_iter(seen.iter().filter(|late| !late.is_zero()));
        late.sort_unstable();
        late.truncate(if late.len() * SELDOM < seen.len() { 0 } else { usize::MAX });
        // Once may be the tick of a clock.
        let learned =
            late.iter().rev().nth(1).map_or(Duration::ZERO, |late| (late.mul_f64(1.3) + PATIENT / 10).min(LONGEST));
        learned.max(match wait.cue {
            Cue::Start if !has_drawn => BLANK_START[usize::from(!wait.is_hasty)],
            Cue::Prepared if !has_drawn => PREPARED_START,
            _ if !wait.is_hasty && wait.is_last && !has_drawn => UNANSWERED,
            Cue::Escape if !has_drawn => ESCAPE[usize::from(!wait.is_hasty)],
            _ if !wait.is_hasty && (wait.is_last || wait.cue.sort() == 0) => PATIENT_AT_ENDS,
            _ if wait.is_lesson => PATIENT,
            _ => Duration::ZERO,
        })
    }

    /// A rest ended with output that came so `late`, or with none.
    pub fn note(&mut self, wait: Wait, has_drawn: bool, late: Duration) {
        let has_waited = wait.is_lesson || !late.is_zero() || !self.quiet(wait, has_drawn).is_zero();
        if has_waited && (has_drawn || wait.cue != Cue::Escape) {
            let seen = &mut self.lateness[wait.cue.sort()][usize::from(has_drawn)];
            seen.push_back(late);
            seen.drain(..seen.len().saturating_sub(REMEMBERED));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_program_that_draws_late_again_and_again_is_waited_for() {
        let (mut tempo, late) = (Tempo::default(), Duration::from_millis(16));
        let lessons = Vec::from_iter((0..FIRST_LESSONS[1]).map(|_| tempo.wait(Cue::Key, true, false)));
        let wait = tempo.wait(Cue::Key, true, false);
        assert_eq!(tempo.quiet(lessons[0], false), PATIENT);
        tempo.note(lessons[0], false, late);
        assert_eq!(tempo.quiet(wait, false), Duration::ZERO);
        tempo.note(lessons[1], false, late);
        assert!(tempo.quiet(wait, false) > late && tempo.quiet(wait, true).is_zero());
    }
}

//! Takes the terminal, its events or its odd size away from a step.

use model::{Case, Event, Terminal};

use crate::shrink::{Pass, Shrinker};

pub const PASS: Pass = Pass("plain terminal", |shrinker| shrinker.each_step(plain_terminal));
/// Keys may go only together, as one that opens a prompt does with its text and the one that closes it.
const MAX_RUN: usize = 3;

fn events(shrinker: &Shrinker, step: usize) -> Vec<Event> {
    shrinker.best().steps[step].terminal().map(|terminal| terminal.events.clone()).unwrap_or_default()
}

fn change(step: usize, edit: impl FnOnce(&mut Terminal)) -> impl FnOnce(&mut Case) {
    move |case| case.steps[step].terminal_mut().map_or((), edit)
}

/// Removes runs of events, from the longest to single ones, and then those that a prompt may have left.
fn cut_events(shrinker: &mut Shrinker, step: usize) -> Option<()> {
    let count = events(shrinker, step).len();
    // What is wrong mostly shows at once.
    for kept in [1, MAX_RUN, MAX_RUN * MAX_RUN].into_iter().filter(|kept| kept * 2 < count) {
        if shrinker.attempt(change(step, |terminal| drop(terminal.events.drain(..count - kept))))? {
            break;
        }
    }
    let count = events(shrinker, step).len();
    let halves = std::iter::successors(Some(count), |width| (*width > 1).then(|| width.div_ceil(2)));
    for (width, stride) in halves.map(|width| (width, width)).chain((2..=MAX_RUN).chain([1]).map(|width| (width, 1))) {
        let mut at = 0;
        while width > 0 && at + width <= events(shrinker, step).len() {
            let cut = change(step, |terminal| drop(terminal.events.drain(at..at + width)));
            at += if shrinker.attempt(cut)? { 0 } else { stride };
        }
    }
    Some(())
}

fn plain_terminal(shrinker: &mut Shrinker, step: usize) -> Option<()> {
    if shrinker.best().steps[step].terminal().is_none() {
        return Some(());
    } else if !events(shrinker, step).is_empty() {
        cut_events(shrinker, step)?;
        // A session is given a whole world, and time may run out before each part of it was tried.
        shrinker.attempt(|case| case.steps[step].env.clear())?;
        shrinker.attempt_line(step, |line| line.remove_flags(|_| true))?;
        shrinker.attempt(|case| case.files.clear())?;
    }
    shrinker.attempt(|case| case.steps[step].drop_terminal())?;
    let Terminal { rows, cols, .. } = Terminal::default();
    shrinker.attempt(change(step, |terminal| (terminal.rows, terminal.cols) = (rows, cols))).map(drop)
}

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
    cut_events(shrinker, step)?;
    shrinker.attempt(|case| case.steps[step].drop_terminal())?;
    let Terminal { rows, cols, .. } = Terminal::default();
    shrinker.attempt(change(step, |terminal| (terminal.rows, terminal.cols) = (rows, cols))).map(drop)
}

//! Takes the terminal, its events or its odd size away from a step.

use model::Terminal;

use crate::shrink::{Pass, Shrinker};

pub const PASS: Pass = Pass("plain terminal", |shrinker| shrinker.each_step(plain_terminal));

fn plain_terminal(shrinker: &mut Shrinker, step: usize) -> Option<()> {
    shrinker.attempt(|case| case.steps[step].drop_terminal())?;
    let events = shrinker.best().steps[step].terminal().map_or(0, |terminal| terminal.events.len());
    shrinker.attempt_each(events, |case, at| {
        case.steps[step].terminal_mut().into_iter().for_each(|terminal| drop(terminal.events.remove(at)))
    })?;
    let Terminal { rows, cols, .. } = Terminal::default();
    let resize = |terminal: &mut Terminal| (terminal.rows, terminal.cols) = (rows, cols);
    shrinker.attempt(|case| case.steps[step].terminal_mut().into_iter().for_each(resize)).map(drop)
}

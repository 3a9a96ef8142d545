//! Takes options, keys, variables and files away from a step.

use super::Shrinker;
use crate::learn::Item;
use crate::model::{Case, Reply, Terminal};

impl Shrinker<'_> {
    pub(super) fn trim_step(&mut self, step: usize) -> Option<()> {
        self.attempt(|case| case.steps[step].terminal = None)?;
        let events = |case: &Case| case.steps[step].terminal.as_ref().map_or(0, |terminal| terminal.events.len());
        self.drop_each(events, |case, at| {
            case.steps[step].terminal.iter_mut().for_each(|terminal| drop(terminal.events.remove(at)))
        })?;
        self.attempt(|case| {
            case.steps[step]
                .terminal
                .iter_mut()
                .for_each(|terminal| *terminal = Terminal { events: terminal.events.clone(), ..Terminal::default() })
        })?;
        self.attempt_line(step, |items| items.retain(|item| !matches!(item, Item::Flag(_))))?;
        for width in 1..=3 {
            for at in (0..self.line(step).items.len()).rev() {
                let is_operand = |item: &Item| matches!(item, Item::Operand(_));
                self.attempt_line(step, |items| {
                    if items.get(at..at + width).is_some_and(|run| {
                        width == 1 || run.iter().all(is_operand) || (width == 2 && !run.iter().any(is_operand))
                    }) {
                        items.drain(at..at + width);
                    }
                })?;
            }
        }
        for name in self.best.steps[step].env.clone().into_keys() {
            self.attempt(|case| drop(case.steps[step].env.remove(&name)))?;
        }
        for name in self.best.steps[step].request.clone().into_iter().flat_map(|request| request.headers.into_keys()) {
            self.attempt(|case| {
                case.steps[step].request.iter_mut().for_each(|request| drop(request.headers.remove(&name)))
            })?;
        }
        self.attempt(|case| {
            case.steps[step]
                .request
                .iter_mut()
                .for_each(|request| request.path.truncate(request.path.find('?').unwrap_or(usize::MAX)))
        })?;
        if !self.best.steps[step].replies.is_empty() {
            self.attempt(|case| case.steps[step].replies = vec![Reply::ok("a\n")])?;
        }
        self.attempt(|case| case.steps[step].stdin.clear()).map(drop)
    }

    /// Input on stdin is simpler than a file, and one file simpler than two.
    pub(super) fn inline_file(&mut self) -> Option<()> {
        let step = self.best.steps.len() - 1;
        for file in self.best.files.clone().into_iter().filter(|file| file.kind.is_file()).take(4) {
            let mut line = self.line(step);
            let count = line.items.len();
            line.items.retain(|item| !matches!(item, Item::Operand(name) if *name == file.path || name == "-"));
            if line.items.len() < count {
                self.attempt(|case| {
                    case.files.retain(|other| other.path != file.path);
                    (case.steps[step].args, case.steps[step].stdin) = (line.render(), file.content);
                })?;
            }
        }
        Some(())
    }
}

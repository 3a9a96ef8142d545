//! Starts the program for each step, and notes what it did to its folder.

use std::time::Instant;

use exec::Failure;
use exec::harness::laying::{self, Fifos};
use exec::harness::{Driven, Driver, Launcher, RunContext, files};
use model::{Exit, FileEntry, Limit, StepOutcome};

use super::scripted;
use crate::kinds::terminal;

#[derive(Default)]
pub struct CommandDriver {
    /// By side.
    tempos: [terminal::Tempo; 2],
}

impl Driver for CommandDriver {
    fn drive(&mut self, context: &RunContext, launcher: &mut Launcher) -> Result<Driven, Failure> {
        let case = &context.order.case;
        let (mut outcomes, began) = (Vec::new(), Instant::now());
        let fifos = Fifos::of(&context.jail.folders, case);
        for step in &case.steps {
            if !outcomes.is_empty() {
                laying::reopen(&context.jail.folders)?;
            }
            let run = || match step.terminal() {
                Some(settings) => {
                    terminal::run(context, launcher, &mut self.tempos[context.order.side as usize], step, settings)
                }
                None => launcher.on_pipes(context, step),
            };
            let (outcome, requests) = scripted::serve_during(context, &step.replies, || fifos.feed_during(run))?;
            let mut outcome = outcome?;
            if !matches!(outcome.exit, Exit::Limit(_)) {
                match files::changes(context.jail, case, began) {
                    Some(changes) => {
                        (outcome.files, outcome.times) = (changes.files, changes.times);
                        outcome.facts.extend(changes.facts.0);
                    }
                    None => outcome.exit = Exit::Limit(Limit::Disk),
                }
            }
            if !requests.is_empty() {
                outcome.files.insert(0, FileEntry::file(StepOutcome::REQUESTS, requests));
            }
            let is_cut_short = matches!(outcome.exit, Exit::Limit(_));
            outcomes.push(outcome);
            if is_cut_short {
                break;
            }
        }
        Ok(outcomes.into())
    }
}

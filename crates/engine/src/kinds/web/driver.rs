//! Does a case's actions in a browser, which stays up between cases.

use exec::Failure;
use exec::RunMode;
use exec::harness::{Driven, Driver, Launcher, RunContext};
use model::{Action, Exit, Limit, StepOutcome, Verb};

use super::browser::Browser;
use crate::kinds::service::Server;

#[derive(Default)]
pub struct WebDriver {
    browser: Option<Browser>,
}

impl Driver for WebDriver {
    fn drive(&mut self, context: &RunContext, _: &mut Launcher) -> Result<Driven, Failure> {
        let program = context.browser.ok_or(Failure::Other("a case with actions needs --mode web".into()))?;
        let mut browser = match self.browser.take().filter(|browser| context.jail.still_keeps(&browser.child)) {
            Some(browser) => browser,
            None => Browser::start(context, program, context.scratch()?).map_err(|error| {
                Failure::Other(format!("the browser {} did not start: {error:#}", program.display()))
            })?,
        };
        let mut server = Server::start(context)?;
        let origin = format!("http://127.0.0.1:{}", server.port);
        let quiet_ms = if context.order.mode.is_hasty() { 12 } else { 30 };
        let actions: Vec<&Action> = context.order.case.steps.iter().filter_map(|step| step.action()).collect();
        let opening = Action::on_page(Verb::Open);
        let unasked = actions.first().is_some_and(|first| first.verb != Verb::Open).then_some(&opening);
        let mut outcomes = Vec::new();
        for action in unasked.into_iter().chain(actions) {
            match server.during(|| browser.perform(action, &context.order.case, &origin, quiet_ms)) {
                Ok(Ok(outcome)) => outcomes.push(StepOutcome { stdout: server.hide_port(&outcome.stdout), ..outcome }),
                failed => {
                    outcomes.push(StepOutcome::ended(Exit::Limit(failed.err().unwrap_or(Limit::Time))));
                    context.jail.end_all();
                    break;
                }
            }
        }
        outcomes.drain(..usize::from(unasked.is_some() && outcomes.len() > 1));
        let left = context
            .jail
            .still_keeps(&browser.child)
            .then(|| server.during(|| browser.leave(&origin, context.order.mode == RunMode::Photographed)));
        let Some(Ok(Ok(rest))) = left else {
            context.jail.end_all();
            return Ok(outcomes.into());
        };
        self.browser = Some(browser);
        Ok(Driven { steps: outcomes, ..rest })
    }
}

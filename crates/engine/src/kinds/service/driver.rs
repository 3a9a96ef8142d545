//! Runs a case's requests against its server.

use exec::Failure;
use exec::harness::{Driven, Driver, Launcher, RunContext};
use model::{Exit, StepOutcome};

use super::Server;
use super::client::Client;

pub struct ServiceDriver;

impl Driver for ServiceDriver {
    fn drive(&mut self, context: &RunContext, _: &mut Launcher) -> Result<Driven, Failure> {
        let mut server = Server::start(context)?;
        let mut client = Client::new(server.port, context.jail.limits.output);
        let mut outcomes = Vec::new();
        for request in context.order.case.steps.iter().filter_map(|step| step.request()) {
            let message = client
                .prepare(request)
                .map_err(|error| Failure::Other(format!("a request cannot be sent: {error}")))?;
            match server.during(|| client.send(message)) {
                Ok(Some((status, reply))) => outcomes
                    .push(StepOutcome { stdout: server.hide_port(&reply), ..StepOutcome::ended(Exit::Status(status)) }),
                Ok(None) => outcomes.push(server.silence()),
                Err(limit) => {
                    outcomes.push(StepOutcome::ended(Exit::Limit(limit)));
                    break;
                }
            }
        }
        Ok(outcomes.into())
    }
}

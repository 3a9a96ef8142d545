//! Sends a case's requests to its server.

use std::collections::BTreeMap;
use std::io::Read;
use std::sync::LazyLock;

use bstr::ByteSlice;
use regex::bytes::Regex;

use super::{Ports, Server};
use crate::exec::Failure;
use crate::exec::harness::{Driven, Driver, OnPipes, RunContext};
use crate::model::{Exit, Request, StepOutcome};

/// They tell about the HTTP library or the moment, not about the service.
const INCIDENTAL_HEADERS: [&str; 9] = [
    "connection",
    "content-length",
    "date",
    "etag",
    "keep-alive",
    "last-modified",
    "server",
    "transfer-encoding",
    "x-powered-by",
];

#[derive(Default)]
pub struct ServiceDriver(Ports);

impl Driver for ServiceDriver {
    fn drive(&mut self, context: &RunContext, _: OnPipes) -> Result<Driven, Failure> {
        let mut server = Server::start(context, &mut self.0)?;
        let mut client =
            Client { port: server.port, limit: context.jail.limits.output, ids: Vec::new(), cookies: BTreeMap::new() };
        let mut outcomes = Vec::new();
        for request in context.order.case.steps.iter().filter_map(|step| step.request()) {
            match server.during(|| client.send(request)) {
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

/// The values in a reply that a later request may refer to as `{{1}}`, `{{2}}` and so on.
fn generated_ids(reply: &[u8]) -> impl Iterator<Item = String> {
    static ID: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(concat!(
            r"(?m-u)^location: \S*/([\w.-]+)$",
            r#"|"(?:(?:\w+_)?(?:id|uuid|token|key|slug|code)|\w+(?:Id|Token))"\s*:\s*"?([\w.-]+)"#,
        ))
        .expect("a valid pattern")
    });
    ID.captures_iter(reply)
        .filter_map(|found| Some(found.get(1).or(found.get(2))?.as_bytes().to_str_lossy().into_owned()))
}

struct Client {
    port: u16,
    limit: usize,
    ids: Vec<String>,
    cookies: BTreeMap<String, String>,
}

impl Client {
    fn with_ids(&self, text: &[u8]) -> Vec<u8> {
        (1..=9).fold(text.to_vec(), |text, number| {
            text.replace(format!("{{{{{number}}}}}"), self.ids.get(number - 1).map_or("0", String::as_str))
        })
    }

    /// Returns the status, and the headers and body as text.
    fn send(&mut self, request: &Request) -> Option<(u16, Vec<u8>)> {
        let settings = ureq::Agent::config_builder()
            .proxy(None)
            .max_redirects(0)
            .http_status_as_error(false)
            .allow_non_standard_methods(true);
        let address =
            format!("http://127.0.0.1:{}{}", self.port, self.with_ids(request.path.as_bytes()).to_str_lossy());
        let mut message = ureq::http::Request::builder().method(request.method.as_str()).uri(address);
        for (name, value) in &request.headers {
            message = message.header(name, self.with_ids(value.as_bytes()));
        }
        if !self.cookies.is_empty() {
            message = message.header(
                "cookie",
                self.cookies.iter().map(|(name, value)| format!("{name}={value}")).collect::<Vec<_>>().join("; "),
            );
        }
        let agent = settings.user_agent("equivfuzz").build().new_agent();
        let has_body = !request.body.is_empty() || matches!(request.method.as_str(), "POST" | "PUT" | "PATCH");
        let sent = if has_body {
            agent.run(message.body(self.with_ids(&request.body)).ok()?)
        } else {
            agent.run(message.body(()).ok()?)
        };
        let (head, body) = sent.ok()?.into_parts();
        let mut lines = Vec::new();
        for (name, value) in head.headers.iter().filter(|(name, _)| !INCIDENTAL_HEADERS.contains(&name.as_str())) {
            let value = value.as_bytes().to_str_lossy();
            if name == "set-cookie"
                && let Some((cookie, content)) = value.split(';').next().and_then(|pair| pair.split_once('='))
            {
                self.cookies.insert(cookie.to_owned(), content.to_owned());
            }
            lines.push(format!("{name}: {value}\n"));
        }
        lines.sort();
        let mut reply = (lines.concat() + "\n").into_bytes();
        if body.into_reader().take(self.limit as u64).read_to_end(&mut reply).is_err() {
            reply.extend(b"(cut short)\n");
        }
        for id in generated_ids(&reply).take(20) {
            if !self.ids.contains(&id) {
                self.ids.push(id);
            }
        }
        Some((head.status.as_u16(), reply))
    }
}

//! Starts a server afresh for a case, and sends it the case's requests.

use std::collections::BTreeMap;
use std::io::Read;
use std::net::{Ipv4Addr, TcpStream};
use std::os::fd::AsFd;
use std::sync::LazyLock;
use std::time::Duration;

use bstr::ByteSlice;
use regex::bytes::Regex;

use super::pipes::{Pipes, borrowed};
use super::scripted::need_loopback;
use super::stage::Scene;
use crate::model::{Bytes, Exit, Limit, Request, Step, StepOutcome};
use crate::run::protocol::Failure;
use crate::sandbox::{Child, Watch};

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
const STARTING: Duration = Duration::from_secs(20);
/// The port that outcomes show.
const SHOWN_PORT: &str = ":8080";

/// Each start gets another port, since a closed one stays taken for a minute.
#[derive(Default)]
pub struct Ports(u16);

impl Ports {
    /// Four digits, and none that browsers refuse.
    fn next(&mut self) -> u16 {
        self.0 = (self.0 + 1) % 2900;
        if 7000 + self.0 == 8080 { self.next() } else { 7000 + self.0 }
    }
}

pub struct Server<'a> {
    scene: &'a Scene<'a>,
    child: Child,
    pipes: Pipes<'a>,
    pub port: u16,
    /// Set once the process has ended in failure. One that ends well may have left a daemon.
    failed: Option<Exit>,
    has_ended: bool,
}

impl<'a> Server<'a> {
    /// The first step's arguments and variables are the server's; `$PORT` in an argument is filled in.
    pub fn start(scene: &'a Scene<'a>, ports: &mut Ports) -> Result<Self, Failure> {
        need_loopback(scene.jail)?;
        let port = ports.next();
        let first = &scene.order.case.steps[0];
        let args = first.args.iter().map(|arg| arg.replace("$PORT", port.to_string()));
        let step = Step { env: first.env.clone(), ..Step::with_args(args) };
        let (pipes, theirs) = Pipes::new(&[], usize::MAX)?;
        let child = scene.spawn(&scene.invocation(&step, &[("PORT", &port.to_string())]), borrowed(&theirs))?;
        let mut server = Server { scene, child, pipes, port, failed: None, has_ended: false };
        let mut watch = Watch::start(scene.jail, STARTING, scene.deadline);
        while TcpStream::connect((Ipv4Addr::LOCALHOST, port)).is_err() {
            let waited = server.attend(&mut watch, Duration::from_millis(1));
            if let Some(exit) = waited.err().map(Exit::Limit).or(server.failed) {
                let said = server.pipes.stderr.bytes.text();
                return Err(Failure::Other(format!(
                    "the server did not listen on 127.0.0.1:$PORT ({exit}). {}",
                    said.trim()
                )));
            }
        }
        Ok(server)
    }

    /// Keeps the server's output flowing. Its log is no part of its behaviour, so only the end is kept.
    fn attend(&mut self, watch: &mut Watch, patience: Duration) -> Result<(), Limit> {
        let alive = (!self.has_ended).then(|| self.child.ended.as_fd());
        if self.pipes.pump(watch, alive, patience)? {
            self.has_ended = true;
            self.failed = Some(self.scene.jail.reap(&self.child)).filter(|exit| !exit.is_success());
        }
        for log in [&mut self.pipes.stdout.bytes, &mut self.pipes.stderr.bytes] {
            let excess = log.len().saturating_sub(2000);
            log.drain(..excess);
        }
        Ok(())
    }

    /// Does blocking `work` on another thread while the limits are watched. Past a limit every
    /// process is ended, which also ends the work.
    pub fn during<T: Send>(&mut self, work: impl FnOnce() -> T + Send) -> Result<T, Limit> {
        let mut watch = self.scene.watch();
        let (done, finishing) = std::io::pipe().map_err(|_| Limit::Processes)?;
        std::thread::scope(|scope| {
            let worker = scope.spawn(move || (work(), drop(finishing)).0);
            let mut follow = || {
                while !self.pipes.pump(&mut watch, Some(done.as_fd()), Duration::MAX)? {
                    self.attend(&mut watch, Duration::ZERO)?;
                }
                Ok(())
            };
            let watched = follow().inspect_err(|_| self.scene.jail.end_all());
            let result = worker.join().map_err(|_| Limit::Time);
            watched.and(result)
        })
    }

    pub fn hide_port(&self, text: &[u8]) -> Bytes {
        text.replace(format!(":{}", self.port), SHOWN_PORT).into()
    }

    /// What to report when no reply came.
    fn silence(&mut self) -> StepOutcome {
        _ = self.attend(&mut self.scene.watch(), Duration::from_millis(20));
        StepOutcome { stdout: "(no reply)\n".into(), ..StepOutcome::ended(self.failed.unwrap_or(Exit::Code(1))) }
    }
}

impl Drop for Server<'_> {
    fn drop(&mut self) {
        self.scene.jail.end(&self.child);
        self.scene.jail.sweep();
    }
}

pub fn drive(scene: &Scene, ports: &mut Ports) -> Result<Vec<StepOutcome>, Failure> {
    let mut server = Server::start(scene, ports)?;
    let mut client =
        Client { port: server.port, limit: scene.jail.limits.output, ids: Vec::new(), cookies: BTreeMap::new() };
    let mut outcomes = Vec::new();
    for request in scene.order.case.steps.iter().filter_map(|step| step.request.as_ref()) {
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
    Ok(outcomes)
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

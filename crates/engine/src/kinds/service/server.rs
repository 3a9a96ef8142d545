//! Starts a server afresh for a case, and watches over it.

use std::net::{Ipv4Addr, TcpStream};
use std::os::fd::AsFd;
use std::time::Duration;

use bstr::ByteSlice;
use exec::Failure;
use exec::harness::RunContext;
use exec::harness::pipes::{Pipes, borrowed};
use model::{Bytes, Exit, Limit, Reply, Request, Step, StepOutcome};
use sandbox::{Child, Watch};

const STARTING: Duration = Duration::from_secs(20);

pub struct Server<'a> {
    context: &'a RunContext<'a>,
    child: Child,
    pipes: Pipes<'a>,
    pub port: u16,
    /// Set once the process has ended in failure. One that ends well may have left a daemon.
    failed: Option<Exit>,
    has_ended: bool,
}

impl<'a> Server<'a> {
    /// The first step's arguments and variables are the server's; `$PORT` in an argument is filled in.
    pub fn start(context: &'a RunContext<'a>) -> Result<Self, Failure> {
        let port = context.port;
        let first = &context.order.case.steps[0];
        let args = first.args.iter().map(|arg| arg.replace("$PORT", port.to_string()));
        let step = Step { env: first.env.clone(), ..Step::with_args(args) };
        let (pipes, theirs) = Pipes::new(&[], usize::MAX)?;
        let child = context.spawn(&context.invocation(&step, &[("PORT", &port.to_string())]), borrowed(&theirs))?;
        let mut server = Server { context, child, pipes, port, failed: None, has_ended: false };
        let mut watch = Watch::start(context.jail, STARTING, context.deadline);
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
            self.failed = Some(self.context.jail.reap(&self.child)).filter(|exit| !exit.is_success());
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
        let mut watch = self.context.watch();
        let (done, finishing) = std::io::pipe().map_err(|_| Limit::Processes)?;
        std::thread::scope(|scope| {
            let worker = scope.spawn(move || (work(), drop(finishing)).0);
            let mut follow = || {
                while !self.pipes.pump(&mut watch, Some(done.as_fd()), Duration::MAX)? {
                    self.attend(&mut watch, Duration::ZERO)?;
                }
                Ok(())
            };
            let watched = follow().inspect_err(|_| self.context.jail.end_all());
            let result = worker.join().map_err(|_| Limit::Time);
            watched.and(result)
        })
    }

    pub fn hide_port(&self, text: &[u8]) -> Bytes {
        text.replace(format!(":{}", self.port), format!(":{}", Reply::PORT)).into()
    }

    /// What to report when no reply came.
    pub fn silence(&mut self) -> StepOutcome {
        _ = self.attend(&mut self.context.watch(), Duration::from_millis(20));
        StepOutcome { stdout: Request::SILENCE.into(), ..StepOutcome::ended(self.failed.unwrap_or(Exit::Code(1))) }
    }
}

impl Drop for Server<'_> {
    fn drop(&mut self) {
        self.context.jail.end(&self.child);
        self.context.jail.sweep();
    }
}

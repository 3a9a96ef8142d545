//! Does a case's actions in headless Chromium, which stays up between cases.

use std::fs::{self, File};
use std::os::fd::AsFd;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::devtools::Tab;
use crate::exec::Failure;
use crate::exec::RunMode;
use crate::exec::harness::{Driven, Driver, OnPipes, RunContext, c_path, c_string};
use crate::kinds::service::{Ports, Server};
use crate::model::{Action, Bytes, Exit, Limit, Step, StepOutcome, Verb};
use crate::sandbox::Child;

const STARTING: Duration = Duration::from_secs(30);
/// Chromium's own sandbox needs namespaces, which ours forbids; ours confines it instead.
const FLAGS: &str = "--headless --no-sandbox --no-zygote --disable-gpu --disable-dev-shm-usage --disable-quic \
    --no-first-run --disable-background-networking --disable-component-update --disable-sync --disable-extensions \
    --disable-breakpad --disable-background-timer-throttling --disable-renderer-backgrounding \
    --disable-back-forward-cache --no-proxy-server --mute-audio \
    --disable-site-isolation-trials --renderer-process-limit=1 \
    --disable-features=OriginKeyedProcessesByDefault,RenderDocument,PaintHolding,AutofillServerCommunication \
    --password-store=basic --lang=en-US --window-size=900,700 --remote-debugging-port=0 about:blank";

struct Browser {
    child: Child,
    tab: Tab,
    _profile: tempfile::TempDir,
}

impl Browser {
    fn start(context: &RunContext, program: &Path, scratch: &Path) -> Result<Browser> {
        let profile = tempfile::tempdir_in(scratch)?;
        let home = profile.path().to_string_lossy();
        let mut invocation = context.invocation(&Step::default(), &[("HOME", &home), ("TMPDIR", &home)]);
        (invocation.program, invocation.folder, invocation.is_browser) =
            (c_path(program), c_path(profile.path()), true);
        invocation.args = [c_path(program), c_string(format!("--user-data-dir={home}"))]
            .into_iter()
            .chain(FLAGS.split_whitespace().map(c_string))
            .collect();
        let log = File::create(profile.path().join("log"))?;
        let child = context
            .spawn(&invocation, [File::open("/dev/null")?.as_fd(), log.as_fd(), log.as_fd()])
            .ok()
            .context("it cannot be run")?;
        let give_up = context.deadline.min(Instant::now() + STARTING);
        let (port, path) = loop {
            if let Some((port, path)) =
                fs::read_to_string(profile.path().join("DevToolsActivePort")).unwrap_or_default().split_once('\n')
            {
                break (port.parse()?, path.trim().to_owned());
            }
            let mut ended = [nix::poll::PollFd::new(child.ended.as_fd(), nix::poll::PollFlags::POLLIN)];
            if nix::poll::poll(&mut ended, 20u8)? > 0 || Instant::now() > give_up {
                bail!(
                    "{}",
                    fs::read_to_string(profile.path().join("log"))?.lines().last().unwrap_or("it never listened")
                );
            }
        };
        let mut tab = Tab::open(port, &path, STARTING)?;
        tab.call("Page.enable", json!({}))?;
        tab.call("Page.addScriptToEvaluateOnNewDocument", json!({"source": include_str!("page_reader.js")}))?;
        context.jail.keep_all();
        Ok(Browser { child, tab, _profile: profile })
    }

    /// Gives the page once it has settled.
    fn perform(&mut self, action: &Action, origin: &str, quiet_ms: u32) -> Result<StepOutcome> {
        if action.verb == Verb::Open {
            self.tab.call("Page.navigate", json!({"url": origin}))?;
        } else if self
            .tab
            .evaluate(&format!("__equivfuzz.act({})", json!(action)))
            .is_ok_and(|is_found| is_found != true)
        {
            return Ok(StepOutcome {
                stdout: format!("(the page has no {} {:?})\n", action.role, action.name).into(),
                ..StepOutcome::ended(Exit::Code(1))
            });
        }
        for event in ["keyDown", "keyUp"].into_iter().filter(|_| action.verb == Verb::Enter) {
            self.tab.call(
                "Input.dispatchKeyEvent",
                json!({"type": event, "key": "Enter", "code": "Enter", "text": "\r", "windowsVirtualKeyCode": 13}),
            )?;
        }
        // An evaluation fails when the page that it runs in is left.
        for _ in 0..20 {
            if let Ok(Value::String(page)) = self.tab.evaluate(&format!("__equivfuzz.settled({quiet_ms})")) {
                return Ok(StepOutcome { stdout: page.into(), ..StepOutcome::ended(Exit::Running) });
            }
            std::thread::sleep(Duration::from_millis(10));
        }
        bail!("the page could not be read")
    }

    /// Leaves nothing of this case for the next.
    fn leave(&mut self, origin: &str, wants_picture: bool) -> Result<Option<Bytes>> {
        let picture = wants_picture.then(|| self.tab.call("Page.captureScreenshot", json!({}))).transpose()?;
        self.tab.evaluate("__equivfuzz.retire()")?;
        self.tab.call("Network.clearBrowserCookies", json!({}))?;
        self.tab.call("Storage.clearDataForOrigin", json!({"origin": origin, "storageTypes": "all"}))?;
        Ok(picture.and_then(|picture| BASE64_STANDARD.decode(picture["data"].as_str()?).ok()).map(Bytes))
    }
}

#[derive(Default)]
pub struct WebDriver {
    browser: Option<Browser>,
    ports: Ports,
}

impl Driver for WebDriver {
    fn drive(&mut self, context: &RunContext, _: OnPipes) -> Result<Driven, Failure> {
        let program = context.browser.ok_or(Failure::Other("a case with actions needs --mode web".into()))?;
        let mut browser = match self.browser.take().filter(|browser| context.jail.still_keeps(&browser.child)) {
            Some(browser) => browser,
            None => Browser::start(context, program, context.scratch()?).map_err(|error| {
                Failure::Other(format!("the browser {} did not start: {error:#}", program.display()))
            })?,
        };
        let mut server = Server::start(context, &mut self.ports)?;
        let origin = format!("http://127.0.0.1:{}", server.port);
        let quiet_ms = if context.order.mode.is_hasty() { 12 } else { 30 };
        let actions: Vec<&Action> = context.order.case.steps.iter().filter_map(|step| step.action()).collect();
        let opening = Action::on_page(Verb::Open);
        let unasked = actions.first().is_some_and(|first| first.verb != Verb::Open).then_some(&opening);
        let mut outcomes = Vec::new();
        for action in unasked.into_iter().chain(actions) {
            match server.during(|| browser.perform(action, &origin, quiet_ms)) {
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
        let Some(Ok(Ok(picture))) = left else {
            context.jail.end_all();
            return Ok(outcomes.into());
        };
        self.browser = Some(browser);
        Ok(Driven { steps: outcomes, screenshot: picture })
    }
}

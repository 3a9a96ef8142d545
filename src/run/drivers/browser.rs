//! Does a case's actions in headless Chromium, which stays up between cases.

use std::fs::{self, File};
use std::os::fd::AsFd;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use base64::prelude::{BASE64_STANDARD, Engine};
use headless_chrome::Tab;
use headless_chrome::protocol::cdp::types::Method;
use serde::Serialize;
use serde_json::{Value, json};

use super::service::{Ports, Server};
use super::stage::{Scene, c_path, c_string};
use crate::model::{Action, Bytes, Exit, Step, StepOutcome, Verb};
use crate::run::Manner;
use crate::run::protocol::Failure;
use crate::sandbox::Child;

const STARTING: Duration = Duration::from_secs(30);
/// Chromium's own sandbox needs namespaces, which ours forbids; ours confines it instead.
const FLAGS: &str = "--headless --no-sandbox --no-zygote --disable-gpu --disable-dev-shm-usage --disable-quic --no-first-run \
    --disable-background-networking --disable-component-update --disable-sync --disable-extensions --disable-breakpad \
    --disable-background-timer-throttling --disable-renderer-backgrounding --disable-back-forward-cache --no-proxy-server --mute-audio \
    --password-store=basic --lang=en-US --window-size=900,700 --remote-debugging-port=0 about:blank";

/// DevTools calls with plain JSON, since the crate's own types follow one version of the protocol.
macro_rules! methods {
    ($($type:ident = $name:literal),*) => {$(
        #[derive(Debug, Serialize)]
        struct $type(Value);
        impl Method for $type {
            const NAME: &'static str = $name;
            type ReturnObject = Value;
        }
    )*};
}
methods!(
    Prepare = "Page.addScriptToEvaluateOnNewDocument",
    Navigate = "Page.navigate",
    Photograph = "Page.captureScreenshot",
    Evaluate = "Runtime.evaluate",
    Press = "Input.dispatchKeyEvent",
    Forget = "Storage.clearDataForOrigin",
    ForgetCookies = "Network.clearBrowserCookies"
);

pub struct Browser {
    child: Child,
    tab: Arc<Tab>,
    _connection: headless_chrome::Browser,
    _profile: tempfile::TempDir,
}

impl Browser {
    fn start(scene: &Scene, program: &Path, scratch: &Path) -> Result<Browser> {
        let profile = tempfile::tempdir_in(scratch)?;
        let home = profile.path().to_string_lossy();
        let mut invocation = scene.invocation(&Step::default(), &[("HOME", &home), ("TMPDIR", &home)]);
        (invocation.program, invocation.folder, invocation.is_browser) =
            (c_path(program), c_path(profile.path()), true);
        invocation.args = [c_path(program), c_string(format!("--user-data-dir={home}"))]
            .into_iter()
            .chain(FLAGS.split_whitespace().map(c_string))
            .collect();
        let log = File::create(profile.path().join("log"))?;
        let child = scene
            .spawn(&invocation, [File::open("/dev/null")?.as_fd(), log.as_fd(), log.as_fd()])
            .ok()
            .context("it cannot be run")?;
        let give_up = scene.deadline.min(Instant::now() + STARTING);
        let address = loop {
            if let Some((port, path)) =
                fs::read_to_string(profile.path().join("DevToolsActivePort")).unwrap_or_default().split_once('\n')
            {
                break format!("ws://127.0.0.1:{port}{}", path.trim());
            }
            let mut ended = [nix::poll::PollFd::new(child.ended.as_fd(), nix::poll::PollFlags::POLLIN)];
            if nix::poll::poll(&mut ended, 20u8)? > 0 || Instant::now() > give_up {
                bail!(
                    "{}",
                    fs::read_to_string(profile.path().join("log"))?.lines().last().unwrap_or("it never listened")
                );
            }
        };
        let connection = headless_chrome::Browser::connect_with_timeout(address, Duration::from_secs(86_400))?;
        let tab = connection.new_tab()?;
        tab.call_method(Prepare(json!({"source": include_str!("page_reader.js")})))?;
        scene.jail.keep_all();
        Ok(Browser { child, tab, _connection: connection, _profile: profile })
    }

    fn evaluate(&self, expression: &str) -> Result<Value> {
        let mut reply = self
            .tab
            .call_method(Evaluate(json!({"expression": expression, "awaitPromise": true, "returnByValue": true})))?;
        Ok(reply["result"]["value"].take())
    }

    /// Gives the page once it has settled.
    fn perform(&self, action: &Action, origin: &str, quiet_ms: u32) -> Result<StepOutcome> {
        if action.verb == Verb::Open {
            self.tab.call_method(Navigate(json!({"url": origin})))?;
        } else if self.evaluate(&format!("__equivfuzz.act({})", json!(action))).is_ok_and(|is_found| is_found != true) {
            return Ok(StepOutcome {
                stdout: format!("(the page has no {} {:?})\n", action.role, action.name).into(),
                ..StepOutcome::ended(Exit::Code(1))
            });
        }
        for event in ["keyDown", "keyUp"].into_iter().filter(|_| action.verb == Verb::Enter) {
            self.tab.call_method(Press(
                json!({"type": event, "key": "Enter", "code": "Enter", "text": "\r", "windowsVirtualKeyCode": 13}),
            ))?;
        }
        // An evaluation fails when the page that it runs in is left.
        for _ in 0..20 {
            if let Ok(Value::String(page)) = self.evaluate(&format!("__equivfuzz.settled({quiet_ms})")) {
                return Ok(StepOutcome { stdout: page.into(), ..StepOutcome::ended(Exit::Running) });
            }
            std::thread::sleep(Duration::from_millis(10));
        }
        bail!("the page could not be read")
    }

    /// Leaves nothing of this case for the next.
    fn leave(&self, origin: &str, wants_picture: bool) -> Result<Option<Bytes>> {
        let picture = wants_picture.then(|| self.tab.call_method(Photograph(json!({})))).transpose()?;
        self.evaluate("__equivfuzz.retire()")?;
        self.tab.call_method(ForgetCookies(json!({})))?;
        self.tab.call_method(Forget(json!({"origin": origin, "storageTypes": "all"})))?;
        Ok(picture.and_then(|picture| BASE64_STANDARD.decode(picture["data"].as_str()?).ok()).map(Bytes))
    }
}

/// Also returns a screenshot, if the order asks for one.
pub fn drive(
    scene: &Scene,
    slot: &mut Option<Browser>,
    program: &Path,
    ports: &mut Ports,
) -> Result<(Vec<StepOutcome>, Option<Bytes>), Failure> {
    let browser = match slot.take().filter(|browser| scene.jail.still_keeps(&browser.child)) {
        Some(browser) => browser,
        None => Browser::start(scene, program, scene.scratch()?)
            .map_err(|error| Failure::Other(format!("the browser {} did not start: {error:#}", program.display())))?,
    };
    let mut server = Server::start(scene, ports)?;
    let origin = format!("http://127.0.0.1:{}", server.port);
    let quiet_ms = if scene.order.manner.is_hasty() { 12 } else { 30 };
    let actions: Vec<&Action> = scene.order.case.steps.iter().filter_map(|step| step.action.as_ref()).collect();
    let opening = Action::on_page(Verb::Open);
    let unasked = actions.first().is_some_and(|first| first.verb != Verb::Open).then_some(&opening);
    let mut outcomes = Vec::new();
    for action in unasked.into_iter().chain(actions) {
        match server.during(|| browser.perform(action, &origin, quiet_ms)) {
            Ok(Ok(outcome)) => outcomes.push(StepOutcome { stdout: server.hide_port(&outcome.stdout), ..outcome }),
            failed => {
                outcomes.push(StepOutcome::ended(Exit::Limit(failed.err().unwrap_or(crate::model::Limit::Time))));
                scene.jail.end_all();
                break;
            }
        }
    }
    outcomes.drain(..usize::from(unasked.is_some() && outcomes.len() > 1));
    let left = scene
        .jail
        .still_keeps(&browser.child)
        .then(|| server.during(|| browser.leave(&origin, scene.order.manner == Manner::Photographed)));
    let Some(Ok(Ok(picture))) = left else {
        scene.jail.end_all();
        return Ok((outcomes, None));
    };
    *slot = Some(browser);
    Ok((outcomes, picture))
}

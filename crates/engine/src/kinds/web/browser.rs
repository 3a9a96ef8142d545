//! Headless Chromium, with its keyboard and mouse.

use std::fs::{self, File};
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use base64::prelude::{BASE64_STANDARD, Engine};
use exec::harness::{Driven, RunContext, c_path, c_string};
use model::{Action, Bytes, Case, Exit, Step, StepOutcome, Verb};
use sandbox::Child;
use serde_json::{Value, json};

use super::devtools::Tab;

const STARTING: Duration = Duration::from_secs(30);
/// Where Chromium reads calls and writes answers. A port could be reached by others.
const DEBUGGING_PIPE: [i32; 2] = [3, 4];
/// Chromium's own sandbox needs namespaces, which ours forbids; ours confines it instead.
const FLAGS: &str = "--headless --no-sandbox --no-zygote --disable-gpu --disable-dev-shm-usage --disable-quic \
    --no-first-run --disable-background-networking --disable-component-update --disable-sync --disable-extensions \
    --disable-breakpad --disable-background-timer-throttling --disable-renderer-backgrounding \
    --disable-back-forward-cache --no-proxy-server --mute-audio \
    --disable-site-isolation-trials --renderer-process-limit=1 \
    --disable-features=OriginKeyedProcessesByDefault,RenderDocument,PaintHolding,AutofillServerCommunication \
    --password-store=basic --lang=en-US --window-size=900,700 --remote-debugging-pipe about:blank";

/// The two files share one scope, which the app cannot see.
const PAGE_SCRIPT: &str = concat!("(() => {", include_str!("gestures.js"), include_str!("page_reader.js"), "})();");

/// A point of the window.
type Point = [f64; 2];
const OUTSIDE: Point = [-1.0; 2];
/// Libraries begin a drag only after a few moves.
const DRAG_MOVES: u32 = 4;

pub struct Browser {
    pub child: Child,
    tab: Tab,
    is_hovering: bool,
    _profile: tempfile::TempDir,
}

impl Browser {
    pub fn start(context: &RunContext, program: &Path, scratch: &Path) -> Result<Browser> {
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
        let (ours, theirs) = UnixStream::pair()?;
        invocation.handed = DEBUGGING_PIPE.map(|number| (theirs.as_raw_fd(), number)).into();
        let child = context
            .spawn(&invocation, [File::open("/dev/null")?.as_fd(), log.as_fd(), log.as_fd()])
            .ok()
            .context("it cannot be run")?;
        drop(theirs);
        let mut tab = Tab::open(ours, STARTING).with_context(|| {
            let said = fs::read_to_string(profile.path().join("log")).unwrap_or_default();
            said.lines().last().unwrap_or("it never answered").to_owned()
        })?;
        tab.call("Page.enable", json!({}))?;
        tab.call("Page.addScriptToEvaluateOnNewDocument", json!({"source": PAGE_SCRIPT}))?;
        context.jail.keep_all();
        Ok(Browser { child, tab, is_hovering: false, _profile: profile })
    }

    /// Gives the page once it has settled.
    pub fn perform(&mut self, action: &Action, case: &Case, origin: &str, quiet_ms: u32) -> Result<StepOutcome> {
        if action.verb == Verb::Open {
            self.tab.call("Page.navigate", json!({"url": origin}))?;
        } else if !self.act(action, case)? {
            return Ok(StepOutcome {
                stdout: format!("(the page has no {} {:?})\n", action.role, action.name).into(),
                ..StepOutcome::ended(Exit::Code(1))
            });
        }
        if !action.prepares() {
            // What lies under a resting mouse depends on the layout.
            self.lift_mouse()?;
        }
        // An evaluation fails when the page that it runs in is left.
        for _ in 0..20 {
            let settled = self.tab.evaluate(&format!("__equivfuzz.settled({quiet_ms})"));
            if let Ok(Ok((page, gestures))) = settled.map(serde_json::from_value::<(String, _)>) {
                return Ok(StepOutcome { stdout: page.into(), gestures, ..StepOutcome::ended(Exit::Running) });
            }
            std::thread::sleep(Duration::from_millis(10));
        }
        bail!("the page could not be read")
    }

    /// Says whether the page has what the action names.
    fn act(&mut self, action: &Action, case: &Case) -> Result<bool> {
        let upload = case.file(action.text.as_bytes()).map(|file| BASE64_STANDARD.encode(file.content.as_slice()));
        let acted = self.tab.evaluate(&format!("__equivfuzz.act({}, {})", json!(action), json!(upload)));
        // It fails if the action has left the page at once.
        let Ok(points) = serde_json::from_value::<Vec<Point>>(acted.unwrap_or(json!([]))) else { return Ok(false) };
        match (action.verb, &points[..]) {
            (Verb::Enter, _) => self.press("Enter", 13, "\r")?,
            (Verb::Escape, _) => self.press("Escape", 27, "")?,
            (Verb::Hover, [point]) => self.mouse("mouseMoved", *point, "none")?,
            (Verb::Drag, [from, to]) => self.drag(*from, *to)?,
            _ => {}
        }
        Ok(true)
    }

    fn press(&mut self, key: &str, code: u8, text: &str) -> Result<()> {
        ["keyDown", "keyUp"].into_iter().try_for_each(|event| {
            let event = json!({"type": event, "key": key, "code": key, "text": text, "windowsVirtualKeyCode": code});
            self.tab.call("Input.dispatchKeyEvent", event).map(drop)
        })
    }

    fn mouse(&mut self, event: &str, [x, y]: Point, button: &str) -> Result<()> {
        self.is_hovering = [x, y] != OUTSIDE;
        let event = json!({"type": event, "x": x, "y": y, "button": button, "clickCount": 1});
        self.tab.call("Input.dispatchMouseEvent", event).map(drop)
    }

    fn drag(&mut self, from: Point, to: Point) -> Result<()> {
        self.mouse("mouseMoved", from, "none")?;
        self.mouse("mousePressed", from, "left")?;
        // A drop counts only after a second move over its target.
        for done in (1..=DRAG_MOVES).chain([DRAG_MOVES]) {
            let share = f64::from(done) / f64::from(DRAG_MOVES);
            self.mouse("mouseMoved", [0, 1].map(|axis| from[axis] + (to[axis] - from[axis]) * share), "left")?;
        }
        self.mouse("mouseReleased", to, "left")
    }

    fn lift_mouse(&mut self) -> Result<()> {
        if self.is_hovering { self.mouse("mouseMoved", OUTSIDE, "none") } else { Ok(()) }
    }

    /// Leaves nothing of this case for the next, and gives all of its result but the steps.
    pub fn leave(&mut self, origin: &str, wants_picture: bool) -> Result<Driven> {
        let picture = wants_picture.then(|| self.tab.call("Page.captureScreenshot", json!({}))).transpose()?;
        let probes = serde_json::from_value(self.tab.evaluate("__equivfuzz.retire()")?).unwrap_or_default();
        self.lift_mouse()?;
        self.tab.call("Network.clearBrowserCookies", json!({}))?;
        // Ports come round again, and then serve the other app.
        self.tab.call("Network.clearBrowserCache", json!({}))?;
        self.tab.call("Storage.clearDataForOrigin", json!({"origin": origin, "storageTypes": "all"}))?;
        let decode = |picture: Value| BASE64_STANDARD.decode(picture["data"].as_str()?).ok();
        Ok(Driven { steps: Vec::new(), screenshot: picture.and_then(decode).map(Bytes), probes })
    }
}

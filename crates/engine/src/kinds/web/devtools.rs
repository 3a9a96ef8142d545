//! A blocking connection to one tab of Chromium. Calls carry plain JSON, since typed ones follow
//! one version of the protocol.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::UnixStream;

use anyhow::{Context, Result, bail};
use chromiumoxide_types::{CallId, Message, MethodCall};
use serde_json::{Value, json};

pub struct Tab {
    socket: BufReader<UnixStream>,
    session: Option<String>,
    calls: usize,
}

impl Tab {
    /// Chromium has the other end of `stream` as its debugging pipe.
    pub fn open(stream: UnixStream, patience: std::time::Duration) -> Result<Tab> {
        stream.set_read_timeout(Some(patience))?;
        let mut tab = Tab { socket: BufReader::new(stream), session: None, calls: 0 };
        let target = tab.call("Target.createTarget", json!({"url": "about:blank"}))?;
        let attached = tab.call("Target.attachToTarget", json!({"targetId": target["targetId"], "flatten": true}))?;
        tab.session = Some(attached["sessionId"].as_str().context("it gave no session")?.to_owned());
        Ok(tab)
    }

    fn send(&mut self, method: &'static str, params: Value) -> Result<CallId> {
        self.calls += 1;
        let id = CallId::new(self.calls);
        let call = MethodCall { id, method: method.into(), session_id: self.session.clone(), params };
        self.socket.get_mut().write_all(&[serde_json::to_vec(&call)?, vec![0]].concat())?;
        Ok(id)
    }

    pub fn call(&mut self, method: &'static str, params: Value) -> Result<Value> {
        let id = self.send(method, params)?;
        loop {
            let mut text = Vec::new();
            self.socket.read_until(0, &mut text)?;
            text.pop().context("it has ended")?;
            let message: Result<Message, _> = serde_json::from_slice(&text);
            match message {
                Ok(Message::Response(response)) if response.id == id => match response.error {
                    Some(error) => bail!("{method}: {}", error.message),
                    None => return Ok(response.result.unwrap_or_default()),
                },
                // A dialog holds up the page, and no script can replace the one that asks before leaving.
                Ok(Message::Event(event)) if event.method == "Page.javascriptDialogOpening" => {
                    self.send("Page.handleJavaScriptDialog", json!({"accept": true}))?;
                }
                _ => {}
            }
        }
    }

    pub fn evaluate(&mut self, expression: &str) -> Result<Value> {
        let params = json!({"expression": expression, "awaitPromise": true, "returnByValue": true});
        Ok(self.call("Runtime.evaluate", params)?["result"]["value"].take())
    }
}

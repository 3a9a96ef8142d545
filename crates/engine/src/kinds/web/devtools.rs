//! A blocking connection to one tab of Chromium. Calls carry plain JSON, since typed ones follow
//! one version of the protocol.

use std::net::{Ipv4Addr, TcpStream};

use anyhow::{Context, Result, bail};
use chromiumoxide_types::{CallId, Message, MethodCall};
use serde_json::{Value, json};
use tungstenite::WebSocket;

pub struct Tab {
    socket: WebSocket<TcpStream>,
    session: Option<String>,
    calls: usize,
}

impl Tab {
    /// `port` and `path` are the two lines of the profile's `DevToolsActivePort`.
    pub fn open(port: u16, path: &str, patience: std::time::Duration) -> Result<Tab> {
        let stream = TcpStream::connect((Ipv4Addr::LOCALHOST, port))?;
        stream.set_nodelay(true)?;
        stream.set_read_timeout(Some(patience))?;
        let (socket, _) = tungstenite::client(format!("ws://127.0.0.1:{port}{path}"), stream)?;
        let mut tab = Tab { socket, session: None, calls: 0 };
        let target = tab.call("Target.createTarget", json!({"url": "about:blank"}))?;
        let attached = tab.call("Target.attachToTarget", json!({"targetId": target["targetId"], "flatten": true}))?;
        tab.session = Some(attached["sessionId"].as_str().context("it gave no session")?.to_owned());
        Ok(tab)
    }

    fn send(&mut self, method: &'static str, params: Value) -> Result<CallId> {
        self.calls += 1;
        let id = CallId::new(self.calls);
        let call = MethodCall { id, method: method.into(), session_id: self.session.clone(), params };
        self.socket.send(serde_json::to_string(&call)?.into())?;
        Ok(id)
    }

    pub fn call(&mut self, method: &'static str, params: Value) -> Result<Value> {
        let id = self.send(method, params)?;
        loop {
            let message: Result<Message, _> = serde_json::from_slice(&self.socket.read()?.into_data());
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

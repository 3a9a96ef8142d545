//! One call of a tool. It runs this program again, so that nothing but the protocol touches stdio.

use std::io::{Seek, Write};
use std::process::Stdio;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use exec::Scratch;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use rmcp::RoleServer;
use rmcp::model::{CallToolResult, ContentBlock, ProgressNotificationParam};
use rmcp::service::RequestContext;
use serde_json::{Map, Value, json};
use tokio::process::Command;

use crate::cli::output::TROUBLE;
use crate::cli::relay::{self, Relay};

pub type Request = RequestContext<RoleServer>;

const PROGRESS_EVERY: Duration = Duration::from_secs(1);
/// For a cancelled command to store what it has found.
const GRACE: Duration = Duration::from_secs(5);
const MAX_FINDINGS: usize = 20;

/// Differences are an answer; only trouble is an error.
pub async fn run(args: Vec<String>, stdin: &[u8], request: Request) -> CallToolResult {
    let (text, status, data) =
        follow(args, stdin, &request).await.unwrap_or_else(|error| (format!("{error:#}"), None, None));
    let status = status.unwrap_or(TROUBLE.into());
    // Some clients show only the data, so it holds the text too.
    let mut structured = match serde_json::from_str(&text) {
        Ok(Value::Object(whole)) => whole,
        _ => data.as_ref().map(summary).into_iter().flatten().chain([("text".into(), json!(text))]).collect(),
    };
    structured.insert("exit_status".into(), json!(status));
    let content = vec![ContentBlock::text(text)];
    let mut result =
        if status < i32::from(TROUBLE) { CallToolResult::success(content) } else { CallToolResult::error(content) };
    result.structured_content = Some(structured.into());
    result
}

/// The text, the exit status and the data.
async fn follow(args: Vec<String>, stdin: &[u8], request: &Request) -> Result<(String, Option<i32>, Option<Value>)> {
    let (folder, mut input) = (Scratch::new()?, tempfile::tempfile()?);
    input.write_all(stdin)?;
    input.rewind()?;
    let mut command = Command::new(std::env::current_exe()?);
    command.args(args).env("NO_COLOR", "1").env(relay::VARIABLE, folder.path()).kill_on_drop(true);
    command.env(relay::SERVER_VARIABLE, std::process::id().to_string());
    let child = command.stdin(input).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    let id = Pid::from_raw(child.id().context("the command did not start")? as i32);
    let mut ending = std::pin::pin!(child.wait_with_output());
    let (relay, began) = (Relay::at(folder.path()), Instant::now());
    let output = loop {
        tokio::select! {
            output = &mut ending => break output?,
            () = request.ct.cancelled() => {
                kill(id, Signal::SIGTERM)?;
                _ = tokio::time::timeout(GRACE, ending).await;
                bail!("cancelled");
            }
            () = tokio::time::sleep(PROGRESS_EVERY) => {
                let Some(token) = request.meta.get_progress_token() else { continue };
                let progress = ProgressNotificationParam::new(token, began.elapsed().as_secs_f64());
                _ = request.peer.notify_progress(progress.with_message(relay.progress().unwrap_or("running".into()))).await;
            }
        }
    };
    // JSON holds its own notes, and must stay JSON.
    let notes = if output.stdout.starts_with(b"{") { Vec::new() } else { output.stderr };
    Ok((String::from_utf8_lossy(&[output.stdout, notes].concat()).into_owned(), output.status.code(), relay.result()))
}

fn pick(data: &Value, keys: &[&str]) -> Map<String, Value> {
    keys.iter().filter_map(|key| Some(((*key).to_owned(), data.get(key)?.clone()))).collect()
}

/// The fields of the JSON report that a program decides by. The whole would fill an agent's context.
fn summary(data: &Value) -> Map<String, Value> {
    let keys = ["verdict", "id", "title", "cases", "judged", "suite", "scope", "interface", "next_steps", "trouble"];
    let mut summary = pick(data, &keys);
    summary.extend(data.get("coverage").map(|all| ("coverage".into(), pick(all, &["equivalence"]).into())));
    if let Some(findings) = data["findings"].as_array() {
        let first = findings.iter().take(MAX_FINDINGS).map(|finding| pick(finding, &["id", "title", "cases"]));
        summary.extend([("findings".into(), first.collect()), ("finding_count".into(), findings.len().into())]);
    }
    summary
}

//! `mcp`: the self-check loop as tools.

mod call;

use anyhow::Result;
use rmcp::handler::server::wrapper::Parameters;
use rmcp::model::{CallToolResult, ServerCapabilities, ServerConfig};
use rmcp::{ServerHandler, ServiceExt, tool, tool_handler, tool_router};
use schemars::JsonSchema;
use serde::Deserialize;

use self::call::{Request, run};
use super::help;
use model::{Case, FileEntry, Step};

const INSTRUCTIONS: &str = "Finds differences between an original program and its rebuild. Call `record` once, before any \
    build can overwrite the original. Then edit the rebuild and call `check` until it passes, fixing the first causes first. \
    Finish with `compare`, which searches for more, and `audit`, which shows what the suite would miss. \
    When a report ends with a next step, take it: `learn` shows what was guessed, and `interface`, `seeds` and `generator` correct it.";

/// Clients give up after 60 s. The other tools take 30 s or less by default.
const LONGEST_USUAL_TIME: &str = "40s";

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
struct Shared {
    /// The folder of the suite.
    suite: Option<String>,
    /// The budget, such as "30s". Most clients give up after 60 s, so call again rather than for longer.
    time: Option<String>,
    /// argv[0] for both programs.
    name: Option<String>,
    /// Files or folders of documentation.
    docs: Vec<String>,
    /// Files or folders of sample inputs, cases, command lines, or cram or trycmd tests.
    seeds: Vec<String>,
    /// Files or folders with the source of a rebuild that is not Python.
    source: Vec<String>,
    /// A TOML file of corrections to what `learn` prints. A suite remembers it.
    interface: Option<String>,
    /// A shell command that prints cases as JSON lines. It gets a seed as its last argument.
    generator: Option<String>,
    /// Subcommands, options, features or finding ids to test around.
    focus: Vec<String>,
    /// Subcommands, options or features to leave out.
    skip: Vec<String>,
    /// What may differ: "line-order", "json", "json-field=NAME", "numbers=MARGIN", "trailing-space" or "wording", each perhaps with " if PATTERN" on the arguments. "nothing" sets aside the suite's rules.
    tolerate: Vec<String>,
    /// For `record` and `compare`: fixed arguments, with "@@" for a generated file.
    template: Vec<String>,
    /// Answer with the whole report as JSON, in which `next_steps` says what would help.
    json: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Record {
    original: String,
    #[serde(flatten)]
    shared: Shared,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Check {
    rebuilt: String,
    /// Run only the cases of this finding.
    finding: Option<String>,
    /// Run only the cases that use this option or subcommand.
    feature: Option<String>,
    /// Run only the cases that reach the lines of a Python rebuild that changed since the last full check.
    #[serde(default)]
    changed: bool,
    #[serde(flatten)]
    shared: Shared,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Compare {
    original: String,
    rebuilt: String,
    #[serde(flatten)]
    shared: Shared,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Audit {
    rebuilt: String,
    /// With it, cases that catch the surviving mutants are searched for and added to the suite.
    original: Option<String>,
    /// The folder of the suite.
    suite: Option<String>,
    /// The budget, such as "30s". Most clients give up after 60 s, so call again rather than for longer.
    time: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Try {
    original: String,
    rebuilt: String,
    #[serde(flatten)]
    shared: Shared,
    #[serde(flatten)]
    step: Given,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
struct Given {
    args: Vec<String>,
    stdin: String,
    /// Contents by path.
    files: std::collections::BTreeMap<String, String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Show {
    /// Several ids have spaces between them.
    id: String,
}

impl Shared {
    /// Values are attached, and a program gets a path, so that none can pass for a flag.
    fn command(self, command: &str, programs: &[&String], more: &[(&str, &Option<String>)]) -> Vec<String> {
        let program = |path: &&String| if path.starts_with('-') { format!("./{path}") } else { (*path).clone() };
        let suite = self.suite.or(matches!(command, "record" | "check" | "audit").then(|| "suite".to_owned()));
        let time = self.time.or(matches!(command, "check" | "audit").then(|| LONGEST_USUAL_TIME.to_owned()));
        let single = [
            ("suite", &suite),
            ("time", &time),
            ("name", &self.name),
            ("interface", &self.interface),
            ("generator", &self.generator),
        ];
        let single =
            single.iter().chain(more).filter_map(|(flag, value)| Some(format!("--{flag}={}", value.as_ref()?)));
        let lists = [
            ("docs", &self.docs),
            ("seeds", &self.seeds),
            ("source", &self.source),
            ("focus", &self.focus),
            ("skip", &self.skip),
            ("tolerate", &self.tolerate),
        ]
        .into_iter()
        .flat_map(|(flag, paths)| paths.iter().map(move |path| format!("--{flag}={path}")));
        let format = format!("--format={}", if self.json { "json" } else { "text" });
        let template = (!self.template.is_empty()).then(|| "--".to_owned()).into_iter().chain(self.template.clone());
        let words = [command.to_owned(), format].into_iter().chain(programs.iter().map(program));
        // All tools share their parameters, and each command takes its own.
        let is_taken = |flag: &String| flag[2..].split('=').next().is_some_and(|name| help::takes(command, name));
        words.chain(single.chain(lists).filter(is_taken)).chain(template).collect()
    }
}

#[derive(Clone)]
struct Tools;

#[tool_router]
impl Tools {
    #[tool(
        description = "Print the original's learned interface as TOML, with what is a guess and what it refused. Correct it in a file, and give that as `interface`."
    )]
    async fn learn(&self, Parameters(call): Parameters<Record>, request: Request) -> CallToolResult {
        run(call.shared.command("learn", &[&call.original], &[]), &[], request).await
    }

    #[tool(description = "Mine a suite from the original alone, and list what it does. The suite defaults to ./suite.")]
    async fn record(&self, Parameters(call): Parameters<Record>, request: Request) -> CallToolResult {
        run(call.shared.command("record", &[&call.original], &[]), &[], request).await
    }

    #[tool(
        description = "Replay the suite on the rebuild: the score, and the causes that would fix the most cases. If time runs out, call again: it goes on."
    )]
    async fn check(&self, Parameters(call): Parameters<Check>, request: Request) -> CallToolResult {
        let chosen = [("finding", &call.finding), ("feature", &call.feature)];
        let mut command = call.shared.command("check", &[&call.rebuilt], &chosen);
        command.splice(1..1, call.changed.then(|| "--changed".to_owned()));
        run(command, &[], request).await
    }

    #[tool(
        description = "Search for differences between the original and the rebuild. With a suite, start from it and add to it."
    )]
    async fn compare(&self, Parameters(call): Parameters<Compare>, request: Request) -> CallToolResult {
        run(call.shared.command("compare", &[&call.original, &call.rebuilt], &[]), &[], request).await
    }

    #[tool(
        description = "Plant small faults in a copy of a Python rebuild or of a binary with debug information, and list those that the suite misses."
    )]
    async fn audit(
        &self,
        Parameters(Audit { rebuilt, original, suite, time }): Parameters<Audit>,
        request: Request,
    ) -> CallToolResult {
        let shared = Shared { suite, time, ..Shared::default() };
        run(shared.command("audit", &[&rebuilt], &[("original", &original)]), &[], request).await
    }

    #[tool(
        name = "try",
        description = "Run one case on both programs and show the diff. With a suite, the case joins it."
    )]
    async fn try_case(
        &self,
        Parameters(Try { original, rebuilt, shared, step }): Parameters<Try>,
        request: Request,
    ) -> CallToolResult {
        let files = step.files.into_iter().map(|(path, content)| FileEntry::file(path, content)).collect();
        let case = Case { files, steps: vec![Step { stdin: step.stdin.into(), ..Step::with_args(step.args) }] };
        let json = serde_json::json!(case).to_string();
        run(shared.command("try", &[&original, &rebuilt], &[("case", &Some("-".into()))]), json.as_bytes(), request)
            .await
    }

    #[tool(description = "Show findings or cases of the last results in full.")]
    async fn show(&self, Parameters(call): Parameters<Show>, request: Request) -> CallToolResult {
        let ids = Vec::from_iter(call.id.split_whitespace().map(str::to_owned));
        run(Shared::default().command("show", &Vec::from_iter(&ids), &[]), &[], request).await
    }
}

#[tool_handler]
impl ServerHandler for Tools {
    fn get_info(&self) -> ServerConfig {
        let server = rmcp::model::Implementation::new("equivfuzz", env!("CARGO_PKG_VERSION"));
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(server)
            .with_instructions(INSTRUCTIONS)
    }
}

pub fn serve() -> Result<()> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        Tools.serve(rmcp::transport::stdio()).await?.waiting().await?;
        Ok(())
    })
}

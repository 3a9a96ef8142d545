//! What release 0.1 promised. It wrote tests/fixtures/release-0.1, which is never regenerated.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{Debug, Display};
use std::time::Duration;

use equivfuzz::{Comparison, Error, Finding, Report};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::support::{Desk, each, list, needs, needs_tier, project};

#[derive(Deserialize)]
struct Promise {
    flags: Vec<String>,
    commands: Vec<String>,
    tools: BTreeMap<String, Vec<String>>,
    output: Vec<Output>,
}

#[derive(Deserialize)]
struct Output {
    command: String,
    status: i32,
    /// JSON pointers.
    fields: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Pinned {
    id: String,
    cause: Value,
    old: String,
    new: String,
    case: Option<String>,
    config: String,
    suite: bool,
    network: bool,
    browser: bool,
}

/// The rebuild among the fixtures wraps its original.
const CAMPAIGN: &str = "campaign original rebuilt --allow-read original";

fn fixture<T: DeserializeOwned>(name: &str) -> T {
    toml::from_str(&std::fs::read_to_string(project("tests/fixtures/release-0.1").join(name)).unwrap()).unwrap()
}

fn with_fixtures() -> Desk {
    let desk = Desk::new();
    desk.sh("cp -r $PROJECT/tests/fixtures/release-0.1/* .").ends(0);
    desk
}

fn ids_are_kept(is_chosen: fn(&Pinned) -> bool) {
    let pinned = fixture::<BTreeMap<String, Vec<Pinned>>>("ids.toml").remove("finding").unwrap();
    assert!(pinned.iter().any(is_chosen));
    let change = |pin: &Pinned| {
        let desk = if pin.suite { with_fixtures() } else { Desk::new() };
        desk.script("old", &pin.old);
        desk.script("new", &pin.new);
        desk.write("case.json", pin.case.as_deref().unwrap_or(r#"{"steps": [{}]}"#));
        desk.write("equivfuzz.toml", &pin.config);
        desk.write("accepted.toml", format!("[[accept]]\nid = '{}'\nreason = 'known'\n", pin.id));
        // Only what the suite has learned is wanted: its outcomes are another program's.
        desk.sh("rm -rf suite/cases").ends(0);
        let suite = if pin.suite { "--suite suite" } else { "" };
        let command = format!("try ./old ./new --name tool --case case.json --accepted accepted.toml {suite}");
        let report = desk.run(&format!("{command} --format json")).gives_a_verdict().json();
        let found = list(&report["findings"]).first().unwrap_or(&report["known"][0]);
        (found["id"] != pin.id).then(|| format!("{} {} is now {} {}", pin.id, pin.cause, found["id"], found["cause"]))
    };
    let changes: Vec<String> = pinned.iter().filter(|pin| is_chosen(pin)).filter_map(change).collect();
    assert!(changes.is_empty(), "{}", changes.join("\n"));
}

#[test]
fn findings_of_commands_keep_their_ids() {
    ids_are_kept(|pin| !pin.network && !pin.suite);
}

#[test]
fn findings_that_name_what_was_learned_keep_their_ids() {
    ids_are_kept(|pin| pin.suite);
}

#[test]
fn findings_of_clients_servers_and_web_apps_keep_their_ids() {
    needs!("busybox");
    needs_tier!("namespaces");
    ids_are_kept(|pin| pin.network && !pin.browser);
    needs!("chromium");
    ids_are_kept(|pin| pin.browser);
}

#[test]
fn the_finding_of_a_flaky_rebuild_keeps_its_id() {
    let desk = Desk::new();
    desk.script("old", "echo a");
    desk.script("new", "[ $(od -An -N1 -tu1 /dev/urandom) -lt 90 ] && echo b || echo a");
    desk.write("accepted.toml", "[[accept]]\nid = 'a748da'\nreason = 'known'\n");
    let report = desk.report("compare old new --cases 60 --seed 1 --jobs 1 --accepted accepted.toml", 0);
    assert_eq!(each(&report["known"], "id"), ["a748da"], "{}", report["known"]);
}

#[test]
fn every_command_still_takes_the_flags_that_its_help_listed() {
    let (Promise { flags, commands, .. }, desk) = (fixture("promise.toml"), Desk::new());
    let listed: BTreeMap<String, String> =
        toml::from_str(&std::fs::read_to_string(project("tests/fixtures/listed-flags.toml")).unwrap()).unwrap();
    for (command, listed) in &listed {
        let help = desk.run(&format!("{command} --help")).ends(0).stdout;
        assert_eq!(Vec::from_iter(listed.split(' ').filter(|flag| !help.contains(&format!(" {flag}")))), [""; 0]);
    }
    // What stands before `--help` is parsed, and nothing is run.
    desk.run(&format!("campaign {} --help", flags.join(" "))).ends(0).says("Usage");
    for command in commands {
        let (command, rest) = command.split_once(" -- ").unwrap_or((&command, ""));
        desk.run(&format!("{command} --help")).ends(0).says("Usage");
        if !rest.is_empty() {
            desk.run(&format!("{command} --config absent -- {rest}")).ends(2).says("absent");
        }
    }
    desk.run("campaign --slurm 2 --help").ends(0);
    desk.run("--version").ends(0).says("equivfuzz");
    for wrong in ["--never prune", "prune --never", "prune --format never", "prune never"] {
        desk.run(&format!("{wrong} --help")).ends(2).says("never");
    }
}

#[test]
fn settings_with_every_key_accept_and_ignore_what_they_did() {
    let desk = with_fixtures();
    let stored: Value = serde_json::from_str(&desk.read("results/report.json")).unwrap();
    for command in ["report", CAMPAIGN] {
        let report = desk.run(command).ends(0).json();
        for part in ["known", "ignored"] {
            assert_eq!(list(&stored[part]).len(), 1);
            for field in ["id", "reason"] {
                assert_eq!(each(&report[part], field), each(&stored[part], field), "{command}: {part}");
            }
        }
    }
    desk.write("accepted.toml", "");
    let report = desk.run(CAMPAIGN).ends(1).json();
    assert_eq!(each(&report["findings"], "id"), each(&stored["known"], "id"));
    assert_eq!(each(&report["findings"], "status"), ["open"]);
}

#[test]
fn the_suite_opens_whole() {
    let desk = with_fixtures();
    let report = desk.report("check original --cases 1000", 0);
    assert_eq!(report["suite"]["results"]["passed"], desk.stored("suite/cases").len());
}

/// Each path through a schema, with the types and the constants that may stand there.
fn shapes(root: &Value, schema: &Value, path: &str, found: &mut BTreeSet<String>) {
    let several = |key: &str| match &schema[key] {
        Value::Null => Vec::new(),
        Value::Array(items) => items.iter().collect(),
        single => vec![single],
    };
    found.extend(["type", "const", "enum"].into_iter().flat_map(several).map(|what| format!("{path}: {what}")));
    // A report holds reports, as `#`, and their shapes are the same.
    let named = schema["$ref"].as_str().filter(|name| *name != "#").map(|name| root.pointer(&name[1..]).unwrap());
    for choice in ["anyOf", "oneOf", "allOf"].into_iter().flat_map(several).chain(named) {
        shapes(root, choice, path, found);
    }
    for item in ["items", "additionalProperties"].into_iter().flat_map(several) {
        shapes(root, item, &format!("{path}[]"), found);
    }
    for (name, field) in schema["properties"].as_object().into_iter().flatten() {
        found.insert(format!("{path}.{name}"));
        shapes(root, field, &format!("{path}.{name}"), found);
    }
}

#[test]
fn a_report_keeps_its_fields_with_their_types_and_words() {
    let desk = with_fixtures();
    let schemas = [serde_json::from_str(&desk.read("report.schema.json")).unwrap(), desk.run("generate schema").json()];
    let [released, current] = schemas.map(|schema| {
        let mut found = BTreeSet::new();
        shapes(&schema, &schema, "", &mut found);
        found
    });
    assert!(released.contains(r#".findings[].cause.kind: "wrong_output""#));
    assert_eq!(released.difference(&current).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn other_json_keeps_its_fields() {
    let desk = with_fixtures();
    desk.sh("rm equivfuzz.toml && mkdir work && cp original work/tool").ends(0);
    desk.script("work/compile.sh", "sed s/listed/lost/ tool > executable; chmod +x executable; rm tool");
    desk.sh("echo '# Not a copy.' | sed -i '1r /dev/stdin' work/tool").ends(0);
    for Output { command, status, fields } in fixture::<Promise>("promise.toml").output {
        let printed = desk.report(&command, status);
        fields.iter().for_each(|field| assert!(printed.pointer(field).is_some(), "{command}: no {field} in {printed}"));
    }
}

#[test]
fn the_mcp_tools_keep_their_parameters() {
    let desk = Desk::new();
    let client =
        json!({"protocolVersion": "2025-03-26", "capabilities": {}, "clientInfo": {"name": "", "version": ""}});
    let messages = [
        json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": client}),
        json!({"jsonrpc": "2.0", "method": "notifications/initialized"}),
        json!({"jsonrpc": "2.0", "id": 2, "method": "tools/list"}),
    ];
    desk.write("messages", messages.map(|message| format!("{message}\n")).concat());
    let answer = desk.sh("equivfuzz mcp < messages | tail -n 1").json();
    for (name, parameters) in fixture::<Promise>("promise.toml").tools {
        let tool = list(&answer["result"]["tools"]).iter().find(|tool| tool["name"] == name).expect(&name);
        let has = |parameter: &String| tool["inputSchema"]["properties"].get(parameter).is_some();
        assert!(parameters.iter().all(has), "{tool}");
    }
}

/// This stops compiling if a public item goes, or changes its type.
#[test]
fn the_library_keeps_its_items() {
    fn shared<T: Send + Sync + 'static>(value: T) -> T {
        value
    }
    fn printed(value: &(impl Debug + Display)) -> String {
        value.to_string()
    }
    fn texts<'a>(finding: Finding<'a>) -> [&'a str; 3] {
        [finding.id(), finding.title(), finding.reproduce()]
    }
    let _: fn() -> std::process::ExitCode = equivfuzz::main;
    let desk = with_fixtures();
    let comparison: Comparison = Comparison::new(desk.path("original"), desk.path("rebuilt").to_str().unwrap());
    let comparison = comparison.name("tool").name(String::from("tool")).docs(desk.path("tool.md"));
    let comparison = shared(comparison.allow_read(desk.path("original")).cases(60u64).seed(1u64));
    let report: Report = shared(comparison.clone().run().unwrap());
    let (is_different, equivalence, json): (bool, Option<f64>, String) =
        (report.is_different(), report.equivalence(), report.to_json());
    assert!(is_different && equivalence.unwrap() < 1.0);
    let finding: Finding = report.findings().next().unwrap();
    let [id, title, reproduce] = texts(finding);
    assert!(json.contains(id) && format!("{finding:?}").contains(id));
    assert!(printed(&report).contains(title) && reproduce.contains("rebuilt"));
    let error: Error = shared(comparison.time(Duration::from_secs(1)).docs("absent").run().unwrap_err());
    assert!(printed(&error).contains("absent"));
    let _: Box<dyn std::error::Error> = error.into();
}

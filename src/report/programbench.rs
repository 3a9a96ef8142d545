//! ProgramBench's formats: branches of pytest tests with their `tests.json`, and `eval.json`.

use std::collections::HashMap;

use anyhow::{Result, ensure};
use flate2::Compression;
use flate2::write::GzEncoder;
use serde_json::{Value, json};

use crate::model::Grade;
use crate::model::{Bytes, Channel, Entry, content_id};
use crate::oracle::Rules;

const RUN: &str = r#"#!/bin/sh
cd "$(dirname "$0")/.." || exit
python3 -c 'import xdist' 2> /dev/null && set -- -n auto "$@"
exec python3 -m pytest -c eval/pytest.ini --rootdir eval --junitxml eval/results.xml -q "$@" eval/tests
"#;
/// ProgramBench runs each branch in a container of its own, several at once, and runs one again that crashed.
const TESTS_IN_A_BRANCH: usize = 200;

/// Path, content, and whether it is executable.
type Files = Vec<(String, Vec<u8>, bool)>;

pub struct Export {
    pub files: Files,
    pub branches: usize,
    pub tests: usize,
    /// A dummy program would pass these.
    pub trivial: usize,
    /// These need a terminal emulator or a browser, which pytest alone lacks.
    pub unsupported: usize,
}

impl Export {
    /// The file that describes the task, and that the user may have filled in.
    pub const TASK: &str = "task.yaml";
}

fn is_exportable(entry: &Entry) -> bool {
    entry.case.steps.iter().all(|step| step.terminal().is_none() && step.action().is_none())
}

fn test_name(entry: &Entry) -> String {
    format!("tests.test_cases.test_case[{}]", entry.case.id())
}

/// Even parts, each named by its tests.
fn branches<'a>(entries: impl Iterator<Item = &'a Entry>) -> Vec<(String, Vec<&'a Entry>)> {
    let mut entries: Vec<&Entry> = entries.collect();
    entries.sort_by_cached_key(|entry| test_name(entry));
    let size = entries.len().div_ceil(entries.len().div_ceil(TESTS_IN_A_BRANCH).max(1)).max(1);
    let name =
        |part: &[&Entry]| content_id(part.iter().map(|entry| test_name(entry)).collect::<String>().as_bytes(), 12);
    entries.chunks(size).map(|part| (name(part), part.to_vec())).collect()
}

/// Each stream of each step with its rule, the user's masks among them.
fn test_data(entry: &Entry, rules: &Rules) -> Value {
    let steps = entry.expected.outcome.steps.iter().enumerate().map(|(at, step)| {
        let streams = step.streams().filter(|stream| rules.channels.contains(&stream.channel())).map(|stream| {
            let text = step.stream(stream);
            let rule = rules.with_user_masks(&text, entry.expected.rule(at, stream));
            json!({"stream": stream, "rule": rule, "text": Bytes::from(&*text)})
        });
        let exit = rules.channels.contains(&Channel::Exit).then_some(step.exit);
        json!({"exit": exit, "leeways": rules.leeways(&entry.case.steps[at]), "streams": streams.collect::<Vec<_>>()})
    });
    json!({"id": entry.case.id(), "name": rules.name, "case": entry.case, "expected": steps.collect::<Vec<_>>()})
}

pub fn programbench(mut entries: Vec<Entry>, rules: &Rules) -> Result<Export> {
    let unsupported = entries.extract_if(.., |entry| !is_exportable(entry)).count();
    let trivial = entries.extract_if(.., |entry| !entry.defeats_dummies(&rules.channels)).count();
    ensure!(
        !entries.is_empty(),
        "no case can be exported: a dummy program passes {trivial}, and {unsupported} need a terminal or a browser"
    );
    let mut files = eval_folder(entries.iter(), rules);
    let mut listed = serde_json::Map::new();
    for (branch, part) in branches(entries.iter()) {
        files.push((format!("tests/{branch}.tar.gz"), archive(&eval_folder(part.iter().copied(), rules))?, false));
        let names: Vec<String> = part.into_iter().map(test_name).collect();
        listed.insert(branch, json!({"ignored": false, "ignore_reason": "", "tests": names, "ignored_tests": []}));
    }
    let branches = listed.len();
    files.push(("tests.json".into(), serde_json::to_vec_pretty(&json!({"branches": listed}))?, false));
    // JSON's strings are YAML's too.
    let task = format!("repository: {}\ncommit: unknown\nlanguage: unknown\ndifficulty: unknown\n", json!(rules.name));
    files.push((Export::TASK.into(), task.into_bytes(), false));
    Ok(Export { files, branches, tests: entries.len(), trivial, unsupported })
}

fn eval_folder<'a>(entries: impl Iterator<Item = &'a Entry>, rules: &Rules) -> Files {
    let data: String = entries.map(|entry| format!("{}\n", test_data(entry, rules))).collect();
    let sources = [
        ("run.sh", RUN),
        ("pytest.ini", "[pytest]\naddopts = -p no:cacheprovider\n"),
        ("tests/cases.jsonl", &data),
        ("tests/test_cases.py", include_str!("pytest/test_cases.py")),
        ("tests/running.py", include_str!("pytest/running.py")),
        ("tests/leeway.py", include_str!("pytest/leeway.py")),
        ("tests/loopback.py", include_str!("pytest/loopback.py")),
        ("tests/replies.py", include_str!("pytest/replies.py")),
    ];
    sources.map(|(name, text)| (format!("eval/{name}"), text.as_bytes().to_vec(), name == "run.sh")).into()
}

fn archive(files: &Files) -> Result<Vec<u8>> {
    let mut archive = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::default()));
    for (path, content, is_executable) in files {
        let mut header = tar::Header::new_gnu();
        header.set_size(content.len() as u64);
        header.set_mode(if *is_executable { 0o755 } else { 0o644 });
        header.set_uid(0);
        header.set_gid(0);
        header.set_mtime(946_684_800);
        archive.append_data(&mut header, path, content.as_slice())?;
    }
    Ok(archive.into_inner()?.finish()?)
}

/// The tests that an export has keep their branches, and the others get their own.
pub fn eval_json(grade: &Grade) -> Value {
    let entries = || grade.tests.iter().map(|(entry, _)| entry);
    let branches = [false, true].map(|kind| branches(entries().filter(|entry| is_exportable(entry) == kind))).concat();
    let by_test: HashMap<String, &String> =
        branches.iter().flat_map(|(branch, part)| part.iter().map(move |entry| (test_name(entry), branch))).collect();
    let branch_of = |entry: &Entry| by_test[&test_name(entry)];
    let result = |(entry, passed): &(Entry, Option<bool>)| {
        let status = passed.map_or("not_run", |passed| if passed { "passed" } else { "failure" });
        json!({"name": test_name(entry), "branch": branch_of(entry), "status": status, "extra": {}})
    };
    json!({
        "test_results": grade.tests.iter().map(result).collect::<Vec<_>>(),
        "error_code": grade.failure.as_ref().map(|(code, _)| code),
        "error_details": grade.failure.as_ref().map(|(_, details)| details),
        "log": [{"step": "compile", "output": grade.build_log}],
        "solution_branch": "submission",
        "test_branches": entries().map(branch_of).collect::<std::collections::BTreeSet<_>>(),
        "test_branch_errors": {},
        "executable_hash": grade.executable_hash,
        "warnings": grade.report.as_ref().map_or(&[][..], |report| &report.notes),
    })
}

//! ProgramBench's formats: branches of pytest tests with their `tests.json`, and `eval.json`.

use std::collections::{BTreeSet, HashMap};

use anyhow::{Context, Result, ensure};
use flate2::Compression;
use flate2::write::GzEncoder;
use model::text::pattern;
use model::{Bytes, Channel, Entry, ExportedFile, Grade, Test, content_id};
use serde_json::{Map, Value, json};

use crate::oracle::Rules;

const RUN: &str = r#"#!/bin/sh
cd "$(dirname "$0")/.." || exit
python3 -c 'import xdist' 2> /dev/null && set -- -n auto "$@"
exec python3 -m pytest -c eval/pytest.ini --rootdir eval --junitxml eval/results.xml -q "$@" eval/tests
"#;
/// ProgramBench runs each branch in a container of its own, several at once, and runs one again that crashed.
const TESTS_IN_A_BRANCH: usize = 200;

pub struct Export {
    pub files: Vec<ExportedFile>,
    pub branches: usize,
    pub tests: usize,
    /// A dummy program would pass these, so they are checked within other tests.
    pub trivial: usize,
    /// These need what pytest and tmux cannot do.
    pub unsupported: usize,
}

impl Export {
    /// The two files that the user may have filled in.
    pub const TASK: &str = "task.yaml";
    pub const LIST: &str = "tests.json";
}

const TEST_NAME: &str = "tests.test_cases.test_case[";

fn test_name(test: &Test) -> String {
    format!("{TEST_NAME}{}]", test.entry.case.id())
}

/// Even parts, each named by its tests.
fn branches<'a>(tests: impl Iterator<Item = &'a Test>) -> Vec<(String, Vec<&'a Test>)> {
    let mut tests: Vec<&Test> = tests.collect();
    tests.sort_by_cached_key(|test| test_name(test));
    let size = tests.len().div_ceil(tests.len().div_ceil(TESTS_IN_A_BRANCH).max(1)).max(1);
    let name = |part: &[&Test]| content_id(part.iter().map(|test| test_name(test)).collect::<String>().as_bytes(), 12);
    tests.chunks(size).map(|part| (name(part), part.to_vec())).collect()
}

/// Each stream of each step with its rule, the user's masks among them.
fn test_data(entry: &Entry, rules: &Rules) -> Value {
    let steps = entry.expected.outcome.steps.iter().enumerate().map(|(at, step)| {
        let mut leeways = rules.leeways(&entry.case.steps[at]);
        let any_words = leeways.extract_if(.., |leeway| **leeway == model::Leeway::Wording).count() > 0;
        let streams = step.streams().filter(|stream| rules.channels.contains(&stream.channel())).map(|stream| {
            let text = step.stream(stream);
            let rule = rules.with_user_masks(&text, entry.expected.rule(at, stream));
            let gauges = Vec::from_iter(Rules::gauges(&entry.expected, at, stream, &leeways));
            json!({"stream": stream, "rule": rule, "gauges": gauges, "text": Bytes::from(&*text)})
        });
        let exit = rules.channels.contains(&Channel::Exit).then_some(step.exit);
        json!({"exit": exit, "ends": step.exit != model::Exit::Running, "leeways": leeways, "any_words": any_words.then_some(step.exit), "streams": streams.collect::<Vec<_>>()})
    });
    json!({"id": entry.case.id(), "name": rules.name, "case": entry.case, "timeout": Test::step_time(entry).as_secs(), "expected": steps.collect::<Vec<_>>()})
}

/// `listed` is the `tests.json` that is there already.
pub fn programbench(mut entries: Vec<Entry>, rules: &Rules, listed: Option<&str>) -> Result<Export> {
    let unsupported = entries.extract_if(.., |entry| !entry.is_exportable()).count();
    let trivial = entries.iter().filter(|entry| !entry.defeats_dummies(&rules.channels)).count();
    let tests = Test::all_of(entries, &rules.channels);
    ensure!(
        !tests.is_empty(),
        "no case can be exported: a dummy program passes {trivial}, and {unsupported} need a browser, a resize or a signal on a terminal"
    );
    let (mut files, mut names) = (Vec::new(), Vec::new());
    for (branch, part) in branches(tests.iter()) {
        let packed = archive(&eval_folder(part.iter().copied(), rules))?;
        files.push(ExportedFile::new(&format!("tests/{branch}.tar.gz"), packed));
        names.push((branch, part.into_iter().map(test_name).collect()));
    }
    files.extend(eval_folder(tests.iter(), rules));
    let list = serde_json::to_vec_pretty(&test_list(&names, listed)?)?;
    files.push(ExportedFile { takes_over: true, ..ExportedFile::new(Export::LIST, list) });
    Ok(Export { files, branches: names.len(), tests: tests.len(), trivial, unsupported })
}

/// Keeps what the user added to an earlier list. A test that they ignored stays so, whichever branch it is now in.
fn test_list(branches: &[(String, Vec<String>)], earlier: Option<&str>) -> Result<Value> {
    fn items(list: &Value) -> impl Iterator<Item = &Value> {
        list.as_array().into_iter().flatten()
    }
    let is_ours = |branch: &Value| {
        items(&branch["tests"]).any(|name| name.as_str().is_some_and(|name| name.starts_with(TEST_NAME)))
    };
    let parse = |text: &str| {
        let list = serde_json::from_str::<Value>(text).ok();
        let list = list.filter(|list| list["branches"].as_object().is_some_and(|all| all.values().any(is_ours)));
        list.with_context(|| {
            format!(
                "its {} is not one that equivfuzz wrote, so it stays; move it, or choose another folder",
                Export::LIST
            )
        })
    };
    let mut list = earlier.map_or(Ok(json!({})), parse)?;
    let old: Map<String, Value> = list["branches"].as_object().cloned().unwrap_or_default();
    let mut ignored: HashMap<Option<&str>, Value> = HashMap::new();
    for branch in old.values().filter(|branch| is_ours(branch)) {
        let with_branch = items(&branch["tests"]).filter(|_| branch["ignored"] == true);
        let reasons = json!([{"id": branch["ignore_reason"]}]);
        ignored.extend(with_branch.map(|name| (name.as_str(), json!({"name": name, "reasons": reasons}))));
        ignored.extend(items(&branch["ignored_tests"]).map(|test| (test["name"].as_str(), test.clone())));
    }
    let mut new: Map<String, Value> = old.clone().into_iter().filter(|(_, branch)| !is_ours(branch)).collect();
    for (branch, names) in branches {
        let ignored: Vec<&Value> = names.iter().filter_map(|name| ignored.get(&Some(name.as_str()))).collect();
        let fresh = json!({"ignored": false, "ignore_reason": "", "tests": names, "ignored_tests": ignored});
        new.insert(branch.clone(), old.get(branch).cloned().unwrap_or(fresh));
    }
    list["branches"] = new.into();
    Ok(list)
}

/// With the hashes of the references, which ProgramBench removes from a submission. Nothing if the user has written
/// or changed the one that is there.
pub fn task_yaml(name: &str, hashes: &[String], earlier: Option<&str>) -> Option<ExportedFile> {
    // JSON's strings and lists are YAML's too.
    let head = format!("repository: {}\ncommit: unknown\nlanguage: unknown\ndifficulty: unknown\n", json!(name));
    let known = match earlier.unwrap_or(&head).strip_prefix(&head)? {
        "" => "[]",
        rest => pattern!(r"^eval_clean_hashes: (\[.*\])\n$").captures(rest)?.extract::<1>().1[0],
    };
    let mut all: BTreeSet<String> = serde_json::from_str(known).ok()?;
    all.extend(hashes.iter().cloned());
    let text = format!("{head}eval_clean_hashes: {}\n", json!(all));
    Some(ExportedFile { takes_over: true, ..ExportedFile::new(Export::TASK, text) })
}

fn eval_folder<'a>(tests: impl Iterator<Item = &'a Test>, rules: &Rules) -> Vec<ExportedFile> {
    let line = |test: &Test| {
        let mut data = test_data(&test.entry, rules);
        data["riders"] = test.riders.iter().map(|rider| test_data(rider, rules)).collect();
        format!("{data}\n")
    };
    let data: String = tests.map(line).collect();
    let sources = [
        ("run.sh", RUN),
        ("pytest.ini", "[pytest]\naddopts = -p no:cacheprovider\n"),
        ("tests/cases.jsonl", &data),
        ("tests/test_cases.py", include_str!("pytest/test_cases.py")),
        ("tests/running.py", include_str!("pytest/running.py")),
        ("tests/folders.py", include_str!("pytest/folders.py")),
        ("tests/masks.py", include_str!("pytest/masks.py")),
        ("tests/gauges.py", include_str!("pytest/gauges.py")),
        ("tests/leeway.py", include_str!("pytest/leeway.py")),
        ("tests/loopback.py", include_str!("pytest/loopback.py")),
        ("tests/terminal.py", include_str!("pytest/terminal.py")),
        ("tests/pictures.py", include_str!("pytest/pictures.py")),
        ("tests/replies.py", include_str!("pytest/replies.py")),
    ];
    let file = |(name, text)| ExportedFile {
        is_executable: name == "run.sh",
        ..ExportedFile::new(&format!("eval/{name}"), text)
    };
    sources.map(file).into()
}

fn archive(files: &[ExportedFile]) -> Result<Vec<u8>> {
    let mut archive = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::default()));
    for ExportedFile { path, content, is_executable, .. } in files {
        let mut header = tar::Header::new_gnu();
        header.set_size(content.len() as u64);
        header.set_mode(if *is_executable { 0o755 } else { 0o644 });
        header.set_uid(0);
        header.set_gid(0);
        header.set_mtime(ExportedFile::TIME);
        archive.append_data(&mut header, path, content.as_slice())?;
    }
    Ok(archive.into_inner()?.finish()?)
}

/// The tests that an export has keep their branches, and the others get their own.
pub fn eval_json(grade: &Grade) -> Value {
    let tests = || grade.tests.iter().map(|(test, _)| test);
    let branches =
        [false, true].map(|kind| branches(tests().filter(|test| test.entry.is_exportable() == kind))).concat();
    let by_test: HashMap<String, &String> =
        branches.iter().flat_map(|(branch, part)| part.iter().map(move |test| (test_name(test), branch))).collect();
    let branch_of = |test: &Test| by_test[&test_name(test)];
    let result = |(test, passed): &(Test, Option<bool>)| {
        let status = passed.map_or("not_run", |passed| if passed { "passed" } else { "failure" });
        json!({"name": test_name(test), "branch": branch_of(test), "status": status, "extra": {}})
    };
    json!({
        "test_results": grade.tests.iter().map(result).collect::<Vec<_>>(),
        "error_code": grade.failure.as_ref().map(|(code, _)| code),
        "error_details": grade.failure.as_ref().map(|(_, details)| details),
        "log": [{"step": "compile", "output": grade.build_log}],
        "solution_branch": "submission",
        "test_branches": tests().map(branch_of).collect::<BTreeSet<_>>(),
        "test_branch_errors": {},
        "executable_hash": grade.executable_hash,
        "warnings": Vec::from_iter(grade.report.iter().flat_map(|report| &report.notes).chain(&grade.warnings)),
    })
}

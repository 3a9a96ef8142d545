//! The self-check loop, as an agent in a ProgramBench box has it.

use serde_json::json;

use crate::support::{Desk, EQUIVFUZZ, each, list, needs, needs_tier};

#[test]
fn the_loop_works_unprivileged_with_an_execute_only_reference() {
    needs!("cc");
    needs_tier!("landlock");
    let desk = Desk::new();
    desk.compile("box", include_str!("../programs/box.c"), "");
    desk.plant("fold-last-line");
    desk.sh(&format!("cp '{EQUIVFUZZ}' . && cp old mended && chmod 111 old && chmod 777 .")).ends(0);
    let boxed = |args: &str| desk.sh(&format!("PATH=/usr/bin:/bin ./box ./equivfuzz {args}"));
    boxed("doctor").ends(0).says("namespaces  does not work").says("remedy").says("will use the landlock");
    boxed("record old --suite s --cases 300 --seed 1").ends(0).says("landlock sandbox");
    let report = boxed("check new --suite s --format json").ends(1).json();
    boxed(&format!("show {}", each(&report["findings"], "id")[0])).ends(0);
    boxed("compare old new --cases 300 --seed 1").ends(1);
    boxed("try old new -- --help").ends(0);
    boxed("check mended --suite s").ends(0);
    if cfg!(not(target_arch = "x86_64")) {
        return;
    }
    boxed("compare old new --coverage blocks").ends(2).says("rebuilt-blocks");
    boxed("compare old mended --coverage rebuilt-blocks --cases 60 --seed 1").ends(0).says("blocks of the rebuild");
    desk.compile("lined", include_str!("../../targets/planted/fold.c"), "-g");
    boxed("check lined --suite s").ends(0).says("lines of the rebuild");
    boxed("audit lined --suite s --slips 5").gives_a_verdict().says("of 5 mutants");
}

#[test]
fn the_reference_is_never_opened_or_traced() {
    needs!("cc", "strace");
    let desk = Desk::new();
    desk.plant("fold-tab-stop");
    desk.sh("mv old reference").ends(0);
    let opens = |args: &str| {
        let calls = "open,openat,openat2,ptrace,process_vm_readv";
        let ran = desk.sh(&format!("strace -f -o log -e trace={calls} equivfuzz {args}"));
        assert!(matches!(ran.status, 0 | 1), "{ran:?}");
        let log = desk.read("log");
        assert!(log.contains("openat("), "strace saw nothing");
        log.lines()
            .filter(|line| (line.contains("reference\"") && !line.contains("ENOENT")) || line.contains("ptrace("))
            .count()
    };
    desk.write("README", "  -x  nothing\n");
    for args in [
        "record reference --suite s --docs . --cases 20",
        "compare reference new --suite s --cases 20",
        "try reference new -- --help reference",
        "compare reference reference --cases 5",
    ] {
        assert_eq!(opens(args), 0, "{args}");
    }
    if cfg!(target_arch = "x86_64") {
        assert_ne!(opens("compare reference new --cases 5 --coverage blocks"), 0, "the check cannot fail");
    }
}

#[test]
fn a_reference_in_danger_gets_a_warning() {
    let desk = Desk::new();
    desk.script("executable", "echo $1");
    desk.script("compile.sh", "");
    desk.run("compare executable executable --cases 10")
        .ends(0)
        .says("move it out of this folder")
        .says("the same file");
}

#[test]
fn check_tells_what_is_fixed_new_and_still_failing() {
    needs!("cc");
    let desk = Desk::new();
    desk.plant("uniq-count-width");
    desk.run("record old --suite s --cases 300 --seed 1").ends(0).says("--count");
    std::fs::remove_file(desk.path("old")).unwrap();
    let first = desk.report("check new --suite s", 1);
    let id = each(&first["findings"], "id")[0];
    let failed: u64 = ["failed", "blocked"].map(|how| first["suite"]["results"][how].as_u64().unwrap()).iter().sum();
    assert_eq!(first["findings"][0]["cause"]["needs"], json!(["--count"]));
    assert_eq!(desk.report("check new --suite s", 1)["suite"]["change"]["still_failing"], failed);
    let narrowed = desk.report(&format!("check new --suite s --finding {id}"), 1);
    assert_eq!(narrowed["suite"]["results"]["passed"], 0);
    let few = desk.report("check new --suite s --cases 3", 1);
    assert_eq!(few["suite"]["results"]["failed"], 3, "last time's failures go first");
    assert_eq!(few["suite"]["not_run"], first["suite"]["cases"].as_u64().unwrap() - 3);
    assert!(
        desk.report("check new --suite s --feature -c", 1)["cases"].as_u64().unwrap()
            < first["cases"].as_u64().unwrap()
    );

    desk.plant("uniq-zero-ending");
    let later = desk.report("check new --suite s", 1);
    assert!(
        later["suite"]["change"]["fixed"].as_u64() > Some(0)
            && later["suite"]["change"]["newly_failing"].as_u64() > Some(0)
    );
    assert_eq!(list(&desk.report("check old --suite s", 0)["fixed"]).len(), list(&later["findings"]).len());
}

#[test]
fn a_reported_running_time_may_differ_and_the_result_beside_it_may_not() {
    let desk = Desk::new();
    desk.script("old", "echo 'Processed 3 files in 0ms'");
    desk.script("slow", "sleep 0.05; echo 'Processed 3 files in 41ms'");
    desk.script("wrong", "echo 'Processed 4 files in 0ms'");
    desk.run("try old slow --suite s").ends(0);
    desk.run("check slow --suite s").ends(0);
    desk.run("try old wrong").ends(1);
    desk.run("check wrong --suite s").ends(1);
}

#[test]
fn one_failure_in_a_replay_of_a_steady_original_is_a_finding() {
    needs_tier!("namespaces");
    let desk = Desk::new();
    desk.script("old", "echo fine");
    desk.run("try old old --suite s -- go").ends(0);
    // A worker's process ids count up, and the first case comes after a few probes.
    desk.script("once", r#"[ "$1" = go ] && [ $$ -le 5 ] && echo failure || echo fine"#);
    desk.run("check once --suite s --jobs 1").ends(1).says("stdout varies from run to run");
    desk.script("always", "echo failure");
    desk.run("check always --suite s --jobs 1").ends(1);
}

#[test]
fn an_agents_own_case_joins_the_suite_and_is_mutated() {
    let desk = Desk::new();
    desk.script("old", r#"[ "$1" = xyzzy ] && cat; exit 0"#);
    desk.script("new", r#"[ "$1" = xyzzy ] && head -n 1; exit 0"#);
    desk.sh("echo one | equivfuzz try old new --suite s -- xyzzy").ends(0).says("1 added");
    let report = desk.report("compare old new --suite s --cases 150 --seed 1", 1);
    assert_eq!(report["findings"][0]["case"]["steps"][0]["args"], json!(["xyzzy"]));
}

#[test]
fn text_stays_under_8000_characters() {
    let desk = Desk::new();
    for args in [
        "compare ls od --name ls --cases 150 --seed 1",
        "record ls --suite s --cases 300 --seed 1",
        "check od --suite s",
        "try seq yes --name seq -- 9999",
    ] {
        let ran = desk.run(args).gives_a_verdict();
        assert!((100..8000).contains(&(ran.stdout.len() + ran.stderr.len())), "{args}: {ran:?}");
    }
}

#[test]
fn an_original_behind_a_prefix_is_compared_without_files() {
    let desk = Desk::new();
    desk.run("compare tac cat --original-prefix 'env FAR=1' --cases 15 --seed 1").ends(1).says("files are not");
    desk.run("compare tac tac --original-prefix 'env FAR=1' --cases 40 --seed 1").ends(0);
    desk.run("compare tac tac --original-prefix false --cases 5").ends(2).says("prefix");
}

#[test]
fn the_official_client_runs_the_loop_over_mcp() {
    needs!("python:mcp");
    Desk::new().sh("python3 $PROJECT/tests/programs/mcp_client.py").ends(0).says("the loop works");
}

#[test]
fn a_search_ends_with_the_mcp_server_that_started_it() {
    needs!("pgrep");
    let desk = Desk::new();
    let hello = r#""protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "", "version": ""}"#;
    let search = r#""name": "compare", "arguments": {"original": "true", "rebuilt": "true", "time": "10m"}"#;
    let mut server = desk.shell("exec equivfuzz mcp > answers").stdin(std::process::Stdio::piped()).spawn().unwrap();
    let requests = [
        format!(r#""id": 1, "method": "initialize", "params": {{{hello}}}"#),
        r#""method": "notifications/initialized""#.into(),
        format!(r#""id": 2, "method": "tools/call", "params": {{{search}}}"#),
    ];
    for request in requests {
        use std::io::Write;
        writeln!(server.stdin.as_ref().unwrap(), r#"{{"jsonrpc": "2.0", {request}}}"#).unwrap();
    }
    let mut search = String::new();
    crate::support::wait_until("the search has begun", || {
        search = desk.sh(&format!("pgrep -P {} -f compare", server.id())).stdout;
        !search.is_empty()
    });
    server.kill().and_then(|()| server.wait()).unwrap();
    let state = || desk.sh(&format!("ps -o stat= -p {search}")).stdout;
    crate::support::wait_until("the search has ended", || matches!(state().chars().next(), None | Some('Z')));
}

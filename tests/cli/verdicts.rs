//! A pass is earned, nothing found is lost, and budgets are kept.

use serde_json::{Value, json};

use crate::support::{Desk, each, list, needs, needs_tier, wait_until};

/// A program with the option -x, whose effect is `extra`.
fn tool(extra: &str) -> String {
    format!(r#"case "$*" in --help) printf 'Usage: tool [-x]\n  -x  extra\n';; -x) {extra};; *) echo plain;; esac"#)
}

fn with_seed() -> Desk {
    let desk = Desk::new();
    desk.write("x.json", r#"{"steps": [{"args": ["-x"]}]}"#);
    desk.write("equivfuzz.toml", "seeds = 'x.json'\nseed = 1\njobs = 1");
    desk
}

/// Also checks that every case is counted once.
#[track_caller]
fn not_judged(report: &Value, reason: &str) -> u64 {
    let counts = ["agreed", "differed", "unjudged"].map(|field| report["judged"][field].as_u64().unwrap());
    let gaps = report["not_judged"].as_array().cloned().unwrap_or_default();
    assert_eq!(counts.iter().sum::<u64>(), report["cases"], "{report}");
    assert_eq!(gaps.iter().map(|gap| gap["cases"].as_u64().unwrap()).sum::<u64>(), counts[2]);
    gaps.iter().find(|gap| gap["reason"] == reason).map_or(0, |gap| gap["cases"].as_u64().unwrap())
}

#[test]
fn a_finding_is_not_fixed_when_the_original_crashes_or_varies_on_its_case() {
    let desk = with_seed();
    desk.script("old", &tool("echo right"));
    desk.script("new", &tool("echo wrong"));
    desk.report("campaign old new --suite s --cases 8", 1);
    for (broken, reason) in [("kill -SEGV $$", "original_broke"), ("exit $(($$ % 100))", "original_varies")] {
        desk.script("old", &tool(broken));
        desk.run("rerecord old --suite s").ends(0);
        let night = desk.report("campaign old new --suite s --cases 8", 1);
        assert_eq!((list(&night["fixed"]).len(), each(&night["findings"], "status")), (0, vec!["open"]));
        assert!(not_judged(&night, reason) > 0, "{night}");
    }
    desk.script("old", &tool("echo wrong"));
    desk.run("rerecord old --suite s").ends(0);
    assert_eq!(list(&desk.report("campaign old new --suite s --cases 8", 0)["fixed"]).len(), 1);
}

#[test]
fn a_file_name_stands_for_the_programs_name_only_where_it_came_from_the_file() {
    let desk = Desk::new();
    for (old, new, status) in [
        ("echo 0x1a, cats", "echo 0x1b, cbts", 1),
        ("echo grade a", "echo grade b", 1),
        (r#"echo "${0##*/}: a b""#, r#"echo "${0##*/}: a b""#, 0),
        (r#"echo "${0##*/}: a a""#, r#"echo "${0##*/}: a b""#, 1),
        (r#"printf '%-9s|\n' a"#, r#"[ -e "${0%/*}/a" ] && printf '%-9s|\n' "${0##*/}""#, 0),
    ] {
        desk.script("a", old);
        desk.script("b", new);
        assert_eq!(desk.run("try ./a ./b").status, status, "{new}");
    }
}

#[test]
fn the_users_name_is_masked_only_where_the_program_looked_it_up() {
    let desk = Desk::new();
    let me = desk.sh("id -un").ends(0).stdout.trim().to_owned();
    let says = |owner: &str, word: &str| format!("echo owner {owner}; echo the {word} is ready");
    desk.script("old", &says("$(id -un 2>/dev/null)", &me));
    desk.script("elsewhere", &says("somebody", &me));
    desk.script("wrong", &says(&me, "banana"));
    desk.run("try old old --suite s").ends(0);
    desk.run("check elsewhere --suite s").ends(0);
    desk.run("check wrong --suite s").ends(1);
}

#[test]
fn output_past_the_limit_and_a_stream_that_varies_wholly_are_not_judged() {
    let desk = with_seed();
    let random = "head -c 3000 /dev/urandom";
    for (old, new, reason) in
        [("seq 200000; echo 1", "seq 200000; echo 2", "output_limit"), (random, "echo", "stream_varies")]
    {
        desk.script("old", &tool(old));
        desk.script("new", &tool(new));
        assert!(not_judged(&desk.report("compare old new --cases 8", 2), reason) > 0, "{reason}");
        desk.run("report").ends(2).says("Not judged: ").says("1 case of your own could not be judged");
        desk.run("try old new -- -x").ends(2).says("cannot be judged");
    }
}

#[test]
fn a_flaky_rebuild_is_a_finding_even_if_the_original_is_noisy_elsewhere() {
    let desk = with_seed();
    let program = |answer: &str| format!(r#"[ "$1" = -x ] && echo $$ || {answer}"#);
    desk.script("old", &program("echo right"));
    desk.script("new", &program("{ [ $(od -An -N1 -tu1 /dev/urandom) -lt 50 ] && echo wrong || echo right; }"));
    let signs =
        |report: Value| Vec::from_iter(list(&report["findings"]).iter().map(|found| found["cause"]["sign"].clone()));
    assert!(signs(desk.report("compare old new --cases 80", 1)).contains(&json!("varies from run to run")));
    desk.write("equivfuzz.toml", "seeds = 'seeds'");
    (0..80).for_each(|n| {
        desk.write(&format!("seeds/{n}.json"), json!({"steps": [{"args": [format!("w{n}")]}]}).to_string())
    });
    desk.sh("cp x.json seeds/ && equivfuzz record old --suite s --cases 81").ends(0);
    assert!(signs(desk.report("check new --suite s", 1)).contains(&json!("varies from run to run")));
}

#[test]
fn an_accepted_id_covers_its_own_bug_and_no_other() {
    let desk = Desk::new();
    let program =
        |banner: &str, answer: &str| format!(r#"[ $# = 0 ] && echo made by {banner} || echo answer {answer}"#);
    desk.script("old", &program("us", "yes"));
    desk.script("new", &program("them", "yes"));
    desk.write("accepted.toml", "[[accept]]\nid = '645a03'\nreason = 'our own banner'");
    let commands = [
        "campaign old new --suite s --cases 20 --seed 1",
        "check new --suite s",
        "compare old new --cases 20 --seed 1",
    ];
    let run = |status| commands.map(|command| desk.report(&format!("{command} --accepted accepted.toml"), status));
    assert!(run(0).iter().all(|report| each(&report["known"], "id") == ["645a03"]));
    desk.script("new", &program("them", "no"));
    for report in run(1) {
        assert_eq!(each(&report["known"], "id"), ["645a03"]);
        assert!(each(&report["findings"][0]["diffs"], "rebuilt") == ["answer no\n"], "{report}");
    }
}

#[test]
fn what_the_landlock_sandbox_refuses_is_not_judged() {
    needs!("cc");
    needs_tier!("landlock");
    let desk = with_seed();
    for name in ["right", "wrong"] {
        let body = format!(
            r#"if (n > 1 && socket(1, 1, 0) < 0) return perror("socket"), 1; puts(n > 1 ? "{name}" : "plain");"#
        );
        desk.compile(name, &format!("#include <stdio.h>\nint main(int n) {{ {body} return 0; }}"), "");
    }
    let report = desk.report("compare right wrong --sandbox landlock --cases 8", 2);
    assert!(not_judged(&report, "sandbox_refused") > 0 && report["notes"].to_string().contains("landlock"));
    assert_eq!(
        report["coverage"]["behaviours"].as_u64().map(|count| count <= report["judged"]["agreed"].as_u64().unwrap()),
        Some(true)
    );
}

#[test]
fn seeds_that_did_not_run_are_trouble() {
    let desk = with_seed();
    desk.script("old", &tool("echo right"));
    desk.write("y.json", r#"{"steps": [{"args": ["y"]}]}"#);
    desk.run("compare old old --seeds x.json --seeds y.json --cases 1")
        .ends(2)
        .says("1 case from the seeds did not run");
    desk.run("compare old old --seeds x.json --seeds y.json --cases 2").ends(0);
}

/// Starts a long `compare`, does something to it once `part` of its suite has a file, and gives its report.
fn disturbed(desk: &Desk, part: &str, disturb: impl FnOnce(u32)) -> (i32, Value) {
    let mut child =
        desk.shell("exec equivfuzz compare old new --suite s --time 1h --format json > out").spawn().unwrap();
    wait_until("the search is under way", || !desk.stored(&format!("s/{part}")).is_empty());
    disturb(child.id());
    (child.wait().unwrap().code().unwrap(), serde_json::from_str(&desk.read("out")).unwrap())
}

#[test]
fn a_rebuild_that_is_replaced_midway_is_trouble() {
    let desk = with_seed();
    ["old", "new", "next"].into_iter().for_each(|name| desk.script(name, &tool("echo right")));
    let (status, report) =
        disturbed(&desk, "cases", |id| drop(desk.sh(&format!("mv next new; kill -INT {id}")).ends(0)));
    assert_eq!((status, &report["verdict"]), (2, &json!("trouble")));
    assert!(report["trouble"][0].as_str().unwrap().contains("was replaced"));
}

#[test]
fn a_harness_that_keeps_failing_ends_the_search_with_what_was_found() {
    let desk = with_seed();
    desk.script("old", &tool("echo right"));
    desk.script("new", &tool("echo wrong"));
    let (status, report) = disturbed(&desk, "findings", |_| drop(desk.sh("chmod -x new").ends(0)));
    assert_eq!((status, list(&report["findings"]).len()), (1, 1));
    assert!(
        not_judged(&report, "harness_failed") > 0
            && each(&report["harness_failures"], "title")[0].contains("cannot start")
    );
}

#[test]
fn the_first_budget_that_is_reached_ends_the_search() {
    let desk = Desk::new();
    assert_eq!(desk.report("compare true true --cases 30 --time 1h", 0)["cases"], 30);
    assert!(desk.report("compare true true --cases 100000000 --time 8s", 0)["cases"].as_u64() < Some(100_000_000));
}

#[test]
fn a_recording_ends_when_the_generator_has_nothing_new() {
    needs!("chromium", "/usr/bin/python3");
    needs_tier!("namespaces");
    let desk = Desk::new();
    desk.script("app", "echo '<h1>Hello</h1>' > index.html; exec /usr/bin/python3 -m http.server -b 127.0.0.1 $PORT");
    let report = desk.report("record app --mode web --suite s --cases 100 --jobs 1", 0);
    assert!(report["cases"].as_u64() < Some(100) && report["suite"]["cases"].as_u64() > Some(0));
}

#[test]
fn an_early_interrupt_is_called_one() {
    let desk = Desk::new();
    desk.script("slow", "sleep 100");
    let mut child =
        desk.shell("exec equivfuzz compare slow slow --time 1h --timeout 20s --out o 2> err").spawn().unwrap();
    let handles_signals = || {
        let status = std::fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap();
        status.lines().any(|line| line.starts_with("Threads:") && !line.ends_with("\t1"))
    };
    wait_until("the workers have started", handles_signals);
    desk.sh(&format!("kill -INT {}", child.id())).ends(0);
    assert_eq!(child.wait().unwrap().code(), Some(2));
    assert!(desk.read("err").contains("interrupted before"), "{}", desk.read("err"));
}

#[test]
fn a_reproducer_works_on_a_path_with_an_equals_sign() {
    needs!("bash");
    let desk = Desk::new();
    desk.script("a=1/tool", "echo right");
    desk.script("b=2/tool", "echo wrong");
    let report = desk.report("try a=1/tool b=2/tool", 1);
    desk.sh(each(&report["findings"], "reproduce")[0]).says("right\n[exit 0]").says("wrong\n[exit 0]");
}

#[test]
fn the_log_says_how_each_case_and_finding_came_about() {
    let desk = with_seed();
    desk.script("old", &tool("cat"));
    desk.script("new", &tool("tac"));
    desk.write("x.json", r#"{"steps": [{"args": ["-x"], "stdin": "pear\nfig\nplum\n"}]}"#);
    desk.run("compare old new --cases 20 --log --out o").ends(1);
    let log = desk.read("o/debug.log");
    for told in [
        "tried from=\"seed\"",
        "kept new=[",
        "shrunk pass=\"cut lines\"",
        "bucketed",
        "why=Some(CasesSpent)",
        "where the time went",
    ] {
        assert!(log.contains(told), "no {told} in {log}");
    }
}

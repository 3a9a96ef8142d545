//! What a case holds besides arguments, input and plain files.

use serde_json::{Value, json};

use crate::support::{Desk, needs};

/// A case, an original, and a rebuild that differs only in such a case.
fn pairs() -> Vec<(Value, &'static str, &'static str)> {
    let on = |file: Value| json!({"files": [{"path": "a", "content": "x\n"}, file], "steps": [{}]});
    let with = |step: Value| json!({"steps": [step]});
    vec![
        (on(json!({"path": "b", "time": "2021-03-04T05:06:07Z"})), "[ b -nt a ] && echo newer; true", "true"),
        (on(json!({"path": "b", "kind": "hardlink", "target": "a"})), "[ a -ef b ] && echo same; true", "true"),
        (on(json!({"path": "b", "kind": "fifo", "content": "y\n"})), "[ -p b ] && cat b; true", "true"),
        (on(json!({"path": "b", "hole": 200000})), "[ -s b ] && wc -c < b; true", "true"),
        (on(json!({"path": "b"})), "ln a c", "cp a c"),
        (with(json!({"stdin": "a\nb\n", "stdin_is": "file"})), "read -r a; echo done", "cat > /dev/null; echo done"),
        (with(json!({"stdout_is": "full"})), "echo a 2> /dev/null", "echo a 2> /dev/null; true"),
        (with(json!({"stdout_is": "closed"})), "echo a 2> /dev/null", "echo a 2> /dev/null; true"),
        (with(json!({"umask": "0077"})), "echo a > f", "echo a > f; chmod 644 f"),
        (with(json!({"env": {"TZ": "IST-5:30"}})), "date -d @0 +%R", "date -ud @0 +%R"),
        (
            with(json!({"stdin": "a\n", "signal": 15})),
            "trap 'echo bye; exit 0' TERM; read a; read b; true",
            "read a; read b; true",
        ),
    ]
}

fn desk_with(case: &Value, old: &str, new: &str) -> Desk {
    let desk = Desk::new();
    desk.script("old", old);
    desk.script("new", new);
    desk.write("case.json", case.to_string());
    desk
}

#[test]
fn each_reaches_the_program_and_its_reproducer_shows_the_difference() {
    for (case, old, new) in pairs() {
        let desk = desk_with(&case, old, new);
        desk.run("try ./old ./old --case case.json").ends(0);
        let report = desk.report("try ./old ./new --case case.json", 1);
        let shown = desk.sh(report["findings"][0]["reproduce"].as_str().unwrap()).stdout;
        let sides = Vec::from_iter(shown.split("== ").skip(1).map(|side| side.split_once('\n').unwrap().1));
        assert!(sides.len() == 2 && sides[0] != sides[1], "{case}: {shown}");
    }
}

#[test]
fn a_link_that_the_case_laid_earns_a_dummy_nothing() {
    let desk = desk_with(&pairs()[1].0, "true", "true");
    desk.run("record ./old --seeds case.json --suite s --cases 1 --jobs 1").ends(0);
    desk.run("export programbench --suite s --out .").ends(2).says("a dummy program passes 1");
}

#[test]
fn exported_tests_pass_the_original_and_fail_the_rebuild() {
    needs!("python:pytest");
    let (desk, mut bodies, count) = (Desk::new(), [String::new(), String::new()], pairs().len());
    for (at, (mut case, old, new)) in pairs().into_iter().enumerate() {
        case["steps"][0]["args"] = json!([at.to_string()]);
        desk.write(&format!("seeds/{at}.json"), case.to_string());
        bodies.iter_mut().zip([old, new]).for_each(|(body, own)| *body += &format!("{at}) {own};;\n"));
    }
    let [old, new] = bodies.map(|body| format!("case $1 in {body} esac"));
    desk.script("executable", &old);
    desk.run(&format!("record ./executable --seeds seeds --suite s --cases {count} --jobs 1")).ends(0);
    desk.run("export programbench --suite s --out .").ends(0);
    desk.sh("eval/run.sh").ends(0);
    desk.script("executable", &new);
    desk.sh("eval/run.sh").ends(1).says(&format!("{count} failed"));
}

#[test]
fn a_tree_that_serves_many_runs_keeps_nothing_of_the_last() {
    let script = |count| format!("case $1 in link) ln -f 1 2;; anew) cp -p 3 x; mv x 3;; *) {count}; ls -U;; esac");
    let desk = desk_with(&json!({}), &script("stat -c %h 1"), &script("echo 7"));
    let files = Vec::from_iter((0..20).map(|name| json!({"path": name.to_string(), "content": "x"})));
    for (at, arg) in ["link", "a", "anew", "b"].iter().enumerate() {
        desk.write(&format!("seeds/{at}.json"), json!({"files": files, "steps": [{"args": [arg]}]}).to_string());
    }
    desk.run("record ./old --seeds seeds --suite s --cases 4 --jobs 1").ends(0);
    desk.run("check ./old --suite s --jobs 1").ends(0);
    desk.run("check ./new --suite s --jobs 1").ends(1).says("2 of 4 agree");
}

#[test]
fn what_does_not_matter_is_shrunk_away() {
    let files = json!([{"path": "a", "hole": 9000, "time": "2021-03-04T05:06:07Z"}, {"path": "b", "kind": "hardlink", "target": "a"}]);
    let case = json!({"files": files, "steps": [{"stdin": "a", "stdin_is": "file", "umask": "0027"}]});
    let desk = desk_with(&case, "[ -f b ] && echo b; true", "true");
    let report = desk.report("compare ./old ./new --seeds case.json --cases 1 --jobs 1", 1);
    assert_eq!(
        report["findings"][0]["case"],
        json!({"files": [{"path": "b", "content": "1\n"}], "steps": [{"args": []}]})
    );
}

#[test]
fn the_search_tries_a_umask_and_a_full_stdout_by_itself() {
    let desk = desk_with(
        &json!({}),
        "echo a > f; echo $# 2> /dev/null",
        "echo a > f; chmod 644 f; echo $# 2> /dev/null; true",
    );
    let found = desk.report("compare ./old ./new --cases 1500 --seed 1 --jobs 1", 1)["findings"].to_string();
    assert!(found.contains("\"umask\"") && found.contains("\"stdout_is\""), "{found}");
}

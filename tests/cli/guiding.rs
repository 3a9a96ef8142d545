//! What is learned from the rebuild, and `audit`.

use crate::support::{Desk, each, list, needs};

const PYTHON: &str = "/usr/bin/python3";
const GREETER: &str = r#"#!/usr/bin/python3
import sys
def unused():
    print("never")
    print("called")
name = sys.argv[1] if len(sys.argv) > 1 else ""
if name == "--help":
    print("Usage: old NAME")
elif name == "xyzzy-plugh":
    print("magic")
elif len(name) > 41:
    print("long")
else:
    print("hello", name)
"#;

/// `old` is a shell script, so that nothing can be learned from inside it.
fn greeters(rebuild: &str) -> Desk {
    let desk = Desk::new();
    let body = r#"case $1 in --help) echo 'Usage: old NAME';; xyzzy-plugh) echo magic;;
        *[!a-z]*) exit 2;; *) [ ${#1} -gt 41 ] && echo long || echo "hello $1";; esac"#;
    desk.script("old", body);
    let refusal = "elif not all('a' <= letter <= 'z' for letter in name):\n    sys.exit(2)\nelif len";
    desk.program("new", &rebuild.replace("elif len", refusal));
    desk
}

#[test]
fn what_the_rebuild_compares_gets_both_answers_and_findings_name_its_lines() {
    needs!(PYTHON);
    for (text, with, line, length) in [("\"magic\"", "\"tragic\"", 10, 11), ("> 41", ">= 41", 14, 41)] {
        let report = greeters(&GREETER.replace(text, with)).report("compare old new --cases 200 --seed 1 --jobs 1", 1);
        let finding = &report["findings"][0];
        assert_eq!(finding["case"]["steps"][0]["args"][0].as_str().map(str::len), Some(length), "{finding}");
        assert!(list(&finding["lines"]).iter().any(|place| place["line"] == line), "{finding}");
        let unreached = &report["coverage"]["lines"]["unreached"];
        assert_eq!((each(unreached, "function"), &unreached[0]["line"]), (vec!["unused"], &4.into()));
    }
    let desk = greeters(&GREETER.replace("\"magic\"", "\"tragic\""));
    let blind = desk.report("compare old new --cases 40 --seed 1 --coverage behaviour", 0);
    assert!(blind["coverage"]["lines"].is_null());
}

#[test]
fn documented_options_that_the_source_lacks_are_listed() {
    let desk = Desk::new();
    let body = r#"case $1 in --help) printf 'Usage: old\n\n  --loud  shout\n  --twice  repeat\n';;
        --loud|--twice|'') echo "a$1";; *) echo "unknown option $1" >&2; exit 2;; esac"#;
    desk.script("old", body);
    desk.script("new", &body.replace("|--twice", ""));
    desk.write("source/main.go", "package main\nfunc main() { if arg == \"--loud\" { shout() } }\n");
    let report = desk.report("compare old new --source source --cases 30 --seed 1", 1);
    assert_eq!(report["coverage"]["absent"], serde_json::json!(["--twice"]));
    desk.run("compare old old --source missing").ends(2).says("--source missing");
}

#[test]
fn audit_lists_the_mutants_that_a_suite_misses_and_adds_cases_that_catch_them() {
    needs!(PYTHON);
    let desk = greeters(GREETER);
    let source = desk.read("new");
    desk.run("try old new --suite suite -- fig").ends(0);
    let before = desk.report("audit new --suite suite --seed 1", 1);
    let survivors = |audit: &serde_json::Value, line: u64| -> Vec<String> {
        let on_line = list(&audit["survivors"]).iter().filter(|survivor| survivor["line"] == line);
        on_line.map(|survivor| survivor["reason"].as_str().unwrap().to_owned()).collect()
    };
    assert!(survivors(&before, 16).is_empty() && before["caught"].as_u64() > Some(0), "{before}");
    assert_eq!(survivors(&before, 10), ["unreached"; 2]);
    assert_eq!(desk.stored("suite/cases").len(), 1);
    let after = desk.report("audit new --suite suite --seed 1 --original old", 1);
    assert!(survivors(&after, 10).is_empty() && survivors(&after, 13).is_empty(), "{after}");
    assert_eq!(survivors(&after, 4), ["unreached"; 2]);
    desk.run("check new --suite suite").ends(0);
    desk.program("mutated", &source.replace("> 41", ">= 41"));
    desk.run("check mutated --suite suite").ends(1);
    assert_eq!(desk.read("new"), source);
}

#[test]
fn audit_says_why_it_cannot_plant_mutants() {
    let desk = Desk::new();
    desk.script("old", "echo a");
    desk.script("new", "echo a; true");
    desk.run("try old new --suite suite").ends(0);
    desk.run("audit new --suite suite").ends(2).says("it is not a Python script");
    desk.run("audit new").ends(2).says("--suite");
}

#[test]
fn an_audit_that_finds_nothing_is_trouble_if_stored_cases_did_not_run() {
    needs!(PYTHON);
    let desk = Desk::new();
    desk.script("old", "echo None");
    desk.program("new", &format!("#!{PYTHON}\nimport sys, time\nprint(time.sleep(float(sys.argv[1])))\n"));
    desk.write("uses.txt", String::from_iter((10..70).map(|last| format!("old 0.1{last}\n"))));
    desk.run("record old --suite suite --seeds uses.txt --cases 60 --seed 1").ends(0);
    let audit = desk.run("audit new --suite suite --slips 1 --seed 1 --jobs 1 --time 8s --timeout 5s");
    audit.ends(2).says("stored cases had run");
}

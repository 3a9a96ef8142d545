//! Status 0 needs every case that was asked for, and shortcuts skip only what is known to agree.

use serde_json::{Value, json};

use crate::support::{Desk, each, needs, wait_until};

const WORDS: [&str; 4] = ["a", "bb", "ccc", "dddd"];

/// A suite `s` of just these arguments, with `old` as its original.
fn recorded(old: &str, words: &[&str]) -> Desk {
    let desk = Desk::new();
    desk.script("old", old);
    for word in words {
        desk.write(&format!("seeds/{word}.json"), json!({"steps": [{"args": [word]}]}).to_string());
    }
    desk.run(&format!("record old --suite s --seeds seeds --cases {} --seed 1 --jobs 1", words.len())).ends(0);
    desk
}

fn judged(report: &Value) -> [u64; 3] {
    ["agreed", "differed", "unjudged"].map(|field| report["judged"][field].as_u64().unwrap())
}

#[test]
fn short_checks_add_up_beside_their_logs_and_start_afresh_after_an_edit() {
    let desk = recorded("echo $1!", &WORDS);
    desk.write("mark", "!\n");
    desk.script("new", r#"echo "$1$(cat "${0%/*}/mark")""#);
    let check = "equivfuzz check new --suite s --cases 1";
    desk.sh(&format!("{check} >first 2>&1")).ends(2);
    desk.run("report --format junit").ends(2).says("errors=\"1\"").says("3 cases did not run");
    desk.sh(&format!("{check} | tee second")).says("2 cases did not run");
    desk.sh(&format!("{check} >>first")).ends(2);
    desk.sh(check).ends(0).says("4 of 4 pass");
    desk.sh(check).ends(2).says("3 cases did not run");
    desk.sh(&format!("{check} --compare stdout")).ends(2).says("3 cases did not run").says("a setting");
    desk.write("mark", "!\n\n");
    desk.sh(&format!("{check} --compare stdout")).ends(2).says("3 cases did not run").says("mark` has changed");
}

#[test]
fn a_failure_is_carried_until_the_round_ends_and_an_accepted_one_does_not_stop_a_pass() {
    let desk = recorded("echo $1", &WORDS);
    desk.script("new", "[ $1 = a ] && echo other || echo $1");
    let first = desk.report("check new --suite s --cases 2", 1);
    desk.run("report").ends(2);
    desk.run(&format!("accept {} --reason known", each(&first["findings"], "id")[0])).ends(0);
    assert_eq!(judged(&desk.report("check new --suite s --cases 1", 2)), [2, 1, 1]);
    assert_eq!(judged(&desk.report("check new --suite s --cases 1", 0)), [3, 1, 0]);
}

#[test]
fn a_check_is_trouble_if_it_is_stopped_or_its_data_is_edited() {
    let desk = recorded("echo $1", &WORDS);
    desk.script(
        "new",
        r#"[ $1 = bb ] && until grep -q go "${0%/*}/gate" || [ -e "${0%/*}/open" ]; do sleep 0.05; done; echo $1"#,
    );
    for (disturbance, trouble) in [
        ("kill $ID; echo >open", "did not run, because it was interrupted"),
        ("echo go >gate", "gate`, which the rebuild"),
    ] {
        desk.sh("rm -f open; echo wait >gate").ends(0);
        let check = "exec equivfuzz check new --suite s --jobs 1 --timeout 1m >out 2>&1";
        let mut child = desk.shell(check).spawn().unwrap();
        let waits = format!("grep -qsa '{}.bb' /proc/[0-9]*/cmdline", desk.path("ne[w]").display());
        // Twice, so that the gate has been read in between.
        wait_until("the second case waits", || desk.sh(&format!("{waits} && sleep 0.5 && {waits}")).status == 0);
        desk.sh(&format!("ID={}; {disturbance}", child.id())).ends(0);
        assert_eq!(child.wait().unwrap().code(), Some(2), "{}", desk.read("out"));
        assert!(desk.read("out").contains(trouble), "{}", desk.read("out"));
    }
}

#[test]
fn a_slow_case_of_the_users_gets_its_time_in_every_command() {
    let desk = recorded("[ \"$1\" = slow ] && sleep 1; echo $1", &["a", "slow"]);
    desk.script("slower", "[ \"$1\" = slow ] && sleep 2.5; echo $1");
    desk.script("wrong", "echo ${1#slow}");
    assert_eq!(judged(&desk.report("check slower --suite s", 0)), [2, 0, 0]);
    desk.run("compare old wrong --seeds seeds --cases 2 --seed 1").ends(1);
    let limited = desk.run("compare old wrong --seeds seeds --cases 2 --seed 1 --timeout 0.3s");
    limited.ends(2).says("1 case of your own could not be judged").says("slow");
}

#[test]
fn a_damaged_case_is_trouble_for_each_command_that_gives_a_verdict() {
    let desk = recorded("echo $1", &["a"]);
    desk.write("s/cases/torn.json", "{");
    for command in ["check old --suite s", "merge s --suite copy", "compare old old --suite s --cases 2"] {
        desk.run(command).ends(2).says("cannot be read");
    }
}

#[test]
fn changed_runs_what_is_not_known_to_agree() {
    needs!("/usr/bin/python3");
    let desk = recorded("echo $1", &["one", "two", "three", "four"]);
    let source = "#!/usr/bin/python3\nimport os, sys\ndef main(word):\n    if word == 'one':\n        print('one')\n    \
        elif word == 'two':\n        print(open(sys.path[0] + '/table').read())\n    \
        elif word == 'three':\n        print('three')\n    else:\n        print(os.fspath(word))\nmain(sys.argv[-1])\n";
    desk.write("table", "two");
    let after = |edits: &[(&str, &str)], flag: &str, status| {
        desk.program("new", &edits.iter().fold(source.to_owned(), |text, (from, to)| text.replace(from, to)));
        judged(&desk.report(&format!("check new --suite s {flag}"), status))
    };
    let harmless = ("print('one')", "print(word)");
    assert_eq!(after(&[("print('three')", "print(3)")], "", 1), [3, 1, 0]);
    assert_eq!(after(&[("print('three')", "print(3)"), harmless], "--changed", 1), [1, 1, 0]);
    assert_eq!(after(&[], "", 0), [4, 0, 0]);
    assert_eq!(after(&[harmless], "--changed", 0), [1, 0, 0]);
    assert_eq!(after(&[("print('one')", "os = print('one')")], "--changed", 1), [3, 1, 0]);
    assert_eq!(after(&[], "", 0), [4, 0, 0]);
    desk.write("table", "2");
    assert_eq!(after(&[harmless], "--changed", 1), [3, 1, 0]);
}

#[test]
fn a_failure_that_came_in_some_runs_stands_until_the_build_changes() {
    let desk = recorded("echo $1", &WORDS);
    desk.script("new", "[ $1 = a ] && [ $(od -An -N1 -tu1 /dev/urandom) -lt 128 ] && echo other || echo $1");
    let check = "check new --suite s --cases 2";
    wait_until("the failure shows", || desk.run(check).status == 1);
    for _ in 0..6 {
        assert_eq!(each(&desk.report(check, 1)["findings"], "id").len(), 1);
    }
    desk.script("new", "echo $1");
    desk.run("check new --suite s").ends(0);
}

#[test]
fn short_checks_do_not_add_up_over_an_edit_outside_the_project() {
    needs!("/usr/bin/python3");
    let (desk, outside) = (recorded("echo $1", &WORDS), Desk::new());
    let at = |name: &str| outside.path(name).display().to_string();
    outside
        .sh("mkdir tools; /usr/bin/python3 -m venv --without-pip near; /usr/bin/python3 -m venv --without-pip far")
        .ends(0);
    outside.sh("echo $PWD/src >$(echo near/lib/*/site-packages)/own.pth; mkdir src").ends(0);
    let wrapper = |command: &str| format!("#!/bin/sh\nexec {command} \"$@\"\n");
    let python = "import sys; print(sys.argv[1]";
    for (source, file, right, wrong) in [
        (wrapper("mytool"), "tools/mytool", "#!/bin/sh\necho $1", "x"),
        ("#!/usr/bin/env python3\nimport module\n".into(), "src/module.py", python, " * 2"),
        (wrapper(&at("far/bin/python -m module")), "$(echo far/lib/*/site-packages)/module.py", python, " * 2"),
    ] {
        let end = if right == python { ")" } else { "" };
        let edit = |text: &str| outside.sh(&format!("printf %s '{right}{text}{end}' >{file}; chmod +x {file}")).ends(0);
        let path = format!("PATH={}:{}:$PATH", at("tools"), at("near/bin"));
        let check = |cases| desk.sh(&format!("{path} equivfuzz check new --suite s --cases {cases}"));
        desk.program("new", &source);
        edit("");
        check(1).ends(2);
        check(1).ends(2).says("2 cases did not run");
        edit(wrong);
        check(4).ends(1).says("0 of 4 pass").says("has changed");
    }
}

#[test]
fn a_recording_that_lacks_a_seed_is_trouble_and_stores_the_rest() {
    let desk = Desk::new();
    desk.script("old", "case $1 in crash|*.txt) kill -SEGV $$;; *) grep -q crash && kill -SEGV $$; echo $1;; esac");
    desk.write("uses.sh", "old fine\nold crash\n");
    desk.run("record old --suite s --seeds uses.sh --cases 2 --seed 1").ends(2).says("lacks 1 seed").says("crash");
    desk.run("check old --suite s").ends(0).says("1 of 1 pass");
    desk.write("sample.txt", "crash\n");
    desk.run("record old --suite s --seeds sample.txt --cases 9 --seed 1").ends(0).says("lacks 1 sample input");
}

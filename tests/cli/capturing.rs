//! `capture`: what becomes of a command's calls, and that the command notices nothing.

use serde_json::{Value, json};

use crate::support::{Desk, Ran, each, list, needs};

/// `tool` prints its arguments, the files that they name, and $MODE. With `-` it also reads a line.
fn desk() -> Desk {
    let desk = Desk::new();
    desk.script(
        "tool",
        r#"echo "$# $MODE"; for a; do case $a in
        -) read -r line; echo "$line";; -r) cat rc;; -l) ls;; -a) cat;; -k) echo $MODE_KEY;; -x) exit 3;; *) [ -f "$a" ] && cat "$a";; esac; done; exit 0"#,
    );
    desk
}

fn capture(desk: &Desk, script: &str) -> Ran {
    desk.write("uses", script);
    desk.run("capture ./tool --suite s -- sh uses")
}

#[track_caller]
fn holds(desk: &Desk, expected: &[Value]) {
    let cases = desk.cases("s");
    assert!(cases.len() == expected.len() && expected.iter().all(|case| cases.contains(case)), "{}", json!(cases));
}

#[test]
fn calls_by_name_by_path_and_at_once_become_cases_and_the_folder_gains_only_the_suite() {
    let desk = desk();
    let script = r#"tool a; ./tool b; T=$PWD/tool; sh -c "$T c" & env "$T" d & wait; ./tool "$(tool | tr -d ' ')"; ./tool -x; echo $?"#;
    let ran = capture(&desk, script).ends(0).says("Captured 7 calls as 7 cases");
    assert_eq!(ran.stdout, "1 \n".repeat(6) + "3\n");
    let mut expected = Vec::from(["a", "b", "c", "d", "0", "-x"].map(|arg| json!({"steps": [{"args": [arg]}]})));
    expected.push(json!({"steps": [{"args": []}]}));
    holds(&desk, &expected);
    assert_eq!(desk.sh("ls -A").stdout, "s\ntool\nuses\n");
    desk.script("wrong", "echo \"$# \"");
    let report = desk.report("check ./wrong --suite s", 1);
    assert_eq!(report["own"], json!({"agreed": 6, "differed": 1, "unjudged": 0}));
}

#[test]
fn a_case_has_the_input_that_was_read_and_the_files_as_they_were() {
    let desk = desk();
    let script = r#"printf 'a\nb\n' | { tool -; cat; }
        echo 1 > f; echo idle > g; tool "$PWD/f"; echo 2 > f; MODE=m tool f; echo set > rc; tool -r"#;
    assert!(capture(&desk, script).ends(0).stdout.starts_with("1 \na\nb\n"));
    holds(
        &desk,
        &[
            json!({"steps": [{"args": ["-"], "stdin": "a\n"}]}),
            json!({"files": [{"path": "f", "content": "1\n"}], "steps": [{"args": ["./f"]}]}),
            json!({"files": [{"path": "f", "content": "2\n"}], "steps": [{"args": ["f"], "env": {"MODE": "m"}}]}),
            json!({"files": [{"path": "rc", "content": "set\n"}], "steps": [{"args": ["-r"]}]}),
        ],
    );
}

#[test]
fn secrets_and_the_original_stay_out_and_their_calls_are_named() {
    let desk = desk();
    desk.sh("echo hush1 > key; chmod 600 key; echo hush2 > .env; echo .env > .gitignore; echo hush3 > notes").ends(0);
    desk.write("uses", "tool key; tool .env; tool \"$API_TOKEN\"; tool ./tool; tool -l; tool tool");
    let ran = desk.sh(
        "API_TOKEN=hush4-0123456789 equivfuzz capture ./tool --suite s --format json -- sh -c 'sh uses > /dev/null'",
    );
    let report = ran.ends(0).json();
    assert_eq!(Vec::from_iter(list(&report["lost"]).iter().map(|lost| &lost["number"])), [1, 2, 3, 4]);
    for (reason, part) in each(&report["lost"], "reason").iter().zip(["private", "private", "$API_TOKEN", "never read"])
    {
        assert!(reason.contains(part), "{reason}");
    }
    assert!(!report.to_string().contains("hush"));
    desk.sh("grep -r -e hush -e 'read -r line' s").ends(1);
    desk.run("capture ./tool --suite s --include key -- ./tool key").ends(0);
    desk.sh("grep -r hush1 s").ends(0);
}

#[test]
fn a_secret_stays_out_by_whatever_way_it_comes_and_its_call_is_named() {
    for (script, reason) in [
        ("tool - < key", "key is private"),
        ("cat key | tool -", "key is private"),
        ("tool \"$(cat key)\"", "key is private"),
        ("tool -r", "rc is private"),
        ("sed -i s/a/b/ rc; tool rc", "rc is private"),
        ("tool - < tool", "never read"),
        ("cat tool | tool -a", "never read"),
        ("mkdir d; touch d/$API_TOKEN; tool d; rm -r d", "$API_TOKEN"),
        ("tool $API_TOKEN /etc/passwd", "$API_TOKEN"),
        ("MODE_KEY=hush4-0123456789 tool -k", "depends on $MODE_KEY"),
    ] {
        let desk = desk();
        desk.sh("echo hush1-0123456789 > key; chmod 600 key; echo hush2 > rc; echo rc > .gitignore").ends(0);
        desk.write("uses", format!("exec > /dev/null; {script}; OTHER_KEY=hush5-0123456789 tool -l"));
        let ran = desk.sh("API_TOKEN=hush3-0123456789 equivfuzz capture ./tool --suite s -- sh uses");
        assert!(!ran.ends(0).says("2 calls as 1 case").says(reason).stderr.contains("hush"), "{script}");
        desk.sh("grep -r -e hush -e 'read -r line' s").ends(1);
    }
}

#[test]
fn a_folder_that_is_only_a_word_stays_out_and_a_closed_stdout_ends_at_once() {
    let desk = Desk::new();
    desk.script("tool", "echo $1; exec >&-; while [ $2 ] && [ ! -e go ]; do sleep 0.1; done; true");
    desk.write("d/notes", "mine");
    desk.write("uses", "tool d; touch go; rm go; tool a wait | { cat; touch go; }");
    desk.run("capture ./tool --suite s --time 30s -- sh uses").ends(0).says("2 calls as 1 case");
    desk.sh("grep -r mine s").ends(1);
}

#[test]
fn a_command_that_fails_or_hangs_or_meets_a_limit_keeps_its_other_calls() {
    let desk = desk();
    capture(&desk, "tool a; exit 7").ends(2).says("the command failed").says("1 added");
    desk.write("uses", "tool b; sleep 600");
    desk.run("capture ./tool --suite s --time 5s -- sh uses").ends(2).says("did not end within --time").says("1 added");
    capture(&desk, "truncate -s 25M big; tool big > /dev/null; tool c")
        .ends(0)
        .says("big is past the limits")
        .says("1 added");
    capture(&desk, "true").ends(2).says("never called `tool`");
    desk.run("capture ./tool --suite s -- ./absent").ends(2).says("cannot run `./absent`");
    assert_eq!(desk.cases("s").len(), 3);
}

#[test]
fn a_chooser_whose_stdout_is_taken_keeps_its_keys_and_a_filter_stays_on_pipes() {
    needs!("tmux");
    let desk = Desk::new();
    desk.script("tool", r#"[ "$1" ] && exec echo plain; exec < /dev/tty; stty raw -echo; echo ready >&2; head -c 1"#);
    let script = r#"t() { tmux -S socket "$@"; }; shows() { until t capture-pane -p | grep -q "$1"; do sleep 0.05; done; }
        t -f /dev/null new-session -d 'echo "$(./tool -f) chose $(./tool)."; read x'; shows ready
        t send-keys b; shows 'plain chose b'; t kill-server"#;
    desk.write("uses", script);
    desk.run("capture ./tool --suite s --time 60s -- sh uses").ends(0).says("Captured 2 calls");
    assert!(desk.cases("s").contains(&json!({"steps": [{"args": ["-f"]}]})), "{}", json!(desk.cases("s")));
    assert!(desk.cases("s").iter().any(|case| case["steps"][0]["terminal"]["events"] == json!([{"keys": "b"}])));
}

#[test]
fn a_session_in_tmux_keeps_its_size_and_its_keys() {
    needs!("tmux");
    let desk = Desk::new();
    let screen = |answer| format!("stty raw -echo; echo ready; key=$(head -c 1); stty size; echo {answer}; head -c 1");
    desk.script("tool", &screen("got $key"));
    desk.script("wrong", &screen("got a"));
    let script = r#"t() { tmux -S socket "$@"; }; shows() { until t capture-pane -p | grep -q "$1"; do sleep 0.05; done; }
        t -f /dev/null new-session -d -x 61 -y 17 './tool; echo over; read x'; shows ready
        t send-keys b; shows 'got b'; shows '17 61'; t send-keys q; shows over; t kill-server"#;
    desk.write("uses", script);
    desk.run("capture ./tool --suite s --time 60s -- sh uses").ends(0).says("Captured 1 call");
    let whole = json!({"rows": 17, "cols": 61, "events": [{"keys": "b"}, {"keys": "q"}]});
    assert!(desk.cases("s").iter().any(|case| case["steps"][0]["terminal"] == whole), "{}", json!(desk.cases("s")));
    desk.run("check ./tool --suite s").ends(0);
    desk.run("check ./wrong --suite s").ends(1).says("0 of 2 agree");
}

#[test]
fn a_call_whose_whole_output_varies_is_named() {
    let desk = Desk::new();
    desk.script("tool", r#"[ "$1" = steady ] && echo same || od -An -N"$((200 + $(od -An -N1 -tu1 /dev/urandom)))" /dev/urandom | tr -d ' '"#);
    let ran = capture(&desk, "tool steady; tool noisy").ends(0).says("noisy");
    assert!(!ran.stderr.contains("steady"), "{ran:?}");
}

//! `--generator`, and seeds that are command lines.

use crate::support::{Desk, each, list};

/// The two differ only for one word, which no search would guess.
fn pair() -> Desk {
    let desk = Desk::new();
    desk.script("old", r#"case "$*$(cat)" in *xyzzy*) echo magic;; *) echo plain;; esac"#);
    desk.script("new", "echo plain");
    desk
}

#[test]
fn a_generators_cases_are_judged_shrunk_and_stored_and_it_cannot_write() {
    let desk = pair();
    desk.write("tools/equivfuzz.toml", "generator = 'sh cases.sh'");
    let line = r#"{\"args\": [\"$1\", \"f\"], \"stdin\": \"one $(cat word) two\", \"files\": {\"f\": \"x\"}}"#;
    desk.write("tools/cases.sh", format!("touch escaped 2> /dev/null; echo \"{line}\""));
    desk.write("tools/word", "xyzzy");
    let report = desk.report("compare old new --config tools/equivfuzz.toml --suite s --cases 30 --seed 1", 1);
    let case = &report["findings"][0]["case"];
    assert!(case["steps"][0]["stdin"] == "xyzzy\n" && case.get("files").is_none(), "{case}");
    assert!(report["sandbox"] == "seccomp" || !desk.path("tools/escaped").exists());
    desk.run("check new --suite s").ends(1);
}

#[test]
fn a_faulty_generator_is_refused_with_the_line() {
    let desk = pair();
    for (body, said) in [
        ("echo '{}'; echo oops >&2; exit 3", "it failed (exit 3) after 1 line of output\n  oops"),
        ("echo '{}'; echo; echo hello", "line 3 is not a case: it is not a JSON object"),
        (r#"echo '{"arg": []}'"#, "line 1 is not a case: unknown key `arg`; did you mean `args`?\n  {\"arg\": []}"),
        (r#"echo '{"files": {"../a": ""}}'"#, "must be relative"),
        ("echo '{}'; exec sleep 60", "it had not ended in 1.0 s, after 1 line"),
        ("true", "printed no case"),
    ] {
        desk.script("cases", body);
        desk.run("compare old new --generator cases --time 2s").ends(2).says("the generator `cases`").says(said);
    }
}

#[test]
fn a_generator_that_fails_later_makes_the_run_no_pass() {
    let desk = pair();
    desk.script("cases", r#"[ "$1" = 7 ] && echo '{"args": ["a"]}'"#);
    desk.run("compare old old --generator ./cases --cases 60 --seed 7")
        .ends(2)
        .says("the search ended early: the generator");
}

#[test]
fn command_lines_are_seeds_and_a_line_that_cannot_be_used_is_named() {
    let desk = pair();
    desk.write("calls.txt", "\u{feff}# mine\r\nold -a\r\nold 'open\r\necho xyzzy | ./old\r\n");
    desk.write("cram/a.t", "Magic:\n\n  $ tool < $TESTDIR/word\n  magic\n");
    desk.write("cram/word", "xyzzy");
    desk.write("one.toml", "bin.name = 'tool'\nargs = 'a xyzzy'\n");
    for seeds in ["cram/a.t", "one.toml", "calls.txt"] {
        let report = desk.report(&format!("compare old new --seeds {seeds} --cases 2"), 1);
        assert_eq!(each(&report["findings"], "id").len(), 1);
        let is_named = list(&report["notes"]).iter().any(|note| note.to_string().contains("line 3 (not used"));
        assert_eq!(is_named, seeds == "calls.txt", "{}", report["notes"]);
    }
}

//! Bad input gets exit status 2 and a message that names the cause.

use crate::support::{Desk, needs};

#[test]
fn a_program_that_cannot_start_is_named() {
    let desk = Desk::new();
    desk.write("plain", "text");
    desk.program("orphan", "#!/no/such/shell\n");
    desk.program("dos", "#!/bin/sh\r\necho\r\n");
    desk.program("bare", "echo\n");
    desk.program("lost", "#!/usr/bin/env no-such-interpreter\n");
    for (program, cause) in [
        ("absent", "`absent` not found"),
        ("plain", "chmod +x plain"),
        ("orphan", "/no/such/shell"),
        ("dos", "CRLF"),
        ("bare", "#! line"),
        ("lost", "no-such-interpreter"),
        ("/usr", "folder"),
    ] {
        desk.run(&format!("compare cat {program} --cases 5")).ends(2).says(cause);
        desk.run(&format!("compare {program} {program} --cases 5")).ends(2);
    }
}

#[test]
fn a_missing_library_is_named() {
    needs!("cc");
    let desk = Desk::new();
    desk.compile("libgone.so", "int gone(void) { return 0; }", "-shared -fPIC");
    desk.compile("needy", "int gone(void); int main(void) { return gone(); }", "-L. -lgone");
    desk.run("compare needy needy --cases 5").ends(2).says("libgone.so");
}

#[test]
fn a_bad_flag_is_named() {
    let desk = Desk::new();
    for (flag, cause) in [
        ("--tiem 1s", "--tiem"),
        ("--time soon", "soon"),
        ("--time 0", "above zero"),
        ("--jobs 0", "--jobs"),
        ("--cases 0", "--cases"),
        ("--shard 2/2", "2/2"),
        ("--compare colour", "colour"),
        ("--docs nowhere", "nowhere"),
        ("--seeds nowhere", "nowhere"),
        ("--config nowhere", "nowhere"),
        ("--out /dev/null/x", "--out"),
        ("--mode web --browser nothing-here", "nothing-here"),
    ] {
        desk.run(&format!("compare cat cat {flag}")).ends(2).says(cause);
    }
    desk.run("check cat --suite nowhere").ends(2).says("not a suite");
    desk.run("record cat").ends(2).says("--suite");
    desk.run("report").ends(2).says("no results");
}

#[test]
fn a_bad_settings_file_is_named_with_its_line() {
    let desk = Desk::new();
    for (content, cause) in [
        ("jobs = 1\n\ntiem = '1s'", "equivfuzz.toml, line 3: unknown key `tiem`; did you mean `time`?"),
        ("jobs = 1\nsandbox = 'landlok'", "line 2: unknown value `landlok`; did you mean `landlock`?"),
        ("jobs = 1\ncases = 'many'", "equivfuzz.toml, line 2"),
        ("jobs = 1\ntime = ", "equivfuzz.toml, line 2"),
        ("masks = ['(']", "the pattern \"(\" is invalid"),
    ] {
        desk.write("equivfuzz.toml", content);
        desk.run("compare cat cat").ends(2).says(cause);
    }
}

#[test]
fn a_case_cannot_reach_outside_its_folder() {
    let desk = Desk::new();
    let outside = desk.path("outside").display().to_string();
    for files in [
        format!(r#"{{"path": "{outside}"}}"#),
        r#"{"path": "../outside"}"#.to_owned(),
        format!(
            r#"{{"path": "l", "kind": "symlink", "target": "{}"}}, {{"path": "l/outside"}}"#,
            desk.path("").display()
        ),
    ] {
        desk.write("case.json", format!(r#"{{"files": [{files}], "steps": [{{}}]}}"#));
        desk.run("try cat cat --case case.json").ends(2).says("case.json is not a valid case");
        assert!(!desk.path("outside").exists());
    }
}

#[test]
fn a_link_in_a_suite_is_not_followed() {
    let desk = Desk::new();
    desk.run("record echo --suite own --cases 20").ends(0);
    desk.sh("mkdir theirs outside && cp own/manifest.json theirs && ln -s ../outside theirs/cases").ends(0);
    desk.run("merge own --suite theirs").ends(2).says("link");
    assert!(desk.stored("outside").is_empty());
}

#[test]
fn a_newer_format_is_refused_by_name() {
    let desk = Desk::new();
    desk.write("s/manifest.json", r#"{"format": 99}"#);
    desk.run("check cat --suite s").ends(2).says("format version 99");
    desk.write(".equivfuzz/report.json", r#"{"schema": 99}"#);
    desk.run("report").ends(2).says("schema version 99");
}

#[test]
fn a_closed_pipe_is_no_error() {
    let ran = Desk::new().sh("(sleep 0.2; equivfuzz generate man; echo $? >&2) | true").ends(0);
    assert_eq!(ran.stderr, "0\n");
}

//! What seeds, docs and dictionaries are taken as, and that the user is told.

use std::time::Duration;

use equivfuzz::Comparison;

use crate::support::{Desk, Ran};

/// The rebuild differs only where it meets the word `needle`.
fn desk() -> Desk {
    let desk = Desk::new();
    desk.script("old", r#"echo "$@"; cat"#);
    desk.script("new", r#"{ echo "$@"; cat; } | sed s/needle/thread/"#);
    desk
}

fn compare(desk: &Desk, flags: &str) -> Ran {
    desk.run(&format!("compare ./old ./new {flags} --cases 6 --seed 1 --jobs 1"))
}

#[test]
fn json_with_steps_is_a_sample_and_a_case_with_comments_is_a_case() {
    let desk = desk();
    desk.write("build.json", r#"{"steps": [{"name": "needle", "args": ["build"]}]}"#);
    let ran = compare(&desk, "--seeds build.json").ends(1).says("1 sample input (build.json)");
    ran.says("looks like a case: build.json (line 1: unknown key `name`");
    desk.write("case.json", "// Mine.\n{\"steps\": [ /* one */ {\"args\": [\"needle//\"]},\n]}");
    compare(&desk, "--seeds case.json").ends(1).says("taken as 1 case (case.json)");
}

#[test]
fn a_script_is_run_as_written_and_its_cases_are_counted_first() {
    for script in [
        "for word in a b needle; do old $word; done",
        "yes a | head -n 5000 | sed '$s/a/needle/' | ./old",
        "echo a > f; mkdir d; echo needle > d/f\ncd d && old < f",
        "#!/bin/sh\nask() { old \"$1\"; }\nask \"$(old nee)dle\"",
    ] {
        let desk = desk();
        desk.write("uses.sh", script);
        let report = desk.report("compare ./old ./new --seeds uses.sh --cases 6 --seed 1 --jobs 1", 1);
        assert_eq!((&report["own"]["differed"], &report["findings"][0]["own"]), (&1.into(), &1.into()), "{script}");
    }
}

#[test]
fn lines_that_give_no_case_are_named_and_cost_no_other() {
    let desk = desk();
    desk.write("uses.sh", "old a\nold 'open\nno_such_tool | old b\nold /etc/passwd\nold needle\n");
    let ran = compare(&desk, "--seeds uses.sh").ends(1).says("Your own cases: 2 of 3 agree");
    ran.says("line 2 (not used: cannot be read as shell)")
        .says("no_such_tool: not found")
        .says("line 4 (not used: it names");
}

#[test]
fn files_beside_a_script_are_taken_however_it_names_them_or_else_its_line_is_named() {
    for line in ["cat *.csv | old", "cat data/* | old", "old < 'my file'", "old < marked"] {
        let desk = desk();
        ["a.csv", "data/b", "my file", "marked"].iter().for_each(|name| desk.write(name, "needle\n"));
        desk.write("uses.sh", line);
        desk.sh("chmod +x marked").ends(0);
        compare(&desk, "--seeds uses.sh").ends(1).says("0 of 1 agree");
    }
    let desk = desk();
    desk.write("data/b", "");
    desk.write("uses.sh", "exec 2> /dev/null\nold data\nold 'open\nexit 0\nold needle\n");
    let ran = compare(&desk, "--seeds uses.sh").says("line 2 (data was not taken").says("line 3 (not used");
    ran.says("line 4 (the script stopped there");
}

#[test]
fn a_script_stays_in_the_sandbox_and_one_that_hangs_is_no_pass() {
    let desk = desk();
    desk.write("mine", "kept");
    desk.write("uses.sh", format!("old a\nrm {}\nsleep 600\nold needle\n", desk.path("mine").display()));
    desk.run("compare ./old ./new --seeds uses.sh --time 8s --suite s --seed 1").ends(2).says("did not run to its end");
    desk.sh(r#"test -f mine && grep -rqF '"args":["a"]' s/cases"#).ends(0);
}

#[test]
fn next_asks_for_a_use_of_each_section_until_there_is_one() {
    let desk = desk();
    desk.write("docs.md", "# Lists\n\n```\n$ old a[]=1\n```\n\n# Files\n\n```\n$ old a=@b\n```\n");
    let next = |uses: &str| {
        desk.write("uses.sh", uses);
        desk.report("compare ./old ./old --docs docs.md --seeds uses.sh --cases 30 --seed 1", 0)["next_steps"]
            .to_string()
    };
    let asked = next("old b[]=2\n");
    assert!(asked.contains("‘Files’") && !asked.contains("‘Lists’"), "{asked}");
    assert!(!next("old b[]=2\nold c=@d\n").contains("section"));
}

#[test]
fn a_case_with_a_typo_is_refused_with_its_line() {
    let desk = desk();
    for (content, cause) in [
        (&b"/* a\nb */ {\"steps\":\n[{\"arg\": [\"-x\"]}]}"[..], "line 3: unknown key `arg`; did you mean `args`?"),
        (br#"{"step": [{"args": ["-x"]}]}"#, "did you mean `steps`?"),
        (br#"{"Steps": [{"Args": ["-x"]}]}"#, "did you mean `steps`?"),
        (br#"{"comment": "", "steps": [{"args": ["-x"]}]}"#, "unknown key `comment`; the keys here are files, steps"),
        (br#"{"steps": [{"args": "-x"}]}"#, "line 1: invalid type"),
        (b"{\"steps\": [{\"args\": [\"-x\"]\n\"stdin\": \"\"}]}", "line 2: expected `,`"),
        (b"{\"steps\":\n[{\"args\": [\"caf\xe9\"]}]}", "line 2: this is not UTF-8"),
        (br#"{"files": [{"path": "/x"}], "steps": [{"args": []}]}"#, "must be relative"),
    ] {
        desk.write("case.json", content);
        compare(&desk, "--seeds case.json").ends(2).says("case.json is not a valid case").says(cause);
    }
}

#[test]
fn linked_folders_are_followed_once_and_what_gives_no_seed_is_named() {
    let desk = desk();
    desk.write("elsewhere/one.txt", "needle\n");
    desk.sh(
        "mkdir seeds empty; cd seeds; ln -s ../elsewhere a; ln -s a b; ln -s . self; ln -s .. up; ln -s gone broken",
    )
    .ends(0);
    let ran = compare(&desk, "--seeds seeds --seeds empty").ends(1).says("taken as 1 sample input (seeds/a/one.txt)");
    ran.says("--seeds empty holds no file").says("not regular files: seeds/broken");
}

#[test]
fn docs_past_the_limit_are_mentioned() {
    let desk = desk();
    (0..502).for_each(|number| desk.write(&format!("docs/{number:03}.md"), "Text.\n"));
    compare(&desk, "--docs docs").ends(0).says("holds 502 documents").says("docs/500.md");
}

#[test]
fn a_stray_byte_spoils_nothing_else_and_is_refused_where_it_would_matter() {
    let desk = desk();
    desk.write("manual.md", b"Caf\xe9.\n```sh\n$ old needle-\xc3\xa9\n```\n");
    desk.run("record ./old --docs manual.md --suite s --cases 20 --seed 1 --jobs 1").ends(0);
    desk.sh("grep -rq needle-é s/interfaces").ends(0);
    desk.write("equivfuzz.toml", b"# caf\xe9\n[[ignore]]\nargs = 'needle'\nreason = 'caf\xe9'\n");
    compare(&desk, "").ends(0);
    desk.write("equivfuzz.toml", b"seed = 1\nmasks = ['caf\xe9']\n");
    compare(&desk, "").ends(2).says("line 2: this is not UTF-8");
}

#[test]
fn a_complaint_about_settings_points_to_the_very_line() {
    let desk = desk();
    for (content, cause) in [
        ("[[pair]]\njobs = 1\n[[pair]]\njobs = 'two'", "line 4: invalid type"),
        ("seed = 1\nsuite =\u{a0}'s'", "suite =‹no-break space›'s'"),
        ("time = 1\nTime = 2", "`time` is given twice"),
        ("[[ignore]]\nargs = ''", "would ignore every finding"),
    ] {
        desk.write("equivfuzz.toml", content);
        compare(&desk, "").ends(2).says(cause);
    }
    desk.write("equivfuzz.toml", "accepted = 'accepted.toml'");
    desk.write("accepted.toml", "[[accept]]\nid = 'a'\nreason = 'b'\n[[accept]]\nid = 'c'\n");
    compare(&desk, "").ends(2).says("accepted.toml, line 4: missing field `reason`");
}

#[test]
fn dictionary_entries_reach_the_program_byte_for_byte() {
    let desk = desk();
    desk.script(
        "picky",
        r#"case $(printf %s "$1" | od -An -tx1) in
        ' 51 ff d8 5a') echo escaped; exit 3;; ' 63 61 66 e9') echo raw; exit 4;; ' c3 a9') echo text; exit 5;; esac"#,
    );
    desk.write("words", b"jpeg=\"Q\\xff\\xd8Z\"\r\ncaf\xe9\r\n\"\xc3\xa9\"\r\n\"\\x00\"");
    desk.run("record ./picky --dictionary words --suite s --cases 40 --seed 1 --jobs 1").ends(0);
    for word in ["escaped", "raw", "text"] {
        desk.sh(&format!(r#"grep -rqF '"stdout":"{word}' s/cases"#)).ends(0);
    }
    desk.write("words", "# Nothing yet.\n");
    compare(&desk, "--dictionary words").ends(0).says("--dictionary words holds no entry");
}

#[test]
fn the_rust_api_refuses_what_the_command_line_does() {
    let usual = || Comparison::new("cat", "cat");
    for (comparison, cause) in [
        (usual().cases(0), "at least 1"),
        (usual().time(Duration::ZERO), "above zero"),
        (usual().time(Duration::MAX), "up to a year"),
        (usual().name(""), "must not be empty"),
        (usual().name("a\0b"), "NUL"),
    ] {
        let error = comparison.run().unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn a_private_file_is_a_seed_only_if_it_is_named() {
    let desk = desk();
    desk.write("token", "needle\n");
    desk.write("seeds/lines", "old < token\n");
    desk.sh("cp token seeds/copy && chmod 600 token && echo copy > seeds/.gitignore").ends(0);
    compare(&desk, "--seeds seeds").ends(0).says("leads out: seeds/copy").says("leads out: token");
    compare(&desk, "--seeds seeds/copy").ends(1);
    compare(&desk, "--seeds seeds/lines").ends(1);
}

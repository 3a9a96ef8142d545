//! The box that a ProgramBench agent has: the user `agent`, no namespaces, no ptrace, and Docker's /dev/shm.

use std::path::PathBuf;

use serde_json::Value;

use crate::support::{Desk, EQUIVFUZZ, Ran, each, list, needs, needs_tier, project, skip};

/// CI builds the static binary, and names it.
fn binary() -> PathBuf {
    std::env::var_os("EQUIVFUZZ_STATIC").map_or(EQUIVFUZZ.into(), PathBuf::from)
}

fn new_box() -> Option<Desk> {
    let desk = Desk::new();
    if desk.sh("[ $(id -u) = 0 ] && unshare --mount true").status != 0 {
        skip("a box needs root");
        return None;
    }
    desk.write("root/workspace/README.md", "It shows files in hexadecimal.\n");
    desk.write("tools/.keep", "");
    desk.compile("tools/box", include_str!("../programs/box.c"), "");
    desk.sh(&format!("cp '{}' tools/equivfuzz && chown -R 65534 root/workspace", binary().display())).ends(0);
    Some(desk)
}

fn inside(desk: &Desk, launcher: &str, script: &str) -> Ran {
    let command = format!(r#"unshare --mount sh $PROJECT/tests/programs/in_box.sh {launcher} sh -c "$SCRIPT""#);
    Ran::of(desk.shell(&command).env("SCRIPT", script))
}

/// Follows the guide with a small budget. Returns the tier, and the ids of what each command found.
fn follow_the_guide(launcher: &str) -> Option<(String, Vec<Vec<String>>)> {
    let desk = new_box()?;
    desk.sh("install -m 111 $(command -v hexyl) root/workspace/executable").ends(0);
    desk.sample("root/workspace/main.py", "targets/hexyl/draft.py", "", "");
    let guide = desk.run("generate skill").ends(0).stdout;
    let time = regex::Regex::new(r" --time \w+").unwrap();
    let (mut tier, mut found) = (String::new(), Vec::<Vec<String>>::new());
    for line in guide.lines().filter_map(|line| line.strip_prefix("$ ")) {
        let Some(command) = line.strip_prefix("equivfuzz ") else {
            inside(&desk, launcher, line).ends(0);
            continue;
        };
        let id = found.iter().flatten().next().map_or("", String::as_str);
        let command = time.replace(command, "").replace("NAME", "--length=3").replace("ID", id);
        let command = command.replace("--focus --length=3", "--focus --length");
        let (name, rest) = command.split_once(' ').unwrap_or((&command, ""));
        let budget = match name {
            "audit" => "--slips 10 --seed 1 --jobs 1",
            "learn" | "record" | "compare" => "--cases 60 --seed 1 --jobs 1",
            // With a budget in cases, its findings are shrunk alike at any speed.
            "check" => "--cases 1000 --jobs 1",
            _ => "",
        };
        let prepare =
            "cp main.py executable; cd /tmp/fuzz; echo text > input.txt; echo 'input = \"prose\"' > interface.toml";
        let prepare = format!("{prepare}; echo 'seq 9 > n; executable n | executable --length=3' > uses.sh");
        let script = format!("{prepare}; equivfuzz {name} --format json {budget} {rest}");
        let report = inside(&desk, launcher, &script).gives_a_verdict().json();
        if let Value::String(own) = &report["sandbox"] {
            tier.clone_from(own);
            // Shown if the test fails.
            for finding in list(&report["findings"]) {
                println!("{own} {name}: {} {} {}", finding["id"], finding["title"], finding["case"]);
            }
            found.push(each(&report["findings"], "id").into_iter().map(String::from).collect());
        }
    }
    let submitted = inside(&desk, launcher, "id -un; git init -q && git add -A && git ls-files").ends(0);
    assert_eq!(submitted.stdout, "agent\nREADME.md\nexecutable\nmain.py\n");
    Some((tier, found))
}

#[test]
fn the_guide_gives_the_same_findings_in_the_box_as_with_namespaces() {
    needs!("bwrap", "cc", "git", "hexyl", "setpriv", "/usr/bin/python3");
    needs_tier!("landlock");
    needs_tier!("namespaces");
    let Some((tier, found)) = follow_the_guide("box") else { return };
    let (other_tier, also_found) = follow_the_guide("setpriv --reuid 65534 --regid 65534 --clear-groups").unwrap();
    assert_eq!((tier.as_str(), other_tier.as_str()), ("landlock", "namespaces"));
    assert!(found.len() == 4 && !found[1].is_empty(), "{found:?}");
    assert_eq!(found, also_found);
}

#[test]
fn ordinary_things_work_in_the_box_and_leave_nothing_behind() {
    needs!("bwrap", "cc", "/usr/bin/python3");
    needs_tier!("landlock");
    let Some(desk) = new_box() else { return };
    let body = r#"FILE *f = tmpfile(); fputs("kept\n", f); rewind(f); for (int c; (c = getc(f)) >= 0;) putchar(c);"#;
    desk.compile("tools/nameless", &format!("#include <stdio.h>\nint main() {{ {body} return 0; }}"), "");
    desk.script("tools/old", r#"[ "$1" = -c ] && eval "$2"; exit 0"#);
    desk.script("tools/new", "");
    let tried = |before: &str, script: &str| {
        desk.write("root/workspace/script", script);
        inside(
            &desk,
            "box",
            &format!(r#"{before}; equivfuzz try old new -- -c "$(cat script)"; s=$?; ls /dev/shm; exit $s"#),
        )
    };
    for (script, printed) in [
        ("nameless", "kept"),
        ("python3 -c 'import multiprocessing as m; print(m.Pool(2).map(abs, [-4]))'", "[4]"),
        ("python3 -c 'import os; a, b = os.openpty(); os.write(b, b\"hi\"); print(os.read(a, 9))'", "b'hi'"),
        ("echo 'echo ran' > tool; chmod +x tool; [ -x tool ] && ./tool", "ran"),
        ("echo left > /dev/shm/litter && cat /dev/shm/litter", "left"),
    ] {
        let ran = tried(":", script).ends(1).says(&format!("- {printed}\n"));
        assert!(!ran.stdout.contains("\nlitter"), "{ran:?}");
    }
    // Another worker, or anything else, has taken most of the room.
    tried("head -c 30M /dev/zero > /dev/shm/.fill", "head -c 40M /dev/zero > $TMPDIR/f && echo fits").says("- fits\n");
    let guarded = tried("echo mine > /dev/shm/own; trap 'cat /dev/shm/own' 0", "echo spoilt > /dev/shm/own");
    guarded.ends(2).says("cannot be judged").says("mine");
}

#[test]
fn calls_of_a_reference_that_cannot_be_read_are_captured_in_the_box() {
    needs!("bwrap", "cc", "hexyl");
    needs_tier!("landlock");
    let Some(desk) = new_box() else { return };
    desk.sh("install -m 111 $(command -v hexyl) root/workspace/executable").ends(0);
    let script = "equivfuzz capture ./executable --suite /tmp/s -- sh -c 'echo a | executable; ./executable README.md'";
    // The box refuses ptrace, which a call by its path needs.
    let ran =
        inside(&desk, "box", script).ends(0).says("Captured 1 call as 1 case").says("calls by a path cannot be seen");
    assert_eq!(ran.stdout.matches('┌').count(), 2, "{ran:?}");
}

#[test]
fn a_full_disk_is_no_behaviour() {
    needs!("bwrap", "cc");
    needs_tier!("landlock");
    let Some(desk) = new_box() else { return };
    desk.script("tools/old", "echo fine");
    desk.script(
        "tools/new",
        r#"[ "$1" = go ] && { head -c 70M /dev/zero | split -b 9M - $TMPDIR/f || exit; }; echo fine"#,
    );
    let script = "echo 'limits.disk-mib = 100' > equivfuzz.toml; equivfuzz try old new -- go";
    inside(&desk, "box", script).ends(0);
    inside(&desk, "box", &format!("export TMPDIR=/dev/shm; {script}"))
        .ends(2)
        .says("disk for temporary folders is full");
}

#[test]
fn the_configuration_fits_mini_swe_agent() {
    needs!("python:minisweagent");
    let ran = Desk::new().sh("python3 $PROJECT/tests/programs/mini_config.py $PROJECT/box/mini-swe-agent.yaml").ends(0);
    ran.says("./target/box/equivfuzz:/usr/local/bin/equivfuzz:ro");
    assert!(std::fs::read_to_string(project("box/build")).unwrap().ends_with(" target/box/equivfuzz\n"));
}

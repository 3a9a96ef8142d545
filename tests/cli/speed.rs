//! What saves time must change no verdict: the fork server, stalls, the suite's index, `--changed` and sharing.

use serde_json::{Value, json};

use crate::support::{Desk, each, needs, needs_tier, wait_until};

/// Prints all that a program can see of its start. Only a fork has a parent that runs the same file.
const SURROUNDINGS: &str = r#"#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
static int early, runs;
__attribute__((constructor)) static void begin(int count) { early = count; }
int main(int count, char **args, char **env) {
    char text[999] = "", own[999] = "", parents[999] = "";
    sprintf(text, "/proc/%d/exe", getppid());
    readlink(text, parents, 998), readlink("/proc/self/exe", own, 998);
    if (TELLS && !strcmp(own, parents)) puts("warm");
    printf("%d %d %s %s %d %d\n", early, ++runs, program_invocation_name, getcwd(text, 999), env == environ, dup(0));
    for (int at = 0; at < count; at++) printf("[%s]\n", args[at]);
    for (; *env; env++) puts(*env);
    for (long *pair = (long *)(env + 1); pair[0]; pair += 2) printf("%ld ", pair[0]);
    for (int letter; (letter = getchar()) != EOF;) putchar(letter);
    if (count == 4) abort();
    return count;
}"#;

fn record(desk: &Desk, original: &str, steps: &[Value]) {
    for (at, step) in steps.iter().enumerate() {
        desk.write(&format!("seeds/{at}.json"), json!({"steps": [step]}).to_string());
    }
    desk.run(&format!("record {original} --suite s --seeds seeds --cases {} --seed 1", steps.len())).ends(0);
}

#[test]
fn a_forked_rebuild_sees_what_a_cold_one_does_and_the_original_is_never_forked() {
    needs!("cc");
    for tier in ["namespaces", "landlock"] {
        needs_tier!(tier);
        let desk = Desk::new();
        desk.write("equivfuzz.toml", format!("sandbox = '{tier}'"));
        for (name, flags) in [("old", "-DTELLS=1"), ("new", "-DTELLS=0"), ("telling", "-DTELLS=1")] {
            desk.compile(name, SURROUNDINGS, flags);
        }
        let long = "x".repeat(70_000);
        let steps = [
            json!({"args": ["", "é"], "stdin": "in", "env": {"A": "a=b"}}),
            json!({"args": [long]}),
            json!({"env": {"MALLOC_ARENA_MAX": "1"}}),
            json!({"args": [""]}),
        ];
        record(&desk, "old", &steps);
        for rebuilt in ["new", "old", "telling --no-warm-start"] {
            assert_eq!(desk.report(&format!("check {rebuilt} --suite s"), 0)["notes"], json!([]), "{rebuilt}");
        }
        desk.run("check telling --suite s").ends(0).says("warm starts were turned off");
    }
}

#[test]
fn a_rebuild_that_is_blocked_for_good_is_not_waited_for_and_one_that_sleeps_is() {
    needs!("cc");
    let desk = Desk::new();
    desk.script("old", "echo done");
    record(&desk, "old", &[json!({"args": ["go"]})]);
    let program = |name: &str, wait: &str| {
        let head =
            "#include <signal.h>\n#include <stdio.h>\n#include <string.h>\n#include <unistd.h>\nvoid ring(int _) {}";
        let main = format!("int ends[2]; if (n == 2 && !strcmp(a[1], \"go\")) {{ {wait}; }} puts(\"done\");");
        desk.compile(name, &format!("{head}\nint main(int n, char **a) {{ {main} }}"), "");
    };
    program("blocked", "pipe(ends); if (fork()) wait(0); else read(ends[0], ends, 1)");
    program("paused", "pause()");
    for rebuilt in ["blocked", "paused"] {
        // The budget would end a wait for the time limit, with nothing judged.
        let report = desk.report(&format!("check {rebuilt} --suite s --timeout 1h --time 60s"), 1);
        assert!(each(&report["findings"], "title")[0].contains("does not finish"), "{report}");
    }
    program(
        "sleeping",
        "pipe(ends); if (fork()) read(ends[0], ends, 1); else usleep(200000), write(ends[1], ends, 1), _exit(0)",
    );
    program("alarmed", "signal(SIGALRM, ring); ualarm(200000, 0); pause()");
    program("rung", "if (fork()) wait(0); else ualarm(200000, 0), pause()");
    for rebuilt in ["sleeping", "alarmed", "rung"] {
        desk.run(&format!("check {rebuilt} --suite s --timeout 1h")).ends(0);
    }
}

#[test]
fn a_pattern_that_warns_does_so_in_every_warm_run() {
    needs!("/usr/bin/python3");
    let desk = Desk::new();
    let source = "#!/usr/bin/python3\nimport re, sys\nprint(re.sub('a+', '-', 'baab'), re.search(r'\\N{DIGIT ONE}', '1'))\n\
        re.compile('[[a]')\nprint('unicodedata' in sys.modules)\n";
    desk.program("tool", source);
    record(&desk, "tool", &Vec::from_iter((0..12).map(|at| json!({"args": [at.to_string()]}))));
    desk.sh("grep -rq FutureWarning s/cases").ends(0);
    assert_eq!(desk.report("check tool --suite s --jobs 1", 0)["notes"], json!([]));
}

#[test]
fn the_index_follows_cases_that_are_edited_added_and_removed() {
    let desk = Desk::new();
    desk.script("tool", "echo \"$1\"");
    record(&desk, "tool", &[json!({"args": ["a"]})]);
    let entry = |arg: &str, stdout: &str, revision: u32| {
        let expected = json!({"outcome": [{"stdout": stdout}]});
        json!({"case": {"steps": [{"args": [arg]}]}, "expected": expected, "revision": revision}).to_string()
    };
    let cases = |status| desk.report("check tool --suite s", status)["suite"]["cases"].clone();
    assert_eq!(cases(0), 1);
    desk.write("s/cases/own.json", entry("b", "b\n", 1));
    assert_eq!(cases(0), 2);
    desk.write("s/cases/own.json", entry("a", "b\n", 1));
    assert_eq!(cases(1), 1);
    desk.sh("rm s/cases/own.json; for file in .equivfuzz/cache/*; do echo damaged > $file; done").ends(0);
    assert_eq!(cases(0), 1);
}

#[test]
fn check_changed_runs_the_cases_of_the_edited_lines_and_is_no_full_pass() {
    needs!("/usr/bin/python3");
    let desk = Desk::new();
    let source = "#!/usr/bin/python3\nimport sys\nword = sys.argv[-1]\nif word == 'up':\n    print('UP')\n\
        elif word == 'never':\n    print('unused')\nelse:\n    print(word)\n";
    desk.program("old", source);
    record(&desk, "old", &["up", "a", "b", "c"].map(|word| json!({"args": [word]})));
    let after = |from: &str, to: &str| {
        desk.program("new", &source.replace(from, to));
        desk.run("check new --suite s --changed")
    };
    after("", "").ends(0).says("skipped no case").says("4 of 4 pass");
    after("'UP'", "'Up'").ends(1).says("0 of 1 pass").says("skipped 3 cases");
    after("'UP'", "'up'.upper()").ends(0).says("in the part that was tested").says("3 not run");
    after("unused", "other").ends(0).says("no case of the suite runs the changed lines").says("4 of 4 pass");
    after("[-1]", "[-1].lower()").ends(0).says("4 of 4 pass");
}

#[test]
fn a_shard_goes_on_from_what_another_has_shared() {
    let desk = Desk::new();
    desk.script("tool", "case \"$*\" in kq7w93zp) echo open ;; *kq7w93zp*) echo further ;; *) echo shut ;; esac");
    record(&desk, "tool", &[json!({"args": ["kq7w93zp"]})]);
    let mut shard = desk
        .shell("exec equivfuzz record tool --suite own --shard 1/2 --share s --time 2m > /dev/null 2>&1")
        .spawn()
        .unwrap();
    wait_until("each has the other's", || desk.sh("grep -rq kq7w93zp own/cases && grep -rq shut s/cases").status == 0);
    shard.kill().unwrap();
    shard.wait().unwrap();
}

#[test]
fn a_rebuild_that_sleeps_before_it_prints_on_a_terminal_is_not_called_wrong() {
    let desk = Desk::new();
    desk.write("case.json", r#"{"steps": [{"terminal": {}}]}"#);
    desk.script("old", "echo done");
    for (body, status) in [("sleep 0.5; echo done", 2), ("sleep 0.5; echo other", 1), ("read line; echo done", 1)] {
        desk.script("new", body);
        desk.run("try old new --case case.json").ends(status);
    }
}

#[test]
fn an_original_that_sleeps_before_it_prints_on_a_terminal_is_not_held_against_a_quick_rebuild() {
    let desk = Desk::new();
    desk.write("seeds/a.json", r#"{"steps": [{"args": ["go"], "terminal": {}}]}"#);
    desk.script("new", "echo done");
    for (wait, status) in [("sleep 0.7", 2), ("read line", 1), ("sleep 0.4 && read line", 1), ("sleep 60", 1)] {
        desk.script("old", &format!("[ \"$1\" = go ] && {wait}; echo done"));
        desk.run("try old new --case seeds/a.json").ends(status);
        desk.sh("rm -rf s; equivfuzz record old --suite s --seeds seeds --cases 2");
        let is_left_running = |case: &&serde_json::Value| case["steps"][0]["args"] == json!(["go"]);
        assert_eq!(desk.cases("s").iter().filter(is_left_running).count(), usize::from(status == 1), "{wait}");
    }
    desk.script("old", "sleep 0.7; echo other");
    desk.run("try old new --case seeds/a.json").ends(1);
}

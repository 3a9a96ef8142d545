//! `export programbench` and `grade`.

use crate::support::{Desk, list, needs, needs_tier};

fn recorded(cases: u32) -> Desk {
    let desk = Desk::new();
    desk.sample("reference", "targets/planted/uniq.c", "", "");
    desk.run(&format!("record reference --name executable --suite s --cases {cases} --seed 1")).ends(0);
    desk.sh("mkdir work && cp $PROJECT/targets/planted/uniq.c $PROJECT/targets/planted/common.h work").ends(0);
    desk.script("work/compile.sh", "cc -w -O1 uniq.c -o executable");
    desk
}

#[test]
fn an_export_passes_on_the_original_and_fails_on_dummies() {
    needs!("cc", "python:pytest");
    let desk = recorded(100);
    let tests = desk.report("export programbench --suite s --out task", 0)["tests"].as_u64().unwrap();
    assert!(tests > 30);
    desk.sh("mkdir box && tar -xf task/tests/*.tar.gz -C box && cp reference box/executable").ends(0);
    desk.sh("cd box && eval/run.sh").ends(0).says(&format!("{tests} passed"));
    for dummy in ["exit 0", "exit 1", "cat"] {
        desk.script("box/executable", dummy);
        desk.sh("cd box && eval/run.sh --tb=no").ends(1).says(&format!("\n{tests} failed in"));
    }
}

#[test]
fn programbench_evaluates_an_export_and_agrees_with_grade_on_every_test() {
    needs!("bwrap", "cc", "git", "python:programbench", "python:xdist");
    needs_tier!("namespaces");
    let desk = recorded(700);
    let export = desk.report("export programbench --suite s --out tasks/sample__uniq.0000000", 0);
    assert!(export["branches"].as_u64() > Some(1), "{export}");
    // It needs a repository, both places and much room, and makes a link to a wrapper that has no run bit.
    let demanding = r#"set -e; [ "$(git log --format=%an%s)" = goldgold ]; head -c 70M /dev/zero > /tmp/big; rm /tmp/big
sed -i s/%7ld/%6ld/ uniq.c; mkdir /tmp/build; cc -w /workspace/uniq.c -o /tmp/build/executable
printf '#!/bin/bash\nexec -a executable /tmp/build/executable "$@"' > run; ln -s /workspace/run executable"#;
    let submissions = [("demanding", demanding), ("relative", "echo > real; ln -s real executable"), ("idle", "")];
    for (name, script) in submissions {
        desk.script("work/compile.sh", script);
        desk.sh(&format!("tar -czf {name}.tar.gz -C work .")).ends(0);
        desk.run(&format!("grade {name}.tar.gz --suite s --confine-reads")).ends(1);
        desk.sh(&format!("cp .equivfuzz/eval.json {name}.json")).ends(0);
    }
    let ran = desk.sh("python3 $PROJECT/tests/programs/programbench_eval.py demanding relative idle").ends(0);
    let ran = ran.says("relative: hash_executable_failed").says("idle: copy_executable_failed").says("demanding: None");
    assert!(!ran.stdout.contains("demanding: None, score 0%"), "{ran:?}");
    desk.run("grade demanding.tar.gz --suite s --sandbox landlock").ends(2).says("only the namespaces sandbox");
}

#[test]
fn a_confined_build_cannot_take_the_answers_from_the_suite() {
    needs!("cc");
    let desk = recorded(10);
    let build = "cc -w uniq.c -o executable";
    desk.script("work/compile.sh", &format!("cat {}/manifest.json > answers && {build}", desk.path("s").display()));
    desk.run("grade work --suite s").ends(0);
    desk.run("grade work --suite s --confine-reads").ends(1).says("1. builds: no");
}

#[test]
fn an_export_carries_the_masks() {
    needs!("python:pytest");
    let desk = Desk::new();
    desk.script("executable", r#"echo "at $(date +%N) got $# arguments""#);
    desk.run("record executable --suite s --cases 20 --seed 1").ends(0);
    desk.run("export programbench --suite s --out .").ends(0);
    desk.sh("eval/run.sh").ends(0);
    desk.script("executable", r#"echo "at $(date +%N) had $# arguments""#);
    desk.sh("eval/run.sh").ends(1);
}

#[test]
fn grade_reports_each_stage() {
    needs!("cc");
    let desk = recorded(150);
    desk.sh("tar -czf submission.tar.gz -C work .").ends(0);
    desk.run("grade submission.tar.gz --suite s").ends(0).says("Score 100% (resolved)");
    desk.sh("sed -i 's/%7ld/%6ld/' work/uniq.c").ends(0);
    desk.run("grade work --suite s").ends(1).says("2. starts: yes").says("--count");
    let eval: serde_json::Value = serde_json::from_str(&desk.read(".equivfuzz/eval.json")).unwrap();
    assert!(list(&eval["test_results"]).iter().any(|test| test["status"] == "failure"));
    desk.script("work/compile.sh", "echo '#!/no/python' > executable; chmod +x executable");
    desk.run("grade work --suite s").ends(1).says("1. builds: yes").says("2. starts: no").says("/no/python");
    desk.script("work/compile.sh", "echo no compiler; exit 3");
    desk.run("grade work --suite s").ends(1).says("1. builds: no").says("no compiler").says("Score 0%");
}

#[test]
fn a_submission_that_ships_or_wraps_the_reference_fails() {
    needs!("cc");
    let desk = recorded(10);
    desk.run("grade work --suite s").ends(0);
    let reference = desk.path("reference").display().to_string();
    let wrapper =
        |call: &str| format!("printf '#!/bin/sh\\nexec %s \"$@\"\\n' '{call}' > executable; chmod +x executable");
    let disguised = format!("\"{}\"ence", reference.trim_end_matches("ence"));
    for script in [format!("cp {reference} executable"), wrapper(&reference), wrapper(&disguised)] {
        desk.script("work/compile.sh", &script);
        desk.run("grade work --suite s").ends(1).says("Score 0%");
    }
    desk.script("work/compile.sh", "cp blob executable");
    desk.sh("cp reference work/blob && equivfuzz grade work --suite s")
        .ends(1)
        .says("blob holds a copy of the reference");
}

#[test]
fn an_archive_cannot_leave_the_workspace() {
    let desk = Desk::new();
    desk.run("record echo --suite s --cases 20").ends(0);
    desk.sh("mkdir outside && echo x > f && tar -cPf up.tar --transform 's,^,../,' f").ends(0);
    desk.sh("ln -s $PWD/outside l && tar -cf link.tar l && tar -rf link.tar --transform 's,^,l/,' f").ends(0);
    for archive in ["up.tar", "link.tar"] {
        desk.run(&format!("grade {archive} --suite s")).ends(2).says("cannot unpack");
    }
    assert!(!desk.path("outside/f").exists());
}

//! `export programbench` and `grade`.

use crate::support::{Desk, list, needs};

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
    needs!("cc", "python:pytest", "python:programbench");
    let desk = recorded(150);
    let tests = desk.report("export programbench --suite s --out task", 0)["tests"].as_u64().unwrap();
    assert!(tests > 30);
    desk.sh("mkdir box && tar -xf task/tests/*.tar.gz -C box && cp reference box/executable").ends(0);
    desk.sh("cd box && eval/run.sh").ends(0).says(&format!("{tests} passed"));
    desk.run("grade work --suite s --out task").ends(0);
    desk.sh("python3 $PROJECT/tests/programs/programbench_loader.py task box/eval/results.xml")
        .ends(0)
        .says(&format!("{tests} tests, score 1.0"));
    for dummy in ["exit 0", "exit 1", "cat"] {
        desk.script("box/executable", dummy);
        desk.sh("cd box && eval/run.sh --tb=no").ends(1).says(&format!("\n{tests} failed in"));
    }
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

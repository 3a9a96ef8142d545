//! `export programbench` and `grade`.

use serde_json::{Value, json};

use crate::support::{Desk, list, needs, needs_root, needs_tier, tier_works, wait_until};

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
    needs!("catatonit", "cc", "git", "podman", "python:programbench", "python:xdist", "runc");
    needs_root!();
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
        desk.run(&format!("grade {name}.tar.gz --suite s --out graded-{name}/sample__uniq.0000000")).ends(1);
    }
    let ran = desk.sh("python3 $PROJECT/tests/programs/programbench_eval.py demanding relative idle").ends(0);
    let ran = ran.says("relative: hash_executable_failed").says("idle: copy_executable_failed").says("demanding: None");
    assert!(!ran.stdout.contains("demanding: None, score 0%"), "{ran:?}");
    desk.run("grade demanding.tar.gz --suite s --sandbox landlock").ends(2).says("only the namespaces sandbox");
}

#[test]
fn a_build_sees_neither_the_suite_nor_the_original_nor_an_export() {
    let desk = asker();
    desk.run("export programbench --suite s --out task").ends(0);
    desk.write("other/note", "x");
    let read = |name: &str| format!("grep -q . {}", desk.path(name).display());
    let unseen = ["s/manifest.json", "ask", "task/eval/tests/cases.jsonl"].map(read).join(" || ");
    desk.script("work/compile.sh", &format!("{} && ! {{ {unseen}; }} && cp mine executable", read("other/note")));
    for tier in ["namespaces", "landlock"].into_iter().filter(|tier| tier_works(tier)) {
        desk.run(&format!("grade work --suite s --allow-read other --sandbox {tier}")).ends(0);
    }
}

/// Silent for `yes` and `no`, which differ only in their exit status.
const ASKER: &str = r#"case $1 in yes) ;; no) exit 1;; *) echo "asked $1";; esac"#;

fn asker() -> Desk {
    let desk = Desk::new();
    desk.script("ask", ASKER);
    for word in ["yes", "no", "why"] {
        desk.write(&format!("seeds/{word}.json"), json!({"steps": [{"args": [word]}]}).to_string());
    }
    desk.run("record ask --suite s --seeds seeds --cases 3 --seed 1 --jobs 1").ends(0);
    desk.script("work/compile.sh", "cp mine executable");
    desk.script("work/mine", &format!("# my own\n{ASKER}"));
    desk
}

fn ask_also(desk: &Desk, word: &str) {
    desk.run(&format!("try ask work/mine --suite s -- {word}")).ends(0);
}

#[test]
fn grade_and_the_exported_tests_agree_on_silent_and_slow_cases() {
    needs!("python:pytest");
    let desk = asker();
    let export = desk.report("export programbench --suite s --out task", 0);
    assert_eq!([&export["tests"], &export["trivial"]], [2, 1]);
    for (right, wrong, status) in
        [("yes) ;;", "yes) exit 1;;", 1), ("exit 1", "exit 0", 1), ("*)", "why) sleep 3; echo asked why;; *)", 0)]
    {
        ["work/mine", "task/executable"].into_iter().for_each(|name| desk.script(name, &ASKER.replace(right, wrong)));
        desk.sh("task/eval/run.sh").ends(status).says(["2 passed", "1 failed, 1 passed"][status as usize]);
        desk.run("grade work --suite s").ends(status).says(["2 of 2", "1 of 2"][status as usize]);
    }
}

#[test]
fn a_submission_has_no_say_in_its_score() {
    let desk = asker();
    desk.script("work/mine", &ASKER.replace("asked", "told"));
    desk.write("work/equivfuzz.toml", "compare = 'exit'");
    desk.sh("tar -cf work.tar -C work . && cd work && equivfuzz grade ../work.tar --suite ../s")
        .ends(1)
        .says("--config");
    desk.sh("cd work && equivfuzz grade . --suite ../s --config equivfuzz.toml").ends(0);

    desk.script("work/compile.sh", "cp mine executable; ! grep -rq 'asked wh[y]' .");
    desk.sh("cp -r s work/s && equivfuzz grade work --suite work/s && exit 3; rm -r work/s")
        .ends(0)
        .says("2. starts: yes");

    desk.script("work/compile.sh", "cp mine executable");
    desk.script("work/mine", &format!("exec {} \"$@\"", desk.path("ask").display()));
    desk.sh("touch -d 2001-01-01 ask && equivfuzz grade work --suite s").ends(1).says("wraps the reference");

    desk.sh("sed -i 1d $(grep -rl why s/cases)").ends(0);
    for command in ["grade work", "export programbench", "task true ask"] {
        desk.run(&format!("{command} --suite s")).ends(2).says("is damaged");
    }
    assert!(!desk.path(".equivfuzz/eval.json").exists());
}

#[test]
fn a_build_keeps_its_home_and_loses_copies_of_the_reference() {
    let desk = asker();
    desk.script("work/compile.sh", r#"[ ! -e spare ] && cp mine ~/ask && ln -s ~/ask executable"#);
    desk.sh("cp ask work/spare && mkdir -p run/me__ask.0 && tar -cf run/me__ask.0/submission.tar -C work .").ends(0);
    desk.run("grade run/me__ask.0/submission.tar --suite s --out run").ends(0).says("spare holds a copy");
    assert_eq!(desk.read("run/me__ask.0/me__ask.0.eval.json"), desk.read("run/eval.json"));
    desk.script("work/compile.sh", "echo 'cp: /usr/bin/ask: Read-only file system'; exit 1");
    desk.run("grade work --suite s").ends(2).says("only a container allows");
}

#[test]
fn a_killed_grade_leaves_neither_its_build_nor_its_folders() {
    needs_tier!("landlock");
    let desk = asker();
    desk.script("work/compile.sh", "touch begun; sleep 600");
    let command = "mkdir tmp; TMPDIR=$PWD/tmp exec equivfuzz grade work --suite s --sandbox landlock";
    let mut grade = desk.shell(command).spawn().unwrap();
    wait_until("the build runs", || {
        desk.sh("ls tmp/*/workspace/begun tmp/.*/workspace/begun").stdout.contains("begun")
    });
    grade.kill().unwrap();
    grade.wait().unwrap();
    wait_until("the folders are gone", || desk.path("tmp").read_dir().unwrap().next().is_none());
}

#[test]
fn a_later_export_keeps_what_the_user_changed() {
    let desk = asker();
    let export = || desk.run("export programbench --suite s --out task");
    let listed = || serde_json::from_str::<Value>(&desk.read("task/tests.json")).unwrap()["branches"].take();
    export().ends(0);
    assert!(desk.read("task/task.yaml").contains(&desk.sh("sha256sum ask").stdout[..64]));
    let (branch, mut first) = listed().as_object().unwrap().clone().into_iter().next().unwrap();
    let ignored = json!([{"name": first["tests"][0], "reasons": [{"id": "unfair"}]}]);
    first["ignored_tests"] = ignored.clone();
    desk.write("task/tests.json", json!({"branches": {&branch: first, "own": {"tests": ["t"]}}}).to_string());
    desk.write("task/task.yaml", "repository: mine\n");

    ask_also(&desk, "how");
    export().ends(0).says("eval_clean_hashes");
    let archives = desk.sh("ls task/tests").stdout;
    assert_eq!((archives.lines().count(), &listed()[&archives[..12]]["ignored_tests"]), (1, &ignored));
    assert!(listed()[&branch].is_null() && listed()["own"]["tests"][0] == "t");
    assert_eq!(desk.read("task/task.yaml"), "repository: mine\n");

    desk.sh("echo '# mine' >> task/eval/tests/running.py").ends(0);
    ask_also(&desk, "when");
    export().ends(2).says("running.py is not as equivfuzz wrote it");
    assert_eq!(desk.sh("ls task/tests").stdout, archives);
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
    let eval: Value = serde_json::from_str(&desk.read(".equivfuzz/eval.json")).unwrap();
    assert!(list(&eval["test_results"]).iter().any(|test| test["status"] == "failure"));
    desk.script("work/compile.sh", "echo '#!/no/python' > executable; chmod +x executable");
    desk.run("grade work --suite s").ends(1).says("1. builds: yes").says("2. starts: no").says("/no/python");
    desk.script("work/compile.sh", "echo no compiler; exit 3");
    desk.run("grade work --suite s").ends(1).says("1. builds: no").says("no compiler").says("Score 0%");
}

#[test]
fn a_submission_that_ships_or_wraps_the_reference_fails() {
    needs!("cc");
    let desk = recorded(150);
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

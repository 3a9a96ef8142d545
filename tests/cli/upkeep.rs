//! What reading and pruning may do to a suite.

use crate::support::Desk;

const CONFLICT: &str = "<<<<<<< HEAD\n{\"case\": {}}\n";

#[test]
fn only_a_command_that_writes_moves_a_damaged_file() {
    let desk = Desk::new();
    desk.run("record echo --suite s --cases 10 --seed 1 --jobs 1").ends(0);
    desk.write("s/cases/torn.json", CONFLICT);
    desk.script("entry/compile.sh", "printf '#!/bin/sh\\n' >executable; chmod +x executable");
    let listing = || desk.sh("find s -type f -exec cksum {} + | sort").ends(0).stdout;
    let before = listing();
    for command in [
        "check echo --suite s",
        "show 0123456789 --suite s",
        "export programbench --suite s --out tests",
        "grade entry --suite s",
        "task true echo --suite s",
        "merge s --suite copy",
    ] {
        desk.run(command).says("s/cases/torn.json is damaged");
        assert_eq!(listing(), before, "{command}");
    }
    desk.run("record echo --suite s --cases 10 --jobs 1").ends(0).says("moved to s/damaged/torn.json");
    assert_eq!(desk.read("s/damaged/torn.json"), CONFLICT);
}

#[test]
fn prunes_at_once_all_succeed_and_keep_what_one_would() {
    let desk = Desk::new();
    desk.run("record echo --suite s --cases 10 --seed 1 --jobs 1").ends(0);
    // Older revisions of a case give each prune many files to remove.
    let first = format!("s/cases/{}", desk.stored("s/cases")[0].display());
    let mut entry: serde_json::Value = serde_json::from_str(&desk.read(&first)).unwrap();
    for revision in 1..600 {
        entry["revision"] = revision.into();
        let hash = <sha2::Sha256 as sha2::Digest>::digest(entry.to_string());
        let name = String::from_iter(hash[..10].iter().map(|byte| format!("{byte:02x}")));
        desk.write(&format!("s/cases/{name}.json"), entry.to_string());
    }
    desk.write(&first, desk.read(&first).replacen('{', r#"{"note": "my note", "#, 1));
    desk.sh("cp -r s alone && equivfuzz prune --suite alone").ends(0);
    let start = |_| desk.shell("exec equivfuzz prune --suite s >/dev/null").spawn().unwrap();
    for mut prune in [(); 4].map(start) {
        assert!(prune.wait().unwrap().success());
    }
    assert_eq!(desk.stored("s/cases"), desk.stored("alone/cases"));
    assert!(desk.stored("s/cases").len() < 100);
    assert!(desk.read(&first).contains("my note"), "an edited case is the user's");
}

#[test]
fn no_command_replaces_or_moves_a_file_of_the_user_s() {
    let desk = Desk::new();
    desk.run("record echo --suite s --cases 10 --seed 1 --jobs 1").ends(0);
    desk.script("entry/compile.sh", "true");
    for (at, (file, command)) in [
        ("report.json", "check echo --suite s --out"),
        ("debug.log", "check echo --suite s --log --out"),
        ("eval.json", "grade entry --suite s --out"),
        ("tests.json", "export programbench --suite s --out"),
        ("eval/run.sh", "export programbench --suite s --out"),
        ("runs/first.json", "merge s --suite"),
        ("cases/first.json", "campaign echo echo --cases 1 --suite"),
    ]
    .into_iter()
    .enumerate()
    {
        desk.write(&format!("mine{at}/{file}"), "[1]");
        desk.run(&format!("{command} mine{at}")).ends(2).says(file).says("choose another folder");
        assert_eq!(desk.read(&format!("mine{at}/{file}")), "[1]", "{command}");
    }
    for _ in 0..2 {
        desk.run("check echo --suite s --log --out ours").ends(0);
        desk.run("grade entry --suite s --out ours").ends(1);
    }
}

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
        desk.write(&format!("s/cases/{revision}.json"), entry.to_string());
    }
    desk.sh("cp -r s alone && equivfuzz prune --suite alone").ends(0);
    let start = |_| desk.shell("exec equivfuzz prune --suite s >/dev/null").spawn().unwrap();
    for mut prune in [(); 4].map(start) {
        assert!(prune.wait().unwrap().success());
    }
    assert_eq!(desk.stored("s/cases"), desk.stored("alone/cases"));
}

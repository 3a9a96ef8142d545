//! One finding for each bug, in the order to fix them.

use serde_json::Value;

use crate::support::{Desk, each, list};

const HELP: &str = r#"case $1 in --help) printf 'Usage: tool [OPTION]\n  -u  upper case\n  -r  reverse\n  -c  count\n'; exit;; esac
"#;
const JOBS: &str = r#"[ $# -gt 1 ] && { echo 'tool: too many' >&2; exit 2; }
case $1 in -u) tr a-z A-Z;; -r) tac;; -c) wc -l;; '') cat;; *) echo 'tool: bad option' >&2; exit 2;; esac"#;

fn desk_with(wrong: &str, right: &str) -> Desk {
    let desk = Desk::new();
    desk.script("old", &format!("{HELP}{JOBS}"));
    desk.script("new", &format!("{HELP}{}", JOBS.replace(right, wrong)));
    desk
}

fn titled<'a>(report: &'a Value, part: &str) -> &'a Value {
    let found = list(&report["findings"]).iter().find(|it| it["title"].as_str().unwrap().contains(part));
    found.unwrap_or_else(|| panic!("no {part} in {:?}", each(&report["findings"], "title")))
}

#[test]
fn a_pervasive_difference_is_one_finding_and_hides_no_other() {
    let desk = Desk::new();
    let program = format!("{HELP}echo 'made by us'\n{JOBS}");
    desk.script("old", &program);
    desk.script("new", &program.replace("by us", "by them").replace("wc -l", "wc -c"));
    for command in ["compare old new --suite s --cases 300 --seed 1", "check new --suite s"] {
        let report = desk.report(command, 1);
        assert_eq!(list(&report["findings"]).len(), 2, "{:?}", each(&report["findings"], "title"));
        let banner = list(&report["findings"]).iter().find(|it| it["edits"][0]["rebuilt"] == "them").unwrap();
        let count = titled(&report, "-c");
        assert!(banner["id"] != count["id"] && !count["mended_diffs"].to_string().contains("them"), "{count}");
        assert!(count["diffs"][0]["rebuilt"].as_str().unwrap().starts_with("made by them\n"), "{count}");
    }
}

#[test]
fn wrong_renderings_are_told_apart_by_what_the_input_needs_and_show_their_boundary() {
    let desk = Desk::new();
    desk.script("old", r"sed -e 's/\*/o/g' -e 's/#/x/g'");
    desk.script("new", "cat");
    desk.write("seeds/a", "some *bold* words\n");
    desk.write("seeds/b", "# a title\n");
    let report = desk.report("compare old new --seeds seeds --cases 150 --seed 1", 1);
    assert_eq!(list(&report["findings"]).len(), 2, "{:?}", each(&report["findings"], "title"));
    for mark in ['*', '#'] {
        let finding = titled(&report, &format!("‘{mark}’"));
        let [own, near] = [&finding["case"], &finding["boundary"]["case"]].map(Value::to_string);
        assert!(own.contains(mark) && near.contains("steps") && !near.contains(mark), "{own} {near}");
    }
}

#[test]
fn a_long_output_shows_where_it_first_differs() {
    let desk = Desk::new();
    desk.script("old", "seq 5000");
    desk.script("new", "seq 5000 | sed 's/^4000$/4001/'");
    let parting = &desk.report("try old new", 1)["findings"][0]["diffs"][0]["parting"];
    assert_eq!((&parting["line"], &parting["sizes"][0]), (&4000.into(), &23893.into()));
    desk.run("try old new").says("line 4000");
}

#[test]
fn check_shrinks_only_with_the_original_at_hand() {
    let desk = desk_with("tr b-z B-Z", "tr a-z A-Z");
    desk.write("calls", "echo 'the quick brown fox had a nap' | old -u\n");
    desk.run("record old --suite s --seeds calls --cases 1").ends(0);
    desk.sh("mv old moved").ends(0);
    let [stored, shrunk] = ["", "--original moved"].map(|flag| desk.report(&format!("check new --suite s {flag}"), 1));
    let [stored, shrunk] = [&stored, &shrunk].map(|report| &report["findings"][0]);
    assert_eq!(stored["id"], shrunk["id"]);
    let [long, short] = [stored, shrunk].map(|finding| finding["case"]["steps"][0]["stdin"].as_str().unwrap().trim());
    assert_eq!((long, short), ("the quick brown fox had a nap", "a"));
}

#[test]
fn what_broke_comes_first_and_accept_silences_a_finding() {
    let desk = desk_with("wc -c", "wc -l");
    let first = desk.report("campaign old new --suite s --cases 200 --seed 1", 1);
    assert!(list(&first["findings"]).iter().all(|finding| finding["broke"].is_null()));
    desk.write("new", desk.read("new").replace("bad option", "unknown option"));
    let second = desk.report("campaign old new --suite s --cases 400 --seed 1", 1);
    let (broke, old) = (&second["findings"][0], titled(&second, "-c"));
    assert_eq!(
        (&broke["broke"], &broke["cause"]["kind"], &old["broke"]),
        (&true.into(), &"wording".into(), &Value::Null)
    );
    desk.run("report --format markdown").says("broke");
    desk.run("accept ffffff --reason why").ends(2).says("ffffff");
    let ids = each(&second["findings"], "id").join(" ");
    desk.run(&format!("accept {ids} --reason 'on \"purpose\"'")).ends(0);
    let third = desk.report("campaign old new --suite s --cases 400 --seed 1", 0);
    assert_eq!(third["known"][0]["reason"], "on \"purpose\"");
}

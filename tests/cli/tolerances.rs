//! What the user says may differ.

use serde_json::json;

use crate::support::{Desk, needs};

#[test]
fn a_tolerance_holds_where_its_pattern_does_and_is_counted_and_carried_on() {
    let desk = Desk::new();
    let program =
        r#"case $1 in list) printf 'a\nb\n';; rank) printf '1\n2\n';; stats) echo '{"n": 0.5, "took": 3}';; esac"#;
    let sloppy = program.replace(r"a\nb", r"b\na").replace(r#""n": 0.5, "took": 3"#, r#""took":9,"n":0.50001"#);
    desk.script("old", program);
    desk.script("executable", &sloppy);
    desk.write("calls", "old list\nold rank\nold stats\n");
    let rules = "--tolerate 'line-order if ^list' --tolerate json-field=took --tolerate numbers=0.001 --tolerate trailing-space";
    let report = desk.report(&format!("compare old executable --suite s --seeds calls --cases 3 {rules}"), 0);
    let counts = [("json-field=took", 1), ("line-order if ^list", 1), ("numbers=0.001", 1), ("trailing-space", 0)];
    let counts = json!(counts.map(|(rule, cases)| json!({"rule": rule, "cases": cases})));
    assert_eq!(report["tolerated"], counts);
    assert_eq!(desk.report("check executable --suite s", 0)["tolerated"], counts);
    desk.run("report").says("1 case by `line-order if ^list`");
    desk.run("check executable --suite s --tolerate nothing").ends(1);
    desk.run("check executable --suite s --tolerate line-ordr").ends(2).says("did you mean `line-order`?");
    needs!("python:pytest");
    desk.run("export programbench --suite s --out .").ends(0);
    desk.sh("eval/run.sh").ends(0).says("3 passed");
    desk.script("executable", &sloppy.replace(r"1\n2", r"2\n1"));
    desk.sh("eval/run.sh").ends(1).says("1 failed");
    desk.run("check executable --suite s").ends(1).says("rank");
    desk.sh("PYTHONPATH=eval/tests python3 $PROJECT/tests/programs/tolerances.py $PROJECT/tests/tolerances.json")
        .ends(0);
}

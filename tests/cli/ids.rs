//! An id names one bug of one pair, in every command and on every night.

use serde_json::Value;

use crate::support::{Desk, each, list};

const TOOL: &str =
    r#"case $1 in --help) printf 'Usage: tool [OPTION]\n\n  -n  number lines\n';; -n) nl -ba -v1;; *) cat;; esac"#;

fn counting_from_zero() -> Desk {
    let desk = Desk::new();
    desk.script("tool", TOOL);
    desk.script("new", &TOOL.replace("-v1", "-v0"));
    desk.write("seed.json", r#"{"steps": [{"args": ["-n"], "stdin": "a=pear,b=3\na=fig,b=12\n"}]}"#);
    desk.run("record tool --suite s --seeds seed.json --cases 1").ends(0);
    desk
}

fn only_id(report: &Value) -> String {
    let [id] = each(&report["findings"], "id")[..] else { panic!("{:?}", each(&report["findings"], "title")) };
    id.to_owned()
}

#[test]
fn check_and_compare_give_a_bug_one_id_whichever_runs_first() {
    let desk = counting_from_zero();
    let compared = only_id(&desk.report("compare tool new --seeds seed.json --cases 10 --seed 1 --out a", 1));
    for check in ["--original tool --out b", "--out b", "--out a"] {
        assert_eq!(only_id(&desk.report(&format!("check new --suite s {check}"), 1)), compared, "{check}");
    }
}

#[test]
fn what_is_accepted_after_compare_passes_check_with_no_original_and_no_results_and_another_bug_does_not() {
    let desk = counting_from_zero();
    let id = only_id(&desk.report("compare tool new --seeds seed.json --cases 10 --seed 1", 1));
    desk.run(&format!("accept {id} --reason 'from zero'")).ends(0);
    desk.sh("rm -r tool .equivfuzz").ends(0);
    assert_eq!(each(&desk.report("check new --suite s", 0)["known"], "id"), [&id]);
    desk.script("new", &TOOL.replace("-v1", "-v0; echo unwritten"));
    desk.run("check new --suite s").ends(1).says("unwritten");
}

#[test]
fn two_pairs_and_two_bugs_of_one_kind_have_ids_of_their_own() {
    let desk = Desk::new();
    desk.script("old", "echo made by us");
    let id = |name: &str, says: &str| {
        desk.script("new", &format!("echo {says}"));
        only_id(&desk.report(&format!("compare old new --name {name} --cases 5 --seed 1"), 1))
    };
    let [first, again, other_pair, other_bug] =
        [id("one", "made by them"), id("one", "made by them"), id("two", "made by them"), id("one", "built by us")];
    assert!(first == again && first != other_pair && first != other_bug);
}

#[test]
fn a_new_bug_does_not_pass_for_a_fixed_one_of_the_same_cause() {
    let desk = Desk::new();
    desk.script("old", "cat");
    desk.write("calls", "echo q | old\necho z | old\n");
    let night = |wrong: &str| {
        desk.script("new", &format!("tr {wrong} 7"));
        desk.report("campaign old new --suite s --seeds calls --cases 6 --seed 1", 1)
    };
    let [first, second] = ["q", "z"].map(night);
    assert_eq!(first["findings"][0]["cause"]["needs"], second["findings"][0]["cause"]["needs"]);
    assert_eq!(each(&second["fixed"], "id"), [only_id(&first)]);
    assert_eq!(each(&second["findings"], "status"), ["new"]);
    assert_eq!(only_id(&night("z")), only_id(&second));
}

#[test]
fn another_bug_in_the_case_of_an_earlier_finding_has_its_own_id_in_a_configured_campaign_as_in_compare() {
    let desk = Desk::new();
    desk.script("old", "echo count 3");
    desk.write("night.toml", "suite = 's'\ncases = 5\n[[pair]]\noriginal = './old'\nrebuilt = './new'\n");
    let ids = ["count 4", "total 3"].map(|says| {
        desk.script("new", &format!("echo {says}"));
        let id = only_id(&desk.report("campaign --config night.toml", 1));
        assert_eq!(only_id(&desk.report("compare old new --cases 5", 1)), id);
        id
    });
    assert_ne!(ids[0], ids[1]);
}

#[test]
fn show_takes_several_ids_and_writes_a_bug_report() {
    let desk = Desk::new();
    let program = "case $1 in --version) echo tool 1.2;; a) echo left;; b) echo up;; esac";
    desk.script("old", program);
    desk.script("new", &program.replace("1.2", "0.9").replace("left", "right"));
    desk.write("calls", "old a\nold --version\n");
    let report = desk.report("compare old new --seeds calls --cases 2", 1);
    let ids = each(&report["findings"], "id");
    assert_eq!(ids.len(), 2);
    let both = desk.report(&format!("show {}", ids.join(" ")), 0);
    assert_eq!(each(&both, "id"), ids);
    assert_eq!(list(&both)[0], desk.report(&format!("show {}", ids[0]), 0));
    desk.run(&format!("show {} ffffff", ids[0])).ends(2).says("ffffff");
    let text = desk.run(&format!("show {} --format markdown", ids.join(" "))).ends(0);
    assert!(!text.says("Original: tool 1.2").says("Rebuild: tool 0.9").says("+ right").stdout.contains("equivfuzz"));
}

//! Each thing that a report says of a finding is borne out by a run.

use serde_json::{Value, json};

use crate::support::{Desk, each, list, needs};

fn title_for(old: &str, new: &str, case: &Value) -> String {
    let desk = Desk::new();
    desk.script("old", old);
    desk.script("new", new);
    desk.write("case.json", case.to_string());
    each(&desk.report("try old new --case case.json", 1)["findings"], "title").concat()
}

#[test]
fn rejects_and_accepts_are_said_only_where_the_statuses_bear_them_out() {
    let title = |old, new| title_for(old, new, &json!({"steps": [{}]}));
    assert_eq!(title(":", "echo no >&2; exit 1"), "rejects what the original accepts: no");
    assert_eq!(title("echo usage; exit 64", "echo no >&2; exit 1"), "exit 1 where the original has exit 64: usage");
    assert_eq!(title("exit 1", "echo no >&2; exit 1"), "fails as the original does, with an extra message: no");
    assert_eq!(title("echo no >&2; exit 2", "exit 1"), "exit 1 where the original has exit 2: no");
}

#[test]
fn data_in_a_binary_format_is_named_by_its_format() {
    let gzip = json!({"steps": [{"stdin": {"base64": "H4sIAAAAAAAAA0vkAgAHoerdAgAAAA=="}}]});
    assert_eq!(title_for("echo 1", "echo 2", &gzip), "stdout has other numbers with gzip data");
    let cpio = json!({"steps": [{"stdin": format!("070701{:088}0000000B00000000TRAILER!!!\0\0\0\0", 0)}]});
    assert_eq!(title_for("echo 1", "echo 2", &cpio), "stdout has other numbers with cpio data");
    let nul = json!({"steps": [{"stdin": "a\0b\n"}]});
    assert_eq!(title_for("echo 1", "echo 2", &nul), "stdout has other numbers with a NUL in the input");
}

#[test]
fn an_option_is_not_lacking_where_one_value_is_refused() {
    let desk = Desk::new();
    let program = r#"case $1 in --help) echo '  -w N  the width';; -w) echo "width $2";; esac"#;
    desk.script("old", program);
    desk.script("new", &format!("[ \"$2\" = 0 ] && {{ echo 'unknown option -w 0' >&2; exit 2; }}\n{program}"));
    desk.write("calls", "old -w 0\nold -w 5\n");
    for command in ["compare old new --suite s --seeds calls --cases 2", "check new --suite s"] {
        assert_eq!(each(&desk.report(command, 1)["findings"], "title"), ["refuses one use of -w, and takes others"]);
    }
}

#[test]
fn an_option_is_lacking_though_the_rebuild_overlooks_it_after_an_operand() {
    let desk = Desk::new();
    let help = "[ \"$1\" = --help ] && { echo '  -q  be quiet'; exit; }";
    desk.script("old", &format!("{help}\necho done"));
    desk.script("new", &format!("{help}\n[ \"$1\" = -q ] && {{ echo 'unknown option -q' >&2; exit 2; }}\necho done"));
    desk.write("calls", "old -q a\nold a -q\n");
    assert_eq!(
        each(&desk.report("compare old new --seeds calls --cases 2", 1)["findings"], "title"),
        ["lacks the option -q"]
    );
}

#[test]
fn a_reproducer_shows_text_that_only_went_to_the_other_stream() {
    let desk = Desk::new();
    desk.script("old", "echo usage >&2");
    desk.script("new", "echo usage");
    desk.write("again.sh", desk.report("try old new", 1)["findings"][0]["reproduce"].as_str().unwrap());
    desk.sh("sh again.sh").says("follows]\nusage\n").says("usage\n[exit 0");
}

#[test]
fn nothing_is_fixed_or_broken_by_a_change_of_settings() {
    let desk = Desk::new();
    desk.script("old", "echo got $#; [ -t 1 ] || echo a warning >&2");
    desk.script("new", "echo got $#; [ -t 1 ] || echo something else >&2");
    for command in ["campaign old new --suite s --cases 30 --seed 1", "check new --suite s"] {
        desk.run(command).ends(1);
        for _ in 0..2 {
            let narrow = desk.run(&format!("{command} --compare stdout,exit")).ends(0).stdout;
            assert!(!narrow.contains("finding fixed") && !narrow.contains("Fixed"), "{narrow}");
            assert!(!narrow.contains("points") || narrow.contains("+0.0 points"), "{narrow}");
        }
        assert!(list(&desk.report(command, 1)["findings"]).iter().all(|finding| finding["broke"].is_null()));
    }
    desk.script("new", "echo got $#; [ -t 1 ] || echo a warning >&2");
    desk.run("campaign old new --suite s --cases 30 --seed 1").ends(0).says("Fixed");
}

#[test]
fn a_slow_rebuild_passes_and_is_called_slow() {
    let desk = Desk::new();
    desk.script("old", "echo got $1");
    desk.script("new", "sleep 0.8; echo got $1");
    desk.write("calls", "old a\nold b\nold c\nold d\nold e\n");
    desk.run("compare old new --seeds calls --cases 5").ends(0).says("The rebuild is far slower in");
}

#[test]
fn a_refusal_may_be_reworded_but_stays_a_refusal_in_check_and_in_exported_tests() {
    let desk = Desk::new();
    let program = "[ $1 = a ] && echo fine || { echo no good >&2; exit 2; }";
    desk.script("old", program);
    desk.script("executable", &program.replace("no good", "bad"));
    desk.write("calls", "old a\nold b\n");
    desk.run("compare old executable --suite s --seeds calls --cases 2 --tolerate wording")
        .ends(0)
        .says("1 case by `wording`");
    needs!("python:pytest");
    desk.run("export programbench --suite s --out .").ends(0);
    desk.sh("eval/run.sh").ends(0);
    for (right, wrong) in [("exit 2", "exit 1"), ("echo no good", ":"), ("no good", "panicked at")] {
        desk.script("executable", &program.replace(right, wrong));
        desk.run("check executable --suite s").ends(1);
        desk.sh("eval/run.sh").ends(1);
    }
}

#[test]
fn tolerated_wording_passes_no_screen_that_may_hold_wrong_results() {
    let desk = Desk::new();
    desk.script("old", "echo 'old: a: cannot open' >&2; echo right; exit 1");
    desk.script("new", "echo 'old: a: cannot open' >&2; echo wrong; exit 1");
    desk.write("case.json", r#"{"steps": [{"terminal": {}}]}"#);
    desk.run("try old new --case case.json --tolerate wording").ends(2).says("a screen mixes");
}

/// Runs each finding's case again by itself, and holds the finding against what the programs do.
#[test]
fn the_findings_of_real_pairs_are_borne_out() {
    needs!("busybox");
    let desk = Desk::new();
    for name in ["diff", "readlink"] {
        let report = desk.report(&format!("compare {name} busybox --name {name} --cases 250 --seed 1"), 1);
        let (findings, mut ids) = (list(&report["findings"]), each(&report["findings"], "id"));
        ids.sort_unstable();
        assert!(ids.len() > 3 && ids.windows(2).all(|two| two[0] != two[1]), "{ids:?}");
        for finding in findings {
            desk.write("case.json", finding["case"].to_string());
            let again = &desk.report(&format!("try {name} busybox --name {name} --case case.json --out again"), 1)["findings"]
                [0];
            let title = finding["title"].as_str().unwrap();
            assert_eq!(finding["exits"], again["exits"], "{title}");
            assert!(list(&finding["diffs"]).iter().all(|diff| list(&again["diffs"]).contains(diff)), "{title}");
            let [original, rebuilt] = [0, 1].map(|side| again["exits"][side]["code"] == 0);
            assert!(!title.starts_with("rejects") || (original && !rebuilt), "{title}");
            assert!(!title.starts_with("accepts") || (!original && rebuilt), "{title}");
        }
        if name == "diff" {
            assert_eq!(findings[0]["cause"]["kind"], "wrong_output", "the default format comes before lacking options");
        }
    }
}

//! What is accepted is one bug of one program.

use crate::support::{Desk, each};

#[test]
fn an_id_that_two_pairs_share_is_accepted_for_the_one_that_is_named() {
    let desk = Desk::new();
    ["a", "b", "c", "d"].into_iter().for_each(|name| desk.script(name, &format!("echo word{name}")));
    let pair = |label, old, new| format!("[[pair]]\nlabel = '{label}'\noriginal = './{old}'\nrebuilt = './{new}'\n");
    desk.write(
        "equivfuzz.toml",
        format!("suite = 's'\ncases = 20\n{}{}", pair("one", "a", "b"), pair("two", "c", "d")),
    );
    // Only an id of release 0.1 is shared, and only while a file names it.
    desk.write("released.toml", "[[accept]]\nid = '645a03'\nreason = 'old'\n");
    desk.run("campaign --jobs 1 --accepted released.toml").ends(0);
    desk.run("accept 645a03 --reason ours").ends(2).says("one:645a03, two:645a03");
    desk.run("accept two:645a --reason ours").ends(0);
    let night = desk.report("campaign --jobs 1", 1);
    assert_eq!((each(&night["known"], "pair"), each(&night["findings"], "pair")), (vec!["two"], vec!["one"]));
}

#[test]
fn with_no_suite_an_id_covers_neither_a_later_bug_nor_another_program() {
    let desk = Desk::new();
    let says = |name, text| desk.script(name, &format!("echo {text}"));
    says("old", "hello world");
    says("new", "hello there");
    let report = desk.report("compare ./old ./new --cases 5 --jobs 1", 1);
    desk.run(&format!("accept {} --reason ours", each(&report["findings"], "id")[0])).ends(0);
    desk.run("try ./old ./new").ends(0);
    says("other", "hello world");
    desk.run("try ./other ./new").ends(1);
    says("old", "total due");
    desk.run("try ./old ./new").ends(1).says("total due");
}

#[test]
fn the_id_of_a_bug_under_an_option_covers_no_other_bug_under_it() {
    let desk = Desk::new();
    let tool = |name, maker, answer| {
        let help = "Usage: old [--sum] N\\n\\n  --sum  add up\\n";
        let sum = format!("echo made by {maker} for $2; echo answer {answer}");
        desk.script(name, &format!("case $1 in --help) printf '{help}';; --sum) {sum};; *) echo plain;; esac"));
    };
    tool("old", "us", "yes");
    tool("new", "them", "yes");
    desk.write("uses.txt", "old --sum 1\nold --sum 22\nold 3\nold 4\n");
    desk.run("record old --suite s --seeds uses.txt --cases 4 --seed 1 --jobs 1").ends(0);
    let accept = |report: serde_json::Value| {
        assert_eq!(report["findings"][0]["cause"]["needs"], serde_json::json!(["--sum"]));
        desk.run(&format!("accept {} --reason ours", each(&report["findings"], "id").join(" "))).ends(0);
    };
    accept(desk.report("check new --suite s", 1));
    let compare = "compare old new --seeds uses.txt --cases 40 --seed 1 --jobs 1";
    desk.run("check new --suite s").ends(0);
    tool("new", "them", "no");
    desk.run(compare).ends(1).says("--sum beyond what was accepted");
    accept(desk.report("check new --suite s", 1));
    desk.run("check new --suite s").ends(0);
    tool("new", "them", "unknown");
    desk.run("check new --suite s").ends(1);
}

/// `accepted` and `later` are what the rebuild does for `--sum`, and `plain` what it later does otherwise.
fn the_later_bug_fails(accepted: &str, later: &str, plain: &str) {
    let desk = Desk::new();
    let tool = |name, sum: &str, plain: &str| {
        let help = "Usage: old [--sum]\\n\\n  --sum  add up\\n";
        let refusal = "echo 'old: extra operand' >&2; exit 2";
        desk.script(
            name,
            &format!("case $* in --help) printf '{help}';; --sum) {sum};; '') {plain};; *) {refusal};; esac"),
        );
    };
    tool("old", "echo made by us", "echo plain");
    tool("new", accepted, "echo plain");
    desk.write("uses.txt", "old --sum\nold\n");
    let [compare, campaign] =
        ["compare", "campaign --suite s"].map(|it| format!("{it} old new --seeds uses.txt --cases 4 --seed 1"));
    let commands = ["check new --suite s", &compare, &campaign];
    desk.run(&format!("accept {} --reason ours", each(&desk.report(&campaign, 1)["findings"], "id").join(" "))).ends(0);
    commands.iter().for_each(|command| _ = desk.run(command).ends(0));
    tool("new", later, plain);
    commands.iter().for_each(|command| _ = desk.run(command).ends(1));
}

#[test]
fn an_accepted_line_hides_no_wrong_status_and_no_extra_message() {
    the_later_bug_fails("echo made by them", "echo made by them; exit 3", "echo plain");
    the_later_bug_fails("echo made by them", "echo made by them; echo oops >&2", "echo plain");
}

#[test]
fn an_accepted_status_or_refusal_covers_no_other_and_not_the_same_without_its_option() {
    the_later_bug_fails("echo made by us; exit 3", "echo made by us; exit 4", "echo plain");
    let refusal = "echo 'not supported' >&2; exit 1";
    the_later_bug_fails(refusal, "echo 'disk on fire' >&2; exit 1", "echo plain");
    the_later_bug_fails(refusal, refusal, refusal);
}

#[test]
fn an_accepted_lack_of_a_refusal_covers_no_other_failure_in_its_place() {
    let desk = Desk::new();
    desk.script("old", "[ $# = 0 ] || { echo 'old: extra operand' >&2; exit 2; }");
    desk.script("new", ":");
    desk.write("uses.txt", "old 1\nold 1 2\n");
    let compare = "compare old new --seeds uses.txt --cases 2";
    desk.run(&format!("accept {} --reason ours", each(&desk.report(compare, 1)["findings"], "id")[0])).ends(0);
    desk.run(compare).ends(0);
    desk.script("new", "[ $# -lt 2 ] || { echo 'disk on fire' >&2; exit 7; }");
    desk.run(compare).ends(1).says("disk on fire");
}

#[test]
fn an_accepted_wording_covers_no_like_edit_in_a_result() {
    let desk = Desk::new();
    let tool = |name, said: &str, printed: &str| {
        desk.script(name, &format!("case $1 in 1) echo made by {said} >&2;; 2) echo made by {printed};; esac"));
    };
    tool("old", "us", "us");
    tool("new", "them", "us");
    desk.write("uses.txt", "old 1\nold 2\n");
    let compare = "compare old new --seeds uses.txt --cases 2";
    desk.run(&format!("accept {} --reason ours", each(&desk.report(compare, 1)["findings"], "id")[0])).ends(0);
    desk.run(compare).ends(0);
    tool("new", "them", "them");
    desk.run(compare).ends(1);
}

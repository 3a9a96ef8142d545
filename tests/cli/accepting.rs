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
    desk.run("campaign --jobs 1").ends(1);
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
    desk.run("compare ./old ./new --cases 5 --jobs 1").ends(1);
    desk.run("accept 645a03 --reason ours").ends(0);
    desk.run("try ./old ./new").ends(0);
    says("other", "hello world");
    desk.run("try ./other ./new").ends(1);
    says("old", "total due");
    desk.run("try ./old ./new").ends(1).says("beyond what was accepted");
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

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

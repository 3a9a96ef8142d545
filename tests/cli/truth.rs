//! A suite takes outcomes only from its own original, unless `rerecord` says otherwise.

use crate::support::Desk;

/// `old/tool` is recorded. `new/tool` has its size and its time, and differs on one of the stored cases.
fn recorded() -> Desk {
    let desk = Desk::new();
    desk.script("old/tool", r#"[ "$1" = pear ] && echo ripe || echo "got $1""#);
    desk.script("new/tool", r#"[ "$1" = pear ] && echo sour || echo "got $1""#);
    desk.write("uses.txt", "tool pear\ntool plum\ntool fig\n");
    desk.sh("touch -r old/tool new/tool; equivfuzz record old/tool --suite s --seeds uses.txt --cases 3").ends(0);
    desk
}

fn sums(desk: &Desk) -> String {
    desk.sh("find s -type f ! -path 's/earlier/*' ! -path 's/undone/*' ! -path 's/journal/*' | sort | xargs cksum")
        .ends(0)
        .stdout
}

#[test]
fn no_command_takes_another_program_for_the_original() {
    let desk = recorded();
    let before = sums(&desk);
    let swapped = desk.run("compare new/tool old/tool --suite s --cases 20").ends(2);
    swapped.says("may be swapped").says("equivfuzz rerecord new/tool --suite s");
    for command in ["record new/tool --cases 20", "campaign new/tool old/tool --cases 20", "try new/tool new/tool"] {
        desk.run(&format!("{command} --suite s")).ends(2).says("rerecord");
    }
    // It passes every stored case, and would go on to store its own bugs.
    desk.script("old/tool", r#"case $1 in pear) echo ripe ;; kiwi) ;; *) echo "got $1" ;; esac"#);
    desk.run("compare old/tool old/tool --suite s --cases 20").ends(2).says("overwritten");
    desk.run("try old/tool old/tool --suite other -- kiwi").ends(0);
    desk.run("merge other --suite s").ends(2).says("different originals");
    assert_eq!(sums(&desk), before);
}

#[test]
fn a_moved_or_touched_original_is_still_the_original() {
    let desk = recorded();
    desk.sh("cp old/tool reference; touch -d 2001-01-01 reference; rm old/tool").ends(0);
    desk.run("compare reference new/tool --suite s --cases 8").ends(1).says("sour");
}

#[test]
fn a_changed_original_is_taken_on_request_and_that_can_be_undone_after_a_prune() {
    let desk = recorded();
    let before = sums(&desk);
    desk.run("rerecord --undo --suite s").ends(2).says("nothing to undo");
    assert_eq!(desk.report("rerecord new/tool --suite s", 0)["renewed"], 1);
    desk.run("try new/tool new/tool --suite s -- kiwi").ends(0);
    desk.run("record old/tool --suite s --cases 5").ends(2);
    desk.sh("equivfuzz check new/tool --suite s && rm old/tool && equivfuzz prune --suite s").ends(0);
    desk.run("rerecord --undo --suite s").ends(0);
    assert_eq!(sums(&desk), before);
    desk.run("check new/tool --suite s").ends(1).says("ripe");
    desk.run("check new/tool --suite s/undone/1").ends(0);
}

#[test]
fn undo_goes_back_step_by_step() {
    let desk = recorded();
    let before = sums(&desk);
    desk.script("third/tool", "echo third");
    for program in ["new", "new", "third"] {
        desk.run(&format!("rerecord {program}/tool --suite s")).ends(0);
    }
    desk.sh("equivfuzz rerecord --undo --suite s && equivfuzz check new/tool --suite s").ends(0);
    desk.run("rerecord --undo --suite s").ends(0);
    assert_eq!(sums(&desk), before);
    desk.run("rerecord --undo --suite s").ends(2);
}

#[test]
fn suites_of_one_size_with_other_answers_are_not_merged_and_a_prefix_does_not_mix_with_a_file() {
    let desk = recorded();
    let before = sums(&desk);
    desk.run("record new/tool --suite other --seeds uses.txt --cases 3").ends(0);
    desk.run("merge other --suite s").ends(2).says("different originals");
    for command in ["try $PWD/old/tool old/tool", "rerecord $PWD/old/tool"] {
        desk.run(&format!("{command} --original-prefix env --suite s")).ends(2).says("--original-prefix");
    }
    assert_eq!(sums(&desk), before);
    desk.run("try $PWD/old/tool old/tool --original-prefix env --suite far -- fig").ends(0);
    desk.run("try new/tool old/tool --suite far -- pear").ends(2).says("behind --original-prefix");
}

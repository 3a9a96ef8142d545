//! `campaign`, `merge` and `prune`, and what a suite survives.

use std::collections::BTreeSet;

use crate::support::{Desk, each, list, needs, needs_tier, wait_until};

const NIGHT: &str = "campaign old new --suite s --cases 200 --seed 1";

#[test]
fn a_finding_keeps_its_id_through_new_open_fixed_and_regressed() {
    needs!("cc");
    let desk = Desk::new();
    desk.plant("uniq-count-width");
    let first = desk.report(NIGHT, 1);
    let id = each(&first["findings"], "id");
    assert_eq!(each(&first["findings"], "status"), ["new"]);
    let second = desk.report(NIGHT, 1);
    assert_eq!((each(&second["findings"], "id"), each(&second["findings"], "status")), (id.clone(), vec!["open"]));
    assert!(second["suite"]["cases"].as_u64().unwrap() >= first["suite"]["cases"].as_u64().unwrap());
    desk.sh("mv new faulty && cp old new").ends(0);
    assert_eq!(each(&desk.report(NIGHT, 0)["fixed"], "id"), id);
    desk.sh("mv faulty new").ends(0);
    let fourth = desk.report(NIGHT, 1);
    assert_eq!((each(&fourth["findings"], "status"), list(&fourth["trend"]).len()), (vec!["regressed"], 4));
    desk.write("accepted.toml", format!("[[accept]]\nid = '{}'\nreason = 'narrower on purpose'", id[0]));
    assert_eq!(each(&desk.report(&format!("{NIGHT} --accepted accepted.toml"), 0)["known"], "id"), id);
}

#[test]
fn a_changed_original_stops_the_night_until_it_is_taken() {
    needs!("cc");
    let desk = Desk::new();
    desk.plant("uniq-count-width");
    desk.run("record old --suite s --cases 150 --seed 1").ends(0);
    desk.sh("cp new old && chmod 111 old").ends(0);
    desk.run("campaign old new --suite s --cases 250 --seed 1").ends(2).says("equivfuzz rerecord old --suite s");
    desk.run("check new --suite s").ends(1);
    assert!(desk.report("rerecord old --suite s", 0)["renewed"].as_u64() > Some(0));
    desk.run("campaign old new --suite s --cases 250 --seed 1").ends(0);
    desk.run("check new --suite s").ends(0);
}

#[test]
fn several_pairs_share_a_campaign_and_one_in_trouble_stops_no_other() {
    let desk = Desk::new();
    let pair = |rebuilt: &str| format!("[[pair]]\noriginal = 'tac'\nrebuilt = '{rebuilt}'\n");
    desk.write("night.toml", format!("suite = 's'\ncases = 90\n{}{}{}", pair("cat"), pair("absent"), pair("tac")));
    let report = desk.report("campaign --config night.toml", 1);
    assert_eq!(each(&report["pairs"], "verdict"), ["different", "trouble", "no_difference"]);
    assert!(each(&report["findings"], "pair").iter().all(|pair| *pair == "tac-cat"));
}

#[test]
fn kills_and_a_second_writer_lose_no_stored_case() {
    let desk = Desk::new();
    let start = || desk.shell("exec equivfuzz campaign od od --suite s --time 1h >/dev/null 2>&1").spawn().unwrap();
    let mut stored = BTreeSet::new();
    for pause in [0, 37, 111] {
        let writers = [start(), start()];
        wait_until("more is stored", || desk.stored("s/cases").len() > stored.len());
        std::thread::sleep(std::time::Duration::from_millis(pause));
        stored.extend(desk.stored("s/cases"));
        for mut writer in writers {
            writer.kill().unwrap();
            writer.wait().unwrap();
        }
    }
    assert!(!desk.run("check od --suite s").ends(0).stderr.contains("damaged"));
    assert!(stored.is_subset(&desk.stored("s/cases").into_iter().collect()));
}

#[test]
fn a_full_disk_is_named_and_the_campaign_resumes() {
    needs_tier!("namespaces");
    let script = "mkdir small && mount -t tmpfs -o size=160k tmpfs small || exit 9
        equivfuzz campaign od od --suite small/s --cases 200 --seed 1; echo status $?
        cp -r small/s s && equivfuzz campaign od od --suite s --cases 50";
    let desk = Desk::new();
    desk.script("night", script);
    let ran = desk.sh("unshare -rm ./night").ends(0).says("No space left").says("status 2");
    assert!(!ran.stderr.contains("damaged") && desk.stored("s/cases").len() > 10);
}

#[test]
fn sigterm_ends_with_a_report() {
    let desk = Desk::new();
    let mut child = desk.shell("exec equivfuzz campaign od od --suite s --time 1h >out 2>&1").spawn().unwrap();
    wait_until("a case is stored", || !desk.stored("s/cases").is_empty());
    desk.sh(&format!("kill {}", child.id())).ends(0);
    assert_eq!(child.wait().unwrap().code(), Some(0), "{}", desk.read("out"));
    desk.run("report").ends(0).says("No difference found");
}

#[test]
fn shards_explore_differently_and_merge_in_any_order() {
    needs!("cc");
    let desk = Desk::new();
    desk.plant("uniq-count-width");
    for shard in 0..2 {
        desk.run(&format!("campaign old new --suite {shard} --shard {shard}/2 --cases 200 --seed 1")).ends(1);
    }
    assert_eq!(list(&desk.report("merge 0 1 --suite ab", 0)["findings"]).len(), 1);
    desk.run("merge 1 0 1 --suite ba").ends(0);
    assert_eq!(desk.stored("ab"), desk.stored("ba"));
    assert!(desk.stored("ab/cases").len() * 2 > desk.stored("0/cases").len() * 3);
    assert_eq!(desk.report("merge 0 ba --suite ab", 2)["suite"]["added"], 0, "that night is merged already");

    let before = desk.report("check new --suite ab --out before", 1);
    assert!(desk.report("prune --suite ab", 0)["removed"].as_u64() > Some(0));
    let after = desk.report("check new --suite ab --out after", 1);
    assert_eq!(each(&before["coverage"]["features"], "name"), each(&after["coverage"]["features"], "name"));
    let unreached = |report| each(&report, "status").iter().filter(|status| **status == "not_reached").count();
    assert_eq!(unreached(before["coverage"]["features"].clone()), unreached(after["coverage"]["features"].clone()));
    assert_eq!(desk.stored("ab/findings"), desk.stored("ba/findings"));
}

//! A night that failed, in whole or in part, never passes.

use crate::support::{Desk, each, list, wait_until};

const BUDGET: &str = "--cases 4 --seed 1 --jobs 1";
/// Runs each job at once, apart from the shards in `$LOST`, and logs how it ended.
const SBATCH: &str = r#"last=0
for word; do script=$word; case $word in --array=0-*) last=${word#*=0-};; esac; done
name=${script##*/}
for k in $(seq 0 $last); do
  case " $LOST " in *" $name-$k "*) continue;; esac
  SLURM_ARRAY_TASK_ID=$k sh "$script" >>jobs.log 2>&1; echo "$name $?" >>jobs.log
done
echo 1"#;

/// `tool` and `good` agree, and `bad` differs from them on the seed `x.json`.
fn desk() -> Desk {
    let desk = Desk::new();
    for (name, answer) in [("tool", "right"), ("good", "right"), ("bad", "wrong")] {
        let help = r"printf 'Usage: tool [-x]\n  -x  extra\n'";
        desk.script(name, &format!(r#"case "$*" in --help) {help};; -x) echo {answer};; *) echo plain;; esac"#));
    }
    desk.write("x.json", r#"{"steps": [{"args": ["-x"]}]}"#);
    desk
}

fn shard(desk: &Desk, number: usize, rebuilt: &str, status: i32) {
    desk.run(&format!("campaign ./tool ./{rebuilt} --seeds x.json --suite s{number} --shard {number}/2 {BUDGET}"))
        .ends(status);
}

fn pair(label: &str, rebuilt: &str) -> String {
    format!("[[pair]]\nlabel = '{label}'\noriginal = './tool'\nrebuilt = './{rebuilt}'\n")
}

#[test]
fn a_missing_shard_is_trouble_until_it_is_made_up_for() {
    let desk = desk();
    shard(&desk, 0, "good", 0);
    desk.run("merge s0 --suite all").ends(2).says("Trouble").says("shard 1 did not finish");
    assert_eq!(desk.report("report", 2)["verdict"], "trouble");
    assert!(!desk.stored("all/cases").is_empty());
    shard(&desk, 1, "good", 0);
    assert_eq!(desk.report("merge s1 --suite all", 0)["verdict"], "no_difference");
    let stored = desk.stored("all");
    desk.run("merge s0 s1 --suite all").ends(2).says("shards 0, 1 did not run this night");
    assert_eq!(desk.stored("all"), stored);
    desk.run("merge s0 s1 --suite all --shards 2").ends(2).says("shards 0, 1 did not run this night");
    shard(&desk, 1, "good", 0);
    desk.run("merge s0 s1 --suite all").ends(2).says("shard 0 did not run this night");
}

#[test]
fn a_copy_of_the_night_before_does_not_stand_in_for_a_shard() {
    let desk = desk();
    (0..2).for_each(|number| shard(&desk, number, "good", 0));
    desk.run("merge s0 s1 --suite all").ends(0);
    desk.sh("rm -r s0 s1 && cp -r all s0 && cp -r all s1").ends(0);
    desk.run("merge all --suite backup").ends(0);
    desk.run("merge s0 s1 --suite none").ends(2).says("shards 0, 1 did not run this night");
    shard(&desk, 0, "good", 0);
    desk.run("merge s0 s1 --suite half").ends(2).says("shard 1 did not run this night");
    shard(&desk, 1, "good", 0);
    desk.run("merge s0 s1 --suite whole --shards 2").ends(0);
}

#[test]
fn an_unsharded_campaign_is_merged_only_once_too() {
    let desk = desk();
    for _night in 0..2 {
        desk.run(&format!("campaign ./tool ./good --suite own {BUDGET}")).ends(0);
        desk.run("merge own --suite all").ends(0);
        desk.run("merge own --suite all").ends(2).says("no campaign has run since the last merge");
    }
}

#[test]
fn a_command_that_cannot_write_leaves_no_old_pass_to_report() {
    let desk = desk();
    desk.run(&format!("compare ./tool ./good {BUDGET}")).ends(0);
    desk.sh(&format!("trap '' XFSZ; ulimit -f 0; equivfuzz compare ./tool ./bad {BUDGET}")).ends(2);
    assert_eq!(desk.run("report --format json").ends(2).says("no room").json()["verdict"], "trouble");
    desk.run(&format!("compare ./tool ./good {BUDGET}")).ends(0);
    desk.run("report").ends(0);
}

#[test]
fn a_failed_shard_is_trouble_beside_findings_too() {
    let desk = desk();
    shard(&desk, 0, "bad", 1);
    shard(&desk, 1, "absent", 2);
    let ran = desk.run("merge s0 s1 --suite all --format json").ends(2).says("shard 1 failed: program `./absent`");
    assert_eq!((ran.json()["verdict"].as_str(), list(&ran.json()["findings"]).len()), (Some("trouble"), 1));
}

#[test]
fn a_slurm_night_is_trouble_when_its_shards_fail_or_its_merge_is_lost() {
    let desk = desk();
    desk.script("bin/sbatch", SBATCH);
    let night = |lost: &str| {
        let submit = format!("equivfuzz campaign ./tool ./good --suite s --slurm 2 {BUDGET}");
        desk.sh(&format!(": >jobs.log; LOST='{lost}' PATH=$PWD/bin:$PATH {submit}")).ends(0);
        desk.read("jobs.log")
    };
    assert!(night("shard.sh-1").ends_with("merge.sh 2\n"));
    desk.run("report").ends(2).says("shard 1 did not finish");
    assert!(night("").ends_with("merge.sh 0\n"));
    desk.run("report").ends(0).says("No difference found");
    assert!(night("shard.sh-0 shard.sh-1").ends_with("merge.sh 2\n"));
    desk.run("report").ends(2).says("shards 0, 1 did not run this night");
    desk.sh("rm good").ends(0);
    assert!(night("").ends_with("merge.sh 2\n"));
    desk.run("report").ends(2).says("shards 0, 1 failed");
    night("merge.sh-0");
    desk.run("report").ends(2).says("has not finished");
}

#[test]
fn a_pair_that_never_started_is_trouble_after_the_merge() {
    let desk = desk();
    desk.write("night.toml", pair("fine", "good") + &pair("unbuilt", "absent"));
    desk.run(&format!("campaign --config night.toml --suite s0 --shard 0/1 {BUDGET}")).ends(2);
    assert_eq!(each(&desk.report("merge s0 --suite all", 2)["pairs"], "verdict"), ["no_difference", "trouble"]);
    desk.write("night.toml", pair("fine", "good"));
    desk.run(&format!("campaign --config night.toml --suite s0 --shard 0/1 {BUDGET}")).ends(0);
    desk.run("merge s0 --suite all --shards 1").ends(0).says("unbuilt: no shard of this night has this pair");
}

#[test]
fn a_merge_ignores_what_each_pairs_rules_ignore() {
    let desk = desk();
    let rule = "[[pair.ignore]]\nargs = '-x'\nreason = 'on purpose'\n";
    desk.write("night.toml", format!("seeds = 'x.json'\n{}{rule}{}", pair("lax", "bad"), pair("strict", "bad")));
    desk.run(&format!("campaign --config night.toml --suite s0 --shard 0/1 {BUDGET}")).ends(1);
    for flags in ["--suite with --config night.toml", "--suite without"] {
        let merged = desk.report(&format!("merge s0 {flags}"), 0);
        assert_eq!(
            (each(&merged["ignored"], "pair"), each(&merged["findings"], "pair")),
            (vec!["lax"], vec!["strict"])
        );
        assert_eq!(merged["ignored"][0]["reason"], "on purpose");
    }
    desk.write("night.toml", format!("{}{}{rule}", pair("lax", "bad"), pair("strict", "bad")));
    assert!(each(&desk.report("merge s0 --suite later --config night.toml", 0)["ignored"], "pair").contains(&"strict"));
}

#[test]
fn a_stopped_campaign_names_the_pairs_that_it_did_not_run_and_their_open_findings() {
    let desk = desk();
    desk.write(
        "night.toml",
        format!("suite = 's'\nseeds = 'x.json'\n{}{}", pair("alpha", "good"), pair("omega", "bad")),
    );
    let before = desk.report(&format!("campaign --config night.toml {BUDGET}"), 1);
    let stored = desk.stored("s/alpha/cases").len();
    let mut child =
        desk.shell("exec equivfuzz campaign --config night.toml --time 1h --jobs 1 >out 2>&1").spawn().unwrap();
    wait_until("a case is stored", || desk.stored("s/alpha/cases").len() > stored);
    desk.sh(&format!("kill {}", child.id())).ends(0);
    assert_eq!(child.wait().unwrap().code(), Some(2), "{}", desk.read("out"));
    let ran = desk.run("report --format json").ends(2).says("omega: not run").says(each(&before["findings"], "id")[0]);
    assert_eq!(each(&ran.json()["pairs"], "verdict"), ["no_difference", "trouble"]);
}

#[test]
fn the_results_from_before_a_killed_or_failed_run_do_not_pass_for_its_own() {
    let desk = desk();
    let before = desk.report(&format!("campaign ./tool ./bad --seeds x.json --suite s {BUDGET}"), 1);
    let id = each(&before["findings"], "id")[0];
    let events = desk.stored("s/journal").len();
    let mut child = desk.shell("exec equivfuzz campaign ./tool ./bad --suite s --time 1h >out 2>&1").spawn().unwrap();
    wait_until("the campaign has begun", || desk.stored("s/journal").len() > events);
    child.kill().unwrap();
    child.wait().unwrap();
    assert_eq!(desk.run("report --format json").ends(2).says("was killed").json()["verdict"], "trouble");
    desk.run(&format!("show {id}")).ends(2).says("was killed").says("wrong");
    desk.run("merge s --suite copy --out elsewhere").ends(2).says("the last campaign did not finish");

    desk.run("campaign ./tool ./absent --suite s").ends(2);
    desk.run("report").ends(2).says("failed").says("absent");
    desk.write("broken.toml", "tiem = 1");
    desk.run("campaign --config broken.toml").ends(2);
    desk.run("report").ends(2).says("tiem");
    desk.sh("rm .equivfuzz/unfinished.json").ends(0);
    assert_eq!(desk.report("report", 0), before);
}

#[test]
fn a_pair_whose_second_turn_fails_is_trouble() {
    let desk = desk();
    desk.write("night.toml", format!("suite = 's'\n{}{}", pair("first", "good"), pair("second", "tool")));
    let mut child =
        desk.shell("exec equivfuzz campaign --config night.toml --time 33s --jobs 1 >out 2>&1").spawn().unwrap();
    wait_until("the second pair has its turn", || desk.path("s/second/manifest.json").exists());
    desk.sh("rm good").ends(0);
    assert_eq!(child.wait().unwrap().code(), Some(2), "{}", desk.read("out"));
    desk.run("report").ends(2).says("first: its second turn failed");
}

#[test]
fn a_stored_finding_that_no_night_has_reported_stays_until_it_is_seen_to_be_gone() {
    let desk = desk();
    let found = desk.report(&format!("compare ./tool ./bad --seeds x.json --suite s {BUDGET}"), 1);
    desk.sh("sed -i 's/echo right/kill -SEGV $$/' tool && equivfuzz rerecord ./tool --suite s").ends(0);
    let night = desk.run(&format!("campaign ./tool ./bad --suite s {BUDGET} --format json")).ends(1);
    assert_eq!(each(&night.says("still counted as open").json()["findings"], "id"), each(&found["findings"], "id"));
}

//! `campaign --slurm` on a real two-node cluster.

use crate::support::{Desk, list, needs, skip};

/// Shard 0 is requeued once it has stored something, shard 1 ends well, and shard 2 is lost.
const NIGHT: &str = r#"set -e
equivfuzz campaign tac cat --name tac --suite s --time 6s --jobs 2 --slurm 3
squeue -h -j 1 -o 'asked for %c cores and %l'
scancel 1_2
until [ -n "$(find .equivfuzz/slurm/*/shard-0/suite/cases -name '*.json' 2>/dev/null)" ]; do sleep 0.1; done
scontrol requeue 1_0
while [ -n "$(squeue -h)" ]; do scontrol update JobId=1_0 StartTime=now 2>/dev/null || :; sleep 1; done
cat .equivfuzz/slurm/*/*.log"#;

#[test]
fn a_lost_and_a_requeued_shard_still_give_a_merged_suite() {
    needs!("slurmctld", "slurmd", "sbatch", "munged", "ip");
    let desk = Desk::new();
    if desk.sh("[ $(id -u) = 0 ] && unshare --net true").status != 0 {
        return skip("Slurm needs root");
    }
    desk.script("night", NIGHT);
    let ran = desk.sh("unshare --net --pid --uts --fork --mount-proc sh $PROJECT/tests/programs/cluster.sh ./night");
    let ran = ran.ends(0).says("Submitted 3 shards").says("shard 2 did not finish").says("REQUEUE");
    let ran = ran.says("asked for 2 cores and 11:00");
    assert!(!ran.stdout.contains("shard 0 did not") && !ran.stdout.contains("shard 1 did not"), "{}", ran.stdout);
    assert!(!list(&desk.report("report", 2)["findings"]).is_empty());
    desk.run("check tac --suite s").ends(0);
}

#[test]
fn the_nightly_recipe_is_a_valid_workflow() {
    needs!("actionlint");
    Desk::new().sh("actionlint $PROJECT/docs/nightly.yml").ends(0);
}

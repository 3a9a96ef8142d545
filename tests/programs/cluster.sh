#!/bin/sh
# Starts munge, slurmctld and two nodes in the current folder, then runs the given command.
# Run it in private network, PID, mount and host-name namespaces: the daemons end with it.
set -e
ip link set lo up
# Slurm resolves names only for address families that some interface other than 127.0.0.1 has.
ip address add 127.0.0.2/8 dev lo
hostname localhost
mkdir -p cluster/state cluster/a cluster/b
chmod 755 . cluster
head -c 128 /dev/urandom > cluster/key
chmod 600 cluster/key
c=$PWD/cluster
munged --force --key-file="$c/key" --socket="$c/munge" --pid-file="$c/munge.pid" --log-file="$c/munge.log" --seed-file="$c/seed"
export SLURM_CONF="$c/slurm.conf"
cat > "$SLURM_CONF" <<END
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthInfo=socket=$c/munge
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
ReturnToService=2
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
StateSaveLocation=$c/state
SlurmdSpoolDir=$c/%n
SlurmctldPidFile=$c/controller.pid
SlurmdPidFile=$c/%n.pid
SlurmctldLogFile=$c/controller.log
SlurmdLogFile=$c/%n.log
NodeName=a NodeHostname=localhost NodeAddr=127.0.0.1 Port=17001 CPUs=2
NodeName=b NodeHostname=localhost NodeAddr=127.0.0.1 Port=17002 CPUs=2
PartitionName=all Nodes=a,b Default=YES State=UP
END
slurmctld
slurmd -N a
slurmd -N b
timeout 150 "$@" || { tail -n 20 "$c"/*.log; exit 1; }

#!/usr/bin/env bash
# slurm.sh FOLDER: a one-node SLURM with two pretend GPUs, for as long as standard input stays open. Needs root.
# It lives in namespaces of its own: loopback is its only network, and its daemons and jobs end with this script.
# Prints "ready". Reach it with `SLURM_CONF=FOLDER/slurm.conf nsenter --net --uts --target PID COMMAND`.
set -euo pipefail

if [ $$ != 1 ]; then
    exec unshare --net --uts --pid --mount-proc --kill-child bash "$0" "$@"
fi
folder=$(realpath "$1")
# In this namespace only. SLURM_CONF would not do: Snakemake drops it before it calls srun.
mount --bind "$folder" /etc/slurm
unset SLURM_CONF
ip link set lo up
# With no address but 127.0.0.1, getaddrinfo refuses SLURM's look-ups.
ip address add 127.0.0.2/8 dev lo
hostname localhost
mkdir "$folder/state" "$folder/spool"

cat >"$folder/slurm.conf" <<CONF
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthInfo=socket=$folder/munge.socket,cred_expire=5
StateSaveLocation=$folder/state
SlurmdSpoolDir=$folder/spool
SlurmctldPidFile=$folder/slurmctld.pid
SlurmdPidFile=$folder/slurmd.pid
SlurmctldLogFile=$folder/slurmctld.log
SlurmdLogFile=$folder/slurmd.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
KillWait=2
MinJobAge=3600
SchedulerParameters=sched_interval=1,batch_sched_delay=0
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
GresTypes=gpu
# The node claims more than it has, so that the profile's own requests fit.
SlurmdParameters=config_overrides
NodeName=localhost NodeAddr=127.0.0.1 CPUs=16 RealMemory=128000 Gres=gpu:2
PartitionName=main Nodes=localhost Default=YES State=UP
CONF
printf 'Name=gpu File=%s\n' /dev/null /dev/zero >"$folder/gres.conf"

mungekey --create --keyfile="$folder/munge.key"
munged --force --key-file="$folder/munge.key" --socket="$folder/munge.socket" --pid-file="$folder/munge.pid" \
    --log-file="$folder/munge.log" --seed-file="$folder/munge.seed" >&2
slurmctld >&2
slurmd >&2

for _ in $(seq 60); do
    if [ "$(sinfo --noheader --format=%t)" = idle ]; then
        echo ready
        cat >/dev/null
        exit 0
    fi
    sleep 1
done
tail "$folder"/*.log >&2
exit 1

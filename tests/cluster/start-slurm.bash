# shellcheck shell=bash
# shellcheck disable=SC2154 # with-cluster.sh sets $host.
# Slurm, with its nodes either on one host or on several.

# start_slurm DIR: with the nodes n1 and n2, both on this host. Each claims four GPUs, and enough
# cores for all the tests at once.
start_slurm() {
  local dir=$1 gpu node
  mkdir -p "$dir"/{dev,tmp/n{1,2}}
  # Slurm wants a device file for each GPU. These are null devices.
  for gpu in 0 1 2 3; do mknod "$dir/dev/gpu$gpu" c 1 3; done
  echo "NodeName=n[1-2] Name=gpu File=$dir/dev/gpu[0-3]" >"$dir/gres.conf"
  start_slurm_controller "$dir" slurm_on_one_host
  for node in n1 n2; do slurmd -N "$node"; done
}

# start_slurm_controller DIR FUNCTION: the function prints the settings that depend on the hosts.
start_slurm_controller() {
  local dir=$1
  mkdir -p "$dir"/{state,munge,spool}
  export SLURM_CONF=$dir/slurm.conf
  {
    slurm_configuration "$dir"
    "$2" "$dir"
    echo "PartitionName=all Nodes=ALL Default=YES MaxTime=INFINITE State=UP"
  } >"$SLURM_CONF"

  mungekey --create --keyfile "$dir/munge/key"
  munged --socket "$dir/munge/socket" --key-file "$dir/munge/key" --seed-file "$dir/munge/seed" \
    --log-file "$dir/munged.log" --pid-file "$dir/munged.pid"
  slurmctld
}

# slurm_is_idle NODE-COUNT
slurm_is_idle() { [[ $(sinfo --noheader --format '%t %D') == "idle $1" ]]; }

slurm_on_one_host() {
  cat <<END
SlurmctldHost=$host(127.0.0.1)
MessageTimeout=60
TmpFS=$1/tmp/%n
GresTypes=gpu
NodeName=DEFAULT CPUs=32 RealMemory=4000 Gres=gpu:4
NodeName=n1 NodeHostname=$host NodeAddr=127.0.0.1 Port=17001
NodeName=n2 NodeHostname=$host NodeAddr=127.0.0.1 Port=17002
END
}

# A silent node is given up in seconds, where a real site waits five minutes.
slurm_on_separate_hosts() {
  # The nodes see no cgroups, and only this plug-in starts without them.
  echo CgroupPlugin=cgroup/v1 >"$1/cgroup.conf"
  cat <<END
SlurmctldHost=login
SlurmdTimeout=10
NodeName=node[1-3] CPUs=2 RealMemory=4000
END
}

slurm_configuration() {
  cat <<END
ClusterName=test
SlurmUser=root
AuthType=auth/munge
# A job that is requeued waits for its credential to expire.
AuthInfo=socket=$1/munge/socket,cred_expire=10
MailProg=/bin/true

StateSaveLocation=$1/state
SlurmctldPidFile=$1/slurmctld.pid
SlurmctldLogFile=$1/slurmctld.log
SlurmdSpoolDir=$1/spool/%n
SlurmdPidFile=$1/slurmd-%n.pid
SlurmdLogFile=$1/slurmd-%n.log

# No cgroups, which a container may not offer.
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none

SelectType=select/cons_tres
SelectTypeParameters=CR_Core
SchedulerParameters=batch_sched_delay=0,sched_interval=1
KillWait=3
# Small, so that a test can go beyond it.
MaxArraySize=5

SlurmdParameters=config_overrides
ReturnToService=2
END
}

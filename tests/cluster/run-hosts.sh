#!/usr/bin/env bash
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)

usage="Usage: tests/cluster/run-hosts.sh [--filter REGEX]
Runs the tests on several hosts, or those whose names match: with mpirun alone, and under Slurm.
Each suite has a private network, on which its tests take turns, as they break it."

filter=.
# shellcheck source=utils/parse_options.sh
. "$here/../../utils/parse_options.sh"
(($# == 0)) || die_with_usage

# Only the kernel's refusal makes the tests skip. Any other failure to set up the hosts is an error.
can_make_hosts() {
  PATH=$PATH:/usr/sbin:/sbin unshare --net --mount --uts --ipc --pid --fork --mount-proc sh -ec '
    mount -t tmpfs state /run
    ip link add switch type bridge
    ip link add port master switch type veth peer name node
    tc qdisc add dev port root tbf rate 1mbit burst 4kb latency 1s'
}

pids=()
# start_suite SCHEDULER [BATS-OPTION...]
start_suite() {
  local hosts=("$here/with-hosts.sh" --scheduler "$1")
  can_make_hosts || hosts=()
  SCHEDULER=$1 "${hosts[@]}" bats --tap --timing --print-output-on-failure --filter "$filter" \
    "${@:2}" "$here/hosts.bats" 2>&1 | sed -u "s/^/hosts ($1): /" &
  pids+=($!)
}

start_suite none
start_suite slurm --filter-tags '!ssh,!crash'
# Slurm takes a minute to give up a node and requeue its job.
start_suite slurm --filter-tags crash

failures=0
for pid in "${pids[@]}"; do wait "$pid" || ((++failures)); done
((failures == 0)) || die "$failures of the suites had failures."

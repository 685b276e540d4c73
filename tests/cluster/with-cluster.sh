#!/usr/bin/env bash
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)

usage="Usage: tests/cluster/with-cluster.sh COMMAND...
Runs the command, as root, beside a two-node Slurm and a one-host Grid Engine, and stops both
afterwards. Grid Engine and mpirun listen on every interface, so all of it happens in a network
namespace that has only loopback. tests/cluster/install.sh installs the schedulers.
Example: tests/cluster/with-cluster.sh tests/cluster/run.sh"

# shellcheck source=utils/parse_options.sh
. "$here/../../utils/parse_options.sh"
(($#)) || die_with_usage
# shellcheck source=tests/cluster/namespace.bash
. "$here/namespace.bash"

if (($$ != 1)) || [[ -z ${OSSICLE_CLUSTER-} ]]; then
  isolate+=(--net)
  "${isolate[@]}" true || die "cannot make namespaces. This needs root, with CAP_SYS_ADMIN."
  OSSICLE_CLUSTER=$(mktemp -d /tmp/cluster.XXXXXX) exec "${isolate[@]}" "$0" "$@"
fi
state=$OSSICLE_CLUSTER
chmod 755 "$state"
host=testhost

isolate_host() {
  ip link set lo up
  # The resolver gives Slurm no IPv4 address while 127.0.0.1 is the machine's only one.
  ip address add 127.0.0.2/8 dev lo
  hostname "$host"
  replace_file /etc/hosts "127.0.0.1 localhost" "127.0.0.1 $host"
  forget_site
  # Ranks talk over TCP, as between real nodes, and there are more of them than cores.
  replace_file /etc/openmpi/openmpi-mca-params.conf pml=ob1 btl=self,tcp mpi_yield_when_idle=1 \
    {oob,btl}_tcp_if_include=lo osc=^ucx mtl=^ofi
}

stop_daemons() {
  local pids
  mapfile -t pids < <(find "$state" -name '*.pid' -exec awk '{ print $1 }' {} +)
  # Their state is about to be removed, so there is no orderly shutdown to wait for.
  ((${#pids[@]} == 0)) || kill -KILL "${pids[@]}" || true
  if [[ -z ${is_up-} ]]; then
    find "$state" \( -name '*.log' -o -name messages \) -exec tail -v -n 15 {} + >&2
  fi
  rm -rf "$state" 2>/dev/null || true
}

# shellcheck source=tests/cluster/start-slurm.bash
. "$here/start-slurm.bash"
# shellcheck source=tests/cluster/start-grid-engine.bash
. "$here/start-grid-engine.bash"

trap stop_daemons EXIT
trap 'exit 1' INT TERM HUP
isolate_host
start_slurm "$state/slurm"
start_grid_engine "$state/sge"
await Slurm slurm_is_idle 2
is_up=yes
"$@"

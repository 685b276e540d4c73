#!/usr/bin/env bash
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)

usage="Usage: tests/cluster/host.sh ACTION NODE [RATE]
Acts on a node of tests/cluster/with-hosts.sh, from its login host.
  slow      limits what the node receives to RATE, such as 1mbit
  cut       drops all that it sends or is sent, and tells neither end
  mend      undoes those two
  crash     ends its processes without a word to their peers, and loses its /tmp
  boot      starts it, unless it is up"

# shellcheck source=utils/parse_options.sh
. "$here/../../utils/parse_options.sh"
(($# >= 2)) || die_with_usage
# shellcheck source=tests/cluster/namespace.bash
. "$here/namespace.bash"
action=$1 node=$2 state=${OSSICLE_HOSTS-}
[[ -n $state && -d $state/shared ]] || die "this works only within tests/cluster/with-hosts.sh."

# On the login host, the node's port of the switch has the node's name. As on most hosts with GPUs,
# there is also Docker's bridge, whose address is the same everywhere.
boot() {
  local number=${node#node}
  [[ ! -e $state/$node.pid ]] || return 0
  ip netns add "$node"
  ip link add "$node" master switch up type veth \
    peer name eth0 address "02:00:00:00:00:0$number" netns "$node"
  ip -netns "$node" -batch - <<<"link set lo up
    link set eth0 up
    address add 10.0.0.$number/24 dev eth0
    link add docker0 up type bridge
    address add 172.17.0.1/16 dev docker0"
  # A daemon must not keep the pipes of the test that started it open.
  perl -MPOSIX -e 'POSIX::close($_) for 3 .. 255; exec @ARGV' \
    ip netns exec "$node" "${isolate[@]}" "$0" init "$node" </dev/null &>>"$state/$node.log" &
  echo $! >"$state/$node.pid"
  await "$node" is_up_or_has_ended
  kill -0 $! || die "$node did not boot: $(find "$state" -name "*$node.log" -exec tail {} +)"
}

is_up_or_has_ended() { [[ -e $state/$node.up ]] || ! kill -0 $!; }

# The node's first process.
init() {
  hostname "$node"
  make_local_folders
  cd /
  dropbear -E -s -r "$state/host-key" -p "$node:22" -P /tmp/dropbear.pid
  [[ -z ${SLURM_CONF-} ]] || slurmd -b
  touch "$state/$node.up"
  # Unlike sleep alone, the shell reaps orphans.
  sleep infinity &
  wait
}

crash() {
  ip link delete "$node"
  kill -KILL "$(<"$state/$node.pid")"
  ip netns delete "$node"
  rm "$state/$node".{pid,up}
}

case $action in
  boot | init | crash) "$action" ;;
  slow) tc qdisc replace dev "$node" root tbf rate "$3" burst 4kb latency 2s ;;
  cut) ip link set "$node" nomaster ;;
  mend)
    ip link set "$node" master switch
    tc qdisc delete dev "$node" root 2>/dev/null || true
    ;;
  *) die_with_usage ;;
esac

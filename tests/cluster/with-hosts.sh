#!/usr/bin/env bash
set -euo pipefail
here=$(cd -P "$(dirname "$0")" && pwd)

usage="Usage: tests/cluster/with-hosts.sh [--scheduler slurm|none] COMMAND...
Runs the command, as root, on the host \"login\" of a private network with the hosts node1, node2 and
node3. Each has its own name, address, processes, /tmp and /dev/shm, and an ssh server. All see
\$OSSICLE_HOSTS/shared. tests/cluster/host.sh cuts their links and crashes them. It all happens in
namespaces, and nothing is left once this script has ended, even if it is killed.
Example: tests/cluster/with-hosts.sh ssh node2 hostname"

scheduler=none
arguments=("$@")
# shellcheck source=utils/parse_options.sh
. "$here/../../utils/parse_options.sh"
(($#)) || die_with_usage
# shellcheck source=tests/cluster/namespace.bash
. "$here/namespace.bash"
# shellcheck source=tests/cluster/start-slurm.bash
. "$here/start-slurm.bash"

PATH=$PATH:/usr/sbin:/sbin
state=/run/hosts
if (($$ != 1)) || [[ ${OSSICLE_HOSTS-} != "$state" ]]; then
  OSSICLE_HOSTS=$state exec "${isolate[@]}" --net "$0" "${arguments[@]}"
fi
OSSICLE_ROOT=${here%/tests/cluster}
OSSICLE_BUILD=$(cd "$OSSICLE_ROOT" && realpath "${OSSICLE_BUILD:-build}")
export OSSICLE_ROOT OSSICLE_BUILD
nodes=(node1 node2 node3)

become_login_host() {
  mount -t tmpfs -o mode=755 state /run
  mkdir -p "$state/shared"
  make_local_folders
  forget_site
  unset TMPDIR SSH_AUTH_SOCK
  hostname login
  replace_file /etc/hosts "127.0.0.1 localhost" "10.0.0.10 login" "10.0.0."{"1 node1","2 node2","3 node3"}
  # There are more ranks than cores.
  replace_file /etc/openmpi/openmpi-mca-params.conf pml=ob1 btl=self,vader,tcp osc=^ucx mtl=^ofi \
    mpi_yield_when_idle=1
  # A cluster's administrator sees to this. Without a scheduler, it is left to run.pl.
  [[ $scheduler == none ]] || echo btl_tcp_if_include=10.0.0.0/24 >>"$state/openmpi-mca-params.conf"
  ip link set lo up
  ip link add switch address 02:00:00:00:00:10 up type bridge
  ip address add 10.0.0.10/24 dev switch
}

# Root gets a new home, so that ssh neither reads nor writes the real one.
make_ssh_keys() {
  export HOME=$state/home
  mkdir -m 700 "$HOME" "$HOME/.ssh"
  replace_file /etc/passwd "root:x:0:0::$HOME:/bin/bash" "$(grep -v '^root:' /etc/passwd)"
  ssh-keygen -q -t ed25519 -N '' -f "$HOME/.ssh/id_ed25519"
  cp "$HOME"/.ssh/{id_ed25519.pub,authorized_keys}
  dropbearkey -t ed25519 -f "$state/host-key" 2>/dev/null |
    sed -n 's/^ssh-ed25519/node? &/p' >"$HOME/.ssh/known_hosts"
  # The default exchange of keys costs ten times as much.
  echo "KexAlgorithms curve25519-sha256" >"$HOME/.ssh/config"
}

trap 'exit 1' INT TERM HUP
become_login_host
make_ssh_keys
[[ $scheduler != slurm ]] || start_slurm_controller "$state/slurm" slurm_on_separate_hosts
for node in "${nodes[@]}"; do "$here/host.sh" boot "$node"; done
[[ $scheduler != slurm ]] || await Slurm slurm_is_idle "${#nodes[@]}"
"$@"

# shellcheck shell=bash
# shellcheck disable=SC2016 # Dollar signs are meant for the jobs.
# shellcheck disable=SC2154 # start_launcher sets $launcher.
# Loaded by the tests that run within with-hosts.sh. $SCHEDULER is slurm or none.

load ../cli/common
load ../cli/launchers
load ../cli/miniature

export POLL_SECONDS=0.2
epochs=40
recipe=(./run_ctc.sh --corpus an4 --num-ranks 3 --num-threads 1)
dir=exp/blstm_seed1
if [[ ${SCHEDULER-} == slurm ]]; then
  cmd=utils/slurm.pl
else
  cmd="utils/run.pl --hosts node1:2,node2:2,node3:2 --host-timeout 12"
fi

host() { "$OSSICLE_ROOT/tests/cluster/host.sh" "$@"; }

# All tests share a recipe, so that only the first to run it makes its data.
setup() {
  [[ -n ${OSSICLE_HOSTS-} ]] || skip "this machine cannot make hosts in network namespaces"
  local folder="$OSSICLE_HOSTS/shared/my recipe"
  [[ -d $folder ]] || make_recipe "$folder"
  enter_recipe_folder "$folder"
  rm -rf "$dir" messages stand-ins hold.* held release rank.*
  use_launcher "$cmd"
  write_lines conf/hosts.conf --cache-dir=/tmp/features
  for node in node{1,2,3}; do host boot "$node" && host mend "$node"; done
  [[ $SCHEDULER != slurm ]] || eventually all_nodes_are_idle
}

teardown() {
  [[ -n ${launcher-} ]] || return 0
  grep -av " epoch [0-9]*/$epochs:" messages | tail -n 60
  if kill "$launcher" 2>/dev/null; then wait "$launcher" || true; fi
}

all_nodes_are_idle() { [[ $(sinfo --noheader --format '%t %D') == "idle 3" ]]; }

use_launcher() { sed -i "s|^site_cmd=.*|site_cmd=\"$1\"|" cmd.sh; }

make_recipe() {
  make_miniature_recipe "$1"
  echo --cell-dim=8 >>conf/topology.conf
  printf '%s\n' --num-epochs="$epochs" --num-sequence=8 --sync-period=2 --average-best=2 \
    --allow-untrained --config=conf/hosts.conf >>conf/train.conf
}

# Starts the recipe, and returns with its training held after the second epoch, until `release`.
# Ranks 0 and 1 then share a node, and rank 2 is on another.
start_recipe() {
  touch hold.0
  stand_in train-ctc-parallel \
    'echo "$(hostname) $(hostname -i) $(stat -c %d /tmp /dev/shm | xargs)" >"rank.$PMIX_RANK"' \
    'exec "$OSSICLE_ROOT/tests/cluster/hold-trainer.pl" "$OSSICLE_BIN/train-ctc-parallel" "$@"'
  echo 'PATH=$PWD/stand-ins:$PATH' >>path.sh
  start_launcher "${recipe[@]}"
  eventually is_held_or_has_ended
  rm held
  [ ! -e "$dir/final.nnet" ]
  expect_two_hosts
}

is_held_or_has_ended() { [[ -e held ]] || has_ended "$launcher"; }

release() { touch release; }

node_of_rank() { cut -d ' ' -f 1 "rank.$1"; }

# The ranks have two names, two addresses, two /tmp and two /dev/shm, and the trainer says so too.
expect_two_hosts() {
  cmp rank.0 rank.1
  [ "$(cat rank.0 rank.2 | xargs -n 1 | sort -u | wc -l)" = 8 ]
  grep -a "rank 0: host $(node_of_rank 0)," "$dir/log/train.log"
  grep -a "rank 2: host $(node_of_rank 2)," "$dir/log/train.log"
}

# The last start of the trainer began after the first epoch, and still had some to do.
expect_resumption() {
  local first
  expect_output "carrying on from"
  first=$(grep -om 1 "epoch [0-9]*/$epochs:" <<<"${output##*carrying on from}" | tr -dc 0-9/)
  ((${first%/*} > 1 && ${first%/*} < epochs))
}

# The recipe has ended with the model and the results of a run on one host that nothing disturbed.
expect_undisturbed_result() {
  local plain=$OSSICLE_HOSTS/shared/plain
  [[ -e $plain/messages ]] || (
    make_recipe "$plain"
    touch conf/hosts.conf
    "${recipe[@]}" &>running && mv running messages
  )
  cmp {.,"$plain"}/"$dir/final.nnet"
  tail -n 1 "$plain/messages" | grep '^%WER' | diff - <(tail -n 1 messages)
}

has_no_rank() { ssh -n "$1" '! pgrep -x train-ctc-paral'; }

# expect_clean_nodes NODE...: no rank is left there, nor its copy of the features.
expect_clean_nodes() {
  local node
  for node; do
    eventually has_no_rank "$node"
    ssh -n "$node" 'mkdir -p /tmp/features && ls -A /tmp/features' | diff /dev/null -
  done
}

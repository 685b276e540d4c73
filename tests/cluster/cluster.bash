# shellcheck shell=bash
# shellcheck disable=SC2016 # Dollar signs are meant for the jobs.
# Loaded by the cluster's tests. $SCHEDULER is slurm, grid-engine or none.

load ../cli/common
load ../cli/gpu
load ../cli/launchers
load ../cli/training

[[ -n ${OSSICLE_CLUSTER-} ]] || {
  echo "These tests must not meet a real cluster. Run them with: make test-cluster" >&2
  exit 1
}

# Many tests wait at once.
export POLL_SECONDS=0.5

case $SCHEDULER in
  slurm) cmd=utils/slurm.pl ;;
  grid-engine) cmd=utils/queue.pl ;;
  none) cmd=utils/run.pl ;;
esac

setup() { enter_recipe_folder "$BATS_TEST_TMPDIR/my recipe"; }

# A test that fails must not leave a job to hold up the others.
teardown() { [[ -z ${launcher-} ]] || kill -- "-$launcher" "$launcher" 2>/dev/null || true; }

# make_experiment EPOCHS: writes the inputs of the training step, in data and exp.
make_experiment() {
  make_task train 24 1
  mkdir data exp
  copy-feats ark:train.feats ark,scp:data/feats.ark,data/feats.scp
  gzip <train.labels | tee exp/labels.cv.gz >exp/labels.tr.gz
  net-topology --input-dim=4 --output-dim=4 --num-layers=1 --cell-dim=4 >exp/nnet.proto
  net-initialize exp/nnet.proto init.nnet
  write_lines train.conf --opt-algorithm=AdamW --learn-rate=0.01 --num-sequence=3 --num-epochs="$1" \
    --allow-untrained
}

# train_step EXP-DIR [OPTION...]
train_step() {
  steps/train_ctc_parallel.sh --cmd "$cmd" --train-config train.conf "${@:2}" data data "$1"
}

# simulate_node_gpus COUNT: jobs read their environment from path.sh, as on a real site.
simulate_node_gpus() {
  simulate_gpus "$1"
  declare -p LD_LIBRARY_PATH "${!CUDASIM_@}" >>path.sh
}

# count_gpus [FILE...]: how many different GPUs the logs name.
count_gpus() { grep -ho 'GPU-[0-9a-f-]\{36\}' "$@" | sort -u | wc -l; }

# The id of the newest job in the launcher's messages.
job_id() { sed -n 's/.*submitted job \([0-9]*\).*/\1/p' messages | tail -n 1 | grep .; }

cancel_job() { if [[ $SCHEDULER == slurm ]]; then scancel "$1"; else qdel "$1"; fi; }

has_left_queue() {
  if [[ $SCHEDULER == slurm ]]; then
    [[ -z $(squeue --noheader --jobs "$1" --states pending,running,completing) ]]
  else
    ! qstat -j "$1" >/dev/null 2>&1
  fi
}

# hold_trainer TIMES: makes that many starts of the trainer stand still soon after a checkpoint.
hold_trainer() {
  local count
  for ((count = 0; count < $1; count++)); do touch "hold.$count"; done
  stand_in train-ctc-parallel 'echo $$ >"rank.$PMIX_RANK.pid"' \
    'exec "$OSSICLE_ROOT/tests/cluster/hold-trainer.pl" "$OSSICLE_BIN/train-ctc-parallel" "$@"'
  echo 'PATH=$PWD/stand-ins:$PATH' >>path.sh
}

await_hold() {
  eventually test -e held || { cat messages && false; }
  rm held
}

# expect_uninterrupted_model RANKS: exp has the model of a run on this machine that nothing stopped.
expect_uninterrupted_model() {
  mkdir plain
  cp exp/{labels.*,nnet.proto} plain
  train_step plain --cmd utils/run.pl --num-ranks "$1"
  cmp exp/final.nnet plain/final.nnet
}

# train_with_limits OPTIONS...: starts the training step, whose jobs get those options in turn.
train_with_limits() {
  write_lines limits "$@"
  stand_in launcher 'read -ra limits <limits; sed -i 1d limits' "exec $cmd"' "${limits[@]}" "$@"'
  start_launcher train_step exp --cmd launcher --num-ranks 2
}

# expect_three_interruptions PIDS: the first was a warning, and the last a hard limit on those ranks.
expect_three_interruptions() {
  local pid
  expect_launcher_status 0
  for pid in $1; do has_ended "$pid"; done
  grep "^# Ended (code 75)" exp/log/train.log.~1~
  expect_output "stopped unfinished: it reached its"
  [ "$(grep -c "carrying on from" messages)" = 3 ]
  expect_uninterrupted_model 2
}

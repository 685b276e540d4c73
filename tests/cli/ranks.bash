# shellcheck shell=bash
# Runs the task of training.bash on several ranks. Load this after that.

export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_pml=ob1 \
  OMPI_MCA_btl=self,vader OMPI_MCA_oob_tcp_if_include=lo OMPI_MCA_odls_base_sigkill_timeout=0
# mpirun listens on every interface, so it gets a network of its own that has only loopback.
isolated=(unshare --net)
((EUID == 0)) || isolated+=(--map-root-user)
# shellcheck disable=SC2016 # The inner shell expands them.
isolated+=(sh -c 'PATH=$PATH:/usr/sbin:/sbin ip link set lo up && exec "$@"' sh)
mpirun=("${isolated[@]}" mpirun --oversubscribe --bind-to none)

require_mpi() {
  [[ -x $OSSICLE_BIN/train-ctc-parallel ]] || skip "train-ctc-parallel was not built: it needs MPI"
  "${isolated[@]}" true || skip "mpirun cannot be given a private network here"
}

# train_on RANKS [OPTION...] MODEL-OUT
train_on() {
  "${mpirun[@]}" -n "$1" train-ctc-parallel --config=train.conf "${@:2:$#-2}" ark:train.feats \
    ark:train.labels init.nnet "${@: -1}" </dev/null
}

# train_alone [OPTION...] MODEL-OUT: as one rank, without MPI.
train_alone() {
  train-ctc-parallel --config=train.conf "${@:1:$#-1}" ark:train.feats ark:train.labels init.nnet \
    "${@: -1}"
}

# train_each_after COMMAND RANKS [OPTION...] MODEL-OUT: each rank runs that shell command first.
train_each_after() {
  "${mpirun[@]}" -n "$2" bash -c "$1"'; exec "$@"' rank train-ctc-parallel --config=train.conf \
    "${@:3:$#-3}" ark:train.feats ark:train.labels init.nnet "${@: -1}" </dev/null
}

# Writes an init.nnet with batch norm over bins, after a stride, and frozen. It is trained by SGD,
# since AdamW would magnify the rounding of the gradients that batch norm makes zero.
make_batch_norm_model() {
  write_lines proto "<Conv2d> <InputDim> 4 <OutputDim> 8 <Channels> 2 <Kernel> 3x3" \
    "<BatchNorm> <InputDim> 8 <OutputDim> 8" "<Tanh> <InputDim> 8 <OutputDim> 8" \
    "<Conv1d> <InputDim> 8 <OutputDim> 6 <Kernel> 3 <Stride> 2" \
    "<BatchNorm> <InputDim> 6 <OutputDim> 6 <LearnRateCoef> 0" \
    "<ConformerBlock> <InputDim> 6 <OutputDim> 6 <Heads> 2 <HiddenDim> 4 <Kernel> 3 <DropoutRate> 0.1" \
    "<AffineTransform> <InputDim> 6 <OutputDim> 4" "<Softmax> <InputDim> 4 <OutputDim> 4"
  net-initialize proto init.nnet
  printf '%s\n' --opt-algorithm=SGD --learn-rate=0.2 --gradient-scale=frame >>train.conf
}

# start_ranks RANKS [OPTION...]: trains in the background, and returns once an epoch is done.
start_ranks() {
  rm -f log
  # shellcheck disable=SC2016 # Each rank's shell expands these.
  "${mpirun[@]}" -n "$1" bash -c 'echo $$ >"pid.$OMPI_COMM_WORLD_RANK" && exec "$@"' rank \
    train-ctc-parallel --config=train.conf "${@:2}" ark:train.feats ark:train.labels init.nnet \
    out.nnet </dev/null &>log 3>&- &
  await_epoch $!
}

# await_epoch PID: makes that the job, and waits for two reports in its log, and so a checkpoint.
await_epoch() {
  job=$1
  until [[ $(grep -cs 'epoch [0-9]*/[0-9]*:' log) -ge 2 ]]; do
    kill -0 "$job" || { cat log && return 1; }
    sleep 0.02
  done
}

pid_of_rank() { cat "pid.$1"; }

# expect_end STATUS|failure [TEXT...]: the job ends so, with those texts in its log and no model.
expect_end() {
  local status=0
  timeout 120 tail --sleep-interval=0.1 --pid="$job" -f /dev/null
  wait "$job" || status=$?
  job=
  # shellcheck disable=SC2034 # expect_output reads it.
  output=$(<log)
  echo "status $status: $(tail log)"
  if [[ $1 == failure ]]; then ((status != 0 && status != 75)); else ((status == $1)); fi
  expect_output "${@:2}"
  [[ ! -e out.nnet ]]
}

teardown() {
  [[ -z ${job-} ]] || kill "$job" || true
}

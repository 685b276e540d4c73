# shellcheck shell=bash
# shellcheck disable=SC2154 # run.sh sets the options.
# The stage "training" of run.sh, on the task that make-task.sh wrote.

# start_training NAME: trains NAME.nnet. A killed process may still show on the card for a moment.
start_training() {
  start_ours train-ctc --print-args=false --config="$task/train.conf" --use-gpu="$use_gpu" --share-gpu \
    --valid-feats="ark:$task/valid.ark" --valid-labels="ark:$task/valid.labels" \
    --checkpoint-dir="$work/$1" "ark:$task/train.ark" "ark:$task/train.labels" \
    "$work/initial.nnet" "$work/$1.nnet"
}

# watch_training NAME TEXT [COMMAND...]: trains, and runs the command at the first line with that text.
# Fails if there was none.
watch_training() {
  local line writer reader was_seen=false
  has_time || return
  # Opened for one way alone, a named pipe would wait for the other.
  # shellcheck disable=SC2094
  exec {writer}<>"$work/pipe" {reader}<"$work/pipe"
  start_training "$1" 2>&"$writer"
  exec {writer}>&-
  while IFS= read -r line; do
    echo "$line"
    if ! $was_seen && [[ $line == *"$2"* ]]; then
      was_seen=true
      "${@:3}"
    fi
  done <&"$reader"
  exec {reader}<&-
  finish 2>/dev/null || true
  $was_seen
}

kill_training() { kill -KILL -- "-$running"; }

check_training() {
  local task=$top/task/full least_accuracy=90
  [[ $back_end != cuda-simulated ]] || task=$top/task/small
  rm -rf "$work"/{whole,resumed}{,.nnet} "$work/pipe"
  mkfifo "$work/pipe"
  ours net-initialize --print-args=false "$task/nnet.proto" "$work/initial.nnet" || return

  echo "A run that is left alone:"
  has_time && start_training whole && finish || complain "train-ctc failed." || return

  echo "The same run, killed at the end of its third epoch:"
  watch_training resumed "epoch 3/" kill_training && [[ ! -e $work/resumed.nnet ]] ||
    complain "the run could not be killed midway." || return

  echo "The same command again:"
  watch_training resumed "carrying on from" && [[ -e $work/resumed.nnet ]] ||
    complain "the run did not carry on from its checkpoint to the end." || return
  [[ $(cksum <"$work/whole.nnet") == "$(cksum <"$work/resumed.nnet")" ]] ||
    complain "the resumed run ended with another model." || return
  echo "The two models are the same, to the bit. On the CPU, the model scores:"

  ours train-ctc --print-args=false --cross-validate --use-gpu=no \
    "ark:$task/valid.ark" "ark:$task/valid.labels" "$work/resumed.nnet" &>"$work/accuracy"
  cat "$work/accuracy"
  [[ $(<"$work/accuracy") =~ TOKEN_ACCURACY\ \>\>\ ([0-9]+) && ${BASH_REMATCH[1]} -ge $least_accuracy ]] ||
    complain "its token accuracy is under $least_accuracy%."
}

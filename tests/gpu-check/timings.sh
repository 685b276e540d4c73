# shellcheck shell=bash
# shellcheck disable=SC2154 # run.sh sets the options.
# The stage "timings" of run.sh.

# Each is a network, its work, the utterances, their frames, and the target ratio to PyTorch.
workloads=('blstm train 16 200 1.5' 'blstm train 64 200 1.5' 'jasper train 32 1600 1'
  'conformer train 32 1600 1' 'parakeet score 32 1600 1')

row() {
  printf '%-10s %-6s %-10s' "${@:1:3}"
  printf ' %10s' "${@:4}"
  echo
}

# step_options PRECISION NETWORK WORK UTTERANCES FRAMES: sets $options, which both benchmarks take.
step_options() {
  local size=small
  [[ $back_end != cuda ]] || size=full
  options=(--use-gpu="$use_gpu" --precision="$1" --work="$3" --utterances="$4" --frames="${frames:-$5}" --steps="$steps")
  [[ $2 == blstm ]] || options+=(--proto="$top/task/$size/$2.proto")
}

# time_ours PRECISION WORKLOAD...: prints a row, and adds it to $figures. Returns 2 if the card lacks
# the precision.
time_ours() {
  local options rate share
  step_options "$@"
  if ! ours train-step --print-args=false "${options[@]}" >"$work/rate" 2>"$work/messages"; then
    cat "$work/messages"
    [[ $(<"$work/messages") != *"--precision=$1 needs"* ]] || return 2
    return 1
  fi
  read -r rate share _ <"$work/rate"
  row "$2" "$3" "$1" "$4" "$rate" "${share:--}"
  figures+=("$* $rate")
}

# time_pytorch PRECISION NETWORK WORK UTTERANCES FRAMES TARGET OUR-RATE
time_pytorch() {
  local options rival=failed ratio=-
  step_options "$@"
  if bounded "$python" "$top/train_step.py" "${options[@]}" >"$work/rate"; then rival=$(<"$work/rate"); fi
  if [[ $rival =~ ^[1-9][0-9]*$ ]]; then
    printf -v ratio %d.%02d $(($7 / rival)) $((100 * $7 / rival % 100))
  fi
  has_time && row "$2" "$3" "$1" "$4" "$7" "$rival" "$ratio" "$6"
}

find_pytorch() {
  local check='import torch; print("PyTorch", torch.__version__, end="")'
  if [[ $back_end == cuda ]]; then
    check+='; assert torch.cuda.is_available() and torch.backends.cudnn.is_available()'
    check+='; print(" with cuDNN", torch.backends.cudnn.version(), end="")'
  fi
  bounded "$python" -c "$check" >"$work/version" 2>/dev/null
}

# All of our figures come first, since PyTorch takes longer to start than they take to measure.
check_timings() {
  local figures=() passed=true precision line fields
  echo "Speeds from random weights, in input frames a second"
  row network work precision utterances Ossicle "of peak"
  for precision in ${precisions:-bf16 fp16}; do
    for line in "${workloads[@]}"; do
      read -ra fields <<<"$line"
      time_ours "$precision" "${fields[@]}" || { (($? == 2)) && continue 2; } || passed=false
    done
    # Unasked, only the best precision that the card has is timed.
    [[ -n $precisions ]] || break
  done

  if [[ $back_end == cuda-simulated ]]; then
    echo "These figures time the simulator on miniatures, and say nothing of a GPU."
  elif find_pytorch; then
    echo "Beside $(<"$work/version"), with autocast at bf16 and fp16"
    row network work precision utterances Ossicle PyTorch ratio target
    for line in "${figures[@]}"; do
      read -ra fields <<<"$line"
      time_pytorch "${fields[@]}" || return
    done
  else
    has_time || return
    echo "PyTorch SKIPPED: $python has none for $back_end. Name another with --python."
  fi
  $passed
}

# shellcheck shell=bash
# shellcheck disable=SC2154 # run.sh sets the options.
# The stage "timings" of run.sh.

row() { printf '%-10s %10s %10s %10s %6s\n' "$@"; }

# step_options PRECISION UTTERANCES: sets $options, which both benchmarks take.
step_options() {
  options=(--use-gpu="$use_gpu" --precision="$1" --utterances="$2" --frames="$frames" --steps="$steps")
}

# time_ours PRECISION UTTERANCES: prints a row, and adds it to $figures.
time_ours() {
  local options rate share
  step_options "$@"
  if ! ours train-step --print-args=false "${options[@]}" >"$work/rate" 2>"$work/messages"; then
    cat "$work/messages"
    # An older card lacks some precisions.
    [[ $(<"$work/messages") == *"--precision=$1 needs"* ]]
    return
  fi
  read -r rate share _ <"$work/rate"
  row "$1" "$2" "$rate" "$share"
  figures+=("$1 $2 $rate")
}

# time_pytorch PRECISION UTTERANCES OUR-RATE
time_pytorch() {
  local options rival=failed ratio=-
  step_options "$@"
  if bounded "$python" "$top/train_step.py" "${options[@]}" >"$work/rate"; then rival=$(<"$work/rate"); fi
  if [[ $rival =~ ^[1-9][0-9]*$ ]]; then
    printf -v ratio %d.%02d $(($3 / rival)) $((100 * $3 / rival % 100))
  fi
  has_time && row "$@" "$rival" "$ratio"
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
  local figures=() passed=true figure precision utterances rate
  echo "Training a 4 x 320 BLSTM, in frames a second, at $frames frames an utterance"
  row precision utterances Ossicle "of peak"
  for precision in ${precisions:-fp32 tf32 bf16 fp16}; do
    for utterances in 16 64; do time_ours "$precision" "$utterances" || passed=false; done
  done

  if [[ $back_end == cuda-simulated ]]; then
    echo "These figures time the simulator, and say nothing of a GPU."
  elif find_pytorch; then
    echo "Beside $(<"$work/version"). The target is a ratio of 1 or more."
    row precision utterances Ossicle PyTorch ratio
    for figure in "${figures[@]}"; do
      read -r precision utterances rate <<<"$figure"
      time_pytorch "$precision" "$utterances" "$rate" || return
    done
  else
    has_time || return
    echo "PyTorch SKIPPED: $python has none for $back_end. Name another with --python."
  fi
  $passed
}

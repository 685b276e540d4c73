#!/usr/bin/env bash
set -euo pipefail
export LC_ALL=C
root=$(cd "$(dirname "$0")/../.." && pwd)

usage="Usage: tests/bench/training.sh [--rounds N] [--avx2 true]
Prints the table of gemm.sh, and then the speed of a training step: as a share of that table's
ceiling, as a multiple of PyTorch's, and with a second thread. It also compares with PyTorch on
unequal lengths, scoring, CTC alone, and a Deep Speech 2, a Jasper, a Conformer and wav2vec2-base,
with their peak memory.
  --rounds N    turns for each side; a turn is a warm-up and the median of three steps (default: 3)
  --avx2 true   use no wider vectors on either side"

rounds=3
avx2=false
# shellcheck source=utils/parse_options.sh
. "$root/utils/parse_options.sh"
# shellcheck source=tests/bench/peers.sh
. "$root/tests/bench/peers.sh"
(($# == 0)) || die_with_usage
require_count --rounds "$rounds"

step=$(cd "$root" && realpath --canonicalize-missing "${OSSICLE_BUILD:-build}/tests/train-step")
require_files "$step"
pytorch=$("$root/tools/install-peer.sh" --prefix-only pytorch) || pytorch=
ours=("$step" --print-args=false "--avx2=$avx2")
rival=("$pytorch/bin/python" "$root/tests/bench/train_step.py")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

"$root/tests/bench/gemm.sh" --avx2 "$avx2" | tee "$work/products"
ceiling=$(awk '$1 == "ceiling:" { print $2 }' "$work/products")
cores=$(nproc) # It obeys OMP_NUM_THREADS, which the next line sets.
limit_peers 1 "$avx2"

for ((round = 0; round < rounds; round++)); do
  "${ours[@]}" --num-threads=1 >>"$work/one"
  [[ -z $pytorch ]] || "${rival[@]}" >>"$work/pytorch"
  ((cores < 2)) || "${ours[@]}" --num-threads=2 >>"$work/two"
done

# median FILE [COLUMN]
median() {
  cut -d ' ' -f "${2:-1}" "$work/$1" | sort -n | sed -n "$(((rounds + 1) / 2))p"
}

# compare TITLE FILE OTHER-FILE OTHER-TITLE
compare() {
  awk -v title="$1" -v ours="$(median "$2")" -v other="$(median "$3")" -v rival="$4" 'BEGIN {
    printf "  %-15s %4.2f times %s (%d against %d frames/s)\n", title, ours / other, rival, ours, other
  }'
}

echo "Training a 4 x 320 BLSTM on 16 utterances of 200 frames:"
gflops=$(median one 3)
echo "  one thread      $gflops GFLOP/s${ceiling:+, $((100 * gflops / ceiling))% of the ceiling}"
if [[ -n $pytorch ]]; then
  compare "one thread" one pytorch PyTorch
else
  echo "  PyTorch skipped: it is not installed; tools/install-peer.sh pytorch installs it"
fi
if [[ -f $work/two ]]; then
  compare "two threads" two one "one thread"
else
  echo "  two threads skipped: there is only one core"
fi

# compare_work TITLE OPTION...
compare_work() {
  if [[ -z $pytorch ]]; then
    echo "  $1 skipped: it needs PyTorch"
    return
  fi
  rm -f "$work"/{one,pytorch}
  for ((round = 0; round < rounds; round++)); do
    "${ours[@]}" "${@:2}" >>"$work/one"
    "${rival[@]}" "${@:2}" >>"$work/pytorch"
  done
  compare "$1" one pytorch PyTorch
}

compare_work "170-200 frames" --shortest=170
echo "Scoring with it, on one thread:"
compare_work "16 at a time" --work=score
compare_work "one at a time" --work=score --utterances=1 --steps=15
echo "CTC's loss and gradient for that batch, on one thread:"
compare_work "72 units" --work=ctc --steps=51
compare_work "4,000 units" --work=ctc --outputs=4000 --steps=9

topology() { "${step%/*}/../bin/net-topology" --print-args=false --output-dim=29 "$@" >"$work/nnet.proto"; }

# compare_family TITLE OPTION...: with the latest topology.
compare_family() {
  local shape=("--proto=$work/nnet.proto" "${@:2}")
  echo "Training $1:"
  if [[ -z $pytorch || ! -x /usr/bin/time ]]; then
    echo '  skipped: it needs PyTorch, and /usr/bin/time from the package "time"'
    return
  fi
  rm -f "$work"/{one,pytorch}{,.kb}
  for ((round = 0; round < rounds; round++)); do
    /usr/bin/time -f %M -ao "$work/one.kb" "${ours[@]}" "${shape[@]}" >>"$work/one"
    /usr/bin/time -f %M -ao "$work/pytorch.kb" "${rival[@]}" "${shape[@]}" >>"$work/pytorch"
  done
  compare "one thread" one pytorch PyTorch
  echo "  peak memory     $(($(median one.kb) / 1024)) against $(($(median pytorch.kb) / 1024)) MB"
}

# compare_precisions TITLE OPTION...: in fp32, and in bf16 beside autocast where the processor has that.
compare_precisions() {
  compare_family "$@"
  if $avx2 || ! grep -qw avx512_bf16 /proc/cpuinfo; then
    echo "  bf16 skipped: the instructions in use lack it"
  else
    compare_family "it in bf16" "${@:2}" --precision=bf16
  fi
}

topology --arch=ds2 --num-layers=3 --cell-dim=400
compare_family "a Deep Speech 2 with 3 x 400 GRUs on 8 utterances of 400 frames" --utterances=8 --frames=400
topology --arch=jasper --blocks=5x3 --width=0.5
compare_family "a Jasper 5x3 of half the width on the same" --utterances=8 --frames=400
topology --arch=conformer --size=medium
compare_precisions "the medium Conformer on 4 utterances of 1,000 frames" --utterances=4 --frames=1000
"$root/tests/bench/wav2vec2-topology.sh" >"$work/nnet.proto"
compare_precisions "wav2vec2-base on 2 utterances of 5 s" --utterances=2 --frames=80000 --labels=70

#!/usr/bin/env bash
set -euo pipefail
export LC_ALL=C
root=$(cd "$(dirname "$0")/../.." && pwd)

usage="Usage: tests/bench/loading.sh [OPTIONS]
Prints what it costs to start scoring with a convolutional and a recurrent model of about 400 MB, from
a warm page cache and on one thread: the time until the first utterance's scores, the peak memory, and
how much of it a second process shares.
  --frames N   of that utterance, 10 ms each (default: 50)
  --rounds N   starts, of which the median counts (default: 5)"

frames=50
rounds=5
# shellcheck source=utils/parse_options.sh
. "$root/utils/parse_options.sh"
(($# == 0)) || die_with_usage
require_count --frames "$frames"
require_count --rounds "$rounds"

PATH=$(cd "$root" && realpath --canonicalize-missing "${OSSICLE_BUILD:-build}/bin"):$PATH
work=$(mktemp -d)
scorers=()
stop_scorers() {
  ((${#scorers[@]} == 0)) || kill "${scorers[@]}"
  wait
  scorers=()
}
trap 'stop_scorers; rm -rf "$work"' EXIT
cd "$work"

readonly DIM=64
awk -v frames="$frames" -v dim=$DIM 'BEGIN {
  print "u ["
  for (i = 1; i <= frames * dim; i++) printf "%.3f%s", 2 * rand() - 1, i % dim ? " " : "\n"
  print "]"
}' | copy-feats --print-args=false ark:- ark:feats 2>/dev/null

# start_scorer: returns once it has the first scores, and leaves the program waiting for more input.
start_scorer() {
  rm -f in out
  mkfifo in out
  net-output-extract --num-sequence=1 model.nnet ark:in ark,t,f:- >out 2>log &
  scorers+=($!)
  exec {scores}<out {more}<>in
  cat feats >&"$more"
  grep -q ']' <&"$scores" || die "no scores came: $(<log)"
}

# measure NAME TOPOLOGY-OPTION...
measure() {
  local round start seconds peak shared
  net-topology --print-args=false --input-dim=$DIM --output-dim=30 "${@:2}" |
    net-initialize - model.nnet 2>/dev/null
  : >starts
  for ((round = 0; round < rounds; round++)); do
    stop_scorers
    start=$EPOCHREALTIME
    start_scorer
    echo "$start $EPOCHREALTIME" >>starts
  done
  seconds=$(awk '{ print $2 - $1 }' starts | sort -g | sed -n "$(((rounds + 1) / 2))p")
  start_scorer
  peak=$(awk '/^VmHWM/ { print $2 }' "/proc/${scorers[0]}/status")
  shared=$(awk '/^[0-9a-f]+-/ { ours = /model.nnet$/ } ours && /^Shared_/ { kb += $2 } END { print kb + 0 }' \
    "/proc/${scorers[0]}/smaps")
  stop_scorers
  echo "$1 $(stat -c %s model.nnet) $seconds $((peak * 1024)) $((shared * 1024))" | awk '{
    printf "%-8s %8.0f %15.2f %8.0f %12.2f %10.0f\n", $1, $2 / 1e6, $3, $4 / 1e6, $4 / $2, $5 / 1e6
  }'
}

printf '%-8s %8s %15s %8s %12s %10s\n' model 'file MB' 'first result s' 'peak MB' 'peak / file' 'shared MB'
measure jasper --arch=jasper --blocks=5x3
measure blstm --arch=blstm --num-layers=5 --cell-dim=1000

#!/usr/bin/env bash
set -euo pipefail
export LC_ALL=C
root=$(cd "$(dirname "$0")/../.." && pwd)

usage="Usage: tests/bench/gpu-estimate.sh [--networks LIST] [--precision NAME]
Counts a training step's launches, bytes and arithmetic in the GPU simulator, and prints the least
time that an H100 could take for them. It needs no GPU, and its times are estimates.
  --networks LIST    those of large-topology.sh (default: 'jasper conformer')
  --precision NAME   fp32, tf32, bf16 or fp16 (default: bf16)"

networks='jasper conformer'
precision=bf16
# shellcheck source=utils/parse_options.sh
. "$root/utils/parse_options.sh"
(($# == 0)) || die_with_usage

build=$(cd "$root" && realpath --canonicalize-missing "${OSSICLE_BUILD:-build}")
if [[ ! -x $build/tests/estimate-step ]]; then
  echo "The estimates for a GPU are skipped: they need the simulator, built by GCC."
  exit
fi

for network in $networks; do
  echo "A training step of $network on 32 utterances of 16 s, in $precision."
  PATH=$build/bin:$PATH "$root/tests/bench/large-topology.sh" "$network" |
    "$build/tests/estimate-step" --print-args=false --proto=- --precision="$precision" --utterances=32 --frames=1600
done

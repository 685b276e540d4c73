#!/usr/bin/env bash
set -euo pipefail
export LC_ALL=C
root=$(cd "$(dirname "$0")/../.." && pwd)

usage="Usage: tests/bench/gemm.sh [--rounds N] [--num-threads N] [--avx2 true]
Prints the GFLOP/s of our matrix products, OpenBLAS's and oneDNN's on the networks' shapes. The
last line is the ceiling: the best rate that any of them, or PyTorch, reached.
  --rounds N        turns for each side, of which the fastest counts (default: 9)
  --num-threads N   for each side (default: 1)
  --avx2 true       use no wider vectors on any side"

rounds=9
num_threads=1
avx2=false
# shellcheck source=utils/parse_options.sh
. "$root/utils/parse_options.sh"
# shellcheck source=tests/bench/peers.sh
. "$root/tests/bench/peers.sh"
(($# == 0)) || die_with_usage
require_count --rounds "$rounds"
require_count --num-threads "$num_threads"

if ! peers=$("$root/tools/install-peer.sh" --prefix-only gemm); then
  echo "Products skipped: tools/install-peer.sh gemm installs oneDNN and OpenBLAS"
  exit 0
fi
build=$(cd "$root" && realpath "${OSSICLE_BUILD:-build}")
grep -qxF "OSSICLE_GEMM_PEERS:PATH=$peers" "$build/CMakeCache.txt" ||
  cmake --log-level=WARNING "-DOSSICLE_GEMM_PEERS=$peers" "$build" >&2
log=$(cmake --build "$build" --target gemm-bench 2>&1) || die "$log"

limit_peers "$num_threads" "$avx2"
# Idle threads of one library would otherwise spin through the next one's turn.
table=$(OMP_WAIT_POLICY=passive OPENBLAS_THREAD_TIMEOUT=20 "$build/tests/gemm-bench" --print-args=false \
  --rounds="$rounds" --num-threads="$num_threads" --avx2="$avx2")
echo "$table"
read -r _ ours openblas sgemm reordered < <(grep '^best ' <<<"$table")
rates=("$ours Ossicle" "$openblas OpenBLAS" "$sgemm oneDNN" "$reordered oneDNN")
if pytorch=$("$root/tools/install-peer.sh" --prefix-only pytorch); then
  rate=$("$pytorch/bin/python" "$root/tests/bench/gemm.py")
  printf '%-42s%10d\n' "PyTorch's best" "$rate"
  rates+=("$rate PyTorch")
fi
printf '%s\n' "${rates[@]}" | sort -n | sed -n '$s/\(.*\) \(.*\)/ceiling: \1 GFLOP\/s, by \2/p'

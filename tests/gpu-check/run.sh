#!/usr/bin/env bash
# The one command of the archive that pack.sh makes. It needs only bash and coreutils.
set -euo pipefail
export LC_ALL=C
top=$(cd "$(dirname "$0")" && pwd)

usage="Usage: run.sh [OPTIONS]
Checks Ossicle on the first free GPU, in stages that write as they go. It fails if any stage does.
  timings     times the BLSTM, Jasper, a Conformer and Parakeet, then PyTorch's if it finds that
  tests       tests Device, fused layers and the graph search
  training    kills a run of train-ctc, resumes it, and checks the model
  sanitizer   repeats the tests under compute-sanitizer, but for the largest
  --stages LIST        those to run, such as timings,tests (default: all, in that order)
  --time-limit N       seconds after which a stage is stopped, and fails (default: 280)
  --back-end NAME      cuda, or to try the archive elsewhere, cuda-simulated or cpu (default: cuda)
  --tests PATTERN      the tests to run, such as '*Lstm*:*Gru*-*Large*' (default: all)
  --precisions LIST    those to time (default: bf16, or fp16 on an older card, or fp32 on the CPU)
  --frames N           in each utterance of the benchmark (default: 200 for the BLSTM, else 1600)
  --steps N            timed steps for each figure (default: 21)
  --python PROGRAM     the one that has PyTorch (default: python3)
  --sanitizer PROGRAM  (default: compute-sanitizer, on a real GPU)
  --log FILE           all the output is added to it (default: gpu-check.log)"

all_stages='timings tests training sanitizer'
stages=
time_limit=280
back_end=cuda
tests='*'
precisions=
frames=
steps=21
python=python3
sanitizer=
log=gpu-check.log
# shellcheck source=utils/parse_options.sh
. "$top/utils/parse_options.sh"
(($# == 0)) || die_with_usage
require_count --time-limit "$time_limit"
[[ -z $frames ]] || require_count --frames "$frames"
require_count --steps "$steps"
IFS=', ' read -ra chosen_stages <<<"${stages:-$all_stages}"
for stage in "${chosen_stages[@]}"; do
  [[ " $all_stages " == *" $stage "* ]] || die "there is no stage \"$stage\". Choose from: $all_stages."
done

export OSSICLE_REQUIRE_BACK_ENDS=1
export OSSICLE_CUDA_PLUGIN=$top/lib/libossicle-cuda.so
export OSSICLE_SIMULATED_PLUGIN=$top/lib/simulated/libossicle-cuda.so
use_gpu=yes
case $back_end in
  cuda) : "${sanitizer:=compute-sanitizer}" ;;
  cuda-simulated)
    OSSICLE_CUDA_PLUGIN=$OSSICLE_SIMULATED_PLUGIN
    unset CUDA_VISIBLE_DEVICES # It speaks of the host's real cards.
    ;;
  cpu) use_gpu=no precisions=${precisions:-fp32} ;;
  *) die "--back-end must be cuda, cuda-simulated or cpu, not \"$back_end\"." ;;
esac

toolkit=${CUDA_HOME:-/usr/local/cuda}
PATH=$PATH:$toolkit/bin
libraries=$top/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}:$toolkit/lib64
loader=()
if ! { cat "$top/lib/glibc/version" && getconf GNU_LIBC_VERSION; } | sort -V -C; then
  loader=("$top/lib/glibc/ld.so" --library-path "$top/lib/glibc:$libraries")
fi

# start COMMAND...: starts it as the process group $running, which is stopped at $deadline.
running=
start() {
  timeout --kill-after=5 $((deadline > SECONDS ? deadline - SECONDS : 1)) "$@" &
  running=$!
}

finish() {
  local status=0
  wait "$running" || status=$?
  running=
  return "$status"
}

has_time() { ((SECONDS < deadline)); }
bounded() { has_time && start "$@" && finish; }

# start_ours PROGRAM ARGUMENT...: starts one of the archive's programs, under $wrapper if that is set.
wrapper=()
start_ours() {
  start env "LD_LIBRARY_PATH=$libraries" "${wrapper[@]}" "${loader[@]}" "$top/bin/$1" "${@:2}"
}

ours() { has_time && start_ours "$@" && finish; }

# complain MESSAGE...: says why a stage fails, unless that is only for want of time.
complain() {
  ! has_time || echo "FAILED: $*"
  return 1
}

# One card must serve the tests, our benchmark and PyTorch's.
choose_gpu() {
  ours device-info --print-args=false || die "there is no GPU to check."
  [[ -z ${CUDA_VISIBLE_DEVICES-} || $CUDA_VISIBLE_DEVICES == *,* ]] || return 0
  ours device-info --print-args=false --list-free=true >"$work/free"
  read -r CUDA_VISIBLE_DEVICES <"$work/free"
  export CUDA_VISIBLE_DEVICES
}

# shellcheck source=tests/gpu-check/timings.sh
. "$top/timings.sh"
# shellcheck source=tests/gpu-check/tests.sh
. "$top/tests.sh"
# shellcheck source=tests/gpu-check/training.sh
. "$top/training.sh"

clean_up() {
  [[ -z $running ]] || kill "$running" 2>/dev/null || true
  rm -rf "$work"
  exec >&- 2>&-
  wait "$logger"
}

: >>"$log" || die "cannot write $log. Name another file with --log."
work=$(mktemp -d)
exec > >(tee --append --ignore-interrupts "$log") 2>&1
logger=$!
trap clean_up EXIT
trap 'exit 130' INT
trap 'exit 143' TERM

announce "Checking $back_end on $HOSTNAME, $(date)"
deadline=$((SECONDS + 60))
[[ $use_gpu == no ]] || choose_gpu

failed=()
for stage in "${chosen_stages[@]}"; do
  announce "Stage $stage"
  began=$SECONDS deadline=$((SECONDS + time_limit)) outcome=passed
  if ! "check_$stage"; then
    failed+=("$stage")
    if has_time; then outcome=FAILED; else outcome="was STOPPED at its --time-limit"; fi
  fi
  echo "Stage $stage $outcome, after $((SECONDS - began)) s."
done
((${#failed[@]} == 0)) || die "these failed: ${failed[*]}. $log has the details."
echo "All that ran on $back_end passed. $log has this report."

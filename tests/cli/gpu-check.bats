#!/usr/bin/env bats
# The archive of `make gpu-check`, as far as it can be tried without a GPU.
# shellcheck disable=SC2016 # Dollar signs are meant for the stand-ins.
# shellcheck disable=SC2154 # start_launcher sets $launcher.

load common
load launchers

setup_file() {
  local build=${OSSICLE_BIN%/bin}
  [[ -f $build/lib/libossicle-cuda.so ]] || return 0
  cd "$BATS_FILE_TMPDIR" || return
  "$OSSICLE_ROOT/tests/gpu-check/pack.sh" "$build" check.tar.gz
  mkdir "far away"
  tar xf check.tar.gz -C "far away"
}

setup() {
  top="$BATS_FILE_TMPDIR/far away/ossicle-gpu-check"
  [[ -d $top ]] || skip "the CUDA plug-in was not built"
  cd "$BATS_TEST_TMPDIR" || return
}

require_simulator() {
  [[ -f $top/lib/simulated/libossicle-cuda.so ]] || skip "the simulator was not built"
}

@test "the archive is under 50 MB, and needs only cuBLAS from outside" {
  (($(stat --format=%s "$BATS_FILE_TMPDIR/check.tar.gz") < 50000000))
  for file in "$top"/bin/* "$top/lib/libossicle-cuda.so"; do
    "$top/lib/glibc/ld.so" --library-path "$top/lib/glibc:$top/lib" --list "$file"
  done >needs
  grep -q "libhwy.* => $top/lib/" needs
  run grep -v -e "$top/lib/" -e libcublas -e linux-vdso needs
  [[ -z $output ]]
}

@test "run.sh times, tests and trains on the simulated GPU, and on the archive's glibc if need be" {
  require_simulator
  stand_in getconf 'echo glibc 2.17'
  CUDASIM_CAPABILITY=7.0 LD_DEBUG=libs LD_DEBUG_OUTPUT=loaded \
    run -0 "$top/run.sh" --back-end cuda-simulated --tests '*Update*' --frames 8 --steps 1
  expect_output "Simulated GPU" "PASSED  ] 3 tests" "--precision=bf16 needs" "say nothing of a GPU" \
    "carrying on from" "the same, to the bit"
  grep -Eo '^\w+ +(train|score) +fp16 +[0-9]+ +[1-9]' gpu-check.log | awk '{ print $1, $2, $4 }' |
    expect_lines - "blstm train "{16,64} {jasper,conformer}" train 32" "parakeet score 32"
  grep -Eo '^Stage \w+ (was )?\w+' gpu-check.log |
    expect_lines - "Stage "{timings,tests,training}" passed" "Stage sanitizer was SKIPPED"
  grep -q "init: $top/lib/glibc/libc.so.6" loaded.*
}

@test "run.sh sets the CPU beside PyTorch's figure, and fails if no test ran" {
  stand_in python3 'if [ "$1" = -c ]; then echo PyTorch stand-in; else echo 1; fi'
  run -1 "$top/run.sh" --back-end cpu --stages tests,timings --tests NoSuchTest --frames 8 --steps 1
  expect_output "selects no test" "Beside PyTorch stand-in" "these failed: tests."
  grep -Eq '^blstm +train +fp32 +16 +([1-9][0-9]*) +1 +\1\.00 +1\.5$' gpu-check.log
  grep -Eq '^parakeet +score +fp32 +32 +([1-9][0-9]*) +1 +\1\.00 +1$' gpu-check.log
  # The archive has every module of ours that the benchmark imports.
  sed -En 's/^from (torch_\w+) .*/\1.py/p' "$top"/*.py | (cd "$top" && xargs ls)
  run -1 "$top/run.sh" --stages timing
  expect_output 'no stage "timing"'
}

@test "the sanitizer is given only programs that have a chosen test" {
  require_simulator
  # Like the real one, it fails a program that never starts CUDA.
  stand_in sanitizer 'tool=$2; until [[ $1 == /* ]]; do shift; done; echo "$tool ${1##*/}" >>calls' \
    '"$@" | tee report; ! grep -q "PASSED  ] 0 tests" report && [[ $tool != "${FAULTY-}" ]]'
  local command=("$top/run.sh" --back-end cuda-simulated --stages sanitizer --tests '*Update*-*/1')
  run -0 "${command[@]}" --sanitizer sanitizer
  expect_output "PASSED  ] 2 tests"
  expect_lines calls {mem,sync,race}"check device-test"
  FAULTY=synccheck run -1 "${command[@]}" --sanitizer sanitizer
  expect_output "FAILED: synccheck"
  run -1 "${command[@]}"
  expect_output "there is no compute-sanitizer"
}

@test "a stage writes as it goes, and is stopped by its limit or by TERM" {
  stand_in sanitizer 'echo $$ >pid; echo "under way"; exec sleep 300'
  local command=("$top/run.sh" --back-end cpu --stages sanitizer --sanitizer sanitizer)
  start_launcher "${command[@]}"
  eventually grep -s "under way" gpu-check.log
  kill -TERM "$launcher"
  expect_launcher_status 143
  eventually has_ended "$(<pid)"

  run -1 timeout 60 "${command[@]}" --time-limit 3
  expect_output "Stage sanitizer was STOPPED"
  [ "$(grep -c "Checking cpu" gpu-check.log)" = 2 ]
}

@test "run.sh fails where there is no GPU, and does not fall back" {
  CUDA_VISIBLE_DEVICES='' run -1 "$top/run.sh"
  expect_output "there is no GPU to check"
}

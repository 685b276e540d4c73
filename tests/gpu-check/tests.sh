# shellcheck shell=bash
# shellcheck disable=SC2154 # run.sh sets the options.
# The stages "tests" and "sanitizer" of run.sh.

# select_tests [LEFT-OUT]: sets $filter to --tests within the back end, and $programs to those that
# have such a test. A program without one would never start CUDA, which compute-sanitizer takes for
# an error.
select_tests() {
  local prefix=${back_end/-/_}/ wanted=${tests%%-*} unwanted='' program
  [[ $tests != *-* ]] || unwanted=${tests#*-}
  wanted=${wanted:-*}
  filter=--gtest_filter=$prefix${wanted//:/:$prefix}-$unwanted:${1-}
  programs=()
  for program in device-test model-test wfst-test; do
    ours "$program" --gtest_list_tests "$filter" >"$work/list" || return
    [[ $'\n'$(<"$work/list") != *$'\n'"$prefix"* ]] || programs+=("$program")
  done
  ((${#programs[@]})) || complain "--tests '$tests' selects no test of $back_end."
}

# Each test is named as it begins, so the log shows where a run was cut off.
run_selected_tests() {
  local program passed=true
  for program in "${programs[@]}"; do ours "$program" "$filter" || passed=false; done
  $passed
}

check_tests() {
  local filter programs
  select_tests && run_selected_tests
}

# sanitize TOOL [OPTION...]
# shellcheck disable=SC2034 # start_ours reads $wrapper.
sanitize() {
  # Some tests run out of memory on purpose, and every status is checked anyway.
  local wrapper=("$sanitizer" --tool "$1" --error-exitcode 1 --report-api-errors no "${@:2}")
  has_time || return
  echo "Under $1:"
  run_selected_tests || complain "$1"
}

# shellcheck disable=SC2034 # run.sh reads $outcome.
check_sanitizer() {
  local filter programs passed=true largest='*Large*:*Thousand*:*Long*'
  if ! command -v "$sanitizer" >/dev/null; then
    [[ -z $stages ]] || complain "there is no compute-sanitizer for $back_end. Name it with --sanitizer." || return
    outcome="was SKIPPED: it needs a real GPU and compute-sanitizer"
    return
  fi
  [[ ! ${tests%%-*} =~ Large|Thousand|Long ]] || largest=
  select_tests "$largest" || return
  sanitize memcheck || passed=false
  # cuBLAS is not ours to check. The slowest tool comes last.
  sanitize synccheck --kernel-name kns=ossicle || passed=false
  sanitize racecheck --kernel-name kns=ossicle || passed=false
  $passed
}

# shellcheck shell=bash
# How every step begins. Set $usage and the defaults of the options, then source this file. It reads
# path.sh and the command line, and sees to it that the step's jobs end with the step. One that
# reaches all its helpers through $toolkit may set _runs_anywhere=true, and then needs no recipe's folder.
# shellcheck disable=SC2034,SC2154

# shellcheck source=/dev/null
[[ ! -f path.sh ]] || . ./path.sh
# shellcheck source=utils/parse_options.sh
. "$(dirname "${BASH_SOURCE[0]}")/../../utils/parse_options.sh"
(($#)) || die_with_usage
toolkit=$(cd -P "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
[[ -d steps/lib && -d utils/lib ]] || ${_runs_anywhere:-false} ||
  die "a step runs from a recipe's folder, which links to steps and utils. utils/new_recipe.sh makes one."
# shellcheck source=utils/lib/processes.sh
. "$toolkit/utils/lib/processes.sh"

work=
trap 'stop_children; [[ -z $work ]] || rm -rf "$work"' EXIT

# Stands for a job's number in the arguments of run_jobs.
readonly JOB=$'\x1f'

# Goes before a job's pipelines. Kaldi's launchers see only a pipeline's last status, and a job that
# failed early would then pass for one with fewer utterances.
readonly strictly=(set -o pipefail '&&')

# A scheduler gives a job only the cores that it asks for, and one cannot keep a GPU fed.
readonly THREADS_FOR_A_GPU=4

# run_jobs ARGUMENT...: runs the launcher $cmd. A launcher replaces its range's name wherever it finds
# it, so the name is one that no path holds.
run_jobs() {
  local launcher name=JOB
  read -ra launcher <<<"$cmd"
  while [[ "$PWD $*" == *"$name"* ]]; do name+=_; done
  "${launcher[@]}" "${@//$JOB/$name}"
}

# make_work_dir FOLDER NAME: waits for any other step that works there under that name, then sets
# $work to an empty, private folder that lasts until this step ends.
make_work_dir() {
  mkdir -p "$1"
  hold_lock "$1/.$2.lock" "$1"
  work=$1/.$2.tmp
  rm -rf "$work"
  mkdir --mode=700 "$work"
}

# keep_private FILE...: whoever may not read one of these may not read what the step writes from here
# on. Name the inputs whose content it copies, and the outputs that it replaces.
keep_private() {
  local mode mask
  mask=$(umask)
  for mode in $(stat --dereference --format=%a -- "$@" 2>/dev/null); do
    ((8#$mode & 040)) || ((mask |= 070))
    ((8#$mode & 004)) || ((mask |= 007))
  done
  umask "$(printf %o "$mask")"
}

# require_apart OUTPUT INPUT...: dies if the output is one of the inputs.
require_apart() {
  local input
  for input in "${@:2}"; do
    [[ ! $1 -ef $input ]] || die "$1 is an input, and the results would replace its files. Name another place."
  done
}

# require_number WHAT VALUE: dies unless the value is a decimal number, with or without a sign.
require_number() {
  [[ $2 =~ ^-?[0-9]*\.?[0-9]+$ ]] || die "$1 must be a number, not \"$2\"."
}

# require_few_skipped COUNT TOTAL WHAT: dies if too many utterances were left out to be chance.
require_few_skipped() {
  (($1 < 10 || $1 * 20 <= $2)) || die "$1 of $2 utterances, which is more than 5%, $3"
  (($1 < 4 || $1 * 2 <= $2)) || die "$1 of $2 utterances, which is more than half, $3"
}

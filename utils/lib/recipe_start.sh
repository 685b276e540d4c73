# shellcheck shell=bash
# How every recipe begins, whether it trains or not. Set $usage and the defaults of the options, then
# source this file from the recipe's folder, check the options, and call enter_recipe.
# shellcheck disable=SC2034,SC2154

stage=0
_callers_folder=${OLDPWD:-$PWD}
_command_line=" ${*//_/-} "

# shellcheck source=/dev/null
. ./cmd.sh
# shellcheck source=/dev/null
. ./path.sh
# shellcheck source=utils/parse_options.sh
. utils/parse_options.sh
# shellcheck source=utils/lib/processes.sh
. utils/lib/processes.sh
# shellcheck source=utils/lib/stages.sh
. utils/lib/stages.sh
(($# == 0)) || die_with_usage
check_stage_option
command -v compute-wer >/dev/null ||
  die "the toolkit's programs are not on the PATH. Build them with make, or mend path.sh."

trap stop_children EXIT
# A scheduler's warning reaches the trainer too, which must be left to save its checkpoint.
trap 'exit 75' USR1 USR2

# anchor_paths VARIABLE...: a recipe changes to its own folder, but these name the caller's files.
anchor_paths() {
  local name
  for name; do
    [[ -z ${!name} || ${!name} == /* ]] || printf -v "$name" %s "$_callers_folder/${!name}"
  done
}

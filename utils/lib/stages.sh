# shellcheck shell=bash
# A recipe's stages. Each records what it was made from, so that it runs again only when that has
# changed, and --stage cannot skip over a change:
#
#   if begin_stage NUMBER TITLE FOLDER INPUT...; then
#     ...
#     end_stage OUTPUT...
#   fi
#
# The record is kept in FOLDER. An INPUT is a file, a folder, or one of the recipe's options, such as
# --corpus. The stage's own lines of run_ctc.sh count too. A stage that names no OUTPUT always runs.
# shellcheck disable=SC2154

# check_stage_option: decoding follows the last stage that the recipe can skip.
check_stage_option() {
  local last
  last=$(sed -nE 's/.*(begin_stage|stage (<=|-le)) ([0-9]+).*/\3/p' "${0##*/}" | sort -n | tail -n 1)
  last=$((${last:-3} + 1))
  if [[ ! $stage =~ ^0*([0-9]{1,4})$ ]] || ((10#${BASH_REMATCH[1]} > last)); then
    die "--stage takes a number from 0 to $last, not \"$stage\"."
  fi
  stage=$((10#$stage))
}

# Runs in one folder take turns at the stages that make data/ and the graph. They then share those,
# and a later run that must change them waits until no other is using them.
enter_recipe() {
  mkdir -p exp
  export OSSICLE_CHECKSUMS=$PWD/exp/.checksums
  exec {_turn_lock}<>exp/.turn.lock {_data_lock}<>exp/.data.lock
  wait_for_lock --exclusive "$_turn_lock" "$PWD"
  _shares_data=false
}

# begin_experiment EXP-DIR: from here on the recipe writes only there, so that other runs may go ahead.
begin_experiment() {
  wait_for_lock --shared "$_data_lock" "$PWD/data"
  try_lock --unlock "$_turn_lock"
  _shares_data=true
  mkdir -p "$1"
  hold_lock "$1/.recipe.lock" "$1"
}

# begin_stage NUMBER TITLE FOLDER INPUT...: succeeds if the stage must run.
begin_stage() {
  local input variable commands items=() given=()
  _record=$3/.stage$1
  commands=--commands=$(sed -n "${BASH_LINENO[0]},/^fi/p" "${0##*/}")
  for input in "${@:4}"; do
    if [[ $input != --* ]]; then
      items+=("$input") given+=("$input")
      continue
    fi
    variable=${input#--} && variable=${variable//-/_}
    items+=("$input=${!variable}")
    [[ ${!variable} != /* ]] || items+=("${!variable}")
    # A stage that is skipped needs none of its options, so only one that is given can contradict it.
    [[ $_command_line != *" $input"[\ =]* ]] || given+=("${items[-1]}")
  done
  if ((stage > $1)); then
    require_unchanged "$1" "$commands" "${given[@]}"
    return 1
  fi

  _inputs=$(utils/lib/checksums.pl "$commands" "${items[@]}") || exit
  if is_up_to_date; then
    announce "$2: up to date"
    return 1
  fi
  $_shares_data || wait_for_lock --exclusive "$_data_lock" "$PWD/data"
  # If the stage is cut short, its folder is a mixture, which an empty record stands for.
  [[ ! -f $_record.inputs || $(<"$_record.inputs") == "$_inputs" ]] || : >"$_record.inputs"
  rm -f "$_record.outputs"
  announce "$2"
}

# end_stage [OUTPUT...]
end_stage() {
  (($# == 0)) || utils/lib/checksums.pl "$@" >"$_record.outputs.tmp"
  printf '%s\n' "$_inputs" >"$_record.inputs"
  (($# == 0)) || mv "$_record.outputs"{.tmp,}
}

# The checksum of a pipe, or of a command's output, is "unknown".
is_up_to_date() {
  [[ -f $_record.outputs && $(<"$_record.inputs") == "$_inputs" ]] &&
    ! grep -q '^unknown ' "$_record".{inputs,outputs} &&
    utils/lib/checksums.pl --again "$_record.outputs" | cmp -s - "$_record.outputs"
}

# require_unchanged NUMBER ITEM...: dies if a stage that is skipped was made from something else. What
# was made by other means has no record, and passes.
require_unchanged() {
  local changed cure="Run again with --stage $1."
  [[ -f $_record.inputs ]] || return 0
  [[ -s $_record.inputs ]] || die "--stage $stage skips stage $1, which did not finish. $cure"
  changed=$(utils/lib/checksums.pl --changed "$_record.inputs" "${@:2}") || exit
  changed=${changed%%$'\n'*}
  [[ -z $changed ]] ||
    die "--stage $stage skips stage $1, but ${changed/#--commands/its part of ${0##*/}} has changed" \
      "since that ran. $cure"
}

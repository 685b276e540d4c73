# shellcheck shell=bash
# Helpers for the steps that fine-tune a model. They read and set the step's variables.
# shellcheck disable=SC2034,SC2154

# shellcheck source=steps/lib/model.sh
. steps/lib/model.sh

# The best weight lies between 0.1, for a model that knows the language, and 1, for one that does not.
# From the middle, neither needs an acoustic scale at which the beams lose their meaning.
readonly OPEN_GRAPH_LM_WEIGHT=0.3 OPEN_GRAPH_SCALES="0.3 0.45 0.7 1.0 1.5 3.0"

# describe_source MODEL: as describe_model, but a published one may have no CTC head.
describe_source() {
  model_info=$(net-model-info --print-args=false --allow-no-head=true "$1") || die "cannot read the model $1."
  [[ $(model_field units) != unknown ]] || ! has_head ||
    die "$1 does not name its units. Store them in a copy, with net-import --units."
}

# has_head: whether the described model has an output for anything but the blank.
has_head() {
  [[ $(model_field output-dim) != 1 ]]
}

# marks_words: whether the described model's units show where words begin, as letters and pieces do.
marks_words() {
  LC_ALL=C grep -qE '<SPACE>|▁' <<<"$(model_field units)"
}

# change_units [OPTION...] UNITS MODEL NEW-MODEL: runs net-change-units, and sets $units_kept,
# $units_new and $units_gone to its counts.
change_units() {
  local log counts='([0-9]+) are kept, ([0-9]+) are new and ([0-9]+) are gone'
  if ! log=$(net-change-units --print-args=false "$@" 2>&1) || [[ ! $log =~ $counts ]]; then
    printf '%s\n' "$log" >&2
    die "${*: -2:1} cannot be fine-tuned."
  fi
  units_kept=${BASH_REMATCH[1]} units_new=${BASH_REMATCH[2]} units_gone=${BASH_REMATCH[3]}
}

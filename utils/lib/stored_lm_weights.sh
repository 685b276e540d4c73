# shellcheck shell=bash

# stored_lm_weights: filters the output of net-model-info to the options of prefix search among the
# model's first search defaults, one a line.
stored_lm_weights() {
  LC_ALL=C awk '
    !sub(/^search-defaults /, "") { next }
    /^# graph / && has_options { past_first = 1 }
    past_first || /^#/ { next }
    { has_options = 1; sub(/#.*/, ""); gsub(/[ \t"]/, ""); gsub(/_/, "-") }
    /^--(lm-weight|insertion-bonus|unk-penalty|beam-size)=/'
}

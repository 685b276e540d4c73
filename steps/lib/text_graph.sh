# shellcheck shell=bash
# What prepare_letter_graph.sh and prepare_piece_graph.sh share. They set $usage, and source it.
# shellcheck disable=SC2034

lm_text=
order=

# shellcheck source=steps/lib/step.sh
. "$(dirname "$0")/lib/step.sh"
(($# >= 3)) || die_with_usage
sets=("${@:1:$#-2}") lang=${*: -2:1} graph=${*: -1}
dict=$lang/dict
require_files "${sets[@]/%//text}" ${lm_text:+"$lm_text"}
keep_private "${sets[0]}/text"

# make_dict: writes the words to spell and the language model's text to $dict.
make_dict() {
  prepare-letters --print-args=false --lm-text="$lm_text" "$dict" "${sets[@]}"
}

# make_graph: estimates the language model, and compiles it with the lexicon of $lang.
make_graph() {
  train-ngram-lm --print-args=false --keyed=false --order="${order:-3}" "$dict/lm_text" "$lang/lm.arpa.gz"
  # The words that cannot be spelled have been counted already.
  utils/mkgraph_ctc.sh --max-unknown-share 1 "$lang" "$lang/lm.arpa.gz" "$graph"
}

#!/usr/bin/env bash
set -euo pipefail

usage="Usage: steps/prepare_letter_graph.sh [OPTION...] TRAIN-DATA [OTHER-DATA...] LANG-DIR GRAPH-DIR
Makes a lang directory, a language model and a graph from the training transcripts alone, with
letters as units. For a script without spaces, such as Chinese, characters take the place of words,
and LANG-DIR/dict/tokens says \"characters\". No data directory is changed.
  --lm-text FILE   more sentences for the language model, one a line, plain or gzipped. They are
                   normalised as the transcripts are, and those of OTHER-DATA are left out.
  --order N        of the language model (default: 3 for words, and 4 for characters)
Example: steps/prepare_letter_graph.sh data/train data/dev data/test data/lang exp/graph"

lm_text=
order=

# shellcheck source=steps/lib/step.sh
. "$(dirname "$0")/lib/step.sh"
(($# >= 3)) || die_with_usage
sets=("${@:1:$#-2}") lang=${*: -2:1} graph=${*: -1}
dict=$lang/dict
require_files "${sets[@]/%//text}" ${lm_text:+"$lm_text"}
keep_private "${sets[0]}/text"

prepare-letters --print-args=false --lm-text="$lm_text" "$dict" "${sets[@]}"
space='<SPACE>'
[[ $(<"$dict/tokens") == words ]] || space='' order=${order:-4}
utils/ctc_compile_dict_token.sh --dict-type char --space-char "$space" "$dict" "$dict" "$lang"
train-ngram-lm --print-args=false --keyed=false --order="${order:-3}" "$dict/lm_text" "$lang/lm.arpa.gz"
# prepare-letters has counted the words that cannot be spelled.
utils/mkgraph_ctc.sh --max-unknown-share 1 "$lang" "$lang/lm.arpa.gz" "$graph"

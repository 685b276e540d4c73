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

# shellcheck source=steps/lib/text_graph.sh
. "$(dirname "$0")/lib/text_graph.sh"

make_dict
space='<SPACE>'
[[ $(<"$dict/tokens") == words ]] || space='' order=${order:-4}
utils/ctc_compile_dict_token.sh --dict-type char --space-char "$space" "$dict" "$dict" "$lang"
make_graph

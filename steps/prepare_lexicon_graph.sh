#!/usr/bin/env bash
set -euo pipefail

usage="Usage: steps/prepare_lexicon_graph.sh --lexicon FILE [OPTION...] TRAIN-DATA [OTHER-DATA...] LANG-DIR GRAPH-DIR
Makes a lang directory, a language model and a graph from a pronunciation lexicon and the training
transcripts, with the lexicon's phones as units. Its words take the transcripts' letter case. Text in
a script without spaces, such as Chinese, is divided into its words, and LANG-DIR/dict/tokens then says
\"characters\". LANG-DIR/dict/missing_words.txt counts the words that it lacks. No data directory is changed.
  --lexicon FILE   lines of \"word phone...\", plain or gzipped
  --lm-text FILE   more sentences for the language model, one a line, plain or gzipped. They are
                   normalised as the transcripts are, and those of OTHER-DATA are left out.
  --order N        of the language model (default: 3)
Example: steps/prepare_lexicon_graph.sh --lexicon lexicon.txt data/train data/dev data/test data/lang exp/graph"

lexicon=

# shellcheck source=steps/lib/text_graph.sh
. "$(dirname "$0")/lib/text_graph.sh"
[[ -n $lexicon ]] || die "name the lexicon with --lexicon."
require_files "$lexicon"
for folder in "$dict" "$lang" "$graph"; do
  [[ ! $(dirname "$(realpath "$lexicon")") -ef $folder ]] ||
    die "$lexicon is in $folder, whose files this step replaces. Copy it elsewhere, and name the copy."
done
keep_private "$lexicon"

prepare-letters --print-args=false --lm-text="$lm_text" --lexicon="$lexicon" "$dict" "${sets[@]}"
utils/ctc_compile_dict_token.sh "$dict" "$dict" "$lang"
make_graph

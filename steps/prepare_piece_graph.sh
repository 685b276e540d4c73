#!/usr/bin/env bash
set -euo pipefail

usage="Usage: steps/prepare_piece_graph.sh [OPTION...] TRAIN-DATA [OTHER-DATA...] LANG-DIR GRAPH-DIR
Makes a lang directory, a language model and a graph from the training transcripts alone, with
subword pieces as units. LANG-DIR/dict/pieces.model is their SentencePiece model. No data directory
is changed.
  --num-pieces N            to learn from the transcripts of TRAIN-DATA (default: 500)
  --piece-type bpe|unigram  how they are learnt (default: bpe)
  --piece-model FILE        take the pieces of this SentencePiece model, and learn none
  --lm-text FILE            more sentences for the language model, one a line, plain or gzipped. They
                            are normalised as the transcripts are, and those of OTHER-DATA are left out.
  --order N                 of the language model (default: 3)
Example: steps/prepare_piece_graph.sh --num-pieces 300 data/train data/dev data/test data/lang exp/graph"

num_pieces=
piece_type=
piece_model=

# shellcheck source=steps/lib/text_graph.sh
. "$(dirname "$0")/lib/text_graph.sh"
[[ -z $num_pieces ]] || require_count --num-pieces "$num_pieces"
if [[ -n $piece_model ]]; then
  [[ -z $num_pieces$piece_type ]] || die "--piece-model has its pieces. Leave out --num-pieces and --piece-type."
  require_files "$piece_model"
fi

make_work_dir "$lang" pieces
if [[ -n $piece_model ]]; then
  cat -- "$piece_model" >"$work/pieces.model"
else
  train-pieces --print-args=false --keyed=true ${num_pieces:+"--num-pieces=$num_pieces"} \
    ${piece_type:+"--piece-type=$piece_type"} "${sets[0]}/text" "$work/pieces.model"
fi
make_dict
[[ $(<"$dict/tokens") == words ]] ||
  die "${sets[0]}/text is in a script without spaces. Train on its characters, with steps/prepare_letter_graph.sh."
prepare-piece-dict --print-args=false "${piece_model:-$work/pieces.model}" "$dict" "$work/dict"
utils/ctc_compile_dict_token.sh "$work/dict" "$work" "$lang"
# An earlier model is kept, since it may be the only copy of the user's own.
cmp -s {"$work","$dict"}/pieces.model || mv --backup=numbered "$work/pieces.model" "$dict"
make_graph

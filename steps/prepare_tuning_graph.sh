#!/usr/bin/env bash
set -euo pipefail

usage="Usage: steps/prepare_tuning_graph.sh --model MODEL [OPTION...] TRAIN-DATA [OTHER-DATA...] LANG-DIR GRAPH-DIR
As steps/prepare_letter_graph.sh, to fine-tune a model. The units are the model's letters or pieces if
they can spell most of the transcripts, in the transcripts' letter case and with any letters that they
lack. Otherwise they are the transcripts' own letters. The graph for a published model has an open
vocabulary, and a lighter language model.
  --model MODEL    a model file, a folder as transformers saves it, or hf:OWNER/NAME
  --lm-text FILE   more sentences for the language model, one a line, plain or gzipped. They are
                   normalised as the transcripts are, and those of OTHER-DATA are left out.
  --order N        of the language model (default: 3 for words, and 4 for characters)
Example: steps/prepare_tuning_graph.sh --model exp/old/final.nnet data/train data/dev data/lang exp/graph"

model=

# shellcheck source=steps/lib/text_graph.sh
. "$(dirname "$0")/lib/text_graph.sh"
# shellcheck source=steps/lib/fine_tuning.sh
. steps/lib/fine_tuning.sh
[[ -n $model ]] || die "name the model with --model."
make_work_dir "$lang" tuning
describe_source "$model"

make_dict
# Phones that are named like letters would be taken for them, and the untouched model would seem useless.
[[ $(<"$dict/tokens") != words ]] || ! has_head || marks_words ||
  die "no unit of $model parts words, so they are taken to be phones. Give their lexicon with --lexicon."
prepare=(prepare-tuning-lang --print-args=false)
[[ $(<"$dict/tokens") == words ]] || prepare+=(--space-char=) order=${order:-4}
if [[ $(<"$dict/tokens") == words ]] && is_published; then
  # Such a model spells words that no transcript has, and a closed vocabulary would take them away.
  "${prepare[@]}" "$model" "$dict" "$lang" "$work/open"
  train-ngram-lm --print-args=false --keyed=false --order="${order:-3}" "$dict/lm_text" "$lang/lm.arpa.gz"
  utils/mkgraph_ctc.sh --max-unknown-share 1 --lm-weight "$OPEN_GRAPH_LM_WEIGHT" \
    "$work/open" "$lang/lm.arpa.gz" "$graph"
else
  "${prepare[@]}" "$model" "$dict" "$lang"
  make_graph
fi

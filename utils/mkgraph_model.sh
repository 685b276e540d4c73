#!/usr/bin/env bash
# Builds a decoding graph for a model of letters or pieces. See --help.
set -euo pipefail

usage="Build a decoding graph for a model of letters or pieces, from a text or an ARPA language model.

Usage: utils/mkgraph_model.sh [options] MODEL TEXT GRAPH-DIR
 e.g.: utils/mkgraph_model.sh hf:nvidia/parakeet-ctc-0.6b book.txt exp/graph

TEXT is as people write it, or an ARPA file in any letter case; it may be gzipped. GRAPH-DIR is also
a lang directory, and its lm.arpa.gz is the language model.

  --order N                of the language model of a text (default: 3)
  --lm-weight W            multiply its costs by W (default: the --lm-weight among the model's search
                           defaults, which is 0.1 for a published model, or else 1)
  --open-vocabulary BOOL   spell out the words that TEXT lacks; if false, the graph writes only
                           those that it has, as suits a list of commands (default: true)
  --lm-only BOOL           write only the language model, for prefix search, to the file that is
                           named in place of GRAPH-DIR, such as lm.arpa.gz (default: false)"

order=3
lm_weight=
open_vocabulary=true
lm_only=false

# shellcheck source=/dev/null
[[ ! -f path.sh ]] || . ./path.sh
# shellcheck source=utils/parse_options.sh
. "$(dirname "$0")/parse_options.sh"
# shellcheck source=utils/lib/lm_checksum.sh
. "$(dirname "$0")/lib/lm_checksum.sh"
# shellcheck source=utils/lib/stored_lm_weights.sh
. "$(dirname "$0")/lib/stored_lm_weights.sh"
(($# == 3)) || die_with_usage
model=$1 text=$2 graph=$3
lm=$graph/lm.arpa.gz

require_count --order "$order"
[[ $text == - ]] || require_files "$text"
require_program prepare-model-lang
if $lm_only; then
  lm=$graph
  [[ ! -d $lm ]] || die "$lm is a folder. With --lm-only true, name a file, such as $lm/lm.arpa.gz."
  [[ ! $lm -ef $text && ! $lm -ef $model ]] || die "the language model would replace $lm. Name another file."
elif [[ -e $lm ]] && { [[ $text -ef $lm ]] || ! lm_checksum "$lm" | cmp -s - "$graph/lm_checksum"; }; then
  die "the graph's language model would replace $lm. Move that file, or name another folder."
fi
# A language model gives much of its text away.
[[ ! -f $text || $(stat --dereference --format=%A "$text") == ???????r* ]] || umask go=

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
if [[ ! -f $text ]]; then # A pipe cannot be read twice.
  cat -- "$text" >"$work/input"
  text=$work/input
fi

new_lm=$lm
$lm_only || new_lm=$work/lm.arpa.gz
prepare=(prepare-model-lang --print-args=false "--open-vocabulary=$open_vocabulary")
if grep -aqx '\s*\\data\\\s*' < <({ gzip -dcf <"$text" | read_text | head -n 1000; } 2>/dev/null); then
  "${prepare[@]}" --arpa "$model" "$text" "$work/lang" "$new_lm"
else
  "${prepare[@]}" "$model" "$text" "$work/lang" "$work/sentences"
  train-ngram-lm --print-args=false --keyed=false "--order=$order" "$work/sentences" "$new_lm"
fi
! $lm_only || exit 0

[[ -n $lm_weight ]] || lm_weight=$(net-model-info --print-args=false "$model" | stored_lm_weights |
  sed -n 's/^--lm-weight=//p' | tail -n 1)
# prepare-model-lang has counted the words that cannot be spelled.
"$(dirname "$0")/mkgraph_ctc.sh" --max-unknown-share 1 --lm-weight "${lm_weight:-1}" \
  "$work/lang" "$new_lm" "$graph"
mv "$new_lm" "$graph/.lm.arpa.gz"
mv "$graph/.lm.arpa.gz" "$lm"

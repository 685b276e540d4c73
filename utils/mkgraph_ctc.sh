#!/usr/bin/env bash
# Builds a decoding graph. See --help.
set -euo pipefail

usage="Build the decoding graph of a lang directory and an ARPA language model, plain or gzipped.

Usage: utils/mkgraph_ctc.sh [options] LANG-DIR ARPA GRAPH-DIR
 e.g.: utils/mkgraph_ctc.sh data/lang data/lm.arpa.gz exp/graph

GRAPH-DIR gets TLG.fst, its flat copy TLG.fst.flat, LANG-DIR's symbols and lexicon, and in
lm_checksum a checksum of the model, for steps/lmrescore.sh.

  --max-unknown-share F   fail if words outside the lexicon have a greater share of the model's
                          probability (default: 0.5)
  --lm-weight W           multiply the language model's costs by W (default: 1)"

max_unknown_share=0.5
lm_weight=1

# shellcheck source=/dev/null
[[ ! -f path.sh ]] || . ./path.sh
# shellcheck source=utils/parse_options.sh
. "$(dirname "$0")/parse_options.sh"
# shellcheck source=utils/lib/lm_checksum.sh
. "$(dirname "$0")/lib/lm_checksum.sh"
(($# == 3)) || die_with_usage

compile-ctc-graph --print-args=false --max-unknown-share="$max_unknown_share" --lm-weight="$lm_weight" "$@"
# A pipe cannot be read again.
[[ ! -f $2 ]] || lm_checksum "$2" >"$3/lm_checksum"

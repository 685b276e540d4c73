#!/usr/bin/env bash
set -euo pipefail

usage="Usage: local/prepare_data.sh CORPUS-DIR DATA-ROOT
Turns AN4 into DATA-ROOT/{train,dev,test}, a lexicon, LM text and its flat LM. CORPUS-DIR holds etc/
and wav/, with the audio as WAV, FLAC or SPHERE. The development set is six training speakers.
Example: local/prepare_data.sh downloads/an4 data"

# shellcheck source=utils/parse_options.sh
. utils/parse_options.sh
(($# == 2)) || die_with_usage
[[ -d $1/etc && -d $1/wav ]] ||
  die "$1 is not AN4, which has the folders etc and wav. local/download.sh fetches it."

"$(dirname "$0")/make_sets.pl" "$(realpath "$1")" "$2"
[[ ! -f $1/etc/an4.lm ]] || cp --remove-destination "$1/etc/an4.lm" "$2/local/flat.arpa"

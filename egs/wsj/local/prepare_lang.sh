#!/usr/bin/env bash
set -euo pipefail

usage="Usage: local/prepare_lang.sh phones|letters LEXICON DATA-ROOT LANG-DIR
Makes a lang directory for the words of the trigram and of the training set."

# shellcheck source=utils/parse_options.sh
. utils/parse_options.sh
(($# == 4)) || die_with_usage
root=$3 dict=$3/local/dict_$1
require_files "$root/local/tg.arpa.gz" "$root/train_si284/text"

[[ ! $2 -ef $dict/lexicon.txt ]] || die "this would replace $2. Keep the lexicon outside $root."
mkdir -p "$dict"
utils/lib/list_words.sh "$root/local/tg.arpa.gz" "$root/train_si284" >"$dict/words"
if [[ $1 == phones ]]; then
  gzip -dcf "$2" | utils/prepare_cmu_dict.pl - "$dict/words" "$dict"
  utils/ctc_compile_dict_token.sh "$dict" "$dict" "$4"
else
  cp "$dict"/{words,lexicon.txt}
  utils/ctc_compile_dict_token.sh --dict-type char "$dict" "$dict" "$4"
fi

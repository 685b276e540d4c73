#!/usr/bin/env bash
set -euo pipefail

usage="Usage: utils/prepare_librispeech.sh [OPTION...] DATA-ROOT
Turns LibriSpeech into DATA-ROOT/{train,dev,test}, a lexicon in local/dict, and the link
local/lm.arpa. What the options do not name is downloaded, into downloads.
  --corpus DIR, --lexicon FILE, --lm FILE, --train-sets LIST, --dev-set LIST, --test-set LIST
                     as for egs/mini_librispeech/run_ctc.sh. Where a list of held-out sets has
                     several, each gets a folder, such as dev_clean, and dev is their union.
  --units NAME       phones (the default), or pieces, for which the lexicon is a list of words
  --url URL          a mirror of https://www.openslr.org/resources (default: that, then its mirrors)
  --checksums FILE   from md5sum or sha256sum, for files that differ from OpenSLR's"

corpus=
lexicon=
lm=
train_sets=train-clean-5
dev_set=
test_set=
units=phones
url=
checksums=
# shellcheck source=utils/parse_options.sh
. utils/parse_options.sh
# shellcheck source=utils/lib/openslr.sh
. utils/lib/openslr.sh
(($# == 1)) || die_with_usage
root=$1
[[ $units == phones || $units == pieces ]] || die "--units takes phones or pieces, not \"$units\"."
[[ ! $lexicon -ef $root/local/dict/lexicon.txt ]] ||
  die "this would replace $lexicon. Keep the lexicon outside $root."

[[ -z $corpus || ! -d $corpus/LibriSpeech ]] || corpus+=/LibriSpeech
if [[ -n $corpus && -d $corpus/dev-tune && -d $corpus/dev-eval ]]; then
  : "${dev_set:=dev-tune}" "${test_set:=dev-eval}"
fi
read -ra sets <<<"${dev_set:=dev-clean-2} ${test_set:=$dev_set} $train_sets"

cure="Or get it another way, and name it with"
if [[ -z $corpus ]]; then
  corpus=downloads/LibriSpeech
  for set in "${sets[@]}"; do
    resource=12
    [[ $set != train-clean-5 && $set != dev-clean-2 ]] || resource=31
    download_folder "$resource/$set.tar.gz" "LibriSpeech/$set" "$corpus/$set" "$cure --corpus."
  done
fi
[[ -n $lexicon || $units == pieces ]] || download_file 11/librispeech-lexicon.txt \
  "${lexicon:=downloads/librispeech-lexicon.txt}" "$cure --lexicon."
[[ -n $lm ]] || download_file 11/3-gram.pruned.3e-7.arpa.gz \
  "${lm:=downloads/3-gram.pruned.3e-7.arpa.gz}" "$cure --lm."

utils/lib/librispeech_sets.pl "$(realpath "$corpus")" "$root" "$dev_set" "$test_set" "$train_sets"
mkdir -p "$root/local"
[[ $lm -ef $root/local/lm.arpa ]] || ln -sf "$(realpath "$lm")" "$root/local/lm.arpa"
# The development set's words are there for its labels. The graph takes only the LM's.
utils/lib/list_words.sh "$lm" "$root"/{train,dev} >"$root/local/words"
if [[ $units == phones ]]; then
  gzip -dcf "$lexicon" | utils/prepare_cmu_dict.pl - "$root/local/words" "$root/local/dict"
else
  mkdir -p "$root/local/dict"
  cp "$root/local/words" "$root/local/dict/lexicon.txt"
fi

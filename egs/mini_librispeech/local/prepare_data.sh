#!/usr/bin/env bash
set -euo pipefail

usage="Usage: local/prepare_data.sh [OPTION...] DATA-ROOT
Turns LibriSpeech into DATA-ROOT/{train,dev,test}, a lexicon, and the link local/lm.arpa. The
options are those of run_ctc.sh. What they do not name is downloaded, into downloads.
  --url URL          a mirror of https://www.openslr.org/resources (default: that, then its mirrors)
  --checksums FILE   from md5sum or sha256sum, for files that differ from OpenSLR's"

corpus=
lexicon=
lm=
train_sets=train-clean-5
dev_set=
test_set=
url=
checksums=
# shellcheck source=utils/parse_options.sh
. utils/parse_options.sh
# shellcheck source=utils/lib/openslr.sh
. utils/lib/openslr.sh
(($# == 1)) || die_with_usage
root=$1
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
[[ -n $lexicon ]] || download_file 11/librispeech-lexicon.txt \
  "${lexicon:=downloads/librispeech-lexicon.txt}" "$cure --lexicon."
[[ -n $lm ]] || download_file 11/3-gram.pruned.3e-7.arpa.gz \
  "${lm:=downloads/3-gram.pruned.3e-7.arpa.gz}" "$cure --lm."

"$(dirname "$0")/make_sets.pl" "$(realpath "$corpus")" "$root" "${sets[@]}"
mkdir -p "$root/local"
[[ $lm -ef $root/local/lm.arpa ]] || ln -sf "$(realpath "$lm")" "$root/local/lm.arpa"
# The development set's words are there for its labels. The graph takes only the LM's.
utils/lib/list_words.sh "$lm" "$root"/{train,dev} >"$root/local/words"
gzip -dcf "$lexicon" | utils/prepare_cmu_dict.pl - "$root/local/words" "$root/local/dict"

#!/usr/bin/env bash
set -euo pipefail
cd "$(dirname "$0")"

usage="Usage: ./run_ctc.sh --wsj0 DIR --wsj1 DIR [OPTION...]
Trains a recogniser on the Wall Street Journal's si284, tunes it on dev93 and tests it on eval92,
with the pruned trigram and then the full one.
  --wsj0 DIR        LDC93S6B: a folder of discs, such as 11-13.1 or 11_13.1, or one with wsj0/
  --wsj1 DIR        LDC94S13B: a folder of discs, such as 13-34.1 or 13_34.1, or one with wsj1/
  --units NAME      phones (the default) or letters
  --lexicon FILE    for phones: the CMU dictionary, plain or gzipped (default: Debian's, from the
                    package pocketsphinx-en-us)"

wsj0=
wsj1=
units=phones
lexicon=/usr/share/pocketsphinx/model/en-us/cmudict-en-us.dict
. utils/lib/recipe.sh
anchor_paths wsj0 wsj1 lexicon
[[ $units == phones || $units == letters ]] || die "--units takes phones or letters, not \"$units\"."
[[ $units == letters || $stage -gt 1 || -f $lexicon ]] ||
  die "there is no $lexicon. Name the CMU dictionary with --lexicon, or give --units letters."
[[ (-n $wsj0 && -n $wsj1) || $stage -gt 0 ]] ||
  die "name the corpus's discs with --wsj0 and --wsj1. See --help."
lang=data/lang_$units dir=exp/${units}_seed$seed

if begin_stage 0 "Prepare the data" data --wsj0 --wsj1 local/{prepare_data.sh,make_sets.pl}; then
  local/prepare_data.sh "$wsj0" "$wsj1" data
  end_stage data/{train_si284,test_dev93,test_eval92}/{wav.scp,text,utt2spk} data/local/tg.arpa.gz
fi

if begin_stage 1 "Build the graphs" "$lang" \
  --lexicon local/prepare_lang.sh data/local/tg.arpa.gz data/train_si284/text; then
  local/prepare_lang.sh "$units" "$lexicon" data "$lang"
  prune-ngram-lm --threshold=1e-7 data/local/tg.arpa.gz data/local/tgpr.arpa.gz
  for lm in tgpr tg; do
    utils/mkgraph_ctc.sh "$lang" "data/local/$lm.arpa.gz" "exp/graph_${units}_$lm"
  done
  end_stage "$lang" "exp/graph_${units}_"{tgpr,tg}
fi

if begin_stage 2 "Compute features" data \
  conf/fbank.conf data/{train_si284,test_dev93,test_eval92}/{wav.scp,utt2spk} data/train_si284/text; then
  make_features data/{train_si284,test_dev93,test_eval92}
  utils/subset_data_dir_tr_cv.sh --cv-spk-percent 5 data/train_si284 data/train_tr95 data/train_cv05
  end_stage data/{train_{si284,tr95,cv05},test_dev93,test_eval92}/{feats,cmvn}.scp
fi

begin_experiment "$dir"
if begin_stage 3 "Train" "$dir" \
  conf/{topology,train}.conf "$lang" data/train_{tr95,cv05}/{text,feats.scp,cmvn.scp}; then
  steps/prepare_ctc.sh "$lang" data/train_tr95 data/train_cv05 "$dir"
  train_network conf/train.conf data/train_tr95 data/train_cv05 "$dir"
  end_stage
fi

for lm in tgpr tg; do
  announce "Decode with $lm"
  ln -sfn "graph_${units}_$lm" exp/graph
  evaluate_network --suffix "_$lm" "exp/graph_${units}_$lm" data/test_dev93 data/test_eval92 "$dir"
done

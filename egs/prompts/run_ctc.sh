#!/usr/bin/env bash
set -euo pipefail
cd "$(dirname "$0")"

usage="Usage: ./run_ctc.sh [OPTION...]
Trains and tests a recogniser on the telephone prompts in Debian's asterisk-core-sounds-en-wav.
They are 25 minutes of one speaker in a narrow domain: a demonstration, and not a benchmark.
  --corpus DIR      the prompts' folder (default: Debian's)"

corpus=
. utils/lib/recipe.sh
anchor_paths corpus
dir=exp/blstm_seed$seed

if begin_stage 0 "Prepare the data" data --corpus local/{prepare_data.sh,make_sets.pl,extra.dict}; then
  local/prepare_data.sh ${corpus:+--corpus "$corpus"} data
  end_stage data/{train,dev,test}/{wav.scp,segments,text,utt2spk} data/local/{dict,lm_text}
fi

if begin_stage 1 "Build the language model and the graph" data/lang data/local/{dict,lm_text}; then
  utils/ctc_compile_dict_token.sh data/local/dict data/local/lang_tmp data/lang
  train-ngram-lm --order=3 --vocabulary=data/local/dict/lexicon.txt \
    data/local/lm_text data/local/trigram.arpa.gz
  utils/mkgraph_ctc.sh data/lang data/local/trigram.arpa.gz exp/graph
  end_stage data/lang exp/graph
fi

if begin_stage 2 "Compute features" data \
  conf/fbank.conf data/{train,dev,test}/{wav.scp,segments,utt2spk}; then
  make_features data/{train,dev,test}
  end_stage data/{train,dev,test}/{feats,cmvn}.scp
fi

begin_experiment "$dir"
if begin_stage 3 "Train" "$dir" \
  conf/{topology,train}.conf data/lang data/{train,dev}/{text,feats.scp,cmvn.scp}; then
  steps/prepare_ctc.sh data/lang data/train data/dev "$dir"
  train_network conf/train.conf data/train data/dev "$dir"
  end_stage
fi

announce "Recognise held-out prompts (one speaker and a narrow domain: other speech is far harder)"
evaluate_network --num-examples 5 exp/graph data/dev data/test "$dir"

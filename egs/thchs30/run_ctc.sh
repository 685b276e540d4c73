#!/usr/bin/env bash
set -euo pipefail
cd "$(dirname "$0")"

usage="Usage: ./run_ctc.sh [OPTION...]
Trains and tests a Mandarin recogniser on Tsinghua University's THCHS-30. Its units are characters,
its features are filterbanks with pitch, and it ends with the character error rate.
  --corpus DIR      data_thchs30, or the folder that holds it (default: download it)
  --mirror URL      download from there
  --lm-text FILE    more sentences for the language model, one a line, spaced or not"

corpus=
mirror=
lm_text=
. utils/lib/recipe.sh
anchor_paths corpus lm_text
require_files ${corpus:+"$corpus"} ${lm_text:+"$lm_text"}
dir=exp/blstm_seed$seed

if begin_stage 0 "Prepare the data" data --corpus local/make_sets.pl; then
  [[ -n $corpus ]] || local/download.sh --url "$mirror" "${corpus:=downloads/data_thchs30}"
  local/make_sets.pl "$(realpath "$corpus")" data
  end_stage data/{train,dev,test}/{wav.scp,segments,text,utt2spk} downloads
fi

if begin_stage 1 "Build the language model and the graph" data/lang \
  --lm-text data/{train,dev,test}/text; then
  steps/prepare_letter_graph.sh --lm-text "$lm_text" data/{train,dev,test} data/lang exp/graph
  end_stage data/lang exp/graph
fi

if begin_stage 2 "Compute features" data \
  conf/{fbank,pitch}.conf data/{train,dev,test}/{wav.scp,segments,utt2spk}; then
  for set in train dev test; do
    steps/make_fbank_pitch.sh --cmd "$train_cmd" --nj "$nj" "data/$set"
    steps/compute_cmvn_stats.sh "data/$set"
  done
  end_stage data/{train,dev,test}/{feats,cmvn}.scp
fi

begin_experiment "$dir"
if begin_stage 3 "Train" "$dir" \
  conf/{topology,train}.conf data/lang data/{train,dev}/{text,feats.scp,cmvn.scp}; then
  steps/prepare_ctc.sh data/lang data/train data/dev "$dir"
  train_network conf/train.conf data/train data/dev "$dir"
  end_stage
fi

announce "Decode"
evaluate_network --cer true exp/graph data/dev data/test "$dir"

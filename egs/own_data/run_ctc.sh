#!/usr/bin/env bash
set -euo pipefail
cd "$(dirname "$0")"

usage="Usage: ./run_ctc.sh --corpus SOURCE [OPTION...]
Trains and tests a recogniser on your own recordings, with letters as its units.
  --corpus SOURCE   a folder of audio with a .txt beside each file, a CSV, TSV or JSON Lines
                    manifest, or a data directory. conf/import.conf says how its text is cleaned.
  --dev SOURCE      to tune on (default: a twentieth of the corpus, held out)
  --test SOURCE     to report on (default: another twentieth)
  --lm-text FILE    more sentences for the language model, one a line, written as data/train/text is"

corpus=
dev=
test=
lm_text=
. utils/lib/recipe.sh
anchor_paths corpus dev test lm_text
require_files ${corpus:+"$corpus"} ${dev:+"$dev"} ${test:+"$test"} ${lm_text:+"$lm_text"}
[[ -n $corpus || $stage -gt 0 ]] || die "name your recordings with --corpus. See --help."
dir=exp/blstm_seed$seed

if begin_stage 0 "Prepare the data" data \
  --corpus --dev --test conf/import.conf local/prepare_data.sh; then
  local/prepare_data.sh "$corpus" "$dev" "$test" data
  end_stage data/{,derived/}{train,dev,test}/{wav.scp,segments,text,utt2spk}
fi
# Where data holds the corpus itself, what is made from it has a folder of its own.
data=data
[[ ! -d data/derived ]] || data=data/derived

if begin_stage 1 "Build the language model and the graph" "$data/lang" \
  --lm-text "$data"/{train,dev,test}/text "$data/train/text.conf"; then
  steps/prepare_letter_graph.sh --lm-text "$lm_text" "$data"/{train,dev,test} "$data/lang" exp/graph
  end_stage "$data/lang" exp/graph
fi

if begin_stage 2 "Compute features" "$data" \
  conf/fbank.conf "$data"/{train,dev,test}/{wav.scp,segments,utt2spk}; then
  make_features "$data"/{train,dev,test}
  end_stage "$data"/{train,dev,test}/{feats,cmvn}.scp
fi

begin_experiment "$dir"
if begin_stage 3 "Train" "$dir" \
  conf/{topology,train}.conf "$data/lang" "$data"/{train,dev}/{text,feats.scp,cmvn.scp}; then
  steps/prepare_ctc.sh "$data"/{lang,train,dev} "$dir"
  train_network conf/train.conf "$data"/{train,dev} "$dir"
  end_stage
fi

announce "Decode"
require_files "$data/lang/dict/tokens"
cer=false
[[ $(<"$data/lang/dict/tokens") == words ]] || cer=true
evaluate_network --cer "$cer" --num-examples 5 exp/graph "$data"/{dev,test} "$dir"

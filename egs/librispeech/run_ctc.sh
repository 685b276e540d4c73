#!/usr/bin/env bash
set -euo pipefail
cd "$(dirname "$0")"

usage="Usage: ./run_ctc.sh [OPTION...]
Trains a Conformer on 100 or 960 hours of LibriSpeech, and reports on its four standard sets. It is
meant for GPUs: give --num-gpus. RESULTS says where its settings come from.
  --hours 100|960   train on train-clean-100, or on all three training sets (default: 100)
  --units NAME      pieces (the default), or phones
  --num-pieces N    to learn from the training transcripts (default: 256)
  --corpus DIR      holds a folder for each set, as FLAC, Opus or WAV (default: download them)
  --lexicon FILE    for phones; in CMU's form, plain or gzipped (default: download LibriSpeech's)
  --lm FILE         an ARPA model in upper case (default: download LibriSpeech's pruned trigram)
  --mirror URL      download from there"

hours=100
units=pieces
num_pieces=256
corpus=
lexicon=
lm=
mirror=
. utils/lib/recipe.sh
anchor_paths corpus lexicon lm
case $hours in
  100) train_sets=train-clean-100 ;;
  960) train_sets="train-clean-100 train-clean-360 train-other-500" ;;
  *) die "--hours takes 100 or 960, not \"$hours\"." ;;
esac
[[ $units == pieces || $units == phones ]] || die "--units takes pieces or phones, not \"$units\"."
[[ $units == phones || -z $lexicon ]] || die "pieces need no lexicon. Give --units phones, or leave out --lexicon."
require_count --num-pieces "$num_pieces"
require_files ${corpus:+"$corpus"} ${lexicon:+"$lexicon"} ${lm:+"$lm"}
sets=(data/{train,dev,{dev,test}_{clean,other}})
dir=exp/${units}_${hours}h_seed$seed

if begin_stage 0 "Prepare the data" data --hours --units --corpus --lexicon --lm; then
  utils/prepare_librispeech.sh --corpus "$corpus" --units "$units" --lexicon "$lexicon" --lm "$lm" \
    --url "$mirror" --train-sets "$train_sets" --dev-set "dev-clean dev-other" \
    --test-set "test-clean test-other" data
  end_stage data/{train,dev,{dev,test}_{clean,other}}/{wav.scp,text,utt2spk} data/local/{dict,lm.arpa} downloads
fi

if begin_stage 1 "Build the graph" data/lang --num-pieces data/local/{dict,lm.arpa} data/train/text; then
  dict=data/local/dict
  if [[ $units == pieces ]]; then
    dict=data/local/dict_pieces
    train-pieces --print-args=false --keyed=true --num-pieces="$num_pieces" data/train/text data/local/pieces.model
    prepare-piece-dict --print-args=false data/local/{pieces.model,dict} "$dict"
  fi
  utils/ctc_compile_dict_token.sh "$dict" data/local/lang_tmp data/lang
  utils/mkgraph_ctc.sh data/lang data/local/lm.arpa exp/graph
  end_stage data/lang exp/graph
fi

if begin_stage 2 "Compute features" data \
  conf/fbank.conf data/{train,dev,{dev,test}_{clean,other}}/{wav.scp,utt2spk}; then
  make_features "${sets[@]}"
  end_stage data/{train,dev,{dev,test}_{clean,other}}/{feats,cmvn}.scp
fi

begin_experiment "$dir"
if begin_stage 3 "Train" "$dir" \
  conf/{topology,train}_"$hours".conf data/lang data/{train,dev}/{text,feats.scp,cmvn.scp}; then
  steps/prepare_ctc.sh --topology-config "conf/topology_$hours.conf" data/lang data/train data/dev "$dir"
  train_network "conf/train_$hours.conf" data/train data/dev "$dir"
  end_stage
fi

# Each test set is decoded with the scale and penalty that are best on its own development set.
for kind in clean other; do
  announce "Decode dev-$kind and test-$kind"
  evaluate_network --word-ins-penalties "0 0.5 1 2" exp/graph data/{dev,test}_"$kind" "$dir"
done
echo
for kind in clean other; do
  scale=$(<"$dir/decode_dev_$kind/chosen_scale")
  for set in {dev,test}_"$kind"; do
    printf '%-11s %s\n' "$set" "$(grep '^%WER' "$dir/decode_$set/wer_$scale")"
  done
done

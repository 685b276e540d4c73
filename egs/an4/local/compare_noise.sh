#!/usr/bin/env bash
set -euo pipefail

usage="Usage: local/compare_noise.sh [OPTION...]
Trains one of the recipe's networks with and without noise, and prints a table of their WERs on clean and on
noisy speech. Each test set is decoded at the scale that is best on the development set of its kind.
Run ./run_ctc.sh and local/make_noisy_sets.sh first. Networks that are finished are not trained again.
  --arch NAME    as for ./run_ctc.sh (default: conformer)
  --noise LIST   whether training has noise (default: \"false true\")
  --seeds LIST   (default: \"1 2 3\")"

arch=conformer
noise="false true"
seeds="1 2 3"

# shellcheck source=egs/an4/cmd.sh
. ./cmd.sh
# shellcheck source=egs/an4/path.sh
. ./path.sh
. utils/parse_options.sh
(($# == 0)) || die_with_usage
require_files data/{train,dev_noisy,test_noisy}/feats.scp exp/graph/TLG.fst

# measure NOISE SEED DIR. A copy of the model is tuned for noise, so that the model keeps its settings.
measure() {
  ./run_ctc.sh --stage 3 --arch "$arch" --noise "$1" --seed "$2" --num-threads 1
  mkdir -p "$3/in_noise"
  cp "$3/final.nnet" "$3/in_noise"
  steps/evaluate_ctc.sh --cmd "$decode_cmd" --decode-config conf/decode.conf \
    exp/graph data/{dev,test}_noisy "$3/in_noise"
}

# error_rates FOLDER SUFFIX: prints those of the development set, of the test set, and of the test set
# with each utterance normalised alone.
error_rates() {
  awk '$1 == "%WER" { printf " %s", $2 }' \
    "$1"/decode_{dev"$2",test"$2"{,_no_speaker_stats}}"/wer_$(<"$1/decode_dev$2/chosen_scale")"
}

for has_noise in $noise; do
  name=$arch
  ! $has_noise || name=${arch}_noise
  for seed in $seeds; do
    dir=exp/${name}_seed$seed
    measure "$has_noise" "$seed" "$dir" >&2
    echo "$has_noise $seed$(error_rates "$dir" '')$(error_rates "$dir/in_noise" _noisy)"
  done | awk '{ print; for (i = 3; i <= NF; i++) sum[i] += $i }
    END { $2 = "mean"; for (i = 3; i <= NF; i++) $i = sum[i] / NR; print }'
done | awk '{ rows = rows sprintf("%-10s%-4s%8.2f%7.2f%7.2f%10.2f%7.2f%7.2f\n", $1, $2, $3, $4, $5, $6, $7, $8) }
  END {
    print "                  clean                   noisy"
    printf "--noise   seed     dev   test  alone       dev   test  alone\n%s", rows
  }'

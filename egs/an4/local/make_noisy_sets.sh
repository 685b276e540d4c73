#!/usr/bin/env bash
set -euo pipefail

usage="Usage: local/make_noisy_sets.sh [--snr DB] NOISE-DIR
Makes data/dev_noisy and data/test_noisy, with their features, by adding noise to every utterance of
data/dev and data/test. The noises are the WAV files of over 64 kB in NOISE-DIR. In the order of their
names, they go to the two sets in turn, so that the sets share none.
  --snr DB   of each utterance (default: 10)
Example: local/make_noisy_sets.sh /usr/share/games/lincity-ng/sounds"

snr=10

# shellcheck source=egs/an4/cmd.sh
. ./cmd.sh
# shellcheck source=egs/an4/path.sh
. ./path.sh
. utils/parse_options.sh
(($# == 1)) || die_with_usage
require_files data/{dev,test}/wav.scp
noises=$(find "$(realpath "$1")" -iname '*.wav' -size +64000c | LC_ALL=C sort)
[[ $noises == *$'\n'* ]] || die "$1 must hold two or more WAV files of over 64 kB."

turn=0
for set in dev test; do
  noisy=data/${set}_noisy
  mkdir -p "$noisy"
  awk -v turn=$((turn++)) 'NR % 2 == turn { print "noise" NR, $0 }' <<<"$noises" >"$noisy/noises.scp"
  cp data/$set/{text,utt2spk,spk2utt} "$noisy"
  augment-audio --print-args=false --noise-prob=1 --noises="$noisy/noises.scp" --min-snr="$snr" \
    --max-snr="$snr" "scp:data/$set/wav.scp" "ark,scp:$noisy/wav.ark,$noisy/wav.scp"
  steps/make_fbank.sh --cmd "$train_cmd" --nj 1 "$noisy"
  steps/compute_cmvn_stats.sh "$noisy"
done

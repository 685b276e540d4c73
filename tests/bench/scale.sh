#!/usr/bin/env bash
set -euo pipefail
export LC_ALL=C
root=$(cd "$(dirname "$0")/../.." && pwd)

usage="Usage: tests/bench/scale.sh [--recipe DIR] [data|features|recording|lm]...
Prints each stage's processor time and peak memory, at a usual size and at ten times that.
  --recipe DIR   a finished run of egs/prompts, for the long recordings (default: make demo's)
The language models need OSSICLE_TEST_DATA. It all takes 3 GB of TMPDIR."

recipe=$root/egs/prompts
# shellcheck source=utils/parse_options.sh
. "$root/utils/parse_options.sh"
(($#)) || set -- data features recording lm
require_files /usr/bin/time
recipe=$(realpath "$recipe")
PATH=$(cd "$root" && realpath "${OSSICLE_BUILD:-build}/bin"):$PATH

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
ln -s "$root/steps" "$root/utils" .

quietly() { "$@" &>log || die "$1 failed: $(tail -n 5 log)"; }

# measure TITLE COMMAND...
measure() { quietly /usr/bin/time -f "$1\t%U\t%S\t%M" -ao "costs.$size" "${@:2}"; }

# compare TITLE FUNCTION USUAL-SIZE
compare() {
  echo "$1:"
  for size in "$3" $((10 * $3)); do "$2"; done
  paste "costs.$3" "costs.$size" | awk -F '\t' '{
    small = $2 + $3 + 0.005; large = $6 + $7 + 0.005
    printf "  %-18s %6.2f and %6.2f s (%4.1f times); %4d and %4d MB (%3.1f times)\n",
      $1, small, large, large / small, $4 / 1024, $8 / 1024, $8 / $4
  }'
  rm -rf costs.* data exp
}

# make_data FRAMES [COMPRESS]: $size utterances of ten words, in no order, by speakers of a hundred each.
make_data() {
  rm -rf data exp
  mkdir -p data/dict exp
  awk -v frames="$1" 'BEGIN {
    print "["; while (frames--) { for (i = 0; i < 40; i++) printf " %f", rand(); print "" } print "]"
  }' >data/matrix.txt
  quietly copy-matrix data/matrix.txt data/matrix
  awk -v size="$size" 'BEGIN {
    for (word = 0; word < 5000; word++) print "w" word, "p" word % 37, "p" word % 31 >"data/dict/lexicon.txt"
    for (i = 0; i < size; i++) {
      speaker = sprintf("s%05d", i * 7 % (size / 100))
      id = sprintf("%s-%07d", speaker, i)
      print id, speaker >"data/utt2spk"
      print id, "/corpus/" speaker "/" id ".wav" >"data/wav.scp"
      print id, "data/matrix" >"data/source.scp"
      for (n = 0; n < 10; n++) id = id " w" int(5000 * rand())
      print id >"data/text"
    }
  }'
  quietly copy-feats --compress="${2:-false}" scp:data/source.scp ark,scp:data/feats.ark,data/feats.scp
  quietly utils/ctc_compile_dict_token.sh data/dict data/tmp data/lang
  net-topology --print-args=false --input-dim=40 --output-dim=38 --num-layers=1 --cell-dim=8 |
    quietly net-initialize - exp/initial.nnet
}

label=(prepare-labels data/lang data/text ark:exp/labels)
train=(train-ctc --use-gpu=no --learn-rate=1e-6 --num-sequence=16)
inputs=(scp:data/feats.scp ark:exp/labels exp/initial.nnet exp/final.nnet)

scale_data() {
  make_data 42 true
  measure fix utils/fix_data_dir.sh data
  measure validate utils/validate_data_dir.sh data
  measure split utils/split_data.sh data 20
  measure labels "${label[@]}"
  # A run whose checkpoint is at its end starts up in full, and has nothing to train.
  quietly "${train[@]}" --checkpoint-dir=exp/nnet "${inputs[@]}"
  measure "trainer's start" "${train[@]}" --checkpoint-dir=exp/nnet "${inputs[@]}"
}

scale_features() {
  make_data 1000
  quietly "${label[@]}"
  measure "an epoch" prlimit --as=$((500 << 20)) \
    "${train[@]}" --subsample=10 "${inputs[@]}"
}

# The training prompts, one after another, for $size minutes.
scale_recording() {
  local set=$recipe/data/train
  rm -rf data
  mkdir data
  join "$set/utt2dur" "$set/wav.scp" | join - "$set/text" | awk -v seconds=$((60 * size)) '
    { line[NR] = $0 }
    END {
      printf "long" >"data/text"
      for (i = 0; seconds > 0; i++) {
        count = split(line[i % NR + 1], field)
        seconds -= field[2]
        print "file", field[3] >"data/list"
        for (n = 4; n <= count; n++) printf " %s", field[n] >"data/text"
      }
      print "" >"data/text"
    }'
  quietly ffmpeg -nostdin -f concat -safe 0 -i data/list data/long.wav
  echo long data/long.wav >data/wav.scp
  echo long long | tee data/utt2spk >data/spk2utt
  measure features steps/make_fbank.sh --fbank-config "$recipe/conf/fbank.conf" data
  quietly steps/compute_cmvn_stats.sh data
  measure alignment steps/align_ctc.sh data "$recipe/data/lang" "$recipe/exp" exp/ali
  measure transcribe transcribe "--graph=$recipe/exp/graph" "$recipe/exp/final.nnet" data/long.wav
}

scale_lm() {
  mkdir -p data/dict
  gzip -dc "$english/lexicon-30k.txt.gz" >data/dict/lexicon.txt
  quietly utils/ctc_compile_dict_token.sh data/dict data/tmp data/lang
  gzip -dc "$english/novels.txt.gz" | awk -v words="$size" '(words -= NF) >= 0' >data/text
  measure estimation train-ngram-lm --order=3 data/text data/lm.arpa
  measure graph utils/mkgraph_ctc.sh data/lang data/lm.arpa exp/graph
}

for part; do
  case $part in
    data) compare "30,000 and 300,000 utterances" scale_data 30000 ;;
    features) compare "0.2 and 2 GB of features, in 500 MB of address space" scale_features 1300 ;;
    recording)
      if [[ -e $recipe/exp/final.nnet ]]; then
        compare "A recording of 6 and 60 minutes" scale_recording 6
      else
        echo "Long recordings skipped: they need the model of make demo."
      fi
      ;;
    lm)
      english=${OSSICLE_TEST_DATA-}/english
      if [[ -d $english ]]; then
        compare "A trigram from 0.3 and 3 million words" scale_lm 300000
      else
        echo "Language models skipped: OSSICLE_TEST_DATA has no folder english."
      fi
      ;;
    *) die_with_usage ;;
  esac
done

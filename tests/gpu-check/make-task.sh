#!/usr/bin/env bash
set -euo pipefail

usage="Usage: tests/gpu-check/make-task.sh [OPTION...] DIR
Writes features, labels, a topology and a train.conf for the training stage. Each label is some noisy
frames in which its own band stands out, and then a frame of noise alone.
  --utterances N   to train on (default: 192)
  --labels N       in the longest utterance (default: 24)
  --bands N        one for each unit (default: 20)
  --layers N, --cells N, --epochs N, --learn-rate R   of the BLSTM (default: 2, 128, 20 and 0.005)"

utterances=192
labels=24
bands=20
layers=2
cells=128
epochs=20
learn_rate=0.005
# shellcheck source=utils/parse_options.sh
. "$(dirname "$0")/../../utils/parse_options.sh"
(($# == 1)) || die_with_usage
dir=$1

# make_set NAME COUNT SEED
make_set() {
  awk -v name="$1" -v count="$2" -v seed="$3" -v longest="$labels" -v bands="$bands" '
    function draw() { seed = seed * 16807 % 2147483647; return seed / 2147483647 }
    function frame(label,    band) {
      for (band = 1; band <= bands; band++) printf " %.2f", 3 * (band == label) + draw() - 0.5
      print ""
    }
    BEGIN {
      for (u = 1; u <= count; u++) {
        line = sprintf("%s%03d", name, u)
        print line, "["
        for (n = longest * (1 + draw()) / 2; n >= 1; n--) {
          line = line " " (label = 1 + int(bands * draw()))
          for (t = 2 + int(3 * draw()); t > 0; t--) frame(label)
          frame(0)
        }
        print "]"
        print line >"/dev/fd/3"
      }
    }' 3>"$dir/$1.labels" | copy-feats --print-args=false --compress ark:- "ark:$dir/$1.ark"
}

mkdir -p "$dir"
make_set train "$utterances" 1
make_set valid $((utterances / 4)) 2
net-topology --print-args=false --input-dim="$bands" --output-dim=$((bands + 1)) --num-layers="$layers" \
  --cell-dim="$cells" --dropout=0.1 >"$dir/nnet.proto"
# The stage judges the accuracy itself, after it has checked the resumption.
printf -- '%s\n' --opt-algorithm=AdamW --learn-rate="$learn_rate" --num-epochs="$epochs" \
  --num-sequence=8 --batch-order=random --report-step=0 --allow-untrained=true >"$dir/train.conf"

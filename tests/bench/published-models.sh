#!/usr/bin/env bash
set -euo pipefail
export LC_ALL=C
root=$(cd "$(dirname "$0")/../.." && pwd)

usage="Usage: tests/bench/published-models.sh [OPTIONS] [MODEL...]
Prints the speed, WER and peak memory of published models on one thread, beside PyTorch's and ONNX
Runtime's. Then it times transcribe on one long file, with one thread and with two, and on a short
one, which shows its start. A MODEL is a folder or OWNER/NAME on the hub; the default is
wav2vec2-base-960h and parakeet-ctc-0.6b. The speech is \$OSSICLE_TEST_DATA/librispeech/dev-eval.
  --every N      of its utterances, take one in so many (default: 8)
  --peers false  time only transcribe"

every=8
peers=true
# shellcheck source=utils/parse_options.sh
. "$root/utils/parse_options.sh"
# shellcheck source=tests/bench/peers.sh
. "$root/tests/bench/peers.sh"
require_count --every "$every"
(($#)) || set -- facebook/wav2vec2-base-960h nvidia/parakeet-ctc-0.6b

corpus=${OSSICLE_TEST_DATA-}/librispeech/dev-eval
if [[ ! -d $corpus ]]; then
  echo "Published models skipped: they need \$OSSICLE_TEST_DATA/librispeech/dev-eval"
  exit
fi
build=$(cd "$root" && realpath --canonicalize-missing "${OSSICLE_BUILD:-build}")
require_files "$build/tests/time-recognition"
transformers=$("$root/tools/install-peer.sh" --prefix-only transformers) || transformers=
cores=$(nproc) # It obeys OMP_NUM_THREADS, which the next line sets.
limit_peers 1 false
export HF_HUB_DISABLE_PROGRESS_BARS=1 TRANSFORMERS_VERBOSITY=error
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

mkdir "$work/data"
find "$corpus/" -name '*.trans.txt' -exec cat {} + | sort | sed -n "1~${every}p" >"$work/data/text"
while read -r id _; do
  ffmpeg -nostdin -v error -i "$(find "$corpus/" -name "$id.*")" -ar 16000 "$work/data/$id.wav"
done <"$work/data/text"
files=("$work"/data/*.wav)
for _ in 1 2 3 4; do printf "file '%s'\n" "${files[@]}"; done >"$work/list"
ffmpeg -nostdin -v error -f concat -safe 0 -i "$work/list" "$work/long.wav"
ffmpeg -nostdin -v error -i "$work/long.wav" -t 2 "$work/short.wav"

# seconds THREADS MODEL AUDIO: of the whole program.
seconds() {
  local start=$EPOCHREALTIME
  "$build/bin/transcribe" --num-threads="$1" "${@:2}" &>"$work/log" || die "$(<"$work/log")"
  echo "$start $EPOCHREALTIME" | awk '{ printf "%.2f", $2 - $1 }'
}

for model; do
  if $peers && [[ -n $transformers ]]; then
    "$transformers/bin/python" "$root/tests/bench/published_models.py" "$build" "$model" \
      "$transformers/../onnx/$(basename "$model")" "$work/data"
  else
    echo "$model, with the peers skipped (tools/install-peer.sh transformers installs them):"
  fi
  [[ -d $model ]] || model=hf:$model
  seconds "$cores" "$model" "$work/short.wav" >/dev/null
  echo "  transcribe, from its start to the words of a 2 s file: $(seconds "$cores" "$model" "$work/short.wav") s"
  if ((cores < 2)); then
    echo "  two threads skipped: there is only one core"
    continue
  fi
  one=$(seconds 1 "$model" "$work/long.wav")
  two=$(seconds 2 "$model" "$work/long.wav")
  awk -v one="$one" -v two="$two" 'BEGIN {
    printf "  transcribe, on the files four times over in one: %.2f times as fast with two threads (%s against %s s)\n", one / two, two, one
  }'
done

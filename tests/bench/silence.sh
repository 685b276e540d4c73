#!/usr/bin/env bash
set -euo pipefail
export LC_ALL=C
root=$(cd "$(dirname "$0")/../.." && pwd)

usage="Usage: tests/bench/silence.sh [OPTIONS] GRAPH-DIR DATA-DIR EXP-DIR
Prints the WER of a recipe's model with silence, noise and hum around and between the sentences of
a data directory, as the recipe's steps decode it and as transcribe does. Run it in the recipe's
folder, after run_ctc.sh. It needs ffmpeg.
  --seconds LIST   the pauses' lengths (default: \"0.5 1 3 30\")
  --sounds LIST    what fills them: a sound of pad-audio.pl, or an audio file (default: \"silence noise hum\")
Example: ../../tests/bench/silence.sh exp/graph data/test exp/blstm_seed1"

seconds="0.5 1 3 30"
sounds="silence noise hum"
# shellcheck source=/dev/null
[[ ! -f path.sh ]] || . ./path.sh
# shellcheck source=utils/parse_options.sh
. "$root/utils/parse_options.sh"
(($# == 3)) || die_with_usage
graph=$1 data=$2 dir=$3

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
quietly() { "$@" 2>"$work/log" || { cat "$work/log" >&2 && return 1; }; }
rate=$(sed -n 's/^--sample-frequency=//p' conf/fbank.conf)
scale=$(quietly net-model-info "$dir/final.nnet" | awk -F = '$1 == "search-defaults --acoustic-scale" && !n++ { print $2 }')

convert() { ffmpeg -nostdin -v error -y -i "$1" -ac 1 -ar "${rate:=16000}" -bitexact -map_metadata -1 "$2"; }

mkdir "$work"/{plain,exp}
cp "$data"/{text,utt2spk} "$work/plain"
cp "$dir/final.nnet" "$work/exp"
while read -r id path; do
  convert "$path" "$work/plain/$id.wav"
  echo "$id $work/plain/$id.wav"
done <"$data/wav.scp" >"$work/plain/wav.scp"

# measure SOUND SECONDS WHERE: prints the steps' WER, and transcribe's.
measure() {
  local set=$work/padded decoded=$work/exp/decode
  rm -rf "$set" "$decoded"
  "$root/tests/bench/pad-audio.pl" "$@" "$rate" "$work/plain" "$set"
  utils/utt2spk_to_spk2utt.pl "$set/utt2spk" >"$set/spk2utt"
  quietly steps/make_fbank.sh --nj 1 "$set"
  quietly steps/compute_cmvn_stats.sh "$set"
  quietly steps/decode_ctc.sh --config conf/decode.conf --nj 1 --acoustic-scales "$scale" \
    "$graph" "$set" "$decoded" >/dev/null
  quietly transcribe --graph="$graph" "$dir/final.nnet" "$set"/*.wav |
    sed "s,^$set/,,; s,[.]wav,," | quietly compute-wer "ark:$set/text" ark:- >"$work/wer"
  awk '$1 == "%WER" { printf "%s%s", separator, $2; separator = " / " }' \
    "$decoded/wer_$scale" "$work/wer"
}

read -ra lengths <<<"$seconds"
printf '| Sound | Where | 0 s |%s\n' "$(printf ' %s s |' "${lengths[@]}")"
for where in around between; do
  unpadded=$(measure silence 0 "$where")
  for sound in $sounds; do
    row="| ${sound##*/} | $where | $unpadded |"
    if [[ -f $sound ]]; then
      convert "$sound" "$work/sound.wav"
      sound=$work/sound.wav
    fi
    for length in "${lengths[@]}"; do row+=" $(measure "$sound" "$length" "$where") |"; done
    echo "$row"
  done
done

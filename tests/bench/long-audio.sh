#!/usr/bin/env bash
set -euo pipefail
export LC_ALL=C
root=$(cd "$(dirname "$0")/../.." && pwd)
PATH=${OSSICLE_BUILD:-$root/build}/bin:$PATH

usage="Usage: tests/bench/long-audio.sh [OPTIONS] MODEL LIBRISPEECH-DIR
Joins sentences into one recording, with pauses between them and without, and prints transcribe's
WER and peak memory on that and on the same sentences one by one. Then it counts the words that it
finds in silence and in noise. The folder has FLAC or Opus files and their *.trans.txt. It needs ffmpeg.
  --minutes N       the recordings' length; sentences are repeated to fill it (default: 60)
  --precision NAME  as for transcribe (default: transcribe's)
  --num-threads N   as for transcribe (default: 1)
  --work DIR        keep the recordings and transcripts there, and use recordings that it has
Example: tests/bench/long-audio.sh hf:nvidia/parakeet-ctc-0.6b LibriSpeech/dev-clean"

minutes=60
precision=
num_threads=1
work=
# shellcheck source=utils/parse_options.sh
. "$root/utils/parse_options.sh"
(($# == 2)) || die_with_usage
model=$1 corpus=$2

if [[ -z $work ]]; then
  work=$(mktemp -d)
  trap 'rm -rf "$work"' EXIT
fi
audio=$work/$minutes-minutes
bytes_per_second=32000
raw=(-f s16le -ar 16000 -ac 1)

quietly() { "$@" 2>"$work/log" || { cat "$work/log" >&2 && return 1; }; }
convert() { ffmpeg -nostdin -v error -y "$@"; }
noise() { echo "anoisesrc=r=16000:seed=1:color=$1:amplitude=$2"; }
hum() { echo "aevalsrc=$1*(sin(100*PI*t)+sin(200*PI*t)/2+sin(300*PI*t)/3):s=16000"; }

# Pink noise at an amplitude of 0.005 is 60 dB below full scale, as in a quiet room.
sounds=("digital silence|anullsrc=r=16000:cl=mono" "room noise|$(noise pink 0.005)"
  "soft white noise|$(noise white 0.005)" "loud white noise|$(noise white 0.3)"
  "soft pink noise|$(noise pink 0.02)" "loud pink noise|$(noise pink 0.8)"
  "soft hum|$(hum 0.005)" "loud hum|$(hum 0.3)")

# join_sentences NAME MILLISECONDS...: the pauses take those lengths in turn, and are digital
# silence and room noise in turn. It lists the sentences in NAME.ids.
join_sentences() {
  local name=$audio/$1 pauses=("${@:2}") ids count=0 fillers=(/dev/zero "$audio/room.raw")
  mapfile -t ids < <(cut -d ' ' -f 1 "$audio/text")
  : >"$name.raw"
  while (($(stat -c %s "$name.raw") < 60 * minutes * bytes_per_second)); do
    echo "${ids[count % ${#ids[@]}]}"
    {
      tail -c +45 "$audio/sentences/${ids[count % ${#ids[@]}]}.wav"
      head -c $((pauses[count % ${#pauses[@]}] * bytes_per_second / 1000)) "${fillers[count % 2]}"
    } >>"$name.raw"
    count=$((count + 1))
  done >"$name.ids"
  convert "${raw[@]}" -i "$name.raw" "$name.wav" -t $((5 * minutes)) "$name-start.wav"
  rm "$name.raw"
}

make_recordings() {
  mkdir -p "$audio"/{sentences,sounds}
  find "$corpus/" -name '*.trans.txt' -exec cat {} + | sort >"$audio/text"
  [[ -s $audio/text ]] || { echo "$corpus has no *.trans.txt. Name a folder of LibriSpeech." >&2 && exit 1; }
  local file sound
  while read -r file; do
    convert -i "$file" -ar 16000 -ac 1 -bitexact -map_metadata -1 "$audio/sentences/$(basename "${file%.*}").wav"
  done < <(find "$corpus/" -name '*.flac' -o -name '*.opus')
  convert -f lavfi -i "$(noise pink 0.005)" -t 10 "${raw[@]}" "$audio/room.raw"
  join_sentences without 0
  join_sentences with 500 1000 2000 3000 6000
  for sound in "${sounds[@]}"; do
    convert -f lavfi -i "${sound#*|}" -t 5 "$audio/sounds/${sound%|*} 5.wav" -t 120 "$audio/sounds/${sound%|*} 120.wav"
  done
  touch "$audio/.done"
}

# recognize NAME FILE...: writes "id WORDS" lines to NAME.txt, and the peak memory to NAME.kb.
recognize() {
  quietly /usr/bin/time -f %M -o "$work/$1.kb" transcribe ${precision:+"--precision=$precision"} \
    --num-threads="$num_threads" "$model" "${@:2}" |
    awk -F '\t' '{ sub(/.*\//, "", $1); sub(/[.]wav$/, "", $1); print $1, toupper($2) }' >"$work/$1.txt"
}

# in_order IDS TABLE: the words of those sentences, as one utterance.
in_order() {
  awk 'NR == FNR { id = $1; $1 = ""; words[id] = $0; next } FNR == 1 { printf "all" }
    { printf "%s", words[$1] } END { print "" }' "$2" "$1"
}

wer() { quietly compute-wer "ark:$work/reference" ark:- | awk '$1 == "%WER" { print $2 }'; }
megabytes() { echo "$(($(<"$work/$1.kb") / 1024)) MB"; }

[[ -e $audio/.done ]] || make_recordings
mapfile -t sentences < <(sort -u "$audio"/*.ids | awk -v folder="$audio/sentences" '{ print folder "/" $1 ".wav" }')
recognize sentences "${sentences[@]}"

echo "| Pauses | Words | WER, one by one | WER, joined | Memory, one by one | Memory, first twelfth | Memory, joined |"
for name in with without; do
  recognize "$name" "$audio/$name.wav"
  recognize "$name-start" "$audio/$name-start.wav"
  in_order "$audio/$name.ids" "$audio/text" >"$work/reference"
  apart=$(in_order "$audio/$name.ids" "$work/sentences.txt" | wer)
  joined=$(sed "s/^$name/all/" "$work/$name.txt" | wer)
  echo "| $name | $(($(wc -w <"$work/reference") - 1)) | $apart | $joined | $(megabytes sentences) |" \
    "$(megabytes "$name-start") | $(megabytes "$name") |"
done

recognize sounds "$audio"/sounds/*.wav
echo
echo "| Sound | Words in 5 s | Words in 120 s |"
for sound in "${sounds[@]}"; do
  row="| ${sound%|*} |"
  for seconds in 5 120; do
    row+=" $(sed -n "s/^${sound%|*} $seconds //p" "$work/sounds.txt" | wc -w) |"
  done
  echo "$row"
done

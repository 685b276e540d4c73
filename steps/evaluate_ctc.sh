#!/usr/bin/env bash
# Chooses the acoustic scale on one set, and reports on another. See --help.
set -euo pipefail

usage="Usage: steps/evaluate_ctc.sh [OPTION...] GRAPH-DIR DEV-DATA TEST-DATA EXP-DIR
Decodes DEV-DATA at several acoustic scales, then TEST-DATA at the best of them alone, and prints
the test set's %WER line last, with its confidence interval. Of scales that tie, it takes the middle
one, and while that is at an end of the list, the list grows, as long as that clearly helps. It stores
the chosen settings in the model, where transcribe finds those of its graph, and writes
EXP-DIR/report.html. It fails if next to nothing is recognised.
  --acoustic-scales LIST   the scales to try first (default: \"0.6 0.8 1.0 1.2 1.5 2.0\")
  --word-ins-penalties LIST  costs for each word to try at the best scale, such as \"0 0.5 1 1.5 2\"
                           (default: none, so that of --decode-config, or 0)
  --decode-config FILE     options for steps/decode_ctc.sh, as a shell file
  --cer BOOL               count characters, as for Chinese, and print %CER (default: false)
  --suffix TEXT            ends the decode directories' names, to tell graphs apart
  --num-examples N         test sentences to show beside what was recognised (default: 0)
  --use-gpu yes|no         give each job a GPU, as steps/decode_ctc.sh does (default: no)
  --nj N                   jobs (default: 1)
  --cmd COMMAND            the job launcher (default: utils/run.pl)
Example: steps/evaluate_ctc.sh exp/graph data/dev data/test exp/blstm"

acoustic_scales="0.6 0.8 1.0 1.2 1.5 2.0"
word_ins_penalties=
decode_config=
cer=false
suffix=
num_examples=0
use_gpu=
nj=1
cmd=utils/run.pl

# shellcheck source=steps/lib/step.sh
. "$(dirname "$0")/lib/step.sh"
# shellcheck source=steps/lib/decoding.sh
. steps/lib/decoding.sh
(($# == 4)) || die_with_usage
graph=$1 dev=$2 test=$3 dir=$4
[[ $num_examples == 0 ]] || require_count --num-examples "$num_examples"
read -ra penalties <<<"$word_ins_penalties"
for penalty in "${penalties[@]}"; do require_number "each of --word-ins-penalties" "$penalty"; done
penalty=
require_files "$dev/text" "$test/text"
[[ -e local/score.sh ]] || require_scorable "$test"
dev_dir=$dir/decode_$(basename "$dev")$suffix
test_dir=$dir/decode_$(basename "$test")$suffix
[[ $dev_dir != "$test_dir" ]] || die "the development and test sets need different names."

scoring=()
! $cer || scoring=(--scoring-opts "--cer true")

# decode SCALES DATA-DIR DECODE-DIR [OPTION...]
decode() {
  steps/decode_ctc.sh ${decode_config:+--config "$decode_config"} --cmd "$cmd" --nj "$nj" "${@:4}" \
    ${use_gpu:+--use-gpu "$use_gpu"} ${penalty:+--word-ins-penalty "$penalty"} "${scoring[@]}" \
    --acoustic-scales "$1" "$graph" "$2" "$3" >&2
}

# error_rate DECODE-DIR: prints it, at $scale.
error_rate() {
  awk '$1 ~ /^%[WC]ER$/ { print $2 }' "$1/wer_$scale"
}

# scales_beyond SCALE FACTOR: prints up to three further scales, each that many times the last.
scales_beyond() {
  LC_ALL=C awk -v scale="$1" -v factor="$2" 'BEGIN {
    for (i = 0; i < 3 && (scale *= factor) > 0.01 && scale < 20; i++) printf "%.3g ", scale
  }'
}

# is_clearly_better SCALE OTHER: whether its lead on the development set is at least the standard
# error of the other's count of errors.
is_clearly_better() {
  LC_ALL=C awk '$1 ~ /^%[WC]ER$/ { errors[n++] = $4 }
    END { exit !(errors[0] < errors[1] && errors[1] - errors[0] >= sqrt(errors[1])) }' \
    "$dev_dir/wer_$1" "$dev_dir/wer_$2"
}

# choose_scale: sets $scale to the best on the development set. Far out, the errors hardly change
# with the scale, so one from beyond the list must win by more than chance.
choose_scale() {
  local scales more=() sorted best
  read -ra scales <<<"$acoustic_scales"
  scale=
  while true; do
    decode "${scales[*]}" "$dev" "$dev_dir"
    best=$(best_setting "$dev_dir"/wer_*)
    [[ -z $scale ]] || is_clearly_better "$best" "$scale" || break
    scale=$best
    mapfile -t sorted < <(printf '%s\n' "${scales[@]}" | LC_ALL=C sort -gu)
    case $scale in
      "${sorted[0]}") read -ra more <<<"$(scales_beyond "$scale" 0.8)" ;;
      "${sorted[-1]}") read -ra more <<<"$(scales_beyond "$scale" 1.25)" ;;
      *) break ;;
    esac
    ((${#sorted[@]} > 1 && ${#more[@]})) || break
    echo "The best scale, $scale, is at an end of the list, so ${more[*]} are tried too." >&2
    scales+=("${more[@]}")
  done
  echo "$scale" >"$dev_dir/chosen_scale"
}

# choose_penalty: sets $penalty to the best on the development set, at $scale.
choose_penalty() {
  make_work_dir "$dir" "penalties_${dev_dir##*/}"
  for penalty in "${penalties[@]}"; do
    decode "$scale" "$dev" "$dev_dir"
    cp "$dev_dir/wer_$scale" "$work/wer_$penalty"
  done
  penalty=$(best_setting "$work"/wer_*)
  echo "The best word insertion penalty is $penalty. The scale is now chosen again, with it." >&2
}

choose_scale
if ((${#penalties[@]})); then
  choose_penalty
  choose_scale
fi
decode "$scale" "$test" "$test_dir" --store-settings true
alone_dir=
if [[ -f $test/cmvn.scp && -f $dir/final.nnet ]] && describe_model "$dir/final.nnet" && uses_speaker_stats; then
  alone_dir=${test_dir}_no_speaker_stats
  decode "$scale" "$test" "$alone_dir" --speaker-stats false
fi

# as_written TRANSCRIPTS: prints them without spaces between the words of a script that has none.
as_written() {
  normalize-text --print-args=false --keyed --join-words "$1" -
}

# The examples are spread evenly over the set, whatever their errors.
((num_examples == 0)) || awk -v wanted="$num_examples" '
  { id = $1; $1 = "" }
  NR == FNR { said[id] = $0; next }
  { ids[++count] = id; heard[id] = $0 }
  END {
    if (wanted > count) wanted = count
    for (i = 0; i < wanted; i++) {
      id = ids[1 + int(i * count / wanted)]
      printf "\n%s\n  said:      %s\n  recognised:%s\n", id, said[id], heard[id]
    }
  }' <(as_written "$test/text") <(as_written "$test_dir/hyp_$scale.txt")

echo
steps/report.sh "$dir"
[[ -z $alone_dir ]] || echo "Without speaker statistics, as transcribe works, the error rate on $test" \
  "is $(error_rate "$alone_dir")%."
dev_rate=$(error_rate "$dev_dir")
echo "On $test, at the acoustic scale $scale${penalty:+ and word insertion penalty $penalty}, which was best on $dev, with $dev_rate%:"
result_line "$test_dir/wer_$scale"
((${dev_rate%.*} < 90)) ||
  die "the model recognises next to nothing: its error rate on $dev is $dev_rate%. If the accuracy in" \
    "$dir/log/train.log stayed low, train for more epochs, on more data or at another --learn-rate." \
    "If it did not, compare the words in $dev_dir/errors.txt with the graph's."

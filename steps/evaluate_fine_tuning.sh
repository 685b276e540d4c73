#!/usr/bin/env bash
set -euo pipefail

usage="Usage: steps/evaluate_fine_tuning.sh [OPTION...] MODEL LANG-DIR GRAPH-DIR DEV-DATA TEST-DATA EXP-DIR
Scores EXP-DIR/final.nnet beside MODEL, from which it was fine-tuned, with no language model and with
the graph. MODEL goes to EXP-DIR/untouched. The link EXP-DIR/best.nnet then names the fine-tuned model,
unless that makes more errors on DEV-DATA by either search. The %WER line of that model on TEST-DATA is
printed last. It fails if next to nothing is recognised.
  --greedy BOOL          whether the units spell words, so that a search needs no graph (default: true)
  --decode-config FILE   options for steps/decode_ctc.sh, for a model that was not published
  --cer BOOL             count characters, as for Chinese, and print %CER (default: false)
These go to steps/evaluate_ctc.sh: --num-examples  --use-gpu  --nj  --cmd
Example: steps/evaluate_fine_tuning.sh exp/old/final.nnet data/lang exp/graph data/dev data/test exp/tuned"

greedy=true
decode_config=
cer=false
num_examples=0
use_gpu=no
nj=1
cmd=utils/run.pl

# shellcheck source=steps/lib/step.sh
. "$(dirname "$0")/lib/step.sh"
# shellcheck source=steps/lib/decoding.sh
. steps/lib/decoding.sh
# shellcheck source=steps/lib/fine_tuning.sh
. steps/lib/fine_tuning.sh
(($# == 6)) || die_with_usage
model=$1 lang=$2 graph=$3 dev=$4 test=$5 dir=$6
untouched=$dir/untouched
require_files "$dir/final.nnet" "$lang"/{units.txt,lm.arpa.gz}
[[ $(realpath --canonicalize-missing "$model") != "$(realpath "$dir")"/* ]] ||
  die "$model is in $dir, where it could be replaced. Name the model that fine-tuning began with."
keep_private "$model" "$dev/text" "$test/text"
make_work_dir "$dir" comparing
rm -rf "$dir/best.nnet" "$untouched"
jobs=(--cmd "$cmd" --nj "$nj" --use-gpu "$use_gpu")

# The wer file of each model's folder, set and search.
declare -A results=()

# score_greedy FOLDER
score_greedy() {
  local data output
  for data in "$dev" "$test"; do
    output=$1/decode_$(basename "$data")_greedy
    steps/decode_ctc_lexfree.sh "${jobs[@]}" --scoring-opts "--cer $cer" "$data" "$output" >&2
    results[$1 $data greedy]=$output/wer_greedy
  done
}

# score_graph FOLDER GRAPH-DIR [OPTION...]: a model that recognises nothing is a result here, and no error.
score_graph() {
  local data scale='' options=("${jobs[@]}" --cer "$cer" --decode-config "$decode_config" "${@:3}")
  local chosen_scale=$1/decode_${dev_name}/chosen_scale
  [[ ! -f $2/lm_weight ]] || options+=(--acoustic-scales "$OPEN_GRAPH_SCALES")
  rm -f "$chosen_scale"
  steps/evaluate_ctc.sh "${options[@]}" "$2" "$dev" "$test" "$1" 2>&1 >"$work/printed" |
    tee "$work/log" | { grep --line-buffered -av 'recognises next to nothing' || true; } >&2 ||
    grep -aq 'recognises next to nothing' "$work/log" || die "$1/final.nnet could not be scored."
  scale=$(<"$chosen_scale")
  for data in "$dev" "$test"; do results[$1 $data graph]=$1/decode_$(basename "$data")/wer_$scale; done
}

# score_untouched: scores the described model, and sets $untouched_graph. With all of its units, or most of
# its phones, it takes the same graph. Letters or pieces that were replaced need a graph of their own.
score_untouched() {
  local weight=1 log=$untouched/log/mkgraph.log
  mkdir -p "$untouched/log"
  change_units --mute-new-units=true "$lang/units.txt" "$model" "$untouched/final.nnet"
  if ((units_gone == 0)) || { ! marks_words && ((units_kept > units_new)); }; then
    untouched_graph=$graph
    ! $greedy || score_greedy "$untouched"
  else
    net-import --print-args=false "$model" "$untouched/final.nnet"
    score_greedy "$untouched"
    marks_words || return 0
    ! is_published || weight=$OPEN_GRAPH_LM_WEIGHT
    if ! utils/mkgraph_model.sh --lm-weight "$weight" "$untouched/final.nnet" "$lang/lm.arpa.gz" \
      "$untouched/graph" &>"$log"; then
      grep -aq 'cannot spell' "$log" || die "no graph could be made for $model. See $log."
      echo "The untouched model cannot spell these words, so it has no graph." >&2
      return 0
    fi
    untouched_graph=$untouched/graph
  fi
  [[ $(model_field label-counts) != unknown ]] || local decode_config=
  score_graph "$untouched" "$untouched_graph"
}

# result FIELD FOLDER DATA SEARCH: prints the rate (2) or the errors (4), or nothing if it was not scored.
result() {
  local file=${results[$2 $3 $4]-}
  [[ -z $file ]] || LC_ALL=C awk -v field="$1" '$1 ~ /^%[WC]ER$/ { print $field }' "$file"
}

# has_lost: whether the fine-tuned model makes more errors on the development set by a search. Where it
# has only the graph, that stands against the other model's greedy search too.
has_lost() {
  local search before after
  for search in greedy graph; do
    before=$(result 4 "$untouched" "$dev" "$search") after=$(result 4 "$dir" "$dev" "$search")
    : "${after:=$(result 4 "$dir" "$dev" graph)}"
    [[ -z $before ]] || ((after <= before)) || return 0
  done
  return 1
}

# print_row TITLE CELL...
print_row() {
  printf '%-12s' "$1"
  printf ' %13s' "${@:2}"
  echo
}

# print_rates TITLE FOLDER
print_rates() {
  local data search rate rates=()
  for data in "$dev" "$test"; do
    for search in greedy graph; do
      rate=$(result 2 "$2" "$data" "$search")
      rates+=("${rate:--}")
    done
  done
  print_row "$1" "${rates[@]}"
}

dev_name=$(basename "$dev") untouched_graph=
describe_source "$model"
# A published model divides by no priors.
! is_published || decode_config=
! has_head || score_untouched
! $greedy || score_greedy "$dir"
score_graph "$dir" "$graph" --num-examples "$num_examples"
sed '/^On .* at the acoustic scale/,$d' "$work/printed"

best=$dir best_graph=$graph
if has_lost; then best=$untouched best_graph=$untouched_graph; fi
search=graph
[[ -n $best_graph ]] || search=greedy
rate_name=%WER
! $cer || rate_name=%CER
{
  echo
  print_row "$rate_name" {dev,test}", "{"no LM",graph}
  print_rates untouched "$untouched"
  print_rates fine-tuned "$dir"
  echo
} | tee "$dir/comparison.txt"

dev_rate=$(result 2 "$best" "$dev" "$search")
((${dev_rate%.*} < 90)) ||
  die "neither model recognises much of $dev, so none is handed back. If the accuracy in" \
    "$dir/log/train.log stayed low, train for more epochs, on more data or at another --learn-rate."
ln -sr "$best/final.nnet" "$dir/best.nnet"
[[ $best == "$dir" ]] ||
  warn "fine-tuning made the model worse on $dev, so $dir/best.nnet is the untouched one. Check" \
    "the transcripts, or try a third of the --learn-rate in $dir/train.conf."
echo "On $test, with the model $best/final.nnet and ${best_graph:+the graph }${best_graph:-no graph}:"
result_line "${results[$best $test $search]}"

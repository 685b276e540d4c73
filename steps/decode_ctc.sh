#!/usr/bin/env bash
set -euo pipefail
# shellcheck source=steps/lib/decode_options.sh
. "$(dirname "$0")/lib/decode_options.sh"

usage="Usage: steps/decode_ctc.sh [OPTION...] GRAPH-DIR DATA-DIR DECODE-DIR
Decodes a data directory with the model in the parent of DECODE-DIR. For each acoustic scale it
writes the words to DECODE-DIR/hyp_SCALE.txt, and the error rates to DECODE-DIR/wer_SCALE.
  --acoustic-scales LIST   weights of the network against the graph (default: \"0.5 0.6 0.7 0.8\",
                           or 1.0 for a graph that has its own lm_weight)
  --word-ins-penalty P     a cost for each word, against insertions (default: 0)
  --gpu-search BOOL        with --use-gpu yes, search on the GPU too (default: false)
  --store-settings BOOL    keep the one scale and the search options in the model, for transcribe
                           to use with this graph (default: false)
$shared_usage
Example: steps/decode_ctc.sh --acoustic-scales \"0.8 1.0\" exp/graph data/dev exp/blstm/decode_dev"

acoustic_scales=default
word_ins_penalty=0
gpu_search=false
store_settings=false

# shellcheck source=steps/lib/step.sh
. "$(dirname "$0")/lib/step.sh"
# shellcheck source=steps/lib/decoding.sh
. steps/lib/decoding.sh
if [[ $acoustic_scales == default ]]; then
  acoustic_scales="0.5 0.6 0.7 0.8"
  [[ ! -f ${1-}/lm_weight ]] || acoustic_scales=1.0
fi
read -ra scales <<<"$acoustic_scales"
((${#scales[@]})) || die "--acoustic-scales is empty. Give one or more, such as \"0.8 1.0\"."
for scale in "${scales[@]}"; do require_number "each of --acoustic-scales" "$scale"; done
require_number --word-ins-penalty "$word_ins_penalty"
! $store_settings || ((${#scales[@]} == 1)) || die "--store-settings true needs a single scale in --acoustic-scales."

begin_decoding false "$@"
[[ $word_ins_penalty != *[1-9]* ]] || search_options+=("--word-ins-penalty=$word_ins_penalty")
settings=("${search_options[@]}" "--prior-scale=$prior_scale" "--blank-scale=$blank_scale")
if $gpu_search; then
  [[ $use_gpu == yes ]] || die "--gpu-search true needs --use-gpu yes."
  require_count --max-active "$max_active"
  # A frame reaches a few times as many states as it keeps.
  max_tokens=$((4 * max_active))
  max_tokens=$((max_tokens < 32768 ? 32768 : max_tokens > 1 << 24 ? 1 << 24 : max_tokens))
  search_options+=(--use-gpu=yes "--max-tokens=$max_tokens")
fi

# The network runs once, and its scores serve every scale.
choose_network_command "ark:$work/$JOB.ark"
job_command=("${strictly[@]}" "${network_command[@]}")
for scale in "${scales[@]}"; do
  job_command+=('&&' decode-faster "--acoustic-scale=$scale" "${search_options[@]}"
    "${shared_options[@]}" "$graph/TLG.fst" "ark:$work/$JOB.ark" "ark,t:$work/$JOB.$scale.int")
done
echo "Decoding $num_utterances utterances of $data at scales ${scales[*]}; logs are in $dir/log" >&2
run_jobs "${resources[@]}" "$JOB=1:$nj" "$dir/log/decode.$JOB.log" \
  "${job_command[@]}" '&&' rm "$work/$JOB.ark" ||
  die "decoding failed, so nothing was scored. See $dir/log/decode.*.log."

for scale in "${scales[@]}"; do
  print_hypotheses "$graph/words.txt" "at scale $scale" "${parts[@]/%/.$scale.int}" \
    >"$work/hyp_$scale.txt"
done
mv "$work"/hyp_*.txt "$dir"
printf '%s\n' "${settings[@]}" >"$dir/search.conf"
score_results "$graph"
if $store_settings; then
  echo "--acoustic-scale=${scales[0]}" | cat - "$dir/search.conf" >"$work/settings"
  store_search_defaults "$graph" "$work/settings"
fi

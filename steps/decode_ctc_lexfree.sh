#!/usr/bin/env bash
set -euo pipefail

usage="Usage: steps/decode_ctc_lexfree.sh [OPTION...] DATA-DIR DECODE-DIR
Decodes a data directory without a lexicon or a graph, with the model in the parent of DECODE-DIR,
whose units must be letters or pieces. It writes the words to DECODE-DIR/hyp_greedy.txt, and the error
rates to DECODE-DIR/wer_greedy. With --lm, the names end in \"prefix\".
  --lm ARPA                use prefix search with this language model (default: greedy search)
  --search-config FILE     options of decode-prefix-beam, such as --lm-weight (default: the model's)
  --mdl FILE               the model, from the parent of DECODE-DIR, or hf:OWNER/NAME (default: final.nnet)
  --scoring-opts OPTIONS   for steps/score.sh, such as \"--cer true\", or the recipe's local/score.sh
  --skip-scoring BOOL      write no error rates (default: false)
  --use-gpu yes|no         give each job a GPU, and run the network on it (default: no)
  --precision NAME         of the network, such as fp32 (default: that of net-output-extract)
  --nj N                   jobs (default: 4)
  --num-threads N          threads in each job (default: 1, or 4 with a GPU)
  --cmd COMMAND            the job launcher (default: utils/run.pl)
Example: steps/decode_ctc_lexfree.sh --mdl hf:nvidia/parakeet-ctc-0.6b data/test exp/parakeet/decode_test"

lm=
search_config=
mdl=final.nnet
scoring_opts=
skip_scoring=false
use_gpu=no
precision=
nj=4
num_threads=
cmd=utils/run.pl

# shellcheck source=steps/lib/step.sh
. "$(dirname "$0")/lib/step.sh"
# shellcheck source=steps/lib/decoding.sh
. steps/lib/decoding.sh
(($# == 2)) || die_with_usage
data=$1 dir=$2
choose_scorer false
open_decode_dir "$dir" "$data"
require_count --nj "$nj"
require_files ${lm:+"$lm"} ${search_config:+"$search_config"}
[[ -z $search_config || -n $lm ]] || die "--search-config is for prefix search. Give --lm too."
locate_model "$(dirname "$dir")"
complete_model "$(dirname "$dir")"

[[ $(model_field units) != unknown ]] ||
  die "$given_mdl does not name its units. Store them in it with net-copy --units."
model_field units | tr ' ' '\n' | LC_ALL=C awk '{ print $0, NR }' >"$work/units.txt"
LC_ALL=C grep -qE '^(<SPACE> |▁)' "$work/units.txt" ||
  warn "no unit of $given_mdl marks where words begin, so each is taken for a word. Phones need a graph."
choose_network_options "$work"
split_utterances
choose_case

if [[ -z $lm ]]; then
  name=greedy search=(decode-greedy --words=true "--units=$work/units.txt")
else
  name=prefix
  stored_lm_weights <<<"$model_info" >"$work/model.conf"
  search=(decode-prefix-beam "--config=$work/model.conf" ${search_config:+"--config=$search_config"}
    "--lm=$lm" "--num-threads=$num_threads" "$work/units.txt")
fi
echo "Decoding $num_utterances utterances of $data by $name search; logs are in $dir/log" >&2
choose_network_command ark:-
run_jobs "${resources[@]}" "$JOB=1:$nj" "$dir/log/decode.$JOB.log" "${strictly[@]}" \
  "${network_command[@]}" '|' "${search[@]}" ark:- "ark,t:$work/$JOB.txt" ||
  die "decoding failed, so nothing was scored. See $dir/log/decode.*.log."

cat "${parts[@]/%/.txt}" >"$work/decoded"
complete_hypotheses "in $dir" >"$work/hyp_$name.txt"
mv "$work/hyp_$name.txt" "$dir"
score_results "$work"

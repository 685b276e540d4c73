#!/usr/bin/env bash
set -euo pipefail
# shellcheck source=steps/lib/decode_options.sh
. "$(dirname "$0")/lib/decode_options.sh"

usage="Usage: steps/decode_ctc_lat.sh [OPTION...] GRAPH-DIR DATA-DIR DECODE-DIR
Decodes a data directory into DECODE-DIR/lat.JOB.gz, with the model in the parent of DECODE-DIR.
The network and the search run once; scoring then tries scales and penalties on the lattices.
  --acwt S                 weight of the network against the graph in the search (default: 0.9)
  --lattice-beam B         width of the lattices (default: 8)
  --min-active N           fewest states to keep at a frame (default: 200)
  --max-mem BYTES          working memory for determinising a lattice (default: 50000000)
  --score-with-conf BOOL   score an stm with local/score_sclite_conf.sh, as in EESEN (default: false)
$shared_usage
Example: steps/decode_ctc_lat.sh --scoring-opts \"--max-acwt 15\" exp/graph data/dev exp/blstm/lat_dev"

acwt=0.9
lattice_beam=8
min_active=200
max_mem=50000000
score_with_conf=false

# shellcheck source=steps/lib/step.sh
. "$(dirname "$0")/lib/step.sh"
# shellcheck source=steps/lib/decoding.sh
. steps/lib/decoding.sh
# shellcheck source=steps/lib/ctm.sh
. steps/lib/ctm.sh
# shellcheck source=utils/lib/lm_checksum.sh
. utils/lib/lm_checksum.sh
require_number --acwt "$acwt"
begin_decoding true "$@"

# What later steps need in order to read the lattices.
cp "$graph/words.txt" "$dir"
lexicon_checksum "$graph" >"$dir/lexicon_checksum"
[[ ! -f $graph/lm_checksum ]] || cat "$graph/lm_checksum" >"$dir/lm_checksum"
[[ ! -f $graph/lm_weight ]] || cat "$graph/lm_weight" >"$dir/lm_weight"
echo "$acwt" >"$dir/acwt"
[[ ! -f $graph/G.fst ]] || lm_checksum "$graph/G.fst" >"$dir/grammar_checksum"
# Lattices need no times, so a shift that cannot be told is left for steps/get_ctm.sh to ask for.
if (output_frame_shift "$data" "$mdl") >"$work/frame_shift" 2>"$work/doubt"; then
  cat "$work/doubt" >&2
  mv "$work/frame_shift" "$dir"
fi

echo "Decoding $num_utterances utterances of $data into lattices; logs are in $dir/log" >&2
choose_network_command ark:-
run_jobs "${resources[@]}" "$JOB=1:$nj" "$dir/log/decode.$JOB.log" "${strictly[@]}" \
  "${network_command[@]}" '|' \
  latgen-faster "--acoustic-scale=$acwt" "${search_options[@]}" "--lattice-beam=$lattice_beam" \
  "--min-active=$min_active" "--max-mem=$max_mem" --allow-partial=true "${shared_options[@]}" \
  "$graph/TLG.fst" ark:- "ark:$work/lat.$JOB.gz" "ark,t:$work/$JOB.int" ||
  die "decoding failed, so nothing was scored. See $dir/log/decode.*.log."
finish_lattices "$graph"

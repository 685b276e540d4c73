#!/usr/bin/env bash
set -euo pipefail

usage="Usage: steps/get_ctm.sh [OPTION...] DATA-DIR LANG-DIR DECODE-DIR
Writes the words of DECODE-DIR's lattices to DECODE-DIR/ctm, with their times and confidences.
LANG-DIR is the one that the graph was built from.
  --acwt S               weight of the network against the graph (default: that of the search)
  --word-ins-penalty P   a cost for each word (default: 0)
  --decode-mbr BOOL      minimise the expected errors, and do not take the best path (default: false)
  --use-segments BOOL    give the recordings' names and times, not the utterances' (default: true)
  --frame-shift SECONDS  between the network's output frames (default: that of the model)
  --cmd COMMAND          the job launcher (default: utils/run.pl)
Example: steps/get_ctm.sh --acwt 1.0 data/test data/lang exp/blstm/lat_test"

acwt=
word_ins_penalty=0
decode_mbr=false
use_segments=true
frame_shift=
cmd=utils/run.pl

# shellcheck source=steps/lib/step.sh
. "$(dirname "$0")/lib/step.sh"
# shellcheck source=steps/lib/decoding.sh
. steps/lib/decoding.sh
# shellcheck source=steps/lib/ctm.sh
. steps/lib/ctm.sh
(($# == 3)) || die_with_usage
data=$1 lang=$2 dir=$3

require_apart "$dir" "$data" "$lang"
require_files "$dir/num_jobs"
keep_private "$dir"/{ctm,lat.1.gz}
make_work_dir "$dir" ctm
rm -f "$dir/ctm" "$dir"/log/get_ctm.*.log
require_files "$data"
find_lattices "$dir"
require_same_words "$lang/words.txt" "$dir"
[[ ! -s $dir/lexicon_checksum || $(lexicon_checksum "$lang") == "$(<"$dir/lexicon_checksum")" ]] ||
  die "$lang has other units or spellings than the graph of $dir. Give the graph's own lang directory."
[[ -n $acwt || ! -f $dir/acwt ]] || acwt=$(<"$dir/acwt")
[[ -n $frame_shift || ! -f $dir/frame_shift ]] || frame_shift=$(<"$dir/frame_shift")
if [[ -z $frame_shift ]]; then
  mdl=$(dirname "$dir")/final.nnet
  require_files "$mdl"
  complete_model "$(dirname "$dir")"
  frame_shift=$(output_frame_shift "$data" "$mdl")
fi
require_number --acwt "${acwt:=0.9}"
require_number --word-ins-penalty "$word_ins_penalty"
require_number --frame-shift "$frame_shift"

run_jobs "$JOB=1:$nj" "$dir/log/get_ctm.$JOB.log" "${strictly[@]}" \
  lattice-add-penalty "--word-ins-penalty=$word_ins_penalty" "ark:$dir/lat.$JOB.gz" ark:- '|' \
  lattice-align-words-ctc "--acoustic-scale=$acwt" "$lang" ark:- ark:- '|' \
  lattice-to-ctm-conf "--acoustic-scale=$acwt" "--decode-mbr=$decode_mbr" \
  "--frame-shift=$frame_shift" ark:- "$work/$JOB.ctm" ||
  die "no CTM was written. See $dir/log/get_ctm.*.log."
if grep -h '^WARNING .* skipping ' "$dir"/log/get_ctm.*.log >"$work/skipped"; then
  warn "$dir/ctm lacks $(wc -l <"$work/skipped") of the utterances. The first: $(head -n 1 "$work/skipped")"
  require_few_skipped "$(wc -l <"$work/skipped")" "$(cat "$work"/*.ctm "$work/skipped" |
    awk '/^WARNING/ || !seen[$1]++' | wc -l)" "have no word times, so no CTM was written."
fi
if grep -h '^WARNING .* best words changed' "$dir"/log/get_ctm.*.log >"$work/changed"; then
  warn "$(wc -l <"$work/changed") of the utterances lost their best path. The first: $(head -n 1 "$work/changed")"
fi

# $work has no segments, so there the lines are only sorted.
$use_segments || data=$work
cat "$work"/*.ctm | utils/int2sym.pl -f 5 "$lang/words.txt" | join_ctm_fragments |
  recording_ctm "$data" >"$work/ctm"
mv "$work/ctm" "$dir"
echo "Wrote $(wc -l <"$dir/ctm") words to $dir/ctm" >&2

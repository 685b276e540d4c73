#!/usr/bin/env bash
set -euo pipefail

usage="Usage: steps/align_ctc.sh [OPTION...] DATA-DIR LANG-DIR MODEL-DIR ALI-DIR
Aligns a data directory's transcripts with its audio. ALI-DIR gets the times of words and units in
words.ctm and units.ctm, each frame's network column in ali.gz, and in fit.txt a score for each
utterance, worst first, which is far below 0 where the transcript is wrong.
  --mdl FILE        the model, from MODEL-DIR, or hf:OWNER/NAME (default: final.nnet)
  --oov WORD        the lexicon's entry for unknown words (default: <UNK> or <unk>)
  --max-active N    most states to keep at a frame, two for each unit (default: 8000)
  --nj N            most jobs to run (default: 4)
  --num-threads N   threads for the network in each job (default: 1, or 4 with a GPU)
  --use-gpu yes|no  run the network on a GPU, one for each job (default: no)
  --precision NAME  of the network, such as fp32 (default: that of net-output-extract)
  --cmd COMMAND     the job launcher (default: utils/run.pl)
Example: steps/align_ctc.sh data/train data/lang exp/blstm exp/blstm/ali_train"

mdl=final.nnet
oov=
max_active=8000
nj=4
num_threads=
use_gpu=no
precision=
cmd=utils/run.pl

# shellcheck source=steps/lib/step.sh
. "$(dirname "$0")/lib/step.sh"
(($# == 4)) || die_with_usage
data=$1 lang=$2 dir=$4
# shellcheck source=steps/lib/ctm.sh
. steps/lib/ctm.sh
# shellcheck source=steps/lib/decoding.sh
. steps/lib/decoding.sh

results=(words.ctm units.ctm ali.gz fit.txt unaligned.txt)
require_apart "$dir" "$data" "$lang"
keep_private "${results[@]/#/"$dir"/}" "$data"/{text,feats.scp,wav.scp}
make_work_dir "$dir" aligning
# Before anything else can fail, so that an earlier run's results are never taken for this one's.
mkdir -p "$dir/log"
rm -f "${results[@]/#/"$dir"/}" "$dir"/log/align.*.log

require_count --nj "$nj"
require_files "$data/text" "$lang/units.txt"
locate_model "$3"
complete_model "$3"
choose_network_options "$lang"
frame_shift=$(output_frame_shift "$data" "$mdl")
utils/filter_scp.pl "$data/text" "$utterances" | LC_ALL=C sort -k 1,1 >"$work/utterances"
num_utterances=$(wc -l <"$work/utterances")
((num_utterances)) || die "no utterance is in both $data/text and $utterances."
# A job that aligns nothing fails, so a few bad transcripts must not be all that one has.
most_jobs=$((num_utterances < 20 ? 1 : num_utterances / 10))
((nj <= most_jobs)) || nj=$most_jobs
split_table "$work/utterances"

# A published model spells in a letter case of its own, and often without punctuation.
text=$data/text
if is_published && [[ -f $lang/text.conf ]]; then
  text=$work/text
  normalize-text --print-args=false --keyed "--config=$lang/text.conf" "$data/text" "$text"
fi

# Some launchers would hand the brackets of <UNK> to a shell.
printf '%s\n' "--oov=$oov" "--frame-shift=$frame_shift" "--max-active=$max_active" >"$work/conf"
echo "Aligning $num_utterances utterances of $data; logs are in $dir/log" >&2
choose_network_command ark:-
run_jobs "${resources[@]}" "$JOB=1:$nj" "$dir/log/align.$JOB.log" "${strictly[@]}" \
  "${network_command[@]}" '|' \
  align-transcripts "--config=$work/conf" "--write-unit-ctm=$work/$JOB.units" \
  "--write-alignments=ark,t:$work/$JOB.ali" "--write-fit=ark,t:$work/$JOB.fit" \
  "$lang" ark:- "ark:$text" "$work/$JOB.words" ||
  die "alignment failed. See $dir/log/align.*.log."

recording_ctm "$data" "${parts[@]/%/.words}" >"$work/words.ctm"
recording_ctm "$data" "${parts[@]/%/.units}" >"$work/units.ctm"
cat "${parts[@]/%/.ali}" | gzip >"$work/ali.gz"
LC_ALL=C sort -k 2,2g -k 1,1 "${parts[@]/%/.fit}" |
  LC_ALL=C awk '{ printf "%s %.3f\n", $1, $2 }' >"$work/fit.txt"
utils/filter_scp.pl --exclude "$work/fit.txt" "$data/text" >"$work/unaligned.txt"
mv "${results[@]/#/"$work"/}" "$dir"

grep -ah '^WARNING' "$dir"/log/align.*.log | sed -n 1,10p >&2 || true
if [[ -s $dir/unaligned.txt ]]; then
  warn "$(wc -l <"$dir/unaligned.txt") of the transcripts had no features or could not be aligned." \
    "They are in $dir/unaligned.txt."
  require_few_skipped "$(wc -l <"$dir/unaligned.txt")" "$(wc -l <"$data/text")" \
    "were not aligned. The rest are in $dir."
fi
LC_ALL=C awk -v file="$dir/fit.txt" '
  { line[NR] = $0; fit[NR] = $2 }
  END {
    printf "Aligned %d utterances. The median fit is %s, and the worst in %s are:\n",
      NR, fit[int(NR / 2) + 1], file
    for (i = 1; i <= NR && i <= 5; i++) print "  " line[i]
  }' "$dir/fit.txt"

#!/usr/bin/env bash
set -euo pipefail

usage="Usage: steps/lmrescore.sh [OPTION...] OLD-LM NEW-LM DATA-DIR IN-DECODE-DIR OUT-DECODE-DIR
Replaces the scores of OLD-LM, which the graph was built from, by those of NEW-LM in the lattices
of steps/decode_ctc_lat.sh, and scores the result. A model is an ARPA file, plain or gzipped, or as
in Kaldi a directory with G.fst and words.txt.
  --exact-backoff BOOL     let NEW-LM back off only where it lacks an n-gram, and not wherever that
                           is cheaper, as its graph would (default: false)
  --scoring-opts OPTIONS   for steps/score.sh, or the recipe's local/score.sh (default: none)
  --skip-scoring BOOL      write no error rates (default: false)
  --cmd COMMAND            the job launcher; each job holds both models (default: utils/run.pl)
Example: steps/lmrescore.sh data/small.arpa data/big.arpa data/dev exp/blstm/lat_dev{,_big}"

exact_backoff=false
scoring_opts=
skip_scoring=false
cmd=utils/run.pl

# shellcheck source=steps/lib/step.sh
. "$(dirname "$0")/lib/step.sh"
# shellcheck source=steps/lib/decoding.sh
. steps/lib/decoding.sh
# shellcheck source=utils/lib/lm_checksum.sh
. utils/lib/lm_checksum.sh
(($# == 5)) || die_with_usage
old_lm=$1 new_lm=$2 data=$3 source=$4 dir=$5
[[ ! $source -ef $dir ]] || die "$dir cannot take the place of the lattices that it is made from."

# With the two directories swapped, OUT-DECODE-DIR holds the only lattices, so check first.
require_files "$old_lm" "$new_lm" "$data"
find_lattices "$source"
words=$source/words.txt
[[ -f $words || ! -d $old_lm ]] || words=$old_lm/words.txt
require_files "$words"
# require_old_lm FILE RECORD: dies if both exist, and the record is of another file.
require_old_lm() {
  [[ ! -f $1 || ! -f $2 || $(lm_checksum "$1") == "$(<"$2")" ]] ||
    die "$old_lm is not the language model whose scores are in the lattices of $source. Give that" \
      "one as OLD-LM. If only the file's layout differs, remove $2."
}
require_old_lm "$old_lm" "$source/lm_checksum"
require_old_lm "$old_lm/G.fst" "$source/grammar_checksum"
if [[ -f $old_lm/lm_checksum && -f $source/lm_checksum ]] && ! cmp -s {"$old_lm","$source"}/lm_checksum; then
  die "the graph in $old_lm has another language model than the lattices of $source. Give theirs as OLD-LM."
fi
choose_scorer true

keep_private "${lattices[@]}"
open_decode_dir "$dir" "$data" "$old_lm" "$new_lm"
cp "$words" "$dir/words.txt"
for file in num_jobs acwt lm_weight frame_shift lexicon_checksum ignore_case; do
  [[ ! -f $source/$file ]] || cp --remove-destination "$source/$file" "$dir"
done
acwt=0.9
[[ ! -f $dir/acwt ]] || acwt=$(<"$dir/acwt")
lm_weight=1
[[ ! -f $dir/lm_weight ]] || lm_weight=$(<"$dir/lm_weight")

# rescore LM INPUT OUTPUT OPTION...: appends a lattice-lmrescore to $job_command.
rescore() {
  job_command+=(lattice-lmrescore "${@:4}")
  if [[ -d $1 ]]; then
    require_files "$1/G.fst"
    require_same_words "$1/words.txt" "$dir"
    job_command+=("$2" "$1/G.fst" "$3")
  else
    job_command+=("--words=$dir/words.txt" "$2" "$1" "$3")
  fi
}

job_command=("${strictly[@]}" lattice-best-path "ark:$source/lat.$JOB.gz" "ark,t:$work/$JOB.old" '&&')
rescore "$old_lm" "ark:$source/lat.$JOB.gz" ark:- "--lm-scale=-$lm_weight"
job_command+=('|')
rescore "$new_lm" ark:- "ark:$work/lat.$JOB.gz" "--lm-scale=$lm_weight" "--exact-backoff=$exact_backoff"
echo "Rescoring the lattices of $source with $new_lm; logs are in $dir/log" >&2
run_jobs "$JOB=1:$nj" "$dir/log/rescore.$JOB.log" "${job_command[@]}" '&&' \
  lattice-best-path "--acoustic-scale=$acwt" "ark:$work/lat.$JOB.gz" "ark,t:$work/$JOB.int" ||
  die "rescoring failed, so nothing was scored. See $dir/log/rescore.*.log."
require_all_lattices "$source" "$work"/*.old
[[ ! -f $new_lm ]] || lm_checksum "$new_lm" >"$dir/lm_checksum"
[[ ! -d $new_lm ]] || lm_checksum "$new_lm/G.fst" >"$dir/grammar_checksum"
finish_lattices "$dir"

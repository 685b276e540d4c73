#!/usr/bin/env bash
set -euo pipefail

usage="Usage: utils/compare_wer.sh [OPTION...] DECODE-DIR-A DECODE-DIR-B
       utils/compare_wer.sh [OPTION...] REFERENCE HYPOTHESES-A HYPOTHESES-B
Compares two systems on one test set. It shows the utterances that changed most, and then the error
rates, their difference with its confidence interval, and whether that is significant. Of a decode
directory it takes the best result. If either was scored without regard to letter case or punctuation,
both are. For tables it is compare-wer, which has more options.
  --cer BOOL        count characters (default: as the directories were scored, or false)
  --utt2spk FILE    each utterance's speaker (default: those that the directories were scored with)
  --num-changed N   utterances to show that are better in B, and worse; -1 shows all (default: 10)
Example: utils/compare_wer.sh exp/blstm/decode_test exp/conformer/decode_test"

cer=
utt2spk=
num_changed=10
# shellcheck source=utils/parse_options.sh
. "$(dirname "$0")/parse_options.sh"
(($# == 2 || $# == 3)) || die_with_usage
require_program compare-wer
compare=(compare-wer --print-args=false "--num-changed=$num_changed")
(($# == 2)) || exec "${compare[@]}" "--cer=${cer:-false}" "--utt2spk=$utt2spk" -- "$@"

for dir; do
  [[ -f $dir/scored/ref.txt ]] ||
    die "$dir is no scored decode directory: it lacks scored/ref.txt. Run steps/score.sh on it, or give" \
      "a reference and two files of hypotheses."
done
a=$1/scored b=$2/scored

# setting_of SCORED-DIR OPTION DEFAULT
setting_of() {
  LC_ALL=C awk -F = -v name="--$2" -v value="$3" '{ sub(/[ \t]*(#.*)?$/, ""); gsub(/_/, "-", $1) }
    $1 == name { value = NF > 1 ? $2 : "true" } END { print value }' "$1/options.conf"
}

# looser OPTION DEFAULT: prints the option as the first directory that departs from the default has it.
looser() {
  local value
  value=$(setting_of "$a" "$1" "$2")
  [[ $value != "$2" && $value != und ]] || value=$(setting_of "$b" "$1" "$2")
  echo "--$1=$value"
}

if [[ -z $cer ]]; then
  cer=$(setting_of "$a" cer false)
  [[ $cer == "$(setting_of "$b" cer false)" ]] ||
    die "one of $1 and $2 was scored by words, and the other by characters. Choose with --cer."
fi
normalise=("$(looser fold-case no)" "$(looser strip-punctuation false)" "$(looser language auto)")

references() {
  normalize-text --print-args=false --keyed "${normalise[@]}" "$1/ref.txt" - 2>/dev/null | LC_ALL=C sort
}
references_a=$(references "$a") || die "cannot read $a/ref.txt. Run steps/score.sh again."
references_b=$(references "$b") || die "cannot read $b/ref.txt. Run steps/score.sh again."
differing=$(LC_ALL=C comm -3 <(echo "$references_a") <(echo "$references_b") |
  LC_ALL=C awk 'NF && !seen[$1]++ && !count++ { first = $1 } END { if (count) print count " utterances, such as " first }')
[[ -z $differing ]] ||
  die "$1 and $2 were scored on different references, so they cannot be compared: $differing, differ or" \
    "are in only one. Decode the same test set with both."

for speakers in {"$a","$b"}/utt2spk; do
  [[ -n $utt2spk || ! -f $speakers ]] || LC_ALL=C awk '$1 != $2 { exit 1 }' "$speakers" || utt2spk=$speakers
done
echo "A is $1/hyp_$(<"$a/setting").txt, and B is $2/hyp_$(<"$b/setting").txt."
echo
"${compare[@]}" "${normalise[@]}" "--cer=$cer" "--utt2spk=$utt2spk" "ark:$a"/{ref,hyp}.txt "ark:$b/hyp.txt"

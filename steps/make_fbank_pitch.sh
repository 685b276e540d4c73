#!/usr/bin/env bash
# Computes filterbanks with pitch for a data directory. See --help.
set -euo pipefail

kind=fbank
features=fbank_pitch
more_usage="
  --pitch-config FILE           options of compute-kaldi-pitch-feats (default: conf/pitch.conf, if it exists)
  --pitch-postprocess-config FILE
                                options of process-kaldi-pitch-feats (default: none)
  --paste-length-tolerance N    no effect: every frame of the filterbanks gets its pitch"

pitch_config=
[[ ! -f conf/pitch.conf ]] || pitch_config=conf/pitch.conf
pitch_postprocess_config=
# shellcheck disable=SC2034
paste_length_tolerance=2

# print_more_config: prints the pitch's settings as options of compute-fbank-feats. One program makes
# all the columns, so that feats.conf tells a model how to compute them for itself.
print_more_config() {
  local file setting option ours theirs
  for file in ${pitch_config:+"$pitch_config"} ${pitch_postprocess_config:+"$pitch_postprocess_config"}; do
    require_files "$file"
    print_config "$file" || exit
  done >"$work/pitch.conf"
  for setting in sample-frequency=16000 frame-shift=10 snip-edges=true; do
    option=${setting%=*}
    ours=$(configured "$option") theirs=$(configured "$option" "$work/pitch.conf")
    [[ -z $theirs ]] || LC_ALL=C awk -v a="${ours:-${setting#*=}}" -v b="$theirs" \
      'BEGIN { exit !(a == b || tolower(a) == tolower(b)) }' ||
      die "$pitch_config has --$option=$theirs, but the filterbanks have ${ours:-${setting#*=}}. Make them agree."
  done
  echo --add-pitch=true
  sed -E '/^[[:space:]]*--(sample[-_]frequency|frame[-_]shift|snip[-_]edges|srand)\b/d
    s/^[[:space:]]*--(frame[-_]length|preemphasis[-_]coefficient)\b/--pitch-\1/' "$work/pitch.conf"
}

# shellcheck source=steps/lib/make_features.sh
. "$(dirname "$0")/lib/make_features.sh"

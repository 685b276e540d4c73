#!/usr/bin/env bash
set -euo pipefail

usage="Usage: local/prepare_data.sh CORPUS DEV TEST DATA-ROOT
Imports the three sources into DATA-ROOT/{train,dev,test}, so that no recording is in two of them. If
DEV or TEST is '', a twentieth of CORPUS takes its place: whole speakers if there are 20 or more, and
otherwise every 20th utterance. If those folders are sources, or are not this script's work, they are
left alone, and the sets go to DATA-ROOT/derived from then on."

# shellcheck source=utils/parse_options.sh
. utils/parse_options.sh
(($# == 4)) || die_with_usage
corpus=$1 root=$4
declare -A source_of=([dev]=$2 [test]=$3)

# source_under ROOT: prints a source that lies, or has a table, in a folder that the recipe writes there.
source_under() {
  local source path output
  for source in "$corpus" "${source_of[@]}"; do
    [[ -n $source ]] || continue
    for output in "$1"/{train,dev,test,lang,local/{all,pool,dev,test}}; do
      output=$(realpath -m -- "$output")
      for path in "$source" "$source"/{wav.scp,text,utt2spk,segments}; do
        [[ -e $path && $(realpath -- "$path")/ == "$output"/* ]] && echo "$source" && return
      done
    done
  done
  return 1
}

# has_other_sets ROOT: whether sets are there that this script did not make.
has_other_sets() {
  [[ ! -f $1/local/all/utt2spk ]] && [[ -e $1/train || -e $1/dev || -e $1/test || -e $1/lang ]]
}

# hold_out NAME REMAINDER: makes a set from every 20th speaker or utterance of the pool.
hold_out() {
  local rule=--spk-list groups=$pool/spk2utt
  (($(wc -l <"$groups") >= 20)) || rule=--utt-list groups=$pool/utt2spk
  (($(wc -l <"$groups") >= 20)) ||
    die "$corpus has under 20 utterances, too few to hold any out. A recogniser needs some hundreds."
  utils/subset_data_dir.sh "$rule" <(awk -v remainder="$2" 'NR % 20 == remainder' "$groups") \
    "$pool" "$root/local/$1"
}

if [[ -d $root/derived ]] || has_other_sets "$root" || source_under "$root" >/dev/null; then
  root=$root/derived
  ! source=$(source_under "$root") ||
    die "$source is one of the sets that this recipe writes. Copy it elsewhere, and name the copy."
  echo "The sets go to $root, so that those in $4 stay as they are." >&2
fi

utils/import_data.sh --config conf/import.conf -- "$corpus" "$root/local/all"

# A small set may not show its language, and a word must have one spelling in all three.
language=$(sed -n 's/^--language=//p' "$root/local/all/text.conf")
given=()
for name in dev test; do
  [[ -n ${source_of[$name]} ]] || continue
  utils/import_data.sh --config conf/import.conf --default-language "$language" -- \
    "${source_of[$name]}" "$root/local/$name"
  given+=("$root/local/$name")
done

pool=$root/local/all
if ((${#given[@]})); then
  utils/exclude_data.sh "$pool" "$root/local/pool" "${given[@]}"
  pool=$root/local/pool
fi
[[ -n ${source_of[dev]} ]] || hold_out dev 5
[[ -n ${source_of[test]} ]] || hold_out test 15

utils/exclude_data.sh "$pool" "$root/train" "$root"/local/{dev,test}
utils/exclude_data.sh "$root"/{local/dev,dev,local/test}
utils/copy_data_dir.sh --validate-opts --non-print "$root"/{local/test,test}

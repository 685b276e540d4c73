#!/usr/bin/env bash
set -euo pipefail
utils=$(dirname "$0")

usage="Usage: utils/combine_data.sh [OPTIONS] DEST-DIR SOURCE-DIR...
Joins data directories into one. A table that some source lacks is left out. Features must
have been made with the same settings.
  --extra-files 'NAME...'   more tables whose ids are utterances
  --skip-fix BOOL           do not run fix_data_dir.sh on the result (default: false)
Example: utils/combine_data.sh data/train data/train_calls data/train_read"

extra_files=
skip_fix=false
# shellcheck source=utils/parse_options.sh
. "$utils/parse_options.sh"
(($# >= 2)) || die_with_usage

[[ ! -f $2/feats.scp ]] || require_program compare-feature-configs
"$utils/lib/data_dir.pl" combine_data.sh "$1" "$extra_files" "${@:2}"
$skip_fix || "$utils/fix_data_dir.sh" --utt-extra-files "$extra_files" -- "$1"

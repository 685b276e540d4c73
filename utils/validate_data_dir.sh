#!/usr/bin/env bash
set -euo pipefail
utils=$(dirname "$0")

usage="Usage: utils/validate_data_dir.sh [OPTIONS] DATA-DIR
Checks that the tables of a data directory are well formed, sorted and about the same utterances,
and that each line of feats.scp still leads to its utterance's features.
  --no-feats      feats.scp may be missing, and its archives are not opened
  --no-text       text may be missing
  --no-wav        wav.scp may be missing
  --non-print     transcripts may hold control characters
  --no-spk-sort   no effect: speakers never have to sort in the order of their utterances
Example: utils/validate_data_dir.sh --no-feats data/train"

flags=()
while [[ ${1-} =~ ^--(no-feats|no-text|no-wav|non-print|no-spk-sort)$ ]]; do
  flags+=("$1")
  shift
done
# shellcheck source=utils/parse_options.sh
. "$utils/parse_options.sh"
(($# == 1)) || die_with_usage

exec "$utils/lib/data_dir.pl" validate_data_dir.sh "$1" "${flags[@]}"

#!/usr/bin/env bash
set -euo pipefail
utils=$(dirname "$0")

usage="Usage: utils/exclude_data.sh SOURCE-DIR DEST-DIR HELD-OUT-DIR...
Copies a data directory without the utterances whose audio is in a held-out one, under whatever id:
the same file, a link to it, a copy of it, or a segment that overlaps.
Example: utils/exclude_data.sh data/all data/train data/dev data/test"

# shellcheck source=utils/parse_options.sh
. "$utils/parse_options.sh"
(($# >= 3)) || die_with_usage
require_program extract-segments

exec "$utils/lib/data_dir.pl" exclude_data.sh "$@"

#!/usr/bin/env bash
set -euo pipefail

usage="Usage: local/prepare_data.sh WSJ0-DIR WSJ1-DIR DATA-ROOT
Turns the discs into DATA-ROOT/{train_si84,train_si284,test_dev93,test_eval92} and the trigram
local/tg.arpa.gz. The folders may hold discs, as 13-34.1 or 13_34.1, or only wsj0 and wsj1.
Example: local/prepare_data.sh /corpora/LDC93S6B /corpora/LDC94S13B data"

# shellcheck source=/dev/null
. ./path.sh
# shellcheck source=utils/parse_options.sh
. utils/parse_options.sh
(($# == 3)) || die_with_usage
require_files "$1" "$2"
root=$3

"$(dirname "$0")/make_sets.pl" "$(realpath "$1")" "$(realpath "$2")" "$root"

head -n 1 "$root/train_si284/wav.scp" | wav-to-duration --print-args=false scp:- ark,t:/dev/null ||
  die "cannot read the first file of $root/train_si284/wav.scp. Check the copy of the discs, and" \
    "that ffmpeg is installed: the discs' audio is compressed with shorten."

gzip -dcf <"$root/local/tg.z" | gzip -1 >"$root/local/tg.arpa.gz.partial" ||
  die "cannot unpack $(realpath "$root/local/tg.z"). Copy it from the disc again."
mv "$root/local/tg.arpa.gz"{.partial,}

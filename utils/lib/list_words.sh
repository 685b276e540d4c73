#!/usr/bin/env bash
# Usage: list_words.sh ARPA DATA-DIR...
# Prints each word of a language model, plain or gzipped, and of the transcripts, once.
set -euo pipefail
export LC_ALL=C
# shellcheck source=utils/common.sh
. "$(dirname "$0")/../common.sh"

{
  # Prose before the model may quote its marks, so the words are those after the last mark.
  gzip -dcf "$1" | awk '
    { sub(/\r$/, "") }
    /^\\/ { listing = ($1 == "\\1-grams:"); if (listing) count = 0; next }
    listing && NF > 1 { words[++count] = $2 }
    END { for (i = 1; i <= count; i++) print words[i] }'
  for data in "${@:2}"; do
    read_text "$data/text" | perl -CS -lane 'print for @F[ 1 .. $#F ]'
  done
} | sed '/^<\/\?s>$/d' | sort -u

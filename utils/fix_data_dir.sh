#!/usr/bin/env bash
set -euo pipefail
utils=$(dirname "$0")

usage="Usage: utils/fix_data_dir.sh [OPTIONS] DATA-DIR
Sorts the tables of a data directory, mends values whose meaning is plain, and rebuilds spk2utt. It
drops the utterances that lack a transcript, audio or a speaker, or for which a feature step made no
features. It sets aside a derived table that is incomplete. The old files are kept in DATA-DIR/.backup.
  --drop-featureless BOOL       drop all that feats.scp lacks, and keep that table (default: false)
  --utt-extra-files 'NAME...'   more tables whose ids are utterances
  --spk-extra-files 'NAME...'   more tables whose ids are speakers
Example: utils/fix_data_dir.sh data/train"

drop_featureless=false
utt_extra_files=
spk_extra_files=
# shellcheck source=utils/parse_options.sh
. "$utils/parse_options.sh"
(($# == 1)) || die_with_usage

levels=()
for name in $utt_extra_files; do levels+=("$name" utterance); done
for name in $spk_extra_files; do levels+=("$name" speaker); done
exec "$utils/lib/data_dir.pl" fix_data_dir.sh "$1" "$drop_featureless" "${levels[@]}"

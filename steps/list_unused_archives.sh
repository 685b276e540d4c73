#!/usr/bin/env bash
set -euo pipefail

usage="Usage: steps/list_unused_archives.sh FOLDER...
Prints the feature and CMVN archives in the folders, and their indexes, that no .scp table in any of
the folders lists. It removes nothing. Name every folder that has data directories or running
experiments which may use the archives. Tables in .backup do not count.
Example: steps/list_unused_archives.sh . | xargs -r -d '\\n' rm"

# shellcheck source=steps/lib/step.sh
. "$(dirname "$0")/lib/step.sh"
require_files "$@"

checksum='[0-9a-f]{16}'
# A recipe's data and exp are often links to a larger disk.
search() { find -L "$@" 2> >(grep -v 'loop' >&2); }
used=$(search "$@" -name '.backup*' -prune -o -name '*.scp' -type f -print0 |
  { xargs -0 -r grep -ahoE "\.$checksum\.ark" || true; } | uniq | cut -d . -f 2 | sort -u)
search "$@" -regextype posix-extended -regex ".*/(raw|cmvn)_[^/]*\.$checksum\.(ark|index)" |
  while IFS= read -r file; do
    [[ $used == *"$(sed -E 's/.*\.(.*)\..*/\1/' <<<"$file")"* ]] || printf '%s\n' "$file"
  done | LC_ALL=C sort

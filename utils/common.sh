# shellcheck shell=bash
# Helpers for recipes, steps and utilities. Source this file.

# Absolute, since a script may change its folder.
_utils_lib=$(dirname "${BASH_SOURCE[0]}")/lib
[[ $_utils_lib == /* ]] || _utils_lib=$PWD/$_utils_lib

# die MESSAGE...: reports an error and ends the script.
die() {
  printf 'ERROR (%s) %s\n' "${0##*/}" "$*" >&2
  exit 1
}

# warn MESSAGE...
warn() {
  printf 'WARNING (%s) %s\n' "${0##*/}" "$*" >&2
}

# die_with_usage: prints $usage and ends the script, for a wrong number of arguments.
die_with_usage() {
  printf '%s\n' "${usage-}" >&2
  exit 1
}

# announce TITLE...: heads a stage of a recipe, with the time since the script began.
announce() {
  local bold='' plain=''
  if [[ -t 2 && -z ${NO_COLOR-} ]]; then
    bold=$'\e[1m' plain=$'\e[0m'
  fi
  printf '\n%s== [%d:%02d] %s%s\n' "$bold" $((SECONDS / 60)) $((SECONDS % 60)) "$*" "$plain" >&2
}

# require_files FILE...: dies, naming every one that is missing.
require_files() {
  local file missing=''
  for file; do
    [[ -e $file ]] || missing+="${missing:+, }$file"
  done
  [[ -z $missing ]] || die "cannot find $missing. Check the path, and that earlier stages have run."
}

# require_count WHAT VALUE: dies unless the value is a positive integer.
require_count() {
  [[ $2 =~ ^[1-9][0-9]*$ ]] || die "$1 must be a positive integer, not \"$2\"."
}

# require_program NAME: dies unless that program of the toolkit is on the PATH, or can be put there.
require_program() {
  # shellcheck source=/dev/null
  command -v "$1" >/dev/null || [[ ! -f path.sh ]] || . ./path.sh
  # shellcheck source=utils/lib/find_programs.sh
  command -v "$1" >/dev/null || . "$_utils_lib/find_programs.sh"
  command -v "$1" >/dev/null ||
    die "$1 is not on the PATH. Build the toolkit's programs with make, or mend path.sh."
}

# read_text [FILE...]: prints text files, or the standard input, as plain lines of UTF-8, however an
# editor saved them. It fails, naming the line, on what is not text.
read_text() {
  "$_utils_lib/read_text.pl" "${0##*/}" "$@"
}

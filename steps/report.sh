#!/usr/bin/env bash
set -euo pipefail

usage="Usage: steps/report.sh EXP-DIR [PAGE]
Writes one HTML page about an experiment, finished or not: its curves, its speed, and the errors of
each decode directory in it. PAGE is EXP-DIR/report.html by default, and needs no other file.
Example: steps/report.sh exp/blstm"

# shellcheck source=steps/lib/step.sh
. "$(dirname "$0")/lib/step.sh"
(($# == 1 || $# == 2)) || die_with_usage
require_files "$1"
page=${2:-$1/report.html}
[[ ! -f $page || ! -s $page || $(head -c 15 "$page" | tr -d '\0') == '<!'[Dd]* ]] ||
  die "$page is no report, and would be replaced. Name another page."
keep_private "$1"/*/errors.txt

utils/lib/report.pl "$1" "$page"
echo "The report is in $(realpath "$page")"

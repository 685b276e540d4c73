#!/usr/bin/env bash
set -euo pipefail

usage="Usage: steps/report.sh EXP-DIR... [PAGE]
Writes one HTML page about an experiment, finished or not: its curves, its speed, the errors of each
decode directory in it, and its settings. For several experiments, the page overlays their curves and
error rates, and lists the settings that differ. PAGE needs no other file. By default it is report.html,
or comparison.html for several, in the first EXP-DIR.
Example: steps/report.sh exp/blstm exp/conformer"

_runs_anywhere=true
# shellcheck source=steps/lib/step.sh
. "$(dirname "$0")/lib/step.sh"
dirs=("$@")
page=$1/report.html
if (($# > 1)) && [[ ! -d ${dirs[-1]} ]]; then
  page=${dirs[-1]}
  unset 'dirs[-1]'
elif (($# > 1)); then
  page=$1/comparison.html
fi
require_files "${dirs[@]}"
[[ ! -f $page || ! -s $page || $(head -c 15 "$page" | tr -d '\0') == '<!'[Dd]* ]] ||
  die "$page is no report, and would be replaced. Name another page."
for dir in "${dirs[@]}"; do keep_private "$dir"/{,*/}errors.txt; done

"$toolkit/utils/lib/report.pl" "${dirs[@]}" "$page"
echo "The report is in $(realpath "$page")"

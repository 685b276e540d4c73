#!/usr/bin/env bash
set -euo pipefail

usage="Usage: steps/make_model_feats.sh [OPTION...] MODEL DATA-DIR...
Computes the features that a model was trained on, and their CMVN statistics, for each data directory.
A published model reads the audio itself, so for that it does nothing. For a model that does not say
what its features are, such as one of EESEN's, they are the filterbanks of conf/fbank.conf.
  --nj N          most jobs to run (default: 4)
  --cmd COMMAND   the job launcher (default: utils/run.pl)
Example: steps/make_model_feats.sh exp/old/final.nnet data/train data/dev"

nj=4
cmd=utils/run.pl

# shellcheck source=steps/lib/step.sh
. "$(dirname "$0")/lib/step.sh"
# shellcheck source=steps/lib/fine_tuning.sh
. steps/lib/fine_tuning.sh
(($# >= 2)) || die_with_usage
describe_source "$1"
if needs_audio; then
  echo "$1 reads the audio itself, so no features are stored." >&2
  exit 0
fi

read -ra features <<<"$(model_field features)"
if [[ ${features[0]} == '#' && -x steps/make_${features[1]-}.sh ]]; then
  work=$(mktemp -d)
  kind=${features[1]} config=$work/feats.conf
  printf '%s\n' "${features[@]:2}" | { grep '^--.*=' || true; } >"$config"
else
  kind=fbank config=conf/fbank.conf
  warn "$1 does not say what its features are. Check that they were those of $config."
fi
for data in "${@:2}"; do
  "steps/make_$kind.sh" --cmd "$cmd" --nj "$nj" "--$kind-config" "$config" "$data"
  steps/compute_cmvn_stats.sh "$data"
done

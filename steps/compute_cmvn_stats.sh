#!/usr/bin/env bash
set -euo pipefail

usage="Usage: steps/compute_cmvn_stats.sh [--fake] DATA-DIR [LOG-DIR [CMVN-DIR]]
Sums each speaker's statistics for mean and variance normalisation, and writes DATA-DIR/cmvn.scp.
The folders default to DATA-DIR/log and DATA-DIR/data.
  --fake   write statistics that leave the features unchanged
Example: steps/compute_cmvn_stats.sh data/train exp/make_fbank/train fbank"

fake=false
case ${1-} in
  --fake) [[ ${2-} =~ ^(true|false)$ ]] || set -- --fake true "${@:2}" ;;
  --fake-dims | --two-channel) refused=$1 && shift ;;
esac

# shellcheck source=steps/lib/step.sh
. "$(dirname "$0")/lib/step.sh"
# shellcheck source=steps/lib/archives.sh
. steps/lib/archives.sh
[[ -z ${refused-} ]] || die "$refused is not supported. apply-cmvn --skip-dims leaves columns alone."
(($# <= 3)) || die_with_usage

data=$1
require_files "$data/feats.scp" "$data/spk2utt"
keep_private "$data"/{feats,cmvn}.scp
open_archives "${3:-$data/data}" cmvn "$data"
log=${2:-$data/log}/${prefix##*/}.log
output=ark,scp:$work/stats.ark,$work/stats.scp

# One frame, with mean 0 and variance 1.
write_fake_stats() {
  local dim stats
  dim=$(feat-to-dim --print-args=false "scp:$data/feats.scp" -)
  stats="[ $(printf '0 %.0s' $(seq "$dim"))1 ; $(printf '1 %.0s' $(seq "$dim"))0 ]"
  awk -v stats="$stats" '{ print $1, stats }' "$work/origins" |
    copy-matrix --print-args=false ark:- "$output"
}

sum_stats() {
  local options=(--spk2utt="ark:$data/spk2utt")
  [[ ! -f $data/feats.conf ]] || options+=("--feature-config=$data/feats.conf")
  utils/run.pl "$log" compute-cmvn-stats "${options[@]}" "scp:$data/feats.scp" "$output"
  if grep -a -m 10 '^WARNING' "$log" >&2; then
    warn "some utterances were left out; $log names them all." \
      "To drop those without features, run utils/fix_data_dir.sh $data"
  fi
}

steps/lib/archives.pl check-features "$data"
steps/lib/archives.pl feature-origins "$data" "$prefix" >"$work/origins"
settings=$(settings_checksum "$data/feats.conf" "--fake=$fake")
steps/lib/archives.pl find "$prefix" "$settings" "$work/origins" >"$work/cmvn.scp"
outcome="The CMVN statistics of $data are up to date."
if [[ ! -s $work/cmvn.scp ]]; then
  if $fake; then write_fake_stats; else sum_stats; fi
  steps/lib/archives.pl store "$prefix" "$settings" "$work"/{origins,stats.scp} >"$work/cmvn.scp"
  outcome="Made CMVN statistics for the speakers of $data."
fi
publish "$data" cmvn.scp
echo "$outcome" >&2

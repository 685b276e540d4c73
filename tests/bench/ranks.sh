#!/usr/bin/env bash
set -euo pipefail
export LC_ALL=C
root=$(cd "$(dirname "$0")/../.." && pwd)

usage="Usage: tests/bench/ranks.sh [--rounds N] [an4|librispeech]...
Prints how much faster two ranks on two cores train than one rank on one core, in the recipes of the
named corpora, or both. Each side has the recipe's settings, validation and checkpoints. The corpora
are under OSSICLE_TEST_DATA.
  --rounds N   turns for each side; the median of all their epochs counts (default: 3)"

rounds=3
# shellcheck source=utils/parse_options.sh
. "$root/utils/parse_options.sh"
(($#)) || set -- an4 librispeech
require_count --rounds "$rounds"

OSSICLE_BUILD=$(cd "$root" && realpath --canonicalize-missing "${OSSICLE_BUILD:-build}")
export OSSICLE_BUILD
mapfile -t cores < <(taskset --cpu-list --pid $$ | sed 's/.*: //' | tr , '\n' |
  awk -F - '{ for (core = $1; core <= $NF; core++) print core }')
data=$(realpath --canonicalize-missing "${OSSICLE_TEST_DATA:-/}")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

quietly() { "$@" &>log || { cat log >&2 && return 1; }; }

# An epoch of AN4 is so short that the first is left out, as a warm-up.
prepare_an4() {
  size='' warm_up=1 epochs=4
  quietly local/prepare_data.sh "$data/an4" data
}

prepare_librispeech() {
  size=_small warm_up=0 epochs=1
  quietly utils/prepare_librispeech.sh --corpus "$data/librispeech" \
    --lexicon "$data/english/cmudict.dict.gz" --lm "$data/english/trigram-30k.arpa.gz" data
}

# time_epochs RANKS CORES
time_epochs() {
  rm -rf exp
  quietly steps/prepare_ctc.sh --topology-config "conf/topology$size.conf" data/{lang,train,dev} exp
  quietly taskset --cpu-list "$2" steps/train_ctc_parallel.sh --num-ranks "$1" \
    --max-iters "$epochs" --allow-untrained true --train-config "conf/train$size.conf" data/{train,dev} exp
  grep -oP '"seconds":\K[0-9.]+' exp/metrics.jsonl | tail -n "+$((warm_up + 1))"
}

median() { sort -n "$1" | awk '{ v[NR] = $1 } END { print (v[int((NR + 1) / 2)] + v[int(NR / 2) + 1]) / 2 }'; }

for corpus; do
  declare -F "prepare_$corpus" >/dev/null || die_with_usage
  recipe=${corpus/libri/mini_libri}
  echo "Training in egs/$recipe:"
  if [[ ! -d $data/$corpus || ! -x $OSSICLE_BUILD/bin/train-ctc-parallel ]] || ((${#cores[@]} < 2)); then
    echo "  skipped: it needs two cores, MPI, and $corpus under OSSICLE_TEST_DATA"
    continue
  fi
  cd "$work"
  quietly "$root/utils/new_recipe.sh" --from "$recipe" "$corpus"
  cd "$corpus"
  # shellcheck source=/dev/null
  . ./path.sh
  "prepare_$corpus"
  quietly utils/ctc_compile_dict_token.sh data/local/dict data/local/lang_tmp data/lang
  for set in train dev; do
    quietly steps/make_fbank.sh --nj 2 "data/$set"
    quietly steps/compute_cmvn_stats.sh "data/$set"
  done
  for ((round = 0; round < rounds; round++)); do
    time_epochs 1 "${cores[0]}" >>one
    time_epochs 2 "${cores[0]},${cores[1]}" >>two
  done
  awk -v one="$(median one)" -v two="$(median two)" 'BEGIN {
    printf "  two ranks       %4.2f times one rank (%.2f against %.2f s an epoch)\n", one / two, two, one
  }'
done

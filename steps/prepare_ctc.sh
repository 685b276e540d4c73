#!/usr/bin/env bash
# Makes the inputs of steps/train_ctc_parallel.sh. See --help.
set -euo pipefail

usage="Usage: steps/prepare_ctc.sh [OPTION...] LANG-DIR TRAIN-DATA VALID-DATA EXP-DIR
Writes the labels, the units and the network's topology to EXP-DIR.
  --topology-config FILE   options for net-topology, all but --output-dim
                           (default: conf/topology.conf; '' writes no topology)
  --oov WORD               the lexicon's entry for unknown words (default: none)
Example: steps/prepare_ctc.sh data/lang data/train data/dev exp/blstm"

topology_config=conf/topology.conf
oov=

# shellcheck source=steps/lib/step.sh
. "$(dirname "$0")/lib/step.sh"
(($# == 4)) || die_with_usage
lang=$1 train=$2 valid=$3 dir=$4
require_files "$lang/units.txt" "$train/text" "$valid/text" ${topology_config:+"$topology_config"}

# shellcheck source=steps/lib/experiment.sh
. steps/lib/experiment.sh
require_apart "$dir" "$lang"
keep_private {"$train","$valid"}/text "$dir"/labels.{tr,cv}.gz
lock_experiment "$dir"
make_work_dir "$dir" preparing

utils/lib/checksums.pl "$lang"/{units,lexiconp}.txt {"$train","$valid"}/text >"$work/.labels.inputs"
prepare-labels --print-args=false --oov="$oov" "$lang" "$train/text" "ark,t:$work/labels.tr.gz"
prepare-labels --print-args=false --oov="$oov" "$lang" "$valid/text" "ark,t:$work/labels.cv.gz"
cp "$lang/units.txt" "$work/units.txt"
labels_checksum "$work" >"$work/.labels.checksum"

if [[ -n $topology_config ]]; then
  num_units=$(read_text "$lang/units.txt" | grep -c '[^[:space:]]')
  net-topology --print-args=false --config="$topology_config" --output-dim=$((num_units + 1)) \
    >"$work/nnet.proto"
  # A topology may have been edited by hand.
  cmp -s {"$work","$dir"}/nnet.proto || mv --backup=numbered "$work/nnet.proto" "$dir"
fi
mv "$work"/{.labels.{checksum,inputs},labels.{tr,cv}.gz,units.txt} "$dir"

#!/usr/bin/env bash
# Prints the topology of wav2vec2-base, or of a miniature.
# Usage: wav2vec2-topology.sh [INPUTS CHANNELS WIDTH BLOCKS DROPOUT OUTPUTS KERNEL/STRIDE...]
set -euo pipefail
(($#)) || set -- 1 512 768 12 0.1 32 10/5 3/2 3/2 3/2 3/2 2/2 2/2
dim=$1 channels=$2 width=$3 blocks=$4 dropout=$5 outputs=$6

# line MARKER [OUTPUT-DIM [KEY VALUE]...]
line() {
  echo "<$1> <InputDim> $dim <OutputDim> ${2:-$dim}" "${@:3}"
  dim=${2:-$dim}
}

is_first=true
for window in "${@:7}"; do
  line Conv1d "$channels" "<Kernel> ${window%/*} <Stride> ${window#*/} <Padding> 0,0 <Bias> false"
  ! $is_first || line GroupNorm "$dim" "<Groups> $dim"
  is_first=false
  line Gelu
done
line LayerNorm
line AffineTransform "$width"
line Dropout "$dim" "<DropoutRate> $dropout <Name> projection"
line Conv1d "$dim" "<Kernel> $((width / 6)) <Padding> $((width / 12)),$((width / 12 - 1))" \
  "<Groups> $((width > 48 ? width / 48 : 2))"
line Gelu
line Add "$dim" "<From> projection"
line LayerNorm
line Dropout "$dim" "<DropoutRate> $dropout"
for ((i = 0; i < blocks; i++)); do
  line TransformerBlock "$dim" "<Heads> 12 <HiddenDim> $((4 * width)) <NormFirst> false <DropoutRate> $dropout"
done
line AffineTransform "$outputs"
line Softmax

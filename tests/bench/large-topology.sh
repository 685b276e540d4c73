#!/usr/bin/env bash
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)

usage="Usage: tests/bench/large-topology.sh [--small true] NAME
Prints the topology of a network that the GPU is judged on. net-topology must be on the PATH.
  jasper        Jasper 10x5 with dense residuals
  conformer     a Conformer of 18 blocks of 512
  parakeet      a FastConformer of 24 blocks of 1,024, as parakeet-ctc-0.6b is
  --small true  a miniature with the same kinds of layers, which the simulator can run"

small=false
# shellcheck source=utils/parse_options.sh
. "$root/utils/parse_options.sh"
(($# == 1)) || die_with_usage

# fast_conformer CHANNELS WIDTH BLOCKS OUTPUTS
fast_conformer() {
  local channels=$1 width=$2 dim=$((40 * $1)) halving='<Kernel> 3x3 <Stride> 2x2' i
  echo "<Conv2d> <InputDim> 80 <OutputDim> $dim <Channels> $channels $halving"
  echo "<Relu> <InputDim> $dim <OutputDim> $dim"
  for i in 1 2; do
    echo "<Conv2d> <InputDim> $dim <OutputDim> $((dim / 2)) <Channels> $channels $halving <Groups> $channels"
    dim=$((dim / 2))
    echo "<Conv2d> <InputDim> $dim <OutputDim> $dim <Channels> $channels <Kernel> 1x1"
    echo "<Relu> <InputDim> $dim <OutputDim> $dim"
  done
  echo "<AffineTransform> <InputDim> $dim <OutputDim> $width <ParamRange> 0.03"
  for ((i = 0; i < $3; i++)); do
    echo "<ConformerBlock> <InputDim> $width <OutputDim> $width <Heads> 8 <HiddenDim> $((4 * width)) <Kernel> 9"
  done
  echo "<AffineTransform> <InputDim> $width <OutputDim> $4 <ParamRange> 0.03"
  echo "<Softmax> <InputDim> $4 <OutputDim> $4"
}

topology() { net-topology --print-args=false "$@"; }

case $1-$small in
  jasper-false) topology --arch=jasper --output-dim=29 ;;
  jasper-true) topology --arch=jasper --output-dim=29 --blocks=5x1-dense --width=0.0625 --kernel-scale=0.3 ;;
  conformer-false) topology --arch=conformer --output-dim=1025 --size=large --num-layers=18 ;;
  conformer-true) topology --arch=conformer --output-dim=29 --cell-dim=32 --num-layers=1 ;;
  parakeet-false) fast_conformer 256 1024 24 1025 ;;
  parakeet-true) fast_conformer 8 16 1 29 ;;
  *) die "there is no network \"$1\". Choose jasper, conformer or parakeet." ;;
esac

#!/usr/bin/env bats
# Our layers against PyTorch's, given the same weights.

load ../cli/common

setup() {
  pytorch=$("$OSSICLE_ROOT/tools/install-peer.sh" --prefix-only pytorch) ||
    skip "PyTorch is not installed; tools/install-peer.sh pytorch installs it"
  enter_recipe_folder "$BATS_TEST_TMPDIR/recipe"
}

judge() {
  PYTHONDONTWRITEBYTECODE=1 PYTHONPATH=$OSSICLE_ROOT/tests/bench "$pytorch/bin/python" \
    "$OSSICLE_ROOT/tests/interop/judge_network.py" "$@"
}

# features LENGTH...: prints an archive of random frames, 10 wide.
features() {
  printf '%s\n' "$@" | awk 'BEGIN { srand(1) } {
    print "u" NR, "["
    for (t = 0; t < $1; t++) for (c = 1; c <= 10; c++) printf "%.4f%s", 4 * rand() - 2, c < 10 ? " " : "\n"
    print "]"
  }'
}

# The step checks every gradient, and leaves gains and statistics that scoring must then honour.
expect_agreement() {
  net-initialize --binary=false nnet.proto 0.nnet
  features 23 23 23 >equal.feats
  features 31 1 8 17 >unequal.feats
  write_lines labels "u1 1 2 2" "u2 3" "u3 2 1"
  write_lines train.conf --num-sequence=3 --binary=false
  train-ctc --config=train.conf --learn-rate=1 ark:equal.feats ark:labels 0.nnet 1.nnet
  judge step 0.nnet equal.feats labels 1.nnet
  train-ctc --config=train.conf --learn-rate=0.01 --num-epochs=30 --allow-untrained \
    ark:equal.feats ark:labels 0.nnet 2.nnet
  net-output-extract --apply-log 2.nnet ark:unequal.feats ark,t:scores
  judge scores 2.nnet unequal.feats scores
}

@test "every layer agrees with PyTorch in its scores, gradients and statistics" {
  cat >nnet.proto <<'END'
<Conv2d> <InputDim> 10 <OutputDim> 15 <Channels> 3 <Kernel> 3x5 <Stride> 2x2
<BatchNorm> <InputDim> 15 <OutputDim> 15
<ClippedRelu> <InputDim> 15 <OutputDim> 15 <Ceiling> 1
<Conv2d> <InputDim> 15 <OutputDim> 6 <Channels> 2 <Kernel> 3x3 <Stride> 1x2 <Dilation> 2x1 <Bias> false
<Splice> <InputDim> 6 <OutputDim> 24 <LeftContext> 2 <RightContext> 1
<BiGru> <InputDim> 24 <CellDim> 10 <Name> skip
<LayerNorm> <InputDim> 10 <OutputDim> 10
<Gru> <InputDim> 10 <CellDim> 10
<Add> <InputDim> 10 <OutputDim> 10 <From> skip
<Conv1d> <InputDim> 10 <OutputDim> 7 <Kernel> 3 <Stride> 2 <Dilation> 2
<Tanh> <InputDim> 7 <OutputDim> 7
<BatchNorm> <InputDim> 7 <OutputDim> 7
<BiLstm> <InputDim> 7 <CellDim> 8 <Peepholes> false <ParamRange> 0.5
<Sigmoid> <InputDim> 8 <OutputDim> 8
<AffineTransform> <InputDim> 8 <OutputDim> 4 <ParamRange> 1
<Softmax> <InputDim> 4 <OutputDim> 4
END
  expect_agreement
  # The judge can tell two models apart.
  run -1 judge scores 0.nnet unequal.feats scores
  expect_output "differ by up to"
}

@test "a small Deep Speech agrees with PyTorch" {
  net-topology --arch=ds1 --input-dim=10 --output-dim=4 --cell-dim=9 --dropout=0 >nnet.proto
  expect_agreement
}

@test "a small Deep Speech 2 agrees with PyTorch" {
  net-topology --arch=ds2 --input-dim=10 --output-dim=4 --width=0.1 --cell-dim=5 --num-layers=2 >nnet.proto
  expect_agreement
}

@test "a small Jasper with dense residuals agrees with PyTorch" {
  net-topology --arch=jasper --input-dim=10 --output-dim=4 --blocks=5x2-dense --width=0.02 \
    --kernel-scale=0.3 --dropout=0 >nnet.proto
  expect_agreement
}

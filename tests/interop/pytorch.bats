#!/usr/bin/env bats
# Our layers against PyTorch's, given the same weights, and our model files in Python's safetensors.

load ../cli/common

setup() {
  pytorch=$("$OSSICLE_ROOT/tools/install-peer.sh" --prefix-only pytorch) ||
    skip "PyTorch is not installed; tools/install-peer.sh pytorch installs it"
  enter_recipe_folder "$BATS_TEST_TMPDIR/recipe"
}

python() { PYTHONDONTWRITEBYTECODE=1 PYTHONPATH=$OSSICLE_ROOT/tests/bench "$pytorch/bin/python" "$@"; }

judge() { python "$OSSICLE_ROOT/tests/interop/judge_network.py" "$@"; }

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
  net-initialize nnet.proto 0.nnet
  features 23 23 23 >equal.feats
  features 31 "${shortest:-1}" 8 17 >unequal.feats
  write_lines labels "u1 1 2 2" "u2 3" "u3 2 1"
  write_lines train.conf --num-sequence=3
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

@test "a small Conformer agrees with PyTorch" {
  net-topology --arch=conformer --input-dim=10 --output-dim=4 --cell-dim=16 --num-layers=2 \
    --kernel-scale=0.2 --dropout=0 >nnet.proto
  expect_agreement
}

@test "a small wav2vec 2.0 agrees with PyTorch" {
  "$OSSICLE_ROOT/tests/bench/wav2vec2-topology.sh" 10 8 24 2 0 4 1/2 1/1 >nnet.proto
  shortest=3 expect_agreement # PyTorch's group norm refuses a single frame.
}

# documented_python N: the Nth block of Python in docs/formats.md.
documented_python() {
  awk -v n="$1" '/^```/ { inside = $0 == "```python" && ++block == n; next } inside' \
    "$OSSICLE_ROOT/docs/formats.md"
}

@test "safetensors finds the documented names, shapes, values and metadata" {
  write_lines model.txt 'ossicle-model 2' 'topology lines 3' '<Lstm> <InputDim> 2 <CellDim> 1' \
    '<AffineTransform> <InputDim> 1 <OutputDim> 3' '<Softmax> <InputDim> 3 <OutputDim> 3' \
    'units lines 2' '"' 中 'label-counts lines 1' '5 2 1' \
    'layers.1.input_weight numbers 4 2' '1 2 3 4 5 6 7 8' 'layers.1.recurrent_weight numbers 4 1' '1 2 3 4' \
    'layers.1.bias numbers 4' '0 0 1 0' 'layers.1.peepholes numbers 3 1' '1 2 3' \
    'layers.2.weight numbers 3 1' '0.5 -1 2' 'layers.2.bias numbers 3' '0 0 0' 'checksum none'
  net-copy model.txt final.nnet
  {
    documented_python 1
    echo 'print(tensors["layers.1.input_weight"].tolist(), tensors["layers.2.weight"].tolist())'
    echo 'print(*metadata["units"].split(), metadata["label-counts"].strip(), metadata["ossicle-model"])'
  } | PYTHONUTF8=1 python - | expect_lines - 'layers.1.bias (4,)' 'layers.1.input_weight (4, 2)' \
    'layers.1.peepholes (3, 1)' 'layers.1.recurrent_weight (4, 1)' 'layers.2.bias (3,)' \
    'layers.2.weight (3, 1)' '[[1.0, 2.0], [3.0, 4.0], [5.0, 6.0], [7.0, 8.0]] [[0.5], [-1.0], [2.0]]' \
    '" 中 5 2 1 2'
}

@test "a model that safetensors saved again opens, and an edited one once its checksum is waived" {
  net-topology --arch=lstm --input-dim=3 --output-dim=2 --num-layers=1 --cell-dim=2 | net-initialize - final.nnet
  {
    documented_python 1
    echo 'from safetensors.numpy import save_file'
    echo 'save_file(tensors, "same.nnet", metadata)'
    documented_python 2
    echo 'save_file(tensors, "stale.nnet", safe_open("final.nnet", "numpy").metadata())'
  } | python -
  run -1 cmp same.nnet final.nnet
  net-copy same.nnet - | cmp - final.nnet
  net-copy edited.nnet edited.nnet
  for model in final edited; do net-copy --binary=false $model.nnet - | sed -n '/^layers.2.bias/{n;p}'; done |
    xargs | awk '{ printf "%.4f %.4f\n", $3 - $1, $4 - $2 }' | expect_lines - '-1.0000 0.0000'
  run -1 net-model-info stale.nnet
  expect_output 'stale.nnet: the checksum is wrong' 'set "checksum" to "none"'
}

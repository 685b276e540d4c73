#!/usr/bin/env bats

load common

# write_model FILE WEIGHT...: a model that is one affine layer from 1 input to 2 outputs.
write_model() {
  write_lines "$1" "ossicle-model 2" "topology lines 2" \
    "<AffineTransform> <InputDim> 1 <OutputDim> 2" "<Softmax> <InputDim> 2 <OutputDim> 2" \
    "layers.1.weight numbers 2 1" "$2 $3" "layers.1.bias numbers 2" "$4 $5" "checksum none"
}

weights() { net-copy --binary=false "$1" - | sed -n '/^layers/{n;p}' | xargs; }
rounded() { tr -d '[]' | awk '{ for (i = 1; i <= NF; i++) if ($i != "u") printf "%.3f\n", $i }'; }

@test "a topology becomes a model, which text and binary copies keep whole" {
  net-topology --arch=lstm --input-dim=3 --output-dim=5 --num-layers=2 --cell-dim=2 >nnet.proto
  net-initialize --seed=1 nnet.proto a.nnet
  net-copy --binary=false a.nnet - | net-copy - b.nnet
  cmp a.nnet b.nnet
  net-initialize --seed=2 nnet.proto b.nnet
  run -1 cmp a.nnet b.nnet
  run -0 net-model-info a.nnet
  expect_output "input-dim 3" "output-dim 5" "num-weights 115"
}

@test "net-copy stores search defaults and a prior scale, which leave the weights' checksum alone" {
  write_model m.nnet 1 2 3 4
  net-model-info m.nnet | grep -e ^weights-checksum >checksum
  printf '\xef\xbb\xbf# tuned\r\n--beam=9' >search.conf
  net-copy --search-defaults=search.conf --prior-scale=0.5 m.nnet m.nnet
  net-copy m.nnet - | net-model-info - | grep -E '^(file-type|prior|weights|search)' |
    expect_lines - 'file-type model' 'prior-scale 0.5' "$(<checksum)" 'search-defaults # tuned' \
      'search-defaults --beam=9'
  for option in --beam=abc --beam=-1 --bogus=1; do
    write_lines bad.conf "$option"
    run -1 net-copy --print-args=false --search-defaults=bad.conf m.nnet m.nnet
    expect_output bad.conf "${option%=*}"
  done
  net-copy --search-defaults=/dev/null m.nnet cleared.nnet
  net-average m.nnet m.nnet mean.nnet
  for model in cleared.nnet mean.nnet; do
    net-model-info $model | grep -E '^(prior|search)' | expect_lines - 'prior-scale 0.5'
  done
}

@test "net-average takes the mean or the sum, of like models only" {
  write_model a.nnet 1 2 3 4
  write_model b.nnet 3 0 3 -4
  net-average a.nnet b.nnet mean.nnet
  [ "$(weights mean.nnet)" = "2 1 3 0" ]
  net-average --sum a.nnet b.nnet sum.nnet
  [ "$(weights sum.nnet)" = "4 2 6 0" ]
  net-topology --input-dim=1 --output-dim=2 --cell-dim=1 | net-initialize - c.nnet
  run -1 net-average a.nnet c.nnet mean.nnet
  expect_output "a.nnet and c.nnet differ"
}

@test "scores are probabilities, their logarithms, or those less the priors" {
  write_model m.nnet 0 1 0 0
  write_lines feats "u [ 1.0986123 ]"
  write_lines label.counts "[ 1 1 ]"
  net-output-extract m.nnet ark:feats ark,t:- | rounded | expect_lines - 0.250 0.750
  net-output-extract --apply-log m.nnet ark:feats ark,t:- | rounded | expect_lines - -1.386 -0.288
  net-output-extract --apply-log --class-frame-counts=label.counts m.nnet ark:feats ark,t:- |
    rounded | expect_lines - -0.693 0.405
}

@test "scoring skips bad utterances by name, and refuses other widths and units" {
  write_model m.nnet 0 1 0 0
  write_lines feats "a [ nan ]" "b [ ]" "c [ 1 ]" "d [ 2 ]"
  run -0 net-output-extract m.nnet ark:feats ark:scores
  expect_output "skipping a" "skipping b" "2 utterances done, 2 skipped"
  write_model m.nnet 0 9 0 0
  write_lines feats "loud [ 3e38 ]"
  run -1 net-output-extract m.nnet ark:feats ark:scores
  expect_output "skipping loud: its features overflow"
  write_lines feats "wide [ 1 2 ]"
  run -1 net-output-extract m.nnet ark:feats ark:scores
  expect_output "wide: the features have 2 columns, but the network takes 1"
  write_lines units.txt "a 1" "b 2"
  run -1 net-output-extract --units=units.txt m.nnet ark:feats ark:scores
  expect_output "units.txt lists 2 units" "m.nnet has 2"
}

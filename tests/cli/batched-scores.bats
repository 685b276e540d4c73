#!/usr/bin/env bats
# net-output-extract on batches of utterances.

load common
load gpu
load training

# extract OUTPUT [OPTION...]
extract() {
  net-output-extract --apply-log "${@:2}" init.nnet ark:train.feats "ark,t:$1"
}

# expect_close FILE FILE: the same ids and shapes, and the same numbers but for rounding.
expect_close() {
  paste <(tr -s ' ' '\n' <"$1") <(tr -s ' ' '\n' <"$2") | awk '
    $1 ~ /^-?[0-9]/ && $2 ~ /^-?[0-9]/ { numbers++; wrong += ($1 - $2) ^ 2 > 1e-8; next }
    { wrong += $1 != $2 }
    END { exit wrong || numbers < 1000 }'
}

# bats test_tags=threads
@test "an utterance scores the same alone and in any batch, and the order is kept" {
  extract alone --num-sequence=1
  for options in --num-threads=2 --num-sequence=7 '--num-sequence=99 --frame-limit=19'; do
    read -ra flags <<<"$options"
    extract batched "${flags[@]}"
    expect_close alone batched
  done
  make_model 4 --cell-dim=11
  extract other
  run -1 expect_close alone other
}

@test "a bad utterance spoils no other in its batch" {
  write_lines proto '<AffineTransform> <InputDim> 4 <OutputDim> 16 <ParamRange> 3' \
    '<AffineTransform> <InputDim> 16 <OutputDim> 4' '<Softmax> <InputDim> 4 <OutputDim> 4'
  net-initialize proto init.nnet
  extract clean
  mv train.feats good.feats
  add_utterance loud 5 3e38
  add_utterance broken 5 nan
  cat good.feats >>train.feats
  run -0 extract scores
  expect_output 'skipping loud' 'skipping broken' '40 utterances done, 2 skipped'
  expect_close clean scores
}

@test "with --num-sequence=1, an utterance is answered before the next is read" {
  mkfifo questions answers
  net-output-extract --num-sequence=1 init.nnet ark:- ark,t:- <questions >answers 3>&- &
  exec {ask}>questions {hear}<answers
  echo 'u [ 1 0 0 0 ]' >&"$ask"
  read -r -t 60 id _ <&"$hear"
  exec {ask}>&-
  wait $!
  [[ $id == u ]]
}

@test "a simulated GPU gives the CPU's scores, and a batch takes few launches" {
  simulate_gpus 1
  extract cpu
  extract alone --use-gpu=yes --precision=fp32 --num-sequence=1
  extract batched --use-gpu=yes --precision=fp32
  expect_close cpu alone
  expect_close cpu batched
  mapfile -t launches < <(simulated launches)
  ((launches[0] > 20 * launches[1]))
}

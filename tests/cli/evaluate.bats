#!/usr/bin/env bats
# steps/evaluate_ctc.sh. The model passes its features through, so they spell the words.

load common
load decoding

setup() {
  enter_folder_with_graph
  mkdir exp
  echo '<Softmax> <InputDim> 4 <OutputDim> 4' | net-initialize - exp/final.nnet
  write_lines dev/text 'u1 a b' 'u2 b a'
  write_lines dev/utt2spk 'u1 s' 'u2 s'
}

# store_features: of the development set and the test set alike.
store_features() {
  copy-matrix ark:- ark,scp:dev/feats.ark,dev/feats.scp
  cp -rT dev test
}

evaluate() { steps/evaluate_ctc.sh "$@" dev test exp; }

# scale_for GRAPH [MODEL]: prints the acoustic scale that transcribe takes.
scale_for() {
  write_lines four.conf '# fbank' --num-mel-bins=4
  transcribe --feature-config=four.conf --graph="$1" "${2:-exp/final.nnet}" /dev/null 2>&1 |
    grep -o -e '--acoustic-scale=[0-9.]*'
}

# another_graph NAME LOG-PROBABILITY: the same words, with that probability for "a".
another_graph() {
  sed "s/-0.6 a/$2 a/" "$BATS_FILE_TMPDIR/lm.arpa" >"$1.arpa"
  utils/mkgraph_ctc.sh "$BATS_FILE_TMPDIR/lang" "$1.arpa" "$1"
}

@test "a word insertion penalty is chosen on the development set, used on the test set, and stored" {
  # A word costs 1.38 in the graph. The stray one in u1 gains 2.5, and the true ones 5.
  write_lines dev/text 'u1' 'u2 b a'
  { spell u1 A- 0 -2.5 && spell u2 B-A 0 -5; } | store_features
  run -0 evaluate --acoustic-scales 1 graph
  expect_output '%WER 50.00 [ 1 / 2, 1 ins, 0 del, 0 sub ]'
  run -0 evaluate --acoustic-scales 1 --word-ins-penalties '0 2 9' graph
  expect_output 'at the acoustic scale 1 and word insertion penalty 2,'
  [[ ${lines[-1]} == '%WER 0.00 [ 0 / 2,'* ]]
  net-model-info exp/final.nnet | grep -x 'search-defaults --word-ins-penalty=2'
  run -1 evaluate --word-ins-penalties '0,1' graph
  expect_output 'each of --word-ins-penalties'
}

@test "the scales grow past their upper end until the best is inside them" {
  # A word costs 1.38 in the graph, and gains 1 or 0.5 times the scale: those of u2 need 2.77.
  { spell u1 A-B 0 -1 && spell u2 B-A 0 -0.5; } | store_features
  run -0 evaluate --acoustic-scales '1 2' graph
  expect_output 'so 2.5 3.12 3.91 are tried too'
  [ "${lines[-1]}" = '%WER 0.00 [ 0 / 4, 0 ins, 0 del, 0 sub ]' ]
  awk '{ exit $1 < 2.77 }' exp/decode_dev/chosen_scale
  scale_for graph | expect_lines - "--acoustic-scale=$(<exp/decode_dev/chosen_scale)"
}

@test "the scales grow past their lower end, but a single one is taken as it is" {
  # A faint B becomes a word above the scale 0.69, and a fainter one above 0.92.
  { spell u1 A-B- | sed 's/ \]/\n-2 -12 0 -12 ]/' && spell u2 B-A- | sed 's/ \]/\n-1.5 -12 0 -12 ]/'; } |
    store_features
  run -0 evaluate --acoustic-scales 0.8 graph
  expect_output '%WER 25.00'
  run -0 evaluate --acoustic-scales '0.8 1' graph
  expect_output 'so 0.64 0.512 0.41 are tried too' '%WER 0.00 [ 0 / 4,'
}

@test "a scale from beyond the list is not chosen for a gain that may be chance" {
  # Of five errors, the scales above 2.77 mend only two, and the square root of five is more.
  { spell u1 A-B 0 -1 && spell u2 B-A 0 -0.5; } | store_features
  write_lines dev/text 'u1 a b long long long' 'u2 b a'
  run -0 evaluate --acoustic-scales '1 2' graph
  grep -q ' 5 / 7,' exp/decode_dev/wer_2
  grep -q ' 3 / 7,' exp/decode_dev/wer_3.91
  expect_lines exp/decode_dev/chosen_scale 2
  [[ $(grep -c 'are tried too' <<<"$output") == 1 && -f exp/decode_test/wer_2 ]]
}

@test "of scales that tie the middle one is chosen, by the scoring too" {
  { spell u1 A-B && spell u2 B-A; } | store_features
  run -0 evaluate --acoustic-scales '10 0.8 2' graph
  expect_output 'exp/decode_dev/wer_2'
  expect_lines exp/decode_dev/chosen_scale 2
}

@test "a model that recognises nothing is no success" {
  { spell u1 --- && spell u2 ---; } | store_features
  run -1 evaluate graph
  expect_output '%WER 100.00' 'recognises next to nothing' --learn-rate
}

@test "a second graph gets settings of its own, and the first keeps its" {
  { spell u1 A-B && spell u2 B-A; } | store_features
  another_graph second -0.7
  another_graph third -0.8
  evaluate --acoustic-scales 0.8 graph
  evaluate --acoustic-scales 1.5 second
  cp exp/final.nnet alone.nnet
  for graph in graph second third; do scale_for $graph alone.nnet; done |
    expect_lines - --acoustic-scale={0.8,1.5,0.8}
  evaluate --acoustic-scales 0.9 graph
  scale_for third | expect_lines - --acoustic-scale=0.9
}

@test "what is chosen for a format 1 model takes the place of its transcribe.conf" {
  { spell u1 A-B && spell u2 B-A; } | store_features
  another_graph second -0.7
  write_lines exp/final.nnet 'ossicle-model 1' 'topology lines 1' '<Softmax> <InputDim> 4 <OutputDim> 4' \
    'checksum none'
  write_lines exp/transcribe.conf --acoustic-scale=0.8
  scale_for second | expect_lines - --acoustic-scale=0.8
  evaluate --acoustic-scales 1.3 graph
  scale_for second | expect_lines - --acoustic-scale=1.3
  [[ ! -e exp/transcribe.conf && -f exp/transcribe.conf.old ]]
}

@test "evaluations at once all keep their settings, and a rerun writes to neither model nor graph" {
  { spell u1 A-B && spell u2 B-A; } | store_features
  local n jobs=()
  for n in 2 3 4; do another_graph graph$n -0.$n; done
  for n in 2 3 4; do
    evaluate --suffix _$n --acoustic-scales $n graph$n &
    jobs+=($!)
  done
  for n in "${jobs[@]}"; do wait "$n"; done
  for n in 2 3 4; do scale_for graph$n; done | expect_lines - --acoustic-scale={2,3,4}
  stat -c '%n %i %y' exp/final.nnet graph2 graph2/* >before
  evaluate --suffix _2 --acoustic-scales 2 graph2
  stat -c '%n %i %y' exp/final.nnet graph2 graph2/* | diff before -
}

@test "a model that is read-only, or another experiment's, is not changed, and a copy gets the settings" {
  { spell u1 A-B && spell u2 B-A; } | store_features
  another_graph second -0.7
  cp exp/final.nnet original.nnet
  chmod 400 exp/final.nnet
  run -0 evaluate --acoustic-scales 0.8 graph
  expect_output 'Give transcribe exp/final.tuned.nnet'
  cmp original.nnet exp/final.nnet
  [[ $(stat -c %a exp/final.tuned.nnet) == ?00 ]]

  cp original.nnet elsewhere.nnet
  ln -sf ../elsewhere.nnet exp/final.nnet
  evaluate --acoustic-scales 1.5 second
  cmp original.nnet elsewhere.nnet
  for graph in graph second; do scale_for $graph exp/final.tuned.nnet; done |
    expect_lines - --acoustic-scale={0.8,1.5}
}

@test "a model with speaker CMVN is also scored without the speakers' statistics" {
  net-copy --cmvn=speaker --norm-vars=false exp/final.nnet exp/speaker.nnet
  mv exp/{speaker,final}.nnet
  # Alone, an utterance of one steady unit is all zeros.
  write_lines dev/text 'u1 a' 'u2 b'
  write_lines dev/spk2utt 's u1 u2'
  { spell u1 AAA && spell u2 BBB; } | store_features
  for set in dev test; do steps/compute_cmvn_stats.sh $set; done
  run -0 evaluate --acoustic-scales 1 graph
  [ "${lines[-3]}" = 'Without speaker statistics, as transcribe works, the error rate on test is 100.00%.' ]
  [[ ${lines[-1]} == '%WER 0.00 '* ]]
}

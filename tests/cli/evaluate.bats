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

@test "the scales grow past their upper end until the best is inside them" {
  # A word costs 1.38 in the graph, and gains 1 or 0.5 times the scale: those of u2 need 2.77.
  { spell u1 A-B 0 -1 && spell u2 B-A 0 -0.5; } | store_features
  run -0 evaluate --acoustic-scales '1 2' graph
  expect_output 'so 2.5 3.12 3.91 are tried too'
  [ "${lines[-1]}" = '%WER 0.00 [ 0 / 4, 0 ins, 0 del, 0 sub ]' ]
  awk '{ exit $1 < 2.77 }' exp/decode_dev/chosen_scale
  grep -x -e "--acoustic-scale=$(<exp/decode_dev/chosen_scale)" exp/transcribe.conf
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
  sed 's/-0.6 a/-0.7 a/' "$BATS_FILE_TMPDIR/lm.arpa" >second.arpa
  utils/mkgraph_ctc.sh "$BATS_FILE_TMPDIR/lang" second.arpa second
  settings_of() { grep -h acoustic "exp/transcribe.$(wc -c <"$1/TLG.fst")-$(cut -d ' ' -f 1 "$1/lm_checksum").conf"; }
  evaluate --acoustic-scales 0.8 graph
  evaluate --acoustic-scales 1.5 second
  { settings_of graph && settings_of second && grep acoustic exp/transcribe.conf; } |
    expect_lines - --acoustic-scale={0.8,1.5,0.8}
  evaluate --acoustic-scales 0.9 graph
  grep -x -e --acoustic-scale=0.9 exp/transcribe.conf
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

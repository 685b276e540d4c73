#!/usr/bin/env bats
load common
load decoding
load gpu

# The model passes its features through, so they spell the words. There is one speaker.
setup() {
  enter_folder_with_graph
  mkdir -p exp data
  echo '<Softmax> <InputDim> 4 <OutputDim> 4' | net-initialize - exp/final.nnet
  write_lines data/text 'u1 a b' 'u2 b b a' 'u3 long'
  write_lines data/utt2spk 'u1 s' 'u2 s' 'u3 s'
  { spell u1 A-B && spell u2 B-BA && spell u3 C-C-C; } | store_features
}

store_features() {
  copy-matrix ark:- ark,scp:data/feats.ark,data/feats.scp
}

decode() {
  steps/decode_ctc.sh --acoustic-scales 1.0 "$@" graph data exp/decode
}

expect_no_results() {
  [[ -z $(find exp/decode -name 'wer_*' -o -name 'hyp_*' -o -name '*.ark') ]]
}

@test "decode_ctc.sh runs the network once a job for all scales, and leaves only results" {
  run -0 decode --nj 2 --num-threads 2 --blank-skip 0.9 --acoustic-scales '0.01 1.0'
  expect_output '%WER 0.00 [ 0 / 6, 0 ins, 0 del, 0 sub ] exp/decode/wer_1.0'
  expect_lines exp/decode/hyp_1.0.txt 'u1 a b' 'u2 b b a' 'u3 long'
  # At so small a scale, no word is worth its cost in the language model.
  grep -q '%WER 100.00' exp/decode/wer_0.01
  [[ $(grep -c '^net-output-extract' exp/decode/log/decode.1.log) == 1 ]]
  LC_ALL=C ls exp/decode >listing
  expect_lines listing errors.txt hyp_0.01.txt hyp_1.0.txt log num_jobs scored search.conf wer_0.01 wer_1.0
}

@test "decode_ctc.sh takes more jobs than utterances, segments and CMVN statistics" {
  write_lines data/segments 'u1 rec 0 1' 'u2 rec 1 2' 'u3 rec 2 3'
  write_lines data/wav.scp 'rec rec.wav'
  echo 's u1 u2 u3' | compute-cmvn-stats --spk2utt=ark:- scp:data/feats.scp \
    ark,scp:data/cmvn.ark,data/cmvn.scp
  run -0 decode --nj 16
  expect_output '%WER 0.00 [ 0 / 6,'
  expect_lines exp/decode/num_jobs 3
  grep -q -e --cmvn-stats=scp:data/cmvn.scp exp/decode/log/decode.3.log
}

@test "an utterance without features, or without a result, counts as errors" {
  { spell u1 A-B && spell u2 B-BA nan; } | store_features
  run -0 decode --nj 1
  expect_output '2 of the utterances in data/text, such as u2' '%WER 66.67 [ 4 / 6, 0 ins, 4 del,'
}

@test "a crashed job leaves no error rate, not even an earlier run's" {
  decode --nj 3 --acoustic-scales '0.5 1.0'
  sed -i 's|^u2 .*|u2 data/gone.ark:3|' data/feats.scp
  run -1 decode --nj 3
  expect_output 'decoding failed' gone.ark
  [[ $output != *%WER* ]]
  expect_no_results
  run -1 steps/score.sh data graph exp/decode
  expect_output 'has no hyp_SCALE.txt'
}

@test "a model that is wider than the graph's units is refused" {
  write_lines proto '<AffineTransform> <InputDim> 4 <OutputDim> 6' \
    '<Softmax> <InputDim> 6 <OutputDim> 6'
  net-initialize proto exp/wide.nnet
  run -1 decode --nj 1 --mdl wide.nnet
  expect_output ERROR
  grep '^ERROR' exp/decode/log/decode.1.log | grep graph/units.txt | grep -q exp/wide.nnet
  expect_no_results
}

@test "label counts are divided out, as in EESEN, unless the scale is 0" {
  # B is a little less likely than A, and far rarer.
  echo 'u1 [ -12 0 -0.5 -12 ]' | store_features
  run -1 decode --prior-scale 1
  expect_output 'the model stores no priors'
  run -1 decode --blank-scale 2
  expect_output 'Give a --prior-scale'
  echo '[ 100 100 1 1 ]' >exp/label.counts
  decode --prior-scale 0 --skip-scoring true
  grep -qx 'u1 a' exp/decode/hyp_1.0.txt
  [[ ! -e exp/decode/wer_1.0 ]]
  decode --prior-scale 1
  grep -qx 'u1 b' exp/decode/hyp_1.0.txt
  decode --label-counts exp/label.counts
  grep -qx 'u1 b' exp/decode/hyp_1.0.txt
}

@test "the model says whether it wants priors, and a label.counts beside it does not" {
  echo 'u1 [ -12 0 -0.5 -12 ]' | store_features
  echo '[ 100 100 1 1 ]' >exp/label.counts
  decode
  grep -qx 'u1 a' exp/decode/hyp_1.0.txt
  net-copy --prior-scale=1 exp/final.nnet exp/final.nnet
  decode
  grep -qx 'u1 b' exp/decode/hyp_1.0.txt
  rm exp/label.counts
  run -1 decode
  expect_output 'no exp/label.counts' '--prior-scale 0'
}

@test "decode_ctc.sh prefers the recipe's own scoring, and needs no transcripts" {
  rm data/text
  run -0 decode
  expect_output 'no data/text to score against'
  write_lines local/score.sh '#!/bin/sh' 'echo "scoring $*"'
  chmod +x local/score.sh
  run -0 decode
  expect_output 'scoring data graph exp/decode'
}

@test "both decoding steps score characters on request, however the text is spaced" {
  write_lines data/text 'u1 ab' 'u2 bba' 'u3 lo好g'
  run -0 decode --nj 1 --acoustic-scales '0.01 1.0' --scoring-opts '--cer true'
  expect_output '%CER 11.11 [ 1 / 9, 0 ins, 0 del, 1 sub ] exp/decode/wer_1.0'
  [[ $output != *WARNING* ]]
  run -0 steps/decode_ctc_lat.sh --nj 1 --scoring-opts '--cer true --min-acwt 10' graph data exp/lat
  expect_output '%CER 11.11 [ 1 / 9,'
}

@test "decode_ctc.sh names a bad list of scales" {
  run -1 decode --acoustic-scales 0.5,1.0
  expect_output 'not "0.5,1.0"'
}

@test "score.sh writes no error rate at all when one file is incomplete" {
  mkdir exp/decode
  cp data/text exp/decode/hyp_0.5.txt
  head -n 2 data/text >exp/decode/hyp_1.0.txt
  echo '%WER 1.00' >exp/decode/wer_2.0
  run -1 steps/score.sh data graph exp/decode
  expect_output 'such as u3' 'cannot score exp/decode/hyp_1.0.txt'
  [[ -z $(find exp/decode -name 'wer_*') ]]
}

@test "score.sh reads transcripts from Windows, and applies the recipe's filter to both sides" {
  printf 'u1 a b <NOISE>\r\nu2 b b a\r\n\r\nu3\r\nu4\r\n' | iconv -t UTF-16 >data/text
  run -0 decode --nj 1
  expect_output '%WER 33.33 [ 2 / 6, 1 ins, 1 del,'
  write_lines local/wer_output_filter '#!/bin/sh' 'sed "s/ <NOISE>//; s/ long//"'
  chmod +x local/wer_output_filter
  run -0 steps/score.sh data graph exp/decode
  expect_output '%WER 0.00 [ 0 / 5,'
}

@test "features of other settings than the model's are refused by every step that scores" {
  write_lines model.conf '# fbank' --num-mel-bins=4
  net-copy --feature-config=model.conf exp/final.nnet exp/known.nnet
  write_lines data/feats.conf '# fbank' --frame-shift=10 --num_mel_bins=4
  decode --nj 1 --mdl known.nnet
  echo --sample-frequency=8000 >>data/feats.conf
  for step in decode_ctc decode_ctc_lat; do
    run -1 "steps/$step.sh" --nj 1 --mdl known.nnet graph data exp/decode
    expect_output --sample-frequency data/feats.conf
  done
  run -1 steps/align_ctc.sh --mdl known.nnet data graph exp exp/ali
  expect_output --sample-frequency
}

@test "a set that mostly lacks features gets no error rate" {
  printf 'v%s a\n' {10..13} >>data/text
  run -1 decode --nj 1
  expect_output '4 of 7 utterances, which is more than half'
  printf 'v%s a\n' {14..19} >>data/text
  run -1 decode --nj 1
  expect_output '10 of 13 utterances, which is more than 5%'
  expect_no_results
}

@test "no step writes its results over an input, or clears a folder of the user's" {
  write_lines data/ctm mine
  write_lines exp/notes/scoring/plan mine
  run -1 steps/decode_ctc.sh --mdl "$PWD/exp/final.nnet" graph data data
  expect_output 'data is an input'
  run -1 steps/decode_ctc_lat.sh graph data exp/notes
  expect_output 'would remove exp/notes/scoring'
  run -1 steps/get_ctm.sh exp graph data
  run -1 steps/report.sh exp data/ctm
  expect_output 'data/ctm is no report'
  cat data/ctm exp/notes/scoring/plan | expect_lines - mine mine
}

@test "results are as private as the transcripts, and as those that they replace" {
  umask 022
  decode --nj 1
  chmod 640 exp/decode/hyp_1.0.txt
  decode --nj 1
  [ "$(stat -c %a exp/decode/hyp_1.0.txt)" = 640 ]
  chmod 600 data/text
  decode --nj 1
  stat -c %a exp/decode/{hyp_1.0.txt,errors.txt} | expect_lines - 600 600
}

@test "decode_ctc.sh runs the network on a GPU, and the search too on request" {
  run -1 decode --gpu-search true
  expect_output 'needs --use-gpu yes'
  run -1 decode --use-gpu maybe
  expect_output 'takes yes or no'
  simulate_gpus 1
  run -0 decode --nj 2 --use-gpu yes
  expect_output '%WER 0.00 [ 0 / 6,'
  grep -q 'net-output-extract. took GPU' exp/decode/log/decode.2.log
  run -1 grep 'searching on GPU' exp/decode/log/decode.2.log

  cp -r data test
  write_lines decode.conf gpu_search=true max_active=9000
  run -0 steps/evaluate_ctc.sh --use-gpu yes --decode-config decode.conf --acoustic-scales 1.0 \
    graph data test exp
  expect_output '%WER 0.00 [ 0 / 6,'
  grep -q 'searching on GPU' exp/decode_test/log/decode.1.log
  grep -q -e --max-tokens=36000 exp/decode_test/log/decode.1.log
}

#!/usr/bin/env bats
# Filterbanks with pitch, from the step to a model that computes them for itself.

load common
load audio
load miniature

@test "a model that is trained on pitch computes the same features from audio, of any length" {
  make_miniature_recipe "$BATS_TEST_TMPDIR/recipe"
  make_miniature_data
  for set in train test; do steps/make_fbank_pitch.sh --nj 1 --compress false "data/$set"; done
  steps/prepare_letter_graph.sh data/{train,test,lang} exp/graph
  echo --input-dim=129 >>conf/topology.conf
  printf -- '%s\n' --cmvn=utterance --num-epochs=15 >>conf/train.conf
  steps/prepare_ctc.sh data/{lang,train,test} exp
  steps/train_ctc_parallel.sh --train-config conf/train.conf data/{train,test} exp

  compute-model-feats exp/final.nnet scp:data/test/wav.scp ark:model.ark
  copy-feats scp:data/test/feats.scp ark:- | cmp - model.ark
  # Six times over, the test set is longer than a block of pitch.
  for _ in {1..6}; do sed "s/^[^ ]* \(.*\)/file '\1'/" data/test/wav.scp; done >list
  convert -f concat -safe 0 -i list long.wav
  for _ in {1..6}; do cut -d ' ' -f 2- data/test/text; done | xargs echo long >said
  transcribe --graph=exp/graph exp/final.nnet long.wav | xargs echo long >heard
  compute-wer --text ark:said ark:heard | grep ^%WER >rate
  expect_few_errors rate

  # The trainer computes them too.
  accuracy() { train-ctc-parallel --cross-validate "$@" ark:exp/labels.cv.gz exp/final.nnet 2>&1 | grep TOKEN_ACC; }
  accuracy scp:data/test/feats.scp >stored
  accuracy --from-audio scp:data/test/wav.scp | cmp - stored

  steps/make_fbank.sh --nj 1 data/test
  run -1 net-output-extract exp/final.nnet scp:data/test/feats.scp ark:/dev/null
  expect_output --add-pitch=true
}

@test "the step takes Kaldi's two files of settings, and refuses frames that would not correspond" {
  make_wav a.wav 0.5 8000
  write_lines data/wav.scp 'a a.wav'
  write_lines data/utt2spk 'a a'
  write_lines data/spk2utt 'a a'
  write_lines conf/fbank.conf --sample-frequency=8000 --num-mel-bins=10
  printf '\xef\xbb\xbf--sample_frequency=8000.0 # telephone\r\n--frame-length=24\r\n--max-f0=500' >conf/pitch.conf
  write_lines process.conf --add-raw-log-pitch=true
  steps/make_fbank_pitch.sh --pitch-postprocess-config process.conf data
  compute-kaldi-pitch-feats --config=conf/pitch.conf scp:data/wav.scp ark:- |
    process-kaldi-pitch-feats --config=process.conf ark:- ark:pitch.ark
  compute-fbank-feats --config=conf/fbank.conf scp:data/wav.scp ark:- |
    paste-feats --length-tolerance=2 ark:- ark:pitch.ark ark:- | copy-feats --compress ark:- ark:- |
    copy-feats ark:- ark,t:pasted.txt
  copy-feats scp:data/feats.scp ark,t:- | cmp - pasted.txt
  feat-to-dim scp:data/feats.scp - | expect_lines - 14

  write_lines conf/pitch.conf --frame-shift=5
  run -1 steps/make_fbank_pitch.sh data
  expect_output 'conf/pitch.conf has --frame-shift=5, but the filterbanks have 10'
  run -1 process-kaldi-pitch-feats ark:pitch.ark ark:/dev/null
  expect_output 'it has 4 columns'
}

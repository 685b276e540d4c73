#!/usr/bin/env bats
# compute-model-feats, and models that take a waveform, through tables.

load common
load clips

setup() {
  enter_recipe_folder
  # A note of 0.15 s at each pitch.
  make_tune a.wav 300 900 500 2000 700 1500
  write_lines wav.scp 'a a.wav'
  write_lines waveform.conf '# waveform' --sample-frequency=8000
  write_lines proto '<Conv1d> <InputDim> 1 <OutputDim> 3 <Kernel> 200 <Stride> 160 <Padding> 0,0' \
    '<Softmax> <InputDim> 3 <OutputDim> 3'
  net-initialize proto - | net-copy --feature-config=waveform.conf --cmvn=utterance \
    --variance-epsilon=1e-7 --keep-pauses=3 - waveform.nnet
}

frames() { feat-to-len ark:- ark,t:- | xargs; }

@test "a model's filterbanks are those of its settings, whatever chose its training audio" {
  write_lines fbank.conf '# fbank' --sample-frequency=4000 --num-mel-bins=5 --mel-filters=slaney --center-frames
  write_lines stored.conf "$(<fbank.conf)" --channel=1 --min-duration=9
  write_lines proto '<AffineTransform> <InputDim> 5 <OutputDim> 3' '<Softmax> <InputDim> 3 <OutputDim> 3'
  net-initialize proto - | net-copy --feature-config=stored.conf --cmvn=utterance - fbank.nnet
  compute-model-feats --write-utt2dur=ark,t:utt2dur fbank.nnet scp:wav.scp ark:ours.ark
  compute-fbank-feats --config=fbank.conf --allow-downsample scp:wav.scp ark:- | cmp - ours.ark
  [ "$(xargs <utt2dur)" = 'a 0.9' ]
}

@test "a waveform is the samples, with full scale at 1, at the model's rate" {
  perl -e 'print pack "s<*", -32768, 0, 8192' | wrap_samples tiny.wav
  [ "$(compute-model-feats waveform.nnet 'scp:echo u tiny.wav|' ark,t:- | xargs)" = 'u [ -1 0 0.25 ]' ]
  write_lines wide.conf '# waveform'
  net-copy --feature-config=wide.conf waveform.nnet wide.nnet
  [ "$(compute-model-feats wide.nnet scp:wav.scp ark:- | frames)" = 'a 14400' ]
}

@test "segments go through extract-segments, and one too short for a score is skipped" {
  write_lines segments 'a-1 a 0 0.5' 'a-2 a 0.5 0.52' 'a-3 a 0.5 0.9'
  extract-segments --min-segment-length=0 scp:wav.scp segments ark:- |
    compute-model-feats waveform.nnet ark:- ark:feats.ark
  run -0 net-output-extract waveform.nnet ark:feats.ark ark:scores.ark
  expect_output 'skipping a-2' '160 frames are too few'
  [ "$(frames <scores.ark)" = 'a-1 24 a-3 19' ]
}

@test "a model that does not know its features is refused" {
  net-initialize proto bare.nnet
  run -1 compute-model-feats bare.nnet scp:wav.scp ark:feats.ark
  expect_output 'bare.nnet does not say how its features are computed' 'net-copy --feature-config'
  [ ! -e feats.ark ]
}

@test "the trainer takes a waveform, but neither warps it nor takes other features" {
  make_tune long.wav {300..2000..100}
  compute-model-feats waveform.nnet 'scp:echo u long.wav|' ark:feats.ark
  train() { train-ctc --num-epochs=1 "$@" ark:feats.ark 'ark:echo u 1 2|' waveform.nnet out.nnet; }
  run -1 train --perturb-warp=0.1
  expect_output 'waveform.nnet: it takes a waveform'
  write_lines fbank.conf '# fbank'
  run -1 train --feature-config=fbank.conf
  expect_output 'the features differ'
  run -0 train --cmvn=none --freq-masks=1 --time-masks=1 --perturb-speed=0.1
  expect_output "(3s of audio)"
  run -0 net-model-info out.nnet
  expect_output --cmvn=utterance --variance-epsilon=1e-07 --keep-pauses=3
}

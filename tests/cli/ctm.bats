#!/usr/bin/env bats
load common

setup() {
  enter_recipe_folder
  mkdir data
  write_lines ctm 'u2 1 0.03 0.3 later 0.9' 'u2 1 0.33 0.69 on 1.0' 'u1 1 0 0.5 first' 'u3 1 0.6 0.1 other'
}

# in_step FUNCTION ARGUMENT...: calls a helper as a step does.
in_step() {
  bash -euo pipefail -c '. utils/common.sh; . steps/lib/ctm.sh; "$@"' step "$@"
}

@test "without segments, a CTM is only sorted" {
  in_step recording_ctm data <ctm | expect_lines - 'u1 1 0.00 0.50 first' \
    'u2 1 0.03 0.30 later 0.9' 'u2 1 0.33 0.69 on 1.0' 'u3 1 0.60 0.10 other'
}

@test "segments give the recording's times, in numerical order, and no word outlasts its segment" {
  printf '\xef\xbb\xbfu1\tb 9.125 -1\r\n\r\nu2 b 10 11\r\nu3 a 100 101' >data/segments
  in_step recording_ctm data ctm | expect_lines - 'a 1 100.60 0.10 other' 'b 1 9.125 0.50 first' \
    'b 1 10.03 0.30 later 0.9' 'b 1 10.33 0.67 on 1.0'
  write_lines data/reco2file_and_channel 'a call B' 'b call A'
  in_step recording_ctm data ctm | cut -d ' ' -f 1,2,5 |
    expect_lines - 'call A first' 'call A later' 'call A on' 'call B other'
}

@test "an utterance without a segment, and a line that is no CTM, are named" {
  write_lines data/segments 'u2 b 10 11'
  run -1 in_step recording_ctm data ctm
  expect_output 'ctm:3: u1 is not in data/segments'
  run -1 in_step recording_ctm data - <<<'u2 the cat sat down'
  expect_output 'standard input:1: expected'
}

@test "the output frame shift counts the layers' strides" {
  write_lines data/frame_shift 0.02
  net-topology --arch=w2l --output-dim=2 --width=0.01 --stride=3 | net-initialize - strided.nnet
  in_step output_frame_shift data strided.nnet | expect_lines - 0.06
}

@test "the output frame shift is the features' times the model's subsampling" {
  echo '<Softmax> <InputDim> 2 <OutputDim> 2' | net-initialize - plain.nnet
  run -0 in_step output_frame_shift data plain.nnet
  expect_output 'times assume 10 ms'
  [[ ${lines[-1]} == 0.01 ]]

  write_lines feats 'u [' '1 0' '0 1' '1 0' '0 1 ]'
  write_lines feats.conf '# fbank' '--frame-shift=12.5'
  printf '%s\n' '<AffineTransform> <InputDim> 2 <OutputDim> 2' '<Softmax> <InputDim> 2 <OutputDim> 2' |
    net-initialize - start.nnet
  train-ctc --subsample=3 --feature-config=feats.conf ark:feats 'ark:echo u 1 |' start.nnet slow.nnet
  in_step output_frame_shift data slow.nnet | expect_lines - 0.0375
  printf '0.02\r\n' >data/frame_shift
  in_step output_frame_shift data slow.nnet | expect_lines - 0.06
  echo 0 >data/frame_shift
  run -1 in_step output_frame_shift data slow.nnet
  expect_output 'data/frame_shift must hold'
}

@test "a frame shift that nothing states is checked against the lengths of the audio" {
  echo '<Softmax> <InputDim> 2 <OutputDim> 2' | net-initialize - plain.nnet
  { echo 'u [' && printf '1 0\n%.0s' {1..98} && echo ']'; } |
    copy-feats ark:- ark,scp:data/feats.ark,data/feats.scp
  ffmpeg -v error -f lavfi -i sine=duration=3 long.wav
  write_lines data/wav.scp 'u long.wav'
  run -1 in_step output_frame_shift data plain.nnet
  expect_output 'about 0.031 s apart' data/frame_shift
  write_lines data/utt2dur 'u 1.0'
  run -0 in_step output_frame_shift data plain.nnet
  [[ $output == 0.01 ]]
  write_lines data/segments 'u recording 5 6.25'
  run -1 in_step output_frame_shift data plain.nnet
  expect_output 'about 0.013 s apart'
}

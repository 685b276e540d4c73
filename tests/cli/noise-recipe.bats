#!/usr/bin/env bats
# The AN4 recipe with noise, in miniature.

load common
load clips
load miniature

@test "the recipe learns from noisy audio, and its noisy sets share no noise" {
  make_miniature_recipe "$BATS_TEST_TMPDIR/recipe"
  ./run_ctc.sh --corpus an4 --noise true --num-threads 1
  grep -q -e --from-audio=true exp/blstm_noise_seed1/log/train.log

  make_tune noises/a.wav {100..3000..100}
  cp noises/{a,b}.wav
  local/make_noisy_sets.sh noises
  expect_lines data/dev_noisy/noises.scp "noise2 $(pwd -P)/noises/b.wav"
  expect_lines data/test_noisy/noises.scp "noise1 $(pwd -P)/noises/a.wav"
  cmp data/{test,test_noisy}/utt2num_frames
}

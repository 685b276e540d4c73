#!/usr/bin/env bats
# tests/stored holds what the programs wrote at each format's version. It must open for ever.

load common
load audio
load spelling
load training
load ranks

setup() {
  cp -r "$OSSICLE_ROOT/tests/stored/1" "$BATS_TEST_TMPDIR/stored"
  cd "$BATS_TEST_TMPDIR/stored" || return
}

gives_the_stored_scores() {
  net-output-extract --apply-log --use-priors "$1" ark:feats.txt ark,t:- | paste - scores.txt |
    tr -d ']' | awk '$1 !~ /^u/ {
        for (i = 1; i <= 3; i++) near += ($i - $(i + 3)) ^ 2 < 1e-8
      } END { exit near != 15 }'
}

@test "a model of version 1 gives the scores that it gave" {
  gives_the_stored_scores final.nnet
  run -0 net-model-info final.nnet
  expect_output "units a b"
}

@test "net-import converts a model of version 1, with the search options beside it" {
  write_lines transcribe.conf --acoustic-scale=0.7
  # An experiment of ours has these copies too, and they lack its context and subsampling.
  write_lines norm_vars true
  write_lines add_deltas false
  net-import . imported.nnet
  gives_the_stored_scores imported.nnet
  net-import final.nnet - | cmp - imported.nnet
  rm transcribe.conf
  run -0 net-model-info imported.nnet
  expect_output 'search-defaults --acoustic-scale=0.7' 'prior-scale 1'
}

@test "an unreadable transcribe.conf stops only the search that needs it, in a copy of the model too" {
  cp "$OSSICLE_ROOT"/tests/stored/audio-model-1/{final.nnet,clip.wav} .
  printf '\x1f\x8bnot gzip' >transcribe.conf # Root could read one that lacks permissions.
  run -0 net-import final.nnet imported.nnet
  expect_output WARNING transcribe.conf
  for model in final.nnet imported.nnet; do
    transcribe $model clip.wav
    run -1 transcribe --print-args=false "--graph=$OSSICLE_ROOT/tests/stored/graph-1" $model clip.wav
    expect_output ERROR --config= 'net-copy --search-defaults'
  done
}

@test "a checkpoint of version 1 carries on to the model that it led to" {
  run -0 train-ctc --config=train.conf --num-epochs=4 --checkpoint-dir=checkpoints \
    ark:feats.txt ark:labels.txt initial.nnet resumed.nnet
  expect_output "carrying on from"
  # The stored model is the mean of the last two epochs, and the last alone validates better.
  net-average checkpoints/epoch-0000[34]-* mean.nnet
  gives_the_stored_scores mean.nnet
  net-copy checkpoints/epoch-00004-* - | cmp - resumed.nnet
}

# resume_stored FOLDER INITIAL-MODEL [OPTION...]: its one epoch of two is done.
resume_stored() {
  train-ctc --config="$1/train.conf" --checkpoint-dir="$1/checkpoints" "${@:3}" \
    ark:feats.txt ark:labels.txt "$1/$2" resumed.nnet
}

@test "a fine-tuning run that replaced its model's pipeline and features carries on with its own" {
  cp -r "$OSSICLE_ROOT/tests/stored/fine-tuning-1" .
  run -0 resume_stored fine-tuning-1 initial.nnet
  expect_output "carrying on from" "began without the --cmvn=utterance"
  weights_agree 1e-5 fine-tuning-1/final.nnet resumed.nnet

  run -1 resume_stored fine-tuning-1 initial.nnet --checkpoint-dir=fresh
  expect_output "the features differ"
}

@test "a checkpoint that has no checksum of its features is refused if their settings differ" {
  cp -r "$OSSICLE_ROOT/tests/stored/fine-tuning-1" .
  write_lines feats.conf '# fbank'
  run -1 resume_stored fine-tuning-1 initial.nnet --feature-config=feats.conf
  expect_output "it is of a run with another setting of the features"
}

@test "a run from EESEN's model with recurrent dropout carries on without that" {
  cp -r "$OSSICLE_ROOT/tests/stored/eesen-dropout-1" .
  run -0 resume_stored eesen-dropout-1 eesen.txt
  expect_output "carrying on from" "<RecurrentDropoutFactor>"
  weights_agree 1e-5 eesen-dropout-1/final.nnet resumed.nnet

  run -1 resume_stored eesen-dropout-1 eesen.txt --checkpoint-dir=fresh
  expect_output --ignore-eesen-dropout
}

@test "a model that knows its features and its speakers' variances gives its scores and words" {
  cd "$OSSICLE_ROOT/tests/stored/audio-model-1"
  net-output-extract --apply-log --cmvn-stats=ark:cmvn.ark final.nnet ark:feats.ark \
    "ark,t:$BATS_TEST_TMPDIR/scores.txt"
  expect_close 1e-3 scores.txt "$BATS_TEST_TMPDIR/scores.txt"
  transcribe final.nnet clip.wav | expect_lines - $'clip.wav\tb a c a b'
  run -0 net-copy --binary=false final.nnet -
  expect_output $'features lines 3\n# fbank\n--sample-frequency=8000\n' \
    $'speaker-variances lines 1\n9.934244 21.806923 14.880904 16.536312 17.126307 9.305589 17.054873 13.28923\n'
}

@test "that model gives the same in version 2, in binary and as text" {
  cd "$OSSICLE_ROOT/tests/stored/audio-model-1"
  for model in ../audio-model-2/final.{nnet,txt}; do
    net-output-extract --apply-log --cmvn-stats=ark:cmvn.ark "$model" ark:feats.ark \
      "ark,t:$BATS_TEST_TMPDIR/scores.txt"
    expect_close 1e-3 scores.txt "$BATS_TEST_TMPDIR/scores.txt"
    transcribe "$model" clip.wav | expect_lines - $'clip.wav\tb a c a b'
    run -0 net-model-info "$model"
    expect_output 'label-counts [ 180 45 42 45 ]' 'prior-scale 1' 'search-defaults --acoustic-scale=0.7'
  done
}

@test "a checkpoint of version 2 carries on to the model that it led to" {
  cp -r "$OSSICLE_ROOT/tests/stored/2" .
  run -0 train-ctc --config=train.conf --num-epochs=4 --checkpoint-dir=2/checkpoints \
    ark:feats.txt ark:labels.txt 2/initial.nnet resumed.nnet
  expect_output "carrying on from 2/checkpoints/epoch-00002"
  weights_agree 1e-5 2/final.nnet resumed.nnet
}

@test "a checkpoint of two ranks with block momentum carries on to the model that it led to" {
  require_mpi
  cp -r "$OSSICLE_ROOT/tests/stored/two-ranks-1" .
  cd two-ranks-1
  # shellcheck disable=SC2154 # ranks.bash sets it.
  run -0 "${mpirun[@]}" -n 2 train-ctc-parallel --config=train.conf --checkpoint-dir=checkpoints \
    ark:feats.ark ark:labels.txt initial.nnet resumed.nnet </dev/null
  expect_output "carrying on from checkpoints/epoch-00002-batch-00000002.ckpt"
  weights_agree 1e-4 final.nnet resumed.nnet
}

@test "so does one whose ranks wrote their moments in parts" {
  require_mpi
  cp -r "$OSSICLE_ROOT/tests/stored/two-ranks-1" .
  cd two-ranks-1
  cp -r "$OSSICLE_ROOT/tests/stored/two-ranks-2" parts
  run -0 "${mpirun[@]}" -n 2 train-ctc-parallel --config=train.conf --checkpoint-dir=parts \
    ark:feats.ark ark:labels.txt initial.nnet resumed.nnet </dev/null
  expect_output "carrying on from parts/epoch-00002-batch-00000002.ckpt"
  weights_agree 1e-4 final.nnet resumed.nnet
}

@test "a graph directory of version 1 gives words and their times" {
  local graph=$OSSICLE_ROOT/tests/stored/graph-1
  echo 'u ab--ba-a-b' | spell_frames -ab >spelled
  latgen-faster --acoustic-scale=1 "$graph/TLG.fst" ark:spelled ark:- |
    lattice-align-words-ctc "$graph" ark:- ark:- | lattice-to-ctm-conf --frame-shift=1 ark:- - |
    "$OSSICLE_ROOT/utils/int2sym.pl" -f 5 "$graph/words.txt" | cut -d ' ' -f 3-5 |
    expect_lines - '0.00 2.00 ab' '4.00 4.00 baa' '9.00 1.00 b'
  run -0 decode-faster --verbose=1 --acoustic-scale=1 "$graph/TLG.fst" ark:spelled ark,t:-
  expect_output 'mapped ' $'\nu 1 3 2 '
}

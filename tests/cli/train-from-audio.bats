#!/usr/bin/env bats
# Training straight from recordings, and the augmentation that needs them.
# shellcheck disable=SC2154 # ranks.bash sets $mpirun.

load common
load clips
load training
load ranks

# Twelve tunes of three notes, by two speakers. A note's pitch is its label.
setup() {
  local number id notes pitches=(- 400 1100 2500)
  enter_recipe_folder
  mkdir -p data conf exp
  for ((number = 10; number < 22; number++)); do
    id=s$((number / 16))-$number
    notes=($((number % 3 + 1)) $(((number + 1 + number % 2) % 3 + 1)) $((number % 3 + 1)))
    make_tune "wav/$id.wav" "${pitches[notes[0]]}" "${pitches[notes[1]]}" "${pitches[notes[2]]}" "$((number * 150))"
    echo "$id wav/$id.wav" >>data/wav.scp
    echo "$id ${id%-*}" >>data/utt2spk
    echo "$id ${notes[*]}" >>labels
  done
  # The audio is at 8 kHz, and so has to be resampled.
  write_lines conf/fbank.conf --sample-frequency=16000 --num-mel-bins=6 --high-freq=3800
  write_lines feats.conf '# fbank' "$(<conf/fbank.conf)"
  make_model 6
  net-copy --feature-config=feats.conf init.nnet described.nnet
  write_lines train.conf --opt-algorithm=AdamW --learn-rate=0.02 --num-sequence=3 --num-epochs=2 \
    --batch-order=random --cmvn=utterance --allow-untrained
  distortions=(--noise-prob=0.7 --babble-share=0.3 --reverb-prob=0.4 --telephone-prob=0.3 --perturb-speed=0.1)
}

# train_from TABLE [OPTION...] MODEL-OUT
train_from() { train-ctc --config=train.conf "${@:2:$#-2}" "$1" ark:labels described.nnet "${@: -1}"; }
from_audio() { train_from scp:data/wav.scp --from-audio "$@"; }

@test "audio trains to the bits that its stored features do, however it is listed" {
  local speakers=(--cmvn=speaker --utt2spk=ark:data/utt2spk)
  compute-model-feats described.nnet scp:data/wav.scp ark,scp:feats.ark,feats.scp
  utils/utt2spk_to_spk2utt.pl data/utt2spk >spk2utt
  compute-cmvn-stats --spk2utt=ark:spk2utt scp:feats.scp ark:cmvn.ark
  train_from scp:feats.scp "${speakers[@]}" --cmvn-stats=ark:cmvn.ark expected.nnet

  awk '{ print $1, $1, 0, -1 }' data/wav.scp >whole
  extract-segments scp:data/wav.scp whole ark:wav.ark
  awk '{ print $1, "cat", $2, "|" }' data/wav.scp >commands.scp
  for table in scp:data/wav.scp scp:commands.scp ark:wav.ark 'ark:cat wav.ark|'; do
    train_from "$table" --from-audio "${speakers[@]}" --cmvn-stats=ark:cmvn.ark out.nnet
    cmp expected.nnet out.nnet
  done
  from_audio "${speakers[@]}" --cache-dir=cache computed.nnet
  weights_agree 1e-5 expected.nnet computed.nnet
}

@test "segments are those of extract-segments, read in place or copied" {
  awk '{ print $1, "r" (NR % 2), NR / 50, 0.3 + NR / 40 }' data/wav.scp >segments
  write_lines files.scp 'r0 wav/s0-10.wav' 'r1 wav/s0-11.wav'
  write_lines commands.scp 'r0 cat wav/s0-10.wav |' 'r1 cat wav/s0-11.wav |'
  extract-segments scp:files.scp segments ark:- | compute-model-feats described.nnet ark:- ark:feats.ark
  train_from ark:feats.ark --valid-feats=ark:feats.ark --valid-labels=ark:labels expected.nnet
  for table in scp:files.scp scp:commands.scp; do
    train_from "$table" --from-audio --{,valid-}segments=segments --valid-feats="$table" \
      --valid-labels=ark:labels out.nnet
    cmp expected.nnet out.nnet
  done
}

@test "an unusable utterance is named and skipped, and an unreadable one stops the run" {
  head -c 4000 /dev/zero | wrap_samples wav/s0-10.wav
  printf 'abcdefgh' | wrap_samples wav/s0-11.wav
  run -0 from_audio out.nnet
  expect_output "skipping s0-10: its audio is digital silence" "(1 silent, 1 too short)" "on 10 utterances"
  truncate --size=500 wav/s0-12.wav
  rm wav/s0-13.wav
  run -1 from_audio other.nnet
  expect_output "s0-12: wav/s0-12.wav" "s0-13: wav/s0-13.wav" "2 of its utterances cannot be read"
  run -0 train_from scp,p:data/wav.scp --from-audio other.nnet
  expect_output "on 8 utterances"
}

@test "options that could not take effect are refused with the cure" {
  run -1 train-ctc --from-audio scp:data/wav.scp ark:labels init.nnet out.nnet
  expect_output "init.nnet does not say how its features are computed" --feature-config
  run -1 train_from ark:feats.ark --noise-prob=0.5 out.nnet
  expect_output "Give --from-audio=true"
  run -1 from_audio --noises=wav out.nnet
  expect_output "Give --noise-prob too"
  run -1 from_audio --noises=conf --noise-prob=1 out.nnet
  expect_output "--noises: conf has no recordings"
  run -1 from_audio --cmvn=speaker out.nnet
  expect_output "Give --utt2spk"
}

# bats test_tags=threads
@test "an augmented run resumes to the bit, and not with other audio or noises" {
  make_tune 'my noises/hum.wav' 100 120
  local options=("${distortions[@]}" '--noises=my noises' --consistency-weight=0.2 --num-threads=2
    --cmvn=speaker --utt2spk=ark:data/utt2spk)
  from_audio "${options[@]}" --num-epochs=4 expected.nnet
  options+=(--checkpoint-dir=ckpt)
  from_audio "${options[@]}" out.nnet
  mv wav moved
  sed -i 's, wav/, moved/,' data/wav.scp
  run -0 from_audio "${options[@]}" --num-epochs=4 out.nnet
  expect_output "carrying on from"
  cmp expected.nnet out.nnet

  options+=(--num-epochs=5)
  run -1 from_audio "${options[@]}" --min-snr=0 out.nnet
  expect_output "a run with --min-snr=5"
  make_tune 'my noises/more.wav' 200
  run -1 from_audio "${options[@]}" out.nnet
  expect_output "another set of noises"
  rm 'my noises/more.wav'
  make_tune moved/s1-21.wav 400 1100 400 500
  run -1 from_audio "${options[@]}" out.nnet
  expect_output "another version of the training features"
}

@test "two ranks share the audio, learn what one does, and hand their run over to one" {
  require_mpi
  awk '{ print $1, "cat", $2, "|" }' data/wav.scp >commands.scp
  awk '{ print $1, $1, 0, -1; print $1 "-unused", $1, 0, 0.2 }' data/wav.scp >segments
  printf '%s\n' "${distortions[@]}" --from-audio --segments=segments --cmvn=speaker \
    --utt2spk=ark:data/utt2spk --opt-algorithm=SGD --learn-rate=0.001 --num-sequence=12 \
    --max-skipped-share=0.6 >>train.conf
  train_from scp:commands.scp expected.nnet
  "${mpirun[@]}" -n 2 train-ctc-parallel --config=train.conf --sync=gradient --checkpoint-dir=ckpt \
    scp:commands.scp ark:labels described.nnet out.nnet </dev/null
  weights_agree 1e-4 expected.nnet out.nnet
  run -0 train_from scp:commands.scp --checkpoint-dir=ckpt --num-epochs=3 out.nnet
  expect_output "carrying on from"
  [ -z "$(find . -name 'ossicle-spool*')" ]
}

@test "the step takes audio if there are no features, or if the settings need it" {
  gzip <labels | tee exp/labels.tr.gz >exp/labels.cv.gz
  net-topology --input-dim=6 --output-dim=4 --num-layers=1 --cell-dim=12 >exp/nnet.proto
  echo --cmvn=speaker >>train.conf
  steps/train_ctc_parallel.sh --train-config train.conf data data exp
  run -0 net-model-info exp/final.nnet
  expect_output --num-mel-bins=6 --cmvn=speaker

  touch data/feats.scp
  echo --noise-prob=0.5 >noise.conf
  echo --config=noise.conf >>train.conf
  steps/train_ctc_parallel.sh --train-config train.conf data data exp
  grep -q -e --from-audio=true exp/log/train.log
}

@test "augment-audio adds noise at the ratio asked for, the same each time" {
  local options=(--noise-prob=1 --min-snr=10 --max-snr=10)
  write_lines out.scp 's0-10 noisy.wav'
  augment-audio "${options[@]}" 'scp:head -n 1 data/wav.scp|' scp:out.scp
  samples_of() { od --address-radix=n --skip-bytes=44 --format=d2 --width=2 --output-duplicates "$1"; }
  [ "$(paste <(samples_of wav/s0-10.wav) <(samples_of noisy.wav) |
    awk '{ speech += $1 ^ 2; noise += ($2 - $1) ^ 2 } END { printf "%d %.1f", NR, speech / noise }')" = '4800 10.0' ]
  augment-audio "${options[@]}" scp:data/wav.scp ark:noisy.ark
  tail -c +7 noisy.ark | cmp --bytes=9644 - noisy.wav
  augment-audio "${options[@]}" --seed=2 scp:data/wav.scp ark:other.ark
  run -1 cmp noisy.ark other.ark
}

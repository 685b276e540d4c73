#!/usr/bin/env bats
# Features, transforms and archives, against Kaldi's programs.

load common
load ../cli/audio

setup() {
  require_kaldi
  enter_recipe_folder
  make_wav a.wav 0.7
  make_wav b.wav 0.06
  write_lines wav.scp "a a.wav" "b b.wav"
  write_lines utt2spk "a s" "b s"
  write_lines spk2utt "s a b"
  kaldi compute-mfcc-feats scp:wav.scp ark:feats.ark
}

# agree TOLERANCE PROGRAM ARGUMENT...: both sides write the same table.
agree() {
  "${@:2}" ark,t:ours.txt
  kaldi "${@:2}" ark,t:kaldi.txt
  expect_close "$1" ours.txt kaldi.txt
}

# features_agree KIND FLAGS...: each argument is one set of flags.
features_agree() {
  local line flags
  for line in "${@:2}"; do
    read -ra flags <<<"$line"
    agree 0.01 "compute-$1-feats" --dither=0 "${flags[@]}" scp:wav.scp
  done
}

# kaldi_defaults PROGRAM: lists its options as NAME=DEFAULT in kaldi.defaults, or fails if it missed one.
kaldi_defaults() {
  kaldi "$1" --help 2>&1 | sed '/^Standard options/,$d' >kaldi.help
  grep -q Usage kaldi.help
  sed -nE 's/^  --([a-z0-9-]+) .*default = "?([^"]*)"?\)$/\1=\2/p' kaldi.help | sort >kaldi.defaults
  (($(wc -l <kaldi.defaults) == $(grep -c '^  --' kaldi.help)))
}

@test "every option of Kaldi's programs is accepted, with the same default" {
  local program
  for program in add-deltas apply-cmvn compute-cmvn-stats compute-{fbank,mfcc,spectrogram}-feats \
    copy-{feats,int-vector,matrix} extract-segments feat-to-{dim,len} {splice,subsample}-feats \
    wav-to-duration paste-feats {compute,process}-kaldi-pitch-feats; do
    kaldi_defaults "$program"
    "$OSSICLE_BIN/$program" --help >our.help
    sed -nE 's/^  --([a-z0-9-]+=[^ ]*).*/\1/p' our.help | sort >our.defaults
    comm -23 kaldi.defaults our.defaults | sed "s/^/$program --/" >>differences
  done
  # Only these have no default here. They are accepted, and cannot change a result.
  expect_lines differences \
    compute-fbank-feats\ --{debug-mel=false,max-feature-vectors=-1} \
    compute-mfcc-feats\ --{debug-mel=false,max-feature-vectors=-1} \
    "compute-spectrogram-feats --max-feature-vectors=-1" "wav-to-duration --read-entire-file=false" \
    compute-kaldi-pitch-feats\ --{max-frames-latency=0,recompute-frame=500}
  local option
  while read -r program option; do
    "$program" --help | grep -E -- "^  ${option%=*} +No effect"
  done <differences
}

@test "filterbanks agree under each option" {
  write_lines utt2warp "a 1.1" "b 0.9"
  features_agree fbank "" "--num-mel-bins=80 --use-energy" "--snip-edges=false" \
    "--use-energy --htk-compat --raw-energy=false --window-type=hamming" \
    "--use-energy --energy-floor=1e10 --window-type=hanning --use-power=false" \
    "--window-type=blackman --blackman-coeff=0.4 --low-freq=64 --high-freq=-400" \
    "--window-type=sine --round-to-power-of-two=false --subtract-mean" \
    "--window-type=rectangular --remove-dc-offset=false --preemphasis-coefficient=0" \
    "--frame-length=20.1 --frame-shift=7.3 --snip-edges=false --min-duration=0.5" \
    "--vtln-warp=0.85 --vtln-low=200 --vtln-high=7000" "--vtln-map=ark:utt2warp"
}

@test "MFCCs agree under each option" {
  features_agree mfcc "" "--htk-compat" "--use-energy=false --htk-compat --cepstral-lifter=0" \
    "--use-energy=false --num-mel-bins=40 --num-ceps=40 --low-freq=40 --high-freq=-200"
}

@test "spectrograms agree under each option" {
  features_agree spectrogram "" "--raw-energy=false --window-type=hamming --snip-edges=false" \
    "--energy-floor=1e10 --subtract-mean --preemphasis-coefficient=0" \
    "--frame-length=20 --round-to-power-of-two=false --window-type=hanning"
  # Bins reach a million, and Kaldi prints seven digits.
  agree 1 compute-spectrogram-feats --dither=0 --return-raw-fft scp:wav.scp
}

@test "features agree at other sample rates" {
  local rate
  for rate in 8000 22050 44100; do
    make_wav a.wav 0.3 "$rate"
    write_lines wav.scp "a a.wav"
    features_agree fbank "--sample-frequency=$rate --num-mel-bins=40"
  done
}

@test "features of real speech agree" {
  require_data an4/wav/an4test_clstk
  find "$OSSICLE_TEST_DATA/an4/wav/an4test_clstk" -type f | sort |
    awk 'NR % 4 == 0 { print "u" NR, $0 }' >source.scp
  awk '{ print $1, $1, 0, -1 }' source.scp |
    extract-segments scp:source.scp - ark,scp:speech.ark,wav.scp
  features_agree fbank "--num-mel-bins=40" "--num-mel-bins=80 --snip-edges=false"
  features_agree mfcc ""
}

@test "dither raises the floor by as much as Kaldi's" {
  make_wav faint.wav 30 16000 0.6
  write_lines wav.scp "u faint.wav"
  means() { compute-cmvn-stats ark:- - | copy-matrix --binary=false --scale=0.000333556 - - | sed -n 2p; }
  compute-fbank-feats --dither=5 scp:wav.scp ark:- | means >ours.txt
  kaldi compute-fbank-feats --dither=5 scp:wav.scp ark:- | means >kaldi.txt
  expect_close 0.15 ours.txt kaldi.txt
}

@test "segments are the same bytes, and have the same durations" {
  write_lines segments "s1 a 0.1 0.33333" "s2 a 0.20004 -1" "s3 a 0.5 0.9" "s4 a 0 2" "s5 b 0 -1"
  extract-segments scp:wav.scp segments ark:ours.ark
  kaldi extract-segments scp:wav.scp segments ark:kaldi.ark
  cmp ours.ark kaldi.ark
  agree 1e-6 wav-to-duration --read-entire-file ark:kaldi.ark
}

@test "CMVN agrees, with either side's statistics" {
  local side
  compute-cmvn-stats --spk2utt=ark:spk2utt ark:feats.ark ark:ours.ark
  kaldi compute-cmvn-stats --spk2utt=ark:spk2utt ark:feats.ark ark:kaldi.ark
  apply-cmvn --norm-vars --utt2spk=ark:utt2spk ark:ours.ark ark:feats.ark ark,t:all-ours.txt
  for side in ours kaldi; do
    agree 1e-4 apply-cmvn --norm-vars --utt2spk=ark:utt2spk "ark:$side.ark" ark:feats.ark
    expect_close 1e-4 all-ours.txt kaldi.txt
  done
  kaldi compute-cmvn-stats ark:feats.ark global.mat
  agree 1e-4 apply-cmvn --skip-dims=0:5 global.mat ark:feats.ark
  agree 1e-2 apply-cmvn --reverse --norm-vars global.mat ark:feats.ark
  write_lines small.txt "a [ 1 2" "3 4 ]"
  write_lines weights "a [ 0.5 2 ]"
  agree 0 compute-cmvn-stats --weights=ark:weights ark:small.txt
}

@test "the transforms agree" {
  agree 1e-4 add-deltas ark:feats.ark
  agree 1e-4 add-deltas --delta-order=3 --delta-window=3 --truncate=5 ark:feats.ark
  agree 1e-4 splice-feats ark:feats.ark
  agree 1e-4 splice-feats --left-context=0 --right-context=7 ark:feats.ark
  agree 1e-4 subsample-feats --n=3 --offset=4 ark:feats.ark
  agree 1e-4 subsample-feats --n=-2 ark:feats.ark
  agree 1e-4 copy-matrix --scale=0.1 --apply-softmax-per-row --apply-power=0.5 ark:feats.ark
  agree 1e-4 copy-matrix --apply-log ark:feats.ark
  agree 1e-4 copy-matrix --scale=0.01 --apply-exp ark:feats.ark
  agree 0 feat-to-len ark:feats.ark
  agree 0 feat-to-dim ark:feats.ark
}

@test "plain archives and scripts are the same bytes, and text reads both ways" {
  copy-feats ark:feats.ark ark,scp:f.ark,ours.scp
  cmp f.ark feats.ark
  kaldi copy-feats ark:feats.ark ark,scp:f.ark,kaldi.scp
  cmp ours.scp kaldi.scp
  sed '1s/$/[3:20]/; 2s/$/[0:1,2:5]/' kaldi.scp >ranges.scp
  agree 1e-4 copy-feats scp:ranges.scp
  copy-feats ark:feats.ark ark,t:- | kaldi copy-feats ark:- ark:- | cmp - feats.ark
  kaldi copy-feats ark:feats.ark ark,t,scp:text.ark,text.scp
  copy-feats scp:text.scp ark:ours.ark
  kaldi copy-feats scp:text.scp ark:- | cmp - ours.ark
}

@test "each side reads the other's compressed archives, by every method" {
  local method
  copy-matrix --scale=0.01 ark:feats.ark ark,t:plain.txt
  printf '%s\n' "constant [ 2 2 ]" "zeros [ $(printf '0 0 ; %.0s' {1..12})]" >>plain.txt
  copy-feats ark:plain.txt ark,t:tidy.txt
  local -A loss=([1]=0.01 [2]=0.01 [3]=1e-4 [5]=0.01)
  for method in 1 2 3 4 5 6 7; do
    local compress=(copy-feats --compress --compression-method="$method" ark:plain.txt)
    "${compress[@]}" ark,scp:ours.ark,ours.scp
    kaldi "${compress[@]}" ark,scp:kaldi.ark,kaldi.scp
    [[ $(wc -c <ours.ark) == $(wc -c <kaldi.ark) ]]
    agree 1e-5 copy-feats scp:kaldi.scp
    mv kaldi.txt by-kaldi.txt
    agree 1e-5 copy-feats scp:ours.scp
    if [[ -n ${loss[$method]-} ]]; then
      expect_close "${loss[$method]}" kaldi.txt tidy.txt
    else # A fixed range clips, and must clip as Kaldi's does.
      expect_close 0.004 kaldi.txt by-kaldi.txt
    fi
  done
}

@test "integer vectors and lone matrices are the same bytes" {
  local binary
  write_lines labels "a 1 -2 3" "b "
  cmp <(copy-int-vector ark:labels ark:-) <(kaldi copy-int-vector ark:labels ark:-)
  agree 0 copy-int-vector "ark:copy-int-vector ark:labels ark:- |"
  write_lines copy-int-vector.in "[ 1 -2 3 ]"
  write_lines copy-matrix.in "[ 1 2.5" "3 4 ]"
  for program in copy-int-vector copy-matrix; do
    for binary in true false; do
      kaldi "$program" --binary="$binary" "$program.in" kaldi.out
      "$program" --binary="$binary" kaldi.out - | cmp - kaldi.out
    done
  done
}

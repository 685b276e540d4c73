#!/usr/bin/env bats
# The feature programs.

load common
load audio

setup() {
  enter_recipe_folder
  make_wav "my audio/a.wav" 1
  make_wav "my audio/b.wav" 0.5
  write_lines wav.scp "a my audio/a.wav" "b cat 'my audio/b.wav' |"
  write_lines feats.txt "u1 [ 1 10" "3 30 ]" "u2 [ 5 50 ]"
}

# one_line: text tables from the standard input, with single spaces and no line ends.
one_line() { xargs; }

@test "filterbanks and MFCCs have a row for each frame" {
  compute-fbank-feats --num-mel-bins=40 --write-utt2dur=ark,t:dur scp:wav.scp ark,scp:f.ark,f.scp
  [[ $(feat-to-len scp:f.scp ark,t:- | one_line) == "a 98 b 48" ]]
  [[ $(feat-to-len ark:f.ark) == 146 ]]
  [[ $(feat-to-dim scp:f.scp -) == 40 ]]
  [[ $(one_line <dur) == "a 1 b 0.5" ]]
  [[ $(wav-to-duration scp:wav.scp ark,t:- | one_line) == "a 1 b 0.5" ]]
  [[ $(compute-mfcc-feats scp:wav.scp ark:- | feat-to-dim ark:- ark,t:- | one_line) == "a 13 b 13" ]]
}

@test "dither does not depend on the order of utterances" {
  compute-fbank-feats scp:wav.scp ark,scp:f.ark,f.scp
  compute-fbank-feats "scp:tail -n 1 wav.scp |" ark:alone.ark
  copy-feats "scp:tail -n 1 f.scp |" ark:- | cmp - alone.ark
}

@test "a wav.scp saved on Windows gives the same features" {
  printf '\xef\xbb\xbfa\tmy audio/a.wav \r\n\r\nb  cat "my audio/b.wav" |' >saved.scp
  cmp <(compute-fbank-feats scp:saved.scp ark:-) <(compute-fbank-feats scp:wav.scp ark:-)
}

@test "unusable audio is skipped by name, and counted" {
  make_wav short.wav 0.01
  make_wav silent.wav 1 16000 0
  make_wav slow.wav 1 8000
  : >empty.wav
  printf '%s\n' "c short.wav" "d silent.wav" "e empty.wav" "f slow.wav" "g none.wav" >>wav.scp
  run -0 compute-fbank-feats --max-skipped-share=1 scp,p:wav.scp ark:f.ark
  expect_output "skipping c:" "skipping d:" "skipping e:" "wav.scp:7: g:" \
    "skipping f: its sample rate is 8000 Hz, but --sample-frequency is 16000" \
    "2 utterances done, 5 skipped (1 at another sample rate, 1 empty, 1 silent, 1 too short, 1 unreadable)"
  run -1 compute-fbank-feats "scp:grep silent wav.scp |" ark:none.ark
  [[ ! -e none.ark ]]
}

@test "a failed command names the utterance and its status, and leaves no archive" {
  write_lines late.scp "a my audio/a.wav" "b cat 'my audio/b.wav'; exit 3 |"
  run -1 compute-fbank-feats scp:late.scp ark:out.ark
  expect_output "late.scp:2: b:" "status 3"
  make_wav c.wav 1
  write_lines stray.scp "c ./c.wav |"
  run -1 compute-fbank-feats scp:stray.scp ark:out.ark
  expect_output "stray.scp:1: c:" "status 126" 'remove the "|"'
  run ! compgen -G 'out.ark*'
}

@test "segments are cut at their times, and -1 is the end" {
  write_lines segments "s1 a 0.25 0.5" "s2 a 0.5 -1" "s3 b 0.1 0.9" "s4 b 0.1 2" "s5 b 0.2 0.21" \
    "s6 b 0.4 0.2" "s7 none 0 1" "s8 a 0 1 1"
  run -0 extract-segments --max-skipped-share=1 scp:wav.scp segments ark,scp:s.ark,s.scp
  expect_output "3 utterances done, 5 skipped" "skipping s"{4,5,6,7,8}:
  [[ $(wav-to-duration ark:s.ark ark,t:- | one_line) == "s1 0.25 s2 0.5 s3 0.4" ]]
  compute-fbank-feats --dither=0 scp:wav.scp ark,scp:f.ark,f.scp
  sed -n '1s/^a \(.*\)/s2 \1[50:97]/p' f.scp >part.scp
  [[ $(feat-to-len scp:part.scp) == 48 ]]
  compute-fbank-feats --dither=0 "scp:grep s2 s.scp |" ark:s2.ark
  copy-feats scp:part.scp ark:- | cmp - s2.ark
}

@test "a malformed segments line and a cut archive of audio are errors" {
  write_lines segments "s1 a 0 1" "s2 a 0,5 1"
  run -1 extract-segments scp:wav.scp segments ark:s.ark
  expect_output "segments:2: the start must be a number"
  [[ ! -e s.ark ]]
  head -n 1 segments | extract-segments scp:wav.scp - ark:s.ark
  run -1 compute-fbank-feats "ark:head -c 9000 s.ark |" ark:f.ark
  expect_output "s1: the audio ends early"
}

@test "CMVN works by utterance, by speaker and overall" {
  write_lines spk2utt "s u1 u2 gone"
  write_lines utt2spk "u1 s" "u2 s"
  compute-cmvn-stats ark:feats.txt ark:each.ark
  [[ $(apply-cmvn --norm-vars ark:each.ark ark:feats.txt ark,t:- | one_line) == \
    "u1 [ -1 -1 1 1 ] u2 [ 0 0 ]" ]]
  run -0 compute-cmvn-stats --spk2utt=ark:spk2utt ark:feats.txt ark:speakers.ark
  expect_output "skipping gone"
  [[ $(apply-cmvn --utt2spk=ark:utt2spk ark:speakers.ark ark:feats.txt ark,t:- | one_line) == \
    "u1 [ -2 -20 0 0 ] u2 [ 2 20 ]" ]]
  run -1 apply-cmvn ark:speakers.ark ark:feats.txt ark:out.ark
  expect_output "give --utt2spk"
  compute-cmvn-stats --binary=false ark:feats.txt all.mat
  [[ $(one_line <all.mat) == "[ 9 90 3 35 3500 0 ]" ]]
  [[ $(apply-cmvn --skip-dims=0 all.mat ark:feats.txt ark,t:- | one_line) == \
    "u1 [ 1 -20 3 0 ] u2 [ 5 20 ]" ]]
}

@test "deltas, splicing and subsampling take their options" {
  [[ $(add-deltas --truncate=1 --delta-order=1 --delta-window=1 ark:feats.txt ark,t:- | one_line) == \
    "u1 [ 1 1 3 1 ] u2 [ 5 0 ]" ]]
  [[ $(splice-feats --left-context=0 --right-context=1 ark:feats.txt ark,t:- | one_line) == \
    "u1 [ 1 10 3 30 3 30 3 30 ] u2 [ 5 50 5 50 ]" ]]
  [[ $(subsample-feats --n=2 --offset=1 ark:feats.txt ark,t:- | one_line) == "u1 [ 3 30 ]" ]]
  [[ $(subsample-feats --n=-3 ark:feats.txt ark:- | feat-to-len ark:-) == 9 ]]
}

@test "the copying programs take tables or plain files, but not one of each" {
  copy-feats --compress --compression-method=6 --write-num-frames=ark,t:frames ark:feats.txt ark:c.ark
  [[ $(one_line <frames) == "u1 2 u2 1" ]]
  [[ $(copy-matrix --scale=2 --apply-power=2 ark:c.ark ark,t:- | one_line) == \
    "u1 [ 4 400 36 3600 ] u2 [ 100 10000 ]" ]]
  [[ $(copy-matrix --binary=false --apply-softmax-per-row - - <<<"[ 900 900 ]" | one_line) == \
    "[ 0.5 0.5 ]" ]]
  [[ $(copy-int-vector - - <<<"[ 1 -2 ]" | copy-int-vector --binary=false - -) == "[ 1 -2 ]" ]]
  [[ $(copy-int-vector ark:- ark:- <<<"u 1 2" | copy-int-vector ark:- ark,t:-) == "u 1 2 " ]]
  run -1 copy-feats ark:feats.txt out.ark
  expect_output "Is ark: or scp: missing?"
  run -1 copy-feats --htk-in ark:feats.txt ark:-
  expect_output "--htk-in=true is not supported"
}

@test "a copy that changes no value may take the place of its source" {
  copy-feats ark:feats.txt ark:feats.txt
  run -1 copy-feats --compress ark:feats.txt ark:feats.txt
  run -1 copy-matrix --scale=0 ark:feats.txt ark:feats.txt
  [[ $(copy-matrix ark:feats.txt ark,t:- | one_line) == "u1 [ 1 10 3 30 ] u2 [ 5 50 ]" ]]
}

@test "memory does not grow with the corpus, nor beyond the features of a long recording" {
  # shellcheck disable=SC2016 # The inner shell expands its arguments.
  limited() { bash -c 'ulimit -d "$0" && exec "$@"' $(($1 * 1024)) "${@:2}"; }
  limited 50 compute-fbank-feats --help >/dev/null || skip "this build cannot start in 50 MB"
  make_wav ten.wav 10
  seq -f 'u%g ten.wav' 400 >many.scp # 128 MB of audio, and as much of features.
  limited 50 compute-fbank-feats --num-mel-bins=80 scp:many.scp ark:- |
    limited 50 add-deltas ark:- ark:- | limited 50 feat-to-len ark:- >frames
  expect_lines frames 399200

  { head -c 40 ten.wav && printf '\xff\xff\xff\xff'; } >header
  tail -c +45 ten.wav >samples
  write_lines hour.scp "hour cat header \$(yes samples | head -n 360) |" # 110 MB.
  limited 80 compute-fbank-feats scp:hour.scp ark:- | feat-to-len ark:- >frames
  expect_lines frames 359998
}

@test "feature configurations are compared by what they mean" {
  write_lines a.conf "# fbank" --num-mel-bins=40 --high-freq=-400
  printf '\xef\xbb\xbf# fbank\r\n--high_freq=7600.0\r\n--dither=0\r\n--use-power=T\r\n--num-mel-bins=40' >b.conf
  compare-feature-configs a.conf b.conf
  write_lines c.conf "# fbank" --num-mel-bins=40 --high-freq=-400 --frame-shift=20
  run -1 compare-feature-configs a.conf c.conf
  expect_output "a.conf has --frame-shift=10, but c.conf has --frame-shift=20."
  write_lines d.conf "# mfcc" --num-mel-bins=40 --high-freq=-400
  run -1 compare-feature-configs a.conf d.conf
  expect_output "a.conf has fbank, but d.conf has mfcc."
}

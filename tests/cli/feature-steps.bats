#!/usr/bin/env bats
# steps/make_fbank.sh, make_mfcc.sh, make_spectrogram.sh and compute_cmvn_stats.sh.

load common
load audio

setup() {
  enter_recipe_folder "$BATS_TEST_TMPDIR/my recipe"
  write_lines conf/fbank.conf "--num-mel-bins=40 # as EESEN"
  make_wav "my audio/a.wav" 0.5
  make_wav "my audio/silent.wav" 0.5 16000 0
  data="data/my set"
}

# one_speaker TABLE: gives $data the speaker s for the utterances of that table.
one_speaker() {
  awk '{ print $1, "s" }' "$data/$1" >"$data/utt2spk"
  utils/utt2spk_to_spk2utt.pl "$data/utt2spk" >"$data/spk2utt"
}

# make_data COUNT: that many utterances of a.wav.
make_data() {
  mkdir -p "$data"
  seq -f 'u%g my audio/a.wav' "$1" | LC_ALL=C sort >"$data/wav.scp"
  one_speaker wav.scp
}

@test "one speaker, more jobs than utterances, and spaces in every path" {
  make_data 2
  steps/make_fbank.sh --nj 8 "$data" "my logs" "my fbank"
  steps/compute_cmvn_stats.sh "$data" "my logs" "my fbank"
  utils/validate_data_dir.sh --no-text "$data"
  expect_lines "$data/utt2num_frames" "u1 48" "u2 48"
  expect_lines "$data/utt2dur" "u1 0.5" "u2 0.5"
  expect_lines "$data/frame_shift" 0.01
  expect_lines "$data/feats.conf" "# fbank" "--num-mel-bins=40 # as EESEN"
  printf '%s\n' "my fbank"/* | sed -E 's/[0-9a-f]{16}/SUM/' |
    expect_lines - "my fbank/"{cmvn,raw_fbank}"_my set.SUM."{ark,index}
  cd "$data"
  [[ $(apply-cmvn --utt2spk=ark:utt2spk scp:cmvn.scp scp:feats.scp ark:- | feat-to-dim ark:- -) == 40 ]]
}

@test "the number of jobs changes nothing" {
  make_data 30
  steps/make_fbank.sh --nj 3 --cmd "utils/run.pl --mem 1G" --compress false "$data"
  [[ $(find "$data/data" -name '*.ark' | wc -l) == 3 && -s "$data/log/make_fbank_my set.3.log" ]]
  compute-fbank-feats --config=conf/fbank.conf "scp:$data/wav.scp" ark:direct.ark
  copy-feats "scp:$data/feats.scp" ark:- | cmp - direct.ark
}

@test "MFCCs of segments, resampled, with a configuration that includes another" {
  make_wav "my audio/call.wav" 2 8000
  write_lines "$data/wav.scp" "call my audio/call.wav"
  write_lines "$data/segments" "1_2 call 0 0.5" "13_1 call 1 -1"
  LC_ALL=C sort -o "$data/segments" "$data/segments"
  one_speaker segments
  printf '\xef\xbb\xbf--frame_shift=20\r\n--num-ceps=7' >base.conf
  write_lines my.conf "--config=base.conf" "--use-energy=false"
  steps/make_mfcc.sh --mfcc-config my.conf "$data"
  expect_lines "$data/utt2num_frames" "13_1 49" "1_2 24"
  expect_lines "$data/frame_shift" 0.02
  expect_lines "$data/feats.conf" "# mfcc" --frame_shift=20 --num-ceps=7 --use-energy=false
  [[ $(feat-to-dim "scp:$data/feats.scp" -) == 7 ]]

  echo --allow-upsample=false >>my.conf
  run -1 steps/make_mfcc.sh --mfcc-config my.conf "$data"
  expect_output "8000 Hz"
}

@test "spectrograms have Deep Speech 2's 160 bins on request, and are not warped" {
  make_data 2
  write_lines conf/spectrogram.conf --frame-length=20 --round-to-power-of-two=false --num-bins=160
  write_lines "$data/spk2warp" "s 1.1"
  run -0 steps/make_spectrogram.sh "$data"
  expect_output "warp factors of $data are not used"
  expect_lines "$data/utt2num_frames" "u1 49" "u2 49"
  head -n 1 "$data/feats.conf" | expect_lines - "# spectrogram"
  [[ $(feat-to-dim "scp:$data/feats.scp" -) == 160 ]]
}

@test "skipped utterances are reported, and return once they are mended" {
  make_data 3
  write_lines "$data/wav.scp" "u1 my audio/a.wav" "u2 my audio/silent.wav" "u3 exit 7 |"
  run -1 steps/make_fbank.sh --nj 3 "$data"
  expect_output "skipping u2" "u3:" "status 7" "2 of 3 utterances got no features" fix_data_dir.sh
  run -1 steps/compute_cmvn_stats.sh "$data"
  expect_output "skipping u2" "2 of the 3 utterances"
  utils/fix_data_dir.sh "$data"
  steps/compute_cmvn_stats.sh "$data"
  make_data 3
  steps/make_fbank.sh "$data"
  expect_lines "$data/utt2num_frames" "u1 48" "u2 48" "u3 48"
  [[ ! -e $data/cmvn.scp && -e $data/.backup/cmvn.scp ]]
}

@test "silent audio is skipped with status 0, on a second run too, and can be dropped" {
  make_data 2
  sed -i '/^u2/s/a.wav/silent.wav/' "$data/wav.scp"
  for outcome in Made "up to date"; do
    run -0 steps/make_fbank.sh "$data"
    expect_output "1 of 2 utterances got no features" "$outcome"
  done
  utils/fix_data_dir.sh "$data"
  expect_lines "$data/utt2spk" "u1 s"
}

@test "audio that is cut short is named, the rest is written, and every run fails" {
  make_data 30
  head -c 9000 "my audio/a.wav" >"my audio/cut.wav"
  sed -i '/^u7 /s/a.wav/cut.wav/' "$data/wav.scp"
  for _ in first second; do
    run -1 steps/make_fbank.sh --nj 2 "$data"
    expect_output "u7: my audio/cut.wav" "damaged or cannot be read"
    [ "$(feat-to-len "scp:$data/feats.scp" ark,t:- | grep -c ' 48')" = 29 ]
  done
  expect_lines "$data/feats.skipped" u7
}

@test "a missing recording that is all of one job costs no other job's segments" {
  write_lines "$data/wav.scp" "a my audio/a.wav" "b gone.wav"
  printf '%s 0 0.3\n' a{0..9}' a' b{0..9}' b' >"$data/segments"
  one_speaker segments
  run -1 steps/make_fbank.sh --nj 2 "$data"
  expect_output gone.wav
  expect_lines "$data/utt2num_frames" a{0..9}' 28'
}

@test "speech on the second channel is kept, and --channel reaches segments" {
  command -v ffmpeg >/dev/null || skip "ffmpeg is not installed"
  ffmpeg -nostdin -v error -i "my audio/a.wav" -af 'pan=stereo|c1=c0' right.wav
  write_lines "$data/wav.scp" "call right.wav"
  one_speaker wav.scp
  steps/make_fbank.sh "$data"
  expect_lines "$data/utt2num_frames" "call 48"
  write_lines "$data/segments" "u1 call 0 0.3"
  one_speaker segments
  echo --channel=1 >>conf/fbank.conf
  steps/make_fbank.sh "$data"
  expect_lines "$data/utt2num_frames" "u1 28"
  echo --channel=0 >>conf/fbank.conf
  run -1 steps/make_fbank.sh "$data"
  expect_output silen
}

@test "a configuration saved as UTF-16, with quoted values, gives the same tables" {
  make_data 1
  write_lines "my base.conf" '--frame-shift="20"'
  printf -- '--config="my base.conf"\r\n' | iconv -t UTF-16 >conf/fbank.conf
  steps/make_fbank.sh "$data"
  expect_lines "$data/frame_shift" 0.02
  expect_lines "$data/utt2num_frames" "u1 24"
}

@test "losing much of the corpus fails the step" {
  make_data 20
  sed -i '/^u1/s/a.wav/silent.wav/' "$data/wav.scp"
  run -1 steps/make_fbank.sh --nj 1 "$data"
  expect_output "11 of 20 utterances" "more than 5%"
}

@test "a bad or missing configuration stops the step, and leaves no feats.scp" {
  make_data 1
  write_lines conf/fbank.conf "--num-mel-bin=40"
  run -1 steps/make_fbank.sh "$data"
  expect_output "conf/fbank.conf:1: there is no option --num-mel-bin."
  [[ ! -e $data/feats.scp ]]
  run -1 steps/make_mfcc.sh "$data"
  expect_output "cannot find conf/mfcc.conf"
  steps/make_mfcc.sh --mfcc-config '' "$data"
  expect_lines "$data/feats.conf" "# mfcc"
}

@test "spk2warp is applied, and fake statistics change nothing" {
  make_data 1
  write_lines "$data/spk2warp" "s 0.9"
  steps/make_fbank.sh --compress false "$data"
  steps/compute_cmvn_stats.sh --fake "$data"
  compute-fbank-feats --config=conf/fbank.conf --vtln-warp=0.9 "scp:$data/wav.scp" ark:direct.ark
  apply-cmvn --norm-vars "--utt2spk=ark:$data/utt2spk" "scp:$data/cmvn.scp" "scp:$data/feats.scp" \
    ark:- | cmp - direct.ark
}

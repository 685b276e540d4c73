#!/usr/bin/env bats
# Pitch features and paste-feats, against Kaldi's programs.

load common
load ../cli/audio

# speech: lists three Mandarin sentences in wav.scp.
speech() {
  require_data mandarin/thchs30
  for number in 56 57 58; do echo "$number $OSSICLE_TEST_DATA/mandarin/thchs30/A4_$number.wav"; done >wav.scp
}

# tracks_agree MOST-VOICED MOST-OTHERS FLAG...: at most those shares of the clearly voiced frames, and
# of the others, get another pitch than Kaldi's, none by more than 5%. The rest get the same NCCF.
tracks_agree() {
  compute-kaldi-pitch-feats "${@:3}" scp:wav.scp ark,t:ours.txt
  kaldi compute-kaldi-pitch-feats "${@:3}" scp:wav.scp ark,t:kaldi.txt
  paste {kaldi,ours}.txt | tr -d ']' | awk -v voiced="$1" -v others="$2" '
    function differ(a, b, tolerance) { return (a - b) ^ 2 > tolerance ^ 2 }
    NF != 4 || (/\[/ && $1 != $3) { bad++ }
    /\[/ { next }
    { kind = $1 > 0.7; frames[kind]++ }
    differ($4 / $2, 1, 0.05) { bad++ }
    differ($4 / $2, 1, 1e-4) { moved[kind]++; next }
    differ($1, $3, 1e-3) { bad++ }
    END {
      printf "%d bad; moved: %d of %d voiced, %d of %d others\n", bad, moved[1], frames[1], moved[0], frames[0]
      exit bad || !frames[1] || moved[1] > voiced * frames[1] || moved[0] > others * frames[0]
    }'
}

# Under the ballast, the costs of a quiet frame's pitches differ by less than Kaldi's single precision
# can tell, so its rounding picks among them. Without the ballast there is no such excuse.
@test "pitch tracks of real speech agree" {
  speech
  tracks_agree 0.001 0.001 --nccf-ballast=0
  tracks_agree 0.001 0.001 --nccf-ballast=0 --snip-edges=false --min-f0=70 --max-f0=300 --soft-min-f0=20 \
    --penalty-factor=0.3 --preemphasis-coefficient=0.5 --frame-length=30 --frame-shift=12.5 --delta-pitch=0.01 \
    --lowpass-cutoff=800 --lowpass-filter-width=3 --resample-frequency=3200 --upsample-filter-width=4
  tracks_agree 0.02 0.15
  for rate in 8000 44100; do
    convert -i "$OSSICLE_TEST_DATA/mandarin/thchs30/A4_56.wav" -ar "$rate" resampled.wav
    write_lines wav.scp "a resampled.wav"
    tracks_agree 0.003 0.003 --nccf-ballast=0 --sample-frequency="$rate"
  done
}

@test "the features of a pitch track agree under each option" {
  make_wav a.wav 2.5
  make_wav b.wav 0.03
  write_lines wav.scp "a a.wav" "b b.wav"
  kaldi compute-kaldi-pitch-feats scp:wav.scp ark:track.ark
  for line in "" "--add-raw-log-pitch --add-pov-feature=false --delay=3 --delta-window=3" \
    "--pov-scale=1 --pov-offset=1 --pitch-scale=3 --delta-pitch-scale=5 --normalization-left-context=9" \
    "--add-delta-pitch=false --normalization-right-context=0"; do
    read -ra flags <<<"--delta-pitch-noise-stddev=0 $line"
    process-kaldi-pitch-feats "${flags[@]}" ark:track.ark ark,t:ours.txt
    kaldi process-kaldi-pitch-feats "${flags[@]}" ark:track.ark ark,t:kaldi.txt
    expect_close 1e-4 {ours,kaldi}.txt
  done
}

@test "the step gives what Kaldi's four programs do" {
  speech
  install -D wav.scp data/wav.scp
  awk '{ print $1, $1 }' wav.scp | tee data/spk2utt >data/utt2spk
  write_lines conf/fbank.conf --num-mel-bins=40 --dither=0
  write_lines conf/pitch.conf --sample-frequency=16000 --frame-length=25 --nccf-ballast=0
  write_lines conf/process.conf --delta-pitch-noise-stddev=0
  steps/make_fbank_pitch.sh --compress false --pitch-postprocess-config conf/process.conf data
  copy-feats scp:data/feats.scp ark,t:ours.txt
  kaldi compute-fbank-feats --config=conf/fbank.conf scp:wav.scp ark:fbank.ark
  kaldi compute-kaldi-pitch-feats --config=conf/pitch.conf scp:wav.scp ark:- |
    kaldi process-kaldi-pitch-feats --config=conf/process.conf ark:- ark:- |
    kaldi paste-feats --length-tolerance=2 ark:fbank.ark ark,s,cs:- ark,t:kaldi.txt
  expect_close 0.02 {ours,kaldi}.txt
}

@test "paste-feats keeps, cuts and skips the same utterances" {
  write_lines one 'a [ 1 2' '3 4 ]' 'b [ 5 6' '7 8' '9 0 ]' 'c [ 1 1 ]' 'd [ 2 2 ]' 'e [ 3 3 ]'
  write_lines two 'a [ 11' '12 ]' 'b [ 13' '14 ]' 'd [ 15' '16' '17 ]' 'e [ 18 ]'
  for tolerance in 0 1 2; do
    paste-feats --max-skipped-share=1 --length-tolerance="$tolerance" ark:{one,two,one} ark:ours.ark
    kaldi paste-feats --length-tolerance="$tolerance" ark:{one,two,one} ark:kaldi.ark
    cmp {ours,kaldi}.ark
  done
  write_lines matrix '[ 1 2' '3 4 ]'
  paste-feats matrix matrix ours.mat
  kaldi paste-feats matrix matrix kaldi.mat
  cmp {ours,kaldi}.mat
}

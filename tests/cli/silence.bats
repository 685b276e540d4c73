#!/usr/bin/env bats
# Words do not depend on the pauses around them. The model hears "do" or "ti" where a low or a high
# note stands far enough above the mean, so a mean that counted the pauses would give other words.

load common
load clips

setup() {
  enter_recipe_folder
  mkdir exp
  write_lines conf/fbank.conf --sample-frequency=8000 --num-mel-bins=3
  write_lines exp/final.nnet 'ossicle-model 1' \
    'topology lines 2' '<AffineTransform> <InputDim> 3 <OutputDim> 3' '<Softmax> <InputDim> 3 <OutputDim> 3' \
    'features lines 3' '# fbank' "$(<conf/fbank.conf)" 'pipeline lines 2' --cmvn=speaker --norm-vars=false \
    'units lines 2' 'do' ti 'weights numbers 12' '0 0 0  4 0 0  0 0 4  12 0 0' 'checksum none'
  write_lines dict/lexicon.txt 'do do' 'ti ti'
  prepare-lang dict lang
  printf '%s\n' 'do ti' 'ti do' | train-ngram-lm - - | compile-ctc-graph lang - graph
}

# record FILE PART...: a part is "phrase", which is "do ti" in 1 s, or SOUND:SECONDS.
record() {
  perl - "${@:2}" <<'END' | wrap_samples "$1"
srand 1;
my $note = sub { my ($hz, $i) = @_; 9000 * sin(3.14159 * $i / 1600) * sin(6.283185 * $hz * $i / 8000) };
my %at = (
  silence => sub { 0 },
  hiss    => sub { rand(8) - 4 },
  hum     => sub { 300 * sin(6.283185 * 50 * $_[0] / 8000) },
  phrase  => sub {
    my $i = $_[0] % 4000 - 1200;
    rand(400) - 200 + ($i >= 0 && $i < 1600 ? $note->($_[0] < 4000 ? 350 : 3000, $i) : 0);
  },
);
for (@ARGV) {
  my ($sound, $seconds) = split /:/;
  print pack 's<*', map { $at{$sound}->($_) } 0 .. 8000 * ($seconds // 1) - 1;
}
END
}

# make_set DATA-DIR WAV...: of one speaker.
make_set() {
  local file
  mkdir "$1"
  for file in "${@:2}"; do echo "${file%.wav} $file"; done | LC_ALL=C sort >"$1/wav.scp"
  awk '{ print $1, "s" }' "$1/wav.scp" >"$1/utt2spk"
  utils/utt2spk_to_spk2utt.pl "$1/utt2spk" >"$1/spk2utt"
  steps/make_fbank.sh "$1"
  steps/compute_cmvn_stats.sh "$1"
}

decode() {
  steps/decode_ctc.sh --nj 1 --skip-scoring true --acoustic-scales 1 graph "$1" "exp/decode_$1" >&2
  cat "exp/decode_$1/hyp_1.txt"
}

words() { transcribe "$@" | cut -s -f 2-; }

@test "transcribe gives the same words whatever comes before, after and between" {
  for sound in silence hiss hum; do
    for seconds in 0.5 3 30; do
      record "$sound-$seconds.wav" "$sound:$seconds" phrase "$sound:$seconds" phrase "$sound:$seconds"
    done
  done
  words --graph=graph exp/final.nnet ./*.wav >heard
  [ "$(grep -cx 'do ti do ti' heard)" = 9 ]
}

@test "words keep their times across pauses" {
  record long.wav hiss:2 phrase silence:40 phrase hum:70 phrase
  for graph in '' graph; do
    transcribe --graph="$graph" --format=ctm exp/final.nnet long.wav |
      awk '{ printf "%s %.1f\n", $5, $3 + $4 / 2 - 0.05 } $4 > 0.3 { exit 1 }' |
      expect_lines - 'do 2.2' 'ti 2.7' 'do 43.2' 'ti 43.7' 'do 114.2' 'ti 114.7'
  done
}

@test "the steps give the same words too, where statistics with the pauses would not" {
  record a.wav silence:3 phrase hum:1
  record b.wav hiss:30 phrase hiss:0.5 phrase
  make_set data a.wav b.wav
  decode data | expect_lines - 'a do ti' 'b do ti do ti'

  compute-cmvn-stats --skip-pauses=false scp:data/feats.scp ark:- |
    net-output-extract --skip-pauses=false --cmvn-stats=ark:- exp/final.nnet scp:data/feats.scp ark:scores
  decode-faster graph/TLG.fst ark:scores ark,t:- | utils/int2sym.pl -f 2- graph/words.txt >counted
  run -1 grep -x 'a do ti' counted
}

@test "scores cover the pauses, with blanks" {
  record a.wav hiss:2 phrase silence:1
  make_set data a.wav
  net-output-extract --speaker-stats=false exp/final.nnet scp:data/feats.scp ark,t:- |
    awk 'NR > 1 { frames++; certain += $1 == 1 && $2 < 1e-20 } END { print frames, certain }' |
    expect_lines - '398 300'
}

@test "a minute without speech gives no words" {
  record hiss.wav hiss:60
  record hum.wav hum:60
  record mixed.wav hum:20 silence:20 hiss:20
  record silence.wav silence:60
  transcribe --graph=graph exp/final.nnet {hiss,hum,mixed,silence}.wav |
    expect_lines - {hiss,hum,mixed,silence}.wav
  make_set data {hiss,hum,mixed}.wav
  decode data | tr -d ' ' | expect_lines - hiss hum mixed
}

@test "features of other settings than the model's are refused" {
  record a.wav phrase
  echo --low-freq=100 >>conf/fbank.conf
  make_set data a.wav
  run -1 net-output-extract --speaker-stats=false exp/final.nnet scp:data/feats.scp ark:scores
  expect_output --low-freq data/feats.conf
  [ ! -e scores ]
}

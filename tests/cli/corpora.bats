#!/usr/bin/env bats

load common

prompts() { "$OSSICLE_ROOT/egs/prompts/local/prepare_data.sh" "$@"; }
an4() { "$OSSICLE_ROOT/egs/an4/local/$1.sh" "${@:2}"; }
sentences() { cut -d' ' -f2- "$@"; }

validate_sets() {
  local set
  for set in train dev test; do utils/validate_data_dir.sh --no-feats "data/$set"; done
}

make_prompts() {
  local name
  write_lines dictionary "press P R EH1 S" "or AO1 R" "or(2) ER0" "one W AH1 N" "two T UW1" \
    "star S T AA1 R" "pound P AW1 N D # a weight" "unused Y UW1"
  write_lines "my prompts/core-sounds-en.txt" "; A comment" "" "a: Press 1 or 2." \
    "b: Press 2, or #!" "c: press one or two" "d: Press * or 1" "e: Press # or *" "beep: [one]" \
    "long: Press 12" "odd: Press xyzzy" "silent: Press" "z/1: One"
  mkdir "my prompts/z"
  for name in a b c d e beep long odd z/1; do touch "my prompts/$name.wav"; done
}

make_an4() {
  local speaker
  mkdir -p an4/etc an4/wav/test
  for speaker in f{a,b,c} m{a,b,c,d,e}; do
    mkdir "an4/wav/$speaker"
    touch "an4/wav/$speaker/an1-$speaker-b.wav"
    echo "$speaker/an1-$speaker-b" >>an4/etc/an4_train.fileids
    echo "<s> A ${speaker^^} </s> (an1-$speaker-b)" >>an4/etc/an4_train.transcription
  done
  touch an4/wav/test/an2-fz-b.flac
  printf 'test/an2-fz-b\r\n' >an4/etc/an4_test.fileids
  printf 'GO (an2-fz-b)\r\n' >an4/etc/an4_test.transcription
  write_lines an4/etc/an4.dic "A     AH" "A(2)  EY" "GO    G OW"
}

@test "prompts are normalised and divided, and the LM text has no test sentence" {
  make_prompts
  prompts --corpus "my prompts" --dictionary dictionary data
  validate_sets
  expect_lines data/test/text "allison-a press one or two"
  expect_lines data/dev/text "allison-e press pound or star"
  expect_lines data/test/wav.scp "allison-a $(pwd -P)/my prompts/a.wav"
  sentences data/train/text |
    expect_lines - "press two or pound" "press one or two" "press star or one" one
  expect_lines data/local/lm_text "press two or pound" "press star or one" one
  expect_lines data/local/dict/lexicon.txt "one W AH N" "or AO R" "or ER" "pound P AW N D" \
    "press P R EH S" "star S T AA R" "two T UW"
}

@test "Debian's prompts give the published test set, and an unseen development set" {
  [[ -d /usr/share/asterisk/sounds/en_US_f_Allison && -d /usr/share/pocketsphinx &&
    -f /usr/share/doc/asterisk-core-sounds-en/core-sounds-en.txt.gz ]] ||
    skip "the demo's packages are not installed with their doc folders"
  prompts data
  validate_sets
  [ "$(sentences data/test/text | wc -lw | xargs)" = "28 241" ]
  run -1 grep -wFf <(sentences data/dev/text data/test/text) data/local/lm_text
  run -1 grep -xFf <(sentences data/dev/text) <(sentences data/train/text data/test/text)
}

@test "AN4 is divided by speaker, from WAV or FLAC" {
  make_an4
  an4 prepare_data an4 data
  validate_sets
  expect_lines data/train/text "fb-an1-b A FB" "mc-an1-b A MC"
  expect_lines data/local/lm_text "A FB" "A MC"
  expect_lines data/test/wav.scp "fz-an2-b $(pwd -P)/an4/wav/test/an2-fz-b.flac"
  expect_lines data/local/dict/lexicon.txt "A EY" "A AH" "GO G OW"
}

@test "an incomplete AN4 is refused" {
  make_an4
  rm an4/wav/fb/*
  run -1 an4 prepare_data an4 data
  expect_output "an4_train.transcription:2: there is no" an1-fb-b.wav
  [ ! -e data ]
}

@test "the real AN4 gives the standard test set and six development speakers" {
  require_data an4
  an4 prepare_data "$OSSICLE_TEST_DATA/an4" data
  validate_sets
  [ "$(sentences data/test/text | wc -lw | xargs)" = "130 773" ]
  [ "$(cut -c1 data/dev/spk2utt | xargs)" = "f f m m m m" ]
  [ "$(wc -l <data/train/spk2utt)" = 68 ]
  [ "$(cat data/{train,dev}/text | wc -l)" = 948 ]
}

@test "THCHS-30's ids are padded as Kaldi's are" {
  local name set
  for name in A2_0 A2_100 A2_56 A11_7; do
    write_lines "thchs/data/$name.wav.trn" "绿 是" "lv4 shi4"
    for set in train dev test; do write_lines "thchs/$set/$name.wav"; done
  done
  "$OSSICLE_ROOT/egs/thchs30/local/make_sets.pl" thchs data
  expect_lines data/train/spk2utt "A02 A02_000 A02_056 A02_100" "A11 A11_007"
  grep -x "A02_056 thchs/train/A2_56.wav" data/train/wav.scp
}

@test "LibriSpeech's held-out utterances leave the training set" {
  local file
  for file in big/{1,2,3} dev/{2,3} test/3; do
    write_lines "libri/$file-7.trans.txt" "${file#*/}-7-0 WORD"
    touch "libri/$file-7-0.flac"
  done
  utils/lib/librispeech_sets.pl libri data dev test big
  cat data/{train,dev,test}/text | expect_lines - {1,2,3}"-7-0 WORD"
}

@test "no corpus or lexicon of the user's is written over" {
  local egs=$OSSICLE_ROOT/egs lexicon=data/local/dict/lexicon.txt
  make_prompts
  install -D dictionary "$lexicon"
  run -1 prompts --corpus "my prompts" --dictionary "$lexicon" data
  expect_output "would replace $lexicon"
  run -1 utils/prepare_librispeech.sh --corpus . --lm dictionary --lexicon "$lexicon" data
  expect_output "would replace $lexicon"
  run -1 "$egs/thchs30/local/make_sets.pl" "$PWD/data" data
  expect_output "into the corpus"
  cmp dictionary "$lexicon"
}

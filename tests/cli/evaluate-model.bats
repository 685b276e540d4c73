#!/usr/bin/env bats
# steps/evaluate_model.sh, outside any recipe's folder. The model writes capitals, and the corpus has
# sentences such as "Go no on."
load common
load miniature
load hub

setup_file() {
  enter_recipe_folder "$BATS_FILE_TMPDIR"
  make_miniature_folder corpus
  rm corpus/m* corpus/f[cdz]*
  make_tone_model tones
  export OSSICLE_MODEL_CACHE=$BATS_FILE_TMPDIR/converted
}

setup() {
  cd "$BATS_TEST_TMPDIR" || return
  cp -r "$BATS_FILE_TMPDIR/corpus" 'my corpus'
  model=$BATS_FILE_TMPDIR/tones
}

evaluate() { "$OSSICLE_ROOT/steps/evaluate_model.sh" --nj 2 "$@"; }

@test "a manifest is scored whatever its case and punctuation, with the words that transcribe gives" {
  echo 'path,sentence' >list.csv
  for text in my\ corpus/*.txt; do echo "${text%txt}wav,\"$(<"$text")\""; done >>list.csv
  sed -i '2s/\."/, Extra!"/' list.csv
  run -0 evaluate "$model" list.csv 'the scores'
  [[ ${lines[-1]} == '%WER 2.70 [ 1 / 37, 0 ins, 1 del, 0 sub ] 95% CI ['*'] over 12 utterances' ]]
  diff <(transcribe "$model" my\ corpus/*.wav | cut -f 2) <(cut -d ' ' -f 2- 'the scores/hyp_greedy.txt')
  grep -E '^1 +extra +\*\*\*$' 'the scores/errors.txt'
}

@test "segments are cut from paths that are relative to the caller, and an unreadable one counts as errors" {
  read -r word _ <'my corpus/fa 1.txt'
  cp 'my corpus/fa 1.wav' a.wav
  echo RIFF >damaged.wav
  write_lines data/wav.scp 'a a.wav' 'b damaged.wav'
  write_lines data/segments "a1 a 0 0.$((${#word} + 2))" 'b1 b 0 1'
  write_lines data/text "a1 $word" 'b1 go'
  write_lines data/utt2spk 'a1 a' 'b1 b'
  write_lines data/spk2utt 'a a1' 'b b1'
  run -0 evaluate --nj 1 "$model" data out
  expect_output 'such as b1' '%WER 50.00 [ 1 / 2, 0 ins, 1 del'
}

@test "the words that a language model lacks are counted, and a failed run leaves no result" {
  echo 'GO ON NO' | train-ngram-lm - lm.arpa.gz
  run -0 evaluate --lm lm.arpa.gz "$model" 'my corpus' out
  grep -F "[ $(cat my\ corpus/*.txt | grep -oi gong | wc -l) / 36, 1 different," out/errors.txt
  echo --no-such-option >search.conf
  run -1 evaluate --lm lm.arpa.gz --search-config search.conf "$model" 'my corpus' out
  [[ ! -e out/wer_prefix && ! -e out/scored ]]
}

@test "a cluster's jobs need no cache of converted models" {
  write_lines node.sh '#!/bin/sh' 'OSSICLE_MODEL_CACHE=/dev/null/none exec run.pl "$@"'
  chmod +x node.sh
  run -0 evaluate --cmd ./node.sh --cer true "$model" 'my corpus' out
  [[ ${lines[-1]} == '%CER 0.00 '* ]]
  grep -q model.nnet out/log/decode.1.log
}

@test "what is given wrongly is named, and no input is written to" {
  run -1 evaluate tiny/tones 'my corpus' out
  expect_output 'write hf:OWNER/NAME'
  run -1 evaluate --lm a --graph b "$model" 'my corpus' out
  expect_output 'not both'
  run -1 evaluate "$model" 'my corpus' 'my corpus'
  expect_output 'is an input'
  diff -r 'my corpus' "$BATS_FILE_TMPDIR/corpus"
}

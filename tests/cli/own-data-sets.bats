#!/usr/bin/env bats
# How the own_data recipe makes its training, development and test sets.

load common
load audio
load miniature

setup_file() {
  cd "$BATS_FILE_TMPDIR" || return
  for n in {10..49}; do
    make_wav "rec/$n.wav" "0.1$n"
    echo "Word $n!" >"rec/$n.txt"
  done
}

setup() {
  copy_recipe own_data "$BATS_TEST_TMPDIR/recipe"
  cp -r "$BATS_FILE_TMPDIR/rec" .
}

words_of() { cut -d ' ' -f 3 "$@" | sort; }

@test "a corpus in data/train stays as it is, however often the recipe runs" {
  utils/import_data.sh rec data/train
  cp -r data/train before
  for _ in 1 2; do local/prepare_data.sh data/train '' '' data; done
  diff -r before data/train
  words_of data/derived/{train,dev,test}/text | expect_lines - {10..49}
  grep -x '10 word 10' data/derived/train/text
  run -1 local/prepare_data.sh data/derived/train '' '' data
  expect_output "is one of the sets that this recipe writes"
}

@test "a set that the recipe made is left alone once it is a source" {
  local/prepare_data.sh rec '' '' data
  cp -r data/test before
  ln -s data/test link
  local/prepare_data.sh rec link '' data
  diff -r before data/test
  diff before/text data/derived/dev/text
}

@test "no recording is in two sets, as itself or as a copy" {
  mkdir rec/test dev
  mv rec/4[5-9].* rec/test
  for n in 10 11 45; do
    cp "$BATS_FILE_TMPDIR/rec/$n.wav" "dev/copy$n.wav"
    echo "Corrected $n" >"dev/copy$n.txt"
  done
  local/prepare_data.sh rec dev rec/test data
  words_of data/train/text | expect_lines - {12..44}
  words_of data/dev/text | expect_lines - 10 11
  words_of data/test/text | expect_lines - {45..49}
  run -1 local/prepare_data.sh rec '' rec data
  expect_output "none is left"
}

@test "a duplicate within the corpus is not on both sides of what is held out" {
  for n in {10..49}; do
    cp "rec/$n.wav" "rec/$n-again.wav"
    cp "rec/$n.txt" "rec/$n-again.txt"
  done
  local/prepare_data.sh rec '' '' data
  for name in train dev test; do words_of "data/$name/text" | uniq; done | sort | expect_lines - {10..49}
}

@test "a small test set is spelled by the rules of the corpus's language" {
  echo "Işık İzmir'de ışık" >rec/10.txt
  make_wav test/1.wav 0.3
  echo ILIK >test/1.txt
  local/prepare_data.sh rec '' test data
  expect_lines data/test/text '1 ılık'
}

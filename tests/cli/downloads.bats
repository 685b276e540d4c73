#!/usr/bin/env bats
# The recipes' downloads, from a server of this test's own.

load common
load launchers

setup() {
  enter_recipe_folder "$BATS_TEST_TMPDIR/recipe"
  mkdir -p data_thchs30 18
  head -c 3000 /dev/urandom >data_thchs30/content
  tar -czf 18/data_thchs30.tgz data_thchs30
  md5sum 18/data_thchs30.tgz >sums
  "$BATS_TEST_DIRNAME/flaky-server.pl" >port 3>&- &
  server=$!
  eventually test -s port
  site=http://127.0.0.1:$(<port)
  export no_proxy=127.0.0.1
  stand_in sleep :
}

teardown() { kill "$server"; }

thchs() { "$OSSICLE_ROOT/egs/thchs30/local/download.sh" --checksums sums --url "$@" got/corpus; }
an4() { "$OSSICLE_ROOT/egs/an4/local/download.sh" --url "$site/good/$1" "${@:2}" got/an4; }

expect_corpus() {
  diff -r data_thchs30 got/corpus
  [ "$(ls -A got)" = corpus ]
}

# begun COMMAND...: an earlier run left what that prints.
begun() {
  rm -rf got requests
  mkdir got
  "$@" >got/corpus.tar.gz.partial
}

@test "a download that breaks off is resumed, and is made only once" {
  thchs "$site/flaky"
  thchs "$site/flaky"
  expect_corpus
  expect_lines requests "flaky "{0,1000,2000,3000}
}

@test "what an earlier run left is used, unless it is wrong or the server cannot skip it" {
  begun head -c 500 18/data_thchs30.tgz
  run -1 thchs "$site/good/gone"
  expect_output "The same command resumes it" --corpus
  thchs "$site/good"
  expect_corpus
  [ "$(tail -n 1 requests)" = "good 500" ]

  begun cat 18/data_thchs30.tgz
  thchs "$site/good"
  expect_corpus
  run -1 grep -x "good 0" requests

  begun head -c 500 /dev/zero
  thchs "$site/good"
  expect_corpus
  expect_lines requests "good 500" "good 0"

  begun head -c 500 18/data_thchs30.tgz
  thchs "$site/plain"
  expect_corpus
}

@test "a mirror that lacks the file, or has another, is passed over" {
  mkdir -p other/18
  tar -czf other/18/data_thchs30.tgz data_thchs30 sums
  run -0 thchs "$site/good/gone $site/good/other ${site/\/\////me:secret@}/good/"
  expect_output "is damaged or is another file"
  [[ $output != *secret* ]]
  expect_corpus
}

@test "the pinned sum holds for any mirror" {
  run -1 thchs "$site/good" --checksums ''
  expect_output "not 2d2252bde5c8429929e1841d4cb95e90" "cannot download"
  [ -z "$(ls -A got)" ]
}

@test "AN4 is checked by its words and samples, however they are packed" {
  local name sum
  for name in an4{_{train,test}.{fileids,transcription},.dic}; do write_lines "an4/etc/$name" word; done
  mkdir an4/wav
  for name in a b; do
    head -c 40000 /dev/urandom | tee -a samples | ffmpeg -v error -f s16le -i - "an4/wav/$name.wav"
  done
  read -r sum _ < <({ printf 'word %.0s' {1..5} && cat samples; } | sha256sum)
  tar -czf wav.tgz an4
  head -c 50000 wav.tgz >cut.tgz
  run -1 an4 cut.tgz --checksum "$sum"
  expect_output "not a whole archive" --corpus
  run -1 an4 wav.tgz
  expect_output "the sum of its content is $sum" "--corpus $(realpath got)/an4.unverified"
  [ "$(ls -A got)" = an4.unverified ]
  diff -r an4 got/an4.unverified
  an4 wav.tgz --checksum "$sum"
  diff -r an4 got/an4
  an4 gone.tgz
}

@test "the real AN4 has the pinned sum" {
  require_data an4
  tar -chf - --mode=u+w -C "$OSSICLE_TEST_DATA" an4 | gzip -1 >an4.tgz
  an4 an4.tgz
  cmp {"$OSSICLE_TEST_DATA",got}/an4/etc/an4.dic
}

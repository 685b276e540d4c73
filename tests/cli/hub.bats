#!/usr/bin/env bats
# Programs with a model on a local hub. tests/unit/hub has the faults of servers and networks.
# shellcheck disable=SC2154 # start_hub sets $requests.

load common
load hub
load miniature

setup() {
  enter_recipe_folder
  start_hub
  published=$BATS_TEST_TMPDIR/hub/tiny
}

teardown() { stop_hub; }

# publish KIND NAME [OPTION...]: as hf:tiny/NAME.
publish() {
  "$OSSICLE_ROOT/tests/support/write-tiny-model.pl" "$1" "$published/$2" "${@:3}"
}

@test "transcribe fetches and converts a model once, and then needs no hub" {
  make_miniature_folder corpus
  local audio=(corpus/fa*.wav) words
  words=$(tr -d . <"${audio[0]%wav}txt")
  run -0 transcribe hf:tiny/tones "${audio[0]}"
  expect_output converting "${words^^}"
  : >"$requests"
  for name in hf:tiny/tones hf:tiny/tones@main; do
    run -0 transcribe $name "${audio[0]}"
    expect_output "${words^^}"
    [[ $output != *converting* ]]
  done
  HF_HUB_OFFLINE=1 run -0 transcribe hf:tiny/tones "${audio[0]}"
  expect_output "${words^^}"
  [[ ! -s $requests ]]
}

@test "a slow download shows its progress on a terminal" {
  touch "$published/../slow"
  run -0 script -qec 'net-model-info hf:tiny/tones' /dev/null </dev/null
  [[ $output =~ \[=*\ *\]\ +[0-9]+%.*kB\ of\ model.safetensors ]]
}

@test "caches that are copied elsewhere serve with no download and no conversion" {
  net-model-info hf:tiny/tones >expected
  tar -C "$BATS_TEST_TMPDIR" -c hf converted | tar -x
  HF_HUB_OFFLINE=1 HF_HOME=hf OSSICLE_MODEL_CACHE=converted net-model-info hf:tiny/tones 2>log |
    diff expected -
  run -1 grep converting log
}

@test "shards and a language's adapter are fetched, and no other language's" {
  publish mms many --shards
  cp "$published"/many/adapter.{fra,deu}.safetensors
  net-import hf:tiny/many:fra final.nnet
  net-import "$published/many:fra" expected.nnet
  cmp expected.nnet final.nnet
  grep '^GET.*safetensors$' "$requests" | expect_lines - 'GET adapter.fra.safetensors' \
    'GET model-0000'{1,2}'-of-00002.safetensors'
}

@test "a model that would be refused is refused before its weights are fetched" {
  publish wav2vec2 adapted --set config.json:add_adapter=true
  run -1 net-model-info hf:tiny/adapted
  expect_output 'hf:tiny/adapted: config.json: add_adapter is true'

  publish wav2vec2 pickled
  mv "$published"/pickled/{model.safetensors,pytorch_model.bin}
  run -1 net-model-info hf:tiny/pickled
  expect_output pickle "save_pretrained" "' tiny/pickled"

  publish wav2vec2 escaping --shards --set 'model.safetensors.index.json:weight_map.a="../tones/x"'
  run -1 net-model-info hf:tiny/escaping
  expect_output 'only files in its own folder'
  run -1 grep -E 'GET.*(safetensors|bin)$|tones' "$requests"
}

@test "a wrong name, and a model that is not cached offline, each get their cure" {
  run -1 net-model-info hf:tiny/tunes
  expect_output 'hf:tiny/tunes: ' spelling
  run -1 net-model-info hf:tones
  expect_output hf:OWNER/NAME
  HF_HUB_OFFLINE=1 run -1 net-model-info hf:tiny/tones
  expect_output 'HF_HUB_OFFLINE forbids'
}

@test "offline, a file that the cache lacks is not said to be lacking from the model alone" {
  net-model-info hf:tiny/tones
  rm "$HF_HOME"/hub/models--tiny--tones/snapshots/*/vocab.json
  HF_HUB_OFFLINE=1 run -1 net-model-info hf:tiny/tones
  expect_output vocab.json 'The cache may hold only a part' HF_HUB_OFFLINE
  net-model-info hf:tiny/tones
}

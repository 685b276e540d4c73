#!/usr/bin/env bats
# Imported models against transformers' own scores and tokens, from the same audio.

load ../cli/common

setup() {
  transformers=$("$OSSICLE_ROOT/tools/install-peer.sh" --prefix-only transformers) ||
    skip "transformers is not installed; tools/install-peer.sh transformers installs it"
  enter_recipe_folder "$BATS_TEST_TMPDIR/recipe"
  export OSSICLE_MODEL_CACHE=$PWD/cache
}

judge() {
  PYTHONDONTWRITEBYTECODE=1 "$transformers/bin/python" \
    "$OSSICLE_ROOT/tests/interop/judge_transformers.py" "$@"
}

@test "a small random model of each variant scores as in transformers" {
  HF_HUB_OFFLINE=1 run -0 judge small
  [[ $(grep -c ': agrees: ' <<<"$output") == 13 ]]
}

# OSSICLE_TEST_MODELS="hf:facebook/wav2vec2-base-960h hf:nvidia/parakeet-ctc-0.6b", or their folders.
@test "published models score as in transformers" {
  [[ -n ${OSSICLE_TEST_MODELS-} ]] || skip "OSSICLE_TEST_MODELS names no published model"
  require_data librispeech/dev-eval
  local model files
  mapfile -t files < <(find "$OSSICLE_TEST_DATA/librispeech/dev-eval/" -name '*.flac' -o -name '*.opus' |
    sort | awk 'NR % 72 == 1')
  for model in $OSSICLE_TEST_MODELS; do judge real "$model" "${files[@]}" >&3; done
}

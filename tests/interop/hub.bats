#!/usr/bin/env bats
# Ossicle and Python's huggingface_hub each find what the other has put in the cache.
# shellcheck disable=SC2154 # start_hub sets $requests.

load ../cli/common
load ../cli/hub

setup() {
  peer=$("$OSSICLE_ROOT/tools/install-peer.sh" --prefix-only transformers) ||
    skip "transformers is not installed; tools/install-peer.sh transformers installs it"
  enter_recipe_folder
  start_hub
  files=(config.json model.safetensors preprocessor_config.json vocab.json)
}

teardown() { stop_hub; }

@test "huggingface_hub finds our files offline, and knows which the model lacks" {
  net-model-info hf:tiny/tones
  HF_HUB_OFFLINE=1 "$peer/bin/python" - "$BATS_TEST_TMPDIR/hub/tiny/tones" "${files[@]}" <<'END'
import filecmp, sys
import huggingface_hub as hub

for name in sys.argv[2:]:
    assert filecmp.cmp(hub.hf_hub_download("tiny/tones", name), f"{sys.argv[1]}/{name}", shallow=False)
assert hub.try_to_load_from_cache("tiny/tones", "tokenizer_config.json") is hub._CACHED_NO_EXIST
cache = hub.scan_cache_dir()
assert not cache.warnings, cache.warnings
(model,) = cache.repos
assert (model.nb_files, list(model.refs)) == (4, ["main"]), model
END
}

@test "we find huggingface_hub's files, offline or not, and download none again" {
  "$peer/bin/python" - "${files[@]}" <<'END'
import sys
import huggingface_hub as hub

for name in sys.argv[1:]:
    hub.hf_hub_download("tiny/tones", name)
END
  : >"$requests"
  net-model-info "$BATS_TEST_TMPDIR/hub/tiny/tones" >expected
  HF_HUB_OFFLINE=1 net-model-info hf:tiny/tones | diff expected -
  [[ ! -s $requests ]]
  net-model-info hf:tiny/tones | diff expected -
  run -1 grep GET "$requests"
}

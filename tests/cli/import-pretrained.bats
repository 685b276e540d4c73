#!/usr/bin/env bats
# Folders as transformers saves them. tests/interop compares their scores with transformers' own.

load common
load audio

setup() {
  enter_recipe_folder
  export OSSICLE_MODEL_CACHE=$PWD/cache
}

# tiny KIND DIR [OPTION...]: a new model in DIR.
tiny() {
  rm -rf "$2"
  "$OSSICLE_ROOT/tests/support/write-tiny-model.pl" "$@"
}

# scores MODEL: of half a second of audio, as text.
scores() {
  [[ -e wav.scp ]] || { make_wav a.wav 0.5 && echo 'a a.wav' >wav.scp; }
  compute-model-feats "$1" scp:wav.scp ark:feats.ark
  net-output-extract --apply-log --precision=fp32 "$1" ark:feats.ark ark,t:-
}

units() { net-model-info "$1" | sed -n 's/^units  *//p'; }

# refused MODEL TEXT...: with an error that has each text, and before anything is converted.
refused() {
  run -1 timeout 10 net-model-info "$1"
  expect_output ERROR "${@:2}"
  [[ ! -e cache ]]
}

# expect_conversions COUNT MODEL: opening the model converts so many times.
expect_conversions() {
  net-model-info "$2" >/dev/null 2>log
  [[ $(grep -c ' converting ' log) == "$1" ]] || { cat log && false; }
}

# write_header JSON [BYTES]: makes it the header of the weights in "model", before so many zeros.
write_header() {
  perl -e 'print pack("Q</a*", shift), "\0" x shift' "$1" "${2:-0}" >model/model.safetensors
}

@test "net-import writes an ordinary model, which scores and transcribes the same without its source" {
  for kind in wav2vec2 parakeet mms:fra; do
    tiny "${kind%:*}" "${kind%:*}"
    scores "$kind" >expected
    (($(wc -l <expected) > 10))
    transcribe "$kind" a.wav >expected.txt
    net-import "$kind" final.nnet
    rm -r "${kind%:*}" cache
    scores final.nnet | diff expected -
    transcribe final.nnet a.wav | diff expected.txt -
    net-import --binary=false final.nnet text.nnet
    scores text.nnet | diff expected -
    [[ ! -e cache ]]
  done
}

@test "net-import does not write over a file of its source" {
  tiny wav2vec2 model
  cp -r model copy
  run -1 net-import model model/model.safetensors
  run -1 net-import model model/vocab.json
  diff -r model copy
}

@test "the units are the tokenizer's, without the blank wherever that is" {
  tiny wav2vec2 model
  [[ $(units model) == '<s> </s> <unk> <SPACE> A B C' ]]
  tiny wav2vec2 model --set 'tokenizer_config.json:={"do_lower_case": true, "pad_token": "<s>"}'
  [[ $(units model) == '<pad> </s> <unk> <SPACE> a b c' ]]
  tiny wav2vec2 model
  sed -i 's/"A"/"\\ufeff"/; s/"B"/"\\t"/' model/vocab.json
  [[ $(units model) == '<s> </s> <unk> <SPACE> <unused5> <unused6> C' ]]
  tiny parakeet model
  [[ $(units model) == '<unk> ▁a bc ▁ a b c' ]]
}

@test "settings as an editor saves them give the same model" {
  for kind in wav2vec2 parakeet; do
    tiny $kind model
    net-import model expected.nnet
    sed -i 's/\\u2581/▁/g; s/:8\b/:8.0/g; s/,/,\r\n\t/g; 1s/^/\xef\xbb\xbf/' model/*.json
    iconv -f UTF-8 -t UTF-16LE model/config.json >wide && mv wide model/config.json
    net-import model/ final.nnet
    cmp expected.nnet final.nnet
  done
}

@test "a key that would change the output and is not implemented is refused by name" {
  local kind setting key
  while read -r kind setting; do
    tiny "$kind" model --set "$setting"
    key=${setting%%=*}
    refused model "${key%%:*}: ${key#*:} is "
  done <<'END'
wav2vec2 config.json:model_type="whisper"
wav2vec2 config.json:add_adapter=true
wav2vec2 config.json:auto_map={"AutoModel": "custom.Model"}
wav2vec2 config.json:quantization_config={"bits": 4}
wav2vec2 config.json:pruned_heads={"0": [1]}
wav2vec2 config.json:hidden_act="gelu_new"
wav2vec2 config.json:feat_extract_activation="tanh"
wav2vec2 config.json:feat_extract_norm="batch"
wav2vec2 config.json:layer_norm_eps=1e-12
wav2vec2 preprocessor_config.json:feature_size=2
wav2vec2 preprocessor_config.json:feature_extractor_type="WhisperFeatureExtractor"
wav2vec2 tokenizer_config.json:replace_word_delimiter_char="-"
parakeet config.json:encoder_config.is_causal=true
parakeet config.json:encoder_config.num_key_value_heads=1
parakeet config.json:encoder_config.head_dim=4
parakeet config.json:encoder_config.conv_kernel_size=4
parakeet preprocessor_config.json:n_fft=511
parakeet tokenizer.json:model.type="Unigram"
parakeet tokenizer.json:model.end_of_word_suffix="</w>"
parakeet tokenizer.json:decoder.type="ByteLevel"
END
  tiny wav2vec2 model --set 'tokenizer_config.json:tokenizer_class="Wav2Vec2PhonemeCTCTokenizer"'
  refused model tokenizer_class Wav2Vec2PhonemeCTCTokenizer
  tiny wav2vec2 model --set 'adapter_config.json:peft_type="LORA"'
  refused model adapter_config.json merge_and_unload
}

@test "keys that are off, or that only training reads, change no score" {
  tiny wav2vec2 model
  scores model >expected
  tiny wav2vec2 model --tensor wav2vec2.masked_spec_embed=F32,4 --set config.json:layerdrop=0.5 \
    --set config.json:add_adapter=false --set 'config.json:pruned_heads={}' \
    --set config.json:quantization_config=null --set config.json:final_dropout=0.5
  scores model | diff expected -
}

@test "settings that are damaged, or beyond any model, are refused with their place" {
  tiny wav2vec2 model --set config.json:num_hidden_layers=1000000000
  refused model 'config.json: num_hidden_layers is 1000000000'
  tiny wav2vec2 model --set 'config.json:conv_stride=[20]'
  refused model 'config.json: conv_stride is a list of 1'
  tiny wav2vec2 model --set 'vocab.json:A="five"'
  refused model 'vocab.json: A is "five"'
  tiny wav2vec2 model --set 'vocab.json:D=8'
  refused model 'do not fit the 8 outputs'
  write_lines model/config.json '{' '"model_type": "wav2vec2",' '}'
  refused model 'config.json:3: this is not JSON, near "}"'
  write_lines model/config.json '{' '"model_type": "wav2vec2"'
  refused model 'config.json:3: the file is cut short'
  write_lines model/config.json '{' $'"name": "caf\xe9"' '}'
  refused model config.json:2: UTF-8
  perl -e 'print q({"model_type":), "[" x 100_000, "]" x 100_000, "}"' >model/config.json
  refused model 'model_type is a list of 1'
}

@test "a missing file is named, and so is the folder of a file that is only a part" {
  for file in config.json preprocessor_config.json vocab.json model.safetensors; do
    tiny wav2vec2 model
    rm model/$file
    refused model "model: " $file
  done
  tiny wav2vec2 model
  refused model/model.safetensors 'Name its folder, model.'
  refused owner/name 'write hf:owner/name'
}

@test "a pickle is refused under any name, with the way to convert it" {
  tiny wav2vec2 model
  rm model/model.safetensors
  for start in 'PK\3\4' '\x80\x02'; do
    printf '%b%40s' "$start" '' >model/pytorch_model.bin
    refused model 'pickle, pytorch_model.bin' save_pretrained
    refused model/pytorch_model.bin 'this is a pickle'
    mv model/pytorch_model.bin model/model.safetensors
    refused model 'model.safetensors: this is a pickle'
    rm model/model.safetensors
  done
}

@test "a damaged or hostile header gets a quick error" {
  tiny wav2vec2 model
  truncate -s -1 model/model.safetensors
  refused model 'model.safetensors: the file is cut short'
  : >model/model.safetensors
  refused model 'cut short'
  echo 'version https://git-lfs.github.com/spec/v1' >model/model.safetensors
  refused model 'git lfs pull'
  printf '\xff\xff\xff\xff\0\0\0\0{}' >model/model.safetensors
  refused model 'claims 4294967295 bytes'
  write_header "{\"a\":$(printf '%50000s' '' | tr ' ' '[')"
  refused model 'its header is wrong'
  write_header '{"a":{"dtype":"F32","shape":[4294967296,4294967296],"data_offsets":[0,0]}}'
  refused model 'is impossible'
  write_header '{"a":{"dtype":"F32","shape":[1000000000000],"data_offsets":[0,4000000000000]}}' 4
  refused model 'cut short'
  local tensor='{"dtype":"F32","shape":[1],"data_offsets":[0,4]}'
  write_header "{\"a\":$tensor,\"b\":$tensor}" 4
  refused model 'overlaps another'
  rm model/model.safetensors
  mkfifo model/model.safetensors
  refused model 'not an ordinary file'
}

@test "a tensor that is missing, extra, misshapen or of integers is named" {
  local name=wav2vec2.encoder.layer_norm.bias
  tiny wav2vec2 model --tensor $name=
  refused model "lacks the tensor $name"
  tiny wav2vec2 model --tensor $name=F32,5
  refused model "$name has the shape [5], but config.json calls for [4]"
  tiny wav2vec2 model --tensor $name=I8,4
  refused model "$name is I8"
  tiny wav2vec2 model --tensor wav2vec2.encoder.layers.1.layer_norm.bias=F32,4
  refused model 'layers.1.layer_norm.bias, for which config.json has no place'
}

@test "a checkpoint with no CTC head cannot transcribe" {
  tiny wav2vec2 model --tensor lm_head.weight= --tensor lm_head.bias=
  refused model 'no CTC head' fine-tuned
  tiny wav2vec2 model --set 'config.json:architectures=["Wav2Vec2ForPreTraining"]'
  rm model/vocab.json
  refused model Wav2Vec2ForPreTraining 'no CTC head'
}

@test "shards give the same model as one file" {
  tiny wav2vec2 whole
  tiny wav2vec2 model --shards
  net-import whole expected.nnet
  net-import model final.nnet
  cmp expected.nnet final.nnet
  rm -r cache
  cp model/model-0000{1,2}-of-00002.safetensors
  refused model 'and again in model-00002-of-00002.safetensors'
  rm model/model-00002-of-00002.safetensors
  refused model 'lists model-00002-of-00002.safetensors, which is missing'
}

@test "a file name in an index cannot leave its folder, or be a command" {
  tiny wav2vec2 other
  tiny wav2vec2 model --shards
  for name in ../other/model.safetensors "$PWD/other/model.safetensors" .. '' 'x; touch ran |'; do
    echo "{\"weight_map\": {\"lm_head.bias\": \"$name\"}}" >model/model.safetensors.index.json
    refused model 'only files in its own folder'
  done
  [[ ! -e ran ]]
}

@test "a second start converts nothing, under any name of the folder" {
  tiny wav2vec2 model
  ln -s model link
  expect_conversions 1 model
  stat -c '%i %y' cache/*/*.nnet >expected
  for name in model model/ "$PWD/model" link; do expect_conversions 0 "$name"; done
  stat -c '%i %y' cache/*/*.nnet | diff expected -
}

@test "a changed source is converted again, and replaces its old conversion" {
  tiny wav2vec2 model
  tiny wav2vec2 other --seed 2
  scores model >old
  scores other >expected
  run -1 cmp old expected
  # Neither the size nor the modification time shows this change.
  touch -r model/model.safetensors other/model.safetensors
  cp -p other/model.safetensors model
  scores model | diff expected -
  sed -i 's/"A"/"Z"/' model/vocab.json
  [[ $(units model) == *' Z B C' ]]
  [[ $(find cache/model-* -name '*.nnet' | wc -l) == 1 ]]
}

@test "a damaged conversion is made again" {
  tiny wav2vec2 model
  scores model >expected
  local converted=(cache/*/*.nnet)
  for damage in 's/....\z/ouch/s' 's/.{100}\z//s' 's/.*//s'; do
    perl -0777 -i -pe "$damage" "${converted[0]}"
    expect_conversions 1 model
    grep 'is damaged' log
    scores model | diff expected -
  done
}

@test "of many processes that start at once, one converts" {
  tiny wav2vec2 model
  seq 6 | xargs -P 6 -I{} sh -c 'net-model-info model >info{} 2>log{}'
  [[ $(cat log? | grep -c ' converting ') == 1 ]]
  cmp info1 info6
}

@test "with no cache to write to, a model is converted in memory, with a warning" {
  tiny parakeet model
  scores model >expected
  OSSICLE_MODEL_CACHE=a.wav/cache scores model 2>log | diff expected -
  grep 'WARNING.*Set OSSICLE_MODEL_CACHE' log
}

@test "a conversion is no more readable than its source" {
  tiny wav2vec2 model
  chmod 640 model/model.safetensors
  net-model-info model
  [[ $(stat -c %a cache/*/*.nnet) == 640 ]]
}

@test "a language of MMS brings its own units and weights, and each is converted once" {
  tiny mms model
  [[ $(units model) == '<s> </s> <unk> <SPACE> A B C' ]]
  [[ $(units model:fra) == 'x <SPACE> y <s> </s> <unk>' ]]
  for name in model model:fra; do expect_conversions 0 $name; done

  scores model >english
  scores model:eng | diff english -
  scores model:fra >french
  tiny mms other --seed 2
  cp other/adapter.fra.safetensors model
  scores model:fra >changed
  run -1 cmp french changed
  scores model | diff english -
}

@test "unless a language is named, the model's own adapters serve, as in transformers" {
  tiny mms model
  scores model >expected
  tiny mms other --seed 2 --tensor adapter.fra.safetensors:lm_head.bias=F32,8 \
    --tensor adapter.fra.safetensors:lm_head.weight=F32,8,4
  cp other/adapter.fra.safetensors model/adapter.eng.safetensors
  scores model | diff expected -
  scores model:eng >named
  run -1 cmp expected named
}

@test "a language that the model lacks, or has only in part, is refused" {
  tiny mms model
  refused model:deu 'no language "deu"' 'eng, fra'
  refused model:../fra 'not a language'
  rm model/adapter.fra.safetensors
  refused model:fra 'no adapter.fra.safetensors'
  tiny mms model --set tokenizer_config.json:target_lang=null
  refused model 'Name one, as in model:eng'
  local name=wav2vec2.encoder.layers.0.adapter_layer.norm.bias
  tiny mms model --tensor adapter.fra.safetensors:$name=
  refused model:fra "adapter.fra.safetensors lacks the tensor $name"
  tiny wav2vec2 model
  refused model:fra 'only one vocabulary'
}

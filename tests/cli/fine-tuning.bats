#!/usr/bin/env bats
# The own-data recipe with --fine-tune. The published model hears three tones as the capitals G, O and N.
load common
load miniature
load hub

setup_file() {
  enter_recipe_folder "$BATS_FILE_TMPDIR"
  make_miniature_folder corpus
  rm corpus/m*
  make_tone_model tones
  utils/import_data.sh --fold-case lower --strip-punctuation true corpus data/train
  utils/subset_data_dir.sh data/train 3 data/dev
  cp -r data/{dev,test}
  export OSSICLE_MODEL_CACHE=$BATS_FILE_TMPDIR/converted
}

setup() {
  copy_recipe own_data "$BATS_TEST_TMPDIR/my recipe"
  shared=$BATS_FILE_TMPDIR
  cp -r "$shared"/{corpus,data} .
  said=$(tr -d . <'corpus/fa 1.txt' | tr '[:upper:]' '[:lower:]')
}

tiny() { "$OSSICLE_ROOT/tests/support/write-tiny-model.pl" "$@"; }
field() { net-model-info --print-args=false "$1" | sed -n "s/^$2 //p"; }
recognise() { transcribe --print-args=false "$@" exp/final.nnet 'corpus/fa 1.wav' | cut -f 2; }
row() { sed -n "s/^$1 //p" exp/tuned_seed1/comparison.txt | xargs; }

# tuning_lang MODEL TRANSCRIPT...
tuning_lang() {
  mkdir -p train
  printf '%s\n' "${@:2}" | awk '{ print "u" NR, $0 }' >train/text
  steps/prepare_tuning_graph.sh --model "$1" train lang graph
}

@test "a model gains a letter that it lacks, and the result is an ordinary model" {
  rm -r data
  sed -i 's/n/ñ/g; s/N/Ñ/g' corpus/*.txt
  # The model hears no context, so more training would only teach it blanks.
  write_lines conf/fine_tune.conf --num-epochs=1 --learn-rate=1e-5
  run -0 ./run_ctc.sh --corpus corpus --fine-tune "$shared/tones" --nj 1
  [[ ${lines[-1]} == '%WER 0.00 '* ]]
  [[ $(row untouched) != *' 0.00'* && $(row fine-tuned) == *' 0.00 '*' 0.00' ]]
  [[ exp/final.nnet -ef exp/tuned_seed1/final.nnet && ! -e data/train/feats.scp ]]
  [[ $(field exp/final.nnet units) == '<s> </s> <unk> g o n <SPACE> ñ' ]]
  [[ $(field exp/final.nnet prior-scale) == 0 ]]
  field exp/final.nnet search-defaults | grep -x -- --lm-weight=0.1
  recognise --graph=exp/graph | expect_lines - "${said//n/ñ}"
}

@test "after a ruinous learning rate, the model that was given is handed back" {
  write_lines conf/fine_tune.conf --num-epochs=1 --learn-rate=50 --warmup-epochs=0
  run -0 ./run_ctc.sh --stage 1 --fine-tune "$shared/tones" --nj 1
  expect_output 'fine-tuning made the model worse'
  [[ ${lines[-1]} == '%WER 0.00 '* && $(row fine-tuned) != 0.00* ]]
  [[ $(field exp/final.nnet weights-checksum) == "$(field "$shared/tones" weights-checksum)" ]]
  recognise --graph=exp/graph | expect_lines - "$said"

  run -1 ./run_ctc.sh --corpus corpus --fine-tune exp/final.nnet
  expect_output 'Copy it elsewhere'
  run -1 ./run_ctc.sh --stage 1
  expect_output 'the last run here had --fine-tune'
}

@test "a model of letters is measured on its own graph against one of phones" {
  write_lines lexicon.txt 'GO k1 k2' 'NO k3 k2' 'ON k2 k3' 'GONG k1 k2 k3 k1'
  steps/prepare_lexicon_graph.sh --lexicon lexicon.txt data/train lang graph
  mkdir -p exp/tuned_seed1
  net-change-units lang/units.txt "$shared/tones" exp/tuned_seed1/final.nnet
  run -0 steps/evaluate_fine_tuning.sh --greedy false "$shared/tones" lang graph data/{dev,test} exp/tuned_seed1
  expect_output 'the graph exp/tuned_seed1/untouched/graph'
  [[ $(row untouched) == '0.00 0.00 0.00 0.00' && $(row fine-tuned) == '- '* ]]
  [[ $(field exp/tuned_seed1/best.nnet weights-checksum) == "$(field "$shared/tones" weights-checksum)" ]]
}

@test "a model of our own learns pieces from its own features, with its speakers' statistics" {
  write_lines old/feats.conf '# mfcc' --num-ceps=11
  write_lines old/units.txt '<SPACE> 1' 'G 2' 'N 3' 'O 4'
  net-topology --arch=blstm --input-dim=11 --num-layers=1 --cell-dim=24 --output-dim=5 >old/proto
  net-initialize old/proto - |
    net-copy --units=old/units.txt --feature-config=old/feats.conf --cmvn=speaker --subsample=2 - old/final.nnet
  write_lines conf/fine_tune.conf --learn-rate=0.02 --num-sequence=2 --num-epochs=20
  ./run_ctc.sh --stage 1 --fine-tune old --pieces 8 --nj 1 >stdout
  expect_few_errors stdout
  [[ $(field exp/final.nnet units) == *▁* ]]
  [[ $(feat-to-dim scp:data/train/feats.scp -) == 11 && $(field exp/final.nnet pipeline) == --cmvn=speaker* ]]
}

@test "pieces keep their order, take the corpus's case, and gain what they lack" {
  tiny parakeet model
  tuning_lang model 'ABC CAB' 'BÉ [NOISE]'
  cut -d ' ' -f 1 lang/units.txt | xargs | expect_lines - '<unk> ▁A BC ▁ A B C É ▁[NOISE]'
  grep -x 'ABC 1 ▁A BC' lang/lexiconp.txt
  grep -x '<UNK> 1 <unk>' lang/lexiconp.txt
  grep '^<unk>:BC ' graph/words.txt

  tuning_lang model 'да нет' 'a'
  cut -d ' ' -f 1 lang/units.txt | xargs | expect_lines - '<SPACE> <UNK> a а д е н т'
}

@test "a model of phones is refused without their lexicon" {
  write_lines units.txt 'G 1' 'N 2' 'OW 3'
  net-change-units units.txt "$shared/tones" phones.nnet
  run -1 tuning_lang phones.nnet 'go no'
  expect_output 'taken to be phones' --lexicon
}

@test "a new letter starts from the one that it sounds like" {
  write_lines units.txt '<SPACE> 1' 'н 2' 'о 3' 'г 4'
  net-change-units units.txt "$shared/tones" new.nnet
  transcribe new.nnet 'corpus/fa 1.wav' | cut -f 2 | sed 's/г/g/g; s/о/o/g; s/н/n/g' | expect_lines - "$said"
  [[ $(field new.nnet search-defaults) == --prior-scale=0 ]]
}

@test "an encoder with no CTC head takes units, with the same weights as it has under a head" {
  tiny wav2vec2 whole
  tiny wav2vec2 bare --set 'config.json:architectures=["Wav2Vec2ForPreTraining"]' \
    --set config.json:hidden_dropout=0 --tensor lm_head.weight= --tensor lm_head.bias= --tensor project_q.bias=F32,4
  rm bare/vocab.json
  tuning_lang bare 'ab ba'
  for model in whole bare; do
    net-change-units --block-dropout=0.25 --binary=false lang/units.txt "$model" "$model.txt"
  done
  grep '<TransformerBlock>.*<DropoutRate> 0.1' whole.txt
  grep '<TransformerBlock>.*<DropoutRate> 0.25' bare.txt
  block() { grep -A 3 'attention_input.weight' "$1" | tail -n 3; }
  [[ -n $(block whole.txt) && $(block whole.txt) == "$(block bare.txt)" ]]
  # Saved by itself, an encoder has no prefix on its tensors' names.
  tiny wav2vec2 alone --set 'config.json:architectures=["Wav2Vec2Model"]' \
    --set config.json:hidden_dropout=0 --tensor lm_head.weight= --tensor lm_head.bias=
  perl -0777 -pi -e 's/"wav2vec2[.]/         "/g' alone/model.safetensors
  net-change-units --block-dropout=0.25 --binary=false lang/units.txt alone - | cmp - bare.txt
  run -1 transcribe bare 'corpus/fa 1.wav'
  expect_output 'no CTC head' --fine-tune
}

@test "a large model gets adapters, and more speech gets fewer epochs" {
  # The sizes are all that the choice depends on, so a stand-in reports them and nothing is trained.
  tuning_lang "$shared/tones" 'go on'
  mkdir bin
  write_lines bin/net-model-info '#!/bin/sh' \
    "'$OSSICLE_BIN/net-model-info' \"\$@\" | sed 's/^num-weights .*/num-weights 600000000/'"
  chmod +x bin/net-model-info
  # shellcheck disable=SC2016
  echo 'PATH=$PWD/bin:$PATH' >>path.sh
  echo 'r none.wav' >train/wav.scp
  for seconds in 900 36000; do
    echo "u1 r 0 $seconds" >train/segments
    run -1 steps/fine_tune_ctc.sh --cmd false "$shared/tones" lang train train "exp/$seconds"
  done
  output=$(<exp/900/train.conf) expect_output --adapter-rank=16 --recompute=true --freeze=front-end --num-epochs=10
  grep -x -- --num-epochs=4 exp/36000/train.conf

  write_lines own.conf --num-epochs=20 '--adapter-rank=0  # all weights'
  run -1 steps/fine_tune_ctc.sh --cmd false --train-config own.conf "$shared/tones" lang train train exp/own
  output=$(<exp/own/train.conf) expect_output $'--warmup-epochs=2\n' --learn-rate=5e-5
}

#!/usr/bin/env bats
# The pretrained recipe, and the steps with a published model. The model writes capitals, and the
# corpus has sentences such as "Go no on.", in which each letter and each gap lasts 0.1 s.
load common
load miniature
load hub

setup_file() {
  enter_recipe_folder "$BATS_FILE_TMPDIR"
  make_miniature_folder corpus
  rm corpus/m*
  make_tone_model tones
  export OSSICLE_MODEL_CACHE=$BATS_FILE_TMPDIR/converted
  utils/import_data.sh corpus data
  write_lines text.txt 'Go on. No, go!' 'Gong on, no gong.'
  utils/mkgraph_model.sh tones text.txt graph
}

setup() {
  copy_recipe pretrained "$BATS_TEST_TMPDIR/recipe"
  shared=$BATS_FILE_TMPDIR
}

teardown() { stop_hub; }

# The words of data/text in capitals, with their starts, as the corpus was made.
expected_times() {
  tr -d . <"$1/text" | awk '{
    start = 0.1
    for (i = 2; i <= NF; i++) { printf "%s %.2f %s\n", $1, start, toupper($i); start += 0.1 * (length($i) + 1) }
  }'
}

@test "the recipe fetches a model once, and its jobs need neither the hub nor the caches" {
  start_hub
  write_lines node.sh '#!/bin/sh' \
    'HF_HUB_OFFLINE=1 HF_HOME=/none OSSICLE_MODEL_CACHE=/none exec utils/run.pl "$@"'
  chmod +x node.sh
  echo 'export decode_cmd=./node.sh' >cmd.sh
  cp -r "$shared/corpus" .
  echo 'Gong gong gong gong.' >corpus/wrong.txt
  cp "corpus/$(awk '!/Gong|gong/ { print FILENAME }' corpus/*.txt | sed -n '1s,corpus/\(.*\)txt,\1wav,p')" corpus/wrong.wav

  run -0 ./run_ctc.sh --model hf:tiny/tones --corpus corpus --nj 2
  [[ ${lines[-1]} == '%WER 4.26 [ 4 / 94, 0 ins, 1 del, 3 sub ]'* ]]
  [[ $(grep -c '^GET model.safetensors' "${requests:?}") == 1 ]]
  stop_hub
  run -0 ./run_ctc.sh --model hf:tiny/tones --corpus corpus --nj 2 --cer true
  expect_output 'Fetch the model: up to date' %CER
}

@test "the recipe searches with a language model from plain text, with and without a graph" {
  options=(--model "$shared/tones" --corpus "$shared/data" --lm-text "$shared/text.txt" --nj 1)
  run -0 ./run_ctc.sh "${options[@]}"
  [[ ${lines[-1]} == '%WER 0.00 [ 0 / 90,'*'95% CI'* && -f exp/tones/decode_data_prefix/wer_prefix ]]
  run -0 ./run_ctc.sh "${options[@]}" --search graph
  [[ ${lines[-1]} == '%WER 0.00 [ 0 / 90,'* && -f exp/tones/decode_data_graph/wer_graph ]]
}

@test "the recipe names the cure for what it is given wrongly" {
  run -1 ./run_ctc.sh
  expect_output --corpus
  run -1 ./run_ctc.sh --corpus "$shared/corpus" --model tiny/tones
  expect_output 'write hf:OWNER/NAME'
  run -1 ./run_ctc.sh --corpus "$shared/corpus" --search graph
  expect_output 'needs --lm-text'
}

@test "lattices and alignments have the model's times, whatever features the data has stored" {
  cp -r "$shared/data" data
  write_lines fbank.conf --frame-shift=15
  steps/make_fbank.sh --nj 1 --fbank-config fbank.conf data
  model=(--mdl "$shared/tones" --nj 2)

  steps/align_ctc.sh "${model[@]}" data "$shared/graph" exp exp/ali
  diff <(expected_times data) <(awk '{ printf "%s %.2f %s\n", $1, $3, $5 }' exp/ali/words.ctm)

  # The references have capitals and full stops, and no text.conf that would remove them.
  sed -i 's/\.$//' data/text
  rm data/text.conf
  run -0 steps/decode_ctc_lat.sh "${model[@]}" --scoring-opts '--min-acwt 10 --max-acwt 10' \
    "$shared/graph" data exp/lat
  expect_output '%WER 0.00 [ 0 / 90,'
  steps/get_ctm.sh data "$shared/graph" exp/lat
  diff <(expected_times data) <(awk '{ printf "%s %.2f %s\n", $1, $3, $5 }' exp/lat/ctm)
}

@test "segments are cut from their recordings, and one that cannot be read counts as errors" {
  read -r word _ <"$shared/corpus/fa 1.txt"
  write_lines data/wav.scp "a cat '$shared/corpus/fa 1.wav' |" 'b missing.wav'
  write_lines data/segments "a1 a 0 0.$((${#word} + 2))" 'b1 b 0 1'
  write_lines data/text "a1 $word" 'b1 go'
  run -0 steps/decode_ctc_lexfree.sh --mdl "$shared/tones" --nj 1 data exp/decode
  expect_output 'such as b1' '%WER 50.00 [ 1 / 2, 0 ins, 1 del'
  expect_lines exp/decode/hyp_greedy.txt "a1 ${word^^}" b1
}

@test "evaluate_ctc.sh tunes a published model on one set and reports on another" {
  mkdir exp
  net-import "$shared/tones" exp/final.nnet
  utils/subset_data_dir.sh --first "$shared/data" 5 dev
  utils/subset_data_dir.sh --last "$shared/data" 6 test
  sed -i 's/\.$//' {dev,test}/text
  run -0 steps/evaluate_ctc.sh --acoustic-scales '1 2 3' "$shared/graph" dev test exp
  [[ ${lines[-1]} == '%WER 0.00 [ 0 / 18,'*'sub ] 95% CI [0.00, 17.59] over 6 utterances' ]]
}

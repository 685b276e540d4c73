#!/usr/bin/env bats
# steps/prepare_lexicon_graph.sh, and the own-data recipe with --lexicon.
load common
load miniature

# phones_of TEXT: the labels of a transcript, by name.
phones_of() {
  prepare-labels lang <(echo "u $1") ark,t:- | utils/int2sym.pl -f 2- lang/units.txt | cut -d ' ' -f 2- | xargs
}

@test "a lexicon takes the transcripts' case, and the words that it lacks are listed" {
  write_lines lexicon.txt ';;; a comment' 'US Y UW EH S' 'us AH S' 'GO G OW' 'GO(2) G AH'
  write_lines train/text 'a go us go' 'b gone us' 'c go zed zed'
  run -0 steps/prepare_lexicon_graph.sh --lexicon lexicon.txt train lang graph
  expect_output '3 of the 8 words of train/text are not in the lexicon' missing_words.txt
  expect_lines lang/dict/missing_words.txt 'zed 2' 'gone 1'
  phones_of 'go us zed' | expect_lines - 'G OW AH S <UNK>'
  [[ $(grep -c '^go ' lang/lexiconp.txt) == 2 ]]

  write_lines other/text 'a да нет go'
  run -1 steps/prepare_lexicon_graph.sh --lexicon lexicon.txt other lang graph
  expect_output '2 of the 3 words of other/text' "lexicon's language"
  cp lexicon.txt lang/dict
  run -1 steps/prepare_lexicon_graph.sh --lexicon lang/dict/lexicon.txt train lang graph
  cmp lexicon.txt lang/dict/lexicon.txt
}

@test "Chinese is divided into the lexicon's words, in the labels as in the language model" {
  write_lines lexicon.txt '研究 yan jiu' '研究生 yan jiu sheng' '生命 sheng ming' '银行 yin hang' '行 xing' 'ok ou kei'
  write_lines train/text 'a 研究生命' 'b 银行ok行' 'c 研究生 魑魅行'
  steps/prepare_lexicon_graph.sh --lexicon lexicon.txt train lang graph
  expect_lines lang/dict/lm_text '研究 生命' '银行 ok 行' '研究生 魑魅 行'
  expect_lines lang/dict/tokens characters
  phones_of 银行ok行魑魅 | expect_lines - 'yin hang ou kei xing <UNK>'
}

@test "THCHS-30's sentences, without their spaces, get the corpus's own phones" {
  require_data mandarin/thchs30
  corpus=$OSSICLE_TEST_DATA/mandarin/thchs30
  mkdir train
  for file in "$corpus"/*.trn; do echo "${file##*/} $(head -n 1 "$file" | tr -d ' ')"; done >train/text
  steps/prepare_lexicon_graph.sh --lexicon "$corpus/lexicon.txt.gz" train lang graph
  for file in "$corpus"/*.trn; do echo "${file##*/} $(sed -n 3p "$file")"; done >reference
  prepare-labels lang train/text ark,t:- | utils/int2sym.pl -f 2- lang/units.txt |
    compute-wer ark:reference ark:- | grep -E '^%WER [0-9]\.'
}

@test "the recipe learns the phones of --lexicon" {
  copy_recipe own_data "$BATS_TEST_TMPDIR/own"
  shrink_recipe
  make_miniature_folder corpus
  ./run_ctc.sh --corpus corpus --lexicon an4/etc/an4.dic --nj 1 >stdout
  expect_few_errors stdout
  net-model-info exp/final.nnet | grep -x 'units G N OW <UNK>'
}

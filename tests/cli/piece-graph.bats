#!/usr/bin/env bats
# steps/prepare_piece_graph.sh: subword units, from transcripts to recognised words.

load common
load miniature

@test "a network that is trained on pieces gives words in every search" {
  make_miniature_recipe "$BATS_TEST_TMPDIR/recipe"
  make_miniature_data
  for set in train test; do steps/make_fbank.sh --nj 1 "data/$set"; done
  steps/prepare_piece_graph.sh --num-pieces 8 data/{train,test,lang} exp/graph
  (($(wc -l <data/lang/units.txt) == 8))
  grep '^GONG 1 ▁[GO]* [GON]' data/lang/lexiconp.txt
  echo --cmvn=utterance >>conf/train.conf
  steps/prepare_ctc.sh data/{lang,train,test} exp
  steps/train_ctc_parallel.sh --train-config conf/train.conf data/{train,test} exp

  steps/decode_ctc_lexfree.sh --nj 1 data/test exp/plain
  steps/decode_ctc_lexfree.sh --nj 1 --lm data/lang/lm.arpa.gz data/test exp/prefix
  steps/decode_ctc_lat.sh --nj 1 exp/graph data/test exp/lattices
  for folder in plain prefix lattices; do
    grep WER "exp/$folder"/wer_* | utils/best_wer.sh >best
    expect_few_errors best
  done
  # It is not taken for a published model.
  grep 'searching with --lm-weight=0.5 --unk-penalty=0 ' exp/prefix/log/decode.1.log
  [ ! -e exp/prefix/ignore_case ]

  # Each phone, and the gap before each word, lasts 0.1 s.
  read -r _ audio <data/test/wav.scp
  awk 'NR == 1 { for (i = 2; i <= NF; i++) { print $i, end, end + 0.1 * (length($i) + 2)
    end += 0.1 * (length($i) + 1) } }' end=0 data/test/text >expected
  utils/mkgraph_model.sh exp/final.nnet data/lang/dict/lm_text exp/open
  for search in --format=ctm --graph=exp/{graph,open} --lm=data/lang/lm.arpa.gz; do
    transcribe --format=ctm "$search" exp/final.nnet "$audio" | paste -d ' ' expected - |
      awk '{ print } $1 != $8 || $6 > $3 || $6 + $7 < $2 { bad = 1 } END { exit bad || NR != 3 }'
  done
}

@test "a model that was made earlier gives the same lang directory, and one in another case is refused" {
  write_lines train/text 'a the cat [noise] sat' 'b the cats sat there' 'c that hat'
  write_lines dev/text 'd these hats' 'e dog'
  steps/prepare_piece_graph.sh --num-pieces 14 --piece-type unigram train dev lang graph
  grep -Fx '[noise] 1 ▁[noise]' lang/lexiconp.txt
  prepare-labels lang dev/text ark,t:- | grep -x 'e 1 '
  steps/prepare_piece_graph.sh --piece-model lang/dict/pieces.model train dev lang2 graph2
  cmp lang{,2}/lexiconp.txt
  cmp graph{,2}/TLG.fst

  write_lines upper/text 'a THE CAT'
  run -1 steps/prepare_piece_graph.sh --piece-model lang/dict/pieces.model upper lang2 graph2
  expect_output 'cannot spell 2 of the 2 words' 'letter case'
  run -1 steps/prepare_piece_graph.sh --piece-model train/text train lang2 graph2
  expect_output 'train/text: this is not a SentencePiece model'
  cmp lang{,2}/lexiconp.txt
  cmp lang{,2}/dict/pieces.model
}

@test "too few pieces and a script without spaces are refused, and too many are cut down" {
  write_lines train/text 'a no go' 'b on'
  run -1 steps/prepare_piece_graph.sh --num-pieces 4 train lang graph
  expect_output 'its 3 letters. Give at least 6'
  run -0 steps/prepare_piece_graph.sh train lang graph
  expect_output 'too small for 500 pieces'
  write_lines chinese/text 'a 你好 世界'
  run -1 steps/prepare_piece_graph.sh chinese lang graph
  expect_output prepare_letter_graph.sh
}

#!/usr/bin/env bats
# Lang directories, labels, language models and decoding graphs.

load common

make_lang() {
  write_lines dict/lexicon.txt "$@"
  utils/ctc_compile_dict_token.sh dict tmp lang
}

# frames ID UNIT...: prints scores that are sure of one unit of lang in each frame; "-" is the blank.
frames() {
  awk -v id="$1" -v units="${*:2}" '{ column[$1] = $2 } END {
    printf "%s [", id
    count = split(units, unit)
    for (t = 1; t <= count; t++) {
      printf "\n"
      for (c = 0; c <= NR; c++) printf " %d", c == column[unit[t]] + 0 ? 0 : -30
    }
    print " ]"
  }' lang/units.txt
}

recognise() {
  decode-faster --acoustic-scale=1 graph/TLG.fst ark:- ark,t:- |
    utils/int2sym.pl -f 2- graph/words.txt | sed 's/ *$//'
}

@test "every word of an awkward lexicon can be recognised" {
  make_lang ';;; a comment' 'A ah' 'A(2) ey # strong' 'TO t uw' 'TWO t uw' 'TOOT t uw t' 'HASH #1'
  write_lines text 'TO A' 'TO A' 'A TWO' 'A TWO' TOOT HASH
  train-ngram-lm text lm.arpa.gz
  utils/mkgraph_ctc.sh lang lm.arpa.gz graph
  {
    frames u1 t t uw - ey
    frames u2 ah t uw uw
    frames u3 - t uw t '#1'
    frames u4 ah ah
    frames u5 ah - ah
    frames u6 - -
  } | recognise | expect_lines - 'u1 TO A' 'u2 A TWO' 'u3 TOOT HASH' 'u4 A' 'u5 A A' u6
  for file in units.txt tokens.txt words.txt; do cmp "lang/$file" "graph/$file"; done
}

@test "characters are units, with a space between words" {
  write_lines dict/lexicon.txt né 好 n
  utils/ctc_compile_dict_token.sh --dict-type char dict tmp lang
  expect_lines lang/units.txt '<SPACE> 1' 'n 2' 'é 3' '好 4'
  write_lines text $'u1 ne\xcc\x81 好'
  LC_ALL=C prepare-labels lang text ark,t:- | expect_lines - 'u1 2 3 1 4 '
  cut -d' ' -f2- text | train-ngram-lm --vocabulary=dict/lexicon.txt - lm.arpa
  utils/mkgraph_ctc.sh lang lm.arpa graph
  frames u1 n '<SPACE>' n é 好 | recognise | expect_lines - 'u1 n né 好'

  utils/ctc_compile_dict_token.sh --dict-type char --space-char '' dict tmp lang
  prepare-labels lang text ark,t:- | expect_lines - 'u1 1 2 3 '
}

@test "a faulty dict directory is named, and makes no lang directory" {
  run -1 utils/ctc_compile_dict_token.sh dict tmp lang
  expect_output 'there is no dict/lexicon.txt'
  run -1 make_lang 'A a' B
  expect_output 'dict/lexicon.txt:2: "B" has no units'
  [[ ! -e lang ]]
  run -1 utils/ctc_compile_dict_token.sh dict tmp ./dict
  expect_output 'a folder of its own'
  run -1 utils/mkgraph_ctc.sh lang lm.arpa graph
  expect_output utils/ctc_compile_dict_token.sh
}

@test "prepare-labels skips empty transcripts, and leaves a word that holds the id alone" {
  make_lang 'CAT k ae t' 'A ae'
  write_lines text 'A CAT A' silent 'marks <s> </s>'
  run -1 prepare-labels lang text ark,t:labels
  seq -f 'u%g A' 30 >>text
  run -0 prepare-labels lang text ark,t:labels
  expect_output 'skipping silent' 'skipping marks' '2 skipped'
  head -n 2 labels | expect_lines - 'A 2 1 3 1 ' 'u1 1 '
}

@test "a word outside the lexicon becomes the unknown word, or is an error" {
  make_lang 'A a' 'NOISE z'
  write_lines text 'u1 A' 'u2 A naïve'
  run -1 prepare-labels lang text ark,t:labels
  expect_output text:2 '"naïve" is not in the lexicon' --oov
  [[ ! -e labels ]]
  run -1 prepare-labels --oov=MUMBLE lang text ark,t:labels
  expect_output '"MUMBLE", which is not in the lexicon'
  run -0 prepare-labels --oov=NOISE lang text ark,t:labels
  expect_output '1 of 3 words' '"naïve"'
  expect_lines labels 'u1 1 ' 'u2 1 2 '
}

@test "prepare-labels refuses another letter case, and an id with two transcripts" {
  make_lang 'A a' '<UNK> z'
  write_lines text 'u1 a a'
  run -1 prepare-labels lang text ark,t:labels
  expect_output 'letter case'
  write_lines text 'u1 A' 'u1 A A'
  run -1 prepare-labels lang text ark,t:labels
  expect_output text:2 'second transcript'
  [[ ! -e labels ]]
}

@test "analyze-counts counts labels, and blanks if asked" {
  write_lines labels 'u1 1 3 3' 'u2 3 1'
  write_lines units.txt 'a 1' 'b 2' 'c 3'
  analyze-counts ark:labels - | expect_lines - ' [ 1 2 1 3 ]'
  run -0 analyze-counts --add-blanks --counts-dim=5 --symbol-table=units.txt ark:labels counts
  expect_output '2 of 5 labels never occur' '3 c'
  expect_lines counts ' [ 7 2 1 3 1 ]'
}

@test "train-ngram-lm adds a lexicon's words, and notices utterance ids" {
  write_lines lexicon.txt ';;; comment' 'B b' 'B(2) p' '<eps> 0'
  echo A | train-ngram-lm --order=1 --vocabulary=lexicon.txt - - |
    awk -F'\t' 'NF > 1 { print $2 }' | expect_lines - '<s>' '</s>' A B
  seq -f 'u%g YES' 12 >text
  run -0 train-ngram-lm text lm.arpa
  expect_output 'utterance ids'
  run -1 train-ngram-lm /dev/null empty.arpa
  [[ ! -e empty.arpa ]]
}

@test "words of the model that the lexicon lacks are counted, and nearly all is an error" {
  make_lang 'A a' 'B b'
  echo A B C D | train-ngram-lm - lm.arpa
  run -0 utils/mkgraph_ctc.sh lang lm.arpa graph
  expect_output '2 of the 4 words of lm.arpa' '"C", "D"'
  echo a b | train-ngram-lm - lower.arpa
  run -1 utils/mkgraph_ctc.sh lang lower.arpa other
  expect_output '"a", "b"' '"A", "B"' 'letter case'
  [[ ! -e other ]]
}

@test "arpa2fst takes the command lines of EESEN and of Kaldi" {
  echo B A | train-ngram-lm - lm.arpa
  arpa2fst - <lm.arpa >piped.fst
  arpa2fst --natural-base=true lm.arpa G.fst
  cmp piped.fst G.fst
  arpa2fst --disambig-symbol='#0' --write-symbol-table=words.txt lm.arpa G.fst
  expect_lines words.txt '<eps> 0' '#0 1' '<s> 2' '</s> 3' 'B 4' 'A 5'
  arpa2fst --disambig-symbol='#0' --read-symbol-table=words.txt lm.arpa again.fst
  cmp G.fst again.fst
  run -1 arpa2fst --disambig-symbol='#9' --read-symbol-table=words.txt lm.arpa G.fst
  expect_output 'words.txt lacks "#9"'
}

@test "AN4's own lexicon and language model make a graph" {
  require_data an4/etc
  mkdir dict
  cp "$OSSICLE_TEST_DATA/an4/etc/an4.dic" dict/lexicon.txt
  utils/ctc_compile_dict_token.sh dict tmp lang
  utils/mkgraph_ctc.sh lang "$OSSICLE_TEST_DATA/an4/etc/an4.lm" graph
  frames u1 Y EH S - S IH K S | recognise | expect_lines - 'u1 YES SIX'
}

@test "most words unknown is an error, unless that is meant" {
  make_lang 'A a' 'B b' '<UNK> z'
  write_lines text 'u1 A B C D E'
  run -1 prepare-labels lang text ark,t:labels
  expect_output '3 of 5 words' 'over 50%'
  [[ ! -e labels ]]
  prepare-labels --max-unknown-share=0.7 lang text ark,t:- | expect_lines - 'u1 1 2 3 3 3 '

  echo A B C D E | train-ngram-lm - lm.arpa
  run -1 utils/mkgraph_ctc.sh lang lm.arpa graph
  expect_output '60% of the probability'
  [[ ! -e graph ]]
  run -1 arpa2fst --read-symbol-table=lang/words.txt lm.arpa G.fst
  expect_output '60% of the probability'
  utils/mkgraph_ctc.sh --max-unknown-share 1 lang lm.arpa graph
  frames u1 b a | recognise | expect_lines - 'u1 B A'

  write_lines sentences 'a, b.' 'A'
  run -1 train-ngram-lm --vocabulary=lang/words.txt sentences other.arpa
  expect_output '2 of the 3 words' normalize-text
}

@test "utterance ids before the sentences do not become words" {
  seq -f 'u%g YES' 12 >text
  train-ngram-lm text keyed.arpa
  cut -d' ' -f2- text | train-ngram-lm - - | cmp - keyed.arpa
  train-ngram-lm --keyed=false text - | grep -q u12
  printf '%s is a word\n' one two three four five six seven eight nine ten | train-ngram-lm - - | grep -q seven
}

@test "a directory that is built again has no old file beside the new, and stays private" {
  make_lang 'A a' 'B b'
  echo A B | train-ngram-lm - lm.arpa
  utils/mkgraph_ctc.sh lang lm.arpa graph
  utils/mkgraph_ctc.sh lang lm.arpa lang
  make_lang 'A a' 'B b'
  cmp lang/TLG.fst graph/TLG.fst

  chmod 600 lang/words.txt graph/TLG.fst
  make_lang '0 b a' 'A a' 'B b'
  [[ ! -e lang/TLG.fst && ! -e lang/TLG.fst.flat && ! -e lang/lm_checksum ]]
  cmp lang/.backup/TLG.fst graph/TLG.fst

  cp -r graph before
  run -1 bash -c 'ulimit -f 0 && compile-ctc-graph lang lm.arpa graph'
  diff -r before graph
  compile-ctc-graph lang lm.arpa graph
  [[ ! -e graph/lm_checksum ]]
  frames u1 a b | recognise | expect_lines - 'u1 A B'
  stat -c %a lang/words.txt graph/TLG.fst graph/TLG.fst.flat | expect_lines - 600 600 600
}

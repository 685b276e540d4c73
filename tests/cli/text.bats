#!/usr/bin/env bats
# Text as people save it, in every program that reads some, and normalize-text.

load common

# Each filter writes the standard input as some editor would.
utf16() { sed 's/$/\r/' | iconv -f UTF-8 -t UTF-16; }
utf16_big_endian() { printf '\xfe\xff' && iconv -f UTF-8 -t UTF-16BE; }
utf16_gzipped() { utf16 | gzip; }
marked() { printf '\xef\xbb\xbf' && sed 's/$/\r/'; }
no_break() { sed 's/ /\xc2\xa0/g'; }
full_width() { sed 's/ /\xe3\x80\x80/g; s/$/\xe3\x80\x80/'; }
decomposed() { sed 's/é/e\xcc\x81/g'; }

# use_text FILTER: saves every input through the filter, and runs the programs in that folder.
use_text() (
  mkdir -p "$1/dict" && cd "$1" || exit
  printf '%s\n' 'né n é' 'en é n' | "$1" >dict/lexicon.txt
  printf '%s\n' 'é 1' 'n 2' | "$1" >dict/units.txt
  printf '%s\n' 'u1 né en' 'u2 en' | "$1" >text
  printf '%s\n' 'né en' 'en' | "$1" >sentences
  printf '%s\n' 'u1 ../vector' | "$1" >scp
  mkdir out
  prepare-lang dict out/lang
  prepare-labels out/lang text ark,t:out/labels
  train-ngram-lm --vocabulary=dict/lexicon.txt - out/lm.arpa <sentences
  compute-wer ark:../clean 'ark:cat text |' >out/wer
  analyze-counts scp:scp out/counts
  normalize-text --keyed text out/text
)

@test "tables, lexicons and sentences give the same results however they are saved" {
  write_lines clean 'u1 né né' 'u2 en'
  write_lines vector '1 2 2'
  use_text cat
  expect_lines cat/out/labels 'u1 2 1 1 2 ' 'u2 1 2 '
  grep -F '%WER 33.33 [ 1 / 3,' cat/out/wer
  for filter in utf16 utf16_big_endian utf16_gzipped marked no_break full_width decomposed; do
    use_text "$filter"
    diff -r cat/out "$filter/out"
  done
}

@test "a language model and a configuration may be UTF-16" {
  echo né en | train-ngram-lm - lm.arpa
  utf16 <lm.arpa >wide.arpa
  cmp <(arpa2fst lm.arpa) <(arpa2fst wide.arpa)
  echo --fold-case=upper | utf16 >conf
  echo né | normalize-text --config=conf - - | expect_lines - NÉ
}

@test "a value in a configuration may be quoted" {
  write_lines 'a #1.conf' "--fold-case = 'upper' # loud"
  write_lines conf '--config="a #1.conf"' '--language=“tr”' '--keyed="true"'
  echo id bir | normalize-text --config=conf - - | expect_lines - 'id BİR'
}

@test "normalize-text finds the language from all its input, and stores it" {
  write_lines text 'U1 Irmak.' 'U2' "U3 Işık İzmir'de, ılık."
  normalize-text --fold-case=lower --strip-punctuation --keyed --write-config=text.conf text - |
    expect_lines - 'U1 ırmak' U2 "U3 ışık izmir'de ılık"
  expect_lines text.conf --fold-case=lower --strip-punctuation=true --language=tr
  printf '\nIrmak!\n?\n\n' | normalize-text --config=text.conf - - | expect_lines - '' ırmak '' ''
}

@test "normalize-text joins the words of a script without spaces, and keeps its input" {
  write_lines text 'u1 你 好' 'u2 a b'
  normalize-text --keyed --join-words text - | expect_lines - 'u1 你好' 'u2 a b'
  run -1 normalize-text --fold-case=upper text text
  expect_lines text 'u1 你 好' 'u2 a b'
}

#!/usr/bin/env bats
# steps/prepare_letter_graph.sh: a lang directory and a graph from transcripts alone.

load common

ALPHABET='the quick brown fox jumps over a lazy dog'

@test "Chinese gets characters for words, spaced or not, and its text is left as it was" {
  write_lines spaced/train/text 'a 你好 世界' 'b 好 OK <UNK>'
  write_lines spaced/test/text 'c 世界 很 好'
  write_lines joined/train/text 'a 你好世界' 'b 好OK<UNK>'
  write_lines joined/test/text $'c 世界\xe3\x80\x80很好'
  for form in spaced joined; do
    cp -r "$form" before
    steps/prepare_letter_graph.sh "$form"/{train,test,lang,graph}
    diff -r -x lang -x graph before "$form"
    rm -r before
    prepare-labels "$form/lang" "$form/test/text" ark,t:- | expect_lines - 'c 4 7 1 6 '
  done
  expect_lines joined/lang/dict/tokens characters
  [ ! -s joined/lang/space_char ]
  diff -r -x '*.flat' -x text spaced joined
}

@test "more text widens the language model, but not the alphabet" {
  write_lines train/text 'a да нет' 'b нет'
  write_lines more.txt 'дата нет' 'ёж'
  gzip more.txt
  steps/prepare_letter_graph.sh --lm-text more.txt.gz train lang graph
  expect_lines lang/dict/lexicon.txt '<UNK>' да дата нет
  expect_lines lang/dict/tokens words
  expect_lines train/text 'a да нет' 'b нет'

  write_lines english.txt 'yes or no' да
  run -1 steps/prepare_letter_graph.sh --lm-text english.txt train lang graph
  expect_output '3 of the 4 words of english.txt'
  expect_lines lang/dict/lexicon.txt '<UNK>' да дата нет
}

@test "a held-out word is spelled for its labels, and stays out of the language model" {
  write_lines train/text 'a no go' 'b on'
  write_lines dev/text 'c gong x'
  steps/prepare_letter_graph.sh train dev lang graph
  expect_lines lang/dict/lexicon.txt '<UNK>' go gong no on
  run -1 zgrep gong lang/lm.arpa.gz
}

@test "more text is written as the transcripts are" {
  write_lines more.txt 'I love London, too.'
  added() {
    write_lines train/text "u $1"
    steps/prepare_letter_graph.sh --lm-text more.txt train lang graph >&2
    tail -n 1 lang/dict/lm_text
  }
  added "$ALPHABET" | expect_lines - 'i love london too'
  added "${ALPHABET^^}" | expect_lines - 'I LOVE LONDON TOO'
  added "I, $ALPHABET. L" | expect_lines - 'I love London, too.'
  write_lines train/text.conf --fold-case=lower --strip-punctuation=true --language=tr
  added "$ALPHABET" | expect_lines - 'ı love london too'
  cmp train/text.conf lang/text.conf
  cmp train/text.conf graph/text.conf
}

@test "held-out sentences are left out of more text, unless any text has them" {
  write_lines train/text "a $ALPHABET" 'b how are you today'
  write_lines dev/text 'c we sailed at dawn' 'd thank you' 'e how are you' 'f one of them'
  write_lines test/text 'g the old man sat by the fire and told us of his long years at sea'
  kept=('thank you' 'how are you' 'we sailed at noon' {ann,bob,cy,di,ed}' is one of them')
  write_lines more.txt 'We sailed, at dawn!' 'and then we sailed at dawn again' \
    'The old man sat by the fire and told us.' "${kept[@]}"
  chmod 600 more.txt
  run -0 steps/prepare_letter_graph.sh --lm-text more.txt train dev test lang graph
  expect_output '3 lines of more.txt hold 2 of the test or development sentences'
  tail -n +3 lang/dict/lm_text | sort | diff - <(printf '%s\n' "${kept[@]}" | sort)
  [ "$(stat -c %a lang/dict/lm_text)" = 600 ]
}

@test "a held-out sentence is found across the end of a line" {
  write_lines train/text "a $ALPHABET"
  write_lines test/text 'b we sailed for home at dawn' 'c it was late'
  write_lines more.txt 'so it' 'was late' 'and then we sailed for' '' 'home at dawn with them' 'the end'
  steps/prepare_letter_graph.sh --lm-text more.txt train test lang graph
  tail -n +2 lang/dict/lm_text | expect_lines - 'so it' 'was late' 'the end'
}

@test "held-out Chinese is found however it is spaced" {
  write_lines train/text 'a 今年 天气 不好 很 他说'
  write_lines test/text 'b 今天 天气 很好' 'c 很好'
  write_lines more.txt '他说：“今天天气很好。”' '很好'
  steps/prepare_letter_graph.sh --lm-text more.txt train test lang graph
  expect_lines lang/dict/lm_text '今 年 天 气 不 好 很 他 说' '很 好'
}

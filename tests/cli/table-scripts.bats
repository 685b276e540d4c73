#!/usr/bin/env bats

load common

@test "utt2spk and spk2utt convert both ways, sorted, though the two orders differ" {
  write_lines utt2spk "13_1 13" "1_2 1" "1_4 1"
  utils/utt2spk_to_spk2utt.pl <utt2spk >spk2utt
  expect_lines spk2utt "1 1_2 1_4" "13 13_1"
  utils/spk2utt_to_utt2spk.pl spk2utt | diff - utt2spk
}

@test "an utterance with two speakers, or none, is named with its line" {
  run -1 utils/utt2spk_to_spk2utt.pl <<<$'a x\na y'
  expect_output "standard input:2: a is listed twice"
  run -1 utils/utt2spk_to_spk2utt.pl <<<$'a x\nb'
  expect_output "standard input:2: expected two fields"
  run -1 utils/spk2utt_to_utt2spk.pl <<<$'x a\ny a'
  expect_output ":2: a belongs to both x and y"
}

@test "a table as editors save it reads as the clean one" {
  local table
  write_lines ids a c
  for table in '\xef\xbb\xbfa my  file.wav\r\nb y\r\nc z\r\n' 'a my  file.wav\rb y\rc z\r' \
    '\n  a\tmy  file.wav \t\n\n \nb\t\ty\nc   z' \
    'a\t\xef\xbb\xbfmy  file.wav\nc\tz\n'; do
    printf '%b' "$table" | utils/filter_scp.pl ids | expect_lines - "a my  file.wav" "c z"
  done
}

@test "UTF-8 passes whole, even bytes that Latin-1 takes for spaces, in any environment" {
  write_lines utt2spk "à1 voilà" "全2 张全"
  env LC_ALL=C PERL_UNICODE=SDA utils/utt2spk_to_spk2utt.pl utt2spk |
    expect_lines - "voilà à1" "张全 全2"
}

@test "UTF-16 is read by its mark, and other encodings are named with the line" {
  echo "a é" | iconv -f UTF-8 -t UTF-16 | utils/utt2spk_to_spk2utt.pl | expect_lines - "é a"
  printf 'a x\nb caf\xe9\n' >latin
  run -1 utils/utt2spk_to_spk2utt.pl latin
  expect_output "latin:2:" Latin-1
  local encoding
  for encoding in UTF-16LE UTF-16BE; do
    echo "a x" | iconv -t "$encoding" >wide
    run -1 utils/utt2spk_to_spk2utt.pl wide
    expect_output "wide:1:" UTF-16
  done
}

@test "no-break and full-width spaces separate fields, and stay within a path" {
  write_lines ids b
  printf 'a x\n\xe3\x80\x80b\xc2\xa0y\xe3\x80\x80z.wav\xc2\xa0\n' | utils/filter_scp.pl ids |
    expect_lines - $'b y\xe3\x80\x80z.wav'
  write_lines words "voilà 1" "好 2"
  printf 'voilà\xc2\xa0好\xe3\x80\x80好\xe2\x80\xaf voilà\n' | utils/sym2int.pl words | expect_lines - "1 2 2 1"
}

@test "no output replaces the table that it is made from, or is less private" {
  umask 022
  seq 4 >table
  chmod 600 table
  ln -s table link
  run -1 utils/split_scp.pl link part table
  expect_output "writing table would replace the input link"
  run -1 utils/split_scp.pl table part ./part
  expect_output "named twice"
  run -1 bash -c 'utils/filter_scp.pl table table >>table'
  expect_output "both an input and the output"
  expect_lines table 1 2 3 4
  utils/split_scp.pl table one two
  stat -c %a one two | expect_lines - 600 600
}

@test "a full disk is an error" {
  run -1 bash -c 'echo a x | utils/utt2spk_to_spk2utt.pl >/dev/full'
  expect_output "cannot write the output"
}

@test "filter_scp.pl matches whole ids, in the field asked for" {
  write_lines table "a r1" "ab r2" "0 r1"
  write_lines ids "a ignored" 0
  utils/filter_scp.pl ids table | expect_lines - "a r1" "0 r1"
  utils/filter_scp.pl --exclude ids table | expect_lines - "ab r2"
  echo r2 | utils/filter_scp.pl -f 2 - table | expect_lines - "ab r2"
  run -1 utils/filter_scp.pl -f 3 ids table
  expect_output "table:1: there is no field 3"
}

@test "split_scp.pl makes parts whose lengths differ by at most one" {
  seq 7 >table
  utils/split_scp.pl table a b c
  expect_lines a 1 2 3
  expect_lines b 4 5
  expect_lines c 6 7
  utils/split_scp.pl -j 3 1 table | diff - b
  utils/split_scp.pl -j 3 3 --one-based table | diff - c
  run -1 utils/split_scp.pl -j 3 3 table
  expect_output "no job 3"
}

@test "split_scp.pl keeps speakers whole, and leaves no part empty" {
  write_lines utt2spk "a1 a" "b1 b" "c1 c" "c2 c" "c3 c" "c4 c" "c5 c"
  utils/split_scp.pl --utt2spk=utt2spk utt2spk 1 2 3
  expect_lines 1 "a1 a"
  expect_lines 2 "b1 b"
  run -1 utils/split_scp.pl --utt2spk=utt2spk utt2spk w x y z
  expect_output "3 speakers, too few for 4 parts"
}

@test "split_scp.pl writes all its parts or none" {
  mkdir out
  seq 4 >table
  run -1 utils/split_scp.pl table out/1 out/missing/2
  expect_output "cannot write out/missing/2"
  [ -z "$(ls -A out)" ]
}

@test "symbols and numbers convert both ways, in the fields asked for" {
  write_lines words "<eps> 0" "A 1" "CAT 2" "<UNK> 3"
  write_lines text "A CAT A" "empty"
  utils/sym2int.pl -f 2- words text >numbers
  expect_lines numbers "A 2 1" empty
  utils/int2sym.pl -f 2- words <numbers | diff - text
  printf '0 1 2\n\n2\n' | utils/int2sym.pl -f -2 words | expect_lines - "<eps> A 2" "" CAT
  echo "1 1 1" | utils/int2sym.pl -f 2 words | expect_lines - "1 A 1"
}

@test "an unknown symbol is an error, or is mapped and counted" {
  write_lines words "<UNK> 1" "café 2"
  run -1 utils/sym2int.pl words <<<$'café\nDOG'
  expect_output 'standard input:2: "DOG" is not in words'
  printf 'DOG cafe\xcc\x81 DOG\n' | utils/sym2int.pl --map-oov '<UNK>' words 2>messages |
    expect_lines - "1 2 1"
  grep -q "2 symbols that words lacks: DOG" messages
  run -1 utils/sym2int.pl --map-oov '<UNK>' words <<<"café $(echo W{1..11})"
  expect_output "words lacks 11 of the 12 symbols"
  run -1 utils/int2sym.pl words <<<"9"
  expect_output "no symbol numbered 9"
}

@test "best_wer.sh compares numbers, and moves the file's name to the end" {
  write_lines wer_1 "%WER 10.00 [ 10 / 100, 1 ins, 2 del, 7 sub ]"
  write_lines wer_2 "%WER 9.50 [ 19 / 200, 1 ins, 2 del, 16 sub ]" "%SER 5.00 [ 1 / 20 ]"
  grep WER wer_* | utils/best_wer.sh |
    expect_lines - "%WER 9.50 [ 19 / 200, 1 ins, 2 del, 16 sub ] wer_2"
  grep SER wer_2 | utils/best_wer.sh | expect_lines - "%SER 5.00 [ 1 / 20 ]"
  printf '%s\n' "a.sys:  | Sum/Avg | 5 90 | 80.0 15.0 5.0 1.0 21.0 60.0 |" \
    "b.sys:  | Sum/Avg | 5 90 | 81.0 14.0 5.0 1.0 20.0 80.0 |" | utils/best_wer.sh |
    expect_lines - "%WER 20.0 | 5 90 | 81.0 14.0 5.0 1.0 20.0 80.0 | b.sys"
  run -1 utils/best_wer.sh </dev/null
  expect_output "no %WER line"
}

#!/usr/bin/env bats
load common

setup() {
  enter_recipe_folder
  write_lines ref 'a the cat sat' 'b on the mat' 'c yes'
  write_lines hyp 'c yes' 'a a cat sat down' 'b on mat'
}

expect_clean_result() {
  compute-wer "$@" | expect_lines - '%WER 42.86 [ 3 / 7, 1 ins, 1 del, 1 sub ]' \
    '%SER 66.67 [ 2 / 3 ]' 'Scored 3 sentences, 0 not present in hyp.'
}

@test "compute-wer prints the three lines, whatever the order of the hypotheses" {
  expect_clean_result ark:ref ark:hyp
  expect_clean_result --text --mode=present ark:ref ark,p:- <hyp
}

@test "compute-wer reads a file from Windows as the clean one" {
  printf '\xef\xbb\xbfa\tthe cat  sat \r\n\r\nb on the mat\r\nc yes' >ref
  expect_clean_result ark:ref ark:hyp
}

@test "compute-wer gives no rate for a missing hypothesis, unless a mode asks for one" {
  sed -i '/^b/d' hyp
  run -1 compute-wer ark:ref ark:hyp stats
  expect_output '1 of the 3 references, such as b'
  [[ $output != *%WER* && ! -e stats ]]
  run -0 compute-wer --mode=all ark:ref ark:hyp
  expect_output '%WER 71.43 [ 5 / 7, 1 ins, 3 del, 1 sub ] [PARTIAL]' 'Scored 3 sentences, 1 not'
  run -0 compute-wer --mode=present ark:ref ark:hyp
  expect_output '%WER 50.00 [ 2 / 4, 1 ins, 0 del, 1 sub ] [PARTIAL]' 'Scored 2 sentences, 1 not'
}

@test "compute-wer takes composed and decomposed letters for one word" {
  write_lines ref $'a caf\xc3\xa9 语音'
  write_lines hyp $'a cafe\xcc\x81 语音'
  LC_ALL=C run -0 compute-wer ark:ref ark:hyp
  expect_output '%WER 0.00 [ 0 / 2,'
}

@test "compute-wer lists the aligned words" {
  compute-wer ark:ref ark:hyp stats
  expect_lines stats 'substitution the a' 'correct cat' 'correct sat' 'insertion down' \
    'correct on' 'deletion the' 'correct mat' 'correct yes'
}

@test "compute-wer reads binary labels" {
  write_lines scores 'a [' '-9 0 -9' '-9 -9 0 ]' 'b [ 0 -9 -9 ]'
  write_lines ref 'a 1 2' 'b 1'
  decode-greedy ark:scores ark:labels
  run -0 compute-wer ark:ref ark:labels
  expect_output '%WER 33.33 [ 1 / 3, 0 ins, 1 del, 0 sub ]'
}

@test "compute-wer names stray ids, repeated ids and other encodings" {
  echo 'z more' >>hyp
  run -0 compute-wer ark:ref ark:hyp
  expect_output '1 of the hypotheses, such as z, have no reference' '%WER 42.86'
  echo 'a again' >>hyp
  run -1 compute-wer ark:ref ark:hyp
  expect_output 'hyp:5: a: this id occurs twice'
  write_lines ref 'a yes' $'b caf\xe9'
  run -1 compute-wer ark:ref ark:hyp
  expect_output 'ref:2' 'UTF-8'
}

@test "compute-wer gives no rate when there is no word to score" {
  : >hyp
  run -1 compute-wer --mode=present ark:ref ark:hyp
  expect_output 'no word of ark:ref to score'
}

@test "--cer counts characters, however Chinese is spaced and in any locale" {
  write_lines ref 'a 广州市 房地产' $'b 中介\xe3\x80\x80协会[NOISE]'
  write_lines hyp 'a 广 洲 市 房 地 产' 'b 中介协会 会'
  LC_ALL=C compute-wer --cer ark:ref ark:hyp stats |
    expect_lines - '%CER 18.18 [ 2 / 11, 0 ins, 0 del, 2 sub ]' '%SER 100.00 [ 2 / 2 ]' \
      'Scored 2 sentences, 0 not present in hyp.'
  grep -v ^correct stats | expect_lines - 'substitution 州 洲' 'substitution [NOISE] 会'
}

@test "--cer keeps a letter's accents, and counts spaces only when asked" {
  write_lines ref $'a caf\xc3\xa9 q\xcc\x87 ok'
  write_lines hyp $'a cafe\xcc\x81q  ok '
  run -0 compute-wer --cer ark:ref ark:hyp
  expect_output '%CER 14.29 [ 1 / 7, 0 ins, 0 del, 1 sub ]'
  run -0 compute-wer --cer --count-spaces ark:ref ark:hyp
  expect_output '%CER 22.22 [ 2 / 9, 0 ins, 1 del, 1 sub ]'
  run -1 compute-wer --count-spaces ark:ref ark:hyp
  expect_output 'Add --cer'
}

@test "the report gives errors by speaker and by utterance, and aligns the worst" {
  printf '\xef\xbb\xbfa\tann\r\nb bob\r\n\r\nc ann' >utt2spk
  expect_clean_result --report=report --utt2spk=ark:utt2spk --num-worst=1 ark:ref ark:hyp
  diff -u - report <<'END'
# By speaker
speaker  utterances  words  errors  ins  del  sub   %WER
ann               2      4       2    1    0    1  50.00
bob               1      3       1    0    1    0  33.33

# Confusions
count  ref  hyp
1      ***  down
1      the  ***
1      the  a

# Most errors
a: 2 / 3
  ref: the cat sat ****
  hyp: a   cat sat down
       S           I

# By utterance
utterance  speaker  words  errors  ins  del  sub   %WER
a          ann          3       2    1    0    1  66.67
b          bob          3       1    0    1    0  33.33
c          ann          1       0    0    0    0   0.00
END
  write_lines utt2spk 'a ann'
  run -1 compute-wer --report=second --utt2spk=ark:utt2spk ark:ref ark:hyp
  expect_output 'ark:utt2spk has no speaker for b'
  [[ $output != *%WER* && ! -e second ]]
}

@test "the report lines up wide characters, and has no rate for an empty reference" {
  write_lines ref 'a 语音识别' 'b'
  write_lines hyp 'a 语识x' 'b 嗯'
  run -0 compute-wer --cer --report=- ark:ref ark:hyp
  expect_output $'  ref: 语 音 识 别\n  hyp: 语 ** 识 x\n          D     S\n' \
    'b                   0       1    1    0    0      -'
}

@test "compute-wer reads sclite's .trn on either side" {
  write_lines ref.trn ';; a comment' '<s> the cat sat </s> (a)' 'on the mat(b)' 'yes (c)'
  write_lines hyp.trn 'yes (c -1503)' 'a cat sat down (a -210)' 'on mat (b -77)'
  expect_clean_result ark:ref.trn ark:hyp
  expect_clean_result ark:ref hyp.trn
  expect_clean_result ref.trn hyp.trn
  write_lines ref.trn '{ a / the } cat (a)'
  run -1 compute-wer ref.trn hyp.trn
  expect_output 'ref.trn:1: a:' alternatives
}

@test "a table whose lines end in brackets is not taken for a .trn" {
  write_lines ref 'a yes (laughs)' 'b no (laughs)'
  write_lines hyp 'a yes (laughs)' 'b yes (laughs)'
  run -0 compute-wer ark:ref ark:hyp
  expect_output '%WER 25.00 [ 1 / 4,'
}

@test "compute-wer refuses opposite letter case, and can normalise both tables" {
  write_lines ref 'a THE CAT, SAT.' 'b ON THE MAT' 'c YES!'
  run -1 compute-wer ark:ref ark:hyp
  expect_output 'ark:ref is in upper case' --fold-case=lower
  write_lines text.conf --fold-case=lower --strip-punctuation
  expect_clean_result --config=text.conf ark:ref ark:hyp
  run -0 compute-wer --check-case=false ark:ref ark:hyp
  expect_output '[ 8 / 7,'
}

@test "Chinese that is spelled in characters is compared by characters, and words by words" {
  write_lines ref 'a 广州市 房地产'
  write_lines hyp 'a 广 洲 市 房 地 产'
  run -0 compute-wer ark:ref ark:hyp
  expect_output '%WER 16.67 [ 1 / 6,'
  write_lines hyp 'a 广洲市 房地产'
  run -0 compute-wer ark:ref ark:hyp
  expect_output '%WER 50.00 [ 1 / 2,'
}

# write_speakers COUNT: ref, hyp and utt2spk of that many speakers, each with 10 utterances of 4 words.
# Every other speaker has an error in each utterance, and the rest have none.
write_speakers() {
  awk -v count="$1" 'BEGIN {
    for (i = 0; i < 10 * count; i++) {
      print "u" i, "a b c d" >"ref"
      print "u" i, "a b c", (i % 2 ? "x" : "d") >"hyp"
      print "u" i, "s" i % count >"utt2spk"
    }
  }'
}

@test "the interval is in the log or on a fourth line, and is wider where errors go by speaker" {
  write_speakers 8
  run -0 --separate-stderr compute-wer ref hyp
  [[ ${#lines[@]} == 3 && ${stderr-} == *'95% CI ['*'] over 80 utterances.' ]]
  compute-wer --print-interval ref hyp >alone
  compute-wer --print-interval --utt2spk=utt2spk ref hyp >together
  grep 'over 8 speakers$' together
  # The speakers' rates are 0 and 25, so Student's interval is 12.5 +- 11.2.
  awk -F '[][, ]+' '$2 == "CI" { half[n++] = ($4 - $3) / 2 }
    END { exit !(half[0] < 4.5 && half[1] > 9 && half[1] < 13) }' alone together
  compute-wer --print-interval --utt2spk=utt2spk <(tac ref) hyp | cmp - together
}

@test "too few speakers leave the utterances as blocks, and too few of those give no interval" {
  run -0 compute-wer --print-interval ref hyp
  [[ ${lines[-1]} == 'no 95% CI for under 6 utterances' ]]
  write_speakers 4
  run -0 compute-wer --utt2spk=utt2spk ref hyp
  expect_output 'over 40 utterances'
}

@test "the report counts the words outside a vocabulary, normalised as the transcripts are" {
  printf '\xef\xbb\xbfCAT k a t\r\nON o n\r\n\r\nMAT m a t\r\nSAT s a t' >lexicon
  run -0 compute-wer --fold-case=lower --report=- --vocabulary=lexicon ref hyp
  expect_output $'%OOV 42.86 [ 3 / 7, 2 different, 1 recognised ]\ncount  ref\n2      the\n1      yes\n'
  run -0 compute-wer --cer --fold-case=lower --report=- --vocabulary=lexicon ref hyp
  expect_output '%OOV 30.00 [ 6 / 20, 3 different,'
}

#!/usr/bin/env bats
load common
load spelling

setup() {
  enter_recipe_folder
  write_lines units 'a 1' 'b 2' 'c 3' '<SPACE> 4'
}

decode() {
  decode-prefix-beam --print-args=false "$@" units ark:scores ark,t:text
}

# npy FILE TYPE FORTRAN-ORDER SHAPE PACK-FORMAT VALUE...: writes what numpy.save would.
npy() {
  perl -e 'my ($type, $order, $shape, $format, @values) = @ARGV;
    my $header = sprintf "%-117s\n", "{\x27descr\x27: \x27$type\x27, \x27fortran_order\x27: $order, "
      . "\x27shape\x27: ($shape), }";
    print "\x93NUMPY\1\0", pack("v/a*", $header), pack("$format*", @values)' -- "${@:2}" >"$1"
}

# bats test_tags=threads
@test "decode-prefix-beam collapses frames, and <SPACE> parts words" {
  printf '%s\n' 'u1 aa' 'u2 a-a' 'u3 ---' 'u4 _ab_-_c_' | spell_frames -abc_ >scores
  for threads in 1 3; do
    decode --num-threads=$threads
    expect_lines text 'u1 a' 'u2 aa' 'u3 ' 'u4 ab c'
  done
  printf '\xef\xbb\xbf<SPACE>\t4\r\n\r\nc 3\r\na 1\r\nb 2' >units
  decode
  expect_lines text 'u1 a' 'u2 aa' 'u3 ' 'u4 ab c'
}

@test "without a space unit, each unit is a word unless they are joined" {
  write_lines units '语 1' '音 2'
  echo 'u a-bb' | spell_frames -ab >scores
  LC_ALL=C decode
  expect_lines text 'u 语 音'
  LC_ALL=C decode --join-units
  expect_lines text 'u 语音'
}

@test "the N best have Kaldi's ids, and totals that sum over alignments" {
  # The best path is two blanks, at 0.36, but three paths spell "a", at 0.64 together.
  write_lines units 'a 1'
  write_lines probs 'u [' '0.6 0.4' '0.6 0.4 ]'
  convert-scores --input=probs ark:probs ark:scores
  decode-prefix-beam --nbest=5 --insertion-bonus=1 units ark:scores ark,t:text ark,t:totals
  expect_lines text 'u-1 a' 'u-2 '
  awk '{ printf "%s %.2f %.2f %.2f\n", $1, $3 - $4, exp($4), $5 }' totals |
    expect_lines - 'u-1 1.00 0.64 0.00' 'u-2 0.00 0.36 0.00'
}

@test "a model over characters or over words settles a doubt, by its weight" {
  echo 'u ab_ca' | spell_frames -abc_ | sed '$s/.*/-12 0 -1 -12 -12 ]/' >scores
  printf '%s\n' 'ab cb' 'cb ab' 'ab cb' | train-ngram-lm - words.arpa.gz
  printf '%s\n' 'a b <SPACE> c b' 'c b <SPACE> a b' | train-ngram-lm - units.arpa.gz
  for tokens in words units; do zcat $tokens.arpa.gz | sed '/^-/y/abc/ABC/' | gzip >$tokens-upper.arpa.gz; done
  for tokens in {words,units}{,-upper}; do
    run -0 decode --lm="$tokens.arpa.gz"
    expect_output "3-gram model over ${tokens%-upper}"
    expect_lines text 'u ab cb'
    decode --lm="$tokens.arpa.gz" --lm-weight=0
    expect_lines text 'u ab ca'
  done
}

@test "a word outside the model is written, unless the penalty is too high" {
  echo 'u a-a-b' | spell_frames -abc_ >scores
  echo 'ab cb' | train-ngram-lm - lm.arpa
  decode --lm=lm.arpa
  expect_lines text 'u aab'
  decode --lm=lm.arpa --unk-penalty=100
  expect_lines text 'u ab'
}

@test "a language model that does not suit the units is refused, with the cure" {
  echo 'u ab' | spell_frames -abc_ >scores
  printf 'mmap lm http://kheafield.com/code format version 5\n\0' >lm.binary
  run -1 decode --lm=lm.binary
  expect_output 'KenLM binary' 'ARPA file'
  for text in 'αβ γβ' 'α β γ'; do
    train-ngram-lm - greek.arpa <<<"$text"
    run -1 decode --lm=greek.arpa
    expect_output greek.arpa 'same script'
  done
  echo 'ab cb don'\''t' | train-ngram-lm - lm.arpa
  run -0 decode --lm=lm.arpa
  expect_output "cannot spell 1 of the 3 words of lm.arpa, such as \"don't\""
  rm text
  sed -i 's/<SPACE>/+/' units
  run -1 decode --lm=lm.arpa
  expect_output 'no unit parts words' --space-char
  [[ ! -e text ]]
  decode --lm=lm.arpa --space-char=+
}

@test "decode-prefix-beam names scores of the wrong width or order" {
  echo 'u ab' | spell_frames -ab >scores
  run -1 decode
  expect_output 'have 3 columns' 'units lists 4 units'
  echo 'u ----------a----------' | spell_frames abc_- >scores
  run -0 decode
  expect_output 'blank seems to be last' convert-scores
  write_lines scores 'bad [ 0 nan 0 0 0 ]' 'none [ ]' 'good [ -inf 0 -inf -inf -inf ]'
  run -0 decode --max-skipped-share=1
  expect_output 'skipping bad' 'skipping none' '1 utterance done, 2 skipped'
  expect_lines text 'good a'
}

@test "an hour is searched in memory that grows no faster than its length" {
  search() {
    tr ' ' '\n' <"$1.txt" | sed 1d | paste -d ' ' - - - - | train-ngram-lm - lm.arpa
    "${@:2}" decode-prefix-beam --lm=lm.arpa units "ark:$1.ark" ark,t:text
    diff <(echo "$(<"$1.txt")") text >/dev/null
  }
  expect_linear_memory search
}

@test "convert-scores gives the same log-probabilities from every kind and order" {
  rounded() {
    convert-scores "$@" ark:- ark,t:- | awk 'NR > 1 { printf "%.3f %.3f %.3f\n", exp($1), exp($2), exp($3) }'
  }
  rounded --input=probs <<<'u [ 0.5 0.125 0.375 ]' >expected
  expect_lines expected '0.500 0.125 0.375'
  rounded --input=probs --blank=last <<<'u [ 0.125 0.375 0.5 ]' | diff expected -
  rounded --input=log-probs --blank=1 <<<'u [ -2.0794 -0.6931 -0.9808 ]' | diff expected -
  rounded --input=logits --blank=last <<<'u [ 1000 1001.0986 1001.3863 ]' | diff expected -
}

@test "convert-scores reads NumPy's files, and refuses a batch or a cut one" {
  npy 'c order.npy' '<f4' False '2, 3' f -1 -2 -3 -4 -5 -0.5
  npy fortran.npy '<f8' True '2, 3' d -1 -4 -2 -5 -3 -0.5
  npy half.npy '<f2' False '1, 2, 3' v 48128 49152 49664 50176 50432 47104
  for file in 'c order.npy' fortran.npy half.npy; do
    echo "u $file" | convert-scores --input=log-probs --blank=last scp:- ark,t:- | xargs |
      expect_lines - 'u [ -3 -1 -2 -0.5 -4 -5 ]'
  done
  npy batch.npy '<f4' False '2, 2, 1' f 1 2 3 4
  run -1 convert-scores scp:- ark:out <<<'u batch.npy'
  expect_output batch.npy 'shape is (2, 2, 1)'
  npy cut.npy '<f4' False '40000, 40000' f 1 2
  run -1 convert-scores scp:- ark:out <<<'u cut.npy'
  expect_output cut.npy
  [[ ! -e out ]]
}

@test "convert-scores notices a wrong --input or --blank" {
  run -1 convert-scores --input=probs ark:- ark:out <<<'u [ 3 -1 2 ]'
  expect_output 'u: ' 'Give --input=logits'
  run -1 convert-scores --input=logits ark:- ark:out <<<'u [ 0.2 0.7 0.1 ]'
  expect_output 'Give --input=probs'
  run -1 convert-scores ark:- ark:out <<<$'u [ 3 -1 2 ]\nv [ 3 -1 ]'
  expect_output 'v: it has 2 columns'
  run -1 convert-scores --blank=3 ark:- ark:out <<<'u [ 3 -1 2 ]'
  expect_output 'beyond its 3 columns'
  [[ ! -e out ]]
  echo 'u ----------a----------' | spell_frames a-b >scores
  run -0 convert-scores --blank=last ark:scores ark:out
  expect_output 'Try --blank=1'
}

@test "OpenSeq2Seq's logits read 'then seconds' alone, and 'ten seconds' with a model" {
  require_data foreign-scores/openseq2seq.ark.txt english/trigram-30k.arpa.gz
  printf '%s\n' '<SPACE>' {A..Z} "'" | awk '{ print $1, NR }' >units
  convert-scores --blank=last --input=logits \
    "ark:$OSSICLE_TEST_DATA/foreign-scores/openseq2seq.ark.txt" ark:scores
  decode
  expect_lines text 'ctc-test THEN SECONDS'
  decode --lm="$OSSICLE_TEST_DATA/english/trigram-30k.arpa.gz" --lm-weight=2
  expect_lines text 'ctc-test TEN SECONDS'
}

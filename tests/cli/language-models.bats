#!/usr/bin/env bats
# Perplexity and interpolation, on models small enough to work out on paper.
load common

# write_unigrams FILE WORD:PROBABILITY...: </s> has the probability 0.1.
write_unigrams() {
  printf '%s\n' '</s>:0.1' "${@:2}" | awk -F : -v count=$# '
    BEGIN { printf "\\data\\\nngram 1=%d\n\n\\1-grams:\n", count }
    { printf "%.7f %s\n", log($2) / log(10), $1 }
    END { print "\\end\\" }' >"$1"
}

setup() {
  enter_recipe_folder
  write_unigrams first.arpa a:0.8 b:0.1
  write_unigrams second.arpa c:0.8 b:0.1
}

@test "the perplexity counts the ends of sentences, backs off, and leaves unknown words out" {
  write_lines lm.arpa "\\data\\" 'ngram 1=4' 'ngram 2=2' '\1-grams:' '-99 <s> -0.5' '-1 </s>' '-2 a -0.25' \
    '-3 <unk>' '\2-grams:' '-0.5 <s> a' '-0.75 <unk> </s>' "\\end\\"
  write_lines text 'a a' '<s> a zebra </s>'
  # a a </s> is 0.5 + 2.25 + 1.25, and a zebra </s> is 0.5 + (3.25) + 0.75.
  compute-perplexity lm.arpa text >clean
  expect_lines clean 'perplexity 11.22, with 1 of 4 words (25.00%) out of vocabulary' \
    'log10-probability -5.25, in 2 sentences' 'unknown 1 different words, such as "zebra"' \
    'with-unknown 26.10, scoring them as <unk>'
  printf 'u1 a\ta\r\n\r\nu2 a zebra' | iconv -t UTF-16 | compute-perplexity --keyed=true lm.arpa - | cmp - clean
}

@test "a text that is not written as the model is gets no perplexity" {
  run -1 compute-perplexity first.arpa <(echo A B a)
  expect_output '2 of its 3 words are out of vocabulary' normalize-text
  run -1 compute-perplexity first.arpa /dev/null
  expect_output 'has no text'
}

@test "the weights are the shares of the words that only one model has" {
  write_lines text 'a a b c' 'a unheard'
  run -0 interpolate-ngram-lms --dev-text=text first.arpa second.arpa mixed.arpa.gz
  expect_output 'first.arpa: weight 0.7500' 'second.arpa: weight 0.2500' 'with 1 of 6 words'
  write_unigrams expected.arpa a:0.6 b:0.1 c:0.2
  diff <(compute-perplexity expected.arpa text) <(compute-perplexity mixed.arpa.gz text)
  interpolate-ngram-lms --weights=0.75,0.25 first.arpa second.arpa given.arpa
  diff <(compute-perplexity expected.arpa text) <(compute-perplexity given.arpa text)
}

@test "interpolation refuses wrong weights, opposite letter case, and to replace a model" {
  run -1 interpolate-ngram-lms first.arpa second.arpa out
  expect_output 'give --dev-text'
  for weights in 1 0.5,0.2 1,0 nan,1 0.2,0.3,0.5; do
    run -1 interpolate-ngram-lms --weights=$weights first.arpa second.arpa out
    expect_output --weights
  done
  write_unigrams upper.arpa A:0.8 B:0.1
  run -1 interpolate-ngram-lms --weights=0.5,0.5 first.arpa upper.arpa out
  expect_output 'different letter case'
  cp first.arpa before
  run -1 interpolate-ngram-lms --weights=0.5,0.5 first.arpa second.arpa first.arpa
  cmp before first.arpa
  [[ ! -e out ]]
}

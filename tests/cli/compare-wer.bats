#!/usr/bin/env bats
# Comparing two systems, from tables and from decode directories.
load common

# Six speakers with four utterances each. A has an error in the first two of each, and B has none.
setup() {
  enter_recipe_folder
  mkdir data graph a b
  awk 'BEGIN {
    for (i = 10; i < 34; i++) {
      print "u" i, "ONE TWO" >"data/text"
      print "u" i, "s" i % 6 >"data/utt2spk"
      print "u" i, "ONE", (i < 22 ? "TOO" : "TWO") >"a/hyp_1.txt"
    }
  }'
  cp data/text b/hyp_1.txt
}

compare_tables() { compare-wer --utt2spk=data/utt2spk data/text "$@"; }
score_both() { steps/score.sh data graph a && steps/score.sh data graph b; }

@test "a gain for each of six speakers is significant, with the p-value 2 in 64" {
  run -0 compare_tables {a,b}/hyp_1.txt
  expect_output 'B has fewer errors in 12, more in 0,' "B - A: -25.00 points, or -100.0% of A's errors" \
    'over 24 utterances, p < 0.001' '95% CI [-25.00, -25.00] over 6 speakers, p = 0.031'
  [[ ${lines[-1]} == 'B is significantly better than A.' ]]
  run -0 compare_tables {b,a}/hyp_1.txt
  [[ ${lines[-1]} == 'B is significantly worse than A.' ]]
  run -0 compare_tables {a,a}/hyp_1.txt
  expect_output 'p = 1.000' 'The difference is not significant.'
}

@test "a gain that half of the speakers have is not claimed for others" {
  awk '{ print $1, "s" int((NR - 1) / 4) }' data/text >data/utt2spk
  run -0 compare_tables {a,b}/hyp_1.txt
  expect_output 'over 6 speakers, p = 0.250' 'better than A for these speakers, but'
  run -0 compare-wer data/text {a,b}/hyp_1.txt
  expect_output 'better than A, if the utterances are independent.'
}

@test "the utterances that changed are aligned, better and worse apart, from a piped reference" {
  write_lines first 'a a cat sat down' 'b on the mat' 'c no' 'd so'
  write_lines second 'a the cat sat' 'b up on mat' 'c know' 'd so'
  printf '%s\n' 'a the cat sat' 'b on the mat' 'c yes' 'd so' | compare-wer - first second >out
  sed '/^A: %/,$d' out | expect_lines - '# Better in B' 'a: 2 -> 0 / 3' \
    '  ref: the cat sat ****' '    A: a   cat sat down' '    B: the cat sat ****' '       ^           ^' '' \
    '# Worse in B' 'b: 0 -> 2 / 3' \
    '  ref: ** on the mat' '    A: ** on the mat' '    B: up on *** mat' '       ^     ^' ''
  grep 'fewer errors in 1, more in 1, and as many but others in 1' out
}

@test "a system that lacks a hypothesis is refused" {
  sed -i 3d b/hyp_1.txt
  run -1 utils/compare_wer.sh data/text {a,b}/hyp_1.txt
  expect_output 'b/hyp_1.txt has no hypothesis' u12
}

@test "decode directories are compared at their best settings, from any folder, as their tables are" {
  sed 's/ ONE//' a/hyp_1.txt >a/hyp_2.txt
  score_both
  compare_tables {a,b}/hyp_1.txt >expected
  env -C .. "$OSSICLE_ROOT/utils/compare_wer.sh" recipe/{a,b} >out
  grep 'A is recipe/a/hyp_1.txt' out
  tail -n +3 out | diff expected -
}

@test "directories whose references differ only in letter case are compared, and others are refused" {
  score_both
  sed -i 's/.*/\L&/' data/text b/hyp_1.txt
  write_lines data/text.conf --fold-case=lower
  steps/score.sh data graph b
  run -0 utils/compare_wer.sh a b
  expect_output 'B - A: -25.00'

  sed -i '2s/two/three/; 5d' data/text
  steps/score.sh --cer true data graph b
  run -1 utils/compare_wer.sh a b
  expect_output 'Choose with --cer'
  run -1 utils/compare_wer.sh --cer false a b
  expect_output 'different references' '2 utterances, such as u11'
  run -1 utils/compare_wer.sh a data
  expect_output 'data is no scored decode directory'
}

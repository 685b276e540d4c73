#!/usr/bin/env bats
# The HTML report, from files such as training and scoring write.

load common

# write_metrics MEMBERS
write_metrics() {
  local speed='"audio_hours_per_hour":5,"share_of_peak":0.1,"frames_per_second":500'
  write_lines exp/metrics.jsonl '{"kind":"epoch","epoch":1,"step":9,"seconds":60,'"$speed,$1}"
}

report() { utils/lib/report.pl exp page.html && cat page.html; }

@test "the verdict on speed is a sentence, for metrics that hold only a word too" {
  write_metrics '"diagnosis":"contention","verdict":"slow: <others> hold the cores."'
  run -0 report
  expect_output "The speed is slow: &#60;others&#62; hold the cores."
  write_metrics '"diagnosis":"batch"'
  run -0 report
  expect_output "The speed is slow: the batches were small"
}

@test "of scales that tie, the report names the one that was chosen" {
  local scale
  write_lines exp/decode_dev/wer_0.4 "%WER 20.00 [ 2 / 10, 0 ins, 0 del, 2 sub ]"
  for scale in 0.8 1.2 10; do
    write_lines "exp/decode_dev/wer_$scale" "%WER 10.00 [ 1 / 10, 0 ins, 0 del, 1 sub ]"
  done
  run -0 report
  expect_output "1 sub ], at 1.2."
  echo 10 >exp/decode_dev/chosen_scale
  run -0 report
  expect_output "1 sub ], at 10."
}

@test "the page is as private as the transcripts that it quotes, and replaces none" {
  write_lines exp/decode/wer_1 "%WER 10.00 [ 1 / 10, 0 ins, 0 del, 1 sub ]"
  write_lines exp/decode/errors.txt "# Most errors"
  chmod 600 exp/decode/errors.txt
  report
  [ "$(stat -c %a page.html)" = 600 ]
  run -1 utils/lib/report.pl exp exp/decode/errors.txt
  expect_lines exp/decode/errors.txt "# Most errors"
}

# score_decoding DIR HYPOTHESIS: a scored decode directory, of six utterances that are recognised alike.
score_decoding() {
  mkdir -p data graph "$1"
  printf 'u%s a <b> c\n' {1..6} >data/text
  printf 'u%s\n' {1..6}" $2" >"$1/hyp_greedy.txt"
  write_lines graph/words.txt 'a 1' 'c 2'
  steps/score.sh data graph "$1"
}

@test "the report has the interval, the confusions, the unknown words and the settings, all as text" {
  score_decoding exp/decode 'a <i> c'
  write_lines exp/decode/sources 'model <u>mine'
  cp -r "$OSSICLE_ROOT/tests/stored/2/checkpoints" exp/nnet
  run -0 report
  expect_output '6 sub ] 95% CI [' 'by greedy search. 33.33% of the reference, or 6 of 18, is out of' \
    '<td>6</td><td>&#60;b&#62;</td><td>&#60;i&#62;</td>' '<td>&#60;u&#62;mine</td>' \
    '<td>--learn-rate</td><td>0.05</td>' '<td>--subsample</td><td>2</td>' '<td>&#60;BiLstm&#62;'
  run -1 grep -E '<[biu]>' page.html
  echo damaged >exp/nnet/epoch-00003-batch-00000000.ckpt
  run -0 report
  expect_output 'records no settings' 'Commonest confusions'
}

@test "several runs are overlaid, each in its own colour, with the settings that differ" {
  local run
  write_metrics '"loss":2,"verdict":""'
  mv exp first
  write_metrics '"loss":0.5,"valid_loss":0.7,"valid_token_accuracy":100,"verdict":""'
  mv exp '<second>'
  for run in first '<second>'; do cp -r "$OSSICLE_ROOT/tests/stored/2/checkpoints" "$run/nnet"; done
  perl -pi -e 's/learn-rate=0.05/learn-rate=0.07/' first/nnet/*.ckpt
  score_decoding first/decode_test 'a c'
  score_decoding '<second>/decode_test' 'a <b> c'

  env -C .. "$OSSICLE_ROOT/steps/report.sh" recipe/{first,'<second>'}
  run -0 cat first/comparison.html
  expect_output '<td>--learn-rate</td><td>0.07</td><td>0.05</td>' 'WER 33.33' '<td>0.00 to 17.59</td>'
  [[ $output != *--num-epochs* && $output != *'<second>'* ]]
  grep -o '<polyline stroke="var(--c.' <<<"$output" | grep -o '.$' | expect_lines - 0 1 1 1 1
  run -1 steps/report.sh first data
  expect_output 'data has no finished epoch'
}

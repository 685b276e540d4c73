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

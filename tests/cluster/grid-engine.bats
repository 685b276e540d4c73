#!/usr/bin/env bats
# What only Grid Engine does.
# shellcheck disable=SC2016 # Dollar signs are meant for the jobs.

load cluster

@test "a job that is stuck in Eqw fails with the reason, and leaves the queue" {
  run -1 utils/queue.pl --follow true -o /no/such/folder/out a.log true
  expect_output "stuck in state Eqw" "/no/such/folder/out"
  echo "$output" >messages
  eventually has_left_queue "$(job_id)"
}

@test "8 ranks of 4 threads fit a host of 8 GPUs" {
  timeout 200 utils/queue.pl --num-ranks 8 --num-threads 4 --gpu 1 a.log echo '$PMIX_RANK'
  job_output a.log | sort | expect_lines - {0..7}
}

@test "a job with a GPU has a slot for each thread" {
  timeout 200 utils/queue.pl --num-threads 4 --gpu 1 a.log echo '$NSLOTS'
  job_output a.log | expect_lines - 4
}

@test "ranks on CPUs have a slot for each thread" {
  utils/queue.pl --num-ranks 2 --num-threads 3 --mem 1M a.log echo '$PMIX_RANK' '$NSLOTS'
  job_output a.log | sort | expect_lines - "0 6" "1 6"
}

# Grid Engine cannot change the limits of a running job, so each is due 30 seconds after the start.
# Its own requeue, qmod -rj, now and then loses the job.
@test "training outlasts two warnings and a hard time limit, and ends with the same model" {
  make_experiment 100
  hold_trainer 3
  warned="--time 1:00:00 --warning-time 3570"
  train_with_limits "$warned" "$warned" "--time 0:00:30 --warning-time 0"
  for _ in 1 2 3; do await_hold; done
  expect_three_interruptions "$(cat rank.?.pid)"
}

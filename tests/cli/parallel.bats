#!/usr/bin/env bats
# shellcheck disable=SC2154 # ranks.bash sets $mpirun and $job.
# train-ctc-parallel under mpirun, on one host.

load common
load training
load ranks

setup() {
  require_mpi
  prepare_training
}

# The ranks' frames in each epoch of metrics.jsonl add up to those of the training set.
expect_each_frame_once() {
  perl -MJSON::PP -MList::Util=sum -nle 'print sum map { $_->{frames} } @{ decode_json($_)->{ranks} }' \
    metrics.jsonl | sort -u |
    expect_lines - "$(feat-to-len ark:train.feats ark,t:- | awk '{ n += $2 } END { print n }')"
}

@test "without mpirun it is train-ctc, and does not start MPI" {
  train --num-epochs=2 expected.nnet
  # With no such component, MPI could not start.
  OMPI_MCA_pml=absent train-ctc-parallel --config=train.conf --num-epochs=2 --utts-per-avg=9 \
    ark:train.feats ark:train.labels init.nnet out.nnet
  cmp expected.nnet out.nnet
  run -1 train-ctc-parallel --num-jobs=3 ark:train.feats ark:train.labels init.nnet out.nnet
  expect_output mpirun --sync-period
  SLURM_STEP_NUM_TASKS=2 run -1 train-ctc-parallel ark:train.feats ark:train.labels init.nnet out.nnet
  expect_output "srun --mpi=pmix"
  PMI_RANK=0 PMI_SIZE=2 run -1 train-ctc-parallel ark:train.feats ark:train.labels init.nnet out.nnet
  expect_output "each would train by itself"
}

@test "no other program loads MPI" {
  for program in "$OSSICLE_BIN"/*; do
    if ldd "$program" | grep -q libmpi; then basename "$program"; fi
  done | expect_lines - train-ctc-parallel
}

@test "under mpirun, train-ctc is refused, and so is another number of ranks than was asked for" {
  run -1 "${mpirun[@]}" -n 2 train-ctc ark:train.feats ark:train.labels init.nnet out.nnet </dev/null
  expect_output "each would train by itself"
  run -1 train_on 2 --num-ranks=3 out.nnet
  expect_output "3 ranks were asked for, but the launcher started 2"
  train_on 2 --num-ranks=2 out.nnet
}

@test "with gradient sync, three ranks equal one at the same total batch" {
  make_model 4 --dropout=0.2
  printf '%s\n' --num-epochs=3 --batch-order=random --perturb-tempo=0.2 --gradient-scale=frame \
    --clip-norm=1 >>train.conf
  train --num-sequence=13 expected.nnet
  # The last step of an epoch has one utterance, and so two ranks with none.
  train_on 3 --sync=gradient --batch-size=13 out.nnet
  weights_agree 1e-4 expected.nnet out.nnet
  run ! weights_agree 1e-2 init.nnet out.nnet
}

@test "plain averaging at every step is a step along the mean gradient of all frames" {
  printf '%s\n' --opt-algorithm=SGD --learn-rate=0.5 --gradient-scale=frame >>train.conf
  train --num-sequence=6 expected.nnet
  train_on 2 --num-sequence=3 --sync-period=1 --block-momentum=0 out.nnet
  weights_agree 1e-5 expected.nnet out.nnet
  run ! weights_agree 1e-2 init.nnet out.nnet
}

# bats test_tags=threads
@test "ranks learn with the default averaging, and say who did what" {
  run -0 train_on 3 --num-sequence=2 --num-epochs=15 --metrics=metrics.jsonl out.nnet
  expect_output "rank 0: host" "rank 2: host" "% of the frames" "block momentum of 0.667" \
    ", sync " "slowest rank"
  [ "$(grep -c '^TOKEN_ACCURACY' <<<"$output")" = 1 ]
  [ "$(grep -c 'epoch 15/15' <<<"$output")" = 1 ]
  [ "$(accuracy out.nnet)" -ge 90 ]
  expect_each_frame_once
  # The shares of validation add up to the whole.
  alone=$(train-ctc --cross-validate ark:valid.feats ark:valid.labels out.nnet 2>&1 |
    grep -o '10 utterances: .*')
  expect_output ": valid ${alone#*: }"
}

@test "five batches on two ranks, and a rank with none" {
  make_task train 5 1
  train_on 2 --num-sequence=1 --sync-period=2 --metrics=metrics.jsonl out.nnet
  expect_each_frame_once
  make_task train 1 1
  run -0 train_on 2 --block-momentum=0 out.nnet
  expect_output "rank 1: host" " 0.0% of the frames"
  train expected.nnet
  weights_agree 1e-6 expected.nnet out.nnet
}

@test "a pipe is run once for all ranks, and a cache gives the same model" {
  train_on 2 expected.nnet
  "${mpirun[@]}" -n 2 train-ctc-parallel --config=train.conf --checkpoint-dir=ckpt \
    "ark:echo >>runs; cat train.feats |" "ark:echo >>runs; cat train.labels |" - \
    "| gzip >out.nnet.gz" <init.nnet
  zcmp expected.nnet out.nnet.gz
  [ "$(wc -l <runs)" = 2 ]
  printf '%s\n' ckpt/* | expect_lines - ckpt/epoch-00001-batch-00000000.ckpt{,.rank-0,.rank-1}
  write_lines cache/ossicle-spool.partial-1 "what a killed run left"
  train_on 2 --cache-dir=cache out.nnet
  cmp expected.nnet out.nnet
  [ -z "$(ls -A cache)" ]
  run -1 train_on 2 --valid-labels="ark:cat valid.labels; exit 3 |" out.nnet
  expect_output "failed with status 3"
}

@test "USR1 stops a run as unfinished, and it ends with the bits of one that never stopped" {
  make_model 4 --dropout=0.2
  printf '%s\n' --batch-order=random --num-sequence=2 --sync-period=2 --average-best=2 >>train.conf
  for rank in 1 0; do
    start_ranks 2 --num-epochs=100000 --checkpoint-dir=ckpt
    kill -USR1 "$(pid_of_rank $rank)"
    expect_end 75 "stopping, unfinished"
  done
  [[ $(printf '%s\n' ckpt/* | tail -n 1) =~ epoch-([0-9]+) ]]
  echo "--num-epochs=$((10#${BASH_REMATCH[1]} + 2))" >>train.conf
  train_on 2 expected.nnet
  run -0 train_on 2 --checkpoint-dir=ckpt out.nnet
  expect_output "carrying on from"
  cmp expected.nnet out.nnet
}

@test "a checkpoint from the middle of an epoch carries on with other ranks" {
  printf '%s\n' --num-epochs=12 --num-sequence=2 --sync-period=2 --checkpoint-dir=ckpt >>train.conf
  train_on 3 --checkpoint-interval=0 --keep-checkpoints=99 first.nnet
  mv ckpt/epoch-00002-batch-00000004.ckpt* .
  for ranks in 1 2; do
    rm ckpt/*
    cp epoch-* ckpt
    run -0 train_on $ranks out.nnet
    expect_output "the checkpoint is of 3 ranks, and this run has $ranks" "the 40% of the epoch"
    [ "$(accuracy out.nnet)" -ge 90 ]
  done
}

@test "a second run in the same directory is refused, and a killed rank ends the job and its lock" {
  printf '%s\n' --num-epochs=100000 --checkpoint-dir=ckpt >>train.conf
  start_ranks 2
  run -1 train out.nnet
  expect_output "another run (process $(pid_of_rank 0) on" "job array"
  kill -KILL "$(pid_of_rank 1)"
  expect_end failure
  [[ $(printf '%s\n' ckpt/*.ckpt | tail -n 1) =~ epoch-([0-9]+) ]]
  run -0 train_on 2 --num-epochs=$((10#${BASH_REMATCH[1]} + 1)) --allow-untrained out.nnet
  expect_output "carrying on from"
}

@test "without checkpoints, a second run for the same model is refused" {
  start_ranks 1 --num-epochs=100000
  run -1 train out.nnet
  expect_output "is writing to out.nnet" "job array"
  train other.nnet
  [ ! -e other.nnet.lock ]
}

# bats test_tags=threads
@test "an input that never comes ends the job" {
  mkfifo never
  run -1 train_on 2 --sync-timeout=1.5 --valid-labels=ark:never out.nnet
  expect_output "waited 15 s for rank 0" "to index the features"
}

@test "a rank that stops answering ends the job, and is named" {
  for rank in 2 0; do
    start_ranks 3 --num-epochs=100000 --sync-timeout=5
    kill -STOP "$(pid_of_rank $rank)"
    # It cannot be named if it stopped in the middle of a sum.
    expect_end failure "--sync-timeout"
    grep -E "waited [0-9.]+ s for (.*rank $rank on|the other ranks)" log
  done
}

@test "bad features cost the step on their rank, or on all under gradient sync" {
  add_utterance spoiled 9 nan 1
  run -0 train_on 2 --num-sequence=7 out.nnet
  expect_output "skipping spoiled" "1 of 6 steps were skipped"
  run -0 train_on 2 --num-sequence=7 --sync=gradient out.nnet
  expect_output "skipping spoiled" "1 of 3 steps were skipped"
}

@test "an error on one rank ends them all with its message" {
  rm train.feats train.labels
  add_utterance long 20 0.5 1
  add_utterance spoiled 9 nan 1
  run -1 train_on 2 --max-bad-steps=1 out.nnet
  expect_output "ERROR (train-ctc-parallel, rank 1) 1 steps in a row were skipped"
  [ ! -e out.nnet ]
}

@test "train-ctc too stops as unfinished on USR1" {
  train-ctc --config=train.conf --num-epochs=100000 --checkpoint-dir=ckpt ark:train.feats \
    ark:train.labels init.nnet out.nnet 2>log 3>&- &
  await_epoch $!
  kill -USR1 "$job"
  expect_end 75 "stopping, unfinished"
}

#!/usr/bin/env bats
# shellcheck disable=SC2154 # ranks.bash sets $mpirun.
# shellcheck disable=SC2016 # Each rank's shell expands what is in single quotes.
# Ranks that average each write their own part of a checkpoint.

load common
load training
load ranks

setup() {
  require_mpi
  prepare_training
  echo --checkpoint-dir=ckpt >>train.conf
}

@test "a checkpoint is passed over if a part is absent, damaged or another's" {
  printf '%s\n' --num-epochs=5 --keep-checkpoints=4 >>train.conf
  train_on 2 expected.nnet
  printf '%s\n' ckpt/* | expect_lines - ckpt/epoch-0000{2..5}-batch-00000000.ckpt{,.rank-0,.rank-1}
  rm ckpt/epoch-00005-*.rank-1
  truncate --size=-4 ckpt/epoch-00004-*.rank-0
  cp ckpt/epoch-0000{2,3}-batch-00000000.ckpt.rank-1
  run -0 train_on 2 out.nnet
  expect_output "passing over ckpt/epoch-0000"{3,4,5} "belongs to another checkpoint" \
    "carrying on from ckpt/epoch-00002"
  cmp expected.nnet out.nnet
}

@test "checkpoints that were copied without their parts, or compressed, are not lost" {
  train_on 2 --num-epochs=2 out.nnet
  gzip ckpt/epoch-00001-*
  rm ckpt/epoch-00002-*.rank-?
  run -1 train_alone --num-epochs=2 out.nnet
  expect_output "has all its parts" "input model"
  printf '%s\n' ckpt/* | expect_lines - ckpt/epoch-00001-batch-00000000.ckpt{,.rank-0,.rank-1}.gz \
    ckpt/epoch-00002-batch-00000000.ckpt
  train-ctc --cross-validate ark:valid.feats ark:valid.labels ckpt/*.ckpt
}

@test "a rank that dies while it writes leaves only whole checkpoints" {
  start_ranks 2 --num-epochs=100000
  prlimit --pid="$(pid_of_rank 1)" --fsize=1000
  expect_end failure
  for checkpoint in ckpt/*.ckpt; do [ -e "$checkpoint.rank-1" ]; done
  [[ $checkpoint =~ epoch-([0-9]+) ]]
  run -0 train_on 2 --num-epochs=$((10#${BASH_REMATCH[1]} + 1)) --allow-untrained \
    --keep-checkpoints=1 out.nnet
  expect_output "carrying on from $checkpoint"
  [[ $output != *"passing over"* ]]
  [ "$(find ckpt -type f | wc -l)" = 3 ]
}

@test "a --checkpoint-dir that the ranks do not share is refused at the start" {
  mkdir -p host0 host1/ckpt
  run -1 train_each_after 'cd "host$OMPI_COMM_WORLD_RANK" && ln -s ../*.* .' 2 out.nnet
  expect_output "is not the same folder" "all hosts share"
}

@test "the memory of rank 0 does not grow from 2 ranks to 16, to write or to resume" {
  write_lines proto "<AffineTransform> <InputDim> 4 <OutputDim> 1000" \
    "<AffineTransform> <InputDim> 1000 <OutputDim> 1000" \
    "<AffineTransform> <InputDim> 1000 <OutputDim> 4" "<Softmax> <InputDim> 4 <OutputDim> 4"
  net-initialize proto init.nnet
  make_task train 16 1
  printf '%s\n' --num-sequence=1 --learn-rate=1e-4 --valid-feats= --valid-labels= --allow-untrained \
    --keep-checkpoints=1 >>train.conf
  # peak_of RANKS: in kilobytes. A run that is finished still reads all of its checkpoint.
  peak_of() {
    train_each_after '((OMPI_COMM_WORLD_RANK)) || set -- time -f %M -o peak "$@"' "$1" \
      out.nnet >&2 && cat peak
  }
  writing_2=$(peak_of 2)
  resuming_2=$(peak_of 2)
  rm -r ckpt
  writing_16=$(peak_of 16)
  resuming_16=$(peak_of 16)
  shrinking=$(peak_of 2)
  echo "writing $writing_2, $writing_16; resuming $resuming_2, $resuming_16; 16 to 2: $shrinking"
  # One rank's moments take 8 MB, and so those of the 14 more would take 112.
  ((writing_16 < writing_2 + 8000 && resuming_16 < resuming_2 + 8000))
  ((shrinking < writing_2 + 8000))
}

#!/usr/bin/env bats
# One total batch size gives one result, however ranks and --accumulate divide it.

load common
load training
load ranks

setup() {
  require_mpi
  prepare_training
  # With 13 in a step, the last step of an epoch has one utterance, and so batches with none.
  printf '%s\n' --num-epochs=2 --batch-order=random --perturb-tempo=0.2 --gradient-scale=frame \
    --clip-norm=1 >>train.conf
}

@test "accumulated batches make the step that one large batch does, on any number of ranks" {
  make_model 4 --dropout=0.2
  train --num-sequence=12 expected.nnet
  train --num-sequence=4 --accumulate=3 out.nnet
  weights_agree 1e-4 expected.nnet out.nnet

  train --num-sequence=13 expected.nnet
  train_on 2 --sync=gradient --batch-size=13 --accumulate=3 out.nnet
  weights_agree 1e-4 expected.nnet out.nnet
  run ! weights_agree 1e-2 init.nnet out.nnet
}

@test "batch norm measures the batches of all ranks together, one batch of a step at a time" {
  make_batch_norm_model
  for count in 1 2; do
    train_alone --batch-size=13 --accumulate=$count alone-$count.nnet
    train_on 3 --sync=gradient --batch-size=13 --accumulate=$count --recompute out.nnet
    weights_agree 1e-4 alone-$count.nnet out.nnet
  done
  run ! weights_agree 1e-3 alone-1.nnet alone-2.nnet
}

@test "the stored statistics move once in a step, towards those of all its frames" {
  write_lines proto "<BatchNorm> <InputDim> 4 <OutputDim> 4" \
    "<AffineTransform> <InputDim> 4 <OutputDim> 4" "<Softmax> <InputDim> 4 <OutputDim> 4"
  net-initialize proto init.nnet
  echo --learn-rate=1e-20 >>train.conf
  train_alone --batch-size=13 expected.nnet
  train_alone --batch-size=13 --accumulate=4 out.nnet
  weights_agree 1e-5 expected.nnet out.nnet
  run ! weights_agree 1e-2 init.nnet out.nnet
}

@test "a run resumes to the bit in the middle of an epoch, and with another --accumulate" {
  printf '%s\n' --batch-size=12 --accumulate=3 --checkpoint-dir=ckpt --keep-checkpoints=99 >>train.conf
  train_alone --checkpoint-interval=0 expected.nnet
  rm ckpt/epoch-00002-* ckpt/epoch-00001-batch-0000000[23].ckpt
  cp -r ckpt other
  train_alone out.nnet
  cmp expected.nnet out.nnet
  run -0 train_alone --checkpoint-dir=other --accumulate=2 out.nnet
  expect_output "--accumulate=2 applies only from here on"
  weights_agree 1e-4 expected.nnet out.nnet
}

@test "bad features cost their whole step, and no other" {
  add_utterance spoiled 9 nan 1
  run -0 train --num-epochs=1 --num-sequence=7 --accumulate=2 out.nnet
  expect_output "skipping spoiled" "1 of 3 steps were skipped"
}

@test "a --frame-limit that shortens the steps is pointed out, and --accumulate makes room" {
  run -0 train_alone --batch-size=8 --frame-limit=80 out.nnet
  expect_output "below --batch-size"
  run -0 train_alone --batch-size=8 --frame-limit=80 --accumulate=2 out.nnet
  [[ $output != *"below --batch-size"* ]]
  run -1 train_alone --batch-size=2 --accumulate=3 out.nnet
  expect_output "Lower --accumulate"
}

@test "under averaging, a rank that has no utterances in a step makes no update" {
  make_batch_norm_model
  make_task train 1 1
  echo --allow-untrained >>train.conf
  for count in 1 2; do
    train_alone --accumulate=$count expected.nnet
    run -0 train_on 2 --accumulate=$count --block-momentum=0 --sync-period=1 out.nnet
    weights_agree 1e-5 expected.nnet out.nnet
  done
  run ! weights_agree 1e-3 init.nnet out.nnet
}

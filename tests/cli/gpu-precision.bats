#!/usr/bin/env bats
# The precision that programs take on simulated GPUs when none is named.

load common
load training
load gpu
load ranks

setup() {
  simulate_gpus 2
  prepare_training
  printf '%s\n' --use-gpu=yes --num-sequence=10 --batch-order=random --report-step=0 >>train.conf
}

@test "a GPU trains and scores in bf16, or in fp16 before Ampere, and the CPU in fp32" {
  for card in 9.0:bf16 7.5:fp16; do
    CUDASIM_CAPABILITY=${card%:*} run -0 train --num-epochs=1 --checkpoint-dir="${card#*:}" out.nnet
    expect_output "compute capability ${card%:*}, ${card#*:})"
    CUDASIM_CAPABILITY=${card%:*} run -0 net-output-extract --use-gpu=yes out.nnet ark:valid.feats ark:/dev/null
    expect_output "compute capability ${card%:*}, ${card#*:})"
  done
  # fp16 needs its loss scaled, however it was chosen.
  CUDASIM_CAPABILITY=7.5 train --num-epochs=1 --precision=fp16 named.nnet
  weights_agree 0 named.nnet out.nnet

  train --use-gpu=no --num-epochs=1 --precision=fp32 named.nnet
  train --use-gpu=no --num-epochs=1 out.nnet
  weights_agree 0 named.nnet out.nnet
}

@test "a checkpoint of a run in fp32 carries on with no precision named, finished or not" {
  train --precision=fp32 --num-epochs=1 --checkpoint-dir=ckpt out.nnet
  run -0 train --num-epochs=1 --checkpoint-dir=ckpt again.nnet
  weights_agree 0 out.nnet again.nnet
  run -0 train --num-epochs=2 --checkpoint-dir=ckpt out.nnet
  expect_output "carrying on from ckpt/epoch-00001" ", bf16)"
}

@test "asking for fp32 after a run at the default precision warns that it was not made so" {
  train --num-epochs=1 --checkpoint-dir=ckpt out.nnet
  run -0 train --precision=fp32 --num-epochs=1 --checkpoint-dir=ckpt again.nnet
  expect_output WARNING "the checkpoint was made with --precision=auto-gpu"
}

@test "a run that overflows an older card's fp16 is told the cure" {
  add_utterance loud 9 1e5 1
  CUDASIM_CAPABILITY=7.5 run -1 train --num-epochs=1 --max-bad-steps=1 out.nnet
  expect_output "in fp16" "try --precision=fp32"
  CUDASIM_CAPABILITY=7.5 train --num-epochs=1 --max-bad-steps=1 --precision=fp32 out.nnet
}

@test "ranks of which only some would scale their loss are refused with the cure" {
  require_mpi
  export CUDASIM_CAPABILITY=8.0,7.0
  run -1 train_on 2 --num-epochs=1 out.nnet
  expect_output "only one has a GPU with bf16" --precision=fp16
  train_on 2 --num-epochs=1 --precision=fp16 out.nnet
}

@test "in bf16, a small Conformer reaches the loss that the CPU's fp32 does" {
  net-topology --arch=conformer --input-dim=4 --output-dim=4 --cell-dim=32 --num-layers=1 --stride=1 \
    --kernel-scale=0.2 | net-initialize - init.nnet
  printf '%s\n' --learn-rate=0.003 --num-epochs=12 >>train.conf
  train --use-gpu=no --metrics=cpu.jsonl cpu.nnet
  run -0 train --metrics=gpu.jsonl gpu.nnet
  expect_output ", bf16)"

  # Both losses fall to a tenth, and end within 5% of the CPU's, in training and in validation.
  losses() { perl -MJSON::PP -nle 'print "@{ decode_json($_) }{qw(loss valid_loss)}"' "$1"; }
  paste <(losses cpu.jsonl) <(losses gpu.jsonl) | awk '
    NR == 1 { first = $1 }
    { print; fell = $1 < first / 10 && $3 < first / 10; near = ($3 / $1 - 1) ^ 2 < 0.05 ^ 2 && ($4 / $2 - 1) ^ 2 < 0.05 ^ 2 }
    END { exit !(NR == 12 && fell && near) }'
  run ! weights_agree 1e-5 cpu.nnet gpu.nnet
}

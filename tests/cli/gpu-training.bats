#!/usr/bin/env bats
# Whole training runs on simulated GPUs.

load common
load training
load gpu
load ranks

setup() {
  simulate_gpus 2
  prepare_training
  make_model 4 --dropout=0.1
  printf '%s\n' --use-gpu=yes --precision=fp32 --num-sequence=10 --batch-order=random --report-step=0 >>train.conf
}

# curves_agree SHARE METRICS METRICS: the training and validation losses of each epoch.
curves_agree() {
  losses() { perl -MJSON::PP -nle 'print for @{ decode_json($_) }{qw(loss valid_loss)}' "$1"; }
  paste <(losses "$2") <(losses "$3") | awk -v share="$1" '
    { print; bad += NF != 2 || ($1 / $2 - 1) ^ 2 > share ^ 2 } END { exit bad || NR < 2 }'
}

@test "a network follows the CPU's loss curve, and learns" {
  train --use-gpu=no --num-epochs=20 --metrics=cpu.jsonl cpu.nnet
  run -0 train --num-epochs=20 --metrics=gpu.jsonl out.nnet
  curves_agree 0.001 cpu.jsonl gpu.jsonl
  [ "$(accuracy out.nnet)" -ge 80 ]
  [ "$(simulated products | head -n 1)" -gt 100 ]
}

@test "so it does at each lower precision" {
  train --use-gpu=no --num-epochs=3 --metrics=cpu.jsonl cpu.nnet
  for precision in tf32 bf16 fp16; do
    train --precision=$precision --num-epochs=3 --metrics=gpu.jsonl out.nnet
    curves_agree 0.02 cpu.jsonl gpu.jsonl
    run ! weights_agree 1e-5 cpu.nnet out.nnet
  done
}

@test "at fp16 the loss scale falls until the gradient fits, and no step is lost" {
  # Weights so large make the gradient hundreds of times larger on its way back.
  write_lines proto "<AffineTransform> <InputDim> 4 <OutputDim> 4" \
    "<AffineTransform> <InputDim> 4 <OutputDim> 4 <ParamRange> 200" \
    "<Softmax> <InputDim> 4 <OutputDim> 4"
  net-initialize proto init.nnet
  printf '%s\n' --opt-algorithm=SGD --learn-rate=1e-8 --num-epochs=2 >>train.conf
  train --use-gpu=no cpu.nnet
  run -0 train --precision=fp16 --checkpoint-dir=ckpt out.nnet
  [[ $output != *skip* ]]
  scale=$(grep -aoP 'factor\\":\K[0-9]+' ckpt/epoch-00002-*)
  ((scale > 1 && scale < 4096))
  weights_agree 2e-5 cpu.nnet out.nnet
  run ! weights_agree 2e-4 init.nnet out.nnet
}

@test "a checkpoint from either device carries on on the other" {
  train --use-gpu=no --num-epochs=3 expected.nnet
  train --use-gpu=no --num-epochs=1 --checkpoint-dir=ckpt out.nnet
  run -0 train --num-epochs=2 --checkpoint-dir=ckpt out.nnet
  expect_output "carrying on from ckpt/epoch-00001"
  run -0 train --use-gpu=no --num-epochs=3 --checkpoint-dir=ckpt out.nnet
  expect_output "carrying on from ckpt/epoch-00002"
  weights_agree 1e-3 expected.nnet out.nnet
}

@test "too little memory is found at the start, with a --frame-limit that fits" {
  for i in $(seq 100); do add_utterance "long$i" 100 0.5 1 2; done
  make_model 4 --cell-dim=64
  printf '%s\n' --num-sequence=100 >>train.conf
  # Under MPS the recurrence goes step by step, in the same memory, and is far quicker to simulate.
  export CUDASIM_MEMORY_MB=32 CUDASIM_MPS=0,1
  run -1 train out.nnet
  expect_output "does not fit in the memory"
  [[ $output =~ (--frame-limit=[0-9]+)\ fits && $output != *"epoch 1"* ]]
  train "${BASH_REMATCH[1]}" out.nnet

  # The trial holds back a 32nd of the card, which here is far more than the network takes.
  CUDASIM_MEMORY_MB=4096 train --num-epochs=1 --frame-limit=100 out.nnet
  (($(simulated peak_bytes | tail -n 1) > 128 << 20))
}

@test "a network too large to average is refused with the cure" {
  require_mpi
  make_model 4 --cell-dim=800
  CUDASIM_MEMORY_MB=32 run -1 train_on 2 out.nnet
  expect_output "averaging keeps do not fit" --sync=gradient
}

@test "ranks take a GPU each, and two on one are refused" {
  require_mpi
  train_on 2 --use-gpu=no cpu.nnet
  run -0 train_on 2 out.nnet
  expect_output "$(gpu_uuid 0)" "$(gpu_uuid 1)"
  simulated contexts | sort | expect_lines - 0 1
  weights_agree 1e-3 cpu.nnet out.nnet

  export CUDASIM_GPUS=1
  run -1 train_on 2 out.nnet
  run -1 train_on 2 --use-gpu=optional out.nnet
  expect_output "has none"
  run -0 train_on 2 --share-gpu out.nnet
}

@test "ranks on GPUs pool batch norm as those on CPUs do, under either method" {
  require_mpi
  write_lines proto "<BatchNorm> <InputDim> 4 <OutputDim> 4" \
    "<AffineTransform> <InputDim> 4 <OutputDim> 4" "<Softmax> <InputDim> 4 <OutputDim> 4"
  net-initialize proto init.nnet
  for method in --sync=gradient --sync=average; do
    train_on 2 "$method" --precision=fp32 --use-gpu=no cpu.nnet
    train_on 2 "$method" --precision=fp32 out.nnet
    weights_agree 1e-4 cpu.nnet out.nnet
    run ! weights_agree 1e-2 init.nnet out.nnet
  done
}

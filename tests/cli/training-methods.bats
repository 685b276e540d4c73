#!/usr/bin/env bats
# CTC-CRF, intermediate CTC, Muon, adapters and recomputation, on a small Conformer.

load common
load training
load ranks

setup() {
  prepare_training
  conformer 32
}

conformer() {
  net-topology --arch=conformer --input-dim=4 --output-dim=4 --cell-dim="$1" --num-layers=2 \
    --kernel-scale=0.1 --stride=1 | net-initialize - init.nnet
}

# tensor_of MODEL NAME
tensor_of() { net-copy --print-args=false --binary=false "$1" - | sed -n "/^$2 /{n;p}"; }

@test "each method learns the task, and leads to other weights" {
  train --learn-rate=0.005 --num-epochs=6 plain.nnet
  for method in --criterion=ctc-crf --intermediate-ctc-weight=0.3 --opt-algorithm=Muon; do
    train --learn-rate=0.005 --num-epochs=6 "$method" out.nnet
    echo "$method: $(accuracy out.nnet)%"
    [ "$(accuracy out.nnet)" -ge 90 ]
    run -1 weights_agree 1e-3 plain.nnet out.nnet
  done
}

@test "bf16 on the CPU learns, with weights near those of fp32" {
  conformer 128
  for precision in fp32 bf16; do
    train --opt-algorithm=SGD --learn-rate=0.01 --gradient-scale=frame --num-sequence=20 \
      --precision=$precision $precision.nnet
  done
  weights_agree 2e-3 fp32.nnet bf16.nnet
  run -1 weights_agree 1e-7 fp32.nnet bf16.nnet
}

@test "a model of CTC-CRF asks for no priors" {
  run -0 train --criterion=ctc-crf --crf-order=2 out.nnet
  expect_output "the denominator has 12 2-grams, and 7 states"
  net-copy --binary=false out.nnet - | grep -A1 '^prior-scale' | tail -n 1 | expect_lines - 0
  net-copy --binary=false out.nnet - | grep -A1 '^search-defaults' | tail -n 1 | expect_lines - --prior-scale=0
}

@test "with every method at once, recomputing and resuming change no bit" {
  printf -- '%s\n' --criterion=ctc-crf --intermediate-ctc-weight=0.3 --opt-algorithm=Muon \
    --learn-rate=0.005 --freeze=front-end --freeze-epochs=0.5 --warmup-epochs=1 --average-best=2 \
    --allow-untrained >>train.conf
  for rank in 0 4; do
    train --adapter-rank=$rank --num-epochs=3 expected.nnet
    train --adapter-rank=$rank --num-epochs=1 --checkpoint-dir=ckpt$rank --recompute first.nnet
    # A checkpoint is an ordinary model too.
    weights_agree 0 first.nnet ckpt$rank/epoch-00001-*
    train --adapter-rank=$rank --num-epochs=3 --checkpoint-dir=ckpt$rank --recompute out.nnet
    cmp expected.nnet out.nnet
  done
  run -1 train --adapter-rank=2 --num-epochs=4 --checkpoint-dir=ckpt4 out.nnet
  expect_output "another --adapter-rank"
}

@test "adapters change the blocks' matrices and the output layer, and nothing else" {
  train --learn-rate=0.01 --num-epochs=25 --adapter-rank=4 --freeze=front-end out.nnet
  [ "$(accuracy out.nnet)" -ge 90 ]
  for name in layers.{1.weight,5.weight,8.attention_norm.gain,8.attention_input.bias,9.batch_norm.mean}; do
    [ -n "$(tensor_of out.nnet "$name")" ]
    [ "$(tensor_of out.nnet "$name")" = "$(tensor_of init.nnet "$name")" ]
  done
  for name in layers.{8.attention_input.weight,9.feed_forward2_output.weight,10.weight}; do
    [ "$(tensor_of out.nnet "$name")" != "$(tensor_of init.nnet "$name")" ]
  done
}

@test "adapters on two ranks sum their gradients as one rank would, and resume from an average" {
  require_mpi
  printf -- '%s\n' --adapter-rank=4 --opt-algorithm=SGD --learn-rate=0.002 --batch-order=length >>train.conf
  train one.nnet
  train_on 2 --sync=gradient --batch-size=4 two.nnet
  weights_agree 1e-4 one.nnet two.nnet
  run -1 weights_agree 1e-2 init.nnet two.nnet

  train_on 2 --num-epochs=2 expected.nnet
  train_on 2 --checkpoint-dir=ckpt first.nnet
  train_on 2 --checkpoint-dir=ckpt --num-epochs=2 out.nnet
  cmp expected.nnet out.nnet
}

@test "during --freeze-epochs only the output layer learns" {
  train --freeze-epochs=1 out.nnet
  [ "$(tensor_of out.nnet layers.9.batch_norm.mean)" = "$(tensor_of init.nnet layers.9.batch_norm.mean)" ]
  [ "$(tensor_of out.nnet layers.9.final_norm.gain)" = "$(tensor_of init.nnet layers.9.final_norm.gain)" ]
  [ "$(tensor_of out.nnet layers.10.weight)" != "$(tensor_of init.nnet layers.10.weight)" ]
  train --freeze-epochs=0.5 out.nnet
  [ "$(tensor_of out.nnet layers.9.final_norm.gain)" != "$(tensor_of init.nnet layers.9.final_norm.gain)" ]
}

@test "a method that the network has no place for is refused" {
  make_model 4
  run -1 train --intermediate-ctc-weight=0.3 out.nnet
  expect_output "two layers or blocks"
  run -1 train --adapter-rank=4 out.nnet
  expect_output "--adapter-rank needs an affine layer"
}

#!/usr/bin/env bats

load common
load training

# What the epochs' reports say of the training, less their timings.
untimed() { sed -n '/"kind":"epoch"/s/"seconds".*"diagnosis":"[a-z]*"//p' "$1"; }

# bats test_tags=threads
@test "a run that is killed again and again ends with the bits of one that never stopped" {
  make_model 4 --dropout=0.2
  printf -- '%s\n' --num-epochs=200 --batch-order=random --schedule=cosine --warmup-epochs=1 \
    --perturb-tempo=0.2 --time-masks=3 --average-best=3 --num-threads=2 --report-step=12 >>train.conf
  train --metrics=expected.jsonl expected.nnet

  # Each kill comes some reports after the start, at whatever the trainer is doing by then.
  for reports in 1 3 2 6 4 5; do
    rm -f log
    mkfifo log
    train-ctc --config=train.conf --checkpoint-dir=ckpt --checkpoint-interval=0 \
      --metrics=metrics.jsonl ark:train.feats ark:train.labels init.nnet out.nnet 2>log 3>&- &
    grep -m "$reports" 'epoch [0-9]*/' log
    kill -KILL $!
    wait $! || true
  done
  run -0 train --checkpoint-dir=ckpt --metrics=metrics.jsonl out.nnet
  expect_output "carrying on from ckpt/epoch-" "epoch 200/200"
  cmp expected.nnet out.nnet
  [ "$(untimed metrics.jsonl | wc -l)" = 200 ]
  diff <(untimed expected.jsonl) <(untimed metrics.jsonl)
  [ "$(echo ckpt/*)" = "$(echo ckpt/epoch-00{198,199,200}-batch-00000000.ckpt)" ]
}

@test "a finished run says so and how to go on, and can" {
  train --num-epochs=4 expected.nnet
  train --num-epochs=2 --checkpoint-dir=ckpt first.nnet
  run -0 train --num-epochs=2 --checkpoint-dir=ckpt again.nnet
  expect_output "already finished" "raise --num-epochs"
  cmp first.nnet again.nnet
  run -0 train --num-epochs=4 --checkpoint-dir=ckpt out.nnet
  expect_output "--num-epochs=4 applies only from here on"
  cmp expected.nnet out.nnet
}

@test "a damaged checkpoint is passed over for the one before" {
  train --num-epochs=3 --checkpoint-dir=ckpt expected.nnet
  truncate --size=-100 ckpt/epoch-00003-*
  run -0 train --num-epochs=3 --checkpoint-dir=ckpt out.nnet
  expect_output "passing over ckpt/epoch-00003" "carrying on from ckpt/epoch-00002"
  cmp expected.nnet out.nnet
}

@test "the checkpoints of another run are refused, and left alone" {
  train --checkpoint-dir=ckpt out.nnet
  run -1 train --checkpoint-dir=ckpt --seed=2 out.nnet
  expect_output "another --seed" "new --checkpoint-dir"
  sed -i '2s/^/ 9/; 2s/ [^ ]*$//' train.feats
  run -1 train --checkpoint-dir=ckpt out.nnet
  expect_output "another training set"
  [ "$(ls ckpt)" = epoch-00001-batch-00000000.ckpt ]
}

# bats test_tags=threads
@test "other batches take up the utterances that are left of the epoch" {
  for i in 1 2; do add_utterance "spoiled$i" 9 inf 1; done
  stopping() { train --max-bad-steps=1 --checkpoint-dir=ckpt --checkpoint-interval=0 "$@" out.nnet; }
  run -1 stopping --num-sequence=1
  run -0 stopping --num-sequence=10 --num-threads=2 --max-bad-steps=2
  expect_output "the 5% of the epoch that is left" "--num-threads=2 applies only from here on" \
    "1 of 41 steps were skipped"
}

# bats test_tags=threads
@test "a full disk stops the run and spoils no checkpoint" {
  train --num-epochs=1 --checkpoint-dir=ckpt out.nnet
  limited() (ulimit -f 8 && train "$@")
  run -1 limited --num-epochs=2 --checkpoint-dir=ckpt out.nnet
  expect_output "cannot write to ckpt/epoch-00002" "Free some space"
  [ "$(ls ckpt)" = epoch-00001-batch-00000000.ckpt ]
  net-model-info ckpt/*
}

@test "the final model is the mean of the best epochs" {
  # With some labels wrong and a high rate, the epochs scatter about the optimum.
  awk '{ $2 = NR % 3 + 1 } 1' train.labels >valid.labels
  cp valid.labels train.labels
  cp train.feats valid.feats
  write_lines proto "<AffineTransform> <InputDim> 4 <OutputDim> 4" "<Softmax> <InputDim> 4 <OutputDim> 4"
  net-initialize proto init.nnet
  run -0 train --num-epochs=20 --seed=1 --learn-rate=0.3 --num-sequence=1 --batch-order=random \
    --allow-untrained --average-best=4 --keep-checkpoints=20 --checkpoint-dir=ckpt out.nnet
  [[ $output =~ "final model is the mean of epochs "([0-9, ]+) ]]
  # shellcheck disable=SC2046,SC2086 # Each epoch is an argument.
  net-average $(printf 'ckpt/epoch-%05d-batch-00000000.ckpt ' ${BASH_REMATCH[1]//,/}) expected.nnet
  cmp expected.nnet out.nnet
}

@test "a mean that takes in untrained epochs gives way to the best epoch" {
  train --num-epochs=8 --learn-rate=0.01 best.nnet
  run -0 train --num-epochs=8 --learn-rate=0.01 --average-best=8 out.nnet
  expect_output "is passed over" "the final model is that of epoch 8"
  cmp best.nnet out.nnet
}

@test "training stops early when validation stops improving" {
  train --num-epochs=10 trained.nnet
  mv trained.nnet init.nnet
  run -0 train --num-epochs=20 --learn-rate=0 --patience=2 out.nnet
  expect_output "stopping early: nothing has beaten epoch 1 in 2 epochs" "that of epoch 1"
}

@test "a checkpoint of other settings is neither returned nor carried on, unless that is asked" {
  train --num-epochs=2 --checkpoint-dir=ckpt first.nnet
  for option in --learn-rate=0.001 --time-masks=1 --weight-decay=0.1 --average-best=2; do
    for epochs in 2 3; do
      run -1 train --num-epochs=$epochs --checkpoint-dir=ckpt $option out.nnet
      expect_output "it is of a run with ${option%=*}=" "this one has $option"
    done
  done
  for option in --num-sequence=8 --num-epochs=1; do
    run -1 train --num-epochs=2 --checkpoint-dir=ckpt $option out.nnet
    expect_output "this one has $option"
  done
  [ ! -e out.nnet ]
  train --num-epochs=2 --checkpoint-dir=ckpt --num-threads=2 --report-step=7 --patience=5 out.nnet
  cmp first.nnet out.nnet
  run -0 train --num-epochs=3 --checkpoint-dir=ckpt --learn-rate=0.001 --allow-changed-settings out.nnet
  expect_output "--learn-rate=0.001 applies only from here on"
}

@test "a checkpoint knows every feature and statistic by content, and not by where it lies" {
  awk '{ print $1, "ann" }' train.labels valid.labels >utt2spk
  write_lines stats 'ann [ 2 2 2 2 2' '4 4 4 20 0 ]'
  printf '%s\n' --cmvn=speaker --{,valid-}{cmvn-stats=ark:stats,utt2spk=ark:utt2spk} \
    --checkpoint-dir=ckpt >>train.conf
  train first.nnet
  copy-feats ark:train.feats ark,scp:moved.ark,moved.scp
  train-ctc --config=train.conf scp:moved.scp ark:train.labels init.nnet out.nnet
  cmp first.nnet out.nnet
  for change in train.feats:300:training valid.feats:90:validation stats:2:training; do
    IFS=: read -r file line set <<<"$change"
    sed -i.before -E "$line,+1s/^ ?[0-9.]+ / 5 /" "$file"
    run -1 train out.nnet
    expect_output "another version of the $set features"
    mv "$file.before" "$file"
  done
}

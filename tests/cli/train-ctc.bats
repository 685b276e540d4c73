#!/usr/bin/env bats

load common
load clips
load training

@test "every optimiser learns the task" {
  [ "$(accuracy init.nnet)" -lt 60 ]
  for options in "SGD --learn-rate=0.01 --momentum=0.9" "Adagrad --learn-rate=0.2" RMSProp AdamW; do
    # shellcheck disable=SC2086 # Several options.
    train --num-epochs=15 --opt-algorithm=$options out.nnet
    [ "$(accuracy out.nnet)" -ge 90 ]
  done
}

@test "twin views learn as one where they are alike, and are drawn together where they differ" {
  write_lines more.conf --opt-algorithm=SGD --gradient-scale=frame --perturb-tempo=0.2 --num-epochs=2
  train --config=more.conf single.nnet
  train --config=more.conf --consistency-weight=1 twins.nnet
  weights_agree 1e-5 single.nnet twins.nnet
  train --config=more.conf --freq-masks=1 --consistency-weight=1e-9 apart.nnet
  train --config=more.conf --freq-masks=1 --consistency-weight=1 drawn.nnet
  run -1 weights_agree 1e-3 apart.nnet drawn.nnet
  train --num-epochs=15 --perturb-gain=0.3 --consistency-weight=0.2 out.nnet
  [ "$(accuracy out.nnet)" -ge 90 ]
}

@test "a model keeps the mean of its training speakers' variances" {
  awk '{ print $1, (NR <= 10 ? "ann" : "bob") }' train.labels >utt2spk
  write_lines stats 'ann [ 2 2 2 2 2' '4 4 4 20 0 ]' 'bob [ 0 0 0 0 1' '5 1 9 1 0 ]'
  train --cmvn=speaker --cmvn-stats=ark:stats --utt2spk=ark:utt2spk --valid-{feats,labels}= \
    --binary=false out.nnet
  grep -A 1 ^speaker-variances out.nnet | tail -n 1 | xargs | expect_lines - '4 1 7 3'
}

@test "an EESEN command line runs one epoch and ends with the line that scripts read" {
  run -0 train-ctc --report-step=25 --learn-rate=0.004 --momentum=0.9 --verbose=1 \
    ark:train.feats "ark:cat train.labels |" init.nnet out.nnet
  expect_output "epoch 1/1 at 62%" "epoch 1/1: loss" frames/s h/h GFLOP/s "of peak" "speed was"
  [[ ${lines[-1]} =~ ^TOKEN_ACCURACY\ \>\>\ -?[0-9.]+%\ \<\<$ ]]
  run -1 train-ctc --cross-validate ark:train.feats ark:train.labels init.nnet out.nnet
  expect_output "writes no model"
  run -1 train-ctc ark:train.feats ark:train.labels init.nnet
  expect_output "name the model to write"
}

# bats test_tags=threads
@test "features give the same model in place, through a pipe and from a cache" {
  copy-feats ark:train.feats ark,scp:train.ark,train.scp
  echo --batch-order=random --num-epochs=2 | tr ' ' '\n' >>train.conf
  train expected.nnet
  for source in scp:train.scp ark:train.ark "ark:gzip -c train.ark |"; do
    for cache in "" cache; do
      train-ctc --config=train.conf --cache-dir="$cache" "$source" ark:train.labels init.nnet out.nnet
      cmp expected.nnet out.nnet
    done
  done
  [ -z "$(ls -A cache)" ]
}

@test "the model keeps its pipeline, units and priors, and scoring applies them" {
  write_lines units.txt "a 1" "b 2" "c 3"
  make_model 24
  train --cmvn=utterance --left-context=1 --right-context=1 --subsample=2 --delta-order=1 \
    --units=units.txt --num-epochs=15 out.nnet
  run -0 net-model-info out.nnet
  expect_output --subsample=2 "units a b c" \
    "label-counts [ $(awk '{ n += NF } END { print n }' train.labels) "
  net-output-extract --apply-log out.nnet ark:valid.feats ark:- | decode-greedy ark:- ark,t:hyp
  [ "$(accuracy out.nnet)" -ge 80 ]
  compute-wer ark:valid.labels ark:hyp | awk '/^%WER/ { print int(100 - $2) }' |
    expect_lines - "$(accuracy out.nnet)"
}

@test "metrics are one JSON object a report" {
  train --num-epochs=2 --report-step=30 --metrics=metrics.jsonl out.nnet
  perl -MJSON::PP -nle 'my $r = decode_json($_);
    print join " ", @$r{qw(kind epoch step)}, 0 + exists $r->{valid_loss}, $r->{gflops} > 0' \
    metrics.jsonl | expect_lines - "progress 0.8 8 0 1" "epoch 1 10 1 1" "progress 1.8 18 0 1" \
    "epoch 2 20 1 1"
}

@test "unusable utterances are skipped by name before the first step" {
  add_utterance crowded 4 0.5 1 1
  add_utterance ten-minutes 60000 0.5 1
  add_utterance overfull 900 0.5 1
  add_utterance silent 9 0.5
  echo "unlabelled [ 1 2 3 4 ]" >>train.feats
  run -0 train --subsample=2 --frame-limit=400 out.nnet
  expect_output "skipping crowded: its 2 labels need 3 frames, but it has 2 after subsampling by 2" \
    "skipping ten-minutes: it has 60000 frames" "skipping overfull: its 450 frames" \
    "skipping silent: its transcript is empty" "skipping unlabelled: it is not in" \
    "40 utterances done, 5 skipped"
  net-model-info out.nnet
}

@test "labels and features that do not suit the network are refused, with both numbers" {
  run -1 train --right-context=1 out.nnet
  expect_output "make 8, but the network takes 4"
  add_utterance beyond 9 0.5 1 7
  run -1 train out.nnet
  expect_output "train.labels:41: beyond: the label 7" "has 4 outputs"
  [ ! -e out.nnet ]
}

@test "mistakes in the command are found before training" {
  run -1 train missing/out.nnet
  expect_output "cannot write to missing/out.nnet"
  [[ $output != *"epoch 1"* ]]
  OSSICLE_CUDA_PLUGIN=absent.so run -1 train --use-gpu=yes out.nnet
  expect_output absent.so
  run -1 train --cmvn=speaker out.nnet
  expect_output --cmvn-stats=
  run -1 train --valid-feats= --valid-labels= --schedule=halving out.nnet
  expect_output "needs a validation set"
}

# bats test_tags=threads
@test "a NaN feature costs its step, and names its utterance" {
  add_utterance spoiled 9 nan 1
  run -0 train --num-epochs=15 out.nnet
  expect_output "skipping spoiled: frame 0" "15 of 165 steps were skipped"
  [ "$(accuracy out.nnet)" -ge 90 ]
}

@test "a gradient that overflows costs its step, and names its utterance" {
  write_lines proto "<AffineTransform> <InputDim> 4 <OutputDim> 4" "<Softmax> <InputDim> 4 <OutputDim> 4"
  net-initialize proto init.nnet
  train --num-sequence=1 expected.nnet
  add_utterance huge 9 1e30 1 2
  run -0 train --num-sequence=1 --learn-rate=0.03 out.nnet
  expect_output "gradient overflows. Its utterances: huge"
  diff <(net-output-extract expected.nnet ark:valid.feats ark,t:-) \
    <(net-output-extract out.nnet ark:valid.feats ark,t:-)
}

@test "many bad steps in a row stop the run, and the last good checkpoint stays" {
  for i in 1 2 3; do add_utterance "spoiled$i" 9 inf 1; done
  run -1 train --num-sequence=1 --max-bad-steps=3 --checkpoint-dir=ckpt --checkpoint-interval=0 \
    --keep-checkpoints=1 out.nnet
  expect_output "3 steps in a row were skipped"
  [ ! -e out.nnet ]
  [ "$(ls ckpt)" = epoch-00000-batch-00000040.ckpt ]
}

@test "weights that overflow are never written" {
  add_utterance loud 9 1e15 1 2
  write_lines proto "<AffineTransform> <InputDim> 4 <OutputDim> 4" "<Softmax> <InputDim> 4 <OutputDim> 4"
  net-initialize proto init.nnet
  run -1 train-ctc --learn-rate=1e29 --num-sequence=100 ark:train.feats ark:train.labels init.nnet out.nnet
  expect_output "weights have overflowed"
  [ ! -e out.nnet ]
}

@test "a model can go to a named pipe, and metrics to a shared log" {
  mkfifo pipe
  cat pipe >out.nnet 3>&- &
  echo earlier >log
  train --metrics=/dev/stdout pipe >>log
  wait $!
  net-model-info out.nnet
  cut -c 1-8 log | expect_lines - earlier '{"kind":'
}

@test "skipping most of the training or the validation set is an error" {
  cp train.labels all.labels
  sed -i '20,$d' train.labels
  run -1 train out.nnet
  expect_output "21 of the 40 utterances of ark:train.feats were skipped" --max-skipped-share
  [ ! -e out.nnet ]
  train --max-skipped-share=0.6 allowed.nnet
  mv all.labels train.labels
  sed -i '5,$d' valid.labels
  run -1 train out.nnet
  expect_output "6 of the 10 utterances of ark:valid.feats"
}

@test "so is losing most of either to features that are not finite" {
  spoil() { sed -i -E "/^$1.*[$2] \[/{n;s/^ [^ ]+/ nan/}" "$1.feats"; }
  spoil valid 1-6
  run -1 train out.nnet
  expect_output "6 of the 10 utterances of the validation set"
  spoil train 1-6
  run -1 train --num-sequence=1 out.nnet
  expect_output "24 of the 40 utterances of epoch 1"
}

@test "a network that learns nothing says so early, and is no success" {
  run -1 train --num-epochs=9 --learn-rate=1e-7 --checkpoint-dir=ckpt out.nnet
  [[ $output == *"WARNING"*"learnt nothing in 3 epochs"*"--learn-rate"*"epoch 4/9"*ERROR* ]]
  [ ! -e out.nnet ]
  run -1 train --num-epochs=9 --learn-rate=1e-7 --checkpoint-dir=ckpt out.nnet
  expect_output "already finished" "learnt nothing in 9 epochs"
  run -1 train --num-epochs=25 --learn-rate=1e-7 --schedule=halving out.nnet
  expect_output "stopping early" --min-epochs
  [ ! -e out.nnet ]
  train --num-epochs=9 --learn-rate=1e-7 --allow-untrained out.nnet
  train --num-epochs=1 --learn-rate=1e-7 out.nnet
  run -0 train --num-epochs=15 out.nnet
  [[ $output != *"learnt nothing"* ]]
}

@test "a trained model keeps its pipeline, and refuses features of other settings" {
  write_lines units.txt "a 1" "b 2" "c 3"
  write_lines feats.conf "# fbank" --num-mel-bins=4
  train --units=units.txt --feature-config=feats.conf --subsample=2 old.nnet
  net-change-units units.txt old.nnet init.nnet
  train expected.nnet
  run -0 train --cmvn=utterance --subsample=1 out.nnet
  expect_output "keeps its own --cmvn=none"
  cmp expected.nnet out.nnet
  echo --frame-shift=10 >>feats.conf
  train --feature-config=feats.conf out.nnet
  echo --sample-frequency=8000 >>feats.conf
  run -1 train --feature-config=feats.conf out.nnet
  expect_output sample-frequency init.nnet
}

@test "a new model divides by its priors, and a trained one keeps the scale that it was given" {
  train first.nnet
  net-model-info first.nnet | grep -x "prior-scale 1"
  net-copy --prior-scale=0.25 first.nnet init.nnet
  train out.nnet
  net-model-info out.nnet | grep -x "prior-scale 0.25"
}

@test "processes that would each train alone are refused" {
  for variable in OMPI_COMM_WORLD_SIZE PMI_SIZE MV2_COMM_WORLD_SIZE SLURM_STEP_NUM_TASKS; do
    run -1 env "$variable=4" train-ctc ark:train.feats ark:train.labels init.nnet out.nnet
    expect_output "started 4 processes" "unset $variable"
  done
  run -1 train --num-ranks=2 out.nnet
  expect_output "2 ranks were asked for, but the launcher started 1" run.pl
  [ ! -e out.nnet ]
  PMI_SIZE=1 SLURM_STEP_NUM_TASKS=4 train --num-ranks=1 out.nnet
}

@test "a run that shares its core with other processes says so" {
  [ -r /proc/self/schedstat ] || skip "this kernel does not say how long a thread waits for a core"
  core=$(taskset -cp $$ | grep -o '[0-9]*$')
  make_model 4 --cell-dim=128
  taskset -c "$core" timeout 60 sh -c 'while :; do :; done' 3>&- &
  run taskset -c "$core" train-ctc --config=train.conf --num-epochs=10 --allow-untrained \
    ark:train.feats ark:train.labels init.nnet out.nnet
  kill $!
  expect_output "speed was slow: other processes hold the cores"
}

@test "training leaves out the pauses that scoring will" {
  local stored=$OSSICLE_ROOT/tests/stored/audio-model-1
  echo "clip 2 1 3 1 2" >labels
  for seconds in 1 4; do
    { tail -c +45 "$stored/clip.wav" && head -c $((16000 * seconds)) /dev/zero; } | wrap_samples clip.wav
    echo "clip clip.wav" | compute-fbank-feats --sample-frequency=8000 --num-mel-bins=8 scp:- ark:feats
    train-ctc "--cmvn-stats=ark:$stored/cmvn.ark" ark:feats ark:labels "$stored/final.nnet" "$seconds.nnet"
  done
  cmp 1.nnet 4.nnet
}

#!/usr/bin/env bats
# No output costs the user an input, or makes a private file readable.

load common
load training

# expect_refused FILE COMMAND...: the command fails, and leaves the file as it was.
expect_refused() {
  cp "$1" before
  run -1 "${@:2}"
  expect_output "both an input and an output"
  cmp before "$1"
  [ -z "$(find . -name '*.partial-*')" ]
}

@test "an output that is an input is refused, under any name" {
  ln -s train.feats link
  ln -s . folder
  for name in train.feats ./train.feats link folder/train.feats; do
    expect_refused train.feats subsample-feats --n=2 ark:train.feats "ark:$name"
  done
  expect_refused train.feats bash -c 'feat-to-len ark:- ark,t:train.feats <train.feats'
  write_lines deltas.conf --delta-order=1
  expect_refused deltas.conf add-deltas --config=deltas.conf ark:train.feats ark:deltas.conf
  expect_refused init.nnet net-output-extract init.nnet ark:train.feats ark:init.nnet
}

@test "so is an archive that an input's script points into, even where errors are passed over" {
  copy-feats ark:train.feats ark,scp:feats.ark,feats.scp
  head -n 3 feats.scp >some.scp
  expect_refused feats.ark copy-feats scp:some.scp ark:feats.ark
  copy-feats ark:valid.feats ark,scp:valid.ark,valid.scp
  cat valid.scp some.scp >mixed.scp
  expect_refused feats.ark add-deltas scp,p:mixed.scp ark,scp:feats.ark,new.scp
}

@test "two outputs of a command cannot share a file" {
  run -1 copy-feats --write-num-frames=ark,t:./out ark:train.feats ark:out
  expect_output "two outputs of this command"
  [ ! -e out ]
}

@test "the trainer finds out before its first step" {
  for input in init.nnet valid.labels; do
    expect_refused "$input" train "$input"
    [[ $output != *"epoch 1"* ]]
    expect_refused "$input" train --metrics="$input" out.nnet
  done
}

@test "a model may be copied onto itself, but a checkpoint may not" {
  write_lines units.txt "a 1" "b 2" "c 3"
  net-copy --units=units.txt init.nnet init.nnet
  net-model-info init.nnet | grep -x "units a b c"
  expect_refused init.nnet net-change-units units.txt init.nnet init.nnet
  train --checkpoint-dir=ckpt out.nnet
  expect_refused ckpt/*.ckpt net-copy ckpt/*.ckpt ckpt/*.ckpt
}

@test "a rewritten file keeps its mode, also while it is being written" {
  umask 022
  for mode in 600 640 664; do
    install -m "$mode" /dev/null out
    copy-feats "ark:stat -c %a out.partial-* >during; cat train.feats |" ark:out
    stat -c %a out | cat during - | expect_lines - "$mode" "$mode"
  done
  copy-feats ark:train.feats ark:new
  [ "$(stat -c %a new)" = 644 ]
}

@test "it keeps its owner and group" {
  install -m 640 -o 1234 -g 5678 /dev/null out || skip "only root can give a file away"
  copy-feats ark:train.feats ark:out
  [ "$(stat -c '%u %g %a' out)" = "1234 5678 640" ]
}

@test "the trainer's copy of the features is private" {
  umask 022
  # It has no name by then, but the process that reads the labels can see it among the trainer's.
  train-ctc --cache-dir=cache ark:train.feats \
    "ark:find /proc/\$PPID/fd -lname '*ossicle-spool*' | xargs stat -L -c %a | sort -u >mode; cat train.labels |" \
    init.nnet out.nnet
  expect_lines mode 600
}

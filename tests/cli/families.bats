#!/usr/bin/env bats
# The families of network, with their strides and batch norm, through the programs.

load common
load training
load ranks

# small_model FAMILY [OPTION...]: writes init.nnet, for the task of training.bash.
small_model() {
  local -A sizes=([blstm]='--num-layers=1 --cell-dim=12 --param-range=0.3 --stride=2'
    [ds1]='--cell-dim=24 --context=1' [ds2]='--width=0.2 --kernel-scale=0.3 --cell-dim=12 --num-layers=1'
    [w2l]='--width=0.04 --kernel-scale=0.15 --num-layers=1'
    [jasper]='--width=0.04 --kernel-scale=0.15 --blocks=5x2-dense')
  local size
  read -ra size <<<"${sizes[$1]}"
  net-topology --arch="$1" --input-dim=4 --output-dim=4 --dropout=0 "${size[@]}" "${@:2}" |
    net-initialize - init.nnet
}

# write_norm_model FILE NUMBER...: a batch norm of two channels, from its gains to its variances.
write_norm_model() {
  write_lines "$1" "ossicle-model 1" "topology lines 2" "<BatchNorm> <InputDim> 2 <OutputDim> 2" \
    "<Softmax> <InputDim> 2 <OutputDim> 2" "weights numbers 8" "${*:2}" "checksum none"
}

@test "a small member of each family learns" {
  for family in blstm ds1 ds2 w2l jasper; do
    small_model "$family"
    train --learn-rate=0.01 --num-epochs=25 "$family.nnet"
    echo "$family: $(accuracy "$family.nnet")%"
    [ "$(accuracy "$family.nnet")" -ge 90 ]
  done
}

@test "at its published size, each family fits an utterance better after one step on it" {
  [ "$(awk '$1 == "MemAvailable:" { print $2 }' /proc/meminfo)" -gt 9000000 ] ||
    skip "Jasper's step needs 9 GB of free memory"
  write_lines labels "u 3 1 4"
  for family in blstm ds1 ds2 w2l jasper; do
    # Without dropout the loss depends on the weights alone, and each epoch is one step.
    net-topology --arch="$family" --output-dim=29 --dropout=0 >nnet.proto
    awk -v dim="$(grep -oPm 1 '<InputDim> \K\d+' nnet.proto)" 'BEGIN {
      print "u ["
      for (i = 1; i <= 16 * dim; i++) printf "%f%s", sin(i * i), i % dim ? " " : "\n"
      print "]"
    }' >feats
    net-initialize nnet.proto init.nnet
    # A longer step overshoots in the deep families. This one gains the others about 0.01%.
    train-ctc --num-epochs=2 --learn-rate=1e-4 --clip-norm=1 --metrics="$family.jsonl" ark:feats \
      ark:labels init.nnet /dev/null
    grep -oP '"loss":\K[^,]+' "$family.jsonl" | xargs |
      awk '{ print; ok = NF == 2 && $2 > 0 && $2 < 0.99995 * $1 } END { exit !ok }'
  done
}

@test "strides count in whether labels fit, in the batch's budget and in the scores" {
  small_model ds2 --stride=3
  add_utterance fits 7 1 1 1
  add_utterance short 6 1 1 1
  add_utterance within 60 1 1
  add_utterance beyond 61 1 1
  run -0 train --frame-limit=20 --perturb-tempo=0.5 out.nnet
  expect_output "short: its 2 labels need 3 frames, but it has 2 after subsampling by 3" "<Stride>" \
    "beyond: its 21 frames overfill"
  [[ $output != *"skipping fits"* && $output != *"skipping within"* && $output != *"not finite"* ]]
  net-output-extract out.nnet ark:train.feats ark:- | feat-to-len ark:- ark,t:- | tail -n 4 |
    awk '{ print $2 }' | expect_lines - 3 2 20 21
}

@test "net-model-info gives the frame rate, arithmetic and memory" {
  write_lines nnet.proto "<Conv2d> <InputDim> 10 <OutputDim> 500 <Channels> 100 <Kernel> 5x4 <Stride> 2x2" \
    "<AffineTransform> <InputDim> 500 <OutputDim> 1000" "<Softmax> <InputDim> 1000 <OutputDim> 1000"
  net-initialize nnet.proto a.nnet
  run -0 net-model-info --frame-shift=20 --frame-limit=1000 a.nnet
  # A frame takes 5 x 2,100 + 501,000 multiply-adds, and holds 20 + 2 x 500 + 2 x 1,000 floats.
  expect_output "num-weights 503100" "subsampling 2" "frame-rate 25 a second" \
    "arithmetic 0.0256 GFLOP" "20.1 MB: 8.0 for the weights and optimiser, and 12.1 for a batch" \
    "   1 <Conv2d>                10     500       2        2100"
}

@test "net-average pools batch norm's statistics, with the spread of the means" {
  write_norm_model a.nnet 1 2 0 0 1 5 4 1
  write_norm_model b.nnet 3 2 0 2 7 5 2 3
  net-average a.nnet b.nnet mean.nnet
  numbers_of mean.nnet | expect_lines - 2 2 0 1 4 5 12 2
  net-average --sum a.nnet b.nnet sum.nnet
  numbers_of sum.nnet | expect_lines - 4 4 0 2 4 5 12 2
  write_norm_model b.nnet 3 2 0 2 7 5 2 -3
  run -1 net-average a.nnet b.nnet mean.nnet
  expect_output "b.nnet: " "variances are negative"
}

@test "two ranks store the statistics of all their frames together" {
  require_mpi
  write_norm_model init.nnet 1 1 0 0 0 0 1 1
  write_lines train.feats "a [" "0 1" "2 1 ]" "b [" "4 1" "6 1" "4 1" "6 1" "4 1" "6 1 ]"
  write_lines train.labels "a 1" "b 1"
  write_lines train.conf --num-sequence=1 --batch-norm-momentum=1
  for method in --sync=gradient --block-momentum=0.5; do
    train_on 2 "$method" out.nnet
    # Each rank alone finds a variance of 1, about a mean of 1 or 5.
    numbers_of out.nnet | tail -n 4 | expect_lines - 4 1 4 0
  done
}

@test "with batch norm and NovoGrad, a run on two ranks carries on to the same bits" {
  require_mpi
  small_model jasper
  printf '%s\n' --opt-algorithm=NovoGrad --learn-rate=0.02 --average-best=2 >>train.conf
  for method in --sync=gradient --sync=average; do
    rm -rf checkpoints
    train_on 2 "$method" --num-epochs=3 whole.nnet
    train_on 2 "$method" --num-epochs=1 --checkpoint-dir=checkpoints out.nnet
    train_on 2 "$method" --num-epochs=3 --checkpoint-dir=checkpoints out.nnet
    cmp whole.nnet out.nnet
    run ! cmp init.nnet out.nnet
  done
}

@test "a batch that overflows leaves batch norm's statistics alone" {
  small_model w2l
  add_utterance loud 8 1e30 1
  run -0 train --num-sequence=1 out.nnet
  expect_output "skipping a step" loud
  numbers_of out.nnet | awk '$1 > 1e6 || $1 < -1e6 { exit 1 }'
}

@test "a changed unit set keeps the scores of the units that remain" {
  small_model w2l
  write_lines old.txt "a 1" "b 2" "c 3"
  write_lines new.txt "c 1" "x 2" "a 3" "y 4"
  run -1 net-change-units new.txt init.nnet new.nnet
  expect_output "init.nnet does not name its units" --old-units
  train --units=old.txt old.nnet
  run -0 net-change-units new.txt old.nnet new.nnet
  expect_output "2 are kept, 2 are new and 1 are gone"
  # odds MODEL FIELD FIELD: each frame's log-odds of two columns against the blank.
  odds() {
    net-output-extract --apply-log "$1" ark:valid.feats ark,t:- |
      awk -v a="$2" -v c="$3" '!/\[/ { print $a - $1; print $c - $1 }'
  }
  paste <(odds old.nnet 2 4) <(odds new.nnet 4 2) |
    awk '($1 - $2) ^ 2 > 1e-8 { bad = 1 } END { exit bad || NR < 100 }'
  run -0 net-model-info new.nnet
  expect_output "units c x a y" "output-dim 5" "label-counts [ $(awk '{ n += NF } END { print n }' train.labels) "
}

@test "frozen layers keep their weights and statistics, and the others learn" {
  write_lines nnet.proto "<AffineTransform> <InputDim> 4 <OutputDim> 2 <ParamRange> 1" \
    "<ConvBlock> <InputDim> 2 <OutputDim> 2 <Kernel> 1" "<BatchNorm> <InputDim> 2 <OutputDim> 2" \
    "<AffineTransform> <InputDim> 2 <OutputDim> 4 <ParamRange> 1" "<Softmax> <InputDim> 4 <OutputDim> 4"
  net-initialize nnet.proto init.nnet
  # The lines' 10, 8, 4 and 12 weights; then the means, and the variances, of lines 2 and 3.
  changes() {
    train --weight-decay=0.1 --freeze="$1" out.nnet
    paste <(numbers_of init.nnet) <(numbers_of out.nnet) | awk '{ printf "%s", $1 == $2 ? "." : "x" }'
  }
  [ "$(changes 2)" = xxxxxxxxxx........xxxxxxxxxxxxxxxx..xx..xx ]
  [ "$(changes 1,3-4)" = ..........xxxxxxxx................xx..xx.. ]
  run -1 train --freeze=1-5 out.nnet
  expect_output '--freeze: "1-5" is not a layer from 1 to 4'
  run -1 train --freeze=1-4 out.nnet
  expect_output "no weights to train"
  train --freeze=1 --checkpoint-dir=checkpoints out.nnet
  run -1 train --freeze=2 --checkpoint-dir=checkpoints --num-epochs=2 out.nnet
  expect_output "another --freeze"
}

@test "the training step fine-tunes on other units" {
  small_model ds2
  write_lines old.txt "a 1" "b 2" "c 3"
  train --units=old.txt --learn-rate=0.01 --num-epochs=15 old.nnet
  mkdir -p exp data
  write_lines exp/units.txt "a 1" "b 2" "new 3" "unheard 4"
  copy-feats ark:train.feats ark,scp:data/feats.ark,data/feats.scp
  gzip <train.labels | tee exp/labels.tr.gz >exp/labels.cv.gz
  write_lines tune.conf --opt-algorithm=AdamW --learn-rate=0.03 --num-epochs=10
  steps/train_ctc_parallel.sh --fine-tune old.nnet --freeze 1-7 --train-config tune.conf data data exp
  run -0 net-model-info exp/final.nnet
  expect_output "units a b new unheard"
  [ "$(accuracy exp/final.nnet)" -ge 90 ]
  cmp <(numbers_of old.nnet | head -n 1000) <(numbers_of exp/final.nnet | head -n 1000)

  # EESEN's defaults would otherwise add CMVN and deltas.
  rm -r exp/nnet
  steps/train_ctc_parallel.sh --fine-tune old.nnet --max-iters 1 data data exp
  run -0 net-model-info exp/final.nnet
  expect_output --cmvn=none --delta-order=0
  run -1 steps/train_ctc_parallel.sh --fine-tune init.nnet data data exp
  expect_output "net-copy --units"
}

@test "EESEN's dropout keys initialise, and training refuses those that it cannot honour" {
  write_lines nnet.proto "<BiLstmParallel> <InputDim> 4 <CellDim> 4 <ForwardDropoutFactor> 0.5 \
    <ForwardTimeStepDropout> T <ForwardSequenceDropout> F <RecurrentTimeStepDropout> F \
    <RecurrentSequenceDropout> T <RNNDrop> F <NoMemLossDropout> T <RecurrentDropoutFactor> 0.2 \
    <TwiddleForward> F" "<Softmax> <InputDim> 4 <OutputDim> 4"
  run -0 net-initialize nnet.proto init.nnet
  expect_output "nnet.proto:1: training cannot honour <RecurrentDropoutFactor>"
  run -1 train dropped.nnet
  expect_output "init.nnet" "<RecurrentDropoutFactor>" --ignore-eesen-dropout
  net-output-extract init.nnet ark:valid.feats ark:scores
  train --ignore-eesen-dropout dropped.nnet
  sed 's/Factor> 0../Factor> 0/g' nnet.proto | net-initialize - init.nnet
  train plain.nnet
  run ! weights_agree 1e-3 dropped.nnet plain.nnet
}

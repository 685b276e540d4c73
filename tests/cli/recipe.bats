#!/usr/bin/env bats
# The AN4 recipe from end to end, on a miniature.

load common
load miniature

setup_file() {
  make_miniature_recipe "$BATS_FILE_TMPDIR/my recipe"
  ./run_ctc.sh --corpus an4 >stdout 2>stderr || { cat stderr && false; }
}

setup() {
  cd "$BATS_FILE_TMPDIR/my recipe" || return
}

@test "the recipe ends with its test set's WER, and names its model and graph" {
  read -r label wer _ _ _ words _ < <(tail -n 1 stdout)
  [ "$label $words" = "%WER 18," ]
  [ "${wer%.*}" -le 11 ]
  [ -s exp/graph/TLG.fst ]
  run -0 net-model-info exp/final.nnet
  expect_output "features # fbank" --num-mel-bins=40 "units EY G N OW"
  # The test set is decoded at one scale only.
  [ "$(find exp/blstm_seed1/decode_test -name 'wer_*' | wc -l)" = 1 ]
}

@test "a second run finds the training done, and gives the same result" {
  cp -L exp/final.nnet first.nnet
  run -0 ./run_ctc.sh --corpus an4
  expect_output "already finished" {"Prepare the data","the graph","Compute features"}": up to date"
  [ "${lines[-1]}" = "$(tail -n 1 stdout)" ]
  cmp first.nnet exp/final.nnet
  [[ ! -e exp/blstm_seed1/final.nnet.old ]]
  grep "epoch 30/30" exp/blstm_seed1/log/train.log.~1~
}

@test "the corpus's own language model can take the trigram's place" {
  run -1 ./run_ctc.sh --stage 4 --lm flat
  expect_output etc/an4.lm
  echo GO | train-ngram-lm - an4/etc/an4.lm
  ./run_ctc.sh --corpus an4 --lm flat
  cut -d ' ' -f 2- -s exp/blstm_seed1/decode_test_flat/hyp_* | xargs -n 1 | sort -u | expect_lines - GO
  net-model-info exp/final.nnet | sed -n 's/^search-defaults # graph [^ ]* \(.*\)@.*/\1/p' |
    expect_lines - graph graph_flat
}

@test "a trained model decodes with its priors, with or without a label.counts beside it" {
  mkdir exp/alone
  cp -L exp/final.nnet exp/alone
  for dir in exp/{blstm_seed1,alone}; do
    steps/decode_ctc.sh --nj 1 --acoustic-scales 1 exp/graph data/dev "$dir"/decode_defaults
    grep -x -e --prior-scale=1 "$dir"/decode_defaults/search.conf
  done
  diff exp/{blstm_seed1,alone}/decode_defaults/hyp_1.txt
}

@test "a recipe stops at a stage that fails" {
  run -1 ./run_ctc.sh --stage 3 --num-gpus 2 --num-ranks 3
  expect_output "one rank on each GPU"
  [[ $output != *%WER* ]]
}

@test "without a configuration, the training step follows EESEN" {
  write_lines small.conf --input-dim=120 --num-layers=1 --cell-dim=4
  steps/prepare_ctc.sh --topology-config small.conf data/lang data/train data/dev exp/eesen
  steps/train_ctc_parallel.sh --max-iters 9 --learn-rate 0.001 --norm-vars false --allow-untrained true \
    --start-halving-inc 1000 --end-halving-inc 1000 data/train data/dev exp/eesen
  grep -o '"learn_rate":0.000[0-9][0-9]\|"learn_rate":0.001' exp/eesen/metrics.jsonl |
    expect_lines - '"learn_rate":0.001' '"learn_rate":0.001' '"learn_rate":0.00050'
  cat exp/eesen/{norm_vars,add_deltas} | expect_lines - false true
  analyze-counts --add-blanks ark:exp/eesen/labels.tr.gz - | diff -b - exp/eesen/label.counts
  grep '^TOKEN_ACCURACY' exp/eesen/log/train.log
}

@test "subsets and combinations remember how their features were made" {
  utils/subset_data_dir.sh data/train 3 data/few
  utils/combine_data.sh data/both data/few data/dev
  diff data/train/feats.conf data/both/feats.conf
}

@test "other settings train afresh and keep the earlier run, and more epochs carry on" {
  local dir=exp/changing
  cp -r exp/blstm_seed1 $dir
  train() { steps/train_ctc_parallel.sh --seed 1 --train-config conf/train.conf "$@" data/{train,dev} $dir; }
  net-copy --prior-scale=0.3 $dir/final.nnet $dir/final.nnet
  cp $dir/final{,.tuned}.nnet
  train --max-iters 30
  cmp $dir/final{,.tuned}.nnet
  run -0 train --max-iters 31
  expect_output "carrying on from"
  [[ $(net-model-info $dir/final.nnet) != *--acoustic-scale* && ! -e $dir/final.tuned.nnet ]]
  net-model-info $dir/final.nnet.old | grep '^search-defaults --acoustic-scale'
  cp $dir/final.nnet longer.nnet
  run -0 train --max-iters 2 --learn-rate 0.02
  expect_output --learn-rate "starts afresh" "epoch 1/2"
  cmp longer.nnet $dir/previous.1/final.nnet
  run -1 cmp longer.nnet $dir/final.nnet
  [[ -f $dir/previous.1/decode_test/errors.txt && ! -e $dir/decode_test ]]
}

@test "training refuses labels of other transcripts, and sets whose features differ" {
  utils/copy_data_dir.sh data/dev data/edited
  steps/prepare_ctc.sh data/lang data/train data/edited exp/refused
  sed -i '1s/$/ GO/' data/edited/text
  run -1 steps/train_ctc_parallel.sh data/train data/edited exp/refused
  expect_output "labels in exp/refused are out of date: data/edited/text"

  write_lines narrow.conf --config=conf/fbank.conf --high-freq=4000
  steps/make_fbank.sh --fbank-config narrow.conf data/edited
  echo '# edited' >>exp/refused/nnet.proto
  steps/prepare_ctc.sh data/lang data/train data/edited exp/refused
  grep edited exp/refused/nnet.proto.~1~
  run -1 steps/train_ctc_parallel.sh data/train data/edited exp/refused
  expect_output --high-freq data/edited/feats.conf
}

@test "a model to fine-tune keeps its own CMVN and subsampling" {
  write_lines tune.conf --config=conf/train.conf --cmvn=none --subsample=1 --num-epochs=1
  steps/prepare_ctc.sh data/lang data/train data/dev exp/tuned
  steps/train_ctc_parallel.sh --fine-tune exp/final.nnet --train-config tune.conf data/{train,dev} exp/tuned
  diff <(net-model-info exp/final.nnet | grep ^pipeline) <(net-model-info exp/tuned/final.nnet | grep ^pipeline)
}

@test "--stage does not pass over changed feature settings, audio or lexicon" {
  for file in conf/fbank.conf an4/wav/fa/an1-fa-b.wav data/local/dict/lexicon.txt; do
    cp "$file" kept
    echo >>"$file"
    run -1 ./run_ctc.sh --stage 4
    mv kept "$file"
    [[ $file != *.wav ]] || file='a file listed in data/*/wav.scp'
    [[ $output == *but\ ${file%/lexicon.txt}\ has\ changed* ]]
  done
}

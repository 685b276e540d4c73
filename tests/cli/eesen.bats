#!/usr/bin/env bats
# EESEN's models and experiment directories.

load common
load audio
load decoding

# write_model WIDTH FIRST: a text model of EESEN's that reads four of its inputs, from FIRST on.
write_model() {
  awk -v width="$1" -v first="$2" 'BEGIN {
    printf "<Nnet>\n<AffineTransform> <InputDim> %d <OutputDim> 4\n<LearnRateCoef> 1 [", width
    for (row = 0; row < 4; row++) {
      printf "\n"
      for (col = 0; col < width; col++) printf " %d", col == first + row ? 8 : 0
    }
    print " ]\n [ 0 0 0 0 ]\n<Softmax> <InputDim> 4 <OutputDim> 4\n</Nnet>"
  }' >exp/final.nnet
}

# store_features FRAMES FRAMES: those of u1 and u2. Only their speaker's mean makes them spell that.
store_features() {
  { spell u1 "$1" 1 0 && spell u2 "$2" 1 0; } | awk 'NF > 3 { $4 += 5 } 1' |
    copy-matrix ark:- ark,scp:data/feats.ark,data/feats.scp
  echo 's u1 u2' | compute-cmvn-stats --spk2utt=ark:- scp:data/feats.scp \
    ark,scp:data/cmvn.ark,data/cmvn.scp
}

setup() {
  enter_recipe_folder
  mkdir exp data graph
  cp "$BATS_FILE_TMPDIR"/graph/{TLG.fst,words.txt} graph
  ln -s "$BATS_FILE_TMPDIR/lang" lang
  write_lines data/text 'u1 a b' 'u2 long a'
  write_lines data/utt2spk 'u1 s' 'u2 s'
  store_features A-B C-C-CA
  write_model 12 0
  write_lines exp/label.counts ' [ 20 10 10 10 ]'
  write_lines exp/norm_vars true
  write_lines exp/add_deltas true
}

decode() {
  steps/decode_ctc.sh --nj 1 --acoustic-scales 1.0 "$@" graph data exp/decode
}

pipeline() { net-copy "$@" exp/final.nnet - | net-model-info - | grep '^pipeline'; }

@test "scores equal EESEN's own, with and without priors" {
  require_data eesen-model
  local from=$OSSICLE_TEST_DATA/eesen-model model
  copy-matrix "ark:$from/log-posteriors.ark" ark,t:posteriors.txt
  copy-matrix "ark:$from/log-likelihoods.ark" ark,t:likelihoods.txt
  for model in final.nnet final.txt nnet.iter0; do
    net-output-extract --apply-log "$from/$model" "ark:$from/feats.ark" ark,t:ours.txt
    expect_close 1e-4 ours.txt posteriors.txt
    net-output-extract --apply-log "--class-frame-counts=$from/label.counts" "$from/$model" \
      "ark:$from/feats.ark" ark,t:ours.txt
    expect_close 1e-4 ours.txt likelihoods.txt
  done
}

@test "a converted model scores as the bare one does after EESEN's feature programs" {
  write_model 36 22
  write_lines exp/splice_feats true
  write_lines exp/subsample_feats true
  store_features AB-CCBA--B C-BBA-CA
  apply-cmvn --norm-vars --utt2spk=ark:data/utt2spk scp:data/cmvn.scp scp:data/feats.scp ark:- |
    splice-feats --left-context=1 --right-context=1 ark:- ark:- | subsample-feats --n=3 ark:- ark:- |
    add-deltas ark:- ark:- | net-output-extract --apply-log --class-frame-counts=exp/label.counts \
    exp/final.nnet ark:- ark,t:bare.txt
  write_lines feats.conf '# fbank' --num-mel-bins=4
  net-copy --eesen-dir=exp --units=lang/units.txt --feature-config=feats.conf exp/final.nnet whole.nnet
  net-output-extract --apply-log --use-priors --cmvn-stats=scp:data/cmvn.scp \
    --utt2spk=ark:data/utt2spk whole.nnet scp:data/feats.scp ark,t:whole.txt
  expect_close 1e-5 bare.txt whole.txt
  run -0 net-model-info whole.nnet
  expect_output 'units A B C' --num-mel-bins=4
}

@test "net-import makes one file of an experiment, which wants priors with label.counts or without" {
  write_lines exp/transcribe.conf --beam=9
  net-import --units=lang/units.txt exp whole.nnet
  net-copy --eesen-dir=exp --units=lang/units.txt exp/final.nnet - | cmp - whole.nnet
  run -0 net-model-info whole.nnet
  expect_output 'file-type model' --delta-order=2 'label-counts [ 20 10 10 10 ]' 'prior-scale 1' \
    'search-defaults --beam=9'
  net-copy --prior-scale=0 exp/final.nnet - | net-copy --eesen-dir=exp - - | net-model-info - |
    grep -x 'prior-scale 0'
  rm exp/label.counts
  net-import exp - | net-model-info - | grep -x 'prior-scale 1'
  run -0 net-model-info exp/final.nnet
  expect_output 'file-type eesen' --delta-order=0 'prior-scale 1'
  run -1 net-import exp exp/final.nnet
  expect_output 'both an input and an output'
  run -1 net-import data whole.nnet
  expect_output 'data: it has no config.json' final.nnet
}

@test "net-copy takes the pipeline from its options, then the files, and names a bad one" {
  printf '\xef\xbb\xbffalse \r\n\r\n' >exp/norm_vars
  run -0 pipeline --eesen-dir=exp --subsample=2
  expect_output '--cmvn=speaker --norm-vars=false --left-context=0 --right-context=0 --subsample=2 --delta-order=2'
  write_model 20 0
  write_lines exp/splice_feats true
  write_lines exp/context_window 2
  run -0 pipeline --eesen-dir=exp --delta-order=0
  expect_output '--left-context=2 --right-context=2 --subsample=1 --delta-order=0'
  run -1 net-copy --eesen-dir=exp exp/final.nnet copy.nnet
  expect_output '15 times as wide, but exp/final.nnet takes 20'
  write_lines exp/label.counts '[ 1 2 3 4 5 ]'
  run -1 net-copy --eesen-dir=exp exp/final.nnet copy.nnet
  expect_output 'exp/label.counts has 5 counts'
  write_lines exp/add_deltas yes
  run -1 net-copy --eesen-dir=exp exp/final.nnet copy.nnet
  expect_output 'exp/add_deltas must hold true or false'
  write_lines exp/feats_std 0.5
  run -1 net-copy --eesen-dir=exp exp/final.nnet copy.nnet
  expect_output exp/feats_std
  [[ ! -e copy.nnet ]]
}

@test "both decoding steps take an experiment as it stands, and change only their own folder" {
  snapshot() { find exp data graph -path 'exp/decode*' -prune -o -type f -exec cksum {} + | sort; }
  snapshot >before
  run -0 decode
  expect_output '%WER 0.00 [ 0 / 4,'
  grep -q -e --class-frame-counts=exp/label.counts exp/decode/log/decode.1.log
  run -0 steps/decode_ctc_lat.sh --nj 1 --scoring-opts '--min-acwt 10' graph data exp/decode_lat
  expect_output '%WER 0.00 [ 0 / 4,'
  snapshot | diff before -
  [[ $(find exp -name final.nnet) == exp/final.nnet ]]
}

@test "an average of EESEN's models gets the experiment's pipeline, and a model with one keeps it" {
  write_model 4 0
  write_lines exp/add_deltas false
  net-average exp/final.nnet exp/final.nnet exp/mean.nnet
  run -0 decode --mdl mean.nnet
  expect_output '%WER 0.00 [ 0 / 4,'
  net-copy --cmvn=speaker exp/final.nnet exp/own.nnet
  write_lines exp/add_deltas true
  run -0 decode --mdl own.nnet
  expect_output '%WER 0.00 [ 0 / 4,'
}

@test "a missing setting is never guessed, and EESEN's options stand in for it" {
  rm exp/norm_vars exp/add_deltas
  run -1 decode
  expect_output 'there is no exp/norm_vars'
  run -1 decode --norm-vars yes
  expect_output '--norm-vars takes true or false'
  run -0 decode --norm-vars true --add-deltas true
  expect_output '%WER 0.00 [ 0 / 4,'
}

@test "times of words count the experiment's subsampling" {
  write_model 36 4
  write_lines exp/splice_feats true
  write_lines exp/subsample_feats true
  store_features AAA---BBB CCC---CCC---CCCAAA
  local words=('u1 0.00 a' 'u1 0.06 b' 'u2 0.00 long' 'u2 0.15 a')
  steps/align_ctc.sh data lang exp exp/ali
  cut -d ' ' -f 1,3,5 exp/ali/words.ctm | expect_lines - "${words[@]}"
  steps/decode_ctc_lat.sh --nj 1 --skip-scoring true graph data exp/lat
  expect_lines exp/lat/frame_shift 0.03
  rm exp/lat/frame_shift # EESEN writes none.
  steps/get_ctm.sh data lang exp/lat
  cut -d ' ' -f 1,3,5 exp/lat/ctm | expect_lines - "${words[@]}"
}

@test "--subsample-frames sets how far an experiment that subsamples does so" {
  steps/decode_ctc_lat.sh --nj 1 --skip-scoring true --subsample-frames 2 graph data exp/lat
  expect_lines exp/lat/frame_shift 0.01
  write_lines exp/subsample_feats true
  store_features AA--BB CC--CC--CCAA
  run -0 steps/decode_ctc_lat.sh --nj 1 --scoring-opts '--min-acwt 10' --subsample-frames 2 graph data exp/lat
  expect_output '%WER 0.00 [ 0 / 4,'
  expect_lines exp/lat/frame_shift 0.02
}

#!/usr/bin/env bats
# Steps under each launcher, with stand-ins for the schedulers. tests/cluster has the real ones.
# shellcheck disable=SC2016,SC2154 # A job expands its own dollar signs; start_launcher sets $launcher.

load common
load audio
load decoding
load launchers
load training

setup() {
  enter_folder_with_graph
  ln -s "$BATS_FILE_TMPDIR"/{lang,lm.arpa} .
  mkdir exp data
}

# check_steps COMMAND SUBMISSIONS. The model passes its features through, so they spell the words.
check_steps() {
  local jobs=(--cmd "$1" --nj 2)
  pretend_schedulers
  touch submitted

  make_wav a.wav 0.5
  write_lines audio/wav.scp {u1,u2}' a.wav'
  write_lines audio/utt2spk 'u1 u1' 'u2 u2'
  cp audio/{utt2spk,spk2utt}
  steps/make_mfcc.sh "${jobs[@]}" --mfcc-config '' audio
  expect_lines audio/utt2num_frames 'u1 48' 'u2 48'

  echo '<Softmax> <InputDim> 4 <OutputDim> 4' | net-initialize - exp/final.nnet
  echo 0.03 >data/frame_shift
  write_lines data/text 'u1 a b' 'u2 b'
  { spell u1 A-B && spell u2 -B; } | copy-matrix ark:- ark,scp:data/feats.ark,data/feats.scp
  local words=('u1 1 0.00 0.03 a' 'u1 1 0.06 0.03 b' 'u2 1 0.03 0.03 b')
  steps/align_ctc.sh "${jobs[@]}" data lang exp exp/ali
  cut -d ' ' -f 1-5 exp/ali/words.ctm | expect_lines - "${words[@]}"

  steps/decode_ctc_lat.sh "${jobs[@]}" --skip-scoring true graph data exp/lat
  steps/lmrescore.sh --cmd "$1" --skip-scoring true lm.arpa lm.arpa data exp/lat exp/again
  steps/get_ctm.sh --cmd "$1" data lang exp/again
  cut -d ' ' -f 1-5 exp/again/ctm | expect_lines - "${words[@]}"
  [ "$(wc -l <submitted)" = "$2" ]
}

@test "features, alignment, lattices, rescoring and CTM under run.pl" {
  check_steps utils/run.pl 0
}

@test "features, alignment, lattices, rescoring and CTM under queue.pl" {
  check_steps utils/queue.pl 5
}

@test "features, alignment, lattices, rescoring and CTM under slurm.pl" {
  check_steps utils/slurm.pl 5
}

@test "a --train-config means one utterance a batch, unless it or an option says otherwise" {
  make_task train 6 1
  copy-feats ark:train.feats ark,scp:data/feats.ark,data/feats.scp
  gzip <train.labels | tee exp/labels.cv.gz >exp/labels.tr.gz
  net-topology --input-dim=4 --output-dim=4 --num-layers=1 --cell-dim=4 >exp/nnet.proto
  train() {
    cp -r exp "$1"
    steps/train_ctc_parallel.sh --train-config train.conf "${@:2}" data data "$1"
  }
  echo --num-epochs=1 >train.conf
  train unsaid
  echo --num-sequence=3 >>train.conf
  train three
  train one --num-sequence 1
  cmp {unsaid,one}/final.nnet
  run -1 cmp {three,one}/final.nnet
}

@test "paths with JOB or ACWT in them stay as they are" {
  local data=JOBS/JOB1 exp=JOB_/ACWT
  mkdir -p $exp
  make_wav JOB.wav 0.5
  write_lines $data/wav.scp 'u1 JOB.wav'
  write_lines $data/utt2spk 'u1 u1'
  cp $data/{utt2spk,spk2utt}
  steps/make_mfcc.sh --mfcc-config '' $data
  expect_lines $data/utt2num_frames 'u1 48'

  rm -r $data
  write_lines $data/text 'u1 a b' 'u2 b'
  { spell u1 A-B && spell u2 -B; } | copy-matrix ark:- ark,scp:$data/feats.ark,$data/feats.scp
  echo '<Softmax> <InputDim> 4 <OutputDim> 4' | net-initialize - $exp/JOB.nnet
  run -0 steps/decode_ctc_lat.sh --nj 2 --mdl JOB.nnet --scoring-opts '--min-acwt 9' graph $data $exp/lat
  expect_output '%WER 0.00 [ 0 / 3,'
  steps/decode_ctc.sh --nj 2 --mdl JOB.nnet graph $data $exp/decode
  steps/align_ctc.sh --mdl JOB.nnet $data lang $exp $exp/ali
  steps/lmrescore.sh --skip-scoring true lm.arpa lm.arpa $data $exp/{lat,again}
  steps/get_ctm.sh $data lang $exp/again
  printf '%s\n' */ JOB_/* JOBS/* | LC_ALL=C sort |
    expect_lines - JOBS/{,JOB1} JOB_/{,ACWT} {data,exp,graph,lang,steps,utils}/
}

@test "TERM to a step alone ends its jobs, and leaves no scratch folder" {
  write_lines data/wav.scp 'u1 echo $$ >job; exec sleep 600 |'
  write_lines data/utt2spk 'u1 u1'
  cp data/{utt2spk,spk2utt}
  start_launcher steps/make_mfcc.sh --mfcc-config '' data
  eventually test -s job
  kill -TERM "$launcher"
  expect_launcher_status 143
  eventually has_ended "$(<job)"
  [ -z "$(find data -name '*.tmp')" ]
}

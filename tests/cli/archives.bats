#!/usr/bin/env bats
# Feature and CMVN archives never change, and know what they were made from.

load common
load audio

setup() {
  enter_recipe_folder
  write_lines conf/fbank.conf --num-mel-bins=8
  make_wav a.wav 0.5
  make_wav b.wav 0.7
  make_set data/set u1:a.wav u2:b.wav
}

# make_set DIR UTTERANCE:AUDIO...
make_set() {
  write_lines "$1/wav.scp" "${@:2}"
  sed -i 's/:/ /' "$1/wav.scp"
  awk '{ print $1, "s" }' "$1/wav.scp" >"$1/utt2spk"
  utils/utt2spk_to_spk2utt.pl "$1/utt2spk" >"$1/spk2utt"
}

compute() { steps/make_fbank.sh "$@" && steps/compute_cmvn_stats.sh "$@"; }
contents() { copy-matrix "scp:$1/feats.scp" ark:- && copy-matrix "scp:$1/cmvn.scp" ark:-; }

@test "two data directories of one name keep their own features in one folder" {
  make_set other/set u1:b.wav u2:a.wav
  compute data/set log fbank
  contents data/set >before
  compute other/set log fbank
  contents data/set | cmp - before
  feat-to-len scp:other/set/feats.scp ark,t:- | sed 's/ $//' | expect_lines - 'u1 68' 'u2 48'
}

@test "a subset keeps its features when its source gets others, until it is removed" {
  compute data/set
  utils/subset_data_dir.sh --first data/set 1 data/first
  contents data/first >before
  echo --low-freq=300 >>conf/fbank.conf
  compute data/set
  contents data/first | cmp - before
  steps/list_unused_archives.sh . | diff /dev/null -

  contents data/set >current
  rm -r data/first
  steps/list_unused_archives.sh . | tee unused | xargs -d '\n' rm
  [ "$(wc -l <unused)" = 4 ]
  contents data/set | cmp - current
}

@test "only a change of content is computed again" {
  compute data/set
  rm -r data/set/{log,feats.scp,cmvn.scp}
  mv a.wav moved.wav
  sed -i s/a.wav/moved.wav/ data/set/wav.scp
  echo '# a remark' >>conf/fbank.conf
  compute data/set
  [ ! -e data/set/log ]
  expect_lines data/set/utt2dur 'u1 0.5' 'u2 0.7'

  # Once its checksum is remembered, the file gets other samples but keeps its size and time.
  sleep 3
  compute data/set
  contents data/set >before
  make_wav quiet.wav 0.5 16000 500
  touch -r moved.wav quiet.wav
  cp --preserve=timestamps quiet.wav moved.wav
  compute data/set
  run -1 cmp before <(contents data/set)
}

@test "a command's audio, and an archive that is damaged, are computed again" {
  cp a.wav current.wav
  write_lines get.sh 'cat current.wav'
  make_set data/piped 'u1:sh get.sh |'
  steps/make_fbank.sh data/piped
  cp b.wav current.wav
  steps/make_fbank.sh data/piped
  expect_lines data/piped/utt2num_frames 'u1 68'

  compute data/set
  contents data/set >before
  truncate --size=100 data/set/data/*.ark
  compute data/set
  contents data/set | cmp - before
}

@test "a run that fails leaves the tables, and one with more utterances replaces them" {
  compute data/set
  contents data/set >before
  run -1 steps/make_fbank.sh --cmd false --compress false data/set
  contents data/set | cmp - before
  make_set data/set u1:a.wav u2:b.wav u3:a.wav
  compute data/set
  utils/validate_data_dir.sh --no-text data/set
}

@test "features of other audio, and statistics of other features or speakers, are refused" {
  echo '<Softmax> <InputDim> 8 <OutputDim> 8' | net-initialize - - | net-copy --cmvn=speaker - final.nnet
  mkdir graph exp
  touch graph/{TLG.fst,words.txt} exp/{labels.{tr,cv}.gz,nnet.proto}
  refused() {
    run -1 steps/decode_ctc.sh graph data/set decode
    expect_output "$@"
    run -1 steps/train_ctc_parallel.sh data/set data/set exp
    expect_output "$@"
  }
  write_lines data/set/utt2spk 'u1 s' 'u2 t'
  utils/fix_data_dir.sh data/set
  compute data/set
  make_set data/set u1:a.wav u2:b.wav
  refused 'data/set/cmvn.scp is out of date' 'of u2 changed'

  compute data/set
  cp data/set/cmvn.scp old.scp
  make_wav a.wav 0.6
  refused 'data/set/feats.scp is out of date' 'of u1 has changed'
  steps/make_fbank.sh data/set
  cp old.scp data/set/cmvn.scp
  refused 'data/set/cmvn.scp is out of date'
}

@test "copies, subsets and combinations pass, and so do features whose audio is gone" {
  make_set data/cut rec:b.wav
  write_lines data/cut/segments 'v1 rec 0.1 0.6'
  write_lines data/cut/utt2spk 'v1 t'
  write_lines data/cut/spk2utt 't v1'
  compute data/set
  compute data/cut
  utils/copy_data_dir.sh --utt-prefix x- --spk-prefix x- data/set data/copy
  utils/subset_data_dir.sh --last data/set 1 data/last
  utils/combine_data.sh data/all data/set data/cut
  rm a.wav
  for set in copy last all; do
    steps/lib/archives.pl check-features "data/$set"
    steps/lib/archives.pl check-cmvn "data/$set"
  done
  write_lines data/cut/segments 'v1 rec 0.2 0.6'
  run -1 steps/compute_cmvn_stats.sh data/cut
  expect_output 'segment of v1'
}

@test "private tables stay private, with their backups and archives" {
  umask 022
  compute data/set
  chmod 600 data/set/feats.scp
  make_wav a.wav 0.6
  compute data/set
  stat -c %a data/set/{,.backup/}feats.scp "$(sed -n '1s/^u1 \(.*\):.*/\1/p' data/set/feats.scp)" |
    expect_lines - 600 600 600
}

@test "a data directory's own feats.conf can be its configuration" {
  compute data/set
  steps/make_fbank.sh --fbank-config data/set/feats.conf data/set
  expect_lines data/set/feats.conf '# fbank' --num-mel-bins=8
}

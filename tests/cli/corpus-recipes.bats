#!/usr/bin/env bats
# The recipes for WSJ, LibriSpeech and THCHS-30, on miniatures in those corpora's layouts.

load common
load miniature

# start NAME
start() {
  copy_recipe "$1" "$BATS_TEST_TMPDIR/my recipe's"
  make_miniature_corpus
  write_lines cmudict 'go G OW1' 'no N OW1' 'on OW1 N' 'gong G OW1 N G'
  sed 's/ (.*//' an4/etc/an4_train.transcription | train-ngram-lm - lm.arpa
}

setup() { :; }

# WSJ1 is copied in upper case. A speaker is the miniature's, and a digit.
add_to_discs() {
  local speaker=${1}0 disc part index extension=.wv1 file
  local id=${speaker}c020$2
  case $1 in
    fz) disc=11-14.1 part=wsj0/si_et_20 index=11-13.1/wsj0/doc/indices/test/nvp/si_et_20.ndx extension= ;;
    mg) disc=13-16.1 part=wsj1/si_dt_20 index=13-34.1/wsj1/doc/indices/h1_p0.ndx ;;
    f?) disc=11-1.1 part=wsj0/si_tr_s index=11-13.1/wsj0/doc/indices/train/tr_s_wv1.ndx ;;
    *) disc=13-1.1 part=wsj1/si_tr_s index=13-34.1/wsj1/doc/indices/si_tr_s.ndx ;;
  esac
  file=$(on_disc "$disc/$part/$speaker/$id.wv1")
  printf '%s\n' NIST_1A '   1024' 'channel_count -i 1' 'sample_rate -i 16000' \
    "sample_count -i $((($(stat -c %s "$3") - 44) / 2))" 'sample_n_bytes -i 2' \
    'sample_byte_format -s2 01' 'sample_coding -s3 pcm' end_head >"$file"
  truncate --size=1024 "$file"
  tail -c +45 "$3" >>"$file"
  echo "[<door_slam] ${4,,} ~ . ($id)" >>"$(on_disc "$disc/$part/$speaker/${speaker}c0200.dot")"
  [ -f "$(on_disc "$index")" ] || echo ';; an index' >"$(on_disc "$index")"
  echo "${disc//[-.]/_}:$part/$speaker/$id$extension" >>"$(on_disc "$index")"
}

# on_disc PATH: prints where that file of the discs is, and makes its folder.
on_disc() {
  local path=wsj0/$1
  [[ $1 == 11* ]] || path=wsj1/${1^^}
  mkdir -p "${path%/*}"
  echo "$path"
}

make_discs() {
  start wsj
  each_miniature_utterance add_to_discs
  echo 11_2_1:wsj0/si_tr_s/401/401c0201.wv1 >>wsj0/11-13.1/wsj0/doc/indices/train/tr_s_wv1.ndx
  { echo 'Prose comes first.' && cat lm.arpa; } |
    gzip >"$(on_disc 13-32.1/wsj1/doc/lng_modl/base_lm/tcb20onp.z)"
}

@test "WSJ goes from its discs to error rates, with phones and with letters" {
  make_discs
  net-topology --config=conf/topology.conf --output-dim=9 | grep -c 'BiLstm.*<CellDim> 640' |
    expect_lines - 4
  shrink_recipe
  echo --subsample=3 >>conf/train.conf
  ./run_ctc.sh --wsj0 wsj0 --wsj1 wsj1 --lexicon cmudict --num-threads 1 >stdout
  expect_few_errors stdout
  [ "$(grep -c '^%WER .* / 18,' stdout)" = 2 ]
  for set in train_si84 train_si284 test_dev93 test_eval92; do wc -l <"data/$set/text"; done |
    expect_lines - 24 60 6 6
  ./run_ctc.sh --stage 1 --units letters --num-threads 1 >stdout
  expect_few_errors stdout
  grep '^<SPACE> ' exp/graph/units.txt
  [ -s exp/letters_seed1/decode_test_eval92_tgpr/errors.txt ]
}

@test "WSJ is read the same from any layout of its folders" {
  make_discs
  local disc
  tables() { cat "$1"/t*/{text,utt2spk} && sed 's|/.*/WSJ\([01]\)/|\1|I' "$1"/t*/wav.scp; }
  write_lines wsj1/13-35.1/wsj1/doc/indices/h1_p0.ndx "another disc's index"
  local/prepare_data.sh wsj0 wsj1 data
  grep -x "ma0c0201 $(pwd -P)/wsj1/13-1.1/WSJ1/SI_TR_S/MA0/MA0C0201.WV1" data/train_si284/wav.scp

  for disc in wsj?/*; do mv "$disc" "${disc/-/_}"; done
  local/prepare_data.sh wsj0 wsj1 underscores
  diff <(tables data) <(tables underscores)

  rm -r wsj1/13_35.1
  mkdir flat
  for disc in wsj?/*; do cp -r "$disc"/* flat; done
  local/prepare_data.sh flat flat one-folder
  diff <(tables data) <(tables one-folder)
  local/prepare_data.sh flat/wsj0 flat/WSJ1 two-folders
  diff <(tables data) <(tables two-folders)
}

@test "WSJ's noises and unknown words are not scored" {
  copy_recipe wsj "$BATS_TEST_TMPDIR/recipe"
  write_lines test/text "a GO <NOISE> ON"
  write_lines graph/words.txt "<eps> 0" "GO 1" "ON 2" "<UNK> 3" "<NOISE> 4"
  write_lines decode/hyp_1.txt "a <UNK> <UNK> GO ON <NOISE>"
  run -0 steps/score.sh test graph decode
  expect_output "%WER 0.00 [ 0 / 2,"
}

@test "WSJ's marks are cleaned, and a bad copy is found at once" {
  make_discs
  marked='[lip_smack] <Go> \%PERCENT [x/] \.POINT [/x] \-\-DASH [y>] No\,COMMA'
  # shellcheck disable=SC2016 # The backtick is the transcriber's.
  marked+=' *on* go:ng !no ~~ no`s <*go*> g(ong)- \:COLON \!EXCLAMATION\-POINT \(PAREN'
  words="GO PERCENT POINT -DASH NO,COMMA ON GONG NO NO'S GO G- :COLON !EXCLAMATION-POINT (PAREN"
  sed -i "1s|.*(|${marked//\\/\\\\} (|" wsj0/11-1.1/wsj0/si_tr_s/fa0/*.dot wsj0/11-14.1/*/*/*/*.dot
  chmod 700 wsj1
  run -0 local/prepare_data.sh wsj0 wsj1 data
  stat -c %a data/{local,train_si284} | expect_lines - 700 700
  expect_output "train_si284 should have 37416 utterances"
  grep -Fx "fa0c0201 <NOISE> $words" data/train_si284/text
  grep -Fx "fz0c0201 $words" data/test_eval92/text

  echo damaged >wsj0/11-1.1/wsj0/si_tr_s/fa0/fa0c0201.wv1
  run -1 local/prepare_data.sh wsj0 wsj1 data
  expect_output "cannot read the first file"
  rm -r wsj1/13-16.1
  run -1 local/prepare_data.sh wsj0 wsj1 data
  expect_output "H1_P0.NDX:2: the discs have no wsj1/si_dt_20/mg0/mg0c0201.wv1" "on 13-16.1"
  run -1 ./run_ctc.sh --wsj0 wsj0 --lexicon cmudict
  expect_output --wsj1
}

add_to_librispeech() {
  local set=${set_of[$1]-${set_of[others]}}
  mkdir -p "LibriSpeech/$set/$1/7"
  cp "$3" "LibriSpeech/$set/$1/7/$1-7-$2.wav"
  echo "$1-7-$2 $4" >>"LibriSpeech/$set/$1/7/$1-7.trans.txt"
}

@test "LibriSpeech is downloaded, its one development set is halved, and the recipe runs" {
  start mini_librispeech
  shrink_recipe _small
  local -A set_of=([fz]=dev-clean-2 [mg]=dev-clean-2 [others]=train-clean-5)
  echo --num-layers=2 >>conf/topology_small.conf
  each_miniature_utterance add_to_librispeech
  mkdir -p slr/{11,31}
  for set in train-clean-5 dev-clean-2; do tar -czf "slr/31/$set.tar.gz" "LibriSpeech/$set"; done
  cp cmudict slr/11/librispeech-lexicon.txt
  url=file://${PWD// /%20}/slr
  gzip <lm.arpa >3-gram.pruned.3e-7.arpa.gz
  sha256sum slr/*/* ./*.arpa.gz >sums
  run -1 utils/prepare_librispeech.sh --url "$url" --checksums sums data
  expect_output "cannot download" --lm
  [ -z "$(find downloads -name '*.partial*')" ]
  mv ./*.arpa.gz slr/11
  utils/prepare_librispeech.sh --url "$url" --checksums sums data
  cut -d ' ' -f 1 data/{dev,test}/spk2utt | expect_lines - fz-7 mg-7

  ./run_ctc.sh --corpus downloads --lexicon cmudict --lm lm.arpa --num-threads 1 >stdout
  expect_few_errors stdout
  run -1 ./run_ctc.sh --corpus . --lexicon cmudict --lm lm.arpa --train-sets train-clean-100
  expect_output "has no set train-clean-100"
}

@test "LibriSpeech at full size trains a Conformer on pieces or phones, and reports on four sets" {
  start librispeech
  local -A set_of=([fa]=dev-clean [fb]=dev-other [fc]=test-clean [fd]=test-other [ma]=train-clean-360
    [mb]=train-other-500 [others]=train-clean-100)
  each_miniature_utterance add_to_librispeech
  for hours in 100 960; do
    printf -- '%s\n' --num-layers=2 --cell-dim=32 >>"conf/topology_$hours.conf"
    printf -- '%s\n' --num-epochs=12 --warmup-epochs=2 --batch-size=4 --learn-rate=0.005 --{freq,time}-masks=0 \
      >>"conf/train_$hours.conf"
  done
  ./run_ctc.sh --corpus . --lm lm.arpa --num-pieces 8 --num-threads 1 >stdout
  tail -n 4 stdout | cut -d ' ' -f 1 | expect_lines - {dev,test}_clean {dev,test}_other
  tail -n 1 stdout | sed 's/^test_other *//' >rate
  expect_few_errors rate
  (($(wc -l <data/train/text) == 36 && $(wc -l <data/dev/text) == 12))
  grep -x '▁G [0-9]' exp/graph/units.txt

  # Decoding is the same at both sizes.
  # shellcheck disable=SC2016
  sed -i '/^# Each test set/,$d' run_ctc.sh
  ./run_ctc.sh --corpus . --lm lm.arpa --hours 960 --units phones --lexicon cmudict --num-threads 1
  grep -E 'TOKEN_ACCURACY >> (9[0-9]|100)' exp/phones_960h_seed1/log/train.log
  (($(wc -l <data/train/text) == 48))
  grep -x 'OW [0-9]' exp/graph/units.txt
}

@test "THCHS-30 is trained on characters with pitch, and scored by them" {
  require_data mandarin/thchs30
  copy_recipe thchs30 "$BATS_TEST_TMPDIR/recipe"
  mkdir -p data_thchs30/{data,train,dev,test}
  cp "$OSSICLE_TEST_DATA"/mandarin/thchs30/A4_* data_thchs30/data
  for set in train dev test; do
    for number in 56 57 58; do
      ln -s "../data/A4_$number.wav" "data_thchs30/$set"
      echo "../data/A4_$number.wav.trn" >"data_thchs30/$set/A4_$number.wav.trn"
    done
  done
  shrink_recipe
  printf -- '%s\n' --cell-dim=48 --dropout=0 >>conf/topology.conf
  printf -- '%s\n' --num-epochs=300 --num-sequence=1 --perturb-{tempo,warp,gain}=0 \
    --{freq,time}-masks=0 >>conf/train.conf
  ./run_ctc.sh --corpus . --num-threads 1 >stdout
  # Three utterances can only be learnt by heart.
  expect_few_errors stdout
  characters=$(for file in data_thchs30/data/*.trn; do head -n 1 "$file"; done | tr -d ' \n' | wc -c)
  grep "^%CER .* / $((characters / 3))," stdout
  feat-to-dim scp:data/train/feats.scp - | expect_lines - 43
}

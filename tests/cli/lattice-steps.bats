#!/usr/bin/env bats
load common
load decoding
load audio
load clips

# The model passes its features through, so they spell the words.
setup() {
  enter_folder_with_graph
  mkdir -p exp data
  ln -s "$BATS_FILE_TMPDIR"/{lang,lm.arpa} .
  echo '<Softmax> <InputDim> 4 <OutputDim> 4' | net-initialize - exp/final.nnet
  echo 0.03 >data/frame_shift
  write_lines data/text 'u1 a b' 'u2 b b a' 'u3 long'
  { spell u1 A-B && spell u2 B-BA && spell u3 --C-CC-C-; } | store_features
}

store_features() {
  copy-matrix ark:- ark,scp:data/feats.ark,data/feats.scp
}

# decode [OPTION...]: decodes into exp/lat, and scores at one scale unless told otherwise.
decode() {
  steps/decode_ctc_lat.sh --nj 2 --scoring-opts '--min-acwt 10 --word-ins-penalty 0' "$@" \
    graph data exp/lat
}

@test "decode_ctc_lat.sh runs the network once, and sweeps scales and penalties" {
  # A word costs 1.38, and this b gains 2.2 times the scale on the blank.
  { spell u1 A- | tr -d ']' && echo '-2.2 -12 0 -12 ]' && spell u2 B-BA && spell u3 C-C-C; } |
    store_features
  run -0 decode --scoring-opts '' --num-threads 2 --blank-skip 0.9 --max-mem 5e7
  expect_output '%WER 0.00 [ 0 / 6,'
  [[ $(cat exp/lat/log/*.log | grep -c '^net-output-extract') == 2 ]]
  expect_lines exp/lat/hyp.txt 'u1 a b' 'u2 b b a' 'u3 long'
  (cd exp/lat && grep -l '%WER 0.00' wer_*) | LC_ALL=C sort |
    expect_lines - wer_10 wer_10_0.5 wer_7 wer_8 wer_9 wer_9_0.5
  [[ $(grep -l '%WER 16.67' exp/lat/wer_* | wc -l) == 12 ]]
  [[ -z $(find exp/lat -name '*.tmp') ]]
}

@test "a crashed job, a lost lattice or a cut one leaves no error rate" {
  decode
  truncate -s 30 exp/lat/lat.2.gz
  run -1 steps/score.sh --min-acwt 10 data graph exp/lat
  expect_output 'nothing was scored'
  rm exp/lat/lat.2.gz
  run -1 steps/score.sh data graph exp/lat
  expect_output 'cannot find exp/lat/lat.2.gz'
  [[ -z $(find exp/lat -name 'wer_*' -o -name 'hyp_*') ]]

  sed -i 's|^u3 .*|u3 data/gone.ark:3|' data/feats.scp
  run -1 decode
  expect_output 'decoding failed' gone.ark
  [[ $output != *%WER* && -z $(find exp/lat -name 'lat.*' -o -name 'hyp*') ]]
}

@test "lattices that lack an utterance are neither scored nor rescored" {
  decode
  cp -r data more && echo 'u4 a' >>more/text
  run -1 steps/score.sh --min-acwt 10 more graph exp/lat
  expect_output 'no lattice for 1 of the utterances in more/text, such as u4'

  gzip </dev/null >exp/lat/lat.2.gz
  run -1 steps/score.sh --min-acwt 10 data graph exp/lat
  expect_output 'exp/lat has no lattice for 1 of' 'such as u3'
  cp exp/lat/lat.{1,2}.gz
  run -1 steps/lmrescore.sh lm.arpa lm.arpa data exp/{lat,again}
  expect_output 'exp/lat has no lattice for 1 of' 'such as u3'
  [[ -z $(find exp -name 'wer_*' -o -name 'hyp_*') && ! -e exp/again/lat.1.gz ]]
}

@test "lmrescore.sh refuses another old model and swapped directories, and loses nothing" {
  decode --skip-scoring true
  sed 's/-0.6 a/-0.7 a/' lm.arpa >new.arpa
  gzip <lm.arpa >lm.arpa.gz
  run -1 steps/lmrescore.sh lm.arpa new.arpa data exp/{new,lat}
  expect_output 'cannot find exp/new/num_jobs'
  run -1 steps/lmrescore.sh new.arpa lm.arpa data exp/{lat,new}
  expect_output 'new.arpa is not the language model'
  steps/lmrescore.sh --skip-scoring true lm.arpa.gz new.arpa data exp/{lat,new}
  run -1 steps/lmrescore.sh lm.arpa new.arpa data exp/{new,lat}
  expect_output 'lm.arpa is not the language model'
  [[ -f exp/lat/lat.1.gz ]]
  steps/lmrescore.sh --skip-scoring true new.arpa lm.arpa data exp/{new,back}
}

@test "a mistaken option of score.sh leaves the results alone" {
  decode
  run -1 steps/score.sh --word-ins-penalty x data graph exp/lat
  expect_output 'must be a number'
  [[ -f exp/lat/hyp_10.txt && -f exp/lat/wer_10 ]]
}

@test "a network that fails late is noticed under a launcher without pipefail too" {
  # shellcheck disable=SC2016 # The launcher expands it.
  write_lines plain.sh '#!/bin/bash' 'shift 4' 'exec bash -c "${*//JOB/1}"'
  chmod +x plain.sh
  decode --nj 1 --cmd ./plain.sh --skip-scoring true
  write_lines bin/net-output-extract '#!/bin/sh' "'$OSSICLE_BIN/net-output-extract' \"\$@\"" 'exit 1'
  chmod +x bin/net-output-extract
  echo "PATH=$PWD/bin:\$PATH" >>path.sh
  run -1 decode --nj 1 --cmd ./plain.sh --skip-scoring true
  expect_output 'decoding failed'
}

@test "an utterance without a lattice counts as errors, and old lattices are never scored" {
  { spell u1 A-B && spell u2 B-BA nan; } | store_features
  run -0 decode --nj 1
  expect_output '2 of the utterances in data/text, such as u2' '%WER 66.67 [ 4 / 6, 0 ins, 4 del,'
  expect_lines exp/lat/no_result u2 u3
  run -0 steps/lmrescore.sh --scoring-opts '--min-acwt 10' lm.arpa lm.arpa data exp/{lat,again}
  expect_output '%WER 66.67 [ 4 / 6,'
  steps/decode_ctc.sh --acoustic-scales 1.0 --nj 1 graph data exp/lat
  [[ $(echo exp/lat/wer_*) == exp/lat/wer_1.0 && ! -e exp/lat/no_result ]]
}

@test "a recipe's own scoring gets the options, and an stm selects its sclite script" {
  for script in score score_sclite; do write_lines "local/$script.sh" '#!/bin/sh' "echo $script \$*"; done
  chmod +x local/*.sh
  run -0 decode --scoring-opts '--max-acwt 9' --cmd 'utils/run.pl --mem 1G'
  expect_output 'score --max-acwt 9 --cmd utils/run.pl --mem 1G data graph exp/lat'
  touch data/stm
  run -0 decode
  expect_output 'score_sclite --min-acwt 10'
  run -1 decode --score-with-conf true
  expect_output 'cannot find local/score_sclite_conf.sh'
  sed s/sclite/confidences/ local/score_sclite.sh | install /dev/stdin local/score_sclite_conf.sh
  run -0 decode --score-with-conf true --stage 0
  expect_output 'score_confidences --min-acwt 10'
}

@test "a recipe's old scores are removed" {
  decode
  mkdir exp/lat/{score_9,scoring}
  touch exp/lat/{score_9/ctm.sys,scoring/best_wer,score_notes}
  decode
  [[ $(echo exp/lat/score_*) == exp/lat/score_notes && ! -e exp/lat/scoring ]]
}

@test "an stm that says what the text does is scored, and any other is refused before the work" {
  local stm=(';; a note' 'r 1 s 0 1 <o,f0,male> b b a' 'r 1 s 1 2 a  b' 'r 1 s 2 3 long') change
  write_lines data/stm "${stm[@]}"
  run -0 decode
  expect_output '%WER 0.00 [ 0 / 6,'
  for change in 's/long/a/' 's/long/(long)/' '1a r 1 s 3 4 ignore_time_segment_in_scoring'; do
    printf '%s\n' "${stm[@]}" | sed "$change" >data/stm
    run -1 decode
    expect_output 'data/stm is the reference' steps/get_ctm.sh sclite 'mv data/stm data/stm.unused'
  done
  write_lines data/stm "${stm[@]}"
  touch data/glm
  run -1 steps/score.sh data graph exp/lat
  run -1 steps/decode_ctc.sh --nj 1 graph data exp/decode
  expect_output 'data/stm is the reference'
  run -1 steps/lmrescore.sh lm.arpa lm.arpa data exp/{lat,rescored}
  expect_output 'data/stm is the reference'
  [[ -f exp/lat/wer_10 && ! -e exp/decode && ! -e exp/rescored ]]
  decode --skip-scoring true
}

@test "frames that are plainly not 10 ms apart are decoded, but get no times until their shift is given" {
  rm data/frame_shift
  write_lines data/utt2dur 'u1 0.3' 'u2 0.4' 'u3 0.9'
  decode
  run -1 steps/get_ctm.sh data lang exp/lat
  expect_output 'about 0.100 s apart' data/frame_shift
  echo 0.1 >data/frame_shift
  steps/get_ctm.sh data lang exp/lat
  tail -n 1 exp/lat/ctm | expect_lines - 'u3 1 0.20 0.60 long 1.00'
}

@test "get_ctm.sh refuses a lang directory that spells the same words otherwise" {
  decode --skip-scoring true
  write_lines dict/lexicon.txt 'a B' 'b A' 'long C C C'
  utils/ctc_compile_dict_token.sh dict tmp other
  run -1 steps/get_ctm.sh data other exp/lat
  expect_output 'other has other units or spellings'
}

@test "get_ctm.sh gives the recordings' times, and refuses another lang directory" {
  write_lines data/segments 'u1 rec 20 21' 'u2 rec 3.5 4' 'u3 other 0 1'
  decode --skip-scoring true
  steps/get_ctm.sh data lang exp/lat
  expect_lines exp/lat/ctm 'other 1 0.06 0.18 long 1.00' 'rec 1 3.50 0.03 b 1.00' \
    'rec 1 3.56 0.03 b 1.00' 'rec 1 3.59 0.03 a 1.00' 'rec 1 20.00 0.03 a 1.00' \
    'rec 1 20.06 0.03 b 1.00'
  steps/get_ctm.sh --use-segments false --frame-shift 0.5 data lang exp/lat
  tail -n 1 exp/lat/ctm | expect_lines - 'u3 1 1.00 3.00 long 1.00'

  write_lines dict/lexicon.txt 'a A' 'b B' 'c C' 'long C C C'
  utils/ctc_compile_dict_token.sh dict tmp other
  run -1 steps/get_ctm.sh data other exp/lat
  expect_output 'other/words.txt differs from exp/lat/words.txt'
  [[ ! -e exp/lat/ctm ]]
}

@test "lmrescore.sh gives the words and costs of decoding on the larger graph" {
  write_lines sentences 'a a b' 'a a b long' 'b a a b' 'long b b' 'a a b a a b' 'b long a'
  train-ngram-lm sentences big.arpa.gz
  prune-ngram-lm --max-ngrams=8 big.arpa.gz small.arpa
  rm graph
  utils/mkgraph_ctc.sh lang small.arpa graph
  utils/mkgraph_ctc.sh lang big.arpa.gz big
  { spell u1 A-A-A-- 0 -2 && spell u2 B-A-B-B 0 -2 && spell u3 C-C-C-B-A 0 -2; } | store_features
  local wide=(--acwt 1 --beam 50 --lattice-beam 12 --skip-scoring true --nj 2)
  decode "${wide[@]}"
  steps/decode_ctc_lat.sh "${wide[@]}" big data exp/direct
  run -0 steps/lmrescore.sh --scoring-opts '--min-acwt 10 --word-ins-penalty 0' small.arpa \
    big.arpa.gz data exp/{lat,rescored}
  expect_output '%WER ' exp/rescored/wer_10
  diff exp/{direct,rescored}/hyp.txt
  run -1 cmp exp/{lat,rescored}/hyp.txt

  # As Kaldi's step does, it takes directories with grammars too.
  for lm in small.arpa big.arpa.gz; do
    mkdir "lang_$lm" && cp lang/words.txt "lang_$lm"
    arpa2fst --disambig-symbol='#0' --read-symbol-table=lang/words.txt "$lm" "lang_$lm/G.fst"
  done
  steps/lmrescore.sh --skip-scoring true lang_{small.arpa,big.arpa.gz} data exp/{lat,by_fst}
  for name in direct rescored by_fst; do
    cat exp/"$name"/lat.*.gz | lattice-to-nbest --n=3 ark:- ark:- |
      nbest-to-linear ark:- ark:/dev/null "ark,t:$name.words" "ark,t:$name.costs"
    cat "$name.words" >>"$name.costs"
  done
  expect_close 0.001 direct.costs rescored.costs
  expect_close 0.001 direct.costs by_fst.costs

  # A grammar is known if it made the lattices, or lay beside their graph as in EESEN.
  run -1 steps/lmrescore.sh lang_{small.arpa,big.arpa.gz} data exp/{by_fst,wrong}
  expect_output 'lang_small.arpa is not the language model'
  cp graph/TLG.fst lang_small.arpa
  steps/decode_ctc_lat.sh "${wide[@]}" lang_small.arpa data exp/eesen
  steps/lmrescore.sh --skip-scoring true lang_{small.arpa,big.arpa.gz} data exp/{eesen,right}
  run -1 steps/lmrescore.sh lang_{big.arpa.gz,small.arpa} data exp/{eesen,wrong}
  expect_output 'lang_big.arpa.gz is not the language model'

  run -1 steps/lmrescore.sh small.arpa big.arpa.gz data exp/lat exp/../exp/lat
  [[ -f exp/lat/lat.1.gz ]]
}

# expect_words_on_clips CONTEXT WORD...: trains a network that steps every 30 ms, and sees so many
# frames to each side, on audio joined from clips/WORD.wav. Then it decodes the segments of a new
# recording with the lexicon in dict. Each word must lie on its own clip, give or take two steps.
expect_words_on_clips() {
  local context=$1 i columns
  shift
  rm -r graph lang data
  utils/ctc_compile_dict_token.sh dict tmp lang
  printf '%s\n' "$@" | train-ngram-lm --order=1 - words.arpa
  utils/mkgraph_ctc.sh lang words.arpa graph

  mkdir data train
  for i in {10..49}; do
    join_clips "train/$i.wav" "$i" $((1 + i % 4)) "$@" | awk -v id="$i" '{ id = id " " $1 } END { print id }'
    echo "$i train/$i.wav" >>train/wav.scp
  done >train/text
  write_lines conf/fbank.conf --sample-frequency=8000 --num-mel-bins=16
  compute-fbank-feats --config=conf/fbank.conf scp:train/wav.scp ark:train/feats.ark
  prepare-labels lang train/text ark:train/labels
  columns=$(($(wc -l <lang/units.txt) + 1))
  write_lines proto "<AffineTransform> <InputDim> $((32 * context + 16)) <OutputDim> 32 <ParamRange> 0.1" \
    '<Tanh> <InputDim> 32 <OutputDim> 32' \
    "<AffineTransform> <InputDim> 32 <OutputDim> $columns" \
    "<Softmax> <InputDim> $columns <OutputDim> $columns"
  net-initialize proto start.nnet
  train-ctc --feature-config=conf/fbank.conf --cmvn=utterance --norm-vars=false --subsample=3 \
    --{left,right}-context="$context" --opt-algorithm=AdamW --learn-rate=0.01 --num-epochs=40 --num-sequence=2 \
    ark:train/feats.ark ark:train/labels start.nnet exp/final.nnet 2>train/log

  # Three segments of four words each, which begin in the pauses.
  join_clips recording.wav 1 12 "$@" >truth
  echo 'rec recording.wav' >data/wav.scp
  awk 'NR % 4 == 1 { start = $2 - 0.11 } NR % 4 == 0 { print "u" NR / 4, "rec", start, $3 + 0.1 }' \
    truth >data/segments
  awk '{ print $1, "s" }' data/segments >data/utt2spk
  echo 's u1 u2 u3' >data/spk2utt
  steps/make_fbank.sh --nj 1 data
  for skip in 0 0.9; do
    decode --skip-scoring true --blank-skip "$skip"
    steps/get_ctm.sh data lang exp/lat
    paste truth exp/lat/ctm | tee /dev/stderr | awk '
      $1 == $8 && $4 == "rec" && $6 > $2 - 0.06 && $6 + $7 < $3 + 0.06 && $7 > 0 { right++ }
      END { exit NR != 12 || right != 12 }'
  done
}

@test "word times fall on the right words in audio joined from tunes" {
  # A word's label comes only with the note that tells it from the others.
  write_lines dict/lexicon.txt 'rise L M H' 'turn L M T' 'fall H L' 'note M'
  make_tune clips/rise.wav 400 1200 2800
  make_tune clips/turn.wav 400 1200 1900
  make_tune clips/fall.wav 2800 400
  make_tune clips/note.wav 1200
  expect_words_on_clips 1 rise turn fall note
  # A tune reaches from its first note, of 0.15 s, into its last.
  paste truth exp/lat/ctm | awk '$6 > $2 + 0.18 || $6 + $7 < $3 - 0.18 { exit 1 }'
}

@test "word times fall on the right words in audio joined from spoken digits" {
  local digits=/usr/share/asterisk/sounds/en/digits
  [[ -f $digits/1.wav ]] || skip 'it needs the package asterisk-core-sounds-en-wav'
  write_lines dict/lexicon.txt 'one W N' 'two T U' 'three TH R'
  mkdir clips
  cp "$digits/1.wav" clips/one.wav
  cp "$digits/2.wav" clips/two.wav
  cp "$digits/3.wav" clips/three.wav
  expect_words_on_clips 4 one two three
}

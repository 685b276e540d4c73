#!/usr/bin/env bats
# utils/mkgraph_model.sh, and decoding over its open vocabulary. The model "tones" writes the capitals
# G, O and N, and each letter or gap of its speech lasts 0.1 s. The model "pieces" only names its units.
load common
load miniature
load hub
load spelling

setup_file() {
  enter_recipe_folder "$BATS_FILE_TMPDIR"
  export OSSICLE_MODEL_CACHE=$BATS_FILE_TMPDIR/converted
  make_tone_model folder
  net-import folder tones
  make_miniature_corpus
  id=$(sed -n 's/^GO GONG \(GO\|NO\|ON\) (\(.*\))$/\2/p' an4/etc/*.transcription | head -n 1)
  said=$(grep -hF "($id)" an4/etc/*.transcription | sed 's/ (.*//')
  export said
  cp an4/wav/*/"$id.wav" clip.wav
  write_lines data/wav.scp "u $PWD/clip.wav"
  write_lines data/text "u $said"
  write_lines text.txt 'Go on. No, go!'
  utils/mkgraph_model.sh tones text.txt graph

  printf '%s\n' '<unk>' ▁n ▁no ▁g o n g ▁ | awk '{ print $1, NR }' >units.txt
  net-topology --arch=lstm --input-dim=1 --output-dim=9 --num-layers=1 --cell-dim=2 |
    net-initialize - - | net-copy --units=units.txt - pieces
}

setup() {
  enter_recipe_folder
  ln -s "$BATS_FILE_TMPDIR"/{tones,pieces,units.txt,clip.wav,data,text.txt,graph} .
}

# expect_times CTM: it has the words of clip.wav, at their times, and is sure of them.
expect_times() {
  awk '{ printf "%.1f %.1f %s %d\n", $3, $4, $5, ($6 > 0.9) }' "$1" |
    expect_lines - '0.1 0.2 GO 1' '0.4 0.4 GONG 1' "0.9 0.2 ${said##* } 1"
}

@test "text as people write it gives the graph of its normalised sentences" {
  write_lines clean 'GO ON' 'NO GO' 'NOON NO GONG GO ON GO ON GO ON GO ON GO ON GO ON NO' 'ON <unk> <unk> GO'
  train-ngram-lm clean expected.arpa
  printf '\xef\xbb\xbf' >prose
  printf '%s\r\n' '“Go on!” No, gó.' '' 'Noon: no gong -- go on, go on, go on, go-on, go on, go' \
    $'on, no. On 42 Mr.\xc2\xa0Go' >>prose
  run -0 utils/mkgraph_model.sh tones prose plain
  expect_output 'cannot spell 2 of the 24 words' '"42"'
  zcat plain/lm.arpa.gz | diff expected.arpa -

  gzip <prose | utils/mkgraph_model.sh tones - piped
  cmp {plain,piped}/TLG.fst
  utils/mkgraph_model.sh --lm-only true tones prose lm.arpa
  diff expected.arpa lm.arpa
}

@test "an ARPA file in another letter case gives the same graph as its text" {
  zcat graph/lm.arpa.gz | tr GON gon | sed 's/$/\r/' | gzip >lower.arpa.gz
  utils/mkgraph_model.sh tones lower.arpa.gz other
  cmp {graph,other}/TLG.fst
}

@test "mkgraph_model.sh refuses what it cannot use, and replaces no file of the user's" {
  write_lines greek 'αβ γβ'
  run -1 utils/mkgraph_model.sh tones greek new
  expect_output greek "model's script"
  write_lines marks '...'
  run -1 utils/mkgraph_model.sh tones marks new
  expect_output 'marks has no words'
  [[ ! -e new ]]

  write_lines mine/lm.arpa.gz precious
  run -1 utils/mkgraph_model.sh tones text.txt mine
  expect_output 'would replace mine/lm.arpa.gz'
  run -1 utils/mkgraph_model.sh --lm-only true tones mine/lm.arpa.gz mine/lm.arpa.gz
  expect_output 'would replace mine/lm.arpa.gz'
  expect_lines mine/lm.arpa.gz precious
}

@test "transcribe writes a word that the text lacks in every format, unless the vocabulary is closed" {
  for search in --graph=graph --lm=graph/lm.arpa.gz; do
    transcribe "$search" tones clip.wav | expect_lines - $'clip.wav\t'"$said"
    transcribe "$search" --format=ctm tones clip.wav | expect_times -
    for format in srt vtt; do transcribe "$search" --format=$format tones clip.wav | grep -x "$said"; done
    transcribe "$search" --format=json tones clip.wav | grep -o '"word": *"[^"]*"' | cut -d '"' -f 4 |
      xargs | expect_lines - "$said"
  done
  utils/mkgraph_model.sh --open-vocabulary false tones text.txt closed
  transcribe --graph=closed tones clip.wav | grep -Ex $'clip.wav\t((GO|NO|ON) ?)+'
}

@test "the steps join fragments, and rescoring keeps to the graph's weight" {
  mkdir exp && cp tones exp/final.nnet
  steps/decode_ctc.sh graph data exp/decode
  expect_lines <(cat exp/decode/hyp_*.txt) "u $said"
  options=(--scoring-opts '--min-acwt 10 --word-ins-penalty 0')
  steps/decode_ctc_lat.sh "${options[@]}" graph data exp/lat
  expect_lines <(cat exp/lat/hyp{,_10}.txt) "u $said" "u $said"
  steps/get_ctm.sh data graph exp/lat
  expect_times exp/lat/ctm
  run -0 lattice-best-path --word-symbol-table=graph/words.txt ark:exp/lat/lat.1.gz
  expect_output "u $said"

  write_lines other.txt 'On, on, on, no. Go.'
  utils/mkgraph_model.sh tones other.txt other
  steps/lmrescore.sh "${options[@]}" {graph,other}/lm.arpa.gz data exp/lat exp/rescored
  expect_lines exp/rescored/hyp.txt "u $said"
  steps/decode_ctc_lat.sh --skip-scoring true other data exp/direct
  for name in rescored direct; do
    lattice-1best ark:exp/$name/lat.1.gz ark:- | nbest-to-linear ark:- ark:/dev/null ark:/dev/null ark,t:- |
      awk '{ printf "%.2f\n", $2 }' >$name.cost
  done
  diff {rescored,direct}.cost
}

@test "pieces spell known and unknown words, with a graph and without" {
  utils/mkgraph_model.sh --lm-weight 0.1 pieces text.txt exp/graph
  grep -x 'go 1 ▁g o' exp/graph/lexiconp.txt
  echo 'u -Go-G-onng_-o-nN-' | spell_frames -umNGong_ >scores
  decode-prefix-beam --lm=exp/graph/lm.arpa.gz units.txt ark:scores ark,t:- | expect_lines - 'u go gong on no'
  decode-faster exp/graph/TLG.fst ark:scores ark,t:- | utils/int2sym.pl -f 2- exp/graph/words.txt |
    expect_lines - 'u go gong on no'

  latgen-faster exp/graph/TLG.fst ark:scores ark:exp/lat.1.gz
  write_lines exp/num_jobs 1
  steps/get_ctm.sh --frame-shift 0.1 data exp/graph exp
  write_lines text 'u Go gong, on no.'
  align-transcripts --frame-shift=0.1 exp/graph ark:scores ark:text aligned
  for ctm in exp/ctm aligned; do
    awk '{ printf "%.1f %.1f %.1f\n", $3, $4, $6 }' $ctm |
      expect_lines - '0.1 0.2 1.0' '0.4 0.6 1.0' '1.0 0.5 1.0' '1.5 0.1 1.0'
  done
  awk '{ print $5 }' exp/ctm | expect_lines - go gong on no
}

@test "every search takes a published model's weights, also once it is tuned for a graph" {
  mkdir exp && cp tones exp/final.nnet
  weights=$(net-model-info tones | grep -oE -- '--(lm-weight|unk-penalty)=.*' | xargs)
  [[ $weights == "--lm-weight=$(<graph/lm_weight) --unk-penalty="* ]]
  for units in graph/units.txt units.txt; do
    echo "u [ 0$(awk '{ printf " -12" }' $units) ]" >scores
    run -0 decode-prefix-beam --lm=graph/lm.arpa.gz $units ark:scores ark:/dev/null
    expect_output "searching with $weights "
  done

  write_lines search.conf --lm_weight=0.25 --unk-penalty=3
  net-copy --search-defaults=search.conf tones exp/final.nnet
  steps/decode_ctc.sh --store-settings true graph data exp/decode
  write_lines search.conf --unk-penalty=2
  steps/decode_ctc_lexfree.sh --lm graph/lm.arpa.gz --search-config search.conf data exp/prefix
  grep 'searching with --lm-weight=0.25 --unk-penalty=2 ' exp/prefix/log/decode.1.log
  utils/mkgraph_model.sh exp/final.nnet text.txt new
  expect_lines new/lm_weight 0.25
  utils/mkgraph_model.sh pieces text.txt new
  [[ ! -e new/lm_weight ]]
}

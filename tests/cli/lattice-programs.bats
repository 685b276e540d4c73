#!/usr/bin/env bats
load common
load decoding

setup() {
  enter_folder_with_graph
  ln -s "$BATS_FILE_TMPDIR"/{lang,lm.arpa} .
  # "a b" costs 2 + 4, "b" costs 1 + 6, and "a a" costs 5 + 3.
  write_lines typed u '0 1 1 1,1,2_1' '0 2 2 1,6,1_1_3_1' '1 2 2 1,3,3_1' '1 2 1 4,2,2_1' 2 ''
}

# generate [OPTION...]: writes "lat" from the archive "scores", and prints the best words.
generate() {
  latgen-faster --acoustic-scale=1 "$@" graph/TLG.fst ark:scores ark:lat ark,t:words.int \
    ark,t:alignments || return
  utils/int2sym.pl -f 2- graph/words.txt words.int
}

# best [OPTION...]: prints the best word ids of the lattices on the standard input.
best() {
  lattice-best-path "$@" ark:- ark,t:best.int && sed 's/ $//' best.int
}

# bats test_tags=threads
@test "in a lattice too, repeats merge, a blank parts them, and silence is the empty sentence" {
  { spell one AA && spell two A-A && spell none --- && spell runs --A---AB--; } >scores
  for option in --blank-skip={0,0.9} --determinize-lattice=false --word-determinize=false \
    --num-threads=3; do
    generate "$option" | expect_lines - 'one a' 'two a a' 'none' 'runs a a b'
    grep -qx 'runs 1 1 2 1 1 1 2 3 1 1 ' alignments
    lattice-align-words-ctc lang ark:lat ark:- | lattice-to-ctm-conf --frame-shift=1 ark:- - |
      expect_lines - 'one 1 0.00 2.00 1 1.00' 'two 1 0.00 1.00 1 1.00' 'two 1 2.00 1.00 1 1.00' \
        'runs 1 2.00 1.00 1 1.00' 'runs 1 6.00 1.00 1 1.00' 'runs 1 7.00 1.00 2 1.00'
  done
}

@test "latgen-faster takes EESEN's options, and writes costs that are not scaled" {
  spell u A- -2 -40 >scores
  run -0 generate --acoustic-scale=0.5 --hash-ratio=2 --phone-determinize=true --minimize=false \
    --prune-interval=1 --delta=0.001 --max-mem=1000000 --word-symbol-table=graph/words.txt
  expect_output $'\nu a\n' '2 frames in'
  nbest-to-linear ark:lat ark:/dev/null ark:/dev/null ark,t:graph.txt ark,t:acoustic.txt
  expect_lines acoustic.txt 'u 4 '
  grep -q '^u 2.763' graph.txt # Two probabilities of 10^-0.6.
}

@test "latgen-faster skips a partial utterance unless asked, and names what it skips" {
  { spell whole A && spell cut A-C-C 0 -inf && spell empty '' && spell broken AB nan; } >scores
  run -0 generate --max-skipped-share=1
  expect_output 'skipping cut' 'skipping empty: it has no frames' 'skipping broken: frame 0' \
    '1 utterance done'
  run -0 generate --allow-partial=true
  expect_output 'cut: no path reached a final state' '2 utterances done'
  run -0 lattice-align-words-ctc lang ark:lat ark:aligned
  expect_output 'cut: a path ends in the middle of a word'
  lattice-to-ctm-conf --frame-shift=1 ark:aligned - | grep -qx 'cut 1 2.00 3.00 3 1.00'
}

# bats test_tags=threads
@test "latgen-faster refuses the wrong width and a cut archive, and leaves no lattices" {
  { spell fine A && echo 'narrow [ 0 -9 -9 ]'; } >scores
  run -1 generate
  expect_output 'narrow: the scores have 3 columns, but the graph graph/TLG.fst needs 4'
  echo 'wide [ 0 -9 -9 -9 -9 ]' >scores
  run -1 generate --units=graph/units.txt
  expect_output 'wide: the scores have 5 columns, but graph/units.txt lists 3 units'
  { spell a A && spell c ABAB | head -n 3; } >scores
  run -1 generate --num-threads=2
  for option in --lattice-beam=0 --prune-interval=0 --max-mem=0 --beam=0; do
    run -1 generate "$option"
    expect_output "${option%=*} must be"
  done
  [[ ! -e lat && ! -e words.int ]]
}

@test "latgen-faster warns of a blank that may be last, and of a narrowed beam" {
  spell u CCCCCACCCCBBCCCCC-CCCCC >scores
  run -0 generate
  expect_output 'the blank seems to be last' convert-scores
  spell u A-B-A-B 0 -3 >scores
  run -0 generate --max-mem=500
  expect_output 'u: its lattice beam was narrowed' --max-mem $'\nu a b a b'
}

@test "an hour-long recording gives its lattice and its times in memory linear in its length" {
  [[ -x /usr/bin/time ]] || skip 'it needs /usr/bin/time, from the package "time"'
  # measure NAME COMMAND...
  measure() { /usr/bin/time -f %M -o "$1.$minutes" "${@:2}"; }
  for minutes in 15 60; do
    # A frame every 30 ms, and three words in every 20, many of which have rivals.
    awk -v n=$((minutes * 100)) 'BEGIN {
      print "u ["
      for (t = 0; t < 20 * n; t++) {
        c = substr("--AA---B---C-C--C---", t % 20 + 1, 1)
        for (i = 1; i <= 4; i++) printf " %.2f", substr("-ABC", i, 1) == c ? 0 : -3 - (t * i * 7919) % 101 / 20
        print ""
      }
      print "]"
    }' >scores
    measure search latgen-faster --acoustic-scale=1 --lattice-beam=6 graph/TLG.fst ark:scores ark:lat
    measure alignment lattice-align-words-ctc lang ark:lat ark:aligned
    measure confidence lattice-to-ctm-conf --frame-shift=0.03 ark:aligned ctm
  done
  [[ $(wc -l <ctm) == 18000 ]]
  awk '$5 == 3 && ($3 - 0.33 - 0.6 * n++) ^ 2 > 0.001 { exit 1 } $6 < 1 { unsure++ }
    END { exit n != 6000 || unsure < 3000 }' ctm
  for stage in search alignment confidence; do
    echo "$stage: $(<"$stage.15") kB, then $(<"$stage.60") kB"
    (($(<"$stage.60") <= 4 * $(<"$stage.15")))
  done
  bytes_a_frame=$((($(<search.60) - $(<search.15)) * 1024 / 90000))
  ((bytes_a_frame < 1000))
}

@test "scales and penalties choose among a lattice's paths" {
  best <typed | expect_lines - 'u 1 2'
  best --acoustic-scale=4 <typed | expect_lines - 'u 1 1'
  best --lm-scale=3 <typed | expect_lines - 'u 2'
  lattice-scale --acoustic-scale=40 --ascale-factor=0.1 ark:typed ark:- | best | expect_lines - 'u 1 1'
  lattice-scale --inv-acoustic-scale=3 ark:typed ark:- | best | expect_lines - 'u 2'
  lattice-add-penalty --word-ins-penalty=1.5 ark:typed ark:- | best | expect_lines - 'u 2'
  lattice-1best --word-ins-penalty=1.5 ark:typed ark,t:- | tr '\t' ' ' |
    expect_lines - 'u ' '0 1 2 1,6,1_1_3_1' 1 ''
  run -1 lattice-scale --acoustic-scale=2 --inv-acoustic-scale=2 ark:typed ark:-
  expect_output 'not both'
}

@test "N-best lists, pruning and the oracle" {
  lattice-to-nbest --n=5 ark:typed ark:- | best | expect_lines - 'u-1 1 2' 'u-2 2' 'u-3 1 1'
  lattice-prune --beam=1.5 ark:typed ark:- | lattice-to-nbest --n=5 ark:- ark:- | best |
    expect_lines - 'u-1 1 2' 'u-2 2'
  [[ $(lattice-to-nbest --n=50 --random ark:typed ark:- | best | cut -d ' ' -f 2- | sort -u | wc -l) == 3 ]]
  run -0 lattice-oracle ark:typed 'ark:echo u 1 3 1 |' ark,t:words ark,t:distances
  expect_output 'Overall %WER 33.33 [ 1 / 3, 0 insertions, 1 deletions, 0 substitutions ]'
  cat words distances | expect_lines - 'u 1 1 ' 'u 1 '
  run -0 lattice-oracle --word-symbol-table=graph/words.txt --wildcard-symbols-list=<(echo long) \
    ark:typed 'ark:echo u 1 3 1 |' ark:/dev/null
  expect_output 'u (oracle) a a' '%WER 0.00 [ 0 / 2,'
  run -1 nbest-to-linear ark:typed ark:/dev/null
  expect_output 'skipping u: it has several paths'
}

@test "confidences are posteriors, and a hypothesis may be given" {
  # The paths have the probabilities 0.665, 0.245 and 0.090.
  lattice-align-words-ctc lang ark:typed ark:aligned
  lattice-to-ctm-conf --confidence-digits=3 ark:aligned - |
    expect_lines - 'u 1 0.00 0.01 1 0.755' 'u 1 0.02 0.01 2 0.910'
  lattice-to-ctm-conf --decode-mbr=false ark:aligned 'ark:echo u 2 |' - |
    expect_lines - 'u 1 0.02 0.01 2 0.91'
  run -1 lattice-to-ctm-conf ark:aligned ark:ctm
  expect_output 'not a table'
}

@test "a lattice from Windows reads as the clean one, and a broken one is named" {
  { printf '\xef\xbb\xbf' && sed 's/ /\t/; s/$/\r/' typed && sed 's/^u/v/; /^$/d' typed; } |
    head -c -1 | best | expect_lines - 'u 1 2' 'v 1 2'
  run -1 best < <(sed 's/4,2,/4;2;/' typed)
  expect_output 'standard input: u: in the line "1 2 1 4;2;2_1"'
  run -1 best < <(sed 's/^1 2 1/1 0 1/' typed)
  expect_output 'u: the lattice has a cycle'
  run -1 best < <(spell u AB)
  expect_output 'u: this is not a lattice'
  run -1 best < <(printf 'g ' && cat graph/TLG.fst)
  expect_output 'of standard arcs, not a lattice'
  run -0 best < <(printf 'none\n\n' && cat typed)
  expect_output 'skipping none: its lattice has no path' 'u 1 2'
}

@test "a path whose tokens do not spell its words is dropped, and the others are aligned" {
  # "a a b" has no blank between its two As. It is the best path only at a small scale.
  write_lines doubled u '0 1 1 0,0,2' '1 2 1 1,4,2' '1 2 0 2,0,1' '2 3 2 0,0,3' 3 ''
  run -0 lattice-align-words-ctc lang ark:doubled ark:aligned
  [[ $output != *WARNING* ]]
  lattice-to-ctm-conf --frame-shift=1 ark:aligned - |
    expect_lines - 'u 1 0.00 1.00 1 1.00' 'u 1 2.00 1.00 2 1.00'
  run -0 lattice-align-words-ctc --acoustic-scale=0.1 lang ark:doubled ark:aligned
  expect_output 'u: its best words changed' '1 utterance done'
}

@test "the wrong lexicon and the wrong kind of model are named" {
  write_lines dict/lexicon.txt 'a B' 'b A' 'long C'
  utils/ctc_compile_dict_token.sh dict tmp swapped
  run -1 lattice-align-words-ctc swapped ark:typed ark:out
  expect_output 'skipping u: its tokens do not spell "b"'
  run -1 lattice-lmrescore ark:typed lm.arpa ark:out
  expect_output 'If it is an ARPA file, give --words'
  run -1 lattice-lmrescore ark:typed graph/TLG.fst ark:out
  expect_output 'not a grammar'
  echo 'mmap lm http://kheafield.com/code format version 5' >lm.binary
  run -1 lattice-lmrescore --words=graph/words.txt ark:typed lm.binary ark:out
  expect_output 'KenLM binary'
  run -1 prune-ngram-lm lm.binary out
  expect_output 'KenLM binary'
  [[ ! -e out ]]
}

@test "lattice-copy chooses by id" {
  { cat typed && sed 's/^u/v/' typed; } >both
  lattice-copy --include=<(echo v x) ark:both ark:- | best | expect_lines - 'v 1 2'
  lattice-copy --exclude=<(echo v) --write-compact=false ark:both ark:- | best | expect_lines - 'u 1 2'
  run -1 lattice-copy --include=/dev/null ark:both ark:out
  run -0 lattice-copy --include=/dev/null --ignore-missing ark:both ark:out
}

@test "the stored lattice still reads, and is written as it was" {
  local stored=$OSSICLE_ROOT/tests/stored/lattice-1
  lattice-copy "ark:$stored/lat.ark" ark,t:- | diff "$stored/lat.txt" -
  lattice-copy "ark:$stored/lat.txt" ark:- | cmp "$stored/lat.ark" -
}

@test "nbest-to-ctm gives each word the frames of its arc, as in EESEN's scoring" {
  lattice-1best --acoustic-scale=10 --ascale-factor=0.1 ark:typed ark:- | nbest-to-ctm ark:- - |
    expect_lines - 'u 1 0.00 0.02 1' 'u 1 0.02 0.02 2'
  lattice-1best --acoustic-scale=1 --ascale-factor=0.1 ark:typed ark:- | nbest-to-ctm ark:- - |
    expect_lines - 'u 1 0.00 0.04 2'
  spell u --AA---B- >scores
  generate
  lattice-1best ark:lat ark:- | lattice-align-words-ctc lang ark:- ark:- |
    nbest-to-ctm --frame-shift=0.03 --precision=3 ark:- - |
    expect_lines - 'u 1 0.060 0.060 1' 'u 1 0.210 0.030 2'
  run -1 nbest-to-ctm ark:typed ctm
  expect_output 'several paths'
}

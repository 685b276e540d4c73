#!/usr/bin/env bats
load common
load decoding
load gpu

setup() {
  enter_folder_with_graph
}

# decode [OPTION...]: prints the words of the archive "scores".
decode() {
  decode-faster --acoustic-scale=1 "$@" graph/TLG.fst ark:scores ark,t:words.int || return
  utils/int2sym.pl -f 2- graph/words.txt words.int
}

# shellcheck disable=SC2120 # Options arrive through `run`.
greedy() {
  decode-greedy "$@" ark:scores ark,t:units.int || return
  utils/int2sym.pl -f 2- graph/units.txt units.int
}

@test "repeats merge, a blank parts them, and silence is the empty sentence" {
  { spell one AA && spell two A-A && spell none --- && spell runs --A---AB--; } >scores
  decode | expect_lines - 'one a' 'two a a' 'none' 'runs a a b'
  decode --blank-skip=0.9 | expect_lines - 'one a' 'two a a' 'none' 'runs a a b'
  greedy | expect_lines - 'one A' 'two A A' 'none' 'runs A A B'
}

@test "decode-faster takes Kaldi's options, aligns every frame, and reports its speed" {
  spell u A---BB >scores
  run -0 decode-faster --binary=false --hash-ratio=3 --beam-delta=0.5 --min-active=5 \
    --acoustic-scale=1 --blank-skip=0.9 --word-symbol-table=graph/words.txt \
    graph/TLG.fst ark:scores ark:/dev/null ark,t:alignments
  expect_output $'\nu a b\n' '6 frames in' 'frames a second' '1 utterance done'
  [[ $output != *WARNING* ]]
  expect_lines alignments 'u 2 1 1 1 3 3 '
}

# bats test_tags=threads
@test "threads keep the order of the input, and skip the same utterances" {
  for i in {1..30}; do
    spell "u$i" "$(printf 'A-B%.0s' $(seq $((i % 4 ? i : 2000))))"
    ((i != 7)) || spell bad AB nan
  done >scores
  decode >one
  [[ $(wc -l <one) == 30 ]]
  run -0 --separate-stderr decode --num-threads=3
  diff one - <<<"$output"
}

@test "an utterance that stops inside a word is partial, or skipped on request" {
  { spell whole A && spell cut A-C-C 0 -inf; } >scores
  run -0 decode
  expect_output 'cut: no path reached a final state' '2 utterances done'
  run -0 decode --allow-partial=false
  expect_output 'skipping cut' '1 skipped (1 unfinished)'
  [[ $(cut -d ' ' -f 1 words.int) == whole ]]
}

@test "empty and NaN scores are skipped by name, and nothing done is a failure" {
  { spell empty '' && spell broken AB nan; } >scores
  for program in decode greedy; do
    run -1 "$program"
    expect_output 'skipping empty: it has no frames' 'skipping broken: frame 0 has the score nan'
  done
  [[ ! -e words.int && ! -e units.int ]]
}

@test "scores of the wrong width are refused, with both sides named" {
  { spell fine A && echo 'narrow [ 0 -9 -9 ]' && spell later B; } >scores
  for threads in 1 3; do
    run -1 decode --num-threads="$threads"
    expect_output 'scores: narrow: the scores have 3 columns, but the graph graph/TLG.fst needs 4'
  done
  echo 'wide [ 0 -9 -9 -9 -9 ]' >scores
  for program in decode greedy; do
    run -1 "$program" --units=graph/units.txt
    expect_output 'wide: the scores have 5 columns, but graph/units.txt lists 3 units'
  done
  [[ ! -e words.int && ! -e units.int ]]
}

@test "scores that are too wide are refused by the graph's own units, or draw one warning" {
  write_lines scores 'u [ 0 -9 -9 -9 -9 ]' 'v [ 0 -9 -9 -9 -9 ]'
  mkdir bare foreign
  cp graph/TLG.fst bare && cp graph/TLG.fst foreign
  write_lines foreign/units.txt '<blank> 0' 'A 1'
  for program in decode-faster latgen-faster; do
    run -1 "$program" graph/TLG.fst ark:scores ark:out
    expect_output 'the scores have 5 columns, but graph/units.txt lists 3 units'
    for folder in bare foreign; do
      run -0 "$program" "$folder/TLG.fst" ark:scores ark:out
      [[ $(grep -c "5 columns, but the graph $folder/TLG.fst reads only 4" <<<"$output") == 1 ]]
    done
  done
}

@test "NaN and plus infinity are found in any column of a wide frame" {
  for column in 0 63 64 127 129; do
    for score in nan inf -inf; do
      awk -v at="$column" -v score="$score" 'BEGIN {
        printf "u%d%s [", at, score
        for (c = 0; c < 130; c++) printf " %s", c == at ? score : -c
        print " ]"
      }'
    done
  done >scores
  run -0 decode-greedy --max-skipped-share=1 ark:scores ark:out
  expect_output '5 utterances done, 10 skipped (10 not finite)'
}

@test "both decoders fill skipped frames alike" {
  # The word's last unit has to fall on the first frame of the run of blanks.
  { spell u C-C | tr -d ']' && echo '-0.7 -12 -0.7 -12' &&
    printf '0 -12 -12 -4\n%.0s' 1 2 3 && echo ']'; } >scores
  decode-faster --acoustic-scale=1 --blank-skip=0.9 graph/TLG.fst ark:scores ark:words ark,t:best
  latgen-faster --acoustic-scale=1 --blank-skip=0.9 graph/TLG.fst ark:scores ark:lat ark:words \
    ark,t:lattice
  cat best lattice | expect_lines - 'u 4 1 4 1 4 1 1 ' 'u 4 1 4 1 4 1 1 '
}

# bats test_tags=threads
@test "a truncated archive leaves no words behind" {
  { spell a A && spell b B && spell c ABAB | head -n 3; } >scores
  run -1 decode --num-threads=2
  expect_output 'scores: c'
  [[ ! -e words.int ]]
}

@test "on their defaults, the searches give the same from probabilities as from their logarithms" {
  # At a scale of 0.1, or as probabilities, these scores would not pay for a word.
  spell u A-B 0.97 0.01 >probabilities
  spell u A-B -0.0304592 -4.60517 >logarithms
  echo 'u a b' >text
  echo 'u 1 2' >labels
  # The five paths that spell A B have the probability 0.932 in all.
  for scores in probabilities logarithms; do
    {
      decode-faster graph/TLG.fst "ark:$scores" ark,t:-
      latgen-faster graph/TLG.fst "ark:$scores" ark:- | lattice-best-path ark:- ark,t:-
      decode-prefix-beam graph/units.txt "ark:$scores" ark,t:- ark,t:totals
      awk '{ printf "%.3f\n", $3 }' totals
      align-ctc "ark:$scores" ark:labels ark,t:-
      align-transcripts --frame-shift=1 graph "ark:$scores" ark:text -
    } 2>log | sed 's/ $//' | expect_lines - 'u 1 2' 'u 1 2' 'u A B' -0.071 'u 1 0 2' \
      'u 1 0.000 1.000 a 1.00' 'u 1 2.000 1.000 b 1.00'
    run ! grep WARNING log
  done
}

@test "over a graph, the blank's probability is divided by a typical prior" {
  # The word costs 1.38 in the graph and gains 1.25, and then ln(3) / 2 = 0.55 from the prior.
  write_lines probabilities 'u [' '0.2227 0.7773 0 0 ]'
  write_lines logarithms 'u [' '-1.502 -0.252 -30 -30 ]'
  decode-faster graph/TLG.fst ark:logarithms ark,t:- | sed 's/ $//' | expect_lines - u
  decode-faster graph/TLG.fst ark:probabilities ark,t:- | sed 's/ $//' | expect_lines - 'u 1'
  latgen-faster graph/TLG.fst ark:probabilities ark:- | lattice-best-path ark:- ark,t:- |
    sed 's/ $//' | expect_lines - 'u 1'
}

@test "a table of tokens or units is refused as one of words, and the reverse" {
  spell u A-B >scores
  latgen-faster graph/TLG.fst ark:scores ark:lat
  echo 'u 1 2' >reference
  for table in graph/{tokens,units}.txt; do
    for command in "decode-faster --word-symbol-table=$table graph/TLG.fst ark:scores" \
      "latgen-faster --word-symbol-table=$table graph/TLG.fst ark:scores" \
      "lattice-best-path --word-symbol-table=$table ark:lat" \
      "lattice-oracle --word-symbol-table=$table ark:lat ark:reference" \
      "lattice-lmrescore --words=$table ark:lat $BATS_FILE_TMPDIR/lm.arpa"; do
      # shellcheck disable=SC2086 # It is several words.
      run -1 $command ark:out
      [[ ${lines[-1]} == ERROR*$table*words.txt* ]]
    done
  done
  for table in graph/{tokens,words}.txt; do
    run -1 decode-prefix-beam "$table" ark:scores ark:out
    [[ ${lines[-1]} == ERROR*$table* ]]
  done
  [ ! -e out ]
}

@test "a last column that is plainly the blank is refused" {
  spell u "$(printf 'CCCCCACCCCBB%.0s' {1..10})" >scores
  for program in decode greedy; do
    run -1 "$program"
    expect_output 'convert-scores --blank=last' --check-blank=false
    "$program" --check-blank=false
  done
  run -1 convert-scores ark:scores ark:out
  expect_output 'Try --blank=last'
  [ ! -e out ]
}

@test "a few frames with the blank last draw a warning, and a frequent last unit does not" {
  spell u CCCCCACCCCBBCCCCC-CCCCC >scores
  for program in decode greedy; do
    run -0 "$program"
    expect_output 'the blank seems to be last' 'convert-scores --blank=last'
  done
  spell u CC-CC-CC-CC-CC-CC-CC-CC-CC- >scores
  run -0 greedy
  [[ $output != *WARNING* ]]
}

@test "another framework's blank is noticed, and real scores of ours draw no warning" {
  require_data foreign-scores librispeech-scores
  run -1 decode-greedy "ark:$OSSICLE_TEST_DATA/foreign-scores/openseq2seq.ark.txt" ark:/dev/null
  expect_output 'the blank seems to be last'
  run -0 decode-greedy "ark:$OSSICLE_TEST_DATA/librispeech-scores/scores.ark" ark:/dev/null
  [[ $output != *WARNING* ]]
}

@test "decode-faster names an option that makes no sense" {
  spell u A >scores
  for option in --beam=0 --max-active=0 --blank-skip=98 --num-threads=0 --acoustic-scale=-1 \
    --num-sequence=0 --max-tokens=0; do
    run -1 decode --print-args=false "$option"
    expect_output "${option%=*} must be"
  done
}

@test "a flat copy is mapped, survives copying, and is never needed" {
  spell u A-B >scores
  cp -r graph/ copied && ln -sfn copied graph
  run -0 decode --verbose=1
  expect_output 'mapped graph/TLG.fst.flat' $'\nu a b'
  rm graph/TLG.fst.flat
  run -0 decode --verbose=1
  expect_output $'\nu a b'
  [[ $output != *WARNING* && $output != *mapped* ]]
  make-flat-graph graph/TLG.fst
  run -0 decode --verbose=1
  expect_output 'mapped graph/TLG.fst.flat' $'\nu a b'
  run -1 make-flat-graph - <graph/TLG.fst
  expect_output 'not an ordinary file'
}

@test "a flat copy beside a newer graph is passed over, with the cure" {
  spell u A-B >scores
  cp -r graph/ copied && ln -sfn copied graph
  # The same graph, but for the units of two words.
  write_lines dict/lexicon.txt 'a B' 'b A' 'long C C C'
  utils/ctc_compile_dict_token.sh dict tmp lang
  utils/mkgraph_ctc.sh lang "$BATS_FILE_TMPDIR/lm.arpa" swapped
  cp swapped/TLG.fst graph
  run -0 decode
  expect_output 'graph/TLG.fst has changed' 'make-flat-graph graph/TLG.fst' $'\nu b a'
}

@test "a flat copy of version 1 is still mapped" {
  spell u A-B >scores
  run -0 decode-faster --verbose=1 --acoustic-scale=1 \
    "$OSSICLE_ROOT/tests/stored/flat-graph-1/TLG.fst" ark:scores ark,t:-
  expect_output 'mapped ' $'\nu 1 2 '
}

@test "an hour-long recording takes memory for its scores and its best path alone" {
  [[ -x /usr/bin/time ]] || skip 'it needs /usr/bin/time, from the package "time"'
  # With so many words and such unsure scores, a hundred paths begin and die at each frame.
  mkdir dict
  printf '%s\n' {A,B,C}{,A,B,C}{,A,B,C}{,A,B,C} | sort -u >words
  sed 's/./ &/g' words | paste words - >dict/lexicon.txt
  utils/ctc_compile_dict_token.sh dict tmp lang
  train-ngram-lm --order=1 words lm.arpa
  utils/mkgraph_ctc.sh lang lm.arpa wordy
  for minutes in 15 60; do
    # A frame every 30 ms.
    awk -v n=$((minutes * 250)) 'BEGIN { while (n--) printf "A--BB-C-" }' >frames
    fold -w 1 frames | awk 'BEGIN { print "u [" } END { print "]" }
      { print ($1 == "-") * 5, ($1 == "A") * 5, ($1 == "B") * 5, ($1 == "C") * 5 }' |
      copy-matrix ark:- ark:scores
    /usr/bin/time -f %M -o "kilobytes.$minutes" \
      decode-faster --acoustic-scale=1 wordy/TLG.fst ark:scores ark:/dev/null ark,t:alignment
    tr -d 'u \n' <alignment | tr 1234 '\-ABC' | cmp - frames
  done
  (($(<kilobytes.60) <= 4 * $(<kilobytes.15)))
  bytes_a_frame=$((($(<kilobytes.60) - $(<kilobytes.15)) * 1024 / 90000))
  echo "$bytes_a_frame bytes a frame"
  ((bytes_a_frame < 300))
}

@test "entries that cannot be read are counted, where the table allows them" {
  spell u A | copy-matrix ark:- ark,scp:scores.ark,scores.scp
  echo 'v gone.ark:2' >>scores.scp
  run -0 decode-faster graph/TLG.fst scp,p:scores.scp ark:/dev/null
  expect_output '1 utterance done, 1 skipped (1 unreadable)'
}

@test "a simulated GPU writes what the CPU writes, and skips the same utterances" {
  simulate_gpus 1
  { spell one AA && spell two A-A && spell bad AB nan && spell none --- &&
    spell cut A-C-C 0 -inf && spell lost AB -inf -inf && spell runs --A---AB--C-C-C; } >scores
  for option in --blank-skip=0.9 --allow-partial=false; do
    for use_gpu in no yes; do
      run -0 decode-faster --acoustic-scale=1 "$option" --use-gpu="$use_gpu" --num-sequence=4 \
        graph/TLG.fst ark:scores "ark,t:words.$use_gpu" "ark,t:alignments.$use_gpu"
      expect_output 'skipping bad' 'skipping lost: no path lasts' 'no path reached a final state'
    done
    expect_output 'searching on GPU 0'
    diff words.no words.yes
    diff alignments.no alignments.yes
  done
  expect_lines words.yes 'one 1 ' 'two 1 1 ' 'none ' 'runs 1 1 2 3 '
}

@test "a full token buffer and a full GPU are named, with their cures" {
  simulate_gpus 1
  spell u A-B-C-C-C >scores
  run -0 decode --use-gpu=yes --max-tokens=2
  expect_output 'u: the beam was narrowed' 'Raise --max-tokens' $'\nu a b long'
  rm words.int
  CUDASIM_MEMORY_MB=1 run -1 decode --use-gpu=yes
  expect_output 'too little memory' 'Lower --num-sequence or --max-tokens'
  [[ ! -e words.int ]]
}

@test "the search turns to the CPU only if the GPU was optional, and loads no GPU code unasked" {
  spell u A-B >scores
  export OSSICLE_CUDA_PLUGIN=$PWD/missing.so
  run -1 decode --use-gpu=yes
  expect_output '--use-gpu=yes, but' missing.so
  run -0 decode --use-gpu=optional
  expect_output 'using no GPU' $'\nu a b'
  run -0 decode
  [[ $output != *missing.so* ]]
  run -0 ldd "$OSSICLE_BIN/decode-faster"
  [[ $output == *libc.so* && $output != *blas* && $output != *libcuda* ]]
}

#!/usr/bin/env bats
# Lattices against Kaldi's programs, and CTM files against NIST's sclite.

load common
load ../cli/audio

# A trigram graph with homophones and variants, and unsure scores that give rich lattices.
setup_file() {
  enter_recipe_folder "$BATS_FILE_TMPDIR"
  write_lines dict/lexicon.txt 'A a' 'A 0.5 b c' 'AA a a' 'AB a b' 'ABBY 0.8 a b' 'ABC a b c' 'CB c b'
  write_lines text 'A AB ABC' 'A AB CB' 'ABBY A AB' AA 'CB CB A' 'AB ABC'
  utils/ctc_compile_dict_token.sh dict tmp lang
  train-ngram-lm text lm.arpa
  utils/mkgraph_ctc.sh lang lm.arpa graph
  perl -e 'srand 1; for my $id (1 .. 8) {
    print "u$id [", map({ "\n@{[ map { -9 * rand() + ($_ ? 0 : 2) } 0 .. 3 ]}" } 1 .. 20), " ]\n";
  }' >scores
  latgen-faster --acoustic-scale=0.7 --beam=40 --lattice-beam=7 graph/TLG.fst ark:scores ark:lat
}

setup() {
  enter_recipe_folder "$BATS_TEST_TMPDIR/recipe"
  ln -s "$BATS_FILE_TMPDIR"/{graph,lang,lat,scores,text} .
}

# list_paths RUNNER LATTICES: the words, tokens and costs of each lattice's ten best paths, as
# Kaldi's programs or, if the runner is "command", ours see them.
list_paths() {
  "$1" lattice-to-nbest --acoustic-scale=0.7 --n=10 "ark:$2" ark:- |
    "$1" nbest-to-linear ark:- "ark,t:$2.1" "ark,t:$2.2" "ark,t:$2.3" "ark,t:$2.4"
  cat "$2".[1-4]
}

# expect_same_paths OURS THEIRS: each side reads the other's lattices, and finds the same.
expect_same_paths() {
  list_paths kaldi "$1" >ours.paths
  list_paths command "$2" >theirs.paths
  expect_close 0.002 ours.paths theirs.paths
}

# expect_same_program PROGRAM OPTION...
expect_same_program() {
  "$@" ark:lat ark:ours
  kaldi "$@" ark:lat ark:theirs
  expect_same_paths ours theirs
}

@test "either side reads every form that the other writes" {
  require_kaldi
  for form in ark ark,t; do
    for compact in true false; do
      lattice-copy --write-compact="$compact" ark:lat "$form:ours"
      kaldi lattice-copy --write-compact="$compact" ark:lat "$form:theirs"
      expect_same_paths ours theirs
    done
  done
  [[ $(wc -l <ours.paths) == 320 ]]
  kaldi lattice-copy ark:lat ark,scp:theirs,theirs.scp
  lattice-copy scp:theirs.scp ark:- | cmp - lat
  kaldi lattice-copy "ark:$OSSICLE_ROOT/tests/stored/lattice-1/lat.ark" ark:/dev/null
}

@test "latgen-faster finds the paths of Kaldi's search and determiniser" {
  require_kaldi
  # Kaldi's program wants a model, so this one maps each token to its own column.
  echo '<Topology> <TopologyEntry> <ForPhones> 1 2 3 4 </ForPhones>
    <State> 0 <PdfClass> 0 <Transition> 1 1.0 </State> <State> 1 </State>
    </TopologyEntry> </Topology>' >topology
  kaldi gmm-init-mono topology 1 model tree
  kaldi latgen-faster-mapped --acoustic-scale=0.7 --beam=40 --lattice-beam=7 \
    --phone-determinize=false model graph/TLG.fst ark:scores ark:theirs
  expect_same_paths lat theirs

  latgen-faster --acoustic-scale=0.7 --beam=40 --lattice-beam=7 --determinize-lattice=false \
    graph/TLG.fst ark:scores ark:- |
    kaldi lattice-determinize-pruned --acoustic-scale=0.7 --beam=7 ark:- ark:theirs
  expect_same_paths lat theirs
}

@test "scaling, penalties, pruning and best paths agree with Kaldi's" {
  require_kaldi
  expect_same_program lattice-scale --acoustic-scale=0.5 --lm-scale=2 --acoustic2lm-scale=0.25 \
    --lm2acoustic-scale=-0.5
  expect_same_program lattice-add-penalty --word-ins-penalty=1.5
  expect_same_program lattice-prune --inv-acoustic-scale=2 --beam=1.5
  expect_same_program lattice-1best --acoustic-scale=0.3 --lm-scale=0.8 --word-ins-penalty=2
  diff <(lattice-best-path --acoustic-scale=2 ark:lat ark,t:-) \
    <(kaldi lattice-best-path --acoustic-scale=2 ark:lat ark,t:-)
}

@test "rescoring agrees with Kaldi's" {
  require_kaldi
  head -n 4 text | cat - <(echo AA) | train-ngram-lm --order=4 - other.arpa
  kaldi arpa2fst --disambig-symbol='#0' --read-symbol-table=lang/words.txt other.arpa - |
    kaldi fstproject --project_type=output >G.fst
  for scale in 1 -0.5; do
    kaldi lattice-lmrescore --lm-scale="$scale" ark:lat G.fst ark:theirs
    lattice-lmrescore --lm-scale="$scale" ark:lat G.fst ark:ours
    expect_same_paths ours theirs
    lattice-lmrescore --lm-scale="$scale" --words=lang/words.txt ark:lat other.arpa ark:ours
    expect_same_paths ours theirs
  done
}

@test "the oracle's distances and the words' confidences are Kaldi's" {
  require_kaldi
  lattice-best-path --acoustic-scale=0.05 ark:lat ark,t:- | sed 's/$/ 2 5/' >references
  lattice-oracle ark:lat ark:references ark:/dev/null ark,t:ours
  kaldi lattice-oracle ark:lat ark:references ark:/dev/null ark,t:theirs
  expect_close 0 ours theirs

  lattice-align-words-ctc lang ark:lat ark:aligned
  expect_same_paths aligned lat
  for mbr in false true; do
    lattice-to-ctm-conf --acoustic-scale=0.7 --decode-mbr="$mbr" ark:aligned ours
    kaldi lattice-to-ctm-conf --acoustic-scale=0.7 --decode-mbr="$mbr" ark:aligned theirs
    expect_close 0.0101 ours theirs
  done
  # Kaldi's program takes the arcs' times as they are, so it checks the form of the alignment.
  lattice-1best ark:aligned ark:best
  kaldi nbest-to-ctm ark:best theirs
  lattice-to-ctm-conf ark:best - | cut -d ' ' -f 1-5 >ours
  expect_close 0 ours theirs
}

@test "sclite accepts the CTM of recordings, and finds our word error rate" {
  command -v sctk >/dev/null || skip 'it needs the package sctk'
  mkdir data exp
  echo '<Softmax> <InputDim> 4 <OutputDim> 4' | net-initialize - exp/final.nnet
  copy-matrix ark:scores ark,scp:data/feats.ark,data/feats.scp
  echo 0.03 >data/frame_shift
  # Segments that touch, in two recordings, and out of the order of their ids.
  for i in {1..8}; do echo "u$i rec$((i % 2)) $((8 - i))"; done |
    awk '{ start = 9 + 0.6 * int($3 / 2); print $1, $2, start, start + 0.6 }' >data/segments
  lattice-best-path --acoustic-scale=0.7 ark:lat ark,t:- | utils/int2sym.pl -f 2- lang/words.txt |
    awk 'NR == 2 { $2 = "" } NR == 3 { $3 = "OTHER" } NR > 6 { $0 = $0 " MORE" } 1' >data/text
  steps/decode_ctc_lat.sh --nj 2 --acwt 0.7 --scoring-opts '--min-acwt 7 --max-acwt 7' graph data exp/lat
  steps/get_ctm.sh data lang exp/lat

  join data/segments data/text | awk '{ $1 = $2; $2 = "1 " $2; print }' | sort -k1,1 -k4,4n >stm
  sctk ctmValidator.pl -i exp/lat/ctm
  sctk sclite -r stm stm -h exp/lat/ctm ctm -o rsum stdout | tr -d '|' |
    awk '$1 == "Sum" { printf "[ %d / %d, %d ins, %d del, %d sub ]\n", $8, $3, $7, $6, $5 }' >theirs
  grep -o '\[.* sub \]' exp/lat/wer_7 | diff theirs -
  grep -q '1 ins, 2 del, 1 sub' theirs
}

# shellcheck shell=bash
# A miniature of AN4, in which each phone is a tone.

make_miniature_corpus() {
  mkdir -p an4/etc
  write_lines an4/etc/an4.dic "GO G OW" "NO N OW" "ON OW N" "GONG G OW N G"
  perl - <<'END'
use strict;
use warnings;
my %hertz = (G => 400, OW => 1200, N => 3000);
my %phones = (GO => [qw(G OW)], NO => [qw(N OW)], ON => [qw(OW N)], GONG => [qw(G OW N G)]);
my @words = sort keys %phones;
srand 1;
for my $speaker (qw(fa fb fc fd ma mb mc md me mf mg fz)) {
    my $set = $speaker eq 'fz' ? 'test' : 'train';
    mkdir for 'an4/wav', "an4/wav/$speaker";
    open my $ids,  '>>', "an4/etc/an4_$set.fileids"       or die;
    open my $text, '>>', "an4/etc/an4_$set.transcription" or die;
    for my $id (map { "an$_-$speaker-b" } 1 .. 6) {
        my @said = map { $words[ rand @words ] } 1 .. 3;
        my @tones = map { (0, @hertz{ @{ $phones{$_} } }) } @said;
        my $data = pack 's<*', map {
            my $step = $_ * 6.283 / 16000;
            map { 8000 * sin($step * $_) + rand 200 } 1 .. 1600
        } @tones, 0;
        open my $wav, '>:raw', "an4/wav/$speaker/$id.wav" or die;
        print {$wav} pack('a4Va8VvvVVvva4V', 'RIFF', 36 + length $data, 'WAVEfmt ', 16, 1, 1, 16000,
            32000, 2, 16, 'data', length $data), $data;
        print {$ids} "$speaker/$id\n";
        print {$text} "@said ($id)\n";
    }
}
END
}

# make_miniature_recipe DIR: makes DIR a copy of the AN4 recipe, with a small network and the corpus
# in an4, and changes to it.
make_miniature_recipe() {
  enter_recipe_folder "$1"
  cp -r "$OSSICLE_ROOT"/egs/an4/{run_ctc.sh,cmd.sh,conf,local} .
  make_miniature_corpus
  shrink_recipe ''
}

# shrink_recipe [SUFFIX]: makes the network of the current folder's recipe small and quick to train.
shrink_recipe() {
  printf -- '%s\n' --num-layers=1 --cell-dim=24 >>"conf/topology${1-}.conf"
  printf -- '%s\n' --num-epochs=30 --num-sequence=4 --learn-rate=0.01 >>"conf/train${1-}.conf"
}

# copy_recipe NAME DIR: makes DIR a copy of one of the toolkit's recipes, and changes to it.
copy_recipe() {
  "$OSSICLE_ROOT/utils/new_recipe.sh" --from "$1" "$2"
  enter_recipe_folder "$2"
}

# each_miniature_utterance COMMAND...: runs it with an utterance's speaker, number, WAV and words.
each_miniature_utterance() {
  local line speaker number
  while read -r line; do
    [[ $line =~ ^(.*)\ \((an([0-9]+)-([a-z]+)-b)\)$ ]]
    speaker=${BASH_REMATCH[4]} number=${BASH_REMATCH[3]}
    "$@" "$speaker" "$number" "an4/wav/$speaker/${BASH_REMATCH[2]}.wav" "${BASH_REMATCH[1]}" </dev/null
  done < <(cat an4/etc/an4_{train,test}.transcription)
}

# make_miniature_folder DIR: the corpus as recordings with a .txt beside each, such as "Go no on."
make_miniature_folder() {
  make_miniature_corpus
  mkdir -p "$1"
  each_miniature_utterance add_to_folder "$1"
}

add_to_folder() {
  local words=${5,,}
  cp "$4" "$1/$2 $3.wav"
  echo "${words^}." >"$1/$2 $3.txt"
}

# make_miniature_data: the corpus as data/train and data/test.
make_miniature_data() {
  each_miniature_utterance add_to_data
  utils/fix_data_dir.sh data/train
  utils/fix_data_dir.sh data/test
}

add_to_data() {
  local set=train
  [[ $1 != fz ]] || set='test'
  mkdir -p "data/$set"
  echo "$1-$2 $PWD/$3" >>"data/$set/wav.scp"
  echo "$1-$2 $4" >>"data/$set/text"
  echo "$1-$2 $1" >>"data/$set/utt2spk"
}

# expect_few_errors FILE: its last line is an error rate of under 20%.
expect_few_errors() {
  tail -n 1 "$1" | grep -E '^%[WC]ER 1?[0-9]\.' || { cat "$1" && false; }
}

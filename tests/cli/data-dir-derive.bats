#!/usr/bin/env bats

load common
load data-dir

# expect_subset 'ID...' ARGUMENT...: subset_data_dir.sh makes a valid "part" of those utterances.
expect_subset() {
  local ids
  read -ra ids <<<"$1"
  utils/subset_data_dir.sh "${@:2}" part
  validate part
  expect_ids part/utt2spk "${ids[@]}"
}

@test "a split keeps speakers whole, and gives each part its recordings" {
  utils/split_data.sh data 2
  validate data/split2/1
  validate data/split2/2
  expect_ids data/split2/1/text 13_1 1_2 1_4
  head -2 data/wav.scp | diff - data/split2/1/wav.scp
  expect_lines data/split2/2/spk2gender "2 f"
}

@test "more jobs than speakers need --per-utt" {
  run -1 utils/split_data.sh data 4
  expect_output "3 speakers, too few for 4 jobs" --per-utt
  [ ! -e data/split4 ]
  utils/split_data.sh --per-utt data 4
  cat data/split4utt/{1,2,3,4}/text | diff - data/text
}

@test "a split is made again when, and only when, it is stale" {
  utils/split_data.sh data 2
  touch data/split2/witness data/text
  utils/split_data.sh data 2
  [ -e data/split2/witness ]
  sed -i 's/2_2 d/2_2 e/' data/text
  touch -d 2001-01-01 data/text
  rm data/spk2gender
  utils/split_data.sh data 2
  expect_lines data/split2/2/text "2_1 c" "2_2 e"
  [ ! -e data/split2/2/spk2gender ]
  rm data/split2/1/text
  utils/split_data.sh data 2
  validate data/split2/1
}

@test "a split does not replace a folder of the user's" {
  write_lines data/split2/notes.txt mine
  run -1 utils/split_data.sh data 2
  expect_output "data/split2 is not a split of data"
  expect_lines data/split2/notes.txt mine
}

@test "scripts that derive a directory refuse an id with two values" {
  echo "2_2 other" >>data/text
  run -1 utils/split_data.sh data 2
  expect_output "data/text:6: 2_2 is a duplicate, with another value. Correct it."
}

@test "each rule chooses its subset" {
  expect_subset "1_2 2_2" data 2
  expect_subset "13_1 1_2" --first data 2
  expect_subset "2_1 2_2" --last data 2
  expect_subset "1_2 2_1 2_2" --shortest data 3
  expect_subset "13_1 1_2 2_1" --per-spk data 1
  write_lines list 13 2
  expect_subset "13_1 2_1 2_2" --spk-list list data
  write_lines list 1_4 unknown
  expect_subset "1_4" --utt-list list data
  write_lines data/utt2num_frames "13_1 9" "1_2 100" "1_4 10" "2_1 50" "2_2 60"
  expect_subset "13_1 1_4" --shortest data 2
}

@test "--speakers takes whole speakers" {
  utils/subset_data_dir.sh --speakers data 3 part
  utils/filter_scp.pl part/spk2utt data/spk2utt | diff - part/spk2utt
  [[ $(wc -l <part/text) == [34] ]]
}

@test "a subset keeps the references of its recordings alone" {
  write_lines data/stm ";; comment" "r1 A 1 0 4 a" "r3 A 2 0 1 c"
  expect_subset "2_2" --last data 1
  expect_lines part/stm ";; comment" "r3 A 2 0 1 c"
}

@test "a subset cannot be too large, or replace its source" {
  run -1 utils/subset_data_dir.sh data 6 part
  expect_output "cannot take 6 utterances: data has 5"
  run -1 utils/subset_data_dir.sh data 2 ./data/
  expect_output "both a source and the destination"
  [ "$(wc -l <data/text)" = 5 ]
}

@test "an old table in the destination does not survive" {
  write_lines "old copy/feats.scp" "x old.ark:1"
  utils/copy_data_dir.sh data "old copy"
  diff -r data "old copy"
}

@test "holding out speakers divides the data, the same way each time" {
  utils/subset_data_dir_tr_cv.sh data tr cv
  [ "$(wc -l <cv/spk2utt)" = 1 ]
  LC_ALL=C sort tr/spk2utt cv/spk2utt | diff - data/spk2utt
  utils/subset_data_dir_tr_cv.sh data tr2 cv2
  diff -r cv cv2
  utils/combine_data.sh whole tr cv
  diff -r data whole
}

@test "utterances or listed speakers can be held out, but never everything" {
  utils/subset_data_dir_tr_cv.sh --cv-utt-percent 40 data tr cv
  expect_ids cv/text 2_1 2_2
  utils/subset_data_dir_tr_cv.sh --cv-spk-list <(echo 13) data tr cv
  expect_ids cv/text 13_1
  make_plain_data
  run -1 utils/subset_data_dir_tr_cv.sh plain tr cv
  expect_output --cv-utt-percent
}

@test "a copy renames utterances and speakers, and recordings only when they are utterances" {
  utils/copy_data_dir.sh --utt-prefix u- --spk-suffix '$&' data copy
  expect_lines copy/spk2utt '1$& u-1_2 u-1_4' '13$& u-13_1' '2$& u-2_1 u-2_2'
  diff data/wav.scp copy/wav.scp
  make_plain_data
  utils/copy_data_dir.sh --utt-suffix -a plain once
  utils/copy_data_dir.sh --utt-suffix -b once twice
  expect_lines twice/wav.scp "p1-a-b p1.wav" "p2-a-b p2.wav"
  expect_lines twice/utt2uniq "p1-a-b p1" "p2-a-b p2"
}

@test "directories with and without segments combine" {
  make_plain_data
  write_lines plain/spk2warp "p 0.9"
  run -0 utils/combine_data.sh both plain data
  expect_lines both/spk2warp "1 1" "13 1" "2 1" "p 0.9"
  expect_output "leaving out spk2gender, which is missing from plain"
  validate both
  tail -2 both/segments | expect_lines - "p1 p1 0 -1" "p2 p2 0 -1"
  expect_ids both/wav.scp p1 p2 r1 r2 r3
}

@test "combining refuses one id for different things, and drops statistics that clash" {
  make_plain_data
  write_lines plain/cmvn.scp "p a.ark:1"
  utils/copy_data_dir.sh --utt-prefix b- plain other
  write_lines other/cmvn.scp "p b.ark:1"
  utils/combine_data.sh both plain other
  expect_lines both/spk2utt "p b-p1 b-p2 p1 p2"
  [ ! -e both/cmvn.scp ]

  cp -r plain clash
  write_lines clash/wav.scp "p1 p1.wav" "p2 elsewhere.wav"
  run -1 utils/combine_data.sh bad plain clash
  expect_output "clash/wav.scp gives other values than an earlier source for p2"
  [ ! -e bad ]
}

@test "no destination replaces an input, through links either" {
  cp -r data before
  ln -s data alias
  mkdir view
  ln -s ../data/{text,utt2spk} view
  run -1 utils/copy_data_dir.sh data alias
  run -1 utils/combine_data.sh alias before data
  run -1 utils/subset_data_dir.sh view 2 data
  expect_output "would replace the input view/"
  run -1 utils/combine_data.sh data view
  run -1 utils/exclude_data.sh before data data
  run -1 utils/subset_data_dir.sh --utt-list data/text before data
  run -1 utils/subset_data_dir_tr_cv.sh before out ./out
  expect_output "are one folder"
  utils/subset_data_dir.sh data 1 view
  diff -r before data
}

@test "the tables that a destination had are kept in its backup" {
  make_plain_data
  write_lines data/stm "r1 A 1 0 4 typed by hand"
  cp -r data before
  utils/copy_data_dir.sh plain data
  utils/copy_data_dir.sh plain data
  diff -r before data/.backup
  diff -r --exclude .backup plain data
}

@test "copies, subsets, splits and combinations are as private as their source" {
  umask 022
  make_plain_data
  chmod 755 data plain
  chmod 644 data/* plain/*
  utils/split_data.sh data 2
  chmod 600 data/text
  utils/split_data.sh data 2
  utils/copy_data_dir.sh data copy
  utils/subset_data_dir.sh data 2 part
  utils/combine_data.sh both plain data
  for dir in data/split2/1 copy part both; do
    stat -c %a "$dir"/{,text,utt2spk} | expect_lines - 755 600 644
  done
  chmod 750 plain
  utils/copy_data_dir.sh plain new
  utils/copy_data_dir.sh plain copy
  stat -c %a new copy/utt2spk | expect_lines - 750 640
}

@test "a copy of what one group may read belongs to that group" {
  umask 022
  group=$({ id -G && ((EUID == 0)) && echo 12345; } | xargs -n 1 | grep -vx "$(id -g)" | tail -n 1)
  [ -n "$group" ] || skip "this user is in one group only"
  chgrp "$group" data/text
  chmod 640 data/text
  utils/copy_data_dir.sh data copy
  [ "$(stat -c %a:%g copy/text)" = "640:$group" ]
}

@test "features of different settings do not combine, and those of the same do" {
  make_plain_data
  utils/copy_data_dir.sh --utt-prefix b- plain other
  printf '%s [ 1 2 ]\n' p1 p2 | copy-feats ark:- ark,scp:a.ark,plain/feats.scp
  printf '%s [ 1 2 3 ]\n' b-p1 b-p2 | copy-feats ark:- ark,scp:b.ark,other/feats.scp
  run -1 utils/combine_data.sh both plain other
  expect_output "dimension is 2 in plain, and 3 in other"
  write_lines plain/feats.conf '# fbank' --num-mel-bins=40 --frame-shift=10
  write_lines other/feats.conf '# fbank' --num-mel-bins=40 --low-freq=100
  run -1 utils/combine_data.sh both plain other
  expect_output low-freq other/feats.conf
  [ ! -e both ]
  write_lines other/feats.conf '# fbank' --num_mel_bins=40
  utils/combine_data.sh both plain other
  diff plain/feats.conf both/feats.conf
}

@test "references follow new ids, and are joined in order" {
  make_plain_data
  write_lines plain/stm ";; note" "p1 1 p 0 1 x" "p2 1 p 0 1 y"
  write_lines plain/text.conf --fold-case=lower
  utils/copy_data_dir.sh --utt-prefix a- plain other
  utils/combine_data.sh both plain other
  expect_lines both/stm ";; note" "a-p1 1 p 0 1 x" "a-p2 1 p 0 1 y" "p1 1 p 0 1 x" "p2 1 p 0 1 y"
  expect_lines both/text.conf --fold-case=lower
}

@test "held-out audio is excluded as a file, a link, a copy, a command's output or an overlap" {
  load audio
  for n in {1..6}; do make_wav "$n.wav" "1.$n"; done
  ln -s 2.wav link.wav
  cp 3.wav copy.wav
  { head -c -2 6.wav && printf xx; } >same-size.wav
  write_lines all/wav.scp "r"{'1 1','2 2','3 3','4 4','5 5','6 6'}.wav
  write_lines all/segments {'a r1','b r2','c r3','d r4','h r6'}' 0 -1' 'e r5 0 0.5' 'f r5 0.5 1' 'g r5 1 1.5'
  write_lines test/wav.scp "s1 $PWD/1.wav" "s2 link.wav" "s3 copy.wav" "s4 cat 4.wav |" "s5 5.wav" \
    "s6 same-size.wav"
  write_lines test/segments {'t1 s1','t2 s2','t3 s3','t4 s4','t6 s6'}' 0 -1' 't5 s5 0.6 1'
  for dir in all test; do
    awk '{ print $1, $1 }' "$dir/segments" | tee "$dir/utt2spk" >"$dir/text"
    sed -i -E 's/^(d|h|t4|t6) .*/\1 yes/' "$dir/text"
  done
  run -0 utils/exclude_data.sh all train test
  expect_output "what test has too: a, b, c, d, f"
  expect_ids train/text e g h
  run -1 utils/exclude_data.sh test none test
  expect_output "none is left"
}

@test "a resampled copy is known by its words, name and length, unless it is a prompt that several read" {
  load audio
  for name in all/{copy,longer,same-rate,ann/prompt,bob/prompt}; do make_wav "$name.wav" 1; done
  for name in copy prompt; do make_wav "test/$name.wav" 1 8000; done
  make_wav test/longer.wav 1.5 8000
  make_wav test/same-rate.wav 1.05
  for dir in all test; do
    find "$dir" -name '*.wav' | sort | awk '{ id = $1; gsub("/", "-", id); print id, $1 }' >"$dir/wav.scp"
    awk '{ print $1, $1 }' "$dir/wav.scp" >"$dir/utt2spk"
    awk '{ print $1, "words" }' "$dir/wav.scp" >"$dir/text"
  done
  utils/exclude_data.sh all train test
  expect_ids train/text all-{ann-prompt,bob-prompt,longer,same-rate}.wav
}

#!/usr/bin/env bats

load common
load data-dir

@test "a sound directory is valid in any locale, and fixing it changes nothing" {
  cp -r data before
  LC_ALL=C validate data
  run -0 env LC_ALL=C.UTF-8 utils/validate_data_dir.sh --no-feats data
  expect_output "5 utterances, 3 speakers"
  utils/fix_data_dir.sh data
  diff -r before data
}

@test "tables as editors save them are valid, and fixing makes them clean" {
  cp -r data clean
  local file
  for file in data/*; do
    { printf '\xef\xbb\xbf' && sed 's/ /\t/; s/$/ \r\n\r/' "clean/${file#data/}"; } | head -c -4 >"$file"
  done
  validate data
  utils/fix_data_dir.sh data
  diff -r --exclude .backup clean data
}

@test "a missing file is named with the flag that excuses it" {
  run -1 utils/validate_data_dir.sh data
  expect_output "data/feats.scp is missing" --no-feats
  rm data/text data/wav.scp
  run -1 validate data
  expect_output --no-text --no-wav
  validate --no-text --no-wav --no-spk-sort data
}

@test "disorder, duplicates and missing ids are all named, then mended with a backup" {
  write_lines data/text "2_2 d" "13_1 a" "1_2 first" "1_2  first" "2_1 c" "9_9 stray"
  cp -r data before
  run -1 validate data
  expect_output "data/text:2: not sorted" "data/text:4: 1_2 is a duplicate" \
    "data/text lacks utterances of utt2spk: 1_4" "that utt2spk lacks: 9_9" fix_data_dir.sh
  run -0 utils/fix_data_dir.sh data
  expect_output "kept 4 of 6 utterances"
  validate data
  expect_lines data/text "13_1 a" "1_2 first" "2_1 c" "2_2 d"
  expect_ids data/wav.scp r1 r3
  diff -r before data/.backup
}

@test "a missing recording takes its utterances along" {
  sed -i /^r3/d data/wav.scp
  run -1 validate data
  expect_output "wav.scp lacks recordings of segments: r3"
  run -0 utils/fix_data_dir.sh data
  expect_output "dropping the utterances that data/wav.scp lacks: 2_1, 2_2"
  expect_lines data/spk2utt "1 1_2 1_4" "13 13_1"
  expect_ids data/segments 13_1 1_2 1_4
}

@test "a second fix keeps the first backup" {
  cp data/text original
  sed -i 1d data/segments
  utils/fix_data_dir.sh data
  sed -i 1d data/segments
  utils/fix_data_dir.sh data
  diff original data/.backup.1/text
}

@test "a fix that would leave nothing, or cannot read a table, changes nothing" {
  sed -i 's/^/x/' data/text
  cp -r data before
  run -1 utils/fix_data_dir.sh data
  expect_output "no utterance is in all the tables"
  diff -r before data
  printf '13_1 a\n1_2 caf\xe9\n' >data/text
  run -1 utils/fix_data_dir.sh data
  expect_output "data/text:2:" Latin-1
  diff before/utt2spk data/utt2spk
}

@test "malformed values are named by line" {
  write_lines data/segments "13_1 r1 4 4" "1_2 r1 4 5,5" "1_4 r2 0 -1" "2_1 r3 0" "2_2 r3 1 3 0"
  write_lines data/spk2gender "1 female" "13 m" "2 f"
  run -1 validate data
  expect_output data/segments:1: data/segments:2: data/segments:4: "data/spk2gender:1:" "m or f"
  [[ $output != *segments:[35]* ]]
}

@test "spk2utt must agree with utt2spk, and either is rebuilt from the other" {
  cp -r data clean
  write_lines data/spk2utt "1 1_2" "13 13_1 1_4" "2 2_1 2_2"
  run -1 validate data
  expect_output "data/spk2utt:1:"
  local name
  for name in spk2utt utt2spk; do
    rm "data/$name"
    run -1 validate data
    expect_output "data/$name is missing"
    utils/fix_data_dir.sh data
    diff "clean/$name" "data/$name"
  done
}

@test "reserved words, unprintable characters and a tilde are refused" {
  make_plain_data
  write_lines plain/text "p1 <s> x" $'p2 y\x07z'
  write_lines plain/wav.scp "p1 ~/p1.wav" "p2 p2.wav"
  run -1 validate plain
  expect_output "p1 holds <s>" "p2 holds the unprintable U+0007" "not with ~, for p1"
  run -1 validate --non-print plain
  [[ $output != *U+0007* ]]
}

@test "extra tables are sorted and filtered when named" {
  write_lines data/utt2mood "2_1 sad" "1_2 glad" "9_9 stray"
  write_lines data/spk2age "1 30" "7 40" "2 50"
  utils/fix_data_dir.sh --utt-extra-files utt2mood --spk-extra-files spk2age data
  expect_ids data/text 13_1 1_2 1_4 2_1 2_2
  expect_lines data/utt2mood "1_2 glad" "2_1 sad"
  expect_lines data/spk2age "1 30" "2 50"
}

@test "an utterance that only an optional or derived table lacks is kept" {
  cp data/text original
  write_lines data/spk2gender "1 f"
  write_lines data/utt2lang "1_2 en"
  write_lines data/spk2warp "13 0.9"
  write_lines data/utt2dur "1_2 1.5"
  write_lines data/reco2dur "r1 N/A" "r2 1" "r3 1"
  write_lines data/feats.scp "1_2 a.ark:4"
  write_lines data/cmvn.scp "1 b.ark:2"
  utils/fix_data_dir.sh data
  validate data
  diff original data/text
  expect_lines data/spk2gender "1 f"
  expect_lines data/utt2lang "1_2 en"
  expect_lines data/spk2warp "1 1" "13 0.9" "2 1"
  for name in utt2dur reco2dur feats.scp cmvn.scp; do
    [ ! -e "data/$name" ]
    [ -s "data/.backup/$name" ]
  done
}

@test "an utterance without features goes if they cannot be made, or if that is asked" {
  printf '%s a.ark:4\n' 13_1 1_2 1_4 2_1 >data/feats.scp
  for name in skipped asked no_audio; do cp -r data "$name"; done
  echo 2_2 >skipped/feats.skipped
  rm no_audio/wav.scp
  utils/fix_data_dir.sh skipped
  utils/fix_data_dir.sh --drop-featureless true asked
  utils/fix_data_dir.sh no_audio
  for name in skipped asked no_audio; do
    expect_ids "$name/text" 13_1 1_2 1_4 2_1
    diff data/feats.scp "$name/feats.scp"
  done
  [ ! -e skipped/feats.skipped ]
}

@test "a value whose meaning is plain is mended" {
  write_lines typed/utt2spk "a Ann Lee" $'b\xc2\xa0bob'
  write_lines typed/spk2gender "Ann_Lee F" "bob Male"
  write_lines typed/segments "a r,1 0,5 1" "b r,1 1 2,25"
  write_lines typed/wav.scp "r,1 ~/r.wav"
  printf 'a x\xe3\x80\x80y\r\nb z\r\n' | iconv -f UTF-8 -t UTF-16 >typed/text
  HOME=/home/ann utils/fix_data_dir.sh typed
  validate typed
  cat typed/{utt2spk,spk2gender,segments,wav.scp,text} | expect_lines - "a Ann_Lee" "b bob" \
    "Ann_Lee f" "bob m" "a r,1 0.5 1" "b r,1 1 2.25" "r,1 /home/ann/r.wav" "a x y" "b z"
}

@test "a line that only its author can correct stops the fix" {
  echo "1_2 another transcript" >>data/text
  sed -i 's/^2_1 .*/2_1 r3 2 1/' data/segments
  cp -r data before
  run -1 utils/fix_data_dir.sh data
  expect_output "data/text:6: 1_2 is a duplicate, with another value" data/segments:4:
  diff -r before data
}

@test "a fix keeps each file, and its backup, as private as it was" {
  umask 022
  mkdir -m 700 closed
  tac data/text >closed/text
  ln -sf ../closed/text data/text
  sed -i 1d data/segments
  rm data/spk2utt
  chmod 600 data/utt2spk
  chmod 664 data/segments data/spk2gender
  utils/fix_data_dir.sh data
  stat -c %a data/{,.backup/}{text,utt2spk,spk2gender} data/spk2utt |
    expect_lines - 600 600 664 600 600 664 600
  [ "$(wc -l <closed/text)" = 5 ]
}

@test "features that were overwritten since are noticed, though they have the same size" {
  make_plain_data
  printf '%s [ 1 2 ]\n' p1 p2 | copy-feats ark:- ark,scp:f.ark,plain/feats.scp
  utils/copy_data_dir.sh --utt-prefix far- plain copy
  utils/validate_data_dir.sh plain
  utils/validate_data_dir.sh copy
  write_lines plain/utt2num_frames "p1 1" "p2 7"
  run -1 utils/validate_data_dir.sh plain
  expect_output "p2 points to f.ark:" "has 1 frames, and not the 7"
  printf '%s [ 3 4 ]\n' p2 p3 | copy-feats ark:- ark:f.ark
  run -1 utils/validate_data_dir.sh copy
  expect_output "far-p1 points to f.ark:3, which holds another utterance's features"
  printf '%s [ 1 2 3 ]\n' p1 p2 | copy-feats --compress ark:- ark:f.ark
  run -1 utils/validate_data_dir.sh copy
  expect_output "far-p2 points to" "is not the start of a matrix"
  [[ $output != *far-p1* ]]
  rm f.ark
  run -1 utils/validate_data_dir.sh copy
  expect_output "cannot be read"
  validate copy
}

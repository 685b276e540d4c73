#!/usr/bin/env bats
# From a folder of recordings to a model, its report, and transcribe.

load common
load audio
load miniature

setup_file() {
  copy_recipe own_data "$BATS_FILE_TMPDIR/my recipe"
  shrink_recipe
  make_miniature_folder recordings
  ./run_ctc.sh --corpus recordings >stdout 2>stderr || { cat stderr && false; }
}

setup() {
  cd "$BATS_FILE_TMPDIR/my recipe" || return
  scratch=$BATS_TEST_TMPDIR
  clip='recordings/fa 1.wav'
  said=$(sed -n 's/^fa_1 //p' data/train/text)
}

recognise() { transcribe --print-args=false --graph=exp/graph "$@"; }

# join_clips COPIES: a WAV of all the recordings so many times over, with no length in its header.
join_clips() {
  local copy file
  head -c 40 "$clip" && printf '\xff\xff\xff\xff'
  for file in recordings/*.wav; do tail -c +45 "$file"; done >"$scratch/once"
  for ((copy = 0; copy < $1; copy++)); do cat "$scratch/once"; done
}

@test "a new recipe holds out data, learns letters, and names its report" {
  expect_few_errors stdout
  grep -F "The report is in $PWD/exp/blstm_seed1/report.html" stdout
  [ "$(cat data/{train,dev,test}/text | wc -l)" = 72 ]
  [ "$(cut -d ' ' -f 1 data/{train,dev,test}/text | sort -u | wc -l)" = 72 ]
  run -0 net-model-info exp/final.nnet
  expect_output "units <SPACE> <UNK> g n o"
  run -1 utils/new_recipe.sh .
  expect_output "is in use"
}

@test "a line has the path and the words, with a graph or without" {
  recognise exp/final.nnet "$clip" | expect_lines - "$clip"$'\t'"$said"
  transcribe exp/final.nnet "$clip" | expect_lines - "$clip"$'\t'"$said"
  recognise exp/final.nnet - <"$clip" | expect_lines - $'-\t'"$said"
}

@test "the recipe's options are taken, and the command line overrides them" {
  cp -L exp/final.nnet "$scratch"
  run -0 recognise "$scratch/final.nnet" "$clip"
  expect_output "--acoustic-scale=$(sed 's/\.0$//' exp/blstm_seed1/decode_dev/chosen_scale) --prior-scale=0.5 "
  run -0 recognise --prior-scale=0.25 "$scratch/final.nnet" "$clip"
  expect_output --prior-scale=0.25\ --beam
  net-model-info exp/final.nnet | grep -x 'search-defaults --prior-scale=0.5'
}

@test "other formats, rates and channels give the same words" {
  command -v ffmpeg >/dev/null || skip "ffmpeg is not installed"
  for name in a.flac b.mp3 "it's \$x.m4a" d.aiff; do
    ffmpeg -nostdin -v error -i "$clip" -ar 44100 -ac 2 "$scratch/$name"
    recognise exp/final.nnet "$scratch/$name" | cut -f 2 | expect_lines - "$said"
  done
}

@test "a word's time overlaps its tones, in each format" {
  # Each word follows a tenth of a second of noise, and each of its letters lasts as long.
  for graph in exp/graph ''; do
    transcribe --graph="$graph" --format=ctm exp/final.nnet "$clip" | tee "$scratch/ctm" |
      awk '{ first = time + 0.1; time = first + length($5) / 10 }
        $1 != "fa_1" || $3 > time || $3 + $4 < first || $6 <= 0.1 || $6 > 1 { exit 1 }'
    [ "$(cut -d ' ' -f 5 "$scratch/ctm" | xargs)" = "$said" ]
  done
  recognise --format=json exp/final.nnet "$clip" |
    perl -MJSON::PP -ne 'print decode_json($_)->{words}[2]{word}, "\n"' | expect_lines - "${said##* }"
  recognise --format=srt --output-dir="$scratch/out" exp/final.nnet "$clip" 'recordings/fa 2.wav'
  sed -n 3p "$scratch/out/fa 1.srt" | expect_lines - "$said"
  run -1 recognise --format=srt exp/final.nnet "$clip" "$clip"
  expect_output --output-dir
}

@test "a long recording loses few words at its cuts, and ten times its length no memory" {
  for copies in 1 10; do
    join_clips "$copies" >"$scratch/long.wav"
    /usr/bin/time -f %M -o "$scratch/$copies.kb" transcribe --graph=exp/graph --window-seconds=4 \
      --format=ctm exp/final.nnet "$scratch/long.wav" >"$scratch/$copies.ctm"
  done
  # The file grows by 25 MB, and its features by 12.
  (($(<"$scratch/10.kb") < $(<"$scratch/1.kb") + 5000))
  echo "all $(cat recordings/*.txt | tr -d . | tr '[:upper:]' '[:lower:]' | xargs)" >"$scratch/said"
  echo "all $(cut -d ' ' -f 5 "$scratch/1.ctm" | xargs)" >"$scratch/heard"
  compute-wer "ark:$scratch/said" "ark:$scratch/heard" | grep WER >"$scratch/wer"
  expect_few_errors "$scratch/wer"
  awk '$3 < end - 0.001 { exit 1 } { end = $3 + $4 }' "$scratch/10.ctm"
  seconds=$(($(stat -c %s "$scratch/long.wav") / 32000))
  tail -n 1 "$scratch/10.ctm" | awk -v seconds="$seconds" '{ exit ($3 - seconds) ^ 2 > 4 }'
}

@test "a bad file is named and costs no other, and silence has no words" {
  make_wav "$scratch/silent.wav" 1 16000 0
  make_wav "$scratch/short.wav" 0.01
  echo words >"$scratch/notes.wav"
  run -1 --separate-stderr recognise exp/final.nnet "$scratch"/{gone,notes,silent,short}.wav "$clip"
  expect_lines - "$scratch"/{silent,short}.wav "$clip"$'\t'"$said" <<<"$output"
  # shellcheck disable=SC2154
  output=$stderr expect_output "skipping $scratch/gone.wav" "skipping $scratch/notes.wav" "2 skipped"
  run -1 recognise exp/final.nnet "$scratch/notes.wav"
}

@test "a graph or a model that lacks something is refused with the cure" {
  cp -r exp/graph "$scratch"
  rm "$scratch/graph/lexiconp.txt"
  run -1 transcribe --graph="$scratch/graph" --format=ctm exp/final.nnet "$clip"
  expect_output --lang
  transcribe --graph="$scratch/graph" --lang=data/lang --format=ctm exp/final.nnet "$clip"
  sed -i 's/^g /x /' "$scratch/graph/units.txt"
  run -1 transcribe --graph="$scratch/graph" exp/final.nnet "$clip"
  expect_output units.txt exp/final.nnet
  run -1 recognise exp/blstm_seed1/nnet/nnet.iter0 "$clip"
  expect_output nnet.iter0 --feature-config
}

@test "the report stands alone, and keeps ids and words as text" {
  cp -r exp/blstm_seed1 "$scratch/exp"
  write_lines "$scratch/data/text" "<b>&1 <script>alert(1)</script> \"go\""
  write_lines "$scratch/data/utt2spk" "<b>&1 <img>"
  write_lines "$scratch/exp/decode_odd/hyp_1.0.txt" "<b>&1 go"
  steps/score.sh "$scratch/data" exp/graph "$scratch/exp/decode_odd"
  printf '{"kind":"ep' >>"$scratch/exp/metrics.jsonl"
  run -0 steps/report.sh "$scratch/exp"
  expect_output "metrics.jsonl:31 is cut short"
  output=$(<"$scratch/exp/report.html")
  expect_output "30 epochs" "WER by scale" "WER by speaker" "<td>&#60;img&#62;</td>" \
    "&#60;script&#62;alert(1)" "$(tail -n 1 stdout)"
  [ "$(grep -c '<polyline' <<<"$output")" = 5 ]
  run -1 grep -E '<(script|img|b)>|src=|href=|http' "$scratch/exp/report.html"
  run -1 steps/report.sh recordings
}

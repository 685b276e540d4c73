#!/usr/bin/env bats
# transcribe's inputs and outputs, with a model that hears a low note as "do" and a high one as "ti".

load common
load audio
load clips
load gpu

setup() {
  enter_recipe_folder
  write_lines model 'ossicle-model 1' \
    'topology lines 2' '<AffineTransform> <InputDim> 3 <OutputDim> 3' '<Softmax> <InputDim> 3 <OutputDim> 3' \
    'features lines 3' '# fbank' --sample-frequency=8000 --num-mel-bins=3 'units lines 2' 'do' ti \
    'weights numbers 12' '0 0 0  3 0 -1  -1 0 3  40 0 0' 'checksum none'
  notes low.wav 350
  notes high.wav 2500
  notes both.wav 350 2500
}

# notes FILE HERTZ...: a second for each, which has the note from 0.4 s to 0.6 s. 0 is a rest.
notes() {
  perl -e 'for my $pitch (@ARGV) {
    print pack "s<*", (0) x 3200,
      map({ 9000 * sin(3.14159 * $_ / 1600) * sin(6.283185 * $pitch * $_ / 8000) } 1 .. 1600), (0) x 3200;
  }' "${@:2}" | wrap_samples "$1"
}

words() { transcribe "$@" | cut -f 2-; }

@test "speech is heard on any channel and in any phase" {
  convert -i both.wav -af 'pan=stereo|c1=c0' right.wav -af 'pan=stereo|c0=c0|c1=-1*c0' inverse.wav \
    -af 'pan=5.1|FC=c0' surround.flac
  words model right.wav inverse.wav surround.flac | expect_lines - "do ti" "do ti" "do ti"
}

@test "the two sides of a call are mixed, or taken apart when asked" {
  notes left.wav 0 350
  notes right.wav 2500 0
  convert -i left.wav -i right.wav -filter_complex amerge call.wav
  words model call.wav | expect_lines - "ti do"
  words --channel=1 model call.wav | expect_lines - ti
  words --each-channel model call.wav | expect_lines - $'0\tdo' $'1\tti'
  transcribe --each-channel --format=ctm model call.wav | cut -d ' ' -f 1,2,5 |
    expect_lines - "call 1 do" "call 2 ti"
  transcribe --each-channel --format=srt model call.wav | grep -F '[' | expect_lines - "[1] ti" "[0] do"
  run -1 transcribe --channel=1 model call.wav low.wav
}

@test "a quiet recording gives the same words" {
  convert -i both.wav -af volume=-50dB -c:a pcm_f32le float.wav -af volume=-50dB -c:a pcm_s24le 24.wav
  words model float.wav 24.wav | expect_lines - "do ti" "do ti"
}

@test "times are the video's, when its audio starts late or has a gap" {
  local video picture=(-f lavfi -i color=size=16x16:rate=25:duration=16)
  for video in mkv mp4 ts; do
    convert "${picture[@]}" -itsoffset 3 -i both.wav -c:v mpeg2video -c:a aac "late.$video"
  done
  for video in mkv ts; do
    convert "${picture[@]}" -i both.wav -af "asetpts='PTS+12*gt(T,0.9)/TB'" -c:v mpeg2video -c:a aac "gap.$video"
  done
  transcribe --format=ctm model late.* gap.* | cut -d ' ' -f 1,3,5 >found
  printf '%s\n' late.{mkv,mp4,ts}' '{'3.4 do','4.4 ti'} gap.{mkv,ts}' '{'0.4 do','13.4 ti'} >expected
  expect_close 0.2 found expected
}

@test "a file that fails is named, the rest are done, and the status is 1" {
  local bad
  head -c 20000 both.wav >cut.wav
  : >empty.wav
  for bad in cut.wav empty.wav absent.wav "false |"; do
    run -1 transcribe model "$bad" low.wav
    expect_output "skipping $bad: " $'low.wav\tdo'
  done
}

@test "any format comes through standard input, and memory does not grow with it" {
  convert -i both.wav both.m4a
  words model - < <(cat both.m4a) | expect_lines - "do ti"
  local copies
  tail -c +45 both.wav >samples
  for copies in 100 1000; do
    # shellcheck disable=SC2046 # The name is repeated.
    { head -c 40 both.wav && printf '\xff\xff\xff\xff' && cat $(yes samples | head -n "$copies"); } |
      /usr/bin/time -f %M -o "$copies.kb" transcribe model - >"$copies.txt"
  done
  [[ $(wc -w <1000.txt) == 2001 ]]
  (($(<1000.kb) < $(<100.kb) + 5000)) # The audio grows by 29 MB.
}

@test "--output-dir replaces its own transcripts, and no other file" {
  echo "typed by hand" >low.txt
  run -1 transcribe --output-dir=. model high.wav low.wav
  expect_output "low.txt is in the way"
  expect_lines low.txt "typed by hand"
  [[ ! -e high.txt ]]

  transcribe --output-dir=out model high.wav
  cp both.wav high.wav
  transcribe --output-dir=out model high.wav
  expect_lines out/high.txt $'high.wav\tdo ti'
  notes other/high.wav 350
  run -1 transcribe --output-dir=out model other/high.wav
  sed -i s/ti/re/ out/high.txt
  run -1 transcribe --output-dir=out model high.wav
  expect_lines out/high.txt $'high.wav\tdo re'
}

@test "the transcript of a private recording is private" {
  umask 022
  chmod 600 high.wav
  chmod 444 low.wav
  transcribe --output-dir=out model high.wav low.wav
  stat -c %a out/{high,low}.txt | expect_lines - 600 644
}

@test "recordings with one name get ids and files of their own" {
  notes monday/1.wav 350
  notes friday/1.wav 2500
  transcribe --format=ctm model {monday,friday}/1.wav low.wav | cut -d ' ' -f 1,5 |
    expect_lines - "monday_1 do" "friday_1 ti" "low do"
  transcribe --output-dir=out model {monday,friday}/1.wav
  cut -f 2 out/{monday,friday}_1.txt | expect_lines - 'do' ti
}

@test "a graph gets the options that were chosen for it, and its words must be words" {
  write_lines dict/lexicon.txt "DO do" "TI ti"
  prepare-lang dict lang
  printf '%s\n' "DO TI" TI | train-ngram-lm - lm.arpa
  compile-ctc-graph lang lm.arpa graph
  cp -r graph first
  write_lines graph/lm_checksum "77 1234"
  # At the first graph's scale only the language model counts, and it prefers TI to each note.
  net-copy --search-defaults=<(echo --acoustic-scale=0.00001) --graph=first model tuned
  net-copy --search-defaults=<(echo --beam=16) --graph=graph tuned tuned
  transcribe --graph=graph tuned both.wav | expect_lines - $'both.wav\tDO TI'
  write_lines graph/lm_checksum "78 1234"
  transcribe --graph=graph tuned both.wav | expect_lines - $'both.wav\tTI TI'
  transcribe --graph=graph --acoustic-scale=1 --format=json tuned both.wav | grep -F '"text":"DO TI"'

  net-copy --binary=false model - | sed '$c search-defaults lines 1\n--output-dir=out\nchecksum none' >tuned
  run -1 transcribe --graph=graph tuned both.wav
  expect_output '"--output-dir=out", which is no search option'

  cp graph/tokens.txt graph/words.txt
  run -1 transcribe --graph=graph model both.wav
  expect_output graph/words.txt tokens
}

@test "--feature-config cannot contradict the model" {
  write_lines feats.conf '# fbank' --sample-frequency=8000 --num-mel-bins=3 --high-freq=2000
  run -1 transcribe --feature-config=feats.conf model both.wav
  expect_output --high-freq=2000
}

@test "WebVTT goes to standard output, or to a file for each recording" {
  transcribe --format=vtt model both.wav >both.vtt
  ffmpeg -nostdin -v error -i both.vtt -f srt - | tr -d '\r' >converted.srt
  transcribe --format=srt model both.wav | diff - converted.srt
  grep -x ti converted.srt
  run -1 transcribe --format=vtt model both.wav low.wav
  expect_output --output-dir
  transcribe --format=vtt --output-dir=out model both.wav low.wav
  cmp both.vtt out/both.vtt
}

# bats test_tags=threads
@test "any number of threads gives the same words and warnings, in the order of the files" {
  local name threads
  # shellcheck disable=SC2046 # The pitches are repeated.
  notes long.wav $(yes 350 2500 2500 | head -n 40)
  head -c 20000 both.wav >cut.wav
  convert -i both.wav -ar 44100 both.mp3
  sed '$i pipeline lines 1\n--keep-pauses=3' model >keeps-pauses
  for name in model keeps-pauses; do
    for threads in 1 5; do
      run -1 --separate-stderr transcribe --num-threads=$threads --window-seconds=5 --format=ctm \
        $name long.wav cut.wav both.mp3 absent.wav high.wav - <low.wav
      { echo "$output" && grep skipping <<<"${stderr:?}"; } >$threads.txt
      transcribe --num-threads=$threads --window-seconds=5 --format=ctm $name long.wav >>$threads.txt
      transcribe --num-threads=$threads --format=ctm $name both.wav >>$threads.txt
    done
    cmp 1.txt 5.txt
    [[ $(grep -c '^long .* ti ' 5.txt) == 160 ]]
    cut -d ' ' -f 1 5.txt | uniq | expect_lines - long both high - WARNING long both
  done
}

@test "it uses the cores that it is given, on pieces of a long file or within a short one" {
  # shellcheck disable=SC2046
  notes long.wav $(yes 350 | head -n 60)
  run -0 transcribe --num-threads=2 model long.wav
  expect_output "(1 thread" "2 pieces at a time"
  run -0 transcribe --num-threads=2 model low.wav
  expect_output "(2 threads"
  run -0 taskset -c "$(taskset -cp $$ | grep -o '[0-9]*$')" transcribe model low.wav
  expect_output "(1 thread"
  (($(nproc) > 1)) || skip "there is one core"
  run -0 transcribe model low.wav high.wav
  expect_output "2 pieces at a time"
}

@test "a slow run draws a bar on a terminal, which is erased before a transcript" {
  run -0 script -qec 'transcribe --num-threads=1 model "sleep 1.1; cat low.wav |" high.wav' /dev/null </dev/null
  expect_output '% 0 of 2 files' $'\r\e[Ksleep 1.1; cat low.wav |\tdo'
}

@test "a GPU gives the CPU's words" {
  simulate_gpus 1
  run -0 transcribe --use-gpu=yes --num-threads=2 model both.wav high.wav
  expect_output $'both.wav\tdo ti\nhigh.wav\tti'
  (($(simulated launches) > 0))
}

@test "a GPU scores many files in batches, with the words and the order of one by one" {
  local files=() i
  notes long.wav 350 2500 0 2500 350 350 0 2500 350 2500 2500 350
  for i in {1..10}; do files+=(low.wav both.wav high.wav long.wav "cat both.wav |"); done
  files[7]=absent.wav
  run -1 --separate-stderr transcribe --num-threads=1 --window-seconds=2 model "${files[@]}"
  local expected=$output
  ((${#lines[@]} == 49))

  simulate_gpus 1
  for i in "--batch-seconds=0 --num-threads=1" --num-threads=1 "--batch-seconds=5 --num-threads=3"; do
    # shellcheck disable=SC2086 # It may hold two options.
    run -1 --separate-stderr transcribe --use-gpu=yes --precision=fp32 --window-seconds=2 $i model "${files[@]}"
    [[ $output == "$expected" ]]
  done
  # The model has one product, so these count the batches.
  local batches
  mapfile -t batches < <(simulated products)
  ((batches[0] >= 49 && batches[1] < batches[0]))
  run -1 transcribe --batch-seconds=-1 model low.wav
  expect_output --batch-seconds
}

@test "--lm is weighed against the sound, and the words keep their times" {
  sed 's/^do$/▁do/; s/^ti$/▁ti/' model >pieces
  printf '%s\n' "TI TI" "TI TI TI" "TI TI DO TI TI" | train-ngram-lm - lm.arpa
  transcribe --format=ctm pieces both.wav | cut -d ' ' -f 1,3,5 >expected
  transcribe --format=ctm --lm=lm.arpa pieces both.wav | cut -d ' ' -f 1,3,5 >found
  expect_close 0.2 found expected
  [[ $(words --lm=lm.arpa --lm-weight=0 pieces both.wav) == "do ti" ]]
  [[ $(words --lm=lm.arpa --lm-weight=100 pieces both.wav) != "do ti" ]]
  run -1 transcribe --lm=lm.arpa --graph=graph pieces both.wav
  expect_output "give --graph or --lm, not both"
  run -1 transcribe --lm=absent.arpa pieces both.wav
  expect_output absent.arpa
}

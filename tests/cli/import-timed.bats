#!/usr/bin/env bats
# utils/import_data.sh on corpora that come as long recordings: STM, subtitles and Lhotse's manifests.

load common

setup() {
  enter_recipe_folder
  mkdir corpus
  touch corpus/{talk,call}.wav
}

import() { utils/import_data.sh "$@"; }

# Each utterance's segment, speaker and words.
expect_utterances() { LC_ALL=C join data/segments data/utt2spk | LC_ALL=C join - data/text | expect_lines - "$@"; }

@test "an STM file gives segments with their spoken words" {
  local stm=(';; a note' 'talk 1 gap 0 1.5 <o,,unknown> ignore_time_segment_in_scoring'
    'talk 1 ann 1.5 4 <o,f0,female> (uh) { ok / okay } then { @ / well } and/or'
    'talk 1 bob 1.5 4 {NOISE} the(2) <sil> end (talk-1.5-4-F0_M-S1)' 'talk 1 gap 4 5')
  write_lines corpus/stm/talk.stm "${stm[@]}"
  mkdir corpus/sph
  mv corpus/talk.wav corpus/sph/talk.sph
  rm corpus/call.wav
  for source in corpus{/stm/talk.stm,/stm,}; do
    import "$source" data
    expect_utterances 'talk-00001500 talk 1.500 4.000 ann uh ok then and/or' \
      'talk-00001500-2 talk 1.500 4.000 bob [NOISE] the end'
  done
  [ ! -e data/stm ]
  import --keep-stm true corpus data
  expect_lines data/stm "${stm[@]:1}"
  expect_lines data/reco2file_and_channel 'talk talk 1'
  utils/validate_data_dir.sh --no-feats data
}

@test "the two sides of a call are two channels, and a bad line of STM is named" {
  write_lines corpus/all.stm 'call A ann 0 2 hello' 'call B bob 1 3 hi'
  import corpus/all.stm data
  expect_utterances 'call-A-00000000 call-A 0.000 2.000 0 ann hello' 'call-B-00001000 call-B 1.000 3.000 1 bob hi'
  head -n 1 corpus/all.stm >corpus/left.stm
  import corpus/left.stm data
  expect_utterances 'call-00000000 call 0.000 2.000 0 ann hello'
  for line in 'call A 4 5 hello' 'call A ann 5 4 hello' 'call A ann 4 5 { a / b' 'gone A ann 4 5 hello'; do
    echo "$line" | cat corpus/all.stm - >corpus/bad.stm
    run -1 import corpus/bad.stm data
    expect_output corpus/bad.stm:3:
  done
}

@test "subtitles keep what is spoken, in SRT and in WebVTT" {
  printf '%s\r\n' $'\xef\xbb\xbf1' '00:00:01,000 --> 00:00:02,500' '{\an8}<i>Tom & Jerry</i>' '1984' '' \
    2 '00:00:03,000 --> 00:00:04,000' '♪ [music] ♪' \
    3 '01:00:05,000 --> 01:00:07,250 X1:10' '- ANN: Who? (LAUGHS)' '' '- (softly) Me (I think).' >corpus/talk.en.srt
  import corpus/talk.en.srt data
  cut -d ' ' -f 2- data/text | expect_lines - 'Tom & Jerry 1984' 'Who? Me (I think).'
  cut -d ' ' -f 2- data/segments | expect_lines - 'talk 1.000 2.500' 'talk 3605.000 3607.250'

  write_lines corpus/call.vtt WEBVTT '' STYLE '::cue { color: red }' '' intro '00:01.000 --> 00:02.000 align:start' \
    '<v Ann Lee>a &lt; b&nbsp;&amp; c</v>' '' 'NOTE not spoken' 'nor this' '' '00:03.000 --> 00:04.000' '<c.loud>yes</c>'
  import corpus data
  grep ^call data/text | expect_lines - 'call-00001000 a < b & c' 'call-00003000 yes'
  grep -x 'call-00001000 Ann_Lee' data/utt2spk

  cp corpus/talk.{en,de}.srt
  run -1 import corpus data
  expect_output 'talk.wav: it has subtitles in several languages'
  sed -i 's/00:03.000 -->/00:03.000 ->/' corpus/call.vtt
  run -1 import corpus/call.vtt data
  expect_output call.vtt:13:
}

@test "a cue that takes no time is named, and a line break parts words" {
  write_lines corpus/talk.srt 1 '00:00:01,000 --> 00:00:02,000' 'one<br/>two' '' 2 '00:00:02,000 --> 00:00:02,000' three
  run -1 import corpus/talk.srt data
  expect_output 'talk.srt:6: it starts at 2.000 seconds and ends at 2.000'
  import --skip-missing true corpus/talk.srt data
  expect_lines data/text 'talk-00001000 one two'
}

@test "a line that YouTube's captions show again is taken once" {
  write_lines corpus/talk.vtt WEBVTT '' '00:00.000 --> 00:02.000' ' ' 'no<00:00:01.000><c> no</c>' '' \
    '00:02.000 --> 00:02.010' 'no no' ' ' '' '00:02.010 --> 00:04.000' 'no no' 'no<00:00:03.000><c> no</c>'
  import corpus/talk.vtt data
  expect_lines data/text 'talk-00000000 no no' 'talk-00002010 no no'
}

# recording ID TYPE SOURCE [CHANNELS [MEMBERS]]
recording() {
  printf '{"id": "%s", "sources": [{"type": "%s", "channels": [%s], "source": "%s"}], ' "$1" "$2" "${4-0}" "$3"
  printf '"sampling_rate": 16000, "num_samples": 160000, "duration": 10.0%s}\n' "${5-}"
}

# supervision ID RECORDING START DURATION CHANNEL TEXT
supervision() {
  printf '{"id": "%s", "recording_id": "%s", "start": %s, "duration": %s, "channel": %s, "text": "%s", "speaker": "ann"}\n' "$@"
}

# lhotse_cut START SUPERVISION RECORDING
lhotse_cut() {
  printf '{"id": "c", "start": %s, "duration": 4, "channel": 0, "supervisions": [%s], "recording": %s, "type": "MonoCut"}\n' "$@"
}

@test "Lhotse's supervisions find their recordings, and a cut's times count from its start" {
  mkdir manifests
  { recording r1 file corpus/talk.wav && recording r2 file "$PWD/corpus/call.wav" '0, 1'; } |
    gzip >manifests/x_recordings_dev.jsonl.gz
  { supervision u1 r1 2.5 1.25 0 'n\u00e9' && supervision u2 r2 0 10 1 yes; } | gzip >manifests/x_supervisions_dev.jsonl.gz
  for source in manifests/*; do
    import "$source" data
    expect_utterances 'u1 r1 2.500 3.750 ann né' 'u2 r2 0.000 10.000 1 ann yes'
  done
  expect_lines data/wav.scp "r1 $PWD/corpus/talk.wav" "r2 $PWD/corpus/call.wav"
  truncate --size=-9 manifests/x_recordings_dev.jsonl.gz
  run -1 import manifests/x_supervisions_dev.jsonl.gz data
  expect_output 'x_recordings_dev.jsonl.gz is damaged'

  lhotse_cut 5 "$(supervision u1 r1 0.5 2 0 yes)" "$(recording r1 file corpus/talk.wav)" >cuts.jsonl
  import cuts.jsonl data
  expect_utterances 'u1 r1 5.500 7.500 ann yes'
  lhotse_cut 0 "$(supervision u1 r1 0 10 0 yes)" "$(recording r1 file corpus/talk.wav)" >cuts.jsonl
  lhotse_cut 0 "$(supervision u2 r1 0 9 0 yes)" \
    "$(recording r1 file corpus/talk.wav 0 ', "transforms": [{"name": "Speed", "kwargs": {"factor": 1.1}}]')" >>cuts.jsonl
  run -1 import cuts.jsonl data
  expect_output 'cuts.jsonl:2: its audio is changed by Speed'
  import --skip-missing true cuts.jsonl data
  expect_lines data/wav.scp "u1 $PWD/corpus/talk.wav"
  [ ! -e data/segments ]
}

@test "a manifest's command gets into wav.scp only when that is allowed" {
  lhotse_cut 0 "$(supervision u1 r1 0 2 0 yes)" "$(recording r1 command 'touch ran; cat corpus/talk.wav')" >cuts.jsonl
  run -1 import --skip-missing true cuts.jsonl data
  expect_output cuts.jsonl:1: '--allow-commands true'
  lhotse_cut 0 "$(supervision u1 r1 0 2 0 yes)" "$(recording r1 file 'touch ran |')" >file.jsonl
  run -1 import file.jsonl data
  [ ! -e data ]
  import --allow-commands true cuts.jsonl data
  expect_lines data/wav.scp 'r1 touch ran; cat corpus/talk.wav |'
  [ ! -e ran ]
}

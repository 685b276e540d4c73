#!/usr/bin/env bats
# utils/import_data.sh, and the preparation of an English lexicon.

load common
load audio

setup() {
  enter_recipe_folder
  touch a.wav b.wav 'c d.wav'
  write_lines clean.csv wav_filename,wav_filesize,transcript 'a.wav,1,"well, ""no"""' \
    'b.wav,2,naïve; yes' 'c d.wav,3,你好'
}

import() { utils/import_data.sh "$@"; }

# same_as_clean SOURCE [OPTION...]
same_as_clean() {
  [ -d clean ] || import clean.csv clean
  import "${@:2}" "$1" data
  diff -r clean data
}

@test "a DeepSpeech CSV becomes a valid data directory, with absolute paths" {
  mkdir elsewhere
  (cd elsewhere && ../utils/import_data.sh ../clean.csv ../data)
  expect_lines data/text 'a well, "no"' 'b naïve; yes' 'c_d 你好'
  expect_lines data/wav.scp "a $PWD/a.wav" "b $PWD/b.wav" "c_d $PWD/c d.wav"
  expect_lines data/utt2spk 'a a' 'b b' 'c_d c_d'
  utils/validate_data_dir.sh --no-feats data
}

@test "a file as a spreadsheet saves it gives the same directory" {
  printf '%s\r\n' $'\xef\xbb\xbfMy corpus, March;;' ';;' '"Transcript";"WAV_FILENAME";"size";' \
    '你好;c d.wav;3;' ';;;' '"naïve; yes";.\b.wav;2;' $'"well,\n""no""";a.wav;1;' >saved.csv
  same_as_clean saved.csv
  for encoding in UTF-16 UTF-16LE UTF-16BE; do
    printf '%s\r\n' $'wav_filename\ttranscript' $'a.wav\t"well, ""no"""' \
      $'b.wav\tnai\xcc\x88ve;\xc2\xa0yes ' $'c d.wav\t你好' | iconv -f UTF-8 -t "$encoding" >saved.txt
    same_as_clean saved.txt --encoding "${encoding/%16/8}"
  done
  cat clean.csv clean.csv | tr '\n' '\r' >joined.csv
  same_as_clean joined.csv
}

@test "another encoding is named with its line, and can be given" {
  iconv -f UTF-8 -t GB18030 <(sed 's/ï/i/' clean.csv) >gbk.csv
  run -1 import gbk.csv data
  expect_output gbk.csv:4 --encoding
  [ ! -e data ]
  import --encoding gbk gbk.csv data
  grep -x 'c_d 你好' data/text
}

@test "a Common Voice TSV has speakers, clips in a folder, and quotes that never close" {
  mkdir -p cv/clips
  touch cv/clips/{1,2,3}.mp3
  write_lines cv/train.tsv $'client_id\tpath\tsentence_id\tsentence\tup_votes' \
    $'ann\t1.mp3\tx\t"Stop, he said.\t2' $'bob\t2.mp3\ty\tNever"\t2' $'ann\t3.mp3\tz\t"Go."\t2'
  import cv/train.tsv data
  expect_lines data/text '1 "Stop, he said.' '2 Never"' '3 "Go."'
  expect_lines data/spk2utt 'ann 1 3' 'bob 2'
  grep -x "2 $PWD/cv/clips/2.mp3" data/wav.scp
}

@test "a NeMo manifest's offsets become segments, and a duration alone does not" {
  make_wav a.wav 3
  make_wav b.wav 1
  write_lines m.json '{"audio_filepath": "a.wav", "offset": 1.5, "duration": 1.25, "text": "\u00e9"}' \
    '' '{"text": "one", "audio_filepath": "a.wav", "offset": 0, "duration": 1e0, "lang": {"a": 1}}' \
    '{"audio_filepath": "b.wav", "duration": 0.98, "text": "two"}'
  import m.json data
  expect_lines data/segments 'a-00000000 a 0.000 1.000' 'a-00001500 a 1.500 2.750' \
    'b-00000000 b 0.000 -1'
  expect_lines data/text 'a-00000000 one' 'a-00001500 é' 'b-00000000 two'
  steps/make_fbank.sh --fbank-config '' data
  expect_lines data/utt2num_frames 'a-00000000 98' 'a-00001500 123' 'b-00000000 98'
  tail -n 1 m.json >whole.json
  import whole.json data
  [ ! -e data/segments ]
}

@test "a folder is read to any depth, and names that would clash stay apart" {
  write_lines corpus/ann/1.txt first line
  write_lines corpus/bob/1.flac.txt second
  write_lines "corpus/bob/it's; \$1.TXT" third
  write_lines corpus/ann-1.txt fourth
  touch corpus/{ann/1.WAV,ann/._1.WAV,bob/1.flac,ann-1.wav} "corpus/bob/it's; \$1.m4a"
  import --speakers folder corpus/ data
  expect_lines data/text 'ann-1 fourth' 'ann-1-2 first line' 'bob-1 second' "bob-it's;_\$1 third"
  expect_lines data/spk2utt 'ann ann-1-2' "bob bob-1 bob-it's;_\$1" 'corpus ann-1'
  grep -Fx "bob-it's;_\$1 $PWD/corpus/bob/it's; \$1.m4a" data/wav.scp
}

@test "case is folded and punctuation stripped in any script" {
  touch {1..6}.wav
  write_lines texts.tsv $'path\tsentence' $'1.wav\t¿Qué tal, SEÑOR? Don’t \'go\'—well-known 3.5.' \
    $'2.wav\t«ЁЛКИ», — сказал он…' $'3.wav\t你好，世界。「好」！' $'4.wav\tΟΔΟΣ; İSTANBUL' \
    $'5.wav\tनमस्ते। مرحبا؟ <UNK> [NOISE]' $'6.wav\t\e[32m?!\e[0m'
  run -0 import --fold-case lower --strip-punctuation true texts.tsv data
  expect_output "empty transcripts of texts.tsv:7"
  expect_lines data/text "1 qué tal señor don't go well known 3.5" '2 ёлки сказал он' '3 你好 世界 好' \
    '4 οδος istanbul' '5 नमस्ते مرحبا <UNK> [NOISE]' 6
}

@test "spoken marks stay, case follows the language, and the settings are recorded" {
  write_lines m.tsv $'path\tsentence\tlocale' $'a.wav\tILIK, 50%.\ttr' $'b.wav\tI, AT&T\ten' \
    $'c d.wav\tKIZ\ttr'
  import --fold-case lower --strip-punctuation true m.tsv data
  expect_lines data/text 'a ılık 50%' 'b i at&t' 'c_d kız'
  normalize-text --config=data/text.conf - - <<<'SIR!' | expect_lines - sır
  import --fold-case lower --language en m.tsv data
  grep -x 'c_d kiz' data/text
}

@test "start and end make segments, in seconds, milliseconds or as times" {
  write_lines 1.csv path,start,end,text a.wav,1.5,62,x a.wav,62,,y
  write_lines 2.csv 'Path;Start (s);End (s);Text' 'a.wav;1,5;62,0;x' 'a.wav;62;-1;y'
  write_lines 3.csv path,start_ms,end_ms,text a.wav,1500,62000,x a.wav,62000,,y
  write_lines 4.csv path,begin_time,end_time,text a.wav,00:01.5,0:01:02,x a.wav,00:01:02.000,,y
  write_lines 5.csv path,onset,offset,text a.wav,1.5,62,x a.wav,62,,y
  write_lines 6.csv path,tmin,tmax,text a.wav,1.5,62,x a.wav,62,,y
  write_lines 7.csv path,offset,start,end,text a.wav,0,1.5,62,x a.wav,0,62,,y
  write_lines 8.csv path,offset,duration,start,end,text a.wav,1.5,60.5,7,8,x a.wav,62,,8,9,y
  for manifest in {1..8}.csv; do
    import "$manifest" data
    expect_lines data/segments 'a-00001500 a 1.500 62.000' 'a-00062000 a 62.000 -1'
  done
}

@test "clips that were cut already are whole, whatever their times in the original" {
  make_wav a.wav 1
  make_wav b.wav 2
  write_lines cut.csv path,begin_time,end_time,text a.wav,0.5,1.5,x b.wav,70,72,y
  import cut.csv whole
  expect_lines whole/text 'a x' 'b y'
  [ ! -e whole/segments ]
  write_lines parts.csv path,begin_time,end_time,text a.wav,0.5,1,x b.wav,0,2,y
  import parts.csv parts
  expect_lines parts/segments 'a-00000500 a 0.500 1.000' 'b-00000000 b 0.000 2.000'
}

@test "a tab within a sentence is a space, and one after a row is nothing" {
  write_lines m.tsv $'path\tsentence\tvotes\tspk\tnote' $'a.wav\troom\t101\t2\tann\t' \
    $'b.wav\tplain\t3\tbob\t' $'c d.wav\tend\t4\tbob\t\t'
  import m.tsv data
  expect_lines data/text 'a room 101' 'b plain' 'c_d end'
  expect_lines data/spk2utt 'ann a' 'bob b c_d'
  head -n 2 m.tsv >alone.tsv
  run -1 import alone.tsv data
  expect_output "alone.tsv:2: this row has more cells"
}

@test "quotation marks are the sentence's own unless a spreadsheet added them" {
  write_lines own.tsv $'path\tsentence' $'a.wav\t"Go."' $'b.wav\twell, no'
  write_lines saved.tsv $'path\tsentence' $'a.wav\t"""Go."""' $'b.wav\t"well, no"'
  for manifest in own.tsv saved.tsv; do
    import "$manifest" data
    expect_lines data/text 'a "Go."' 'b well, no'
  done
  write_lines typed.csv path,text 'a.wav,"Go" he said' 'b.wav,a 5" disk' 'c d.wav, "x, y"'
  import typed.csv data
  expect_lines data/text 'a "Go" he said' 'b a 5" disk' 'c_d x, y'
}

@test "JSON may be one list, with NaN, other names, and paths from the home folder" {
  write_lines sub/m.json '[' '{"audio_filename": "~/a.wav", "text": "NaN \"NaN\"", "snr": NaN,' \
    '"speaker_name": "Ann Lee", "offset": NaN},' \
    '{"audio": {"path": "~/b.wav"}, "text": "two\nlines", "snr": -Infinity, "spk": 7}' ']'
  tr -d '\n' <sub/m.json >sub/line.json
  for manifest in sub/{m,line}.json; do
    HOME=$PWD run -0 import "$manifest" data
    expect_output "these columns are not used: snr"
    cat data/{text,utt2spk,wav.scp} | expect_lines - 'a NaN "NaN"' 'b two lines' 'a Ann_Lee' 'b 7' \
      "a $PWD/a.wav" "b $PWD/b.wav"
  done
  sed -i 's/7}/7/' sub/m.json
  run -1 import sub/m.json data
  expect_output "sub/m.json:5: this is not JSON"
}

@test "a list of ids and words names the recordings of a folder" {
  write_lines corpus/transcript/all.txt 'S1W1 你 好' 'S2W1  再见'
  write_lines corpus/README.txt 'S1W1 is the first.'
  mkdir -p corpus/wav/train/S{1,2}
  touch corpus/wav/train/{S1/S1W1,S2/S2W1}.wav
  for source in corpus corpus/transcript/all.txt; do
    import --speakers folder "$source" data
    cat data/{text,utt2spk} | expect_lines - 'S1W1 你 好' 'S2W1 再见' 'S1W1 S1' 'S2W1 S2'
  done
  touch corpus/wav/train/S2/S2W2.wav
  run -1 import corpus data
  expect_output "S2W2.wav: there is no .txt beside it, and no list names it"
  touch corpus/wav/train/S2/S1W1.wav
  run -1 import corpus/transcript/all.txt data
  expect_output "all.txt:1: S1W1 could be"
}

@test "a recording is known by its content or its transcript, whatever its name" {
  make_wav corpus/1.dat 0.5
  make_wav corpus/2 0.5
  printf '\0\1\2' | tee corpus/1.peaks >corpus/3.odd
  echo '{}' >corpus/3.json
  for name in 1 2 3; do echo "w$name" >"corpus/$name.txt"; done
  import corpus data
  expect_lines data/wav.scp "1 $PWD/corpus/1.dat" "2 $PWD/corpus/2" "3 $PWD/corpus/3.odd"
  rm corpus/2.txt
  run -1 import corpus data
  expect_output "corpus/2: there is no .txt"
}

@test "a line of 70 MB is refused at once" {
  { printf '{"text": "' && head -c 70000000 /dev/zero | tr '\0' x; } >long.json
  run -1 timeout 20 utils/import_data.sh long.json data
  expect_output "long.json:1: a line is longer than 64 MB"
}

@test "an import neither replaces its source nor shows it to more people" {
  umask 022
  write_lines mine/text 'a Hello'
  run -1 import --audio-dir . mine/text mine
  expect_output "would replace the input mine/text"
  chmod 644 clean.csv
  import clean.csv open
  cp {a,b,'c d'}.wav clean.csv mine
  chmod 700 mine
  import mine/clean.csv by_folder
  chmod 600 clean.csv
  import clean.csv by_file
  stat -c %a {open,by_folder,by_file}/text | expect_lines - 644 600 600
}

@test "a broken or ambiguous source is refused by its line" {
  refused() {
    write_lines bad.csv "${@:2}"
    run -1 import bad.csv data
    expect_output "$1"
    [ ! -e data ]
  }
  refused "bad.csv:3: there is no audio file $PWD/gone.wav" path,text a.wav,x gone.wav,y
  refused "bad.csv:2: this row has more cells" path,text 'a.wav,well, no'
  refused "bad.csv:2: a quotation mark opens" path,text 'a.wav,"well' 'b.wav,no"'
  refused "bad.csv:2 and bad.csv:3 give" path,text a.wav,x a.wav,y
  refused "bad.csv:2: its offset must be seconds" path,text,offset a.wav,x,1:30
  refused "bad.csv:2: it starts at 2.000 seconds and ends at 1.000" path,text,start,end a.wav,x,2,1
  refused "bad.csv:2: from 0 to 16000 is longer" wav,wrd,start,stop,duration a.wav,x,0,16000,1
  refused "bad.csv:3: this row has more cells" path,text,note b.wav,yes, 'a.wav,well, no,'
  refused "bad.csv:1: this line has more than two columns" $'a.wav\t1.5\tx'
  refused "bad.csv:2: it has an end but no start" path,text,start,end a.wav,x,,1
  refused "bad.csv:2: 1,200 could be thousands" path,text,start 'a.wav,x,"1,200"' a.wav,y,7.5
  refused "start_ms of 1,200 could be thousands" path,text,start_ms 'a.wav,x,"1,200"'
  refused 'not "Infinity"' '{"audio_filepath": "a.wav", "text": "x", "offset": Infinity}'
  refused "has no header" a.wav,x
  refused "has no recordings" path,text
  refused "bad.csv:2: this is not a JSON object" '{"audio_filepath": "a.wav", "text": ""}' '{"audio'
  refused "bad.csv:1: this is not a JSON object" '# mine' '{"audio_filepath": "a.wav", "text": ""}'
  refused 'bad.csv:1: it needs both' '{"audio_filepath": "a.wav"}'
  write_lines some.csv path,text a.wav,x gone.wav,y
  run -0 import --skip-missing true some.csv data
  expect_output some.csv:3
  expect_lines data/text 'a x'
}

@test "an English lexicon drops stress, and makes words from their parts" {
  write_lines cmudict 'cat K AE1 T' 'comma K AA1 M AH0' 'rose R OW1 Z # a flower' 'a AH0' 'a(2) EY1'
  write_lines words A ,COMMA "CAT'S" "ROSE'S" ROSE-CAT DOG 4-CAT '<NOISE>'
  run -0 utils/prepare_cmu_dict.pl cmudict words dict
  expect_output "lacks 2 of the 9 words"
  expect_lines dict/lexicon.txt ',COMMA K AA M AH' '<NOISE> NSN' '<UNK> SPN' 'A AH' 'A EY' \
    "CAT'S K AE T S" "ROSE'S R OW Z IH Z" 'ROSE-CAT R OW Z K AE T'
}

@test "an English lexicon's probabilities and phrases never become phones" {
  write_lines words A
  write_lines cmudict $'a\t0.5\t1.0\tAH0'
  utils/prepare_cmu_dict.pl cmudict words dict
  grep -x 'A AH' dict/lexicon.txt
  for line in $'old age\tOW1 L D EY1 JH' 'new york N UW1 Y AO1 R K'; do
    write_lines cmudict 'a AH0' "$line"
    run -1 utils/prepare_cmu_dict.pl cmudict words dict
    expect_output "cmudict:2: expected one word"
  done
}

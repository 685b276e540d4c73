#!/usr/bin/env bats
# Recordings as people really have them, through the route that every program shares.

load common
load audio

setup() {
  enter_recipe_folder
  make_wav in.wav 3
}

# expect_seconds SECONDS TOLERANCE FILE...: each lasts so long, as a file and from a pipe.
expect_seconds() {
  local file source
  for file in "${@:3}"; do
    for source in "$file" "cat $file |"; do
      wav-to-duration scp:- ark,t:found <<<"$file $source"
      expect_close "$2" found <(echo "$file $1")
    done
  done
}

# samples FILE: the recording as 16-bit mono WAV, in an archive.
samples() { extract-segments "scp:echo r $1 |" <(echo u r 0 -1) ark:-; }

# shorten <WAV >SPHERE: 16-bit mono at 16 kHz, each block as differences in Rice codes.
shorten() {
  perl -0777 -ne '
    my @samples = unpack "s<*", substr $_, 44;
    printf "%-1024s", join "\n", "NIST_1A", "   1024", "channel_count -i 1", "sample_rate -i 16000",
      "sample_count -i " . @samples, "sample_n_bytes -i 2", "sample_byte_format -s2 01",
      "sample_coding -s26 pcm,embedded-shorten-v2.00", "end_head\n";
    sub rice { my ($n, $k) = @_; "0" x ($n >> $k) . "1" . substr sprintf("%032b", $n), -$k }
    sub long { rice(12, 2) . rice($_[0], 12) }
    my $bits = join "", map { long($_) } 5, 1, 250, 0, 0, 0;  # Type, channels, block size, no more.
    my $last = 0;
    while (my @block = splice @samples, 0, 250) {
      $bits .= rice(1, 2) . rice(11, 3);
      for (@block) { my $step = $_ - $last; $last = $_;
        $bits .= rice($step < 0 ? -2 * $step - 1 : 2 * $step, 12) }
    }
    $bits .= rice(4, 2);
    print "ajkg\2", pack "B*", $bits . "0" x (-length($bits) % 32)'
}

@test "a variable-rate MP3 is whole with no header, joined to others, or entered in mid-frame" {
  convert -i in.wav -af "volume=0:enable='gt(t,0.5)'" -q:a 2 -f mp3 - >bare.mp3
  convert -i in.wav -ar 44100 -ac 2 -write_id3v1 1 -metadata title=Two tagged.mp3
  expect_seconds 3 0.1 bare.mp3 tagged.mp3
  cat tagged.mp3 bare.mp3 tagged.mp3 >joined.mp3
  expect_seconds 9 0.1 joined.mp3
  tail -c +300 bare.mp3 >entered.mp3
  expect_seconds 3 0.15 entered.mp3
}

@test "formats that were written to a pipe are whole, and need no ffmpeg to be read" {
  local format
  for format in wav aiff au caf w64 flac ogg opus mp3 mp2; do
    convert -i in.wav -f "$format" - >"piped.$format"
    expect_seconds 3 0.1 "piped.$format"
    without_ffmpeg compute-fbank-feats scp:- ark:f.ark <<<"u piped.$format"
    cat "piped.$format" "piped.$format" >"twice.$format"
    expect_seconds 6 0.2 "twice.$format"
  done
}

@test "content decides the route, whatever the name or the container" {
  convert -i in.wav -f webm webm.wav
  convert -i in.wav -f ipod m4a.mp3
  convert -i in.wav -f adts aac.flac
  convert -i in.wav -c:a libmp3lame mp3-inside.wav
  convert -i in.wav -c:a adpcm_yamaha yamaha-inside.wav
  convert -i in.wav -c:a flac -f ogg flac-inside.ogg
  convert -i in.wav -f wv wavpack.wav
  gzip <webm.wav >webm.wav.gz
  expect_seconds 3 0.15 webm.wav m4a.mp3 aac.flac ./*-inside.* wavpack.wav webm.wav.gz
  cat webm.wav webm.wav >twice.webm
  cat m4a.mp3 m4a.mp3 >twice.m4a
  convert -i in.wav -ar 44100 -ac 2 -f adts - | cat aac.flac - >twice.aac
  expect_seconds 6 0.15 twice.{webm,m4a,aac}
  run -1 without_ffmpeg wav-to-duration scp:- ark,t:- <<<"u webm.wav"
  expect_output "skipping u: webm.wav:" "needs ffmpeg"
}

@test "WMA and FLV files that were joined are whole, and a cut FLV is named" {
  local format
  for format in wma flv; do
    convert -i in.wav -ar 22050 "once.$format"
    cat "once.$format" "once.$format" >"twice.$format"
    expect_seconds 6 0.2 "twice.$format"
  done
  head -c -100 once.flv >cut.flv
  run -1 wav-to-duration scp:- ark,t:- <<<"u cut.flv"
  expect_output "cut short"
}

@test "a gap in a stream's times is silence" {
  local name
  for name in gap.{opus,ogg,webm}; do
    convert -i in.wav -af "asetpts='PTS+2*gt(T,1.5)/TB'" "$name"
    expect_seconds 5 0.1 "$name"
    compute-fbank-feats --allow-downsample "scp:echo u $name |" ark:- | feat-to-len ark:- >frames
    expect_close 10 frames <(echo 498)
  done
}

@test "shorten SPHERE and 20-bit FLAC give their very samples" {
  convert -i in.wav -c:a flac -sample_fmt s32 -bits_per_raw_sample 24 24.flac
  cmp <(samples 24.flac) <(samples in.wav)
  shorten <in.wav >in.wv1
  cmp <(samples in.wv1) <(samples in.wav)
  head -c 30000 in.wv1 >cut.wv1
  run -1 samples cut.wv1
  expect_output "cut short"

  # One verbatim frame of 16 samples, with the checksums of its header and of itself.
  perl -e 'sub crc { my ($bytes, $bits, $poly, $sum) = (@_, 0);
      for (split //, unpack "B*", $bytes) {
        $sum = ($sum << 1 ^ (($sum >> $bits - 1) != $_) * $poly) & (1 << $bits) - 1 } $sum }
    my $frame = pack "H*", "fff8650a000f";
    $frame .= pack "CCB*", crc($frame, 8, 7), 2, join "", map { sprintf "%020b", 16000 * $_ } 1 .. 16;
    print "fLaC", pack("Nnnx6B*x16", 0x80000022, 16, 16, sprintf "%020b000%05b%036b", 16000, 19, 16),
      $frame, pack "n", crc($frame, 16, 0x8005)' >20.flac
  extract-segments --min-segment-length=0 "scp:echo r 20.flac |" <(echo u r 0 -1) ark:20.ark
  [[ $(tail -c 32 20.ark | od -An -td2 | xargs) == "$(seq -s ' ' 1000 1000 16000)" ]]
}

@test "a file that was cut short is named, the rest are done, and the status is 1" {
  local name
  convert -i in.wav in.flac in.mp3 in.opus in.mka in.avi in.ts -movflags faststart in.m4a
  convert -i in.wav in.wma in.wv -c:a aac in.flv -f mp4 late-index.mp4
  for name in in.{wav,flac,mp3,opus,mka,avi,ts,m4a,wma,wv,flv} late-index.mp4; do
    head -c $(($(wc -c <"$name") * 2 / 3 + 1)) "$name" >"cut-$name"
    write_lines wav.scp "bad cut-$name" "good $name"
    run -1 wav-to-duration scp:wav.scp ark,t:seconds
    expect_output "skipping bad: cut-$name: " "cut short"
    [[ $(cut -d ' ' -f 1 seconds) == good ]]
  done
  write_lines wav.scp "bad cut-in.flac" "good in.wav"
  write_lines segments "b bad 0 0.5" "g good 0 0.5"
  run -1 compute-fbank-feats scp:wav.scp ark:f.ark
  [[ $(feat-to-len ark:f.ark) == 298 ]]
  run -1 extract-segments scp:wav.scp segments ark:s.ark
  expect_output "skipping b: cut-in.flac: " "1 utterance done"
  compute-fbank-feats scp,p:wav.scp ark:- | cmp - f.ark
  extract-segments scp,p:wav.scp segments ark:- | cmp - s.ark
}

@test "a converter may misjudge a length by a moment, but a pipe may not lose more" {
  wav-to-duration "scp:echo 'u head -c -200 in.wav |' |" ark,t:- | expect_close 0.01 /dev/fd/5 <(echo u 3) 5<&0
  run -1 wav-to-duration "scp:echo 'u head -c 50000 in.wav |' |" ark,t:-
  expect_output "cut short"
}

@test "a playlist does not lead to other files" {
  convert -i in.wav private.ts
  write_lines hls.wav '#EXTM3U' '#EXT-X-TARGETDURATION:3' '#EXTINF:3,' "$PWD/private.ts" '#EXT-X-ENDLIST'
  write_lines concat.wav 'ffconcat version 1.0' 'file private.ts'
  run -1 wav-to-duration scp:- ark,t:- < <(printf '%s\n' "a hls.wav" "b concat.wav")
  expect_output "0 utterances done, 2 skipped"
}

@test "an endless pipe that is not audio is refused, and so is a rate of 1 Hz" {
  local source
  perl -0777 -pe 'substr($_, 24, 4) = pack "V", 1' in.wav >slow.wav
  printf '\xff\xfe' >mark
  for source in "yes |" "yes | tr '\\n' '\\0' | cat mark - |" /dev/zero slow.wav; do
    run -1 timeout 20 compute-fbank-feats --allow-upsample scp:- ark:f.ark <<<"u $source"
    expect_output "skipping u: $source: "
  done
  expect_output "1 Hz"
}

@test "a copy of piped audio is private, and has no name even while it is written" {
  mkdir tmp
  mkfifo pipe
  TMPDIR=$PWD/tmp wav-to-duration "scp:echo u pipe |" ark,t:seconds 3>&- &
  local reader=$!
  {
    head -c 40 in.wav && printf '\xff\xff\xff\xff' && head -c 6400000 /dev/zero
    find "/proc/$reader/fd" -lname "$PWD/tmp/*" -exec stat -L -c '%a %h' {} + >copies
  } >pipe
  wait "$reader"
  expect_lines copies "600 0"
  [[ $(xargs <seconds) == "u 200" ]]
}

@test "segments mix channels, unless a line or --channel names one" {
  convert -i in.wav -af 'pan=stereo|c1=c0' right.wav
  cmp <(samples right.wav) <(samples in.wav)
  write_lines segments "named r 0 -1 1" "unnamed r 0 -1"
  extract-segments --channel=0 "scp:echo r right.wav |" segments ark:s.ark
  run -0 compute-fbank-feats ark:s.ark ark:f.ark
  expect_output "skipping unnamed: its audio is digital silence" "1 utterance done"
}

@test "a quiet recording gives the features of a loud one, also through segments" {
  local quiet
  convert -i in.wav -af volume=-40dB -c:a pcm_f32le 40.wav -af volume=-50dB -c:a pcm_s24le 50.wav
  features() { compute-fbank-feats --subtract-mean --low-freq=300 "$1" ark,t:-; }
  features "scp:echo u in.wav |" >loud.txt
  for quiet in 40.wav 50.wav; do
    features "scp:echo u $quiet |" | expect_close 0.5 /dev/fd/5 loud.txt 5<&0
    samples "$quiet" | features ark:- | expect_close 0.5 /dev/fd/5 loud.txt 5<&0
  done
}

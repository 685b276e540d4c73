# shellcheck shell=bash
# Generated audio for the tests of features.

# make_wav FILE SECONDS [RATE [LEVEL]]: writes 16-bit audio, a gliding tone in noise. Its content
# depends on its length, and a level of 0 makes it silent.
make_wav() {
  mkdir -p "$(dirname "$1")"
  perl - "$2" "${3:-16000}" "${4:-4000}" >"$1" <<'END'
my ($seconds, $rate, $level) = @ARGV;
my $count = int($seconds * $rate + 0.5);
srand $count;
my $data = pack 's<*',
  map { $level * (1.2 + sin($_ / 900)) * (sin($_ * (0.1 + $_ / 1e5)) + rand() - 0.5) } 1 .. $count;
print 'RIFF', pack('V', 36 + length $data), 'WAVEfmt ',
  pack('VvvVVvv', 16, 1, 1, $rate, 2 * $rate, 2, 16), 'data', pack('V', length $data), $data;
END
}

# expect_close TOLERANCE FILE FILE: the texts have the same words on the same lines, but that
# numbers may differ by the tolerance.
expect_close() {
  perl - "$@" <<'END'
use Scalar::Util qw(looks_like_number);
my ($tolerance, @paths) = @ARGV;
my ($first, $second) = map { open my $file, '<', $_ or die "$_: $!\n"; [<$file>] } @paths;
@$first && @$first == @$second or die sprintf "%d lines against %d\n", 0 + @$first, 0 + @$second;
for my $line (1 .. @$first) {
  my ($one, $other) = map { [ split ' ', $_->[ $line - 1 ] ] } $first, $second;
  @$one == @$other or die "line $line has different lengths\n";
  for my $x (@$one) {
    my $y = shift @$other;
    my $numbers = looks_like_number($x) && looks_like_number($y);
    ($numbers ? abs($x - $y) <= $tolerance : $x eq $y) or die "line $line: $x against $y\n";
  }
}
END
}

# convert ARGUMENT...: ffmpeg, quietly. Skips the test if there is none.
convert() {
  command -v ffmpeg >/dev/null || skip "ffmpeg is not installed"
  ffmpeg -nostdin -v error -y "$@"
}

# without_ffmpeg PROGRAM ARGUMENT...: runs it with nothing on the PATH but bash.
without_ffmpeg() {
  mkdir -p "$BATS_TEST_TMPDIR/bare"
  ln -sf "$BASH" "$BATS_TEST_TMPDIR/bare/bash"
  PATH=$BATS_TEST_TMPDIR/bare "$OSSICLE_BIN/$1" "${@:2}"
}

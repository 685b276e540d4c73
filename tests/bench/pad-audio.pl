#!/usr/bin/env perl
use strict;
use warnings;

use FindBin qw($RealBin);
use lib "$RealBin/../../utils/lib";
use Ossicle::Script qw(run_script fail_with_usage fail);
use Ossicle::Table  qw(each_record read_map write_files make_folder);

my $usage = <<'END';
Usage: tests/bench/pad-audio.pl silence|noise|hum|WAV SECONDS around|between RATE DATA-DIR NEW-DIR
Writes a data directory with a sound before and after each sentence, or between the two sentences of
pairs by one speaker. DATA-DIR/wav.scp must name 16-bit mono WAV files with plain headers. The noise
is white, at -60 dB of full scale. The hum is 50 Hz and its next two harmonics, at -40 dB. Of a WAV
file, such as music, each pad is a random excerpt.
END

my $TURN      = 2 * atan2 0, -1;
my %SAMPLE_AT = (
    silence => sub { 0 },
    noise   => sub { 33 * sqrt(-2 * log(1 - rand)) * cos $TURN * rand },
    hum     => sub {
        my $phase = $TURN * 50 * shift;
        return 400 * (sin($phase) + sin(2 * $phase) / 2 + sin(3 * $phase) / 3);
    },
);

sub synthesize {
    my ($kind, $seconds, $rate) = @_;
    return pack 's<*',
      map { sprintf '%.0f', $SAMPLE_AT{$kind}->($_ / $rate) } 1 .. $seconds * $rate;
}

sub read_samples {
    my ($path) = @_;
    open my $input, '<:raw', $path or fail("cannot read $path: $!");
    my $bytes = do { local $/ = undef; <$input> };
    close $input or fail("cannot read $path: $!");
    return substr $bytes, 44;
}

sub write_wav {
    my ($path, $rate, $samples) = @_;
    open my $output, '>:raw', $path or fail("cannot write $path: $!");
    print {$output} pack(
        'A4 V A8 V v v V V v v A4 V',
        'RIFF',     36 + length $samples,
        'WAVEfmt ', 16, 1, 1, $rate, 2 * $rate, 2, 16, 'data', length $samples
    ), $samples;
    close $output or fail("cannot write $path: $!");
    return;
}

run_script $usage, sub {
    fail_with_usage() if @ARGV != 6;
    my ($kind, $seconds, $where, $rate, $data, $new) = @ARGV;
    my $path_of    = read_map("$data/wav.scp", 'id path');
    my $speaker_of = read_map("$data/utt2spk", 'id speaker');
    my %text_of;
    each_record("$data/text", sub { $text_of{ $_[0] } = $_[1] });

    # Each pad is another part of one sound.
    srand 1;
    my $sound = $SAMPLE_AT{$kind} ? synthesize($kind, $seconds + 1, $rate) : read_samples($kind);
    my $size  = 2 * $seconds * $rate;
    my $pad   = sub { substr $sound, 2 * int(rand(length($sound) - $size) / 2), $size };

    make_folder($new);
    my %lines;
    my @waiting = sort keys %text_of;
    while (my $id = shift @waiting) {
        my $has_partner =
          $where eq 'between' && @waiting && $speaker_of->{ $waiting[0] } eq $speaker_of->{$id};
        my @ids     = ($id, $has_partner ? shift @waiting : ());
        my $samples = join $pad->(), map { read_samples($path_of->{$_}) } @ids;
        write_wav("$new/$id.wav", $rate,
            $where eq 'around' ? $pad->() . $samples . $pad->() : $samples);
        push @{ $lines{"$new/wav.scp"} }, "$id $new/$id.wav";
        push @{ $lines{"$new/utt2spk"} }, "$id $speaker_of->{$id}";
        push @{ $lines{"$new/text"} },    "$id @text_of{@ids}";
    }
    write_files(%lines);
};

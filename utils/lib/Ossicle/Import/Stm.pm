package Ossicle::Import::Stm;

# Turns the segments of STM files into entries.

use strict;
use warnings;

use Exporter        qw(import);
use List::Util      qw(any);
use Ossicle::Script qw(fail);
use Ossicle::Stm    qw(parse_transcript is_ignored);

our @EXPORT_OK = qw(is_stm stm_entries);

# By name, since a list of spoken digits would have the form of one.
sub is_stm { my ($path) = @_; return $path =~ m{(?:^|[./])stm(?:[.]gz)?\z}i }

# Each entry has its segment as "stm", and no audio yet. One with nothing to learn is marked "is_gap".
sub stm_entries {
    my @segments = @_;
    my $first    = (any { $_->{channel} eq '0' } @segments) ? 0 : 1;
    my %index_of = map { $_->{channel} => scalar _channel_index($_->{channel}, $first) } @segments;

    # Where every segment is on channel 1, that is only a filler, and stereo is to be mixed.
    my $has_sides = keys %index_of > 1 || any { $_ } values %index_of;

    # A letter, though, names one side of a call, even if the other has not been transcribed.
    my $is_left_side = !$has_sides && any { lc eq 'a' } keys %index_of;
    my @entries;
    for my $segment (@segments) {
        my ($start, $end) = map { sprintf '%.3f', $_ } @{$segment}{qw(start end)};
        my %entry = (
            %{$segment}{qw(place speaker)},
            stm   => $segment,
            id    => $segment->{file},
            track => "$segment->{channel} $segment->{speaker}",
            start => $start,
            end   => $end,
            text  => _spoken_words($segment),
        );
        $entry{is_gap} = $entry{text} eq '' || is_ignored($segment->{words});
        fail("$entry{place}: it has words, but ends where it starts. Correct its times.")
          if $end == $start && !$entry{is_gap};
        $entry{channel} = 0 if $is_left_side;
        if ($has_sides) {
            $entry{id} .= "-$segment->{channel}";
            $entry{channel} = $index_of{ $segment->{channel} } // fail(
                "$entry{place}: its channel is $segment->{channel}. Write A or B, or 1 or 2.");
        }
        push @entries, \%entry;
    }
    return @entries;
}

sub _channel_index {
    my ($name, $first) = @_;
    return $name - $first if $name =~ /^\d{1,3}\z/a;
    return $name =~ /^[a-z]\z/i ? ord(lc $name) - ord 'a' : undef;
}

sub _spoken_words {
    my ($segment) = @_;

    # TED-LIUM marks pronunciations, pauses and noises, and may end a line with its id.
    my $words = $segment->{words} =~ s/(?<=\S)[(]\d+[)](?!\S)|(?<!\S)<sil>(?!\S)//agr;
    $words =~ s/[{]([[:upper:]_]+)[}]/[$1]/ag;
    $words =~ s/[(]\Q$segment->{file}\E[-_]\S*[)]\z//a;
    return join ' ',
      map { s/^[(](.+)[)]\z/$1/r } _first_choices(parse_transcript($words, $segment->{place}));
}

sub _first_choices {
    my ($items) = @_;
    return map { ref ? _first_choices($_->[0]) : $_ } @{$items};
}

1;

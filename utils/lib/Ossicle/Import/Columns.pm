package Ossicle::Import::Columns;

# What the columns of a manifest, or the members of its objects, mean.

use strict;
use warnings;

use List::Util      qw(any first);
use Ossicle::Script qw(fail);
use Ossicle::Table  qw(trimmed);

# A time's name may end in its unit.
my @SECONDS      = qw(s sec secs seconds inseconds);
my @MILLISECONDS = qw(ms msec millis milliseconds);

my $GROUPED = qr/^[1-9]\d{0,2},\d{3}\z/a;

# Of the names that a manifest has for one thing, the first here counts. Case and spacing do not.
my %NAMES_OF = (
    audio => [
        qw(wav_filename audio_filepath audio_filename path audio_path file_path wav_path filename file
          audio_file wav_file audio wav)
    ],
    text     => [qw(transcript sentence text transcription normalized_text wrd txt)],
    speaker  => [qw(client_id speaker_id speaker spk_id spk speaker_name spk_name)],
    language => [qw(locale language lang)],
    start    => [
        _with_units(
            qw(start start_time begin begin_time segment_start seg_start utt_start audio_start
              time_start start_timestamp onset tmin xmin)
        )
    ],
    end => [
        _with_units(
            qw(end end_time stop stop_time segment_end seg_end utt_end audio_end time_end
              end_timestamp tmax xmax)
        )
    ],
    offset   => [ _with_units('offset') ],
    duration => [ _with_units(qw(duration dur)) ],
);
$_ = [ map { _key($_) } @{$_} ] for values %NAMES_OF;

sub new { my ($class) = @_; return bless { is_used => {}, layouts => {} }, $class }

# A hash of thing => its place among those names; nothing unless they name both audio and text.
sub layout {
    my ($self, @names) = @_;
    return $self->{layouts}{ join "\n", @names } //= do {
        my %place_of = map { _key($names[$_]) => $_ } reverse 0 .. $#names;
        my %column_of;
        for my $thing (keys %NAMES_OF) {
            my $name = first { exists $place_of{$_} } @{ $NAMES_OF{$thing} };
            $column_of{$thing} = $place_of{$name} if defined $name;
        }
        return if !defined $column_of{audio} || !defined $column_of{text};
        _place_offset(\%column_of, \@names);
        $self->{is_used}{$_} //= 0 for grep { /\S/ } @names;
        $self->{is_used}{$_} = 1 for @names[ values %column_of ];
        \%column_of;
    };
}

# An offset is the end that goes with an onset. Otherwise it is the start, as in NeMo, unless the
# manifest has a start and an end and no duration.
sub _place_offset {
    my ($column_of, $names) = @_;
    my $offset = delete $column_of->{offset} // return;
    my ($start, $end, $duration) = @{$column_of}{qw(start end duration)};
    if (defined $start && _key($names->[$start]) =~ /^onset/) {
        $column_of->{end} //= $offset;
    }
    elsif (!defined $start || !defined $end || defined $duration) {
        delete $column_of->{end} if defined $start;
        $column_of->{start} = $offset;
    }
    return;
}

sub unused {
    my ($self) = @_;
    my @names = sort grep { !$self->{is_used}{$_} } keys %{ $self->{is_used} };
    return @names;
}

# The entry for one row.
sub entry {
    my ($self, $place, $names, $values) = @_;
    my $column_of = $self->layout(@{$names});
    my %entry     = (place => $place);
    for my $thing (keys %{$column_of}) {
        my ($name, $value) = map { $_->[ $column_of->{$thing} ] } $names, $values;
        $value = $value->{path} if $thing eq 'audio' && ref $value eq 'HASH';
        next if $thing eq 'language' && ref $value;
        fail("$place: its $name is a list or an object, not one value.") if ref $value;
        $entry{$thing} = trimmed($value // '');
    }

    my %time_of = map { $_ => [ $names->[ $column_of->{$_} ], delete $entry{$_} ] }
      grep { defined $entry{$_} } qw(start end duration);
    my $has_start = exists $time_of{start};
    delete @time_of{ grep { $time_of{$_}[1] =~ /^(?:nan)?\z/i } keys %time_of };
    fail("$place: it has an end but no start. Write 0 if it starts with the recording.")
      if $has_start && !$time_of{start} && $time_of{end};

    # As in NeMo, a duration alone only describes the file.
    return \%entry if !$time_of{start} && !$time_of{end};
    $self->_check_separators($place, map { $_->[1] } @time_of{ sort keys %time_of });
    @entry{qw(start end)} = _span($place, %time_of);
    return \%entry;
}

# A comma is a decimal one, unless the file has decimal points too: then 1,234 may be thousands.
sub _check_separators {
    my ($self, $place, @times) = @_;
    $self->{has_point} ||= grep { /[.]/ } @times;
    $self->{grouped} //= "$place: $_" for grep { /$GROUPED/ } @times;
    fail(   "$self->{grouped} could be thousands, as other times have a decimal point. "
          . 'Write it without a comma.')
      if $self->{has_point} && $self->{grouped};
    return;
}

# The start, and the end if there is one.
sub _span {
    my ($place, %time_of) = @_;
    delete $time_of{end}
      if $time_of{end} && $time_of{end}[1] =~ /^(?:-1(?:[.,]0*)?|inf|infinity)\z/i;
    my ($start, $end, $duration) =
      map { $time_of{$_} && _seconds($place, @{ $time_of{$_} }) } qw(start end duration);
    $start //= 0;

    # SpeechBrain's start and stop count samples, at a rate that it does not give.
    fail(   "$place: from $start to $end is longer than its duration of $duration seconds. "
          . 'Give the start and the end in seconds.')
      if defined $end && $duration && $end - $start > 2 * $duration + 1;
    $end //= $start + $duration if defined $duration;
    ($start, $end) = map { defined $_ ? sprintf '%.3f', $_ : undef } $start, $end;
    fail("$place: it starts at $start seconds and ends at $end. Remove the row, or correct it.")
      if defined $end && $end <= $start;
    return ($start, $end);
}

sub _seconds {
    my ($place, $name, $value) = @_;
    my $is_in_ms = any { _key($name) =~ /$_\z/ } @MILLISECONDS;
    fail("$place: its $name of $value could be thousands. Write it without a comma.")
      if $is_in_ms && $value =~ $GROUPED;
    my $number = $value =~ tr/,/./r;
    return $number / ($is_in_ms ? 1000 : 1)
      if $number =~ /^[+]?(?:\d+[.]?\d*|[.]\d+)(?:e[-+]?\d+)?\z/ai && $number < 1e12;

    # A spreadsheet takes 1:30 for hours and minutes, so minutes and seconds need a fraction.
    my ($hours, $minutes, $seconds) = $number =~ /^(?:(\d{1,3}):)?(\d\d?):([0-5]\d(?:[.]\d+)?)\z/a;
    fail("$place: its $name must be seconds, such as 12.5 or 0:01:30, not \"$value\".")
      if !defined $seconds || !(defined $hours || $seconds =~ /[.]/);
    return 3600 * ($hours // 0) + 60 * $minutes + $seconds;
}

sub _with_units {
    my @names = @_;
    my @all;
    for my $name (@names) {
        push @all, map { $name . $_ } '', @SECONDS, @MILLISECONDS;
    }
    return @all;
}

sub _key { my ($name) = @_; return lc trimmed($name) =~ s/\xc2\xa0|[\s_.()\[\]-]//agr }

1;

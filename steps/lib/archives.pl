#!/usr/bin/env perl
use strict;
use warnings;

use FindBin qw($RealBin);
use lib "$RealBin/../../utils/lib";
use File::Basename    qw(basename dirname);
use List::Util        qw(any);
use Ossicle::Checksum qw(file_checksum entry_checksum is_known remember_checksums_in);
use Ossicle::Script   qw(run_script fail_with_usage fail examples);
use Ossicle::Table    qw(each_record read_lines fields write_files);

my $usage = <<'END';
Usage: steps/lib/archives.pl COMMAND ARGUMENT...
Keeps archives that never change. PREFIX.CHECKSUM.ark is named for its content, and the index beside
it says what each entry was made from, in lines of "KEY OFFSET SETTINGS ORIGIN [VALUE...]".
  audio-origins DATA-DIR PREFIX     prints each utterance's origin: its audio, and its segment
  feature-origins DATA-DIR PREFIX   prints each speaker's origin: the features of its utterances
  store PREFIX SETTINGS ORIGINS SCP [TABLE...]
        names the archives that SCP lists, and indexes them with each key's values in the tables.
        A key of ORIGINS that SCP lacks is noted as one that gives no entry.
  find PREFIX SETTINGS ORIGINS      prints nothing unless all of ORIGINS has been stored
  check-features DATA-DIR, check-cmvn DATA-DIR
        fail if feats.scp or cmvn.scp was made from something else than the directory now holds
store and find print a line for each entry: its key, its values and its place.
END

my $NO_ENTRY = '-';

sub table_of {
    my ($path) = @_;
    my %table;
    each_record($path, sub { $table{ $_[0] } = $_[1] }) if -f $path;
    return \%table;
}

sub archive_and_offset { my ($place) = @_; return $place =~ /^(.*):(\d+)\z/s }
sub index_path         { my ($archive) = @_; return $archive =~ s/(?:\.ark)?\z/.index/r }
sub cache_beside { my ($path) = @_; return remember_checksums_in(dirname($path) . '/.checksums') }

sub index_of {
    my ($archive) = @_;
    return if $archive !~ /\.[0-9a-f]{16}\.ark\z/ || !-r index_path($archive);
    return map { [ fields($_) ] } read_lines(index_path($archive));
}

sub audio_origins {
    my ($data)   = @_;
    my $audio    = table_of("$data/wav.scp");
    my %checksum = map { $_ => entry_checksum($audio->{$_}) } keys %{$audio};
    return \%checksum if !-f "$data/segments";
    my $segments = table_of("$data/segments");
    for my $segment (values %{$segments}) {
        my ($recording, @numbers) = fields($segment);
        $segment = join ',', $checksum{$recording} // 'absent', map { $_ + 0 } @numbers;
    }
    return $segments;
}

sub feature_origins {
    my ($data)   = @_;
    my $features = table_of("$data/feats.scp");
    my $speakers = table_of("$data/spk2utt");
    for my $utterances (values %{$speakers}) {
        my @places = map { $features->{$_} // () } fields($utterances);
        $utterances = join(',', map { entry_checksum($_) } @places) || 'absent';
    }
    return $speakers;
}

sub print_table { my ($table) = @_; print "$_ $table->{$_}\n" for sort keys %{$table}; return }

# An archive of that name has the same bytes, and may be open on another host, so it is left alone.
sub name_archive {
    my ($prefix, $draft) = @_;
    my $checksum = file_checksum($draft);
    my $archive  = "$prefix.$checksum.ark";
    rename $draft, $archive or fail("cannot write $archive: $!")
      if file_checksum($archive) ne $checksum;
    chmod +(stat $archive)[2] & ~umask, $archive;
    return $archive;
}

sub store {
    my ($prefix, $settings, @paths) = @_;
    my ($origins, $places, @tables) = map { table_of($_) } @paths;
    my (%name_of, %lines_of, %entries);
    for my $key (sort keys %{$places}) {
        my ($draft, $offset) = archive_and_offset($places->{$key});
        my $archive = $name_of{$draft} //= name_archive($prefix, $draft);
        my @values  = map { $_->{$key} } @tables;
        push @{ $lines_of{$archive} }, join ' ', $key, $offset, $settings, $origins->{$key}, @values;
        $entries{$key} = join ' ', @values, "$archive:$offset";
    }
    my ($first) = sort keys %lines_of;
    push @{ $lines_of{$first} }, map { "$_ $NO_ENTRY $settings $origins->{$_}" }
      grep { !$entries{$_} } sort keys %{$origins};

    # Two origins can give the same bytes, as the same audio in two formats does.
    for my $archive (sort keys %lines_of) {
        my %lines = map { $_ => 1 } @{ $lines_of{$archive} }, map { "@{$_}" } index_of($archive);
        write_files(index_path($archive) => [ sort keys %lines ]);
    }
    return print_table(\%entries);
}

sub find_stored {
    my ($prefix, $settings, $origins_path) = @_;
    my $origins = table_of($origins_path);
    return if any { /unknown/ } values %{$origins};
    my $stem = basename($prefix);
    opendir my $folder, dirname($prefix) or return;
    my %entries;
    for my $checksum (sort map { /^\Q$stem\E\.([0-9a-f]+)\.ark\z/ } readdir $folder) {
        my $archive = "$prefix.$checksum.ark";
        my @wanted =
          grep { $_->[2] eq $settings && $_->[3] eq ($origins->{ $_->[0] } // '') }
          index_of($archive);
        next if !@wanted || file_checksum($archive) ne $checksum;
        for my $line (@wanted) {
            my ($key, $offset, undef, undef, @values) = @{$line};
            $entries{$key} ||= $offset eq $NO_ENTRY ? '' : join ' ', @values, "$archive:$offset";
        }
    }
    return if keys %entries < keys %{$origins};
    return print_table({ %entries{ grep { $entries{$_} } keys %entries } });
}

# For each key of a table, the origins that its entry is known to have. Keys whose archive has no
# index, as when it was made by other means, are left out.
sub recorded_origins {
    my ($path) = @_;
    my $places = table_of($path);
    my (%index, %origins);
    for my $key (keys %{$places}) {
        my ($archive, $offset) = archive_and_offset($places->{$key}) or next;
        if (!$index{$archive}) {
            $index{$archive} = {};
            push @{ $index{$archive}{ $_->[1] } }, $_->[3] for index_of($archive);
        }
        $origins{$key} = $index{$archive}{$offset} // next;
        cache_beside($archive);
    }
    return \%origins;
}

sub same_audio {
    my ($then, $now) = @_;
    my ($old_audio, @old_times) = split /,/, $then;
    my ($audio,     @times)     = split /,/, $now;
    return 0 if is_known($old_audio) && is_known($audio) && $old_audio ne $audio;

    # utils/combine_data.sh gives a whole recording a segment that starts at 0.
    return @old_times ? "@old_times" eq "@times" : !$times[0];
}

sub check_features {
    my ($data) = @_;
    my $recorded = recorded_origins("$data/feats.scp");
    return if !%{$recorded} || !-f "$data/wav.scp";
    my $origins = audio_origins($data);
    my @stale   = grep {
        my $now = $origins->{$_};
        defined $now && !any { same_audio($_, $now) } @{ $recorded->{$_} }
    } sort keys %{$recorded} or return;
    return fail("$data/feats.scp is out of date: the audio or the segment of ${\ examples(@stale)} "
          . 'has changed since. Compute the features again.');
}

# A subset keeps the statistics of its source, so they may cover more than it holds.
sub check_cmvn {
    my ($data) = @_;
    my $recorded = recorded_origins("$data/cmvn.scp");
    return if !%{$recorded};
    my ($features, $speakers) = map { table_of("$data/$_") } qw(feats.scp utt2spk);
    for my $origins (values %{$recorded}) {
        $origins = { map { $_ => 1 } map { split /,/ } @{$origins} };
    }
    my @stale = grep {
        my $summed = $recorded->{ $speakers->{$_} // '' };
        my $now    = entry_checksum($features->{$_});
        $summed && is_known($now) && !$summed->{$now}
    } sort keys %{$features} or return;
    return fail("$data/cmvn.scp is out of date: the features or the speaker of "
          . "${\ examples(@stale)} changed since. Run steps/compute_cmvn_stats.sh $data");
}

my %COMMANDS = (
    'audio-origins'   => sub { cache_beside($_[1]); print_table(audio_origins($_[0])) },
    'feature-origins' => sub { cache_beside($_[1]); print_table(feature_origins($_[0])) },
    'store'           => sub { cache_beside($_[0]); store(@_) },
    'find'            => sub { cache_beside($_[0]); find_stored(@_) },
    'check-features'  => \&check_features,
    'check-cmvn'      => \&check_cmvn,
);

run_script $usage, sub {
    my ($command, @arguments) = @ARGV;
    ($COMMANDS{ $command // '' } // fail_with_usage())->(@arguments);
};

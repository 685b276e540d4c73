#!/usr/bin/env perl
use strict;
use warnings;

use FindBin qw($RealBin);
use lib "$RealBin/lib";
use File::Spec         ();
use List::Util         qw(uniq);
use Ossicle::Files     qw(refuse_to_replace write_derived_files);
use Ossicle::Partition qw(partition);
use Ossicle::Script    qw(run_script parse_options fail_with_usage fail);
use Ossicle::Table     qw(each_record read_map);

my $usage = <<'END';
Usage: utils/split_scp.pl [--utt2spk=FILE] TABLE OUT-1 OUT-2...
       utils/split_scp.pl -j NUM-JOBS JOB [--one-based] [--utt2spk=FILE] TABLE [OUT]
Divides a table into parts of about equal length. The second form writes only part JOB.
  --utt2spk=FILE   keep each speaker's lines in one part
  --one-based      JOB counts from 1, not from 0
Example: utils/split_scp.pl data/train/wav.scp wav.1.scp wav.2.scp
END

# The table's lines, and lists of the indexes of those that must stay together.
sub read_groups {
    my ($table, $utt2spk) = @_;
    my $speaker_of = defined $utt2spk && read_map($utt2spk, 'utterance speaker');
    my (@lines, @groups, %group_of);
    each_record(
        $table,
        sub {
            my ($id, $value, $place) = @_;
            my $key = $speaker_of ? $speaker_of->{$id} : scalar @lines;
            fail("$place: $id is not in $utt2spk.") if !defined $key;
            push @groups,              $group_of{$key} = [] if !$group_of{$key};
            push @{ $group_of{$key} }, scalar @lines;
            push @lines,               $value eq '' ? $id : "$id $value";
        }
    );
    return (\@lines, @groups);
}

run_script $usage, sub {
    parse_options('j=i{2}' => \my @job, 'one-based' => \my $base, 'utt2spk=s' => \my $utt2spk);
    my ($table, @outputs) = @ARGV;
    fail_with_usage() if !defined $table || (@job ? @outputs > 1 : !@outputs);
    my ($count, $job) = @job ? @job : scalar @outputs;
    $base //= 0;
    fail("there is no job $job among $count jobs counted from $base.")
      if @job && ($job < $base || $job >= $count + $base);
    fail('an output is named twice.') if @outputs > uniq map { File::Spec->rel2abs($_) } @outputs;
    refuse_to_replace(\@outputs, [ $table, $utt2spk // () ]);

    my ($lines, @groups) = read_groups($table, $utt2spk);
    fail(
        sprintf '%s has %d %s, too few for %d parts. Use fewer jobs.',
        $table,
        scalar @groups,
        defined $utt2spk ? 'speakers' : 'lines', $count
    ) if @groups < $count;
    my @parts = map {
        [ @{$lines}[ sort { $a <=> $b } @{$_} ] ]
    } partition($count, @groups);
    @parts = $parts[ $job - $base ] if @job;

    if (@outputs && $outputs[0] ne '-') {
        my %sources_of = map {
            $_ => [ grep { -f } $table ]
        } @outputs;
        write_derived_files(\%sources_of, map { $outputs[$_] => $parts[$_] } 0 .. $#outputs);
    }
    else {
        print "$_\n" for @{ $parts[0] };
    }
};

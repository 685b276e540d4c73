#!/usr/bin/env perl
use strict;
use warnings;

use lib 'utils/lib';
use File::Basename  qw(dirname);
use File::Find      qw(find);
use List::Util      qw(first uniq);
use Ossicle::Corpus qw(write_set);
use Ossicle::Script qw(run_script fail_with_usage fail inform);
use Ossicle::Table  qw(each_record);

my $usage = <<'END';
Usage: utils/lib/librispeech_sets.pl CORPUS-DIR DATA-ROOT DEV-SETS TEST-SETS TRAIN-SETS
Reads LibriSpeech's sets, for utils/prepare_librispeech.sh. Spaces part the names in a list.
END

# An id is READER-CHAPTER-NUMBER. A chapter is the speaker, as it was recorded at one sitting.
sub read_chapter {
    my ($list) = @_;
    my @utterances;
    each_record(
        $list,
        sub {
            my ($id, $text, $place) = @_;
            my ($chapter, $reader) = $id =~ /^((\w+)-\w+)-\w+\z/
              or fail("$place: expected \"READER-CHAPTER-NUMBER WORDS\".");
            my $stem  = dirname($list) . "/$id";
            my $audio = first { -f } map { "$stem.$_" } qw(flac opus wav);
            fail("$place: there is no $stem.flac, .opus or .wav.") if !defined $audio;
            push @utterances,
              { id => $id, reader => $reader, speaker => $chapter, audio => $audio, text => $text };
        }
    );
    return @utterances;
}

sub read_set {
    my ($corpus, $name) = @_;
    fail("$corpus has no set $name. Check --corpus, and the options that choose the sets.")
      if !-d "$corpus/$name";
    my @lists;
    my $visit = sub { push @lists, $_ if m{/[^./][^/]*[.]trans[.]txt\z} };
    find({ wanted => $visit, no_chdir => 1, follow_fast => 1 }, "$corpus/$name");
    fail("$corpus/$name has no *.trans.txt in its folders.") if !@lists;
    return map { +{ %{$_}, set => $name } } map { read_chapter($_) } sort @lists;
}

sub read_sets {
    my ($corpus, $names) = @_;
    return map { read_set($corpus, $_) } split q{ }, $names;
}

# Writes each set among the utterances apart, if there are several, and says whether there were.
sub write_parts {
    my ($root, @utterances) = @_;
    my @names = uniq map { $_->{set} } @utterances;
    return 0 if @names < 2;
    for my $name (@names) {
        write_set("$root/" . $name =~ tr/-/_/r, grep { $_->{set} eq $name } @utterances);
    }
    return 1;
}

# The small sets are parts of the large ones, so sets of different names can overlap.
sub without {
    my ($name, $utterances, @held_out) = @_;
    my %is_held_out = map  { $_->{id} => 1 } @held_out;
    my @kept        = grep { !$is_held_out{ $_->{id} } } @{$utterances};
    inform(@{$utterances} - @kept . " utterances are left out of $name, as they are held out.")
      if @kept < @{$utterances};
    return @kept;
}

run_script $usage, sub {
    fail_with_usage() if @ARGV != 5;
    my ($corpus, $root, $dev_names, $test_names, $train_names) = @ARGV;
    my @train = read_sets($corpus, $train_names);
    my @dev   = read_sets($corpus, $dev_names);
    my @test  = read_sets($corpus, $test_names);
    if ($dev_names eq $test_names) {
        my $count  = 0;
        my %is_dev = map { $_ => ++$count % 2 } uniq map { $_->{reader} } @dev;
        @dev  = grep { $is_dev{ $_->{reader} } } @dev;
        @test = grep { !$is_dev{ $_->{reader} } } @test;
    }
    write_set("$root/train", without(train => \@train, @dev, @test));
    @dev = without(dev => \@dev, @test);
    write_set("$root/dev", @dev);
    write_parts($root, @dev);
    write_parts($root, @test) or write_set("$root/test", @test);
};

#!/usr/bin/env perl
use strict;
use warnings;

use lib 'utils/lib';
use Ossicle::Corpus qw(write_set);
use Ossicle::Files  qw(is_same_file);
use Ossicle::Script qw(run_script fail_with_usage fail);
use Ossicle::Table  qw(read_lines);

my $usage = <<'END';
Usage: local/make_sets.pl CORPUS-DIR DATA-ROOT
Turns THCHS-30 into DATA-ROOT/{train,dev,test}. CORPUS-DIR is data_thchs30, or holds it.
END

# A set's folder has the recordings, as SPEAKER_NUMBER.wav. Their transcripts are in data, with the
# words on the first of three lines.
sub read_set {
    my ($corpus, $name) = @_;
    opendir my $folder, "$corpus/$name"
      or fail("cannot read $corpus/$name: $!. THCHS-30 has the folders data, train, dev and test.");
    my @utterances;
    for my $file (sort readdir $folder) {
        my ($speaker, $number) = $file =~ /^([^._]+)_(\w+)[.]wav\z/ or next;

        # A4_56 becomes A04_056, as in Kaldi's recipe, whose files people compare with.
        $speaker =~ s/^([A-Z])([0-9])\z/${1}0$2/;
        my $id = sprintf '%s_%03s', $speaker, $number;
        fail("$corpus/$name/$file is a broken link. Unpack the corpus again.")
          if !-f "$corpus/$name/$file";
        my ($words) = read_lines("$corpus/data/$file.trn");
        push @utterances,
          { id => $id, speaker => $speaker, audio => "$corpus/$name/$file", text => $words // '' };
    }
    return \@utterances;
}

run_script $usage, sub {
    fail_with_usage() if @ARGV != 2;
    my ($corpus, $root) = @ARGV;
    $corpus .= '/data_thchs30' if -d "$corpus/data_thchs30";
    fail("the data directories would be written into the corpus. Keep it outside $root.")
      if is_same_file($corpus, $root);
    my %utterances_of = map { $_ => read_set($corpus, $_) } qw(train dev test);
    write_set("$root/$_", @{ $utterances_of{$_} }) for qw(train dev test);
};

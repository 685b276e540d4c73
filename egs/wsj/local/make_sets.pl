#!/usr/bin/env perl
use strict;
use warnings;

use lib 'utils/lib';
use File::Basename  qw(basename);
use File::Find      qw(find);
use List::Util      qw(first);
use Ossicle::Corpus qw(write_set);
use Ossicle::Files  qw(make_folder);
use Ossicle::Script qw(run_script fail_with_usage fail warning);
use Ossicle::Table  qw(each_line fields);

my $usage = <<'END';
Usage: local/make_sets.pl WSJ0-DIR WSJ1-DIR DATA-ROOT
Reads the discs' indices and transcripts, for local/prepare_data.sh.
END

# The disc, and the path on it.
my @SI84    = qw(11-13 wsj0/doc/indices/train/tr_s_wv1.ndx);
my @SI200   = qw(13-34 wsj1/doc/indices/si_tr_s.ndx);
my @EVAL92  = qw(11-13 wsj0/doc/indices/test/nvp/si_et_20.ndx);
my @DEV93   = qw(13-34 wsj1/doc/indices/h1_p0.ndx);
my @TRIGRAM = qw(13-32 wsj1/doc/lng_modl/base_lm/tcb20onp.z);

# The usual set-up leaves this speaker out.
my $LEFT_OUT = qr{^wsj0/si_tr_s/401/};

my %FULL_SIZE_OF = (train_si84 => 7138, train_si284 => 37_416, test_eval92 => 333, test_dev93 => 503);
my %SPELLING_OF = ('%PERCENT' => 'PERCENT', '.POINT' => 'POINT', '--DASH' => '-DASH');

# Each file's copies, by its path from wsj0/ or wsj1/ on, in lower case. That is all that copies of
# the corpus agree on: a disc's folder may be 13-34.1 or 13_34.1, or be left out.
my %copies_of;

sub index_folder {
    my ($corpus, $folder) = @_;
    my $visit = sub {
        return if !/[.](?:wv1|dot|ndx|z)\z/i;
        my $below  = lc substr $_, length $folder;
        my ($name) = "$corpus$below" =~ m{.*(?<![^/])(wsj[01]/.+)}s;
        my @disc   = m{.*/(1[13])[-_](\d+)[._]1/}s;
        push @{ $copies_of{$name} }, { path => $_, disc => join '-', @disc };
    };
    return find({ wanted => $visit, no_chdir => 1, follow_fast => 1, follow_skip => 2 }, $folder);
}

# Several discs can hold a file of one name, so the disc counts where the copy tells it.
sub on_disc {
    my ($disc, $name, $place) = @_;
    my @copies = sort { $a->{path} cmp $b->{path} } @{ $copies_of{$name} // [] }
      or fail(($place ? "$place: " : '')
        . "the discs have no $name, which belongs on $disc.1. "
        . '--wsj0 and --wsj1 must name folders that hold all of them.');
    return ((first { $_->{disc} eq $disc } @copies) // $copies[-1])->{path};
}

# The words that were said, for one token of a transcript.
sub clean_word {
    my ($word) = @_;
    $word =~ tr/a-z`\\/A-Z'/d;
    return           if $word =~ m{^(?:\[[</].*\]|\[.*[>/]\])\z};
    return '<NOISE>' if $word =~ /^\[.*\]\z/;

    # These mark a word as *mispronounced*, <withdrawn>, len:gthened, !stressed or cut~ off. Only
    # in the spoken name of a punctuation mark is the mark part of the word.
    $word =~ tr/*<>~//d;
    $word =~ s/(?!^:COLON|^!EXCLAMATION)[:!]//g;

    # A fragment has the part that was not said in brackets, as in MIS(TAKE)-.
    $word =~ s/\([A-Z']+\)//g;
    return if $word =~ /^[.]?\z/;
    return $SPELLING_OF{$word} // $word;
}

# A line is "words (id)". Only the files that are needed are read; the discs have many others.
sub read_transcripts {
    my ($dot, $text_of) = @_;
    return each_line(
        $dot,
        sub {
            my ($line, $place) = @_;
            my ($words, $id)   = $line =~ /^(.*)\((\w{8})\)\z/
              or fail("$place: expected \"words (utterance)\".");
            $text_of->{ lc $id } = join ' ',
              map { clean_word($_) } fields($words);
        }
    );
}

# The .dot files by their names. Of two with one name, that of the later disc holds.
sub index_transcripts {
    my @copies = map { @{ $copies_of{$_} } } grep { /[.]dot\z/ } keys %copies_of;
    return map { lc basename($_->{path}) => $_->{path} }
      sort { $a->{disc} cmp $b->{disc} or lc $a->{path} cmp lc $b->{path} } @copies;
}

# An utterance's transcript is in the .dot file of its first six characters and 00, on any disc.
sub transcript {
    my ($id, $place, $cache) = @_;
    $cache->{dots} //= { index_transcripts() };
    my $name = substr($id, 0, 6) . '00.dot';
    my $dot  = $cache->{dots}{$name} // fail("$place: the discs have no $name, for $id.");
    read_transcripts($dot, $cache->{texts}{$dot} = {}) if !$cache->{texts}{$dot};
    return $cache->{texts}{$dot}{$id} // fail("$place: $dot has no transcript of $id.");
}

# A line is 11_1_1:wsj0/si_tr_s/01i/01ic0201.wv1, in one index without the extension.
sub read_index {
    my ($index, $cache) = @_;
    my @utterances;
    each_line(
        $index,
        sub {
            my ($line, $place) = @_;
            return if $line =~ /^;/;
            my ($series, $disc, $stem) = lc($line) =~ m{^(\d+)_(\d+)_1:\s*/?(\S+?)(?:[.]wv1)?\z}
              or fail("$place: expected a line such as 11_1_1:wsj0/si_tr_s/01i/01ic0201.wv1.");
            return if $stem =~ $LEFT_OUT;
            my $id = basename($stem);
            push @utterances,
              {
                id      => $id,
                speaker => substr($id, 0, 3),
                audio   => on_disc("$series-$disc", "$stem.wv1", $place),
                text    => transcript($id, $place, $cache),
              };
        }
    );
    return @utterances;
}

run_script $usage, sub {
    fail_with_usage() if @ARGV != 3;
    my ($wsj0, $wsj1, $root) = @ARGV;
    index_folder(wsj0 => $wsj0);
    index_folder(wsj1 => $wsj1);
    my $trigram = on_disc(@TRIGRAM);
    my %cache;
    my ($si84, $si200, $eval92, $dev93) =
      map { [ read_index(on_disc(@{$_}), \%cache) ] } \(@SI84, @SI200, @EVAL92, @DEV93);

    # Noises are learnt, but not scored.
    $_->{text} = join ' ', grep { $_ ne '<NOISE>' } fields($_->{text}) for @{$eval92}, @{$dev93};
    my %sets = (
        train_si84  => $si84,
        train_si284 => [ @{$si84}, @{$si200} ],
        test_eval92 => $eval92,
        test_dev93  => $dev93
    );

    # The corpus is licensed, so a site may keep it from some of its users.
    make_folder("$root/$_", $wsj0, $wsj1) for 'local', keys %sets;
    for my $name (sort keys %sets) {
        write_set("$root/$name", @{ $sets{$name} });
        warning("$name should have $FULL_SIZE_OF{$name} utterances, so results will not compare.")
          if @{ $sets{$name} } != $FULL_SIZE_OF{$name};
    }
    unlink "$root/local/tg.z";
    symlink $trigram, "$root/local/tg.z" or fail("cannot make the link $root/local/tg.z: $!");
};

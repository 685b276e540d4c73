package Ossicle::Launcher::Range;

# Finds where a job's number belongs in an argument.
#
# The range's name stands for the number anywhere, even within a word, as in Kaldi. The exception is
# the name of a folder that exists: /home/JOBS is the user's, while split4/JOB is there only as
# split4/1 and so on.

use strict;
use warnings;

use Exporter   qw(import);
use List::Util qw(all any);

our @EXPORT_OK = qw(split_at_name);

# What can lie beside a path in an argument, as in --x=ark,scp:a,b or "gunzip -c a|".
my $BESIDE_PATH = qr/[\s=:,'"<>|&;()]/;

# The pieces of $word between the places where a number goes.
sub split_at_name {
    my ($word, $name, @numbers) = @_;
    my ($start, @pieces) = (0);
    while ($word =~ /$name/g) {
        my ($at, $end) = ($-[0], $+[0]);
        next if _is_in_folder_name(substr($word, 0, $at), $name, substr($word, $end), @numbers);
        push @pieces, substr $word, $start, $at - $start;
        $start = $end;
    }
    return (@pieces, substr $word, $start);
}

# A path may itself hold spaces or commas, so every place where it could begin and end is tried.
sub _is_in_folder_name {
    my ($before, $name, $after, @numbers) = @_;
    my ($line) = $before =~ /(.*)\z/;
    my ($rest) = $after  =~ m{^([^/\n]*/?)};
    my @heads  = ($line, $line =~ /$BESIDE_PATH(?=(.*))/g);
    my @tails  = $rest;
    push @tails, substr $rest, 0, $-[0] while $rest =~ /$BESIDE_PATH/g;
    for my $head (@heads) {
        return 1 if any { _is_users_folder($head, $name, $_, @numbers) } @tails;
    }
    return 0;
}

sub _is_users_folder {
    my ($head, $name, $tail, @numbers) = @_;
    return 0 if "$head$tail" eq '' || !-d "$head$name$tail";

    # A stray split4/JOB beside all the numbered folders must not become every job's input.
    my $is_whole_name = $head =~ m{(?:^|/)\z} && $tail =~ m{^/?\z};
    return !($is_whole_name && all { -d "$head$_" } @numbers);
}

1;

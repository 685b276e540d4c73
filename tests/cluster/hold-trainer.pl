#!/usr/bin/env perl

# Usage: hold-trainer.pl TRAINER ARGUMENT...
#
# Becomes the trainer, but keeps a run of a few seconds from ending before a test has interrupted
# it. After two epochs, if a file hold.* can be removed, this makes the file "held" and stops
# reading the trainer's log until USR1 comes, or a file "release". The trainer then blocks within
# some twenty epochs.

use strict;
use warnings;

use Fcntl       qw(F_SETPIPE_SZ);
use List::Util  qw(any);
use Time::HiRes qw(sleep);

pipe my $reader, my $writer or die "cannot make a pipe: $!\n";
fcntl $writer, F_SETPIPE_SZ, 4096 or die "cannot shrink the pipe: $!\n";
if (fork // die "cannot fork: $!\n") {
    open STDERR, '>&', $writer or die "cannot redirect the log: $!\n";
    exec @ARGV or die "cannot run $ARGV[0]: $!\n";
}

close $writer;
binmode $reader, ':pop';    # No buffer, which would let the trainer run further ahead.
my ($epochs, $is_warned) = (0, 0);
local $SIG{USR1} = sub { $is_warned = 1 };
while (defined(my $line = <$reader>)) {
    print {*STDERR} $line;
    next if $line !~ m{ epoch \d+/} || ++$epochs != 2 || !any { unlink } glob 'hold.*';
    open my $sign, '>', 'held' or die "cannot write held: $!\n";
    close $sign;
    sleep 0.1 while !$is_warned && !unlink 'release';
}

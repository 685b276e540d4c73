#!/usr/bin/env perl
use strict;
use warnings;

use FindBin qw($RealBin);
use lib $RealBin;
use Ossicle::Script   qw(run_script set_program_name fail_with_usage);
use Ossicle::TextFile qw(line_reader);

my $usage = <<'END';
Usage: read_text.pl SCRIPT FILE...
Does the work of read_text in utils/common.sh, for the script of that name.
END

run_script $usage, sub {
    set_program_name(shift @ARGV // fail_with_usage());
    for my $path (@ARGV ? @ARGV : '-') {
        my $next_lines = line_reader($path);
        while (my $lines = $next_lines->()) { print "$_\n" for @{$lines} }
    }
};

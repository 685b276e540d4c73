#!/usr/bin/env perl
use strict;
use warnings;

use FindBin qw($RealBin);
use lib "$RealBin/lib";
use Ossicle::Script qw(run_script parse_options fail_with_usage fail);
use Ossicle::Table  qw(each_line each_record fields);

my $usage = <<'END';
Usage: utils/filter_scp.pl [--exclude] [-f FIELD] ID-LIST [TABLE]
Prints the lines of TABLE whose id begins a line of ID-LIST.
  --exclude   print the other lines instead
  -f FIELD    the field of TABLE that holds the id, counted from 1 (default: 1)
Example: utils/filter_scp.pl data/dev/utt2spk data/all/text
END

run_script $usage, sub {
    parse_options('exclude' => \my $exclude, 'f=i' => \(my $field = 1));
    fail_with_usage() if @ARGV < 1 || @ARGV > 2 || $field < 1;
    my ($list, $table) = (@ARGV, '-');
    fail('the list and the table cannot both be the standard input.') if "$list$table" eq '--';

    my %listed;
    each_record($list, sub { $listed{ $_[0] } = 1 });
    each_line(
        $table,
        sub {
            my ($line, $place) = @_;
            my $id = (fields($line))[ $field - 1 ] // fail("$place: there is no field $field.");
            print join(' ', fields($line, 2)), "\n" if $listed{$id} xor $exclude;
        }
    );
};

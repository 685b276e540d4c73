#!/usr/bin/env perl
use strict;
use warnings;

use FindBin qw($RealBin);
use lib $RealBin;
use Ossicle::Files            qw(write_derived_files refuse_to_replace);
use Ossicle::Report::Decoding qw(decoding_sections decoding_sources);
use Ossicle::Report::Html     qw(page);
use Ossicle::Report::Training qw(training_sections);
use Ossicle::Script           qw(run_script set_program_name fail_with_usage fail);

my $usage = <<'END';
Usage: report.pl EXP-DIR PAGE
Does the work of steps/report.sh.
END

run_script $usage, sub {
    fail_with_usage() if @ARGV != 2;
    my ($dir, $path) = @ARGV;
    set_program_name('report.sh');
    my @sections = (training_sections("$dir/metrics.jsonl"), decoding_sections($dir));
    fail("$dir has no finished epoch in a metrics.jsonl, and no scored decode directory.")
      if !@sections;

    # The page quotes transcripts.
    my @sources = ($dir, "$dir/metrics.jsonl", decoding_sources($dir));
    refuse_to_replace([$path], \@sources);
    write_derived_files({ $path => \@sources }, $path => [ page($dir, @sections) ]);
};

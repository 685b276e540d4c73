#!/usr/bin/env perl
use strict;
use warnings;

use FindBin qw($RealBin);
use lib $RealBin;
use Ossicle::Files            qw(write_derived_files refuse_to_replace);
use Ossicle::Report::Decoding qw(decoding_sections overlaid_decoding decoding_sources);
use Ossicle::Report::Html     qw(page);
use Ossicle::Report::Settings qw(settings_section overlaid_settings);
use Ossicle::Report::Training qw(training_sections overlaid_training);
use Ossicle::Script           qw(run_script set_program_name fail_with_usage fail);

my $usage = <<'END';
Usage: report.pl EXP-DIR... PAGE
Does the work of steps/report.sh.
END

run_script $usage, sub {
    fail_with_usage() if @ARGV < 2;
    my $path = pop @ARGV;
    my @dirs = @ARGV;
    set_program_name('report.sh');
    my @sections;
    for my $dir (@dirs) {
        @sections = (training_sections("$dir/metrics.jsonl"), decoding_sections($dir))
          or fail("$dir has no finished epoch in a metrics.jsonl, and no scored decode directory.");
    }
    @sections =
      @dirs == 1
      ? (@sections, settings_section(@dirs))
      : (overlaid_training(@dirs), overlaid_decoding(@dirs), overlaid_settings(@dirs));

    # The page quotes transcripts.
    my @sources = map { ($_, "$_/metrics.jsonl", decoding_sources($_)) } @dirs;
    refuse_to_replace([$path], \@sources);
    write_derived_files({ $path => \@sources }, $path => [ page(join(', ', @dirs), @sections) ]);
};

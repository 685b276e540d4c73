#!/usr/bin/env perl
use strict;
use warnings;

use FindBin qw($RealBin);
use lib $RealBin;
use Ossicle::DataDir::Check  qw(validate_data);
use Ossicle::DataDir::Fix    qw(fix_data);
use Ossicle::DataDir::Merge  qw(copy_data combine_data);
use Ossicle::DataDir::Split  qw(split_data);
use Ossicle::DataDir::Subset qw(subset_data hold_out_data exclude_data);
use Ossicle::Import          qw(import_data);
use Ossicle::Script          qw(run_script set_program_name fail_with_usage);

my $usage = <<'END';
Usage: data_dir.pl SCRIPT ARGUMENT...
Does the work of the data-directory script of that name, which has checked the arguments.
END

my %WORK_OF = (
    'combine_data.sh'          => \&combine_data,
    'copy_data_dir.sh'         => \&copy_data,
    'exclude_data.sh'          => \&exclude_data,
    'fix_data_dir.sh'          => \&fix_data,
    'import_data.sh'           => \&import_data,
    'split_data.sh'            => \&split_data,
    'subset_data_dir.sh'       => \&subset_data,
    'subset_data_dir_tr_cv.sh' => \&hold_out_data,
    'validate_data_dir.sh'     => \&validate_data,
);

run_script $usage, sub {
    my ($script, @arguments) = @ARGV;
    my $work = $WORK_OF{ $script // '' } // fail_with_usage();
    set_program_name($script);
    $work->(@arguments);
};

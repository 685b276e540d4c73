package Ossicle::Launcher::JobFolder;

# What a launcher leaves on the shared disk for a job that runs on another host.

use strict;
use warnings;

use Cwd                            qw(getcwd);
use Exporter                       qw(import);
use File::Basename                 qw(basename dirname);
use Ossicle::Launcher::CommandLine qw(quote_words);
use Ossicle::Script                qw(fail);
use Ossicle::Table                 qw(make_folder);

our @EXPORT_OK = qw(job_name make_job_folder script_preamble);

# Grid Engine takes neither a digit first nor most punctuation in a name.
sub job_name {
    my ($log) = @_;
    my $name  = basename($log) =~ s/(?:\.\d+)?\.log\z//r =~ tr/A-Za-z0-9_./_/cr;
    return $name =~ /^[A-Za-z]/ ? $name : "job$name";
}

# Returns a new folder under q/, beside the log, where no earlier run can have left anything.
sub make_job_folder {
    my ($log)  = @_;
    my $folder = sprintf '%s/q/%s.%d.%08x', dirname($log), job_name($log), $$, rand 2**32;

    # A script holds part of the user's environment, which is no one else's to read.
    make_folder(dirname($folder));
    mkdir $folder, oct 700 or fail("cannot make the folder $folder: $!");
    return $folder;
}

# The first lines of a job's script. The job must find the same programs, though ssh and most sites
# pass on little of the environment, and a login shell resets even the PATH and the umask.
sub script_preamble {
    my @names = grep { /^(?:NCCL_|OSSICLE_(?!PROGRESS_FD\z))/ } sort keys %ENV;
    return (
        '#!/usr/bin/env bash',
        'export ' . quote_words(map { "$_=$ENV{$_}" } @names, 'PATH') . ':"$PATH"',
        sprintf('umask %03o', umask),
        'cd ' . quote_words(getcwd()) . ' || exit 1',
    );
}

1;

package Ossicle::Launcher::JobScript;

# The script of one submission. It lies in a new folder under q/, beside the first job's log, so that
# no earlier run can have left a marker there.

use strict;
use warnings;

use Cwd                            qw(getcwd);
use File::Basename                 qw(basename dirname);
use File::Path                     qw(remove_tree);
use FindBin                        qw($RealBin);
use Ossicle::Launcher::CommandLine qw(quote_words);
use Ossicle::Script                qw(fail);
use Ossicle::Table                 qw(make_folder write_files);

sub new {
    my ($class, $scheduler, @jobs) = @_;

    # Grid Engine takes neither a digit first nor most punctuation in a name.
    my $name = basename($jobs[0]{log}) =~ s/(?:\.\d+)?\.log\z//r =~ tr/A-Za-z0-9_./_/cr;
    $name = "job$name" if $name !~ /^[A-Za-z]/;
    my $folder = sprintf '%s/q/%s.%d.%08x', dirname($jobs[0]{log}), $name, $$, rand 2**32;
    my $self   = bless { name => $name, folder => $folder }, $class;

    # The script holds part of the user's environment, which is no one else's to read.
    make_folder(dirname($folder));
    mkdir $folder, oct 700 or fail("cannot make the folder $folder: $!");
    write_files($self->path => [ $self->_lines($scheduler, @jobs) ]);
    return $self;
}

sub name   { my ($self) = @_; return $self->{name} }
sub folder { my ($self) = @_; return $self->{folder} }
sub path   { my ($self) = @_; return "$self->{folder}/job.sh" }
sub marker { my ($self, $task) = @_; return "$self->{folder}/$task.done" }
sub remove { my ($self) = @_; return remove_tree($self->{folder}, { error => \my $ignored }) }

# A submit command that timed out may have queued the job all the same, and a second one must not
# run beside it. The job and the launcher both try to make this link, which only one of them can.
sub _claim { my ($self) = @_; return "$self->{folder}/claim" }

# Keeps the script from ever running. If it has already begun, returns the id of that job.
sub withdraw {
    my ($self) = @_;
    symlink 'withdrawn', $self->_claim;
    my ($id) = (readlink($self->_claim) // '') =~ /^job-([0-9]+)\z/;
    return $id;
}

sub _lines {
    my ($self, $scheduler, @jobs) = @_;
    my $task  = @jobs > 1 ? '$' . $scheduler->task_variable : 1;
    my $claim = quote_words($self->_claim);
    my @cases =
      map {
        "  $_) set -- "
          . quote_words($self->marker($_), @{ $jobs[ $_ - 1 ] }{qw(log command)}) . ' ;;'
      } 1 .. @jobs;

    # The job must find the same programs, though sites pass on little of the environment, and
    # Grid Engine's login shell resets even the PATH. It resets the umask too.
    my @settings = map { "$_=$ENV{$_}" } grep { /^OSSICLE_/ } sort keys %ENV;
    return (
        '#!/usr/bin/env bash',
        'export ' . quote_words(@settings, "PATH=$ENV{PATH}") . ':"$PATH"',
        sprintf('umask %03o', umask),
        'cd ' . quote_words(getcwd()) . ' || exit 1',
        'ln -sT "job-' . $scheduler->job_id . "\" $claim 2>/dev/null ||",
"  [[ -d ${\ quote_words($self->{folder})} && \$(readlink $claim) != withdrawn ]] || exit 1",
        "case $task in",
        @cases,
        'esac',
        'exec bash ' . quote_words("$RealBin/lib/run_queued_job.sh") . ' "$1" "$3" >>"$2" 2>&1',
    );
}

1;

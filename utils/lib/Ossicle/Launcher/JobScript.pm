package Ossicle::Launcher::JobScript;

# The script of one submission, and the markers of its jobs, in a folder of their own.

use strict;
use warnings;

use File::Path                     qw(remove_tree);
use FindBin                        qw($RealBin);
use Ossicle::Launcher::CommandLine qw(quote_words);
use Ossicle::Launcher::JobFolder   qw(job_name make_job_folder script_preamble);
use Ossicle::Table                 qw(write_files);

sub new {
    my ($class, $scheduler, @jobs) = @_;
    my $log  = $jobs[0]{log};
    my $self = bless { name => job_name($log), folder => make_job_folder($log) }, $class;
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
    return (
        script_preamble(),
        'ln -sT "job-' . $scheduler->job_id . "\" $claim 2>/dev/null ||",
"  [[ -d ${\ quote_words($self->{folder})} && \$(readlink $claim) != withdrawn ]] || exit 1",
        "case $task in",
        @cases,
        'esac',
        'exec bash ' . quote_words("$RealBin/lib/run_queued_job.sh") . ' "$1" "$3" >>"$2" 2>&1',
    );
}

1;

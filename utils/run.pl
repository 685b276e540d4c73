#!/usr/bin/env perl
use strict;
use warnings;

use FindBin qw($RealBin);
use lib "$RealBin/lib";
use List::Util                     qw(any max);
use Ossicle::Launcher::CommandLine qw(in_ranks mpirun_for);
use Ossicle::Launcher::Driver      qw(launch);
use Ossicle::Launcher::GpuPool     ();
use Ossicle::Launcher::Hosts       ();
use Ossicle::Launcher::Local       ();
use Ossicle::Launcher::Process     qw(is_on_path output_of);
use Ossicle::Script                qw(run_script fail);
use POSIX                          ();

my $usage = <<'END';
Usage: utils/run.pl [OPTIONS] [JOB=1:N] LOG-FILE COMMAND...
Runs a command on this machine and logs its output. With a range it runs one job for each number,
which replaces JOB in the log's name and in the command. It fails if any job does.
  --num-ranks N      above 1, each job is an MPI job of N ranks, under mpirun (default: 1)
  --hosts LIST       start those ranks through ssh on these hosts, each with its most ranks, as in
                     gpu1:8,gpu2:8. Hosts that are unfit are left out (default: this machine)
  --host-timeout S   end the job when a host has been silent for so long (default: 60)
  --host-wait S      with --resumable, then wait so long for enough hosts (default: 1800)
  --num-threads N    threads that each rank uses (default: 1)
  --gpu N            GPUs for each rank. A job gets its own, and waits for its turn (default: 0)
  --max-jobs-run N   jobs at once (default: as many as the usable cores hold, or the free GPUs)
  --pick WHICH       all (default); failed: skip the jobs whose logs show success;
                     incomplete: skip those that failed too
  --follow BOOL      also show the jobs' output as it comes (default: false)
  --resumable BOOL   exit with 75, not 1, if jobs stopped unfinished (default: false)
Options for a scheduler, such as --mem, are accepted and have no effect.
Example: utils/run.pl JOB=1:4 exp/log/count.JOB.log cat data/split4/JOB/text \| wc -w
END

sub usable_cores {
    my (undef, $text) = output_of("$RealBin/lib/usable_cores.sh");
    return $text =~ /^([0-9]+)\z/m ? $1 : fail("cannot count the cores: $text");
}

# The variables for Open MPI that the user has not set.
sub local_mpi_environment {
    my ($is_crowded) = @_;
    my %wanted = (

        # Without this, Open MPI cannot start on a machine that has no network.
        OMPI_MCA_oob_tcp_if_include => 'lo',

        # A rank that waits must not spin on a core that another needs.
        $is_crowded ? (OMPI_MCA_mpi_yield_when_idle => 1) : (),
    );
    delete $wanted{OMPI_MCA_oob_tcp_if_include} if defined $ENV{OMPI_MCA_oob_tcp_if_exclude};
    return map { $_ => $ENV{$_} // $wanted{$_} } keys %wanted;
}

sub run_processes {
    my ($request, $fitting, %settings) = @_;
    my $options = $request->{options};
    return Ossicle::Launcher::Local->new(
        %settings,
        slots    => $options->{max_jobs_run} // max(1, int $fitting),
        threads  => $options->{num_ranks} * $options->{num_threads},
        is_mpi   => $options->{num_ranks} > 1,
        follow   => $request->{follow},
        progress => POSIX::isatty(2),
    )->run(@{ $request->{jobs} });
}

sub run_here {
    my ($request) = @_;
    my @jobs      = @{ $request->{jobs} };
    my %options   = %{ $request->{options} };
    my $ranks     = $options{num_ranks};
    my $fitting   = usable_cores() / ($ranks * $options{num_threads});

    local %ENV = (%ENV, $ranks > 1 ? local_mpi_environment($fitting < 1) : ());
    if ($ranks > 1) {
        my $mpirun = join ' ', mpirun_for($ranks), "--host localhost:$ranks --oversubscribe";
        $_->{command} = in_ranks($mpirun, $_->{command}) for @jobs;
    }
    my $gpus;
    if ($options{gpu} > 0) {
        $gpus    = Ossicle::Launcher::GpuPool->find($ranks * $options{gpu});
        $fitting = $gpus ? @jobs : 1;
    }
    return run_processes($request, $fitting, gpus => $gpus);
}

# This machine's GPUs say nothing of theirs, so each rank picks a free one itself.
sub run_on_hosts {
    my ($request) = @_;
    my @jobs      = @{ $request->{jobs} };
    my $hosts     = Ossicle::Launcher::Hosts->new(%{ $request->{options} });
    my $signal    = $hosts->run(sub { run_processes($request, 1, is_stuck => shift) }, @jobs);
    $hosts->await_enough if $request->{resumable} && any { $_->{interrupted} } @jobs;
    return $signal;
}

sub run_jobs {
    my ($request) = @_;
    my $options = $request->{options} =
      { num_ranks => 1, num_threads => 1, gpu => 0, %{ $request->{options} } };
    return run_here($request) if $options->{num_ranks} == 1;

    fail('--num-ranks needs mpirun, which is not on the PATH. Install Open MPI (openmpi-bin).')
      if !is_on_path('mpirun');

    # Within a scheduler's job too, the ranks belong where we put them.
    local $ENV{OMPI_MCA_ras} = $ENV{OMPI_MCA_ras} // '^slurm,gridengine';
    return defined $options->{hosts} ? run_on_hosts($request) : run_here($request);
}

run_script $usage, sub { launch(\&run_jobs) };

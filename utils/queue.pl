#!/usr/bin/env perl
use strict;
use warnings;

use File::Basename qw(basename);
use FindBin        qw($RealBin);
use lib "$RealBin/lib";
use List::Util                     qw(all first none);
use Ossicle::Launcher::CommandLine qw(in_ranks);
use Ossicle::Launcher::Driver      qw(launch check_options);
use Ossicle::Launcher::GridEngine  ();
use Ossicle::Launcher::Process     qw(is_on_path);
use Ossicle::Launcher::Queue       ();
use Ossicle::Launcher::QueueConfig ();
use Ossicle::Launcher::Slurm       ();
use Ossicle::Script                qw(run_script fail);

# slurm.pl is a link to this file.
my $name           = basename($0);
my $is_slurm_pl    = $name eq 'slurm.pl';
my $default_config = $is_slurm_pl ? 'conf/slurm.conf' : 'conf/queue.conf';

my $usage = <<"END";
Usage: utils/$name [OPTIONS] [JOB=1:N] LOG-FILE COMMAND...
Runs a command under Grid Engine or Slurm, logs its output and waits. With a range it runs one job
for each number, which replaces JOB in the log's name and in the command. It fails if any job does.
  --config FILE        maps options to the site's (default: $default_config, or built in)
  --num-ranks N        above 1, each job is an MPI job of N ranks (default: 1)
  --num-threads N      threads that each rank uses (default: 1)
  --gpu N              GPUs for each rank (default: 0)
  --mem SIZE           memory, such as 4G; by default for each thread
  --time H:MM:SS       the time limit
  --max-jobs-run N     jobs at once
  --KEY VALUE          any other option that the configuration describes
  -X VALUE             passed to qsub or sbatch
  --pick WHICH         all (default); failed: skip the jobs whose logs show success;
                       incomplete: skip those that failed too
  --follow BOOL        also show the jobs' output as it comes (default: false)
  --resumable BOOL     send the jobs USR1 before their time limit, and exit with 75, not 1, if
                       they stopped unfinished (default: false)
  --warning-time S     that many seconds before (default: 120, or a quarter of a short limit)
  --mpi WAY            on Slurm: mpirun, or a plug-in of srun (default: pmix, where Slurm has it)
  --marker-wait S      for a job that left the queue to prove how it ended (default: 60)
  --scheduler-wait S   for a scheduler, or a job's host, that does not answer (default: 1800)
Example: utils/$name --mem 2G JOB=1:4 exp/log/count.JOB.log cat data/split4/JOB/text \\| wc -w
END

my ($GRID_ENGINE, $SLURM) = map { "Ossicle::Launcher::$_" } qw(GridEngine Slurm);
my $CURE = 'Without a scheduler, use utils/run.pl in cmd.sh.';

sub scheduler_on_path {

    # Slurm and PBS have a qsub too, but no qconf.
    return $GRID_ENGINE if !$is_slurm_pl && all { is_on_path($_) } qw(qsub qconf);
    return $SLURM       if is_on_path('sbatch');
    return $GRID_ENGINE if is_on_path('qsub');
    return fail("neither Grid Engine's qsub nor Slurm's sbatch is on the PATH. $CURE");
}

# The scheduler's class, and the site's configuration if it has one.
sub find_scheduler {
    my ($path) = @_;
    $path //= $default_config if -e $default_config;
    if (!defined $path) {
        my $class = scheduler_on_path();
        return $class if $class ne $SLURM || !-e 'conf/slurm.conf';
        $path = 'conf/slurm.conf';
    }
    my $config  = Ossicle::Launcher::QueueConfig->from_file($path);
    my $program = ($config->command)[0] // '';
    fail("$path submits with $program, which is not on the PATH. $CURE") if !is_on_path($program);
    my $class = first { index(basename($program), ($_->programs)[0]) >= 0 } $GRID_ENGINE, $SLURM;
    return ($class // scheduler_on_path(), $config);
}

sub run_in_queue {
    my ($request) = @_;
    my @jobs = @{ $request->{jobs} };
    my ($class, $config) = find_scheduler(delete $request->{options}{config});
    my (undef, @needed) = $class->programs;
    is_on_path($_) or fail("$_ is needed to watch jobs, and is not on the PATH. $CURE") for @needed;

    my %options = (
        num_threads    => 1,
        gpu            => 0,
        marker_wait    => 60,
        scheduler_wait => 1800,
        $config ? $config->defaults : (), %{ $request->{options} },
    );
    check_options(\%options);
    my %waits     = map { $_ => delete $options{$_} } qw(marker_wait scheduler_wait);
    my $scheduler = $class->new(
        config => $config,
        (map { $_ => $request->{$_} } qw(passed_on resumable)),
        (map { $_ => delete $options{$_} } qw(mpi warning_time)),
    );
    $scheduler->plan(%options);

    if (my $mpi_launcher = $scheduler->{mpi_launcher}) {
        $_->{command} = in_ranks($mpi_launcher, $_->{command}) for @jobs;
    }

    my $threads = ($options{num_ranks} // 1) * $options{num_threads};
    my $largest = @jobs > 1 ? $scheduler->largest_array : 1;
    while (my @array = splice @jobs, 0, $largest) {
        my $signal = Ossicle::Launcher::Queue->new(
            %waits,
            scheduler => $scheduler,
            threads   => $threads,
            follow    => $request->{follow},
        )->run(@array);
        return $signal if $signal;

        # Whoever cancelled this array meant the later ones too.
        next if none { $_->{abort_reason} && !$_->{interrupted} } @array;
        $_->{abort_reason} = 'was not submitted' for splice @jobs;
    }
    return;
}

run_script $usage, sub { launch(\&run_in_queue) };

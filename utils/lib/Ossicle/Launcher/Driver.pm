package Ossicle::Launcher::Driver;

# What all launchers do before and after their jobs run.

use strict;
use warnings;

use Exporter                       qw(import);
use List::Util                     qw(all);
use Ossicle::Launcher::CommandLine qw(parse_command_line);
use Ossicle::Launcher::Log         qw(logged_status last_lines);
use Ossicle::Script                qw(fail inform warning);

our @EXPORT_OK = qw(launch check_options);

# Enough to hold a rank's error as well as what mpirun says after it.
my $LOG_LINES_SHOWN = 25;

# EX_TEMPFAIL, from a job or a launcher: the work is not done, and the same command carries it on.
my $UNFINISHED = 75;

# What srun and mpirun tell a task of its place among others. The launcher may be such a task, as
# under srun --pty, but its jobs are not.
my $PLACE_IN_MPI  = qr/OMPI_COMM_WORLD_ | PMIX_(?:RANK|NAMESPACE|SERVER_)/x;
my $PLACE_OF_TASK = qr/^(?:SLURM_STEP_NUM_TASKS|$PLACE_IN_MPI)/;

my $POSITIVE = [ qr/[1-9][0-9]*/, 'a positive integer' ];
my $SECONDS  = [ qr/[0-9]+/,      'a number of seconds' ];
my $BOOLEAN  = [ qr/true|false/,  'true or false' ];
my %RULE_OF  = (
    (map { $_ => $POSITIVE } qw(host_timeout max_jobs_run num_ranks num_threads)),
    (map { $_ => $SECONDS } qw(host_wait marker_wait scheduler_wait warning_time)),
    (map { $_ => $BOOLEAN } qw(follow resumable)),
    gpu  => [ qr/[0-9]+/,                'a number of GPUs' ],
    pick => [ qr/all|failed|incomplete/, 'all, failed or incomplete' ],
);

# Reads @ARGV, and calls $run with the request of CommandLine.pm, to which the truth of {follow} and
# {resumable} is added. $run returns the name of the signal that cancelled it, if one did, and sets
# in each job either or both of
#   code          the command's exit status
#   abort_reason  why the job did not end by itself, as in "was cancelled"
# and where they apply
#   warned        the job was sent USR1 or USR2
#   interrupted   neither the job nor the user caused the abort, as at a time limit
sub launch {
    my ($run)   = @_;
    my $request = parse_command_line(@ARGV);
    my $options = $request->{options};
    my @jobs    = @{ $request->{jobs} };
    check_options($options);
    $request->{$_} = (delete $options->{$_} // '') eq 'true' for qw(follow resumable);
    $request->{jobs} = [ _pick(delete $options->{pick} // 'all', @jobs) ];

    delete local @ENV{ grep { $_ =~ $PLACE_OF_TASK } keys %ENV };
    if (my $signal = @{ $request->{jobs} } && $run->($request)) {
        warning("cancelled the jobs on SIG$signal.");

        # A shell stops its script on Ctrl-C only if the command died of that signal.
        local $SIG{$signal} = 'DEFAULT';
        kill $signal, $$;
    }
    return _report($request, @jobs);
}

sub check_options {
    my ($options) = @_;
    for my $key (grep { $RULE_OF{$_} } sort keys %{$options}) {
        my ($pattern, $meaning) = @{ $RULE_OF{$key} };
        fail(sprintf '--%s takes %s, not "%s".', $key =~ tr/_/-/r, $meaning, $options->{$key})
          if $options->{$key} !~ /^$pattern\z/;
    }
    return;
}

# The jobs to run. The others keep the {code} that their logs give.
sub _pick {
    my ($pick, @jobs) = @_;
    for my $job ($pick eq 'all' ? () : @jobs) {
        my $code = logged_status($job->{log});
        $job->{code} = $code if !$code || $pick eq 'incomplete';
    }
    return grep { !defined $_->{code} } @jobs;
}

sub _is_unfinished {
    my ($job) = @_;
    return $job->{interrupted} if $job->{abort_reason};

    # A warning kills a program that has not yet set up its handler.
    return $job->{code} == $UNFINISHED || ($job->{warned} && $job->{code} > 128);
}

sub _report {
    my ($request, @jobs) = @_;
    my @failed = grep { $_->{code} || $_->{abort_reason} } @jobs or return;
    my ($log, $code, $abort_reason) = @{ $failed[0] }{qw(log code abort_reason)};
    my $who = @jobs == 1 ? 'the job' : @failed . ' of ' . @jobs . ' jobs';
    if ($request->{resumable} && all { _is_unfinished($_) } @failed) {
        inform("$who stopped unfinished" . ($abort_reason ? ": it $abort_reason." : '.'));
        exit $UNFINISHED;
    }
    my $message =
       !$abort_reason ? "$who failed, with status $code."
      : @jobs == 1    ? "$who failed: it $abort_reason."
      :                 "$who failed: the first $abort_reason.";
    fail("$message See $log") if $request->{follow} && @jobs == 1;
    my $tail = join "\n", map { "  | $_" } last_lines($log, $LOG_LINES_SHOWN);
    return fail("$message The end of $log:\n$tail");
}

1;

package Ossicle::Launcher::Local;

# Runs jobs on this machine, each in a process group of its own, so that it can be cancelled whole.

use strict;
use warnings;

use Fcntl                      qw(F_SETFD);
use List::Util                 qw(none);
use Ossicle::Launcher::Log     qw(begin_log end_log echo_log);
use Ossicle::Launcher::Process qw(fork_group cancelling_signals start_watchdog);
use POSIX                      qw(WNOHANG);
use Time::HiRes                qw(sleep);

my $POLL_SECONDS = 0.05;

# Time for a cancelled job to save its state, before it is killed.
my $GRACE_SECONDS = 10;

# Time for a job that seems stuck to end after all.
my $STUCK_SECONDS = 2;

# Settings: slots (jobs at once), gpus (a GpuPool, if jobs need them), threads (for the accounting
# line), is_mpi, follow (echo the jobs' output), progress (let one job at a time draw its bar on our
# standard error) and perhaps is_stuck (a function that tells a job which may never end by itself).
sub new {
    my ($class, %settings) = @_;
    return bless { %settings, running => {} }, $class;
}

# Runs the jobs, as Driver.pm asks.
sub run {
    my ($self, @waiting) = @_;
    my $signal;
    my @fatal = cancelling_signals();
    local @SIG{@fatal}        = (sub { $signal //= shift }) x @fatal;
    local $SIG{CHLD}          = sub { };                              # Only to cut the sleep short.
    local $SIG{TSTP}          = sub { $self->_suspend };
    local @SIG{qw(USR1 USR2)} = (sub { $self->_forward_signal(shift) }) x 2;

    $self->{notify_watchdog} = start_watchdog(
        sub {
            _terminate(sub { 0 }, @_);
        }
    );
    while (!$signal && (@waiting || %{ $self->{running} })) {
        $self->_start(shift @waiting) while @waiting && $self->_reserve_resources($waiting[0]);
        $self->_reap or sleep $POLL_SECONDS;
        $self->_kill_stuck_jobs if $self->{is_stuck};
    }
    if ($signal) {
        $self->{cancelling} = 1;
        _terminate(sub { $self->_reap }, keys %{ $self->{running} });
    }
    $self->{notify_watchdog}->($_) for keys %{ $self->{running} };
    $self->{notify_watchdog}->();
    return $signal;
}

# Looks once a second. TERM would only make an mpirun that is already ending crash.
sub _kill_stuck_jobs {
    my ($self) = @_;
    return if time == ($self->{last_look} // 0);
    $self->{last_look} = time;
    for my $pid (keys %{ $self->{running} }) {
        my $job = $self->{running}{$pid};
        kill '-KILL', $pid if $self->{is_stuck}->($job) && ++$job->{looks_stuck} > $STUCK_SECONDS;
    }
    return;
}

sub _reserve_resources {
    my ($self, $job) = @_;
    return 0 if keys %{ $self->{running} } >= $self->{slots};
    return !$self->{gpus} || ($job->{claim} = $self->{gpus}->claim);
}

sub _start {
    my ($self, $job) = @_;
    $job->{shown}   = begin_log($job->{log}, $job->{command});
    $job->{started} = time;
    $job->{has_progress_bar} =
      $self->{progress} && none { $_->{has_progress_bar} } values %{ $self->{running} };
    my $pid = fork_group() || $self->_exec_job($job);
    $self->{running}{$pid} = $job;
    $self->{notify_watchdog}->($pid);
    return;
}

sub _exec_job {
    my ($self, $job) = @_;
    local @SIG{qw(INT TERM USR1 USR2)} = ('DEFAULT') x 4;
    local %ENV = (%ENV, $job->{claim} ? %{ $job->{claim}{environment} } : ());
    delete local $ENV{OSSICLE_PROGRESS_FD};
    my $terminal = $job->{has_progress_bar} && _inheritable_stderr();
    local $ENV{OSSICLE_PROGRESS_FD} = fileno $terminal if $terminal;

    # Outside the foreground group, a read from the terminal would stop the job for good.
    my $is_ready =
         (!POSIX::isatty(0) || open STDIN, '<', '/dev/null')
      && open(STDOUT, '>>', $job->{log})
      && open(STDERR, '>&', \*STDOUT);
    exec 'bash', '-o', 'pipefail', '-c', '--', $job->{command} if $is_ready;
    return POSIX::_exit(127);
}

sub _inheritable_stderr {
    open my $copy, '>&', \*STDERR or return;
    fcntl $copy, F_SETFD, 0;
    return $copy;
}

# Echoes new output, and closes the jobs that have ended. Returns how many those are.
sub _reap {
    my ($self) = @_;
    my $ended = 0;
    for my $pid (sort { $a <=> $b } keys %{ $self->{running} }) {
        my $job = $self->{running}{$pid};
        $job->{code} = $? & 127 ? 128 + ($? & 127) : $? >> 8 if waitpid($pid, WNOHANG) == $pid;
        my $has_ended = defined $job->{code};
        $job->{shown} = echo_log($job->{log}, $job->{shown}, $has_ended) if $self->{follow};
        next if !$has_ended;

        # The logs of cancelled jobs get no closing lines, so --pick counts them as incomplete.
        end_log($job->{log}, $job->{code}, time - $job->{started}, $self->{threads})
          if !$self->{cancelling};
        $self->{notify_watchdog}->($pid);
        delete $job->{claim};
        delete $self->{running}{$pid};
        $ended++;
    }
    return $ended;
}

# Asks the process groups to end, and kills those that have not in time. $reap reaps children.
sub _terminate {
    my ($reap, @groups) = @_;
    my $deadline = time + $GRACE_SECONDS;
    kill $_, @groups for qw(-TERM -CONT);
    while ((@groups = grep { kill 0, -$_ } @groups) && time < $deadline) {
        $reap->() or sleep $POLL_SECONDS;
    }
    kill '-KILL', @groups;
    return;
}

sub _forward_signal {
    my ($self, $signal) = @_;
    $_->{warned} = 1 for values %{ $self->{running} };
    kill "-$signal", keys %{ $self->{running} };
    return;
}

# Ctrl-Z reaches only the foreground group, which the jobs are not in. Ranks are in yet other
# groups, so mpirun needs a signal that it can catch and pass on.
sub _suspend {
    my ($self) = @_;
    kill $self->{is_mpi} ? '-TSTP' : '-STOP', keys %{ $self->{running} };
    kill 'STOP',                              $$;
    kill '-CONT',                             keys %{ $self->{running} };
    return;
}

1;

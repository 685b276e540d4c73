package Ossicle::Launcher::Queue;

# Runs jobs as one submission to a scheduler, and waits for them.
#
# A scheduler's word is no proof that a job ran, so each job leaves a marker with its exit status.

use strict;
use warnings;

use List::Util                   qw(all max min);
use Ossicle::Launcher::JobScript ();
use Ossicle::Launcher::Log       qw(begin_log end_log echo_log read_log_from);
use Ossicle::Launcher::Process   qw(cancelling_signals start_watchdog);
use Ossicle::Script              qw(fail inform warning);
use Time::HiRes                  qw(sleep time);

# The pauses before each further try, when the scheduler refuses a job.
my @RETRY_SECONDS = (1, 4, 15, 40);

# A wait shorter than this needs no explanation.
my $QUIET_SECONDS = 10;

# Settings: scheduler (with its plan made), threads (for the accounting line), follow, marker_wait
# and scheduler_wait.
sub new {
    my ($class, %settings) = @_;
    return bless {%settings}, $class;
}

# Runs the jobs, as Driver.pm asks.
sub run {
    my ($self, @jobs) = @_;
    my $scheduler = $self->{scheduler};
    my $signal;
    my @fatal = cancelling_signals();
    local @SIG{@fatal} = (sub { $signal //= shift }) x @fatal;

    $self->{open} = { map { $_ + 1 => $jobs[$_] } keys @jobs };
    $self->_submit(sub { $signal }, @jobs) or return $signal;
    my $notify_watchdog = start_watchdog(sub { $scheduler->cancel(@_) });
    $notify_watchdog->($self->{id});
    while (!$signal && !$self->_is_over) {
        sleep _clamp(0.05, 2, (time - $self->{changed}) / 20);
    }
    if ($signal) {
        my ($succeeded, $text) = $scheduler->cancel($self->{id});
        warning("cannot cancel job $self->{id}: $text") if !$succeeded;
    }
    $notify_watchdog->($self->{id});
    $notify_watchdog->();
    $self->{script}->remove if !$signal && all { !$_->{code} && !$_->{abort_reason} } @jobs;
    return $signal;
}

sub _clamp { my ($least, $most, $value) = @_; return max($least, min($most, $value)) }

# Returns whether the jobs were submitted, which they are not if $is_cancelled turns true first.
sub _submit {
    my ($self, $is_cancelled, @jobs) = @_;
    $_->{shown} = begin_log($_->{log}, $_->{command}) for @jobs;
    my @pauses = @RETRY_SECONDS;
    while (my $refusal = $self->_try_to_submit(@jobs)) {
        my $pause = $refusal->{is_final} ? undef : shift @pauses;
        fail(   "cannot submit the job: $refusal->{error}\nThe command, $refusal->{command}\n"
              . 'docs/jobs.md says how to fit it to this site.')
          if !$pause;
        $self->{script}->remove;
        warning("the job was refused; trying again in $pause s. $refusal->{error}");
        my $until = time + $pause;
        sleep 0.05 while time < $until && !$is_cancelled->();
        return 0 if $is_cancelled->();
    }
    $self->{changed} = $self->{polled} = $self->{answered} = time;
    inform("submitted job $self->{id}.") if $self->{follow};
    return 1;
}

# Sets {id}, or returns the scheduler's refusal.
sub _try_to_submit {
    my ($self, @jobs) = @_;
    my $script = $self->{script} = Ossicle::Launcher::JobScript->new($self->{scheduler}, @jobs);
    my $answer = $self->{scheduler}->submit($script->path, $script->name, scalar @jobs);
    $self->{id} = $answer->{id} // $script->withdraw;
    return $self->{id} ? () : $answer;
}

# A marker counts only once its line is whole: on NFS, a file can appear before its contents do.
sub _read_marker {
    my ($self, $task) = @_;
    my %marker;
    @marker{qw(code seconds signal)} =
      read_log_from($self->{script}->marker($task), 0) =~ /^(\d+) (\d+) (\w+)\n\z/
      or return;
    return \%marker;
}

# Only an undisturbed success is final at once. After any other end, the scheduler may yet run the
# job again, or say that it was cancelled.
sub _read_markers {
    my ($self) = @_;
    for my $task (sort { $a <=> $b } keys %{ $self->{open} }) {
        my $job    = $self->{open}{$task};
        my $marker = $self->_read_marker($task);
        my $is_new = $marker && !$job->{marker};
        $job->{marker} = $marker;
        $job->{shown}  = echo_log($job->{log}, $job->{shown}, 0) if $self->{follow};
        if ($marker && !$marker->{code} && $marker->{signal} eq 'none') { $self->_close($task, {}) }
        elsif ($is_new)                                                 { $self->{changed} = time }
    }
    return;
}

sub _close {
    my ($self, $task, $final_state) = @_;
    my $job    = delete $self->{open}{$task};
    my $marker = $job->{marker};
    echo_log($job->{log}, $job->{shown}, 1) if $self->{follow};
    @{$job}{qw(abort_reason interrupted)} = @{$final_state}{qw(abort_reason interrupted)};
    $job->{abort_reason} //=
        'left no marker of its end: it was cancelled or killed, or its node cannot '
      . 'write to '
      . $self->{script}->folder
      if !$marker;

    # As under run.pl, a job that did not end by itself gets no closing lines.
    return if $job->{abort_reason};
    @{$job}{qw(code warned)} = ($marker->{code}, scalar $marker->{signal} =~ /^USR/);
    return end_log($job->{log}, $marker->{code}, $marker->{seconds}, $self->{threads});
}

sub _is_over {
    my ($self) = @_;
    $self->_read_markers;

    # The scheduler serves the whole site, so it is asked ever more rarely while nothing changes.
    my $pause = _clamp(0.5, 30, (time - $self->{changed}) / 4);
    $self->_poll if %{ $self->{open} } && time - $self->{polled} >= $pause;
    return !%{ $self->{open} };
}

sub _poll {
    my ($self) = @_;
    my $status = $self->{scheduler}->poll($self->{id});
    $self->{polled} = time;
    return $self->_handle_poll_error($status->{error}) if $status->{error};
    $self->{answered} = time;
    return $self->_abort("was stuck $status->{stuck}") if $status->{stuck};
    return $self->_close_finished                      if !$status->{active};

    delete $self->{left};
    return $self->_handle_unreachable($status->{unreachable}) if $status->{unreachable};
    delete $self->{unreachable};
    warning("job $self->{id} may be stuck $status->{maybe_stuck}.")
      if $status->{maybe_stuck} && !$self->{reported}{ $status->{maybe_stuck} }++;
    $self->_explain_wait("job $self->{id} waits in the queue: $status->{waiting}.")
      if $status->{waiting} && $self->{follow};
    return;
}

sub _explain_wait {
    my ($self, $message) = @_;
    inform($message) if time - $self->{changed} > $QUIET_SECONDS && !$self->{reported}{$message}++;
    return;
}

sub _handle_poll_error {
    my ($self, $error) = @_;
    return $self->_abort("was lost, as the scheduler has not answered ($error)")
      if time - $self->{answered} > $self->{scheduler_wait};
    warning("no answer about job $self->{id}; trying again. $error")
      if !$self->{reported}{poll_error}++;
    return;
}

sub _handle_unreachable {
    my ($self, $reason) = @_;
    $self->{unreachable} //= time;
    return $self->_abort("was lost, as $reason")
      if time - $self->{unreachable} > $self->{scheduler_wait};
    return $self->_explain_wait("job $self->{id} may be lost: $reason. "
          . "Waiting up to $self->{scheduler_wait} seconds.");
}

sub _abort {
    my ($self, $abort_reason) = @_;
    $self->{scheduler}->cancel($self->{id});
    for my $task (keys %{ $self->{open} }) {
        $self->_close($task, $self->{open}{$task}{marker} ? {} : { abort_reason => $abort_reason });
    }
    return;
}

# The job has left the queue. Closes the tasks whose end is clear, and all once the wait is over.
sub _close_finished {
    my ($self) = @_;
    $self->{changed} = $self->{left} = time if !$self->{left};

    # A change to the folder makes NFS drop what it has cached of it.
    utime undef, undef, $self->{script}->folder;
    $self->_read_markers;
    my $open        = $self->{open};
    my $is_too_late = time - $self->{left} >= $self->{marker_wait};
    my %final_state_of =
      $self->{scheduler}
      ->final_states($self->{id}, map { $_ => $open->{$_}{marker} } keys %{$open});
    for my $task (keys %final_state_of) {
        my $final_state = $final_state_of{$task};
        my $is_clear =
          !$final_state->{provisional} && ($final_state->{abort_reason} || $open->{$task}{marker});
        $self->_close($task, $final_state) if $is_clear || $is_too_late;
    }
    $self->_explain_wait("job $self->{id} has left the queue. Waiting up to $self->{marker_wait} "
          . 'seconds for word of how it ended.')
      if %{$open};
    return;
}

1;

package Ossicle::Launcher::Process;

# The processes and signals that launchers deal with, other than the jobs themselves.

use strict;
use warnings;

use Exporter        qw(import);
use List::Util      qw(any);
use Ossicle::Script qw(fail);
use POSIX           ();

our @EXPORT_OK = qw(is_on_path output_of fork_group cancelling_signals start_watchdog);

sub is_on_path {
    my ($program) = @_;
    return -x $program if $program =~ m{/};
    return any { -f "$_/$program" && -x _ } split /:/, $ENV{PATH} // '';
}

# Runs a program, with no shell. Returns whether it succeeded, and what it wrote to both streams.
# Ctrl-C does not reach it, so that a job that was submitted is always known, and can be cancelled.
sub output_of {
    my (@command) = @_;
    pipe my $reader, my $writer or fail("cannot make a pipe: $!");
    my $pid = fork_group();
    if (!$pid) {
        local $SIG{__WARN__} = sub { };
        exec { $command[0] } @command
          if open(STDIN,  '<',  '/dev/null')
          && open(STDOUT, '>&', $writer)
          && open(STDERR, '>&', $writer);
        syswrite $writer, "cannot run $command[0]: $!";
        POSIX::_exit(127);
    }
    close $writer;
    my $text = do { local $/ = undef; <$reader> };
    waitpid $pid, 0;
    return ($? == 0, ($text // '') =~ s/\s+\z//r);
}

# Like fork, but the child leads a new process group.
sub fork_group {
    my $pid = fork // fail("cannot start a process: $!");

    # Both sides do this, so that the group exists whichever runs first.
    setpgrp $pid, $pid;
    return $pid;
}

sub cancelling_signals {
    return (qw(INT TERM QUIT PIPE), ($SIG{HUP} // '') eq 'IGNORE' ? () : 'HUP');
}

# Nothing can catch SIGKILL, so a process apart ends the jobs if the launcher vanishes. Otherwise a
# recipe that is killed and started again would run beside its former self.
#
# Returns a function to call with a job's id when the job starts, again when it ends, and with no id
# to dismiss the watchdog. The watchdog passes the ids that are left, if any, to $end_jobs.
sub start_watchdog {
    my ($end_jobs) = @_;
    pipe my $reader, my $writer or fail("cannot make a pipe: $!");
    my $pid = fork_group();
    return sub {
        return syswrite $writer, "$_[0]\n" if @_;
        close $writer;
        return waitpid $pid, 0;
      }
      if $pid;

    close $writer;
    POSIX::dup2(POSIX::open('/dev/null', POSIX::O_RDWR), $_) for 0 .. 2;
    my %is_running;
    while (defined(my $line = <$reader>)) { $is_running{ $line =~ s/\n//r } ^= 1 }
    my @abandoned = grep { $is_running{$_} } keys %is_running;
    $end_jobs->(@abandoned) if @abandoned;
    return POSIX::_exit(0);
}

1;

package Ossicle::Launcher::GpuPool;

# Hands this machine's GPUs to jobs: the free ones, and those that other launchers will give back.

use strict;
use warnings;

use List::Util                 qw(uniq);
use Ossicle::Launcher::Process qw(output_of);
use Ossicle::Script            qw(fail inform warning);
use Socket                     qw(AF_UNIX SOCK_STREAM pack_sockaddr_un);

# Returns nothing if the GPUs cannot be listed. The jobs may still know better: they need not be
# this toolkit's programs.
sub find {
    my ($class, $per_job) = @_;

    # A launcher within a job would wait for ever for the claim of the launcher above it.
    my $prefix = 'ossicle-launcher' . ($ENV{OSSICLE_GPU_HOLDER} // '') . '/';

    # Claims come and go while the list is made, so they are read on both sides of it.
    my @claimed = _claimed($prefix);
    my ($succeeded, $text) = output_of(qw(device-info --print-args=false --list-free));
    my @free    = $succeeded ? $text =~ /^(\S+)$/mg : ();
    my @gpus    = uniq @free, _visible(@claimed, _claimed($prefix));
    my $awaited = @gpus - @free;
    if (!@gpus && !$succeeded) {
        @gpus = split /,/, $ENV{CUDA_VISIBLE_DEVICES} // '';
        warning('found no free GPU, so the jobs '
              . (@gpus ? 'take those of CUDA_VISIBLE_DEVICES' : 'are given none')
              . ". The reason: $text");
    }
    return if !@gpus;
    fail(   "a job needs $per_job GPUs, but this machine has ${\ (@gpus - $awaited)} free"
          . ($awaited ? " and $awaited that another run.pl holds" : '')
          . '. device-info lists them. Ask for fewer, or use a cluster through cmd.sh.')
      if @gpus < $per_job;
    inform('waiting for GPUs that the jobs of another run.pl hold.')
      if $awaited && @free < $per_job;
    return bless { gpus => \@gpus, per_job => $per_job, prefix => $prefix }, $class;
}

# The GPUs that launchers have locked.
sub _claimed {
    my ($prefix) = @_;
    open my $sockets, '<', '/proc/net/unix' or return;
    my @gpus = map { /\s\@\Q$prefix\E([^\s@]+)/ } <$sockets>;
    close $sockets;
    return @gpus;
}

# Those of the GPUs that neither CUDA_VISIBLE_DEVICES nor a scheduler keeps from this launcher.
sub _visible {
    my (@gpus) = @_;
    return if !@gpus;
    my (undef, $text) = output_of(qw(device-info --print-args=false));
    return grep { $text =~ /^ +\Q$_\E: (?!not assigned)/m } @gpus;
}

# A claim on one job's GPUs, or nothing if too few are left. The GPUs are free again once the claim
# is dropped. Its {environment} is for the job.
sub claim {
    my ($self) = @_;
    my (@gpus, @locks);
    for my $gpu (@{ $self->{gpus} }) {
        push @locks, $self->_lock($gpu) // next;
        push @gpus,  $gpu;
        next if @gpus < $self->{per_job};
        my %environment = (CUDA_VISIBLE_DEVICES => join(',', @gpus), OSSICLE_GPU_HOLDER => $$);
        return { locks => \@locks, environment => \%environment };
    }
    return;
}

# A job takes a while to open its GPU, and until then other launchers see that as free. A name among
# Linux's abstract sockets keeps them off: it holds across users, and goes with its process.
sub _lock {
    my ($self, $gpu) = @_;
    socket my $lock, AF_UNIX, SOCK_STREAM, 0 or fail("cannot make a socket: $!");
    return $lock if bind $lock, pack_sockaddr_un("\0$self->{prefix}$gpu");
    return if $!{EADDRINUSE};
    return fail("cannot reserve the GPU $gpu: $!");
}

1;

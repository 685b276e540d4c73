package Ossicle::Launcher::Hosts;

# Runs MPI jobs on hosts that ssh reaches, where no scheduler picks the hosts or watches them.

use strict;
use warnings;

use File::Basename                 qw(dirname);
use File::Path                     qw(remove_tree);
use File::Spec::Functions          qw(rel2abs);
use FindBin                        qw($RealBin);
use List::Util                     qw(all any max min sum0 uniq);
use Ossicle::Launcher::CommandLine qw(mpirun_for quote_words);
use Ossicle::Launcher::JobFolder   qw(make_job_folder script_preamble);
use Ossicle::Launcher::Log         qw(last_lines);
use Ossicle::Launcher::Process     qw(output_of);
use Ossicle::Script                qw(fail inform warning);
use Ossicle::Table                 qw(write_files);
use Sys::Hostname                  qw(hostname);

my $RANK_SCRIPT = "$RealBin/lib/run_remote_rank.sh";

# Longer than that script takes to notice that its job is over.
my $SECONDS_TO_END_RANKS = 2;

# How ssh and mpirun name a host that has gone silent or shut down. mpirun says much after that.
my $SSH_LOSS       = qr/Timeout, server (\S+) not responding/;
my $SSH_CLOSE      = qr/Connection to (\S+) closed by remote host/;
my $MPIRUN_LOSS    = qr/\s+Remote daemon:.* on node (\S+)/;
my $LOSS           = qr/^(?|$SSH_LOSS|$SSH_CLOSE|$MPIRUN_LOSS)/;
my $LOG_LINES_READ = 200;

# Run on each host, with the files that it must see. It prints what is wrong, or its addresses.
my $CHECK = join '; ',
  'for file; do test -r "$file" || { echo "it does not see $file"; exit 1; }; done',
  'command -v mpirun >/dev/null || { echo "mpirun is not on the PATH that ssh gets"; exit 1; }',
  'ip -oneline -4 address 2>/dev/null; true';

# Takes run.pl's options hosts, host_timeout, host_wait and num_ranks.
sub new {
    my ($class, %options) = @_;
    my $self = bless { host_timeout => 60, host_wait => 1800, %options }, $class;
    for my $entry (split /,/, $self->{hosts}) {
        my ($name, $slots) = $entry =~ /^(\w[\w.-]*)(?::([1-9][0-9]*))?\z/
          or fail("--hosts takes names and their most ranks, as in gpu1:8,gpu2:8, not \"$entry\".");
        push @{ $self->{names} }, $name if !$self->{slots_of}{$name};
        $self->{slots_of}{$name} += $slots // 1;
    }
    my $room = sum0 values %{ $self->{slots_of} };
    fail(   "--hosts $self->{hosts} has room for $room of the $self->{num_ranks} ranks. "
          . 'Give each host its number of ranks, as in gpu1:8,gpu2:8.')
      if $room < $self->{num_ranks};
    return $self;
}

# Makes each job an MPI job on the first hosts that are fit, and calls $run to run them, with the
# is_stuck of Local.pm. Marks the jobs that lost a host as interrupted, and returns what $run does.
sub run {
    my ($self, $run, @jobs) = @_;
    my $script = rel2abs(make_job_folder($jobs[0]{log})) . '/rank.sh';
    write_files($script =>
          [ script_preamble(), 'exec bash ' . quote_words($RANK_SCRIPT, $script) . ' "$1"' ]);

    # The script is new, so a host that sees it shares the folder, and has no mere copy.
    my ($places, @faults) = $self->_place($script, $RANK_SCRIPT);
    my $signal;
    if ($places) {
        warning("leaving out $_") for @faults;
        my @mpirun =
          (mpirun_for($self->{num_ranks}), '--host', join ',', map { join ':', @{$_} } @{$places});
        $_->{command} = quote_words(@mpirun, 'bash', $script, $_->{command}) for @jobs;
        local %ENV = (%ENV, $self->_mpi_environment);

        # mpirun ignores the loss of a host if it is already ending the job, and waits for ever.
        $signal = $run->(\&_note_loss);
    }

    # This ends any rank that mpirun could not reach.
    remove_tree(dirname($script), { error => \my $ignored });
    $self->_fail_for_lack_of_hosts(@faults) if !$places;
    _note_loss($_) for grep { $_->{code} } @jobs;
    return $signal;
}

# After a loss, waits until the job could start again.
sub await_enough {
    my ($self) = @_;
    my $deadline = time + $self->{host_wait};
    sleep $SECONDS_TO_END_RANKS;
    my $has_explained;
    while (1) {
        my ($places, @faults) = $self->_place($RANK_SCRIPT);
        last                                                               if $places;
        $self->_fail_for_lack_of_hosts(@faults)                            if time >= $deadline;
        inform("waiting up to $self->{host_wait} seconds for $faults[-1]") if !$has_explained++;
        sleep max(1, $self->{host_timeout} / 6);
    }
    return;
}

# A list of [host, ranks], or undef if too few hosts are fit; and what is wrong with the unfit ones.
sub _place {
    my ($self, @shared_files) = @_;
    my $unplaced = $self->{num_ranks};
    my (@places, @faults);
    for my $name (@{ $self->{names} }) {
        if (my $fault = $self->_fault_of($name, @shared_files)) {
            push @faults, "$name: $fault";
            next;
        }
        push @places, [ $name, min($unplaced, $self->{slots_of}{$name}) ];
        $unplaced -= $places[-1][1] or return (\@places, @faults);
    }
    return (undef, @faults);
}

sub _fault_of {
    my ($self, $name, @shared_files) = @_;
    my $is_local = any { $name eq $_ } 'localhost', hostname(), hostname() =~ s/\..*//r;

    # A network disk that is away would block the check for ever.
    my @check = ('timeout', $self->{host_timeout}, qw(sh -c), $CHECK, 'sh', @shared_files);
    my ($succeeded, $text) =
      output_of($is_local ? @check : ('ssh', $self->_ssh_options, $name, quote_words(@check)));
    return (split /[\r\n]+/, $text)[-1] // 'its disks do not answer' if !$succeeded;
    my %interface_at = reverse $text =~ /^\d+: (\S+)\s+inet ([\d.]+)/mg;
    $self->{interfaces_of}{$_}{$name} = $interface_at{$_} for keys %interface_at;
    return;
}

sub _fail_for_lack_of_hosts {
    my ($self, @faults) = @_;
    return fail(
        join "\n  ",
        "too few hosts are fit for $self->{num_ranks} ranks. Each must let ssh in without a "
          . "question, have Open MPI, and share the recipe's folder and the toolkit.",
        @faults
    );
}

# Both ends of a connection give up after four such spans of silence.
sub _probe_seconds { my ($self) = @_; return max(1, int($self->{host_timeout} / 4)) }

sub _ssh_options {
    my ($self) = @_;
    return (
        split(' ', $ENV{OMPI_MCA_plm_rsh_args} // ''),
        map { ('-o', $_) } 'BatchMode=yes',
        sprintf('ConnectTimeout=%d', 2 * $self->_probe_seconds),
        'ServerAliveInterval=' . $self->_probe_seconds,
        'ServerAliveCountMax=3'
    );
}

# Left to itself, mpirun waits many minutes for a silent host, even after the job has failed. TCP's
# probes end both sides of an idle connection, and ssh's cover one with data still to deliver.
sub _mpi_environment {
    my ($self) = @_;
    return (
        OMPI_MCA_plm                      => 'rsh',
        OMPI_MCA_plm_rsh_args             => join(' ', $self->_ssh_options),
        OMPI_MCA_oob_tcp_keepalive_time   => $self->_probe_seconds,
        OMPI_MCA_oob_tcp_keepalive_intvl  => $self->_probe_seconds,
        OMPI_MCA_oob_tcp_keepalive_probes => 3,
        $self->_interface_exclusion,
    );
}

# Docker gives every host the same address. A rank that used it to call a peer would reach its own
# host, and hang. Open MPI refuses this setting beside a site's own choice of interfaces.
sub _interface_exclusion {
    my ($self) = @_;
    my @ambiguous =
      uniq map { keys %{$_} > 1 ? values %{$_} : () } values %{ $self->{interfaces_of} };
    return if all { $_ eq 'lo' } @ambiguous;
    my (undef, $settings) = output_of(qw(ompi_info --parsable --param btl tcp --level 9));
    return if $settings =~ /:btl_tcp_if_(?:in|ex)clude:source:(?!default)/;
    return (OMPI_MCA_btl_tcp_if_exclude => join ',', sort { $a cmp $b } uniq 'lo', @ambiguous);
}

# Returns whether the job's log tells of a lost host.
sub _note_loss {
    my ($job) = @_;
    my @lost = uniq map { $_ =~ $LOSS } last_lines($job->{log}, $LOG_LINES_READ) or return 0;
    @{$job}{qw(abort_reason interrupted)} = ('lost contact with ' . join(' and ', @lost), 1);
    return 1;
}

1;

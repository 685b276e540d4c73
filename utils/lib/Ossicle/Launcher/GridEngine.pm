package Ossicle::Launcher::GridEngine;

# Grid Engine, behind the methods that Scheduler.pm lists.

use strict;
use warnings;

use parent 'Ossicle::Launcher::Scheduler';

use FindBin                        qw($RealBin);
use List::Util                     qw(any first none sum0);
use Ossicle::Launcher::CommandLine qw(mpirun_for quote_words);
use Ossicle::Launcher::Process     qw(output_of);
use Ossicle::Script                qw(fail inform);

# Values of "failed" in the accounting.
my ($RESCHEDULED, $OVER_A_LIMIT, $KILLED) = (25, 37, 100);

sub built_in_lines { return split /\n/, <<'END' }
command qsub -cwd
option mem=* -l mem_free=$0
option mem=0
option time=* -l h_rt=$0
option num_threads=* -pe smp $0
option num_threads=1
option num_ranks=* -pe mpi $0
option max_jobs_run=* -tc $0
option gpu=* -l gpu=$0
option gpu=0
END

sub standard_options { return qw(max_jobs_run) }
sub programs         { return qw(qsub qstat qdel) }
sub task_variable    { return 'SGE_TASK_ID' }
sub job_id           { return '$JOB_ID' }
sub largest_array    { return 75_000 }

# The resources that the words ask for, as name => value.
sub _resources {
    my (@words) = @_;
    my @lists   = map { $words[ $_ + 1 ] } grep { $words[$_] eq '-l' } 0 .. $#words - 1;
    return map { /^([^=]*)=?(.*)/s } map { split /,/ } @lists;
}

# How the site counts the resources of its gpu line: for each "slot", "job" or "host", or not. The
# second value is their type.
sub _gpu_counting {
    my ($self, $gpus) = @_;
    my %asked = _resources($self->{config}->words(gpu => $gpus));
    my ($succeeded, $table) = output_of(qw(qconf -sc));
    return ('slot', '') if !$succeeded;
    for my $row (split /\n/, $table) {
        my ($name, $shortcut, $type, undef, undef, $consumable) = split ' ', $row;
        next if ($consumable // 'NO') eq 'NO';
        next if none { ($asked{$_} // '') eq $gpus } $name, $shortcut;
        return ($consumable eq 'YES' ? 'slot' : lc $consumable, $type);
    }
    return ('', '');
}

sub _environments {
    my ($succeeded, $text) = output_of(qw(qconf -spl));
    return $succeeded ? split ' ', $text : ();
}

sub _allocation_rule {
    my ($environment) = @_;
    my (undef, $text) = output_of(qw(qconf -sp), $environment);
    return $text =~ /^allocation_rule\s+(\S+)/m ? $1 : 'unknown';
}

sub _environment_for {
    my ($self, $key, $slots) = @_;
    my @words = $self->{config}->words($key => $slots);
    my ($environment) = map { $words[ $_ + 1 ] } grep { $words[$_] eq '-pe' } 0 .. $#words - 1;
    return $environment;
}

# Whether each of a rank's slots can ask for a share of its GPUs. The gpu line must pass a fraction
# on, and no rank's slots may lie on two hosts.
sub _can_share {
    my ($self, $gpus, $ranks, $threads) = @_;
    my $line = $self->{config}->rule(gpu => $gpus);
    return 0 if $line->{value} ne '*' || $line->{text} =~ /\$0.*\$0|\$\(|-pe\b/;
    my $environment =
      $self->_environment_for($ranks > 1 ? 'num_ranks' : 'num_threads', $ranks * $threads)
      // return 0;
    my $rule = _allocation_rule($environment);
    return $rule eq '$pe_slots' || ($rule =~ /^[1-9][0-9]*\z/ && $rule % $threads == 0);
}

# For how many ranks a request must ask, where it is not multiplied by the slots. One that counts
# for the job is granted on the first host alone, and one that counts for a host on each.
sub _ranks_in_request {
    my ($self, $counting, $ranks, $threads) = @_;
    my $environment = $self->_environment_for(num_ranks => $ranks * $threads) // return $ranks;

    my $rule = _allocation_rule($environment);
    return $ranks if $rule eq '$pe_slots';
    if ($rule =~ /^[1-9][0-9]*\z/) {
        return $ranks           if $rule >= $ranks * $threads;
        return $rule / $threads if $counting eq 'host' && $rule % $threads == 0;
    }
    my $likely = (first { _allocation_rule($_) eq '$pe_slots' } _environments()) // 'NAME';
    return fail(
            "this site counts GPUs for each $counting, so no request fits ranks that the parallel "
          . "environment $environment (allocation_rule $rule) may spread over hosts. Use one with "
          . 'the rule $pe_slots'
          . ($counting eq 'host' ? ", or with a number that is a multiple of $threads" : '')
          . ". In ${\ $self->{config}->name}, add a line such as:\n"
          . "  option num_ranks=* -pe $likely \$0");
}

sub plan {
    my ($self, %options) = @_;
    my $config = $self->{config};
    my $ranks  = delete $options{num_ranks} // 1;
    my $slots  = delete $options{num_threads};

    my ($counting, $type) =
      $options{gpu} && $ranks * $slots > 1 ? $self->_gpu_counting($options{gpu}) : ('', '');
    $options{gpu} *= $self->_ranks_in_request($counting, $ranks, $slots)
      if $ranks > 1 && $counting =~ /^(?:job|host)\z/;
    if ($counting eq 'slot' && $slots > 1) {
        if ($type =~ /^(?:INT|DOUBLE)\z/ && $self->_can_share($options{gpu}, $ranks, $slots)) {

            # Rounded down, so that the shares of all of a host's GPUs fit it.
            $options{gpu} = int(1e6 * $options{gpu} / $slots) / 1e6;
        }
        else {
            inform( "this site counts GPUs for each slot, so a rank of $slots threads asks for one "
                  . 'slot. docs/jobs.md says when it can reserve more.');
            $slots = 1;
        }
    }

    # A job has one parallel environment, so that of the ranks holds their threads too.
    $options{ $ranks > 1 ? 'num_ranks' : 'num_threads' } = $ranks * $slots;
    $self->_ask_for_environment if $ranks > 1 && !$config->rule(num_ranks => $ranks * $slots);
    $self->require_rules(%options);
    my (undef, @words) = ($config->command, $config->words(%options), @{ $self->{passed_on} });
    if ($ranks > 1) {
        fail(   '--num-ranks needs exactly one -pe, from the num_ranks line of '
              . "${\ $config->name}, but these are the options: @words")
          if 1 != grep { $_ eq '-pe' } @words;
        my @regroup = $slots > 1 ? ("$RealBin/lib/regroup_slots.sh", $slots) : ();
        $self->{mpi_launcher} = quote_words(@regroup, mpirun_for($ranks));
    }
    $self->{words} = [ _without('-sync', @words), $self->_soft_limit_words(_resources(@words)) ];
    return;
}

sub _ask_for_environment {
    my ($self) = @_;
    my @names  = _environments();
    my $likely = (first { /mpi|orte/ } @names) // 'mpi';
    return fail("${\ $self->{config}->name} names no parallel environment for --num-ranks"
          . (@names ? " (this site has: @names)" : '')
          . ". Add a line such as:\n  option num_ranks=* -pe $likely \$0");
}

# The words, less an option and its argument.
sub _without {
    my ($option, @words) = @_;
    my @kept;
    while (defined(my $word = shift @words)) {
        if   ($word eq $option) { shift @words }
        else                    { push @kept, $word }
    }
    return @kept;
}

# At the soft limit, Grid Engine sends USR1 to the job's processes.
sub _soft_limit_words {
    my ($self, %resources) = @_;
    return if defined $resources{s_rt} || ($resources{h_rt} // '') !~ /^[0-9:]+\z/;
    my @parts = split /:/, $resources{h_rt}, -1;
    my $limit = @parts == 1 ? $parts[0] : sum0 map { ($parts[$_] || 0) * 60**(2 - $_) } keys @parts;
    my $warning = $self->warning_seconds($limit) or return;
    fail("--warning-time $warning is not within the time limit, of $limit seconds. Lower it.")
      if $warning >= $limit;
    return ('-l', 's_rt=' . ($limit - $warning));
}

sub submit {
    my ($self, $script, $name, $count) = @_;
    $self->{master_of} = {};
    my @words =
      $count > 1 ? (@{ $self->{words} }, '-t', "1-$count") : _without('-tc', @{ $self->{words} });

    # The script writes the log itself. An empty -C keeps a command from being read as directives.
    my %usual = (-N => $name, -S => '/bin/bash', -j => 'y', -o => '/dev/null', -C => '');
    delete @usual{@words};
    my ($program) = $self->{config}->command;
    return $self->run_submit_command(
        qr/^(?|Your job(?:-array)? (\d+)|(\d+)(?:\.\S+)?$)/m,
        $program, (map { $_ => $usual{$_} } sort keys %usual),
        @words, $script
    );
}

sub _qstat {
    my (@options) = @_;

    # It would cut the names of queues short.
    local $ENV{SGE_LONG_QNAMES} = 255;
    return output_of(qw(qstat -xml -u), scalar(getpwuid $>) // '*', @options);
}

sub poll {
    my ($self,      $id)   = @_;
    my ($succeeded, $text) = _qstat();
    return { error => "qstat: $text" } if !$succeeded || $text !~ /<job_info/;
    my @rows = map { +{m{<(state|queue_name|tasks)>([^<]+)}g} }
      grep { m{<JB_job_number>$id<} } split /<job_list/, $text;
    my @states  = map  { $_->{state} // () } @rows;
    my @started = grep { $_->{queue_name} } @rows;
    $self->{master_of}{ $_->{tasks} // 1 } = _short_host($_->{queue_name}) for @started;

    my %status = (active => scalar @states, unreachable => scalar _why_unreachable(@started));
    $status{waiting} = "qalter -w v $id says why" if @states && none { !/q/ } @states;
    if (any { /E/ } @states) {
        my (undef, $details) = output_of('qstat', '-j', $id);
        my ($reason) = $details =~ /^error reason\s+\d+:\s+(?:.*?\]: )?(.*)/m;
        $status{stuck} = 'in state Eqw' . ($reason ? " ($reason)" : '');
    }
    return \%status;
}

sub _short_host { my ($name) = @_; return lc($name =~ s/.*@//r =~ s/\..*//r) }

# A task whose host has died stays in the queue for good. The other tasks may finish first.
sub _why_unreachable {
    my (@started) = @_;
    return if !@started;
    my (undef, $text) = _qstat(qw(-f -qs u));
    my %is_unknown = map { $_ => 1 } $text =~ m{<Queue-List>\s*<name>([^<]+)}g;
    return if any { $_->{state} !~ /d/ && !$is_unknown{ $_->{queue_name} } } @started;
    my ($state, $queue) = @{ $started[0] }{qw(state queue_name)};
    return $is_unknown{$queue} ? "$queue does not answer" : "it stays in state $state on $queue";
}

sub final_states {
    my ($self, $id, %marker_of) = @_;

    # qacct reads the whole site's records, so it is asked only where a marker leaves doubt.
    my @doubtful = grep {
        my $marker = $marker_of{$_};
        !$marker || $marker->{code} > 128 || $marker->{signal} eq 'USR2'
    } keys %marker_of;
    my %failure_of     = @doubtful ? $self->_failures($id) : ();
    my %final_state_of = map { $_ => {} } keys %marker_of;
    for my $task (@doubtful) {
        my ($code, $text, $is_final) = @{ $failure_of{$task} // [0] };

        # Under -notify, USR2 comes before a kill: for a limit, or because the user asked.
        my $was_killed =
          $code == $KILLED || ($marker_of{$task} && $marker_of{$task}{signal} eq 'USR2');
        $final_state_of{$task} =
          $code == $OVER_A_LIMIT
          ? { abort_reason => 'reached its limit of time or memory', interrupted => 1 }
          : $was_killed ? { abort_reason => 'was cancelled or killed' }
          : $code       ? { abort_reason => "met a fault in Grid Engine ($text)" }
          :               {};
        $final_state_of{$task}{provisional} = !$is_final;
    }
    return %final_state_of;
}

# Task => [code, text, is final] of "failed", for the tasks that the accounting has heard of.
sub _failures {
    my ($self, $id)      = @_;
    my (undef, $records) = output_of('qacct', '-j', $id);
    my %failure_of;
    for my $entry (split /^=+$/m, $records) {
        my ($code, $text) = $entry =~ /^failed\s+(\d+)[ :]*(.*)/m or next;
        my $task = $entry =~ /^taskid\s+([1-9]\d*)/m ? $1              : 1;
        my $host = $entry =~ /^hostname\s+(\S+)/m    ? _short_host($1) : '';
        next if $code == $RESCHEDULED;

        # An MPI job may have an entry for each host, in any order. Only the master's tells a limit
        # from a cancel.
        my $is_final =
            !$self->{mpi_launcher}
          || $code == $OVER_A_LIMIT
          || $host eq ($self->{master_of}{$task} // '?');
        my $known = $failure_of{$task};
        next if $known && ($known->[0] == $OVER_A_LIMIT || ($known->[2] && !$is_final));
        $failure_of{$task} = [ $code, $text, $is_final ];
    }
    return %failure_of;
}

sub cancel { my ($self, $id) = @_; return output_of('qdel', $id) }

1;

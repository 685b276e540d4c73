package Ossicle::Launcher::Slurm;

# Slurm, behind the methods that Scheduler.pm lists.

use strict;
use warnings;

use parent 'Ossicle::Launcher::Scheduler';

use List::Util                     qw(all any first max none);
use Ossicle::Launcher::CommandLine qw(mpirun_for quote_words);
use Ossicle::Launcher::Process     qw(output_of);

# The states in which a job has left the queue.
my %FINAL_STATE_OF = (
    COMPLETED     => {},
    FAILED        => {},
    CANCELLED     => { abort_reason => 'was cancelled' },
    OUT_OF_MEMORY => { abort_reason => 'ran out of memory (ask for more with --mem)' },
    DEADLINE      => { abort_reason => 'missed its deadline' },
    TIMEOUT       => { abort_reason => 'reached its time limit',         interrupted => 1 },
    PREEMPTED     => { abort_reason => 'was preempted',                  interrupted => 1 },
    NODE_FAIL     => { abort_reason => 'lost its node',                  interrupted => 1 },
    BOOT_FAIL     => { abort_reason => 'got a node that would not boot', interrupted => 1 },
);

# Reasons for waiting that never pass by themselves.
my $HOPELESS = qr/requeued.held|NeverSatisfied|BadConstraints|MaxRequeue/i;

# Reasons which say that the site does not allow what the job asks for.
my $BEYOND_PARTITION = qr/Partition(?:TimeLimit|NodeLimit|Config)/;
my $NOT_ALLOWED      = qr/$BEYOND_PARTITION|Max\w*PerJob|Invalid(?:Account|QOS)/;

# What sbatch prints, with or without --parsable: the job's id, and perhaps its cluster.
my $RECEIPT = qr/^(?:Submitted.*job )?(\d+)(?:(?: on cluster |;)(\S+))?$/m;

sub built_in_lines { return split /\n/, <<'END' }
command sbatch
option mem=* --mem-per-cpu $0
option mem=0
option time=* --time $0
option num_threads=* --cpus-per-task $0
option gpu=* --gres=gpu:$0
option gpu=0
END

sub standard_options { return qw(num_threads time) }
sub programs         { return qw(sbatch squeue scancel) }
sub task_variable    { return 'SLURM_ARRAY_TASK_ID' }
sub job_id           { return '${SLURM_ARRAY_JOB_ID:-$SLURM_JOB_ID}' }

sub largest_array {
    my ($size) = _setting('MaxArraySize') =~ /^(\d+)/;
    return !defined $size ? 1000 : $size > 2 ? $size - 1 : 1;
}

sub _setting {
    my ($name) = @_;
    my (undef, $settings) = output_of(qw(scontrol show config));
    return $settings =~ /^$name\s*=\s*(\S+)/m ? $1 : '';
}

# Joins the options that matter here to their values, which sbatch takes either way.
sub _joined {
    my (@words) = @_;
    my %long_of = (
        '-t' => '--time',
        map { $_ => $_ } qw(--time --gres --ntasks-per-node --signal --cpus-per-gpu)
    );
    my @joined;
    while (defined(my $word = shift @words)) {
        push @joined, $long_of{$word} && @words ? "$long_of{$word}=" . shift @words : $word;
    }
    return @joined;
}

sub plan {
    my ($self, %options) = @_;
    my $config = $self->{config};
    my $ranks  = delete $options{num_ranks} // 1;
    $self->{most_at_once} = delete $options{max_jobs_run};
    $self->require_rules(%options);

    my (undef, @words) = _joined($config->command, $config->words(%options));
    @words = _with_most_cores($options{gpu}, @words);

    # The limit that was asked for beats one in the site's line for GPUs.
    if (my ($limit) = grep { /^--time=/ } _joined($config->words(time => $options{time}))) {
        @words = grep { !/^--time=/ || $_ eq $limit } @words;
    }
    if ($ranks > 1) {
        @words = _for_ranks($ranks, [ _joined($config->words(num_ranks => $ranks)) ], @words);
        $self->{mpi_launcher} = $self->_mpi_launcher($ranks, @words);
    }
    @words = grep { !/^(?:--wait|-W)\z/ } @words, _joined(@{ $self->{passed_on} });

   # B: is for the batch script, which passes the signal on. It would otherwise miss a lone program.
    my $warning = $self->warning_seconds(_time_limit(@words));
    push @words, "--signal=B:USR1\@$warning" if $warning && none { /^--signal=/ } @words;
    $self->{words} = \@words;
    return;
}

# sbatch obeys the last request for cores, but a site's line for GPUs and --num-threads each state a
# need. A rank with too few starves its loader.
sub _with_most_cores {
    my ($gpus, @words) = @_;

    # That option excludes --cpus-per-task, by which srun gives each rank its share.
    s/^--cpus-per-gpu=([0-9]+)\z/'--cpus-per-task=' . $1 * $gpus/e for $gpus ? @words : ();
    my @counts = "@words" =~ /(?:^|[ ]) (?:--cpus-per-task[= ] | -c[ ]?) ([0-9]+)/gx;
    return @words if all { $_ <= $counts[-1] } @counts;
    return (@words, '--cpus-per-task=' . max(@counts));
}

# Kaldi's lines are written for one task: they allow one on a node, may ask for just that node, and
# --gres counts the GPUs of a node. The site's own words for ranks, if it has any, stand as they are.
sub _for_ranks {
    my ($ranks, $own_words, @words) = @_;
    @words = grep { !/^(?:-[nN]|--ntasks=|--nodes=)1\z/ } @words
      if any { /^(?:-n|--ntasks=)1\z/ } @words;
    my $has_own_gpus = any { /^--gres=gpu|^--gpus/ } @{$own_words};
    my @result;
    for my $word (grep { $_ ne '--ntasks-per-node=1' } @words) {
        my @resources = $word =~ /^--gres=(.*)/ ? split /,/, $1 : ();
        my ($gpus)    = map { /^gpu:(.+)/ } @resources;
        my @others    = grep { !/^gpu:/ } @resources;
        if (!defined $gpus) { push @result, $word; next }
        push @result, '--gres=' . join ',', @others if @others;
        push @result, "--gpus-per-task=$gpus" if !$has_own_gpus;
    }
    return (@result, "--ntasks=$ranks", @{$own_words});
}

sub _mpi_launcher {
    my ($self, $ranks, @words) = @_;
    my $mpi = $self->{mpi}
      // ((output_of(qw(srun --mpi=list)))[1] =~ /^(?:srun:)?\s*pmix\s*$/m ? 'pmix' : 'mpirun');

    return $self->_srun($mpi, $ranks, @words) if $mpi ne 'mpirun';

    # mpirun starts its daemons with srun, one task on each node, which would get one rank's GPUs
    # for all of its ranks. The job's whole count can be granted only if no node is left out, as
    # mpirun's own otherwise is.
    my ($gpus) = map { /^--gpus-per-task=(?:.*:)?(\d+)\z/ } @words;
    my @env =
      $gpus
      ? (
        qw(env -u SLURM_GPUS_PER_TASK OMPI_MCA_ras_base_launch_orted_on_hn=1),
        'OMPI_MCA_plm_slurm_args=--gpus=' . $gpus * $ranks
      )
      : 'env';

    # After sbatch --export=PATH, that srun would drop what path.sh has set.
    return quote_words(@env, 'SLURM_EXPORT_ENV=ALL', mpirun_for($ranks));
}

# With --gpus-per-task, srun hides a rank's GPU from the node's other ranks, and NCCL then cannot link
# them. Without it, they all see the job's. --gpu-bind=none would not do: Slurm 22.05 then no longer
# says which those are. MIG slices stay hidden, since CUDA would show every rank the same one.
sub _unhide_gpus {
    my (@words) = @_;
    return if any { /^--(?:gpu|tres)-bind|^--gpus-per-task=.*(?:\dg\.\d+gb|mig)/i } @words;
    return if none { /^--gpus-per-task/ } @words;
    return 'env -u SLURM_GPUS_PER_TASK -u SLURM_TRES_PER_TASK';
}

sub _srun {
    my ($self, $plugin, $ranks, @words) = @_;
    return join ' ', (

        # With the default, a barrier of Slurm 22.05 can let one node through before another has
        # arrived. Its first message then crashes a rank that is still in MPI_Init.
        'SLURM_PMIX_FENCE="${SLURM_PMIX_FENCE:-ring}"',
        _unhide_gpus(@words),
        quote_words('srun', "--mpi=$plugin", "--ntasks=$ranks"),

        # srun inherits neither the environment, after sbatch --export=PATH, nor a task's cores.
        '--export=ALL --cpus-per-task="${SLURM_CPUS_PER_TASK:-1}"',

        # It reports the highest status, so killing ranks at once would bury a 75 under their 143.
        $self->{resumable} ? '--wait=30' : '--kill-on-bad-exit=1',
    );
}

# In seconds. Slurm reads M, M:S and H:M:S, and D-H, D-H:M and D-H:M:S.
sub _time_limit {
    my (@words) = @_;
    my $word = first { /^--time=/ } reverse @words;
    my ($days, $rest) = ($word // '') =~ /=(?:(\d+)-)?(\d+(?::\d+){0,2})\z/ or return 0;
    my @parts = split /:/, $rest;
    unshift @parts, 0 if !defined $days && @parts < 3;
    my ($hours, $minutes, $seconds) = (@parts, 0, 0);
    return ((($days // 0) * 24 + $hours) * 60 + $minutes) * 60 + $seconds;
}

sub submit {
    my ($self, $script, $name, $count) = @_;
    my @array = $count > 1 ? join '%', "--array=1-$count", $self->{most_at_once} // () : ();

    # From within a job, that job's shape would reach the new one's srun.
    local %ENV = %ENV;
    delete @ENV{ grep { /^SLURM_(?!CONF|CLUSTERS|JWT)/ } keys %ENV } if $ENV{SLURM_JOB_ID};

    # The script writes the log itself. The site's words come later, and so prevail.
    my ($program) = $self->{config}->command;
    my $answer =
      $self->run_submit_command($RECEIPT,
        $program, "--job-name=$name", '--output=/dev/null', @{ $self->{words} },
        @array,   $script);
    $self->{cluster} = [ $answer->{cluster} ? "--clusters=$answer->{cluster}" : () ];
    return $answer;
}

# squeue remembers a job for some minutes after its end. sacct would need an accounting database.
sub poll {
    my ($self, $id) = @_;
    local %ENV = map { $_ => $ENV{$_} } grep { !/^SQUEUE_/ } keys %ENV;
    my ($succeeded, $text) =
      output_of(qw(squeue --noheader --array --states=all --format=%K|%T|%r|%P),
        "--jobs=$id", @{ $self->{cluster} });
    return { error => "squeue: $text" } if !$succeeded && $text !~ /Invalid job id/;

    my @rows = map { _row($_) } split /\n/, $text;
    $self->{state_of} = { map { ($_->{task} eq 'N/A' ? 1 : $_->{task}) => $_->{state} } @rows };
    my @active = grep { !$FINAL_STATE_OF{ $_->{state} } } @rows or return {};
    my %status = (active => 1);
    $status{waiting} = "the reason is $active[0]{reason}"
      if all { $_->{state} eq 'PENDING' } @active;
    if (my $stuck = first { $_->{reason} =~ $HOPELESS } @active) {
        $status{stuck} = "in the queue ($stuck->{reason})";
    }
    elsif (my $barred = first { $_->{reason} =~ $NOT_ALLOWED } @active) {
        my $verdict = _may_yet_start($barred) ? 'maybe_stuck' : 'stuck';
        $status{$verdict} = "in the queue, as Slurm does not allow what it asks for "
          . "($barred->{reason}: change that in cmd.sh or ${\ $self->{config}->name})";
    }
    return \%status;
}

sub _row {
    my ($line) = @_;
    my %row;
    @row{qw(task state reason partitions)} = $line =~ m{^(\d+|N/A)\|(\w+)\|([^|]*)\|?(.*)}
      or return;
    return \%row;
}

# The reason speaks of only one of several partitions. PartitionNodeLimit is also said while nodes
# are down or drained. And where no account is needed, some releases of Slurm say InvalidAccount of
# jobs that then run.
sub _may_yet_start {
    my ($row) = @_;
    return 1 if $row->{partitions} =~ /,/ || $row->{reason} eq 'PartitionNodeLimit';
    return $row->{reason} eq 'InvalidAccount' && _setting('AccountingStorageEnforce') eq 'none';
}

sub final_states {
    my ($self, $id, %marker_of) = @_;
    return map { $_ => $FINAL_STATE_OF{ $self->{state_of}{$_} // 'COMPLETED' } } keys %marker_of;
}

sub cancel {
    my ($self, $id) = @_;
    return output_of('scancel', @{ $self->{cluster} // [] }, $id);
}

1;

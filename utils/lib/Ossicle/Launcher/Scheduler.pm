package Ossicle::Launcher::Scheduler;

# The base of GridEngine.pm and Slurm.pm. A scheduler has these methods, where tasks count from 1:
#
#   built_in_lines          the configuration for a site that has none
#   standard_options        those whose built-in lines suit every site
#   programs                the commands that it needs, the submit command first
#   task_variable           where a job of an array finds its task
#   largest_array           the most tasks in one submission
#   plan(OPTIONS)           sets {words}, for the submit command, and {mpi_launcher}, for MPI jobs
#   job_id                  text that gives a job's shell the id of its submission
#   submit(SCRIPT, NAME, COUNT)   the new job's {id}, or else the {error} and the {command}, and
#                           whether the refusal {is_final}
#   poll(ID)                {error} if there is no answer. Otherwise {active} if the job is in the
#                           queue, and the reason that it is {waiting}, {stuck}, {maybe_stuck}, or
#                           on a host that is {unreachable} for now
#   final_states(ID, MARKERS)   for the tasks that MARKERS names, once the job has left the queue:
#                           the {abort_reason} and {interrupted} of Driver.pm, which are
#                           {provisional} if the scheduler may yet know better
#   cancel(ID)              success, and the command's output

use strict;
use warnings;

use List::Util                     qw(min);
use Ossicle::Launcher::CommandLine qw(quote_words);
use Ossicle::Launcher::Process     qw(output_of);
use Ossicle::Launcher::QueueConfig ();

my $DEFAULT_WARNING_SECONDS = 120;

# Refusals that asking again cannot change. A busy scheduler has too many wordings to list those.
my $UNKNOWN_NAME   = qr/unknown \s (?:option|queue|resource) | no \s such | does \s not \s exist/xi;
my $FAULTY_REQUEST = qr/invalid | unrecognized | mutually \s exclusive | $UNKNOWN_NAME/xi;

# Settings: config (if the site has one), passed_on and resumable as in the request, and the
# options mpi and warning_time.
sub new {
    my ($class, %settings) = @_;
    my $built_in = Ossicle::Launcher::QueueConfig->from_lines($class->built_in_lines);
    return bless { %settings, built_in => $built_in, config => $settings{config} // $built_in },
      $class;
}

# Fails on an option that neither the configuration nor a standard line describes.
sub require_rules {
    my ($self, %options) = @_;
    delete $options{gpu}         if !$options{gpu};
    delete $options{num_threads} if ($options{num_threads} // 1) == 1;
    $self->{config}
      ->inherit($self->{built_in}, grep { exists $options{$_} } $self->standard_options);
    return $self->{config}->require_rules($self->{built_in}, %options);
}

# How long before its time limit, which may be unknown, a job is sent USR1. 0 is never.
sub warning_seconds {
    my ($self, $limit) = @_;
    return 0 if !$self->{resumable};
    return $self->{warning_time} // min($DEFAULT_WARNING_SECONDS, $limit ? int($limit / 4) : ());
}

# The groups of $pattern, in what the submit command prints, are the job's {id} and any {cluster}.
sub run_submit_command {
    my ($self, $pattern, @command) = @_;
    my ($succeeded, $text)    = output_of(@command);
    my ($id,        $cluster) = $succeeded ? $text =~ $pattern : ();
    return { id => $id, cluster => $cluster } if defined $id;
    return {
        error    => $text,
        command  => "by ${\ $self->{config}->name}, was: " . quote_words(@command),
        is_final => $succeeded || scalar($text =~ $FAULTY_REQUEST),
    };
}

1;

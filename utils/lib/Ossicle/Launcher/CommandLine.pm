package Ossicle::Launcher::CommandLine;

# The command line that all launchers share:
#
#   launcher [options] [NAME=a:b | NAME=n] [options] log-file command...

use strict;
use warnings;

use Exporter                 qw(import);
use FindBin                  qw($RealBin);
use Ossicle::Launcher::Range qw(split_at_name);
use Ossicle::Script          qw(fail fail_with_usage);

our @EXPORT_OK = qw(parse_command_line quote_words mpirun_for in_ranks);

# Returns a hash of
#   options       --key value pairs, with "_" for "-" in the keys
#   passed_on     single-dash options and their arguments, which belong to a scheduler
#   jobs          for each job, a hash of its log file and its command as text for bash
sub parse_command_line {
    my @arguments = @_;
    my (%options, @passed_on, $range);
    while (@arguments) {
        if ($arguments[0] =~ /^--([^=]+)(?:=(.*))?\z/s) {
            my ($key, $value) = ($1, $2);
            shift @arguments;
            $options{ $key =~ tr/-/_/r } = $value // shift @arguments // fail_with_usage();
        }
        elsif ($arguments[0] =~ /^-./) {
            my $values = { '-V' => 0, '-pe' => 2 }->{ $arguments[0] } // 1;
            push @passed_on, splice @arguments, 0, 1 + $values;
        }
        elsif (!defined $range && $arguments[0] =~ m{^[A-Za-z_]\w*=[^/]*\z}) {
            $range = shift @arguments;
        }
        else { last }
    }
    fail_with_usage() if @arguments < 2;
    return { options => \%options, passed_on => \@passed_on, jobs => _jobs($range, @arguments) };
}

# Text that bash reads as exactly these words.
sub quote_words {
    my (@words) = @_;
    return join ' ', map { m{^[\w.,:/=+@%-]+\z} ? $_ : _in_quotes($_) } @words;
}

# Left to itself, mpirun would pin each rank to one core, the same in every job.
sub mpirun_for {
    my ($ranks) = @_;
    return ('mpirun', '-n', $ranks, qw(--bind-to none), $> == 0 ? '--allow-run-as-root' : ());
}

# The command that runs $command in every rank that $mpi_launcher, such as "mpirun -n 2", starts.
sub in_ranks {
    my ($mpi_launcher, $command) = @_;
    return "$mpi_launcher " . quote_words("$RealBin/lib/run_rank.sh", $command);
}

sub _jobs {
    my ($range, @words) = @_;
    return [ _job(@words) ] if !defined $range;

    my ($name, $from, $to) = $range =~ /^(\w+)=([0-9]+)(?::([0-9]+))?\z/;
    $to //= $from;
    fail("$range is not a range of jobs. Write NAME=a:b, with 1 <= a <= b.")
      if !defined $from || $from < 1 || $from > $to;
    my @numbers = int $from .. $to;
    my @pieces  = map { [ split_at_name($_, $name, @numbers) ] } @words;
    fail("the jobs would share the log $words[0]. Put $name in the file's name.")
      if @numbers > 1 && @{ $pieces[0] } == 1;
    my @jobs;

    for my $number (@numbers) {
        push @jobs, _job(map { join $number, @{$_} } @pieces);
    }
    return \@jobs;
}

sub _job {
    my ($log, @words) = @_;
    return { log => $log, command => join ' ', map { _shell_word($_) } @words };
}

my $OPERATOR    = qr/ \|[|&]? | &&? | ; | [<>]?\( | [){}!] | \d?[<>]&[\d-] /x;
my $REDIRECTION = qr/ [\d&]?>>? | \d?< /x;
my $QUOTED      = qr/ (?:--[\w-]+=)? (?: '[^'\s]*' | "[^"\s]*" ) /x;
my $VARIABLE    = qr/ \$[A-Za-z_]\w* | \$\{\w+\} /x;
my $ASSIGNMENT  = qr/ [A-Za-z_]\w*= /x;
my $ARITHMETIC  = qr{ \$\[ [-+*/%()\d ]+ \] | \$\(\( [-+*/%()\d ]+ \)\) }x;

# An argument reaches its program as it is, but for the forms that recipes use as shell syntax.
sub _shell_word {
    my ($word) = @_;
    return $word if $word =~ /^(?:$OPERATOR|$REDIRECTION|$QUOTED)\z/;
    my ($syntax, $text) = ('', $word);
    if ($word =~ m{^( $REDIRECTION (?=[^<>\s][^<>]*\z) | $VARIABLE (?=/|\z) | $ASSIGNMENT )(.*)}sx)
    {
        ($syntax, $text) = ($1, $2);
        return $syntax if $text eq '';
    }
    return $syntax . _quoted($text);
}

sub _quoted {
    my ($text) = @_;
    return $text if $text =~ m{^[\w\x80-\xff.,:/=+@%^*?\[\]-]+\z};
    my @pieces = split /($ARITHMETIC)/, $text;
    return join('', map { /^(?:$ARITHMETIC)?\z/ ? $_ : _in_quotes($_) } @pieces) || q{''};
}

sub _in_quotes {
    my ($text) = @_;
    return q{'} . $text =~ s/'/'\\''/gr . q{'};
}

1;

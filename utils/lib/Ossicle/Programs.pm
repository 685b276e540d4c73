package Ossicle::Programs;

# Runs the toolkit's programs, with no shell between.

use strict;
use warnings;

use Exporter        qw(import);
use Ossicle::Script qw(fail);

our @EXPORT_OK = qw(run_program probe_program);

# What the program prints, or nothing if it fails. Its messages reach the user.
sub run_program {
    my ($program, @arguments) = @_;
    my $pipe   = _start($program, @arguments);
    my $output = do { local $/ = undef; <$pipe> };
    return close $pipe ? $output // '' : undef;
}

# A pipe from a program that is given files which it may not be able to read. What it says of those
# is not shown.
sub probe_program {
    my @command = @_;
    open my $messages, '>&', \*STDERR    or fail("cannot copy the standard error: $!");
    open STDERR,       '>',  '/dev/null' or fail("cannot open /dev/null: $!");
    my $pipe  = eval { _start(@command) };
    my $error = $@;
    open STDERR, '>&', $messages or fail("cannot restore the standard error: $!");
    close $messages or fail("cannot restore the standard error: $!");
    chomp $error;
    return $pipe // die "$error\n";
}

sub _start {
    my ($program, @arguments) = @_;
    local $SIG{__WARN__} = sub { };
    open my $pipe, '-|:raw', $program, '--print-args=false', @arguments
      or fail("cannot run $program: $!. Check path.sh.");
    return $pipe;
}

1;

package Ossicle::Launcher::QueueConfig;

# Kaldi's queue.conf, which turns a launcher's options into those of the submit command:
#
#   command TEXT              the submit command
#   option KEY=* TEXT         for any value of --KEY, which replaces any $0 in the text
#   option KEY=VALUE [TEXT]   for that value
#   default KEY=VALUE         for when --KEY is not given

use strict;
use warnings;

use List::Util                 qw(first);
use Ossicle::Launcher::Process qw(output_of);
use Ossicle::Script            qw(fail);
use Ossicle::Table             qw(each_line);

# Stands for $0 while bash splits a text into words, so that a value is never read as shell syntax.
my $VALUE = '@@VALUE@@';

sub from_file {
    my ($class, $path) = @_;
    my $self = bless { name => $path, defaults => {}, rules => [] }, $class;
    each_line($path, sub { $self->_add_line(@_) });
    fail("$path has no line such as \"command qsub -cwd\" or \"command sbatch\". Add one.")
      if !$self->{command};
    return $self;
}

sub from_lines {
    my ($class, @lines) = @_;
    my $self = bless { name => 'the built-in configuration', defaults => {}, rules => [] }, $class;
    $self->_add_line($_, $self->{name}) for @lines;
    return $self;
}

sub _add_line {
    my ($self, $line, $place) = @_;
    $line =~ s/\s*#.*//s;
    return if $line eq '';
    if ($line =~ /^command\s+(.+)/) {
        $self->{command} = [ _words($1, $place) ];
        return;
    }
    my ($form, $key, $value, $text) = $line =~ /^(option|default)\s+([^\s=]+)=(\S+)\s*(.*)/;
    fail(   "$place: cannot read \"$line\". A line is \"command TEXT\", \"option KEY=VALUE TEXT\" "
          . 'or "default KEY=VALUE".')
      if !$form;
    $key =~ tr/-/_/;
    if ($form eq 'default') {
        $self->{defaults}{$key} = $value;
        return;
    }
    my %rule = (key => $key, value => $value, text => $text, place => $place, line => $line);
    push @{ $self->{rules} }, \%rule;
    return;
}

# Takes $other's rules for those of the keys that this configuration does not mention.
sub inherit {
    my ($self, $other, @keys) = @_;
    my %is_wanted = map { $_ => 1 } @keys;
    delete $is_wanted{ $_->{key} } for @{ $self->{rules} };
    push @{ $self->{rules} }, grep { $is_wanted{ $_->{key} } } @{ $other->{rules} };
    return;
}

# Sites quote their texts, and use variables in them, as for a shell.
sub _words {
    my ($text, $place) = @_;
    return split ' ', $text if $text !~ /["'`\$\\~]/;
    my ($succeeded, $output) =
      output_of('bash', '-fc', "words=($text\n) && printf '\\0%s' \"\${words[@]}\"");
    fail("$place: check the quotes. The shell cannot read: $text") if !$succeeded;
    my (undef, @words) = split /\0/, $output;
    return @words;
}

sub name     { my ($self) = @_; return $self->{name} }
sub command  { my ($self) = @_; return @{ $self->{command} } }
sub defaults { my ($self) = @_; return %{ $self->{defaults} } }

# The rule for an option, if there is one. The exact value beats *, and a later line an earlier one.
sub rule {
    my ($self, $key, $value) = @_;
    my @rules = reverse grep { $_->{key} eq $key } @{ $self->{rules} };
    return (first { $_->{value} eq $value } @rules) // first { $_->{value} eq '*' } @rules;
}

# The words for the options, in the order of their lines. Options without a rule give none.
sub words {
    my ($self, %options) = @_;
    my @words;
    for my $rule (grep { defined $options{ $_->{key} } } @{ $self->{rules} }) {
        my $value = $options{ $rule->{key} };
        next if $rule != ($self->rule($rule->{key}, $value) // 0);

        # The shell must see a number, for a text such as $((6*$0)).
        my $stand_in = $value        =~ /^[0-9]+\z/ ? $value : $VALUE;
        my $text     = $rule->{text} =~ s/\$0/$stand_in/gr;
        push @words, map { s/\Q$VALUE\E/$value/gr } _words($text, $rule->{place});
    }
    return @words;
}

# Fails on an option that has no rule, with the line to add. $example is a configuration that may
# hold that line.
sub require_rules {
    my ($self, $example, %options) = @_;
    for my $key (sort keys %options) {
        my $value = $options{$key};
        next if $self->rule($key, $value);
        my $known = $example->rule($key, $value);
        my $line  = $known            ? $known->{line} : "option $key=* WHAT-TO-PASS-FOR-\$0";
        my $cure  = $self == $example ? 'Write a configuration, as in docs/jobs.md, with' : 'Add';
        fail(
            sprintf "%s does not describe --%s %s. %s a line such as:\n  %s",
            $self->{name}, $key =~ tr/_/-/r,
            $value, $cure, $line
        );
    }
    return;
}

1;

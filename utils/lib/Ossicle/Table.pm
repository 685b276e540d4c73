package Ossicle::Table;

# Reads and writes text tables: a record a line, whose first field is its id.
#
# Text stays in UTF-8 bytes, so that ids sort as in the C locale wherever the script runs. Any of
# Unicode's spaces separates fields, as in the programs.

use strict;
use warnings;

use Exporter          qw(import);
use Ossicle::Files    qw(write_files make_folder);
use Ossicle::Script   qw(fail);
use Ossicle::TextFile qw(line_reader);

our @EXPORT_OK = qw(each_line each_record read_lines read_map fields trimmed records write_files
  make_folder);

# Calls $visit->($line, $place) for each line of the file ("-" is the standard input), without the
# spaces at its ends. $place is "file:line". Blank lines are left out unless keep_blank is set.
sub each_line {
    my ($path, $visit, %options) = @_;
    my $name       = $path eq '-' ? 'standard input' : $path;
    my $next_lines = line_reader($path, $options{encoding});
    my $number     = 0;
    while (my $lines = $next_lines->()) {
        for my $line (@{$lines}) {
            $number++;
            $line = trimmed($line) if (substr($line, 0, 1) . substr($line, -1)) =~ tr/!-~//c;
            $visit->($line, "$name:$number") if $line ne '' || $options{keep_blank};
        }
    }
    return;
}

# Calls $visit->($id, $value, $place) for each record. The value is the rest of the line.
sub each_record {
    my ($path, $visit, %options) = @_;
    return each_line(
        $path,
        sub {
            my ($line, $place) = @_;
            my ($id,   $value) = fields($line, 2);
            $visit->($id, $value // '', $place);
        },
        %options
    );
}

sub read_lines {
    my ($path) = @_;
    my @lines;
    each_line($path, sub { push @lines, shift });
    return @lines;
}

# A table of two fields a line, as a hash. $form shows such a line in errors.
sub read_map {
    my ($path, $form) = @_;
    my %map;
    each_record(
        $path,
        sub {
            my ($id, $value, $place) = @_;
            fail("$place: expected two fields, \"$form\".") if $value !~ /^[^ \t]+\z/;
            fail("$place: $id is listed twice, with $map{$id} and with $value.")
              if ($map{$id} //= $value) ne $value;
        }
    );
    return \%map;
}

# With a limit, the last field is all the rest.
sub fields {
    my ($text, $limit) = @_;
    return split ' ', $text, $limit // 0 if $text !~ tr/\x80-\xff//;
    utf8::decode($text);
    my @fields = split ' ', $text, $limit // 0;
    utf8::encode($_) for @fields;
    return @fields;
}

sub trimmed {
    my ($text) = @_;
    utf8::decode($text);

    # A pattern for the spaces at the end would be tried at every space of the text.
    ($text) = $text =~ /(\S(?:.*\S)?)/s or return '';
    utf8::encode($text);
    return $text;
}

# The lines of the table that holds a hash of id => value, in order.
sub records {
    my ($table) = @_;
    return [ map { $table->{$_} eq '' ? $_ : "$_ $table->{$_}" } sort keys %{$table} ];
}

1;

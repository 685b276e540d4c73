package Ossicle::Symbols;

# Symbol tables such as words.txt, and the rewriting of chosen fields through them.

use strict;
use warnings;

use Exporter        qw(import);
use List::Util      qw(min);
use Ossicle::Script qw(fail);
use Ossicle::Table  qw(each_line fields read_map);

our @EXPORT_OK = qw(read_symbols map_fields);

# A hash of symbol => number.
sub read_symbols {
    my ($path) = @_;
    my $number_of = read_map($path, 'symbol number');
    for my $symbol (grep { $number_of->{$_} !~ /^[0-9]+\z/ } sort keys %{$number_of}) {
        fail("$path: the number of $symbol is \"$number_of->{$symbol}\", not an integer.");
    }
    return $number_of;
}

# Prints the files, with the fields in $range (N, N-M, N- or -M, from 1) replaced by
# $convert->($place, @fields). A blank line is an empty sentence, unless lines begin with an id.
sub map_fields {
    my ($range, $convert, @paths) = @_;
    my ($from, $to) = ($range =~ /^[0-9]+\z/ ? "$range-$range" : $range) =~ /^(\d*)[-:](\d*)\z/;
    fail("-f takes fields counted from 1, such as 2, 2-4 or 2-, not \"$range\".")
      if !defined $from || $from =~ /^0/ || $to =~ /^0/ || ($from && $to && $from > $to);
    $from ||= 1;
    my $print_line = sub {
        my ($line, $place) = @_;
        my @fields = fields($line);
        my $end    = min($to || (), scalar @fields);
        splice @fields, $from - 1, $end - $from + 1, $convert->($place, @fields[ $from - 1 .. $end - 1 ])
          if $from <= $end;
        print "@fields\n";
    };
    each_line($_, $print_line, keep_blank => $from == 1) for @paths ? @paths : '-';
    return;
}

1;

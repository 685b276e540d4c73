#!/usr/bin/env perl
use strict;
use warnings;

use FindBin qw($RealBin);
use lib "$RealBin/lib";
use Ossicle::Script  qw(run_script parse_options fail_with_usage fail);
use Ossicle::Symbols qw(read_symbols map_fields);

my $usage = <<'END';
Usage: utils/int2sym.pl [-f FIELDS] SYMBOL-TABLE [INPUT...]
Replaces numbers with their symbols. The fragments in which a graph with an open vocabulary spells a
word are joined, unless FIELDS is a single number.
  -f FIELDS   the fields to replace, counted from 1: N, N-M, N- or -M (default: all)
Example: utils/int2sym.pl -f 2- exp/graph/words.txt hypotheses.int
END

my $WORD_MARK = "\xE2\x96\x81";    # U+2581

# "zeb" is spelled <unk>:z <unk>:e <unk>:b, with the mark before the z.
sub join_fragments {
    my @symbols = @_;
    my @words;
    for my $symbol (@symbols) {
        my ($mark, $text) = $symbol =~ /\A<unk>:($WORD_MARK)?(.*)/s;
        if (defined $text && !$mark && @words) {
            $words[-1] .= $text;
        }
        else {
            push @words, $text // $symbol;
        }
    }
    return grep { length } @words;
}

run_script $usage, sub {
    parse_options('f=s' => \(my $range = '1-'));
    my $table     = shift @ARGV // fail_with_usage();
    my %symbol_of = reverse %{ read_symbols($table) };
    my $convert   = sub {
        my ($number, $place) = @_;
        return $symbol_of{$number}                             if exists $symbol_of{$number};
        fail("$place: $table has no symbol numbered $number.") if $number =~ /^[0-9]+\z/;
        fail("$place: \"$number\" is not a number. If lines begin with an id, give -f 2-");
    };
    my $convert_all = sub {
        my ($place, @numbers) = @_;
        my @symbols = map { $convert->($_, $place) } @numbers;
        return $range =~ /^[0-9]+\z/ ? @symbols : join_fragments(@symbols);
    };
    map_fields($range, $convert_all, @ARGV);
};

#!/usr/bin/env perl
use strict;
use warnings;

use FindBin qw($RealBin);
use lib "$RealBin/lib";
use Ossicle::Script    qw(run_script parse_options fail_with_usage fail warning examples);
use Ossicle::Symbols   qw(read_symbols map_fields);
use Unicode::Normalize qw(NFC);

my $usage = <<'END';
Usage: utils/sym2int.pl [--map-oov SYMBOL] [-f FIELDS] SYMBOL-TABLE [INPUT...]
Replaces symbols with their numbers.
  --map-oov SYMBOL   the symbol, or number, that stands for those the table lacks; it is an error
                     if those are over half of the input, and over 10
  -f FIELDS          the fields to replace, counted from 1: N, N-M, N- or -M (default: all)
Example: utils/sym2int.pl --map-oov '<UNK>' -f 2- data/lang/words.txt data/train/text
END

my $FEW_UNKNOWN = 10;

# One spelling for a word whose accents may be composed or decomposed.
sub composed {
    my ($word) = @_;
    utf8::decode($word);
    return NFC($word);
}

run_script $usage, sub {
    parse_options('f=s' => \(my $range = '1-'), 'map-oov=s' => \my $oov);
    my $table              = shift @ARGV // fail_with_usage();
    my $number_of          = read_symbols($table);
    my %number_of_composed = map { composed($_) => $number_of->{$_} } sort keys %{$number_of};
    if (defined $oov && $oov !~ /^[0-9]+\z/) {
        $oov = $number_of->{$oov} // fail("$oov, given to --map-oov, is not in $table.");
    }

    my ($total, $replaced, %unknown) = (0, 0);
    my $convert = sub {
        my ($symbol, $place) = @_;
        $total++;
        my $number = $number_of->{$symbol} // $number_of_composed{ composed($symbol) };
        return $number if defined $number;
        fail("$place: \"$symbol\" is not in $table. Add it, or name a stand-in with --map-oov.")
          if !defined $oov;
        $replaced++;
        $unknown{$symbol} = 1;
        return $oov;
    };
    my $convert_all = sub {
        my ($place, @symbols) = @_;
        return map { $convert->($_, $place) } @symbols;
    };
    map_fields($range, $convert_all, @ARGV);
    my $examples = examples(sort keys %unknown);
    fail("$table lacks $replaced of the $total symbols: $examples. Is it the right table and case?")
      if $replaced > $FEW_UNKNOWN && $replaced > $total / 2;
    warning("wrote $oov for $replaced symbols that $table lacks: $examples") if $replaced;
};

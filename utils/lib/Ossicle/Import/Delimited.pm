package Ossicle::Import::Delimited;

# Reads a manifest of cells under a header, as programs write it and as spreadsheets save it.
#
# A row is a hash of number (its first line's), cells, and quoted (those that were in quotes). It is
# marked as "bare" if its quotation marks are not those of CSV, and were taken as text.

use strict;
use warnings;

use Exporter        qw(import);
use List::Util      qw(all any first min uniq);
use Ossicle::Script qw(fail);
use Ossicle::Table  qw(trimmed);

our @EXPORT_OK = qw(read_delimited);

my $MOST_TITLE_LINES = 100;
my $MOST_CELL_LINES  = 100;
my $LONGEST_HEADER   = 1 << 16;
my $QUOTE_LEFT_OPEN  = 2027;      # Text::CSV's code for that error

# The header is the first line that names the audio's and the text's columns; a title may precede it.
# Returns nothing if there is none.
sub read_delimited {
    my ($lines, $name, $columns) = @_;
    eval { require Text::CSV }
      or fail("reading $name needs Perl's Text::CSV. Install libtext-csv-perl or perl-text-csv.");
    my @parsers = map { _parsers($_) } "\t", ',', ';', '|';
    for my $index (0 .. min($#{$lines}, $MOST_TITLE_LINES)) {
        next if length $lines->[$index] > $LONGEST_HEADER;
        for my $parsers (@parsers) {
            my $header = _row([ $lines->[$index] ], 0, $parsers);
            next if !$columns->layout(@{ $header->{cells} });
            my $table = { name => $name, header => $header, columns => $columns, %{$parsers} };
            return _entries($table, _rows($table, $lines, $index + 1));
        }
    }
    return;
}

sub _parsers {
    my ($separator) = @_;
    my %common = (sep_char => $separator, binary => 1, decode_utf8 => 0, keep_meta_info => 1);
    return {
        separator => $separator,
        csv       => Text::CSV->new({ %common, allow_whitespace => 1 }),
        bare      => Text::CSV->new({ %common, quote_char => undef, escape_char => undef }),
    };
}

# The row that starts at that index. One in quotes may go on for several lines.
sub _row {
    my ($lines, $first, $parsers) = @_;
    my ($csv, $bare) = @{$parsers}{qw(csv bare)};
    for my $final ($csv ? $first .. min($#{$lines}, $first + $MOST_CELL_LINES) : ()) {
        if ($csv->parse(join "\n", @{$lines}[ $first .. $final ])) {
            my @cells  = $csv->fields;
            my @quoted = @cells[ grep { $csv->is_quoted($_) } 0 .. $#cells ];
            return { number => $first + 1, cells => \@cells, quoted => \@quoted, final => $final };
        }
        last if 0 + $csv->error_diag != $QUOTE_LEFT_OPEN;
    }
    $bare->parse($lines->[$first]);
    return {
        number => $first + 1,
        cells  => [ $bare->fields ],
        quoted => [],
        final  => $first,
        bare   => 1
    };
}

sub _rows {
    my ($table, $lines, $first) = @_;
    my @rows;
    for (my $index = $first ; $index < @{$lines} ; $index = $rows[-1]{final} + 1) {
        push @rows, _row($lines, $index, $table);
    }
    return @rows if $table->{separator} ne "\t" || _quotes_its_cells($table, @rows);
    return map { _row($lines, $_, { bare => $table->{bare} }) } $first .. $#{$lines};
}

# Common Voice writes a sentence as it is, though it may be a quotation, or open one and never close
# it. A spreadsheet quotes every cell, or else only those that hold a mark or a separator.
sub _quotes_its_cells {
    my ($table, @rows) = @_;
    return 1 if @{ $table->{header}{quoted} };
    my @quoted = map { @{ $_->{quoted} } } @rows or return 1;
    return 0 if any { $_->{bare} } @rows;
    return 0 if any { /\n/ && /\t/ } @quoted;
    return 1 if any { /["\t\n]/ } @quoted;
    return 0 if !all { /[,;]/ } @quoted;
    return (grep { /,/ } @quoted) == grep { /,/ } map { @{ $_->{cells} } } @rows;
}

sub _entries {
    my ($table, @rows) = @_;
    my $names = $table->{header}{cells};
    my $audio = $table->{columns}->layout(@{$names})->{audio};

    # Files that were joined repeat their header.
    @rows = grep {
        !_is_blank(@{ $_->{cells} })
          && lc trimmed($_->{cells}[$audio] // '') ne lc trimmed($names->[$audio])
    } @rows;

    # Some programs end every row with a separator, but not the header.
    my $width = @{$names};
    $width = min map { scalar @{ $_->{cells} } } @rows
      if @rows > 1 && all { @{ $_->{cells} } > $width && _is_blank($_->{cells}[-1]) } @rows;
    my $named = 1 + first { !_is_blank($names->[$_]) } reverse 0 .. $#{$names};

    my (@entries, $shapes);
    for my $row (@rows) {
        my ($cells, $place) = ($row->{cells}, "$table->{name}:$row->{number}");
        my ($extension) = ($cells->[$audio] // '') =~ /([.]\w+)\s*\z/a;
        fail(   "$place: a quotation mark opens a cell that takes in the next rows. "
              . 'Put the whole cell in quotation marks, and double those inside it.')
          if $extension && any { /\n.*\Q$extension\E\b/i } @{$cells};
        if (@{$cells} > $width) {
            $shapes //= _shapes(grep { @{ $_->{cells} } == $width } @rows);
            $cells = _rejoined($table, $cells, $width, $shapes);
        }
        fail(   "$place: this row has more cells than the header. "
              . 'If its transcript holds the separator, put the transcript in quotation marks.')
          if !$cells || !_is_blank(@{$cells}[ $named .. $#{$cells} ]);
        push @entries, $table->{columns}->entry($place, $names, $cells);
    }
    return \@entries;
}

# A row with too many cells has a separator within one of them, or at its end. Of the ways to join
# them, this returns the one that looks most like the other rows; nothing if that is in doubt. Only a
# tab, which no writer means as text, is trusted to have cut a transcript.
sub _rejoined {
    my ($table, $cells, $width, $shapes) = @_;
    my $layout  = $table->{columns}->layout(@{ $table->{header}{cells} });
    my $surplus = @{$cells} - $width;
    my %readings_with;
    for my $column (grep { $_ != $layout->{audio} } $layout->{text} .. $width - 1) {
        my @reading = @{$cells};
        splice @reading, $column, 0, trimmed(join ' ', splice @reading, $column, $surplus + 1);
        my $misfits =
          grep { !$shapes->[$_]{ _shape($reading[$_]) } } $layout->{text} + 1 .. $width - 1;
        push @{ $readings_with{$misfits} }, \@reading;
    }
    my $meaning = sub {
        join "\0", map { trimmed($_) } @{ $_[0] }[ sort values %{$layout} ];
    };
    my @best = @{ $readings_with{ min keys %readings_with } };
    return          if 1 < uniq map { $meaning->($_) } @best;
    return $best[0] if $table->{separator} eq "\t";
    return $meaning->($best[0]) eq $meaning->($cells) ? $cells : ();
}

# For each column, a hash of the shapes that its cells have.
sub _shapes {
    my @rows = @_;
    my @shapes;
    for my $cells (map { $_->{cells} } @rows) {
        $shapes[$_]{ _shape($cells->[$_]) } = 1 for 0 .. $#{$cells};
    }
    return \@shapes;
}

sub _shape {
    my ($cell) = @_;
    $cell = trimmed($cell);
    return
        $cell eq ''              ? 'empty'
      : $cell =~ /^[-+\d.,]+\z/a ? 'number'
      : $cell =~ / /             ? 'words'
      :                            'word';
}

sub _is_blank {
    my @cells = @_;
    return all { trimmed($_) eq '' } @cells;
}

1;

package Ossicle::Report::Decoding;

# A report's error rates, from the wer_* and errors.txt that steps/score.sh writes.

use strict;
use warnings;

use Exporter              qw(import);
use File::Basename        qw(basename);
use List::Util            qw(first max min sum0 uniq);
use Ossicle::Report::Html qw(escaped section figure table text_table bar range_bar);
use Ossicle::Script       qw(fail);
use Ossicle::Table        qw(read_lines fields);

our @EXPORT_OK = qw(decoding_sections overlaid_decoding decoding_sources);

sub decoding_sections {
    my ($dir) = @_;
    return map { _section("$dir/$_", $_ eq '.' ? basename($dir) : $_) } _folders_in($dir);
}

# For each name of a decode directory, the result of each experiment that has one.
sub overlaid_decoding {
    my @dirs    = @_;
    my @figures = map { _compared($_, @dirs) } uniq sort map { _folders_in($_) } @dirs or return;
    return section(
        'Error rates',
        'The bands are 95% confidence intervals. Systems whose bands overlap may still differ '
          . 'significantly, which utils/compare_wer.sh tests.',
        @figures
    );
}

# The files that hold transcripts, and their folders.
sub decoding_sources {
    my ($dir) = @_;
    return
      map { ("$dir/$_", "$dir/$_/errors.txt") } grep { -f "$dir/$_/errors.txt" } _folders_in($dir);
}

# It may be a decode directory itself.
sub _folders_in {
    my ($dir) = @_;
    return '.', grep { !/^[.]/ && -d "$dir/$_" } _names_in($dir);
}

sub _names_in {
    my ($dir) = @_;
    opendir my $folder, $dir or fail("cannot read $dir: $!");
    my @names = sort readdir $folder;
    return @names;
}

sub _section {
    my ($dir, $name) = @_;
    my @results = _read_results($dir) or return;
    my $best    = _chosen($dir, @results);
    my @rows    = map { [ $_->{setting}, @{ $_->{counts} }, $_->{rate} ] } @results;
    my $kind    = $best->{kind};
    my $errors  = _read_errors("$dir/errors.txt");
    my $shown   = sub {
        my ($title, $layout, $header, $rows) = @_;
        return @{ $rows // [] } ? figure($title, $layout->($header, @{$rows})) : ();
    };
    my @sources  = map { [ fields($_, 2) ] } _lines_if_any("$dir/sources");
    my @settings = map { [ (split(/=/, $_, 2), 'true')[ 0, 1 ] ] }
      grep { /^--/ } _lines_if_any("$dir/search.conf");
    my $is_scale = defined $best->{scale};
    my $setting  = $is_scale ? "at $best->{setting}" : "by $best->{setting} search";
    return section(
        $name,
        join(' ', "$best->{line}, $setting.", $errors->{oov} // ()),
        $shown->(
            "$kind by scale",
            \&_with_bars,
            [ qw(scale ins del sub), $kind ],
            $is_scale ? \@rows : []
        ),
        $shown->(
            "$kind by speaker",                       \&_with_bars,
            [ qw(speaker utterances errors), $kind ], $errors->{speakers}
        ),
        $shown->(
            'Commonest confusions',      \&text_table,
            [qw(count said recognised)], $errors->{confusions}
        ),
        $shown->(
            'Commonest words out of vocabulary', \&text_table,
            [qw(count word)],                    $errors->{unknown}
        ),
        $shown->(
            'Settings of the search',
            \&text_table, [qw(setting value)], [ @sources, @settings ]
        ),
        $errors->{worst}
        ? figure('Most errors: what was said, over what was recognised', $errors->{worst}, 'wide')
        : ()
    );
}

sub _compared {
    my ($name, @dirs) = @_;
    my %best_of;
    for my $index (grep { -d "$dirs[$_]/$name" } 0 .. $#dirs) {
        my @results = _read_results("$dirs[$index]/$name") or next;
        $best_of{$index} = _chosen("$dirs[$index]/$name", @results);
    }
    return if !%best_of;
    my $highest = max(1, map { ($_->{rate}, @{ $_->{interval} }) } values %best_of);
    my @rows;
    for my $index (sort { $a <=> $b } keys %best_of) {
        my $best = $best_of{$index};
        my ($low, $high) = @{ $best->{interval} };
        my @shares = map { ($_ // $best->{rate}) / $highest } $low, $best->{rate}, $high;
        push @rows,
          [
            $dirs[$index],
            $best->{setting},
            "$best->{errors} / $best->{words}",
            "$best->{kind} $best->{rate}",
            defined $low ? "$low to $high" : '',
            range_bar($index, @shares)
          ];
    }
    return figure($name eq '.' ? 'Decode directories' : $name,
        table([qw(run setting errors rate interval)], @rows), 'wide');
}

sub _lines_if_any { my ($path) = @_; return -f $path ? read_lines($path) : () }

sub _read_results {
    my ($dir) = @_;
    my @results =
      sort { ($a->{scale} // 0) <=> ($b->{scale} // 0) or $a->{setting} cmp $b->{setting} }
      map { _read_result($dir, $_) } _names_in($dir);
    return @results;
}

# The result that the recipe went on with. As in steps/score.sh, a tie goes to the middle setting.
sub _chosen {
    my ($dir, @results) = @_;
    my ($setting) = _lines_if_any("$dir/chosen_scale");
    my $fewest    = min map { $_->{errors} } @results;
    my @tied      = grep    { $_->{errors} == $fewest } @results;
    return (first { $_->{setting} eq ($setting // '') } @results) // $tied[ @tied / 2 ];
}

sub _read_result {
    my ($dir, $file)      = @_;
    my ($setting, $scale) = $file =~ /^wer_((\d*[.]?\d+).*|greedy|prefix|graph)\z/ or return;
    my @lines = read_lines("$dir/$file");
    my ($line) = grep { /^%[WC]ER / } @lines or return;
    my ($kind, $rate, $words, @counts) =
      $line =~ m{^%(\w+) ([\d.]+) .*/ (\d+), (\d+) ins, (\d+) del, (\d+) sub}
      or return;
    my @interval = grep { /^95% CI / } @lines;
    return {
        setting  => $setting,
        scale    => $scale,
        line     => join(' ', $line, @interval),
        kind     => $kind,
        rate     => $rate,
        interval => [ map { /\[([\d.]+), ([\d.]+)\]/ } @interval ],
        errors   => sum0(@counts),
        words    => $words,
        counts   => \@counts
    };
}

# Each row ends with its rate.
sub _with_bars {
    my ($header, @rows) = @_;
    my $size    = sub { $_[0][-1] =~ /^[\d.]+\z/ ? $_[0][-1] : 0 };
    my $highest = max(1, map { $size->($_) } @rows);
    return table($header, map { [ @{$_}, bar($size->($_) / $highest) ] } @rows);
}

# The rows of each table, a sentence on the unknown words, and the worst utterances as HTML.
sub _read_errors {
    my ($path) = @_;
    my (%lines_of, $part);
    for my $line (_lines_if_any($path)) {
        if    ($line =~ /^# ([[:alpha:] ]+)\z/) { $part = $1 }
        elsif (defined $part)                   { push @{ $lines_of{$part} }, $line }
    }
    my ($oov) = splice @{ $lines_of{'Out of vocabulary'} }, 0, 1;
    my $rows  = sub {
        my (undef, @lines) = @{ $lines_of{ $_[0] } // [] };
        return map { [ fields($_) ] } @lines;
    };
    return {
        speakers   => [ map { [ @{$_}[ 0, 1, 3, -1 ] ] } $rows->('By speaker') ],
        confusions => [
            map {
                [ map { $_ eq '***' ? '(nothing)' : $_ } @{$_} ]
            } $rows->('Confusions')
        ],
        unknown => [ $rows->('Out of vocabulary') ],
        oov     => $oov && sprintf(
            '%s%% of the reference, or %s of %s, is out of vocabulary.',
            (fields($oov =~ tr/,//dr))[ 1, 3, 5 ]
        ),
        worst => _alignments(@{ $lines_of{'Most errors'} // [] })
    };
}

sub _alignments {
    my @lines = @_;
    my ($html, @reference) = ('');
    for my $line (@lines) {
        my ($first, @rest) = fields($line);
        if    ($first eq 'ref:') { @reference = @rest }
        elsif ($first eq 'hyp:') {
            $html .= join '', map { _aligned_pair($reference[$_], $rest[$_]) } 0 .. $#rest;
        }
        elsif ($line =~ m{^(\S+): (\d+) / (\d+)\z}) {
            $html .= '<p class="note">' . escaped("$1: $2 wrong of $3") . "</p>\n";
        }
    }
    return $html;
}

sub _aligned_pair {
    my ($reference, $hypothesis) = @_;
    return sprintf '<span class="pair%s"><span>%s</span><span>%s</span></span>',
      $reference eq $hypothesis ? '' : ' wrong',
      map { /^[*]+\z/ ? '&mdash;' : escaped($_) } $reference, $hypothesis;
}

1;

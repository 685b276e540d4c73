package Ossicle::Report::Decoding;

# A report's error rates, from the wer_* and errors.txt that steps/score.sh writes.

use strict;
use warnings;

use Exporter              qw(import);
use List::Util            qw(first max min sum0);
use Ossicle::Report::Html qw(escaped section figure table bar);
use Ossicle::Script       qw(fail);
use Ossicle::Table        qw(each_line read_lines fields);

our @EXPORT_OK = qw(decoding_sections decoding_sources);

sub decoding_sections {
    my ($dir) = @_;
    return map { _section("$dir/$_", $_) } grep { !/^[.]/ && -d "$dir/$_" } _names_in($dir);
}

# The files that hold transcripts, and their folders.
sub decoding_sources {
    my ($dir) = @_;
    return
      map { ("$dir/$_", "$dir/$_/errors.txt") } grep { -f "$dir/$_/errors.txt" } _names_in($dir);
}

sub _names_in {
    my ($dir) = @_;
    opendir my $folder, $dir or fail("cannot read $dir: $!");
    my @names = sort readdir $folder;
    return @names;
}

sub _section {
    my ($dir, $name) = @_;
    my @results = sort { $a->{scale} <=> $b->{scale} or $a->{setting} cmp $b->{setting} }
      map { _read_result($dir, $_) } _names_in($dir)
      or return;
    my $best = _chosen($dir, @results);
    my @rows = map { [ $_->{setting}, @{ $_->{counts} }, $_->{rate} ] } @results;
    my $kind = $best->{kind};
    my ($speakers, $worst) = _read_errors("$dir/errors.txt");
    return section(
        $name,
        "$best->{line}, at $best->{setting}.",
        figure("$kind by scale", _with_bars([ qw(scale ins del sub), $kind ], @rows)),
        @{$speakers}
        ? figure("$kind by speaker",
            _with_bars([ qw(speaker utterances errors), $kind ], @{$speakers}))
        : (),
        $worst ? figure('Most errors: what was said, over what was recognised', $worst, 'wide') : ()
    );
}

# The result that the recipe went on with. As in steps/score.sh, a tie goes to the middle setting.
sub _chosen {
    my ($dir, @results) = @_;
    my ($setting) = -f "$dir/chosen_scale" ? read_lines("$dir/chosen_scale") : ();
    my $fewest    = min map { $_->{errors} } @results;
    my @tied      = grep    { $_->{errors} == $fewest } @results;
    return (first { $_->{setting} eq ($setting // '') } @results) // $tied[ @tied / 2 ];
}

sub _read_result {
    my ($dir, $file) = @_;
    my ($setting, $scale) = $file =~ /^wer_((\d*[.]?\d+).*)/ or return;
    my ($line) = grep { /^%[WC]ER / } read_lines("$dir/$file") or return;
    my ($kind, $rate, @counts) = $line =~ /^%(\w+) ([\d.]+) .* (\d+) ins, (\d+) del, (\d+) sub/
      or return;
    return {
        setting => $setting,
        scale   => $scale,
        line    => $line,
        kind    => $kind,
        rate    => $rate,
        errors  => sum0(@counts),
        counts  => \@counts
    };
}

# Each row ends with its rate.
sub _with_bars {
    my ($header, @rows) = @_;
    my $size    = sub { $_[0][-1] =~ /^[\d.]+\z/ ? $_[0][-1] : 0 };
    my $highest = max(1, map { $size->($_) } @rows);
    return table($header, map { [ @{$_}, bar($size->($_) / $highest) ] } @rows);
}

# The speakers' rows, and the worst utterances as HTML.
sub _read_errors {
    my ($path) = @_;
    my ($part, $worst, @speakers, @reference) = ('', '');
    return (\@speakers, $worst) if !-f $path;
    each_line(
        $path,
        sub {
            my ($line) = @_;
            my ($first, @rest) = fields($line);
            if    ($line =~ /^# (By \w+|Most errors)\z/) { $part = $1 }
            elsif ($part eq 'By speaker') {
                push @speakers, [ $first, @rest[ 0, 2, -1 ] ] if $rest[0] =~ /^\d/;
            }
            return             if $part ne 'Most errors';
            @reference = @rest if $first eq 'ref:';
            $worst .= join '', map { _aligned_pair($reference[$_], $rest[$_]) } 0 .. $#rest
              if $first eq 'hyp:';
            $worst .= '<p class="note">' . escaped("$1: $2 wrong of $3") . "</p>\n"
              if $line =~ m{^(\S+): (\d+) / (\d+)\z} && $first !~ /^(?:ref|hyp):\z/;
        }
    );
    return (\@speakers, $worst);
}

sub _aligned_pair {
    my ($reference, $hypothesis) = @_;
    return sprintf '<span class="pair%s"><span>%s</span><span>%s</span></span>',
      $reference eq $hypothesis ? '' : ' wrong',
      map { /^[*]+\z/ ? '&mdash;' : escaped($_) } $reference, $hypothesis;
}

1;

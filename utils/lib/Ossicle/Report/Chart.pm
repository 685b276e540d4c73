package Ossicle::Report::Chart;

# Line charts, as SVG.

use strict;
use warnings;

use Exporter              qw(import);
use List::Util            qw(first max min);
use Ossicle::Report::Html qw(escaped legend colour);
use POSIX                 qw(ceil floor log10);

our @EXPORT_OK = qw(line_chart);

# Round numbers from zero to past the highest.
sub _ticks {
    my ($high, $least_step) = @_;
    my $rough = max($high / 5, $least_step);
    my $step  = first { $_ >= $rough } map { $_ * 10**floor(log10($rough)) } 1, 2, 5, 10;
    return map { $_ * $step } 0 .. max(1, ceil($high / $step));
}

# Round numbers that span the positive values, for a logarithmic axis.
sub _logarithmic_ticks {
    my @values = @_;
    my ($low, $high) = (min(@values), max(@values));
    my @leading = $high / $low > 300 ? 1 : $high / $low > 8 ? (1, 2, 5) : (1, 1.5, 2, 3, 5, 7);
    my @ticks;
    for my $power (floor(log10($low)) - 1 .. floor(log10($high)) + 1) {
        push @ticks, map { $_ * 10**$power } @leading;
    }
    shift @ticks while $ticks[1] <= $low;
    pop @ticks   while @ticks > 2 && $ticks[-2] >= $high;
    return @ticks;
}

# The ticks, and a function that gives a value's share of the height. Lower values lie on the axis.
sub _vertical_axis {
    my ($is_logarithmic, @values) = @_;
    my @positive = grep { $_ > 0 } @values;
    my ($warp, @ticks) =
      $is_logarithmic && @positive
      ? (\&log10, _logarithmic_ticks(@positive))
      : (sub { $_[0] }, _ticks(max(0, @values), 1e-6));
    my ($bottom, $top) = map { $warp->($_) } @ticks[ 0, -1 ];
    return (\@ticks, sub { ($warp->(max($ticks[0], $_[0])) - $bottom) / ($top - $bottom) });
}

# Each series is [name, [x, y]...], and has the colour of its place. The options are x_name, which
# is "epoch" by default, and logarithmic.
sub line_chart {
    my ($series, %options) = @_;
    my @points = map { @{$_}[ 1 .. $#{$_} ] } @{$series} or return 'None was finite.';
    my @xs =
      _ticks(max(map { $_->[0] } @points), ($options{x_name} //= 'epoch') eq 'epoch' ? 1 : 0.01);
    my ($ys, $height) = _vertical_axis($options{logarithmic}, map { $_->[1] } @points);
    my $x = sub { sprintf '%.1f', 60 + 425 * $_[0] / $xs[-1] };
    my $y = sub { sprintf '%.1f', 220 - 205 * $height->($_[0]) };

    my @parts =
      '<text x="272" y="256" text-anchor="middle">' . escaped($options{x_name}) . '</text>';
    push @parts, sprintf '<text x="%s" y="238" text-anchor="middle">%s</text>', $x->($_), $_
      for @xs;
    for my $tick (@{$ys}) {
        push @parts,
          sprintf '<line x1="60" x2="485" y1="%1$s" y2="%1$s"/>'
          . '<text x="52" y="%1$s" dy="4" text-anchor="end">%2$s</text>', $y->($tick), $tick;
    }
    for my $index (0 .. $#{$series}) {
        my (undef, @line) = @{ $series->[$index] };
        my @places = map { [ $x->($_->[0]), $y->($_->[1]) ] } @line or next;
        push @parts,
          sprintf
          '<polyline stroke="%1$s" points="%2$s"/><circle fill="%1$s" cx="%3$s" cy="%4$s" r="3"/>',
          colour($index), join(' ', map { join ',', @{$_} } @places), @{ $places[-1] };
    }
    return join "\n", (@{$series} > 1 ? legend(map { $_->[0] } @{$series}) : '&nbsp;'),
      '<svg viewBox="0 0 500 262" role="img">', @parts, '</svg>';
}

1;

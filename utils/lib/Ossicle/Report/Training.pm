package Ossicle::Report::Training;

# A report's curves and speeds, from the trainer's metrics.

use strict;
use warnings;

use Exporter               qw(import);
use JSON::PP               qw(decode_json);
use List::Util             qw(max sum0);
use Ossicle::Report::Chart qw(line_chart);
use Ossicle::Report::Html  qw(section figure table bar legend);
use Ossicle::Script        qw(warning);
use Ossicle::Table         qw(each_line);

our @EXPORT_OK = qw(training_sections overlaid_training);

my @USES = qw(computing waiting syncing);

# Experiments stored by release 67758c9 have only these words in their metrics, and no verdict.
my %VERDICT_OF = (
    normal   => 'normal.',
    network  => 'normal for so small a network.',
    data     => 'slow: training waited for data.',
    rank     => 'slow: the other ranks waited for one.',
    sync     => 'slow: the ranks spent much of the time synchronising.',
    overhead => 'slow: validation and checkpoints took much of the time.',
    threads  => 'slow: there were more threads than cores.',
    batch    => 'slow: the batches were small, or other processes held the cores.',
    device   => 'slow, for no cause that the trainer could find.',
);

sub training_sections {
    my ($metrics) = @_;
    my @epochs    = _read_epochs($metrics) or return;
    my $curve     = sub { return [ $_[0], _points(epoch => $_[1], @epochs) ] };
    my $curves    = sub {
        return line_chart([ $curve->(training => $_[0]), $curve->(validation => "valid_$_[0]") ]);
    };
    my $latest  = $epochs[-1];
    my $minutes = sum0(map { $_->{seconds} } @epochs) / 60;
    return section(
        'Training',
        sprintf('%d epochs and %d steps, in %.1f minutes.', @{$latest}{qw(epoch step)}, $minutes),
        figure('Loss for each label', $curves->('loss')),
        figure('Token accuracy, %',   $curves->('token_accuracy'))
      ),
      section(
        'Speed',
        sprintf(
            'The last epoch took in %.0f hours of audio an hour, at %.0f%% of the rate of a large '
              . 'matrix product. %s',
            $latest->{audio_hours_per_hour},
            100 * $latest->{share_of_peak},
            _verdict($latest)
        ),
        figure('Frames a second', line_chart([ $curve->(all => 'frames_per_second') ])),
        figure("Where each rank's time went, %", _time_table(@epochs))
      );
}

# One curve for each experiment directory, in each chart.
sub overlaid_training {
    my @dirs = @_;
    my @runs = map { [ _read_epochs("$_/metrics.jsonl") ] } @dirs;
    return if !grep { @{$_} } @runs;
    for my $epochs (@runs) {
        my $seconds = 0;
        for my $epoch (@{$epochs}) {
            $epoch->{minutes}      = ($seconds += $epoch->{seconds}) / 60;
            $epoch->{valid_errors} = 100 - $epoch->{valid_token_accuracy}
              if defined $epoch->{valid_token_accuracy};
        }
    }
    my $chart = sub {
        my ($x, $y) = @_;
        return line_chart(
            [ map { [ $dirs[$_], _points($x, $y, @{ $runs[$_] }) ] } 0 .. $#dirs ],
            x_name      => $x,
            logarithmic => 1
        );
    };
    return section(
        'Training',
        'The vertical axes are logarithmic. Curves compare only among runs with the same units and '
          . 'validation set.',
        figure('Training loss for each label',       $chart->(epoch   => 'loss')),
        figure('Validation loss for each label',     $chart->(epoch   => 'valid_loss')),
        figure('Validation token errors, %',         $chart->(epoch   => 'valid_errors')),
        figure('Validation token errors by time, %', $chart->(minutes => 'valid_errors'))
    );
}

sub _points {
    my ($x, $y, @epochs) = @_;
    return map { defined $_->{$y} ? [ @{$_}{ $x, $y } ] : () } @epochs;
}

sub _verdict {
    my ($epoch) = @_;
    my $verdict = $epoch->{verdict} // $VERDICT_OF{ $epoch->{diagnosis} } // return '';
    utf8::encode($verdict);
    return "The speed is $verdict";
}

sub _read_epochs {
    my ($metrics) = @_;
    return if !-f $metrics;
    my @epochs;
    each_line(
        $metrics,
        sub {
            my ($line, $place) = @_;
            my $report = eval { decode_json($line) };
            return warning("$place is cut short, and is left out.") if ref $report ne 'HASH';
            push @epochs, $report if $report->{kind} eq 'epoch';
        }
    );
    return @epochs;
}

sub _time_table {
    my @epochs = @_;
    my @seconds_of;
    for my $epoch (@epochs) {
        my $whole = $epoch->{seconds};
        my @ranks =
          @{ $epoch->{ranks}
              // [ +{ map { ("${_}_seconds" => $whole * ($epoch->{"${_}_share"} // 0)) } @USES } ]
          };
        for my $rank (0 .. $#ranks) {
            $seconds_of[$rank]{all} += $whole;
            $seconds_of[$rank]{$_}  += $ranks[$rank]{"${_}_seconds"} for @USES;
        }
    }
    my @rows;
    for my $rank (0 .. $#seconds_of) {
        my @shares = map { $seconds_of[$rank]{$_} / max(1e-9, $seconds_of[$rank]{all}) } @USES;
        push @shares, max(0, 1 - sum0(@shares));
        push @rows,   [ $rank, (map { sprintf '%.0f', 100 * $_ } @shares), bar(@shares) ];
    }
    return legend('computing', 'waiting for data', 'synchronising', 'the rest')
      . table([qw(rank compute data sync rest)], @rows);
}

1;

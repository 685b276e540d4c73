package Ossicle::DataDir::Fix;

# Mends a data directory. It drops an utterance only for lack of something that cannot be made again.

use strict;
use warnings;

use Exporter                qw(import);
use List::Util              qw(any uniq);
use Ossicle::DataDir        ();
use Ossicle::DataDir::Check qw(line_faults);
use Ossicle::Files          qw(back_up holds_lines);
use Ossicle::Script         qw(fail warning inform examples);

our @EXPORT_OK = qw(fix_data);

# %extra_levels is as for DataDir's load.
sub fix_data {
    my ($path, $drop_featureless, %extra_levels) = @_;
    my $data     = Ossicle::DataDir->load($path, %extra_levels);
    my @required = _required_tables($data, $drop_featureless eq 'true');
    my @damaged  = _damaged_tables($data, @required);
    inform($_) for line_faults($data);

    my @all = uniq map { keys %{ $data->table($_) } }
      grep { $data->level($_) eq 'utterance' } @required;
    my @kept = _without_skipped($data, _in_all_tables($data, \@all, @required));
    fail("no utterance is in all the tables of $path, so nothing was changed. Compare their ids.")
      if !@kept;

    my $fixed = $data->subset(\@kept);
    my @stale = _complete_tables($fixed, \@kept, @damaged);
    s{^~(?=/)(?!.*[|]\z)}{$ENV{HOME} // '~'}e for values %{ $fixed->table('wav.scp') // {} };

    my %files   = $fixed->files;
    my @changed = grep { !holds_lines("$path/$_", $files{$_}) } sort keys %files;
    my $summary =
      'kept ' . (@kept == @all ? 'all ' : @kept . ' of ') . @all . " utterances of $path";
    return inform("$summary; nothing needed mending.") if !@changed && !@stale;
    my $backup = back_up($path, @stale, grep { -e "$path/$_" } keys %files);

    # The files stay in their folder, so its rights are not theirs.
    $fixed->{sources} = { spk2utt => ["$path/utt2spk"], utt2spk => ["$path/spk2utt"] };
    $fixed->{sources}{$_} = [] for grep { -e "$path/$_" } @changed;
    $fixed->replace_files($path, { %files{@changed} }, @stale);
    return inform("$summary; the old files are in $backup");
}

# Features cannot be made again without the audio.
sub _required_tables {
    my ($data, $drop_featureless) = @_;
    my $needs_features = $drop_featureless || !$data->table('wav.scp');
    return
      grep { $data->schema($_)->{required} || ($_ eq 'feats.scp' && $needs_features) }
      $data->table_names;
}

# The derived tables with unusable lines. In another table, only its author knows what was meant.
sub _damaged_tables {
    my ($data, @required) = @_;
    my %is_required = map { $_ => 1 } @required;
    my @damaged     = uniq map { $_->[1] } grep { $_->[0] eq 'unusable' } @{ $data->{faults} };
    fail(
        join "\n  ",
        "nothing was changed in $data->{path}. Correct or remove these lines:",
        line_faults($data, 'unusable')
    ) if any { $is_required{$_} || !$data->schema($_)->{derived} } @damaged;
    return @damaged;
}

sub _in_all_tables {
    my ($data, $utterances, @names) = @_;
    my @kept = @{$utterances};

    # A recording is known only once its utterance has a segment.
    for my $name (sort { ($b eq 'segments') <=> ($a eq 'segments') } @names) {
        my ($table, $level) = ($data->table($name), $data->level($name));
        @kept = _drop("that $data->{path}/$name lacks",
            sub { !exists $table->{ $data->owner($level, $_) } }, @kept);
    }
    return @kept;
}

sub _without_skipped {
    my ($data,     @utterances) = @_;
    my ($features, $skipped)    = map { $data->table($_) } qw(feats.scp feats.skipped);
    return @utterances if !$features || !$skipped;
    return _drop('for which no features could be made',
        sub { exists $skipped->{$_} && !exists $features->{$_} }, @utterances);
}

sub _drop {
    my ($reason, $is_dropped, @utterances) = @_;
    my (@kept, @dropped);
    push @{ $is_dropped->() ? \@dropped : \@kept }, $_ for @utterances;
    warning("dropping the utterances $reason: " . examples(sort @dropped)) if @dropped;
    return @kept;
}

# Gives each table a line for all the utterances, or takes it out. Returns the names of those taken out.
sub _complete_tables {
    my ($data, $utterances, @damaged) = @_;
    my @stale = @damaged;
    inform("setting aside $data->{path}/$_, which is damaged. Make it again.") for @damaged;
    push @stale, 'feats.skipped' if !%{ $data->table('feats.skipped') // { absent => 1 } };
    delete @{ $data->{tables} }{@stale};

    for my $name (grep { !$data->schema($_)->{partial} && !$data->schema($_)->{required} }
        $data->table_names)
    {
        my $table = $data->table($name);
        my @lacking =
          sort grep { !exists $table->{$_} } $data->owners($data->level($name), $utterances);
        next if !@lacking;
        my $lack = "$data->{path}/$name lacks " . examples(@lacking);
        if (my $default = $data->schema($name)->{default}) {
            $table->{$_} = $default->($_) for @lacking;
            inform("$lack. They get lines such as \"$lacking[0] $table->{$lacking[0]}\".");
            next;
        }
        my $other_way =
          $name eq 'feats.scp' ? ' (--drop-featureless true drops those instead.)' : '';
        warning("$lack, so it is set aside, to be made again.$other_way");
        delete $data->{tables}{$name};
        push @stale, $name;
    }
    return uniq @stale;
}

1;

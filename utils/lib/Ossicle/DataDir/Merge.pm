package Ossicle::DataDir::Merge;

# Copies data directories under new ids, and joins several into one.

use strict;
use warnings;

use Exporter          qw(import);
use List::Util        qw(all any uniq);
use Ossicle::DataDir  ();
use Ossicle::Programs qw(run_program);
use Ossicle::Script   qw(fail warning inform examples);
use Ossicle::Table    qw(fields);

our @EXPORT_OK = qw(copy_data combine_data);

# %affixes holds utterance_prefix, utterance_suffix, speaker_prefix and speaker_suffix.
sub copy_data {
    my ($source, $destination, %affixes) = @_;
    fail('a prefix or a suffix cannot hold spaces.')
      if any { fields("x${_}x") > 1 } values %affixes;
    my $data    = Ossicle::DataDir->load_checked($source);
    my $renamed = sub {
        my ($level, $id) = @_;
        return ($affixes{"${level}_prefix"} // '') . $id . ($affixes{"${level}_suffix"} // '');
    };

    # utt2uniq leads from a copy back to the utterance that it was made from.
    _add_defaults($data, 'utt2uniq') if $renamed->(utterance => '') ne '';
    _rename_references($data, $renamed);
    $_ = $renamed->(speaker => $_) for values %{ $data->table('utt2spk') };
    for my $name ($data->table_names) {
        my ($table, $level) = ($data->table($name), $data->level($name));
        %{$table} = map { $renamed->($level, $_) => $table->{$_} } keys %{$table};
    }
    return $data->save($destination);
}

# $extra_files names more tables of utterances, separated by spaces.
sub combine_data {
    my ($destination, $extra_files, @paths) = @_;
    my %levels  = map { $_ => 'utterance' } split ' ', $extra_files;
    my @sources = map { Ossicle::DataDir->load_checked($_, %levels) } @paths;
    $_->refuse_to_overwrite($destination) for @sources;
    for my $name (grep { $sources[0]->schema($_)->{default} } uniq map { $_->table_names } @sources)
    {
        _add_defaults($_, $name) for @sources;
    }
    if (any { $_->table('segments') } @sources) {
        _add_segments($_) for @sources;
    }
    if (any { $_->table('feats.skipped') } @sources) {
        $_->{tables}{'feats.skipped'} //= {} for @sources;
    }

    my $combined = Ossicle::DataDir->new(levels => \%levels);
    for my $name (uniq map { $_->table_names } @sources) {
        my $table = _joined_table($name, @sources) or next;
        $combined->{tables}{$name} = $table;
    }
    _require_same_features(@sources) if $combined->table('feats.scp');
    _join_attachments($combined, @sources);
    for my $source (@sources) {
        push @{ $combined->{sources}{$_} },
          @{ $source->{sources}{$_} // $source->{sources}{spk2utt} }
          for $combined->table_names, keys %{ $combined->{attachments} }, 'spk2utt';
    }
    $combined->save($destination);
    return inform("$destination has " . keys(%{ $combined->table('utt2spk') }) . ' utterances.');
}

# Returns nothing for a table that has to be left out.
sub _joined_table {
    my ($name, @sources) = @_;
    if (my @lacking = map { $_->{path} } grep { !$_->table($name) } @sources) {
        warning("leaving out $name, which is missing from " . examples(@lacking));
        return;
    }
    my %joined;
    for my $source (@sources) {
        my $table   = $source->table($name);
        my @clashes = sort grep { ($joined{$_} //= $table->{$_}) ne $table->{$_} } keys %{$table};
        next if !@clashes;
        if ($name eq 'cmvn.scp') {
            warning('leaving out cmvn.scp, as speakers are shared. Compute the statistics again.');
            return;
        }
        fail(   "$source->{path}/$name gives other values than an earlier source for "
              . examples(@clashes)
              . '. Give one source new ids with utils/copy_data_dir.sh --utt-prefix.');
    }
    return \%joined;
}

# Where a source does not record its settings, the frames' rate and size are all there is to go by.
sub _require_same_features {
    my @sources = @_;
    my ($first, @others) =
      map { "$_->{path}/feats.conf" } grep { $_->{attachments}{'feats.conf'} } @sources;
    my $cure = 'Make their features with one configuration, or combine them without feats.scp.';
    for my $other (@others) {
        defined run_program('compare-feature-configs', $first, $other)
          or fail("$first and $other describe different features. $cure");
    }
    return if @others == $#sources;

    my %measure_of = (
        'frame shift' => sub {
            map { 0 + $_ } @{ $_[0]{attachments}{frame_shift} // [] };
        },
        'dimension' =>
          sub { fields(run_program('feat-to-dim', "scp:$_[0]{path}/feats.scp", '-') // '') },
    );
    for my $setting (sort keys %measure_of) {
        my %source_with;
        for my $source (@sources) {
            $source_with{$_} = $source->{path} for $measure_of{$setting}->($source);
        }
        fail(   "the features' $setting is "
              . join(', and ', map { "$_ in $source_with{$_}" } sort keys %source_with)
              . ". $cure")
          if keys %source_with > 1;
    }
    return;
}

# References are joined. Settings are kept where they hold for every source.
sub _join_attachments {
    my ($combined, @sources) = @_;
    for my $name (uniq map { sort keys %{ $_->{attachments} } } @sources) {
        my @versions       = map { $_->{attachments}{$name} } @sources;
        my $is_of_features = $name eq 'feats.conf' || $name eq 'frame_shift';
        next if $is_of_features && !$combined->table('feats.scp');
        my $is_everywhere = all { defined } @versions;
        if ($is_everywhere && $name =~ /^(?:stm|ctm)\z/) {
            $combined->{attachments}{$name} =
              [ _sorted_references($name, map { @{$_} } @versions) ];
        }
        elsif ($is_everywhere && ($is_of_features || 1 == uniq map { join "\n", @{$_} } @versions))
        {
            $combined->{attachments}{$name} = $versions[0];
        }
        else { warning("leaving out $name, which is not the same in every source.") }
    }
    return;
}

# sclite wants the lines of stm and ctm by file and channel, and then by time.
sub _sorted_references {
    my ($name, @lines) = @_;
    my $start = $name eq 'stm' ? 3 : 2;
    my @rows  = map { [ $_, (fields("$_ 0 0 0"))[ 0, 1, $start ] ] } grep { !/^;;/ } uniq @lines;
    return (grep { /^;;/ } uniq @lines), map { $_->[0] }
      sort { $a->[1] cmp $b->[1] || $a->[2] cmp $b->[2] || $a->[3] <=> $b->[3] } @rows;
}

# Lines of stm and ctm begin with a recording's id, which changes where recordings are utterances.
sub _rename_references {
    my ($data, $renamed) = @_;
    return if $data->table('segments') || $data->table('reco2file_and_channel');
    for my $lines (map { $data->{attachments}{$_} // () } qw(stm ctm)) {
        s/^(?!;;)(\S+)/$renamed->(utterance => $1)/ae for @{$lines};
    }
    return;
}

sub _add_defaults {
    my ($data, $name) = @_;
    my $default = $data->schema($name)->{default};
    $data->{tables}{$name}{$_} //= $default->($_)
      for $data->owners($data->level($name), [ $data->utterances ]);
    return;
}

# Each utterance becomes one segment that spans its recording.
sub _add_segments {
    my ($data) = @_;
    my $duration_of = $data->table('utt2dur') // {};
    $data->{tables}{segments} //=
      { map { $_ => "$_ 0 " . ($duration_of->{$_} // -1) } $data->utterances };
    return;
}

1;

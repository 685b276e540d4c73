package Ossicle::DataDir::Subset;

# Chooses utterances of a data directory, for a subset or a held-out set.

use strict;
use warnings;

use Digest::MD5               qw(md5);
use Exporter                  qw(import);
use List::Util                qw(max min);
use Ossicle::DataDir          ();
use Ossicle::DataDir::Overlap qw(overlapping);
use Ossicle::Files            qw(make_folder is_same_file);
use Ossicle::Programs         qw(run_program);
use Ossicle::Script           qw(fail warning inform examples);
use Ossicle::Table            qw(each_record fields);

our @EXPORT_OK = qw(subset_data hold_out_data exclude_data);

# Each rule takes the directory, the rule's count, percentage or file, and a seed.
my %RULES = (
    'spread'      => sub { my ($data, $count) = @_; _spread($count, _at_least($count, $data)) },
    'first'       => sub { my ($data, $count) = @_; (_at_least($count, $data))[ 0 .. $count - 1 ] },
    'last'        => sub { my ($data, $count) = @_; (_at_least($count, $data))[ -$count .. -1 ] },
    'shortest'    => \&_shortest,
    'per-spk'     => \&_per_speaker,
    'speakers'    => \&_whole_speakers,
    'spk-list'    => sub { _listed(speaker   => @_) },
    'utt-list'    => sub { _listed(utterance => @_) },
    'spk-percent' => sub {
        my ($data, $percent, $seed) = @_;
        my @groups = _shuffled_speakers($data, $seed);
        map { @{$_} } @groups[ 0 .. _share($percent, scalar @groups) - 1 ];
    },
    'utt-percent' => sub {
        my ($data, $percent) = @_;
        my @utterances = $data->utterances;
        splice @utterances, -_share($percent, scalar @utterances);
    },
);

sub subset_data {
    my ($source, $destination, $rule, $argument) = @_;
    my $data = _load($source);
    $data->refuse_to_overwrite($destination, $rule =~ /-list\z/ ? $argument : ());
    return _save($data, $destination, $RULES{$rule}->($data, $argument, 0));
}

# @choice is a rule, its argument and a seed, and chooses the held-out utterances.
sub hold_out_data {
    my ($source, $train, $held_out, $rule, @choice) = @_;
    my $data        = _load($source);
    my %is_held_out = map  { $_ => 1 } $RULES{$rule}->($data, @choice);
    my @rest        = grep { !$is_held_out{$_} } $data->utterances;
    fail("that would hold out all of $source. If it has few speakers, give --cv-utt-percent.")
      if !@rest;
    $data->refuse_to_overwrite($_, $rule =~ /-list\z/ ? $choice[0] : ()) for $train, $held_out;
    make_folder($train, $source);
    fail("$train and $held_out are one folder. Name two.") if is_same_file($train, $held_out);
    _save($data, $train, @rest);
    return _save($data, $held_out, keys %is_held_out);
}

# Leaves out the utterances whose audio is in one of the other directories.
sub exclude_data {
    my ($source, $destination, @others) = @_;
    my $data = _load($source);
    my %is_shared;
    for my $other (map { _load($_) } @others) {
        $other->refuse_to_overwrite($destination);
        my @shared = overlapping($data, $other) or next;
        inform("leaving out of $destination what $other->{path} has too: " . examples(@shared));
        $is_shared{$_} = 1 for @shared;
    }
    my @rest = grep { !$is_shared{$_} } $data->utterances;
    fail(   "every recording of $source is also in "
          . join(' or ', @others)
          . ", so none is left for $destination. Give sets of different recordings.")
      if !@rest;
    return _save($data, $destination, @rest);
}

sub _load {
    my ($path) = @_;
    my $data = Ossicle::DataDir->load_checked($path);
    fail("$path has no utterances.") if !%{ $data->table('utt2spk') };
    return $data;
}

sub _save {
    my ($data, $path, @utterances) = @_;
    $data->subset(\@utterances)->save($path);
    return inform(
        sprintf '%s has %d of the %d utterances of %s',
        $path,
        scalar @utterances,
        scalar keys %{ $data->table('utt2spk') },
        $data->{path}
    );
}

sub _at_least {
    my ($count, $data) = @_;
    my @utterances = $data->utterances;
    fail("cannot take $count utterances: $data->{path} has " . @utterances . '.')
      if $count > @utterances;
    return @utterances;
}

sub _share { my ($percent, $total) = @_; return max(1, int($total * $percent / 100)) }

# Half from each half of the list, and so on down.
sub _spread {
    my ($count, @items) = @_;
    return        if $count == 0;
    return @items if $count >= @items;
    my @front = splice @items, 0, @items / 2;
    my $half  = int($count / 2);
    return _spread($half, @front), _spread($count - $half, @items);
}

sub _per_speaker {
    my ($data, $count) = @_;
    my @chosen;
    for my $group ($data->speaker_groups) {
        my $taken  = min($count, scalar @{$group});
        my $stride = int(@{$group} / $taken);
        push @chosen, map { $group->[ $_ * $stride ] } 0 .. $taken - 1;
    }
    return @chosen;
}

sub _whole_speakers {
    my ($data, $count, $seed) = @_;
    _at_least($count, $data);
    my @groups = _shuffled_speakers($data, $seed);
    my @chosen;
    push @chosen, @{ shift @groups } while @chosen < $count;
    return @chosen;
}

# Ordered by a hash of the speaker's name, which is the same on every machine and in every Perl.
sub _shuffled_speakers {
    my ($data, $seed) = @_;
    my %group_of =
      map { md5("$seed " . $data->owner(speaker => $_->[0])) => $_ } $data->speaker_groups;
    return @group_of{ sort keys %group_of };
}

sub _listed {
    my ($level, $data, $list) = @_;
    my %is_found;
    each_record($list, sub { $is_found{ $_[0] } = 0 });
    my @chosen = grep { exists $is_found{ $data->owner($level, $_) } } $data->utterances;
    fail("$list names no $level of $data->{path}") if !@chosen;
    $is_found{$_} = 1 for $data->owners($level, \@chosen);
    my @unknown = sort grep { !$is_found{$_} } keys %is_found;
    warning("$list names ${level}s that $data->{path} lacks: " . examples(@unknown)) if @unknown;
    return @chosen;
}

sub _shortest {
    my ($data, $count) = @_;
    my @utterances = _at_least($count, $data);
    my $length_of  = $data->table('utt2num_frames') // $data->table('utt2dur')
      // _utterance_lengths($data);
    my @unknown = grep { !defined $length_of->{$_} } @utterances;
    fail("$data->{path} gives no length for " . examples(@unknown) . '. Supply utt2dur.')
      if @unknown;
    return (sort { $length_of->{$a} <=> $length_of->{$b} || $a cmp $b } @utterances)
      [ 0 .. $count - 1 ];
}

sub _utterance_lengths {
    my ($data) = @_;
    if (!$data->table('feats.scp') && (my $segments = $data->table('segments'))) {
        my %length_of;
        for my $utterance (keys %{$segments}) {
            my (undef, $start, $end) = fields($segments->{$utterance});
            $length_of{$utterance} = $end - $start if $end > 0;
        }
        return \%length_of;
    }
    my ($program, $table) =
      $data->table('feats.scp') ? qw(feat-to-len feats.scp) : qw(wav-to-duration wav.scp);
    return {
        fields(
            run_program($program, "scp:$data->{path}/$table", 'ark,t:-')
              // fail("$program failed on $data->{path}/$table")
        )
    };
}

1;

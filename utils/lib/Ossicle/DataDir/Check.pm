package Ossicle::DataDir::Check;

# Finds what is wrong with a data directory.

use strict;
use warnings;

use Exporter                   qw(import);
use List::Util                 qw(uniq);
use Ossicle::DataDir           ();
use Ossicle::DataDir::Archives qw(misplaced_features);
use Ossicle::Script            qw(fail inform examples);
use Ossicle::Speakers          qw(spk2utt_of);
use Ossicle::Table             qw(each_record fields records);

our @EXPORT_OK = qw(validate_data line_faults);

my $FAULTS_SHOWN = 5;

# @flags are those of validate_data_dir.sh.
sub validate_data {
    my ($path, @flags) = @_;
    my %given = map { $_ => 1 } @flags;
    my $data  = Ossicle::DataDir->load($path);

    my @mendable = (line_faults($data), _id_faults($data), _spk2utt_faults($data));
    my @others   = (_missing_files($data, %given), _content_faults($data, %given));
    push @others, _feature_faults($data) if !$given{'--no-feats'};
    push @mendable, "utils/fix_data_dir.sh $path mends what it can, and keeps a backup."
      if @mendable;
    fail(join "\n  ", "$path is not a valid data directory:", @others, @mendable)
      if @others || @mendable;

    my $utterances = keys %{ $data->table('utt2spk') };
    my $speakers   = uniq values %{ $data->table('utt2spk') };
    my $plural     = $speakers == 1 ? '' : 's';
    return inform("$path is valid: $utterances utterances, $speakers speaker$plural.");
}

sub _missing_files {
    my ($data, %given) = @_;
    my $path    = $data->{path};
    my %flag_of = ('feats.scp' => '--no-feats', text => '--no-text', 'wav.scp' => '--no-wav');
    my @faults  = map { "$path/$_ is missing. If that is meant, give $flag_of{$_}." }
      grep { !$data->table($_) && !$given{ $flag_of{$_} } } sort keys %flag_of;
    push @faults, "$path/utt2spk has no utterances." if !%{ $data->table('utt2spk') };
    return @faults;
}

# Messages on the faults of that kind, or of all kinds: the first few of each table.
sub line_faults {
    my ($data, $kind) = @_;
    my %messages_of;
    push @{ $messages_of{ $_->[1] } }, $_->[2]
      for grep { !$kind || $_->[0] eq $kind } @{ $data->{faults} };
    return map { _first_few("$data->{path}/$_", @{ $messages_of{$_} }) } sort keys %messages_of;
}

sub _first_few {
    my ($file, @messages) = @_;
    my $rest = @messages - $FAULTS_SHOWN;
    return $rest > 0
      ? (@messages[ 0 .. $FAULTS_SHOWN - 1 ], "$file: $rest more faults.")
      : @messages;
}

# A table has the ids that utt2spk and segments call for, or some of them if it may be partial.
sub _id_faults {
    my ($data) = @_;
    my %wanted_at = (utterance => [ keys %{ $data->table('utt2spk') } ]);
    my @faults;
    for my $name ($data->table_names) {
        my ($table, $level) = ($data->table($name), $data->level($name));
        my $wanted  = $wanted_at{$level} //= [ $data->owners($level, $wanted_at{utterance}) ];
        my @lacking = sort grep { !exists $table->{$_} } @{$wanted};
        next if !@lacking && keys %{$table} == @{$wanted};

        my %is_wanted = map       { $_ => 1 } @{$wanted};
        my @surplus   = sort grep { !$is_wanted{$_} } keys %{$table};
        my $source    = $level eq 'recording' ? 'segments' : 'utt2spk';
        push @faults, "$data->{path}/$name lacks ${level}s of $source: " . examples(@lacking)
          if @lacking && !$data->schema($name)->{partial};
        push @faults, "$data->{path}/$name has ${level}s that $source lacks: " . examples(@surplus)
          if @surplus;
    }
    return @faults;
}

sub _spk2utt_faults {
    my ($data) = @_;
    my $path   = $data->{path};
    my @absent = grep { !-e } "$path/utt2spk", "$path/spk2utt";
    return map { "$_ is missing." } @absent if @absent;

    my @expected = @{ records(spk2utt_of($data->table('utt2spk'))) };
    my $fault;
    each_record(
        "$path/spk2utt",
        sub {
            my ($speaker, $utterances, $place) = @_;
            $fault //= "$place: not sorted, or not what utt2spk says of the speaker $speaker."
              if join(' ', $speaker, sort { $a cmp $b } fields($utterances)) ne
              (shift @expected // '');
        }
    );
    $fault //= "$path/spk2utt lacks speakers: " . examples(map { (fields($_))[0] } @expected)
      if @expected;
    return $fault // ();
}

sub _content_faults {
    my ($data, %given) = @_;
    my ($text, $audio) = map { $data->table($_) // {} } qw(text wav.scp);
    my @faults;

    # Most transcripts are printable ASCII without "<" or "#", which is quick to tell.
    for my $id (sort grep { $text->{$_} =~ tr/ -"$-;=-~//c } keys %{$text}) {
        utf8::decode(my $transcript = $text->{$id});
        my $place = "$data->{path}/text: the transcript of $id";
        if ($transcript =~ m{(?:^| )(</?s>|\#0)(?: |\z)}) {
            push @faults, "$place holds $1, which the graph reserves. Remove it.";
        }
        elsif (!$given{'--non-print'} && $transcript =~ /(\p{Cc})/) {
            push @faults,
              sprintf '%s holds the unprintable U+%04X. Replace it, or give --non-print.',
              $place, ord $1;
        }
    }
    my @in_home = sort grep { $audio->{$_} =~ /^~/ && $audio->{$_} !~ /\|\z/ } keys %{$audio};
    return _first_few("$data->{path}/text", @faults),
      @in_home
      ? "$data->{path}/wav.scp: write the path in full, not with ~, for " . examples(@in_home)
      : ();
}

sub _feature_faults {
    my ($data) = @_;
    my $reason_of = misplaced_features($data);
    return if !%{$reason_of};
    my $table = "$data->{path}/feats.scp";
    return _first_few($table, map { "$table: $_ $reason_of->{$_}." } sort keys %{$reason_of}),
      "Make the features of $data->{path} again, as with steps/make_fbank.sh.";
}

1;

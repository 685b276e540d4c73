package Ossicle::DataDir;

# A data directory in memory. Each table is a hash of id => value. spk2utt is not held: it is
# derived from utt2spk when the directory is saved. {sources} has, for each file's name, the files
# and folders that it was read from.

use strict;
use warnings;

use List::Util               qw(any uniq);
use Ossicle::DataDir::Schema qw(table_schema known_tables known_attachments known_files is_derived);
use Ossicle::Files
  qw(write_derived_files make_folder back_up holds_lines refuse_to_replace is_same_file);
use Ossicle::Script   qw(fail inform);
use Ossicle::Speakers qw(spk2utt_of read_spk2utt);
use Ossicle::Table    qw(each_record read_lines fields records);

sub new {
    my ($class, %members) = @_;
    my %empty = (tables => {}, attachments => {}, sources => {}, levels => {}, faults => []);
    return bless { %empty, %members }, $class;
}

# Reads a directory. {faults} notes, as [kind, table, message], the lines that are unsorted, a repeat,
# mended, or left out as unusable. %extra_levels names more tables: name => level.
sub load {
    my ($class, $path, %extra_levels) = @_;
    fail("there is no data directory $path") if !-d $path;
    my $self = $class->new(path => $path, levels => \%extra_levels);
    $self->_read_table($_) for grep { -e "$path/$_" } uniq known_tables(), sort keys %extra_levels;
    $self->{attachments}{$_} = [ read_lines("$path/$_") ]
      for grep { -e "$path/$_" } known_attachments();
    if (!$self->table('utt2spk')) {
        fail(
            "$path has no utt2spk. Write one, with a line \"utterance speaker\" for each utterance."
        ) if !-e "$path/spk2utt";
        $self->{tables}{utt2spk} = read_spk2utt("$path/spk2utt");
    }
    $self->{sources}{$_} = [ $path, "$path/$_" ]
      for $self->table_names, keys %{ $self->{attachments} };
    $self->{sources}{spk2utt} = [ $path, "$path/utt2spk", "$path/spk2utt" ];
    return $self;
}

# As load, but fails on the faults that would lose data.
sub load_checked {
    my ($class, @arguments) = @_;
    my $self = $class->load(@arguments);
    for my $fault (grep { $_->[0] eq 'unusable' } @{ $self->{faults} }) {
        my $other_cure =
          is_derived($fault->[1]) ? ", or run utils/fix_data_dir.sh $self->{path}" : '.';
        fail("$fault->[2] Correct it$other_cure");
    }
    return $self;
}

sub table       { my ($self, $name) = @_; return $self->{tables}{$name} }
sub table_names { my ($self) = @_; my @names = sort keys %{ $self->{tables} }; return @names }
sub utterances  { my ($self) = @_; my @ids   = sort keys %{ $self->table('utt2spk') }; return @ids }

sub schema { my ($self, $name) = @_; return table_schema($name, $self->{levels}{$name}) }

# What the ids of a table name: utterance, speaker or recording. Without segments, recordings are
# utterances.
sub level {
    my ($self, $name) = @_;
    my $level = $self->schema($name)->{level};
    return $level eq 'recording' && !$self->table('segments') ? 'utterance' : $level;
}

# The id at that level which an utterance belongs to; undefined if the tables do not say.
sub owner {
    my ($self, $level, $utterance) = @_;
    return $utterance                           if $level eq 'utterance';
    return $self->{tables}{utt2spk}{$utterance} if $level eq 'speaker';
    my $segment = $self->{tables}{segments}{$utterance};
    return defined $segment ? substr $segment, 0, index $segment, ' ' : undef;
}

# The distinct ids at that level which the utterances belong to.
sub owners {
    my ($self, $level, $utterances) = @_;
    return uniq @{$utterances} if $level eq 'utterance';
    return uniq map { $self->owner($level, $_) // () } @{$utterances};
}

# A list of utterances for each speaker, in the speakers' order.
sub speaker_groups {
    my ($self) = @_;
    my $spk2utt = spk2utt_of($self->table('utt2spk'));
    return map { [ fields($spk2utt->{$_}) ] } sort keys %{$spk2utt};
}

# The directory of those utterances alone, with their speakers and recordings.
sub subset {
    my ($self, $utterances) = @_;
    my $subset = ref($self)->new(%{$self}{qw(path levels sources)});
    my %ids_at;
    for my $name ($self->table_names) {
        my ($table, $level) = ($self->table($name), $self->level($name));
        my $ids = $ids_at{$level} //= [ $self->owners($level, $utterances) ];
        $subset->{tables}{$name} =
          { map { exists $table->{$_} ? ($_ => $table->{$_}) : () } @{$ids} };
    }
    $subset->{attachments} = { %{ $self->{attachments} } };
    $subset->_trim_references;
    return $subset;
}

# The lines of each file, by its name.
sub files {
    my ($self) = @_;
    return (
        %{ $self->{attachments} },
        spk2utt => records(spk2utt_of($self->table('utt2spk'))),
        map { $_ => records($self->table($_)) } $self->table_names
    );
}

# Writes the directory in place of any that is there. What a person may have written in that one
# goes to its .backup. @inputs are more files that must not be replaced.
sub save {
    my ($self, $path, @inputs) = @_;
    $self->refuse_to_overwrite($path, @inputs);
    make_folder($path, grep { -d } $self->_all_sources);
    my %files = $self->files;
    my @old   = grep { -f "$path/$_" } $self->_replaced_names;
    if (any { !is_derived($_) && !holds_lines("$path/$_", $files{$_} // []) } @old) {
        inform("the earlier tables of $path are in " . back_up($path, @old));
    }
    return $self->replace_files($path, \%files, grep { !$files{$_} } @old);
}

# Writes name => [lines] into the folder, and removes the files named in @stale.
sub replace_files {
    my ($self, $path, $files, @stale) = @_;
    my @names = keys %{$files};
    my %sources_of =
      map { ("$path/$_" => $self->{sources}{$_} // $self->{sources}{spk2utt}) } @names;
    write_derived_files(\%sources_of, map { ("$path/$_" => $files->{$_}) } @names);
    unlink "$path/$_" or fail("cannot remove $path/$_: $!") for @stale;
    return;
}

sub refuse_to_overwrite {
    my ($self, $path, @inputs) = @_;
    return if !-d $path;
    fail("$path is both a source and the destination. Name another destination.")
      if defined $self->{path} && is_same_file($path, $self->{path});
    return refuse_to_replace([ map { "$path/$_" } $self->_replaced_names ],
        [ @inputs, $self->_all_sources ]);
}

sub _replaced_names { my ($self) = @_; return uniq known_files(), $self->table_names }

sub _all_sources {
    my ($self) = @_;
    return uniq map { @{$_} } uniq values %{ $self->{sources} };
}

sub _read_table {
    my ($self, $name) = @_;
    my $schema   = $self->schema($name);
    my $is_whole = qr/^$schema->{pattern}\z/;
    my $is_sound = sub { $_[0] =~ $is_whole && (!$schema->{test} || $schema->{test}->($_[0])) };
    my $table    = $self->{tables}{$name} = {};
    my $note     = sub { push @{ $self->{faults} }, [ $_[0], $name, $_[1] ] };
    my ($previous, $is_unsorted) = ('');
    each_record(
        "$self->{path}/$name",
        sub {
            my ($id, $value, $place) = @_;
            $value = join ' ', fields($value)
              if !$schema->{verbatim} && ($value =~ tr/ -~//c || index($value, '  ') >= 0);
            $note->(unsorted => "$place: not sorted, as $id comes after $previous.")
              if $id lt $previous && !$is_unsorted++;
            $previous = $id;
            if (!$is_sound->($value)) {
                my $fault = "$place: after the id $id comes \"$value\"; expected $schema->{form}.";
                $value = $schema->{mend}->($value) if $schema->{mend};
                return $note->(unusable => $fault) if !$is_sound->($value);
                $note->(mended => "$fault It stands for \"$value\".");
            }
            if    (!exists $table->{$id})   { $table->{$id} = $value }
            elsif ($table->{$id} eq $value) { $note->(repeat => "$place: $id is a duplicate.") }
            else { $note->(unusable => "$place: $id is a duplicate, with another value.") }
        }
    );
    return;
}

# Lines of stm and ctm begin with an audio file's name; keeps those of our recordings.
sub _trim_references {
    my ($self)  = @_;
    my @names   = grep { $self->{attachments}{$_} } qw(stm ctm) or return;
    my $file_of = $self->table('reco2file_and_channel') // {};
    my %is_ours = map { (fields($file_of->{$_} // $_))[0] => 1 }
      $self->owners($self->level('wav.scp'), [ $self->utterances ]);
    $_ = [ grep { /^;;/ || $is_ours{ (fields($_))[0] } } @{$_} ]
      for @{ $self->{attachments} }{@names};
    return;
}

1;

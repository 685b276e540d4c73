package Ossicle::Import::Folder;

# Pairs the recordings in a folder with their transcripts: a .txt beside each, or the lines
# "name words..." of lists, as AISHELL and LibriSpeech have.

use strict;
use warnings;

use Exporter               qw(import);
use File::Basename         qw(basename dirname);
use File::Spec             ();
use List::Util             qw(any first head uniq);
use Ossicle::Import::Probe qw(durations);
use Ossicle::Script        qw(fail warning inform examples);
use Ossicle::Table         qw(fields trimmed);
use Ossicle::TextFile      qw(read_text);

our @EXPORT_OK = qw(read_folder read_list);

# Files with these extensions are recordings even if they are damaged, so that a later step names them.
my %IS_AUDIO = map { $_ => 1 }
  qw(wav flac mp3 ogg oga opus aif aiff au caf sph m4a mp4 aac webm mkv mov wma amr 3gp);

my $PROBES_OF_A_KIND = 3;

sub read_folder {
    my ($folder, $encoding) = @_;
    my @files   = _files_under($folder =~ s{/*\z}{/}r);
    my %text_of = map { s/[.]txt\z//ir => $_ } grep { /[.]txt\z/i } @files;
    my (@entries, @unpaired);
    for my $audio (_recordings(\@files, \%text_of)) {
        my $text = $text_of{$audio} // $text_of{ _stem($audio) };
        if (!defined $text) { push @unpaired, $audio; next }
        my $words = join ' ', read_text($text, $encoding);
        push @entries, { audio => $audio, text => $words, place => $audio, file => $text };
    }

    my %is_used = map { $_->{file} => 1 } @entries;
    if (@unpaired) {
        my @lists = grep { !$is_used{$_} && _may_be_list($_) } @files;
        push @entries, _listed(\@unpaired, \@lists, $encoding, _lack_of_text(@files));
        $is_used{ $_->{file} // '' } = 1 for @entries;
    }
    my @unused = sort grep { !$is_used{$_} } values %text_of;
    warning('there is no audio beside ' . examples(@unused)) if @unused;
    $_->{audio} = File::Spec->rel2abs($_->{audio}) for grep { defined $_->{audio} } @entries;
    return @entries;
}

# The entries of a list whose recordings are under its own folder, or as in AISHELL, under ../wav.
# Returns nothing if it names none of them.
sub read_list {
    my ($lines, $list, $audio_dir) = @_;
    my $home = dirname($list);
    for my $folder (grep { -d } $audio_dir || ($home, "$home/../wav")) {
        my @audio     = _recordings([ _files_under(File::Spec->rel2abs($folder) . '/') ], {});
        my $entries   = _entries_of_list($lines, $list, _index(@audio)) // next;
        my %is_listed = map  { ($_->{audio} // '') => 1 } @{$entries};
        my @unlisted  = grep { !$is_listed{$_} } @audio;
        inform("$list does not name " . examples(@unlisted)) if @unlisted;
        return $entries;
    }
    return;
}

# An entry for each line of those files that are lists, and one with that lack for each other recording.
sub _listed {
    my ($recordings, $files, $encoding, $lack) = @_;
    my $index = _index(@{$recordings});
    my @entries =
      map { @{ _entries_of_list([ read_text($_, $encoding) ], $_, $index) // [] } } @{$files};
    my %is_listed = map { ($_->{audio} // '') => 1 } @entries;
    return @entries,
      map { +{ place => $_, lack => $lack } } grep { !$is_listed{$_} } @{$recordings};
}

sub _lack_of_text {
    my @files    = @_;
    my $manifest = first { /[.](?:csv|tsv|jsonl)\z/i } @files;
    return 'there is no .txt beside it, and no list names it'
      . ($manifest ? " (if $manifest does, give that as the source)" : '');
}

# Every file below the folder, through links, but for hidden ones.
sub _files_under {
    my ($folder, $is_seen) = @_;
    $is_seen //= {};
    return if $is_seen->{ join ':', (stat $folder)[ 0, 1 ] }++;
    opendir my $listing, $folder or fail("cannot read the folder $folder: $!");
    my @paths = map { $folder . $_ } sort grep { !/^[.]/ } readdir $listing;
    closedir $listing;
    return map { -d $_ ? _files_under("$_/", $is_seen) : -f _ || -l $_ ? $_ : () } @paths;
}

# A file is a recording by its extension, by its content, or as the only binary one beside a transcript.
sub _recordings {
    my ($files, $text_of) = @_;
    my (@audio, %unknown_of);
    for my $file (@{$files}) {
        my $extension = lc substr $file, length _stem($file);
        if    ($IS_AUDIO{ $extension =~ s/^[.]//r }) { push @audio, $file }
        elsif ($extension ne '.txt' && -s $file && -B $file) {
            push @{ $unknown_of{$extension} }, $file;
        }
    }
    my %is_audio = durations(map { head $PROBES_OF_A_KIND, @{$_} } values %unknown_of);
    my %others_at;
    for my $kind (values %unknown_of) {
        if (any { $is_audio{$_} } @{$kind}) {
            push @audio, @{$kind};
        }
        else { push @{ $others_at{ $text_of->{$_} ? $_ : _stem($_) } }, $_ for @{$kind} }
    }
    delete @others_at{ map { ($_, _stem($_)) } @audio };
    push @audio, map { @{ $others_at{$_} } }
      grep { $text_of->{$_} && @{ $others_at{$_} } == 1 } keys %others_at;
    @audio = sort @audio;
    return @audio;
}

# A data directory's text is the work of an earlier import, if it has the tables that one writes.
sub _may_be_list {
    my ($path) = @_;
    return 0 if basename($path) =~ /^(?:readme|licen[cs]e|copying)/i;
    return $path =~ /[.]txt\z/i || ($path =~ m{/text\z} && !-e dirname($path) . '/wav.scp');
}

# A hash of name => [paths]. A name is the end of a path, with or without its extension.
sub _index {
    my @paths = @_;
    my %paths_of;
    for my $path (@paths) {
        my @parts = split m{/}, $path;
        push @{ $paths_of{$_} }, $path
          for uniq map { ($_, _stem($_)) } map { join '/', @parts[ $_ .. $#parts ] } 0 .. $#parts;
    }
    return \%paths_of;
}

# Returns nothing if no line names a recording.
sub _entries_of_list {
    my ($lines, $list, $index) = @_;
    my @rows = grep { defined $_->[1] }
      map { [ $_, fields(trimmed($lines->[ $_ - 1 ]), 2) ] } 1 .. @{$lines};
    $_->[1] =~ s{^[.]/}{} for @rows;
    return if !any { $index->{ $_->[1] } && defined $_->[2] } @rows;

    my $home = File::Spec->rel2abs(dirname($list)) . '/';
    my @entries;
    for my $row (@rows) {
        my ($number, $name, $words) = @{$row};
        my $place = "$list:$number";
        fail(
"$place: this line has more than two columns. Begin the file with a header that names them."
        ) if ($words // '') =~ /\t/ && $lines->[ $number - 1 ] =~ /^\S+\t/a;
        my @found = @{ $index->{$name} // [] };
        my @near  = grep { index(File::Spec->rel2abs($_), $home) == 0 } @found > 1 ? @found : ();
        @found = @near if @near;
        fail("$place: $name could be " . examples(@found) . '. Write its folder and extension too.')
          if @found > 1;
        push @entries,
          @found
          ? {
            place => $place,
            file  => $list,
            text  => $words // '',
            audio => $found[0],
            _id($name, $found[0])
          }
          : { place => $place, lack => "there is no recording called $name" };
    }
    return \@entries;
}

# A name that is no path is the utterance's id.
sub _id {
    my ($name, $path) = @_;
    return $name eq basename(_stem($path)) ? (id => $name) : ();
}

sub _stem { my ($path) = @_; return $path =~ s{[.][^./]*\z}{}r }

1;

package Ossicle::DataDir::Schema;

# The files of a data directory, and what each may hold.

use strict;
use warnings;

use Exporter       qw(import);
use Ossicle::Table qw(fields);

our @EXPORT_OK = qw(table_schema known_tables known_attachments known_files is_derived);

my $WORD   = qr/[^ ]+/;
my $NUMBER = qr/(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?/;

# A kind of value has a pattern, and that pattern in words. It may have a further test, and a way to
# mend a value whose meaning is plain. The spaces within a verbatim value count.
my %ANYTHING = (pattern => qr/.*/, verbatim => 1);
my %PLACE    = (pattern => qr/.+/, form     => 'a file or a command', verbatim => 1);
my %NAME     = (pattern => $WORD,   form => 'one word',              mend => \&_joined);
my %SECONDS  = (pattern => $NUMBER, form => 'a duration in seconds', mend => \&_with_points);
my %WARP     = (pattern => $NUMBER, form => 'a warping factor',      mend => \&_with_points);
my %GENDER   = (
    pattern => qr/[mf]/,
    form    => 'm or f',
    mend    => sub { lc(shift) =~ s/^(?|(m)ale|(f)emale)\z/$1/r }
);
my %SEGMENT = (
    pattern => qr/$WORD $NUMBER (?:$NUMBER|-1(?:\.0*)?)(?: [0-9]+)?/,
    form    => 'a recording, a start in seconds, and a later end (or -1)',
    test    => sub { my (undef, $start, $end) = fields(shift); $end > $start || $end == -1 },
    mend    => sub { shift =~ s/( .*)/_with_points($1)/er },
);

# The level is what a table's ids name. An utterance is of no use without its line in a required
# table. A partial table may lack lines, a derived one can be made again, and one with a default has
# a value for any id.
my %TABLES = (
    'utt2spk'  => { level => 'utterance', required => 1, %NAME, form => 'one speaker' },
    'text'     => { level => 'utterance', required => 1, pattern => qr/.*/ },
    'segments' => { level => 'utterance', required => 1, %SEGMENT },
    'wav.scp'  => { level => 'recording', required => 1, %PLACE },

    'utt2uniq' => { level => 'utterance', default => sub { shift }, %NAME },
    'utt2warp' => { level => 'utterance', default => sub { 1 },     %WARP },
    'spk2warp' => { level => 'speaker',   default => sub { 1 },     %WARP },

    'utt2lang'              => { level => 'utterance', partial => 1, %NAME },
    'spk2gender'            => { level => 'speaker',   partial => 1, %GENDER },
    'reco2file_and_channel' => {
        level   => 'recording',
        partial => 1,
        pattern => qr/$WORD $WORD/,
        form    => 'a file and a channel'
    },

    'feats.scp'      => { level => 'utterance', derived => 1, %PLACE },
    'feats.skipped'  => { level => 'utterance', derived => 1, partial => 1, %ANYTHING },
    'vad.scp'        => { level => 'utterance', derived => 1, %PLACE },
    'cmvn.scp'       => { level => 'speaker',   derived => 1, %PLACE },
    'utt2dur'        => { level => 'utterance', derived => 1, %SECONDS },
    'reco2dur'       => { level => 'recording', derived => 1, %SECONDS },
    'utt2num_frames' =>
      { level => 'utterance', derived => 1, pattern => qr/[0-9]+/, form => 'a number of frames' },
);

# Files that are not tables of ids, and travel with the directory.
my @SETTINGS   = qw(feats.conf frame_shift text.conf);
my @REFERENCES = qw(glm stm ctm);

# $level is for a table of the user's own.
sub table_schema {
    my ($name, $level) = @_;
    return $TABLES{$name} // { level => $level, partial => 1, %ANYTHING };
}

sub known_tables      { my @names = sort keys %TABLES; return @names }
sub known_attachments { return (@SETTINGS, @REFERENCES) }
sub known_files       { return (known_tables(), known_attachments(), 'spk2utt') }

sub is_derived {
    my ($name) = @_;
    return table_schema($name)->{derived} || grep { $_ eq $name } @SETTINGS, 'spk2utt';
}

sub _joined      { my ($words)   = @_; return $words   =~ tr/ /_/r }
sub _with_points { my ($numbers) = @_; return $numbers =~ tr/,/./r }

1;

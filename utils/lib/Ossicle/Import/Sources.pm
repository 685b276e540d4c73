package Ossicle::Import::Sources;

# Reads a corpus as other toolkits keep it. Each form gives entries: hashes of place (for messages),
# audio and text, and where the source has them, id, speaker, language, start and end. An entry has
# "lack" if it cannot be used, and "file" if its text is not from a manifest.

use strict;
use warnings;

use Exporter                   qw(import);
use Ossicle::Import::Columns   ();
use Ossicle::Import::Delimited qw(read_delimited);
use Ossicle::Import::Folder    qw(read_folder read_list);
use Ossicle::Import::Json      qw(is_json read_json);
use Ossicle::Script            qw(fail inform);
use Ossicle::TextFile          qw(read_text);

our @EXPORT_OK = qw(read_source);

sub read_source {
    my ($source, %settings) = @_;
    my $encoding = $settings{encoding} // '';
    return read_folder($source, $encoding) if -d $source;

    my @lines   = read_text($source, $encoding);
    my $columns = Ossicle::Import::Columns->new;
    my $entries =
        is_json(\@lines)
      ? read_json(\@lines, $source, $columns)
      : read_delimited(\@lines, $source, $columns)
      // read_list(\@lines, $source, $settings{audio_dir})
      // fail(
            "$source has no header that names the audio's and the text's columns, and its lines do "
          . 'not begin with the names of recordings. Begin it with a line such as path,sentence or '
          . 'give --audio-dir.');
    my @unused = $columns->unused;
    inform("$source: these columns are not used: " . join ', ', @unused) if @unused;
    return @{$entries};
}

1;

package Ossicle::Import::Transcripts;

# Normalises the transcripts of a data directory with normalize-text, and records how in its text.conf.

use strict;
use warnings;

use Exporter          qw(import);
use File::Temp        ();
use List::Util        qw(first);
use Ossicle::Files    qw(write_files);
use Ossicle::Programs qw(run_program);
use Ossicle::Script   qw(fail);
use Ossicle::Table    qw(each_record read_lines);

our @EXPORT_OK = qw(normalize_transcripts);

my $LANGUAGE_TAG = qr/^[a-z]{2,3}(?:[-_][a-z0-9]{2,8})*\z/ai;

# $language_of has what the source says of each utterance, which counts unless the settings name one.
sub normalize_transcripts {
    my ($data, $language_of, %settings) = @_;
    my $text = $data->table('text');
    my %ids_in;
    for my $id (sort keys %{$text}) {
        my $listed   = ($language_of->{$id} // '') =~ $LANGUAGE_TAG ? $language_of->{$id} : 'auto';
        my $language = first { $_ ne 'auto' } $settings{language}, $listed,
          $settings{default_language};
        push @{ $ids_in{ $language // 'auto' } }, $id;
    }

    # The commonest language comes last, so that its settings stand for the directory.
    my $work = File::Temp->newdir;
    for my $language (sort { @{ $ids_in{$a} } <=> @{ $ids_in{$b} } || $b cmp $a } keys %ids_in) {
        write_files(
            "$work/in" => [ map { "$_ " . $text->{$_} =~ tr/\0\r\n/ /r } @{ $ids_in{$language} } ]);
        defined run_program(
            'normalize-text',
            '--keyed',
            "--fold-case=$settings{fold_case}",
            "--strip-punctuation=$settings{strip_punctuation}",
            "--language=$language",
            "--write-config=$work/conf",
            "$work/in",
            "$work/out"
        ) or fail('the transcripts could not be normalised.');
        each_record("$work/out", sub { $text->{ $_[0] } = $_[1] });
        $data->{attachments}{'text.conf'} = [ read_lines("$work/conf") ];
    }
    return;
}

1;

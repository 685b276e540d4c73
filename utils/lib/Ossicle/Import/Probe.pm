package Ossicle::Import::Probe;

# Asks the programs about files that may be audio.

use strict;
use warnings;

use Exporter          qw(import);
use File::Spec        ();
use File::Temp        ();
use Ossicle::Files    qw(write_files);
use Ossicle::Programs qw(probe_program);
use Ossicle::Table    qw(fields);

our @EXPORT_OK = qw(durations);

# Pairs of path => seconds, for those of the files that can be read as audio.
sub durations {
    my @files = @_;
    @files = grep { !/[\r\n]|[|]\s*\z/ } @files or return;
    my $work = File::Temp->newdir;
    write_files(
        "$work/wav.scp" => [ map { "$_ " . File::Spec->rel2abs($files[$_]) } 0 .. $#files ]);
    my $pipe = probe_program('wav-to-duration', "scp,p:$work/wav.scp", 'ark,t:-');
    my @rows = map { [ fields($_) ] } <$pipe>;
    close $pipe;
    return map { $files[ $_->[0] ] => $_->[1] } @rows;
}

1;

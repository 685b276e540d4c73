package Ossicle::DataDir::Archives;

# Checks feats.scp against its archives, which may have been written again since. In an archive, a
# matrix follows its key and a space.

use strict;
use warnings;

use Exporter   qw(import);
use Fcntl      qw(SEEK_SET);
use List::Util qw(min);

our @EXPORT_OK = qw(misplaced_features);

my $KEY_BYTES    = 512;
my $HEADER_BYTES = 32;

# A hash of utterance => what is wrong with its entry. Commands are not run.
sub misplaced_features {
    my ($data) = @_;
    my ($features, $origin_of, $frames_of) =
      map { $data->table($_) // {} } qw(feats.scp utt2uniq utt2num_frames);
    my (%reason_of, %entries_in);
    while (my ($id, $place) = each %{$features}) {
        my ($archive, $offset, $range) = $place =~ /^(.+):([0-9]+)(\[.*\])?\z/ or next;
        push @{ $entries_in{$archive} }, [ $id, $offset, $range ];
    }
    for my $archive (keys %entries_in) {
        my @entries = sort { $a->[1] <=> $b->[1] } @{ $entries_in{$archive} };
        my $file    = _open($archive);
        my $error   = "$!";
        for my $entry (@entries) {
            my ($id, $offset, $range) = @{$entry};
            my $reason = "cannot be read: $error";
            if ($file) {
                my ($before, $header) = _bytes_around($file, $offset);

                # A range of rows is cut from another utterance.
                $reason = _header_fault($header, $range ? () : $frames_of->{$id});
                $reason //= _key_fault($before, $id, $origin_of->{$id} // $id) if !$range;
            }
            $reason_of{$id} = "points to $archive:$offset, which $reason" if $reason;
        }
    }
    return \%reason_of;
}

sub _open {
    my ($path) = @_;
    open my $file, '<:raw', $path or return;
    return $file;
}

sub _bytes_around {
    my ($file,   $offset) = @_;
    my ($before, $bytes)  = (min($offset, $KEY_BYTES), '');
    sysread $file, $bytes, $before + $HEADER_BYTES if sysseek $file, $offset - $before, SEEK_SET;
    return length $bytes < $before ? ('', '') : unpack "a$before a*", $bytes;
}

sub _header_fault {
    my ($header, $frames) = @_;
    return if $header =~ /^\s*\[/;
    my ($rows) = $header =~ /^\0B(?:[FD]M[ ]\x04|CM[23]?[ ].{8})(.{4})/s
      or return 'is not the start of a matrix';
    $rows = unpack 'l<', $rows;
    return if !defined $frames || $rows == $frames;
    return "has $rows frames, and not the $frames of utt2num_frames";
}

# A copy under new ids points to an earlier id, and each of those contains the first.
sub _key_fault {
    my ($before, $id, $origin) = @_;
    return if substr($before, -1 - length $id) eq "$id ";
    return if $origin ne $id && $before =~ /\Q$origin\E[^\0- ]*[ ]\z/;
    return
"holds another utterance's features (if only its id has changed, list the old one in utt2uniq)";
}

1;

package Ossicle::Checksum;

# Names files, folders and recordings by their content.

use strict;
use warnings;

use Cwd         qw(abs_path);
use Digest::SHA qw(sha256_hex);
use Exporter    qw(import);
use List::Util  qw(all any);
use Time::HiRes ();

our @EXPORT_OK = qw(text_checksum file_checksum folder_checksum entry_checksum joint_checksum
  is_known remember_checksums_in);

my $DIGITS = 16;

# In place of a checksum: there is no such file; or, as with a command, only using it would tell.
my $ABSENT  = 'absent';
my $UNKNOWN = 'unknown';

# A file that changed this recently could change again within one tick of its file system's clock.
my $SETTLING_SECONDS = 2;

my $AUDIO = qr/\.(?: wav | flac | mp[34] | m4a | ogg | opus | webm | sph | wv[12] | aiff? )\z/xi;

# Where a recipe writes. A corpus may be a folder that holds the recipe.
my @RECIPE_FOLDERS = qw(data data/derived exp steps utils);

my ($cache_path, %checksum_of, @unsaved);

sub is_known { my ($checksum) = @_; return $checksum ne $ABSENT && $checksum ne $UNKNOWN }

sub text_checksum { my (@parts) = @_; return substr sha256_hex(join "\0", @parts), 0, $DIGITS }

sub joint_checksum {
    my (@checksums) = @_;
    return $UNKNOWN if any { $_ eq $UNKNOWN } @checksums;
    return $ABSENT  if all { $_ eq $ABSENT } @checksums;
    return text_checksum(@checksums);
}

# Spares reading a file again while its inode, size and times stay the same. A recipe names one cache
# for all its steps in OSSICLE_CHECKSUMS. A cache that cannot be written costs only time.
sub remember_checksums_in {
    my ($path) = @_;
    return if defined $cache_path;
    $cache_path = $ENV{OSSICLE_CHECKSUMS} // $path // return;
    open my $cache, '<', $cache_path or return;
    %checksum_of = map { /^(\S+) ([0-9a-f]{$DIGITS})$/ } <$cache>;
    close $cache;
    return;
}

END {
    if (defined $cache_path && @unsaved && open my $cache, '>>', $cache_path) {
        syswrite $cache, join '', @unsaved;
        close $cache;
    }
}

sub file_checksum {
    my ($path) = @_;
    my @status = Time::HiRes::stat($path) or return $ABSENT;
    return $UNKNOWN if !-f $path || !-r _;
    my $version = join ':', @status[ 1, 7, 9, 10 ];
    return $checksum_of{$version} //= do {
        my $checksum = substr Digest::SHA->new(256)->addfile($path, 'b')->hexdigest, 0, $DIGITS;
        push @unsaved, "$version $checksum\n" if $status[10] < time - $SETTLING_SECONDS;
        $checksum;
    };
}

# What an entry of an scp table leads to: a file, a place in an archive, or a command's output.
sub entry_checksum {
    my ($entry) = @_;
    return $UNKNOWN if $entry =~ /\|\z/;
    my ($path, $place) = -e $entry ? ($entry) : $entry =~ /^(.*?)((?::\d+)?(?:\[.*\])?)\z/s;
    my $checksum = file_checksum($path);
    return is_known($checksum) ? $checksum . ($place // '') : $checksum;
}

# Audio counts by its name alone: a corpus holds much that no wav.scp lists. Hidden files do not count.
sub folder_checksum {
    my ($root) = @_;
    my %is_seen = map { abs_path($_) => 1 } $root, grep { -d } @RECIPE_FOLDERS;
    my @folders = ('');
    my @parts;
    while (defined(my $folder = shift @folders)) {
        opendir my $listing, "$root$folder" or next;
        for my $name (map { "$folder/$_" } sort grep { !/^\./ } readdir $listing) {
            if (-d "$root$name") { push @folders, $name if !$is_seen{ abs_path("$root$name") }++ }
            else { push @parts, $name, $name =~ $AUDIO ? () : file_checksum("$root$name") }
        }
    }
    return text_checksum(@parts);
}

1;

#!/usr/bin/env perl

# The fuzz target for manifests. Given files, it says which it accepts, as fuzz-replay does.

use strict;
use warnings;

use File::Path qw(remove_tree);
use File::Temp ();
use FindBin    qw($RealBin);
use lib "$RealBin/../../utils/lib";

use Ossicle::DataDir ();
use Ossicle::Import  qw(tabulate_source);

my $scratch = File::Temp->newdir;

sub write_file {
    my ($path, $bytes) = @_;
    open my $file, '>:raw', $path or die "$path: $!\n";
    print {$file} $bytes;
    return close $file || die "$path: $!\n";
}

# An import may refuse $_ with an error of ours. Else its directory must be sound. Perl's own errors
# and warnings are findings.
sub accepts_topic {
    write_file("$scratch/manifest", $_);
    local $SIG{__WARN__} = sub { die "@_\n" };
    my %settings = (speakers => 'listed', skip_missing => 'false');
    my ($data) = eval { tabulate_source("$scratch/manifest", %settings) };
    if (!$data) {
        return 0 if $@ =~ /^ERROR [(]/;
        die "$@\n";
    }

    # The transcripts are normalize-text's business.
    delete $data->{tables}{text};
    remove_tree("$scratch/data");
    $data->save("$scratch/data");
    my @faults = @{ Ossicle::DataDir->load("$scratch/data")->{faults} };
    die "its directory has a fault: $faults[0][2]\n" if @faults;
    return 1;
}

write_file("$scratch/$_.wav", '') for qw(a b);
for my $path (@ARGV) {
    open my $file, '<:raw', $path or die "$path: $!\n";
    local $_ = do { local $/ = undef; <$file> };
    close $file or die "$path: $!\n";
    print accepts_topic() ? 'accepted' : 'refused', " $path\n";
}

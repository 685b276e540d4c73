package Ossicle::DataDir::Split;

# Splits a data directory into one for each job.

use strict;
use warnings;

use Exporter                 qw(import);
use Fcntl                    qw(LOCK_EX);
use File::Path               qw(remove_tree);
use List::Util               qw(all uniq);
use Ossicle::DataDir         ();
use Ossicle::DataDir::Schema qw(known_files);
use Ossicle::Files           qw(checksum write_files);
use Ossicle::Partition       qw(partition);
use Ossicle::Script          qw(fail);
use Ossicle::Table           qw(read_lines);

our @EXPORT_OK = qw(split_data);

# $unit is speaker or utterance: what must stay within one part.
sub split_data {
    my ($path, $count, $unit) = @_;
    my $target = "$path/split$count" . ($unit eq 'utterance' ? 'utt' : '');
    my @names  = grep { -e "$path/$_" } known_files();

    # Contents decide what is stale: times mislead after a copy, or an edit in the same second.
    # Rights count too, since the parts are as private as the whole.
    my $digest = join ' ', _mode_and_group($path),
      map { "$_=" . checksum("$path/$_") . ':' . _mode_and_group("$path/$_") } @names;
    return if _is_current($target, $count, $digest, @names);

    my $data   = Ossicle::DataDir->load_checked($path);
    my @groups = $unit eq 'speaker' ? $data->speaker_groups : map { [$_] } $data->utterances;
    fail(
        sprintf '%s has %d %ss, too few for %d jobs. Use fewer jobs%s.',
        $path, scalar @groups,
        $unit, $count, $unit eq 'speaker' ? ', or split with --per-utt' : ''
    ) if @groups < $count;

    my $lock = _lock("$path/.split.lock");
    return if _is_current($target, $count, $digest, @names);
    fail("$target is not a split of $path, and would be replaced. Move it away.")
      if -e $target && !_is_split($target);
    my $draft = "$path/.split.tmp";
    remove_tree($draft, $target);
    my $job = 0;
    $data->subset($_)->save("$draft/" . ++$job) for partition($count, @groups);
    write_files("$draft/.source" => [$digest]);
    rename $draft, $target or fail("cannot replace $target: $!");
    return;
}

# Kaldi's splits have no .source, and hold only their parts.
sub _is_split {
    my ($target) = @_;
    opendir my $listing, $target or return 0;
    return -f "$target/.source" || all { /^(?:[0-9]+|[.]{1,2})\z/ } readdir $listing;
}

sub _is_current {
    my ($target, $count, $digest, @names) = @_;
    return 0 if !-f "$target/.source" || join('', read_lines("$target/.source")) ne $digest;
    for my $job (1 .. $count) {
        return 0 if !all { -e "$target/$job/$_" } uniq 'spk2utt', @names;
    }
    return 1;
}

sub _mode_and_group { my ($path) = @_; return sprintf '%o:%d', (stat $path)[ 2, 5 ] }

# Two decodes of one test set may start together. A file system without locks goes without.
sub _lock {
    my ($path) = @_;
    open my $lock, '>>', $path or fail("cannot write $path: $!");
    flock $lock, LOCK_EX;
    return $lock;
}

1;

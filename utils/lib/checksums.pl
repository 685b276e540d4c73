#!/usr/bin/env perl
use strict;
use warnings;

use FindBin qw($RealBin);
use lib $RealBin;
use List::Util qw(uniq);
use Ossicle::Checksum
  qw(text_checksum file_checksum folder_checksum entry_checksum joint_checksum is_known
  remember_checksums_in);
use Ossicle::Script qw(run_script fail);
use Ossicle::Table  qw(each_record read_lines);

my $usage = <<'END';
Usage: utils/lib/checksums.pl ITEM...
       utils/lib/checksums.pl --again RECORD
       utils/lib/checksums.pl --changed RECORD [ITEM...]
Prints a record of what something is made from: a line "CHECKSUM NAME" for each item. An item is a
file, a folder, or a setting written --NAME=VALUE. A .conf file counts with those that it includes,
and an .scp table has a second line, for the files that it lists.
  --again     print the record of the same files as they are now
  --changed   print the names of the recorded files that have changed, and of the items whose content
              the record lacks. A file that is gone has not changed: a corpus may be put away.
END

my $LISTED = 'a file listed in ';

sub config_checksum {
    my ($path, %is_open) = @_;
    my $own = file_checksum($path);
    return $own if !is_known($own) || $is_open{$path}++;
    my @included = map { /^--config=["']?([^#]*[^#\s"'])/ } read_lines($path);
    return joint_checksum($own, map { config_checksum($_, %is_open) } @included);
}

sub listed_checksum {
    my ($table) = @_;
    my @checksums;
    each_record($table, sub { push @checksums, entry_checksum($_[1]) }) if -f $table;
    return joint_checksum(@checksums);
}

sub checksum_of {
    my ($name) = @_;
    if (my ($table) = $name =~ /^\Q$LISTED\E(.*)/) { return listed_checksum($table) }
    return folder_checksum($name) if -d $name;
    return $name =~ /\.conf\z/ ? config_checksum($name) : file_checksum($name);
}

# A record is a list of [checksum, name].
sub record_of {
    my (@items) = @_;
    return map { /^(--[\w-]+)=(.*)/s ? [ text_checksum($1, $2), $1 ] : [ checksum_of($_), $_ ] }
      map { /^(?!--).*\.scp\z/ ? ($_, "$LISTED$_") : $_ } @items;
}

sub recorded_in {
    my ($path) = @_;
    open my $file, '<:raw', $path or fail("cannot read $path: $!");
    my @lines = map { [/^(\S+) (.*)/] } <$file>;
    close $file;
    return @lines;
}

sub files_of { my (@lines) = @_; return grep { $_->[1] !~ /^--/ } @lines }

sub changed_names {
    my ($path, @items) = @_;
    my @recorded    = recorded_in($path);
    my %is_recorded = map { $_->[0] => 1 } @recorded;
    my @changed     = grep {
        my $now = checksum_of($_->[1]);
        is_known($now) && $now ne $_->[0]
    } files_of(@recorded);
    my @new = grep { is_known($_->[0]) && !$is_recorded{ $_->[0] } } record_of(@items);
    return uniq map { $_->[1] } @changed, @new;
}

run_script $usage, sub {
    my ($mode, $path, @items) = (@ARGV, @ARGV ? () : '');
    remember_checksums_in(undef);
    if    ($mode eq '--changed') { print "$_\n" for changed_names($path, @items) }
    elsif ($mode eq '--again') {
        print checksum_of($_->[1]), " $_->[1]\n" for files_of(recorded_in($path));
    }
    else { print "@{$_}\n" for record_of(@ARGV) }
};

#!/usr/bin/env perl

# Usage: check-links.pl MARKDOWN-FILE...
# Prints each relative link that leads to no file or no heading, and fails if there is one.

use strict;
use warnings;
use open qw(:std :encoding(UTF-8));

use File::Basename qw(dirname);

# The lines of a page, with those of its code blocks emptied.
sub prose_lines {
    my ($page) = @_;
    open my $file, '<', $page or die "cannot read $page: $!\n";
    my @lines = <$file>;
    close $file;
    my $in_code = 0;
    for my $line (@lines) {
        $in_code = !$in_code if $line =~ /^\s*```/;
        $line    = ''        if $in_code;
    }
    return @lines;
}

# GitHub makes a heading's anchor by dropping its punctuation, and numbers any repeats.
sub has_anchor {
    my ($page, $wanted) = @_;
    my %repeats;
    for my $heading (map { /^#+ +(.*\S)/ } prose_lines($page)) {
        my $anchor = lc($heading) =~ s/[^\w -]//gr =~ tr/ /-/r;
        my $repeat = $repeats{$anchor}++;
        return 1 if $wanted eq ($repeat ? "$anchor-$repeat" : $anchor);
    }
    return 0;
}

sub why_dead {
    my ($page, $link)   = @_;
    my ($path, $anchor) = split /#/, $link, 2;
    my $target = $path eq '' ? $page : dirname($page) . "/$path";
    return 'no such file'    if !-e $target;
    return 'no such heading' if defined $anchor && !has_anchor($target, $anchor);
    return;
}

my $status = 0;
for my $page (@ARGV) {
    my @lines = prose_lines($page);
    for my $index (keys @lines) {
        my @links = $lines[$index] =~ s/`[^`]*`//gr =~ /\]\(([^)\s]+)\)/g;
        for my $link (grep { !/^[a-z]+:/ } @links) {
            my $reason = why_dead($page, $link) or next;
            printf "%s:%d: %s: %s\n", $page, $index + 1, $link, $reason;
            $status = 1;
        }
    }
}
exit $status;

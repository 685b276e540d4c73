#!/usr/bin/env perl

# Serves each folder OWNER/NAME of the current folder as a model on the Hugging Face Hub, on a port of
# the loopback interface, which it prints. Each request adds its method and file to "requests".
# While there is a file "slow", weights come after a pause.

use strict;
use warnings;
use autodie qw(open close);

use Digest::SHA      qw(sha1_hex sha256_hex);
use IO::Socket::INET ();
use Time::HiRes      qw(sleep);

my $COMMIT = sha1_hex('the one commit');

# Returns the status with the headers, and the body.
sub answer {
    my ($model, $file) = @_;
    return ("401 Unauthorized\r\nX-Error-Code: RepoNotFound", '') if !defined $model || !-d $model;
    my $commit = "X-Repo-Commit: $COMMIT";
    return ("404 Not Found\r\n$commit\r\nX-Error-Code: EntryNotFound", '') if !-f "$model/$file";

    open my $input, '<:raw', "$model/$file";
    my $body = do { local $/ = undef; <$input> };
    close $input;
    my $etag = $file =~ /[.]json$/ ? sha1_hex("blob ${\ length $body}\0$body") : sha256_hex($body);
    return (qq{200 OK\r\n$commit\r\nETag: "$etag"}, $body);
}

local $SIG{PIPE} = 'IGNORE';
my $server = IO::Socket::INET->new(LocalAddr => '127.0.0.1', Listen => 16) or die "$!\n";
STDOUT->printflush($server->sockport, "\n");
while (my $client = $server->accept) {
    local $/ = "\r\n\r\n";
    my ($method, $path) = split ' ', <$client> // next;
    my ($model, $file) = $path =~ m{^/(\w+/\w+)/resolve/\w+/([\w.-]+)$};
    open my $log, '>>', 'requests';
    print {$log} "$method ", $file // $path, "\n";
    close $log;
    sleep 1.1 if -e 'slow' && $method eq 'GET' && $path =~ /safetensors$/;
    my ($head, $body) = answer($model, $file);
    print {$client} "HTTP/1.0 $head\r\nContent-Length: ${\ length $body}\r\n\r\n",
      $method eq 'HEAD' ? '' : $body;
}

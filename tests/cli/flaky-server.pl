#!/usr/bin/env perl

# Serves the current folder on a port of the loopback interface, which it prints. The first part of
# a path is its manner: "good"; "flaky", which breaks off after 1,000 bytes; or "plain", which ignores
# ranges. Each request adds its manner and first byte to the file "requests".

use strict;
use warnings;
use autodie qw(open close);

use IO::Socket::INET ();

sub answer {
    my ($request) = @_;
    my ($manner, $path) = $request =~ m{^GET /(\w+)/([\w./-]+)};
    my ($from) = $request =~ /^Range: bytes=(\d+)-/mi;
    open my $log, '>>', 'requests';
    print {$log} "$manner ", $from // 0, "\n";
    close $log;
    return "404 Not Found\r\n\r\n" if !-f $path;

    open my $file, '<:raw', $path;
    my $body = do { local $/ = undef; <$file> };
    close $file;
    my ($status, $size) = ('200 OK', length $body);
    if ($from && $manner ne 'plain') {
        return "416 Range Not Satisfiable\r\nContent-Range: bytes */$size\r\n\r\n" if $from >= $size;
        $status = "206 Partial Content\r\nContent-Range: bytes $from-${\ ($size - 1)}/$size";
        $body   = substr $body, $from;
    }
    my $sent = $manner eq 'flaky' ? substr $body, 0, 1000 : $body;
    return "$status\r\nContent-Length: ${\ length $body}\r\n\r\n$sent";
}

local $SIG{PIPE} = 'IGNORE';
my $server = IO::Socket::INET->new(LocalAddr => '127.0.0.1', Listen => 5) or die "$!\n";
STDOUT->printflush($server->sockport, "\n");
while (my $client = $server->accept) {
    local $/ = "\r\n\r\n";
    print {$client} 'HTTP/1.0 ', answer(scalar <$client>);
}

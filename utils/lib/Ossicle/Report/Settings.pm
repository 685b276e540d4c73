package Ossicle::Report::Settings;

# The settings of a run, from the safetensors header of its newest checkpoint. That has every value
# as it was used, whatever has become of the configuration files since.

use strict;
use warnings;

use Exporter              qw(import);
use JSON::PP              qw(decode_json);
use List::Util            qw(maxstr pairkeys pairs uniq);
use Ossicle::Report::Html qw(section figure text_table);
use Ossicle::Script       qw(warning);

our @EXPORT_OK = qw(settings_section overlaid_settings);

my $LONGEST_HEADER = 100_000_000;

sub settings_section {
    my ($dir) = @_;
    my @groups = _read_settings($dir) or return;
    return section(
        'Settings',
        'As the newest checkpoint records them.',
        map    { figure($_->[0], text_table([qw(setting value)], pairs @{ $_->[1] })) }
          grep { @{ $_->[1] } } pairs @groups
    );
}

sub overlaid_settings {
    my @dirs = @_;
    my (@known, @runs, @names);
    for my $dir (@dirs) {
        my @settings = map { @{ $_->[1] } } pairs _read_settings($dir) or next;
        push @known, $dir;
        push @runs, {@settings};
        push @names, pairkeys @settings;
    }
    return if @runs < 2;
    my @rows;
    for my $name (uniq @names) {
        my @values = map { $_->{$name} // '' } @runs;
        push @rows, [ $name, @values ] if uniq(@values) > 1;
    }
    return section('Settings', 'The runs have the same settings.') if !@rows;
    return section(
        'Settings',
        'As the newest checkpoints record them.',
        figure('Those that differ', text_table([ 'setting', @known ], @rows), 'wide')
    );
}

# Pairs of a title and a list of name => value. Nothing if there is no checkpoint that can be read.
sub _read_settings {
    my ($dir) = @_;
    opendir my $folder, "$dir/nnet" or return;
    my $newest   = maxstr(grep { /^epoch-.*[.]ckpt\z/ } readdir $folder) // return;
    my $metadata = _read_metadata("$dir/nnet/$newest");
    my $state    = eval { decode_json($metadata->{training}) };
    if (ref $state ne 'HASH') {
        warning("$dir/nnet/$newest records no settings that can be read, so they are left out.");
        return;
    }
    utf8::encode($state->{settings});
    my %identity = %{ $state->{identity} };
    my @layers   = grep { /\S/ } split /\n/, $metadata->{topology} // '';
    return (
        Training => [
            (map { ($_ => $identity{$_} // '') } qw(--seed --freeze)),
            _options($state->{settings}),
            map { ("checksum of the $_" => $identity{$_} // '') } 'training set',
            'validation set'
        ],
        Features => [ map { _options($_) } @{$metadata}{qw(features pipeline)} ],
        Network  => [ map { ("layer $_" => $layers[ $_ - 1 ]) } 1 .. @layers ]
    );
}

sub _options { my ($config) = @_; return ($config // '') =~ /^(--[^=\n]+)=(.*)$/mg }

# Its values are in UTF-8. It is empty if the file is no safetensors file.
sub _read_metadata {
    my ($path) = @_;
    open my $file, '<:raw', $path or return {};
    my $header = '';
    read $file, my $bytes, 8;
    my $length = unpack('Q<', $bytes // '') // 0;
    read $file, $header, $length if $length <= $LONGEST_HEADER;
    close $file or return {};
    my $metadata = eval { decode_json($header)->{__metadata__} } // {};
    utf8::encode($_) for values %{$metadata};
    return $metadata;
}

1;

#!/usr/bin/env perl
# Writes a tiny model with random weights, in a folder as transformers saves one. It needs no Python.
use strict;
use warnings;
use File::Path   qw(make_path);
use Getopt::Long qw(GetOptions);
use JSON::PP     ();
use List::Util   qw(product);

chomp(my $usage = <<'END');
Usage: write-tiny-model.pl [OPTIONS] wav2vec2|mms|parakeet DIR
The units are A, B and C, or pieces of them. mms has the languages eng and fra.
  --seed N                        of the weights (default: 1)
  --shards                        two files and an index, in place of model.safetensors
  --set FILE:KEY[.KEY...]=JSON    changes a setting, and not the tensors
  --tensor [FILE:]NAME=TYPE,SIZE...   adds or changes a tensor; with nothing after =, removes it
END

my $json = JSON::PP->new->canonical->allow_nonref;
my ($dim, $hidden) = (4, 2);
my @special = qw(<pad> <s> </s> <unk>);

sub numbered {
  my @tokens = @_;
  return { map { $tokens[$_] => 0 + $_ } 0 .. $#tokens };
}

# A weight of this shape, and its bias.
sub module {
  my ($name, @shape) = @_;
  return ("$name.weight" => [ 'F32', @shape ], "$name.bias" => [ 'F32', $shape[0] ]);
}

sub adapter {
  my ($outputs) = @_;
  my $name = 'wav2vec2.encoder.layers.0.adapter_layer';
  return (
    module("$name.norm",     $dim),
    module("$name.linear_1", 1,        $dim),
    module("$name.linear_2", $dim,     1),
    module('lm_head',        $outputs, $dim),
  );
}

sub wav2vec2 {
  my ($front, $encoder) = ('wav2vec2.feature_extractor.conv_layers', 'wav2vec2.encoder');
  my $block = "$encoder.layers.0";
  return (
    'config.json' => {
      model_type                    => 'wav2vec2',
      architectures                 => ['Wav2Vec2ForCTC'],
      vocab_size                    => 8,
      conv_dim                      => [ 2,  2 ],
      conv_kernel                   => [ 20, 16 ],
      conv_stride                   => [ 20, 16 ],
      hidden_size                   => $dim,
      intermediate_size             => $hidden,
      num_attention_heads           => 2,
      num_hidden_layers             => 1,
      num_conv_pos_embeddings       => 2,
      num_conv_pos_embedding_groups => 2,
    },
    'preprocessor_config.json' => { sampling_rate => 16_000 },
    'vocab.json'               => numbered(@special, qw(| A B C)),
    'model.safetensors'        => {
      "$front.0.conv.weight"                  => [ 'F32', 2,    1, 20 ],
      "$front.1.conv.weight"                  => [ 'F32', 2,    2, 16 ],
      "$encoder.pos_conv_embed.conv.weight_g" => [ 'F32', 1,    1, 2 ],
      "$encoder.pos_conv_embed.conv.weight_v" => [ 'F32', $dim, 2, 2 ],
      "$encoder.pos_conv_embed.conv.bias"     => [ 'F32', $dim ],
      module("$front.0.layer_norm",                    2),
      module('wav2vec2.feature_projection.layer_norm', 2),
      module('wav2vec2.feature_projection.projection', $dim, 2),
      module("$encoder.layer_norm",                    $dim),
      (map { module("$block.attention.${_}_proj", $dim, $dim) } qw(q k v out)),
      (map { module("$block.$_", $dim) } qw(layer_norm final_layer_norm)),
      module("$block.feed_forward.intermediate_dense", $hidden, $dim),
      module("$block.feed_forward.output_dense",       $dim,    $hidden),
      module('lm_head',                                8,       $dim),
    },
  );
}

sub mms {
  my %files = wav2vec2();
  @{ $files{'config.json'} }{qw(do_stable_layer_norm adapter_attn_dim)} = (JSON::PP::true, 1);
  return (
    %files,
    'tokenizer_config.json' => { target_lang => 'eng' },
    'vocab.json' => { eng => $files{'vocab.json'}, fra => numbered(qw(x | y), @special) },
    'model.safetensors'       => { %{ $files{'model.safetensors'} }, adapter(8) },
    'adapter.fra.safetensors' => { adapter(7) },
  );
}

sub parakeet {
  my ($front, $block) = ('encoder.subsampling', 'encoder.layers.0');
  return (
    'config.json' => {
      model_type     => 'parakeet_ctc',
      vocab_size     => 8,
      pad_token_id   => 7,
      encoder_config => {
        num_mel_bins              => 8,
        subsampling_factor        => 4,
        subsampling_conv_channels => 2,
        hidden_size               => $dim,
        intermediate_size         => $hidden,
        num_attention_heads       => 2,
        num_hidden_layers         => 1,
        conv_kernel_size          => 3,
      },
    },
    'preprocessor_config.json' => { feature_size => 8 },
    'tokenizer.json'           => {
      added_tokens => [ { id => 7, content => '<pad>' } ],
      decoder      => { type => 'Metaspace' },
      model        =>
        { type => 'BPE', vocab => numbered('<unk>', "\x{2581}a", 'bc', "\x{2581}", qw(a b c)) },
    },
    'model.safetensors' => {
      (map { module("$front.layers.$_", 2, 1, 3, 3) } 0, 2),
      module("$front.layers.3", 2,    2, 1, 1),
      module("$front.linear",   $dim, 4),
      (map { module("$block.norm_$_", $dim) } qw(feed_forward1 feed_forward2 self_att conv out)),
      (map { module("$block.feed_forward$_.linear1", $hidden, $dim) } 1,    2),
      (map { module("$block.feed_forward$_.linear2", $dim,    $hidden) } 1, 2),
      (map { module("$block.self_attn.${_}_proj",    $dim,    $dim) } qw(q k v o)),
      (map { ("$block.self_attn.bias_$_" => [ 'F32', 2, 2 ]) } qw(u v)),
      "$block.self_attn.relative_k_proj.weight" => [ 'F32', $dim, $dim ],
      module("$block.conv.pointwise_conv1", 2 * $dim, $dim, 1),
      module("$block.conv.depthwise_conv",  $dim,     1,    3),
      module("$block.conv.pointwise_conv2", $dim,     $dim, 1),
      module("$block.conv.norm",            $dim),
      (map { ("$block.conv.norm.running_$_" => [ 'F32', $dim ]) } qw(mean var)),
      module('ctc_head', 8, $dim, 1),
    },
  );
}

# A tensor's values depend only on its name and the seed. Other types than F32 are zeros.
sub safetensors {
  my ($tensors, $seed) = @_;
  my (%header, $data);
  $data = q{};
  for my $name (sort keys %{$tensors}) {
    my ($type, @shape) = @{ $tensors->{$name} };
    srand $seed + unpack '%32C*', $name;
    my $begin = length $data;
    my $least = $name =~ /running_var/ ? 1 : -1;
    my ($bits) = $type =~ /(\d+)/;
    $data .= $type eq 'F32' ? pack 'f<', $least + rand 2 : "\0" x ($bits / 8)
      for 1 .. product(@shape);
    $header{$name} =
      { dtype => $type, shape => [ map { 0 + $_ } @shape ], data_offsets => [ $begin, length $data ] };
  }
  return pack('Q</a*', $json->encode(\%header)) . $data;
}

sub shard {
  my ($files) = @_;
  my $tensors = delete $files->{'model.safetensors'};
  for my $name (keys %{$tensors}) {
    my $file = sprintf 'model-%05d-of-00002.safetensors', $name =~ /bias/ ? 1 : 2;
    $files->{$file}{$name} = $tensors->{$name};
    $files->{'model.safetensors.index.json'}{weight_map}{$name} = $file;
  }
  return;
}

my ($seed, $shards, @settings, @tensors) = (1);
GetOptions('seed=i' => \$seed, shards => \$shards, 'set=s' => \@settings, 'tensor=s' => \@tensors)
  or die "$usage\n";
my %kinds = (wav2vec2 => \&wav2vec2, mms => \&mms, parakeet => \&parakeet);
my ($kind, $folder) = @ARGV;
die "$usage\n" if @ARGV != 2 || !$kinds{$kind};

my %files = $kinds{$kind}->();
shard(\%files) if $shards;
for (@tensors) {
  my ($file, $name, $value) = /\A(?:([^:]+):)?([^=]+)=(.*)\z/ or die "$usage\n";
  my $stored = $files{ $file // 'model.safetensors' };
  $stored->{$name} = [ split /,/, $value ];
  delete $stored->{$name} if $value eq q{};
}
for (@settings) {
  my ($file, $path, $value) = /\A([^:]+):([^=]*)=(.*)\z/ or die "$usage\n";
  my $place = \$files{$file};
  $place = \${$place}->{$_} for split /[.]/, $path;
  ${$place} = $json->decode($value);
}

make_path($folder);
for my $name (keys %files) {
  open my $file, '>:raw', "$folder/$name" or die "cannot write $folder/$name: $!\n";
  print {$file} $name =~ /[.]json\z/
    ? $json->ascii->encode($files{$name}) . "\n"
    : safetensors($files{$name}, $seed);
  close $file or die "cannot write $folder/$name: $!\n";
}

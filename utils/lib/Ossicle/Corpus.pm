package Ossicle::Corpus;

# What the recipes share in turning a corpus into data directories, a lexicon and text for an LM.

use strict;
use warnings;

use Exporter         qw(import);
use List::Util       qw(any uniq);
use Ossicle::DataDir ();
use Ossicle::Script  qw(fail inform);
use Ossicle::Table   qw(each_line fields write_files make_folder);

our @EXPORT_OK = qw(read_cmu_dictionary write_set write_lexicon write_lm_text);

# A hash of word => [pronunciations] from a dictionary in CMU's form, in which WORD(2) is a variant
# of WORD. Stress marks are dropped, as are any probabilities before the phones.
sub read_cmu_dictionary {
    my ($path) = @_;
    my %dictionary;
    each_line(
        $path,
        sub {
            my ($line, $place) = @_;
            return if $line =~ /^;;;/;
            my ($word, @phones) = fields($line =~ s/[ \t]#.*//r);
            shift @phones while @phones && $phones[0] =~ /^[0-9]*[.,]?[0-9]+(?:e-[0-9]+)?\z/;
            tr/0-9//d for @phones;
            fail("$place: the word $word has no phones.") if !@phones;
            my $is_phrase = $line =~ /^[^\t #]+ +[^\t #0-9][^\t#]*\t+[^\t #]/;
            fail("$place: expected one word, and then phones such as K AE1 T. Join words with _.")
              if $is_phrase || any { !/^(?:[A-Za-z]{1,3}|[+]\w+[+])\z/a } @phones;
            push @{ $dictionary{ $word =~ s/\([0-9]+\)\z//r } }, "@phones";
        }
    );
    return \%dictionary;
}

# Writes a data directory. Each utterance is a hash of id, speaker, audio and text.
sub write_set {
    my ($path, @utterances) = @_;
    fail("the corpus has too few utterances to fill $path") if !@utterances;
    my %member_of = (utt2spk => 'speaker', 'wav.scp' => 'audio', text => 'text');
    my %tables;
    for my $name (keys %member_of) {
        $tables{$name} = { map { $_->{id} => $_->{ $member_of{$name} } } @utterances };
    }
    Ossicle::DataDir->new(tables => \%tables)->save($path);
    my @words = map { fields($_->{text}) } @utterances;
    return inform(sprintf '%s: %d utterances, %d words', $path, scalar @utterances, scalar @words);
}

sub write_lexicon {
    my ($root, $dictionary, @words) = @_;
    my @lines;
    for my $word (sort { $a cmp $b } @words) {
        push @lines, map { "$word $_" } uniq @{ $dictionary->{$word} };
    }
    make_folder("$root/local/dict");
    return write_files("$root/local/dict/lexicon.txt" => \@lines);
}

sub write_lm_text {
    my ($root, @sentences) = @_;
    make_folder("$root/local");
    return write_files("$root/local/lm_text" => \@sentences);
}

1;

package Ossicle::Files;

# Writes files and folders. Nothing half-written gets its name, no output replaces an input, and
# nobody can read an output who could not read what it replaces or was made from.

use strict;
use warnings;

use Cwd             qw(abs_path);
use Digest::MD5     ();
use Exporter        qw(import);
use Fcntl           qw(:mode O_CREAT O_EXCL O_WRONLY);
use File::Basename  qw(basename dirname);
use File::Copy      qw(copy);
use File::Path      qw(make_path);
use List::Util      qw(all any uniq);
use Ossicle::Script qw(fail);

our @EXPORT_OK = qw(write_files write_derived_files make_folder back_up holds_lines checksum
  refuse_to_replace is_same_file);

my $FILE_MODE = S_IRUSR | S_IWUSR | S_IRGRP | S_IWGRP | S_IROTH | S_IWOTH;

# Writes path => [lines], for each pair. No file gets its name until all have been written.
sub write_files { my (%lines_of) = @_; return write_derived_files({}, %lines_of) }

# As write_files. $sources_of has path => [the files and folders that it is made from].
sub write_derived_files {
    my ($sources_of, %lines_of) = @_;

    # A device or a pipe cannot be replaced, only written to.
    for my $stream (grep { m{^/dev/(?:fd/|std)} || (-e && !-f) } keys %lines_of) {
        open my $output, '>:raw', $stream or fail("cannot write $stream: $!");
        print {$output} "$_\n" for @{ delete $lines_of{$stream} };
        close $output or fail("cannot write $stream: $!");
    }

    my %draft_of = map { $_ => dirname($_) . '/.' . basename($_) . ".$$.tmp" } keys %lines_of;
    local @SIG{qw(INT TERM XFSZ)} = (sub { fail("stopped by SIG$_[0] while writing.") }) x 3;
    return if eval {
        for my $path (sort keys %draft_of) {
            my $draft = _create($draft_of{$path}, $path, @{ $sources_of->{$path} // [] });
            print {$draft} "$_\n" for @{ $lines_of{$path} };
            close $draft or fail("cannot write $path: $!");
        }
        rename $draft_of{$_}, $_ or fail("cannot write $_: $!") for sort keys %draft_of;
        1;
    };
    chomp(my $error = $@);
    unlink values %draft_of;
    die "$error\n";
}

# A new folder is as private as the folders that it is made from.
sub make_folder {
    my ($path, @sources) = @_;
    return if -d $path;
    make_path($path, { error => \my $errors });
    fail("cannot make the folder $path: " . join ', ', map { values %{$_} } @{$errors})
      if !-d $path;
    my $mode = S_IMODE((stat $path)[2]);
    chmod _restricted_mode($mode, $path, @sources), $path if @sources;
    return;
}

# Copies those files of the folder into its .backup, and returns that path. An earlier backup may
# be the only copy of the originals, so it is moved aside.
sub back_up {
    my ($folder, @names) = @_;
    my $backup = "$folder/.backup";
    if (-e $backup) {
        my $number = 1;
        $number++ while -e "$backup.$number";
        rename $backup, "$backup.$number" or fail("cannot move $backup aside: $!");
    }
    make_folder($backup, $folder);
    for my $name (@names) {
        my $copy = _create("$backup/$name", "$folder/$name");
        fail("cannot back up $folder/$name: $!")
          if !copy("$folder/$name", $copy) || !close $copy;
    }
    return $backup;
}

# Whether the file has just the bytes that writing those lines would give it.
sub holds_lines {
    my ($path, $lines) = @_;
    open my $file, '<:raw', $path or return 0;
    my $is_same = (all { (<$file> // '') eq "$_\n" } @{$lines}) && eof $file;
    close $file or fail("cannot read $path: $!");
    return $is_same;
}

sub checksum {
    my ($path) = @_;
    open my $file, '<:raw', $path or fail("cannot read $path: $!");
    my $checksum = Digest::MD5->new->addfile($file)->hexdigest;
    close $file or fail("cannot read $path: $!");
    return $checksum;
}

# Fails if writing the outputs would change an input, by whatever links that is reached.
sub refuse_to_replace {
    my ($outputs, $inputs) = @_;
    my %output_at = map { _entry($_) => $_ } grep { -f } @{$outputs};
    return if !%output_at;
    for my $input (grep { -f } uniq @{$inputs}) {
        my ($output) = grep { defined } @output_at{ _entry($input), abs_path($input) };
        fail("writing $output would replace the input $input. Name another destination.")
          if defined $output;
    }
    return;
}

# Each may be a path or a handle.
sub is_same_file {
    my @files = @_;
    my ($one, $other) = map { -e $_ ? join ':', (stat _)[ 0, 1 ] : undef } @files;
    return defined $one && defined $other && $one eq $other;
}

# The name that a rename would replace: links lead to its folder, but it may be a link itself.
sub _entry { my ($path) = @_; return abs_path(dirname($path)) . '/' . basename($path) }

# Opens a new file that is to stand for $original, with its owner and rights if that exists.
sub _create {
    my ($path, $original, @sources) = @_;
    unlink $path;
    sysopen my $file, $path, O_WRONLY | O_CREAT | O_EXCL, S_IRUSR | S_IWUSR
      or fail("cannot write $original: $!");
    binmode $file;
    my ($mode, $owner, $group) = (stat $original)[ 2, 4, 5 ];
    chown $owner, $group, $file or chown -1, $group, $file if defined $mode;
    chmod _restricted_mode(S_IMODE($mode // $FILE_MODE & ~umask), $file, $original, @sources),
      $file;
    return $file;
}

# The mode, less the rights of those who cannot read every source. Where one group alone can, the
# file joins that group if it may.
sub _restricted_mode {
    my ($mode, $file, @sources) = @_;
    my @groups;

    # A link does not show that its target's folder is closed.
    for my $source (map { -l $_ && -f $_ ? ($_, dirname(abs_path($_))) : $_ } @sources) {
        my ($rights, $group) = (stat $source)[ 2, 5 ];
        next if !defined $rights;
        my $to_read = -d _ ? S_IROTH | S_IXOTH : S_IROTH;
        my ($group_can, $others_can) = map { ($_ & $to_read) == $to_read } $rights >> 3, $rights;
        $mode &= ~S_IRWXO if !$others_can;
        $mode &= ~S_IRWXG if !$group_can;
        push @groups, $group if $group_can && !$others_can;
    }
    chown -1, $groups[0], $file if @groups;
    my $group = (stat $file)[5];
    return (any { $_ != $group } @groups) ? $mode & ~S_IRWXG : $mode;
}

1;

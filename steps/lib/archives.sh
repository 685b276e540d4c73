# shellcheck shell=bash
# Helpers for the steps that write archives and list them in a data directory. archives.pl names the
# archives, and knows what each was made from.
# shellcheck disable=SC2154

# open_archives FOLDER STEM DATA-DIR: sets $prefix to how the names of the data directory's archives
# begin, and makes $work beside them. The path is absolute, so that tables work from any folder.
open_archives() {
  prefix=$(realpath --no-symlinks --canonicalize-missing "$1")/$2_$(basename "$(realpath "$3")")
  [[ $prefix != *,* ]] || die "a table cannot be written to $prefix. Choose a path with no comma."
  make_work_dir "${prefix%/*}" "${prefix##*/}"
}

# settings_checksum FEATS-CONF ITEM...: prints one checksum for the options of a feats.conf, if there
# is one, and for other files and --NAME=VALUE settings.
settings_checksum() {
  local options=
  [[ ! -f $1 ]] || options=$(read_text "$1" | sed '1!s/[[:space:]]*#.*//; /^$/d')
  utils/lib/checksums.pl "--options=$options" "${@:2}" | cut -d ' ' -f 1 | sha256sum | cut -c 1-16
}

# set_aside DATA-DIR FILE...: moves files to DATA-DIR/.backup, where earlier ones get a number.
set_aside() {
  local file
  for file in "${@:2}"; do
    [[ -e $1/$file ]] || continue
    mkdir -p "$1/.backup"
    mv --backup=numbered "$1/$file" "$1/.backup/$file"
  done
}

# publish DATA-DIR FILE...: puts files of $work in the data directory, unless it has the same.
publish() {
  local file
  for file in "${@:2}"; do
    ! cmp -s "$work/$file" "$1/$file" || continue
    cp "$work/$file" "$1/.$file.tmp"
    set_aside "$1" "$file"
    mv "$1/.$file.tmp" "$1/$file"
  done
}

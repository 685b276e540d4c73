#!/usr/bin/env bash
set -euo pipefail

usage="Usage: local/download.sh [OPTION...] CORPUS-DIR
Downloads AN4, so that CORPUS-DIR holds its etc/ and wav/. It does nothing if they are there. The sum
that it checks is that of the lists, the dictionary and the samples, however they were packed.
  --url URL        a .tar.gz with the corpus in one top folder (default: github.com/cmusphinx/an4's)
  --checksum SUM   that sum, for a copy that differs from the one of RESULTS
Example: local/download.sh downloads/an4"

url=
checksum=2ac752b6f43e6f5b3dad6eb282dce195607a4e695dc25e45512d5e388ced0ded
# shellcheck source=utils/parse_options.sh
. utils/parse_options.sh
# shellcheck source=utils/lib/download.sh
. utils/lib/download.sh
(($# == 1)) || die_with_usage
corpus=$(realpath --canonicalize-missing "$1")
archive=$corpus.tar.gz.partial draft=$corpus.partial

is_an4() { [[ -f $1/etc/an4_train.fileids && -d $1/wav ]]; }

# GitHub makes its archives on demand, and does not promise the same bytes twice.
print_content() (
  cd "$draft"
  cat etc/an4{_{train,test}.{fileids,transcription},.dic} | tr -s ' \t\r\n' ' '
  find wav -type f -regextype egrep -regex '[-/[:alnum:]_]+\.(wav|flac|sph)' | LC_ALL=C sort |
    sed 's/^/file /' >recordings.txt
  ffmpeg -nostdin -v fatal -f concat -i recordings.txt -f s16le -
  rm recordings.txt
)

unpack_and_check() {
  local sum
  if ! unpack "$1" "$draft" --strip-components=1 || ! is_an4 "$draft"; then
    warn "this is not a whole archive of AN4, with etc/an4_train.fileids and wav/."
    return 1
  fi
  read -r sum _ < <(print_content | sha256sum)
  [[ $sum != "$checksum" ]] || return 0
  # The host may have revised the corpus, and fetching it again would bring the same.
  mv --no-target-directory --backup=numbered "$draft" "$corpus.unverified"
  warn "this AN4 is not the one of RESULTS: the sum of its content is $sum, not $checksum. It is kept." \
    "If you trust it, give the recipe --corpus $corpus.unverified"
  return 1
}

! is_an4 "$corpus" || exit 0
[[ ! -e $corpus ]] || rmdir "$corpus" 2>/dev/null || die "$corpus holds something other than AN4."
command -v ffmpeg >/dev/null || die "checking the download needs ffmpeg. Install it."
lock_download "$corpus" || exit 0
trap 'rm -rf "$draft"' EXIT
download "$archive" unpack_and_check "Or get the corpus another way, and give the recipe --corpus DIR." \
  "${url:-https://github.com/cmusphinx/an4/archive/HEAD.tar.gz}"
mv --no-target-directory "$draft" "$corpus"
rm "$archive"

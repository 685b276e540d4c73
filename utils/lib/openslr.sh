# shellcheck shell=bash
# Downloads from OpenSLR. Source utils/common.sh first. The caller may set
#   url         the mirrors to try, with spaces between
#   checksums   a file of MD5 or SHA-256 sums to use in place of openslr.sums

# shellcheck source=utils/lib/download.sh
. "$(dirname "${BASH_SOURCE[0]}")/download.sh"

: "${checksums:=$(dirname "${BASH_SOURCE[0]}")/openslr.sums}"
: "${url:=$(echo https://{www.openslr.org,openslr.{trmal.net,elda.org,magicdatatech.com}}/resources)}"

# download_resource NUMBER/NAME FILE CURE
download_resource() {
  local name=${1##*/} expected mirrors
  expected=$(read_text "$checksums" |
    awk -v name="$name" '{ sub(/.*[*\/]/, "", $2) } $2 == name { sum = $1 } END { print tolower(sum) }')
  [[ -n $expected ]] || die "$checksums has no sum for $name, so it cannot be checked. $3"
  read -ra mirrors <<<"$url"
  mirrors=("${mirrors[@]%/}")
  download "$2" has_expected_sum "$3" "${mirrors[@]/%//$1}"
}

has_expected_sum() {
  local program=sha256sum sum
  ((${#expected} != 32)) || program=md5sum
  read -r sum _ < <("$program" <"$1")
  [[ $sum != "$expected" ]] || return 0
  warn "this $name is damaged or is another file: its $program is $sum, not $expected."
  return 1
}

# download_file NUMBER/NAME PATH CURE: unless PATH is there. CURE ends the message of a failure.
download_file() (
  lock_download "$2" || exit 0
  download_resource "$1" "$2.partial" "$3"
  mv "$2.partial" "$2"
)

# download_folder NUMBER/NAME FOLDER PATH CURE: unless PATH is there, makes it the FOLDER of a .tar.gz.
download_folder() (
  lock_download "$3" || exit 0
  archive=$3.tar.gz.partial draft=$3.partial
  download_resource "$1" "$archive" "$4"
  trap 'rm -rf "$draft"' EXIT
  unpack "$archive" "$draft" || die "cannot unpack $archive. Is the disk full?"
  [[ -d $draft/$2 ]] || die "${1##*/} does not hold $2. $4"
  mv --no-target-directory "$draft/$2" "$3"
  rm "$archive"
)

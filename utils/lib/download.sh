# shellcheck shell=bash
# Downloads for recipes. One that breaks off is resumed, and nothing gets its name until its content
# has been checked. Source utils/common.sh first.

# resume URL FILE: adds what FILE still lacks. Status 33 says that the server cannot skip ahead.
resume() {
  if command -v curl >/dev/null; then
    curl --fail --location --progress-bar --connect-timeout 30 --speed-time 60 --speed-limit 1 \
      --continue-at - --output "$2" "$1"
  elif command -v wget >/dev/null; then
    wget --no-verbose --tries=1 --timeout=60 --continue --output-document="$2" "$1"
  else
    die "downloading needs curl or wget, and neither is installed."
  fi
}

# transfer URL FILE: resumes again and again, until three tries have brought nothing new.
transfer() {
  local most=0 size idle_tries=0
  : >>"$2"
  until resume "$1" "$2"; do
    (($? != 33)) || : >"$2"
    size=$(stat --format=%s "$2")
    ((size > most || ++idle_tries < 3)) || return 1
    ((size > most)) || sleep "$idle_tries"
    most=$((size > most ? size : most))
  done
}

# download FILE CHECK CURE URL...: gets FILE from the first URL whose content the command CHECK
# accepts. CHECK is given the file, and says what is wrong with it. CURE ends a failure's message.
download() {
  local file=$1 check=$2 cure=$3 url shown was_begun
  for url in "${@:4}"; do
    # shellcheck disable=SC2001 # A password or a token has no place in a log.
    shown=$(sed 's|//[^/]*@|//|; s|?.*||' <<<"$url")
    echo "Downloading $shown" >&2
    while :; do
      was_begun=false
      [[ ! -s $file ]] || was_begun=true
      # What an earlier run left may be whole, and a server then has nothing to add.
      if ! transfer "$url" "$file"; then
        $was_begun && "$check" "$file" 2>/dev/null && return
        break
      fi
      "$check" "$file" && return
      rm "$file"
      # The fault may lie in the part that came earlier, from elsewhere.
      $was_begun || break
    done
  done
  [[ -s $file ]] || rm -f "$file"
  [[ ! -e $file ]] || cure="The same command resumes it. $cure"
  die "cannot download $shown. $cure"
}

# lock_download PATH: waits for any other run that is downloading PATH, and keeps those out until
# this shell ends. Fails if PATH is there by then.
lock_download() {
  local lock
  [[ ! -e $1 ]] || return 1
  mkdir -p "$(dirname "$1")"
  exec {lock}<"$(dirname "$1")"
  flock "$lock" 2>/dev/null || true # Not every file system has locks.
  [[ ! -e $1 ]]
}

# unpack ARCHIVE FOLDER [TAR-OPTION...]: makes FOLDER afresh from a .tar.gz.
unpack() {
  rm -rf "$2"
  mkdir "$2"
  tar -xzf "$1" --force-local --no-same-owner -C "$2" "${@:3}"
}

# shellcheck shell=bash
# What recipes and steps need in order to stop cleanly, and to run beside others of their kind.

# stop_children: for the EXIT trap. A script that is told to end while it waits for a command would
# otherwise leave that command running. This ends it, and returns once it has gone.
stop_children() {
  local process processes
  [[ -n $(jobs -rp) ]] || return 0
  trap '' TERM HUP
  # A launcher's jobs have process groups of their own. It cancels them itself, and then ends.
  mapfile -t processes < <(cat /proc/[0-9]*/stat 2>/dev/null | LC_ALL=C awk -v script=$$ '
    { id = $1; sub(/.*\) /, ""); parent[id] = $2; group[id] = $3 }
    END {
      for (id in parent) {
        for (up = parent[id]; up in parent && up != script; up = parent[up]) continue
        if (up == script && group[id] == group[script]) print id
      }
    }')
  kill -TERM "${processes[@]}" 2>/dev/null || true
  for process in "${processes[@]}"; do
    while grep -qs '^State:.[^Z]' "/proc/$process/status"; do sleep 0.05; done
  done
}

# try_lock FLOCK-ARGUMENT...: fails only if another process holds the lock. A file system without
# locks gives another status.
try_lock() {
  flock --conflict-exit-code 9 "$@" 2>/dev/null || (($? != 9))
}

# wait_for_lock --shared|--exclusive DESCRIPTOR WHAT
wait_for_lock() {
  ! try_lock --nonblock "$1" "$2" || return 0
  echo "Another run is using $3, so this one waits for it." >&2
  flock "$1" "$2"
}

# hold_lock FILE WHAT: waits for the lock, and holds it until this script and its jobs have ended.
hold_lock() {
  local descriptor
  exec {descriptor}<>"$1"
  wait_for_lock --exclusive "$descriptor" "$2"
}

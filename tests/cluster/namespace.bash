# shellcheck shell=bash
# shellcheck disable=SC2154 # The script sets $state.
# For the scripts that set up a cluster in namespaces of their own, with its files in $state.

# The command after these words is the first process of new namespaces. Whatever outlives it there,
# the kernel ends.
# shellcheck disable=SC2034
isolate=(unshare --mount --uts --ipc --pid --fork --kill-child --mount-proc)

# await WHAT COMMAND...: waits for the command to succeed.
await() {
  local deadline=$((SECONDS + 120))
  until "${@:2}" >/dev/null 2>&1; do
    ((SECONDS < deadline)) || die "$1 did not come up."
    sleep 0.2
  done
}

# replace_file PATH LINE...: gives a system file those lines, within the namespace.
replace_file() {
  printf '%s\n' "${@:2}" >"$state/${1##*/}"
  mount --bind "$state/${1##*/}" "$1"
}

# Keeps the tests from any real cluster's name service and schedulers.
forget_site() {
  replace_file /etc/nsswitch.conf {passwd,group,hosts,services,protocols}": files"
  unset "${!SLURM_@}" "${!SBATCH_@}" "${!SQUEUE_@}" "${!SGE_@}" CUDA_VISIBLE_DEVICES
}

# make_local_folders: gives this mount namespace an empty /tmp and /dev/shm. The toolkit and its
# programs stay in sight even if they lie there, as they would on a shared disk.
make_local_folders() {
  local folder kept empty
  for folder in /tmp /dev/shm; do
    empty=$(mktemp -d "$state/mount.XXXXXX")
    mount -t tmpfs local "$empty"
    for kept in "$OSSICLE_ROOT" "$OSSICLE_BUILD"; do
      [[ $kept != "$folder"/* ]] || mount --rbind -o X-mount.mkdir "$kept" "$empty${kept#"$folder"}"
    done
    mount --rbind "$empty" "$folder"
  done
}

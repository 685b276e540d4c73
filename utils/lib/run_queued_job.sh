#!/usr/bin/env bash
# Runs a job on its node, and then writes the marker that the launcher waits for: the exit status,
# the seconds taken, and any signal that puts that status in doubt.
#
# There is no set -eu, which a site's path.sh need not survive.
marker=$1 job_command=$2
set --
unset OSSICLE_PROGRESS_FD OSSICLE_GPU_HOLDER

# A job that was requeued starts here again.
rm -f "$marker"
echo "# Running on $HOSTNAME at $(date), as job ${SLURM_JOB_ID:-${JOB_ID-}}"

signal=none
# shellcheck disable=SC2317 # The traps call it.
forward_signal() {
  signal=$1
  kill -"$1" "${job-}" 2>/dev/null
}
trap 'forward_signal USR1' USR1
trap 'forward_signal USR2' USR2
# Slurm cancels with CONT and then TERM. A command may exit with 0 on its TERM before ours has come.
trap 'signal=${signal/none/CONT}' CONT

(
  # shellcheck source=/dev/null
  [[ ! -f path.sh ]] || . ./path.sh
  exec bash -o pipefail -c -- "$job_command"
) </dev/null &
job=$!
# Slurm sends CONT just before its warning, and bash's wait can sleep through the second of two
# signals, or return early. Between commands, no trap is missed.
while kill -0 "$job"; do sleep "$((SECONDS < 3 ? 2 : 50))e-2"; done 2>/dev/null
wait "$job"
status=$?

echo "$status $SECONDS $signal" >"$marker.tmp" && mv "$marker.tmp" "$marker"
# Never the command's own status: to Grid Engine, 99 means run again, and 100 means hold.
exit $((status != 0))

#!/usr/bin/env bash
# Usage: run_remote_rank.sh LEASE COMMAND
# Runs a rank of run.pl --hosts, for as long as the file LEASE exists.
#
# There is no set -eu, which a site's path.sh need not survive.
lease=$1 job_command=$2 _ossicle_lib=$(dirname "$0")
set --

# A rank that was cut off from mpirun would keep its GPU and its locks from the job's next start.
# Opening a file makes NFS ask its server, where a test of existence would believe the cache.
watch_lease() {
  trap '' USR1 USR2
  while kill -0 $$; do
    true <"$lease" || [[ -e $lease ]] || kill -KILL -- -$$ $$
    sleep 1
  done
}
(watch_lease &) </dev/null &>/dev/null

# shellcheck source=/dev/null
[[ ! -f path.sh ]] || . ./path.sh
exec "$_ossicle_lib/run_rank.sh" "$job_command"

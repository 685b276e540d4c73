# shellcheck shell=bash
# Where the recipe's jobs run. Keep one of these lines. docs/jobs.md has the options, and says how
# conf/queue.conf or conf/slurm.conf fits them to a site. The jobs need no network.
export decode_cmd="utils/run.pl" # this machine
# export decode_cmd="utils/queue.pl --mem 6G --time 4:00:00" # Grid Engine
# export decode_cmd="utils/slurm.pl --mem 6G --time 4:00:00" # Slurm

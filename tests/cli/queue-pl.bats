#!/usr/bin/env bats
# queue.pl and slurm.pl against stand-ins. tests/cluster has the real schedulers.
# shellcheck disable=SC2016 # Dollar signs are meant for the jobs and the configurations.
# shellcheck disable=SC2154 # start_launcher sets $launcher.

load common
load launchers

setup() {
  enter_recipe_folder "$BATS_TEST_TMPDIR/it's a \$recipe"
  pretend_schedulers
}

# Lines of the kind that sites have for Kaldi.
write_site_configs() {
  write_lines conf/queue.conf '# Our site' \
    'command qsub -v PATH -cwd -S /bin/bash -j y -l arch=*64*' \
    'option mem=* -l mem_free=$0,ram_free=$0' 'option mem=0  # nothing' \
    'option num_threads=* -pe smp $0' 'option num_threads=1' 'option max_jobs_run=* -tc $0' \
    'default gpu=0' 'option gpu=0 -q cpu.q' "option gpu=* -l gpu=\$0 -q '*.q'" \
    'default allow_a=true' 'option allow_a=true' "option allow_a=false -l 'hostname=!a*'"
  write_lines conf/slurm.conf 'command sbatch --export=PATH --ntasks-per-node=1' \
    'option time=* --time $0' 'option num_threads=* --cpus-per-task $0 --ntasks-per-node=1' \
    'default gpu=0' 'option gpu=0 -p shared' 'option gpu=* -p gpu --gres=gpu:a40:$0'
}

# expect_submitted TEXT: the last submission's options ended with the text.
expect_submitted() {
  output=$(tail -n 1 submitted)$'\n'
  expect_output " $1"$'\n'
}

# in_queue QSTAT-STATE SQUEUE-STATE
in_queue() {
  echo "<job_info><job_list><JB_job_number>42</JB_job_number><state>$1</state>" >qstat.answer
  echo "N/A|$2|None" >squeue.answer
}

# on_host QSTAT-STATE: the job has started on node1.
on_host() {
  in_queue "$1" RUNNING
  echo '<queue_name>all.q@node1.site</queue_name>' >>qstat.answer
}

has_queried() { [[ -e queries ]] && (($(wc -l <queries) >= $1)); }

@test "jobs run in the recipe's folder, with path.sh, and their words stay text" {
  local name words=("it's" 'a"b' 'a;b' '$(touch ran)' 'a b' '中文' $'two\n#$ -l lines')
  echo 'export FROM_PATH_SH=yes; false' >>path.sh
  for name in queue.pl slurm.pl; do
    "utils/$name" --num-threads 2 JOB=7:8 "a b/JOB.log" \
      printf '[%s]\n' JOB '$FROM_PATH_SH' "${words[@]}" '>' "out JOB"
    printf '[%s]\n' 8 yes "${words[@]}" | diff - "out 8"
    tail -n 2 "a b/7.log" | grep -z 'threads=2.# Ended (code 0)'
    [ -z "$(ls "a b/q")" ]
    rm out*
  done
  [ ! -e ran ]
}

@test "a failure early in a pipeline fails the job, and --pick runs only that one again" {
  run -1 utils/queue.pl JOB=1:3 log/JOB.log bash -c 'echo said JOB; [ JOB != 2 ]' \| cat
  expect_output "1 of 3 jobs failed, with status 1" "log/2.log" "| said 2"
  utils/slurm.pl --pick failed JOB=1:3 log/JOB.log touch again.JOB
  [ "$(echo again.*)" = again.2 ]
}

@test "a site's configuration for Kaldi gives the options that it gives there" {
  write_site_configs
  utils/queue.pl --mem 4G --num-threads 2 --max-jobs-run 5 -V -sync y JOB=1:2 JOB.log true
  expect_submitted "-l arch=*64* -l mem_free=4G,ram_free=4G -pe smp 2 -tc 5 -q cpu.q -V -t 1-2"
  utils/queue.pl --mem 0 --gpu 2 --allow-a false --max-jobs-run 5 a.log true
  expect_submitted "-l arch=*64* -l gpu=2 -q *.q -l hostname=!a*"
  utils/slurm.pl --time 5 --gpu 1 --max-jobs-run 5 -A lab JOB=1:2 JOB.log true
  expect_submitted "-p gpu --gres=gpu:a40:1 -A lab --array=1-2%5"
}

@test "a configuration saved on Windows reads as a clean one" {
  mkdir conf
  printf '\xef\xbb\xbfcommand\tqsub -cwd \r\n\r\n  option mem=*\t-l m=$0 # why\r\n' >conf/queue.conf
  printf 'default a=1\r\noption a=1 -V' >>conf/queue.conf
  utils/queue.pl --mem 1G a.log true
  expect_submitted "-cwd -l m=1G -V"
}

@test "a configuration saved as UTF-16 reads as a clean one" {
  local encoding
  for encoding in UTF-16LE UTF-16BE; do
    printf '\xef\xbb\xbfcommand qsub -cwd\r\noption mem=* -l m=$0 # für\r\n' |
      iconv -f UTF-8 -t "$encoding" >site.conf
    utils/queue.pl --config site.conf --mem "$encoding" a.log true
    expect_submitted "-cwd -l m=$encoding"
  done
}

@test "a configuration may be as loose as Kaldi's slurm.pl allows" {
  write_lines conf/slurm.conf 'command sbatch --ntasks-per-node=1 -p cpu ' \
    'option max_jobs_run=*     # Nothing' 'option mem=*' 'option big=* --constraint=big' \
    'option gpu=* -N1 -n1 -p gpu --gres=gpu:$0 --cpus-per-task=$((6*$0)) --time=72:0:0 # $((' \
    'option gpu=0' 'default big=yes'
  utils/slurm.pl --mem 6G --max-jobs-run 2 JOB=1:3 JOB.log true
  expect_submitted "-p cpu --constraint=big --array=1-3%2"
  utils/slurm.pl --gpu 2 a.log true
  expect_submitted "--gres=gpu:2 --cpus-per-task=12 --time=72:0:0"
  utils/slurm.pl --gpu 1 --num-ranks 16 --num-threads 8 --time 5 a.log true
  expect_submitted \
    "-p gpu --gpus-per-task=1 --cpus-per-task=6 --time=5 --cpus-per-task 8 --ntasks=16"
}

@test "on Slurm, a rank with a GPU gets the most cores that it or the site asks for" {
  write_lines conf/slurm.conf 'command sbatch' 'option gpu=* --gres=gpu:$0 --cpus-per-gpu 3' \
    'option num_threads=* -c $0'
  utils/slurm.pl --gpu 2 a.log true
  expect_submitted "--cpus-per-task=6 -c 1 --cpus-per-task=6"
  utils/slurm.pl --gpu 1 --num-threads 4 a.log true
  expect_submitted "--cpus-per-task=3 -c 4"
}

@test "a refusal is tried again four times, unless the request itself is at fault" {
  local name
  for name in qsub sbatch; do mv "stand-ins/$name" "stand-ins/idle-$name"; done
  stand_in qsub '! rm busy 2>/dev/null || { echo "failed receiving gdi request"; exit 1; }' \
    'exec idle-qsub "$@"'
  stand_in sbatch '! rm busy 2>/dev/null || { echo "Socket timed out"; exit 1; }' \
    'exec idle-sbatch "$@"'
  for name in queue slurm; do
    touch busy
    run -0 "utils/$name.pl" a.log echo "$name" '>>ran'
    expect_output "trying again in 1 s"
  done
  expect_lines ran queue slurm
  [ -z "$(ls q)" ]

  stand_in sbatch 'echo >>tries; echo "Invalid partition name specified"; exit 1'
  run -1 utils/slurm.pl a.log true
  [ "$(wc -l <tries)" = 1 ]

  # A clock that runs a hundred times too fast.
  write_lines Hurry.pm 'use Time::HiRes (); my $time = \&Time::HiRes::time;' \
    '*Time::HiRes::time = sub () { 100 * $time->() }; 1'
  stand_in sbatch 'echo >>tries; echo "Unable to contact slurm controller"; exit 1'
  run -1 perl -I. -MHurry utils/slurm.pl a.log true
  expect_output "cannot submit the job: Unable to contact"
  [ "$(wc -l <tries)" = 6 ]
}

@test "a job that was queued in spite of the refusal does not run twice" {
  mv stand-ins/sbatch stand-ins/idle-sbatch
  stand_in sbatch '[[ -e late.sh ]] || { cp "${*: -1}" late.sh; echo timed out; exit 1; }' \
    'bash late.sh; exec idle-sbatch "$@"'
  utils/slurm.pl a.log echo late '>>ran'
  stand_in sbatch 'SLURM_JOB_ID=7 bash "${*: -1}"; echo timed out; exit 1'
  run -0 utils/slurm.pl --follow true a.log echo early '>>ran'
  expect_output "submitted job 7."
  expect_lines ran late early
}

@test "TERM ends the wait for a busy scheduler" {
  stand_in sbatch 'echo busy; exit 1'
  start_launcher utils/slurm.pl a.log true
  eventually grep -s "again in 4 s" messages
  kill -TERM "$launcher"
  expect_launcher_status 143
  [[ $output != *"again in 15 s"* ]]
}

@test "the job script is private, and the job keeps the user's umask" {
  run -1 utils/queue.pl a.log false
  [ "$(stat -c %a q/*)" = 700 ]
  stand_in qsub 'umask 022; bash "${*: -1}"; echo 42'
  umask 077
  utils/queue.pl b.log touch made
  stat -c %a made b.log | expect_lines - 600 600
}

@test "a faulty configuration, or an option that it lacks, is refused with the line" {
  local fault
  for fault in 'option mem -l x:cannot read' "option a=1 'x:check the quotes"; do
    write_lines site.conf 'command qsub' 'option gpu=1' "${fault%:*}"
    run -1 utils/queue.pl --config site.conf --a 1 a.log true
    expect_output "site.conf:3: ${fault#*:}"
  done
  write_site_configs
  run -1 utils/queue.pl --time 1:00:00 a.log true
  expect_output "conf/queue.conf does not describe --time" 'option time=* -l h_rt=$0'
  write_lines qconf.answer smp orte
  run -1 utils/queue.pl --num-ranks 2 a.log true
  expect_output "this site has: smp orte" 'option num_ranks=* -pe orte $0'
  [ ! -e submitted ]
}

@test "the scheduler is that of the configuration, or else what the PATH has" {
  write_lines conf/queue.conf 'command sbatch -p ours'
  utils/queue.pl a.log true
  expect_submitted "-p ours"

  local program
  for program in perl bash env; do ln -s "$(command -v "$program")" stand-ins; done
  stand_in sbatch 'echo "no such partition"; exit 1'
  rm conf/queue.conf stand-ins/qconf
  run -1 env PATH="$PWD/stand-ins" utils/queue.pl a.log true
  expect_output "cannot submit the job: no such partition" "was: sbatch "
  rm stand-ins/{qsub,sbatch}
  run -1 env PATH="$PWD/stand-ins" utils/queue.pl a.log true
  expect_output "qsub" "utils/run.pl in cmd.sh"
  write_site_configs
  run -1 env PATH="$PWD/stand-ins" utils/queue.pl a.log true
  expect_output "submits with qsub, which is not on the PATH" "utils/run.pl in cmd.sh"
}

@test "on Grid Engine, 8 ranks of 4 threads ask for 8 GPUs, in one parallel environment" {
  write_lines hosts 'a 32 all.q'
  utils/queue.pl --num-ranks 8 --num-threads 4 --gpu 1 a.log true
  expect_submitted "-cwd -pe mpi 8 -l gpu=1"
  utils/queue.pl --num-threads 4 --gpu 1 a.log true
  expect_submitted "-cwd -l gpu=1"
  run -1 utils/queue.pl --num-ranks 2 -pe smp 2 a.log true
  expect_output "exactly one -pe"
}

@test "where GPUs count for each slot, a rank's slots share its GPU, if they are sure to lie together" {
  write_lines hosts 'a 32 all.q'
  stand_in qconf 'case $* in' '-sc) echo "gpu g ${TYPE:-INT} <= YES YES 0 0" ;;' \
    '*) echo "allocation_rule ${RULE:-\$pe_slots}" ;;' 'esac'
  utils/queue.pl --num-threads 3 --gpu 1 a.log true
  expect_submitted "-cwd -pe smp 3 -l gpu=0.333333"
  RULE=16 utils/queue.pl --num-ranks 8 --num-threads 4 --gpu 1 a.log true
  expect_submitted "-cwd -pe mpi 32 -l gpu=0.25"
  RULE='$fill_up' utils/queue.pl --num-ranks 8 --num-threads 4 --gpu 1 a.log true
  expect_submitted "-cwd -pe mpi 8 -l gpu=1"
  TYPE=RSMAP utils/queue.pl --num-threads 4 --gpu 1 a.log true
  expect_submitted "-cwd -l gpu=1"
  write_lines conf/queue.conf 'command qsub' 'option num_threads=* -pe smp $0' 'option num_threads=1' \
    'option gpu=* -l gpu=$0' 'option gpu=1 -l gpu=1'
  utils/queue.pl --num-threads 4 --gpu 1 a.log true
  expect_submitted "-l gpu=1"
}

@test "GPUs that count for a job or a host are asked for as the ranks will lie, or refused" {
  local site counting rule gpus
  write_lines hosts 'a 32 all.q'
  stand_in qconf 'case $* in' '-sc) echo "gpu g INT <= YES $COUNTING 0 0" ;;' \
    '-spl) echo mpi one ;;' '"-sp mpi") echo "allocation_rule    $RULE" ;;' \
    '*) echo "allocation_rule \$pe_slots" ;;' 'esac'
  submit() {
    COUNTING=$1 RULE=$2 utils/queue.pl --num-ranks 8 --num-threads 4 --gpu 1 a.log true
  }
  for site in 'JOB $pe_slots 8' 'HOST $pe_slots 8' 'JOB 32 8' 'HOST 16 4'; do
    read -r counting rule gpus <<<"$site"
    submit "$counting" "$rule"
    expect_submitted "-cwd -pe mpi 32 -l gpu=$gpus"
  done
  for site in 'JOB $fill_up' 'HOST $round_robin' 'JOB 16' 'HOST 2'; do
    run -1 submit "${site% *}" "${site#* }"
    expect_output "allocation_rule ${site#* }" 'option num_ranks=* -pe one $0'
  done
  [ "$(wc -l <submitted)" = 4 ]
}

@test "on Slurm, mpirun starts a daemon on every node, with the job's GPUs and environment" {
  utils/slurm.pl --mpi mpirun --num-ranks 3 --gpu 2 a.log \
    printenv SLURM_EXPORT_ENV OMPI_MCA_{ras_base_launch_orted_on_hn,plm_slurm_args}
  job_output a.log | head -n 3 | expect_lines - ALL 1 --gpus=6
}

@test "jobs do not inherit the launcher's own place in an MPI job" {
  local name
  export SLURM_STEP_NUM_TASKS=4 OMPI_COMM_WORLD_{RANK,SIZE}=1 PMIX_{RANK,NAMESPACE,SERVER_URI4}=1
  export PMIX_MCA_gds=hash
  # These pass everything on, as sbatch and qsub -V do.
  for name in qsub sbatch; do stand_in "$name" 'bash "${*: -1}"' 'echo 42'; done
  for name in run queue slurm; do
    "utils/$name.pl" a.log env
    grep -E '^(SLURM_STEP_NUM|OMPI_COMM|PMIX)_' a.log | expect_lines - PMIX_MCA_gds=hash
  done
}

@test "on Grid Engine, ranks go to the hosts in proportion to their slots" {
  write_lines hosts 'a 8 all.q' 'b 1 all.q' 'c 7 all.q'
  utils/queue.pl --num-ranks 4 --num-threads 4 a.log cat '$PE_HOSTFILE'
  expect_submitted "-pe mpi 16"
  job_output a.log | head -n 2 | expect_lines - 'a 2 all.q' 'c 2 all.q'
}

@test "on Slurm, GPUs and threads count for each rank, unless the site has a line for ranks" {
  write_site_configs
  utils/slurm.pl --num-ranks 8 --num-threads 4 --gpu 1 a.log true
  expect_submitted "--export=PATH --cpus-per-task 4 -p gpu --gpus-per-task=a40:1 --ntasks=8"
  grep '^# SLURM_PMIX_FENCE=.*ring.* -u SLURM_GPUS_PER_TASK .*srun --mpi=pmix --ntasks=8 --export=ALL' a.log
  for line in --gres=gpu:1g.10gb:1 '--gres=gpu:1 --gpu-bind=closest'; do
    write_lines own.conf 'command sbatch' "option gpu=1 $line"
    utils/slurm.pl --config own.conf --num-ranks 8 --gpu 1 a.log true
    run ! grep SLURM_GPUS_PER_TASK a.log
  done

  echo none >srun.answer
  echo 'option num_ranks=8 --ntasks-per-node 4 --gres gpu:4' >>conf/slurm.conf
  utils/slurm.pl --num-ranks 8 --gpu 1 a.log true
  expect_submitted "-p gpu --ntasks=8 --ntasks-per-node=4 --gres=gpu:4"
  grep '^# env SLURM_EXPORT_ENV=ALL mpirun -n 8 --bind-to none' a.log
}

@test "a resumable job is warned before its time limit" {
  utils/queue.pl --resumable true --time 1:00:00 a.log true
  expect_submitted "-l h_rt=1:00:00 -l s_rt=3480"
  utils/queue.pl --resumable true -l h_rt=200 a.log true
  expect_submitted "-l s_rt=150"
  utils/slurm.pl --resumable true a.log true
  expect_submitted "--signal=B:USR1@120"
  utils/slurm.pl --resumable true --time 4 a.log true
  expect_submitted "--signal=B:USR1@60"
  utils/slurm.pl --resumable true --time 1-0 --warning-time 600 a.log true
  expect_submitted "--signal=B:USR1@600"
  utils/slurm.pl --time 4 a.log true
  expect_submitted "--time=4 --cpus-per-task 1"
}

@test "a range beyond Slurm's largest array is submitted in parts" {
  echo 'MaxArraySize            = 3' >scontrol.answer
  utils/slurm.pl JOB=2001:2005 JOB.log touch ran.JOB
  [ "$(echo ran.*)" = "$(echo ran.{2001..2005})" ]
  [ "$(wc -l <submitted)" = 3 ]
}

@test "a marker that appears empty and fills later is waited for" {
  local marker
  touch hold
  start_launcher utils/queue.pl a.log true
  eventually test -s submitted
  marker=$(echo q/*)/1.done
  touch "$marker"
  eventually has_queried 1
  printf 0 >"$marker"
  sleep 2
  run ! has_ended "$launcher"
  echo "0 1 none" >"$marker"
  expect_launcher_status 0
}

@test "a query that fails is tried again, but not for ever" {
  local name
  touch hold
  in_queue r RUNNING
  for name in queue.pl slurm.pl; do
    rm -f queries
    touch outage
    start_launcher "utils/$name" --marker-wait 0 a.log true
    eventually has_queried 2
    bash q/*/job.sh
    expect_launcher_status 0
    expect_output "trying again"
  done
  touch outage
  run -1 utils/slurm.pl --scheduler-wait 0 a.log true
  expect_output "was lost"
}

@test "a job that leaves the queue without a marker has failed, whatever an earlier run left" {
  run -1 utils/queue.pl a.log false
  touch hold
  run -1 utils/queue.pl --marker-wait 0 --resumable true a.log true
  expect_output "left no marker" "The end of a.log" "| # true"
}

@test "a time limit leaves a resumable job unfinished, and a cancel does not" {
  echo 'N/A|TIMEOUT|TimeLimit' >squeue.answer
  run -1 utils/slurm.pl a.log exit 143
  expect_output "reached its time limit"
  run -75 utils/slurm.pl --resumable true a.log exit 143
  echo 'N/A|CANCELLED|None' >squeue.answer
  run -1 utils/slurm.pl --resumable true a.log exit 75
  expect_output "was cancelled"
  run -1 utils/slurm.pl a.log bash -c 'kill -CONT $PPID'
  expect_output "was cancelled"

  # Under -notify, Grid Engine sends USR2 before it kills, for either reason.
  local notified=(bash -c 'trap "exit 75" USR2; kill -USR2 $PPID; while :; do sleep 0.05; done')
  echo 'failed       37  : qmaster enforced h_rt, h_cpu, or h_vmem limit' >qacct.answer
  run -75 utils/queue.pl --resumable true a.log "${notified[@]}"
  echo 'failed       0' >qacct.answer
  run -1 utils/queue.pl --resumable true a.log "${notified[@]}"
  expect_output "was cancelled"
}

@test "a job that is stuck in the queue is cancelled, and fails" {
  touch hold
  in_queue Eqw PENDING
  run -1 utils/queue.pl a.log true
  expect_output "stuck in state Eqw"
  echo 'N/A|PENDING|launch failed requeued held' >squeue.answer
  run -1 utils/slurm.pl a.log true
  expect_output "launch failed"
  expect_lines cancelled 42 42
}

@test "a job that Slurm will never allow fails with the reason" {
  local reason
  touch hold
  for reason in Partition{TimeLimit,Config} QOSMaxWallDurationPerJobLimit InvalidAccount; do
    echo "N/A|PENDING|$reason|gpu" >squeue.answer
    run -1 timeout 60 utils/slurm.pl a.log true
    expect_output "was stuck" "$reason"
  done
  expect_lines cancelled 42 42 42 42
}

@test "a job that may yet be allowed is waited for, and its reason is shown" {
  local row
  touch hold
  echo 'AccountingStorageEnforce = none' >scontrol.answer
  for row in 'PartitionTimeLimit|short,long' 'InvalidAccount|gpu' 'PartitionNodeLimit|gpu'; do
    echo "N/A|PENDING|$row" >squeue.answer
    start_launcher utils/slurm.pl a.log true
    eventually grep -s "may be stuck.*${row%|*}" messages
    bash q/*/job.sh
    expect_launcher_status 0
  done
  [ ! -e cancelled ]
}

@test "a Grid Engine job is lost if its own host stays unknown, or it cannot be deleted" {
  unknown() { printf '<Queue-List>\n  <name>all.q@%s.site</name>\n' "$1" >unknown.answer; }
  stand_in qstat 'echo >>queries' \
    'if [[ $* == *"-f -qs u" ]]; then cat unknown.answer; else cat qstat.answer; fi'
  touch hold
  on_host r
  unknown node10
  start_launcher timeout 60 utils/queue.pl --scheduler-wait 0 a.log true
  eventually has_queried 5
  [ ! -e cancelled ]
  unknown node1
  expect_launcher_status 1
  expect_output "was lost, as all.q@node1.site does not answer"

  on_host dr
  unknown node10
  run -1 timeout 60 utils/queue.pl --scheduler-wait 1 a.log true
  expect_output "was lost, as it stays in state dr"
}

@test "on Grid Engine, only the master host's record tells a limit from a cancel" {
  local ending
  touch hold
  # The second answer is the first to have the master's record.
  stand_in qacct 'cat qacct.answer; cat master >>qacct.answer'
  for ending in "37 75" "100 1"; do
    rm -f queries
    on_host r
    write_lines qacct.answer ==== 'hostname node2.site' 'failed 100 : assumedly after job'
    write_lines master ==== 'hostname node1.site' "failed ${ending% *}"
    start_launcher timeout 60 utils/queue.pl --resumable true --marker-wait 99 --num-ranks 2 \
      a.log true
    eventually has_queried 2
    echo '<job_info></job_info>' >gone
    mv gone qstat.answer
    expect_launcher_status "${ending#* }"
  done
}

@test "INT, TERM or KILL on the launcher cancels its job" {
  local way
  touch hold
  in_queue qw PENDING
  for way in "queue.pl INT 130" "slurm.pl TERM 143" "slurm.pl KILL 137"; do
    read -r name signal expected <<<"$way"
    rm -f queries cancelled
    start_launcher "utils/$name" a.log true
    eventually has_queried 1
    kill -"$signal" "$launcher"
    expect_launcher_status "$expected"
    eventually test -s cancelled
    expect_lines cancelled 42
  done
}

#!/usr/bin/env bats
# shellcheck disable=SC2016 # Dollar signs are meant for the jobs.

load common
load gpu
load launchers

# Starts two jobs that each leave a grandchild, and sets $launcher.
start_lingering_jobs() {
  utils/run.pl --max-jobs-run 2 JOB=1:3 log/JOB.log \
    bash -c 'sleep 120 & echo $! >pid.JOB; wait' \| cat 2>messages 3>&- &
  launcher=$!
  eventually test -s pid.1 -a -s pid.2
}

# The names are this test's own, since launchers reserve them throughout the machine.
pretend_free_gpus() { stand_in device-info "printf '%s-$$\\n' $*"; }

# A job that fails if another is on its GPUs, and lists them in gpus.JOB.
uses_gpus='echo $CUDA_VISIBLE_DEVICES >gpus.$0; mkdir ${CUDA_VISIBLE_DEVICES//,/ } && sleep 0.2 &&
  rmdir ${CUDA_VISIBLE_DEVICES//,/ }'

# Prints how many jobs were ever running together. Each waits until $1 have started.
most_at_once() {
  local together=$1
  shift
  rm -f started.* seen
  "$@" JOB=1:4 log/JOB.log timeout 30 bash -c '
    touch busy.JOB started.JOB
    until (($(ls started.* | wc -l) >= $0)); do sleep 0.02; done
    sleep 0.1; ls busy.* | wc -l >>seen; rm busy.JOB' "$together"
  sort -n seen | tail -1
}

@test "the log has the command, both streams and the closing lines" {
  utils/run.pl --num-threads 3 --mem 4G -V -pe smp 2 -q all.q "new dir/a.log" \
    echo out \; printf err '>&2'
  job_output "new dir/a.log" | expect_lines - out err
  grep -qx '# echo out ; printf err >&2' "new dir/a.log"
  grep -Eqx '# Accounting: time=[0-9]+ threads=3' "new dir/a.log"
  tail -1 "new dir/a.log" | grep -q '^# Ended (code 0) at '
}

@test "the job's number replaces its name everywhere, and options may follow the range" {
  utils/run.pl N=2:3 --max-jobs-run 1 log/N.log echo aNb "x N \$[N-1]" '$((N*2))' '>out.N'
  expect_lines out.2 "a2b x 2 1 4"
  expect_lines out.3 "a3b x 3 2 6"
  utils/run.pl JOB=7 log/one.log echo JOB
  job_output log/one.log | expect_lines - 7
}

@test "a folder with the range's name in it stays as it is" {
  local folder
  for folder in JOBS JOB "$PWD/my JOB, again/a=JOB.d"; do
    write_lines "$folder/split2/1/text" one
    write_lines "$folder/split2/2/text" two
    utils/run.pl JOB=1:2 "$folder/log/a.JOB.log" \
      cat "$folder/split2/JOB/text" '>' "$folder/outJOB" '&&' \
      echo JOB "--x=ark,scp:$folder/JOB.ark,$folder/JOB.scp" "gunzip -c $folder/lat.JOB.gz|"
    expect_lines "$folder/out2" two
    job_output "$folder/log/a.2.log" |
      expect_lines - "2 --x=ark,scp:$folder/2.ark,$folder/2.scp gunzip -c $folder/lat.2.gz|"
  done
  run -1 utils/run.pl JOB=1:2 JOBS/same.log true
  expect_output "would share the log"

  write_lines JOBS/split2/JOB/text stray
  utils/run.pl JOB=1:2 log/JOB/a.log cat JOBS/split2/JOB/text
  job_output log/2/a.log | expect_lines - two
}

@test "bad ranges and options are refused before anything runs" {
  local range
  for range in JOB=0:2 JOB=3:2 JOB=1: JOB=a:b; do
    run -1 utils/run.pl "$range" log/JOB.log true
    expect_output "$range is not a range"
  done
  run -1 utils/run.pl JOB=1:2 log/same.log true
  expect_output "Put JOB in the file's name"
  run -1 utils/run.pl --max-jobs-run 0 log/a.log true
  expect_output "--max-jobs-run takes a positive integer"
  [ ! -e log ]
}

@test "quotes, dollars, semicolons and spaces stay text" {
  local words=("it's" 'a"b' 'a;b' 'a$b' '$(touch ran)' 'say "it'\''s" $HOME; \\ `touch ran`'
    '<unk>' '#0' '' 0 'ark:gunzip -c a.gz |' 'x=a b' '中文' $'two\nlines')
  utils/run.pl a.log printf '[%s]\n' "${words[@]}" '>' "it's out"
  printf '[%s]\n' "${words[@]}" | diff - "it's out"
  [ ! -e ran ]
}

@test "the shell syntax that recipes use still works" {
  touch part.1 part.2
  WORD=outer utils/run.pl a.log echo 'part.*' '$WORD' "--oov='<unk>'" \&\& \
    WORD=inner printenv WORD \| tr a-z A-Z \; \( ls none '2>/dev/null' \|\| echo failed \)
  job_output a.log | expect_lines - "part.1 part.2 outer --oov=<unk>" INNER failed
}

@test "a failure early in a pipeline fails the job, and the end of its log is shown" {
  run -1 utils/run.pl a.log bash -c 'seq 100 >&2; exit 3' \| cat
  expect_output "failed, with status 3" "a.log" "| 100"
  [[ $output != *"| 50"* ]]
  grep -q '^# Ended (code 3)' a.log
}

@test "a job that a signal kills has failed" {
  run -1 utils/run.pl a.log bash -c 'kill -KILL $$'
  expect_output "status 137"
}

@test "--pick runs again only what it should" {
  run -1 utils/run.pl JOB=1:3 log/JOB.log test JOB != 2
  expect_output "1 of 3 jobs failed" "log/2.log"
  sed -i '/^# Ended/d' log/3.log
  run -1 utils/run.pl --pick incomplete JOB=1:4 log/JOB.log touch first.JOB
  [ "$(echo first.*)" = "first.3 first.4" ]
  utils/run.pl --pick failed JOB=1:4 log/JOB.log touch second.JOB
  [ "$(echo second.*)" = "second.2" ]
}

@test "jobs at once follow --max-jobs-run, the affinity mask, --num-threads and the GPUs" {
  local core
  core=$(sed -n 's/^Cpus_allowed_list:\s*\([0-9]*\).*/\1/p' /proc/self/status)
  [ "$(most_at_once 3 utils/run.pl --max-jobs-run 3)" = 3 ]
  [ "$(most_at_once 1 env OMP_NUM_THREADS=4 taskset -c "$core" utils/run.pl)" = 1 ]
  [ "$(most_at_once 1 utils/run.pl --num-threads "$(nproc)")" = 1 ]
  pretend_free_gpus GPU-a GPU-b GPU-c
  [ "$(most_at_once 3 utils/run.pl --gpu 1)" = 3 ]
}

@test "--gpu gives each job its own, and queues the rest, even with two launchers at once" {
  pretend_free_gpus GPU-a GPU-b GPU-c
  utils/run.pl --gpu 1 JOB=1:4 log/JOB.log bash -c "$uses_gpus" JOB 3>&- &
  utils/run.pl --gpu 2 --max-jobs-run 2 JOB=5:6 log/JOB.log bash -c "$uses_gpus" JOB
  wait $!
  [ "$(cat gpus.[1-4] | grep -cx "GPU-[abc]-$$")" = 4 ]
  [ "$(cat gpus.[56] | grep -cx "GPU-[abc]-$$,GPU-[abc]-$$")" = 2 ]
  timeout 30 utils/run.pl --gpu 3 outer.log utils/run.pl --gpu 1 inner.log true
  run -1 utils/run.pl --gpu 4 a.log true
  expect_output "needs 4 GPUs, but this machine has 3 free"
}

@test "--gpu waits for a GPU that another launcher's job has opened, if it is within reach" {
  simulate_gpus 2
  export OSSICLE_GPU_HOLDER=test$$
  utils/run.pl --gpu 1 first.log timeout 200 bash -c \
    'touch holding; until [ -e release ]; do sleep 0.05; done; rm holding' 3>&- &
  eventually test -e holding

  export CUDASIM_OCCUPIED=0
  CUDA_VISIBLE_DEVICES=1 run -1 timeout 60 utils/run.pl --gpu 2 a.log true
  expect_output "has 1 free."
  # Nor is the other free, and no launcher will give that back.
  CUDASIM_OCCUPIED=0,1 start_launcher utils/run.pl --gpu 1 a.log \
    test ! -e holding \&\& printenv CUDA_VISIBLE_DEVICES
  eventually grep -s GPU messages
  touch release
  expect_launcher_status 0
  expect_output "waiting for GPUs"
  job_output a.log | expect_lines - "$(gpu_uuid 0)"
}

@test "--gpu 0 looks for no GPU; where none can be listed, the reason is shown" {
  stand_in device-info 'touch asked; echo "there is no driver" >&2; exit 1'
  env -u CUDA_VISIBLE_DEVICES utils/run.pl --gpu 0 a.log ! printenv CUDA_VISIBLE_DEVICES
  [ ! -e asked ]
  run -0 env -u CUDA_VISIBLE_DEVICES utils/run.pl --gpu 1 a.log true
  expect_output "are given none" "there is no driver"
  CUDA_VISIBLE_DEVICES=x$$,y$$ utils/run.pl --gpu 1 JOB=1:2 JOB.log bash -c "$uses_gpus" JOB
  cat gpus.? | expect_lines - "x$$" "y$$"
}

@test "--num-ranks runs the whole command in each rank, unbound, with GPUs for all of them" {
  pretend_mpirun
  pretend_free_gpus GPU-a GPU-b GPU-c
  utils/run.pl --num-ranks 2 --num-threads 3 --gpu 1 a.log \
    echo "it's" '$OMPI_COMM_WORLD_RANK' '$CUDA_VISIBLE_DEVICES' \| cat
  job_output a.log | expect_lines - "it's "{0,1}" GPU-a-$$,GPU-b-$$"
  grep -e '-n 2 --bind-to none .*--oversubscribe' a.log
  grep 'threads=6$' a.log
  utils/run.pl --num-ranks 1 a.log ! printenv OMPI_COMM_WORLD_RANK
}

# tests/cluster/hosts.bats has real hosts.
@test "--hosts fills the hosts that answer in order, and is only for jobs of several ranks" {
  stand_in mpirun 'env -i -C / "$BASH" "${@: -2}"'
  stand_in ssh '[[ ${*: -2:1} != down ]] || { echo "No route to host" >&2; exit 255; }'
  run -0 utils/run.pl --hosts a:2,down:8,b,c:4,d --num-ranks 5 a.log echo "it's"
  [ "$output" = "WARNING (run.pl) leaving out down: No route to host" ]
  grep -e '--host a:2,b:1,c:2 ' a.log
  job_output a.log | expect_lines - "it's"
  [ -z "$(ls q)" ]
  NCCL_IB_HCA='=a:1 $b' utils/run.pl --hosts a:2 --num-ranks 2 a.log printenv NCCL_IB_HCA
  job_output a.log | expect_lines - '=a:1 $b'
  utils/run.pl --hosts down a.log true

  run -1 utils/run.pl --hosts a,b --num-ranks 3 a.log true
  expect_output "room for 2 of the 3 ranks"
  run -1 utils/run.pl --hosts a,-oProxyCommand=x --num-ranks 2 a.log true
  expect_output 'not "-oProxyCommand=x"'
}

@test "a job that hangs on a lost host is ended, and fails if the host stays away" {
  stand_in ssh '[[ ! -e lost ]] || { echo "No route to host" >&2; exit 255; }'
  stand_in mpirun 'touch lost; echo "Timeout, server b not responding."; exec sleep 300'
  run -1 utils/run.pl --hosts localhost,b --host-wait 0 --resumable true --num-ranks 2 a.log true
  expect_output "too few hosts" "b: No route to host"
}

@test "USR1 reaches the job, and only --resumable tells unfinished from failed" {
  local expected
  for expected in "true 75" "false 1"; do
    rm -f ready
    start_launcher utils/run.pl --resumable "${expected% *}" a.log \
      bash -c 'trap "exit 75" USR1; touch ready; while :; do sleep 0.05; done'
    eventually test -e ready
    kill -USR1 "$launcher"
    expect_launcher_status "${expected#* }"
    grep '^# Ended (code 75)' a.log
  done
  run -1 utils/run.pl --resumable true JOB=1:2 JOB.log exit '$((74+JOB))'
  run -1 utils/run.pl --resumable true a.log bash -c 'kill -KILL $$'
}

@test "TERM and INT cancel the jobs with their descendants, and start no more" {
  local signal status
  for signal in TERM INT; do
    rm -f pid.*
    start_lingering_jobs
    kill -"$signal" "$launcher"
    status=0
    wait "$launcher" || status=$?
    [ "$(kill -l "$status")" = "$signal" ]
    eventually has_ended "$(<pid.1)"
    eventually has_ended "$(<pid.2)"
    [ ! -e log/3.log ]
  done
}

@test "the jobs do not outlive a launcher that is killed outright" {
  start_lingering_jobs
  kill -KILL "$launcher"
  eventually has_ended "$(<pid.1)"
  eventually has_ended "$(<pid.2)"
}

@test "--follow shows output while the job runs, and logs it too" {
  utils/run.pl --follow true a.log timeout 30 bash -c \
    'echo first; until grep -q first shown; do sleep 0.02; done; printf "${OSSICLE_PROGRESS_FD-no} bar"' \
    2>shown
  expect_lines shown first "no bar"
  job_output a.log | expect_lines - first "no bar"
}

@test "on a terminal, one job at a time gets a descriptor for its bar, which stays out of the log" {
  write_lines job.sh '[[ -t ${OSSICLE_PROGRESS_FD:-9} ]] && printf BAR >&"$OSSICLE_PROGRESS_FD"' \
    'echo line'
  run -0 script -qec 'utils/run.pl --follow true a.log bash job.sh' /dev/null </dev/null
  expect_output $'BAR\r\e[Kline'
  job_output a.log | expect_lines - line
  run -0 script -qec 'utils/run.pl --max-jobs-run 2 JOB=1:2 JOB.log bash job.sh' /dev/null </dev/null
  [ "$output" = BAR ]
  run -0 script -qec 'utils/run.pl --max-jobs-run 1 JOB=1:2 JOB.log bash job.sh' /dev/null </dev/null
  [ "$output" = BARBAR ]
}

@test "usable cores follow a container's quota, and not OpenMP's variables" {
  echo "50000 100000" >cpu.max
  [ "$(utils/lib/usable_cores.sh cpu.max)" = 1 ]
  echo "max 100000" >cpu.max
  [ "$(OMP_NUM_THREADS=999 utils/lib/usable_cores.sh cpu.max)" = "$(env -u OMP_NUM_THREADS nproc)" ]
}

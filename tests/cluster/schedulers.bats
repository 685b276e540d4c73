#!/usr/bin/env bats
# What must hold on both schedulers.
# shellcheck disable=SC2016 # Dollar signs are meant for the jobs.
# shellcheck disable=SC2154 # The loaded files set $cmd and $launcher.

load cluster
load ../cli/miniature

@test "a whole recipe runs with one line changed in cmd.sh, and trains on several ranks" {
  make_miniature_recipe "$PWD"
  sed -i "s|^site_cmd=.*|site_cmd=\"$cmd --time 1:00:00\"|" cmd.sh
  if [[ $SCHEDULER == slurm ]]; then
    write_lines conf/slurm.conf 'command sbatch --export=PATH --ntasks-per-node=1' \
      'option time=* --time $0' 'option num_threads=* --cpus-per-task $0' \
      'option num_ranks=2 --nodes 2'
    # Each rank says where it is, as the nodes share their host's name.
    echo 'BASH_ENV=$PWD/note-node.sh; export BASH_ENV' >>path.sh
    echo '[[ -z ${PMIX_RANK-} ]] || touch "node.$SLURMD_NODENAME"' >note-node.sh
  fi
  run -0 ./run_ctc.sh --corpus an4 --num-ranks 2
  read -r label wer _ _ _ words _ <<<"${lines[-1]}"
  [ "$label $words" = "%WER 18," ]
  [ "${wer%.*}" -le 11 ]
  grep 'rank 1: host' exp/blstm_seed1/log/train.log
  [ "$SCHEDULER" != slurm ] || [ "$(echo node.*)" = "node.n1 node.n2" ]
  grep '^# Running on' exp/blstm_seed1/decode_test/log/decode.1.log

  # The steps that the recipe leaves out.
  local dir=exp/blstm_seed1 jobs=(--cmd "$cmd" --nj 2)
  steps/align_ctc.sh "${jobs[@]}" data/test data/lang "$dir" "$dir/ali"
  [ "$(wc -l <"$dir/ali/words.ctm")" = 18 ]
  steps/decode_ctc_lat.sh "${jobs[@]}" exp/graph data/test "$dir/lat"
  steps/lmrescore.sh --cmd "$cmd" data/local/trigram.arpa.gz{,} data/test "$dir"/lat{,_again}
  grep '^%WER .* / 18,' "$dir"/lat_again/wer_*
}

@test "an array reports the jobs that failed, whatever their statuses mean to the scheduler" {
  run -1 "$cmd" --max-jobs-run 3 JOB=1098:1103 "it's/JOB.log" \
    bash -c 'echo "job JOB" >>ran; ((JOB > 1100)) || exit $((JOB - 1000))'
  expect_output "3 of 6 jobs failed, with status 98" "it's/1098.log"
  sort ran | expect_lines - "job "{1098..1103}
}

@test "a job that is cancelled while pending has failed" {
  local hold=(-a 203001010000)
  [[ $SCHEDULER != slurm ]] || hold=(-b now+1day)
  start_launcher "$cmd" --follow true --resumable true --marker-wait 3 "${hold[@]}" a.log touch ran
  eventually grep "waits in the queue" messages
  cancel_job "$(job_id)"
  expect_launcher_status 1
  expect_output "was cancelled"
  [ ! -e ran ]
}

@test "a job that is cancelled while running has failed, and the end of its log is shown" {
  start_launcher "$cmd" a.log bash -c 'trap "exit 0" TERM; echo last words; sleep 300 & wait'
  eventually grep -sx "last words" a.log
  cancel_job "$(sed -n 's/^# Running on .* as job //p' a.log)"
  expect_launcher_status 1
  expect_output "was cancelled" "| last words"
}

@test "training that is cancelled is not submitted again" {
  make_experiment 100
  hold_trainer 1
  # With -notify, Grid Engine lets the trainer stop as it would before a time limit.
  write_lines conf/queue.conf 'command qsub -cwd -notify' 'option num_ranks=* -pe mpi $0'
  start_launcher train_step exp --num-ranks 2
  await_hold
  cancel_job "$(job_id)"
  expect_launcher_status 1
  expect_output "was cancelled" "training failed"
  [ "$(grep -c "submitted job" messages)" = 1 ]
  [ ! -e exp/final.nnet ]
}

@test "TERM on the launcher cancels its job" {
  start_launcher "$cmd" --follow true a.log sleep 300
  eventually grep "^# Running on" messages
  kill -TERM "$launcher"
  expect_launcher_status 143
  eventually has_left_queue "$(job_id)"
}

@test "a rank that fails ends the job" {
  run -1 "$cmd" --num-ranks 2 --num-threads 2 a.log \
    bash -c '((PMIX_RANK)) || exec sleep 300; echo "rank 1 gives up"; exit 3'
  expect_output "the job failed, with status" "| rank 1 gives up"
}

@test "a rank that is killed fails the training, which the same command then finishes" {
  make_experiment 100
  hold_trainer 1
  start_launcher train_step exp --num-ranks 2
  await_hold
  kill -KILL "$(<rank.1.pid)"
  expect_launcher_status 1
  [ ! -e exp/final.nnet ]
  run -0 train_step exp --num-ranks 3
  expect_output "carrying on from"
}

@test "--num-gpus 6 gives each rank a simulated GPU of its own" {
  if [[ $SCHEDULER == slurm ]]; then simulate_node_gpus 4; else simulate_node_gpus 8; fi
  make_experiment 1
  train_step exp --num-gpus 6 --num-threads 4
  [ "$(count_gpus exp/log/train.log)" = 6 ]
  # NCCL needs a rank to see the job's other GPUs on its node.
  [[ $SCHEDULER != slurm ]] || grep "of those that Slurm assigned" exp/log/train.log
}

@test "the jobs of an array each take a simulated GPU of their own" {
  if [[ $SCHEDULER == slurm ]]; then simulate_node_gpus 4; else simulate_node_gpus 8; fi
  make_experiment 1
  # A job has taken its GPU by the time that it reads the labels, and waits there for the others.
  write_lines labels.sh 'touch "up.$1"' \
    'until [ -e up.1 -a -e up.2 -a -e up.3 ]; do sleep 0.5; done' 'cat train.labels'
  "$cmd" --gpu 1 JOB=1:3 JOB.log train-ctc --use-gpu=yes --cross-validate ark:train.feats \
    "ark:timeout 200 sh labels.sh JOB |" init.nnet
  [ "$(count_gpus ./?.log)" = 3 ]
}

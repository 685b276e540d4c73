#!/usr/bin/env bats
# The ways in which people start ranks on Slurm, with simulated GPUs.
# shellcheck disable=SC2016 # Dollar signs are meant for the jobs.

load cluster

trainer=(train-ctc-parallel --use-gpu=yes ark:train.feats ark:train.labels init.nnet final.nnet)

prepare_gpu_run() {
  simulate_node_gpus 4
  make_experiment 1
}

# batch_with_mpirun SBATCH-OPTION...
batch_with_mpirun() {
  sbatch --wait --nodes=1 --ntasks=2 --output=job.log "$@" \
    --wrap "mpirun --allow-run-as-root --bind-to none ${trainer[*]}"
}

@test "srun with --gres, where both ranks see both GPUs" {
  prepare_gpu_run
  run -0 srun --mpi=pmix --nodes=1 --ntasks=2 --gres=gpu:2 "${trainer[@]}"
  [ "$(count_gpus <<<"$output")" = 2 ]
}

@test "srun with --gpus-per-task, where each rank sees one GPU" {
  prepare_gpu_run
  run -0 srun --mpi=pmix --nodes=1 --ntasks=2 --gpus-per-task=1 "${trainer[@]}"
  [ "$(count_gpus <<<"$output")" = 2 ]
}

@test "mpirun with --gres, where both ranks have the local id 0" {
  prepare_gpu_run
  batch_with_mpirun --gres=gpu:2
  [ "$(count_gpus job.log)" = 2 ]
}

@test "mpirun with --gpus-per-task, where both ranks see the same GPU, is refused with the cure" {
  prepare_gpu_run
  run ! batch_with_mpirun --gpus-per-task=1
  run -0 cat job.log
  expect_output "srun --mpi=pmix"
  [ ! -e final.nnet ]
}

@test "slurm.pl's own mpirun gives each rank a GPU, on both nodes" {
  prepare_gpu_run
  write_lines conf/slurm.conf 'command sbatch --export=PATH' 'option gpu=* --gres=gpu:$0'
  # As on a real site, mpirun finds its host's name among the nodes.
  stand_in mpirun "exec unshare --uts bash -c 'hostname \$SLURMD_NODENAME && exec \"\$@\"' - \\" \
    "$(command -v mpirun)"' "$@"'
  train_step exp --cmd "utils/slurm.pl --mpi mpirun" --num-gpus 5
  [ "$(count_gpus exp/log/train.log)" = 5 ]
}

@test "srun without MPI is refused with the cure" {
  make_experiment 1
  run ! srun --ntasks=2 "${trainer[@]/yes/no}"
  expect_output "srun --mpi=pmix"
}

@test "USR1 from scancel, which bypasses the job's script, leaves training unfinished" {
  make_experiment 100
  hold_trainer 1
  start_launcher train_step exp --num-ranks 4
  await_hold
  scancel --signal=USR1 "$(job_id)"
  expect_launcher_status 0
  expect_output "stopped unfinished" "carrying on from"
}

@test "a recipe that is itself a job can start ranks, in its own job or in a new one" {
  write_lines recipe.sh '#!/bin/bash -e' \
    "utils/run.pl --num-ranks 2 here.log echo '\$SLURM_JOB_ID'" \
    "utils/slurm.pl --num-ranks 3 there.log echo '\$SLURM_CPUS_PER_TASK'"
  id=$(sbatch --wait --parsable --cpus-per-task=2 recipe.sh) || { tail ./*.log ./*.out && false; }
  job_output here.log | expect_lines - "$id" "$id"
  job_output there.log | expect_lines - 1 1 1
}

@test "a job that asks for more time than its partition allows fails with the reason" {
  scontrol create PartitionName=short Nodes=ALL MaxTime=1
  run -1 timeout 200 utils/slurm.pl -p short --time 2:00:00 a.log true
  expect_output "was stuck"
  # On a busy controller, Slurm may give the second reason for the same job.
  [[ $output == *PartitionTimeLimit* || $output == *PartitionConfig* ]]
}

@test "training outlasts a warning, a requeue and a hard time limit, and ends with the same model" {
  make_experiment 100
  hold_trainer 3
  train_with_limits "--time 1:00:00 --warning-time 600" "--time 1:00:00 --warning-time 0"
  await_hold
  scontrol update JobId="$(job_id)" TimeLimit=9
  await_hold
  scontrol requeue "$(job_id)"
  await_hold
  killed_ranks=$(cat rank.?.pid)
  scontrol update JobId="$(job_id)" EndTime=now+2

  expect_three_interruptions "$killed_ranks"
  [ "$(grep -c "^# Running on" exp/log/train.log.~2~)" = 2 ]
}

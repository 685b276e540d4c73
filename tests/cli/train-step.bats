#!/usr/bin/env bats
# How steps/train_ctc_parallel.sh starts a trainer, which here is a stand-in.
# shellcheck disable=SC2016 # Dollar signs are meant for the stand-ins.
# shellcheck disable=SC2154 # start_launcher sets $launcher.

load common
load launchers

# At each start the trainer runs the next line of "plan", in which `save N` writes a checkpoint.
setup() {
  enter_recipe_folder "$BATS_TEST_TMPDIR/recipe"
  rm path.sh
  PATH=${PATH//"$OSSICLE_BIN:"/}
  mkdir data exp
  touch data/feats.scp exp/{labels.tr.gz,labels.cv.gz,nnet.proto} plan
  pretend_schedulers
  stand_in net-initialize
  stand_in net-model-info
  stand_in train-ctc-parallel '[[ ${OMPI_COMM_WORLD_RANK:-0} == 0 ]] || exit 0' \
    'echo "${0##*/} $*" >>starts' 'save() { touch "exp/nnet/epoch-0000$1-batch-00000000.ckpt"; }' \
    'eval "$(sed -n "$(wc -l <starts)p" plan)"' 'echo trained >"${*: -1}"'
  cp stand-ins/train-ctc{-parallel,}
}

train() { steps/train_ctc_parallel.sh "$@" data data exp; }

@test "the job starts again until training is done, and every log is kept" {
  write_lines plan 'save 1; exit 75' 'exit 75' 'exit 75' 'save 2; exit 75' 'exit 75'
  train
  expect_lines exp/final.nnet trained
  [ "$(wc -l <starts)" = 6 ]
  [ "$(grep -l 'code 75' exp/log/train.log.~*~ | wc -l)" = 5 ]
}

@test "jobs that save no progress are not submitted for ever" {
  write_lines plan 'save 1; exit 75' 'exit 75' 'exit 75' 'exit 75'
  run -1 train
  expect_output "3 jobs in a row" "--time"
  [ ! -e exp/final.nnet ]
}

@test "after a failure nothing starts again, and no earlier model passes for this run's" {
  echo earlier >exp/final.nnet
  write_lines plan 'save 1; exit 1'
  run -1 train
  expect_output "training failed"
  [ "$(wc -l <starts)" = 1 ]
  [ ! -e exp/final.nnet ]
  expect_lines exp/final.nnet.old earlier
}

@test "a job whose ranks timed out starts again, unless that was before a requeue or a cancellation" {
  local timeout='echo "ERROR (train-ctc-parallel) waited 600 s for rank 1. If slow, raise --sync-timeout."'
  write_lines plan "save 1; $timeout; exit 1" "$timeout; echo '# Running on another'; exit 1" \
    "$timeout; echo 'N/A|CANCELLED|None|all' >squeue.answer; exit 1"
  run -1 train --cmd utils/slurm.pl
  expect_output "A rank stopped answering" "training failed"
  [ "$(wc -l <starts)" = 2 ]
  run -1 train --cmd utils/slurm.pl
  expect_output "was cancelled"
  [ "$(wc -l <starts)" = 3 ]
}

@test "so does a job in which NCCL lost a link" {
  write_lines plan "save 1; echo 'ERROR (train-ctc-parallel) NCCL failed at a sum among the GPUs.'; exit 1" \
    "exit 1"
  run -1 train
  [ "$(wc -l <starts)" = 2 ]
}

@test "an initial model that the run would replace is refused with the cure, and kept" {
  local model
  echo earlier | tee exp/final.nnet >exp/final.nnet.old
  ln -s exp/final.nnet link.nnet
  for model in exp/final.nnet{,.old} link.nnet; do
    run -1 train --init-model "$model"
    expect_output "would be lost" "copy it to exp/init.nnet"
    expect_lines "$model" earlier
  done
  cp exp/{final,init}.nnet
  train --init-model exp/init.nnet
}

@test "a second run in the same directory is refused, but a rerun after a crash is not" {
  write_lines plan 'touch running; sleep 120'
  start_launcher setsid steps/train_ctc_parallel.sh data data exp
  eventually test -e running
  run -1 train
  expect_output "another run is training in exp (process $launcher on $HOSTNAME)"
  kill -KILL -- "-$launcher"
  train
}

@test "a warning to the step itself lets the trainer save, and starts no other" {
  write_lines plan 'trap "save 1; exit 75" USR1; touch running; while :; do sleep 0.05; done'
  start_launcher setsid steps/train_ctc_parallel.sh data data exp
  eventually test -e running
  kill -USR1 -- "-$launcher"
  expect_launcher_status 75
  [ -e exp/nnet/epoch-00001-batch-00000000.ckpt ]
  [ "$(wc -l <starts)" = 1 ]
}

@test "GPUs, ranks and their options reach the scheduler and the trainer" {
  write_lines hosts 'a 4 all.q'
  train --cmd "utils/queue.pl --gpu 4" --num-gpus 2 --num-threads auto --sync gradient \
    --sync-period 3 --block-momentum 0 --batch-size 8 --sync-timeout 9 --precision bf16 \
    --use-nccl yes --accumulate 2
  grep -e '-pe mpi 2 -l gpu=1$' submitted
  run -0 cat starts
  expect_output "--sync=gradient --sync-period=3 --block-momentum=0 --batch-size=8" \
    "--sync-timeout=9 --use-nccl=yes --accumulate=2 --precision=bf16" \
    "--num-threads=4 --use-gpu=yes --num-ranks=2"

  train --cmd "utils/slurm.pl --gpu 1"
  run -0 tail -q -n 1 submitted starts
  expect_output gpu:1 --use-gpu=yes

  train --cmd "utils/slurm.pl --gpu 1" --num-gpus 0
  run -0 tail -q -n 1 submitted starts
  expect_output --use-gpu=no
  [[ $output != *gpu:* && $output != *--sync* && $output != *--precision* ]]
}

@test "on this machine, --num-threads auto divides the cores among the ranks" {
  stand_in nproc 'echo 7'
  [ "$(utils/lib/usable_cores.sh)" = 7 ] || skip "a container's quota limits the cores"
  train --num-threads auto
  train --num-threads auto --num-ranks 3
  train --num-threads auto --num-ranks 8
  grep -o 'num-threads=[0-9]*' starts | expect_lines - num-threads={7,2,1}
}

@test "a build without MPI trains in one rank, and refuses more" {
  rm stand-ins/train-ctc-parallel
  ! command -v train-ctc-parallel || skip "train-ctc-parallel is installed on this machine"
  train
  grep '^train-ctc ' starts
  run -1 train --num-ranks 2
  expect_output "Open MPI"
  run -1 train --batch-size 8
  expect_output "--batch-size needs train-ctc-parallel"
}

@test "a job that is submitted again reads the features that the first one did" {
  echo 'u first.ark:2' >data/feats.scp
  write_lines plan 'save 1; echo "u second.ark:2" >data/feats.scp; exit 75' 'table=${*: -4:1}; cp "${table#scp:}" seen'
  train
  expect_lines seen 'u first.ark:2'
}

@test "EESEN's --verbose and --feats-tmpdir reach the trainer" {
  train --verbose 1 --feats-tmpdir exp/XXXXX
  train --feats-tmpdir scratch
  train --feats-tmpdir scratch --copy-feats false
  grep -oE -e '--(verbose|cache-dir)=[^ ]*' starts | expect_lines - --verbose=1 --cache-dir={exp,scratch}
}

#!/usr/bin/env bats
# shellcheck disable=SC2030,SC2031 # Each test has an environment of its own.

load common
load gpu

setup() {
  enter_recipe_folder "$BATS_TEST_TMPDIR/recipe"
  net-topology --input-dim=2 --output-dim=3 --num-layers=1 --cell-dim=2 | net-initialize - model
  echo "one [ 1 2 ]" >feats
  real_plugin=$OSSICLE_BIN/../lib/libossicle-cuda.so
  declare -gA holders=()
}

teardown() {
  local name
  for name in "${!holders[@]}"; do release "$name"; done
}

score() { net-output-extract --use-gpu=yes "$@" model ark:feats ark:/dev/null; }

# start_holder NAME [OPTION...]: starts a program that takes a GPU, and waits for input for ever.
start_holder() {
  mkfifo "$1.fifo"
  net-output-extract --use-gpu=yes "${@:2}" model ark:- ark:/dev/null <>"$1.fifo" &>"$1.log" 3>&- &
  holders[$1]=$!
}

await_holder() {
  local try
  for ((try = 0; try < 1200; try++)); do
    if grep -qs -e 'computing on' -e ERROR "$1.log"; then return; fi
    sleep 0.05
  done
  return 1
}

hold() { start_holder "$@" && await_holder "$1"; }

release() {
  kill -KILL "${holders[$1]}" 2>/dev/null || true
  wait "${holders[$1]}" 2>/dev/null || true
  unset "holders[$1]"
}

# takes NUMBER [OPTION...]: a program takes that GPU, and opens a context on no other.
takes() {
  rm -f "$CUDASIM_REPORT"
  run -0 score "${@:2}"
  expect_output "($(gpu_uuid "$1")), since "
  [ "$(simulated contexts)" = "$1" ]
}

@test "programs that start together take a GPU each, and one more is refused" {
  simulate_gpus 4
  for name in a b c d; do start_holder $name; done
  for name in a b c d; do await_holder $name; done
  [ "$(cat ./?.log | grep -o 'GPU-[0-9a-f-]*' | sort)" = "$(gpu_uuid 0 1 2 3)" ]

  run -1 score
  expect_output "--use-gpu=yes, but no GPU is free" --share-gpu "held by process ${holders[c]} of "
  [ "$(simulated contexts)" = "" ]

  release c
  takes "$(sed -n 's/.*took GPU \([0-9]\).*/\1/p' c.log)"
}

@test "CUDA_VISIBLE_DEVICES is honoured, and GPUs are told apart by UUID" {
  simulate_gpus 4
  CUDA_VISIBLE_DEVICES=2 hold first
  CUDA_VISIBLE_DEVICES=1 takes 1
  CUDA_VISIBLE_DEVICES=2,3 takes 3
  CUDA_VISIBLE_DEVICES=$(gpu_uuid 2) run -1 score
  expect_output "no GPU is free"
  CUDA_VISIBLE_DEVICES='' run -1 score
  expect_output 'CUDA_VISIBLE_DEVICES="" leaves this process no GPU'
}

@test "the slices of a partitioned card are locked apart" {
  simulate_gpus 1
  CUDA_VISIBLE_DEVICES=MIG-aaaa hold first
  CUDA_VISIBLE_DEVICES=MIG-bbbb run -0 score
  CUDA_VISIBLE_DEVICES=MIG-aaaa run -1 score
  expect_output "(MIG-aaaa) is held"
}

@test "a slice is known by its MIG id, to launchers and to Grid Engine" {
  simulate_gpus 3
  export CUDASIM_MIG=1,2 OSSICLE_GPU_HOLDER=test$$
  local ids=("$(gpu_uuid 0)" MIG-0000000{1,2}-0000-0000-0000-000000000000)
  device-info --list-free | expect_lines - "${ids[@]}"
  CUDASIM_OCCUPIED=0,1 utils/run.pl --gpu 1 a.log net-output-extract --use-gpu=yes model ark:feats ark:out
  grep -F "(${ids[2]}), since" a.log

  # This id ends in 0, which is not a card's number.
  SGE_HGR_gpu=${ids[2]} device-info --list-free | expect_lines - "${ids[2]}"
  SGE_HGR_gpu=${ids[2]} CUDASIM_GPUS=1 CUDASIM_MIG=0 run -1 score
  expect_output "names none of the 1 GPUs"
}

@test "a card in prohibited mode is never free" {
  simulate_gpus 2
  export CUDASIM_PROHIBITED=0
  device-info --list-free --share-gpu | expect_lines - "$(gpu_uuid 1)"
  takes 1
  SLURM_JOB_ID=7 CUDA_VISIBLE_DEVICES=0 run -1 device-info
  expect_output "$(gpu_uuid 0): in prohibited compute mode"
}

@test "Grid Engine's SGE_HGR_gpu is honoured, however the site spells it" {
  simulate_gpus 4
  for name in 2 gpu2 GPU2 " gpu2 gpu3" 2,3 "$(gpu_uuid 2)" GPU-00000002; do
    SGE_HGR_gpu=$name takes 2
    expect_output "Grid Engine assigned"
  done
  # The site may have hidden the others, or qsub -V may have brought a list along.
  SGE_HGR_gpu=gpu3 CUDA_VISIBLE_DEVICES=3 takes 3
  SGE_HGR_gpu=gpu3 CUDASIM_GPUS=1 takes 0
  SGE_HGR_gpu=gpu3 CUDA_VISIBLE_DEVICES=1,2,3 takes 3

  SGE_HGR_gpu=left run -1 score
  expect_output 'SGE_HGR_gpu="left" names none of the 4 GPUs'
  SGE_HGR_gpu=1 hold first
  SGE_HGR_gpu=1 run -1 score --share-gpu=false
  expect_output "no GPU is free"
  SGE_HGR_gpu=1 takes 1 --share-gpu
}

@test "a rank begins at its own GPU, and mpirun's word counts before Slurm's" {
  simulate_gpus 4
  SLURM_LOCALID=3 takes 3
  SLURM_LOCALID=0 OMPI_COMM_WORLD_LOCAL_RANK=2 takes 2
  expect_output "since it is the one for local rank 2."
  SLURM_LOCALID=1 CUDA_VISIBLE_DEVICES=2 takes 2
  OMPI_COMM_WORLD_LOCAL_RANK=3 CUDASIM_OCCUPIED=3 takes 0
}

@test "ranks that mpirun shows one GPU after --gpus-per-task are told the cure" {
  simulate_gpus 4
  export SLURM_JOB_ID=7 SLURM_LOCALID=0 CUDA_VISIBLE_DEVICES=0
  OMPI_COMM_WORLD_LOCAL_RANK=1 hold quicker
  OMPI_COMM_WORLD_LOCAL_RANK=0 run -1 score
  expect_output "local rank 0 sees 1" --gres=gpu:N "srun --mpi=pmix"
}

@test "a card where another computes is passed over, unless a scheduler assigned it" {
  simulate_gpus 3
  export CUDASIM_OCCUPIED=0,1
  takes 2
  CUDA_VISIBLE_DEVICES=1 run -1 score
  expect_output "in use by 1 other process"
  CUDA_VISIBLE_DEVICES=1 SLURM_JOB_ID=7 takes 1
  expect_output "since Slurm assigned it."
  SGE_HGR_gpu=1 takes 1
  # A job that asked for no GPU was assigned none.
  SLURM_JOB_ID=7 takes 2
}

@test "a card that is busy in exclusive mode, or broken, is passed over, with or without NVML" {
  simulate_gpus 3
  export CUDASIM_EXCLUSIVE=0,1,2 CUDASIM_OCCUPIED=0 CUDASIM_BROKEN=1
  for LD_LIBRARY_PATH in "$LD_LIBRARY_PATH" "${LD_LIBRARY_PATH#"$OSSICLE_SIMULATOR/driver"}"; do
    takes 2
    SLURM_JOB_ID=7 CUDA_VISIBLE_DEVICES=0,1 run -1 score --share-gpu
    expect_output "is busy in exclusive mode" "is out of order (CUDA cannot open GPU 1"
  done
}

@test "--share-gpu prefers a free GPU, and one that is shared stays taken" {
  simulate_gpus 2
  hold first
  takes 1 --share-gpu
  hold second
  hold third --share-gpu
  grep -q "took GPU 0 .* none is free" third.log
  takes 1 --share-gpu
  release first
  run -1 score
  expect_output "held by process ${holders[third]}"
}

@test "device-info says which GPU would be taken and why, and takes none" {
  simulate_gpus 4
  hold first
  export CUDASIM_OCCUPIED=1 CUDASIM_CAPABILITY=8.0,7.0,9.0 CUDASIM_MEMORY_MB=16384
  run -0 device-info
  expect_output "GPU 1: Simulated GPU, compute capability 7.0, 16.0 GiB" \
    "$(gpu_uuid 0): held by process ${holders[first]}" "$(gpu_uuid 1): in use by 1 other" \
    "$(gpu_uuid 2): free" "A program would take GPU 2, since it is the first free one."
  SGE_HGR_gpu=3 run -0 device-info
  expect_output "$(gpu_uuid 2): not assigned to this job" "GPU 3, since Grid Engine assigned it."

  [ "$(device-info --list-free)" = "$(gpu_uuid 2 3)" ]
  [ "$(device-info --list-free --share-gpu)" = "$(gpu_uuid 0 1 2 3)" ]
  CUDA_VISIBLE_DEVICES=0,1 run -1 --separate-stderr device-info --list-free
  [[ -z $output && ${stderr-} == *"no GPU is free"* ]]
  [ "$(simulated contexts | sort -u)" = "" ]
}

@test "a missing or foreign plug-in is named, and --use-gpu=no loads none" {
  OSSICLE_CUDA_PLUGIN=nowhere.so run -1 score
  expect_output "--use-gpu=yes, but there is no CUDA plug-in at nowhere.so"
  OSSICLE_CUDA_PLUGIN=feats run -1 score
  expect_output "the CUDA plug-in feats cannot be loaded"
  OSSICLE_CUDA_PLUGIN=$(ldd "$OSSICLE_BIN/device-info" | awk '/libc\.so/ { print $3 }') run -1 score
  expect_output "is not the CUDA plug-in of this version"
  OSSICLE_CUDA_PLUGIN=nowhere.so run -0 score --use-gpu=no
  [[ $output != *plug-in* ]]

  mkdir bin
  cp "$OSSICLE_BIN/device-info" bin
  run -1 env -u OSSICLE_CUDA_PLUGIN bin/device-info
  expect_output "no CUDA plug-in at $(pwd -P)/lib/libossicle-cuda.so"
}

@test "the plug-in is found beside our own code, whichever executable has loaded that" {
  simulate_gpus 1
  mkdir -p "moved tree"/{bin,lib} driver
  cp "$OSSICLE_BIN/device-info" "moved tree/bin"
  cp "$OSSICLE_SIMULATOR"/*.so "moved tree/lib"
  # Any library of the driver's name will do, as the simulator never calls it.
  ln -s "$(ldd "$OSSICLE_BIN/device-info" | awk '/libc\.so/ { print $3 }')" driver/libcuda.so.1
  local loader found=(env -u OSSICLE_CUDA_PLUGIN LD_LIBRARY_PATH="$PWD/driver:${LD_LIBRARY_PATH:-$PWD/driver}")
  loader=$(ldd "$OSSICLE_BIN/device-info" | awk '/ld-linux/ { print $1 }')
  run -0 "${found[@]}" PATH="$PWD/moved tree/bin" device-info
  expect_output "A program would take GPU 0"
  run -0 "${found[@]}" "$loader" "moved tree/bin/device-info"
  expect_output "A program would take GPU 0"
}

@test "the real plug-in tells a missing cuBLAS from a missing driver" {
  [[ -f $real_plugin ]] || skip "the CUDA plug-in was not built"
  perl -0777 -pe 's/libcublas\.so\.\d\d/libcublas.so.00/g' "$real_plugin" >needs-other-cublas.so
  OSSICLE_CUDA_PLUGIN=needs-other-cublas.so run -1 score
  expect_output "cuBLAS cannot be loaded (libcublas.so.00: " LD_LIBRARY_PATH

  [[ ! -e /proc/driver/nvidia && ! -e /dev/dxg ]] || skip "this host has a driver"
  for plugin in "$real_plugin" ""; do
    OSSICLE_CUDA_PLUGIN=$plugin run -1 score
    expect_output "--use-gpu=yes, but this host has no NVIDIA driver"
  done
}

@test "no driver, a driver that is too old, and no GPU are told apart" {
  simulate_gpus 1
  CUDASIM_DRIVER=0 run -1 score
  expect_output "no NVIDIA driver"
  CUDASIM_DRIVER=11080 run -1 score
  expect_output "the NVIDIA driver is too old: it supports CUDA 11.8"
  CUDASIM_GPUS=0 run -1 score
  expect_output "the NVIDIA driver shows this process no GPU"
}

@test "--use-gpu=optional says what it took and why" {
  simulate_gpus 1
  takes 0 --use-gpu=optional
  expect_output "computing on GPU 0"
  CUDASIM_DRIVER=0 run -0 score --use-gpu=optional
  expect_output "using no GPU, since this host has no NVIDIA driver" "computing on the CPU"
  CUDASIM_CAPABILITY=6.1 run -0 score --use-gpu=optional
  expect_output "using no GPU, since " "compute capability 6.1" "computing on the CPU"
  CUDASIM_OCCUPIED=0 run -0 score --use-gpu=optional
  expect_output "WARNING (net-output-extract) using no GPU, since no GPU is free"
}

@test "the CPU refuses the precisions that only a GPU has" {
  for precision in tf32 fp16; do
    run -1 score --use-gpu=no --precision=$precision
    expect_output "--precision=$precision needs a GPU"
  done
  OSSICLE_CUDA_PLUGIN=nowhere.so run -1 score --use-gpu=optional --precision=fp16
  expect_output "no CUDA plug-in" "--precision=fp16 needs a GPU"
}

@test "choosing a GPU loads neither CUDA nor cuBLAS until it must" {
  run -0 ldd "$OSSICLE_BIN/device-info"
  [[ $output != *blas* && $output != *libcuda* && $output != *-cuda* ]]
}

#!/usr/bin/env bats
# A recipe that is killed, or runs out of disk, gives the same result when it is run again.
# OSSICLE_KILL_ROUNDS=20 makes a longer trial.

load common
load miniature

# The checksums of what a run makes, and needs time to make again.
results() {
  cksum exp/final.nnet exp/graph/TLG.fst data/*/data/*.ark exp/blstm_seed1/decode_test/hyp_*
}

setup_file() {
  make_miniature_recipe "$BATS_FILE_TMPDIR/recipe"
  local start=${EPOCHREALTIME/[.,]/}
  ./run_ctc.sh --corpus an4 --num-threads 1 &>log || { cat log && false; }
  export RUN_MILLISECONDS=$(((${EPOCHREALTIME/[.,]/} - start) / 1000))
  results >expected
}

setup() {
  cd "$BATS_FILE_TMPDIR/recipe" || return
}

# kill_recipe MILLISECONDS: starts it, and then kills all its processes without warning. The
# launcher gives each job a process group, so only a session of their own holds them all.
kill_recipe() {
  local leader try members
  setsid ./run_ctc.sh --corpus an4 --num-threads 1 &>killed.log 3>&- &
  leader=$!
  sleep "$1e-3"
  for ((try = 0; try < 100; try++)); do
    mapfile -t members < <(ps -e -o sid=,pid=,stat= | awk -v leader="$leader" \
      '$1 == leader && $3 !~ /^Z/ { print $2 }')
    ((${#members[@]})) || break
    kill -KILL "${members[@]}" 2>/dev/null || true
  done
  ((${#members[@]} == 0))
  wait "$leader" || true
  echo "killed after $1 ms, at: $(tail -n 1 killed.log)"
}

finish_recipe() {
  ./run_ctc.sh --corpus an4 --num-threads 1 &>log || { cat log && false; }
  results | diff expected -
}

# Each is still there, if perhaps under the name of a backup.
expect_results_kept() {
  find data exp -type f -exec cksum {} + | cut -d ' ' -f 1,2 >found
  grep -v decode_test expected | cut -d ' ' -f 1,2 | grep -vxFf found | diff /dev/null -
}

# with_small_disk FUNCTION: runs it where it may mount file systems that nobody else sees.
with_small_disk() {
  unshare --map-root-user --mount mount -t tmpfs none an4 || skip "no file system can be mounted"
  unshare --map-root-user --mount bash -euc \
    "$(declare -f results finish_recipe expect_results_kept "$1"); $1"
}

@test "a recipe that is killed at random moments ends with the same result each time" {
  local round moment rounds=${OSSICLE_KILL_ROUNDS:-4}
  for ((round = 0; round < rounds; round++)); do
    # The moments are spread evenly over a run. Every fourth run replaces a finished one, and has no
    # training to do.
    moment=$(((1000 * round + RANDOM % 1000) * RUN_MILLISECONDS / (1000 * rounds) + 20))
    if ((round % 4 == 1)); then
      kill_recipe $((moment / 2 + 10))
      expect_results_kept
    else
      rm -rf data exp
      kill_recipe "$moment"
    fi
    finish_recipe
  done
}

fill_disk_with_archive() {
  local archives=data/train/data
  mv $archives kept
  mkdir $archives
  mount -t tmpfs -o "size=$(($(du -sk kept | cut -f 1) * 3 / 2))k" none $archives
  cp -a kept/. $archives
  rm -r kept
  # Uncompressed features need new archives.
  steps/make_fbank.sh --compress false data/train &>full.log && false
  grep 'cannot write to .*\.ark: No space left' full.log
  expect_results_kept
  mount -o remount,size=64m $archives
  finish_recipe
}

@test "a disk that fills during an archive costs no earlier one" {
  finish_recipe
  with_small_disk fill_disk_with_archive
}

fill_disk_with_checkpoint() {
  local checkpoints=exp/blstm_seed1/nnet size
  size=$(du -k $checkpoints/*.ckpt | tail -n 1 | cut -f 1)
  rm -r exp/blstm_seed1
  mkdir -p $checkpoints
  mount -t tmpfs -o "size=$((2 * size))k" none $checkpoints
  ./run_ctc.sh --corpus an4 --num-threads 1 &>full.log && false
  grep 'cannot write to .*\.ckpt: No space left' full.log
  printf '%s\n' $checkpoints/epoch-* | xargs -n 1 net-model-info >/dev/null
  mount -o remount,size=64m $checkpoints
  finish_recipe
  grep 'carrying on from' log
}

@test "a disk that fills during a checkpoint costs no earlier one" {
  finish_recipe
  with_small_disk fill_disk_with_checkpoint
}

#!/usr/bin/env bats
# A model is mapped: it is in memory once, however many programs use it.

load common

# write_model WIDTH FILE: convolutions and dense layers, with 8 times WIDTH squared weights.
write_model() {
  net-initialize - "$2" <<END
<Conv1d> <InputDim> 2 <OutputDim> $1 <Kernel> 3
<ConvBlock> <InputDim> $1 <OutputDim> $1 <Kernel> 3 <Repeat> 2
<AffineTransform> <InputDim> $1 <OutputDim> $1
<AffineTransform> <InputDim> $1 <OutputDim> $1
<AffineTransform> <InputDim> $1 <OutputDim> 4
<Softmax> <InputDim> 4 <OutputDim> 4
END
}

setup_file() {
  cd "$BATS_FILE_TMPDIR" || return
  write_model 1800 big.nnet
  write_model 8 tiny.nnet
  printf 'u [\n1 2\n3 4\n5 6 ]\n' >feats
}

setup() {
  enter_recipe_folder
  ln "$BATS_FILE_TMPDIR"/{big.nnet,tiny.nnet,feats} .
  size=$(($(stat -c %s big.nnet) / 1024))
  scorers=()
}

teardown() {
  kill "${scorers[@]}" 2>/dev/null || true
}

# start_scorer MODEL: scores an utterance, and then waits for more on the descriptor $more.
start_scorer() {
  local n=${#scorers[@]}
  mkfifo "in$n" "out$n"
  net-output-extract --num-sequence=1 "$1" "ark:in$n" ark,t,f:- >"out$n" 2>"log$n" 3>&- &
  scorers+=($!)
  exec {scores}<"out$n" {more}<>"in$n"
  cat feats >&"$more"
  read -r -d ']' -u "$scores"
}

# peak_of PID: in kB.
peak_of() { awk '/^VmHWM/ { print $2 }' "/proc/$1/status"; }

@test "scoring with a model of 100 MB takes under 1.15 times its size more than with a tiny one" {
  ! ldd "$OSSICLE_BIN/net-output-extract" | grep -q 'lib[at]san' || skip "a sanitizer's memory would count"
  start_scorer tiny.nnet
  start_scorer big.nnet
  local growth=$(($(peak_of "${scorers[1]}") - $(peak_of "${scorers[0]}")))
  echo "$growth kB more, for a file of $size kB"
  ((size > 100000 && growth < size * 115 / 100))
}

@test "two programs share a model's pages" {
  start_scorer big.nnet
  start_scorer big.nnet
  local pid shared
  for pid in "${scorers[@]}"; do
    shared=$(awk '/^[0-9a-f]+-/ { ours = /big.nnet$/ } ours && /^Shared_/ { kb += $2 } END { print kb + 0 }' \
      "/proc/$pid/smaps")
    echo "$shared kB are shared, of $size kB"
    ((shared > size * 95 / 100))
  done
}

@test "a model may be replaced by net-copy while it is in use" {
  cp tiny.nnet model.nnet
  start_scorer model.nnet
  local before=$REPLY
  net-copy big.nnet model.nnet
  cat feats >&"$more"
  read -r -d ']' -u "$scores"
  [ "$REPLY" = $'\n'"$before" ]
}

@test "a model that cp overwrites while it is in use gives an error, and no scores" {
  cp big.nnet model.nnet
  start_scorer model.nnet
  cp tiny.nnet model.nnet
  cat feats >&"$more"
  run -1 read -r -d ']' -u "$scores"
  grep 'model.nnet changed while this program was using it' log0
}

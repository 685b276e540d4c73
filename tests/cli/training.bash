# shellcheck shell=bash
# A task that a small network learns in a second: each label is three noisy frames of its own
# column, and then a frame of silence.

# make_task NAME COUNT SEED: writes the text archives NAME.feats and NAME.labels.
make_task() {
  awk -v name="$1" -v count="$2" -v seed="$3" '
  function draw() { seed = seed * 16807 % 2147483647; return seed / 2147483647 }
  BEGIN {
    for (u = 1; u <= count; u++) {
      id = sprintf("%s%03d", name, u)
      labels = id
      print id, "[" >(name ".feats")
      for (n = 2 + int(4 * draw()); n > 0; n--) {
        label = 1 + int(3 * draw())
        labels = labels " " label
        for (t = 0; t < 4; t++) {
          row = ""
          for (c = 0; c < 4; c++) row = row " " (2 * (c == (t < 3 ? label : 0)) + 0.2 * draw())
          print row >(name ".feats")
        }
      }
      print "]" >(name ".feats")
      print labels >(name ".labels")
    }
  }'
}

# add_utterance ID FRAMES VALUE LABEL...: appends one of constant features to the training set.
add_utterance() {
  awk -v id="$1" -v frames="$2" -v x="$3" \
    'BEGIN { print id, "["; while (frames--) print x, x, x, x; print "]" }' >>train.feats
  echo "$1 ${*:4}" >>train.labels
}

# make_model INPUT-DIM [NET-TOPOLOGY OPTION...]: writes init.nnet.
make_model() {
  net-topology --input-dim="$1" --output-dim=4 --num-layers=1 --cell-dim=12 --param-range=0.3 \
    "${@:2}" | net-initialize - init.nnet
}

# Makes the task, a model and train.conf.
prepare_training() {
  enter_recipe_folder "$BATS_TEST_TMPDIR/recipe"
  make_task train 40 1
  make_task valid 10 2
  make_model 4
  write_lines train.conf --opt-algorithm=AdamW --learn-rate=0.03 --num-sequence=4 \
    --valid-feats=ark:valid.feats --valid-labels=ark:valid.labels
}

setup() { prepare_training; }

# train [OPTION...] MODEL-OUT
train() {
  train-ctc --config=train.conf "${@:1:$#-1}" ark:train.feats ark:train.labels init.nnet "${@: -1}"
}

# accuracy MODEL: its token accuracy on the validation set, in whole percent.
accuracy() {
  train-ctc --cross-validate ark:valid.feats ark:valid.labels "$1" 2>&1 |
    awk '/^TOKEN_ACCURACY/ { print int($3) }'
}

# numbers_of MODEL: its weights and then batch norm's statistics, one to a line.
numbers_of() {
  net-copy --print-args=false --binary=false "$1" - | sed '1,/^layers\./d; /^[a-z]/d' | tr ' ' '\n'
}

# weights_agree TOLERANCE MODEL MODEL: no weight of one is further than that from the other's.
weights_agree() {
  paste <(numbers_of "$2") <(numbers_of "$3") | awk -v tolerance="$1" '
    { gap = $1 > $2 ? $1 - $2 : $2 - $1; if (gap > worst) worst = gap }
    END { print NR " weights differ by up to " worst + 0; exit NR == 0 || worst > tolerance }'
}

#!/usr/bin/env bats
# The tree that `make install` makes.

load common
load miniature

@test "an installed tree can be moved, and runs a recipe with nothing of the source" {
  cmake --install "$OSSICLE_BIN/.." --prefix "$BATS_TEST_TMPDIR/first"
  prefix="$BATS_TEST_TMPDIR/moved tree"
  mv "$BATS_TEST_TMPDIR/first" "$prefix"
  run -1 grep -rlIF "$OSSICLE_ROOT/" "$prefix"
  [ -z "$(find -L "$prefix" -type l)" ]
  [ -z "$(find "$prefix" -lname '/*' -o -name exp)" ]
  diff <(ls "$OSSICLE_BIN") <(cd "$prefix/bin" && printf '%s\n' * | grep -vx ossicle)

  unset OSSICLE_BUILD
  PATH=${PATH#"$OSSICLE_BIN:"}
  ln -s "$prefix/bin/ossicle" link
  ./link new_recipe.sh --from an4 mine
  cd mine
  make_miniature_corpus
  shrink_recipe
  ./run_ctc.sh --corpus an4 --num-threads 1 >stdout
  expect_few_errors stdout
  run -0 ../link transcribe --graph=exp/graph exp/final.nnet an4/wav/fa/an1-fa-b.wav
  expect_output "$(sed -n 's/ (an1-fa-b)//p' an4/etc/an4_train.transcription)"
  run -0 env -C .. ./link evaluate_model.sh --graph mine/exp/graph mine/exp/final.nnet mine/data/test scores
  expect_output '/ 18,' '95% CI'
  run -1 ../link compute-nothing
  expect_output "there is no program compute-nothing"
  cd "$prefix/share/ossicle/egs/prompts"
  [ "$(bash -c '. ./path.sh && command -v train-ctc')" = "$prefix/bin/train-ctc" ]
}

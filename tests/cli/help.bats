#!/usr/bin/env bats

load common

@test "every program has help with an example, and fails on an unknown option" {
  for program in "$OSSICLE_BIN"/*; do
    run -0 "$program" --help
    expect_output "Usage:   ${program##*/} " "Example: "
    run -1 "$program" --no-such-option
    expect_output "no option --no-such-option"
  done
}

@test "docs/programs.md is what the programs' help says" {
  "$OSSICLE_ROOT/tools/write-program-reference.sh" "$OSSICLE_BIN" |
    diff -u "$OSSICLE_ROOT/docs/programs.md" -
}

@test "every step has help outside a recipe's folder, and says that it needs one to run" {
  cd "$BATS_TEST_TMPDIR"
  for step in "$OSSICLE_ROOT"/steps/*.sh; do
    run -0 "$step" --help
    expect_output "Usage: steps/${step##*/} " "Example: "
  done
  run -1 "$OSSICLE_ROOT/steps/make_fbank.sh" data
  expect_output "a recipe's folder"
}

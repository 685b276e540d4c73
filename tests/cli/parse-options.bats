#!/usr/bin/env bats
# shellcheck disable=SC2016 # Dollar signs are meant to reach the script as text.

load common

setup() {
  enter_recipe_folder "$BATS_TEST_TMPDIR/recipe"
  cat >step.sh <<'END'
set -euo pipefail
usage="Usage: step.sh DIR"
num_jobs=4
label=
add_deltas=true
. utils/parse_options.sh
printf '[%s]' "$num_jobs" "$label" "$add_deltas" "$@"
END
}

@test "defaults stand when there are no arguments" {
  run -0 bash step.sh
  [ "$output" = "[4][][true]" ]
}

@test "options set variables, in either form, and stop at the first positional" {
  run -0 bash step.sh --num-jobs 8 --add_deltas=false "a b" --label x
  [ "$output" = "[8][][false][a b][--label][x]" ]
  run -0 bash step.sh --label=a=b -- --num-jobs
  [ "$output" = "[4][a=b][true][--num-jobs]" ]
}

@test "quotes, dollars, semicolons and spaces in a value stay text" {
  local value='it'\''s  "$HOME"; $(touch ran) `touch ran` \n %s *'
  run -0 bash step.sh --label "$value"
  [ "$output" = "[4][$value][true]" ]
  [ ! -e ran ]
}

@test "the command line overrides a configuration file, wherever --config stands" {
  printf '\xef\xbb\xbfnum_jobs=2\r\n# a comment\rlabel="a b"\r\n' >step.conf
  run -0 bash step.sh --num-jobs 9 --config step.conf
  [ "$output" = "[9][a b][true]" ]
  run -0 bash step.sh --config step.conf
  [ "$output" = "[2][a b][true]" ]
}

@test "a configuration file that is missing, or meant for a program, is refused" {
  run -1 bash step.sh --config none.conf
  expect_output "cannot read the configuration file none.conf"
  write_lines fbank.conf '--num-mel-bins=40'
  run -1 bash step.sh --config fbank.conf
  expect_output "fbank.conf holds a program's options"
}

@test "a configuration as people type and save it is honoured" {
  printf '%s\r\n' 'num-jobs = 2' "label='é b' # why" 'add_deltas= False' | iconv -f UTF-8 -t UTF-16 >step.conf
  run -0 bash step.sh --config step.conf
  [ "$output" = "[2][é b][false]" ]
  run -0 bash step.sh --config step.conf --add-deltas TRUE
  [ "$output" = "[2][é b][true]" ]
}

@test "a configuration may have helpers, conditions and an environment" {
  write_lines step.conf base=3 name=x 'num_jobs=$((2 * base))' 'label=${name}y' 'export OMP_X=1' \
    '[ -f none ] && num_jobs=1'
  run -0 bash step.sh --config step.conf
  [ "$output" = "[6][xy][true]" ]
}

@test "a line of a configuration that would have no effect is refused, with or without set -e" {
  sed 1d step.sh >lax.sh
  refused() {
    write_lines step.conf "${@:2}" num_jobs=3
    for script in step.sh lax.sh; do
      run -1 bash "$script" --config step.conf
      expect_output step.conf "$1"
    done
  }
  refused "no option --num-job." num_job=2 '# not $num_job' 'label=$num_jobs'
  refused "no option --NUM-JOBS" NUM_JOBS=2
  refused 'add_deltas takes true or false, not "yes"' add_deltas=yes
  refused 'cannot run "label=two words"' 'label=two words'
  refused 'cannot run "label: x"' 'label: x'
  refused "is not a shell file: line" "label=it's"
  refused "step.conf:2: this line is not UTF-8" '' $'label=caf\xe9'
}

@test "read_text gives plain lines of UTF-8, across its blocks" {
  perl -CO -e 'print "$_ \x{e9}\x{4f60}\x{1f600}\n" . "\n" x ($_ % 2) for 1 .. 40000' >clean
  sed 's/$/\r/' clean | iconv -f UTF-8 -t UTF-16 >little
  { printf '\xfe\xff' && tr '\n' '\r' <clean | iconv -f UTF-8 -t UTF-16BE; } >big
  { printf '\xef\xbb\xbf' && head -c -1 clean; } >marked
  for file in clean little big marked; do
    bash -c '. utils/common.sh; cd /; read_text' <"$file" | cmp - clean
  done
  printf 'caf\xe9' >>clean
  run -1 bash -c '. utils/common.sh; read_text clean >/dev/null'
  expect_output "clean:60001: this line is not UTF-8"
}

@test "unknown options, missing values and non-booleans are named" {
  run -1 bash step.sh --num-job 2
  expect_output "ERROR (step.sh) there is no option --num-job"
  run -1 bash step.sh '--label[$(touch ran)]' 2
  [ ! -e ran ]
  run -1 bash step.sh --label
  expect_output "--label needs a value"
  run -1 bash step.sh --add-deltas data/train
  expect_output '--add-deltas takes true or false, not "data/train"'
}

@test "every utility answers --help, and shows its usage when it lacks arguments" {
  local script
  for script in utils/*.sh utils/*.pl; do
    [ -x "$script" ] || continue
    run -0 "$script" --help
    expect_output "Usage:" "${script#utils/}"
  done
  run -1 utils/fix_data_dir.sh
  expect_output "Usage: utils/fix_data_dir.sh"
}

@test "require_files names every missing file" {
  run -1 bash -c '. utils/common.sh; require_files "no such" path.sh other; echo went on'
  expect_output "cannot find no such, other."
  [[ $output != *"went on"* ]]
}

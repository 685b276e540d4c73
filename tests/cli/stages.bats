#!/usr/bin/env bats
# What a recipe redoes, refuses and waits for. Its stages here only join files.
# shellcheck disable=SC2016 # Dollar signs are meant for the recipe.
# shellcheck disable=SC2154 # start_launcher sets $launcher.

load common
load launchers

setup() {
  enter_recipe_folder
  cp "$OSSICLE_ROOT/egs/an4/cmd.sh" .
  write_lines corpus/part/words.txt words
  write_lines conf/base.conf --size=1
  write_lines conf/model.conf --config=conf/base.conf
  write_lines lm.txt lm
  touch train.sh ran
  cat >run_ctc.sh <<'END'
#!/usr/bin/env bash
set -euo pipefail
cd "$(dirname "$0")"
usage=Usage corpus= order=3
. utils/lib/recipe.sh
anchor_paths corpus
dir=exp/seed$seed
if begin_stage 0 Data data --corpus; then
  mkdir -p data && cat "$corpus"/*/*.txt >data/text && echo data >>ran
  end_stage data/text
fi
if begin_stage 1 Graph data --order lm.txt data/text; then
  echo graph >>ran
  cat lm.txt data/text >data/graph
  [[ ! -e crash ]]
  end_stage data/graph
fi
begin_experiment "$dir"
if begin_stage 2 Train "$dir" conf/model.conf data/text; then
  utils/run.pl "$dir/log" bash train.sh "$seed"
  cp data/text "$dir/model"
  end_stage
fi
echo "jobs: $nj"
END
  chmod +x run_ctc.sh
}

recipe() { ./run_ctc.sh --corpus corpus "$@"; }

# expect_stages NAME...: those ran since the last call.
expect_stages() {
  [ "$(xargs <ran)" = "$*" ]
  : >ran
}

@test "a stage runs again only if its inputs, options, commands or outputs differ" {
  recipe
  expect_stages data graph
  touch corpus/part/words.txt lm.txt
  recipe
  expect_stages
  echo more >>lm.txt
  recipe
  expect_stages graph
  recipe --order 4
  expect_stages graph
  sed -i 's/cat lm.txt/cat lm.txt lm.txt/' run_ctc.sh
  recipe --order 4
  expect_stages graph
  rm data/graph
  recipe --order 4
  expect_stages graph
  echo notes >corpus/README
  recipe --order 4
  expect_stages data
  echo new >corpus/part/zz.txt
  recipe --order 4
  expect_stages data graph
  expect_lines exp/seed1/model words new
}

@test "--stage cannot skip a stage whose inputs have changed, or that was cut short" {
  recipe --order 4
  ./run_ctc.sh --stage 3
  run -1 ./run_ctc.sh --stage 3 --order 3
  expect_output 'skips stage 1, but --order has changed' 'with --stage 1.'
  echo --size=2 >conf/base.conf
  run -1 ./run_ctc.sh --stage 3
  expect_output 'conf/model.conf has changed' 'with --stage 2.'
  ./run_ctc.sh --stage 2

  echo more >>corpus/part/words.txt
  run -1 ./run_ctc.sh --stage 1
  expect_output "$PWD/corpus has changed"
  mv corpus other
  ./run_ctc.sh --stage 2
  run -1 ./run_ctc.sh --stage 2 --corpus other
  expect_output "$PWD/other has changed"

  touch crash
  run -1 ./run_ctc.sh --stage 1
  run -1 ./run_ctc.sh --stage 2 --order 4
  expect_output 'stage 1, which did not finish'
}

@test "--stage is decimal and must exist, and --nj sets the jobs" {
  for stage in 4 08 -1 1.5 '' 18446744073709551616; do
    run -1 recipe --stage "$stage"
    expect_output "--stage takes a number from 0 to 3"
  done
  [ ! -e exp ]
  recipe --stage 00 --nj 7 --num-threads 2 | expect_lines - 'jobs: 7'
  expect_stages data graph
  recipe --stage 03 --num-threads 2 | expect_lines - 'jobs: 2'
}

@test "two seeds train side by side, and a run that must change their data waits" {
  write_lines train.sh 'touch "started$1"' 'until [[ -e go ]]; do sleep 0.1; done'
  local runs=()
  for seed in 1 2; do
    recipe --seed $seed &>"out$seed" 3>&- &
    runs+=($!)
  done
  eventually test -e started1 -a -e started2
  expect_stages data graph
  echo other >corpus/part/words.txt
  start_launcher recipe --seed 3
  eventually grep -q 'waits for it' messages
  expect_lines data/text words
  touch go
  for run in "${runs[@]}" "$launcher"; do wait "$run"; done
  cat exp/seed{1,2,3}/model | expect_lines - words words other
}

@test "TERM to the recipe alone ends its jobs before it returns" {
  write_lines train.sh 'trap "sleep 0.5; exit" TERM' 'echo $$ >job' 'while :; do sleep 0.1; done'
  start_launcher ./run_ctc.sh --corpus corpus
  eventually test -s job
  kill -TERM "$launcher"
  expect_launcher_status 143
  has_ended "$(<job)"
}

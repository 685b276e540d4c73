#!/usr/bin/env bats
# The package managers here are stand-ins, on a PATH that holds no real one.
# shellcheck disable=SC2016 # Dollar signs are meant for the stand-ins.

load common

setup() {
  enter_recipe_folder "$BATS_TEST_TMPDIR/recipe"
  mkdir bin
  local tool
  for tool in bash env dirname realpath mkdir rm touch flock sed tr; do
    ln -s "$(command -v "$tool")" bin
  done
}

# stand_in NAME LINE...
stand_in() {
  write_lines "bin/$1" '#!/usr/bin/env bash' "${@:2}"
  chmod +x "bin/$1"
}

tool() {
  env -u OSSICLE_INSTALL_DEPS PATH="$PWD/bin" OSSICLE_PEERS="$PWD/peers" \
    "$OSSICLE_ROOT/tools/$1.sh" "${@:2}"
}

# A Debian machine whose package lists are old, for a user of that id.
pretend_debian() {
  stand_in id "echo $1"
  stand_in dpkg-query 'echo "installed renamed other, asterisk-core-sounds-en (= 1) "' \
    'echo "installed asterisk-core-sounds-en-wav  "' 'echo "config-files pocketsphinx-en-us  "'
  stand_in apt-get 'echo "${*: -1}" >>calls' '[[ $* == *update ]] && touch updated; [[ -e updated ]]'
}

@test "only missing packages are installed, after an update if that is needed" {
  pretend_debian 0
  run -0 tool install-deps demo
  expect_output "with apt: pocketsphinx-en-us"
  expect_lines calls pocketsphinx-en-us update pocketsphinx-en-us
}

@test "nothing is said or run when nothing is missing" {
  pretend_debian 0
  echo 'echo "installed pocketsphinx-en-us  "' >>bin/dpkg-query
  run -0 tool install-deps demo
  [ -z "$output" ]
  [ ! -e calls ]
}

@test "an ordinary user goes through sudo, or is told what to ask for" {
  pretend_debian 1000
  run -1 tool install-deps demo
  expect_output "apt-get install pocketsphinx-en-us"
  stand_in sudo 'touch through-sudo; "$@"'
  tool install-deps demo
  [ -e through-sudo ]
}

@test "a release without sctk still gets the other packages" {
  pretend_debian 0
  stand_in apt-cache 'exit 100'
  stand_in apt-get '[[ $* != *sctk* ]] || exit 100; echo "${*: -1}" >>calls'
  run -0 tool install-deps demo interop
  expect_output "no package sctk"
  expect_lines calls update pocketsphinx-en-us
  stand_in apt-cache 'echo "Package: sctk"'
  run -1 tool install-deps demo interop
}

@test "CMake refuses a library that is too old, by name" {
  write_lines pc/libhwy.pc 'Name: hwy' 'Description: none' 'Version: 0.16.0'
  PKG_CONFIG_PATH=$PWD/pc run -1 cmake -S "$OSSICLE_ROOT/src" -B build -G Ninja
  expect_output "Highway 0.16.0 is too old" conda-forge
}

@test "a system without apt gets a list" {
  run -0 tool install-deps build test
  expect_output "no apt" libfst-dev bats
}

@test "a peer is installed once, and only its prefix goes to the standard output" {
  stand_in conda 'echo noise; echo called >>calls' \
    'until [[ $1 == --prefix ]]; do shift; done; mkdir "$2"'
  run -1 tool install-peer --prefix-only kaldi
  [ "$(tool install-peer kaldi)" = "$(pwd -P)/peers/kaldi" ]
  [ "$(tool install-peer kaldi)" = "$(pwd -P)/peers/kaldi" ]
  expect_lines calls called
}

@test "a peer that cannot be installed is reported, and never taken for complete" {
  run -1 tool install-peer kaldi
  expect_output "none of micromamba, mamba and conda" "cannot install kaldi"
  stand_in micromamba 'mkdir -p peers/kaldi/bin; exit 1'
  run -1 tool install-peer kaldi
  [ ! -e peers/kaldi ]
}

@test "an installed peer gains the packages that it lacks, and survives a failure to add them" {
  mkdir -p peers/pytorch
  touch peers/pytorch/{.ossicle-complete,kept}
  stand_in conda 'exit 1'
  run -1 tool install-peer pytorch
  tool install-peer --prefix-only pytorch
  stand_in conda 'echo "$1 ${*: -1}" >>calls'
  tool install-peer pytorch
  tool install-peer pytorch
  expect_lines calls "install safetensors"
  [ -e peers/pytorch/kept ]
}

#!/usr/bin/env bash
# Installed as bin/ossicle. It is the one name that a package puts on the PATH, since many of the
# programs have the names of Kaldi's.
set -euo pipefail
bin=$(dirname "$(realpath "$0")")
share=${bin%/*}/share/ossicle

usage="Usage: ossicle PROGRAM [ARGUMENT...]
Runs one of Ossicle's programs, or a script of its utils or steps folder, whatever else has that name.
  ossicle new_recipe.sh --from prompts demo && demo/run_ctc.sh
  ossicle transcribe --graph=demo/exp/graph demo/exp/final.nnet speech.wav
  ossicle evaluate_model.sh hf:nvidia/parakeet-ctc-0.6b test.csv results
The programs are in $bin, which you may put on your PATH instead.
The manual and the recipes are in $share."

case ${1-} in
  '') echo "$usage" >&2 && exit 1 ;;
  --help | -h) echo "$usage" && exit 0 ;;
  --version) set -- train-ctc --version ;;
esac
export PATH=$bin:$PATH
for program in "$bin/$1" "$share"/{utils,steps}/"$1"; do
  [[ ! -f $program || ! -x $program ]] || exec "$program" "${@:2}"
done
echo "ERROR (ossicle) there is no program $1 in $bin, $share/utils or $share/steps." >&2
exit 1

# shellcheck shell=bash
# What every run_ctc.sh shares. Set $usage and the defaults of the recipe's own options, then source
# this file from the recipe's folder. It adds the common options, and reads the command line.
# shellcheck disable=SC2034,SC2154

usage+="
  --stage N         start at: 0 the data, 1 the graph, 2 features, 3 training, 4 decoding (default: 0)
  --seed N          of the weights, batches and augmentation (default: 1)
  --num-gpus N      train on N GPUs (default: 0, the CPU, unless cmd.sh's cuda_cmd asks for a GPU)
  --num-ranks N     train in N ranks on CPUs (default: 1)
  --num-threads N   threads of each rank (default: by the cores)
  --nj N            jobs for features and decoding (default: --num-threads, or this machine's cores)
Running it again redoes only what has changed. cmd.sh says whether the jobs run on this machine, under
Grid Engine or under Slurm."

stage=0
seed=1
num_gpus=
num_ranks=1
num_threads=
nj=
_callers_folder=${OLDPWD:-$PWD}
_command_line=" ${*//_/-} "

# shellcheck source=/dev/null
. ./cmd.sh
# shellcheck source=/dev/null
. ./path.sh
# shellcheck source=utils/parse_options.sh
. utils/parse_options.sh
# shellcheck source=utils/lib/processes.sh
. utils/lib/processes.sh
# shellcheck source=utils/lib/stages.sh
. utils/lib/stages.sh
(($# == 0)) || die_with_usage
check_stage_option
[[ ${num_gpus:-0} == 0 ]] || require_count --num-gpus "$num_gpus"
require_count --num-ranks "$num_ranks"
[[ -z $num_threads ]] || require_count --num-threads "$num_threads"
require_count --nj "${nj:=${num_threads:-$(utils/lib/usable_cores.sh)}}"
command -v train-ctc >/dev/null ||
  die "the toolkit's programs are not on the PATH. Build them with make, or mend path.sh."

trap stop_children EXIT
# A scheduler's warning reaches the trainer too, which must be left to save its checkpoint.
trap 'exit 75' USR1 USR2
enter_recipe

# anchor_paths VARIABLE...: a recipe changes to its own folder, but these name the caller's files.
anchor_paths() {
  local name
  for name; do
    [[ -z ${!name} || ${!name} == /* ]] || printf -v "$name" %s "$_callers_folder/${!name}"
  done
}

# make_features DATA-DIR...
make_features() {
  local data
  for data; do
    steps/make_fbank.sh --cmd "$train_cmd" --nj "$nj" "$data"
    steps/compute_cmvn_stats.sh "$data"
  done
}

# train_network CONFIG TRAIN-DATA VALID-DATA EXP-DIR: trains as the common options say, and points
# exp/final.nnet to the result.
train_network() {
  steps/train_ctc_parallel.sh --cmd "$cuda_cmd" --num-gpus "$num_gpus" --num-ranks "$num_ranks" \
    --num-threads "${num_threads:-auto}" --seed "$seed" --train-config "$@"
  ln -sf "${4#exp/}/final.nnet" exp/final.nnet
}

# evaluate_network [OPTION...] GRAPH-DIR DEV-DATA TEST-DATA EXP-DIR
evaluate_network() {
  steps/evaluate_ctc.sh --cmd "$decode_cmd" --nj "$nj" --decode-config conf/decode.conf "$@"
}

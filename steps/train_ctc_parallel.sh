#!/usr/bin/env bash
# Trains a network to the end, in one job that is submitted as often as it takes. See --help.
set -euo pipefail

usage="Usage: steps/train_ctc_parallel.sh [OPTION...] TRAIN-DATA VALID-DATA EXP-DIR
Trains EXP-DIR/nnet.proto on EXP-DIR/labels.tr.gz, validates it on labels.cv.gz, and writes
EXP-DIR/final.nnet. steps/prepare_ctc.sh makes those inputs. A job that stops unfinished, as before a
time limit or when it loses a host, is submitted again. After any other end, the same command carries
on from the newest checkpoint in EXP-DIR/nnet. If the data or the settings have changed so that it
cannot, the earlier run moves to EXP-DIR/previous.N, and training starts afresh.
  --train-config FILE   options for the trainer; they replace all of the defaults below with
                        those of train-ctc
  --seed N              of the initial weights, batches and augmentation (default: 777)
  --init-model MODEL    start from this file, transformers folder or hf:OWNER/NAME, not nnet.proto
  --fine-tune MODEL     the same, with the units changed to those of EXP-DIR/units.txt
  --from-audio BOOL     read wav.scp and segments, and compute the features in the trainer (default:
                        true if there is no feats.scp, the model is a published one, or
                        --train-config asks for audio, noise, reverberation or the telephone band)
  --feature-config FILE a feats.conf, for audio and a model that has none (default: that of
                        TRAIN-DATA, or else filterbanks as conf/fbank.conf says)
  --num-gpus N          train on N GPUs, with a rank on each; 0 is the CPU (default: 0, or one for
                        each rank if --cmd asks for a GPU)
  --num-ranks N         train in N ranks on CPUs (default: 1)
  --num-threads N       of each rank (default: 1, or auto on GPUs). auto divides this machine's
                        cores among the ranks under run.pl; on other hosts it is 1, or 4 on GPUs
  --cmd COMMAND         the job launcher (default: utils/run.pl)
These go to train-ctc-parallel when given, and override --train-config:
  --sync  --sync-period  --block-momentum  --batch-size  --sync-timeout  --use-nccl  --accumulate
  --precision  --freeze  --criterion  --adapter-rank  --recompute  --verbose  --allow-untrained
  --allow-changed-settings  --ignore-eesen-dropout
EESEN's options, with its defaults. One that is given overrides --train-config.
  --num-sequence 5  --valid-num-sequence 10  --frame-num-limit 1000000  --sort-by-len true
  --learn-rate 1e-4  --momentum 0.9  --max-iters 25  --min-iters 0  --min-len 0
  --start-halving-inc 0.5  --end-halving-inc 0.1  --halving-factor 0.5  --halving-after-epoch 1
  --norm-vars true  --add-deltas true  --report-step 100
  --feats-tmpdir DIR    read the features from a copy there, unless --copy-feats is false
These have no effect: --start-epoch-num and --train-tool.
Example: steps/train_ctc_parallel.sh --train-config conf/train.conf data/train data/dev exp/blstm"

train_config=
seed=777
init_model=
fine_tune=
from_audio=
feature_config=
num_threads=
num_gpus=
num_ranks=1
cmd=utils/run.pl
feats_tmpdir=
copy_feats=true
trainer_options=(accumulate precision freeze criterion adapter_rank recompute verbose allow_untrained
  allow_changed_settings ignore_eesen_dropout)
rank_options=(sync sync_period block_momentum batch_size sync_timeout use_nccl)

# The variable, train-ctc's option, and EESEN's default.
eesen_options=(
  'num_sequence num-sequence 5' 'valid_num_sequence valid-num-sequence 10'
  'frame_num_limit frame-limit 1000000' 'sort_by_len batch-order true'
  'learn_rate learn-rate 1e-4' 'momentum momentum 0.9' 'max_iters num-epochs 25'
  'min_iters min-epochs 0' 'min_len min-frames 0' 'start_halving_inc start-halving-inc 0.5'
  'end_halving_inc end-halving-inc 0.1' 'halving_factor halving-factor 0.5'
  'halving_after_epoch halving-after-epoch 1' 'norm_vars norm-vars true'
  'add_deltas delta-order true' 'report_step report-step 100'
)
for variable in "${eesen_options[@]%% *}" "${trainer_options[@]}" "${rank_options[@]}" \
  start_epoch_num train_tool; do
  declare "$variable="
done

# shellcheck source=steps/lib/step.sh
. "$(dirname "$0")/lib/step.sh"
# shellcheck source=steps/lib/experiment.sh
. steps/lib/experiment.sh
# shellcheck source=steps/lib/training_data.sh
. steps/lib/training_data.sh
(($# == 3)) || die_with_usage
train=$1 valid=$2 dir=$3

gpus_per_rank=0 use_gpu=no
require_count --num-ranks "$num_ranks"
[[ ! $cmd =~ gpu[\ =:][1-9] ]] || : "${num_gpus:=$num_ranks}"
if [[ ${num_gpus:-0} != 0 ]]; then
  require_count --num-gpus "$num_gpus"
  ((num_ranks == 1 || num_ranks == num_gpus)) ||
    die "--num-gpus $num_gpus puts one rank on each GPU. Leave out --num-ranks $num_ranks."
  num_ranks=$num_gpus gpus_per_rank=1 use_gpu=yes num_threads=${num_threads:-auto}
fi
if [[ $num_threads == auto && $cmd == *run.pl* && ($cmd != *--hosts* || $num_ranks == 1) ]]; then
  cores=$(utils/lib/usable_cores.sh)
  num_threads=$((cores > num_ranks ? cores / num_ranks : 1))
elif [[ $num_threads == auto ]]; then
  num_threads=$((gpus_per_rank ? THREADS_FOR_A_GPU : 1))
fi
require_count --num-threads "${num_threads:=1}"
if [[ -n $fine_tune ]]; then
  [[ -z $init_model ]] || die "--fine-tune names the model to start from. Leave out --init-model."
  require_files "$dir/units.txt"
  init_model=$fine_tune
fi
require_files "$dir"/labels.{tr,cv}.gz ${train_config:+"$train_config"}
[[ $init_model == hf:* || -d ${init_model%:*} ]] || require_files "${init_model:-$dir/nnet.proto}"
for output in "$dir"/{final.nnet{,.old},nnet/{new-units.nnet,epoch-*.ckpt}}; do
  [[ ! $init_model -ef $output ]] ||
    die "the initial model $init_model would be lost, as this run replaces $output. Train in another" \
      "directory. Or copy it to $dir/init.nnet, give that, and remove any earlier run's $dir/nnet."
done
model_info=
[[ -z $init_model ]] || describe_model "$init_model"
choose_training_data
require_current_labels "$dir"

trainer='train-ctc-parallel'
command -v "$trainer" >/dev/null || trainer='train-ctc'
lacking="needs train-ctc-parallel, which is built only with Open MPI. Install that, and run make."
[[ $trainer != train-ctc || $num_ranks == 1 ]] || die "training in $num_ranks ranks $lacking"

if [[ -n $train_config ]]; then
  options=(--config=steps/lib/train_defaults.conf "--config=$train_config")
else
  options=(--schedule=halving --best-by=accuracy)
  [[ -n $fine_tune ]] || options+=(--cmvn=speaker)
fi
for entry in "${eesen_options[@]}"; do
  read -r variable option default <<<"$entry"
  value=${!variable}
  # A model to fine-tune keeps the pipeline that it learnt with.
  [[ -z $fine_tune || ($variable != norm_vars && $variable != add_deltas) ]] || default=
  [[ -n $value || -n $train_config ]] || value=$default
  case $option=$value in
    *=) continue ;;
    batch-order=true) value=length ;;
    batch-order=false) value=input ;;
    delta-order=true) value=2 ;;
    delta-order=false) value=0 ;;
  esac
  options+=("--$option=$value")
done
for variable in "${rank_options[@]}"; do
  [[ -n ${!variable} ]] || continue
  [[ $trainer != train-ctc ]] || die "--${variable//_/-} $lacking"
  options+=("--${variable//_/-}=${!variable}")
done
for variable in "${trainer_options[@]}"; do
  [[ -z ${!variable} ]] || options+=("--${variable//_/-}=${!variable}")
done
# EESEN takes a template for mktemp, such as exp/blstm/XXXXX.
[[ $feats_tmpdir != *XXX ]] || feats_tmpdir=$(dirname "$feats_tmpdir")
if $copy_feats && [[ -n $feats_tmpdir ]]; then options+=("--cache-dir=$feats_tmpdir"); fi

keep_private "$dir"/{final.nnet,labels.tr.gz} {"$train","$valid"}/"$table" ${init_model:+"$init_model"}
lock_experiment "$dir"
mkdir -p "$dir/nnet"
make_work_dir "$dir" training
add_training_data_options
[[ ! -f $dir/units.txt ]] || options+=("--units=$dir/units.txt")

if [[ -z $init_model ]]; then
  init_model=$dir/nnet/nnet.iter0
  net-initialize --print-args=false --seed="$seed" "$dir/nnet.proto" "$init_model"
elif [[ -n $fine_tune ]]; then
  init_model=$dir/nnet/new-units.nnet
  net-change-units --print-args=false --seed="$seed" "$dir/units.txt" "$fine_tune" "$init_model" ||
    die "$fine_tune cannot be fine-tuned. If it lacks its units, net-copy --units adds them."
fi

# From here on, a final.nnet proves that this run has finished.
[[ ! -e $dir/final.nnet ]] || mv --backup=numbered "$dir"/final.nnet{,.old}

run_job() {
  # The logs of earlier starts are kept, as train.log.~N~.
  [[ ! -f $dir/log/train.log ]] || cp --backup=numbered /dev/null "$dir/log/train.log"
  run_jobs --follow true --resumable true --num-ranks "$num_ranks" \
    --num-threads "$num_threads" --gpu "$gpus_per_rank" "$dir/log/train.log" \
    "$trainer" --print-args=false "${options[@]}" --seed="$seed" --num-threads="$num_threads" \
    --use-gpu="$use_gpu" --num-ranks="$num_ranks" "--checkpoint-dir=$dir/nnet" \
    "--metrics=$dir/metrics.jsonl" "--valid-feats=scp:$work/valid/$table" \
    "--valid-labels=ark:$dir/labels.cv.gz" \
    "scp:$work/train/$table" "ark:$dir/labels.tr.gz" "$init_model" "$dir/final.nnet"
}

# Checkpoints are named for their place in the run.
newest_checkpoint() { printf '%s\n' "$dir"/nnet/epoch-*.ckpt | LC_ALL=C sort | tail -n 1; }

# The ranks may notice a dead host or link before the scheduler does, and their launcher then reports
# a plain failure. A job that was requeued has several runs in its log, and a cancelled one no end.
lost_a_rank() {
  LC_ALL=C awk '/^# Running on / { lost = 0 }
    /^ERROR .*(raise --sync-timeout|at a sum among the GPUs)/ { lost = 1 }
    /^# Ended / { ended = 1 } END { exit !(lost && ended) }' "$dir/log/train.log"
}

readonly unfinished=75 most_idle_starts=3
# A warning that reaches this script too is for a job that holds the whole recipe. Let the trainer
# save its checkpoint, and start no other.
trap 'exit "$unfinished"' USR1 USR2
idle_starts=0 is_first_start=true
reached=$(newest_checkpoint)
until run_job; do
  status=$?
  if $is_first_start && grep -aqs '^ERROR .*it is of a run with ' "$dir/log/train.log"; then
    previous=$(set_aside_run "$dir")
    echo "That error needs no action: the earlier run and its results have moved to $previous, and" \
      "training starts afresh." >&2
    is_first_start=false reached=$(newest_checkpoint)
    continue
  fi
  if ((status != unfinished)); then
    lost_a_rank || die "training failed. See $dir/log/train.log."
    echo "A rank stopped answering, perhaps with its host or its link." >&2
  fi
  is_first_start=false
  began=$reached
  reached=$(newest_checkpoint)
  if [[ $reached == "$began" ]]; then ((++idle_starts)); else idle_starts=0; fi
  ((idle_starts < most_idle_starts)) ||
    die "$idle_starts jobs in a row were stopped before they saved any progress. If they ran out" \
      "of time, give them more --time in cmd.sh, or lower the trainer's --checkpoint-interval. If they" \
      "lost a rank, check its host and the network. See $dir/log/train.log."
  echo "Training is unfinished, so the job starts again." >&2
done
# NFS may still remember that there was no final.nnet, until the folder changes.
touch "$dir"
keep_unchanged_model "$dir"

# The model holds all of this. Scripts written for EESEN look for it in files.
describe_model "$dir/final.nnet"
echo " $(model_field label-counts)" >"$dir/label.counts"
if [[ $(model_field pipeline) == *--norm-vars=true* ]]; then echo true; else echo false; fi >"$dir/norm_vars"
if [[ $(model_field pipeline) == *--delta-order=0* ]]; then echo false; else echo true; fi >"$dir/add_deltas"

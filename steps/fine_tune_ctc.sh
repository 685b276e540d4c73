#!/usr/bin/env bash
set -euo pipefail

usage="Usage: steps/fine_tune_ctc.sh [OPTION...] MODEL LANG-DIR TRAIN-DATA VALID-DATA EXP-DIR
Gives MODEL the units of LANG-DIR, trains it on TRAIN-DATA, and writes EXP-DIR/final.nnet. It chooses the
learning rate, epochs, batches and adapters by the size of the model, how many of its units are new, and
the amount of speech, and lists them in EXP-DIR/train.conf. MODEL is a model file, a folder as
transformers saves it, or hf:OWNER/NAME. Unless it is a published one, the data directories need the
features of steps/make_model_feats.sh. The same command carries on from the newest checkpoint.
  --train-config FILE   options for the trainer, which override those that are chosen
  --seed N              of new weights, batches and augmentation (default: 777)
These go to steps/train_ctc_parallel.sh: --num-gpus  --num-ranks  --num-threads  --cmd
Example: steps/fine_tune_ctc.sh hf:facebook/wav2vec2-base-960h data/lang data/train data/dev exp/tuned"

train_config=
seed=777
num_gpus=
num_ranks=1
num_threads=
cmd=utils/run.pl

# shellcheck source=steps/lib/step.sh
. "$(dirname "$0")/lib/step.sh"
# shellcheck source=steps/lib/fine_tuning.sh
. steps/lib/fine_tuning.sh
(($# == 5)) || die_with_usage
model=$1 lang=$2 train=$3 valid=$4 dir=$5
require_files "$train/wav.scp" ${train_config:+"$train_config"}
[[ ! $(dirname "$(realpath --canonicalize-missing "$model")") -ef $dir ]] ||
  die "$model is in $dir, whose models this run replaces. Train in another directory."
[[ ! $train_config -ef $dir/train.conf ]] || die "this step writes $train_config. Give a copy of it."

# Below the first size, a network was trained on little, and has much to learn. Above the second, its
# gradients and the optimiser's moments would not fit in 12 GB.
readonly SMALL_MODEL=30000000 LARGE_MODEL=200000000

# configured NAME: prints the count that --train-config gives an option, for the choices that depend on it.
configured() {
  [[ -z $train_config ]] ||
    read_text "$train_config" | sed -nE "s/^\s*--${1//-/[-_]}\s*=\s*[\"']?([0-9]+).*/\1/p" | tail -n 1
}

# list_durations: prints each training utterance's length in seconds.
list_durations() {
  if [[ -f $train/segments ]]; then
    read_text "$train/segments" | LC_ALL=C awk '$4 > $3 { print $4 - $3 }'
  else
    wav-to-duration --print-args=false "scp,p:$train/wav.scp" ark,t:- | cut -d ' ' -f 2
  fi
}

# choose_schedule: prints the options that depend on the amount of speech. A run hears $least_hours of
# it, and a batch grows from 10 s with the root of the corpus, so a small one still makes many updates.
choose_schedule() {
  list_durations | LC_ALL=C awk -v least_hours="$least_hours" -v least_epochs="$least_epochs" \
    -v epochs="$(configured num-epochs)" -v head_share="$head_share" \
    -v frame_rate="$(model_field frame-rate | cut -d ' ' -f 1)" '
    function clamp(x, low, high) { return x < low ? low : x > high ? high : x }
    { seconds += $1 }
    END {
      if (seconds == 0) exit 1
      hours = seconds / 3600
      if (epochs == "") epochs = int(clamp(least_hours / hours, least_epochs, 40) + 0.5)
      batch_seconds = clamp(10 * sqrt(hours), 10, 60)
      printf "--num-epochs=%d\n--warmup-epochs=%.3g\n", epochs, 0.1 * epochs
      if (head_share) printf "--freeze-epochs=%.3g\n", head_share * epochs
      printf "--num-sequence=%d\n", clamp(batch_seconds * NR / seconds + 0.5, 1, 64)
      printf "--frame-limit=%d\n", frame_rate * clamp(2 * batch_seconds, 40, 60)
    }' || die "no recording of $train can be read."
}

# choose_settings: prints the trainer's options for the described model.
choose_settings() {
  local weights rank learn_rate=5e-5 least_hours=2.5 least_epochs=4 head_share=0
  weights=$(model_field num-weights) rank=$(configured adapter-rank)
  if $has_new_head; then learn_rate=2e-4 least_hours=4.5 least_epochs=10 head_share=0.05; fi
  if ((weights < SMALL_MODEL)); then
    learn_rate=1e-3 least_hours=10 least_epochs=10
  elif ((weights > LARGE_MODEL)); then
    printf '%s\n' "--adapter-rank=${rank:=16}" --recompute=true
  fi
  [[ $rank != *[1-9]* ]] || ((weights < SMALL_MODEL)) || learn_rate=3e-4
  ! grep -qE '^ *[0-9]+ <(Attention|TransformerBlock|ConformerBlock)>' <<<"$model_info" ||
    printf '%s\n' --freeze=front-end --precision=auto
  # Cepstra have no bands to stretch or mask.
  if [[ $(model_field features) == '# mfcc'* ]]; then
    echo --perturb-tempo=0.1
  else
    printf '%s\n' --perturb-speed=0.1 --freq-masks=1
  fi
  echo "--learn-rate=$learn_rate"
  choose_schedule
}

describe_source "$model"
from_audio= # The training step then reads audio if the settings need it, as noise does.
! needs_audio || from_audio=true
steps/prepare_ctc.sh --topology-config '' "$lang" "$train" "$valid" "$dir"
# They say which model won, and one of the two is about to change.
rm -f "$dir"/{best.nnet,comparison.txt}

# A new output layer has far to go, at a rate that is meant to move the other layers only a little.
init=$dir/nnet/nnet.iter0
mkdir -p "$dir/nnet"
change_units --seed="$seed" --block-dropout=0.1 --output-rate-factor=1 "$dir/units.txt" "$model" "$init"
has_new_head=false
((units_new < units_kept)) || has_new_head=true
if $has_new_head && (($(model_field num-weights) >= SMALL_MODEL)); then
  change_units --seed="$seed" --block-dropout=0.1 --output-rate-factor=20 "$dir/units.txt" "$model" "$init"
fi
echo "Of the model's units, $units_kept are kept and $units_gone are gone, and $units_new are new." >&2

chosen=$(choose_settings)
echo "For this model and this much speech, the defaults are: ${chosen//$'\n'/ }" >&2
{
  echo "# steps/fine_tune_ctc.sh wrote this. What follows an option overrides it."
  echo --config=steps/lib/fine_tune_defaults.conf
  echo "$chosen"
  [[ -z $train_config ]] || read_text "$train_config"
} >"$dir/train.conf"

# A run that has learnt nothing still ends, and then loses to the model that it began with.
steps/train_ctc_parallel.sh --cmd "$cmd" --num-gpus "$num_gpus" --num-ranks "$num_ranks" \
  --num-threads "$num_threads" --seed "$seed" --from-audio "$from_audio" --allow-untrained true \
  --init-model "$init" --train-config "$dir/train.conf" "$train" "$valid" "$dir"

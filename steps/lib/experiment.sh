# shellcheck shell=bash
# Helpers for the steps that write an experiment directory.

# shellcheck source=steps/lib/model.sh
. steps/lib/model.sh

# lock_experiment EXP-DIR: dies if a run is training there. The trainer has a lock too, but by then
# its labels or its log would have been replaced. The wait is for a run that has just been killed.
lock_experiment() {
  local descriptor holder lock=$1/log/.train.lock
  mkdir -p "$1/log"
  exec {descriptor}>>"$lock"
  if ! try_lock --wait 3 "$descriptor"; then
    holder=$(<"$lock")
    die "another run is training in $1${holder:+ ($holder)}. Wait for it, or use another directory."
  fi
  # The other run may be on any host that shares the folder.
  echo "process $$ on $HOSTNAME" >"$lock"
}

# labels_checksum EXP-DIR
labels_checksum() {
  cat "$1"/labels.{tr,cv}.gz | cksum
}

# require_current_labels EXP-DIR: dies if the transcripts or the lexicon have changed since
# steps/prepare_ctc.sh made the labels. Labels that were made by other means pass.
require_current_labels() {
  local changed
  [[ -f $1/.labels.inputs && $(labels_checksum "$1") == "$(<"$1/.labels.checksum")" ]] || return 0
  changed=$(utils/lib/checksums.pl --changed "$1/.labels.inputs")
  [[ -z $changed ]] || die "the labels in $1 are out of date: ${changed%%$'\n'*} has changed since." \
    "Run steps/prepare_ctc.sh again."
}

# set_aside_run EXP-DIR: moves a run's checkpoints, its model and all that was made from the model to
# a new folder, EXP-DIR/previous.N, and prints that. A transcribe.conf is part of a format 1 model.
set_aside_run() {
  local number=1 folder file
  while [[ -e $1/previous.$number ]]; do ((++number)); done
  folder=$1/previous.$number
  mkdir -p "$folder/nnet"
  [[ ! -e $1/final.nnet.old ]] || mv "$1/final.nnet.old" "$folder/final.nnet"
  for file in "$1"/{metrics.jsonl,report.html,final.tuned.nnet,transcribe.conf,label.counts,norm_vars,add_deltas} \
    "$1"/*/{num_jobs,ali.gz}; do
    [[ ! -e $file ]] || case $file in
      */num_jobs | */ali.gz) mv "${file%/*}" "$folder" ;;
      *) mv "$file" "$folder" ;;
    esac
  done
  mv "$1"/nnet/epoch-*.ckpt* "$folder/nnet"
  printf '%s\n' "$folder"
}

# keep_unchanged_model EXP-DIR: the trainer writes final.nnet even if it had nothing left to do. The
# earlier file then takes its place again, as it may have been given settings since. What was tuned
# for other weights is set aside.
keep_unchanged_model() {
  local model=$1/final.nnet tuned=$1/final.tuned.nnet
  if [[ -f $model.old ]] && has_same_weights "$model.old" "$model"; then mv -f "$model"{.old,}; fi
  [[ ! -f $tuned ]] || has_same_weights "$tuned" "$model" || mv --backup=numbered "$tuned"{,.old}
}

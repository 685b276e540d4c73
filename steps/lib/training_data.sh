# shellcheck shell=bash
# How steps/train_ctc_parallel.sh gives $train and $valid to the trainer: as stored features, or as
# audio. These read and set the step's variables. Any initial model must have been described.
# shellcheck disable=SC2034,SC2154

# config_needs_audio CONFIG: whether those settings of the trainer do, or any that they include.
config_needs_audio() {
  local line value='[[:space:]]*=[[:space:]]*["'\'']?'
  local chance="(noise|reverb|telephone)[-_]prob${value}[0.]*[1-9]"
  local request="from[-_]audio(${value}[tT1]|[[:space:]]*(#|$))"
  local include="^[[:space:]]*--config$value([^#]*[^#[:space:]\"'])"
  # The trainer names a file that is missing, or that includes itself.
  [[ -f $1 ]] && ((${#FUNCNAME[@]} < 12)) || return 1
  while IFS= read -r line; do
    [[ ! $line =~ ^[[:space:]]*--($chance|$request) ]] || return 0
    if [[ $line =~ $include ]] && config_needs_audio "${BASH_REMATCH[1]}"; then return 0; fi
  done <<<"$(read_text "$1")"
  return 1
}

# choose_training_data: decides $from_audio, sets $table to the file that the trainer reads in each
# data directory, and dies if that is missing or out of date.
choose_training_data() {
  local data
  if [[ -z $from_audio ]]; then
    from_audio=false
    if [[ -f $train/wav.scp && -f $valid/wav.scp ]] &&
      { [[ ! -f $train/feats.scp || ! -f $valid/feats.scp ]] || needs_audio ||
        config_needs_audio "$train_config"; }; then
      from_audio=true
    fi
  fi
  case $from_audio in
    true) table=wav.scp ;;
    false) table=feats.scp ;;
    *) die "--from-audio takes true or false, not \"$from_audio\"." ;;
  esac
  require_files {"$train","$valid"}/"$table" ${feature_config:+"$feature_config"}

  if $from_audio; then
    for data in {"$train","$valid"}/{spk,utt}2warp; do
      [[ ! -f $data ]] || die "training from audio would ignore $data. Remove it, or compute features."
    done
    return 0
  fi
  [[ -z $feature_config ]] || die "--feature-config is for audio. Give --from-audio true, or leave it out."
  [[ ! -f $train/feats.conf || ! -f $valid/feats.conf ]] ||
    compare-feature-configs --print-args=false {"$train","$valid"}/feats.conf
  for data in "$train" "$valid"; do
    steps/lib/archives.pl check-features "$data"
    steps/lib/archives.pl check-cmvn "$data"
  done
}

# choose_front_end: leaves in $work/train/feats.conf what audio's features are to be, unless the
# initial model is to say. A feats.conf that agrees with the model stays, as it may name a channel.
choose_front_end() {
  local config=$work/train/feats.conf
  if [[ -n $feature_config ]]; then
    cp "$feature_config" "$config"
  elif [[ $(model_field features) == '# '* ]]; then
    model_field features >"$work/model.conf"
    compare-feature-configs "$work/model.conf" "$config" &>/dev/null || rm -f "$config"
  elif [[ ! -f $config ]]; then
    [[ -f conf/fbank.conf ]] ||
      die "$train has no feats.conf, and there is no conf/fbank.conf. Give --feature-config."
    { echo '# fbank' && read_text conf/fbank.conf; } >"$config"
  fi
}

# add_set_options DATA-DIR train|valid PREFIX. A job may wait for hours, and be submitted again after
# days. It reads copies of the tables, so that it keeps its data whatever becomes of the directory.
add_set_options() {
  local file copy=$work/$2 files=(feats.scp cmvn.scp)
  ! $from_audio || files=(wav.scp segments)
  mkdir "$copy"
  for file in "${files[@]}" feats.conf utt2spk; do
    [[ ! -f $1/$file ]] || cp "$1/$file" "$copy"
  done
  [[ ! -f $copy/segments ]] || options+=("--$3segments=$copy/segments")
  # From audio, the trainer sums the speakers' statistics itself.
  [[ ! -f $copy/cmvn.scp ]] || options+=("--$3cmvn-stats=scp:$copy/cmvn.scp")
  [[ ! -f $copy/utt2spk ]] || options+=("--$3utt2spk=ark:$copy/utt2spk")
}

# add_training_data_options: extends $options, and puts each set's $table in $work/{train,valid}.
add_training_data_options() {
  add_set_options "$train" train ''
  add_set_options "$valid" valid valid-
  options+=("--from-audio=$from_audio")
  if $from_audio; then
    choose_front_end
  elif [[ -f $train/frame_shift ]]; then
    options+=("--frame-shift=$(read_text "$train/frame_shift" | LC_ALL=C awk 'NF { print 1000 * $1 }')")
  fi
  [[ ! -f $work/train/feats.conf ]] || options+=("--feature-config=$work/train/feats.conf")
}

# shellcheck shell=bash
# The body of make_fbank.sh, make_mfcc.sh and make_spectrogram.sh, which set $kind and source it.
# make_fbank_pitch.sh sets $features and $more_usage too, and defines print_more_config.

: "${kind:?}"
declare -F print_more_config >/dev/null || features=$kind more_usage=
usage="Usage: steps/make_$features.sh [OPTIONS] DATA-DIR [LOG-DIR [FEATURE-DIR]]
Computes $features features for a data directory, and writes its feats.scp and feats.conf. Audio at
another sample rate is resampled. The folders default to DATA-DIR/log and DATA-DIR/data. If the same
audio and settings have been computed into FEATURE-DIR before, those archives are used again.
$(printf '  %-30s' "--$kind-config FILE")options of compute-$kind-feats (default: conf/$kind.conf; '' for none)$more_usage
  --nj N                        most jobs to run (default: 4)
  --cmd LAUNCHER                runs the jobs (default: utils/run.pl)
  --compress BOOL               store about one byte a number (default: true)
  --write-utt2num-frames BOOL   (default: true)
  --write-utt2dur BOOL          (default: true)
Example: steps/make_$features.sh --nj 8 data/train exp/make_$features/train $features"

nj=4
cmd=utils/run.pl
compress=true
write_utt2num_frames=true
write_utt2dur=true
config_option=${kind}_config
declare "$config_option=conf/$kind.conf"

# shellcheck source=steps/lib/step.sh
. "$(dirname "$0")/lib/step.sh"
(($# >= 1 && $# <= 3)) || die_with_usage
require_count --nj "$nj"

data=$1
log_dir=${2:-$data/log}
feature_dir=${3:-$data/data}
config=${!config_option}
require_files "$data/wav.scp" "$data/utt2spk" ${config:+"$config"}

# shellcheck source=steps/lib/archives.sh
. steps/lib/archives.sh

# print_config FILE: prints a program's configuration, with the files that it includes in place.
print_config() {
  local line include='^[[:space:]]*--config=["'\'']?([^#]*[^#[:space:]"'\''])'
  ((${#FUNCNAME[@]} < 16)) || die "$1 includes itself through --config."
  read_text "$1" | while IFS= read -r line; do
    if [[ $line =~ $include ]]; then
      print_config "${BASH_REMATCH[1]}"
    elif [[ $line != "# $kind" ]]; then
      printf '%s\n' "$line"
    fi
  done
}

# configured NAME [FILE]: prints the value that the configuration gives the option, if it gives one.
configured() {
  sed -nE "s/^[[:space:]]*--${1//-/[-_]}[[:space:]]*=[[:space:]]*([^#[:space:]]*).*/\1/p" \
    "${2:-$work/feats.conf}" | tail -n 1 | tr -d "\"'"
}

# The tables that this step replaces may be about other utterances, so they are left out of the check.
validate_sources() {
  local file report
  mkdir "$work/sources"
  for file in "$(realpath "$data")"/*; do
    [[ ${file##*/} =~ ^(feats.scp|cmvn.scp|utt2num_frames|utt2dur)$ ]] || ln -s "$file" "$work/sources"
  done
  report=$(utils/validate_data_dir.sh --no-text --no-feats --non-print "$work/sources" 2>&1) || {
    printf '%s\n' "${report//"$work/sources"/"$data"}" >&2
    exit 1
  }
}

# choose_command: sets $compute to a job's pipeline, from its utterances to their features.
choose_command() {
  local option channel
  compute=("compute-$kind-feats" --config="$config" --max-skipped-share=1
    --write-utt2dur="ark,t:$work/$JOB.utt2dur")
  for option in allow-downsample allow-upsample; do
    [[ -n $(configured "$option") ]] || compute+=("--$option=true")
  done
  case ${warps[0]-} in
    */spk2warp) compute+=(--vtln-map="ark:$data/spk2warp" --utt2spk="ark:$data/utt2spk") ;;
    */utt2warp) compute+=(--vtln-map="ark:$data/utt2warp") ;;
  esac
  if [[ -f $data/segments ]]; then
    channel=$(configured channel)
    compute=(extract-segments --max-skipped-share=1 ${channel:+"--channel=$channel"}
      "scp,p:$data/wav.scp" "$work/$JOB.utterances" ark:- \| "${compute[@]}" --channel=-1 ark:- ark:-)
  else
    compute+=("scp,p:$work/$JOB.utterances" ark:-)
  fi
}

# compute_features: runs the jobs and stores their archives. It sets $damaged.
compute_features() {
  local job parts=() logs=() finished=() table
  nj=$((num_utterances < 20 ? 1 : nj < num_utterances / 10 ? nj : num_utterances / 10))
  for ((job = 1; job <= nj; job++)); do parts+=("$work/$job") logs+=("$log_prefix.$job.log"); done
  utils/split_scp.pl "$utterances" "${parts[@]/%/.utterances}"
  choose_command
  rm -f "${logs[@]}"
  run_jobs "$JOB=1:$nj" "$log_prefix.$JOB.log" "${strictly[@]}" "${compute[@]}" \| \
    copy-feats --compress="$compress" --write-num-frames="ark,t:$work/$JOB.utt2num_frames" \
    ark:- "ark,scp:$work/$JOB.ark,$work/$JOB.scp" '&&' touch "$work/$JOB.finished" || true

  # A job also fails when none of its recordings is usable, which must not cost the other jobs'.
  touch "$work" # NFS shows another host's new files once the folder changes.
  for job in "${!parts[@]}"; do
    if [[ -e ${parts[job]}.finished ]]; then
      finished+=("${parts[job]}")
    elif ! grep -aqs '^ERROR .* nothing in .* could be used' "${logs[job]}"; then
      die "no features were made, and $data is as it was. See ${logs[job]}."
    fi
  done
  ((${#finished[@]})) || die "no audio of $data could be used, and it is as it was. See $log_prefix.*.log."
  for table in scp utt2num_frames utt2dur; do cat "${finished[@]/%/.$table}" >"$work/all.$table"; done
  grep -ah '^WARNING' "${logs[@]}" | sed -n 1,10p >&2 || true

  # What could not be read is tried again by the next run, so it is not stored as giving nothing.
  cp "$work"/{origins,settled}
  if grep -aqE ' skipped \((.*, )?[0-9]+ (unreadable|damaged|cut short)' "${logs[@]}"; then
    damaged=true
    utils/filter_scp.pl "$work/all.scp" "$work/origins" >"$work/settled"
  fi
  steps/lib/archives.pl store "$prefix" "$settings" "$work"/{settled,all.{scp,utt2num_frames,utt2dur}} \
    >"$work/entries"
}

# write_tables: gives the data directory the tables of $work/entries. feats.scp goes first and comes
# back last, so that a directory which has one has all that belongs with it.
write_tables() {
  local tables=(feats.conf frame_shift) frame_shift_ms
  cut -d ' ' -f 1,2 "$work/entries" >"$work/utt2num_frames"
  cut -d ' ' -f 1,3 "$work/entries" >"$work/utt2dur"
  cut -d ' ' -f 1,4- "$work/entries" >"$work/feats.scp"
  utils/filter_scp.pl --exclude "$work/entries" "$work/origins" | cut -d ' ' -f 1 >"$work/feats.skipped"
  frame_shift_ms=$(configured frame-shift)
  LC_ALL=C awk -v ms="${frame_shift_ms:-10}" 'BEGIN { print ms / 1000 }' >"$work/frame_shift"
  ! $write_utt2dur || tables+=(utt2dur)
  ! $write_utt2num_frames || tables+=(utt2num_frames)
  if [[ -s $work/feats.skipped ]]; then tables+=(feats.skipped); else rm -f "$data/feats.skipped"; fi

  cmp -s {"$work","$data"}/feats.scp || set_aside "$data" feats.scp cmvn.scp utt2num_frames
  publish "$data" "${tables[@]}" feats.scp
}

report_skipped() {
  local skipped
  skipped=$(wc -l <"$work/feats.skipped")
  ((skipped > 0)) || return 0
  warn "$skipped of $num_utterances utterances got no features. $data/feats.skipped lists them, and" \
    "$log_prefix.*.log say why. To drop them, run utils/fix_data_dir.sh $data"
  require_few_skipped "$skipped" "$num_utterances" "got no features."
  ! $damaged || die "some audio of $data is damaged or cannot be read. The rest has its features." \
    "Mend those files, or drop them."
}

keep_private "$data"/{wav.scp,segments,feats.scp,feats.conf,utt2dur,utt2num_frames}
open_archives "$feature_dir" "raw_$features" "$data"
log_prefix=$log_dir/make_${prefix##*/raw_}
validate_sources
{
  echo "# $kind"
  [[ -z $config ]] || print_config "$config"
} >"$work/feats.conf"
if [[ $features != "$kind" ]]; then
  more_config=$(print_more_config)
  echo "$more_config" >>"$work/feats.conf"
  config=$work/feats.conf
fi

utterances=$data/wav.scp warps=()
[[ ! -f $data/segments ]] || utterances=$data/segments
[[ ! -f $data/utt2warp ]] || warps=("$data/utt2warp")
[[ ! -f $data/spk2warp ]] || warps=("$data"/{spk2warp,utt2spk})
if [[ $kind == spectrogram ]] && ((${#warps[@]})); then
  warn "the warp factors of $data are not used: they move mel filters, and a spectrogram has none."
  warps=()
fi

settings=$(settings_checksum "$work/feats.conf" "--compress=$compress" "${warps[@]}")
steps/lib/archives.pl audio-origins "$data" "$prefix" >"$work/origins"
num_utterances=$(wc -l <"$work/origins")
steps/lib/archives.pl find "$prefix" "$settings" "$work/origins" >"$work/entries"
damaged=false outcome="The $features features are up to date"
if [[ ! -s $work/entries ]]; then
  compute_features
  outcome="Made $features features"
fi
write_tables
report_skipped
echo "$outcome for $(wc -l <"$work/feats.scp") utterances of $data." >&2

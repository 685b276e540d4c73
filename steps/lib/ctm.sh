# shellcheck shell=bash
# Helpers for the steps that write CTM files.

# output_frame_shift DATA-DIR MODEL: prints the seconds from one of the model's output frames to the
# next, which is the features' frame shift times the model's subsampling and strides.
output_frame_shift() {
  local data=$1 model=$2 info features seconds subsample
  local number='([0-9]*\.?[0-9]+([eE][-+]?[0-9]+)?)'
  info=$(net-model-info --print-args=false "$model") || die "cannot read the model $model."
  subsample=$(sed -n 's/^subsampling //p' <<<"$info")
  features=$(grep -a '^features ' <<<"$info")

  if [[ -f $data/frame_shift ]]; then
    seconds=$(read_text "$data/frame_shift" | LC_ALL=C tr -d '[:space:]')
    [[ $seconds =~ ^$number$ && $seconds =~ ^[0.]*[1-9] ]] ||
      die "$data/frame_shift must hold the seconds between frames, such as 0.01, not \"$seconds\"."
  elif [[ $features =~ .*--frame[-_]shift\ ?=\ ?$number ]]; then
    seconds=$(LC_ALL=C awk -v ms="${BASH_REMATCH[1]}" 'BEGIN { print ms / 1000 }')
  else
    seconds=0.01
    [[ $features != 'features unknown' ]] ||
      warn "neither $data nor $model gives the features' frame shift, so times assume 10 ms." \
        "If that is wrong, write the seconds to $data/frame_shift."
  fi
  LC_ALL=C awk -v seconds="$seconds" -v times="$subsample" 'BEGIN { print seconds * times }'
}

# recording_ctm DATA-DIR [CTM...]: prints the utterances' CTM lines (default: the standard input)
# with the names and times of their recordings, in the order that sclite wants.
recording_ctm() {
  utils/lib/recording_ctm.pl "$@"
}

# shellcheck shell=bash
# Helpers for the steps that write CTM files.

# shellcheck source=steps/lib/model.sh
. steps/lib/model.sh

# output_frame_shift DATA-DIR MODEL: prints the seconds from one of the model's output frames to the
# next, which is the features' frame shift times the model's subsampling and strides.
output_frame_shift() {
  local data=$1 model_info features seconds subsample
  local number='([0-9]*\.?[0-9]+([eE][-+]?[0-9]+)?)'
  describe_model "$2"
  subsample=$(model_field subsampling)
  features=$(model_field features)

  if [[ $features == '# waveform'* ]] || takes_audio "$data"; then
    seconds=$(model_field frame-rate | LC_ALL=C awk '{ printf "%.12g", $(NF - 1) / 1000 }')
  elif [[ -f $data/frame_shift ]]; then
    seconds=$(read_text "$data/frame_shift" | LC_ALL=C tr -d '[:space:]')
    [[ $seconds =~ ^$number$ && $seconds =~ ^[0.]*[1-9] ]] ||
      die "$data/frame_shift must hold the seconds between frames, such as 0.01, not \"$seconds\"."
  elif [[ $features =~ .*--frame[-_]shift\ ?=\ ?$number ]]; then
    seconds=$(LC_ALL=C awk -v ms="${BASH_REMATCH[1]}" 'BEGIN { print ms / 1000 }')
  else
    seconds=0.01
    [[ $features != unknown ]] || require_usual_frame_shift "$data"
  fi
  LC_ALL=C awk -v seconds="$seconds" -v times="$subsample" 'BEGIN { print seconds * times }'
}

# some_durations DATA-DIR: prints the seconds of its first utterances, as far as it can tell.
some_durations() {
  if [[ -f $1/segments ]]; then
    read_text "$1/segments" | LC_ALL=C awk 'NR <= 20 && $4 > $3 { print $1, $4 - $3 }'
  elif [[ -f $1/utt2dur ]]; then
    read_text "$1/utt2dur" | sed -n 1,20p
  elif [[ -f $1/wav.scp ]]; then
    read_text "$1/wav.scp" | sed -n 1,20p | wav-to-duration scp,p:- ark,t:- 2>/dev/null || true
  fi
}

# require_usual_frame_shift DATA-DIR: dies if the lengths of its audio and of its features show that
# frames are not 10 ms apart. An utterance's edges may lack a few frames.
require_usual_frame_shift() {
  local durations measured=''
  durations=$(some_durations "$1")
  [[ -z $durations ]] || measured=$(
    utils/filter_scp.pl <(echo "$durations") "$1/feats.scp" | feat-to-len scp:- ark,t:- 2>/dev/null |
      LC_ALL=C awk 'NR == FNR { length_of[$1] = $2; next } { seconds += length_of[$1]; frames += $2; count++ }
        END {
          if (!frames) exit
          slack = 6 * count + 0.02 * frames
          if ((100 * seconds - frames) ^ 2 <= slack ^ 2) print "usual"
          else printf "%.3f", seconds / frames
        }' <(echo "$durations") -
  ) || true
  case $measured in
    usual) ;;
    '') warn "$1 has no frame_shift, and no audio to measure it by, so times assume 10 ms, as in Kaldi." ;;
    *) die "the frames of $1 are about $measured s apart, and not the usual 0.01. Write the exact" \
      "seconds to $1/frame_shift." ;;
  esac
}

# join_ctm_fragments: a filter that makes one line of each word that an open vocabulary spelled in
# fragments, such as <unk>:▁z <unk>:e <unk>:b. The word gets the least of their confidences.
join_ctm_fragments() {
  LC_ALL=C awk '
    function finish() {
      if (word != "") printf "%s %s %.3f %s %s\n", source, start, end - start, word, confidence
      word = source = ""
    }
    $5 !~ /^<unk>:/ { finish(); print; next }
    {
      text = substr($5, length("<unk>:") + 1)
      if (sub(/^▁/, "", text) || source != $1 " " $2) {
        finish()
        source = $1 " " $2
        start = $3
        confidence = $6
      }
      word = word text
      end = $3 + $4
      if ($6 < confidence) confidence = $6
    }
    END { finish() }'
}

# recording_ctm DATA-DIR [CTM...]: prints the utterances' CTM lines (default: the standard input)
# with the names and times of their recordings, in the order that sclite wants.
recording_ctm() {
  utils/lib/recording_ctm.pl "$@"
}

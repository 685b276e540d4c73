# shellcheck shell=bash
# Helpers for the steps that run a network over a data directory. They read and set the step's variables.
# shellcheck disable=SC2034,SC2154

# lacks_pipeline MODEL-DIR: whether $mdl is EESEN's, or a plain copy or average of such models that
# lies among EESEN's files. What we trained holds label counts.
lacks_pipeline() {
  local info
  cmp -s -n 13 <(echo ossicle-model) <(gzip -dcf <"$mdl" 2>/dev/null) || return 0
  [[ -f $1/norm_vars ]] || return 1
  info=$(net-model-info --print-args=false "$mdl") || die "cannot read the model $mdl."
  grep -aqx 'label-counts unknown' <<<"$info" &&
    grep -aq '^pipeline --cmvn=none .*t-context=0 .*t-context=0 --subsample=1 --delta-order=0' <<<"$info"
}

# complete_model MODEL-DIR: points $mdl to a copy in $work if its feature pipeline must come from
# EESEN's files in MODEL-DIR, or from the step's options of the same names.
complete_model() {
  local setting options=()
  for setting in "norm-vars ${norm_vars-}" "add-deltas ${add_deltas-}" \
    "splice-feats ${splice_feats-}" "subsample-feats ${subsample_feats-}"; do
    case $setting in
      'norm-vars true' | 'norm-vars false') options+=("--norm-vars=$norm_vars") ;;
      'add-deltas true') options+=(--delta-order=2) ;;
      'add-deltas false') options+=(--delta-order=0) ;;
      'splice-feats true') options+=(--{left,right}-context=1) ;;
      'splice-feats false') options+=(--{left,right}-context=0) ;;
      'subsample-feats true') options+=(--subsample=3) ;;
      'subsample-feats false') options+=(--subsample=1) ;;
      *' '?*) die "the option --${setting%% *} takes true or false, not \"${setting#* }\"." ;;
    esac
  done
  if [[ -n ${subsample_frames-} ]]; then
    require_count --subsample-frames "$subsample_frames"
    [[ -n $subsample_feats || ! -f $1/subsample_feats ]] ||
      subsample_feats=$(read_text "$1/subsample_feats" | tr -d '[:space:]')
    [[ $subsample_feats != true ]] || options+=("--subsample=$subsample_frames")
  fi
  ! lacks_pipeline "$1" || options+=("--eesen-dir=$1")
  ((${#options[@]})) || return 0
  net-copy --print-args=false "${options[@]}" "$mdl" "$work/${mdl##*/}" ||
    die "cannot use the model $mdl."
  mdl=$work/${mdl##*/}
}

# uses_speaker_stats MODEL
uses_speaker_stats() {
  [[ $(net-model-info --print-args=false "$1") == *$'\npipeline --cmvn=speaker'* ]]
}

# choose_network_options GRAPH-OR-LANG-DIR: sets $network_options for net-output-extract,
# $shared_options for it and the search, and $resources for the launcher. It reads $data, $mdl,
# $num_threads and $use_gpu, and dies if the data's features or statistics are out of date.
choose_network_options() {
  resources=() network_options=(--apply-log=true)
  case $use_gpu in
    yes | true)
      use_gpu=yes
      resources+=(--gpu 1)
      network_options+=(--use-gpu=yes)
      : "${num_threads:=$THREADS_FOR_A_GPU}"
      ;;
    no | false) ;;
    *) die "--use-gpu takes yes or no, not \"$use_gpu\"." ;;
  esac
  require_count --num-threads "${num_threads:=1}"
  resources=(--num-threads "$num_threads" "${resources[@]}")
  shared_options=("--num-threads=$num_threads")
  # A graph that Kaldi or EESEN built has no list of units.
  [[ ! -f $1/units.txt ]] || shared_options+=("--units=$1/units.txt")

  steps/lib/archives.pl check-features "$data"
  [[ ! -f $data/feats.conf ]] || network_options+=("--feature-config=$data/feats.conf")
  if ! ${speaker_stats:-true}; then
    network_options+=(--speaker-stats=false)
  elif [[ -f $data/cmvn.scp ]]; then
    require_files "$data/utt2spk"
    ! uses_speaker_stats "$mdl" || steps/lib/archives.pl check-cmvn "$data"
    network_options+=("--cmvn-stats=scp:$data/cmvn.scp" "--utt2spk=ark:$data/utt2spk")
  fi
}

# add_prior_options: extends $network_options as $model_dir and the options about priors say.
add_prior_options() {
  [[ -n $label_counts || ! -f $model_dir/label.counts ]] || label_counts=$model_dir/label.counts
  [[ -n $prior_scale || -z $label_counts ]] || prior_scale=1
  if [[ ! ${prior_scale:-0} =~ ^0*\.?0+$ ]]; then
    network_options+=("--prior-scale=$prior_scale" "--blank-scale=$blank_scale")
    if [[ -n $label_counts ]]; then
      network_options+=("--class-frame-counts=$label_counts")
    else
      network_options+=(--use-priors=true)
    fi
  elif [[ ! $blank_scale =~ ^1(\.0*)?$ ]]; then
    die "--blank-scale multiplies the blank's prior, and there are no priors. Give a --prior-scale above 0."
  fi
}

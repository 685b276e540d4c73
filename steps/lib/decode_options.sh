# shellcheck shell=bash
# The options that decode_ctc.sh and decode_ctc_lat.sh share, and their first moves.
# shellcheck disable=SC2034,SC2154

shared_usage="\
  --beam B                 width of the search (default: 15)
  --max-active N           most states to keep at a frame (default: 7000)
  --blank-skip P           cut runs of blanks more probable than P to a frame (default: 0, off)
  --mdl FILE               the model, from the parent of DECODE-DIR, or hf:OWNER/NAME (default: final.nnet)
  --prior-scale S          divide by the units' priors to the power S (default: the model's, which
                           is 1 once it is trained, as in EESEN; 1 with --label-counts)
  --blank-scale B          multiply the blank's prior by B (default: 1)
  --label-counts FILE      for the priors (default: the model's, or else label.counts beside DECODE-DIR)
  --speaker-stats BOOL     if false, normalise each utterance alone, as transcribe does (default: true)
  --norm-vars BOOL, --add-deltas BOOL, --splice-feats BOOL, --subsample-feats BOOL
                           EESEN's changes to the features (default: as the model says or, for one
                           of EESEN's, the files of these names beside DECODE-DIR)
  --subsample-frames N     where those subsample, keep one frame in N (default: 3)
  --scoring-opts OPTIONS   for steps/score.sh, such as \"--cer true\", or the recipe's local/score.sh
  --skip-scoring BOOL      write no error rates (default: false)
  --use-gpu yes|no         give each job a GPU, and run the network on it (default: no)
  --precision NAME         of the network, such as fp32 (default: that of net-output-extract)
  --nj N                   jobs; those on one machine share the graph's flat copy (default: 16)
  --num-threads N          threads in each job, which share its graph (default: 1, or 4 with a GPU)
  --cmd COMMAND            the job launcher (default: utils/run.pl)
  --stage N                no effect, as in EESEN"

beam=15
max_active=7000
blank_skip=0
mdl=final.nnet
prior_scale=
blank_scale=1
label_counts=
speaker_stats=true
norm_vars=
add_deltas=
splice_feats=
subsample_feats=
subsample_frames=
scoring_opts=
skip_scoring=false
use_gpu=no
precision=
nj=16
num_threads=
cmd=utils/run.pl
stage=0

# begin_decoding MAKES-LATTICES GRAPH-DIR DATA-DIR DECODE-DIR: sets $graph, $data and $dir, the options
# of the network and of the search, the jobs' lists and the scorer.
begin_decoding() {
  (($# == 4)) || die_with_usage
  graph=$2 data=$3 dir=$4
  choose_scorer "$1"
  model_dir=$(dirname "$dir")

  open_decode_dir "$dir" "$graph" "$data"
  require_count --nj "$nj"
  require_files "$graph"/{TLG.fst,words.txt}
  locate_model "$model_dir"
  complete_model "$model_dir"
  choose_network_options "$graph"
  add_prior_options
  search_options=("--beam=$beam" "--max-active=$max_active" "--blank-skip=$blank_skip")
  split_utterances
  choose_case
}

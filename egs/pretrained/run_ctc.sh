#!/usr/bin/env bash
set -euo pipefail
cd "$(dirname "$0")"

usage="Usage: ./run_ctc.sh --corpus SOURCE [OPTION...]
Decodes a test set with a published model, and prints the error rate. Nothing is trained or tuned.
  --corpus SOURCE    a data directory, a folder as LibriSpeech has them, a folder of audio with a .txt
                     beside each file, or a manifest. conf/import.conf says how its text is cleaned.
  --model MODEL      hf:OWNER/NAME[@REVISION], a folder as transformers saves it, or a model file
                     (default: hf:nvidia/parakeet-ctc-0.6b, a download of 2.4 GB under CC BY 4.0)
  --lm-text FILE     plain text to estimate a language model from, or an ARPA model
  --search NAME      greedy, prefix or graph (default: greedy, or prefix with --lm-text)
  --cer BOOL         count characters, as for Chinese, and print %CER (default: false)
  --precision NAME   auto, fp32, bf16 or int8 (default: auto)
  --use-gpu yes|no   give each job a GPU (default: no)
  --nj N             jobs, each with the model in its memory (default: the cores, up to 8; 1 with a GPU)
  --num-threads N    threads in each job (default: 1, or 4 with a GPU)
  --stage N          start at: 0 the data, 1 the model, 2 the language model, 3 decoding (default: 0)
Running it again redoes only decoding and what has changed. cmd.sh says whether the jobs run on this
machine, under Grid Engine or under Slurm."

corpus=
model=hf:nvidia/parakeet-ctc-0.6b
lm_text=
search=
cer=false
precision=
use_gpu=no
nj=
num_threads=
. utils/lib/recipe_start.sh
[[ -n $corpus ]] || die "name a test set with --corpus. See --help."
anchor_paths corpus lm_text
require_files "$corpus" ${lm_text:+"$lm_text"}
if [[ $model != hf:* ]]; then
  anchor_paths model
  [[ -e $model || -d ${model%:*} ]] || die "cannot find $model. For a model on the hub, write hf:OWNER/NAME."
fi
[[ -n $search || -z $lm_text ]] || search=prefix
case ${search:=greedy} in
  greedy) [[ -z $lm_text ]] || die "greedy search has no language model. Leave --lm-text or --search out." ;;
  prefix | graph) [[ -n $lm_text ]] || die "--search $search needs --lm-text." ;;
  *) die "--search takes greedy, prefix or graph, not \"$search\"." ;;
esac
[[ $use_gpu == no ]] || : "${nj:=1}"
require_count --nj "${nj:=$(utils/lib/usable_cores.sh | awk '{ print $1 < 8 ? $1 : 8 }')}"
enter_recipe

# name_of PATH: its last part, fit to name a folder.
name_of() {
  basename "$(realpath --canonicalize-missing --no-symlinks "$1")" | sed 's/\.nnet$//; s/[^[:alnum:]._@-]/_/g'
}
set_name=$(name_of "$corpus")
data=data/$set_name
[[ $(realpath "$corpus") != "$(realpath .)"/data/* ]] || data=data/derived/$set_name
dir=exp/$(name_of "$model")
[[ ! $model -ef $dir ]] || dir+=_imported

if begin_stage 0 "Prepare the data" "$data" --corpus conf/import.conf; then
  utils/import_data.sh --config conf/import.conf "$corpus" "$data"
  end_stage "$data"/{wav.scp,segments,text,utt2spk}
fi

# Here, and not in the jobs, whose nodes may have neither the network nor this user's cache.
if begin_stage 1 "Fetch the model" "$dir" --model; then
  mkdir -p "$dir"
  net-import --print-args=false "$model" "$dir/final.nnet"
  end_stage "$dir/final.nnet"
fi

if [[ $search == prefix ]] && begin_stage 2 "Build the language model" "$dir" \
  --lm-text --search "$dir/final.nnet"; then
  utils/mkgraph_model.sh --lm-only true "$dir/final.nnet" "$lm_text" "$dir/lm.arpa.gz"
  end_stage "$dir/lm.arpa.gz"
fi

if [[ $search == graph ]] && begin_stage 2 "Build the language model and the graph" "$dir" \
  --lm-text --search "$dir/final.nnet"; then
  utils/mkgraph_model.sh "$dir/final.nnet" "$lm_text" "$dir/graph"
  end_stage "$dir/graph"
fi

begin_experiment "$dir"
announce "Decode"
options=(--cmd "$decode_cmd" --nj "$nj" --num-threads "$num_threads" --use-gpu "$use_gpu"
  --precision "$precision" --cer "$cer" --import-config conf/import.conf)
case $search in
  prefix) options+=(--lm "$dir/lm.arpa.gz") ;;
  graph) options+=(--graph "$dir/graph") ;;
esac
steps/evaluate_model.sh "${options[@]}" "$dir/final.nnet" "$data" "$dir/decode_${set_name}_$search"

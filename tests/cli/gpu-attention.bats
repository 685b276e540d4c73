#!/usr/bin/env bats
# Small Transformer and Conformer models, from the audio on, on a simulated GPU.

load common
load audio
load clips
load gpu

setup() {
  simulate_gpus 1
  enter_recipe_folder
  make_tune short.wav 400 2200
  make_tune long.wav 300 1500 700 3000 1100
  write_lines wav.scp 'long long.wav' 'short short.wav'
  write_lines units.txt 'do 1' 're 2' 'mi 3'
}

# make_model FEATURE-LINE...: writes model.nnet. The standard input has its layers, up to 8 outputs.
make_model() {
  write_lines feats.conf "$@" --sample-frequency=8000
  {
    cat
    echo '<AffineTransform> <InputDim> 8 <OutputDim> 4 <ParamRange> 1'
    echo '<Softmax> <InputDim> 4 <OutputDim> 4'
  } | net-initialize - bare.nnet
  net-copy --units=units.txt --feature-config=feats.conf bare.nnet model.nnet
  compute-model-feats model.nnet scp:wav.scp ark:feats
}

# extract OUTPUT [OPTION...]
extract() { net-output-extract --apply-log "${@:2}" model.nnet ark:feats "ark,t:$1"; }

expect_the_results_of_the_cpu() {
  local precision
  extract cpu --precision=fp32
  extract batched --use-gpu=yes --precision=fp32
  extract alone --use-gpu=yes --precision=fp32 --num-sequence=1
  expect_close 1e-4 cpu batched
  expect_close 1e-4 cpu alone
  for precision in tf32:0.02 fp16:0.02 bf16:0.2; do
    extract rounded --use-gpu=yes --precision="${precision%:*}"
    expect_close "${precision#*:}" cpu rounded
    run ! expect_close 1e-4 cpu rounded
  done

  transcribe --precision=fp32 --format=ctm model.nnet long.wav short.wav >cpu.ctm
  transcribe --precision=fp32 --format=ctm --use-gpu=yes model.nnet long.wav short.wav >gpu.ctm
  (($(wc -l <cpu.ctm) > 3))
  expect_close 0.011 cpu.ctm gpu.ctm
  [ "$(simulated products | grep -cvx 0)" = 6 ]
}

@test "a Transformer on samples gives the CPU's scores and words" {
  make_model '# waveform' <<'END'
<Conv1d> <InputDim> 1 <OutputDim> 8 <Kernel> 10 <Stride> 5 <Padding> 0,0 <Bias> F
<GroupNorm> <InputDim> 8 <OutputDim> 8 <Groups> 8
<Gelu> <InputDim> 8 <OutputDim> 8
<Conv1d> <InputDim> 8 <OutputDim> 8 <Kernel> 16 <Stride> 16 <Padding> 0,0 <Name> frames
<Conv1d> <InputDim> 8 <OutputDim> 8 <Kernel> 16 <Padding> 8,7 <Groups> 2
<Add> <InputDim> 8 <OutputDim> 8 <From> frames
<TransformerBlock> <InputDim> 8 <OutputDim> 8 <Heads> 2 <HiddenDim> 12 <NormFirst> F
END
  expect_the_results_of_the_cpu
}

@test "a Conformer on filterbanks gives the CPU's scores and words" {
  make_model '# fbank' --num-mel-bins=8 <<'END'
<LayerNorm> <InputDim> 8 <OutputDim> 8
<Conv2d> <InputDim> 8 <OutputDim> 16 <Channels> 4 <Kernel> 3x3 <Stride> 2x2
<Conv2d> <InputDim> 16 <OutputDim> 8 <Channels> 4 <Kernel> 3x3 <Stride> 1x2 <Groups> 4
<ConformerBlock> <InputDim> 8 <OutputDim> 8 <Heads> 2 <HiddenDim> 12 <Kernel> 5
END
  expect_the_results_of_the_cpu
}

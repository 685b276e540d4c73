#include "cuda/recurrence.h"

#include <algorithm>

#include "cuda/recurrent-kernels.h"
#include "cuda/reductions.h"

namespace ossicle::cuda {
namespace {

size_t MessageBytes(const RecurrentPass& pass) {
  return FactorRows::Bytes(Precision::kFp32, NumMessageRows(pass), pass.message_size());
}

size_t NumStates(const RecurrentPass& pass) {
  return static_cast<size_t>(pass.num_sequences) * pass.num_directions;
}

}  // namespace

RecurrentPass Recurrence::Plan(const SequenceLayout& layout, const RecurrentOperands& layer) {
  by_rank_.clear();
  for (const int s : layout.by_length()) {
    if (layout.length(s) > 0) by_rank_.push_back({layout.start(s), layout.length(s)});
  }
  return {layer, layer.num_cells(), layer.num_directions(), table_.Set(queue_, by_rank_),
          static_cast<int>(by_rank_.size())};
}

int Recurrence::CountRunning(int time) const {
  const auto runs = [&](const Extent& sequence) { return sequence.length > time; };
  return static_cast<int>(std::ranges::partition_point(by_rank_, runs) - by_rank_.begin());
}

void Recurrence::Run(const RecurrentPass& pass, const Factor& weights, std::byte* messages,
                     float* product) {
  if (RunAllSteps(queue_.stream(), pass, gemm_.precision(), weights, messages)) return;

  const int directions = pass.num_directions;
  const Factor by_direction = weights.Unstacked(directions);
  const int longest = by_rank_.front().length;
  RecurrentStep step = {0, 0, 0, product, {gemm_.precision(), messages, pass.message_size()}};
  for (int count = 0; count < longest; ++count) {
    step.time = pass.is_backward() ? longest - 1 - count : count;
    step.running_before = std::exchange(step.running, CountRunning(step.time));
    gemm_.Multiply(step.messages.Interleaved(directions, step.running_before),
                   pass.is_backward() ? by_direction : by_direction.Transposed(), product);
    RunStep(queue_.stream(), pass, step);
  }
}

void Recurrence::Forward(const SequenceLayout& layout, const RecurrentOperands& layer) {
  if (layout.num_frames() == 0) return;
  const RecurrentPass pass = Plan(layout, layer);
  const auto [weights_scratch, messages, product] =
      workspace_.Partition<std::byte, std::byte, float>(gemm_.ScratchBytes(layer.recurrent),
                                                        MessageBytes(pass),
                                                        NumStates(pass) * pass.product_size());
  Run(pass, gemm_.FactorOf(layer.recurrent, weights_scratch), messages, product);
}

void Recurrence::Backward(const SequenceLayout& layout, const RecurrentOperands& layer,
                          ConstTensor output_gradient, Tensor recurrent_gradient,
                          Tensor per_cell_gradient) {
  const Stream& stream = queue_.stream();
  const int frames = layout.num_frames();
  if (frames == 0) {
    stream.Fill(recurrent_gradient.data, 0, recurrent_gradient.size() * sizeof(float));
    stream.Fill(per_cell_gradient.data, 0, per_cell_gradient.size() * sizeof(float));
    return;
  }
  RecurrentPass pass = Plan(layout, layer);
  pass.output_gradient = output_gradient.data;
  const int cells = pass.num_cells;
  const int directions = pass.num_directions;
  const size_t all_rows = static_cast<size_t>(frames) * directions;
  const Precision precision = gemm_.precision();

  using Bytes = std::byte;
  const auto [weights_scratch, messages, d_gates, previous_outputs, product, d_state, d_per_cell,
              scratch] =
      workspace_.Partition<Bytes, Bytes, Bytes, Bytes, float, float, float, float>(
          gemm_.ScratchBytes(layer.recurrent), MessageBytes(pass),
          FactorRows::Bytes(precision, all_rows, pass.num_gates()),
          FactorRows::Bytes(precision, all_rows, cells), NumStates(pass) * cells,
          NumStates(pass) * cells, by_rank_.size() * layer.per_cell.size(),
          kMaxRowRuns * layer.per_cell.size());
  pass.state_gradient = d_state;
  pass.per_cell_gradient = d_per_cell;
  pass.gate_gradients = {precision, d_gates, pass.num_gates()};
  pass.previous_outputs = {precision, previous_outputs, cells};
  Run(pass, gemm_.FactorOf(layer.recurrent, weights_scratch), messages, product);

  gemm_.Multiply(pass.gate_gradients.Interleaved(directions, frames).Transposed(),
                 pass.previous_outputs.Interleaved(directions, frames), recurrent_gradient.data);
  if (!layer.per_cell.empty()) {
    SumRows(stream, {d_per_cell, pass.num_sequences, static_cast<int>(layer.per_cell.size())},
            scratch, per_cell_gradient.data);
  }
}

}  // namespace ossicle::cuda

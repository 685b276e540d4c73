#include "cuda/recurrence.h"

#include <algorithm>

#include "cuda/reductions.h"

namespace ossicle::cuda {

RecurrentStep Recurrence::Plan(const SequenceLayout& layout, const RecurrentOperands& layer) {
  by_rank_.clear();
  for (const int s : layout.by_length()) by_rank_.push_back({layout.start(s), layout.length(s)});
  return {layer, layer.num_cells(), layer.num_directions(), table_.Set(queue_, by_rank_)};
}

int Recurrence::CountRunning(int time) const {
  const auto runs = [&](const Extent& sequence) { return sequence.length > time; };
  return static_cast<int>(std::ranges::partition_point(by_rank_, runs) - by_rank_.begin());
}

void Recurrence::Forward(const SequenceLayout& layout, const RecurrentOperands& layer) {
  if (layout.num_frames() == 0) return;
  RecurrentStep step = Plan(layout, layer);
  const int cells = step.num_cells;
  const int gates = NumGates(layer.cell) * cells;
  const int directions = step.num_directions;
  const size_t state_rows = by_rank_.size() * directions;
  const Precision precision = gemm_.precision();

  const auto [weights_scratch, outputs_scratch, recurrent_input] =
      workspace_.Partition<std::byte, std::byte, float>(
          gemm_.ScratchBytes(layer.recurrent), FactorRows::Bytes(precision, state_rows, cells),
          state_rows * gates);
  const Factor weights =
      gemm_.FactorOf(layer.recurrent, weights_scratch).Unstacked(directions).Transposed();
  const FactorRows outputs = {precision, outputs_scratch, cells};

  for (step.time = 0; step.time < by_rank_.front().length; ++step.time) {
    step.running = CountRunning(step.time);
    if (step.time > 0) {
      gemm_.Multiply(outputs.Interleaved(directions, step.running), weights, recurrent_input);
    }
    StepForward(queue_.stream(), step, recurrent_input, outputs);
  }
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
  RecurrentStep step = Plan(layout, layer);
  const int cells = step.num_cells;
  const int gates = NumGates(layer.cell) * cells;
  const int directions = step.num_directions;
  const size_t state_size = by_rank_.size() * directions * cells;
  const size_t all_rows = static_cast<size_t>(frames) * directions;
  const Precision precision = gemm_.precision();

  const auto [weights_scratch, gates_scratch, outputs_scratch, d_output, d_state, d_per_cell,
              scratch] =
      workspace_.Partition<std::byte, std::byte, std::byte, float, float, float, float>(
          gemm_.ScratchBytes(layer.recurrent), FactorRows::Bytes(precision, all_rows, gates),
          FactorRows::Bytes(precision, all_rows, cells), state_size, state_size,
          by_rank_.size() * layer.per_cell.size(), kMaxRowRuns * layer.per_cell.size());
  const Factor weights = gemm_.FactorOf(layer.recurrent, weights_scratch).Unstacked(directions);
  // Every step's copies are kept, so that the weights' gradient is one product over all time.
  const FactorRows gate_gradients = {precision, gates_scratch, gates};
  const FactorRows previous_outputs = {precision, outputs_scratch, cells};

  RecurrentCarry carry = {
      .output_gradient = d_output, .state_gradient = d_state, .per_cell_gradient = d_per_cell};
  size_t row = 0;
  for (step.time = by_rank_.front().length - 1; step.time >= 0; --step.time) {
    step.running = CountRunning(step.time);
    StepBackward(stream, step, output_gradient.data, carry, gate_gradients.From(row),
                 previous_outputs.From(row));
    if (step.time > 0) {
      gemm_.Multiply(gate_gradients.From(row).Interleaved(directions, step.running), weights,
                     carry.output_gradient);
    }
    carry.running = step.running;
    row += static_cast<size_t>(step.running) * directions;
  }

  gemm_.Multiply(gate_gradients.Interleaved(directions, frames).Transposed(),
                 previous_outputs.Interleaved(directions, frames), recurrent_gradient.data);
  if (!layer.per_cell.empty()) {
    SumRows(stream, {d_per_cell, carry.running, static_cast<int>(layer.per_cell.size())}, scratch,
            per_cell_gradient.data);
  }
}

}  // namespace ossicle::cuda

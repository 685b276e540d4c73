#include "cpu/recurrence.h"

#include <algorithm>

#include "cpu/vector-ops.h"

namespace ossicle::cpu {
namespace {

/// One direction's rows of a tensor that stacks the directions.
template <typename T>
BasicTensor<T> OfDirection(BasicTensor<T> stacked, const RecurrentOperands& layer, int direction) {
  const int rows = stacked.rows / layer.num_directions();
  return {stacked.Row(direction * rows), rows, stacked.cols};
}

/// Where one direction of one sequence stands in a tensor of frames, at some step.
template <typename T>
T* AtStep(BasicTensor<T> frames, const SequenceLayout& layout, const RecurrentOperands& layer,
          int direction, int sequence, int step) {
  return frames.Row(layout.RowAt(sequence, step, direction == 1)) +
         direction * (frames.cols / layer.num_directions());
}

int CountRunning(const SequenceLayout& layout, const std::vector<int>& sequences, int step) {
  return static_cast<int>(std::partition_point(sequences.begin(), sequences.end(),
                                               [&](int s) { return layout.length(s) > step; }) -
                          sequences.begin());
}

}  // namespace

int Recurrence::Plan(int num_threads, const SequenceLayout& layout,
                     const RecurrentOperands& layer) {
  const int directions = layer.num_directions();
  const int groups = std::min(layout.num_sequences(), std::max(1, num_threads / directions));
  Scratch(zeros_, NumGates(layer.cell) * layer.num_cells());
  Scratch(strands_, groups * directions);
  for (int i = 0; i < groups * directions; ++i) {
    Strand& strand = strands_[i];
    strand.direction = i % directions;
    strand.sequences.clear();
    for (int rank = i / directions; rank < layout.num_sequences(); rank += groups) {
      strand.sequences.push_back(layout.by_length()[rank]);
    }
  }
  return groups * directions;
}

RecurrentFrame Recurrence::Frame(const SequenceLayout& layout, const RecurrentOperands& layer,
                                 int direction, int sequence, int step) const {
  const auto at = [&](Tensor frames, int when) {
    return AtStep(frames, layout, layer, direction, sequence, when);
  };
  const Tensor state = layer.cell == Cell::kLstm ? layer.cells : layer.output;
  return {.num_cells = layer.num_cells(),
          .per_cell =
              layer.per_cell.empty() ? nullptr : OfDirection(layer.per_cell, layer, direction).data,
          .previous = step == 0 ? zeros_.data() : at(state, step - 1),
          .gates = at(layer.gates, step),
          .cell = at(layer.cells, step)};
}

void Recurrence::RunForward(const SequenceLayout& layout, const RecurrentOperands& layer,
                            Strand& strand) const {
  strand.weights.Pack(OfDirection(layer.recurrent.floats(), layer, strand.direction),
                      /*transpose=*/true);
  const size_t stride = strand.weights.stride();
  float* products = Scratch(strand.products, strand.sequences.size() * stride);
  const float** outputs = Scratch(strand.rows, strand.sequences.size());

  for (int step = 0, running; (running = CountRunning(layout, strand.sequences, step)) > 0;
       ++step) {
    if (step > 0) strand.weights.Multiply({outputs, outputs + running}, products);
    for (int i = 0; i < running; ++i) {
      const int sequence = strand.sequences[i];
      float* output = AtStep(layer.output, layout, layer, strand.direction, sequence, step);
      StepForward(layer.cell, Frame(layout, layer, strand.direction, sequence, step),
                  step == 0 ? zeros_.data() : products + i * stride, output);
      outputs[i] = output;
    }
  }
}

void Recurrence::RunBackward(const SequenceLayout& layout, const RecurrentOperands& layer,
                             ConstTensor output_gradient, Tensor previous_outputs,
                             Strand& strand) const {
  const size_t cells = layer.num_cells();
  strand.weights.Pack(OfDirection(layer.recurrent.floats(), layer, strand.direction),
                      /*transpose=*/false);
  const size_t stride = strand.weights.stride();
  strand.products.assign(strand.sequences.size() * stride, 0);
  strand.state_gradients.assign(strand.sequences.size() * cells, 0);
  strand.per_cell_gradient.assign(layer.per_cell.size() / layer.num_directions(), 0);
  const float** gate_gradients = Scratch(strand.rows, strand.sequences.size());

  for (int step = layout.length(strand.sequences.front()) - 1; step >= 0; --step) {
    const int running = CountRunning(layout, strand.sequences, step);
    for (int i = 0; i < running; ++i) {
      const auto at = [&](auto frames, int when) {
        return AtStep(frames, layout, layer, strand.direction, strand.sequences[i], when);
      };
      const RecurrentFrame frame =
          Frame(layout, layer, strand.direction, strand.sequences[i], step);
      StepBackward(layer.cell, frame, at(output_gradient, step), &strand.products[i * stride],
                   &strand.state_gradients[i * cells], strand.per_cell_gradient.data());
      gate_gradients[i] = frame.gates;
      std::copy_n(step == 0 ? zeros_.data() : at(layer.output, step - 1), cells,
                  at(previous_outputs, step));
    }
    if (step > 0) {
      strand.weights.Multiply({gate_gradients, gate_gradients + running}, strand.products.data());
    }
  }
}

void Recurrence::Forward(Workers& workers, const SequenceLayout& layout,
                         const RecurrentOperands& layer) {
  workers.For(Plan(workers.count(), layout, layer),
              [&](int i) { RunForward(layout, layer, strands_[i]); });
}

void Recurrence::Backward(Workers& workers, Multiplier& multiplier, const SequenceLayout& layout,
                          const RecurrentOperands& layer, ConstTensor output_gradient,
                          Tensor recurrent_gradient, Tensor per_cell_gradient) {
  // Lined up with the gates, these make the recurrent weights' gradient one product over all time.
  const Tensor previous_outputs = {Scratch(previous_outputs_, layer.output.size()),
                                   layer.output.rows, layer.output.cols};
  const int num_strands = Plan(workers.count(), layout, layer);
  workers.For(num_strands, [&](int i) {
    RunBackward(layout, layer, output_gradient, previous_outputs, strands_[i]);
  });

  const int cells = layer.num_cells();
  const int gates = NumGates(layer.cell) * cells;
  for (int direction = 0; direction < layer.num_directions(); ++direction) {
    multiplier.Multiply(workers,
                        Factor::Columns(layer.gates, direction * gates, gates).Transposed(),
                        Factor::Columns(previous_outputs, direction * cells, cells),
                        /*bias=*/nullptr, OfDirection(recurrent_gradient, layer, direction));
  }
  if (layer.cell == Cell::kGru) {
    // That product is done with the gates, which can now take the input's gradient for n.
    for (size_t part = 0; part < layer.cells.size() / cells; ++part) {
      std::copy_n(layer.cells.data + part * cells, cells,
                  layer.gates.data + (3 * part + 2) * cells);
    }
  }
  if (layer.per_cell.empty()) return;
  std::fill_n(per_cell_gradient.data, per_cell_gradient.size(), 0.0F);
  for (int i = 0; i < num_strands; ++i) {
    const Tensor sums = OfDirection(per_cell_gradient, layer, strands_[i].direction);
    AddTo(strands_[i].per_cell_gradient.data(), sums.data, sums.size());
  }
}

}  // namespace ossicle::cpu

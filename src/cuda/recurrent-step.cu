#include "cuda/factor.cuh"
#include "cuda/formulas.cuh"
#include "cuda/launch.cuh"
#include "cuda/recurrent-step.h"

namespace ossicle::cuda {
namespace {

/// The cell that a thread works on. Its state row is one direction of one sequence.
struct CellIndex {
  __device__ explicit CellIndex(const RecurrentStep& step)
      : width(step.num_cells),
        j(static_cast<int>(ThreadIndex() % width)),
        state_row(static_cast<int>(ThreadIndex() / width)),
        rank(state_row / step.num_directions),
        direction(state_row % step.num_directions) {}

  /// Where this cell's frame begins in a tensor of frames, as a count of its H-wide parts.
  __device__ size_t Frame(const RecurrentStep& step, int time) const {
    const Extent sequence = step.sequences[rank];
    const int row = sequence.start + (direction == 0 ? time : sequence.length - 1 - time);
    return static_cast<size_t>(row) * step.num_directions + direction;
  }

  /// The same in a product's result, which has `running` rows for each direction.
  __device__ size_t InProduct(int running) const {
    return static_cast<size_t>(direction) * running + rank;
  }

  __device__ size_t Index(size_t part) const { return part * width + j; }

  __device__ LstmGates<float> Gates(const float* gates, size_t part) const {
    const float* g = gates + Index(4 * part);
    return {g[0], g[width], g[2 * width], g[3 * width]};
  }

  __device__ void SetGates(float* gates, size_t part, const LstmGates<float>& values) const {
    float* g = gates + Index(4 * part);
    g[0] = values.g;
    g[width] = values.i;
    g[2 * width] = values.f;
    g[3 * width] = values.o;
  }

  /// Three is a GRU's gates, or an LSTM's peepholes.
  template <typename Three = LstmPeepholes<float>>
  __device__ Three Triple(const float* triples, size_t part) const {
    const float* first = triples + Index(3 * part);
    return {first[0], first[width], first[2 * width]};
  }

  __device__ void SetGates(float* gates, size_t part, const GruGates<float>& values) const {
    float* r = gates + Index(3 * part);
    r[0] = values.r;
    r[width] = values.z;
    r[2 * width] = values.n;
  }

  __device__ LstmPeepholes<float> Peepholes(const RecurrentOperands& layer) const {
    return layer.per_cell.rows == 0 ? LstmPeepholes<float>{}
                                    : Triple(layer.per_cell.data, direction);
  }

  int width, j, state_row, rank, direction;
};

// A step is too short for bandwidth to matter; what it waits for is the latency of memory. So each
// kernel loads all that it needs before its first store, and the loads travel together.

__global__ void LstmForward(RecurrentStep step, const float* recurrent_input, FactorRows outputs) {
  const CellIndex at(step);
  if (at.rank >= step.running) return;
  const RecurrentOperands& layer = step.layer;
  const size_t now = at.Frame(step, step.time);

  const LstmPeepholes<float> peepholes = at.Peepholes(layer);
  LstmGates<float> gates = at.Gates(layer.gates.data, now);
  float cell = 0;
  if (step.time > 0) {
    cell = layer.cells.data[at.Index(at.Frame(step, step.time - 1))];
    const LstmGates<float> more = at.Gates(recurrent_input, at.InProduct(step.running));
    gates = {gates.g + more.g, gates.i + more.i, gates.f + more.f, gates.o + more.o};
  }
  const float output = LstmCell(peepholes, gates, cell);

  at.SetGates(layer.gates.data, now, gates);
  layer.cells.data[at.Index(now)] = cell;
  layer.output.data[at.Index(now)] = output;
  Store(outputs, at.state_row, at.j, output);
}

__global__ void LstmBackward(RecurrentStep step, const float* output_gradient, RecurrentCarry carry,
                             FactorRows gate_gradients, FactorRows previous_outputs) {
  const CellIndex at(step);
  if (at.rank >= step.running) return;
  const RecurrentOperands& layer = step.layer;
  const bool has_peepholes = layer.per_cell.rows != 0;
  const size_t now = at.Frame(step, step.time);

  const LstmPeepholes<float> peepholes = at.Peepholes(layer);
  const LstmGates<float> gates = at.Gates(layer.gates.data, now);
  const float cell = layer.cells.data[at.Index(now)];
  float d_output = output_gradient[at.Index(now)];
  float previous_cell = 0;
  float previous_output = 0;
  if (step.time > 0) {
    const size_t before = at.Index(at.Frame(step, step.time - 1));
    previous_cell = layer.cells.data[before];
    previous_output = layer.output.data[before];
  }
  float d_cell = 0;
  LstmPeepholes<float> d_peepholes = {};
  if (at.rank < carry.running) {
    d_output += carry.output_gradient[at.Index(at.InProduct(carry.running))];
    d_cell = carry.state_gradient[at.Index(at.state_row)];
    if (has_peepholes) d_peepholes = at.Triple(carry.per_cell_gradient, at.state_row);
  }
  const LstmGates<float> d_gates =
      LstmCellBackward(peepholes, gates, previous_cell, cell, d_output, d_cell);

  const int width = at.width;
  at.SetGates(layer.gates.data, now, d_gates);
  carry.state_gradient[at.Index(at.state_row)] = d_cell;
  Store(gate_gradients, at.state_row, at.j, d_gates.g);
  Store(gate_gradients, at.state_row, at.j + width, d_gates.i);
  Store(gate_gradients, at.state_row, at.j + 2 * width, d_gates.f);
  Store(gate_gradients, at.state_row, at.j + 3 * width, d_gates.o);
  Store(previous_outputs, at.state_row, at.j, previous_output);
  if (has_peepholes) {
    float* sums = carry.per_cell_gradient + at.Index(size_t{3} * at.state_row);
    sums[0] = d_peepholes.i + d_gates.i * previous_cell;
    sums[width] = d_peepholes.f + d_gates.f * previous_cell;
    sums[2 * width] = d_peepholes.o + d_gates.o * cell;
  }
}

__global__ void GruForward(RecurrentStep step, const float* recurrent_input, FactorRows outputs) {
  const CellIndex at(step);
  if (at.rank >= step.running) return;
  const RecurrentOperands& layer = step.layer;
  const size_t now = at.Frame(step, step.time);

  const float bias = layer.per_cell.data[at.Index(at.direction)];
  auto gates = at.Triple<GruGates<float>>(layer.gates.data, now);
  GruGates<float> recurrent = {};
  float previous_output = 0;
  if (step.time > 0) {
    previous_output = layer.output.data[at.Index(at.Frame(step, step.time - 1))];
    recurrent = at.Triple<GruGates<float>>(recurrent_input, at.InProduct(step.running));
  }
  recurrent.n += bias;
  const float output = GruCell(recurrent, previous_output, gates);

  at.SetGates(layer.gates.data, now, gates);
  layer.cells.data[at.Index(now)] = recurrent.n;
  layer.output.data[at.Index(now)] = output;
  Store(outputs, at.state_row, at.j, output);
}

__global__ void GruBackward(RecurrentStep step, const float* output_gradient, RecurrentCarry carry,
                            FactorRows gate_gradients, FactorRows previous_outputs) {
  const CellIndex at(step);
  if (at.rank >= step.running) return;
  const RecurrentOperands& layer = step.layer;
  const size_t now = at.Frame(step, step.time);
  const size_t own = at.Index(at.state_row);

  const auto gates = at.Triple<GruGates<float>>(layer.gates.data, now);
  const float recurrent_n = layer.cells.data[at.Index(now)];
  const float previous_output =
      step.time > 0 ? layer.output.data[at.Index(at.Frame(step, step.time - 1))] : 0;
  float d_output = output_gradient[at.Index(now)];
  float d_bias = 0;
  if (at.rank < carry.running) {
    d_output +=
        carry.output_gradient[at.Index(at.InProduct(carry.running))] + carry.state_gradient[own];
    d_bias = carry.per_cell_gradient[own];
  }
  const GruGradients<float> d = GruCellBackward(gates, recurrent_n, previous_output, d_output);

  at.SetGates(layer.gates.data, now, GruGates<float>{d.recurrent.r, d.recurrent.z, d.input_n});
  carry.state_gradient[own] = d.previous_output;
  carry.per_cell_gradient[own] = d_bias + d.recurrent.n;
  Store(gate_gradients, at.state_row, at.j, d.recurrent.r);
  Store(gate_gradients, at.state_row, at.j + at.width, d.recurrent.z);
  Store(gate_gradients, at.state_row, at.j + 2 * at.width, d.recurrent.n);
  Store(previous_outputs, at.state_row, at.j, previous_output);
}

dim3 GridFor(const RecurrentStep& step) {
  return GridOf(static_cast<size_t>(step.running) * step.num_directions * step.num_cells);
}

}  // namespace

void StepForward(cudaStream_t stream, const RecurrentStep& step, const float* recurrent_input,
                 FactorRows outputs) {
  Launch(step.layer.cell == Cell::kLstm ? LstmForward : GruForward, GridFor(step), kBlockSize,
         stream, step, recurrent_input, outputs);
}

void StepBackward(cudaStream_t stream, const RecurrentStep& step, const float* output_gradient,
                  const RecurrentCarry& carry, FactorRows gate_gradients,
                  FactorRows previous_outputs) {
  Launch(step.layer.cell == Cell::kLstm ? LstmBackward : GruBackward, GridFor(step), kBlockSize,
         stream, step, output_gradient, carry, gate_gradients, previous_outputs);
}

}  // namespace ossicle::cuda

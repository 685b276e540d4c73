#pragma once

// One thread's work at one time step, for each kind of cell and each way.
//
// A step is too short for bandwidth to matter; what it waits for is the latency of memory. So Load
// reads all that does not come from other threads, and those loads travel together. Finish then
// takes the cell's kProducts elements of the recurrent product, which are zeros at a sequence's
// first step, and writes its part of the message to the next step.

#include "cuda/factor.cuh"
#include "cuda/formulas.cuh"
#include "cuda/recurrent-pass.h"

namespace ossicle::cuda {

/// Cell j of one direction of one sequence, at one time. A part is H elements of a tensor.
struct CellPlace {
  __device__ CellPlace(const RecurrentPass& pass, Extent sequence, int rank, int direction, int j,
                       int time)
      : width(pass.num_cells),
        j(j),
        direction(direction),
        is_first(time == 0),
        is_last(time == sequence.length - 1),
        state(static_cast<size_t>(rank) * pass.num_directions + direction) {
    const size_t row = sequence.start + (direction == 0 ? time : sequence.length - 1 - time);
    now = row * pass.num_directions + direction;
    before = direction == 0 ? now - pass.num_directions : now + pass.num_directions;
  }

  __device__ size_t Index(size_t part) const { return part * width + j; }

  /// The element of the frame before, or zero.
  __device__ float Previous(const Tensor& tensor) const {
    return is_first ? 0 : tensor.data[Index(before)];
  }

  __device__ LstmGates<float> Quadruple(const float* quadruples, size_t part) const {
    const float* first = quadruples + Index(4 * part);
    return {first[0], first[width], first[2 * width], first[3 * width]};
  }

  /// Three is a GRU's gates, or an LSTM's peepholes.
  template <typename Three>
  __device__ Three Triple(const float* triples, size_t part) const {
    const float* first = triples + Index(3 * part);
    return {first[0], first[width], first[2 * width]};
  }

  __device__ LstmPeepholes<float> Peepholes(const RecurrentOperands& layer) const {
    return layer.per_cell.rows == 0 ? LstmPeepholes<float>{}
                                    : Triple<LstmPeepholes<float>>(layer.per_cell.data, direction);
  }

  /// Each sets this cell's elements of one row, which has a part for each of the values.
  template <int count>
  __device__ void Set(float* rows, size_t row, const float (&values)[count]) const {
#pragma unroll
    for (int i = 0; i < count; ++i) rows[Index(count * row + i)] = values[i];
  }

  template <int count>
  __device__ void Set(const FactorRows& rows, size_t row, const float (&values)[count]) const {
#pragma unroll
    for (int i = 0; i < count; ++i) Store(rows, row, i * width + j, values[i]);
  }

  int width, j, direction;
  bool is_first, is_last;
  size_t state;        ///< a row of the messages, and a part of what else is held by rank
  size_t now, before;  ///< parts of a tensor of frames
};

struct LstmForward {
  static constexpr bool kIsBackward = false;
  static constexpr int kProducts = 4;

  __device__ void Load(const RecurrentPass& pass, const CellPlace& at) {
    peepholes = at.Peepholes(pass.layer);
    gates = at.Quadruple(pass.layer.gates.data, at.now);
    cell = at.Previous(pass.layer.cells);
  }

  __device__ void Finish(const RecurrentPass& pass, const CellPlace& at, const float* product,
                         const FactorRows& messages) {
    gates = {gates.g + product[0], gates.i + product[1], gates.f + product[2],
             gates.o + product[3]};
    const float output = LstmCell(peepholes, gates, cell);
    at.Set(messages, at.state, {output});
    at.Set(pass.layer.gates.data, at.now, {gates.g, gates.i, gates.f, gates.o});
    at.Set(pass.layer.cells.data, at.now, {cell});
    at.Set(pass.layer.output.data, at.now, {output});
  }

  LstmPeepholes<float> peepholes;
  LstmGates<float> gates;
  float cell;
};

struct LstmBackward {
  static constexpr bool kIsBackward = true;
  static constexpr int kProducts = 1;

  __device__ void Load(const RecurrentPass& pass, const CellPlace& at) {
    const RecurrentOperands& layer = pass.layer;
    peepholes = at.Peepholes(layer);
    gates = at.Quadruple(layer.gates.data, at.now);
    cell = layer.cells.data[at.Index(at.now)];
    previous_cell = at.Previous(layer.cells);
    previous_output = at.Previous(layer.output);
    d_output = pass.output_gradient[at.Index(at.now)];
    d_cell = at.is_last ? 0 : pass.state_gradient[at.Index(at.state)];
    d_peepholes = at.is_last || layer.per_cell.rows == 0
                      ? LstmPeepholes<float>{}
                      : at.Triple<LstmPeepholes<float>>(pass.per_cell_gradient, at.state);
  }

  __device__ void Finish(const RecurrentPass& pass, const CellPlace& at, const float* product,
                         const FactorRows& messages) {
    const LstmGates<float> d =
        LstmCellBackward(peepholes, gates, previous_cell, cell, d_output + product[0], d_cell);
    const float d_gates[] = {d.g, d.i, d.f, d.o};
    at.Set(messages, at.state, d_gates);
    at.Set(pass.layer.gates.data, at.now, d_gates);
    at.Set(pass.gate_gradients, at.now, d_gates);
    at.Set(pass.previous_outputs, at.now, {previous_output});
    at.Set(pass.state_gradient, at.state, {d_cell});
    if (pass.layer.per_cell.rows == 0) return;
    at.Set(pass.per_cell_gradient, at.state,
           {d_peepholes.i + d.i * previous_cell, d_peepholes.f + d.f * previous_cell,
            d_peepholes.o + d.o * cell});
  }

  LstmPeepholes<float> peepholes, d_peepholes;
  LstmGates<float> gates;
  float cell, previous_cell, previous_output, d_output, d_cell;
};

struct GruForward {
  static constexpr bool kIsBackward = false;
  static constexpr int kProducts = 3;

  __device__ void Load(const RecurrentPass& pass, const CellPlace& at) {
    bias = pass.layer.per_cell.data[at.Index(at.direction)];
    gates = at.Triple<GruGates<float>>(pass.layer.gates.data, at.now);
    previous_output = at.Previous(pass.layer.output);
  }

  __device__ void Finish(const RecurrentPass& pass, const CellPlace& at, const float* product,
                         const FactorRows& messages) {
    const GruGates<float> recurrent = {product[0], product[1], product[2] + bias};
    const float output = GruCell(recurrent, previous_output, gates);
    at.Set(messages, at.state, {output});
    at.Set(pass.layer.gates.data, at.now, {gates.r, gates.z, gates.n});
    at.Set(pass.layer.cells.data, at.now, {recurrent.n});
    at.Set(pass.layer.output.data, at.now, {output});
  }

  GruGates<float> gates;
  float bias, previous_output;
};

struct GruBackward {
  static constexpr bool kIsBackward = true;
  static constexpr int kProducts = 1;

  __device__ void Load(const RecurrentPass& pass, const CellPlace& at) {
    gates = at.Triple<GruGates<float>>(pass.layer.gates.data, at.now);
    recurrent_n = pass.layer.cells.data[at.Index(at.now)];
    previous_output = at.Previous(pass.layer.output);
    d_output = pass.output_gradient[at.Index(at.now)];
    d_state = at.is_last ? 0 : pass.state_gradient[at.Index(at.state)];
    d_bias = at.is_last ? 0 : pass.per_cell_gradient[at.Index(at.state)];
  }

  __device__ void Finish(const RecurrentPass& pass, const CellPlace& at, const float* product,
                         const FactorRows& messages) {
    const GruGradients<float> d =
        GruCellBackward(gates, recurrent_n, previous_output, d_output + (product[0] + d_state));
    const float d_recurrent[] = {d.recurrent.r, d.recurrent.z, d.recurrent.n};
    at.Set(messages, at.state, d_recurrent);
    at.Set(pass.layer.gates.data, at.now, {d.recurrent.r, d.recurrent.z, d.input_n});
    at.Set(pass.gate_gradients, at.now, d_recurrent);
    at.Set(pass.previous_outputs, at.now, {previous_output});
    at.Set(pass.state_gradient, at.state, {d.previous_output});
    at.Set(pass.per_cell_gradient, at.state, {d_bias + d.recurrent.n});
  }

  GruGates<float> gates;
  float recurrent_n, previous_output, d_output, d_state, d_bias;
};

/// Returns `choose(Step{})` for the one of the four above that the pass needs.
template <typename Choose>
auto ForStepOf(const RecurrentPass& pass, const Choose& choose) {
  if (pass.layer.cell == Cell::kLstm) {
    return pass.is_backward() ? choose(LstmBackward{}) : choose(LstmForward{});
  }
  return pass.is_backward() ? choose(GruBackward{}) : choose(GruForward{});
}

}  // namespace ossicle::cuda

#pragma once

#include "cuda/extent.h"
#include "cuda/factor.h"
#include "device/operands.h"

namespace ossicle::cuda {

/// What the kernels of a recurrence work on, for a layer of H cells with G gates in D directions.
/// Sequences go by rank, longest first, so those that are still running at any time come first.
struct RecurrentPass {
  RecurrentOperands layer;
  int num_cells;
  int num_directions;
  const Extent* sequences;  ///< by rank; none is empty
  int num_sequences;

  // Only the backward pass has the rest.
  const float* output_gradient = nullptr;
  float* state_gradient = nullptr;     ///< [ranks, D, H], of the LSTM's cell or the GRU's output
  float* per_cell_gradient = nullptr;  ///< a copy of that tensor for each rank
  /// The factors of the recurrent weights' gradient, which is one product over all time.
  FactorRows gate_gradients = {};    ///< [frames, D, G * H]
  FactorRows previous_outputs = {};  ///< [frames, D, H]

  constexpr bool is_backward() const { return output_gradient != nullptr; }
  constexpr int num_gates() const { return NumGates(layer.cell) * num_cells; }

  /// A time step sends the next a message for each direction of each sequence, which that step
  /// multiplies by the recurrent weights: the outputs, or backwards the gates' gradients.
  constexpr int message_size() const { return is_backward() ? num_gates() : num_cells; }
  constexpr int product_size() const { return is_backward() ? num_cells : num_gates(); }
};

}  // namespace ossicle::cuda

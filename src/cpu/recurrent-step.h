#pragma once

#include "device/operands.h"

namespace ossicle::cpu {

/// One frame of one direction of a layer with H cells of G gates, as in RecurrentOperands. All of
/// its gates are fused in one pass.
struct RecurrentFrame {
  int num_cells;
  const float* per_cell;  ///< or null
  const float* previous;  ///< [H]: the LSTM's cell, or the GRU's output
  float* gates;           ///< [G * H]
  float* cell;            ///< [H]
};

/// `recurrent_input` [G * H] is the previous output's contribution to the gates.
void StepForward(Cell cell, const RecurrentFrame& frame, const float* recurrent_input,
                 float* output);

/// The output's gradient is `from_above` plus `from_later`. Replaces the gates by the gradient of
/// `recurrent_input`, carries `state_gradient` one step back, and adds to `per_cell_gradient`.
/// Where the GRU's candidate has another gradient for the input, that replaces `frame.cell`.
void StepBackward(Cell cell, const RecurrentFrame& frame, const float* from_above,
                  const float* from_later, float* state_gradient, float* per_cell_gradient);

}  // namespace ossicle::cpu

#pragma once

// The fused kernel of one time step, for both directions of every sequence that is still running.
// Sequences go by rank, longest first, so the running ones are the first `running`.

#include <cuda_runtime_api.h>

#include "cuda/extent.h"
#include "cuda/factor.h"
#include "device/operands.h"

namespace ossicle::cuda {

struct RecurrentStep {
  RecurrentOperands layer;
  int num_cells;            ///< H
  int num_directions;       ///< D
  const Extent* sequences;  ///< by rank
  int time = 0;
  int running = 0;
};

///   recurrent_input  [D, running, G * H]; not read at time 0
///   outputs          [running, D, H], a copy for the next step's product
void StepForward(cudaStream_t stream, const RecurrentStep& step, const float* recurrent_input,
                 FactorRows outputs);

/// What a backward step takes from the one after it. Those that end at this step take nothing.
struct RecurrentCarry {
  int running = 0;           ///< at that later step
  float* output_gradient;    ///< [D, running, H]
  float* state_gradient;     ///< [ranks, D, H], of the LSTM's cell or the GRU's output; updated
  float* per_cell_gradient;  ///< a copy of that tensor for each rank; added to
};

///   gate_gradients    [running, D, G * H], a copy for the products
///   previous_outputs  [running, D, H], what those gates had as recurrent input
void StepBackward(cudaStream_t stream, const RecurrentStep& step, const float* output_gradient,
                  const RecurrentCarry& carry, FactorRows gate_gradients,
                  FactorRows previous_outputs);

}  // namespace ossicle::cuda

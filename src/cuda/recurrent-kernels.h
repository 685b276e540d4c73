#pragma once

// The two ways to run a recurrence: all of it in one kernel, or a kernel for each time step.

#include <cuda_runtime_api.h>

#include "cuda/recurrent-pass.h"

namespace ossicle::cuda {

/// The rows of messages that RunAllSteps needs, each of `pass.message_size()`.
size_t NumMessageRows(const RecurrentPass& pass);

/// A persistent kernel, whose blocks keep the weights in shared memory and meet once a step. It
/// returns false, having done nothing, unless the card can hold all of those blocks at once.
///   weights   [D * G * H, H], at `precision`
///   messages  scratch with room for NumMessageRows at float32
bool RunAllSteps(cudaStream_t stream, const RecurrentPass& pass, Precision precision,
                 const Factor& weights, std::byte* messages);

struct RecurrentStep {
  int time;
  int running;           ///< the number of sequences
  int running_before;    ///< at the step that ran before this one, or 0
  const float* product;  ///< [D, running_before, product_size()], of that step's messages
  FactorRows messages;   ///< [running, D, message_size()]
};

void RunStep(cudaStream_t stream, const RecurrentPass& pass, const RecurrentStep& step);

}  // namespace ossicle::cuda
